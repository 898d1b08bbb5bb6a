"""Kept versions and `rollback`. The faults of saving are in tests/model/runs."""

import json
import shutil
from pathlib import Path

import pytest

import mlf
from mlf.metrics import NINE
from mlf.model.runs import RunWriter
from mlf.serve.current import Current
from mlf.workflows.arguments import as_pipeline
from tests.saved_runs.make import HERE
from tests.support import call, call_json, news, write_jsonl


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def train(*sizes, flags=()):
    """A version is known by its number of documents."""
    for size in sizes:
        file = write_jsonl("train.jsonl", news(size))
        printed = call_json("train", file, "--method", "svm", "-j", 1, "--out", "run", *flags)
    return printed


def kept():
    return [version["documents"] for version in call_json("history", "run")]


def in_service():
    (current,) = (version for version in call_json("history", "run") if version["current"])
    assert len(as_pipeline("run").fingerprints) == current["documents"]
    return current["documents"]


def test_three_versions_are_kept_unless_told_otherwise():
    printed = train(41, 42, 43, 44)
    newest = call_json("history", "run")[0]
    assert [newest[key] for key in NINE] == [printed[key] for key in NINE]
    assert Path(newest["data"][0]).name == "train.jsonl"
    assert (kept(), len(list(Path("run").glob("version-*")))) == ([44, 43, 42], 3)
    assert newest["version"] in call("history", "run").stdout
    train(45, flags=["--keep", 1])
    assert (kept(), len(list(Path("run").glob("version-*")))) == ([45], 1)


def test_rollback_steps_back_deletes_nothing_and_can_be_undone():
    train(41, 42, 43)
    for expected in (42, 41):
        call("rollback", "run")
        assert (in_service(), kept()) == (expected, [43, 42, 41])
    assert "no earlier version" in call("rollback", "run", status=1).stderr
    call("rollback", "run", call_json("history", "run")[0]["version"].removeprefix("version-"))
    assert in_service() == 43


def test_a_second_rollback_does_not_return_to_what_the_first_withdrew():
    train(41, 42)
    call("rollback", "run")
    train(43)
    call("rollback", "run")
    assert in_service() == 41
    train(44, flags=["--keep", 2])
    assert kept() == [44, 41]


def test_a_server_follows_a_rollback():
    train(41, 42)
    served = Current(Path("run"))
    call("rollback", "run")
    assert len(served.get().model.fingerprints) == 41


def test_a_lost_version_can_be_left_and_a_damaged_one_is_not_entered():
    train(41, 42, 43)
    newest, middle, oldest = (Path("run", v["version"]) for v in call_json("history", "run"))
    shutil.rmtree(newest)
    (middle / "model.npz").write_bytes(b"")
    listed = call("history", "run", "--format", "json")
    assert [version["documents"] for version in json.loads(listed.stdout)] == [None, 42, 41]
    assert newest.name in listed.stderr
    assert "is damaged" in call("rollback", "run", status=1).stderr
    call("rollback", "run", oldest)
    assert in_service() == 41


def test_wrong_calls_change_nothing():
    assert "no such folder" in call("rollback", "run", status=1).stderr
    assert not Path("run").exists()
    train(41, 42)
    assert "has no version" in call("rollback", "run", "../elsewhere", status=2).stderr
    with RunWriter("run"):
        assert "--wait" in call("rollback", "run", status=1).stderr
    assert in_service() == 42


@pytest.mark.parametrize("name", ["stack", "stack-2", "name-matching"])
def test_a_run_of_an_earlier_release_is_kept_and_returned_to(name):
    before = mlf.load(shutil.copytree(HERE / name, "run")).predict(["wheat"])
    train(41)
    assert len(kept()) == 2
    call("rollback", "run")
    assert mlf.load("run").predict(["wheat"]) == before


def test_saved_runs_and_versions_are_compared_as_eval_scores_them():
    train(12, 200)
    Path("train.jsonl").unlink()
    test = write_jsonl("test.jsonl", news(150, seed=1))
    older = f"run/{call_json('history', 'run')[1]['version']}"
    first, second = call_json("compare", "--run", older, "--run", "run", "--test", test)
    assert (first["method"], second["method"], second["baseline"]) == (older, "run", older)
    assert second["p_values"]["micro_f1"] < 0.01 < second["gains"]["micro_f1"]
    alone = call_json("eval", "run", "--data", test)
    assert [second[key] for key in NINE] == [alone[key] for key in NINE]


def test_runs_of_earlier_releases_are_compared_and_a_seen_document_is_named():
    runs = "--run", HERE / "stack", "--run", HERE / "stack-2"
    result = call("compare", *runs, "--test", HERE / "texts.csv", "--metric", "p@1")
    assert "P@1" in result.stdout
    assert "stack-2 was trained on" in result.stderr
    assert "needs --test" in call("compare", *runs, status=2).stderr
    assert "leave --seeds out" in call("compare", *runs, "--seeds", 2, status=2).stderr


def test_runs_that_read_other_truths_are_not_tested_against_each_other():
    train(60)
    shutil.move("run", "all")
    train(60, flags=["--min-label-count", 12])
    runs = "--run", "all", "--run", "run"
    assert "differently" in call("compare", *runs, "--test", "train.jsonl", status=1).stderr
