"""Data that is given in Python, registered under a name that can be used like a path."""

import io
import os
import re
import secrets
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from mlf.data.corpus import Corpus
from mlf.data.document import Document
from mlf.data.schema import Schema
from mlf.errors import ConfigError, DataError
from mlf.io.folders import splits_by_path
from mlf.io.frames import Frame
from mlf.io.labels.parsing import BLANK, LabelParser, as_labels
from mlf.io.records import Content, ParsedFile, Source, json_objects
from mlf.io.settings import Settings
from mlf.io.streams import Budget, File
from mlf.io.values import is_frame, plain

# How the name of data that was given in Python begins.
IN_MEMORY = "memory:"
_FILE_NAME = re.compile(
    r"[!-~]*[/\\][!-~]*|[\w.-]+\.\w+|builtin:\w+|.+\.(?:[ct]sv|jsonl?|txt|xlsx|parquet|zip|gz)"
)
_held: WeakValueDictionary[str, "Held"] = WeakValueDictionary()


class Held:
    """Registers data under the unique name `source`, for as long as this object lives."""

    def __init__(self, role: str, data: Any, *, as_table: bool) -> None:
        self._name, self._data, self._as_table = f"<{role}>", data, as_table
        self.source = f"{IN_MEMORY}{role}-{secrets.token_hex(4)}"
        _held[self.source] = self

    def sources(self, budget: Budget) -> Iterator[Source]:
        data = self._data
        if self._as_table:
            file = File(self._name, io.BytesIO(), budget)
            yield Source(file, "csv", reader=Frame(file.name, data).records_with_index)
            return
        # Hugging Face's DatasetDict is like a folder with a file for each split.
        has_parts = isinstance(data, Mapping) and all(map(is_frame, data.values()))
        splits = splits_by_path({str(key): str(key) for key in data}) if has_parts else {}
        for key, part in data.items() if has_parts else [("", data)]:
            file, split = File(f"{self._name}{key}", io.BytesIO(), budget), splits.get(str(key))
            if is_frame(part):
                frame = Frame(file.name, part)
                yield Source(file, "frame", split, frame.records, frame.index)
            else:
                yield Source(file, "frame", split, partial(_read_items, file.name, part))


class Sources:
    """Turns the data arguments of a Python call into source names, valid while this lives."""

    def __init__(self) -> None:
        self._held: list[Held] = []

    def of(self, role: str, data: Any, *, texts: bool = False, as_table: bool = False) -> list[str]:
        """Return source names. With `texts`, a list of strings may be the documents themselves.

        `as_table` is for a table that holds no documents, such as scores or a vocabulary.
        """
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
                return [x for name, part in pairs for x in self.of(name, part, as_table=as_table)]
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


def names_as_records(value: Any) -> Any:
    """Convert a vocabulary that is a list of names, or a mapping from ids to names."""
    is_list = isinstance(value, list | tuple) and len(value) > 1
    if is_list and all(isinstance(name, str) for name in value):
        return [{"name": name} for name in value]
    if isinstance(value, Mapping) and all(isinstance(name, str) for name in value.values()):
        return [{"id": id, "name": name} for id, name in value.items()]
    return value


def is_held(source: str) -> bool:
    return source in _held


def sources_in_memory(name: str, budget: Budget) -> Iterator[Source]:
    if (held := _held.get(name)) is None:
        raise DataError(
            f"{name}: this data was passed in Python and was not saved, so it cannot be read "
            "again; give a file instead"
        )
    return held.sources(budget)


def _is_source(item: Any) -> bool:
    """Return whether a list's item is a whole source. A mapping is a single record."""
    is_table = is_frame(item) and not isinstance(item, Mapping)
    return is_table or isinstance(item, str | os.PathLike | Corpus)


class FileName(str):
    """A string that is certainly a path and not a text, as on a command line."""


def _names_file(text: str) -> bool:
    """Return whether a string looks like a path. A mistyped one must not be read as a text."""
    if isinstance(text, FileName):
        return True
    return len(text) < 256 and (bool(_FILE_NAME.fullmatch(text)) or Path(text or "\0").exists())


def _read_items(name: str, items: list[Any], settings: Settings) -> Content:
    """Read a list of mappings, documents, texts, or pairs of a text and its labels."""
    if all(isinstance(item, Mapping) for item in items):
        return json_objects("jsonl", name, enumerate(map(plain, items), 1), settings)
    parser = LabelParser(settings.options, strict=settings.needs_labels)
    documents = (_document(item, f"{name}:{n}", parser) for n, item in enumerate(items, 1))
    return ParsedFile(Schema(), documents, parser.label_names)


def _document(item: Any, origin: str, parser: LabelParser) -> Document:
    match item:
        case Document(labels=tuple() | list() | None):
            return replace(
                item,
                labels=None if item.labels is None else as_labels(item.labels),
                unknown=as_labels(item.unknown),
                rejected=None if item.rejected is None else as_labels(item.rejected),
                origin=item.origin or origin,
            )
        case str():
            return Document("", text=item, origin=origin)
        case (str() as text, given):
            labels, unknown = parser.parse(plain(given), origin)
            return Document(
                "", () if labels is BLANK else labels, text, origin=origin, unknown=unknown
            )
    raise DataError(f"{origin}: is not a pair of a text and a list of its labels: {item!r:.80}")
