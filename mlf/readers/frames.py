"""Tables in memory: pandas, Polars, Arrow, Hugging Face, or a mapping of columns.

None of those libraries is imported. Each is known by a method that only it has.
"""

import csv
import io
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np

from mlf.data.document import Document
from mlf.errors import DataError
from mlf.readers.columns import Columns
from mlf.readers.context import ReadContext
from mlf.readers.formats.jsonl import read_objects_or_export
from mlf.readers.formats.parquet import as_cell, class_cell
from mlf.readers.guard import guarded
from mlf.readers.tables.header import Row
from mlf.readers.tables.table import read_rows, sample_size
from mlf.readers.values import plain


class Frame:
    def __init__(self, name: str, table: Any) -> None:
        self._name = name
        # pandas' labels of the rows, where no two are alike.
        self._index: list[Any] = []
        if hasattr(table, "iloc"):
            self._index = table.index.tolist() if table.index.is_unique else []
            levels = [x for x in table.index.names if x is not None and x not in table.columns]
            named = [*table.items(), *((x, table.index.get_level_values(x)) for x in levels)]
            columns = [(key, np.where(x.isna(), None, x.astype(object))) for key, x in named]
        else:
            columns = list(_by_column(table).items())
        self._names = [str(key) for key, _ in columns]
        are_columns = all(hasattr(x, "__len__") and not isinstance(x, str) for _, x in columns)
        if not are_columns or len({len(x) for _, x in columns}) > 1:
            raise DataError(f"{name}: its values must be columns of one length")
        self._values = [_whole(list(map(plain, values))) for _, values in columns]
        features = getattr(table, "features", None) if hasattr(table, "column_names") else None
        own = [(features or {}).get(key) for key in self._names]
        # Hugging Face's ClassLabel, or a list of them.
        self._classes = [getattr(getattr(x, "feature", x), "names", None) for x in own]

    @property
    def columns(self) -> dict[str, list[Any]]:
        return dict(zip(self._names, self._values, strict=True))

    def documents(self, context: ReadContext) -> Iterator[Document]:
        """A row without an id has pandas' label, so that results join the frame again."""
        options, trained = context.options, context.trained
        asked = [*options.text_column, *options.label_column, *trained.trained_text]
        if any("." in name and name not in self._names for name in asked):  # such as data.body
            records = (
                dict(zip(self._names, x, strict=True)) for x in zip(*self._values, strict=True)
            )
            documents = read_objects_or_export(self._name, enumerate(records, 1), context)
        else:
            rows = map(Row, range(1, 2**62), self._rows())
            sample = list(islice(rows, sample_size(context)))
            documents = read_rows("frame", Columns(self._names, self._name), sample, rows, context)
        for document in documents:
            row = int(document.origin.rpartition(":")[2]) - 1
            if document.id == "" and self._index:
                own = self._index[row]
                document.id, document.numbered = own if type(own) is int else str(own), True
            elif context.layout and (ids := set(context.layout.id).intersection(self._names)):
                own = self._values[self._names.index(ids.pop())][row]
                document.id = own if type(own) is int else document.id
            yield document

    def as_csv(self) -> bytes:
        """For a table that holds no documents, such as scores or a vocabulary."""
        rows: list[Sequence[Any]] = [self._names, *self._rows()]
        if self._index not in ([], list(range(len(rows) - 1))):
            rows = [[str(id), *row] for id, row in zip(["", *self._index], rows, strict=True)]
        csv.writer(text := io.StringIO()).writerows(map(guarded, row) for row in rows)
        return text.getvalue().encode(errors="backslashreplace")

    def _rows(self) -> Iterator[list[str]]:
        # A frame without a list may come from a CSV file, whose blank cells became nulls.
        has_lists = any({list, dict} & set(map(type, values)) for values in self._values)

        def cell(value: Any, classes: list[str] | None) -> str:
            if classes:
                return class_cell(value, classes)
            if type(value) is str:
                return value
            return "" if value is None and not has_lists else as_cell(value)

        for number, row in enumerate(zip(*self._values, strict=True), 1):
            try:
                yield list(map(cell, row, self._classes))
            except (ValueError, TypeError) as error:
                raise DataError(f"{self._name}:{number}: {error}") from None


def _by_column(table: Any) -> Mapping[Any, Any]:
    table = table.collect() if hasattr(table, "collect") else table
    if isinstance(table, Mapping):
        return table
    if hasattr(table, "to_pydict"):
        return table.to_pydict()
    return table.to_dict(as_series=False) if hasattr(table, "iter_rows") else table.to_dict()


def _whole(values: list[Any]) -> list[Any]:
    """One blank makes pandas turn a column of whole numbers into floats."""
    are_whole = all(x is None or (type(x) is float and x.is_integer()) for x in values)
    return [x if x is None else int(x) for x in values] if are_whole and None in values else values
