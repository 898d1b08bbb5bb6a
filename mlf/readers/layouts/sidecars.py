"""Annif's folders: `x.txt` or `x.pdf` is a text, and `x.tsv` or `x.key` lists its subjects."""

import re
from collections.abc import Iterator
from itertools import islice

from mlf.data.document import Document
from mlf.readers.context import ReadContext
from mlf.readers.files.folders import Folder
from mlf.readers.files.streams import File
from mlf.readers.formats.plain import whole_text

_URI = re.compile(r"<([^<>]+)>|(\w+://\S+|urn:\S+)")
_FILES_TO_JUDGE = 5


def find(folder: Folder, members: list[str]) -> dict[str, str | None]:
    """Map each text to its file of subjects; or return nothing, for another kind of folder."""
    by_folded = {member.casefold(): member for member in members}
    pairs = {}
    for name, member in ((member.casefold(), member) for member in members):
        stem, _, ending = name.rpartition(".")
        # Beside a PDF, the text is what was taken out of it.
        if ending == "txt" or (ending == "pdf" and f"{stem}.txt" not in by_folded):
            pairs[member] = by_folded.get(f"{stem}.tsv") or by_folded.get(f"{stem}.key")
    sidecars = list(islice(filter(None, pairs.values()), _FILES_TO_JUDGE))
    for sidecar in sidecars:
        with folder.open(sidecar) as file:
            # train.tsv beside train.txt may be the same corpus as a table.
            rows = (row.split("\t") for row in file.preview().splitlines() if "\t" in row.strip())
            if file.suffix == ".tsv" and not all(any(map(_URI.match, row)) for row in rows):
                return {}
    return pairs if sidecars else {}


def read(folder: Folder, pairs: dict[str, str | None], context: ReadContext) -> Iterator[Document]:
    """A text without a file of subjects has unknown labels."""
    wanted = set(pairs.values()) if context.needs_labels else set()
    subjects: dict[str | None, tuple[str, ...] | None] = {}
    for member in filter(wanted.__contains__, folder.members):  # A tar file is slow to go back in.
        with folder.open(member) as file:
            subjects[member] = _subjects(file, context)
    for member, sidecar in pairs.items():
        with folder.open(member) as file:
            if (text := whole_text(file)) is not None:
                yield Document(member, subjects.get(sidecar), text, origin=file.name)


def _subjects(file: File, context: ReadContext) -> tuple[str, ...] | None:
    """A line has a URI, a name, or both with a tab between them."""
    labels = []
    for line in file.text().split("\n"):
        cells = [cell.strip() for cell in line.split("\t") if cell.strip()]
        uris = ["".join(uri) for cell in filter(_URI.match, cells) for uri in _URI.findall(cell)]
        if len(uris) == 1:
            names = (_URI.sub("", cell).strip() for cell in cells)
            context.labels.note_name(uris[0], next(filter(None, names), None))
        labels += uris or cells[:1]
    return context.labels.shape(labels) if labels else context.blank()
