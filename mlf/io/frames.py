"""Tables in memory: pandas, Polars, Arrow, Hugging Face, or a mapping of columns.

None of those libraries is imported. Each is recognised by a method that only it has.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from mlf.errors import DataError
from mlf.io.records import Records, json_objects, typed_table
from mlf.io.settings import Settings
from mlf.io.values import as_cell, is_frame, plain


class Frame:
    """A table's columns as lists of plain values. `table` may also be a list of mappings."""

    def __init__(self, name: str, table: Any) -> None:
        self._name = name
        # The index of a pandas frame, if it has no repeats.
        self.index: list[Any] = []
        if hasattr(table, "iloc"):
            self.index = table.index.tolist() if table.index.is_unique else []
            levels = [x for x in table.index.names if x is not None and x not in table.columns]
            named = [*table.items(), *((x, table.index.get_level_values(x)) for x in levels)]
            columns = [(key, np.where(x.isna(), None, x.astype(object))) for key, x in named]
        else:
            columns = list(_by_column(table).items())
        self._names = [str(key) for key, _ in columns]
        are_columns = all(hasattr(x, "__len__") and not isinstance(x, str) for _, x in columns)
        if not are_columns or len({len(x) for _, x in columns}) > 1:
            raise DataError(
                f"{name}: each value of the mapping must be a column, and all columns must have "
                "the same length"
            )
        self._values = [_restore_integers(list(map(plain, values))) for _, values in columns]
        features = getattr(table, "features", None) if hasattr(table, "column_names") else None
        types = [(features or {}).get(key) for key in self._names]
        # The names of Hugging Face's ClassLabel, or of a list of them.
        self._classes = [getattr(getattr(x, "feature", x), "names", None) for x in types]

    @property
    def columns(self) -> dict[str, list[Any]]:
        return dict(zip(self._names, self._values, strict=True))

    def records(self, settings: Settings) -> Records:
        """Return the rows as documents' records; as JSON objects if an option names a path."""
        options = settings.options
        named = [*options.text_column, *options.label_column, *settings.trained.text]
        if any("." in name and name not in self._names for name in named):
            rows = zip(*self._values, strict=True)
            objects = (dict(zip(self._names, row, strict=True)) for row in rows)
            return json_objects("jsonl", self._name, enumerate(objects, 1), settings)
        # A frame without a list may come from a CSV file, whose blank cells became nulls.
        has_lists = any({list, dict} & set(map(type, values)) for values in self._values)
        cells = self._rows(null=None if has_lists else "")
        return typed_table("frame", self._name, self._names, cells, settings)

    def records_with_index(self, settings: Settings) -> Records:
        """Return a table of scores or concepts. An index other than 0, 1, ... is a column."""
        names, rows = self._names, self._rows(null="")
        if self.index != list(range(len(self.index))):
            names = ["#", *names]
            rows = ([str(id), *row] for id, row in zip(self.index, rows, strict=True))
        return typed_table("csv", self._name, names, rows, settings)

    def _rows(self, null: str | None) -> Iterator[list[Any]]:
        def cell(value: Any, classes: list[str] | None) -> Any:
            if value is None and not classes:
                return null
            return value if type(value) is str and not classes else as_cell(value, classes)

        for number, row in enumerate(zip(*self._values, strict=True), 1):
            try:
                yield list(map(cell, row, self._classes))
            except (ValueError, TypeError) as error:
                raise DataError(f"{self._name}:{number}: {error}") from None


def _by_column(table: Any) -> Mapping[Any, Any]:
    if not is_frame(table):
        keys = dict.fromkeys(key for record in table for key in record)
        return {key: [record.get(key) for record in table] for key in keys}
    table = table.collect() if hasattr(table, "collect") else table
    if isinstance(table, Mapping):
        return table
    if hasattr(table, "to_pydict"):
        return table.to_pydict()
    return table.to_dict(as_series=False) if hasattr(table, "iter_rows") else table.to_dict()


def _restore_integers(values: list[Any]) -> list[Any]:
    """Undo pandas' conversion of a column of integers with a blank in it to floats."""
    are_whole = all(x is None or (type(x) is float and x.is_integer()) for x in values)
    return [x if x is None else int(x) for x in values] if are_whole and None in values else values
