import io
import logging
import re
import signal
import sys
import threading
import warnings

import pytest

import mlf
from mlf.cli import mlf as commands
from mlf.cli import terminal
from mlf.cli.flags import FORMATS
from tests.support import call, news, write_jsonl

log = logging.getLogger("mlf.anything")


@pytest.fixture
def configure(monkeypatch):
    def configure(*, quiet=False, on_terminal=False):
        screen = io.StringIO()
        screen.isatty = lambda: on_terminal
        monkeypatch.setattr(sys, "stderr", screen)
        return terminal.configure(quiet), screen

    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(logging.getLogger(), "handlers", [])
    handler = signal.getsignal(signal.SIGTERM)
    yield configure
    signal.signal(signal.SIGTERM, handler)


def test_quiet_leaves_warnings_each_on_one_line_and_once(configure):
    configure()
    progress, screen = configure(quiet=True, on_terminal=True)
    with progress.stage("Fitting", 1) as advance:
        advance()
    log.info("chatter")
    log.warning("the label %s", "\x1b[2Jtwo\nlines")
    warnings.showwarning("from a library", UserWarning, "file.py", 1)
    assert screen.getvalue() == "Warning: the label \\x1b[2Jtwo lines\nWarning: from a library\n"


def test_a_librarys_own_chatter_is_dropped(configure):
    _, screen = configure()
    (library := logging.getLogger("chatty")).setLevel(logging.INFO)
    library.info("connected")
    library.error("lost")
    assert screen.getvalue().split()[1:] == ["Error:", "lost"]


def test_a_log_gets_a_line_at_each_end_of_a_short_stage(configure):
    progress, screen = configure()
    with progress.stage("Fitting", 500) as advance:
        for _ in range(500):
            advance()
    assert re.fullmatch(r"\S+ Fitting: started\n\S+ Fitting: done in \S+ s\n", screen.getvalue())


def test_progress_names_no_learner_or_view_and_repeats_no_line(tmp_path):
    write_jsonl(data := tmp_path / "news.jsonl", news(40))
    said = call("train", data, "--out", tmp_path / "run", "--jobs", 1, "--no-cache").stderr
    titles = re.findall(r" (\w.*): started", said)
    assert "Learning from the words" in titles
    assert len(set(titles)) == len(titles)
    assert not re.search("svm|subwords|opening", " ".join(titles))


def test_a_terminal_gets_a_bar_that_needs_no_thread(configure):
    progress, screen = configure(on_terminal=True)
    before = set(threading.enumerate())
    with progress.stage("[bold]Fitting", 2) as advance:
        advance()
        assert set(threading.enumerate()) <= before
    assert "0%" in screen.getvalue()
    assert re.search(r"\[bold\]Fitting: done in \S+ s\n$", screen.getvalue())


CODES = "\x1b[2J\x9b\x07"


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile")
    pairs = [(text, [f"a{CODES}{name}" for name in labels]) for text, labels in news(60)]
    write_jsonl(folder / "data.jsonl", pairs)
    mlf.save(mlf.train(pairs, jobs=1), folder / "run")
    return folder


@pytest.mark.parametrize(
    "line",
    [
        f"{command} --format {format}"
        for command in ("eval run --per-label", "explain run", "explain run --text wheat")
        for format in FORMATS
    ]
    + [f"stats data.jsonl --format {format}" for format in FORMATS if format != "csv"]
    + [f"predict run data.jsonl --format {format}" for format in ("jsonl", "csv", "tsv")],
)
def test_no_control_code_reaches_a_terminal(hostile, configure, monkeypatch, line):
    monkeypatch.chdir(hostile)
    _, screen = configure(on_terminal=True)
    monkeypatch.setattr(sys, "stdout", screen)
    commands.main(line.split(), standalone_mode=False)
    assert not set(CODES[0] + CODES[-2:]) & set(screen.getvalue())
    assert re.search("x1b|u001b", screen.getvalue())


def test_csv_for_a_program_keeps_a_label_as_it_is(hostile):
    assert CODES in call("eval", hostile / "run", "--per-label", "--format", "csv").stdout


def test_a_wrong_call_spells_out_what_it_quotes():
    assert r"b\x1b[2J\x9b\x07" in call("report", "a", f"b{CODES}", status=2).stderr
