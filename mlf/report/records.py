"""Predictions as lines of JSON, CSV or TSV."""

import csv
import io
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from mlf.model.model import Prediction
from mlf.report.escape import escape_csv, escape_json, escape_terminal

_OWN_COLUMNS = Prediction._fields
_as_json = json.JSONEncoder(ensure_ascii=False).encode


class Records:
    """Lays out a record per document: its prediction, then the input's columns in `kept`."""

    def __init__(self, format: str, kept: Sequence[str] = (), *, on_terminal: bool = False) -> None:
        self._delimiter = {"csv": ",", "tsv": "\t"}.get(format)
        self._on_terminal = on_terminal
        self._kept = kept
        self._columns = list(_OWN_COLUMNS)
        for name in kept:
            while name.casefold() in _OWN_COLUMNS or name in self._columns:
                name = f"input_{name}"
            self._columns.append(name)

    def header(self) -> str:
        return self._row(self._columns) if self._delimiter else ""

    def lines(
        self, predictions: Sequence[Prediction], kept: Iterable[Mapping[str, Any] | None]
    ) -> str:
        rows = (
            (*prediction, *[cells[name] for name in self._kept]) if cells else prediction
            for prediction, cells in zip(predictions, kept, strict=True)
        )
        if self._delimiter:
            return "".join(map(self._row, rows))
        objects = (dict(zip(self._columns, row, strict=True)) for row in rows)
        return "".join([escape_json(_as_json(record)) + "\n" for record in objects])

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
