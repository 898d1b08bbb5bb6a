"""What a command reads is never written over, and a study's key depends on all of it."""

import json
from dataclasses import fields
from pathlib import Path

import pytest

from mlf.data import Corpus, Document
from mlf.parallel.digest import digest_of_inputs
from mlf.training.config.config import GROUPS, Config
from tests.support import call, news, spawn, write_jsonl
from tests.trained import news_run

FILE_KEYS = [own.name for group in GROUPS for own in fields(group) if own.metadata.get("path")]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_jsonl("news.jsonl", news(60))
    Path("table.csv").write_text("precious")
    yield
    assert Path("table.csv").read_text() == "precious"


def value(key):
    return "b=table.csv" if key == "scores" else "table.csv"


@pytest.mark.parametrize("key", FILE_KEYS)
def test_compare_replaces_no_file_of_its_config(key):
    Path("own.yaml").write_text(json.dumps({"train": "news.jsonl", key: value(key)}))
    error = call("compare", "--config", "own.yaml", "--out", ".", status=2).stderr
    assert "would replace" in error


@pytest.mark.parametrize(
    "line",
    [
        "compare table.csv --out .",
        "compare . --out .",
        "compare news.jsonl --predictions b=table.csv --out .",
        "predict RUN news.jsonl --scores b=table.csv --out table.csv",
        "predict RUN news.jsonl --score-labels table.csv --out ./table.csv",
        "predict RUN news.jsonl --jpat-labels table.csv --out table.csv",
        "suggest --vocabulary table.csv news.jsonl --out table.csv",
    ],
)
def test_out_replaces_no_file_that_a_flag_names(line):
    arguments = [news_run() if word == "RUN" else word for word in line.split()]
    assert "--force" in call(*arguments, status=2).stderr


def test_a_report_replaces_no_file_of_its_run():
    Path("words.txt").write_text("the\n")
    flags = "--method", "svm", "--stop-words", "words.txt", "--jobs", 1
    call("train", "news.jsonl", *flags, "--out", "run")
    assert "stop words" in call("report", "run", "--out", "words.txt", status=2).stderr


@pytest.mark.parametrize(
    "line",
    ["train table.csv", "stats table.csv", "eval --truth table.csv --predictions news.jsonl"],
)
def test_standard_output_is_added_to_no_input(line):
    with Path("table.csv").open("a") as file, spawn(*line.split(), stdout=file) as process:
        assert "standard output goes into" in process.communicate()[1]


def test_a_key_depends_on_each_input_and_its_role():
    def key_of(key):
        return digest_of_inputs(Config.from_settings({key: value(key) + "2"}).inputs)

    Path("table.csv2").write_text("one")
    before = list(map(key_of, FILE_KEYS))
    assert before == list(map(key_of, FILE_KEYS))
    Path("table.csv2").write_text("two")
    assert len({*before, *map(key_of, FILE_KEYS)}) == 2 * len(FILE_KEYS)


def test_a_digest_depends_on_what_is_the_title():
    corpora = [Corpus([Document(1, (), "a\nb\nc", title=title)]) for title in ("", "a", "a\nb")]
    assert len({corpus.digest for corpus in corpora}) == 3


def test_a_study_is_computed_again_when_a_file_changes_its_role():
    def is_reused(role, *flags):
        corpus = {"train": "news.jsonl", "test": "test.jsonl", role: "more.jsonl"}
        Path("study.yaml").write_text(json.dumps({"corpora": {"a": corpus}, "methods": ["svm"]}))
        return (
            "taken from the cache"
            in call("compare", "--config", "study.yaml", "-j1", *flags).stderr
        )

    write_jsonl("test.jsonl", news(20, seed=1))
    write_jsonl("more.jsonl", news(20, seed=2))
    assert [is_reused(role) for role in ("unlabelled", "dev", "dev")] == [False, False, True]
    assert not is_reused("dev", "--no-cache")
