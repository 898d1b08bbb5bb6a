"""Doccano's text classification.

Its CSV joins labels with #. Some releases call the text `data`, or list label numbers under
`annotations`.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from mlf.data.document import Document
from mlf.io.columns import folded
from mlf.io.decoding import decode
from mlf.io.joining import plain_spaces
from mlf.io.records import JsonObject, ParsedFile, Records
from mlf.io.settings import Settings

FORMAT = "doccano"
# The # of "C#" is followed by another, or by nothing.
_SEPARATOR = re.compile(r"(?<=\S)#(?=[^#\s,;|])")


def fits(record: JsonObject, settings: Settings) -> bool:
    options = settings.options
    if set(map(folded, options.label_column)) - {"label"}:
        return False
    if "annotation_approver" in record and _are_numbered(record.get("annotations")):
        return True
    is_old = record.keys() == {"id", "data", "label"} and isinstance(record["data"], str)
    is_new = record.keys() >= {"id", "text", "label", "Comments"}
    return is_new or (is_old and not options.text_column)


def read(records: Records, settings: Settings) -> ParsedFile:
    splits_cells = not (settings.options.label_separator or settings.options.label_pattern)
    # Doccano writes [] for a document that nobody has seen.
    records = replace(records, empty_is_blank=True)
    return decode(records.mapped(lambda record: _plain(record, splits_cells)), settings)


class MemberJoiner:
    """Joins the files of one export, which has every document once for each project member."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        # By a hash of its id and text: a document's first file and, unless streaming, the document.
        self._first: dict[int, tuple[str, Document | None]] = {}

    def join(self, documents: Iterable[Document], file_name: str) -> Iterator[Document]:
        for document in documents:
            key = hash((str(document.id), plain_spaces(document.text)))
            entry = file_name, None if self._settings.streaming else document
            first_file, first = self._first.setdefault(key, entry)
            if document.id == "" or first_file == file_name:
                yield document
            elif first:
                self._add_labels(first, document)

    def _add_labels(self, first: Document, other: Document) -> None:
        if first.labels and other.labels and set(first.labels) != set(other.labels):
            self._settings.warn_once(
                other.origin,
                "project members labelled this document differently, so it gets every label that "
                "any of them gave; to use one member's labels, give only that member's file",
            )
        if other.labels:
            first.labels = tuple(dict.fromkeys((*(first.labels or ()), *other.labels)))
        elif first.labels is None:
            first.labels = other.labels


def _plain(record: JsonObject, splits_cells: bool) -> JsonObject:
    if "text" not in record and "data" in record:
        record["text"] = record.pop("data")
    if _are_numbered(record.get("annotations")):
        record["label"] = list(dict.fromkeys(str(x["label"]) for x in record.pop("annotations")))
    elif splits_cells and isinstance(cell := record.get("label"), str) and _SEPARATOR.search(cell):
        record["label"] = _SEPARATOR.split(cell.strip())
    return record


def _are_numbered(annotations: Any) -> bool:
    return isinstance(annotations, list) and all(
        isinstance(item, dict) and "label" in item and "start_offset" not in item
        for item in annotations
    )
