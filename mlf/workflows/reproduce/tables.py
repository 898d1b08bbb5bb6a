"""Lays out the records of a reproduced table."""

from collections.abc import Mapping, Sequence
from typing import Any

from mlf.io.writers.tables import Cell, Number, Percent, Table
from mlf.metrics import AVERAGES, NINE

Record = Mapping[str, Any]

_STATISTICS = {
    "mean_labels": "Mean labels a document",
    "max_labels": "Most labels a document",
    "labels": "Labels",
    "documents": "Documents",
    "label_sets": "Label sets",
    "documents_per_label_set": "Documents a label set",
    "train_documents": "Training documents",
    "test_documents": "Test documents",
    "terms": "Terms",
}
_MEASURES = {"f1": "F1", "precision": "precision", "recall": "recall"}
_MARKS = {"svm-j-literal": "†", "mml": "‡", "svm-f-error": "§"}
_TUNING = "We tune all options on the training documents only."


def reproduced_tables(number: int, records: Sequence[Record], format: str) -> list[Table]:
    """Return one wide table for CSV, and narrow tables with notes for the other formats."""
    if format == "csv":
        return [_wide(number, records)]
    if number == 1:
        return [_statistics(records)]
    notes = _notes(records)
    if number == 3:
        columns = {f"micro_{key}": name.capitalize() for key, name in _MEASURES.items()}
        title = "Table 3: two base models against one, micro-averaged, in percent"
        return [_scores(records, columns, title, [*notes, _TUNING])]
    tuning = f"{_TUNING} The paper chose C for svm-f and mml on the test set."
    return [
        _scores(
            records,
            {f"{average}_{key}": average.capitalize() for average in AVERAGES},
            f"Table 2: {name} in percent",
            [*notes, tuning] if key == "f1" else [],
        )
        for key, name in _MEASURES.items()
    ]


def _statistics(records: Sequence[Record]) -> Table:
    rows: list[list[Cell]] = []
    for record in records:
        if _was_run(record):
            rows += [
                [record["corpus"], name, *_compared(record, key)]
                for key, name in _STATISTICS.items()
            ]
        else:
            rows.append([record["corpus"], "not run", None, None, None])
    notes = [*_notes(records), "We count terms in the training documents only."]
    header = "Corpus", "Statistic", "Ours", "Paper", "Diff"
    return Table(header, rows, title="Table 1: the corpora", notes=notes)


def _scores(
    records: Sequence[Record], columns: Mapping[str, str], title: str, notes: Sequence[str]
) -> Table:
    header = ["Corpus", "Method"]
    header += [cell for name in columns.values() for cell in (name, "Paper", "Diff")]
    rows: list[list[Cell]] = [
        [record["corpus"], record["method"] + _MARKS.get(record["method"], "")]
        + [cell for key in columns for cell in _compared(record, key)]
        for record in filter(_was_run, records)
    ]
    for corpus in dict.fromkeys(record["corpus"] for record in records if not _was_run(record)):
        rows.append([corpus, "not run", *[None] * (len(header) - 2)])
    return Table(header, rows, title=title, notes=notes)


def _wide(number: int, records: Sequence[Record]) -> Table:
    names = ["corpus"] if number == 1 else ["corpus", "method"]
    keys = {1: tuple(_STATISTICS), 2: NINE, 3: NINE[:3]}[number]
    compared = [cell for key in keys for cell in (key, f"{key}_published", f"{key}_difference")]
    rows = [
        [record[name] for name in names]
        + [cell for key in keys for cell in _compared(record, key)]
        + [record["note"]]
        for record in records
    ]
    return Table([*names, *compared, "note"], rows)


def _compared(record: Record, key: str) -> list[Cell]:
    """Return our value, the paper's and their difference."""

    def cell(value: float | None, *, signed: bool = False) -> Cell:
        if value is None:
            return None
        if key in NINE:
            return Percent(value, signed=signed)
        digits = {"mean_labels": 2, "documents_per_label_set": 2}.get(key, 0)
        return Number(value, digits=digits, signed=signed and value != 0)

    published, difference = record["published"] or {}, record["difference"] or {}
    return [cell(record[key]), cell(published.get(key)), cell(difference.get(key), signed=True)]


def _notes(records: Sequence[Record]) -> list[str]:
    notes = [
        f"{_MARKS[record['method']]} {record['method']} {record['note']}."
        if _was_run(record)
        else f"{record['corpus']} is {record['note']}."
        for record in records
        if record["note"]
    ]
    return list(dict.fromkeys(notes))


def _was_run(record: Record) -> bool:
    return record.get("micro_f1", record.get("documents")) is not None
