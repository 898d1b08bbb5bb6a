"""Predictions as lines of JSON, CSV or TSV."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any

from mlf.model.model import Prediction
from mlf.report.escape import escape_csv, escape_json, escape_terminal

_OWN_COLUMNS = Prediction._fields
_NAMES = "names"
_DELIMITERS = {"csv": ",", "tsv": "\t"}
_LONGEST_CELL = 2**31 - 1
_as_json = json.JSONEncoder(ensure_ascii=False).encode


class Records:
    """Lays out a record per document: its prediction, any names, then the input's `kept`."""

    def __init__(
        self, format: str, kept: Sequence[str], names: Mapping[str, str], *, on_terminal: bool
    ) -> None:
        self._delimiter = _DELIMITERS.get(format)
        self._on_terminal = on_terminal
        self._kept = kept
        self._names = names
        self._columns = _columns(kept, bool(names))

    def header(self) -> str:
        return self._row(self._columns) if self._delimiter else ""

    def lines(
        self, predictions: Sequence[Prediction], kept: Iterable[Mapping[str, Any] | None]
    ) -> str:
        rows = (
            (*own, *[cells[name] for name in self._kept]) if cells else own
            for own, cells in zip(map(self._own_cells, predictions), kept, strict=True)
        )
        if self._delimiter:
            return "".join(map(self._row, rows))
        objects = (dict(zip(self._columns, row, strict=True)) for row in rows)
        return "".join([escape_json(_as_json(record)) + "\n" for record in objects])

    def _own_cells(self, prediction: Prediction) -> tuple[Any, ...]:
        if not self._names:
            return prediction
        return (*prediction, {label: self._names[label] for label in prediction.labels})

    def _row(self, values: Iterable[Any]) -> str:
        assert self._delimiter
        # The writer quotes a lone \r or \n only if its line terminator holds that character.
        csv.writer(line := io.StringIO(), delimiter=self._delimiter).writerow(
            map(self._cell, values)
        )
        # JSON input can spell half of a surrogate pair, which UTF-8 cannot.
        return line.getvalue()[:-2].encode(errors="backslashreplace").decode() + "\n"

    def _cell(self, value: Any) -> str:
        if not isinstance(value, str):
            return "" if value is None else escape_json(_as_json(value))
        return escape_csv(escape_terminal(value) if self._on_terminal else value)


def holds_only_records(path: Path, kept: Sequence[str]) -> bool:
    """Whether every line is a record, in any format, with no column beyond those of `kept`."""
    limit = csv.field_size_limit(_LONGEST_CELL)
    try:
        for has_names, delimiter in product((False, True), (None, *_DELIMITERS.values())):
            columns, keyed = _columns(kept, has_names), ("scores", *[_NAMES] * has_names)
            allowed = {*columns, *map(escape_csv, columns)}
            with (
                suppress(OSError, ValueError, KeyError, TypeError, RecursionError, csv.Error),
                path.open(encoding="utf-8-sig", newline="") as file,
            ):
                records = _rows(file, delimiter, keyed) if delimiter else map(json.loads, file)
                if all(_is_record(record, allowed, keyed) for record in records):
                    return True
        return False
    finally:
        csv.field_size_limit(limit)


def _columns(kept: Sequence[str], has_names: bool) -> list[str]:
    own = (*_OWN_COLUMNS, *[_NAMES] * has_names)
    columns = list(own)
    for name in kept:
        while name.casefold() in own or name in columns:
            name = f"input_{name}"
        columns.append(name)
    return columns


def _rows(lines: Iterable[str], delimiter: str, keyed: Sequence[str]) -> Iterator[dict[str, Any]]:
    rows = csv.reader(lines, delimiter=delimiter)
    header = next(rows, [])
    if tuple(header[: len(_OWN_COLUMNS)]) != _OWN_COLUMNS:
        raise ValueError("not the header of records")
    for row in rows:
        if row != header:  # `>>` repeats it.
            record = dict(zip(header, row, strict=True))
            yield record | {key: json.loads(record[key]) for key in ("labels", *keyed)}


def _is_record(record: Any, allowed: set[str], keyed: Sequence[str]) -> bool:
    """Labels that differ from those of the columns `keyed` by label are someone's corrections."""
    agree = (
        isinstance(record[key], dict) and list(record[key]) == record["labels"] for key in keyed
    )
    return all(agree) and set(record) <= allowed
