"""Which layout a folder of plain texts is in, if any."""

import logging
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from mlf.data.document import Document
from mlf.errors import DataError
from mlf.readers.columns import folded
from mlf.readers.context import ReadContext
from mlf.readers.detect import detect_format
from mlf.readers.files.folders import Folder, is_archive
from mlf.readers.files.streams import File
from mlf.readers.layouts import label_folders, parallel, sidecars
from mlf.readers.layouts.sides import sides_of
from mlf.readers.tables.header import expected_names

logger = logging.getLogger(__name__)

_FILES_TO_JUDGE = 5


def layout_of(
    folder: Folder, members: list[str], context: ReadContext
) -> tuple[str, Iterator[Document]] | None:
    """Return the layout's name and its documents, or None if each file is to be read alone."""
    options = context.options
    if options.label_column or options.input_format not in ("auto", "annif", "text", "lines"):
        return None
    if pairs := sidecars.find(folder, members):
        _note_the_rest(folder, members, {*pairs, *pairs.values()})
        paths = {member: str(PurePosixPath(member).parent) for member in pairs}
        return "sidecars", _with_sides(sidecars.read(folder, pairs, context), folder, paths)
    files = parallel.pair_up(members)
    # To `predict`, x.txt and y.txt among other texts are two documents.
    is_meant = context.needs_labels or all(map(parallel.is_named_plainly, files.values()))
    if files and is_meant and _are_plain_texts(folder, list(files), context):
        _note_the_rest(folder, members, {*files, *files.values()})
        paths = {member: member for member in files}
        return "parallel", _with_sides(parallel.read(folder, files, context), folder, paths)
    if context.needs_labels or context.trained.trained_format == "label-folders":
        places = label_folders.find(members)
        if any(label for _, label in places.values()) and _are_plain_texts(
            folder, members, context
        ):
            paths = {member: side for member, (side, _) in places.items()}
            documents = label_folders.read(folder, places, context)
            return "label-folders", _with_sides(documents, folder, paths)
    return None


def own_pair(file: File, context: ReadContext) -> dict[str, str]:
    """Find the file of labels beside a file of texts that was named alone."""
    if context.options.label_column or not (file.folder and parallel.may_be_texts(file.member)):
        return {}
    others = [member for member in file.folder.members if not parallel.may_be_texts(member)]
    pair = parallel.pair_up([file.member, *others])
    return pair if pair and _is_plain_text(file, context) else {}


def without_label_files(sources: Sequence[str]) -> list[str]:
    """Leave out a file of labels that is named beside its texts, with which it is read."""
    label_files = set(filter(parallel.is_named_plainly, parallel.pair_up(sources).values()))
    return [source for source in sources if source not in label_files]


def _are_plain_texts(folder: Folder, members: list[str], context: ReadContext) -> bool:
    are_texts = []
    for member in members[:: max(1, len(members) // _FILES_TO_JUDGE)]:
        with folder.open(member) as file:
            are_texts.append(_is_plain_text(file, context))
    return sum(are_texts) > len(are_texts) / 2


def _is_plain_text(file: File, context: ReadContext) -> bool:
    """Running text has commas, so only its name or a known header makes a file a table."""
    try:
        format = "" if is_archive(file) else detect_format(file, context, in_folder=True)
    except DataError:  # It is raised again if the file is read.
        return False
    if format == "csv" and file.suffix != ".csv":
        header = re.split(r"[,;|]", file.preview().lstrip().partition("\n")[0])
        return len(expected_names(context).intersection(map(folded, header))) < 2
    return format in ("text", "lines", "pdf")


def _note_the_rest(folder: Folder, members: list[str], used: Collection[str | None]) -> None:
    if rest := [member for member in members if member not in used]:
        more = f" and {len(rest) - 3:,} more" if len(rest) > 3 else ""
        logger.info("%s: passing over %s%s", folder.name, ", ".join(rest[:3]), more)


def _with_sides(
    documents: Iterator[Document], folder: Folder, paths: Mapping[str, str]
) -> Iterator[Document]:
    """`paths` holds, for each file, the part of its path that may name a side."""
    sides = {folder.name_of(member): side for member, side in sides_of(paths).items()}
    for document in documents:
        origin = document.origin
        document.side = sides.get(origin) or sides.get(origin.rpartition(":")[0])
        yield document
