"""Labels as they are written, to label sets: split, matched, renamed and dropped."""

import ast
import json
import logging
import re
import unicodedata
import warnings
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from mlf.errors import DataError
from mlf.readers.label_names import read_label_names
from mlf.readers.options import ReadOptions, TrainedOptions

logger = logging.getLogger(__name__)

MISSING = frozenset({"", "?", "na", "n/a", "nan", "null", "#n/a"})

_USUAL_SEPARATORS = re.compile(r"[,;|\n，；、]")
_SEPARATOR_NAMES = {"\\t": "\t", "tab": "\t", "\\n": "\n", "space": " "}
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
# A list, tuple or set of quoted names, or NumPy's print of one, which has no commas.
_QUOTED_LIST = re.compile(rf"[\[({{]\s*(?:(?:{_QUOTED})[\s,]*)*[\])}}]")
# NumPy 2 prints a list's items as np.str_('oil') or np.int64(3).
_NUMPY_SCALAR = re.compile(rf"\b(?:np|numpy)\.\w+\(({_QUOTED}|[\w.]+)\)")
_WHOLE_NUMBER = re.compile(r"(?:0|[1-9][0-9]*)(?:\.0*)?|True|False")
_YES = ("1", "true", "yes", "y", "t", "x", "✓", "✔", "wahr", "vrai", "ja", "oui")
_NO = ("0", "false", "no", "n", "f", "falsch", "faux", "nein", "non")
_FLAGS = dict.fromkeys(_YES, True) | dict.fromkeys(_NO, False)
_SPELT_OUT = re.compile(r"\+?([01])(?:[.,]0+)?(?:e[+-]?0+)?")


def as_flag(cell: str) -> bool | None:
    """Return what a cell of a 0/1 column says, or None if it is no such cell."""
    if cell not in _FLAGS and len(cell) < 40:
        cell = unicodedata.normalize("NFKC", cell).strip().casefold()
        if number := _SPELT_OUT.fullmatch(cell):
            cell = number[1]
    return _FLAGS.get(cell)


class LabelShaper:
    """Applies the label options. Unless `strict`, labels that cannot be read are unknown."""

    def __init__(self, options: ReadOptions, *, strict: bool) -> None:
        trained = options if isinstance(options, TrainedOptions) else TrainedOptions()
        separator = options.label_separator
        self._strict = strict
        self._separator = separator and _SEPARATOR_NAMES.get(separator, separator)
        self._pattern = re.compile(options.label_pattern) if options.label_pattern else None
        self._dropped = frozenset(trained.dropped_labels)
        self.names = (
            read_label_names(options.label_names, options)
            if options.label_names
            else dict(trained.renamed_labels)
        )
        self._named = frozenset(self.names.values())
        self._unmatched: list[str] = []
        self._unnamed: list[str] = []
        self._shape = lru_cache(maxsize=1 << 16, typed=True)(self._shape_one)

    def shape(self, labels: Iterable[Any]) -> tuple[str, ...]:
        """Shape labels that are already apart. Without options, each stays exactly as typed."""
        shaped: dict[str, None] = {}
        for label in labels:
            shaped.update(self._shape(label))
        return tuple(shaped)

    def parse(self, value: Any, origin: str) -> tuple[str, ...] | None:
        """Read a table's cell or a JSON value. None stands for unknown labels."""
        try:
            if isinstance(value, str):
                value = self._split(value.strip())
            if isinstance(value, dict) and value.keys() == {"choices"}:  # Label Studio's
                value = value["choices"]
            if isinstance(value, list):
                return self.shape(value if value and type(value[0]) is str else _listed(value))
            if isinstance(value, dict):
                return self.shape(name for name, flag in value.items() if _is_set(flag))
            return None if value is None else self.shape([value])
        except (TypeError, ValueError, RecursionError, SyntaxError):
            if not self._strict:
                return None
            raise DataError(
                f"{origin}: cannot read the labels {str(value)[:60]!r}; "
                'write them as a, b or as ["a", "b"]'
            ) from None

    def warn(self) -> None:
        """Report the labels that the options did not fit."""
        for labels, what in (
            (self._unmatched, "--label-pattern matches nothing in %r, which gives no label"),
            (self._unnamed, "--label-names has no name for %r, which stays as it is"),
        ):
            if labels and self._strict:
                more = f" (and {len(labels) - 1:,} more)" if len(labels) > 1 else ""
                logger.warning(what + more, labels[0])

    def _split(self, cell: str) -> Any:
        if cell == "?":
            return None
        if cell.startswith(("[", "{")) and cell.endswith(("]", "}")):
            try:
                return json.loads(cell)
            except json.JSONDecodeError:
                cell = _NUMPY_SCALAR.sub(r"\1", cell)
        if re.fullmatch(r"(?:<[^<>]+>)+", cell):  # Stack Exchange's
            return cell[1:-1].split("><")
        if _QUOTED_LIST.fullmatch(cell):
            with warnings.catch_warnings(action="ignore"):  # of unknown escapes
                return [ast.literal_eval(name) for name in re.findall(_QUOTED, cell)]
        if re.match(r"""[\[{]\s*['"]""", cell):
            raise ValueError("a list that is cut short")
        if re.fullmatch(r"\[[^\[\]]*\]|\{[^{}]*\}", cell):
            cell = cell[1:-1]
            items = cell.replace(",", " ").split()
            if all(map(_WHOLE_NUMBER.fullmatch, items)):
                return list(map(ast.literal_eval, items))
        if self._separator:
            parts = cell.split(None if self._separator == " " else self._separator)
        else:
            parts = [cell] if self._pattern else _USUAL_SEPARATORS.split(cell)
        return [part.strip() for part in parts]

    def _shape_one(self, written: Any) -> dict[str, None]:
        if isinstance(written, float) and written.is_integer():
            written = int(written)
        if type(written) not in (str, int):
            raise TypeError("not a name")
        label = str(written)
        label.encode()  # A lone surrogate could be neither saved nor printed.
        labels = [label] if label.strip() else []
        if labels and self._pattern and label not in self._named:
            labels = [match[0].strip() for match in self._pattern.finditer(label) if match[0]]
            if not labels and self._strict:
                self._unmatched.append(label)
        if self.names:
            if self._strict:
                self._unnamed += [
                    code for code in labels if code not in self.names and code not in self._named
                ]
            labels = [self.names.get(code, code) for code in labels]
        return dict.fromkeys(name for name in labels if name and name not in self._dropped)


def _listed(values: list[Any]) -> list[Any]:
    """Return the labels of a list of 0/1 flags, of label numbers, or of objects with a name."""
    if len(values) > 1 and all(value in (0, 1) for value in values):
        # In a list of label numbers, none would come twice.
        if len(values) > 2 or any(type(value) is not int for value in values):
            return [position for position, flag in enumerate(values) if flag]
        if len(set(values)) < len(values):
            raise ValueError("two flags, which other rows cannot tell from two numbers")
    return [value.get("name") if isinstance(value, dict) else value for value in values]


def _is_set(flag: Any) -> bool:
    if flag not in (0, 1):
        raise ValueError("not 0 or 1")
    return bool(flag)
