"""Text without labels: a document on each line, or a document in each file."""

from collections.abc import Iterator

from mlf.data.document import Document
from mlf.errors import DataError
from mlf.readers.context import ReadContext
from mlf.readers.files.streams import File
from mlf.readers.formats import pdf


def read_lines(file: File, context: ReadContext) -> Iterator[Document]:
    for number, line in enumerate(file.lines(), 1):
        if not context.needs_labels or (context.untagged_files == "any" and line.strip()):
            yield Document("", text=line.removesuffix("\n"), origin=f"{file.name}:{number}")
        elif line.strip():
            raise _no_labels(file)


def read_text(file: File, context: ReadContext) -> Iterator[Document]:
    text = whole_text(file)
    if context.needs_labels and context.untagged_files != "any":
        raise _no_labels(file)
    if text is not None:
        yield Document(file.member, text=text, origin=file.name)


def is_pdf(file: File) -> bool:
    return file.head.lstrip().startswith(b"%PDF-")


def whole_text(file: File) -> str | None:
    """Return the text of a file that is one document, or None for a scan."""
    return pdf.text_of(file) if is_pdf(file) else file.text()


def _no_labels(file: File) -> DataError:
    if is_pdf(file):
        return DataError(f"{file.name}: has no labels; put a .tsv or .key file of them beside it")
    return DataError(
        f"{file.name}: is plain text, without labels; if it is not, give --input-format"
    )
