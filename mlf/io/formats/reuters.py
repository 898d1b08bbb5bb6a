"""Reuters-21578: NLTK's ApteMod layout, and the original SGML with the ModApte split."""

import html
import re
from collections.abc import Iterator
from dataclasses import replace

from mlf.data.document import Document, Side
from mlf.errors import DataError
from mlf.io.folders import natural_order
from mlf.io.markup import attributes, contents, strip_markup
from mlf.io.settings import Settings
from mlf.io.streams import File

_ENCODING = "latin-1"
_SPLITS: dict[str, Side] = {"training": "train", "train": "train", "test": "test"}
_CONTROL_CODE = re.compile(r"&#(?:[0-9]|[12][0-9]|3[01]|127);")


def read_nltk(listing: File, settings: Settings) -> Iterator[Document]:
    """Read cats.txt, whose lines are like "test/14829 nat-gas crude", and the files it names."""
    root = listing.member.removesuffix("cats.txt")
    if listing.folder is None or root == listing.member:
        raise DataError(
            f"{listing.name}: cannot be read alone; give the folder or archive that holds cats.txt"
        )
    listing.encoding = listing.encoding or _ENCODING
    topics = {root + words[0]: words[1:] for line in listing.lines() if (words := line.split())}
    if missing := topics.keys() - set(listing.folder.members):
        raise DataError(
            f"{listing.name}: lists {min(missing)!r}, which is not there; check that the "
            "collection is complete"
        )
    documents = []
    for member in listing.folder.members:
        id = member.removeprefix(root)
        split = _SPLITS.get(id.partition("/")[0])
        if split or member in topics:
            with listing.folder.open(member) as file:
                file.encoding = listing.encoding
                labels = tuple(topics[member]) if member in topics else None
                documents.append(Document(id, labels, file.text(), origin=file.name, side=split))
    # One order, whatever order an archive has.
    yield from sorted(documents, key=lambda d: (d.side == "test", natural_order(str(d.id))))


def read_sgml(file: File, settings: Settings) -> Iterator[Document]:
    """Yield every article. Only those of the ModApte split are in a split."""
    file.encoding = file.encoding or _ENCODING
    article: list[str] = []
    origin, size = "", 0
    for number, line in enumerate(file.lines(), 1):
        if line.lstrip().startswith("<REUTERS"):
            if article:
                break
            origin, size = f"{file.name}:{number}", 0
        elif not article:
            continue
        article.append(line)
        file.check_record(number - len(article) + 1, number, size := size + len(line))
        if "</REUTERS>" in line:
            yield _article("".join(article), origin)
            article = []
    if article:
        raise DataError(
            f"{origin}: this article has no </REUTERS>; check that the file is complete"
        )


def mod_apte(documents: list[Document]) -> list[Document]:
    """Keep the topics found in both splits, and the articles that still have one."""
    topics = [
        {
            topic
            for document in documents
            if document.side == split
            for topic in document.labels or ()
        }
        for split in ("train", "test")
    ]
    # Most of the 22 files hold one split only.
    shared = topics[0] & topics[1] if all(topics) else topics[0] | topics[1]
    return [
        replace(document, labels=labels)
        for document in documents
        if document.side and (labels := tuple(t for t in document.labels or () if t in shared))
    ]


def _article(sgml: str, origin: str) -> Document:
    marks = next(attributes(sgml, "REUTERS"), {})
    split = (
        _SPLITS.get(marks.get("lewissplit", "").lower()) if marks.get("topics") == "YES" else None
    )
    topics = map(html.unescape, contents("".join(contents(sgml, "TOPICS")), "D"))
    whole = _CONTROL_CODE.sub("", "".join(contents(sgml, "TEXT")))
    # An article of TYPE="UNPROC" has neither title nor body.
    text = "\n".join([*contents(whole, "TITLE"), *contents(whole, "BODY")]) or whole
    return Document(
        marks.get("newid", ""), tuple(topics), strip_markup(text), origin=origin, side=split
    )
