"""`mlf.suggest`: a batch of documents for a person to label, in a form that `train` reads back."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from heapq import nsmallest
from random import Random
from typing import Any

from mlf.data import Document
from mlf.data.prediction import Prediction
from mlf.data.schema import Schema
from mlf.errors import ConfigError, DataError
from mlf.io import ReadOptions, read_documents
from mlf.io.exports.batch import CHOSEN_BY, GUESS, GUESS_NAMES, UNANSWERED
from mlf.io.labels.parsing import LabelParser
from mlf.io.memory import Sources
from mlf.model.model import Model
from mlf.model.pipeline import Pipeline
from mlf.model.reading import documents_for
from mlf.training.run import Run
from mlf.workflows.arguments import Data, PathName, as_pipeline, as_run
from mlf.workflows.result import Result
from mlf.workflows.suggest.selection import MAX_SUGGESTED, most_informative

log = logging.getLogger(__name__)


def suggest(
    model: Model | Run | PathName | None,
    data: Data,
    *,
    count: int = 100,
    label: str | None = None,
    random: bool = False,
    seed: int = 0,
    **reading: Any,
) -> Result:
    """List the documents whose labels would teach the most, or those likeliest to have `label`.

    Fill in their "labels", and give the rows to `train` beside the other data. `random` lists a
    random sample instead, as `count` needs; the same `seed` gives the same one, and `model` may
    be None.
    """
    if random:
        pipeline = None if model is None else as_pipeline(model)
        return random_sample(pipeline, data, reading, count, seed, label, as_table=False)
    if model is None:
        raise ConfigError(
            "give a model to choose the documents, or random=True for a random sample"
        )
    if isinstance(model, Model):
        pipeline = as_pipeline(model)
        fields = dict(pipeline.schema.fields)
        options = ReadOptions(feature_column=tuple(fields))
    else:
        run = as_run(model)
        pipeline, options = run.pipeline, run.config.read_options
    pairs = with_guesses(pipeline, documents_for(pipeline, data, reading), count, label)
    return batch_rows(pairs, pipeline.names, options, as_table=False)


def random_sample(
    model: Pipeline | None,
    data: Data,
    reading: Mapping[str, Any],
    count: int,
    seed: int,
    label: str | None,
    *,
    as_table: bool,
    **streaming: Any,
) -> Result:
    """Draw documents at random, in random order. A larger sample begins with the smaller one.

    Repeated and trained texts are drawn like any other, or else the sample would be biased.
    """
    if label is not None or count < 1:
        raise ConfigError("a random sample takes a --count of 1 or more, and no --label")
    sources, options = Sources(), (model.read_options if model else ReadOptions()).changed(reading)
    names = sources.of("data", data, texts=True)
    documents = read_documents(names, options, whole_rows=True, **streaming)
    draw = Random(seed).random
    chosen = nsmallest(count, (x for x in documents if (x.text or "").strip()), lambda _: draw())
    if not chosen:
        raise DataError("there is no text to draw a sample from; check the file and --text-column")
    if len(chosen) < count:
        log.warning("only %d documents have a text, so the sample holds all of them", len(chosen))
    # With the input's column names, a model that learns from the sample can read the input.
    schema = chosen[0].row.schema if chosen[0].row else Schema()
    options = ReadOptions(
        id_column=next((name for name in schema.id if name != "#"), None),
        text_column=schema.text,
        feature_column=tuple(dict(schema.fields)),
    )
    return batch_rows([(each, None) for each in chosen], {}, options, as_table=as_table)


def with_guesses(
    model: Pipeline, documents: Iterable[Document], count: int, label: str | None
) -> list[tuple[Document, Prediction]]:
    """Choose the documents, and pair each with the model's prediction."""
    if not 0 < count <= MAX_SUGGESTED:
        raise ConfigError(f"count must be from 1 to {MAX_SUGGESTED:,}, not {count}")
    chosen = most_informative(model, documents, count, label)
    if len(chosen) < count:
        reason = "or near-duplicates"
        if label is not None:
            reason = f"near-duplicates, or unlikely to have the label {label!r}"
        log.warning(
            "only %d documents are listed; the rest are blank, already in the training data, %s",
            len(chosen),
            reason,
        )
    return list(zip(chosen, model.predict(chosen), strict=True))


def batch_rows(
    pairs: Sequence[tuple[Document, Prediction | None]],
    names: Mapping[str, str],
    options: ReadOptions,
    *,
    as_table: bool,
) -> Result:
    """Lay the batch out, with the column names of the training files' `options`.

    `as_table` gives cells that a person can type in; otherwise label sets are lists. A random
    sample has no guesses.
    """
    texts, fields = _names(options.text_column) or ["text"], options.feature_column
    titles = ["title"] if texts == ["text"] and any(each.title for each, _ in pairs) else []
    labels = _names(options.label_column) if len(options.label_column) == 1 else []
    ids = _names([options.id_column or ""])
    columns = [*(ids or ["id"]), *titles, *texts, *fields, *(labels or ["labels"])]
    if pairs and pairs[0][1] is None:
        columns += [CHOSEN_BY]
    else:
        columns += [GUESS, *([GUESS_NAMES] if names else []), *([] if as_table else ["scores"])]

    def cell(labels: list[str]) -> str | list[str]:
        return _as_typed(labels, options.label_separator) if as_table else labels

    def row(document: Document, guess: Prediction | None) -> list[Any]:
        cells = [
            document.id,
            *(document.title for _ in titles),
            *_text_cells(document, len(texts)),
            *((document.fields or {}).get(name) for name in fields),
            UNANSWERED if as_table else None,
        ]
        if guess is None:
            return [*cells, "random"]
        return [
            *cells,
            cell(guess.labels),
            *([cell([names[label] for label in guess.labels])] if names else []),
            *([] if as_table else [guess.scores]),
        ]

    return Result(columns, [row(*pair) for pair in pairs])


def is_unanswered(row: dict[str, Any]) -> bool:
    """Whether a row is as `batch_rows` made it, with no answer and no added column."""
    columns = [column for column in row if column not in (GUESS, GUESS_NAMES, "scores", CHOSEN_BY)]
    return (GUESS in row or CHOSEN_BY in row) and row[columns[-1]] in (UNANSWERED, None)


def _as_typed(labels: list[str], separator: str | None) -> str | list[str]:
    """Join labels as a person would, unless they would then be read back as other labels."""
    cell = "; ".join(labels)
    for assumed in (None, None if len(labels) > 1 else separator):
        parser = LabelParser(ReadOptions(label_separator=assumed), strict=False)
        if parser.parse(cell, "")[0] != tuple(labels):
            return labels
    return cell


def _names(columns: Sequence[str]) -> list[str]:
    """Return the columns if they are names. A number is a position in the training files."""
    return list(columns) if all(name.strip("0123456789-, ") for name in columns) else []


def _text_cells(document: Document, n_columns: int) -> list[str]:
    text, title = document.text or "", document.title
    if n_columns == 1:
        return [text]
    return [title, *[""] * (n_columns - 2), text.removeprefix(title).removeprefix("\n")]
