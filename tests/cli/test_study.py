"""Dev splits, training sizes, and a study's file."""

import json
import shutil
from os.path import getmtime
from pathlib import Path

import pytest

from mlf.workflows.compare.study import read_study
from tests.support import call, call_json, news, spawn, write_jsonl

STUDY = """
corpora:
  news: {train: train.jsonl, test: test.jsonl, predictions: {mine: test.jsonl}}
  more_news: {train: test.jsonl, test: train.jsonl}
methods: [svm, "lrm-l:C=10"]
seeds: 2
train_sizes: [30, all]
columns: [micro_f1, p@1]
"""

pytestmark = pytest.mark.usefixtures("news_files")


def trained_on():
    return json.loads(max(Path("run").glob("*/record.json"), key=getmtime).read_text())["train"][
        "documents"
    ]


@pytest.fixture
def three_splits(news_files):
    Path("corpus").mkdir()
    for split in ("train", "test"):
        shutil.copy(f"{split}.jsonl", "corpus")
    write_jsonl("corpus/dev.jsonl", news(50, seed=2))


@pytest.mark.usefixtures("three_splits")
def test_a_dev_split_is_trained_on_with_a_message_unless_it_is_named():
    assert (
        "50 dev documents are used for training" in call("train", "corpus", "--out", "run").stderr
    )
    assert trained_on() == 250
    for dev in ("corpus", "corpus/dev.jsonl"):
        call("train", "corpus", "--dev", dev, "--out", "run")
        assert trained_on() == 200


@pytest.mark.usefixtures("three_splits")
def test_refit_keeps_the_metrics_and_learns_from_every_split():
    train = "train", "corpus", "--dev", "corpus", "--out", "run"
    apart, refitted = call_json(*train), call_json(*train, "--refit")
    assert apart["micro_f1"] == refitted["micro_f1"] == call_json("eval", "run")["micro_f1"]
    assert trained_on() == 330
    call("report", "run")


@pytest.mark.parametrize("method", ["stack", "svm"])
def test_thresholds_follow_the_dev_documents(method):
    """Dev has more labels than training would lead one to expect."""

    def generous(pairs):
        return [(text[:20], sorted({*labels, "grain", "crude oil"})) for text, labels in pairs]

    write_jsonl("train.jsonl", [(text[:20], labels) for text, labels in news(200)])
    write_jsonl("dev.jsonl", generous(news(100, seed=2)))
    write_jsonl("test.jsonl", generous(news(100, seed=3)))
    train = "train", "train.jsonl", "--test", "test.jsonl", "--method", method, "--out", "run"
    assert (
        call_json(*train, "--dev", "dev.jsonl")["micro_recall"] > call_json(*train)["micro_recall"]
    )


def test_each_training_size_is_a_row():
    flags = "--test", "test.jsonl", "--method", "stack", "--train-size", "20,100,5000"
    result = call("compare", "train.jsonl", *flags, "--ngrams", 2, "--format", "json")
    rows = json.loads(result.stdout)
    assert [row["train_documents"] for row in rows] == [20, 100, 200]
    assert rows[0]["micro_f1"] < rows[2]["micro_f1"]
    assert result.stderr.count("ngrams: no effect") == 1


def test_a_killed_study_goes_on_to_the_same_files(monkeypatch, tmp_path):
    Path("paper.yaml").write_text(STUDY)
    with spawn("compare", "--config", "paper.yaml", "--jobs", 1) as process:
        next(line for line in process.stderr if "on more_news" in line)
        process.kill()
    resumed = call("compare", "--config", "paper.yaml", "--jobs", 1)
    assert resumed.stderr.count("taken from the cache") >= 8

    monkeypatch.setenv("MLF_CACHE_DIR", str(tmp_path / "another cache"))
    assert (
        "taken from the cache"
        not in call("compare", "--config", "paper.yaml", "--out", "anew").stderr
    )
    for name in ("table.tex", "tests.tex", "table.json", "curves.svg"):
        assert Path("paper-results", name).read_bytes() == Path("anew", name).read_bytes()
    table = Path("anew/table.tex").read_text()
    assert all(part in table for part in (r"\textbf", r"more\_news", "mine", "P@1"))
    assert "Macro" not in table


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seeds:", "seds:", "did you mean 'seeds'"),
        ("corpora:", "corpus:", "did you mean 'corpora'"),
        ("predictions:", "prediction:", "did you mean 'predictions'"),
        ("seeds: 2", "seeds: [1, 2]", "the number of seeds"),
        ("[30, all]", "[3]", "at least 10"),
        ("p@1", "p@", "needs a rank"),
        ("train: test.jsonl, ", "", "has no training data; give it the key train"),
    ],
)
def test_a_wrong_study_says_what_is_wrong(old, new, message):
    Path("paper.yaml").write_text(STUDY.replace(old, new))
    assert message in call("compare", "--config", "paper.yaml", status=2).stderr


def test_the_shipped_study_finds_its_corpora_under_the_data_folder():
    _, rows = read_study("benchmark", {"data": "/corpora"})
    assert rows[0].config.run.train == ("/corpora/reuters/reuters.zip",)
    assert {row.corpus for row in rows} == {"reuters", "goemotions", "jser-ja", "cooking"}


def test_the_papers_study_runs_on_a_corpus_of_ones_own():
    data = "train.jsonl", "--test", "test.jsonl", "--seeds", 1, "--folds", 2, "--jobs", 1
    rows = call_json("compare", "--config", "paper", *data)
    methods = {row["method"].removesuffix("-micro").removesuffix("-macro") for row in rows}
    assert methods >= {"mc", "lrm-l", "lrm-f", "svm", "svm-j", "svm-f", "mml", "density-ratio"}
    assert {(row["documents"], row["baseline"]) for row in rows[1:]} == {(80, "tfidf-svm")}
    assert min(row["micro_f1"] for row in rows) > 0.5
