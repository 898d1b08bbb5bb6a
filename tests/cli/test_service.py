"""Promises, sensible answers, and drift."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

import mlf
from tests.saved_runs.make import HERE
from tests.support import TOPICS, call, call_json, news, write_jsonl


def noisy(size, seed, wrong=0.0):
    """Short texts, which leave doubt. A share of them has a label drawn at random."""
    rng = np.random.default_rng(seed)
    return [
        (" ".join(text.split()[:7]), [rng.choice(list(TOPICS))] if rng.random() < wrong else labels)
        for text, labels in news(size, seed)
    ]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("service")
    train = write_jsonl(folder / "train.jsonl", noisy(1500, 0))
    test = write_jsonl(folder / "test.jsonl", noisy(1000, 1))
    mlf.save(mlf.train(train, test=test, jobs=1), folder / "run")
    return folder


@pytest.fixture(autouse=True)
def inside(folder, monkeypatch):
    monkeypatch.chdir(folder)


def predicted(*arguments, input=None):
    return list(map(json.loads, call("predict", *arguments, input=input).stdout.splitlines()))


def test_accepted_labels_keep_the_promise_and_the_rest_go_to_review():
    plain, records = (
        predicted("run", "test.jsonl"),
        predicted("run", "test.jsonl", "--precision", 0.9),
    )
    truth = [labels for _, labels in noisy(1000, 1)]
    hits = [label in true for r, true in zip(records, truth, strict=True) for label in r["labels"]]
    assert len(hits) > 300
    assert np.mean(hits) >= 0.9
    assert any(record["review"] for record in records)
    for before, after in zip(plain, records, strict=True):
        assert after["labels"] + after["review"] == before["labels"] or not before["labels"]
    promise = call_json("eval", "run", "--precision", 0.9)["promise"]
    assert (promise["accepted"], promise["precision"]) == (len(hits), pytest.approx(np.mean(hits)))


def test_a_broken_promise_is_told_and_exits_with_3_if_asked(tmp_path):
    flags = "--precision", 0.9, "--fail-on-broken-promise"
    assert call_json("eval", "run", *flags)["promise"]["met"]
    changed = write_jsonl(tmp_path / "changed.jsonl", noisy(300, 5, wrong=0.5))
    assert "0.9 is promised" in call("eval", "run", "--data", changed, *flags[:2]).stderr
    result = call("eval", "run", "--data", changed, *flags, "--format", "json", status=3)
    assert not json.loads(result.stdout)["promise"]["met"]
    assert "needs --precision" in call("eval", "run", flags[2], status=2).stderr

    mlf.save(mlf.train(noisy(400, 0), test=changed, jobs=1), tmp_path / "run")
    call("report", tmp_path / "run", "--out", tmp_path / "page.html")
    assert "precision is not met" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_csv_has_both_columns():
    printed = call("predict", "run", "test.jsonl", "--precision", 0.9, "--format", "csv").stdout
    assert {"labels", "review"} <= set(next(csv.reader(printed.splitlines())))


def test_what_cannot_be_promised_is_not_accepted():
    result = call("predict", "run", "test.jsonl", "--precision", 0.999)
    assert not any(json.loads(line)["labels"] for line in result.stdout.splitlines())
    best = float(result.stderr.partition("up to ")[2].split()[0])
    assert any(record["labels"] for record in predicted("run", "test.jsonl", "--precision", best))


def test_a_promise_for_each_label_leaves_the_rarest_out():
    result = call("predict", "run", "test.jsonl", "--precision", 0.93, "--each-label")
    accepted = {x for line in result.stdout.splitlines() for x in json.loads(line)["labels"]}
    assert "grain" in accepted
    assert "日本語" not in accepted
    assert "of the 5 labels" in result.stderr


def test_dev_documents_set_the_promise(tmp_path):
    dev = write_jsonl(tmp_path / "dev.jsonl", noisy(600, 2, wrong=0.5))
    call("train", "train.jsonl", "--dev", dev, "--out", tmp_path / "run")
    result = call("predict", tmp_path / "run", "test.jsonl", "--precision", 0.9)
    assert "so all labels are listed under 'review'" in result.stderr


@pytest.mark.parametrize(("run", "cause"), [("stack", "older release"), ("mc", "probabilities")])
def test_a_run_that_can_promise_nothing_says_why(run, cause):
    assert cause in call("predict", HERE / run, "test.jsonl", "--precision", 0.9, status=2).stderr


@pytest.mark.parametrize("text", ["", "   ", "xylophone quartz"])
def test_a_text_with_no_known_term_goes_to_review(text):
    line = json.dumps({"text": text})
    assert predicted("run", input=line)[0]["labels"] == []
    (record,) = predicted("run", "--precision", 0.5, input=line)
    assert (record["labels"], len(record["review"])) == ([], 1)


def test_one_label_on_every_document_means_one_predicted():
    model = mlf.train([(text, labels[:1]) for text, labels in news(200)], jobs=1).model
    texts = [text for text, _ in news(100, seed=1)]
    for target in ("balanced", "micro", "macro", "labeling"):
        assert {len(found.labels) for found in model.predict(texts, target=target)} == {1}


def test_a_low_threshold_gives_the_same_with_a_wide_top_k():
    rng = np.random.default_rng(0)
    pairs = [
        (f"note {rng.integers(9)} {n}", [f"l{k}" for k in rng.choice(60, 2)]) for n in range(300)
    ]
    run = mlf.train(pairs, jobs=1)
    (alone,), (cut,) = (run.model.predict(["note 3"], threshold=0.001, top_k=k) for k in (None, 60))
    assert alone == cut
    assert len(alone.labels) > run.pipeline.classifier.combiner.width


@pytest.mark.parametrize("size", [30, 300, 10_500])
def test_like_documents_raise_no_alarm(size, tmp_path):
    found = call_json("drift", "run", write_jsonl(tmp_path / "new.jsonl", noisy(size, 3)))
    assert (found["drifted"], found["documents"]) == (False, size)


def test_the_expected_f1_is_near_the_true_one():
    expected = call_json("drift", "run", "test.jsonl")["expected_micro_f1"]
    assert expected == pytest.approx(call_json("eval", "run")["micro_f1"], abs=0.03)


def test_a_harmless_difference_in_a_large_file_raises_no_alarm(tmp_path):
    pairs = [
        (text + " tuesday" * (n % 50 == 0), own) for n, (text, own) in enumerate(noisy(5000, 3))
    ]
    call("drift", "run", write_jsonl(tmp_path / "new.jsonl", pairs), "--fail-on-drift")


def test_foreign_documents_are_named_and_exit_with_3(tmp_path):
    foreign = [(f"knead the dough and bake {n} loaves", []) for n in range(150)]
    file = write_jsonl(tmp_path / "new.jsonl", noisy(350, 3) + foreign)
    found = json.loads(call("drift", "run", file, "--fail-on-drift", status=3).stdout)
    assert {"term": "dough", "before": 0, "now": pytest.approx(0.3, abs=0.01)} in found["terms"]
    assert "differ from" in call("drift", "run", file, "--format", "table").stdout


def test_a_label_that_has_grown_is_named(tmp_path):
    spies = [pair for pair in noisy(3000, 4) if "007" in pair[1]]
    found = call_json("drift", "run", write_jsonl(tmp_path / "new.jsonl", noisy(300, 3) + spies))
    assert found["signs"]["labels"]["alarm"]
    assert found["labels"][0]["label"] == "007"


@pytest.mark.parametrize("run", ["stack", "mc", "stack-numbers"])
def test_drift_works_on_older_runs(run):
    file = HERE / ("numbers.csv" if "numbers" in run else "texts.csv")
    assert not call_json("drift", HERE / run, file)["drifted"]


def test_the_report_draws_the_curve():
    call("report", "run")
    assert "Promised precision" in Path("run/report.html").read_text()
