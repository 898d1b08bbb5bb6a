"""Values that have a type, as JSON, Parquet and workbooks hold them, to text and fields."""

import math
import sys
from collections.abc import Mapping, Set
from typing import Any

import numpy as np

from mlf.errors import DataError

# spaCy's key for a flag per label, where a label that is left out is unknown.
SPACY_KEY = "cats"


class Typed(str):
    """A cell as it is shown, with the number, list or null that the file holds for it."""

    value: Any

    def __new__(cls, shown: str, value: Any) -> "Typed":
        cell = super().__new__(cls, shown)
        cell.value = value
        return cell


def value_of(cell: str) -> Any:
    return cell.value if isinstance(cell, Typed) else cell


def as_text(value: Any, key: str, origin: str) -> str:
    if isinstance(value, list) and all(isinstance(part, str) for part in value):
        return " ".join(value)
    if isinstance(value, dict | list):
        inner = next(iter(value), None) if isinstance(value, dict) else None
        hint = f"; name a key inside it, as in --text-column {key}.{inner}" if inner else ""
        raise DataError(f"{origin}: {key!r} is not text{hint}")
    return "" if value is None or value != value else str(value)  # pandas writes NaN for none


def as_fields(values: Mapping[str, Any], origin: str) -> dict[str, str | float] | None:
    """Numbers stay numbers. A list becomes a category on each line, and a blank is left out."""
    fields: dict[str, str | float] = {}
    for name, value in values.items():
        if type(value) in (int, float):
            if abs(value) <= sys.float_info.max and not math.isnan(value):
                fields[name] = float(value)
            continue
        items = value if isinstance(value, list) else [value]
        if any(isinstance(item, dict | list) for item in items):
            raise DataError(f"{origin}: {name!r} is neither a category nor a number")
        names = (str(item).strip() for item in items if item is not None)
        if joined := "\n".join(filter(None, names)):
            fields[name] = joined.encode(errors="replace").decode()  # no lone surrogates
    return fields or None


def is_frame(data: Any) -> bool:
    """Whether `frames.Frame` takes it."""
    if isinstance(data, Mapping) or hasattr(type(data), "collect"):
        return True
    return hasattr(data, "columns") or (hasattr(data, "column_names") and hasattr(data, "__len__"))


def plain(value: Any) -> Any:
    """Return a value as JSON would hold it."""
    if type(value) is str:
        return value
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, Set | list | tuple):
        return list(map(plain, value))
    if isinstance(value, Mapping):
        return {plain(key): plain(inner) for key, inner in value.items()}
    return None if isinstance(value, float) and value != value else value
