"""Vocabularies in rows: a table with a header, Annif's TSV, and a list of names or paths."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from mlf.data.label_space import URI
from mlf.errors import DataError
from mlf.io.cells import csv_rows, tsv_rows
from mlf.io.columns import Columns, folded
from mlf.io.formats import delimited
from mlf.io.header import Row, named_row
from mlf.io.settings import Settings
from mlf.io.streams import File
from mlf.io.tables import text_table
from mlf.io.vocabulary.concept import Concept
from mlf.io.vocabulary.headings import is_heading
from mlf.io.vocabulary.rows import concepts_in

_ANNIF_COLUMNS = "uri", "label", "notation"
_ANNIF_LINE = re.compile(r'^"?(?:<[^<>\s]+>|(?:https?://|urn:)[^\s,;"]+)"?\t', re.MULTILINE)
# A program writes no space after its separator, and a person does after the comma in a name.
_SEPARATOR = re.compile(r"[,;|][^\s,;|]")
_QUOTED = re.compile(r'"[^"]*"')
# "2 - Pets > Dogs", "ap-1 : Apparel" and "1. Pets".
_NUMBERED = re.compile(r"(?:(?=\S*[\d/])(\S+)\s+[-–:]|(\d[\d.]*?)[.)])\s+(.+)")
_SAMPLE_ROWS, _MAX_TITLES = 200, 4


def read_table(file: File, settings: Settings, language: str) -> list[Concept]:
    settings = replace(settings, is_heading=is_heading)
    rows = [row for row in _rows(file, settings) if "".join(row.cells).strip(" \t\xa0")]
    rows = [row for row in rows if not row.cells[0].startswith("```")]
    sample = rows[:_SAMPLE_ROWS]
    first_uri = len(list(takewhile(lambda row: not _starts_with_uri(row), sample)))
    if (at := _header_in(sample, settings)) is not None and at < first_uri:
        # A row that is typed by hand may lack the empty cells at its end.
        width = len(rows[at].cells)
        padded = (Row(line, cells + [""] * (width - len(cells))) for line, cells in rows[at:])
        settings = replace(settings, options=replace(settings.options, header="yes"))
        table = text_table(file, "xlsx" if file.workbook else "csv", padded, settings)
        assert table.columns
        return concepts_in(table.columns, table.rows, settings, language)
    if any(len(_filled(row)) > 1 for row in sample[first_uri:]):
        rows = [_annif_row(file, row) for row in rows[first_uri:]]
        return concepts_in(
            Columns(_ANNIF_COLUMNS, file.name), rows, settings, language, is_annif=True
        )
    return concepts_in(*_listed(file, rows), settings, language)


def _header_in(rows: Sequence[Row], settings: Settings) -> int | None:
    if any(len(_filled(row)) > 1 for row in rows):
        return named_row(rows, settings)
    # In a list, "Code" or "Class" is a name, unless it comes first.
    firsts = [folded(row.cells[0]) for row in rows[:_MAX_TITLES]]
    if firsts and is_heading(firsts[0]):
        return 0
    return next((at for at, first in enumerate(firsts) if first in ("name", "label")), None)


def _rows(file: File, settings: Settings) -> Iterator[Row]:
    if file.workbook:
        return _sheet_rows(file, settings)
    if _ANNIF_LINE.search(preview := file.preview()):
        return tsv_rows(file)
    lines = [line for line in _QUOTED.sub("x", preview).splitlines() if line.strip(" \t,;")]
    is_delimited = (
        "\t" in preview
        or 2 * sum(bool(_SEPARATOR.search(x)) or x.endswith((",", ";")) for x in lines) > len(lines)
        or any(_headings(re.split("[,;|]", line)) > 1 for line in lines[:_SAMPLE_ROWS])
    )
    if is_delimited:
        return delimited.rows_of(file, settings)
    return csv_rows(file, delimited.ONE_COLUMN)


def _sheet_rows(file: File, settings: Settings) -> Iterator[Row]:
    """Return the rows of the one sheet that has the most headings of a vocabulary."""
    from mlf.io.formats import xlsx

    scores = {
        title: max(_headings(row.cells) for row in rows)
        for title, rows in xlsx.first_rows(file).items()
        if rows
    }
    best = [title for title, score in scores.items() if score == max(scores.values())]
    if len(best) > 1:
        raise DataError(
            f"{file.name}: has the sheets {', '.join(map(repr, best))}, and any of them could be "
            "the vocabulary; save the right sheet as a separate file"
        )
    settings = replace(settings, options=replace(settings.options, sheet=best[0] if best else None))
    return xlsx.rows_of(file, settings) if best else iter(())


def _headings(cells: Sequence[str]) -> int:
    return sum(is_heading(folded(cell)) for cell in cells)


def _starts_with_uri(row: Row) -> bool:
    return bool(URI.fullmatch(row.cells[0].strip()))


def _annif_row(file: File, row: Row) -> Row:
    if not _starts_with_uri(row):
        raise DataError(
            f"{file.name}:{row.line}: does not start with a <URI>, unlike the rows above it; add "
            "the URI, or remove the row"
        )
    if "".join(row.cells[3:]).strip():
        raise DataError(
            f"{file.name}:{row.line}: has more than a URI, a name and a notation; remove the other "
            "cells, or add a header that names the columns"
        )
    return Row(row.line, [*row.cells, "", ""][:3])


def _listed(file: File, rows: Sequence[Row]) -> tuple[Columns, list[Row]]:
    """Read an entry on each line. Tabs or empty cells before one put it below an earlier one."""
    rows = [row for row in rows if not row.cells[0].startswith(("# ", "##"))]
    for row in rows:
        if len(cells := _filled(row)) > 1:
            raise DataError(
                f"{file.name}: has no header with id or name, and line {row.line} has several "
                f"cells ({', '.join(map(repr, cells[:3]))[:80]}); add a header such as id,name or, "
                "if each whole line is one name, the header name"
            )
    if any(not row.cells[0].strip() for row in rows):
        width = max(len(row.cells) for row in rows)
        levels = Columns([f"level {n}" for n in range(1, width + 1)], file.name)
        return levels, [Row(line, cells + [""] * (width - len(cells))) for line, cells in rows]
    parts = [(line, _NUMBERED.fullmatch(cells[0].strip())) for line, cells in rows]
    numbered = [Row(line, [found[1] or found[2], found[3]]) for line, found in parts if found]
    if len({row.cells[0] for row in numbered}) == len(rows):
        return Columns(["id", "name"], file.name), numbered
    return Columns(["name"], file.name), [Row(line, cells[:1]) for line, cells in rows]


def _filled(row: Row) -> list[str]:
    return [cell for cell in row.cells if cell.strip()]
