"""One row of a table to one document, once the columns are known."""

import math
import re
from array import array
from collections.abc import Sequence
from functools import lru_cache
from itertools import compress
from operator import itemgetter
from typing import Any

from mlf.data.corpus import Layout
from mlf.data.document import Document, FeatureRow
from mlf.errors import ConfigError, DataError
from mlf.readers.columns import Columns, folded, starts_with_title
from mlf.readers.context import ReadContext
from mlf.readers.flags import MISSING, Flags, TwoNoesError, as_flag
from mlf.readers.labels import Parsed, pooled, without
from mlf.readers.levels import warn_of_levels
from mlf.readers.tables.header import NUMBER
from mlf.readers.tables.roles import Roles, says_no
from mlf.readers.values import SPACY_KEY, Typed, as_fields, as_text, value_of

_THOUSANDS = re.compile(r"\s*[-+]?[1-9]\d{0,2},\d{3}\s*")
_NO_DOCUMENT = "if the row holds units or totals, remove it"


class RowReader:
    def __init__(
        self, columns: Columns, sample: Sequence[list[str]], has_header: bool, context: ReadContext
    ) -> None:
        self._columns, self._has_header, self._context = columns, has_header, context
        self._roles = roles = Roles(columns, sample, has_header, context)
        self._feature_names = columns.named(roles.features)
        self._has_title = starts_with_title(columns.named(roles.text))
        self._has_decimal_commas = any(
            "," in row[at] and not _THOUSANDS.fullmatch(row[at])
            for row in sample
            for at in roles.features
        )

        self._lists = [at for at in roles.labels if at not in roles.flags]
        listed = [row[at] for row in sample for at in self._lists]
        self._is_path = bool(context.options.label_levels) and len(self._lists) > 1
        self._samples = [(columns.names[at], [row[at] for row in sample]) for at in self._lists]
        styles = [] if self._is_path else context.labels.styles_of(self._samples, columns.origin)
        self._styles = dict(zip(self._lists, styles, strict=False))
        as_flags = any(style.as_flags for style in styles)
        self._is_spacy = list(map(folded, columns.named(roles.labels))) == [SPACY_KEY]
        self._is_one_list = len(self._lists) == len(roles.labels) == 1
        # A list in brackets is all of a document's labels, but a bare name may be one of several.
        self.may_repeat_documents = self._is_one_list and not (
            as_flags or roles.features or any(cell.startswith(("[", "{")) for cell in listed)
        )

        self._flag_columns = [at for at in roles.labels if at in roles.flags]
        self._flag_names = columns.named(self._flag_columns)
        # Where a "no" is written out, an empty cell is one that nobody has filled in yet.
        writes_no = any(map(says_no, {row[at] for row in sample for at in roles.flags}))
        self._blank_is_no = not writes_no or context.options.blank_labels == "none"
        blank = False if self._blank_is_no else None
        self._flags = Flags(context.options.unknown_flag, blank=blank)
        # The first comes once more, so that even a single column gives a tuple.
        self._flag_cells = itemgetter(*self._flag_columns, *self._flag_columns[:1] or [0])
        self._flagged = lru_cache(maxsize=256)(self._read_flags)
        if roles.flags and not self._lists:
            context.asked[columns.origin] = self._flag_names

    def note_layout(self, format: str) -> None:
        roles, named = self._roles, self._columns.named
        layout = Layout(
            format=format,
            header=self._has_header,
            columns=len(self._columns.names),
            text=named(roles.text),
            labels=named(roles.labels),
            flags=bool(roles.flags) and len(roles.flags) == len(roles.labels),
            id=named(roles.id),
            ignored=named(roles.unused()),
        )
        self._context.understood(layout)
        warn_of_levels(self._columns.origin, layout, self._samples, self._context)

    def document(self, cells: list[str], origin: str) -> Document:
        roles = self._roles
        document = Document(cells[roles.id[0]].strip() if roles.id else "", origin=origin)
        if roles.features:
            document.features = self._features(cells, origin)
        elif len(roles.text) == 1 and type(text := cells[roles.text[0]]) is str:
            document.text = text
        else:
            parts = [self._text(cells[at], at, origin) for at in roles.text]
            document.text = "\n".join(parts)
            document.title = parts[0] if self._has_title else ""
        if self._is_spacy and isinstance(cats := self._object(cells[roles.labels[0]]), dict):
            self._context.labels.answer(document, cats)
        elif roles.labels:
            document.labels, document.unknown = self._labels(cells, origin)
        if roles.fields:
            values = {name: value_of(cells[at]) for name, at in roles.fields.items()}
            document.fields = as_fields(values, origin)
        if roles.kept:
            document.kept = {name: str(cells[at]) for name, at in roles.kept.items()}
        return document

    def _text(self, cell: str, at: int, origin: str) -> str:
        if isinstance(value := value_of(cell), list):
            return as_text(value, self._columns.names[at], origin)
        return str(cell)

    def _object(self, cell: str) -> Any:
        return self._context.labels.value_in(cell) if cell.startswith("{") else None

    def _labels(self, cells: list[str], origin: str) -> Parsed:
        roles, parse = self._roles, self._context.labels.parse
        if self._is_one_list:
            style = self._styles[roles.labels[0]]
            if not (cell := cells[roles.labels[0]]).strip():
                found: Parsed = (None if value_of(cell) is None else self._context.blank(), ())
            else:
                found = parse(cell, origin, style)
            if roles.unknown and (unknown := parse(cells[roles.unknown[0]], origin, style)[0]):
                return pooled([found, ((), unknown)])
            return found
        if not any(map(str.strip, map(cells.__getitem__, roles.labels))):
            return self._context.blank() if self._blank_is_no else None, ()
        try:
            flagged = self._flagged(self._flag_cells(cells)) if self._flag_columns else ((), ())
        except ValueError as error:
            if not self._context.needs_labels:
                return None, ()
            if isinstance(error, TwoNoesError):
                raise ConfigError(f"{origin}: {error}") from None
            at = next(at for at in self._flag_columns if cells[at] not in self._flags)
            raise DataError(
                f"{origin}: the label {self._columns.names[at]!r} is {cells[at][:40]!r}, not 0 or "
                f"1; if the column is no label, give --ignore-column; {_NO_DOCUMENT}"
            ) from None
        if not self._lists:
            return flagged
        if self._is_path:
            path = self._context.labels.path((cells[at] for at in self._lists), origin)
            return pooled([path, flagged])
        return pooled(
            [*(parse(cells[at], origin, self._styles[at]) for at in self._lists), flagged]
        )

    def _read_flags(self, cells: tuple[str, ...]) -> Parsed:
        shape, names = self._context.labels.shape, self._flag_names
        answers = list(map(self._flags.__getitem__, cells))
        labels = shape(compress(names, answers))
        if None not in answers:
            return labels, ()
        unknown = list(compress(names, (answer is None for answer in answers)))
        if len(unknown) == len(self._roles.labels):
            return None, ()
        return labels, without(shape(unknown), labels)

    def _features(self, cells: list[str], origin: str) -> FeatureRow:
        columns, values = array("i"), array("d")
        for column, at in enumerate(self._roles.features):
            if value := self._number(cells[at], at, origin):
                columns.append(column)
                values.append(value)
        return FeatureRow(columns, values, self._feature_names)

    def _number(self, cell: str, at: int, origin: str) -> float:
        if isinstance(cell, Typed) and type(cell.value) in (int, float) and abs(cell.value) < 1e308:
            return float(cell.value)
        if NUMBER.fullmatch(cell) and (self._has_decimal_commas or not _THOUSANDS.fullmatch(cell)):
            if math.isfinite(number := float(cell.strip().replace(",", "."))):
                return number
        elif cell.strip().casefold() in MISSING:
            return math.nan
        elif (flag := as_flag(cell)) is not None:
            return float(flag)
        name = self._columns.names[at]
        raise DataError(
            f"{origin}: {name!r} is {cell[:40]!r}, not a number like 1234.5; "
            f"if the column is no feature, give --ignore-column; {_NO_DOCUMENT}"
        )
