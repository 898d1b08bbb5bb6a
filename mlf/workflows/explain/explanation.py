"""`mlf.explain`: the terms behind a label, or behind the labels of one document."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mlf.arrays import Target
from mlf.data import Document
from mlf.errors import ConfigError, DataError
from mlf.io.writers.tables import Table
from mlf.model.labelling import check_options
from mlf.model.model import Model, as_documents
from mlf.model.pipeline import Pipeline
from mlf.model.reading import documents_for
from mlf.workflows.arguments import Data, PathName, as_pipeline
from mlf.workflows.explain import tables as explanations
from mlf.workflows.explain.contributions import Reasons, explain_document
from mlf.workflows.explain.evidence import evidence_of, why_approximate
from mlf.workflows.explain.label_terms import TermFinder
from mlf.workflows.result import Result

if TYPE_CHECKING:
    from mlf.training.run import Run


def explain(
    model: "Model | Pipeline | Run | PathName",
    text: str | None = None,
    *,
    label: str | None = None,
    data: Data | None = None,
    id: str | int | None = None,
    terms: int | None = None,
    target: Target | None = None,
    threshold: float | None = None,
    **reading: Any,
) -> Result:
    """List the terms behind the labels of `text`, or of the document `id` of `data`.

    Without a document, list the terms for and against `label`, or for every label.
    """
    has_scores = bool(reading.get("scores"))
    if text is not None and (data is not None or not isinstance(text, str)):
        raise ConfigError("give one text with --text, or documents with --data, not both")
    if data is None and (id is not None or reading.keys() - {"scores", "score_labels"}):
        raise ConfigError("--id and the options for reading need --data FILE")
    if text is None and data is None and (target or threshold is not None):
        raise ConfigError("--target and --threshold need a document; give --text or --data")
    model = as_pipeline(model)
    check_options(model, target, None, threshold)
    number = None if label is None else model.label_space.one(label)
    count = terms or (5 if label is None else 15)
    if data is not None:
        source = str(data) if isinstance(data, str | Path) else "<data>"
        document = _find(source, id, documents_for(model, data, reading))
    elif text is None:
        return _terms(model, number, count)
    elif model.space.content == "numeric features":
        raise ConfigError("this model reads numeric features, not text; give --data FILE --id ID")
    elif model.external_names or has_scores:
        raise ConfigError(
            "external scores are matched to the documents of a file, so --text cannot be used; "
            "give --data FILE --id ID"
        )
    else:
        (document,) = as_documents(model, [text], {})
    explained = explain_document(model, document, label=number, target=target, threshold=threshold)
    return _reasons(model, explained, count)


def _terms(model: Pipeline, number: int | None, count: int) -> Result:
    finder = TermFinder(model)
    listed = set(model.trained_labels or model.labels)
    numbers = [k for k, x in enumerate(model.labels) if x in listed] if number is None else [number]
    explained = [finder.of(k, count) for k in numbers]
    notes = []
    if why := why_approximate(model, for_document=False):
        notes.append(f"Weights are approximate: {why}.")
    if opaque := _opaque_bases(model):
        share = sum(terms.share_not_in_terms for terms in explained) / len(explained)
        notes.append(f"About {share:.0%} of the evidence has no terms. It comes from {opaque}.")
    if number is None:
        table = explanations.overview_table(explained, notes, model.names)
    else:
        table = explanations.terms_table(explained[0], notes, model.names)
    labels = [explanations.named(explanations.terms_as_json(terms), model) for terms in explained]
    details = {"approximate": bool(why), "labels": labels}
    return _result(explanations.terms_as_rows(explained), details, [table], notes)


def _reasons(model: Pipeline, explained: list[Reasons], count: int) -> Result:
    unit, notes = explanations.unit_of(model), []
    if why := why_approximate(model, for_document=True):
        notes.append(f"Contributions are approximate: {why}.")
    if opaque := _opaque_bases(model):
        notes.append(f"These parts of the model judge the whole text, not single terms: {opaque}.")
    if any(reasons.decision == "not shortlisted" for reasons in explained):
        notes.append("This label ranked too low to be one of the document's candidate labels.")
    if model.label_space.closure == "ancestors":
        notes.append("In the hierarchy, a label scores at least as high as any label below it.")
    if model.label_space.closure == "specific":
        notes.append("This model never gives a label together with one of its broader labels.")
    tables = [
        explanations.reasons_table(
            reasons, count, unit, notes if reasons is explained[-1] else (), model.names
        )
        for reasons in explained
    ]
    details = explanations.document_as_json(model, explained, count)
    return _result(explanations.reasons_as_rows(explained, count), details, tables, notes)


def _result(flat: Table, details: object, tables: list[Table], notes: list[str]) -> Result:
    return Result(flat.header, flat.rows, details, tables, replace(flat, notes=notes))


def _opaque_bases(model: Pipeline) -> str:
    return ", ".join(dict.fromkeys(each.name for each in evidence_of(model) if each.is_opaque))


def _find(source: str, id: str | int | None, documents: Iterable[Document]) -> Document:
    """Return the first document with this id or, without an id, the only document."""
    matches = (each for each in documents if id is None or str(each.id) == str(id))
    if (first := next(matches, None)) is None:
        condition = "" if id is None else f" with the id {id!r}"
        raise DataError(f"{source}: holds no document{condition}")
    if id is None and next(matches, None):
        raise ConfigError(
            f"{source} holds several documents; choose one with --id, such as --id {first.id}"
        )
    return first
