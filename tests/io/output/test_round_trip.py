"""Whatever mlf writes, it reads back as it was."""

import csv
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from mlf.data import Document
from mlf.data.label_space import LabelSpace
from mlf.data.prediction import Prediction
from mlf.io import ReadOptions, read_corpus, read_splits
from mlf.io.corrections import read_corrections
from mlf.io.scores import read_scores
from mlf.io.writers.rows import RowWriter
from mlf.workflows.suggest.batch import batch_rows
from tests.support import call, news

AWKWARD = ["-neg", "=cmd", "Smith, J.", "R&D; misc", "@web", "'=x", "a|b", "?", "0", "1", "<b>"]
words = st.text("ab01 ,;|'\"=-@[]<>?\\é", min_size=1, max_size=6).map(str.strip).filter(bool)
words |= st.sampled_from(AWKWARD)
label_lists = st.lists(words, max_size=3, unique=True)
formats = st.sampled_from(["csv", "tsv", "jsonl"])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(format, columns, rows):
    with Path(f"out.{format}").open("w", encoding="utf-8", newline="") as file:
        RowWriter(file, format, columns).write(rows)
    return file.name


@settings(max_examples=150)
@given(
    formats,
    st.sampled_from([None, "|", "space"]),
    st.lists(st.tuples(words, words, words, words, label_lists), min_size=1, max_size=4),
)
@example("csv", None, [("1", "-t", "=x", "@web", ["-neg", "=cmd", "Smith, J.", "R&D; misc"])])
def test_a_batch_whose_guesses_are_taken(format, separator, drawn):
    options = ReadOptions(feature_column=("channel",), label_separator=separator)
    documents = [
        Document(id, tuple(labels), f"{title}\n{body}", title=title, fields={"channel": field})
        for id, title, body, field, labels in drawn
    ]
    pairs = [(d, Prediction(d.id, list(d.labels), {})) for d in documents]
    batch = batch_rows(pairs, {}, options, as_table=format != "jsonl")
    rows = [(row | {"labels": row["guess"]}).values() for row in batch]
    found = read_corpus([written(format, batch.header, rows)], options).documents
    assert [(d.id, d.labels, d.text, d.title, d.fields) for d in found] == [
        (d.id, d.labels, d.text, d.title, d.fields) for d in documents
    ]


@given(formats, st.dictionaries(words, label_lists, min_size=1, max_size=4))
def test_predictions(format, drawn):
    records = [(id, labels, dict.fromkeys(labels, 0.25)) for id, labels in drawn.items()]
    path = written(format, Prediction._fields, records)
    found = read_scores(path, None, ReadOptions(), LabelSpace(()))
    assert [(row.id, list(row.labels), row.scores) for row in found] == records


@given(formats, st.lists(st.tuples(words, words, st.just("wrong"), words), min_size=1, max_size=4))
def test_an_audit(format, rows):
    path = written(format, ["id", "label", "problem", "text"], rows)
    assert [row[:4] for row in read_corrections(path, ReadOptions())] == rows


TAGGED = [(f"é {text}", "grain" in own, "money" in own) for text, own in news(30)]


@pytest.mark.parametrize(
    ("header", "row", "flags"),
    [
        ("text,grain,money", "{},{:d},{:d}", {"label_column": ("grain", "money")}),
        ("Msg,Kinds", "{},{}", {"label_column": ("Kinds",), "blank_labels": "unknown"}),
        ("", "{},{}", {"header": "no", "text_column": ("1",), "label_column": ("2",)}),
        ("text,labels", "{},#{}", {"encoding": "cp1252", "label_pattern": r"(?<=#)\w+"}),
        ("text,labels,side", "{},{},{side}", {"split_column": "side"}),
        ("", "__label__{1} {0}", {"input_format": "fasttext"}),
    ],
)
def test_a_batch_reads_the_same_whatever_the_flags_of_the_other_files(header, row, flags):
    lines = (row.format(*own, side=("train", "test")[n % 2]) for n, own in enumerate(TAGGED))
    Path("tagged.txt").write_text("\n".join([header, *lines]).strip(), flags.get("encoding"))
    options = ReadOptions(**flags)
    pairs = [(Document(n, text=x), Prediction(n, [], {})) for n, x in enumerate(["é", "b", "c"])]
    batch = batch_rows(pairs, {}, options, as_table=True)
    columns, rows = batch.header, [list(row.values()) for row in batch]
    rows[0][2], rows[1][2] = "grain; money", ""
    train = read_splits(["tagged.txt", written("csv", columns, rows)], [], options, seed=0).train
    found = [(document.text, document.labels) for document in train.documents[-3:]]
    assert found == [("é", ("grain", "money")), ("b", ()), ("c", None)]


def test_a_person_copies_the_guesses_of_the_command():
    renamed = dict(zip(["grain", "crude oil", "money", "007", "日本語"], AWKWARD, strict=False))
    rows = [[text, [renamed[label] for label in own]] for text, own in news(60)]
    call("train", written("jsonl", ["text", "labels"], rows), "--out", "run", "--jobs", 1)
    pool = written("tsv", ["text"], [[text] for text, _ in news(40, seed=1)])
    call("suggest", "run", pool, "--count", 30, "--out", "batch.csv")
    columns, *rows = csv.reader(Path("batch.csv").read_text("utf-8").splitlines())
    with Path("batch.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([columns, *([*row[:2], row[3], row[3]] for row in rows)])
    assert set(AWKWARD[:3]) <= set(read_corpus(["batch.csv"], ReadOptions()).label_names)
    assert set(read_corpus(["batch.csv"], ReadOptions()).label_names) <= set(renamed.values())
