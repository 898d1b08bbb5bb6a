"""Data in memory, under a name that stands wherever a file's does."""

import io
import os
import re
import secrets
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from mlf.data.corpus import Corpus, Layout
from mlf.data.document import Document
from mlf.errors import ConfigError, DataError
from mlf.readers.context import ReadContext
from mlf.readers.files.streams import Budget, File
from mlf.readers.layouts.sides import sides_of
from mlf.readers.sources import IN_MEMORY, Found
from mlf.readers.values import is_frame, plain

_FILE_NAME = re.compile(
    r"[!-~]*[/\\][!-~]*|[\w.-]+\.\w+|builtin:\w+|.+\.(?:[ct]sv|jsonl?|txt|xlsx|parquet|zip|gz)"
)
_held: WeakValueDictionary[str, "Held"] = WeakValueDictionary()


class Held:
    """`source` names the data for as long as this object lives, and no other data ever."""

    def __init__(self, role: str, data: Any, *, as_table: bool) -> None:
        self._name, self._data, self._as_table = f"<{role}>", data, as_table
        self.source = f"{IN_MEMORY}{role}-{secrets.token_hex(4)}"
        _held[self.source] = self

    def files(self, context: ReadContext) -> Iterator[Found]:
        data, budget = self._data, Budget(context.options)
        if self._as_table:
            yield Found(as_csv_file(self._name, data, budget), "csv")
            return
        # Hugging Face's DatasetDict is like a folder with a file for each side.
        has_parts = isinstance(data, Mapping) and all(map(is_frame, data.values()))
        sides = sides_of({str(key): str(key) for key in data}) if has_parts else {}
        for key, part in data.items() if has_parts else [("", data)]:
            file = File(f"{self._name}{key}", io.BytesIO(), budget)
            yield Found(file, "frame", sides.get(str(key)), _documents(file.name, part, context))


class Sources:
    """Names what a caller in Python gives for files, and keeps it for as long as this lives."""

    def __init__(self) -> None:
        self._held: list[Held] = []

    def of(self, role: str, data: Any, *, texts: bool = False, as_table: bool = False) -> list[str]:
        """`texts` lets a list of strings be the documents. `as_table` is for what holds none."""
        if isinstance(data, str | os.PathLike):
            return [os.fspath(data)]
        if not is_frame(data):
            data = data.documents if isinstance(data, Corpus) else data
            if not isinstance(data, Iterable):
                raise ConfigError(f"{role} takes files or a table, not a {type(data).__name__}")
            if not (data := list(data)):
                raise DataError(f"there are no documents in {role}")
            are_texts = texts and all(isinstance(item, str) for item in data)
            are_texts = are_texts and not all(map(_names_file, data))
            if all(map(_is_source, data)) and not are_texts:
                roles = [role] if len(data) == 1 else [f"{role}{n + 1}" for n in range(len(data))]
                pairs = zip(roles, data, strict=True)
                return [x for own, part in pairs for x in self.of(own, part, as_table=as_table)]
        self._held.append(Held(role, data, as_table=as_table))
        return [self._held[-1].source]

    def named(self, role: str, given: Any) -> list[str]:
        """Spell {"bert": scores} as NAME=FILE."""
        if not isinstance(given, Mapping):
            if is_frame(given):
                raise ConfigError(f"give {role} a name, as in {role}={{'bert': frame}}")
            return [given] if isinstance(given, str) else list(given or ())
        return [
            f"{name}={source}"
            for name, data in given.items()
            for source in self.of(role, data, as_table=True)
        ]


def as_csv_file(name: str, table: Any, budget: Budget) -> File:
    """`table` is a frame or a list of records."""
    from mlf.readers.frames import Frame

    if not is_frame(table):
        keys = dict.fromkeys(key for record in table for key in record)
        table = {key: [record.get(key) for record in table] for key in keys}
    file = File(name, io.BytesIO(Frame(name, table).as_csv()), budget)
    file.encoding = None
    return file


def names_as_records(value: Any) -> Any:
    """Spell out a vocabulary that is a list of names, or a mapping from ids to names."""
    is_list = isinstance(value, list | tuple) and len(value) > 1
    if is_list and all(isinstance(name, str) for name in value):
        return [{"name": name} for name in value]
    if isinstance(value, Mapping) and all(isinstance(name, str) for name in value.values()):
        return [{"id": id, "name": name} for id, name in value.items()]
    return value


def is_held(source: str) -> bool:
    return source in _held


def files_of(source: str, context: ReadContext) -> Iterator[Found]:
    if (held := _held.get(source)) is None:
        raise DataError(f"{source}: was given in Python, and is gone; name a file in its place")
    return held.files(context)


def _is_source(item: Any) -> bool:
    """A mapping in a list is a record."""
    is_table = is_frame(item) and not isinstance(item, Mapping)
    return is_table or isinstance(item, str | os.PathLike | Corpus)


class FileName(str):
    """A string that is surely no text, as on a command line."""


def _names_file(text: str) -> bool:
    """A mistyped name must be reported, not read as a text."""
    if isinstance(text, FileName):
        return True
    return len(text) < 256 and (bool(_FILE_NAME.fullmatch(text)) or Path(text or "\0").exists())


def _documents(name: str, data: Any, context: ReadContext) -> Iterator[Document]:
    from mlf.readers.formats.jsonl import read_objects_or_export
    from mlf.readers.frames import Frame

    if is_frame(data):
        return Frame(name, data).documents(context)
    if all(isinstance(item, Mapping) for item in data):
        return read_objects_or_export(name, enumerate(map(plain, data), 1), context)
    context.understood(Layout(format=""))  # They show nothing of how later files will look.
    return (_document(item, f"{name}:{n}", context) for n, item in enumerate(data, 1))


def _document(item: Any, origin: str, context: ReadContext) -> Document:
    match item:
        case Document(labels=tuple() | list() | None):
            shape = context.labels.shape
            return replace(
                item,
                labels=item.labels and shape(item.labels),
                unknown=shape(item.unknown),
                rejected=item.rejected and shape(item.rejected),
                origin=item.origin or origin,
            )
        case str():
            return Document("", text=item, origin=origin)
        case (str() as text, given):
            labels, unknown = context.labels.parse(plain(given), origin)
            return Document("", labels, text, origin=origin, unknown=unknown)
    raise DataError(f"{origin}: is not a text with a list of its labels: {item!r:.80}")
