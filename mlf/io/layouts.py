"""Folders of plain texts, whose labels are in other files or in the names of the folders.

- Sidecars, as in Annif: `x.txt` or `x.pdf` is a text, and `x.tsv` or `x.key` lists its subjects.
- Parallel files, as in extreme classification: line n of one file labels line n of the other.
- Label folders: a copy of each text lies in the folder of each of its labels.
"""

import hashlib
import logging
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from pathlib import PurePosixPath

from mlf.data.document import Document
from mlf.data.schema import Schema
from mlf.errors import DataError
from mlf.io.columns import folded
from mlf.io.detect import detect_format
from mlf.io.folders import Folder, is_archive, splits_by_path
from mlf.io.formats.plain import whole_text
from mlf.io.header import expected_names
from mlf.io.joining import plain_spaces
from mlf.io.labels.parsing import BLANK, LabelParser, add_label_name
from mlf.io.labels.separators import PATH_SEPARATOR
from mlf.io.labels.styles import infer_style
from mlf.io.records import Content, ParsedFile, Source
from mlf.io.settings import Settings
from mlf.io.streams import File, plain_name

logger = logging.getLogger(__name__)

_SAMPLE_FILES = 5
_SAMPLE_LINES = 20_000
_URI = re.compile(r"<([^<>]+)>|(\w+://\S+|urn:\S+)")
_TEXTS = re.compile(r"(?<![a-z0-9])(raw[_.-]?)?(?:texts?|x|src|docs|documents|sentences)(?![a-z])")
_LABELS = re.compile(r"(?<![a-z0-9])(raw[_.-]?)?(?:labels?|y|tgt|tags)(?![a-z])")
_NOT_PLAIN = re.compile(r"\.(?:[ct]sv|tab|jsonl?|xlsx|parquet|np[yz]|pdf)\Z")
_SPLIT_FOLDER = re.compile(
    r"(?:.*[-_])?(?:train(?:ing)?|test(?:ing)?|dev|val(?:id(?:ate|ation)?)?)"
)


def find_layout(folder: Folder, members: list[str], settings: Settings) -> Iterator[Source] | None:
    """Return the sources of a folder in one of the layouts, or None if its files stand alone."""
    options = settings.options
    if options.label_column or options.input_format not in ("auto", "annif", "text", "lines"):
        return None
    if sidecars := _find_sidecars(folder, members):
        _log_unread(folder, members, {*sidecars, *sidecars.values()})
        return _source(folder, members[0], "sidecars", partial(_read_sidecars, folder, sidecars))

    pairs = _find_parallel(members)
    # To `predict`, x.txt and y.txt among other texts are two documents.
    is_meant = settings.needs_labels or all(map(_is_surely_labels, pairs.values()))
    if pairs and is_meant and _are_plain_texts(folder, list(pairs), settings):
        _log_unread(folder, members, {*pairs, *pairs.values()})
        return _parallel_sources(folder, pairs)

    if settings.needs_labels or settings.trained.format == "label-folders":
        places = _find_label_folders(members)
        has_labels = any(label for _, label in places.values())
        if has_labels and _are_plain_texts(folder, members, settings):
            reader = partial(_read_label_folders, folder, places)
            return _source(folder, members[0], "label-folders", reader)
    return None


def with_labels_beside(file: File, folder: Folder, settings: Settings) -> Source | None:
    """Pair a file of texts that was named alone with the file of labels beside it."""
    if settings.streaming or settings.options.label_column or not _may_be_texts(file.member):
        return None
    pair = _find_parallel([file.member, *(x for x in folder.members if not _may_be_texts(x))])
    if not pair or not _is_plain_text(file, settings):
        return None
    return Source(file, "parallel", reader=partial(_read_parallel, folder, *pair.popitem()))


def without_label_files(names: Sequence[str]) -> list[str]:
    """Leave out a file of labels that is named beside its texts, since it is read with them."""
    label_files = set(filter(_is_surely_labels, _find_parallel(names).values()))
    return [name for name in names if name not in label_files]


def _source(
    folder: Folder, member: str, format: str, reader: Callable[[Settings], Content]
) -> Iterator[Source]:
    with folder.open(member) as file:
        yield Source(file, format, reader=reader)


def _are_plain_texts(folder: Folder, members: list[str], settings: Settings) -> bool:
    are_texts = []
    for member in members[:: max(1, len(members) // _SAMPLE_FILES)]:
        with folder.open(member) as file:
            are_texts.append(_is_plain_text(file, settings))
    return sum(are_texts) > len(are_texts) / 2


def _is_plain_text(file: File, settings: Settings) -> bool:
    """Return whether a file is text. Prose has commas, so a CSV needs its suffix or a header."""
    try:
        format = "" if is_archive(file) else detect_format(file, settings, in_folder=True)
    except DataError:  # It is raised again if the file is read.
        return False
    if format == "csv" and file.suffix != ".csv":
        header = re.split(r"[,;|]", file.preview().lstrip().partition("\n")[0])
        return len(expected_names(settings).intersection(map(folded, header))) < 2
    return format in ("text", "lines", "pdf")


def _log_unread(folder: Folder, members: list[str], used: Collection[str | None]) -> None:
    if rest := [member for member in members if member not in used]:
        more = f" and {len(rest) - 3:,} more" if len(rest) > 3 else ""
        logger.info("%s: skipping %s%s", folder.name, ", ".join(rest[:3]), more)


def _texts(folder: Folder, paths: Mapping[str, str]) -> Iterator[Document]:
    """Yield a document for each file. `paths` has the part of its path that may name a split."""
    splits = splits_by_path(paths)
    for member in paths:
        with folder.open(member) as file:
            if (text := whole_text(file)) is not None:
                yield Document(member, text=text, origin=file.name, side=splits.get(member))


# Sidecars


def _find_sidecars(folder: Folder, members: list[str]) -> dict[str, str | None]:
    """Map each text to its file of subjects. Return nothing for another kind of folder."""
    by_folded = {member.casefold(): member for member in members}
    pairs = {}
    for member in members:
        stem, _, ending = member.casefold().rpartition(".")
        # A text file beside a PDF is the text that was taken out of it.
        if ending == "txt" or (ending == "pdf" and f"{stem}.txt" not in by_folded):
            pairs[member] = by_folded.get(f"{stem}.tsv") or by_folded.get(f"{stem}.key")
    sample = list(islice(filter(None, pairs.values()), _SAMPLE_FILES))
    for sidecar in sample:
        with folder.open(sidecar) as file:
            # train.tsv beside train.txt may be the same corpus as a table.
            rows = (row.split("\t") for row in file.preview().splitlines() if "\t" in row.strip())
            if file.suffix == ".tsv" and not all(any(map(_URI.match, row)) for row in rows):
                return {}
    return pairs if sample else {}


def _read_sidecars(folder: Folder, pairs: dict[str, str | None], settings: Settings) -> ParsedFile:
    """Read the texts. One without a file of subjects has unknown labels."""
    wanted = set(pairs.values()) if settings.needs_labels else set()
    subjects: dict[str | None, tuple[str, ...]] = {}
    label_names: dict[str, str] = {}
    for member in filter(wanted.__contains__, folder.members):  # Seeking in a tar file is slow.
        with folder.open(member) as file:
            subjects[member] = _subjects(file, label_names)

    def documents() -> Iterator[Document]:
        for document in _texts(folder, {x: str(PurePosixPath(x).parent) for x in pairs}):
            document.labels = subjects.get(pairs[str(document.id)])
            yield document

    return ParsedFile(Schema(format="sidecars"), documents(), label_names)


def _subjects(file: File, label_names: dict[str, str]) -> tuple[str, ...]:
    """Read lines that have a URI, a name, or both with a tab between them."""
    labels = []
    for line in file.text().split("\n"):
        cells = [cell.strip() for cell in line.split("\t") if cell.strip()]
        uris = ["".join(uri) for cell in filter(_URI.match, cells) for uri in _URI.findall(cell)]
        if len(uris) == 1:
            names = (_URI.sub("", cell).strip() for cell in cells)
            add_label_name(label_names, uris[0], next(filter(None, names), None))
        labels += uris or cells[:1]
    return tuple(labels) or BLANK


# Parallel files


def _find_parallel(members: Iterable[str]) -> dict[str, str]:
    """Map train_texts.txt to train_labels.txt, X.trn.txt to Y.trn.txt, and so on."""
    texts: dict[tuple[PurePosixPath, str], str] = {}
    labels: dict[tuple[PurePosixPath, str], str] = {}
    for member in members:
        name = plain_name(member).casefold()
        for role, found in (_TEXTS, texts), (_LABELS, labels):
            if (word := role.search(name)) and not _NOT_PLAIN.search(name):
                key = PurePosixPath(member).parent, role.sub("*", name, count=1)
                if word[1] or key not in found:  # The raw text is better than a tokenised copy.
                    found[key] = member
    return {text: labels[key] for key, text in texts.items() if key in labels}


def _is_surely_labels(member: str) -> bool:
    """Return whether a file of labels has a name that no document would have."""
    return bool(re.search(r"label|tgt|trn|tst|train|test", plain_name(member).casefold()))


def _may_be_texts(member: str) -> bool:
    return bool(_TEXTS.search(plain_name(member).casefold()))


def _parallel_sources(folder: Folder, pairs: dict[str, str]) -> Iterator[Source]:
    splits = splits_by_path({texts: texts for texts in pairs})
    for texts, labels in pairs.items():
        with folder.open(texts) as file:
            reader = partial(_read_parallel, folder, texts, labels)
            yield Source(file, "parallel", splits.get(texts), reader)


def _read_parallel(folder: Folder, texts: str, labels: str, settings: Settings) -> Content:
    def lines() -> Iterator[Document]:
        with folder.open(texts) as file:
            for number, line in enumerate(file.lines(), 1):
                yield Document("", text=line.removesuffix("\n"), origin=f"{file.name}:{number}")

    if settings.streaming:
        return lines()
    with folder.open(labels) as listing:
        cells = [line.strip() for line in listing.lines()]
    style, in_names = infer_style(cells[:_SAMPLE_LINES], listing.name, settings, allow_spaces=True)
    documents = list(lines())
    # Empty lines at the end of either file are no documents.
    while documents and not (documents[-1].text or "").strip():
        if any(cells[len(documents) - 1 : len(documents)]):
            break
        documents.pop()
    while len(cells) > len(documents) and not cells[-1]:
        cells.pop()
    if len(cells) != len(documents):
        raise DataError(
            f"{folder.name_of(texts)} has {len(documents):,} lines, but {listing.name} has "
            f"{len(cells):,}; each text needs one line of labels"
        )
    parser = LabelParser(settings.options, style, strict=True)
    for document, cell in zip(documents, cells, strict=True):
        document.labels, document.unknown = parser.parse(cell, document.origin)
    filled = [x for x in documents if x.labels is not BLANK or (x.text or "").strip()]
    return ParsedFile(Schema(format="parallel", in_names=in_names), filled, parser.label_names)


# Label folders


def _find_label_folders(members: list[str]) -> dict[str, tuple[str, str]]:
    """Map each file to its split's folder and its label, either of which may be ""."""
    folders = [PurePosixPath(member).parts[:-1] for member in members]
    # An archive often has one folder around everything.
    around = len(os.path.commonprefix(folders))  # noqa: RUF071 (these are tuples of steps)
    inside = [parts[around:] for parts in folders]
    has_splits = all(_SPLIT_FOLDER.fullmatch(steps[0].casefold()) for steps in inside if steps)
    top = 1 if has_splits else 0
    return {
        member: ("".join(steps[:top]), PATH_SEPARATOR.join(steps[top:]))
        for member, steps in zip(members, inside, strict=True)
    }


def _read_label_folders(
    folder: Folder, places: dict[str, tuple[str, str]], settings: Settings
) -> Iterator[Document]:
    """Join the files of one split that have the same text. A file in no folder is unknown."""
    documents: dict[tuple[str, bytes], Document | None] = {}
    for document in _texts(folder, {member: split for member, (split, _) in places.items()}):
        split, label = places[str(document.id)]
        content = (plain_spaces(document.text) or str(document.id)).encode(errors="replace")
        key = split, hashlib.blake2b(content, digest_size=16).digest()
        if not settings.streaming:
            first = documents[key] = documents.get(key) or document
            first.labels = (*(first.labels or ()), label) if label else first.labels
        elif key not in documents:
            documents[key] = None
            yield document
    yield from filter(None, documents.values())
