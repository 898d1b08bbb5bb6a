"""Save the tiny runs that are missing here: python -m tests.saved_runs.make

A run that a release has shipped is never made again. It stands for the files that users have.
"""

import csv
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import mlf
from mlf.runs.layout import LOCK
from mlf.vocabulary.options import LabelOptions
from tests.support import call, linear_problem, news

HERE = Path(__file__).resolve().parent
RUNS = {
    "stack": {},
    "stack-threshold": {"options": {"rule": "threshold", "hidden": 0}},
    "stack-numbers": {"options": {"hidden": 2}},
    "stack-2": {},
    "stack-index": {
        "vocabulary": "vocabulary.csv",
        "options": {"retriever": "index", "hidden": 2},
    },
    "name-matching": {"vocabulary": "vocabulary.csv"},
    "mc": {"method": "mc"},
    "mml": {"method": "mml"},
    "density-ratio": {"method": "density-ratio", "options": {"alpha": 0.5, "C": 1}},
}


def documents_of(name):
    return HERE / ("numbers.csv" if name.endswith("numbers") else "texts.csv")


def _write_documents():
    features, truth = linear_problem(n_documents=24, n_features=4, n_labels=2)
    numbers = [
        [*(f"{value:.3f}" for value in row), "hot;" * int(hot) + "wet" * int(wet)]
        for row, (hot, wet) in zip(features.toarray(), truth, strict=True)
    ]
    texts = [[text, ";".join(labels)] for text, labels in news(24)]
    for path, rows in (
        (documents_of("numbers"), [[*"abcd", "labels"], *numbers]),
        (documents_of("texts"), [["text", "labels"], *texts]),
    ):
        if not path.exists():
            with path.open("w", newline="", encoding="utf-8") as file:
                csv.writer(file, lineterminator="\n").writerows(rows)


def _train(name, settings):
    """A corpus in memory leaves no path in the config, and the vocabulary's is taken out."""
    if "vocabulary" not in settings:
        return mlf.train(mlf.read(documents_of(name)), folds=2, jobs=1, **settings)
    documents = mlf.read(documents_of(name)).documents
    for n, document in enumerate(documents):
        document.fields = {"desk": "ab"[n % 2], "year": 2000 + n}
    with chdir(HERE):
        train = None if name == "name-matching" else documents
        run = mlf.train(train, test=documents, folds=2, jobs=1, **settings)
    return replace(run, config=replace(run.config, labels=LabelOptions()))


def main():
    _write_documents()
    for name, settings in RUNS.items():
        if not (run := HERE / name).exists():
            mlf.save(_train(name, settings), run)
            (run / LOCK).unlink()
            call("predict", run, documents_of(name), "--out", run / "expected.jsonl")


if __name__ == "__main__":
    main()
