import json
from pathlib import Path

import pytest

from mlf.metrics import NINE
from tests.support import call, call_json, news, write_jsonl


def saved(name):
    return next(Path().glob(f"runs/*/version-*/{name}"))


def test_a_run_holds_its_model_metrics_predictions_and_record(news_files):
    printed = call_json("train", "train.jsonl", "--test", "test.jsonl", "--seed", 3)
    assert printed["micro_f1"] > 0.9
    assert json.loads(saved("metrics.json").read_text()) == {
        key: printed[key] for key in (*NINE, "split")
    }
    predicted = call("predict", printed["run"], "test.jsonl").stdout
    assert list(map(json.loads, saved("predictions.jsonl").read_text().splitlines())) == list(
        map(json.loads, predicted.splitlines())
    )
    record = json.loads(saved("record.json").read_text())
    assert (record["seed"], record["train"]["documents"], record["test"]["documents"]) == (
        3,
        200,
        80,
    )
    assert list(record["seconds"]) == ["read", "features", "fit", "evaluate"]
    again = call_json("train", "--config", saved("config.yaml"), "--no-cache")
    assert [again[key] for key in NINE] == [printed[key] for key in NINE]


def test_the_summary_gives_the_micro_metrics_and_what_they_were_measured_on(news_files):
    write_jsonl("hard.jsonl", [("wheat harvest", ["grain", "crude oil"])])
    flags = "train", "train.jsonl", "--test", "hard.jsonl"
    precision, recall, measured, rough, *_ = call(*flags).stdout.splitlines()
    assert "100.0% are right" in precision
    assert "finds 50.0% (recall). F1, which combines the two, is 66.7%" in recall
    assert measured == "This was measured on 1 test document."
    assert "rough guide" in rough


@pytest.mark.parametrize("format", ["table", "markdown"])
def test_without_a_test_split_the_metrics_are_marked(news_files, format):
    printed = call("train", "train.jsonl", "--format", format).stdout
    assert "on the 200 training documents" in printed
    assert "Results on new documents may be a little lower." in printed
    assert "rough guide" not in printed
    assert "more training examples" not in printed


def test_labels_with_few_examples_are_named(news_files):
    rare = [(f"zebra sighting {word}", ["zebra"]) for word in ("north", "south", "east")]
    write_jsonl("rare.jsonl", rare)
    files = "train.jsonl", "rare.jsonl", "--test", "test.jsonl"
    for printed in call("train", *files, "--out", "run"), call("eval", "run"):
        assert printed.stdout.splitlines()[-2:] == [
            "1 of the 6 labels needs more training examples (under 10 examples, or a low F1):",
            "  zebra: 3 training examples, F1 not measured",
        ]


def test_labels_that_the_test_split_lacks_put_a_ceiling_on_macro_f1(news_files):
    write_jsonl("few.jsonl", [("wheat harvest", ["grain"])])
    printed = call("train", "train.jsonl", "--test", "few.jsonl").stdout
    assert "4 of the 5 labels do not occur in these documents" in printed
    assert "counts as 0 in macro F1" in printed


def test_an_option_with_no_effect_draws_a_warning(news_files):
    assert "ngrams: no effect" in call("train", "train.jsonl", "--ngrams", 2, "-q").stderr


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ([], 2, "name the training data"),
        (["reuters.yaml"], 2, "--config reuters.yaml"),
        (["train.jsonl", "--set", "out=run"], 2, "give it as --out"),
        (["absent.jsonl"], 1, "absent.jsonl"),
        (["broken.jsonl"], 1, "broken.jsonl:2"),
        (["empty.jsonl"], 1, "every text is empty"),
        (["unlabelled.jsonl"], 1, "no training document has a label"),
        (["train.jsonl", "--method", "smv"], 2, "did you mean 'svm'"),
        (["train.jsonl", "--set", "seed"], 2, "KEY=VALUE"),
        (["train.jsonl", "--language", "klingon"], 2, "language must be"),
        (["train.jsonl", "--method", "svm", "--stop-words", "absent.txt"], 2, "absent.txt"),
        (["train.jsonl", "--method", "svm", "--encoder", "x"], 2, "no learner reads the encoder"),
        (
            ["train.jsonl", "--method", "svm", "--set", "options.view=scaled"],
            2,
            "scaled is not available",
        ),
    ],
)
def test_bad_input_gives_one_line_and_leaves_no_run(news_files, arguments, status, cause):
    Path("broken.jsonl").write_text('{"text": "a", "labels": []}\n{"text": \n')
    write_jsonl("empty.jsonl", [("", ["a"]), (" ", ["b"])])
    write_jsonl("unlabelled.jsonl", [(text, []) for text, _ in news(10)])
    result = call("train", *arguments, "--quiet", status=status)
    (line,) = result.stderr.splitlines()
    assert cause in line
    assert not result.stdout
    assert not list(Path().glob("runs/*"))


def test_a_run_in_its_own_input_folder_is_not_read_as_data(news_files):
    Path("data").mkdir()
    Path("train.jsonl").rename("data/news.jsonl")
    first, second = (call_json("train", "data", "--out", "data/run", "-j", 1) for _ in range(2))
    assert first.items() <= second.items()
    assert first["documents"] == 200


def test_a_language_without_a_stemmer_is_taken_quietly(news_files):
    assert call("train", "train.jsonl", "--language", "sw", "-j", 1, "--quiet").stderr == ""
