"""Labels as they are written, to label sets: split, matched, renamed and dropped."""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any, NamedTuple, TypeAlias

from mlf.data.document import Document
from mlf.errors import ConfigError, DataError
from mlf.readers.flags import SHEET_ERRORS, Flags, TwoNoesError
from mlf.readers.label_names import read_label_names
from mlf.readers.notation import cell_value, could_be_flags, unbracketed
from mlf.readers.options import ReadOptions, TrainedOptions
from mlf.readers.separators import PATH_SEPARATOR, never_apart, separators_of, split

logger = logging.getLogger(__name__)

# A document's labels, or None if all are unknown; and those that alone are unknown.
Parsed: TypeAlias = tuple[tuple[str, ...] | None, tuple[str, ...]]
# The name and the first values of each column that lists labels.
Samples: TypeAlias = Sequence[tuple[str, Sequence[Any]]]

_SEPARATOR_NAMES = {"\\t": "\t", "tab": "\t", "\\n": "\n", "space": " "}
_UNREADABLE = (TypeError, ValueError, RecursionError, SyntaxError, MemoryError)


class Style(NamedTuple):
    """How one column writes its labels, which a single cell cannot tell."""

    # Whether [0, 1] is two flags, and not two numbers.
    as_flags: bool = False
    # The usual separators that are part of names here.
    in_names: str = ""
    by_spaces: bool = False


_PLAIN = Style()


class LabelShaper:
    """Applies the label options. Unless `strict`, labels that cannot be read are unknown."""

    def __init__(self, options: ReadOptions, *, strict: bool) -> None:
        trained = options if isinstance(options, TrainedOptions) else TrainedOptions()
        separator = options.label_separator
        self._strict = strict
        self._separator = separator and _SEPARATOR_NAMES.get(separator, separator)
        self._pattern = re.compile(options.label_pattern) if options.label_pattern else None
        self._dropped = frozenset(trained.dropped_labels)
        self._flags = Flags(options.unknown_flag)
        # The usual separators that labels' names have held so far.
        self.in_names = trained.trained_in_names
        self.names = (
            read_label_names(options.label_names, options)
            if options.label_names
            else dict(trained.renamed_labels)
        )
        # The names that the files themselves give beside their labels' ids.
        self.names_in_files: dict[str, str] = {}
        self._named = frozenset(self.names.values())
        self._checks_names = strict and bool(options.label_names)
        self._unmatched: list[str] = []
        self._codes: dict[str, None] = {}
        self._shape = lru_cache(maxsize=1 << 16, typed=True)(self._shape_one)
        self._parse_cell = lru_cache(maxsize=1 << 12)(self._parse_new_cell)

    def shape(self, labels: Iterable[Any]) -> tuple[str, ...]:
        """Shape labels that are already apart. Without options, each stays exactly as typed."""
        shaped: dict[str, None] = {}
        for label in labels:
            shaped.update(self._shape(label))
        return tuple(shaped)

    def parse(self, value: Any, origin: str, style: Style = _PLAIN) -> Parsed:
        """Read a table's cell or a JSON value."""
        try:
            if type(value) is list and value and type(value[0]) is str:
                return self.shape(value), ()
            if isinstance(value, str):
                return self._parse_cell(value, style)
            return self._parse_value(value, style.as_flags)
        except _UNREADABLE as error:
            if not self._strict:
                return None, ()
            if isinstance(error, TwoNoesError):
                raise ConfigError(f"{origin}: {error}") from None
            raise DataError(
                f"{origin}: cannot read the labels {str(value)[:60]!r}; "
                'write them as a, b or as ["a", "b"]'
            ) from None

    def style_of(self, sample: Sequence[Any], origin: str, *, allow_spaces: bool = False) -> Style:
        """Judge a column by its first values. Some formats `allow_spaces` between labels."""
        style = Style(self._are_flag_lists(sample))
        if self._separator or self._pattern:
            return style
        cells = [value.strip() for value in sample if isinstance(value, str)]
        if allow_spaces and not any(set(",;|[") & set(cell) for cell in cells):
            return style._replace(by_spaces=True)
        cells = list(filter(None, map(_names_in, cells)))
        found = separators_of(cells, self.in_names)
        if found.example and self._strict:
            self.in_names += "".join(c for c in found.in_names if c in found.example)
            logger.log(
                logging.WARNING if found.is_doubtful else logging.INFO,
                "%s: %r is read as one label; --label-separator says where labels end",
                *(origin, found.example[:80]),
            )
        elif self._strict and "," not in found.in_names and (example := never_apart(cells)):
            logger.warning(
                "%s: %r is read as several labels, though they never come apart; give "
                "--label-separator ';' if it is one, and --label-separator ',' if not",
                *(origin, example[:80]),
            )
        return style._replace(in_names=found.in_names)

    def styles_of(self, columns: Samples, origin: str) -> list[Style]:
        """A series such as tag1, tag2 is judged as one column, with a label in each cell."""
        keys = [name.rstrip("0123456789") or name for name, _ in columns]
        styles = {}
        for key in dict.fromkeys(keys):
            sample, *more = (some for k, (_, some) in zip(keys, columns, strict=True) if k == key)
            if more:
                rows = zip(sample, *more, strict=True)
                sample = ["\n".join(x for x in row if isinstance(x, str) and x) for row in rows]
            styles[key] = self.style_of(sample, origin)
        return [styles[key] for key in keys]

    def path(self, steps: Iterable[Any], origin: str) -> Parsed:
        """Read a value for each level of a taxonomy, from the top, as one label."""
        names = []
        for step in steps:
            if isinstance(step, list | dict):
                raise DataError(f"{origin}: --label-levels needs one name in each column")
            if step is not None and step == step and (name := str(step).strip()):
                names.append(name.removesuffix(".0") if isinstance(step, float) else name)
        if any(name == "?" or name.casefold() in SHEET_ERRORS for name in names):
            return None, ()
        return self.parse([PATH_SEPARATOR.join(names)], origin)

    def _are_flag_lists(self, sample: Iterable[Any]) -> bool:
        seen = set()
        for value in sample:
            if isinstance(value, str):
                value = self.value_in(value) if value.strip() else None
            if could_be_flags(value):
                seen.add(tuple(value))
            elif value is not None:
                return False
        return len(seen) > 1

    def value_in(self, cell: str) -> Any:
        """Return a cell as JSON would hold it, or as it is if it cannot be read."""
        with suppress(*_UNREADABLE):
            return cell_value(cell.strip(), self._split)
        return cell

    def answer(self, document: Document, answers: Mapping[Any, Any]) -> None:
        """Label a document by a flag for each label that was asked about. The rest are unknown."""
        if not answers:
            return
        labels, unknown = self.parse(dict(answers), document.origin)
        if labels is not None:
            asked = self.parse(dict.fromkeys(answers, True), document.origin)[0] or ()
            document.labels, document.rejected = labels, without(asked, labels + unknown)

    def note_name(self, id: Any, name: Any) -> None:
        if isinstance(name, str) and name.strip() and name != id:
            self.names_in_files.setdefault(str(id), name.strip().encode(errors="replace").decode())

    def warn(self) -> None:
        """Report the labels that the options did not fit."""
        unnamed = [code for code in self._codes if code not in self.names]
        # Names for only some labels are meant so, unless they count from 0 and the labels from 1.
        is_shifted = unnamed == [str(len(self.names))] and "0" in self.names.keys() - self._codes
        if len(unnamed) < len(self._codes) and not is_shifted:
            unnamed = []
        for labels, what in (
            (self._unmatched, "--label-pattern matches nothing in %r, which gives no label"),
            (unnamed, "--label-names has no name for %r, which stays as it is"),
        ):
            if labels and self._strict:
                more = f" (and {len(labels) - 1:,} more)" if len(labels) > 1 else ""
                logger.warning(what + more, labels[0])

    def _parse_new_cell(self, cell: str, style: Style) -> Parsed:
        if style.by_spaces and len(words := cell.split()) > 1 and not set(words) <= {"0", "1"}:
            return self.shape(map(unbracketed, words)), ()
        divide = partial(self._split, in_names=style.in_names)
        return self._parse_value(cell_value(cell.strip(), divide), style.as_flags)

    def _split(self, cell: str, in_names: str = "") -> list[str]:
        if self._separator:
            return cell.split(None if self._separator == " " else self._separator)
        return [cell] if self._pattern else split(cell, in_names)

    def _parse_value(self, value: Any, as_flags: bool) -> Parsed:
        if value is None or value != value:  # pandas writes NaN for none
            return None, ()
        if could_be_flags(value):
            # In a list of label numbers, none would come twice.
            if as_flags or len(value) > 2 or any(type(n) is not int or n < 0 for n in value):
                return self._parse_flags(dict(enumerate(value)))
            if value[0] == value[1]:
                raise ValueError("two flags, which other rows cannot tell from two numbers")
        if isinstance(value, dict) and not _is_label_object(value):
            return self._parse_flags(value)
        items = value if isinstance(value, list) else [value]
        if dict in map(type, items):
            items = [label for item in items for label in self._labels_in(item)]
        return self.shape(items), ()

    def _parse_flags(self, flags: dict[Any, Any]) -> Parsed:
        answers = {name: self._flags[flag] for name, flag in flags.items()}
        if set(answers.values()) == {None}:
            return None, ()
        labels = self.shape(name for name, answer in answers.items() if answer)
        unknown = self.shape(name for name, answer in answers.items() if answer is None)
        return labels, without(unknown, labels)

    def _labels_in(self, item: Any) -> list[Any]:
        """Unwrap Label Studio's choices and paths, Annif's subjects, and objects with a name."""
        if not isinstance(item, dict):
            return [item]
        if isinstance(paths := item.get("choices", item.get("taxonomy")), list):
            return [PATH_SEPARATOR.join(path) if type(path) is list else path for path in paths]
        if isinstance(uri := item.get("uri"), str):
            self.note_name(uri := unbracketed(uri), item.get("label") or item.get("name"))
            return [uri]
        # Beside a score or a span, "label" need not be true of the document.
        is_plain = item.keys() <= {"id", "label", "uri"}
        return [item.get("label") if is_plain else item.get("name")]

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
            if self._checks_names:
                self._codes |= {c: None for c in labels if c in self.names or c not in self._named}
            labels = [self.names.get(code, code) for code in labels]
        return dict.fromkeys(name for name in labels if name and name not in self._dropped)


def pooled(parts: Iterable[Parsed]) -> Parsed:
    """Join what several columns say of one document. A yes outweighs an unknown."""
    labels: dict[str, None] = {}
    unknown: list[str] = []
    for some, some_unknown in parts:
        if some is None:
            return None, ()
        labels |= dict.fromkeys(some)
        unknown += some_unknown
    return tuple(labels), without(unknown, labels)


def without(names: Iterable[str], others: Iterable[str]) -> tuple[str, ...]:
    left_out = set(others)
    return tuple(name for name in dict.fromkeys(names) if name not in left_out)


def _names_in(cell: str) -> str:
    """Return the part of a cell that separators divide, which a quoted list does not have."""
    parts: list[str] = []

    def note(part: str) -> list[str]:
        parts.append(part)
        return []

    with suppress(*_UNREADABLE):
        cell_value(cell, note)
    return "".join(parts)


def _is_label_object(value: dict[Any, Any]) -> bool:
    return isinstance(value.get("choices", value.get("taxonomy")), list) or "uri" in value
