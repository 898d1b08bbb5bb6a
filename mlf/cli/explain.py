"""`mlf explain`."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import click

from mlf import api
from mlf.arrays import Target
from mlf.cli import flags
from mlf.cli.documents import outside_flags
from mlf.cli.output import print_result
from mlf.cli.predict import decision_flags
from mlf.data import Document
from mlf.errors import ConfigError, DataError
from mlf.explanation.contributions import Reasons, explain_document
from mlf.explanation.evidence import evidence_of, why_approximate
from mlf.explanation.label_terms import TermFinder
from mlf.model.labelling import check_options
from mlf.model.model import Model
from mlf.model.reading import with_outside_scores
from mlf.readers import ReadOptions, read_documents
from mlf.report import explanations
from mlf.report.tables import Table

log = logging.getLogger(__name__)

_READING_OPTIONS = ("input_format", "encoding", "header", "sheet", "text_column", "id_column")


@click.command()
@click.argument("run", type=click.Path(path_type=Path, readable=False))
@click.option("--label", metavar="NAME", help="The label to explain.")
@click.option("--text", metavar="TEXT", help="Explain this text's labels and near misses.")
@click.option(
    "--data",
    type=click.Path(readable=False),
    metavar="FILE",
    help="Take the document from this file or folder, or - for standard input.",
)
@click.option("--id", metavar="ID", help="Which document of --data, by the id that predict gives.")
@click.option(
    "--terms",
    "count",
    type=click.IntRange(1),
    metavar="N",
    help="Terms to list on each side.  [default: 15 for one label, else 5]",
)
@decision_flags
@outside_flags
@flags.format_flag
@flags.quiet_flag
@flags.option_flags(ReadOptions, only=_READING_OPTIONS)
def explain(
    run: Path,
    label: str | None,
    text: str | None,
    data: str | None,
    id: str | None,
    count: int | None,
    target: Target | None,
    threshold: float | None,
    scores: tuple[str, ...],
    score_labels: str | None,
    format: str,
    **read_flags: Any,
) -> None:
    """Show the terms behind the decisions of RUN's model.

    --label lists the terms for and against a label. --text or --data shows why a document got its
    labels, or with --label, why it did or did not get that one. With none of these, every label's
    strongest terms are listed.
    """
    if text is not None and data is not None:
        raise ConfigError("give the document with --text or with --data, not both")
    if data is None and (id is not None or flags.given(read_flags)):
        raise ConfigError("--id and the options for reading need --data FILE")
    if text is None and data is None and (target or threshold is not None):
        raise ConfigError("--target and --threshold decide on a document; give --text or --data")
    model = api.load(run)
    check_options(model, target, None, threshold)
    column = None if label is None else model.label_space.one(label)
    count = count or (5 if label is None else 15)
    if data is not None:
        stream = read_documents([data], replace(model.read_options, **flags.given(read_flags)))
        document = _find(data, id, with_outside_scores(stream, model, scores, score_labels))
    elif text is None:
        _print_terms(model, column, count, format)
        return
    elif model.space.content == "numeric features":
        raise ConfigError("this model reads numeric features, not text; give --data FILE --id ID")
    elif model.outside_names or scores:
        raise ConfigError("outside scores belong to a file's documents; give --data FILE --id ID")
    else:
        (document,) = model.as_documents([text])
    every = explain_document(model, document, label=column, target=target, threshold=threshold)
    _print_reasons(model, every, count, format)


def _print_terms(model: Model, column: int | None, count: int, format: str) -> None:
    finder = TermFinder(model)
    listed = set(model.trained_labels or model.labels)
    columns = [k for k, x in enumerate(model.labels) if x in listed] if column is None else [column]
    every = [finder.of(k, count) for k in columns]
    notes = []
    if why := why_approximate(model, for_document=False):
        notes.append(f"Weights are approximate: {why}.")
    if opaque := _opaque_bases(model):
        share = sum(found.share_not_in_terms for found in every) / len(every)
        notes.append(f"About {share:.0%} of the evidence cannot be put in terms: {opaque}.")
    if format == "csv":
        table = explanations.terms_as_rows(every)
    elif column is None:
        table = explanations.overview_table(every, notes, model.names)
    else:
        table = explanations.terms_table(every[0], notes, model.names)
    labels = [explanations.named(explanations.terms_as_json(found), model) for found in every]
    _print(format, {"approximate": bool(why), "labels": labels}, [table], notes)


def _print_reasons(model: Model, every: list[Reasons], count: int, format: str) -> None:
    unit, notes = explanations.unit_of(model), []
    if why := why_approximate(model, for_document=True):
        notes.append(f"Contributions are approximate: {why}.")
    if opaque := _opaque_bases(model):
        notes.append(f"What is not in terms comes from {opaque}.")
    if any(reasons.decision == "not shortlisted" for reasons in every):
        notes.append("The base models rank this label too low for the stack to consider it.")
    if model.label_space.closure == "ancestors":
        notes.append("A label scores at least as high as any label below it.")
    if model.label_space.closure == "specific":
        notes.append("Of a label and its ancestor, only the likelier is given.")
    tables = [
        explanations.reasons_table(
            reasons, count, unit, notes if reasons is every[-1] else (), model.names
        )
        for reasons in every
    ]
    if format == "csv":
        tables = [explanations.reasons_as_rows(every, count)]
    _print(format, explanations.document_as_json(model, every, count), tables, notes)


def _print(format: str, as_json: object, tables: list[Table], notes: list[str]) -> None:
    print_result(format, as_json, *tables)
    if format == "csv":  # It has no room for notes.
        for note in notes:
            log.info("%s", note)


def _opaque_bases(model: Model) -> str:
    return ", ".join(each.name for each in evidence_of(model) if each.is_opaque)


def _find(source: str, id: str | None, documents: Iterable[Document]) -> Document:
    """Return the first document with this id; or without an id, the only document."""
    if id is None:
        found = list(islice(documents, 2))
    else:
        found = list(islice((each for each in documents if str(each.id) == id), 1))
    if not found:
        raise DataError(f"{source}: holds no document" + f" with the id {id!r}" * (id is not None))
    if len(found) > 1:
        raise ConfigError(
            f"{source} holds several documents; choose one with --id, such as --id {found[0].id}"
        )
    return found[0]
