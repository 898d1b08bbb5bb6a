"""A folder for each label, with a copy of a text in the folder of each of its labels."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import PurePosixPath

from mlf.data.document import Document
from mlf.readers.context import ReadContext
from mlf.readers.files.folders import Folder
from mlf.readers.formats.plain import whole_text
from mlf.readers.joining import plain_spaces
from mlf.readers.labels import pooled
from mlf.readers.separators import PATH_SEPARATOR

_SIDES = {"train", "training", "test", "testing", "dev", "val", "valid", "validate", "validation"}


def find(members: list[str]) -> dict[str, tuple[str, str]]:
    """Map each file to its side's folder and its label, either of which may be ""."""
    folders = [PurePosixPath(member).parts[:-1] for member in members]
    # An archive often has one folder around everything.
    around = len(os.path.commonprefix(folders))  # noqa: RUF071 (these are tuples of steps)
    inside = [parts[around:] for parts in folders]
    has_sides = all(_is_side(steps[0]) for steps in inside if steps)
    return {
        member: ("".join(steps[:has_sides]), PATH_SEPARATOR.join(steps[has_sides:]))
        for member, steps in zip(members, inside, strict=True)
    }


def _is_side(name: str) -> bool:
    return name.casefold().replace("_", "-").rpartition("-")[2] in _SIDES


def read(
    folder: Folder, places: dict[str, tuple[str, str]], context: ReadContext
) -> Iterator[Document]:
    """Files of one side with the same text are one document. One in no folder is unknown."""
    documents: dict[tuple[str, bytes], Document | None] = {}
    for member, (side, label) in places.items():
        with folder.open(member) as file:
            if (text := whole_text(file)) is None:
                continue
        document = Document(member, None, text, origin=file.name)
        key = (
            side,
            hashlib.blake2b(
                (plain_spaces(text) or member).encode(errors="replace"), digest_size=16
            ).digest(),
        )
        if context.streaming:
            if key not in documents:
                documents[key] = None
                yield document
            continue
        document = documents[key] = documents.get(key) or document
        if label:
            parts = [(document.labels or (), ()), (context.labels.shape([label]), ())]
            document.labels = pooled(parts)[0]
    yield from filter(None, documents.values())
