import doctest
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import mlf
import mlf.estimators
from mlf.errors import ConfigError, DataError, RunError
from tests.support import call_json, news

PAGE = Path(__file__).parents[2] / "docs/reference/python.md"
SAVED = Path(__file__).parents[1] / "saved_runs" / "stack"
QUICK = {"method": "selective-svm", "folds": 2, "jobs": 1}


def test_the_examples_in_the_docs(news_files):
    outcome = doctest.testfile(str(PAGE), module_relative=False, encoding="utf-8")
    assert outcome.failed == 0
    assert outcome.attempted > 20


def test_the_notebook_runs(news_files):
    cells, names = json.loads(PAGE.with_name("example.ipynb").read_bytes())["cells"], {}
    for cell in cells:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert names["run"].metrics["micro_f1"] > 0.7
    assert mlf.load("tickets").labels == ("billing", "delivery", "login")


def test_every_public_name_exists_and_is_documented():
    page = PAGE.read_text(encoding="utf-8")
    for module, prefix in ((mlf, "| `mlf."), (mlf.estimators, "| `")):
        for name in module.__all__:
            assert getattr(module, name).__name__ == name
            assert prefix + name in page


def test_files_pairs_and_the_command_train_alike(news_files):
    train, test = news_files
    command = call_json("train", train, "--test", test, "--method", QUICK["method"], "--folds", 2)
    for data, held_out in [
        (train, test),
        ([str(train)], iter(news(80, seed=1))),
        (mlf.read(train), test),
        (news(200), mlf.read(test).documents),
    ]:
        assert mlf.train(data, test=held_out, **QUICK).metrics.items() <= command.items()


def test_keywords_override_a_config_and_the_cache_is_off(news_files):
    Path("news.yaml").write_text("train: train.jsonl\ntest: test.jsonl\ntarget: macro\n")
    run = mlf.train(config="news.yaml", target="micro", **QUICK)
    assert (run.model.target, run.evaluation.split) == ("micro", "test")
    assert call_json("cache")["entries"] == 0


def test_the_test_side_of_a_corpus_in_memory_is_not_trained_on(news_files):
    documents = mlf.read(news_files[0]).documents
    corpus = mlf.Corpus(
        replace(document, side="test" if n < 50 else "train")
        for n, document in enumerate(documents)
    )
    run = mlf.train(corpus, **QUICK)
    assert [run.record[side]["documents"] for side in ("train", "test")] == [150, 50]
    assert mlf.evaluate(run.model, corpus).metrics == run.metrics


@pytest.mark.parametrize(
    ("written", "labels"),
    [
        ("oil", {"oil"}),
        ("oil, gas", {"oil", "gas"}),
        ({"Smith, J.", "007"}, {"Smith, J.", "007"}),
        (np.array(["oil", "gas"]), {"oil", "gas"}),
        ([np.int64(7)], {"7"}),
        (np.array([0, 1, 1]), {"1", "2"}),
        ({"oil": True, "gas": False}, {"oil"}),
    ],
)
def test_labels_in_memory_mean_what_they_would_in_a_file(written, labels):
    pairs = [(text, written if n % 2 else []) for n, (text, _) in enumerate(news(8))]
    assert set(mlf.train(pairs, **QUICK).model.labels) == labels


@pytest.mark.parametrize(
    ("attempt", "kind", "words"),
    [
        (lambda: mlf.train(), ConfigError, "name the training data"),
        (lambda: mlf.train(test=news(5)), ConfigError, "name the training data"),
        (lambda: mlf.train([]), DataError, "no documents"),
        (lambda: mlf.train([("a", ["x"]), (None, ["x"])]), DataError, "<train>:2: is not"),
        (lambda: mlf.train([("a", float("nan"))]), DataError, "the labels are unknown"),
        (lambda: mlf.train([mlf.Document(1, text="a")]), DataError, "the labels are unknown"),
        (
            lambda: mlf.train({"text": "a", "labels": ["x"]}),
            DataError,
            "columns must have the same length",
        ),
        (lambda: mlf.train(news(9), unlabelled=["heep.csv"]), DataError, "no such file"),
        (lambda: mlf.train("train.jsonl", test=news(5), test_size=0.2), ConfigError, "combined"),
        (lambda: mlf.read("train.jsonl", test_size=0.2), ConfigError, "does not split"),
        (lambda: mlf.evaluate(7, "test.jsonl"), ConfigError, "give the run"),
        (lambda: mlf.save(mlf.estimators.StackClassifier(), "run"), ConfigError, "takes the run"),
        (lambda: mlf.load(SAVED).predict(["a"], top=1), ConfigError, "unknown key 'top'"),
        (lambda: mlf.load(SAVED).predict("a.txt"), ConfigError, "give .text."),
        (lambda: mlf.load(SAVED).predict(["a"], target="mikro"), ConfigError, "one of balanced"),
        (lambda: mlf.load("run"), RunError, "no such folder"),
    ],
)
def test_a_wrong_call_names_its_cause(news_files, attempt, kind, words):
    with pytest.raises(kind, match=words):
        attempt()


def test_a_script_with_no_main_guard_runs_once_beside_its_workers(news_files):
    Path("script.py").write_text(
        "import mlf\nprint('started', flush=True)\n"
        "mlf.train('train.jsonl', method='svm', options={'C': 1}, folds=2, jobs=2)\n"
    )
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "started\n", "")
