"""How the default method scores with unknown labels, and with feature columns beside the text.

    python scripts/unknown_labels_study.py DATA_FOLDER

Training documents are altered, and the scored ones never are. Nothing here chooses a setting.
"""

import argparse
import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import corpora
import numpy as np

import mlf
from mlf.data import Document
from mlf.io.writers.tables import Cell, Percent, Table, render
from mlf.training.config.config import Config

CORPORA = ("reuters", "goemotions", "cooking")
FIELDS = ("type", "language", "publisher")
_CATALOGUE_SAMPLE, _CATALOGUE_SCORED = 6000, 3000


def hidden(documents: Sequence[Document], labels: Sequence[str], share: float) -> list[Document]:
    """Make each pair of a document and one of `labels` unknown with this probability."""
    rng, names, altered = np.random.default_rng(0), np.array(labels, object), []
    for document in documents:
        unknown = tuple(names[rng.random(len(names)) < share])
        known = tuple(label for label in document.labels or () if label not in unknown)
        altered.append(replace(document, labels=known, unknown=unknown))
    return altered


def as_no(documents: Sequence[Document]) -> list[Document]:
    return [replace(document, labels=document.labels or (), unknown=()) for document in documents]


def unknown_tables(data: Path) -> Iterator[Table]:
    halves: list[list[Cell]] = []
    rates: list[list[Cell]] = []
    blanks: list[list[Cell]] = []
    for name in CORPORA:
        train, test, *_ = Config.from_settings(corpora.settings(name, data)).read_splits()
        assert test is not None
        documents, half = train.documents, hidden(train.documents, train.label_names, 0.5)
        runs = [mlf.train(each, test=test) for each in (documents, half, as_no(half))]
        halves.append([name, *(Percent(run.metrics["micro_f1"]) for run in runs)])

        label = Counter(x for d in documents for x in d.labels or ()).most_common(3)[-1][0]
        rare = hidden(documents, [label], 0.95)
        runs[1:] = [mlf.train(each, test=test) for each in (rare, as_no(rare))]
        column = runs[0].pipeline.labels.index(label)
        matrices = [runs[0].evaluation.truth, *(run.evaluation.predicted for run in runs)]
        rates.append([name, label, *(Percent(each[:, column].mean()) for each in matrices)])

        order = np.random.default_rng(0).permutation(len(documents))[:10_000].tolist()
        few = [documents[row] for row in order[:150]]
        among = few + [replace(documents[row], labels=None) for row in order[150:]]
        runs = [mlf.train(each, test=test) for each in (few, among, as_no(among))]
        blanks.append([name, len(among), *(Percent(run.metrics["micro_f1"]) for run in runs)])

    ways = ["Hidden, as unknown", "Hidden, as no"]
    title = "Micro F1 with half of all (document, label) pairs hidden at random"
    yield Table(["Corpus", "Nothing hidden", *ways], halves, title=title)
    title = "Test documents that get the third commonest label, if it is hidden on 95% in training"
    yield Table(["Corpus", "Label", "True", "Nothing hidden", *ways], rates, title=title)
    header = ["Corpus", "Rows", "The 150 alone", "Blanks as unknown", "Blanks as no"]
    yield Table(header, blanks, title="Micro F1 with 150 labelled rows among blank ones")


def fields_table(data: Path) -> Table:
    documents = mlf.read(data / "tib-sid/train.jsonl.xz", feature_column=FIELDS).documents
    rng, rows = np.random.default_rng(0), []
    order = rng.permutation(len(documents))[: _CATALOGUE_SAMPLE + _CATALOGUE_SCORED].tolist()
    sample = [documents[row] for row in order]
    noise = [{"desk": f"d{rng.integers(20)}", "size": rng.normal()} for _ in sample]
    for columns, fields in (
        ("none", [None] * len(sample)),
        (", ".join(FIELDS), [document.fields for document in sample]),
        ("a random category and a random number", noise),
    ):
        altered = [replace(d, fields=x) for d, x in zip(sample, fields, strict=True)]
        run = mlf.train(
            altered[:_CATALOGUE_SAMPLE], test=altered[_CATALOGUE_SAMPLE:], language="de"
        )
        rows.append([columns, *(Percent(run.metrics[x]) for x in ("micro_f1", "labeling_f1"))])
    title = f"{_CATALOGUE_SAMPLE:,} training documents of tib-sid, scored on {_CATALOGUE_SCORED:,}"
    return Table(["Feature columns", "Micro F1", "Labeling F1"], rows, title=f"{title} others")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a folder with a subfolder for each corpus")
    parser.add_argument("--out", type=Path, default=Path("results"))
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    tables = [*unknown_tables(arguments.data), fields_table(arguments.data)]
    report = "# Unknown labels and feature columns\n\n"
    report += "By `scripts/unknown_labels_study.py`, with one seed. Scores are in percent.\n\n"
    report += "\n".join(render(table, "markdown") for table in tables)
    (arguments.out / "unknown-labels.md").write_text(report, encoding="utf-8")
    print(report)


if __name__ == "__main__":
    main()
