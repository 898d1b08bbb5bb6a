"""Doccano's text classification. Its CSV joins labels with #, and some releases call the text
`data` or list label numbers under `annotations`.
"""

import re
from collections.abc import Iterator
from typing import Any

from mlf.data.document import Document
from mlf.readers.context import ReadContext
from mlf.readers.objects import Record, Records, read_objects

# The # of "C#" is followed by another, or by nothing.
_JOINT = re.compile(r"(?<=\S)#(?=[^#\s,;|])")


def fits(record: Record, context: ReadContext) -> bool:
    options = context.options
    if options.label_separator or options.label_pattern or options.label_column:
        return False
    if "annotation_approver" in record and _are_numbered(record.get("annotations")):
        return True
    is_old = record.keys() == {"id", "data", "label"} and isinstance(record["data"], str)
    is_new = record.keys() >= {"id", "text", "label", "Comments"}
    return is_new or (is_old and not options.text_column)


def read(name: str, records: Records, context: ReadContext) -> Iterator[Document]:
    return read_objects(name, ((line, _plain(row)) for line, row in records), context, "doccano")


def _plain(record: Record) -> Record:
    if "text" not in record and "data" in record:
        record["text"] = record.pop("data")
    if _are_numbered(record.get("annotations")):
        record["label"] = list(dict.fromkeys(str(x["label"]) for x in record.pop("annotations")))
    elif isinstance(cell := record.get("label"), str) and _JOINT.search(cell):
        record["label"] = _JOINT.split(cell.strip())
    return record


def _are_numbered(annotations: Any) -> bool:
    return isinstance(annotations, list) and all(
        isinstance(item, dict) and "label" in item and "start_offset" not in item
        for item in annotations
    )
