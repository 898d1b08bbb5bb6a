"""A cell or a JSON value to its labels, as they are written."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeAlias

from mlf.data.document import Document
from mlf.data.schema import LabelStyle
from mlf.errors import ConfigError, DataError
from mlf.io.flags import SHEET_ERRORS, Flags, TwoNegativesError, filler_key, whole_number
from mlf.io.labels.notation import BARE_NAMES, cell_value, could_be_flags, unbracketed
from mlf.io.labels.separators import (
    PATH_SEPARATOR,
    separator_pattern,
    split,
    split_as_tool,
    unescaped,
    with_endings,
)
from mlf.io.options import ReadOptions
from mlf.io.values import remember, without_surrogates

# A document's labels, or None if all are unknown; and the single labels that are unknown.
Parsed: TypeAlias = tuple[tuple[str, ...] | None, tuple[str, ...]]

_SEPARATOR_NAMES = {"\\t": "\t", "tab": "\t", "\\n": "\n", "space": " "}
UNREADABLE = (TypeError, ValueError, RecursionError, SyntaxError, MemoryError)
_PLAIN = LabelStyle()


class _Blank(tuple[str, ...]):
    pass


# The labels of a document whose label cell is blank. `--blank-labels` says what that means.
BLANK = _Blank()
BLANK_READINGS = {
    "--blank-labels unknown": "if nobody has labelled these documents yet",
    "--blank-labels none": "if they have no label",
}


class LabelParser:
    """Parses the labels of one column. Unless `strict`, labels that cannot be read are unknown.

    Names that stand beside label ids are added to `label_names`.
    """

    def __init__(
        self,
        options: ReadOptions,
        style: LabelStyle = _PLAIN,
        *,
        strict: bool,
        label_names: dict[str, str] | None = None,
    ) -> None:
        self.label_names = {} if label_names is None else label_names
        self._options, self._style, self._strict = options, style, strict
        self._flags = Flags(options.unknown_flag)
        self._fillers = frozenset(style.fillers)
        # Most cells are bare names between separators, and take a shorter path.
        is_special = style.by_spaces or style.separator or style.name_endings or style.whole_numbers
        is_given = options.label_separator or options.label_pattern
        self._separator = None if is_special or is_given else separator_pattern(style.in_names)
        # A stream must stay small, but a corpus is held in memory anyway.
        self._max_cached = 1 << 17 if strict else 1 << 12
        self._cache: dict[str, Parsed] = {}

    def parse(self, value: Any, origin: str) -> Parsed:
        try:
            if isinstance(value, str):
                cached = self._cache.get(value)
                return cached or remember(
                    self._cache, value, self._parse_cell(value), self._max_cached
                )
            return self._parse_value(value)
        except UNREADABLE as error:
            if not self._strict:
                return None, ()
            if isinstance(error, TwoNegativesError):
                raise ConfigError(f"{origin}: {error}") from None
            raise DataError(
                f"{origin}: cannot read the labels {str(value)[:60]!r}; "
                'write them as a, b or as ["a", "b"]'
            ) from None

    def parse_path(self, steps: Iterable[Any], origin: str) -> Parsed:
        """Read a value for each level of a taxonomy, from the top, as one label."""
        names = []
        for step in steps:
            if isinstance(step, list | dict):
                raise DataError(
                    f"{origin}: --label-levels needs one name in each column, but this row has a "
                    "list; correct the row, or leave the option out"
                )
            if step is not None and step == step and (name := str(step).strip()):
                names.append(name.removesuffix(".0") if isinstance(step, float) else name)
        if any(name == "?" or name.casefold() in SHEET_ERRORS for name in names):
            return None, ()
        return self.parse([PATH_SEPARATOR.join(names)], origin)

    def set_answers(self, document: Document, answers: Mapping[Any, Any]) -> None:
        """Label a document by a flag for each label that was asked about. The rest are unknown."""
        labels, unknown = self.parse(dict(answers), document.origin) if answers else (None, ())
        if labels is not None:
            asked = self.parse(dict.fromkeys(answers, True), document.origin)[0] or ()
            document.labels, document.unknown = labels, unknown
            document.rejected = without(asked, labels + unknown)

    def value_in(self, cell: str) -> Any:
        """Return the list or object that a cell spells, or the cell if it cannot be read."""
        with suppress(*UNREADABLE):
            return cell_value(cell.strip(), self._split)
        return cell

    def _parse_cell(self, cell: str) -> Parsed:
        if not (cell := cell.strip()) or filler_key(cell) in self._fillers:
            return BLANK, ()
        if self._separator and BARE_NAMES.fullmatch(cell):
            return tuple(filter(None, map(str.strip, self._separator.split(cell)))), ()
        if self._style.whole_numbers:
            cell = re.sub(r"[0-9.]+", lambda number: whole_number(number[0]), cell)
        words = cell.split() if self._style.by_spaces else []
        if len(words) > 1 and not set(words) <= {"0", "1"}:
            return as_labels(list(map(unbracketed, words))), ()
        return self._parse_value(cell_value(cell, self._split))

    def _split(self, cell: str) -> list[str]:
        if separator := self._options.label_separator:
            separator = _SEPARATOR_NAMES.get(separator, separator)
            return cell.split(None if separator == " " else separator)
        if self._options.label_pattern:
            return [cell]
        if self._style.separator:
            return split_as_tool(cell, self._style.separator)
        names = with_endings(split(cell, self._style.in_names), self._style.name_endings)
        return list(map(unescaped, names))

    def _parse_value(self, value: Any) -> Parsed:
        if type(value) is list and (labels := _if_all_strings(value)) is not None:
            return tuple(filter(None, labels)) if "" in labels else labels, ()
        if value is None or value != value:  # pandas writes NaN for None.
            return None, ()
        if could_be_flags(value):
            # A list of label numbers has no repeats, so three of 0 and 1 must be flags.
            are_numbers = len(value) == 2 and all(type(n) is int and n >= 0 for n in value)
            if self._style.as_flags or not are_numbers:
                return self._parse_flags(dict(enumerate(value)))
            if value[0] == value[1]:
                raise ValueError("two flags, which other rows cannot tell from two numbers")
        if isinstance(value, dict) and (nodes := graphql_nodes(value)) is not None:
            value = nodes
        if isinstance(value, dict) and _choices_in(value) is None and "uri" not in value:
            return self._parse_flags(value)
        items = value if isinstance(value, list) else [value]
        if dict in map(type, items):
            items = [label for item in items for label in self._labels_in(item)]
        return as_labels(items), ()

    def _parse_flags(self, flags: dict[Any, Any]) -> Parsed:
        answers = {name: self._flags[flag] for name, flag in flags.items()}
        if set(answers.values()) == {None}:
            return None, ()
        labels = as_labels([name for name, answer in answers.items() if answer])
        return labels, as_labels([name for name, answer in answers.items() if answer is None])

    def _labels_in(self, item: Any) -> list[Any]:
        """Unwrap Label Studio's choices and paths, Annif's subjects, and objects with a name."""
        if not isinstance(item, dict):
            return [item]
        if (paths := _choices_in(item)) is not None:
            return [PATH_SEPARATOR.join(path) if type(path) is list else path for path in paths]
        if isinstance(uri := item.get("uri"), str):
            uri = unbracketed(uri)
            add_label_name(self.label_names, uri, item.get("label") or item.get("name"))
            return [uri]
        # Beside a score or a span, "label" need not be true of the document.
        is_plain = item.keys() <= {"id", "label", "uri"}
        return [item.get("label") if is_plain else item.get("name")]


def graphql_nodes(connection: dict[Any, Any]) -> list[Any] | None:
    """Return the items of GraphQL's {"nodes": [...]} or {"edges": [{"node": ...}]}."""
    items = connection.get("nodes", connection.get("edges"))
    if not isinstance(items, list):
        return None
    return [item.get("node", item) if isinstance(item, dict) else item for item in items]


def _choices_in(item: dict[Any, Any]) -> list[Any] | None:
    choices = item.get("choices", item.get("taxonomy"))
    return choices if isinstance(choices, list) else None


def as_labels(items: Sequence[Any]) -> tuple[str, ...]:
    """Return strings and whole numbers as labels, without blanks. Anything else is an error."""
    labels = _if_all_strings(items) or _if_all_strings(list(map(_as_label, items)))
    return tuple(filter(str.strip, labels or ()))


def _if_all_strings(items: Sequence[Any]) -> tuple[str, ...] | None:
    try:
        "".join(items).encode()  # Refuses lone surrogates, which cannot be saved.
    except TypeError:
        return None
    return tuple(items)


def _as_label(item: Any) -> str:
    if isinstance(item, float) and item.is_integer():
        item = int(item)
    if not isinstance(item, str) and type(item) is not int:
        raise TypeError("not a name")
    return str(item)


def add_label_name(label_names: dict[str, str], id: Any, name: Any) -> None:
    if isinstance(name, str) and name.strip() and name != id:
        label_names.setdefault(str(id), without_surrogates(name.strip()))


def pooled(parts: Iterable[Parsed]) -> Parsed:
    """Join what several columns say of one document. If one is unknown, the whole is."""
    labels: tuple[str, ...] = ()
    unknown: tuple[str, ...] = ()
    for more_labels, more_unknown in parts:
        if more_labels is None:
            return None, ()
        labels, unknown = (*labels, *more_labels), unknown + more_unknown
    return labels, unknown


def without(names: Iterable[str], others: Iterable[str]) -> tuple[str, ...]:
    """Return the distinct `names` that are not among `others`, in order."""
    excluded = set(others)
    return tuple(name for name in dict.fromkeys(names) if name not in excluded)
