"""The rule for replacing a file, and the permissions of what is written, for every command."""

import os
import shutil
from pathlib import Path

import pytest

import mlf
from mlf.cli.output_file import OutputFile
from mlf.errors import ConfigError
from mlf.permissions import Restriction, allowed_mode, restrictions_of
from tests.saved_runs.make import HERE as SAVED_RUNS
from tests.support import call, news, write_jsonl
from tests.trained import news_run

COMPARE = "compare texts.csv --method svm --method lrm-l --folds 2 -j1 --out compared"
# Each command, and a file that it writes.
WRITERS = {
    "predict run texts.csv --keep-column text --out labelled.csv": "labelled.csv",
    "predict run texts.csv --keep-column text --out labelled.tsv": "labelled.tsv",
    "predict run texts.csv --keep-column text --out labelled.jsonl": "labelled.jsonl",
    "report run --out report.html": "report.html",
    COMPARE: "compared/table.md",
    "reproduce-table1 --corpus reuters --out reproduced": "reproduced/table1.json",
    "suggest run new.jsonl --out batch.csv": "batch.csv",
    "audit run --out audit.csv": "audit.csv",
}
# Those that the last release did not have.
NEWER = {
    "count run new.jsonl --sample new.jsonl --out counts.csv": "counts.csv",
    "predict run new.jsonl --layout wide --out wide.csv": "wide.csv",
}
QUICK = {line: file for line, file in WRITERS.items() if "reproduce" not in line}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = os.umask(0o022)
    shutil.copyfile(SAVED_RUNS / "texts.csv", "texts.csv")
    write_jsonl("new.jsonl", news(20, seed=5))
    shutil.copytree(news_run(), "run", copy_function=shutil.copyfile)
    yield
    os.umask(before)


def mode(path):
    return Path(path).stat().st_mode & 0o777


@pytest.mark.parametrize("line", WRITERS)
def test_another_file_is_refused_before_the_work(line, monkeypatch):
    monkeypatch.setattr("mlf.cli.flags.executor_from", None)
    file = Path(WRITERS[line])
    file.parent.mkdir(exist_ok=True)
    file.write_text('[{"years": "of work"}]\n')
    assert "--force" in call(*line.split(), status=2).stderr
    assert file.read_text() == '[{"years": "of work"}]\n'


@pytest.mark.parametrize("line", QUICK | NEWER)
def test_its_own_output_is_replaced_until_someone_edits_it(line):
    file = Path((QUICK | NEWER)[line])
    call(*line.split())
    call(*line.split())
    edited = "".join(file.read_text().splitlines(keepends=True)[:-1])
    file.unlink()  # as an editor saves
    file.write_text(edited)
    assert "changed since mlf wrote it" in call(*line.split(), status=2).stderr
    assert file.read_text() == edited
    call(*line.split(), "--force")
    assert file.read_text() != edited


@pytest.mark.parametrize("line", list(WRITERS)[:6])
def test_the_output_of_the_last_release_is_replaced_unless_it_was_edited(line):
    shutil.copytree(SAVED_RUNS / "outputs-b1c4b21", ".", dirs_exist_ok=True)
    file = Path(WRITERS[line])
    written = file.read_bytes()
    is_predictions = line.startswith("predict")
    file.write_bytes(written.replace(b"grain", b"money", 1) if is_predictions else written + b"!")
    call(*line.split(), status=2)
    file.write_bytes(written)
    call(*line.split())


@pytest.mark.parametrize("ending", ["txt", "md", "tex"])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("64.2", "65.2"),
        ("lrm-l", "Ours."),
        ("Scores in percent", "Our results."),
        ("texts: 24", "My note.\ntexts: 24"),
    ],
)
def test_only_the_wording_of_an_old_tables_notes_may_differ(ending, old, new):
    shutil.copytree(SAVED_RUNS / "outputs-b1c4b21", ".", dirs_exist_ok=True)
    file = Path(f"compared/table.{ending}")
    file.write_text(file.read_text("utf-8").replace(old, new), "utf-8")
    assert file.name in call(*COMPARE.split(), status=2).stderr


@pytest.mark.parametrize(
    ("line", "blank", "answer"),
    [("suggest run new.jsonl", ",?,", ",grain,"), ("audit run", ",,", ",yes,")],
)
def test_a_list_without_a_record_is_replaced_until_it_is_filled_in(line, blank, answer):
    written = call(*line.split(), "--format", "csv").stdout
    Path("list.csv").write_text(written.replace(blank, answer, 1))
    call(*line.split(), "--out", "list.csv", status=2)
    Path("list.csv").write_text(written)
    call(*line.split(), "--out", "list.csv")


def test_output_of_another_kind_is_refused_and_an_empty_file_is_not():
    Path("out.csv").touch()
    call("suggest", "run", "new.jsonl", "--out", "out.csv")
    errors = call("predict", "run", "texts.csv", "--out", "out.csv", status=2).stderr
    assert "holds suggestions from another mlf command" in errors


def test_a_file_that_is_saved_during_the_work_is_kept():
    def write():
        with OutputFile(Path("out.csv"), "predictions").open():
            Path("out.csv").write_text("mine")

    with pytest.raises(ConfigError, match="--force"):
        write()
    assert Path("out.csv").read_text() == "mine"


def test_a_job_without_a_state_folder_still_rewrites_its_predictions(monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", os.devnull)
    for _ in range(2):
        call("predict", "run", "texts.csv", "--out", "out.csv")
    assert Path("out.csv").read_text().startswith("id,labels,scores")


@pytest.mark.parametrize("line", QUICK)
def test_an_output_is_no_more_readable_than_its_inputs(line):
    call(*line.split())
    assert mode(QUICK[line]) == 0o644
    Path("texts.csv" if "texts.csv" in line else "run").chmod(0o700)
    call(*line.split())
    assert mode(QUICK[line]) == 0o600


@pytest.mark.parametrize(("given", "allowed"), [(0o600, 0o700), (0o640, 0o750), (0o644, 0o755)])
def test_a_run_and_the_cache_are_no_more_readable_than_the_data(given, allowed):
    write_jsonl("train.jsonl", news(40)).chmod(given)
    call("train", "train.jsonl", "--out", "new", "--folds", 2, "-j1")
    assert {mode(path) for path in (Path("new"), *Path("new").rglob("*"))} == {given, allowed}
    assert {mode(path) for path in Path(os.environ["MLF_CACHE_DIR"]).iterdir()} == {0o600}


@pytest.mark.parametrize("read", [str, mlf.read])
def test_python_saves_a_run_as_privately_as_its_deleted_file(read):
    write_jsonl("train.jsonl", news(40)).chmod(0o600)
    run = mlf.train(read("train.jsonl"), method="svm", jobs=1)
    Path("train.jsonl").unlink()
    mlf.save(run, "new")
    assert {mode(path) for path in Path("new").rglob("*")} == {0o600, 0o700}


def test_a_private_folder_a_private_member_and_another_group_count_too():
    Path("private").mkdir(0o700)
    Path("private/data.csv").touch()
    restrictions = restrictions_of(["private/data.csv"])
    assert allowed_mode(Path("out.csv"), restrictions) == 0o700
    assert allowed_mode(Path("private/out.csv"), restrictions) == 0o777
    Path("inbox").mkdir()
    Path("inbox/secret.txt").touch(0o600)
    assert allowed_mode(Path("inbox/out.csv"), restrictions_of(["inbox"])) == 0o700
    assert allowed_mode(Path("out.csv"), frozenset([Restriction(os.getegid() + 1)])) == 0o700
