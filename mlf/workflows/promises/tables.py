"""The table of how promises did on scored documents."""

from collections.abc import Sequence

from mlf.io.writers.tables import Cell, Percent, Table
from mlf.workflows.promises.promises import PromiseOutcome

SELF_SCORED = (
    "The promises were set on these same documents, so this table does not test them. "
    "For a test, give mlf eval other labelled documents with --data FILE."
)


def promises_table(curve: Sequence[PromiseOutcome], split: str) -> Table:
    notes = [] if split == "test" else [SELF_SCORED]
    if not all(outcome.is_met for outcome in curve):
        notes.append("A ! marks a precision that is lower than promised.")
    header = ["Promised", "Precision", "Recall", "Documents without review", "Labels accepted"]
    return Table(
        header,
        list(map(_row, curve)),
        title="Labels accepted at each promised precision, with scores in percent",
        notes=notes,
    )


def _row(outcome: PromiseOutcome) -> list[Cell]:
    mark = "" if outcome.is_met else "!"
    return [
        Percent(outcome.promised),
        None if outcome.precision is None else Percent(outcome.precision, mark=mark),
        Percent(outcome.recall),
        Percent(outcome.without_review),
        outcome.accepted,
    ]
