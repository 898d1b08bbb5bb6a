"""A new model beside the one in service, as tables and as JSON."""

from collections.abc import Mapping
from typing import Any

from mlf.io.writers.tables import Cell, Percent, Table
from mlf.workflows.report.scores import caption
from mlf.workflows.retraining.check import DOCUMENTS_OF, Verdict


def verdict_as_json(verdict: Verdict) -> dict[str, Any]:
    trials = [
        trial._asdict() | {"lost_most": [loss._asdict() for loss in trial.lost_most]}
        for trial in verdict.trials
    ]
    return {"objections": verdict.objections, "caveat": verdict.caveat, "trials": trials}


def verdict_tables(verdict: Verdict, names: Mapping[str, str]) -> list[Table]:
    if not verdict.trials:
        return []
    rows: list[list[Cell]] = [
        [
            DOCUMENTS_OF[trial.basis],
            trial.documents,
            Percent(trial.old),
            Percent(trial.new),
            "yes" if trial.is_worse else "no",
        ]
        for trial in verdict.trials
    ]
    shown = max(verdict.trials, key=lambda trial: trial.is_worse)
    title = f"{shown.metric.removesuffix('_f1').capitalize()} F1 of the current and new models"
    tables = [
        Table(["Compared on", "Documents", "Current", "New", "Clearly worse"], rows, title=title)
    ]
    losses: list[list[Cell]] = [
        [caption(loss.label, names), loss.documents, Percent(loss.old_f1), Percent(loss.new_f1)]
        for loss in shown.lost_most
    ]
    title = f"The labels that lost most F1, on the {DOCUMENTS_OF[shown.basis]}"
    header = ["Label", "Documents", "Current", "New"]
    return [*tables, Table(header, losses, title=title)] if losses else tables
