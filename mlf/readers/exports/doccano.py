"""Doccano's text classification. Its CSV joins labels with #, and some releases call the text
`data` or list label numbers under `annotations`.
"""

import re
from collections.abc import Iterator
from typing import Any

from mlf.data.document import Document
from mlf.readers.columns import folded
from mlf.readers.context import ReadContext
from mlf.readers.joining import plain_spaces
from mlf.readers.objects import Record, Records, read_objects

# The # of "C#" is followed by another, or by nothing.
_JOINT = re.compile(r"(?<=\S)#(?=[^#\s,;|])")


def fits(record: Record, context: ReadContext) -> bool:
    options = context.options
    if set(map(folded, options.label_column)) - {"label"}:
        return False
    if "annotation_approver" in record and _are_numbered(record.get("annotations")):
        return True
    is_old = record.keys() == {"id", "data", "label"} and isinstance(record["data"], str)
    is_new = record.keys() >= {"id", "text", "label", "Comments"}
    return is_new or (is_old and not options.text_column)


def read(name: str, records: Records, context: ReadContext) -> Iterator[Document]:
    """A project's export has a file for each member, with every document in each."""
    at_joints = not (context.options.label_separator or context.options.label_pattern)
    plain = ((line, _plain(row, at_joints)) for line, row in records)
    for document in read_objects(name, plain, context, "doccano"):
        key = hash((str(document.id), plain_spaces(document.text)))
        kept = Document("", origin=document.origin) if context.streaming else document
        first = context.doccano_documents.setdefault(key, kept)
        if document.id == "" or first.origin.rpartition(":")[0] == name:
            yield document
        elif not context.streaming:
            _join(first, document, context)


def _join(first: Document, other: Document, context: ReadContext) -> None:
    if not (first.labels and other.labels):
        context.blanks = max(0, context.blanks - 1)
    elif set(first.labels) != set(other.labels):
        context.warn_once(
            other.origin,
            "members labelled a document differently, and it gets the labels of all; "
            "to follow one member, name that file alone",
        )
    if other.labels is not None:
        first.labels = tuple(dict.fromkeys((*(first.labels or ()), *other.labels)))


def _plain(record: Record, at_joints: bool) -> Record:
    if "text" not in record and "data" in record:
        record["text"] = record.pop("data")
    if _are_numbered(record.get("annotations")):
        record["label"] = list(dict.fromkeys(str(x["label"]) for x in record.pop("annotations")))
    elif at_joints and isinstance(cell := record.get("label"), str) and _JOINT.search(cell):
        record["label"] = _JOINT.split(cell.strip())
    return record


def _are_numbered(annotations: Any) -> bool:
    return isinstance(annotations, list) and all(
        isinstance(item, dict) and "label" in item and "start_offset" not in item
        for item in annotations
    )
