"""PubMed's format (.nbib, MEDLINE). A title and an abstract are the text, and MeSH the labels."""

import re
from collections.abc import Iterator
from dataclasses import replace

from mlf.errors import DataError, MissingExtraError
from mlf.io.records import NumberedRecords, Records, json_objects
from mlf.io.settings import Settings
from mlf.io.streams import File
from mlf.io.subjects import unstarred

try:
    from Bio import Medline
except ImportError:
    raise MissingExtraError("PubMed's format", "pubmed") from None

# A tag is padded to four letters, unless a web page or a word processor has changed the spaces.
_TAG = re.compile(r"\ufeff?(PMID|[A-Z]{4}|[A-Z]{2,3}(?=[ \xa0]))[ \xa0]{0,2}[-–—](?:\s|$)")


def read(file: File, settings: Settings) -> Records:
    records = json_objects("pubmed", file.name, _records(file, settings), settings)
    return replace(records, empty_is_blank=True)


def _records(file: File, settings: Settings) -> NumberedRecords:
    """Yield the citations. A tag is a key too, where an option names it as a column."""
    named = [name for name in settings.named_columns if re.fullmatch("[A-Z]{2,4}", name)]
    # A citation without headings has not been indexed.
    not_indexed: list[str] | None = [] if settings.options.blank_labels == "none" else None
    for number, lines in _citations(file):
        fields = Medline.read(lines)
        # "Asthma/*drug therapy" is a descriptor with a qualifier.
        descriptors = [unstarred(x).partition("/")[0].strip() for x in fields.get("MH", ())]
        record = {
            "id": fields["PMID"],
            "title": fields.get("TI") or " ".join(fields.get("BTI", ())),
            "abstract": fields.get("AB", ""),
            "labels": descriptors or not_indexed,
        }
        yield number, record | {tag: fields.get(tag, "") for tag in named}


def _citations(file: File) -> Iterator[tuple[int, list[str]]]:
    """Yield each citation's fields, one to a line.

    Biopython would join two citations with no empty line between them, and split a long keyword.
    """
    lines: list[str] = []
    start = size = 0
    for number, line in enumerate(file.lines(), 1):
        tag = _TAG.match(line)
        if tag and tag[1] == "PMID":
            if lines:
                yield start, lines
            lines, start, size = [], number, 0
        if tag and start:
            lines.append(f"{tag[1]:4}- {line[tag.end() :].strip()}")
        elif tag and tag[1] in ("TI", "AB", "MH"):
            raise DataError(
                f"{file.name}:{number}: this citation has no 'PMID- ' line above it; add the line, "
                "or export the file again"
            )
        elif lines and line.strip():
            lines[-1] += f" {line.strip()}"
        file.check_record(start, number, size := size + len(line))
    if lines:
        yield start, lines
    elif file.preview().strip():
        raise DataError(
            f"{file.name}: is not in PubMed's format, as no line begins with 'PMID- '; in PubMed, "
            "save the citations with the format 'PubMed'"
        )
