"""What docs/reference/deployment.md promises. The faults of saving are in tests/model/runs."""

import csv
import json
import os
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from mlf.model.runs import RunWriter
from mlf.model.runs.layout import read_pointer
from tests.processes import Forked
from tests.support import call, news, spawn, unavailable
from tests.trained import news_run

PAGE = (Path(__file__).parents[2] / "docs/reference/deployment.md").read_text(encoding="utf-8")
STAMP = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d[+-]\d{4} "
TRAIN = ("train", "train.jsonl", "--test", "test.jsonl", "--folds", 2, "--out", "run")


def block(language):
    return re.search(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


def write_tickets(path, pairs):
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = [(f"t{n}", text, ", ".join(labels)) for n, (text, labels) in enumerate(pairs)]
        csv.writer(file).writerows([("id", "text", "labels"), *rows])


def test_the_crontab_as_it_stands_in_the_docs(tmp_path):
    lines = block("crontab").splitlines()
    variables = dict(line.split("=", 1) for line in lines if re.match(r"\w+=", line))
    nightly, hourly = (line.split(maxsplit=5)[5] for line in lines if re.match(r"[\d*]", line))

    def cron(job):
        assert not re.search(r"(?<!\\)%", job), "cron would cut the line here"
        done = subprocess.run(
            ["/bin/sh", "-c", job.replace(r"\%", "%")],
            env=variables,
            cwd=tmp_path,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        return done.returncode, done.stdout + done.stderr

    for folder in ("mlf", "tickets"):
        (tmp_path / folder).mkdir()
    (tmp_path / "mlf" / ".venv").symlink_to(sys.prefix)
    tickets = tmp_path / "tickets"
    write_tickets(tickets / "labelled.csv", pairs := news(200))
    (tickets / "new.csv").write_text("id,text\n007,wheat barley silo\nb,kanji haiku sushi\n")
    assert cron(nightly) == (0, "")
    write_tickets(tickets / "labelled.csv", pairs := news(250))
    assert cron(nightly) == (0, "")
    assert "micro" in (tickets / "scores.log").read_text()

    # A botched export has moved the labels down a row.
    texts, labels = zip(*pairs, strict=True)
    write_tickets(tickets / "labelled.csv", zip(texts[1:], labels, strict=False))
    status, mail = cron(nightly)
    assert status == 3
    assert re.fullmatch(STAMP + r"Error: .* labels look lost or mixed up; .* --force\n", mail)

    assert cron(hourly) == (0, "")
    (written,) = (tickets / "labels").iterdir()
    assert re.fullmatch(r"\d{4}(-\d\d){3}\.csv", written.name)
    rows = csv.DictReader(written.read_text(encoding="utf-8").splitlines())
    assert {r["id"]: json.loads(r["labels"]) for r in rows} == {"007": ["grain"], "b": ["日本語"]}


def test_a_log_has_times_and_no_escape_codes_whatever_the_environment(news_files, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    result = call(*TRAIN, "--format", "json")
    assert json.loads(result.stdout)["run"] == "run"
    assert len(result.stderr.splitlines()) > 3
    assert re.fullmatch(f"({STAMP}[ -~]+\n)+", result.stderr)


def test_a_missed_bar_keeps_the_earlier_model_or_leaves_nothing(news_files):
    bars = "--fail-under", "micro_f1=0.1", "--fail-under", "macro_f1=1"
    result = call(*TRAIN, *bars, "--format", "json", status=3)
    assert json.loads(result.stdout)["run"] is None
    assert not Path("run").exists()
    call(*TRAIN, *bars[:2])
    earlier = read_pointer(Path("run"))
    assert "macro_f1 is 0." in call(*TRAIN, *bars, status=3).stderr
    assert read_pointer(Path("run")) == earlier


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["--fail-under", "micro_f1=85"], 2),
        (["--fail-under", "f1=0.5"], 2),
        (["--jobs", "0"], 2),
        (["--set", "folds=one", "--set", "sed=1"], 2),
        (["missing.csv"], 1),
        (["--out", "."], 1),
    ],
)
def test_exit_statuses(news_files, arguments, status):
    result = call(*TRAIN, *arguments, status=status)
    assert result.stdout == ""
    assert "Error: " in result.stderr
    assert not Path("run").exists()


def ending(*arguments, redirect="", **pipes):
    """Return the status and the log, without times, of a command whose output is buffered."""
    done = subprocess.run(
        ["sh", "-c", f'"$0" -m mlf "$@" {redirect}', sys.executable, *map(str, arguments)],
        env=os.environ | {"PYTHONUNBUFFERED": ""},
        text=True,
        timeout=120,
        **{"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE} | pipes,
    )
    return done.returncode, re.sub(STAMP, "", done.stderr or "")


needs_full = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a full device")
FULL = pytest.param("> /dev/full", "standard output: No space left on device", marks=needs_full)
CLOSED = (">&-", "standard output is closed")
QUICK = ("--method", "thresholded", "--jobs", 1, "--quiet")


@pytest.mark.parametrize("streams", [["stdout"], ["stdout", "stderr"]])
@pytest.mark.parametrize("command", ["train", "eval"])
def test_a_missed_bar_is_3_even_into_a_closed_pipe(news_files, command, streams):
    arguments = (*TRAIN, *QUICK) if command == "train" else ("eval", news_run())
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as pipe:
        status, _ = ending(*arguments, "--fail-under", "macro_f1=1", **dict.fromkeys(streams, pipe))
    assert status == 3


@pytest.mark.parametrize(("redirect", "why"), [FULL, CLOSED])
def test_unprinted_results_say_what_was_and_was_not_done(news_files, redirect, why):
    unprinted = f"the results were not printed ({why})"
    status, log = ending(*TRAIN, *QUICK, "--fail-under", "macro_f1=1", redirect=redirect)
    assert status == 3
    assert log.endswith(f"not saved, and any earlier model stays in use; {unprinted}\n")
    assert not Path("run").exists()

    found = ending(*TRAIN, *QUICK, redirect=redirect)
    assert found == (1, f"Error: {unprinted}; the new model is saved in run\n")
    found = ending("eval", "run", "--quiet", redirect=redirect)
    assert found == (1, f"Error: {unprinted}; everything else was done\n")


@needs_full
def test_a_full_device_never_gives_a_traceback_or_pythons_own_status(news_files):
    assert ending("--help", redirect="> /dev/full") == (1, "Error: No space left on device\n")
    status, log = ending("predict", news_run(), "test.jsonl", redirect="> /dev/full")
    assert status == 1
    assert re.fullmatch(
        "Error: cannot write to standard output: .*; the output is incomplete\n", log
    )
    assert ending("no-such-command", redirect="2> /dev/full")[0] == 2


@pytest.mark.parametrize("redirect", ["2>&- <&-", pytest.param("2> /dev/full", marks=needs_full)])
def test_a_log_that_cannot_be_written_changes_nothing(news_files, redirect):
    assert ending(*TRAIN, *QUICK[:-1], redirect=redirect)[0] == 0
    assert ending("eval", "run", "--fail-under", "macro_f1=1", redirect=redirect)[0] == 3


@pytest.mark.parametrize("method", ["stack", "svm"])
def test_a_thread_that_cannot_start_is_one_line(news_files, method):
    code = """
import os, threading, mlf.cli
parent, start = os.getpid(), threading.Thread.start
def refuse(thread):
    if os.getpid() == parent:
        threading.stack_size(2**60)
    start(thread)
threading.Thread.start = refuse
mlf.cli.main()
"""
    arguments = map(str, [*TRAIN, "--method", method, "--jobs", 2, "--quiet"])
    done = subprocess.run(
        [sys.executable, "-c", code, *arguments], capture_output=True, text=True, timeout=120
    )
    assert re.fullmatch(STAMP + "Error: cannot start a thread, .*\n", done.stderr)
    assert done.returncode == 1


def test_a_second_job_is_refused_or_waits(news_files):
    with RunWriter("run"):
        assert "another job is training" in call(*TRAIN, status=1).stderr
        second = spawn(*TRAIN, "--wait")
        assert "Waiting for another job" in second.stderr.readline()
        assert not Path("run/mlf-run.json").exists()
    second.communicate()
    assert second.returncode == 0
    assert read_pointer(Path("run"))


@pytest.mark.parametrize("method", ["stack", "mc"])
def test_one_job_starts_no_thread_and_no_process(news_files, method):
    def train():
        started = []
        os.register_at_fork(before=lambda: started.append("fork"))
        sys.addaudithook(lambda event, _: event == "subprocess.Popen" and started.append(event))
        threading.Thread.start = lambda thread: started.append(thread.name)
        call(*TRAIN, "--method", method, "--jobs", 1)
        return started

    with Forked(train) as job:
        assert job.result() == []


def test_the_command_holds_blas_to_one_thread_from_the_start(monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    code = (
        "import atexit, mlf.cli, threadpoolctl as t; "
        "atexit.register(lambda: print({pool['num_threads'] for pool in t.threadpool_info()})); "
        "mlf.cli.main()"
    )
    assert subprocess.check_output([sys.executable, "-c", code, "cache"]).endswith(b"{1}\n")


def test_completion_in_bash():
    if not shutil.which("bash"):
        unavailable("bash is not installed")
    script = block("bash") + (
        'COMP_WORDS=(mlf train --target ma); COMP_CWORD=3; _mlf_completion mlf; echo "$COMPREPLY"'
    )
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}"
    assert subprocess.check_output(["bash", "-c", script], env={"PATH": path}) == b"macro\n"
