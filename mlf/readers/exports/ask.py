"""The answers that `mlf ask` writes. They read the same whatever the other files' columns are.

`labels` are yes and `rejected` are no. Any other label was not offered, and is unknown.
"""

from collections.abc import Iterator
from typing import Any

from mlf.data.corpus import Layout
from mlf.data.document import Document
from mlf.errors import DataError
from mlf.readers.context import ReadContext
from mlf.readers.labels import without
from mlf.readers.objects import Record, Records
from mlf.readers.values import as_fields


def is_answer(record: Any) -> bool:
    match record:
        case {"llm": str(), "text": str(), "labels": list() | None, "rejected": list()}:
            return True
    return False


def fits(record: Record, context: ReadContext) -> bool:
    return is_answer(record)


def read(name: str, records: Records, context: ReadContext) -> Iterator[Document]:
    context.understood(Layout(format="ask", text=("text",), labels=("labels",), id=("id",)))
    wanted = context.options.feature_column or context.field_columns
    for number, record in records:
        origin = f"{name}:{number}"
        if not is_answer(record):
            raise DataError(f"{origin}: is not an answer of mlf ask, as the lines before it are")
        id, title, fields = record.get("id"), record.get("title"), record.get("fields")
        document = Document(id if isinstance(id, str | int) else "", text=record["text"])
        document.origin, document.title = origin, title if isinstance(title, str) else ""
        if wanted and isinstance(fields, dict):
            document.fields = as_fields({key: fields.get(key) for key in wanted}, origin)
        if context.keep:
            document.kept = {key: record.get(key) for key in context.keep}
        document.labels = context.labels.parse(record["labels"], origin)[0]
        if document.labels is not None:
            rejected = context.labels.parse(record["rejected"], origin)[0]
            document.rejected = without(rejected or (), document.labels)
        yield document
