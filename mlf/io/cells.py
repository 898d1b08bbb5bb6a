"""Lines of CSV or TSV to rows of cells."""

import csv
import re
from collections import deque
from collections.abc import Iterator

from mlf.errors import DataError
from mlf.io.guard import unguarded
from mlf.io.header import Row
from mlf.io.streams import MB, File

EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t]*\s*$', re.IGNORECASE | re.MULTILINE)
_TSV_CELL = r'(?:"(?:[^"]++|"")*+"|(?!")[^\t\n]*+)'
_TSV_ROW = re.compile(rf"{_TSV_CELL}(?:\t{_TSV_CELL})*+\n?")
_TSV_ROW_LEFT_OPEN = re.compile(rf'(?:{_TSV_CELL}\t)*+"(?:[^"]++|"")*+')


def csv_rows(file: File, delimiter: str) -> Iterator[Row]:
    limit = int(min(file.options.max_document_mb * MB, 2**31 - 2))
    csv.field_size_limit(max(csv.field_size_limit(), limit + 1))
    start, size = 1, 0

    def lines() -> Iterator[str]:
        nonlocal size
        for number, line in enumerate(file.lines(), 1):
            size += len(line)
            if starts_inside := number > start:
                file.check_record(start, number, size)
            # The csv module allows spaces before an opening quote, but not after a closing one.
            if line.endswith(('" \n', '"\t\n')) and line.count('"') % 2 == starts_inside:
                line = line.rstrip() + "\n"
            yield line

    reader = csv.reader(lines(), delimiter=delimiter, strict=True, skipinitialspace=True)
    try:
        for cells in reader:
            if start > 1 or not EXCEL_HINT.match(delimiter.join(cells)):
                yield Row(start, unguarded(cells))
            start, size = reader.line_num + 1, 0
    except csv.Error:
        raise DataError(
            f"{file.name}:{start}: a quoted cell is not closed, or has a quote that is not "
            'doubled; end the cell with ", and write each " inside it as ""'
        ) from None


def tsv_rows(file: File) -> Iterator[Row]:
    """Read quotes as a spreadsheet writes them, and as plain text where they are not so."""
    lines = enumerate(file.lines(), 1)
    put_back: deque[tuple[int, str]] = deque()

    def next_line() -> tuple[int, str] | None:
        return put_back.popleft() if put_back else next(lines, None)

    width, quotes_all = 0, False
    while entry := next_line():
        number, line = entry
        cells = line.removesuffix("\n").split("\t")
        if line.startswith('"') or '\t"' in line:
            ahead: list[tuple[int, str]] = []
            size = len(line)
            is_open = _TSV_ROW_LEFT_OPEN.fullmatch(line)
            while is_open and (entry := next_line()):
                ahead.append(entry)
                file.check_record(number, entry[0], size := size + len(entry[1]))
                are_whole = 1 < len(cells) == width == entry[1].count("\t") + 1
                # As two rows, these would end and start with an empty cell, which is unlikely.
                are_odd = cells[0] and not cells[-1] and entry[1].startswith("\t")
                if are_whole and len(ahead) == 1 and not (quotes_all or are_odd):
                    break  # The quote was plain text, such as a quotation over two rows.
                is_open = _TSV_ROW_LEFT_OPEN.fullmatch('"' + entry[1])
            record = line + "".join(more for _, more in ahead)
            quoted = _unquoted_cells(record) if not is_open and _TSV_ROW.fullmatch(record) else []
            if quoted and (len(quoted) == width or len(cells) != width):
                cells = quoted
                quotes_all |= not width and record.count('"\t"') == len(cells) - 1 > 0
            else:
                put_back.extendleft(reversed(ahead))
        if "".join(cells).strip():
            width = len(cells)
        if number > 1 or not EXCEL_HINT.match(line):
            yield Row(number, unguarded(cells))


def _unquoted_cells(record: str) -> list[str]:
    cells = re.findall(rf"\t({_TSV_CELL})", "\t" + record)
    return [cell[1:-1].replace('""', '"') if cell.startswith('"') else cell for cell in cells]
