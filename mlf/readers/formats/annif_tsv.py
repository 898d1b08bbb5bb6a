"""Annif's TSV, without a header: a text, a tab, and the URIs of its subjects."""

import re
from collections.abc import Iterator

from mlf.data.document import Document
from mlf.readers.columns import USUAL_NAMES, folded
from mlf.readers.context import ReadContext
from mlf.readers.files.streams import File
from mlf.readers.notation import unbracketed

_QUOTED = re.compile(r'"(?:[^"]++|"")*+"')
_URIS = re.compile(r'"?(?:(?:<[^<>\s]++>|https?://[^\s"]++)[ ,;]*+)++"?')


def fits(file: File) -> bool:
    """Tell whether most lines end in URIs. Below a header that we know, they are a table."""
    lines = file.preview().splitlines()[: -1 if file.is_longer_than_head else None]
    rows = [cells for line in lines if len(cells := line.rstrip().split("\t")) > 1]
    tagged = [bool(_URIS.fullmatch(cells[-1].strip())) for cells in rows]
    if sum(tagged) <= len(rows) / 2:
        return False
    above = "\n".join(lines).partition("\t".join(rows[tagged.index(True)]))[0]
    return not any(folded(cell) in USUAL_NAMES for cell in re.split(r"[\t\n]", above))


def read(file: File, context: ReadContext) -> Iterator[Document]:
    """Quotes are plain text, as to Annif, but for those that a spreadsheet puts around a text."""
    is_first = True
    for number, line in enumerate(file.lines(), 1):
        if not line.strip():
            continue
        origin = f"{file.name}:{number}"
        cells = line.rstrip().split("\t")
        uris: list[str] = []
        while len(cells) > 1 and _URIS.fullmatch(cell := cells[-1].strip()):
            uris[:0] = re.findall(r'<[^<>]+>|[^\s<>"]*[^\s<>",;]', cell)
            cells.pop()
        if not uris and len(cells) == 2 and context.options.input_format == "annif":
            uris = cells.pop().split()
        if _QUOTED.fullmatch(text := "\t".join(cells)):
            text = text[1:-1].replace('""', '"')
        document = Document("", text=text, origin=origin)
        if uris:
            document.labels = context.labels.shape(map(unbracketed, uris))
        elif len(cells) == 1 and "\t" in line:
            document.labels = context.blank()
            if is_first and context.needs_labels:
                context.warn_once(origin, "is read as a document with no subject, not as a title")
        elif context.needs_labels:
            context.warn_once(origin, "has no tab with URIs after it, so its labels are unknown")
        is_first = False
        yield document
