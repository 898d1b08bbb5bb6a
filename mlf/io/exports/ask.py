"""The answers that `mlf ask` writes, whose keys are fixed whatever the column options say.

`labels` are yes and `rejected` are no. Any other label was not offered, and is unknown.
"""

from collections.abc import Iterator
from typing import Any

from mlf.data.document import Document
from mlf.data.schema import Schema
from mlf.errors import DataError
from mlf.io.labels.parsing import LabelParser
from mlf.io.records import JsonObject, ParsedFile, Records
from mlf.io.settings import Settings
from mlf.io.values import as_fields

FORMAT = "ask"


def is_answer(record: Any) -> bool:
    match record:
        case {"llm": str(), "text": str(), "labels": list() | None, "rejected": list()}:
            return True
    return False


def fits(record: JsonObject, settings: Settings) -> bool:
    return is_answer(record)


def read(records: Records, settings: Settings) -> ParsedFile:
    schema = Schema(format=FORMAT, text=("text",), labels=("labels",), id=("id",))
    return ParsedFile(schema, _documents(records, settings))


def _documents(records: Records, settings: Settings) -> Iterator[Document]:
    wanted = settings.options.feature_column or settings.trained_fields
    parser = LabelParser(settings.options, strict=settings.needs_labels)
    for line, record in records.rows:
        origin = f"{records.origin}:{line}"
        if not is_answer(record):
            raise DataError(
                f"{origin}: is not an answer of mlf ask, unlike the lines above it; remove the "
                "line, or move it to another file"
            )
        id, title, fields = record.get("id"), record.get("title"), record.get("fields")
        document = Document(id if isinstance(id, str | int) else "", text=record["text"])
        document.origin, document.title = origin, title if isinstance(title, str) else ""
        if wanted and isinstance(fields, dict):
            document.fields = as_fields({key: fields.get(key) for key in wanted}, origin)
        if settings.keep:
            document.kept = {key: record.get(key) for key in settings.keep}
        document.labels = parser.parse(record["labels"], origin)[0]
        if document.labels is not None:
            document.rejected = parser.parse(record["rejected"], origin)[0] or ()
        yield document
