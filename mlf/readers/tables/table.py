"""Rows of cells to documents, for CSV, TSV and xlsx alike."""

import logging
import math
import re
from array import array
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from statistics import mode

from mlf.data.corpus import Layout
from mlf.data.document import Document, FeatureRow
from mlf.errors import DataError
from mlf.readers.columns import Columns
from mlf.readers.context import ReadContext
from mlf.readers.files.streams import File
from mlf.readers.labels import MISSING, as_flag
from mlf.readers.tables.header import NUMBER, Row, find_header
from mlf.readers.tables.roles import Roles

logger = logging.getLogger(__name__)

# The rows that choose the columns' roles. A later row that does not fit them is an error.
_SAMPLE_ROWS = 2000
_STREAMING_SAMPLE_ROWS = 100
# What `predict` puts before a cell that a spreadsheet would run as a formula.
_FORMULA_GUARD = re.compile(r"^'(?=\s*[=+@＝＋－＠-]|[\t\r\n])")
_THOUSANDS = re.compile(r"\s*[-+]?[1-9]\d{0,2},\d{3}\s*")


def read_table(
    file: File, format: str, rows: Iterator[Row], context: ReadContext
) -> Iterator[Document]:
    """`rows` may include empty ones. An xlsx row ends at its last value."""
    # In a table of one column, "" is how a program writes an empty text.
    rows = (row for row in rows if "".join(row.cells).strip() or row.cells == [""])
    sample = _first_rows(file, rows, context)
    filled = [row for row in sample if row.cells != [""]]
    if not filled:
        return
    at = find_header(file.name, filled, context)
    header = None if at is None else filled[at]
    if header:
        if at:
            logger.info("%s: the header is on line %d, below a title", file.name, header.line)
        sample = [row for row in sample if row.line > header.line] or list(islice(rows, 1))
    columns = _columns(file.name, header, filled, is_ragged=format == "xlsx")
    width = len(columns.names)
    # Empty cells at the end of the header are no columns that a row must have.
    least = 0 if format == "xlsx" else len(_trimmed(header.cells)) if header else width

    def shaped(rows: Iterator[Row]) -> Iterator[Row]:
        for row in rows:
            line, cells = row
            if cells == [""] and (width > 1 or format != "csv"):
                continue
            if header and width > 1 and [cells[0].lstrip("\ufeff"), *cells[1:]] == header.cells:
                continue  # Files that were joined repeat their header.
            if len(cells) < least or "".join(cells[width:]).strip():
                raise DataError(
                    f"{file.name}:{line}: has {len(cells)} cell(s), but the table has {width} "
                    "columns" + "; quote a cell that holds the separator" * (len(cells) > width)
                )
            yield row if len(cells) == width else Row(line, (cells + [""] * width)[:width])

    sample = list(shaped(iter(sample)))
    if not sample:
        return
    table = _Table(columns, [row.cells for row in sample], header is not None, context)
    context.understood(table.layout(format))
    if not header and width > 2 and not "".join(sample[0].cells[1:]).strip():
        origin = f"{file.name}:{sample[0].line}"
        context.warn_once(origin, "is read as a document; if it is a title, remove it")
    for line, cells in chain(sample, shaped(rows)):
        yield table.document(cells, f"{file.name}:{line}")


def _first_rows(file: File, rows: Iterator[Row], context: ReadContext) -> list[Row]:
    """From a pipe, take only the rows that have come, so that the first document need not wait."""
    arrived = file.preview().rstrip().count("\n") + 1 if file.live else math.inf
    sample = []
    for row in islice(rows, _STREAMING_SAMPLE_ROWS if context.streaming else _SAMPLE_ROWS):
        sample.append(row)
        if file.live and row.line + "".join(row.cells).count("\n") >= arrived:
            break
    return sample


def _columns(name: str, header: Row | None, rows: Sequence[Row], *, is_ragged: bool) -> Columns:
    """A column without a name is called by its number."""
    usual_width = mode(len(row.cells) for row in rows)
    names = [cell.strip() for cell in header.cells] if header else [""] * usual_width
    if is_ragged:
        below = [row for row in rows if not header or row.line > header.line]
        names += [""] * (max((len(row.cells) for row in below), default=0) - len(names))
    if header and not names[0]:
        names[0] = "#"  # pandas leaves its index without a name.
    return Columns([cell or str(number) for number, cell in enumerate(names, 1)], name)


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max(at for at, cell in enumerate(cells, 1) if cell.strip())]


class _Table:
    def __init__(
        self, columns: Columns, sample: Sequence[list[str]], has_header: bool, context: ReadContext
    ) -> None:
        self._columns, self._has_header, self._context = columns, has_header, context
        self._roles = roles = Roles(columns, sample, has_header, context)
        self._feature_names = columns.named(roles.features)
        # Where a "no" is written out, an empty cell is one that nobody has filled in yet.
        self._blank_is_unknown = any(
            as_flag(row[at]) is False for row in sample for at in roles.flags
        )
        self._has_decimal_commas = any(
            "," in row[at] and not _THOUSANDS.fullmatch(row[at])
            for row in sample
            for at in roles.features
        )

    def layout(self, format: str) -> Layout:
        roles, named = self._roles, self._columns.named
        return Layout(
            format=format,
            header=self._has_header,
            columns=len(self._columns.names),
            text=named(roles.text),
            labels=named(roles.labels),
            flags=bool(roles.flags) and len(roles.flags) == len(roles.labels),
            id=named(roles.id),
            ignored=named(roles.unused()),
        )

    def document(self, cells: list[str], origin: str) -> Document:
        roles = self._roles
        id = cells[roles.id[0]] if roles.id else ""
        if not self._context.needs_content:
            id = _FORMULA_GUARD.sub("", id)
        document = Document(id.strip(), self._labels(cells, origin), origin=origin)
        if roles.features:
            document.features = self._features(cells, origin)
        else:
            document.text = "\n".join([cells[at] for at in roles.text])
        if roles.kept:
            document.kept = {name: cells[at] for name, at in roles.kept.items()}
        return document

    def _labels(self, cells: list[str], origin: str) -> tuple[str, ...] | None:
        roles, shaper = self._roles, self._context.labels
        labels: list[str] = []
        for at in [at for at in roles.labels if cells[at] != "0" or at not in roles.flags]:
            cell, name = cells[at].strip(), self._columns.names[at]
            if at not in roles.flags:
                if (listed := shaper.parse(cell, origin)) is None:
                    return None
                labels += listed
            elif flag := as_flag(cell):
                labels += shaper.shape([name])
            elif flag is None and (cell or self._blank_is_unknown):
                if not self._context.needs_labels:
                    return None
                what = "unknown" if cell.casefold() in MISSING else f"{cell[:40]!r}, not 0 or 1"
                raise DataError(
                    f"{origin}: the label {name!r} is {what}; "
                    "if the column is no label, give --ignore-column or --label-column"
                )
        return tuple(dict.fromkeys(labels)) if roles.labels else None

    def _features(self, cells: list[str], origin: str) -> FeatureRow:
        columns, values = array("i"), array("d")
        for column, at in enumerate(self._roles.features):
            if value := self._number(cells[at], at, origin):
                columns.append(column)
                values.append(value)
        return FeatureRow(columns, values, self._feature_names)

    def _number(self, cell: str, at: int, origin: str) -> float:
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
            "if the column is no feature, give --ignore-column"
        )
