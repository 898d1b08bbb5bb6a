"""Text without labels: a document on each line, or in each text or PDF file."""

import logging
from collections.abc import Iterator

from mlf.data.document import Document
from mlf.errors import DataError, MissingExtraError
from mlf.io.settings import Settings
from mlf.io.streams import MB, File, too_large
from mlf.io.values import without_surrogates

logger = logging.getLogger(__name__)
# pypdf warns of each flaw that it mends, without the file's name.
logging.getLogger("pypdf").setLevel(logging.CRITICAL)


def read_lines(file: File, settings: Settings) -> Iterator[Document]:
    for number, line in enumerate(file.lines(), 1):
        if not settings.needs_labels or (_may_lack_labels(settings) and line.strip()):
            yield Document("", text=line.removesuffix("\n"), origin=f"{file.name}:{number}")
        elif line.strip():
            raise _no_labels(file)


def read_text(file: File, settings: Settings) -> Iterator[Document]:
    text = whole_text(file)
    if settings.needs_labels and not _may_lack_labels(settings):
        raise _no_labels(file)
    if text is not None:
        yield Document(file.member, text=text, origin=file.name)


def is_pdf(file: File) -> bool:
    return file.head.lstrip().startswith(b"%PDF-")


def whole_text(file: File) -> str | None:
    """Return the text of a file that is one document, or None for a scan."""
    return _pdf_text(file) if is_pdf(file) else file.text()


def _pdf_text(file: File) -> str | None:
    """Return the text of all pages; or None, with a warning, if there are only pictures."""
    try:
        import pypdf
    except ImportError:
        raise MissingExtraError(f"{file.name}, a PDF file,", "pdf") from None
    options = file.options
    limit = options.max_document_mb * MB
    pages, size = [], 0
    try:
        for page in pypdf.PdfReader(file.for_seeking()).pages:
            # A page's content stream holds its text, and is measured before the slow parse.
            stream = page.get_contents()
            if max(size, 0 if stream is None else len(stream.get_data())) > limit:
                raise too_large(file.name, options)
            pages.append(page.extract_text())
            size += len(pages[-1])
    except DataError:
        raise
    except pypdf.errors.FileNotDecryptedError:
        raise DataError(
            f"{file.name}: is a PDF file that needs a password; save a copy without the password"
        ) from None
    except Exception as error:  # A damaged file raises all kinds.
        cause = " ".join(str(error).split())[:200]
        raise DataError(
            f"{file.name}: cannot be read as a PDF file ({cause}); replace the file, or leave it "
            "out"
        ) from None
    if text := "\n".join(pages).strip():
        return without_surrogates(text)
    logger.warning(
        "%s: has no text, and is left out; if it is a scan, run OCR on it first", file.name
    )
    return None


def _may_lack_labels(settings: Settings) -> bool:
    return settings.allow_unlabelled == "any" or settings.only_describes


def _no_labels(file: File) -> DataError:
    if is_pdf(file):
        return DataError(
            f"{file.name}: has no labels; list them in a .tsv or .key file of the same name beside "
            "it"
        )
    return DataError(
        f"{file.name}: is plain text, without labels; give a file that has labels, such as a CSV "
        "with the columns text and labels, or name this file's format with --input-format"
    )
