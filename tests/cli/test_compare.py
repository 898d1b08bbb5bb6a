import csv
from pathlib import Path
from statistics import mean, stdev

import pytest

from mlf.io.writers.tables import Table, render
from mlf.learners.logistic import LrmL
from mlf.metrics import NINE
from mlf.workflows.compare.methods import parse_methods
from tests.support import call, call_json, news, write_jsonl

pytestmark = pytest.mark.usefixtures("news_files")

SPLIT = "train.jsonl", "--test", "test.jsonl", "--jobs", 1
GOOD, TIMID = "--method=lrm-l:C=300,name=good", "--method=lrm-l:C=1,name=timid"


def nine(metrics):
    return {key: metrics[key] for key in NINE}


def test_each_row_is_what_train_gives():
    rows = call_json("compare", *SPLIT, "--method", "lrm-l,mc-macro", "--method", "stack")
    assert [row["method"] for row in rows] == ["lrm-l", "mc-macro", "stack"]
    for row, flags in zip(rows, (["lrm-l"], ["mc", "--target", "macro"], ["stack"]), strict=True):
        assert nine(row) == nine(call_json("train", *SPLIT, "--method", *flags))
        assert row["intervals"]["micro_f1"][0] < row["micro_f1"] < row["intervals"]["micro_f1"][1]


def test_a_shared_base_model_is_fitted_once(monkeypatch):
    calls, fit = [], LrmL.fit
    monkeypatch.setattr(LrmL, "fit", lambda *arguments: calls.append(1) or fit(*arguments))
    learners = "learners=[{method: lrm-l, C: 9}]"
    call("compare", *SPLIT, "--method", f"thresholded:{learners}")
    alone = len(calls)
    methods = "lrm-l:C=9", f"thresholded:{learners}", f"mc:{learners}"
    call("compare", *SPLIT, *(f"--method={method}" for method in methods))
    assert len(calls) == 2 * alone > 0


def test_a_real_gap_is_significant_and_none_is_not():
    same = "--method=lrm-l:C=300"
    timid, good, twin = call_json("compare", *SPLIT, TIMID, GOOD, same, "--baseline", "Good")
    assert (good["p_values"], timid["baseline"]) == (None, "good")
    assert timid["gains"]["macro_f1"] == pytest.approx(timid["macro_f1"] - good["macro_f1"])
    # The least p-value of 10,000 shuffles, times the six tests.
    assert timid["p_values"]["macro_f1"] == pytest.approx(6 / 10_001)
    assert set(twin["p_values"].values()) == {1}


def test_seeds_give_mean_and_deviation():
    arguments = "compare", "train.jsonl", GOOD, "--folds", 3, "--jobs", 1
    singles = [call_json(*arguments, "--seed", seed)[0]["macro_f1"] for seed in (4, 5)]
    (row,) = call_json(*arguments, "--seed", 4, "--seeds", 2)
    assert row["macro_f1"] == pytest.approx(mean(singles))
    assert row["std"]["macro_f1"] == pytest.approx(stdev(singles))
    assert singles[0] != singles[1]


def test_cross_validation_scores_each_document_unseen():
    pairs = news(90)
    # The label that sorts first is on one document, so one fold's model numbers the rest anew.
    pairs[0][1].append("000")
    write_jsonl("train.jsonl", pairs)
    method = "--method=lrm-l:C=1e5", "--jobs", 1
    (row,) = call_json("compare", "train.jsonl", *method, "--cross-validate", 3, "--metric=bands")
    assert (row["split"], row["documents"]) == ("out-of-fold", 90)
    assert 0.8 < row["micro_f1"] < 0.98
    assert row["macro_recall"] <= 5 / 6


def test_dev_and_cross_validation_leave_the_test_file_alone():
    Path("a.yaml").write_text("train: train.jsonl\ntest: absent.jsonl\n")
    (row,) = call_json("compare", "--config", "a.yaml", GOOD, "--dev", "test.jsonl")
    assert (row["split"], row["documents"]) == ("dev", 80)
    assert call_json("compare", "--config", "a.yaml", GOOD, "--cross-validate", 2)


def test_configs_bring_their_corpora_features_and_methods():
    write_jsonl("other-train.jsonl", news(100, seed=2))
    common = "test: test.jsonl\nmethod: lrm-l\noptions: {C: 5}\n"
    Path("a.yaml").write_text(f"train: train.jsonl\n{common}")
    Path("b.yaml").write_text(f"train: other-train.jsonl\n{common}")
    Path("c.yaml").write_text(f"train: train.jsonl\nnormalize: none\n{common}")
    a, c, b = call_json("compare", "--config=a.yaml", "--config=b.yaml", "--config=c.yaml")
    assert [row["method"] for row in (a, c, b)] == ["lrm-l (a.yaml)", "lrm-l (c.yaml)", "lrm-l"]
    assert (b["corpus"], b["baseline"], c["baseline"]) == ("other", None, a["method"])
    assert nine(c) == nine(call_json("train", "--config", "c.yaml")) != nine(a)


def test_tables_mark_the_best_and_the_lowest_loss():
    arguments = "compare", *SPLIT, TIMID, GOOD, "--metric", "hamming_loss,p@1", "--format"
    lines = call(*arguments, "markdown").stdout.splitlines()
    header, timid, good = (line.split("|") for line in (lines[2], *lines[4:6]))
    for name in ("Macro F1", "Hamming loss"):
        column = [cell.strip() for cell in header].index(name)
        assert "**" in good[column]
        assert "**" not in timid[column]
    assert r"\textbf{" in call(*arguments, "latex").stdout
    rows = list(csv.DictReader(call(*arguments, "csv").stdout.splitlines()))
    assert float(rows[1]["macro_f1"]) > float(rows[0]["macro_f1"])
    assert float(rows[1]["macro_f1_p"]) < 0.05


def test_only_probabilities_have_a_calibration_error():
    plain, stack = call_json("compare", *SPLIT, GOOD, "--method=stack", "--metric", "ece")
    assert "calibration_error" in stack.keys() - plain.keys()


def test_cached_work_is_not_timed():
    assert call_json("compare", *SPLIT, GOOD, "--cache")[0]["seconds"] is None
    assert "Seconds" not in call("compare", *SPLIT, GOOD, "--cache").stdout


def test_a_method_carries_options_a_target_and_a_name():
    (method,) = parse_methods(["mc-macro: learners=lrm-l,svm, gamma=3, name=Ours, tuned"])
    settings = {"method": "mc", "target": "macro", "learners": "lrm-l,svm"}
    assert method[:2] == ("Ours, tuned", settings | {"options": {"gamma": "3"}})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "no training data was given"),
        (["train.jsonl", "--method", "lrm-x"], "method must be one of"),
        (["train.jsonl", "--method", "svm:10"], "write options as in"),
        (["train.jsonl", "--method", "svm:cost=1"], "unknown key 'cost'"),
        (["train.jsonl", "--method", "svm:name=mc", "--method", "mc"], "two methods"),
        (["train.jsonl", "--baseline", "svn"], "did you mean 'svm'"),
        ([*SPLIT, "--dev", "test.jsonl"], "only one of"),
    ],
)
def test_a_wrong_call_is_explained(arguments, message):
    assert message in call("compare", *arguments, status=2).stderr


def test_the_baseline_is_the_tuned_svm_where_there_are_words():
    rows = call_json("compare", *SPLIT)
    assert [row["method"] for row in rows] == ["tfidf-svm", "lrm-l", "svm", "mc", "stack"]
    assert rows[-1]["baseline"] == "tfidf-svm"
    Path("numbers.svm").write_text("".join(f"{n % 3} {n % 3 + 1}:1 9:{n}\n" for n in range(60)))
    rows = call_json("compare", "numbers.svm", "--test", "numbers.svm", "--jobs", 1)
    assert (len(rows), rows[-1]["baseline"]) == (4, "lrm-l")


def test_quiet_does_not_hide_that_test_documents_repeat_training_documents():
    done = call("compare", "train.jsonl", "--test", "train.jsonl", "--jobs", 1, GOOD, "--quiet")
    assert "Warning: 200 of the 200 test documents repeat a training document" in done.stderr


def test_latex_can_be_referred_to_and_names_no_flag():
    write_jsonl("test.jsonl", [*news(8, seed=1), ("of nothing", [])])
    latex = call("compare", *SPLIT, GOOD, "--format", "latex").stdout
    assert r"\label{tab:scores-" in latex
    assert r"\label{tab:tests-" in latex
    assert "Labeling F1 scores each of them as 0" in latex
    latex = render(Table(["A"], [[1]], notes=["It is low. Give --seeds to repeat it."]), "latex")
    assert "It is low." in latex
    assert "seeds" not in latex
