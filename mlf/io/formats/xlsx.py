"""Excel workbooks. A formula counts as the value that was saved with it."""

import logging
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, time
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any

from mlf.errors import ConfigError, DataError, suggestion
from mlf.io.guard import unguarded
from mlf.io.header import Row, named_row
from mlf.io.records import Records
from mlf.io.settings import Settings
from mlf.io.streams import File, read_errors
from mlf.io.tables import are_totals, text_table
from mlf.io.values import TypedCell

logger = logging.getLogger(__name__)

_SAMPLE_ROWS = 50
MAX_ROWS = 1_048_576  # Excel's own limit
# A workbook that mlf wrote has this keyword among its properties, and its documents on sheet 1.
KEYWORD = "mlf"
# Such as 000, which shows 7 as 007, and 0.00, which shows 1.1 as 1.10.
_DIGITS = re.compile(r"(0+)(?:\.(0+))?")
_CONTROL_CODE = re.compile(r"_x(00[01][0-9A-Fa-f])_")


def read(file: File, settings: Settings) -> Records:
    def other_sheet(title: str) -> Iterator[list[str]]:
        workbook = _open(file, data_only=True)
        if title in workbook.sheetnames:
            yield from (row.cells for row in _rows(file, workbook[title]))

    records = text_table(file, "xlsx", rows_of(file, settings), settings)
    return replace(records, other_sheet=other_sheet)


def rows_of(file: File, settings: Settings) -> Iterator[Row]:
    if file.workbook is None:
        raise DataError(
            f"{file.name}: is not an xlsx file; save it as an Excel workbook (.xlsx) or as CSV"
        )
    sheet = _choose_sheet(file, _open(file, data_only=True), settings)
    return _rows(file, sheet, _Formulas(file, sheet.title))


def _open(file: File, *, data_only: bool) -> Any:
    import openpyxl  # It takes as long to load as a small corpus takes to read.

    # openpyxl has no base class for its errors. Its warnings are about styles, which are not read.
    with read_errors(file.name, Exception), warnings.catch_warnings(action="ignore"):
        return openpyxl.load_workbook(file.workbook, read_only=True, data_only=data_only)


class _Formulas:
    """A second pass over a sheet, which sees formulas. It starts only if a cell has no value."""

    def __init__(self, file: File, title: str) -> None:
        self._file, self._title = file, title

    @cached_property
    def _rows(self) -> Iterator[tuple[int, Any]]:
        sheet = _open(self._file, data_only=False)[self._title]
        sheet.reset_dimensions()
        return enumerate(sheet.iter_rows(), 1)

    def check(self, number: int, row: Sequence[Any]) -> None:
        """Refuse a formula that has never been calculated. One whose result is "" has a type."""
        from openpyxl.cell.read_only import EMPTY_CELL

        empty = [cell for cell in row if cell.value is None and cell is not EMPTY_CELL]
        if not (empty := [cell for cell in empty if cell.data_type == "n"]):
            return
        written = next(cells for at, cells in self._rows if at == number)
        for cell in empty:
            if written[cell.column - 1].data_type == "f":
                raise DataError(
                    f"{self._file.name}: the cell {cell.coordinate} is a formula with no stored "
                    "value; open the file in a spreadsheet and save it"
                )


def first_rows(file: File, workbook: Any = None) -> dict[str, list[Row]]:
    """Return how each visible sheet begins, by its title."""
    return {
        sheet.title: [row for row in islice(_rows(file, sheet), _SAMPLE_ROWS) if row.cells]
        for sheet in (workbook or _open(file, data_only=True)).worksheets
        if sheet.sheet_state == "visible"
    }


def _choose_sheet(file: File, workbook: Any, settings: Settings) -> Any:
    """Take the sheet that was named, or the only one that holds a table."""
    sheets = {sheet.title: sheet for sheet in workbook.worksheets}
    name = settings.options.sheet
    # `--sheet` may be meant for the other files.
    if name not in sheets and workbook.properties.keywords == KEYWORD:
        return workbook.worksheets[0]
    if name is not None:
        if name not in sheets:
            raise ConfigError(f"{file.name}: has no sheet {name!r}{suggestion(name, sheets)}")
        return sheets[name]
    starts = first_rows(file, workbook)
    filled = [title for title, rows in starts.items() if rows]
    tables = [title for title in filled if named_row(starts[title], settings) is not None] or filled
    if (remembered := settings.trained.given.get("sheet")) in starts:
        return sheets[remembered]
    if not tables:
        raise DataError(f"{file.name}: holds no documents")
    if len(tables) > 1:
        listed = ", ".join(map(repr, tables))
        settings.refuse(
            ConfigError(f"{file.name}: has the sheets {listed}; choose one with --sheet")
        )
    if len(filled) > 1:
        logger.info("%s: reading only the sheet %r", file.name, tables[0])
    return sheets[tables[0]]


def _rows(file: File, sheet: Any, formulas: _Formulas | None = None) -> Iterator[Row]:
    # Some programs record too small a size, and openpyxl would stop there.
    sheet.reset_dimensions()
    with read_errors(file.name, Exception):
        for number, row in enumerate(sheet.iter_rows(), 1):
            if number > MAX_ROWS:
                raise ValueError("more rows than Excel allows")
            cells = [_text(cell) for cell in row]
            if formulas and "" in cells and not are_totals(cells):
                formulas.check(number, row)
            while cells and not cells[-1]:
                cells.pop()
            yield Row(number, unguarded(cells))


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if not isinstance(value, str):
        return _typed(value, cell.number_format)
    text = _CONTROL_CODE.sub(lambda code: chr(int(code[1], 16)), value)
    return text.replace("\r\n", "\n").replace("\r", "\n")


@lru_cache(maxsize=1024, typed=True)  # So that the many cells of 0 and 1 are two objects.
def _typed(value: Any, number_format: str) -> TypedCell:
    if type(value) in (int, float):
        return TypedCell(_shown(value, number_format), value, number_format)
    is_day = isinstance(value, datetime) and value.time() == time()
    return TypedCell(str(value.date() if is_day else value), value, number_format)


def _shown(number: float, number_format: str) -> str:
    """Add the zeros that a format shows. Digits that it hides stay, so that no two codes merge."""
    if digits := _DIGITS.fullmatch(number_format):
        shown = f"{number:0{len(number_format)}.{len(digits[2] or '')}f}"
        if float(shown) == number:
            return shown
    return str(int(number)) if float(number).is_integer() else str(number)
