"""Annif's TSV, without a header: a text, a tab, and the URIs of its subjects."""

import re
from collections.abc import Iterator

from mlf.data.document import Document
from mlf.io.columns import USUAL_NAMES, folded
from mlf.io.labels.notation import unbracketed
from mlf.io.labels.parsing import BLANK, BLANK_READINGS
from mlf.io.settings import Settings
from mlf.io.streams import File
from mlf.io.subheaders import doubt_row

_QUOTED = re.compile(r'"(?:[^"]++|"")*+"')
_URIS = re.compile(r'"?(?:(?:<[^<>\s]++>|https?://[^\s"]++)[ ,;]*+)++"?')


def fits(file: File) -> bool:
    """Return whether most lines end in URIs, with no known header above them."""
    lines = file.preview().splitlines()[: -1 if file.is_longer_than_head else None]
    rows = [cells for line in lines if len(cells := line.rstrip().split("\t")) > 1]
    has_uris = [bool(_URIS.fullmatch(cells[-1].strip())) for cells in rows]
    if sum(has_uris) <= len(rows) / 2:
        return False
    above = "\n".join(lines).partition("\t".join(rows[has_uris.index(True)]))[0]
    return not any(folded(cell) in USUAL_NAMES for cell in re.split(r"[\t\n]", above))


def read(file: File, settings: Settings) -> Iterator[Document]:
    """Read quotes as plain text, as Annif does, except those that a spreadsheet has added."""
    options, stray = settings.options, []
    is_told = "annif" in (options.input_format, settings.trained.given.get("input_format"))
    n_skipped = options.skip_rows
    for number, line in enumerate(file.lines(), 1):
        if not line.strip():
            continue
        origin = f"{file.name}:{number}"
        cells = line.rstrip().split("\t")
        uris: list[str] = []
        while len(cells) > 1 and _URIS.fullmatch(cell := cells[-1].strip()):
            uris[:0] = re.findall(r'<[^<>]+>|[^\s<>"]*[^\s<>",;]', cell)
            cells.pop()
        if not uris and len(cells) == 2 and is_told:
            uris = cells.pop().split()
        if _QUOTED.fullmatch(text := "\t".join(cells)):
            text = text[1:-1].replace('""', '"')
        if n_skipped is None:
            may_be_title = not uris and settings.needs_labels
            n_skipped = doubt_row(origin, text, settings) if may_be_title else 0
        if (n_skipped := n_skipped - 1) >= 0:
            continue
        labels = tuple(map(unbracketed, uris)) or BLANK
        if not uris and (len(cells) > 1 or "\t" not in line) and not options.blank_labels:
            stray.append(origin)
        yield Document("", labels, text, origin=origin)
    if stray and settings.needs_labels:
        settings.doubt(stray, "the text is not followed by a tab and subject URIs", BLANK_READINGS)
