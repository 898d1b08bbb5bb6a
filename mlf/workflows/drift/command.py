"""`mlf.drift`, and its result as tables and as JSON."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from mlf.errors import ConfigError
from mlf.io.writers.tables import Cell, Percent, Table
from mlf.model.reading import documents_for
from mlf.training.run import Run
from mlf.workflows.arguments import Data, PathName, as_run
from mlf.workflows.drift.measure import Drift, Shift, measure_drift
from mlf.workflows.report.scores import caption
from mlf.workflows.result import Result

_SIGNS = {
    "terms": "Change in word frequencies",
    "labels": "Change in label frequencies",
    "expected_f1": "Drop in expected F1",
    "familiarity": "Documents with less familiar text",
}


def drift(run: Run | PathName, data: Data, **reading: Any) -> Result:
    """Say whether new documents look like the training ones: a row for each sign of change."""
    saved = as_run(run, with_held_out=True)
    if not saved.pipeline.trained_labels:
        raise ConfigError(
            "the model was trained without labelled documents, so there is nothing to compare the "
            "new documents with; train it on labelled documents first"
        )
    measured = measure_drift(saved, documents_for(saved.pipeline, data, reading))
    details = _as_json(measured)
    rows = [[name, *sign.values()] for name, sign in details["signs"].items()]
    header = "sign", "change", "limit", "alarm"
    return Result(header, rows, details, _tables(measured, saved.pipeline.names))


def _as_json(drift: Drift) -> dict[str, Any]:
    def rounded(value: float | None) -> float | None:
        return round(value, 6) if value is not None and math.isfinite(value) else None

    def listed(shifts: Sequence[Shift], key: str) -> list[dict[str, Any]]:
        return [{key: m.name, "before": rounded(m.before), "now": rounded(m.now)} for m in shifts]

    return {
        "drifted": drift.drifted,
        "documents": drift.documents,
        "sampled": drift.sampled,
        "expected_micro_f1": rounded(drift.expected_f1),
        "expected_micro_f1_before": rounded(drift.expected_f1_before),
        "signs": {
            s.name: {"change": rounded(s.change), "limit": rounded(s.limit), "alarm": s.is_alarming}
            for s in drift.signs
        },
        "terms": listed(drift.terms, "term"),
        "labels": listed(drift.labels, "label"),
    }


def _tables(drift: Drift, names: Mapping[str, str]) -> list[Table]:
    verdict = "differ from" if drift.drifted else "show no drift from"
    notes = []
    if drift.expected_f1 is not None:
        before = drift.expected_f1_before
        notes.append(
            f"Estimated from the model's probabilities, micro F1 is {Percent(drift.expected_f1)}"
            + (f", against {Percent(before)} in training." if before else ".")
            + (" After drift, this estimate is often too high." if drift.drifted else "")
        )
    if "terms" not in [sign.name for sign in drift.signs]:
        notes.append(
            "Word frequencies were not compared. That needs the default method, text as input, "
            "and training data that mlf suggest did not choose."
        )
    if drift.drifted:
        notes.append("Label some recent documents, check the model with mlf eval, and retrain.")
    rows: list[list[Cell]] = [
        [
            _SIGNS[sign.name],
            Percent(sign.change),
            Percent(sign.limit) if math.isfinite(sign.limit) else "too few documents",
            "yes" if sign.is_alarming else "no",
        ]
        for sign in drift.signs
    ]
    title = f"These {drift.documents:,} documents {verdict} the training documents"
    tables = [Table(["Sign of drift", "Percent", "Limit", "Alarm"], rows, title=title, notes=notes)]
    for heading, shifts, captions in (("Term", drift.terms, {}), ("Label", drift.labels, names)):
        moves: list[list[Cell]] = [
            [caption(m.name, captions), Percent(m.before), Percent(m.now)] for m in shifts
        ]
        title = f"{heading}s whose frequency changed most, in percent of documents"
        tables += [Table([heading, "In training", "Now"], moves, title=title)] if moves else []
    return tables
