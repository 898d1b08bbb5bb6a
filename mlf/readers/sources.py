"""What the user named, to the files in it: paths, folders, archives and standard input."""

import io
import logging
import re
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from mlf.data.document import Document, Side
from mlf.errors import ConfigError, DataError, suggestion
from mlf.readers.context import ReadContext
from mlf.readers.detect import detect_format
from mlf.readers.files import folders
from mlf.readers.files.streams import Budget, File, plain_name, too_deep, unreadable
from mlf.readers.layouts import choice, parallel
from mlf.readers.layouts.sides import sides_of
from mlf.shipped import shipped_folder

logger = logging.getLogger(__name__)

BUILTIN_REUTERS = "builtin:reuters"
# How the name of data that was given in Python begins.
IN_MEMORY = "memory:"
_NOTES = re.compile(r"(readme|licen[cs]e|copying)(\.\w+)?|.*\.dtd", re.IGNORECASE)


class Found(NamedTuple):
    file: File
    format: str
    # What the file's place in a folder says about the split.
    side: Side | None = None
    # For a layout of many files, the documents of them all. `file` is then one of the files.
    documents: Iterator[Document] | None = None


def find_files(source: str, context: ReadContext) -> Iterator[Found]:
    """Yield each file that `source` stands for. A file is open until the next is asked for."""
    budget = Budget(context.options)
    path = Path(source)
    if source == "-":
        stdin = sys.stdin.buffer if sys.stdin else io.BytesIO()
        yield from _in_file(File("standard input", stdin, budget, live=context.streaming), context)
    elif source == BUILTIN_REUTERS:
        with folders.on_disk(shipped_folder("data"), budget).open("reuters-counts.xz") as file:
            file.name = source
            yield Found(file, "reuters-counts")
    elif source.startswith(IN_MEMORY):
        from mlf.readers.memory import files_of

        yield from files_of(source, context)
    elif source.startswith("builtin:"):
        raise ConfigError(f"{source}: the only corpus that comes with mlf is {BUILTIN_REUTERS}")
    else:
        beside = folders.on_disk(path.parent, budget, deep=False)
        try:
            stream = None if source and path.is_dir() else open(source, "rb")  # noqa: PTH123, SIM115
        except FileNotFoundError:
            hint = suggestion(path.name, beside.members)
            raise DataError(f"{source}: no such file or folder{hint}") from None
        except (OSError, ValueError) as error:
            raise unreadable(source, error) from None
        if stream is None:
            folder = folders.on_disk(path, budget)
            if skip := context.skip:
                folder.members = [name for name in folder.members if not skip(path / name)]
            yield from _in_folder(folder, context, depth=0)
            return
        with stream:
            live = context.streaming and not stream.seekable()
            file = File(source, stream, budget, folder=beside, member=path.name, live=live)
            if context.needs_labels and (pair := choice.own_pair(file, context)):
                yield Found(file, "parallel", documents=parallel.read(beside, pair, context))
            else:
                yield from _in_file(file, context, on_disk=stream if stream.seekable() else None)


def _in_file(
    file: File, context: ReadContext, *, depth: int = 0, on_disk: io.BufferedReader | None = None
) -> Iterator[Found]:
    if not folders.is_archive(file):
        yield Found(file, detect_format(file, context, in_folder=depth > 0))
        return
    if depth > context.options.max_nesting:
        raise too_deep(file.name, context.options)
    content: io.BufferedIOBase
    if on_disk is None or (file.packed and folders.is_zip(file)):
        content = file.in_memory()
    else:
        content = on_disk
        content.seek(0)
    folder = folders.open_archive(file, content)
    if "xl/workbook.xml" in folder.members:
        file.workbook = content
        yield Found(file, "xlsx")
    elif {"mimetype", "[Content_Types].xml"} & set(folder.members):
        raise DataError(f"{file.name}: is an office file that mlf cannot read; save it as CSV")
    else:
        yield from _in_folder(folder, context, depth)


def _in_folder(folder: folders.Folder, context: ReadContext, depth: int) -> Iterator[Found]:
    notes = [name for name in folder.members if _NOTES.fullmatch(PurePosixPath(name).name)]
    if notes and context.streaming:  # They get no record, which a user could miss.
        logger.info("%s: passing over %s", folder.name, ", ".join(notes[:5]))
    members = [name for name in folder.members if name not in notes]
    if context.options.input_format in ("auto", "reuters"):
        for member in members:
            if PurePosixPath(member).name == "cats.txt" and _has_articles(member, members):
                with folder.open(member) as file:
                    yield Found(file, "reuters")
                return
    members = _without_companions(folder, members, context)
    if not members:
        raise DataError(f"{folder.name}: holds no files to read")
    if layout := choice.layout_of(folder, members, context):
        with folder.open(members[0]) as file:
            yield Found(file, layout[0], documents=layout[1])
        return
    sides = sides_of({member: member for member in members})
    for member in members:
        with folder.open(member) as file:
            for found in _in_file(file, context, depth=depth + 1):
                yield found._replace(side=found.side or sides.get(member))


def _has_articles(listing: str, members: list[str]) -> bool:
    root = listing.removesuffix("cats.txt")
    return any(name.startswith((f"{root}training/", f"{root}test/")) for name in members)


def _without_companions(
    folder: folders.Folder, members: list[str], context: ReadContext
) -> list[str]:
    """Leave out the files that describe the documents, rather than hold them."""
    suffixes = {name: PurePosixPath(plain_name(name)).suffix.lower() for name in members}
    if any(PurePosixPath(name).name.lower().startswith("reut2-") for name in members):
        return [name for name in members if PurePosixPath(name).name.lower().startswith("reut2-")]
    if ".arff" in suffixes.values():
        members = [name for name in members if suffixes[name] != ".xml"]
    options = context.options
    named = {Path(path).resolve() for path in (options.label_names, options.jpat_labels) if path}
    if named:
        members = [name for name in members if Path(folder.name, name).resolve() not in named]
    if len(members) > 1 and _holds_jpat(folder, members, context):
        from mlf.readers.formats.jpat import take_tables

        members = take_tables(folder, members, context)
    return members


def _holds_jpat(folder: folders.Folder, members: list[str], context: ReadContext) -> bool:
    if context.options.input_format == "jpat" or context.options.jpat_theme:
        return True
    with folder.open(members[len(members) // 2]) as middle:
        if b"<SDO " in middle.head:
            return True
    with folder.open(members[0]) as first:
        return b"<SDO " in first.head
