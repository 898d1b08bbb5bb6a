import json
from math import log2
from pathlib import Path

import pytest
from benchmarking.annif_bench import averaged
from benchmarking.annif_files import uri_of
from benchmarking.files import Files, read_records, without_a_tenth_of_labels
from benchmarking.ratios import ratio
from benchmarking.results import Results
from benchmarking.scoring import f1_figures, ranking_figures, recall_of
from benchmarking.summary import write_summary

MLF, PEER = ("reuters", "mlf"), ("reuters", "napkinxc")


def test_macro_f1_counts_labels_that_only_training_or_the_truth_has():
    figures = f1_figures([["a", "unseen"], ["b"]], [["a"], ["a"]], {"a", "b", "unused"})
    assert figures == pytest.approx({"micro": 2 / 5, "macro": 2 / 3 / 4, "labeling": 1 / 3})


def test_ranking_figures_count_an_unseen_label_as_missed():
    best = 1 + 1 / log2(3) + 1 / 2
    assert ranking_figures([["b", "f", "unseen"]], [list("abcdef")]) == pytest.approx(
        {"f1@5": 2 / 8, "ndcg@5": 1 / log2(3) / best, "ndcg@20": (1 / log2(3) + 1 / log2(7)) / best}
    )


def test_recall_is_over_the_wanted_labels_occurrences():
    assert recall_of({"a"}, [["a", "b"], ["a"], ["a"], ["b"]], [["a"], ["b"], [], ["a"]]) == 1 / 3


def test_the_ensemble_ranks_by_weighted_scores():
    omikuji, mllm = [{uri_of("a"): 0.5, uri_of("b 1"): 0.4}], [{uri_of("b 1"): 0.2, uri_of("c"): 1}]
    assert averaged(omikuji, mllm, 0) == [["a", "b 1"]]
    assert averaged(omikuji, mllm, 0.5) == [["c", "b 1", "a"]]


def test_labels_taken_out_leave_no_trace_in_training(tmp_path):
    labels, train = frozenset(map(str, range(20))), tmp_path / "train.jsonl"
    train.write_text("".join(json.dumps({"text": "t", "labels": [n]}) + "\n" for n in labels))
    fewer = without_a_tenth_of_labels(Files(train, train, "en", [], labels))
    assert len(fewer.removed) == 2
    kept = sorted(record["labels"] for record in read_records(fewer.train))
    assert kept == [[label] for label in sorted(labels - fewer.removed)]


def test_a_new_run_replaces_only_its_own_rows_and_is_not_timed_against_the_old(tmp_path):
    path = tmp_path / "benchmark.json"
    first = Results(path)
    first.add(*MLF, 0, {"seconds": 1.0})
    first.add(*MLF, 1, {"seconds": 3.0})
    first.add(*PEER, 0, {"seconds": 8.0})
    assert ratio(Results(path).means(), PEER, MLF) == 4

    Results(path).add(*MLF, 0, {"seconds": 5.0})
    means = Results(path).means()
    assert (means[MLF]["seconds"], means[PEER]["seconds"]) == (5, 8)
    assert ratio(means, PEER, MLF) is None

    Results(path, same_run=True).add(*PEER, 0, {"seconds": 10.0})
    assert ratio(Results(path).means(), PEER, MLF) == 2


def test_the_published_page_is_what_the_saved_measurements_give(tmp_path):
    published = Path(__file__).parents[2] / "results"
    page = write_summary(Results(published / "benchmark.json"), tmp_path)
    assert page == (published / "benchmark.md").read_text(encoding="utf-8")
    assert (tmp_path / "benchmark.png").exists()
