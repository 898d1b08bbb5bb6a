"""Conversions of a record's values: from other libraries' types, and to text and fields."""

import json
import re
import sys
from collections.abc import Mapping, Sequence, Set
from datetime import date, datetime
from typing import Any, TypeVar

import numpy as np

from mlf.errors import DataError
from mlf.io.flags import as_flag

NUMBER = re.compile(r"\s*[-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?\s*")
# A comma that may as well group thousands as be a decimal point.
THOUSANDS = re.compile(r"\s*[-+]?[1-9]\d{0,2},\d{3}\s*")
# Hugging Face's class number for a hidden label, as in the test split of a benchmark.
_HIDDEN_CLASS = -1

Value = TypeVar("Value")


class TypedCell(str):
    """A number, date or bool as the text that shows it, such as "007", with its value."""

    __slots__ = ("number_format", "value")
    value: Any
    # Excel's code for how the value is shown.
    number_format: str

    def __new__(cls, shown: str, value: Any = None, number_format: str = "General") -> "TypedCell":
        cell = super().__new__(cls, shown)
        cell.value, cell.number_format = value, number_format
        return cell


def value_of(cell: Any) -> Any:
    """Return a workbook's number as a number, and any other cell as it is."""
    return cell.value if isinstance(cell, TypedCell) and type(cell.value) in (int, float) else cell


def cell_text(value: Any) -> str:
    """Return a value as a table would show it."""
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return "" if value is None else str(value)


def as_text(value: Any, key: str, origin: str) -> str:
    """Return a value as a document's text. A list of strings is joined by spaces."""
    if isinstance(value, list) and all(isinstance(part, str) for part in value):
        return " ".join(value)
    if isinstance(value, dict | list):
        inner = next(iter(value), None) if isinstance(value, dict) else None
        hint = f"; name a key inside it, as in --text-column {key}.{inner}" if inner else ""
        raise DataError(f"{origin}: {key!r} is not text{hint}")
    return "" if value is None or value != value else str(value)  # pandas writes NaN for None.


def as_fields(values: Mapping[str, Any], origin: str) -> dict[str, str | float] | None:
    """Return feature values. A list becomes one category a line, and a blank is left out."""
    fields: dict[str, str | float] = {}
    for name, value in values.items():
        if type(value) in (int, float):
            if abs(value) <= sys.float_info.max:  # Neither infinite nor NaN.
                fields[name] = float(value)
            continue
        items = value if isinstance(value, list) else [value]
        if any(isinstance(item, dict | list) for item in items):
            raise DataError(
                f"{origin}: {name!r} is neither a category nor a number; give --feature-column a "
                "column or key that holds plain values"
            )
        names = (str(item).strip() for item in items if item is not None)
        if joined := "\n".join(filter(None, names)):
            fields[name] = without_surrogates(joined)
    return fields or None


def without_surrogates(text: str) -> str:
    """Replace lone surrogates, which can be neither saved nor printed."""
    return text.encode(errors="replace").decode()


def remember(cache: dict[Any, Value], key: Any, value: Value, max_size: int = 256) -> Value:
    """Add to a bounded cache, and return `value`.

    `lru_cache` on a method would make a reference cycle for each file, and the garbage collector
    is paused while a corpus is read.
    """
    if len(cache) >= max_size:
        cache.clear()
    cache[key] = value
    return value


def is_frame(data: Any) -> bool:
    """Return whether `data` is a table of pandas, Polars, Arrow or Hugging Face, or a mapping."""
    if isinstance(data, Mapping) or hasattr(type(data), "collect"):
        return True
    return hasattr(data, "columns") or (hasattr(data, "column_names") and hasattr(data, "__len__"))


def is_missing(value: Any) -> bool:
    """Return whether `value` is None, NaN or pandas' NA."""
    return plain(value) is None or type(value).__name__ == "NAType"


def plain(value: Any) -> Any:
    """Convert arrays, sets, tuples, mappings and NaN to JSON's types."""
    if type(value) is str:
        return value
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, Set | list | tuple):
        return list(map(plain, value))
    if isinstance(value, Mapping):
        return {plain(key): plain(inner) for key, inner in value.items()}
    return None if isinstance(value, float) and value != value else value


def as_cell(value: Any, classes: Sequence[str] | None = None) -> Any:
    """Convert a value of a frame or a Parquet file. `classes` name Hugging Face's class numbers."""
    if classes:
        return _class_names(value, classes)
    if value is None or value != value:
        return None
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, date):
        has_time = isinstance(value, datetime)
        return TypedCell(str(value), value, "yyyy-mm-dd hh:mm:ss" if has_time else "yyyy-mm-dd")
    return value if isinstance(value, list | dict | int | float) else str(value)


def _class_names(value: Any, classes: Sequence[str]) -> Any:
    numbers = value if isinstance(value, list) else [value]
    if None in numbers or _HIDDEN_CLASS in numbers:
        return None
    if not all(type(number) is int and 0 <= number < len(classes) for number in numbers):
        raise ValueError(f"no class name for {str(value)[:40]}")
    names = [classes[number] for number in numbers]
    # In a list, a name is never split at its commas. But "yes" and "no" must stay flags.
    is_flag = not isinstance(value, list) and as_flag(names[0]) is not None
    return names[0] if is_flag else names
