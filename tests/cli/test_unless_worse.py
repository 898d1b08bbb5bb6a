"""`train --unless-worse`. A year of it is in scripts/retraining_study.py."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.support import call, news, write_jsonl

TAGGED = [(" ".join(text.split()[:9]), labels) for text, labels in news(700)]


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    file = write_jsonl(folder / "train.jsonl", TAGGED[:500])
    call("train", file, "--out", folder / "run", "--unless-worse", "-j", 1)
    return folder / "run"


@pytest.fixture(autouse=True)
def in_service(first, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(first, "run")


def retrain(pairs, *flags, status, format="json"):
    """The file is a pipe, which can be read only once."""
    before, lines = Path("run/mlf-run.json").read_text(), write_jsonl("new", pairs).read_text()
    flags = "--out", "run", "--unless-worse", "-j", 1, "--format", format, *flags
    result = call("train", "-", *flags, status=status, input=lines)
    assert (Path("run/mlf-run.json").read_text() == before) == (status == 3)
    return result.stderr, json.loads(result.stdout) if format == "json" else result.stdout


def shuffled(pairs):
    order = np.random.default_rng(0).permutation(len(pairs))
    return [(text, pairs[n][1]) for (text, _), n in zip(pairs, order, strict=True)]


def test_more_documents_are_let_in_and_only_those_are_unseen():
    unseen, common = retrain(TAGGED, status=0)[1]["comparison"]["trials"]
    assert (unseen["basis"], unseen["documents"], common["documents"]) == ("unseen", 200, 500)
    assert min(unseen["old"], unseen["new"]) > 0.7


def test_a_machines_tags_judge_nothing():
    machine = write_jsonl("machine.jsonl", news(100, seed=2))
    found = retrain(TAGGED, "--machine-tags", machine, status=0)[1]
    assert [trial["documents"] for trial in found["comparison"]["trials"]] == [200, 500]
    machine = write_jsonl("machine.jsonl", shuffled(news(900, seed=2)))
    result = call("train", "--machine-tags", machine, "--out", "run", "--unless-worse")
    assert "no person has tagged a document, so the two were compared in no way" in result.stderr


def test_a_label_that_was_spoilt_is_named_with_both_figures():
    test = write_jsonl("test.jsonl", news(200, seed=1) + TAGGED[:50])
    pairs = [
        (text, [x for x in own if x != "grain" or n % 9 == 0])
        for n, (text, own) in enumerate(TAGGED)
    ]
    errors, found = retrain(pairs, "--test", test, status=3)
    (trial,) = found["comparison"]["trials"]
    assert (trial["documents"], trial["lost_most"][0]["label"], found["run"]) == (
        200,
        "grain",
        None,
    )
    evaluated = call(
        "eval", "run", "--data", write_jsonl("unseen.jsonl", news(200, seed=1)), "--format", "json"
    )
    assert trial["old"] == pytest.approx(json.loads(evaluated.stdout)["micro_f1"])
    assert f"{trial['new']:.4f} against {trial['old']:.4f}" in errors


def test_shuffled_tags_are_kept_out():
    errors, printed = retrain(shuffled(TAGGED), status=3, format="table")
    assert "that both runs scored" in errors
    assert "labels that lost most" in printed


@pytest.mark.parametrize("size", [12, 400])
def test_a_cut_file_is_kept_out(size):
    assert retrain(TAGGED[:size], status=3)[1]["comparison"]["caveat"].startswith("only 0 ")


def test_a_model_of_another_column_is_kept_out_though_it_scores_better():
    pairs = [(text, ["wheat" if "wheat" in text else "other"]) for text, _ in TAGGED]
    errors, found = retrain(pairs, status=3)
    assert all(trial["new"] > trial["old"] for trial in found["comparison"]["trials"])
    assert "'grain'" in errors


def test_texts_from_another_column_are_kept_out():
    pairs = [(f"clerk{n % 7} wrote note{n}", own) for n, (_, own) in enumerate(TAGGED)]
    assert "that both runs scored" in retrain(pairs, status=3)[0]


def test_a_renamed_label_costs_nothing_and_too_few_new_documents_are_told():
    pairs = [(text, [x.replace("grain", "cereals") for x in own]) for text, own in TAGGED[:505]]
    assert "only 5 scored document(s) are new" in retrain(pairs, status=0)[0]


def test_a_damaged_model_is_replaced_and_a_run_must_be_named():
    next(Path("run").glob("*/model.npz")).write_bytes(b"")
    assert "compared with none" in retrain(TAGGED[:50], status=0)[0]
    assert "--out" in call("train", "new", "--unless-worse", status=2).stderr
