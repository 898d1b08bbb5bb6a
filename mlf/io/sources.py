"""The sources that a user's argument stands for: a file, a folder, an archive, standard input."""

import io
import logging
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath

from mlf.errors import ConfigError, DataError, suggestion
from mlf.io import folders, layouts
from mlf.io.columns import Columns
from mlf.io.detect import detect_format
from mlf.io.memory import IN_MEMORY, sources_in_memory
from mlf.io.records import Records, Source
from mlf.io.settings import Settings
from mlf.io.streams import Budget, File, open_file, plain_name, too_deep, unreadable
from mlf.shipped import shipped_folder

logger = logging.getLogger(__name__)

BUILTIN_REUTERS = "builtin:reuters"
# The format of JPAT's table of labels, which comes before the patents and holds no documents.
F_TERM_TABLE = "f-terms"
_TABLE_FORMATS = ("jsonl", "csv", "tsv", "xlsx", "parquet")
_NOTES = re.compile(r"(readme|licen[cs]e|copying)(\.\w+)?|.*\.dtd", re.IGNORECASE)


def find_sources(
    name: str, settings: Settings, skip: Callable[[Path], bool] | None = None
) -> Iterator[Source]:
    """Yield each source that `name` stands for. Its file is open until the next is asked for."""
    options, budget = settings.options, Budget(settings.options)
    if options.jpat_labels and settings.f_terms is None:
        with open_file(options.jpat_labels, options) as file:
            yield Source(file, F_TERM_TABLE)
    if name == "-":
        stdin = sys.stdin.buffer if sys.stdin else io.BytesIO()
        yield from _in_file(
            File("standard input", stdin, budget, live=settings.streaming), settings
        )
    elif name == BUILTIN_REUTERS:
        with folders.on_disk(shipped_folder("data"), budget).open("reuters-counts.xz") as file:
            file.name = name
            yield Source(file, "reuters-counts")
    elif name.startswith(IN_MEMORY):
        yield from sources_in_memory(name, budget)
    elif name.startswith("builtin:"):
        raise ConfigError(f"{name}: the only corpus that comes with mlf is {BUILTIN_REUTERS}")
    else:
        yield from _on_disk(name, budget, settings, skip)


@contextmanager
def single_source(name: str, settings: Settings) -> Iterator[Source]:
    """Open something that must hold exactly one file."""
    sources = find_sources(name, settings)
    if (source := next(sources, None)) is None:
        raise DataError(f"{name}: holds no file")
    yield source
    if next(sources, None):
        raise DataError(f"{name}: holds several files; name one")


def read_table(source: Source, settings: Settings) -> Records | None:
    """Read a file that is about documents, such as their scores, whole and as a table.

    Return None if its format has no columns, or if it has no rows.
    """
    options = replace(settings.options, header="yes")
    settings = replace(settings, options=options, holds_documents=False)
    records = source.read(settings) if source.format in _TABLE_FORMATS else None
    if not isinstance(records, Records):
        return None
    counts = Counter(cell.strip() for cell in records.header or ())
    if repeated := [name for name, count in counts.items() if name and count > 1]:
        raise DataError(
            f"{records.origin}: has the column {repeated[0]!r} twice; rename or remove one of them"
        )
    records = records.with_sample(None)
    if not records.sample or records.columns:
        return records if records.sample else None
    names = list(dict.fromkeys(key for _, record in records.sample for key in record))
    rows = [(line, list(map(record.get, names))) for line, record in records.sample]
    columns = Columns(names, records.origin)
    return Records(records.format, records.origin, rows, iter(rows), columns, names, typed=True)


def _on_disk(
    name: str, budget: Budget, settings: Settings, skip: Callable[[Path], bool] | None
) -> Iterator[Source]:
    path = Path(name)
    beside = folders.on_disk(path.parent, budget, deep=False)
    try:
        stream = None if name and path.is_dir() else open(name, "rb")  # noqa: PTH123, SIM115
    except FileNotFoundError:
        hint = suggestion(path.name, beside.members)
        raise DataError(f"{name}: no such file or folder{hint}") from None
    except (OSError, ValueError) as error:
        raise unreadable(name, error) from None
    if stream is None:
        folder = folders.on_disk(path, budget)
        if skip:
            folder.members = [member for member in folder.members if not skip(path / member)]
        yield from _in_folder(folder, settings, depth=0)
        return
    with stream:
        live = settings.streaming and not stream.seekable()
        file = File(name, stream, budget, folder=beside, member=path.name, live=live)
        if paired := layouts.with_labels_beside(file, beside, settings):
            yield paired
        else:
            yield from _in_file(file, settings, on_disk=stream if stream.seekable() else None)


def _in_file(
    file: File, settings: Settings, *, depth: int = 0, on_disk: io.BufferedReader | None = None
) -> Iterator[Source]:
    if not folders.is_archive(file):
        yield Source(file, detect_format(file, settings, in_folder=depth > 0))
        return
    if depth > settings.options.max_nesting:
        raise too_deep(file.name, settings.options)
    content: io.BufferedIOBase
    if on_disk is None or (file.packed and folders.is_zip(file)):
        content = file.in_memory()
    else:
        content = on_disk
        content.seek(0)
    folder = folders.open_archive(file, content)
    if "xl/workbook.xml" in folder.members:
        file.workbook = content
        yield Source(file, "xlsx")
    elif {"mimetype", "[Content_Types].xml"} & set(folder.members):
        raise DataError(f"{file.name}: is an office file that mlf cannot read; save it as CSV")
    else:
        yield from _in_folder(folder, settings, depth)


def _in_folder(folder: folders.Folder, settings: Settings, depth: int) -> Iterator[Source]:
    notes = [name for name in folder.members if _NOTES.fullmatch(PurePosixPath(name).name)]
    if notes and settings.streaming:  # They get no record, which a user could miss.
        logger.info("%s: skipping %s", folder.name, ", ".join(notes[:5]))
    members = [name for name in folder.members if name not in notes]
    if settings.options.input_format in ("auto", "reuters"):
        for member in members:
            if PurePosixPath(member).name == "cats.txt" and _has_articles(member, members):
                with folder.open(member) as file:
                    yield Source(file, "reuters")
                return

    sgml = [name for name in members if PurePosixPath(name).name.lower().startswith("reut2-")]
    members = sgml or _without_companions(folder, members, settings)
    tables = [] if sgml else _f_term_tables(folder, members, settings)
    for member in () if settings.options.jpat_labels else tables:
        with folder.open(member) as file:
            yield Source(file, F_TERM_TABLE)
    if not (members := [member for member in members if member not in tables]):
        raise DataError(f"{folder.name}: holds no files to read")
    if (sources := layouts.find_layout(folder, members, settings)) is not None:
        yield from sources
        return
    splits = folders.splits_by_path({member: member for member in members})
    for member in members:
        with folder.open(member) as file:
            for source in _in_file(file, settings, depth=depth + 1):
                yield source._replace(split=source.split or splits.get(member))


def _has_articles(listing: str, members: list[str]) -> bool:
    root = listing.removesuffix("cats.txt")
    return any(name.startswith((f"{root}training/", f"{root}test/")) for name in members)


def _without_companions(
    folder: folders.Folder, members: list[str], settings: Settings
) -> list[str]:
    """Leave out Mulan's label lists, and the files that options name."""
    suffixes = {name: PurePosixPath(plain_name(name)).suffix.lower() for name in members}
    if ".arff" in suffixes.values():
        members = [name for name in members if suffixes[name] != ".xml"]
    options = settings.options
    named = {Path(path).resolve() for path in (options.label_names, options.jpat_labels) if path}
    return [name for name in members if not named or Path(folder.name, name).resolve() not in named]


def _f_term_tables(folder: folders.Folder, members: list[str], settings: Settings) -> list[str]:
    """Return the tables of F-terms, if the folder holds JPAT's patents."""

    def is_patent(member: str) -> bool:
        with folder.open(member) as file:
            return b"<SDO " in file.head

    if len(members) < 2:
        return []
    is_named = settings.options.input_format == "jpat" or settings.options.jpat_theme
    if not (is_named or is_patent(members[len(members) // 2]) or is_patent(members[0])):
        return []
    from mlf.io.formats import jpat

    return jpat.find_tables(folder, members)
