"""Explanations as tables and as JSON."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Any

from scipy.special import expit

from mlf.io.writers.tables import Cell, Number, Table
from mlf.model.pipeline import Pipeline
from mlf.workflows.explain.contributions import Reasons
from mlf.workflows.explain.evidence import why_approximate
from mlf.workflows.explain.label_terms import LabelTerms
from mlf.workflows.report.scores import caption

_DIGITS = 3
_MIN_LISTED = 0.0005  # Anything smaller would be printed as 0.
_ALWAYS_GIVEN = "the best label (always given, because every training document has a label)"


def terms_as_json(terms: LabelTerms) -> dict[str, Any]:
    return {
        "label": terms.label,
        "for": _listed(terms.supporting, "weight"),
        "against": _listed(terms.opposing, "weight"),
        "share_not_in_terms": round(terms.share_not_in_terms, 6),
    }


def terms_table(terms: LabelTerms, notes: Sequence[str], names: Mapping[str, str]) -> Table:
    if not terms.supporting and not terms.opposing:
        notes = ["No term has a weight for this label.", *notes]
    return Table(
        ["For", "Weight", "Against", "Weight"],
        _side_by_side(terms.supporting, terms.opposing),
        title=f"Terms for and against {caption(terms.label, names)}",
        notes=notes,
    )


def overview_table(
    explained: Sequence[LabelTerms], notes: Sequence[str], names: Mapping[str, str]
) -> Table:
    rows = [[caption(terms.label, names), ", ".join(terms.supporting)] for terms in explained]
    return Table(
        ["Label", "Strongest terms"], rows, title="Each label's strongest terms", notes=notes
    )


def terms_as_rows(explained: Sequence[LabelTerms]) -> Table:
    rows: list[list[Cell]] = [
        [terms.label, term, Number(weight, digits=6)]
        for terms in explained
        for term, weight in {**terms.supporting, **terms.opposing}.items()
    ]
    return Table(["label", "term", "weight"], rows)


def unit_of(model: Pipeline) -> str:
    return "log-odds" if model.classifier.combiner.gives_probabilities else "score"


def named(record: dict[str, Any], model: Pipeline) -> dict[str, Any]:
    return record | ({"name": model.names[record["label"]]} if model.names else {})


def document_as_json(model: Pipeline, explained: Sequence[Reasons], count: int) -> dict[str, Any]:
    return {
        "approximate": bool(why_approximate(model, for_document=True)),
        "unit": unit_of(model),
        "labels": [named(_reasons_as_json(reasons, count), model) for reasons in explained],
    }


def _reasons_as_json(reasons: Reasons, count: int) -> dict[str, Any]:
    supporting, opposing, rest = _strongest(reasons.terms, count)
    return {
        "label": reasons.label,
        "decision": reasons.decision,
        "score": round(reasons.score, 6),
        "threshold": round(reasons.threshold, 6),
        "baseline": round(reasons.baseline, 6),
        "for": _listed(supporting, "contribution"),
        "against": _listed(opposing, "contribution"),
        "passages": [passage._asdict() for passage in reasons.passages],
        "other_terms": round(rest, 6),
        "not_in_terms": round(reasons.not_in_terms, 6),
        "share_not_in_terms": round(reasons.share_not_in_terms, 6),
        "from_encoder": round(reasons.from_encoder, 6),
        "share_from_encoder": round(reasons.share_from_encoder, 6),
    }


def reasons_table(
    reasons: Reasons, count: int, unit: str, notes: Sequence[str], names: Mapping[str, str]
) -> Table:
    supporting, opposing, rest = _strongest(reasons.terms, count)
    parts = f"Before any term is counted, the label starts at {_signed(reasons.baseline)}"
    if abs(rest) >= _MIN_LISTED:
        parts += f". Terms that are not listed add {_signed(rest)}"
    if reasons.share_not_in_terms:
        share = f"{reasons.share_not_in_terms:.0%} of the evidence"
        is_encoded = reasons.share_from_encoder == reasons.share_not_in_terms
        source = "The encoder" if is_encoded else "Evidence other than single terms"
        parts += f". {source} adds {_signed(reasons.not_in_terms)} ({share})"
    total = reasons.baseline + sum(reasons.terms.values()) + reasons.not_in_terms
    parts += f". The total is {_signed(total)}"
    if unit == "log-odds":
        parts += f", which converts to a probability of {expit(total):.3f}"
    score, threshold = _told_apart(reasons.score, reasons.threshold)
    compared = f"threshold {threshold}"
    # The decision rule lowers the best label's threshold to its score, if no label would be given.
    if reasons.decision == "predicted" and reasons.score == reasons.threshold:
        score, compared = Number(reasons.score, digits=_DIGITS), _ALWAYS_GIVEN
    silent = [] if reasons.terms else ["No term of this document counts for or against it."]
    quoted = [
        f"Characters {x.start}–{x.end}: “{' '.join(x.text.split())}”" for x in reasons.passages
    ]
    return Table(
        ["For", "Contribution", "Against", "Contribution"],
        _side_by_side(supporting, opposing),
        title=f"{caption(reasons.label, names)}: {reasons.decision}, score {score}, {compared}",
        notes=[*silent, *quoted, f"{parts}.", *notes],
    )


def reasons_as_rows(explained: Sequence[Reasons], count: int) -> Table:
    rows: list[list[Cell]] = []
    for reasons in explained:
        supporting, opposing, _ = _strongest(reasons.terms, count)
        numbers = (Number(value, digits=6) for value in (reasons.score, reasons.threshold))
        start: list[Cell] = [reasons.label, reasons.decision, *numbers]
        terms = {**supporting, **opposing}.items()
        rows += [[*start, term, Number(amount, digits=6)] for term, amount in terms]
        rows += [] if terms else [[*start, None, None]]
    return Table(["label", "decision", "score", "threshold", "term", "contribution"], rows)


def _strongest(
    terms: Mapping[str, float], count: int
) -> tuple[dict[str, float], dict[str, float], float]:
    """Return the `count` strongest terms for and against, and the sum of the rest."""
    ordered = sorted(terms.items(), key=lambda item: -abs(item[1]))
    supporting = [item for item in ordered if item[1] >= _MIN_LISTED]
    opposing = [item for item in ordered if item[1] <= -_MIN_LISTED]
    listed = dict(supporting[:count] + opposing[:count])
    rest = sum(amount for term, amount in ordered if term not in listed)
    return dict(supporting[:count]), dict(opposing[:count]), float(rest)


def _side_by_side(*columns: Mapping[str, float]) -> list[list[Cell]]:
    left, right = ([(term, _signed(amount)) for term, amount in x.items()] for x in columns)
    return [[*one, *other] for one, other in zip_longest(left, right, fillvalue=(None, None))]


def _listed(terms: Mapping[str, float], key: str) -> list[dict[str, Any]]:
    return [{"term": term, key: round(amount, 6)} for term, amount in terms.items()]


def _signed(amount: float) -> Number:
    return Number(amount, digits=_DIGITS, signed=True)


def _told_apart(score: float, threshold: float) -> tuple[Number, Number]:
    """Use more digits where a miss would look like a tie."""
    digits = _DIGITS if round(score, _DIGITS) != round(threshold, _DIGITS) else 2 * _DIGITS
    return Number(score, digits=digits), Number(threshold, digits=digits)
