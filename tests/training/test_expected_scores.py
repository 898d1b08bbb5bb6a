"""The reported score is the one that new documents get."""

import csv
import json
import random
from pathlib import Path

import numpy as np
import pytest

import mlf
from tests.support import call, call_json, reposts, tickets, write_jsonl

TRAIN, FRESH = tickets(600), tickets(1000, seed=1)
# The last 200 are later than any training document.
CHANGING = tickets(1400, months=8)


@pytest.fixture(autouse=True)
def inside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def train(pairs, *arguments):
    return call_json("train", write_jsonl("train.jsonl", pairs), *arguments, "--out", "run")


def f1_on(pairs):
    return call_json("eval", "run", "--data", write_jsonl("new.jsonl", pairs))["micro_f1"]


@pytest.mark.parametrize("flags", [(), ("--test-size", 0.3)])
def test_reposts_do_not_raise_the_score(flags):
    reported = train(TRAIN + reposts(TRAIN), *flags)
    assert reported["micro_f1"] == pytest.approx(f1_on(FRESH), abs=0.06)
    assert not reported.get("overlap")


def test_reposts_of_dev_documents_are_not_trained_on():
    run = mlf.train(TRAIN[100:] + reposts(TRAIN[:100]), dev=TRAIN[:100], jobs=1)
    assert run.record["train"]["documents"] == 500


def test_reposts_do_not_narrow_an_interval():
    def width(pairs):
        file = write_jsonl("new.jsonl", pairs)
        return np.ptp(
            call_json("eval", "run", "--data", file, "--intervals")["intervals"]["micro_f1"]
        )

    train(TRAIN)
    assert width(FRESH[:200] + reposts(FRESH[:200] * 3)) == pytest.approx(width(FRESH[:200]), 0.15)


def test_overlap_is_left_out_counted_and_cannot_pass_a_bar():
    test = write_jsonl("test.jsonl", reposts(TRAIN[:300]) + FRESH[:300])
    trained = train(TRAIN, "--test", test)
    expected, inflated = f1_on(FRESH[:300]), trained["all_documents"]["micro_f1"]
    assert inflated > expected + 0.05
    for result in (trained, call_json("eval", "run"), call_json("eval", "run", "--data", test)):
        assert (result["micro_f1"], result["overlap"], result["documents"]) == (expected, 300, 300)
    assert mlf.evaluate("run", test).metrics["micro_f1"] == expected

    bar = "--fail-under", f"micro_f1={expected + 0.02}"
    assert "300 of the 600" in call("eval", "run", *bar, "--format", "table", status=3).stdout
    call("train", "train.jsonl", "--test", test, "--out", "other", *bar, status=3)
    call("report", "run", "--out", "report.html")
    assert "They were left out" in Path("report.html").read_text(encoding="utf-8")
    assert len(next(Path("run").glob("*/predictions.jsonl")).read_text().splitlines()) == 600


def test_exact_repeats_are_found_without_the_training_file():
    train(TRAIN)
    Path("train.jsonl").unlink()
    assert f1_on(TRAIN[:300] + FRESH[:300]) == f1_on(FRESH[:300])


def test_the_training_file_itself_passes_no_bar():
    train(TRAIN)
    result = call("eval", "run", "--data", "train.jsonl", "--fail-under", "micro_f1=0.1", status=3)
    assert "needs new test documents" in result.stderr


def test_later_rows_give_the_score_and_set_the_promise():
    reported, later = train(CHANGING[:1200]), f1_on(CHANGING[1200:])
    assert (reported["split"], reported["forward"]["order"]) == ("forward", "file order")
    assert reported["all_documents"]["micro_f1"] > later + 0.15
    assert reported["micro_f1"] == pytest.approx(later, abs=0.1)
    assert call_json("eval", "run")["micro_f1"] == reported["micro_f1"]
    assert call_json("eval", "run", "--target", "micro")["split"] == "forward"
    result = call("predict", "run", "new.jsonl", "--precision", 0.7)
    assert "latest training documents are harder" in result.stderr
    call("report", "run", "--out", "report.html")
    assert "are harder" in Path("report.html").read_text(encoding="utf-8")
    assert train(CHANGING[:1260])["comparison"]["trials"]


def test_a_date_column_gives_the_order():
    rows = [
        (text, labels[0], np.datetime64("2020-01-01") + day)
        for day, (text, labels) in enumerate(CHANGING[:1200])
    ]
    random.Random(0).shuffle(rows)
    with Path("dated.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("text", "labels", "Created At"), *rows])
    assert call_json("train", "dated.csv", "--out", "run")["forward"]["order"] == "date"


def test_a_file_sorted_by_label_is_not_drift():
    assert train(sorted(TRAIN, key=lambda pair: pair[1]))["split"] == "out-of-fold"


def test_the_inflated_score_of_an_earlier_release_does_not_block_retraining(monkeypatch):
    pairs = TRAIN + reposts(TRAIN[:400])
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(mlf.Corpus, "groups", mlf.Corpus.repeats)
        run = mlf.train(write_jsonl("train.jsonl", pairs), jobs=1)
    vars(run.evaluation)["groups"] = None
    mlf.save(run, "run")
    result = call("train", "train.jsonl", "--out", "run", "--format", "json")
    assert json.loads(result.stdout)["micro_f1"] < run.metrics["micro_f1"] - 0.1
