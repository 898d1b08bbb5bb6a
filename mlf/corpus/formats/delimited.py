"""CSV and TSV: lines to rows of cells, whichever separator the spreadsheet chose."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Iterator
from itertools import islice

from mlf.corpus.columns import folded
from mlf.corpus.document import Document
from mlf.corpus.formats import libmultilabel
from mlf.corpus.formats.table import read_table
from mlf.corpus.formats.table_header import Row, expected_names, find_header, named_row
from mlf.corpus.reading import Reading
from mlf.corpus.streams import MB, File, too_large
from mlf.errors import DataError

_DELIMITERS = "\t;,|"
# The unit separator, which no text holds, stands in where a table has one column.
_ONE_COLUMN = "\x1f"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t]*\s*$', re.IGNORECASE | re.MULTILINE)
_TSV_CELL = r'(?:"(?:[^"]++|"")*+"|(?!")[^\t\n]*+)'
_TSV_ROW = re.compile(rf"{_TSV_CELL}(?:\t{_TSV_CELL})*+\n?")
_TSV_ROW_LEFT_OPEN = re.compile(rf'(?:{_TSV_CELL}\t)*+"(?:[^"]++|"")*+')
_PREVIEW_ROWS = 200


def read_csv(file: File, reading: Reading) -> Iterator[Document]:
    delimiter = _delimiter(file, reading)
    rows = _tsv_rows(file, reading) if delimiter == "\t" else _csv_rows(file, delimiter, reading)
    return read_table(file, "csv", rows, reading)


def read_tsv(file: File, reading: Reading) -> Iterator[Document]:
    return read_table(file, "tsv", _tsv_rows(file, reading), reading)


def detect_table(file: File, reading: Reading) -> str | None:
    """Return the table's format, or None for text that merely has commas in it."""
    options, trained = reading.options, reading.trained
    delimiter = _delimiter(file, reading)
    rows = _preview_rows(file, delimiter)
    width, regularity = _shape(rows)
    format = "tsv" if delimiter == "\t" else "csv"
    if options.text_column or options.label_column or options.id_column or options.header != "auto":
        return format
    if (at := named_row(rows, reading)) is not None:
        names = [folded(cell) for cell in rows[at].cells]
        known = sum(name in expected_names(reading) for name in names)
        if known > 1 or "text" in names or (width > 1 and regularity == 1 and len(rows) > 1):
            return format
    is_table = file.suffix in (".csv", ".tsv", ".tab")
    if not is_table and "__label__" in file.preview():
        return None
    is_like_training = not trained.trained_header and width == trained.trained_columns
    if is_like_training and trained.trained_format == format and (is_table or format == "tsv"):
        return format
    if format == "tsv" and at is None:
        if is_like_training and trained.trained_format == "libmultilabel":
            return "libmultilabel"
        # With nothing to learn, two columns are as likely an id and a text.
        may_be = regularity > 0.5 and (reading.needs_labels or width == 3)
        if may_be and libmultilabel.fits([row.cells for row in rows]):
            return "tsv" if find_header(file.name, rows, reading) is not None else "libmultilabel"
    return format if is_table or (reading.needs_labels and width > 1 and regularity > 0.8) else None


def _delimiter(file: File, reading: Reading) -> str:
    """Choose the separator that shows a known header, or else the most regular rows."""
    if hint := _EXCEL_HINT.match(file.preview()):
        return hint[1] if hint[1] in _DELIMITERS else ","

    def merit(delimiter: str) -> tuple[bool, float]:
        rows = _preview_rows(file, delimiter)
        at = named_row(rows, reading)
        width, regularity = _shape(rows)
        if delimiter == _ONE_COLUMN:
            return at is not None, 0.5
        return at is not None and len(rows[at].cells) > 1, regularity if width > 1 else 0

    return max((*_DELIMITERS, _ONE_COLUMN), key=merit)


def _preview_rows(file: File, delimiter: str) -> list[Row]:
    text = file.preview()
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    # A TSV may use quotes as plain text, and one of them left open would swallow the rest.
    if delimiter == "\t":
        lines = [line.split("\t") for line in io.StringIO(text, newline=None).read().split("\n")]
        plain = _rows_of([[cell.strip('"') for cell in line] for line in lines], file)
    try:
        quoted = _rows_of(list(islice(reader, _PREVIEW_ROWS)), file)
    except csv.Error:
        quoted = []
    if delimiter == "\t" and (len(quoted) < 2 or _shape(plain)[1] >= _shape(quoted)[1]):
        return plain
    return quoted


def _rows_of(lines: list[list[str]], file: File) -> list[Row]:
    rows = [Row(n, cells) for n, cells in enumerate(lines, 1) if "".join(cells).strip()]
    return rows[:-1][:_PREVIEW_ROWS] if file.is_longer_than_head and len(rows) > 1 else rows


def _shape(rows: list[Row]) -> tuple[int, float]:
    """Return the commonest width, and the share of rows that have it."""
    widths = Counter(len(row.cells) for row in rows)
    width = max(widths, key=lambda width: (widths[width], width), default=0)
    return width, widths[width] / max(len(rows), 1)


def _csv_rows(file: File, delimiter: str, reading: Reading) -> Iterator[Row]:
    limit = int(min(reading.options.max_document_mb * MB, 2**31 - 2))
    csv.field_size_limit(max(csv.field_size_limit(), limit + 1))
    start, size = 1, 0

    def lines() -> Iterator[str]:
        nonlocal size
        for line in file.lines():
            if (size := size + len(line)) > limit:
                raise too_large(f"{file.name}:{start}", reading.options)
            # The csv module allows spaces before an opening quote, but not after a closing one.
            yield line.rstrip() + "\n" if line.endswith(('" \n', '"\t\n')) else line

    reader = csv.reader(lines(), delimiter=delimiter, strict=True, skipinitialspace=True)
    try:
        for cells in reader:
            if start > 1 or not _EXCEL_HINT.match(delimiter.join(cells)):
                yield Row(start, cells)
            start, size = reader.line_num + 1, 0
    except csv.Error:
        raise DataError(
            f"{file.name}:{start}: a quoted cell is not closed, or has a quote that is not doubled"
        ) from None


def _tsv_rows(file: File, reading: Reading) -> Iterator[Row]:
    """Read quotes as a spreadsheet writes them, and as plain text where they are not so."""
    limit = reading.options.max_document_mb * MB
    lines = enumerate(file.lines(), 1)
    put_back: deque[tuple[int, str]] = deque()

    def next_line() -> tuple[int, str] | None:
        return put_back.popleft() if put_back else next(lines, None)

    width = 0
    while entry := next_line():
        number, line = entry
        cells = line.removesuffix("\n").split("\t")
        if line.startswith('"') or '\t"' in line:
            ahead: list[tuple[int, str]] = []
            size = len(line)
            is_open = _TSV_ROW_LEFT_OPEN.fullmatch(line)
            while is_open and (entry := next_line()):
                ahead.append(entry)
                if (size := size + len(entry[1])) > limit:
                    raise too_large(f"{file.name}:{number}", reading.options)
                if 1 < len(cells) == width == entry[1].count("\t") + 1 and len(ahead) == 1:
                    break  # Two whole rows: the quote was plain text.
                is_open = _TSV_ROW_LEFT_OPEN.fullmatch('"' + entry[1])
            record = line + "".join(more for _, more in ahead)
            quoted = _unquoted_cells(record) if not is_open and _TSV_ROW.fullmatch(record) else []
            if quoted and (len(quoted) == width or len(cells) != width):
                cells = quoted
            else:
                put_back.extendleft(reversed(ahead))
        if "".join(cells).strip():
            width = len(cells)
        if number > 1 or not _EXCEL_HINT.match(line):
            yield Row(number, cells)


def _unquoted_cells(record: str) -> list[str]:
    cells = re.findall(rf"\t({_TSV_CELL})", "\t" + record)
    return [cell[1:-1].replace('""', '"') if cell.startswith('"') else cell for cell in cells]
