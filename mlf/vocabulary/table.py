"""Vocabularies in rows: a table with a header, which Annif's CSV is too, and Annif's TSV."""

import csv
import logging
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice

from mlf.errors import DataError
from mlf.readers.columns import folded
from mlf.readers.context import ReadContext
from mlf.readers.files import folders
from mlf.readers.files.streams import File, unreadable
from mlf.readers.tables.cells import csv_rows, tsv_rows
from mlf.readers.tables.header import Row
from mlf.vocabulary.concept import Concept, in_first_language, preferred_first, tidy

logger = logging.getLogger(__name__)

_DELIMITERS = "\t,;|"
_MOST_TITLE_ROWS = 20
# Of several columns that could hold the id, the earliest here does, and the others hold notations.
_IDS = ("id", "uri", "identifier", "code", "notation")
_ROLES = {
    **dict.fromkeys(_IDS, "id"),
    **dict.fromkeys(("name", "label", "preflabel"), "name"),
    **dict.fromkeys(("synonyms", "synonym", "altlabel", "altlabels"), "synonyms"),
    **dict.fromkeys(("description", "definition", "scopenote"), "description"),
    **dict.fromkeys(("parent", "parents", "parentid", "broader"), "parent"),
}
_IN_A_LANGUAGE = re.compile(r"(.+?)[_@ -]([a-z]{2,3}(?:[_-][a-z]{2,4})?)", re.IGNORECASE)
_URI = re.compile(r"<[^<>\s]+>|(?:https?://|urn:)\S+")
_ANNIF_HEADER = ["uri", "label", "notation"]
_NO_HEADER = (
    "has no header with id and any of name, synonyms, description and parent, "
    "and is neither Annif's TSV nor SKOS"
)


def read_table(file: File, language: str) -> list[Concept]:
    rows = _filled(_sheet_rows(file) if folders.is_zip(file) else _text_rows(file))
    start = list(islice(rows, _MOST_TITLE_ROWS))
    merit, at = _beginning(start)
    if not merit:
        raise DataError(f"{file.name}: {_NO_HEADER}")
    header = Row(0, _ANNIF_HEADER) if _is_annif_row(start[at]) else start[at]
    body = [row for row in chain(start[at:], rows) if row.cells not in (header.cells, ["```"])]
    for row in () if header.line else body:
        if not _URI.fullmatch(row.cells[0]):
            raise DataError(f"{file.name}:{row.line}: starts with no <URI>, as the rows above do")
    return list(map(_Columns(file.name, header, language).concept, body))


class _Columns:
    """What each column of a table holds."""

    def __init__(self, file: str, header: Row, language: str) -> None:
        self.file, self.language, self.width = file, language, len(header.cells)
        self.columns: dict[str, list[tuple[int, str]]] = defaultdict(list)
        for column, cell in enumerate(header.cells):
            role, tag = _role(cell)
            self.columns[role].append((column, tag))
        ids = [(_IDS.index(folded(header.cells[n])), n) for n, _ in self.columns["id"]]
        self.id, *self.notations = [n for _, n in sorted(ids)] or [self.columns["name"][0][0]]
        if unused := [header.cells[n] for n, _ in self.columns[""] if header.cells[n]]:
            logger.warning(
                "%s: leaving out %s; a vocabulary has id, name, synonyms, description and parent",
                *(file, ", ".join(map(repr, unused))),
            )

    def concept(self, row: Row) -> Concept:
        origin = f"{self.file}:{row.line}"
        if len(row.cells) > self.width:
            raise DataError(
                f"{origin}: has {len(row.cells)} cells for {self.width} columns; "
                "put quotes around a cell that holds the separator"
            )
        cells = row.cells + [""] * (self.width - len(row.cells))
        if not cells[self.id]:
            raise DataError(f"{origin}: has no id")
        return Concept(
            _bare(cells[self.id]),
            origin,
            names=self._texts("name", cells),
            synonyms=_several(cells[n] for n, _ in self.columns["synonyms"]),
            description=in_first_language(self._texts("description", cells)),
            notations=tuple(_bare(cells[n]) for n in self.notations if cells[n]),
            parents=_several(cells[n] for n, _ in self.columns["parent"]),
        )

    def _texts(self, role: str, cells: list[str]) -> tuple[tuple[str, str], ...]:
        return preferred_first(((tag, cells[n]) for n, tag in self.columns[role]), self.language)


def _role(heading: str) -> tuple[str, str]:
    """Return what a column holds, or "", and its language if it is headed like label_fi."""
    if folded(heading) in _ROLES:
        return _ROLES[folded(heading)], ""
    tagged = _IN_A_LANGUAGE.fullmatch(heading)
    role = _ROLES.get(folded(tagged[1]), "") if tagged else ""
    return (role, tagged[2]) if tagged and role not in ("", "id", "parent") else ("", "")


def _beginning(rows: Sequence[Row]) -> tuple[int, int]:
    """Return how surely a header or a row of Annif's is among the rows, and its place."""
    merits = []
    for row in rows:
        roles = {_role(cell)[0] for cell in row.cells} - {""}
        if _is_annif_row(row):
            merits.append(2)
            break
        is_header = "id" in roles or ("name" in roles and len(roles) > 1)
        merits.append(len(roles) + 1 if is_header else 0)
    best = max(merits, default=0)
    return best, merits.index(best) if best else 0


def _is_annif_row(row: Row) -> bool:
    return len(row.cells) > 1 and bool(_URI.fullmatch(row.cells[0]))


def _text_rows(file: File) -> Iterator[Row]:
    lines = list(islice(filter(str.strip, file.preview().splitlines()), 10 * _MOST_TITLE_ROWS))

    def merit(delimiter: str) -> int:
        with suppress(csv.Error):
            cells = (
                next(csv.reader([x], delimiter=delimiter, skipinitialspace=True)) for x in lines
            )
            rows = _filled(Row(0, each) for each in cells)
            return _beginning(list(islice(rows, _MOST_TITLE_ROWS)))[0]
        return 0

    delimiter, context = max(_DELIMITERS, key=merit), ReadContext(file.budget.options, "labels")
    return tsv_rows(file, context) if delimiter == "\t" else csv_rows(file, delimiter, context)


def _sheet_rows(file: File) -> Iterator[Row]:
    """Return the rows of the one sheet that holds a vocabulary."""
    import openpyxl

    from mlf.readers.formats.xlsx import _rows

    content = file.in_memory()
    if "xl/workbook.xml" not in folders.open_archive(file, content).members:
        raise DataError(f"{file.name}: is an archive; give the vocabulary that is in it")
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which we do not read
            workbook = openpyxl.load_workbook(content, read_only=True, data_only=True)
    except Exception as error:  # openpyxl has no family of errors.
        raise unreadable(file.name, error) from None
    merits = {
        sheet.title: _beginning(list(islice(_filled(_rows(file, sheet)), _MOST_TITLE_ROWS)))[0]
        for sheet in workbook.worksheets
        if sheet.sheet_state == "visible"
    }
    best = [title for title, merit in merits.items() if 0 < merit == max(merits.values())]
    if len(best) > 1:
        raise DataError(
            f"{file.name}: has the sheets {', '.join(map(repr, best))}; "
            "save the vocabulary as a file of its own"
        )
    return _rows(file, workbook[best[0]]) if best else iter(())


def _filled(rows: Iterable[Row]) -> Iterator[Row]:
    """Strip the cells, and leave out empty rows and the empty cells that end a row."""
    for line, raw in rows:
        cells = [cell.strip() for cell in raw]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield Row(line, cells)


def _several(cells: Iterable[str]) -> tuple[str, ...]:
    return tidy(part for cell in cells if cell for part in re.split(r"[|\n]", cell))


def _bare(id: str) -> str:
    return id[1:-1] if id.startswith("<") and _URI.fullmatch(id) else id
