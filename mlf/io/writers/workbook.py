"""Excel workbooks. Text is always written as text, and so is never a formula or a link."""

import datetime
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache
from itertools import chain, islice
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO, NamedTuple

from mlf.data.label_space import LabelSpace
from mlf.errors import DataError
from mlf.io.formats.xlsx import KEYWORD, MAX_ROWS
from mlf.io.values import TypedCell, cell_text, without_surrogates
from mlf.io.writers.escape import display_width

_MAX_COLUMNS, _MAX_CHARACTERS = 16_384, 32_767
# Excel keeps 15 digits of a number.
_MAX_NUMBER = 1e15
_MIN_WIDTH, _MAX_WIDTH = 8, 60
_LINE_HEIGHT, _MAX_HEIGHT = 15, 409
_ROWS_FOR_WIDTHS = 200


class Sheet(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Iterable[Sequence[Any]]
    # Cells with this text are coloured.
    highlight: str | None = None


def code_list(labels: LabelSpace) -> Sheet:
    """Return the sheet that lists the labels."""
    columns = {"label": labels.ids, "name": labels.names, "description": labels.descriptions}
    header = [name for name, texts in columns.items() if texts or name == "label"]
    return Sheet("Code list", header, zip(*map(columns.__getitem__, header), strict=True))


def check_size(n_rows: int, n_columns: int) -> None:
    """Refuse a table that Excel cannot hold. `n_rows` does not count the header."""
    if n_rows >= MAX_ROWS or n_columns > _MAX_COLUMNS:
        limit = f"{MAX_ROWS:,} rows" if n_rows >= MAX_ROWS else f"{_MAX_COLUMNS:,} columns"
        raise DataError(
            f"an Excel sheet holds {limit}, and this table needs more; write a .csv file instead"
        )


def write_workbook(file: BinaryIO, sheets: Iterable[Sheet]) -> None:
    """Write the sheets row by row, through temporary files that only the user can read."""
    import xlsxwriter

    with TemporaryDirectory() as folder:
        settings = {"constant_memory": True, "use_zip64": True, "remove_timezone": True}
        workbook = xlsxwriter.Workbook(file, settings | {"tmpdir": folder})
        workbook.set_properties({"keywords": KEYWORD})
        style = cache(lambda **properties: workbook.add_format({"valign": "top", **properties}))
        try:
            for sheet in sheets:
                _write_sheet(workbook.add_worksheet(sheet.title), sheet, style)
        finally:
            try:
                workbook.close()
            except xlsxwriter.exceptions.FileCreateError as error:
                raise error.args[0] from None  # The `OSError`, such as a full disk.


def _write_sheet(page: Any, sheet: Sheet, style: Callable[..., Any]) -> None:
    rows, last = iter(sheet.rows), len(sheet.header) - 1
    first = list(islice(rows, _ROWS_FOR_WIDTHS))
    widths = []
    for column, name in enumerate(sheet.header):
        longest = max((len(cell_text(row[column])) for row in first), default=0)
        is_to_fill = bool(first) and all(row[column] == "?" for row in first)
        longest = _MAX_WIDTH // 2 if is_to_fill else longest
        width = max(longest, min(len(name) + 2, _MAX_WIDTH // 2), _MIN_WIDTH)
        widths.append(min(width + 2, _MAX_WIDTH))
        page.set_column(column, column, widths[-1], style())
        _write_text(page, 0, column, name, style(bold=True, text_wrap=True, bg_color="#E7ECF2"))
    _fit_height(page, number := 0, sheet.header, widths)
    for number, row in enumerate(chain(first, rows), 1):
        check_size(number, len(row))
        _fit_height(page, number, row, widths)
        for column, cell in enumerate(row):
            if type(cell) is int and abs(cell) < _MAX_NUMBER:  # Most cells, so it comes first.
                page.write_number(number, column, cell)
            elif cell is not None:
                _write_cell(page, number, column, cell, style)
    page.set_landscape()
    page.fit_to_pages(1, 0)
    page.freeze_panes(1, 0)
    page.autofilter(0, 0, number, last)
    if sheet.highlight:
        rule = {"type": "cell", "criteria": "==", "value": f'"{sheet.highlight}"'}
        page.conditional_format(1, 0, number, last, rule | {"format": style(bg_color="#FFE699")})


def _fit_height(page: Any, number: int, row: Sequence[Any], widths: Sequence[int]) -> None:
    """Make room for wrapped text, which LibreOffice does not do on opening a file."""
    n_lines = [
        sum(1 + display_width(line) // width for line in cell.split("\n"))
        for cell, width in zip(row, widths, strict=True)
        if type(cell) is str
    ]
    if max(n_lines, default=1) > 1:
        page.set_row(number, min(_LINE_HEIGHT * max(n_lines), _MAX_HEIGHT))


def as_number(cell: str | int) -> str | float:
    """Return the number that a CSV cell spells, unless it would be shown otherwise, as 007 is."""
    if not isinstance(cell, str):
        return cell
    with suppress(ValueError):
        number, n_decimals = float(cell), len(cell.partition(".")[2])
        shown = f"{number:.11g}"
        if "e" in shown or not cell[-1].isdigit():
            return cell
        if shown == cell:
            return number
        if f"{float(shown):.{n_decimals}f}" == cell:  # The format keeps the last zero of 1.10.
            return TypedCell(cell, number, "0." + "0" * n_decimals)
    return cell


def _write_cell(page: Any, row: int, column: int, cell: Any, style: Callable[..., Any]) -> None:
    is_typed = isinstance(cell, TypedCell)
    value, shown_as = (cell.value, cell.number_format) if is_typed else (cell, "General")
    is_number = isinstance(value, int | float) and (is_typed or abs(value) < _MAX_NUMBER)
    if is_number or isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        page.write(row, column, value, style(num_format=shown_as))
    elif text := cell_text(value):
        # A person types over a "?", and Excel must not turn "1,2" into a number or a date.
        shown_as = "@" if text == "?" else shown_as
        # The prefix keeps a text from becoming a formula when someone edits its cell.
        looks = style(num_format=shown_as, text_wrap=True, quote_prefix=text[0] in "=+-@")
        _write_text(page, row, column, text, looks)


def _write_text(page: Any, row: int, column: int, text: str, style: Any) -> None:
    text = without_surrogates(text)
    if len(text) > _MAX_CHARACTERS:
        raise DataError(
            f"row {row + 1:,}, column {column + 1} has {len(text):,} characters, and an Excel cell "
            f"holds {_MAX_CHARACTERS:,}; write a .csv file"
        )
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it for markup.
        page.write_rich_string(row, column, text[:1], text[1:2], text[2:], style)
    else:
        page.write_string(row, column, text, style)
