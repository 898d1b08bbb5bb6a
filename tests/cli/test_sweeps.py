"""Sweeps, and ranks across corpora."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import friedmanchisquare, rankdata

from mlf.workflows.compare.methods import expand, parse_methods
from mlf.workflows.compare.ranks import add_ranks, friedman_p, nemenyi
from tests.support import TOPICS, call, call_json, news, write_jsonl

pytestmark = pytest.mark.usefixtures("news_files")

SPLIT = "train.jsonl", "--test", "test.jsonl", "--jobs", 1
SWEEP = "--method=lrm-l:C=[0.1,300]"


def rows_of(spec, **common):
    return expand(*parse_methods([spec]), common)


def test_several_lists_give_their_product():
    rows = rows_of("lrm-f:C=[1, 1e2],steps=4,gamma=[1,3]")
    assert [row.name for row in rows] == [
        f"lrm-f:steps=4,C={C},gamma={gamma}" for C in ("1", "1e2") for gamma in (1, 3)
    ]
    assert rows[2].parameters == {"C": 100, "gamma": 1}
    assert rows[2].settings["options"] == {"C": "1e2", "steps": "4", "gamma": "1"}


@pytest.mark.parametrize(
    ("spec", "common", "names"),
    [
        ("svm:C=[1,2],name=Mine", {}, ["Mine:C=1", "Mine:C=2"]),
        ("svm", {"options": {"C": [1, 2]}}, ["svm:C=1", "svm:C=2"]),
        ("mc:target=[micro,macro]", {}, ["mc:target=micro", "mc:target=macro"]),
        ("mc:learners=[lrm-l, {method: svm, C: [1,2]}]", {}, ["mc:svm.C=1", "mc:svm.C=2"]),
        ("mc:learners=[lrm-l, svm]", {}, ["mc:learners=[lrm-l, svm]"]),
    ],
)
def test_what_is_swept(spec, common, names):
    rows = rows_of(spec, **common)
    assert [row.name for row in rows] == names
    assert len({repr(row.settings) for row in rows}) == len(rows)


def test_a_list_in_a_list_is_one_value():
    (row,) = rows_of("density-ratio:alpha=[[0.1,0.5]]")
    assert row.settings["options"] == {"alpha": ["0.1", "0.5"]}


def test_a_sweeps_rows_are_the_single_rows_in_a_tidy_table():
    _, swept, plain = call_json("compare", *SPLIT, SWEEP, "--method=svm", "--out", "out")
    (single,) = call_json("compare", *SPLIT, "--method=lrm-l:C=300")
    assert (swept["method"], swept["macro_f1"]) == (single["method"], single["macro_f1"])
    assert "sweep" not in plain
    rows = list(csv.DictReader(Path("out/table.csv").read_text().splitlines()))
    assert [row["param_C"] for row in rows] == ["0.1", "300", ""]
    assert "<svg" in Path("out/sweep-C.svg").read_text()


def test_the_best_is_picked_on_folds_or_dev_and_never_on_test():
    # These documents have every label, so a model that is blind to the text scores best on them.
    write_jsonl("odd.jsonl", [(text, list(TOPICS)) for text, _ in news(50, seed=2)])
    sweep = "--method=sklearn.naive_bayes.MultinomialNB:class_prior=[[0.4,0.6]],alpha=[1e30,0.01]"
    odd_test = "train.jsonl", "--test", "odd.jsonl", "--jobs", 1, "--pick-best"
    blind, sound, best = call_json("compare", *odd_test, sweep)
    assert blind["micro_f1"] > sound["micro_f1"] == best["micro_f1"]
    assert best["chosen"] == [{"class_prior": [0.4, 0.6], "alpha": 0.01}]

    Path("dev.yaml").write_text("train: train.jsonl\ntest: test.jsonl\ndev: odd.jsonl\n")
    *_, best = call_json("compare", "--config", "dev.yaml", "--pick-best", sweep)
    assert best["chosen"][0]["alpha"] == 1e30


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--method=svm:C=[]", "gives 0 rows"),
        ("--method=svm:C=[1,-1]", "greater than 0"),
        ("--method=svm:C=[1,1]", "two methods have the name"),
        (
            f"--method=svm:C={list(range(40))},tolerance={list(range(40))}",
            "gives 1600 rows; change its lists to give 1 to 1000",
        ),
        ("--pick-best", "needs a sweep"),
    ],
)
def test_a_wrong_sweep_is_explained(flag, message):
    assert message in call("compare", *SPLIT, flag, status=2).stderr


def test_friedmans_test_is_scipys_with_ties():
    scores = np.random.default_rng(0).integers(4, size=(8, 5)) + np.arange(5) // 2
    assert friedman_p(rankdata(scores, axis=1)) == pytest.approx(
        friedmanchisquare(*scores.T).pvalue
    )
    assert friedman_p(np.full((3, 2), 1.5)) == 1


def test_the_critical_difference_of_demsars_example():
    assert nemenyi(14, 4) == pytest.approx(1.25, abs=0.005)


def test_the_highest_score_and_the_lowest_loss_rank_first():
    values = {"a": (0.9, 0.5), "b": (0.1, 0.5), "only on x": (1,)}
    records = [
        {"corpus": corpus, "method": method, "micro_f1": value, "hamming_loss": value}
        for method in values
        for corpus, value in zip("xy", values[method], strict=False)
    ]
    add_ranks(records, ["micro_f1", "hamming_loss"])
    assert [by_key["mean_rank"] for by_key in records[0]["ranks"].values()] == [1.25, 1.75]
    assert "ranks" not in records[-1]


def test_a_study_of_several_corpora_writes_ranks_and_their_diagram(monkeypatch):
    Path("s.yaml").write_text(
        "corpora: {a: {train: train.jsonl, test: test.jsonl}, b: {train: test.jsonl}}\n"
        "methods: ['lrm-l:C=[0.1,300]', 'svm:C=0.01']\n"
        "pick_best: true\nfolds: 2\n"
    )
    assert "Friedman p" in call("compare", "--config", "s.yaml", "--jobs", 1).stdout
    records = json.loads(Path("s-results/table.json").read_text())
    ranks = {r["method"]: r["ranks"]["micro_f1"]["mean_rank"] for r in records if "ranks" in r}
    assert ranks == {"lrm-l:C=[0.1,300] (best)": 1, "svm:C=0.01": 2}
    assert r"\label{tab:ranks}" in Path("s-results/ranks.tex").read_text()
    assert "CD = 1.39" in Path("s-results/ranks.svg").read_text()

    # Another account can replace the files, and needs no matplotlib for the tables.
    monkeypatch.setenv("XDG_STATE_HOME", str(Path("other").absolute()))
    assert "taken from the cache" in call("compare", "--config", "s.yaml").stderr
    monkeypatch.setattr("mlf.cli.compare.find_spec", lambda name: None)
    assert "plot" in call("compare", "--config", "s.yaml", "--out", "plain").stderr
    assert [path.suffix for path in Path("plain").glob("ranks.s*")] == []
