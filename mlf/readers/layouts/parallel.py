"""Two files side by side, as extreme classification has them: line n of one labels line n of the
other.
"""

import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from mlf.data.document import Document
from mlf.errors import DataError
from mlf.readers.context import ReadContext
from mlf.readers.files.folders import Folder
from mlf.readers.files.streams import plain_name

_TEXTS = re.compile(r"(?<![a-z0-9])(raw[_.-]?)?(?:texts?|x|src|docs|documents|sentences)(?![a-z])")
_LABELS = re.compile(r"(?<![a-z0-9])(raw[_.-]?)?(?:labels?|y|tgt|tags)(?![a-z])")
_LINES_TO_JUDGE = 20_000
_NOT_PLAIN = (
    ".csv",
    ".tsv",
    ".tab",
    ".json",
    ".jsonl",
    ".xlsx",
    ".parquet",
    ".npz",
    ".npy",
    ".pdf",
)


def pair_up(members: Iterable[str]) -> dict[str, str]:
    """Map train_texts.txt to train_labels.txt, X.trn.txt to Y.trn.txt, and so on."""
    texts: dict[tuple[PurePosixPath, str], str] = {}
    labels: dict[tuple[PurePosixPath, str], str] = {}
    for member in members:
        name = plain_name(member).casefold()
        for role, found in (_TEXTS, texts), (_LABELS, labels):
            if (word := role.search(name)) and not name.endswith(_NOT_PLAIN):
                key = PurePosixPath(member).parent, role.sub("*", name, count=1)
                if word[1] or key not in found:  # The raw text is better than a tokenised copy.
                    found[key] = member
    return {text: labels[key] for key, text in texts.items() if key in labels}


def is_named_plainly(labels: str) -> bool:
    """Tell whether a file of labels has a name that no document would have."""
    return bool(re.search(r"label|tgt|trn|tst|train|test", plain_name(labels).casefold()))


def may_be_texts(member: str) -> bool:
    return bool(_TEXTS.search(plain_name(member).casefold()))


def read(folder: Folder, pairs: dict[str, str], context: ReadContext) -> Iterator[Document]:
    for texts, labels in pairs.items():
        with folder.open(labels) as listing:
            cells = list(listing.lines()) if context.needs_labels else []
        style = context.labels.style_of(cells[:_LINES_TO_JUDGE], listing.name, allow_spaces=True)
        with folder.open(texts) as file:
            documents = (
                Document("", text=line.removesuffix("\n"), origin=f"{file.name}:{number}")
                for number, line in enumerate(file.lines(), 1)
            )
            if context.streaming:
                yield from documents
                continue
            listed = list(documents)
        # Empty lines at the end of either file are no documents.
        while listed and not (listed[-1].text or "").strip() and not _has(cells, len(listed)):
            listed.pop()
        while len(cells) > len(listed) and not cells[-1].strip():
            cells.pop()
        if len(cells) != len(listed):
            raise DataError(
                f"{file.name} has {len(listed):,} lines, but {listing.name} has {len(cells):,}; "
                "each text needs one line of labels"
            )
        for document, cell in zip(listed, cells, strict=True):
            if cell.strip() or (document.text or "").strip():
                context.label(document, cell, style)
                yield document


def _has(cells: list[str], number: int) -> bool:
    return bool("".join(cells[number - 1 : number]).strip())
