"""Excel workbooks. A formula counts as the value that was saved with it."""

import logging
import warnings
from collections.abc import Iterator
from datetime import datetime, time
from itertools import islice
from typing import Any

import openpyxl

from mlf.data.document import Document
from mlf.errors import ConfigError, DataError, MlfError, suggestion
from mlf.readers.context import ReadContext
from mlf.readers.files.streams import File, unreadable
from mlf.readers.tables.header import Row, named_row
from mlf.readers.tables.table import read_table

logger = logging.getLogger(__name__)

_ROWS_TO_JUDGE_A_SHEET = 50
_MOST_ROWS = 1_048_576  # Excel's own limit


def read(file: File, context: ReadContext) -> Iterator[Document]:
    if file.workbook is None:
        raise DataError(f"{file.name}: is not an xlsx file")
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which we do not read
            workbook = openpyxl.load_workbook(file.workbook, read_only=True, data_only=True)
    except Exception as error:  # openpyxl has no family of errors.
        raise unreadable(file.name, error) from None
    sheet = _choose_sheet(file, workbook, context)
    yield from read_table(file, "xlsx", _rows(file, sheet), context)


def _choose_sheet(file: File, workbook: Any, context: ReadContext) -> Any:
    """Take the sheet that was named, or the only one that holds a table."""
    sheets = {sheet.title: sheet for sheet in workbook.worksheets}
    if (name := context.options.sheet) is not None:
        if name not in sheets:
            raise ConfigError(f"{file.name}: has no sheet {name!r}{suggestion(name, sheets)}")
        return sheets[name]
    starts = {
        title: [row for row in islice(_rows(file, sheet), _ROWS_TO_JUDGE_A_SHEET) if row.cells]
        for title, sheet in sheets.items()
        if sheet.sheet_state == "visible"
    }
    filled = [title for title, rows in starts.items() if rows]
    tables = [title for title in filled if named_row(starts[title], context) is not None] or filled
    if not tables:
        raise DataError(f"{file.name}: holds no documents")
    if len(tables) > 1:
        raise ConfigError(
            f"{file.name}: has the sheets {', '.join(map(repr, tables))}; choose one with --sheet"
        )
    if len(filled) > 1:
        logger.info("%s: reading only the sheet %r", file.name, tables[0])
    return sheets[tables[0]]


def _rows(file: File, sheet: Any) -> Iterator[Row]:
    # Some programs record too small a size, and openpyxl would stop there.
    sheet.reset_dimensions()
    try:
        for number, row in enumerate(sheet.iter_rows(), 1):
            if number > _MOST_ROWS:
                raise ValueError("more rows than Excel allows")
            cells = [_text(cell) for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            yield Row(number, cells)
    except MlfError:
        raise
    except Exception as error:
        raise unreadable(file.name, error) from None


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if type(value) in (int, float) and float(value).is_integer():
        # The format "000" shows 7 as 007.
        digits = cell.number_format if not cell.number_format.strip("0") else ""
        return str(int(value)).zfill(len(digits))
    # Excel writes a carriage return as _x000D_.
    return str(value).replace("_x000D_", "").replace("\r\n", "\n")
