"""One evaluation's metrics as tables and notes."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from mlf.io.writers.tables import Cell, Number, Percent, Table
from mlf.metrics import AVERAGES, Interval, LabelMetrics
from mlf.metrics.by_name import heading, is_a_share
from mlf.metrics.hierarchy import DepthMetrics

if TYPE_CHECKING:
    from mlf.training.evaluation.evaluation import Evaluation

AGREEMENT_ONLY = (
    "These documents are model-labelled, so the metrics only show agreement with that model."
)
CLOSED_UPWARD = (
    "In the table above, a document is also counted under the broader labels of its labels."
)
_AVERAGED = {
    "micro": "overall",
    "macro": "mean over labels",
    "labeling": "mean over documents",
}

# A note explains a metric whose highest possible value is below this.
_LOW_CEILING = 0.9


def caption(label: str, names: Mapping[str, str]) -> str:
    """Return the id, with its name if that says more."""
    name = names.get(label, label)
    return label if name == label else f"{label} ({name})"


def percent(key: str, value: float, spread: float | None = None, mark: str = "") -> Number:
    """Hamming loss is often under 1%, so it gets more digits. Coverage is a number of labels."""
    if not is_a_share(key):
        return Number(value, spread=spread, mark=mark)
    return Percent(value, digits=3 if key == "hamming_loss" else 1, spread=spread, mark=mark)


def bracketed(interval: Interval) -> str:
    return f" [{Percent(interval.low)}, {Percent(interval.high)}]"


def not_evaluated_note(run: str | None) -> str:
    return (
        "The model was not evaluated, because there were no labelled documents. "
        f"To evaluate it on a labelled file, run mlf eval {run or 'MODEL_FOLDER'} --data FILE."
    )


def ceiling_notes(ceiling: float) -> list[str]:
    note = (
        f"{Percent(1 - ceiling)}% of the documents have no label. "
        "Labeling F1 scores each of them as 0, even where the model is right."
    )
    return [note] if ceiling < _LOW_CEILING else []


def unknown_notes(pairs: int, documents: int) -> list[str]:
    counted = {
        "document(s) that no person labelled": documents,
        "label cell(s) that are unknown, such as those marked '?'": pairs,
    }
    left_out = " and ".join(f"{count:,} {what}" for what, count in counted.items() if count)
    return [f"These metrics leave out {left_out}."] if left_out else []


def overlap_notes(evaluation: "Evaluation") -> list[str]:
    """Say how many test documents overlap with the training data, and what follows."""
    count, whole = evaluation.n_overlapping, evaluation.of_all
    if evaluation.whole:
        effect = (
            f"They were left out: with them, F1 would be {Percent(whole.metrics['micro_f1'])}%."
        )
    elif evaluation.is_of_training_documents:
        effect = "So these metrics say nothing about new documents."
    else:
        effect = "These repeats raise F1 by less than one point, so they were not left out."
    counted = f"{count:,} of the {len(whole.ids):,} test documents repeat a training document"
    return [f"{counted}, exactly or nearly. {effect}"] if count else []


def forward_notes(forward: Mapping[str, Any] | None) -> list[str]:
    """Say that the latest training documents are harder, given the run's record of that."""
    if not forward:
        return []
    note = (
        f"The latest {forward['documents']:,} training documents (by {forward['order']}) "
        "are harder than the rest. A model trained on the earlier documents has an F1 of "
        f"{Percent(forward['micro_f1'])}% on them, while cross-validation on all documents gives "
        f"{Percent(forward['out_of_fold_micro_f1'])}%. Expect the lower F1 on new documents."
    )
    return [note]


def absent_labels_notes(n_absent: int, n_labels: int) -> list[str]:
    verb, subject = ("does", "It") if n_absent == 1 else ("do", "Each of them")
    note = (
        f"{n_absent:,} of the {n_labels:,} labels {verb} not occur in these documents. "
        f"{subject} counts as 0 in macro F1."
    )
    return [note] if n_labels - n_absent < _LOW_CEILING * n_labels else []


def idle_labels_notes(n_averaged: int, n_labels: int) -> list[str]:
    note = (
        "Macro F1 leaves out the labels that were never used or predicted "
        f"({n_labels - n_averaged:,} of {n_labels:,})."
    )
    return [note] if n_averaged < n_labels else []


def nine_table(
    metrics: Mapping[str, float],
    title: str,
    notes: Sequence[str] = (),
    intervals: Mapping[str, Interval] | None = None,
    *,
    described: bool = False,
) -> Table:
    def cell(key: str) -> Percent:
        return Percent(metrics[key], mark=bracketed(intervals[key]) if intervals else "")

    rows: list[list[Cell]] = [
        [
            f"{average} ({_AVERAGED[average]})" if described else average,
            *(cell(f"{average}_{name}") for name in ("f1", "precision", "recall")),
        ]
        for average in AVERAGES
    ]
    return Table(["Average", "F1", "Precision", "Recall"], rows, title=title, notes=notes)


def metrics_table(
    metrics: Mapping[str, float],
    intervals: Mapping[str, Interval] | None = None,
    *,
    by_key: bool = False,
) -> Table:
    """A row for each metric, named as papers do or else by its JSON key."""
    rows = []
    for key, value in metrics.items():
        row: list[Cell] = [key if by_key else heading(key), percent(key, value)]
        if intervals:
            row += map(Percent, intervals[key]) if key in intervals else [None, None]
        rows.append(row)
    notes = ["Coverage is a number of labels, not a percentage."] if "coverage" in metrics else []
    return Table(["Metric", "Percent", *(["Low", "High"] if intervals else [])], rows, notes=notes)


def labels_table(labels: Sequence[LabelMetrics], names: Mapping[str, str]) -> Table:
    rows: list[list[Cell]] = [
        [
            x.label,
            *([names[x.label]] if names else []),
            *map(Percent, (x.f1, x.precision, x.recall)),
            *(x.support, x.predicted, x.hits),
        ]
        for x in labels
    ]
    header = ["Label", "Name"] if names else ["Label"]
    header += ["F1", "Precision", "Recall", "Support", "Predicted", "Hits"]
    notes = [
        "Support is the number of documents that really have the label.",
        "Predicted is the number that the model gave it to.",
        "Hits is the number of those predictions that were right.",
    ]
    return Table(header, rows, notes=notes)


def depths_table(depths: Sequence[DepthMetrics]) -> Table:
    rows: list[list[Cell]] = [
        [x.depth, x.labels, *map(Percent, (x.f1, x.precision, x.recall)), x.support] for x in depths
    ]
    header = ["Depth", "Labels", "F1", "Precision", "Recall", "Support"]
    return Table(
        header,
        rows,
        title="Micro-averaged metrics by depth in the hierarchy",
        notes=[CLOSED_UPWARD],
    )


def machine_notes(machine: Mapping[str, Any] | None) -> list[str]:
    """Say how good the model that labelled the training documents was, from a run's record."""
    notes = []
    if machine and (agreement := machine.get("against_people")):
        notes.append(
            f"On the {agreement['documents']} documents that a person labelled too, the labels of "
            f"--machine-tags have precision {Percent(agreement['precision'])}, "
            f"recall {Percent(agreement['recall'])} and F1 {Percent(agreement['f1'])}."
        )
    if machine and (f1 := machine.get("foreseen")):
        notes.append(
            f"In cross-validation, F1 is {Percent(f1['machine'])} on the {machine['documents']} "
            f"model-labelled documents and {Percent(f1['people'])} on the human-labelled ones. "
            "A large gap suggests that the labels of --machine-tags are poor."
        )
    return notes
