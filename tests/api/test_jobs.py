"""Each command's function, on frames, gives what the command prints."""

import json
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

import mlf
from mlf.errors import ConfigError
from mlf.workflows.result import Result
from tests.support import call, call_json, news

QUICK = {"folds": 2, "jobs": 1}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jobs")
    frames = []
    for name, pairs in (("train", news(200)), ("test", news(80, seed=1))):
        frame = pd.DataFrame(pairs, columns=["text", "labels"])
        frames.append(frame.assign(id=[f"{name}{n}" for n in frame.index]))
        frames[-1].to_json(folder / f"{name}.jsonl", orient="records", lines=True)
    call("train", folder / "train.jsonl", "--folds", 2, "--jobs", 1, "--out", folder / "run")
    return folder, mlf.train(frames[0], **QUICK), *frames


@pytest.fixture
def given(saved, monkeypatch):
    monkeypatch.chdir(saved[0])
    return saved[1:]


def lines(*arguments):
    return list(map(json.loads, call(*arguments).stdout.splitlines()))


def test_explain(given):
    run, _, test = given
    assert mlf.explain(run.model, label="grain").details == call_json(
        "explain", "run", "--label=grain"
    )
    found = mlf.explain(run, data=test, id="test3")
    assert found.details == call_json("explain", "run", "--data", "test.jsonl", "--id", "test3")
    assert found == mlf.explain("run", test["text"][3])
    assert pl.DataFrame(found)["contribution"].dtype == pl.Float64


def test_a_promised_precision(given):
    run, _, test = given
    printed = lines("predict", "run", "test.jsonl", "--precision", 0.9)
    assert any(row["review"] for row in printed)
    for model in (run.model, mlf.load("run")):
        assert [each._asdict() for each in model.predict(test, precision=0.9)] == printed
    with pytest.raises(ConfigError, match="cannot be combined with top_k"):
        run.model.predict(test, precision=0.9, top_k=1)


def test_drift(given):
    run, _, test = given
    found = mlf.drift(run, test["text"])
    assert found.details == call_json("drift", "run", "test.jsonl")
    assert pd.DataFrame(found)["sign"].tolist() == list(found.details["signs"])


def test_the_tagging_loop(given):
    run, train, test = given
    batch = mlf.suggest(run, test[["id", "text"]], count=5)
    assert batch == mlf.suggest(run.model, test, count=5)
    assert batch == lines("suggest", "run", "test.jsonl", "--count", 5)
    answers = pd.DataFrame(batch)
    answers.loc[:1, "labels"] = "novel; grain", ""

    suspects = mlf.audit(run, count=50)
    assert suspects == lines("audit", "run", "--count", 50)
    suspects[0] |= {"confirmed": True, "label": "novel", "problem": "missing"}
    again = mlf.train([train, answers], corrections=suspects, **QUICK).record["train"]
    assert (again["documents"], again["label_counts"]["novel"]) == (202, 2)


def test_compare(given):
    run, train, test = given
    theirs = pd.DataFrame(run.model.predict(test))
    Path("theirs.jsonl").write_text(call("predict", "run", "test.jsonl").stdout)
    settings = {"methods": ["selective-svm", "stack"], "columns": ["micro_f1", "p@1"]}
    found = mlf.compare(train, test=test, predictions={"theirs": theirs}, **settings, **QUICK)
    printed = call_json(
        *("compare", "train.jsonl", "--test", "test.jsonl", "--predictions", "theirs=theirs.jsonl"),
        *("--method", "selective-svm,stack", "--columns", "micro_f1,p@1", "--folds", 2, "-j1"),
    )
    assert json.loads(json.dumps(found)) == [row | {"corpus": "data"} for row in printed]
    assert pd.DataFrame(found)["method"].tolist() == ["selective-svm", "stack", "theirs"]

    old, new = mlf.compare(runs={"old": "run", "new": run}, test=test)
    assert old["micro_f1"] == new["micro_f1"] == found[1]["micro_f1"]


def test_a_notebook_shows_tables_in_which_text_stays_text(given):
    run = given[0]
    assert f"<td>{100 * run.metrics['micro_f1']:.1f}" in run._repr_html_()
    shown = Result(["text"], 30 * [["<script>"]])._repr_html_()
    assert shown.count("&lt;script&gt;") == 20
    assert "<script>" not in shown
