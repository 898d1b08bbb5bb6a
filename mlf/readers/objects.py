"""JSON objects to documents, for plain JSON Lines and for the tools' exports alike."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from itertools import chain, islice
from types import NoneType
from typing import Any, TypeAlias

from mlf.data.document import Document
from mlf.errors import ConfigError, DataError
from mlf.readers.columns import Columns, folded
from mlf.readers.context import ReadContext
from mlf.readers.flags import Flags, TwoNoesError
from mlf.readers.joining import joined_rows
from mlf.readers.keys import KeyChooser, Keys
from mlf.readers.labels import Parsed, Style, pooled
from mlf.readers.levels import warn_of_levels
from mlf.readers.values import as_fields, as_text

Record: TypeAlias = dict[Any, Any]
# Each object, with the number of the line on which it starts.
Records: TypeAlias = Iterator[tuple[int, Record]]

_SAMPLE_RECORDS = 2000
_ABSENT = object()


def first_records(records: Records, context: ReadContext) -> list[tuple[int, Record]]:
    """Take the records that decide how all are read. A stream's first document must not wait."""
    return list(islice(records, 1 if context.streaming else _SAMPLE_RECORDS))


def read_objects(
    name: str, records: Records, context: ReadContext, format: str = "jsonl"
) -> Iterator[Document]:
    """Read objects that hold their labels under a key of their own."""
    if not (first := first_records(records, context)):
        return iter(())
    chooser = None
    with suppress(ConfigError):
        chooser = KeyChooser(name, [record for _, record in first], context)
    if not (chooser and chooser.usual and chooser.usual.labels):
        first += [] if context.streaming else records  # Tagging may begin far down.
        chooser = KeyChooser(name, [record for _, record in first], context)
    layout = chooser.layout(format)
    context.understood(layout)
    values = [record.get(key) for _, record in first for key in layout.labels]
    samples = [(key, [record.get(key) for _, record in first]) for key in layout.labels]
    warn_of_levels(name, layout, samples, context)
    is_path = context.options.label_levels and len(samples) > 1
    found = [] if is_path else context.labels.styles_of(samples, name)
    styles = defaultdict(Style, zip(map(folded, layout.labels), found, strict=False))
    as_flags = any(style.as_flags for style in found)
    documents = _labelled(name, chain(first, records), chooser, styles, context)
    if len(layout.labels) == 1 and {str, int} & set(map(type, values)) and not as_flags:
        return documents if list in map(type, values) else joined_rows(documents, context)
    return documents


def read_listing(
    name: str, records: Records, context: ReadContext, format: str
) -> Iterator[Document]:
    """Read a bibliography, where a record without subjects is as a blank cell is."""
    for document in read_objects(name, records, context, format):
        if document.labels == ():
            document.labels = context.blank()
        yield document


def _labelled(
    name: str,
    records: Records,
    chooser: KeyChooser,
    styles: Mapping[str, Style],
    context: ReadContext,
) -> Iterator[Document]:
    choose, parse = chooser.choose, context.labels.parse
    flags = Flags(context.options.unknown_flag)
    style = next(iter(styles.values()), Style())
    for number, record in records:
        origin = f"{name}:{number}"
        keys = choose(tuple(record))
        document = unlabelled(record, keys, origin, context)
        assert chooser.usual
        if len(chooser.usual.labels) > 1 or len(keys.labels) > 1:
            wanted = chooser.usual.labels or keys.labels
            found = _of_several(record, wanted, flags, styles, origin, context)
            document.labels, document.unknown = found
        elif keys.labels:
            value = record[keys.labels[0]]
            if type(value) is str and not value.strip():
                document.labels = context.blank()
            elif keys.is_spacy and type(value) is dict:
                context.labels.answer(document, value)
            else:
                document.labels, document.unknown = parse(value, origin, style)
        if keys.unknown and isinstance(record[keys.unknown], list | str):
            _add_unknown(document, parse(record[keys.unknown], origin, style)[0] or ())
        if "answer" in record and record["answer"] in ("reject", "ignore") and context.needs_labels:
            context.warn_once(origin, "its answer is not accept, yet its labels count as true")
        yield document
    context.check_text_columns(name, chooser.text_keys)


def unlabelled(record: Record, keys: Keys, origin: str, context: ReadContext) -> Document:
    """Take all but the labels from a record."""
    title = ""
    if len(keys.text) != 1 or type(text := record[keys.text[0]]) is not str:
        if context.needs_content and not keys.text:
            raise DataError(
                f"{origin}: no text among the keys {Columns(_paths(record), origin).listed()}; "
                "name its key with --text-column"
            )
        parts = [as_text(record[key], key, origin) for key in keys.text]
        text, title = "\n".join(parts), parts[0] if keys.has_title else ""
    if type(id := record.get(keys.id, "")) not in (str, int):
        id = "" if id is None else json.dumps(id, ensure_ascii=False)
    document = Document(id, None, text, None, None, None, origin, None, False, title)
    if keys.kept:
        document.kept = {name: record.get(key) for name, key in keys.kept.items()}
    if keys.fields:
        document.fields = as_fields({n: record[key] for n, key in keys.fields.items()}, origin)
    return document


def _add_unknown(document: Document, unknown: tuple[str, ...]) -> None:
    if document.rejected is not None:
        document.rejected = tuple(name for name in document.rejected if name not in unknown)
    else:
        own = document.labels, document.unknown
        document.labels, document.unknown = pooled([own, ((), unknown)])


def _of_several(
    record: Record,
    keys: Collection[str],
    flags: Flags,
    styles: Mapping[str, Style],
    origin: str,
    context: ReadContext,
) -> Parsed:
    """Each key is a flag for the label of its name, or lists labels. One left out is unknown."""
    shaper = context.labels
    by_folded = {folded(key): value for key, value in record.items()}
    if context.options.label_levels:
        steps = [by_folded.get(folded(key)) for key in keys]
        return shaper.path(steps, origin) if set(map(type, steps)) - {NoneType} else (None, ())
    parts: list[Parsed] = []
    answers = {}
    for key in keys:
        value = record.get(key, by_folded.get(folded(key)))
        try:
            answers[key] = False if value == "" else flags[value]
        except TwoNoesError as error:
            if context.needs_labels:
                raise ConfigError(f"{origin}: {error}") from None
        except (TypeError, ValueError):
            parts.append(shaper.parse(value, origin, styles[folded(key)]))
    if parts and None in answers.values():  # It may have been a list, of any labels.
        return None, ()
    return pooled([*parts, shaper.parse(answers, origin)])


def with_nested_keys(records: Records, context: ReadContext) -> Records:
    """Give each record a key such as "data.body" for every nested value that is asked for."""
    options, trained = context.options, context.trained
    names = [*options.text_column, *options.label_column, *options.feature_column, *context.keep]
    names += [options.id_column or "", *context.field_columns.values()]
    names += [*trained.trained_text, *trained.trained_labels, *trained.trained_id]
    paths = [part for name in names for part in name.split(",") if "." in part]

    def with_paths(record: Record) -> Record:
        for path in paths:
            if path not in record and (value := _at(record, path.split("."))) is not _ABSENT:
                record[path] = value
        return record

    return ((number, with_paths(record)) for number, record in records) if paths else records


def _at(value: Any, steps: list[str]) -> Any:
    """Follow a path. In a list, a number picks an item, and a name is taken from every item."""
    if not steps or value is None:
        return value
    step, *rest = steps
    if isinstance(value, dict):
        alike = (inner for key, inner in value.items() if folded(key) == folded(step))
        return _at(value[step] if step in value else next(alike, _ABSENT), rest)
    if not isinstance(value, list):
        return _ABSENT
    if step.isdecimal():
        return _at(value[int(step)], rest) if int(step) < len(value) else _ABSENT
    found = [inner for item in value if (inner := _at(item, steps)) is not _ABSENT]
    return found if found or not value else _ABSENT


def _paths(record: Mapping[str, Any]) -> list[str]:
    """List a record's keys for a message, with those one level down."""
    return [
        path
        for key, value in record.items()
        for path in ([f"{key}.{inner}" for inner in value] if isinstance(value, dict) else [key])
    ]
