"""JSON Lines, and JSON files that hold a list of the same objects."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import chain
from typing import Any, NamedTuple

from mlf.corpus.columns import ID_NAMES, LABEL_NAMES, Columns
from mlf.corpus.document import Document
from mlf.corpus.labels import as_flag
from mlf.corpus.reading import Layout, Reading
from mlf.corpus.streams import MB, File, too_deep, too_large
from mlf.errors import ConfigError, DataError

_decode = json.JSONDecoder(strict=False).raw_decode
_BETWEEN_VALUES = re.compile(r"[\s,\[\]\ufeff]*+")


class _Keys(NamedTuple):
    text: tuple[str, ...]
    labels: tuple[str, ...]
    id: str | None
    # Each name to keep, and its key in the record.
    kept: dict[str, str | None]


def read(file: File, reading: Reading) -> Iterator[Document]:
    chooser = _KeyChooser(reading)
    keys_for = lru_cache(maxsize=256)(partial(chooser.choose, file.name))
    for number, record in _records(file, reading):
        origin = f"{file.name}:{number}"
        keys = keys_for(tuple(record))
        if reading.needs_content and not keys.text:
            raise DataError(
                f"{origin}: no text among the keys {Columns(list(record), origin).listed()}; "
                "name its key with --text-column"
            )
        if len(keys.text) != 1 or type(text := record[keys.text[0]]) is not str:
            text = "\n".join(_text(record[key], key, origin) for key in keys.text)
        if len(keys.labels) == 1:
            labels = reading.labels.parse(record[keys.labels[0]], origin)
        else:
            labels = _labels_of_several(record, keys.labels, reading, origin)
        if type(id := record.get(keys.id, "")) not in (str, int):
            id = "" if id is None else json.dumps(id, ensure_ascii=False)
        kept = {name: record.get(key) for name, key in keys.kept.items()} if keys.kept else None
        yield Document(id, labels, text, None, None, kept, origin)


def _records(file: File, reading: Reading) -> Iterator[tuple[int, dict[Any, Any]]]:
    """Yield each object with the number of the line on which it starts."""
    max_nesting = reading.options.max_nesting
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
            yield from _loose_records(file.name, number, line, lines, reading)


def _loose_records(
    name: str, number: int, text: str, lines: Iterator[tuple[int, str]], reading: Reading
) -> Iterator[tuple[int, dict[Any, Any]]]:
    """Read a line that is not just one object: part of a list, or an object over many lines."""
    options = reading.options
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

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._first: Layout | None = None

    def choose(self, origin: str, names: tuple[str, ...]) -> _Keys:
        reading, keys = self._reading, Columns(names, origin)
        options, trained = reading.options, reading.trained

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
            text=keys.named(text) if reading.needs_content else (),
            labels=keys.named(labels),
            id=keys.named(id[:1]),
        )
        kept = {
            name: next(iter(keys.named(given((name,), "the key"))), None) for name in reading.keep
        }
        if self._first is None:
            self._first = layout
            reading.understood(layout)
        return _Keys(layout.text, layout.labels, layout.id[0] if id else None, kept)

    def _check_label_keys(self, keys: Columns, labels: list[int]) -> None:
        if self._reading.needs_labels and len(labels) > 1:
            raise ConfigError(
                f"{keys.origin}: {keys.listed(labels)} could each hold the labels; "
                "choose with --label-column"
            )
        if self._reading.needs_labels and not labels and self._first is None:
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
    record: dict[str, Any], keys: tuple[str, ...], reading: Reading, origin: str
) -> tuple[str, ...] | None:
    """Each key is a 0/1 flag for the label of its name, or lists labels."""
    labels: list[str] = []
    for key in keys:
        if (flag := as_flag(str(record[key]))) is not None:
            labels += reading.labels.shape([key] if flag else [])
        elif (listed := reading.labels.parse(record[key], origin)) is not None:
            labels += listed
        else:
            return None
    return tuple(dict.fromkeys(labels)) if keys else None
