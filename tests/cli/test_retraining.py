"""What `train --out RUN` lets in and keeps out. scripts/retraining_study.py uses real corpora."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import mlf
from mlf.model.runs.layout import read_pointer
from tests.saved_runs.make import HERE as SAVED_RUNS
from tests.support import TOPICS, call, call_json, news, write_jsonl

LABELLED = [(" ".join(text.split()[:9]), labels) for text, labels in news(1000)]
IN_SERVICE, GROWN, ALL_NEW = LABELLED[:400], LABELLED[:450], LABELLED[400:800]
OPTIONS = "--jobs", 1, "--folds", 3
RUN = Path("run")


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    call("train", write_jsonl(folder / "a.jsonl", IN_SERVICE), "--out", folder / "run", *OPTIONS)
    return folder / "run"


@pytest.fixture(autouse=True)
def in_service(first, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(first, RUN)


def retrain(pairs, *flags, status, format="json"):
    """The file is a pipe, which can be read only once."""
    before, lines = read_pointer(RUN), write_jsonl("new", pairs).read_text()
    flags = "--out", RUN, *OPTIONS, "--format", format, *flags
    result = call("train", "-", *flags, status=status, input=lines)
    assert status == 0 or read_pointer(RUN) == before
    return result.stderr, json.loads(result.stdout) if format == "json" else result.stdout


def shuffled(pairs):
    order = np.random.default_rng(0).permutation(len(pairs))
    return [(text, pairs[n][1]) for (text, _), n in zip(pairs, order, strict=True)]


def mapped(pairs, names):
    return [(text, [y for x in labels if (y := names.get(x, x))]) for text, labels in pairs]


SHIFT = dict(zip(TOPICS, [*TOPICS][1:] + [*TOPICS][:1], strict=True))
SWAP = {"money": "007", "007": "money"}
DAMAGED = {
    "shuffled": (shuffled(GROWN), "labels look"),
    "cut to a few rows": (GROWN[:12], "cut short"),
    "cut by a quarter": (GROWN[:300], "cut short"),
    "shifted": (mapped(GROWN, SHIFT), "swapped or shifted"),
    "shifted, with no shared document": (mapped(ALL_NEW, SHIFT), "swapped or shifted"),
    "two labels swapped": (mapped(GROWN, SWAP), "swapped or shifted"),
    "swapped in the new rows": (IN_SERVICE + mapped(ALL_NEW, SWAP), "swapped or shifted"),
    "one label lost": (mapped(GROWN, {"日本語": None}), "'日本語'"),
    "only the first label": ([(text, labels[:1]) for text, labels in GROWN], "have lost"),
    "repeated": (GROWN + [(text + " ", labels) for text, labels in GROWN], "rows are repeated"),
    "labels as the text": ([(";".join(labels), labels) for _, labels in GROWN], "text column"),
    "labels in the text": (
        [(f"{text} {' '.join(labels)}", labels) for text, labels in GROWN],
        "leaked",
    ),
    "another text column": (
        [(f"clerk{n % 7} wrote note{n}", labels) for n, (_, labels) in enumerate(GROWN)],
        "documents that both were trained on",
    ),
    "another label column": (
        [(text, ["wheat" if "wheat" in text else "other"]) for text, _ in GROWN],
        "label column",
    ),
}
GOOD = {
    "more rows": GROWN,
    "a moved window": LABELLED[150:550],
    "all new": ALL_NEW,
    "renamed": mapped(GROWN, {"grain": "cereals"}),
    "merged": mapped(GROWN, {"007": "money"}),
    "a new label that cannot be learnt": [
        (text, labels + ["urgent"] * (n % 3 == 0)) for n, (text, labels) in enumerate(GROWN)
    ],
    "a few labels changed": shuffled(GROWN[:20]) + GROWN[20:],
}


@pytest.mark.parametrize("damage", DAMAGED)
def test_a_damaged_export_is_kept_out_without_a_flag(damage):
    pairs, words = DAMAGED[damage]
    errors, found = retrain(pairs, status=3)
    assert words in errors
    assert "--force" in errors
    assert found["run"] is None


@pytest.mark.parametrize("change", GOOD)
def test_a_normal_change_is_let_in_without_a_warning(change):
    assert retrain(GOOD[change], "--quiet", status=0)[0] == ""
    assert len(read_pointer(RUN).versions) == 2


def test_force_skips_the_check_and_so_do_other_options_unless_it_is_asked_for():
    damaged = mapped(GROWN, SHIFT)
    retrain(damaged, "--seed", 1, "--unless-worse", status=3)
    retrain(damaged, "--force", status=0)
    retrain(GROWN, status=3)
    retrain(GROWN, "--seed", 1, status=0)


@pytest.mark.parametrize("flags", [("--text-column", "text"), ("--blank-labels", "none")])
def test_saying_how_to_read_the_data_does_not_skip_the_check(flags):
    retrain(mapped(GROWN, SHIFT), *flags, status=3)


def test_a_cut_file_is_kept_out_though_its_test_split_is_drawn_again():
    retrain(LABELLED[:600], "--test-size", 0.3, status=0)
    assert "cut short" in retrain(LABELLED[:400], "--test-size", 0.3, status=3)[0]


def test_labels_that_are_gone_with_most_rows_are_not_blamed_on_the_label_column():
    first_rows = [pair for pair in IN_SERVICE if set(pair[1]) <= set([*TOPICS][-2:])][:59]
    error = retrain(first_rows, status=3)[0]
    assert "labels are gone, so the file looks cut short" in error
    assert "label column" not in error


def test_the_check_does_without_a_damaged_held_out_table():
    next(RUN.glob("*/held-out.npz")).write_bytes(b"")
    assert "swapped or shifted" in retrain(mapped(IN_SERVICE, SHIFT), status=3)[0]


def test_rolled_back_rows_do_not_return_reordered_or_with_a_few_more():
    retrain(GROWN, status=0)
    call("rollback", RUN)
    assert "was rolled back" in retrain(LABELLED[:455][::-1], status=3)[0]


def test_the_trials_use_the_unseen_and_the_common_documents_that_people_labelled():
    machine = write_jsonl("machine.jsonl", news(100, seed=2))
    flags = "--machine-tags", machine, "--unless-worse"
    unseen, common = retrain(GROWN, *flags, status=0)[1]["comparison"]["trials"]
    assert (unseen["basis"], unseen["documents"], common["documents"]) == ("unseen", 50, 400)
    assert min(unseen["old"], unseen["new"]) > 0.7
    write_jsonl(machine, shuffled(news(500, seed=2)))
    errors = call("train", "--machine-tags", machine, "--out", RUN, "--unless-worse").stderr
    assert (
        "no person has labelled a document, so the old and new models were not compared" in errors
    )


def test_a_refusal_shows_both_scores_and_the_labels_that_lost_most():
    test = write_jsonl("test.jsonl", news(200, seed=1) + GROWN[:50])
    pairs = [
        (text, labels[: n % 9 == 0 or "grain" not in labels])
        for n, (text, labels) in enumerate(GROWN)
    ]
    flags = "--test", test, "--unless-worse"
    (trial,) = retrain(pairs, *flags, status=3)[1]["comparison"]["trials"]
    assert (trial["documents"], trial["lost_most"][0]["label"]) == (200, "grain")
    evaluated = call_json("eval", RUN, "--data", write_jsonl("unseen.jsonl", news(200, seed=1)))
    assert trial["old"] == pytest.approx(evaluated["micro_f1"])
    assert "labels that lost most" in retrain(shuffled(GROWN), status=3, format="table")[1]


def test_a_damaged_model_is_replaced_and_a_run_must_be_named():
    next(RUN.glob("*/model.npz")).write_bytes(b"")
    assert "cannot be checked against the current one" in retrain(IN_SERVICE, status=0)[0]
    assert mlf.load(RUN).labels
    assert "--out" in call("train", "new", "--unless-worse", status=2).stderr


def test_the_same_data_adds_no_version_and_is_found_under_its_new_name():
    before, file = read_pointer(RUN), write_jsonl("renamed.jsonl", IN_SERVICE)
    assert "no version was added" in call("train", file, "--out", RUN, *OPTIONS).stderr
    assert call_json("history", RUN)[0]["data"] == [str(file.absolute())]
    mlf.save(mlf.train(file, folds=3, jobs=1), RUN)
    assert read_pointer(RUN) == before


@pytest.mark.parametrize("keep", [2, 3])
def test_repeated_trainings_do_not_push_out_a_different_version(keep):
    good = read_pointer(RUN).current
    for _ in range(3):
        retrain(GROWN, "--keep", keep, status=0)
        # As if the next training rounded its scores otherwise.
        with (RUN / read_pointer(RUN).current / "predictions.jsonl").open("a") as file:
            file.write("\n")
    versions = read_pointer(RUN).versions
    assert (len(versions), versions[-1]) == (keep, good)


def test_a_rollback_holds_even_after_its_version_is_deleted():
    retrain(GROWN, "--keep", 2, status=0)
    call("rollback", RUN)
    assert "was rolled back" in retrain(GROWN, "--seed", 1, status=3)[0]
    retrain(IN_SERVICE, status=0)
    retrain(LABELLED[:420], status=0)
    assert (len(read_pointer(RUN).versions), read_pointer(RUN).withdrawn) == (2, ())
    assert "was rolled back" in retrain(GROWN, status=3)[0]
    retrain(GROWN, "--force", status=0)
    retrain(GROWN, status=0)


def test_force_ends_a_rollback_even_if_its_model_differs_from_the_withdrawn_one():
    retrain(GROWN, status=0)
    call("rollback", RUN)
    retrain(GROWN, "--force", "--seed", 1, status=0)
    retrain(GROWN, status=0)
    call("rollback", RUN)
    assert "was rolled back" in retrain(GROWN, status=3)[0]


def test_a_rollback_of_other_options_blocks_that_model_and_not_the_data():
    retrain(IN_SERVICE, "--seed", 1, status=0)
    call("rollback", RUN)
    retrain(IN_SERVICE, "--seed", 1, status=3)
    retrain(IN_SERVICE, "--seed", 2, status=0)


def test_a_rollback_by_the_last_release_holds():
    shutil.copytree(SAVED_RUNS / "rolled-back", "released")
    errors = call("train", write_jsonl("b.jsonl", news(80)), "--out", "released", status=3).stderr
    assert "was rolled back" in errors


def test_the_message_on_a_damaged_pointer_says_how_to_recover():
    retrain(GROWN, status=0)
    before = read_pointer(RUN)
    (RUN / "mlf-run.json").write_text("")
    errors = call("train", "new", "--out", RUN, status=1).stderr
    call(*errors.partition("run: mlf ")[2].split()[:3])
    assert (read_pointer(RUN).current, read_pointer(RUN).versions) == (
        before.current,
        before.versions,
    )
