"""Another tool's scores: in `eval`, in `compare`, and as a base model."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics

from tests.support import TOPICS, call, call_json, news, write_jsonl
from tests.trained import news_run

LABELS = list(TOPICS)
TRAIN, TEST = news(200), news(80, seed=1)

pytestmark = pytest.mark.usefixtures("news_files")


def truth_of(pairs):
    return np.array([[label in own for label in LABELS] for _, own in pairs])


def scores_of(pairs, noise=1.5):
    truth = truth_of(pairs)
    logits = 4 * truth - 2 + noise * np.random.default_rng(len(pairs)).normal(size=truth.shape)
    return np.round(1 / (1 + np.exp(-logits)), 6)


def write_scores(kind, scores, stem="scores"):
    """Return the file's name, and any flags that it needs."""
    rows = [dict(zip(LABELS, row, strict=True)) for row in scores.tolist()]
    Path("labels.txt").write_text("\n".join(LABELS))
    listing = ["--score-labels", "labels.txt"] * (kind in ("npy", "numbers.txt"))
    path = Path(f"{stem}.{kind}")

    def table(separator, mark="."):
        cells = (
            [f"d{n}", *(f"{x:f}".replace(".", mark) for x in row)] for n, row in enumerate(scores)
        )
        return [separator.join(row) for row in (["ID", *LABELS], *reversed(list(cells)))]

    if kind == "npy":
        np.save(path, scores)
    elif kind == "npz":
        np.savez(path, scores=scores, labels=LABELS)
    elif kind.endswith("parquet"):
        pytest.importorskip("pyarrow")
        pd = pytest.importorskip("pandas")
        frame = pd.DataFrame({"scores": rows} if kind == "nested.parquet" else rows)
        frame.set_axis([f"d{n}" for n in range(len(rows))])[::-1].to_parquet(path)
    else:
        lines = {
            "jsonl": [json.dumps({"id": f"d{n}", "scores": row}) for n, row in enumerate(rows)],
            "csv": table(","),
            "titled.csv": ["Scores of my model", "", *table(";", ",")],
            "txt": [" ".join(f"{k}:{x}" for k, x in row.items()) for row in rows],
            "numbers.txt": [" ".join(f"{k}:{x}" for k, x in enumerate(row)) for row in scores],
        }[kind]
        path.write_text("\n".join(lines) + "\n")
    return [str(path), *listing]


@pytest.mark.parametrize(
    "kind",
    ["jsonl", "csv", "titled.csv", "txt", "numbers.txt", "npy", "npz", "parquet", "nested.parquet"],
)
def test_every_kind_of_file_gives_the_figures_of_scikit_learn(kind):
    truth, scores = truth_of(TEST), scores_of(TEST)
    wanted = "--metric", "map,auc,coverage,ranking_loss,one_error,ndcg@3"
    found = call_json(
        "eval", "--truth", "test.jsonl", "--predictions", *write_scores(kind, scores), *wanted
    )
    expected = {
        "micro_f1": metrics.f1_score(truth, scores >= 0.5, average="micro"),
        "map": metrics.label_ranking_average_precision_score(truth, scores),
        "auc": metrics.roc_auc_score(truth, scores),
        "micro_auc": metrics.roc_auc_score(truth, scores, average="micro"),
        "coverage": metrics.coverage_error(truth, scores),
        "ranking_loss": metrics.label_ranking_loss(truth, scores),
        "one_error": 1 - truth[np.arange(len(truth)), scores.argmax(axis=1)].mean(),
        "ndcg@3": metrics.ndcg_score(truth, scores, k=3),
    }
    assert {key: found[key] for key in expected} == pytest.approx(expected, abs=1e-6)


def test_ties_count_as_in_scikit_learn():
    truth, scores = truth_of(TEST), np.round(scores_of(TEST) * 4) / 4
    files = "--truth", "test.jsonl", "--predictions", *write_scores("npz", scores)
    found = call_json("eval", *files, "--metric", "map,auc,coverage,ranking_loss")
    assert [found[key] for key in ("map", "auc", "coverage", "ranking_loss")] == pytest.approx(
        [
            metrics.label_ranking_average_precision_score(truth, scores),
            metrics.roc_auc_score(truth, scores),
            metrics.coverage_error(truth, scores),
            metrics.label_ranking_loss(truth, scores),
        ]
    )


def test_figures_at_a_rank_are_those_of_the_peers():
    """Worked out on these scores by napkinXC 0.7.2, LibMultiLabel 0.10 and Annif 1.4.3."""
    expected = {
        "precision@2": 0.55625,
        "ndcg@2": 0.740403,
        "psp@2": 0.763888,
        "psndcg@3": 0.806047,
        "rp@3": 0.9,
        "recall@2": 0.78125,
        "ndcg@3": 0.808971,
        "f1@2": 0.63125,
        "f1@5": 0.443452,
    }
    files = "--truth", "test.jsonl", "--predictions", *write_scores("txt", scores_of(TEST, 3))
    found = call_json("eval", *files, "--train", "train.jsonl", "--metric", ",".join(expected))
    assert {key: found[key] for key in expected} == pytest.approx(expected, abs=1e-5)


def test_a_file_with_a_row_too_few_is_refused():
    files = "--truth", "test.jsonl", "--predictions", *write_scores("txt", scores_of(TEST)[1:])
    assert "79 rows" in call("eval", *files, status=1).stderr


def test_no_label_can_count_as_a_label():
    write_jsonl("truth.jsonl", [("a", ["x"]), ("b", []), ("c", []), ("d", [])])
    write_jsonl("found.jsonl", [("a", ["x"]), ("b", ["x"]), ("c", []), ("d", [])])
    files = "--truth", "truth.jsonl", "--predictions", "found.jsonl"
    found = call_json("eval", *files, "--count-no-label")
    assert (found["micro_f1"], found["macro_f1"]) == pytest.approx((3 / 4, (2 / 3 + 4 / 5) / 2))


def test_no_metric_moves_another():
    rng = np.random.default_rng(0)
    pairs = [
        (f"note {rng.integers(9)} {n}", [f"l{k}" for k in rng.choice(60, 2)]) for n in range(400)
    ]
    call("train", write_jsonl("many.jsonl", pairs), "--test-size", 0.3, "--out", "run")
    alone = call_json("eval", "run", "--metric", "r@5,r@20")
    assert alone.items() <= call_json("eval", "run", "--metric", "r@5,r@20,r@100,map").items()


def test_an_outside_model_is_a_row_of_compare():
    name, *_ = write_scores("csv", scores_of(TEST, 3))
    flags = "--test", "test.jsonl", "--method", "stack", "--predictions", f"mine={name}"
    _, row = call_json("compare", "train.jsonl", *flags, "--metric", "p@1")
    alone = call_json("eval", "--truth", "test.jsonl", "--predictions", name, "--metric", "p@1")
    assert [row[key] for key in ("micro_f1", "precision@1")] == [
        alone[key] for key in ("micro_f1", "precision@1")
    ]
    assert row["method"] == "mine"
    assert row["p_values"]["micro_f1"] < 0.05


@pytest.mark.parametrize("method", ["stack", "mc"])
def test_held_out_scores_are_combined_and_asked_for_by_name(method):
    write_jsonl("train.jsonl", [(text[:25], labels) for text, labels in TRAIN])
    write_jsonl("test.jsonl", [(text[:25], labels) for text, labels in TEST])
    write_scores("txt", scores_of(TRAIN), "held-out")
    write_scores("txt", scores_of(TEST))
    train = "train", "train.jsonl", "--test", "test.jsonl", "--method", method, "--out", "run"
    alone = call_json(*train)["micro_f1"]
    outside = call_json("eval", "--truth", "test.jsonl", "--predictions", "scores.txt")["micro_f1"]
    both = call_json(*train, "--scores", "bert=held-out.txt", "--scores", "bert=scores.txt")
    assert both["micro_f1"] > max(alone, outside)
    for flags in ([], ["--scores", "bert=scores.txt"]):
        found = call_json("eval", "run", *flags)
        assert (found["micro_f1"], found["stored"]) == (both["micro_f1"], not flags)

    assert "--scores bert=FILE" in call("predict", "run", "test.jsonl", status=2).stderr
    call("predict", "run", "test.jsonl", "--scores", "bert=scores.txt", "--out", "found.jsonl")
    again = call_json("eval", "--truth", "test.jsonl", "--predictions", "found.jsonl")
    assert again["micro_f1"] == both["micro_f1"]


def test_sides_may_number_their_documents_alike():
    files = [
        write_scores("csv", scores_of(x, 0), stem)[0] for x, stem in ((TRAIN, "a"), (TEST, "b"))
    ]
    flags = [f"--scores=oracle={file}" for file in files]
    assert call_json("train", "train.jsonl", "--test", "test.jsonl", *flags)["micro_f1"] == 1


def test_rows_without_ids_cannot_follow_a_random_split():
    train = "train", "train.jsonl", "--test-size", 0.3, "--scores"
    by_id, by_order = (write_scores(kind, scores_of(TRAIN, 0))[0] for kind in ("csv", "txt"))
    assert call_json(*train, f"oracle={by_id}")["micro_f1"] == 1
    assert "has no ids" in call(*train, f"oracle={by_order}", status=1).stderr


def test_an_unnamed_index_holds_the_ids_and_a_zero_shot_list_is_no_decision():
    scores, (name,) = scores_of(TEST), write_scores("csv", scores_of(TEST))
    files = "eval", "--truth", "test.jsonl", "--predictions"
    expected = call_json(*files, name)
    Path(name).write_text(Path(name).read_text().removeprefix("ID"))
    rows = ({"labels": LABELS, "scores": row} for row in scores.tolist())
    Path("zero-shot.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert call_json(*files, name) == call_json(*files, "zero-shot.jsonl") == expected
    assert "every label is given" in call(*files, *write_scores("txt", 100 * scores)).stderr


def test_scores_of_other_labels_are_refused_at_predict_time():
    (name,) = write_scores("csv", scores_of(TRAIN))
    call("train", "train.jsonl", "--scores", f"bert={name}", "--out", "run")
    header, _, rows = Path(name).read_text().partition("\n")
    Path(name).write_text(f"{header.replace(',', ',p_')}\n{rows}")
    result = call("predict", "run", "train.jsonl", "--scores", f"bert={name}", status=1)
    assert "'p_grain'" in result.stderr


def test_capitals_and_a_column_of_remarks_change_no_figure():
    command = "eval", "--truth", "test.jsonl", "--predictions", "scores.csv"
    write_scores("csv", scores_of(TEST))
    clean = call(*command).stdout
    header, first, *others = Path("scores.csv").read_text().splitlines()
    lines = f"{header.upper()},Remarks", f"{first},checked", *(f"{line}," for line in others)
    Path("scores.csv").write_text("\n".join(lines))
    result = call(*command)
    assert result.stdout == clean
    assert "Remarks" in result.stderr


def write_records(name, rows):
    with Path(name).open("w", newline="") as file:
        if name.endswith(".jsonl"):
            file.writelines(json.dumps(row) + "\n" for row in rows)
        else:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)
    return name


def perfect(truth_file, key, scores_file, scores_key, ids, labels=LABELS):
    """Write a truth, and perfect scores that are sorted by id. Return the command."""
    renamed = dict(zip(LABELS, labels, strict=True))
    truth = [
        {key: id, "text": text, "labels": ";".join(map(renamed.get, own))}
        for id, (text, own) in zip(ids, TEST, strict=True)
    ]
    scores = [
        {scores_key: id} | dict(zip(labels, row, strict=True))
        for id, row in sorted(zip(ids, scores_of(TEST, 0).tolist(), strict=True))
    ]
    files = write_records(truth_file, truth), write_records(scores_file, scores)
    return "eval", "--truth", files[0], "--predictions", files[1]


SHUFFLED = np.random.default_rng(0).permutation(len(TEST)).tolist()


@pytest.mark.parametrize("truth", ["truth.csv", "truth.jsonl"])
@pytest.mark.parametrize("scores", ["scores.csv", "scores.jsonl"])
@pytest.mark.parametrize(
    ("key", "scores_key", "flags"),
    [("ticket_id", "Ticket ID", []), ("ticket_id", "id", []), ("ref", "ref", ["--id-column=ref"])],
)
def test_scores_have_their_ids_where_documents_would(truth, scores, key, scores_key, flags):
    assert call_json(*perfect(truth, key, scores, scores_key, SHUFFLED), *flags)["micro_f1"] == 1


def test_training_and_predict_match_scores_by_such_an_id_too():
    perfect("truth.jsonl", "ticket_id", "scores.csv", "ticket_id", SHUFFLED)
    scores = "--scores", "b=scores.csv"
    assert call_json("train", "truth.jsonl", *scores, "--out", "run", "-j1")["micro_f1"] == 1
    call("predict", "run", "truth.jsonl", *scores, "--out", "out.csv")
    assert call_json("eval", "--truth", "truth.jsonl", "--predictions", "out.csv")["micro_f1"] == 1


@pytest.mark.parametrize("index", ["", "Unnamed: 0", "index"])
def test_an_index_that_could_be_the_ids_is_not_guessed_at(index):
    command = perfect("truth.csv", "id", "scores.csv", index, SHUFFLED)
    assert "holds the documents' ids or only row numbers" in call(*command, status=1).stderr
    assert call_json(*perfect("truth.csv", "id", "scores.csv", index, range(80)))["micro_f1"] == 1
    assert call_json(*command[:2], "test.jsonl", *command[3:])["micro_f1"] == 1


def test_documents_that_predict_numbered_are_found_in_a_truth_with_ids():
    perfect("truth.jsonl", "ticket_id", "scores.csv", "id", [f"t{n}" for n in SHUFFLED])
    call("predict", news_run(), "truth.jsonl", "--out", "out.jsonl")
    found = call_json("eval", "--truth", "truth.jsonl", "--predictions", "out.jsonl")
    assert found["micro_f1"] == call_json("eval", news_run())["micro_f1"]


@pytest.mark.parametrize("scores", ["scores.csv", "scores.jsonl"])
@pytest.mark.parametrize(
    "labels",
    [["subject", "title", "text", "e-mail", "email"], ["labels", "scores", "id", "key", "tags"]],
)
def test_a_column_that_is_a_label_of_the_truth_is_that_label(scores, labels):
    found = call_json(*perfect("truth.csv", "uid", scores, "uid", SHUFFLED, labels))
    assert (found["micro_f1"], found["macro_f1"]) == (1, 1)


def test_so_is_a_column_of_noughts_and_ones():
    labels = ["subject", "title", "text", "e-mail", "email"]
    command = perfect("truth.csv", "uid", "scores.csv", "uid", SHUFFLED, labels)
    rows = list(csv.DictReader(Path("scores.csv").read_text().splitlines()))
    write_records("scores.csv", [x | {k: round(float(x[k])) for k in labels} for x in rows])
    assert call_json(*command)["macro_f1"] == 1


def test_libmultilabel_lists_its_choices_or_its_best():
    def figures(lines, *flags):
        Path("found.txt").write_text("\n".join(lines) + "\n")
        return call_json("eval", "--truth", "truth.jsonl", "--predictions", "found.txt", *flags)

    write_jsonl("truth.jsonl", [("a", []), ("b", ["x", "y"]), ("c", ["y"])])
    positive = "", "x:0.8123 y:0.04", "y:0.3"
    assert figures(positive)["micro_f1"] == 1
    assert figures(positive, "--threshold", 0.5)["micro_f1"] == 0.5
    best = "x:-0.2 y:-inf", "x:0.8 y:0.04", "y:0.3 x:-inf"
    assert figures(best)["micro_f1"] == 1
    assert figures([*best[:2], "x:-5.0 y:-inf"], "--metric", "p@1")["precision@1"] == 1 / 3
