"""Rows of text cells to a table's records, without titles, repeated headers, units and totals."""

import logging
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from statistics import mode

from mlf.errors import DataError
from mlf.io.columns import Columns
from mlf.io.header import Row, find_header, is_written_by_mlf, starts_like_batch
from mlf.io.records import Records, table_sample_size
from mlf.io.settings import Settings
from mlf.io.streams import File
from mlf.io.subheaders import QUALTRICS_FLAGS, count_subheaders, with_subheader
from mlf.io.values import NUMBER

logger = logging.getLogger(__name__)

_TOTALS = re.compile(
    r"(?:(?:grand )?totals?|sum|summe|gesamt|ergebnis|totaal|totale|yhteensä|合計|総計):?", re.I
)


def text_table(file: File, format: str, rows: Iterator[Row], settings: Settings) -> Records:
    """Find the header, and give each row below it one cell for each column.

    `rows` may include empty ones. An xlsx row ends at its last value.
    """
    rows = _filled_rows(rows, keeps_gaps=settings.streaming and settings.holds_documents)
    if settings.holds_documents and not file.live:
        rows = _without_totals(file.name, rows)
    sample = _first_rows(file, rows, settings)
    filled = [row for row in sample if row.cells != [""]]
    if not filled:
        return Records(format, file.name, [], iter(()), Columns((), file.name))
    is_known = starts_like_batch(file.head) or is_written_by_mlf(filled[0])
    at = 0 if is_known else find_header(file.name, filled, settings)
    header = None if at is None else filled[at]
    if header:
        if at and settings.holds_documents:
            logger.info("%s: the header is on line %d, below a title", file.name, header.line)
        sample = [row for row in sample if row.line > header.line] or list(islice(rows, 1))
    columns = _columns(file.name, header, filled, is_ragged=format == "xlsx")
    width = len(columns.names)
    # A row need not have the empty cells that end the header.
    min_width = len(_trimmed(header.cells)) if header else width
    if format == "xlsx" or not settings.holds_documents:
        min_width = 0

    def aligned(rows: Iterable[Row]) -> Iterator[Row]:
        for row in rows:
            line, cells = row
            if cells == [""] and width > 1:
                continue
            if header and width > 1 and _repeats_header(cells, header.cells):
                continue
            if len(cells) == width:
                yield row
            elif len(cells) >= min_width and not "".join(cells[width:]).strip():
                yield Row(line, (cells + [""] * width)[:width])
            else:
                hint = (
                    "; put double quotes around any cell that holds the separator"
                    if len(cells) > width
                    else ""
                )
                raise DataError(
                    f"{file.name}:{line}: has {len(cells)} cell(s), "
                    f"but the table has {width} columns{hint}"
                )

    sample = list(aligned(sample))
    n_skipped = count_subheaders(file.name, header, sample, settings)
    reserved = QUALTRICS_FLAGS if n_skipped else ()
    if header and n_skipped and sample:
        columns = with_subheader(columns, header, sample[0])
    if n_skipped:
        logger.info("%s: skipping %d row(s) above the first document", file.name, n_skipped)
    rows = islice(chain(sample, aligned(rows)), n_skipped, None)
    header_cells = header.cells if header else None
    records = Records(format, file.name, (), rows, columns, header_cells, reserved=reserved)
    return records.with_sample(max(len(sample) - n_skipped, 1))


def _filled_rows(rows: Iterable[Row], *, keeps_gaps: bool) -> Iterator[Row]:
    """Leave out empty rows. With `keeps_gaps`, those between rows of one cell are empty texts."""
    gap: list[Row] = []
    is_narrow = False
    for row in rows:
        # In a table of one column, "" is how a program writes an empty text.
        if "".join(row.cells).strip() or row.cells == [""]:
            if keeps_gaps:
                yield from gap
                keeps_gaps = row.cells != [""]
                gap, is_narrow = [], keeps_gaps and len(row.cells) == 1
            yield row
        elif is_narrow:
            gap.append(Row(row.line, [""]))


def are_totals(cells: Sequence[str]) -> bool:
    word, *numbers = [cell.strip() for cell in cells if cell.strip()] or [""]
    return bool(_TOTALS.fullmatch(word)) and all(map(NUMBER.fullmatch, numbers))


def _without_totals(name: str, rows: Iterator[Row]) -> Iterator[Row]:
    """Leave out a last row such as "Total, 3, 5"."""
    pending = None
    is_wide = False
    for row in rows:
        if pending:
            yield pending
            pending = None
        cells = row.cells
        if is_wide and _TOTALS.match(cells[0] or "".join(cells)) and are_totals(cells):
            pending = row
        else:
            is_wide = len(cells) > 1
            yield row
    if pending:
        logger.info("%s:%d: is a row of totals, and is left out", name, pending.line)


def _repeats_header(cells: list[str], header: list[str]) -> bool:
    """Return whether a row is the header again, as in files that were concatenated."""
    return cells[-1] == header[-1] and [cells[0].lstrip("\ufeff"), *cells[1:]] == header


def _first_rows(file: File, rows: Iterator[Row], settings: Settings) -> list[Row]:
    """Take the sample. From a pipe, take only the rows that have arrived."""
    arrived = file.preview().rstrip().count("\n") + 1 if file.live else math.inf
    sample = []
    for row in islice(rows, table_sample_size(settings)):
        sample.append(row)
        if file.live and row.line + "".join(row.cells).count("\n") >= arrived:
            break
    return sample


def _columns(name: str, header: Row | None, rows: Sequence[Row], *, is_ragged: bool) -> Columns:
    """Name the columns. One without a name is called by its number."""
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
