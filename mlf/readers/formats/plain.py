"""Text without labels: a document on each line, or a document in each file."""

from collections.abc import Iterator

from mlf.data.document import Document
from mlf.errors import DataError
from mlf.readers.context import ReadContext
from mlf.readers.files.streams import File


def read_lines(file: File, context: ReadContext) -> Iterator[Document]:
    for number, line in enumerate(file.lines(), 1):
        if not context.needs_labels or (context.untagged_files == "any" and line.strip()):
            yield Document("", text=line.removesuffix("\n"), origin=f"{file.name}:{number}")
        elif line.strip():
            raise _no_labels(file)


def read_text(file: File, context: ReadContext) -> Iterator[Document]:
    text = file.text()
    if context.needs_labels and context.untagged_files != "any":
        raise _no_labels(file)
    yield Document(file.member, text=text, origin=file.name)


def _no_labels(file: File) -> DataError:
    return DataError(
        f"{file.name}: is plain text, without labels; if it is not, give --input-format"
    )
