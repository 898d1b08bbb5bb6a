"""The records of `mlf compare` as tables."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, TypeAlias

from mlf.io.writers.tables import Cell, Number, Percent, Table, mark_best
from mlf.metrics import AVERAGES, F1_KEYS, NINE, Interval
from mlf.metrics.by_name import heading, is_a_loss
from mlf.workflows.report.scores import bracketed, ceiling_notes, percent

Record: TypeAlias = Mapping[str, Any]

SIGNIFICANCE = 0.05

_SWEEP_KEYS = ("sweep", "param_", "chosen")
_BALANCED = "the mean of micro, macro and labeling F1"
_SHORT = {"f1": "F1", "precision": "P", "recall": "R"}
_DOCUMENTS = {
    "test": "test documents",
    "dev": "development documents",
    "out-of-fold": "training documents, by cross-validation",
}


def scores_table(records: Sequence[Record], keys: Sequence[str] | None = None) -> Table:
    """Return the metrics of each record, with the best of each corpus and training size marked."""
    keys = keys or metric_keys(records)
    names = _name_columns(records)
    first = records[0]
    is_timed = first["seconds"] is not None
    rows: list[list[Cell]] = []
    for group in _groups(records):
        columns = [_column(group, key) for key in keys]
        if is_timed:
            columns.append([_seconds(record["seconds"]) for record in group])
        for record, *cells in zip(group, *columns, strict=True):
            rows.append([*(record[key] for key in names.values()), *cells])
    by_corpus = groupby(records, lambda record: record["corpus"])
    notes = [_corpus_note(next(group), keys) for _, group in by_corpus]
    if first["seeds"] > 1:
        notes.append(f"Mean ± standard deviation over {first['seeds']} seeds.")
    if first["zero_division"]:
        notes.append("A metric whose denominator is 0 counts as 1.")
    if first["count_no_label"]:
        notes.append("Having no label is scored as one more label.")
    if baselines := dict.fromkeys(record["baseline"] for record in records if record["baseline"]):
        notes.append(
            f"† marks a significant difference from {' or '.join(baselines)} "
            f"(p < {SIGNIFICANCE}, paired randomisation test with Holm's correction)."
        )
    if targets := dict.fromkeys(record["target"] for record in records if "chosen" in record):
        metric = " or ".join(f"{x} F1" if x in AVERAGES else _BALANCED for x in targets)
        notes.append(
            f"A row marked (best) has the hyperparameters that maximise {metric} in "
            "cross-validation on the training documents, or on the development split if given."
        )
    header = [*names, *map(column_heading, keys)]
    if is_timed:
        header.append("Seconds")
        notes.append(
            "Seconds is the time to train once, with tuning and base learners but without "
            "computing the features."
        )
    return Table(
        header, rows, title="Scores in percent", notes=notes, label=_label("scores", records)
    )


def tests_table(records: Sequence[Record]) -> Table:
    """Return each record's F1 scores with their intervals, gains and p-values."""
    names = _name_columns(records)
    header = list(names)
    for average in AVERAGES:
        header += [f"{average.capitalize()} F1", "Gain", "p"]
    rows = []
    for record in records:
        row: list[Cell] = [record[key] for key in names.values()]
        for key in F1_KEYS:
            row.append(Percent(record[key], mark=bracketed(Interval(*record["intervals"][key]))))
            if record["p_values"]:
                # Rounded up, so that no p-value reads as 0.
                p_value = Number(max(record["p_values"][key], 0.001), digits=3)
                row += [Percent(record["gains"][key], signed=True), p_value]
            else:
                row += [None, None]
        rows.append(row)
    title = "95% bootstrap intervals, and gains over the baseline with Holm-adjusted p-values"
    return Table(header, rows, title=title, label=_label("tests", records))


def flat_table(records: Sequence[Record]) -> Table:
    """Return all metrics and tests in one table for CSV, with the JSON keys as its header."""
    keys = metric_keys(records)
    sweep_keys = [key for record in records for key in record if key.startswith(_SWEEP_KEYS)]

    def cells(record: Record) -> dict[str, Cell]:
        row: dict[str, Cell] = {key: record[key] for key in ("corpus", "method")}
        row |= {key: str(record.get(key, "")) for key in sweep_keys}
        row |= {key: percent(key, record[key]) if key in record else None for key in keys}
        row |= {key: record[key] for key in ("split", "seconds", "baseline")}
        row |= {"train_documents": record["train_documents"]} if _has_sizes(records) else {}
        row |= {f"{key}_std": percent(key, value) for key, value in (record["std"] or {}).items()}
        for key in F1_KEYS:
            row[f"{key}_low"], row[f"{key}_high"] = map(Percent, record["intervals"][key])
            p_values = record["p_values"]
            row[f"{key}_p"] = Number(p_values[key], digits=5) if p_values else None
        return row

    rows = list(map(cells, records))
    header = list(dict.fromkeys(name for row in rows for name in row))
    return Table(header, [[row.get(name) for name in header] for row in rows])


def metric_keys(records: Sequence[Record]) -> list[str]:
    """Return the keys of the metrics, which lie between a record's method and its target."""
    spans = (list(record)[2 : list(record).index("target")] for record in records)
    return list(dict.fromkeys(key for span in spans for key in span))


def _column(group: Sequence[Record], key: str) -> list[Cell]:
    """Return one metric's cells, with the best marked: the highest score or the lowest loss."""

    def cell(record: Record, sign: int = 1) -> Number | None:
        if key not in record:
            return None
        differs = (record["p_values"] or {}).get(key, 1) < SIGNIFICANCE
        return percent(
            key, sign * record[key], (record["std"] or {}).get(key), "†" if differs else ""
        )

    cells = list(map(cell, group))
    if len(group) == 1:
        return list(cells)
    sign = -1 if is_a_loss(key) else 1
    marked = mark_best([[cell(record, sign)] for record in group], [0])
    return [
        number and replace(number, best=isinstance(signed, Number) and signed.best)
        for number, (signed,) in zip(cells, marked, strict=True)
    ]


def _seconds(value: float | None) -> Cell:
    return None if value is None else Number(value, digits=1)


def _label(kind: str, records: Sequence[Record]) -> str:
    return " ".join([kind, *dict.fromkeys(record["corpus"] for record in records)])


def _corpus_note(record: Record, keys: Sequence[str]) -> str:
    documents = f"{record['documents']} {_DOCUMENTS[record['split']]}"
    note = f"Corpus {record['corpus']}: scored on {documents}."
    if record["unseen_labels"]:
        note += (
            f" {record['unseen_labels']} label(s) have no training document and count as missed."
        )
    ceiling = ceiling_notes(record["labeling_f1_ceiling"]) if "labeling_f1" in keys else []
    return " ".join([note, *ceiling])


def _groups(records: Sequence[Record]) -> list[list[Record]]:
    """Group by corpus and training size. An external tool's row joins the group before it."""
    groups: list[list[Record]] = []
    for record in records:
        first = groups[-1][0] if groups else {}
        is_same_size = record["train_documents"] in (None, first.get("train_documents"))
        if record["corpus"] == first.get("corpus") and is_same_size:
            groups[-1].append(record)
        else:
            groups.append([record])
    return groups


def _has_sizes(records: Sequence[Record]) -> bool:
    return any(record["train_size"] for record in records)


def _name_columns(records: Sequence[Record]) -> dict[str, str]:
    """Return the heading and the key of each column that identifies a row."""
    corpus = {"Corpus": "corpus"} if records[0]["corpus"] != records[-1]["corpus"] else {}
    size = {"Documents": "train_documents"} if _has_sizes(records) else {}
    return corpus | size | {"Method": "method"}


def column_heading(key: str) -> str:
    average, _, name = key.partition("_")
    return f"{average.capitalize()} {_SHORT[name]}" if key in NINE else heading(key)
