"""A vocabulary along the whole road, through the commands."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

import mlf
from tests.support import FILLER, call, call_json, write_jsonl

BRANCHES = {
    "animals": ("horse", "sparrow", "salmon", "beetle", "otter", "lizard", "walrus", "falcon"),
    "plants": ("birch", "tulip", "barley", "cactus", "orchid", "willow", "clover", "thistle"),
    "metals": ("copper", "silver", "nickel", "cobalt", "titanium", "mercury", "bronze", "pewter"),
}
PARENT = {leaf: branch for branch, leaves in BRANCHES.items() for leaf in leaves}
ID = {name: f"c{n:02}" for n, name in enumerate([*BRANCHES, *PARENT])}
NEVER_TAGGED = "walrus"


def catalogue(size, seed=0, *, closed=False):
    """The last leaves are rare, so that some folds lack them."""
    rng, leaves = np.random.default_rng(seed), [x for x in PARENT if x != NEVER_TAGGED]
    shares = 0.75 ** np.arange(len(leaves))
    pairs = []
    for n in range(size):
        leaf = leaves[n] if n < len(leaves) else rng.choice(leaves, p=shares / shares.sum())
        text = " ".join([f"{leaf}s", *rng.choice(FILLER, 6)])
        pairs.append((text, [ID[leaf], *[ID[PARENT[leaf]]] * closed]))
    return pairs


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vocabulary")
    rows = [(id, name.title(), ID.get(PARENT.get(name), "")) for name, id in ID.items()]
    with (folder / "vocabulary.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("id", "name", "parent"), *rows])
    write_jsonl(folder / "train.jsonl", catalogue(200))
    write_jsonl(folder / "closed.jsonl", catalogue(200, closed=True))
    write_jsonl(folder / "test.jsonl", catalogue(12, seed=1))
    return folder


@pytest.fixture(scope="module", params=["every-label", "index"])
def run(request, folder):
    call(
        *("train", folder / "train.jsonl", "--test", folder / "test.jsonl", "--no-cache"),
        *("--vocabulary", folder / "vocabulary.csv", "--out", folder / request.param),
        *("--set", f"options.retriever={request.param}", "--jobs", 1),
    )
    return folder / request.param


def test_a_label_with_no_document_is_predicted_with_its_name_beside_its_id(run):
    record = json.loads(call("predict", run, input="walruses of the week\n").stdout)
    assert record["labels"] == [ID[NEVER_TAGGED]]
    assert record["names"] == {ID[NEVER_TAGGED]: "Walrus"}
    assert record["scores"][ID[NEVER_TAGGED]] > 0.5


def test_eval_names_labels_and_scores_the_hierarchy(run):
    found = call_json("eval", run, "--per-label", "--metric", "hierarchical_f1")
    assert found["hierarchical_f1"] == found["micro_f1"] == 1
    assert [(row["depth"], row["support"]) for row in found["by_depth"]] == [(1, 12), (2, 12)]
    assert {row["label"]: row["name"] for row in found["per_label"]}[ID["horse"]] == "Horse"
    # 12 of the 23 trained labels are tested. The other concepts do not count.
    assert found["macro_f1"] == pytest.approx(12 / 23)


def test_explain_credits_the_matched_words_and_adds_up(run):
    (reasons, *_) = call_json("explain", run, "--text", "walruses today")["labels"]
    assert (reasons["name"], reasons["decision"]) == ("Walrus", "predicted")
    assert all(term["term"].startswith("walruses") for term in reasons["for"])
    listed = sum(term["contribution"] for term in reasons["for"] + reasons["against"])
    total = listed + reasons["baseline"] + reasons["other_terms"] + reasons["not_in_terms"]
    assert 1 / (1 + np.exp(-total)) == pytest.approx(reasons["score"], abs=1e-4)


def test_explain_takes_a_label_by_its_name(run):
    (found,) = call_json("explain", run, "--label", "horse")["labels"]
    assert (found["label"], found["for"][0]["term"]) == (ID["horse"], "horses")
    (far,) = call_json("explain", run, "--label", "pewter", "--text", "horses")["labels"]
    assert far["decision"] != "predicted"


def test_the_report_shows_the_tree(run, tmp_path):
    call("report", run, "--out", tmp_path / "page.html")
    tree = (tmp_path / "page.html").read_text("utf-8").partition('id="tree"')[2]
    assert tree.index("c00 (Animals)") < tree.index("c03 (Horse)") < tree.index("c01 (Plants)")


@pytest.mark.parametrize("method", ["stack", "lrm-l"])
def test_no_child_comes_without_its_parent(folder, method):
    vocabulary = str(folder / "vocabulary.csv")
    model = mlf.train(folder / "closed.jsonl", vocabulary=vocabulary, method=method, jobs=1).model
    rng = np.random.default_rng(0)
    texts = [" ".join(f"{leaf}s" for leaf in rng.choice(list(PARENT), 3)) for _ in range(40)]
    choices = [{}, *({"top_k": k} for k in (1, 2, 3, 7)), {"threshold": 0.1, "top_k": 2}]
    choices += [{"threshold": x} for x in (0.01, 0.3, 0.9)]
    choices += [{"target": x} for x in ("micro", "macro", "labeling") if method == "stack"]
    parent_of, children = {ID[leaf]: ID[branch] for leaf, branch in PARENT.items()}, 0
    for choice in choices:
        for found in model.predict(texts, **choice):
            parents = [parent_of[label] for label in found.labels if label in parent_of]
            assert set(parents) <= set(found.labels), choice
            children += len(parents)
    assert children > len(texts)


def test_no_label_comes_with_its_ancestor_where_training_had_none(folder):
    general = [(f"{name} {word}", [ID[name]]) for name in BRANCHES for word in FILLER]
    vocabulary = str(folder / "vocabulary.csv")
    model = mlf.train(catalogue(200) + general, vocabulary=vocabulary, jobs=1).model
    (found,) = model.predict(["animals horses"], threshold=0.001)
    assert len({ID["animals"], ID["horse"]} & set(found.labels)) == 1


@pytest.mark.parametrize("untagged", [False, True])
def test_with_no_tagged_document_names_are_matched(folder, tmp_path, untagged):
    files = [write_jsonl(tmp_path / "new.jsonl", [("otters", None), ("x", None)])] * untagged
    run = tmp_path / "run"
    trained = call("train", *files, "--vocabulary", folder / "vocabulary.csv", "--out", run)
    assert "are not probabilities" in trained.stderr
    found = mlf.load(run).predict(["Tulips and copper", "nothing of the kind"])
    assert ID["tulip"] in found[0].labels
    assert found[1].labels == []
    assert call_json("eval", run, "--data", folder / "test.jsonl")["micro_f1"] == 1
    assert call_json("eval", run)["micro_f1"] is None
    assert "nothing to report" in call("report", run, status=1).stderr


def test_files_of_predictions_are_scored_in_the_hierarchy(folder, tmp_path):
    truth = write_jsonl(tmp_path / "truth.jsonl", [("", [ID["horse"]])])
    found = write_jsonl(tmp_path / "found.jsonl", [("", [ID["otter"]])])
    files = "eval", "--truth", truth, "--predictions", found, "--metric", "hierarchical_f1"
    scores = call_json(*files, "--vocabulary", folder / "vocabulary.csv")
    assert (scores["micro_f1"], scores["hierarchical_f1"]) == (0, 0.5)
    assert "needs labels with parents" in call(*files, status=2).stderr


def test_compare_averages_over_the_labels_that_train_does(folder, run):
    files = folder / "train.jsonl", "--test", folder / "test.jsonl"
    vocabulary = "--vocabulary", Path(folder, "vocabulary.csv")
    (row,) = call_json("compare", *files, *vocabulary, "--method", "stack", "--jobs", 1)
    assert row["macro_f1"] == pytest.approx(call_json("eval", run)["macro_f1"])


def test_a_vocabulary_of_bare_ids_names_its_labels_by_them(tmp_path):
    (vocabulary := tmp_path / "ids.csv").write_text("\n".join(["id", *PARENT]))
    name_of = {id: name for name, id in ID.items()}
    pairs = [(text, [name_of[id]]) for text, (id,) in catalogue(200)]
    model = mlf.train(pairs, vocabulary=str(vocabulary), jobs=1).model
    assert model.predict(["walruses of the week"])[0].labels == [NEVER_TAGGED]


@pytest.mark.parametrize(
    ("name", "content"),
    [("new.csv", "id,text\n1,otters swim fast\n2,a tulip grows\n"), ("new.txt", "otters\n\nx y\n")],
)
def test_untagged_texts_need_no_place_for_labels(folder, tmp_path, name, content):
    (tmp_path / name).write_text(content)
    vocabulary = "--vocabulary", folder / "vocabulary.csv"
    trained = call("train", tmp_path / name, *vocabulary, "--out", tmp_path / "run", "--quiet")
    (warning,) = trained.stderr.splitlines()
    assert "are not probabilities" in warning


def test_a_cut_label_leaves_its_name_to_its_ancestor(folder):
    model = mlf.train(vocabulary=str(folder / "vocabulary.csv"), label_depth=1).model
    assert model.predict(["a bed of tulips"])[0].labels == [ID["plants"]]


def test_dropped_labels_do_not_come_back_from_the_vocabulary(folder):
    vocabulary = str(folder / "vocabulary.csv")
    run = mlf.train(folder / "train.jsonl", vocabulary=vocabulary, min_label_count=25, jobs=1)
    assert set(run.model.labels) == {ID[x] for x in ("animals", "horse", "sparrow")}


def test_stats_counts_labels_as_the_vocabulary_shapes_them(folder):
    vocabulary = "--vocabulary", folder / "vocabulary.csv"
    assert (
        call_json("stats", folder / "train.jsonl", *vocabulary, "--label-depth", 1)["labels"] == 3
    )


def test_predict_names_labels_in_the_language_that_is_asked_for(tmp_path):
    (tmp_path / "v.csv").write_text("uri,label_en,label_fi\nx:1,horses,hevoset\nx:2,otters,\n")
    call("train", "--vocabulary", tmp_path / "v.csv", "--out", run := tmp_path / "run")
    said = call("predict", run, "--language", "fi-FI", input="horses\notters\n").stdout
    names = [json.loads(line)["names"] for line in said.splitlines()]
    assert names == [{"x:1": "hevoset"}, {"x:2": "otters"}]
