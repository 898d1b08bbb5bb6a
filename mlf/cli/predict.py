"""`mlf predict`. It imports nothing of training, so that the first result comes soon."""

import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import click

from mlf import api
from mlf.arrays import Target
from mlf.cli import flags
from mlf.cli.destination import Destination
from mlf.data import Document
from mlf.errors import ConfigError, DataError
from mlf.model.model import Model
from mlf.readers import ReadOptions, read_documents
from mlf.report.records import Records

# These choose a split or shape labels, and `predict` labels every document.
_TRAINING_OPTIONS = (
    *("label_separator", "label_pattern", "label_names", "min_label_count"),
    *("test_size", "split_column", "split_by", "wipo_level", "jpat_test_year"),
)
_FIRST_BATCH = 16
_BATCH_GROWTH = 16
_LARGEST_BATCH = 4000
_MOST_CHARACTERS = 4_000_000
_CHARACTERS_PER_FEATURE = 8

decision_flags = flags.together(
    click.option(
        "--target",
        type=click.Choice(get_args(Target), case_sensitive=False),
        help="The F1 to decide for; only a stack can switch.  [default: the run's]",
    ),
    click.option(
        "--threshold",
        type=float,
        metavar="SCORE",
        help="Give the labels that score at least this, in place of the model's own rule.",
    ),
)


@click.command()
@click.argument("run", type=click.Path(path_type=Path, readable=False))
@click.argument("files", nargs=-1, metavar="[FILE... | -]", type=click.Path(readable=False))
@click.option(
    "--format",
    type=click.Choice(("jsonl", "json", "csv", "tsv"), case_sensitive=False),
    help="How to write the records; json is jsonl.  [default: by --out's ending, or jsonl]",
)
@click.option(
    "--top-k",
    type=click.IntRange(1),
    metavar="K",
    help="Give each document's K best labels; with --threshold, K at most.",
)
@decision_flags
@click.option(
    "--keep-column",
    multiple=True,
    metavar="COLUMN",
    help="Copy this column or JSON key of the input to the output.",
)
@click.option(
    "--out",
    type=click.Path(path_type=Path, readable=False, allow_dash=True),
    metavar="FILE",
    help="Write here; the file appears whole or not at all.  [default: standard output]",
)
@flags.quiet_flag
@flags.option_flags(ReadOptions, without=_TRAINING_OPTIONS)
def predict(
    run: Path,
    files: tuple[str, ...],
    format: str | None,
    top_k: int | None,
    target: Target | None,
    threshold: float | None,
    keep_column: tuple[str, ...],
    out: Path | None,
    **read_flags: Any,
) -> None:
    """Label documents with RUN's model: one record for each, in order, as they arrive.

    FILE is any format that train reads, plain lines, or a folder of text files. Without FILE, or
    with -, the documents come from standard input.
    """
    out = None if out == Path("-") else out
    sources, kept = _sources(files), tuple(dict.fromkeys(keep_column))
    destination = Destination(out, kept)
    destination.refuse_if_among(sources)
    model = api.load(run)
    check_decision(model, target, threshold)
    options = replace(model.read_options, **flags.given(read_flags))
    format = format or (out.suffix[1:].lower() if out else "jsonl")

    with destination.open() as file:
        records = Records(format, kept, model.names, on_terminal=file.isatty())
        header = records.header()

        def answer(documents: Sequence[Document]) -> None:
            nonlocal header
            found = model.predict(documents, target=target, top_k=top_k, threshold=threshold)
            file.write(header + records.lines(found, (document.kept for document in documents)))
            file.flush()
            header = ""

        batch = _Batch(answer)
        try:
            for document in read_documents(
                sources, options, keep=kept, on_idle=batch.send, skip=destination.passes_over
            ):
                batch.add(document)
        except DataError:
            batch.send()  # Every document before the bad one gets its record.
            raise
        batch.send()
        if out:  # A reader of the file expects its columns, even with no rows.
            file.write(header)


def check_decision(model: Model, target: Target | None, threshold: float | None) -> None:
    """Refuse a wrong call before any input is awaited."""
    model.classifier.rule(target)
    if threshold is None:
        return
    if target:
        raise ConfigError("--threshold replaces the rule that --target chooses; give one of them")
    if not math.isfinite(threshold):
        raise ConfigError(f"--threshold must be a finite number, not {threshold}")
    if model.classifier.combiner.gives_probabilities and not 0 <= threshold <= 1:
        raise ConfigError(
            f"this model's scores are probabilities, so --threshold is from 0 to 1, not {threshold}"
        )


class _Batch:
    """Gathers documents: few at first, for an early answer, and then many, for speed."""

    def __init__(self, answer: Callable[[Sequence[Document]], None]) -> None:
        self._answer = answer
        self._documents: list[Document] = []
        self._characters = 0
        self._limit = _FIRST_BATCH

    def add(self, document: Document) -> None:
        self._documents.append(document)
        self._characters += _size(document)
        if len(self._documents) >= self._limit or self._characters >= _MOST_CHARACTERS:
            self._limit = min(self._limit * _BATCH_GROWTH, _LARGEST_BATCH)
            self.send()

    def send(self) -> None:
        documents, self._documents, self._characters = self._documents, [], 0
        if documents:
            self._answer(documents)


def _size(document: Document) -> int:
    if document.text is not None:
        return len(document.text)
    features = document.features.columns if document.features else document.counts or ()
    return _CHARACTERS_PER_FEATURE * len(features)


def _sources(files: Sequence[str]) -> Sequence[str]:
    if not files and sys.stdin and sys.stdin.isatty():
        raise ConfigError("name the files to label, pipe documents in, or give - to type them")
    sources = files or ["-"]
    if "-" in sources and sys.stdin is None:
        raise ConfigError("standard input is closed; name the files to label")
    return sources
