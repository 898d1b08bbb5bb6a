"""The records of `mlf compare` as tables."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, TypeAlias

from mlf.metrics import AVERAGES, F1_KEYS, NINE, Interval
from mlf.metrics.further import heading
from mlf.report.scores import bracketed, ceiling_note, percent
from mlf.report.tables import Cell, Number, Percent, Table, mark_best

Record: TypeAlias = Mapping[str, Any]

SIGNIFICANCE = 0.05

_LOWER_IS_BETTER = ("hamming_loss", "calibration_error")
_SHORT = {"f1": "F1", "precision": "P", "recall": "R"}
_DOCUMENTS = {"test": "test", "dev": "development", "out-of-fold": "cross-validated training"}


def scores_table(records: Sequence[Record], keys: Sequence[str] | None = None) -> Table:
    """A row for each record, with the best figures of each corpus marked."""
    keys = keys or metric_keys(records)
    timed = records[0]["seconds"] is not None
    rows: list[list[Cell]] = []
    for group in _by_corpus(records):
        columns = [_column(group, key) for key in keys]
        for record, *cells in zip(group, *columns, strict=True):
            seconds = [Number(record["seconds"], digits=1)] if timed else []
            rows.append([*_names(record, records), *cells, *seconds])
    notes = [note for group in _by_corpus(records) for note in _corpus_notes(group[0])]
    if records[0]["seeds"] > 1:
        notes.append(f"Mean ± standard deviation over {records[0]['seeds']} seeds.")
    if records[0]["zero_division"]:
        notes.append("An empty denominator scores 1.")
    if any(record["p_values"] for record in records):
        baselines = dict.fromkeys(record["baseline"] for record in records if record["baseline"])
        notes.append(
            f"† differs from {' or '.join(baselines)} at p < {SIGNIFICANCE} "
            "(paired randomisation test, Holm's correction)."
        )
    if timed:
        notes.append("Seconds: one fit with its tuning and base models, without the features.")
    header = [*_name_headings(records), *map(_heading, keys), *["Seconds"] * timed]
    return Table(header, rows, title="Scores in percent", notes=notes)


def tests_table(records: Sequence[Record]) -> Table:
    header = _name_headings(records)
    for average in AVERAGES:
        header += [f"{average.capitalize()} F1", "Gain", "p"]
    rows = []
    for record in records:
        row = _names(record, records)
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
    return Table(header, rows, title=title)


def flat_table(records: Sequence[Record]) -> Table:
    """All figures in one table, named by their JSON keys, for CSV."""
    keys = metric_keys(records)

    def cells(record: Record) -> dict[str, Cell]:
        row: dict[str, Cell] = {key: record[key] for key in ("corpus", "method")}
        row |= {key: percent(key, record[key]) if key in record else None for key in keys}
        row |= {key: record[key] for key in ("split", "seconds", "baseline")}
        row |= {f"{key}_std": percent(key, value) for key, value in (record["std"] or {}).items()}
        for key in F1_KEYS:
            row[f"{key}_low"], row[f"{key}_high"] = map(Percent, record["intervals"][key])
            tested = record["p_values"]
            row[f"{key}_p"] = Number(tested[key], digits=5) if tested else None
        return row

    rows = list(map(cells, records))
    header = list(dict.fromkeys(name for row in rows for name in row))
    return Table(header, [[row.get(name) for name in header] for row in rows])


def metric_keys(records: Sequence[Record]) -> list[str]:
    """A record's metrics stand between its method and its target."""
    spans = (list(record)[2 : list(record).index("target")] for record in records)
    return list(dict.fromkeys(key for span in spans for key in span))


def _column(group: Sequence[Record], key: str) -> list[Cell]:
    def cell(record: Record, sign: int = 1) -> Percent | None:
        if key not in record:
            return None
        differs = (record["p_values"] or {}).get(key, 1) < SIGNIFICANCE
        return percent(key, sign * record[key], (record["std"] or {}).get(key), "†" * differs)

    cells = list(map(cell, group))
    if len(group) == 1:
        return list(cells)
    sign = -1 if key in _LOWER_IS_BETTER else 1
    marked = mark_best([[cell(record, sign)] for record in group], [0])
    return [
        own and replace(own, best=isinstance(other, Number) and other.best)
        for own, (other,) in zip(cells, marked, strict=True)
    ]


def _corpus_notes(record: Record) -> list[str]:
    note = f"{record['corpus']}: {record['documents']} {_DOCUMENTS[record['split']]} documents."
    if record["unseen_labels"]:
        note += f" {record['unseen_labels']} label(s) never seen in training count as missed."
    if record["labeling_f1_ceiling"] < 1:
        note += f" {ceiling_note(record['labeling_f1_ceiling'], 'compare')}"
    return [note]


def _by_corpus(records: Sequence[Record]) -> list[list[Record]]:
    return [list(group) for _, group in groupby(records, lambda record: record["corpus"])]


def _name_headings(records: Sequence[Record]) -> list[str]:
    return ["Method"] if records[0]["corpus"] == records[-1]["corpus"] else ["Corpus", "Method"]


def _names(record: Record, records: Sequence[Record]) -> list[Cell]:
    return [record[name.lower()] for name in _name_headings(records)]


def _heading(key: str) -> str:
    average, _, name = key.partition("_")
    return f"{average.capitalize()} {_SHORT[name]}" if key in NINE else heading(key)
