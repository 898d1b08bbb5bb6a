"""A frame stands wherever a file does, and gives what the file gives."""

import gc
import json
from pathlib import Path

import datasets
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import mlf
from mlf.errors import ConfigError, DataError
from tests.support import TOPICS, call, call_json, news

pytestmark = pytest.mark.usefixtures("news_files")

QUICK = {"folds": 2, "jobs": 1}
LIBRARIES = pytest.mark.parametrize(
    "frame_of",
    [
        pd.DataFrame,
        pl.DataFrame,
        pl.LazyFrame,
        pa.table,
        datasets.Dataset.from_dict,
        dict,
        lambda columns: pd.DataFrame(columns).to_dict("records"),
    ],
    ids=["pandas", "polars", "lazy", "arrow", "datasets", "columns", "records"],
)


def tickets(size, seed=0):
    texts, labels = zip(*news(size, seed), strict=True)
    return {
        "ticket_id": [1000 * seed + n for n in range(size)],
        "Subject": [text[:20] for text in texts],
        "Body": [text[20:] for text in texts],
        "Tags": list(labels),
    }


def contents(corpus):
    return [(str(d.id), d.title, d.text, d.labels, d.unknown) for d in corpus.documents]


@LIBRARIES
def test_columns_are_chosen_as_a_files_are(frame_of):
    pd.DataFrame(tickets(20)).to_json("tickets.jsonl", orient="records", lines=True)
    found = mlf.read(frame_of(tickets(20)))
    assert contents(found) == contents(mlf.read("tickets.jsonl"))
    assert (found.documents[3].id, found.documents[3].title) == (3, tickets(20)["Subject"][3])


@pytest.mark.parametrize("read_csv", [pd.read_csv, pl.read_csv])
@pytest.mark.parametrize(
    "table",
    ["text,labels\na b,x;y\nc d,\n", "text,x,y\na,1,0\nb,,1\n", "text,label\na,3\nb,\nc,4\n"],
)
def test_a_blank_cell_means_what_it_did_in_the_file(read_csv, table):
    Path("table.csv").write_text(table)
    of_frame, of_file = (contents(mlf.read(x)) for x in (read_csv("table.csv"), "table.csv"))
    assert [row[1:] for row in of_frame] == [row[1:] for row in of_file]


def test_arrays_and_sets_are_lists_and_a_null_among_them_is_unknown():
    frame = pd.DataFrame({"text": list("abcd"), "labels": [np.array(["x"]), {"y"}, (), None]})
    assert [d.labels for d in mlf.read(frame).documents] == [("x",), ("y",), (), None]


def test_hugging_faces_class_names_and_sides():
    names = list(TOPICS)
    features = {"text": datasets.Value("string"), "y": [datasets.ClassLabel(names=names)]}

    def side(pairs):
        rows = [{"text": text, "y": list(map(names.index, own))} for text, own in pairs]
        return datasets.Dataset.from_list(rows, datasets.Features(features))

    both = datasets.DatasetDict(train=side(news(200)), test=side(news(80, seed=1)))
    run = mlf.train(both, label_column="y", **QUICK)
    assert run.model.labels == tuple(sorted(names))
    assert run.metrics == mlf.train("train.jsonl", test="test.jsonl", **QUICK).metrics
    both["validation"] = side(news(30, seed=2))
    assert len(mlf.train(both, dev=both, label_column="y", **QUICK).dev.folds) == 30
    assert contents(mlf.read(both["test"].select([5]), label_column="y"))[0][2] == news(6, 1)[5][0]


def test_train_evaluate_and_predict_give_the_commands_figures():
    train, test = (pd.DataFrame(tickets(*own)) for own in ((200, 0), (80, 1)))
    for name, frame in (("train.csv", train), ("test.csv", test)):
        frame.to_csv(name, index=False)
    flags = "--text-column", "Body", "--label-column", "Tags", "--folds", 2, "--jobs", 1
    figures = call_json("train", "train.csv", "--test", "test.csv", *flags, "--out", "run")
    run = mlf.train(train, test=test, text_column="Body", label_column="Tags", **QUICK)
    assert run.metrics.items() <= figures.items()

    further = "p@1", "psp@2", "map"
    found = mlf.evaluate(run, pl.DataFrame(tickets(80, 1)), metrics=further).metrics
    assert len(found) == 12
    assert found.items() <= call_json("eval", "run", "--metric", ",".join(further)).items()
    assert mlf.evaluate(run.model, test, metrics="p@1").metrics.items() <= found.items()
    with pytest.raises(ConfigError, match="give the run or its folder"):
        mlf.evaluate(run.model, test, metrics=further)

    printed = list(map(json.loads, call("predict", "run", "test.csv").stdout.splitlines()))
    predicted = pd.DataFrame(run.model.predict(test))
    assert predicted.astype({"id": str}).to_dict("records") == printed
    assert predicted["id"].tolist() == test["ticket_id"].tolist()
    renamed = test.rename(columns={"Body": "x"})
    assert run.model.predict(renamed, text_column="x") == run.model.predict(test)


def test_a_row_without_an_id_has_its_label_in_the_index():
    frame = pd.DataFrame(news(60), columns=["text", "labels"])
    run = mlf.train(frame, test_size=0.2, method="selective-svm", **QUICK)
    assert [p.id for p in run.model.predict(frame.iloc[[7, 0]])] == [7, 0]
    assert [p.id for p in run.model.predict(frame.iloc[:2].set_axis(["a", "b"]))] == ["a", "b"]


def test_texts_are_unlabelled_documents():
    texts = [text for text, _ in news(100, seed=2)]
    Path("heap.txt").write_text("\n".join(texts))
    figures = [
        mlf.train(news(40), unlabelled=heap, **QUICK).metrics
        for heap in (texts, pd.Series(texts), pl.DataFrame({"text": texts}), ["heap.txt"])
    ]
    assert figures == 4 * figures[-1:]


def test_scores_a_vocabulary_and_corrections_are_frames_too():
    frame = pd.DataFrame(news(60), columns=["text", "labels"]).sample(frac=1, random_state=0)
    scores = pd.DataFrame({x: [0.1 + 0.8 * (x in y) for y in frame["labels"]] for x in TOPICS})
    scores = scores.set_axis(frame.index).sort_index(ascending=False)
    wrong = {"id": frame.index[0], "label": "new", "problem": "missing"}
    run = mlf.train(
        frame,
        scores={"oracle": scores},
        vocabulary=pd.DataFrame({"id": [*TOPICS, "new"], "name": [*"abcde", "Novel"]}),
        corrections=pd.DataFrame([wrong]),
        **QUICK,
    )
    assert (run.model.names["new"], run.record["train"]["label_counts"]["new"]) == ("Novel", 1)
    assert mlf.evaluate(run, frame, scores={"oracle": scores}).metrics["micro_f1"] > 0.98
    assert len(run.model.predict(frame, scores={"oracle": scores})) == 60


def test_a_saved_run_does_not_look_for_its_frames():
    mlf.save(mlf.train(tickets(40), test=tickets(20, 1), **QUICK), "run")
    gc.collect()
    assert "given in Python" in call("eval", "run").stderr
    with pytest.raises(DataError, match="was passed in Python and was not saved"):
        mlf.train(config=next(Path("run").glob("*/config.yaml")))
