import json

import pytest
from click.testing import CliRunner

from mlf.cli import mlf
from tests.io import writers

TRAIN = """id,story,tags,desk
1,Oil is up,oil,a
2,Oil and gas fell,oil|gas,b
3,,,c
4,Oil is up,oil,d
"""
TEST = '{"text": "Oil is up", "labels": ["oil", "\\u001b[31m=tin"]}\n'


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "train.csv").write_text(TRAIN)
    (tmp_path / "test.jsonl").write_text(TEST)


def stats(*arguments, **keywords):
    return CliRunner().invoke(mlf, ["stats", *arguments], catch_exceptions=False, **keywords)


def as_json(*arguments, **keywords):
    result = stats(*arguments, "--format", "json", **keywords)
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def test_figures_cover_all_the_files():
    expected = {"documents": 5, "labels": 3, "mean_labels": 1.2, "max_labels": 2, "label_sets": 4}
    assert as_json("train.csv", "test.jsonl").items() >= expected.items()
    assert as_json("train.csv", "--test", "test.jsonl").items() >= expected.items()


def test_what_was_understood_and_what_will_hurt():
    found = as_json("train.csv", "--test", "test.jsonl")
    assert found["read_as"][0] == {
        "format": "csv",
        "id_columns": ["id"],
        "text_columns": ["story"],
        "label_columns": ["tags"],
        "unused_columns": ["desk"],
    }
    assert found["sample"] == {"id": "1", "labels": ["oil"], "content": "Oil is up"}
    hurts = ("empty_documents", "repeated_documents", "documents_in_both_splits")
    assert [found[key] for key in hurts] == [1, 1, 1]
    assert found["labels_only_in_test"] == ["\x1b[31m=tin"]


def test_terms_follow_the_language():
    assert as_json("train.csv")["terms"] == 1
    assert as_json("train.csv", "--language", "none")["terms"] == 3


def test_numeric_features_from_standard_input():
    found = as_json("-", input="0,1 1:0.5 7:1\n1 7:2\n")
    assert (found["features"], found["sample"]["content"]) == (2, "1:0.5 7:1")


@pytest.mark.parametrize("format", ["table", "csv", "markdown", "latex"])
def test_tables_keep_labels_as_text(format):
    printed = stats("train.csv", "--test", "test.jsonl", "--format", format).stdout
    assert "Mean labels per document" in printed
    assert "1.20" in printed
    assert "\x1b" not in printed


def test_a_corpus_without_terms_is_still_described():
    result = stats("-", "--format", "json", input='{"text": "", "labels": []}\n')
    assert json.loads(result.stdout)["terms"] == 0
    assert "every text is empty" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["trian.csv"], 1, "did you mean 'train.csv'"),
        (["train.csv", "--text-column", "body"], 2, "'id', 'story', 'tags', 'desk'"),
        ([], 2, "name the files"),
    ],
)
def test_a_fault_is_one_line(arguments, status, message):
    result = stats(*arguments)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (status, "", 1)
    assert message in result.stderr


@pytest.mark.parametrize(
    ("header", "cells", "problem"),
    [
        ("text,Desk,Queue", "{text},d{n},q{n}", "holds the labels"),
        ("Summary,Details,labels", "{text},{text} again,q{n}", "holds the text"),
        ("id,text,labels", "{text},{text},?", "the labels are unknown"),
    ],
)
def test_one_cause_gives_one_error(header, cells, problem):
    rows = (cells.format(text=f"the price of oil is up by {n}", n=n % 3) for n in range(30))
    (doubt,) = as_json("-", "--input-format", "csv", input="\n".join([header, *rows]))["doubts"]
    assert problem in doubt
    assert "mlf stats" not in doubt


def test_the_wipo_config(tmp_path):
    for side, code in ("train", "D01B00100"), ("test", "D02G00300"):
        members = {
            "1.xml": writers.wipo(side, "A loom", [code, "A01B00100"]),
            "2.xml": writers.wipo("other", "A plough", ["A01B00100"]),
        }
        (tmp_path / f"alpha{side}.zip").write_bytes(writers.zipped(members))
    found = as_json("--config", "wipo.yaml", "alphatrain.zip", "alphatest.zip")
    assert (found["test_documents"], found["label_counts"]) == (1, {"D01B001": 1, "D02G003": 1})


def test_the_jpat_config(tmp_path):
    ids = [f"PATENT-JA-UPA-{year}-000001" for year in (1993, 1997, 1998)]
    (tmp_path / "patents").write_bytes(b"".join(writers.jpat(id, "署名") for id in ids))
    (tmp_path / "terms").write_text("".join(f"{id} 5J104AA01 5B017BA07\n" for id in ids))
    # MeCab is an extra, and is not what this tests.
    found = as_json("--config", "jpat", "patents", "--jpat-labels", "terms", "--language", "none")
    assert (found["test_documents"], found["label_counts"]) == (1, {"5J104AA01": 3})


def test_unknown_labels_are_counted_and_shown():
    content = writers.json_lines(
        {"text": "One", "labels": None},
        {"text": "Two", "labels": [], "unknown": ["oil"]},
        {"text": "Three", "labels": ["oil", "gas"]},
        {"text": "Four", "labels": []},
    )
    expected = {"unknown_documents": 1, "partly_known_documents": 1, "unknown_pairs": 3}
    expected |= {"unknown_counts": {"oil": 2, "gas": 1}, "documents_without_labels": 1}
    assert as_json("-", input=content).items() >= (expected | {"mean_labels": 2 / 3}).items()
    printed = stats("-", input=content).stdout
    assert "nobody has checked for a label, by label: 'oil' (2), 'gas' (1)" in printed
    assert "Its labels: unknown" in printed


def test_a_feature_column_is_shown_as_one():
    (layout,) = as_json("train.csv", "--feature-column", "desk")["read_as"]
    assert (layout["feature_columns"], layout["unused_columns"]) == (["desk"], [])


def test_an_unclear_text_column_is_reported_once():
    story = "How the wheat of the northern plains was grown and sold in the years after the war"
    rows = "".join(f"{story} {n},{story} and why it paid {n},grain\n" for n in range(5))
    error = stats("-", input="Paper title,Summary note,labels\n" + rows).stdout
    assert "cannot tell which of these columns holds the text" in error
    assert "holds text too" not in error
