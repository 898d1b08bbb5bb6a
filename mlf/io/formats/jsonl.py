"""JSON Lines, and JSON files that hold a list of the same objects."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice, repeat
from typing import Any

from mlf.errors import DataError
from mlf.io.columns import ALL_LABEL_NAMES, ID_NAMES, TITLE_NAMES, folded
from mlf.io.header import expected_names
from mlf.io.records import JsonObject, NumberedRecords, Records, json_objects
from mlf.io.settings import Settings
from mlf.io.streams import MB, File, too_deep, too_large

_decode = json.JSONDecoder(strict=False).raw_decode
_BETWEEN_VALUES = re.compile(r"[\s,\[\]\ufeff]*+")
_ENVELOPES = ("node", "_source", "fields", "attributes")
_PAGE_KEYS = {"message", "description"}


def read(file: File, settings: Settings) -> Records:
    objects = _objects(file)
    if settings.holds_documents:
        objects = _unwrapped(objects, settings)
    return json_objects("jsonl", file.name, objects, settings)


def _unwrapped(records: NumberedRecords, settings: Settings) -> NumberedRecords:
    """Yield the objects or, if the first is a page that wraps documents, those of every page."""
    expected = expected_names(settings).difference(*ID_NAMES, TITLE_NAMES)
    expected |= {name.partition(".")[0] for name in expected}
    for number, first in islice(records, 1):
        if (inner := _pandas_rows(first) or _wrapped(first, expected)) is None:
            yield number, first
            yield from records
        else:
            yield from zip(repeat(number), inner)
    for number, page in records:
        inner = _pandas_rows(page) or _wrapped(page, expected)
        yield from zip(repeat(number), inner or ([] if _is_empty_page(page, expected) else [page]))


def _pandas_rows(table: JsonObject) -> list[JsonObject] | None:
    if _is_list_of(table.get("columns"), str) and _is_list_of(table.get("data"), list):
        return [dict(zip(table["columns"], row, strict=False)) for row in table["data"]]
    if _is_list_of(columns := list(table.values()), dict) and all(
        column.keys() == columns[0].keys() and "".join(column).isdigit() for column in columns
    ):
        return [{key: table[key][row] for key in table} for row in columns[0]]
    return None


def _wrapped(page: JsonObject, expected: set[str]) -> list[JsonObject] | None:
    """Return the only list of documents inside an object, at any depth, unless it is one itself."""
    found = []
    known_keys = expected.intersection(map(folded, page))
    for value in page.values():
        if _is_list_of(value, dict):
            items = list(map(_without_envelope, value))
            keys = expected.intersection(map(folded, items[0]))
            # A page may have a "message" or a "description", but its labels are in the list.
            if keys and (
                not known_keys
                or (keys & ALL_LABEL_NAMES and keys - ALL_LABEL_NAMES and known_keys <= _PAGE_KEYS)
            ):
                found.append(items)
        elif (
            type(value) is dict
            and known_keys <= _PAGE_KEYS
            and (inner := _wrapped(value, expected))
        ):
            found.append(inner)
    return found[0] if len(found) == 1 else None


def _without_envelope(item: JsonObject) -> JsonObject:
    """Raise the keys that GraphQL, Elasticsearch, Jira and JSON:API put one level down."""
    for key in _ENVELOPES:
        if type(item.get(key)) is dict:
            return item[key] | item
    return item


def _is_empty_page(page: JsonObject, expected: set[str]) -> bool:
    return expected.intersection(map(folded, page)) <= _PAGE_KEYS and "[]" in json.dumps(page)


def _is_list_of(value: Any, kind: type) -> bool:
    return isinstance(value, list) and bool(value) and all(type(item) is kind for item in value)


def _objects(file: File) -> NumberedRecords:
    max_nesting = file.options.max_nesting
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
            yield from _loose_records(file, number, line, lines)


def _loose_records(
    file: File, number: int, text: str, lines: Iterator[tuple[int, str]]
) -> NumberedRecords:
    """Read a line that is not just one object: part of a list, or an object over many lines."""
    options = file.options
    end = 0
    while True:
        gap = _BETWEEN_VALUES.match(text, end)
        start = gap.end() if gap else end
        if start == len(text):
            return
        origin = f"{file.name}:{number}"
        try:
            record, end = _decode(text, start)
        except RecursionError:
            raise too_deep(origin, options) from None
        except ValueError as error:
            # Only an object laid out over several lines may go on, or a broken line would
            # swallow the next ones.
            goes_on = re.search(r"[{\[,]\s*\Z", text[-80:])
            more = _rest_of_object(file, lines) if goes_on else ""
            if not more or getattr(error, "pos", 0) < len(text.rstrip()):
                cause = getattr(error, "msg", "a number is too long").removesuffix(" at")
                raise DataError(
                    f"{origin}: is not valid JSON ({cause.lower()}); correct it or, if the file is "
                    "not JSON, give --input-format"
                ) from None
            if len(text := text[start:] + more) > options.max_document_mb * MB:
                raise too_large(origin, options) from None
            end = 0
            continue
        if not isinstance(record, dict):
            raise DataError(f'{origin}: is not an object like {{"text": "...", "labels": []}}')
        if _is_deeper(record, options.max_nesting):
            raise too_deep(origin, options)
        yield number, record


def _rest_of_object(file: File, lines: Iterator[tuple[int, str]]) -> str:
    """Take lines up to one that closes more braces than they opened."""
    taken, depth, size = [], 1, 0
    for number, line in lines:
        taken.append(line)
        file.check_record(number - len(taken), number, size := size + len(line))
        if "{" in line or "}" in line:
            outside_strings = re.sub(r'"(?:[^"\\]++|\\.)*+"?', "", line)
            depth += outside_strings.count("{") - outside_strings.count("}")
            # Two objects with no comma between them are the next records of JSON Lines.
            if depth <= 0 or (line.startswith("{") and "".join(taken[-2:-1]).endswith("}\n")):
                break
    return "".join(taken)


def _is_deeper(value: Any, limit: int) -> bool:
    level = [value]
    for _ in range(limit):
        inside = chain.from_iterable(v.values() if isinstance(v, dict) else v for v in level)
        if not (level := [item for item in inside if isinstance(item, dict | list)]):
            return False
    return True
