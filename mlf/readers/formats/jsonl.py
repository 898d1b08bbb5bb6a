"""JSON Lines, and JSON files that hold a list of the same objects."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import chain, islice, repeat
from typing import Any, NamedTuple, TypeAlias

from mlf.data.corpus import Layout
from mlf.data.document import Document
from mlf.errors import ConfigError, DataError
from mlf.readers.columns import ID_NAMES, KEPT, LABEL_NAMES, TITLE_NAMES, Columns, folded
from mlf.readers.context import ReadContext
from mlf.readers.files.streams import MB, File, too_deep, too_large
from mlf.readers.labels import as_flag
from mlf.readers.tables.header import expected_names

_decode = json.JSONDecoder(strict=False).raw_decode
_BETWEEN_VALUES = re.compile(r"[\s,\[\]\ufeff]*+")

# Each object, with the number of the line on which it starts.
_Records: TypeAlias = Iterator[tuple[int, dict[Any, Any]]]


class _Keys(NamedTuple):
    text: tuple[str, ...]
    labels: tuple[str, ...]
    id: str | None
    # Each name to keep, and its key in the record.
    kept: dict[str, str | None]


def read(file: File, context: ReadContext) -> Iterator[Document]:
    chooser = _KeyChooser(context)
    keys_for = lru_cache(maxsize=256)(partial(chooser.choose, file.name))
    for number, record in _unwrapped(_records(file, context), context):
        origin = f"{file.name}:{number}"
        if context.needs_labels and record.get("answer") in ("reject", "ignore"):  # Prodigy's
            context.warn_once(origin, "its answer is not accept, yet its labels count as true")
        keys = keys_for(tuple(record))
        if context.needs_content and not keys.text:
            raise DataError(
                f"{origin}: no text among the keys {Columns(list(record), origin).listed()}; "
                "name its key with --text-column"
            )
        if len(keys.text) != 1 or type(text := record[keys.text[0]]) is not str:
            text = "\n".join(_text(record[key], key, origin) for key in keys.text)
        if len(keys.labels) == 1:
            labels = context.labels.parse(record[keys.labels[0]], origin)
        else:
            labels = _labels_of_several(record, keys.labels, context, origin)
        if type(id := record.get(keys.id, "")) not in (str, int):
            id = "" if id is None else json.dumps(id, ensure_ascii=False)
        kept = {name: record.get(key) for name, key in keys.kept.items()} if keys.kept else None
        yield Document(id, labels, text, None, None, kept, origin)


def _unwrapped(records: _Records, context: ReadContext) -> _Records:
    """A file's first object may hold all the documents, as a list or as pandas' table."""
    expected = expected_names(context).difference(*ID_NAMES, TITLE_NAMES)

    def is_document(record: dict[str, Any]) -> bool:
        return not expected.isdisjoint(map(folded, record))

    for number, first in islice(records, 1):
        lists = [value for value in first.values() if _is_list_of(value, dict)]
        if _is_list_of(first.get("columns"), str) and _is_list_of(first.get("data"), list):
            inner = [dict(zip(first["columns"], row, strict=False)) for row in first["data"]]
        elif _is_list_of(columns := list(first.values()), dict) and all(
            column.keys() == columns[0].keys() and "".join(column).isdigit() for column in columns
        ):
            inner = [{key: first[key][row] for key in first} for row in columns[0]]
        elif len(lists) == 1 and is_document(lists[0][0]) and not is_document(first):
            inner = lists[0]
        else:
            inner = [first]
        yield from zip(repeat(number), inner)
    yield from records


def _is_list_of(value: Any, kind: type) -> bool:
    return isinstance(value, list) and bool(value) and all(type(item) is kind for item in value)


def _records(file: File, context: ReadContext) -> _Records:
    max_nesting = context.options.max_nesting
    lines = enumerate(file.lines(), 1)
    for number, line in lines:
        try:
            record, end = _decode(line)
        except (ValueError, RecursionError):
            record = None
        if (
            type(record) is dict
            and line[end:] == "\n"
            and line.count("[") + line.count("{") <= max_nesting
        ):
            yield number, record
        else:
            yield from _loose_records(file.name, number, line, lines, context)


def _loose_records(
    name: str, number: int, text: str, lines: Iterator[tuple[int, str]], context: ReadContext
) -> _Records:
    """Read a line that is not just one object: part of a list, or an object over many lines."""
    options = context.options
    end = 0
    while True:
        gap = _BETWEEN_VALUES.match(text, end)
        start = gap.end() if gap else end
        if start == len(text):
            return
        origin = f"{name}:{number}"
        try:
            record, end = _decode(text, start)
        except RecursionError:
            raise too_deep(origin, options) from None
        except ValueError as error:
            # Only an object laid out over several lines may go on, or a broken line would
            # swallow the next ones.
            more = _rest_of_object(lines) if re.search(r"[{\[,]\s*\Z", text[-80:]) else ""
            if not more or getattr(error, "pos", 0) < len(text.rstrip()):
                cause = getattr(error, "msg", "a number is too long").removesuffix(" at")
                raise DataError(f"{origin}: is not valid JSON ({cause.lower()})") from None
            if len(text := text[start:] + more) > options.max_document_mb * MB:
                raise too_large(origin, options) from None
            end = 0
            continue
        if not isinstance(record, dict):
            raise DataError(f'{origin}: is not an object like {{"text": "...", "labels": []}}')
        if _is_deeper(record, options.max_nesting):
            raise too_deep(origin, options)
        yield number, record


def _rest_of_object(lines: Iterator[tuple[int, str]]) -> str:
    """Take lines up to one that closes more braces than they opened."""
    taken, depth = [], 1
    for _, line in lines:
        taken.append(line)
        outside_strings = re.sub(r'"(?:[^"\\]++|\\.)*+"?', "", line)
        depth += outside_strings.count("{") - outside_strings.count("}")
        if depth <= 0 or line.startswith('{"') or len(taken) > 100_000:
            break
    return "".join(taken)


def _is_deeper(value: Any, limit: int) -> bool:
    level = [value]
    for _ in range(limit):
        inside = chain.from_iterable(v.values() if isinstance(v, dict) else v for v in level)
        if not (level := [item for item in inside if isinstance(item, dict | list)]):
            return False
    return True


class _KeyChooser:
    """Chooses keys for each set of keys. Only the first record has to meet the options."""

    def __init__(self, context: ReadContext) -> None:
        self._context = context
        self._first: Layout | None = None

    def choose(self, origin: str, names: tuple[str, ...]) -> _Keys:
        context, keys = self._context, Columns(names, origin)
        options, trained = context.options, context.trained

        def given(asked: tuple[str | None, ...], flag: str) -> list[int]:
            if self._first is None:
                return keys.demand(asked, flag)
            return [key for name in asked if name for key in keys.find(name)]

        ignored = [key for name in options.ignore_column for key in keys.find(name)]
        id = given((options.id_column,), "--id-column")
        text = given(options.text_column, "--text-column")
        labels = given(options.label_column, "--label-column")
        if not options.id_column:
            id = keys.recall(trained.trained_id) or keys.usual(ID_NAMES, ignored + text + labels)
        if not options.label_column:
            earlier = self._first.labels if self._first else trained.trained_labels
            labels = keys.recall(earlier)
            if not labels and not (self._first and earlier):
                labels = keys.usual(LABEL_NAMES, ignored + text + id)
                self._check_label_keys(keys, labels)
        elif self._first and len(labels) < len(self._first.labels):
            labels = []
        if not options.text_column:
            text = keys.recall(trained.trained_text) or keys.usual_text(ignored + labels + id)
        layout = Layout(
            format="jsonl",
            text=keys.named(text) if context.needs_content else (),
            labels=keys.named(labels),
            id=keys.named(id[:1]),
            ignored=keys.named(sorted(set(range(len(names))) - {*text, *labels, *id[:1]})),
        )
        for name in context.keep if self._first is None else ():
            keys.demand_one(name, KEPT)
        kept = {name: next(iter(keys.named(keys.find(name))), None) for name in context.keep}
        if self._first is None:
            self._first = layout
            context.understood(layout)
        return _Keys(layout.text, layout.labels, layout.id[0] if id else None, kept)

    def _check_label_keys(self, keys: Columns, labels: list[int]) -> None:
        if self._context.needs_labels and len(labels) > 1:
            raise ConfigError(
                f"{keys.origin}: {keys.listed(labels)} could each hold the labels; "
                "choose with --label-column"
            )
        if self._context.needs_labels and not labels and self._first is None:
            raise DataError(
                f"{keys.origin}:1: the labels are unknown, as none of the keys {keys.listed()} "
                "is 'labels'; name their key with --label-column"
            )


def _text(value: Any, key: str, origin: str) -> str:
    if isinstance(value, list) and all(isinstance(part, str) for part in value):
        return " ".join(value)
    if isinstance(value, dict | list):
        raise DataError(f"{origin}: {key!r} is not text")
    return "" if value is None or value != value else str(value)  # pandas writes NaN for none


def _labels_of_several(
    record: dict[str, Any], keys: tuple[str, ...], context: ReadContext, origin: str
) -> tuple[str, ...] | None:
    """Each key is a 0/1 flag for the label of its name, or lists labels."""
    labels: list[str] = []
    for key in keys:
        if (flag := as_flag(str(record[key]))) is not None:
            labels += context.labels.shape([key] if flag else [])
        elif (listed := context.labels.parse(record[key], origin)) is not None:
            labels += listed
        else:
            return None
    return tuple(dict.fromkeys(labels)) if keys else None
