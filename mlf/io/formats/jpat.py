"""JPAT: NTCIR's Japanese patents, labelled by a table of ids and F-terms."""

import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from mlf.data.document import Document
from mlf.errors import ConfigError, DataError
from mlf.io.folders import Folder
from mlf.io.markup import contents, strip_markup
from mlf.io.settings import Settings
from mlf.io.streams import MB, File, too_large

_ENCODING = "euc_jp"
_SECTIONS = {"abstract": "ABJ", "claims": "CLJ", "description": "DEJ"}
_ID = re.compile(r"(?:PATENT-JA-UPA-|(?<![\w-]))((?:19|20)\d\d)-(\d{6})(?!\d)")
_THEME_OR_TERM = re.compile(r"(\d[A-Z]\d{3})|([A-Z]{2}\d\d)")
# Lines are cut before these, so that each starts a piece.
_MARK = re.compile(r"(?=<DOC>|<DOCNO>|<SDO\s+BIJ)", re.IGNORECASE)
_SECTION = re.compile(r"<SDO\s+(\w+)[^<>]*>(.*?)(?=</SDO>|<SDO\s|\Z)", re.DOTALL | re.IGNORECASE)
# The title ends at the next heading, such as (51)【国際特許分類】, or with its line.
_TITLE = re.compile(r"【発明の名称】\s*([^【\n]*?)(?:[(（]\d\d[)）]\s*)?(?=【|\n|\Z)")
_HEADING = re.compile(r"【[^【】\n]{0,40}】")
_PUBLICATION = re.compile(r"特開(平?)\s*(\d{1,4})\s*[-−‐]\s*(\d{1,6})")
_YEAR_BEFORE_HEISEI = 1988
_TABLE_NAME = re.compile(r"f[-_]?term|label|\.[ct]sv", re.IGNORECASE)
_MAX_TABLES_TRIED = 50


def read(file: File, settings: Settings) -> Iterator[Document]:
    options = settings.options
    file.encoding = file.encoding or _ENCODING
    if settings.f_terms is None and settings.needs_labels:
        raise ConfigError(
            f"{file.name}: no table of ids and F-terms was found for these patents; put an "
            "f-terms.tsv in their folder and give the folder or, if the command has the option, "
            "give --jpat-labels"
        )
    theme = _plain(options.jpat_theme or "")
    for origin, patent in _patents(file):
        year, number = _identify(patent, file, origin)
        id = f"PATENT-JA-UPA-{year}-{number:06d}"
        terms = (settings.f_terms or {}).get(id)
        if terms is None and settings.needs_labels and not theme:
            settings.warn_once(origin, "patents that the F-term table does not list are left out")
        in_theme = [term for term in terms or () if term.startswith(theme)]
        if in_theme or not settings.needs_labels:
            yield Document(
                id,
                None if terms is None else tuple(in_theme),
                _text(patent, settings),
                origin=origin,
                side="test" if year >= options.jpat_test_year else "train",
            )


def find_tables(folder: Folder, members: list[str]) -> list[str]:
    """Return the F-term tables that lie among the patents."""
    tables = []
    for member in [name for name in members if _TABLE_NAME.search(name)][:_MAX_TABLES_TRIED]:
        with folder.open(member) as file:
            start = _plain(file.preview()[:1000])
        if _ID.search(start) and "<SDO" not in start:
            tables.append(member)
    return tables


def read_table(file: File, settings: Settings) -> dict[str, list[str]]:
    """Return the F-terms of each patent: those in `settings`, and those in this table.

    Each line has an id, and F-terms as "5J104AA01 5J104NA02" or as "5J104 AA01 NA02".
    """
    table = {id: list(terms) for id, terms in (settings.f_terms or {}).items()}
    has_begun = False
    for number, line in enumerate(file.lines(), 1):
        line = _plain(line)
        if not (id := _ID.search(line)):
            if has_begun and line.strip(",;"):
                raise DataError(f"{file.name}:{number}: has no id like PATENT-JA-UPA-1993-123456")
            continue
        has_begun = True
        terms = table.setdefault(f"PATENT-JA-UPA-{id[1]}-{id[2]}", [])
        theme = ""
        for new_theme, term in _THEME_OR_TERM.findall(_ID.sub(" ", line)):
            theme = new_theme or theme or _plain(settings.options.jpat_theme or "")
            if not theme:
                raise DataError(f"{file.name}:{number}: {term} has no theme; give --jpat-theme")
            terms += [theme + term] if term else []
    if not any(table.values()):
        raise DataError(f"{file.name}: has no line like PATENT-JA-UPA-1993-123456 5J104AA01")
    return table


def _patents(file: File) -> Iterator[tuple[str, str]]:
    """Yield each patent's origin and markup. A mark after a patent's sections starts the next."""
    pieces: list[str] = []
    start, size, has_sections = 1, 0, False
    for number, line in enumerate(file.lines(), 1):
        for piece in _MARK.split(line) if "<" in line else [line]:
            if has_sections and _MARK.match(piece):
                yield f"{file.name}:{start}", "".join(pieces)
                pieces, start, size, has_sections = [], number, 0, False
            pieces.append(piece)
            has_sections = has_sections or "<SDO" in piece.upper()
            if (size := size + len(piece)) > file.options.max_document_mb * MB:
                raise too_large(f"{file.name}:{start}", file.options)
    if not has_sections:
        raise DataError(
            f"{file.name}:{start}: the patent has no <SDO> section; check that the file is in "
            "NTCIR's format"
        )
    yield f"{file.name}:{start}", "".join(pieces)


def _identify(patent: str, file: File, origin: str) -> tuple[int, int]:
    """Return the year and number in DOCNO, the file's name or the publication number."""
    number = "".join(contents(patent, "DOCNO"))
    if id := _ID.search(_plain(number)) or _ID.search(_plain(Path(file.name).name)):
        return int(id[1]), int(id[2])
    if published := _PUBLICATION.search(_plain(strip_markup(patent[:5000]))):
        return int(published[2]) + (_YEAR_BEFORE_HEISEI if published[1] else 0), int(published[3])
    raise DataError(
        f"{origin}: has no id like PATENT-JA-UPA-1993-123456, either in <DOCNO> or in the file's "
        "name"
    )


def _text(patent: str, settings: Settings) -> str:
    """Return the chosen fields. Of the bibliography, which can list F-terms, take the title."""
    patent = re.sub(r"<PNUM>[^<]*</PNUM>", "", patent)
    sections = {name.upper(): body for name, body in _SECTION.findall(patent)}
    parts = []
    for field in settings.options.jpat_fields:
        if field == "title":
            parts += _TITLE.findall(strip_markup(sections.get("BIJ", "")))[:1]
        else:
            body = re.sub(r"\n?<BR>\n?", "", sections.get(_SECTIONS[field], ""))
            parts.append(_HEADING.sub(" ", strip_markup(body)))
    return "\n".join(filter(None, map(str.strip, parts)))


def _plain(text: str) -> str:
    """Undo full-width characters and lower case."""
    return unicodedata.normalize("NFKC", text).upper().strip()
