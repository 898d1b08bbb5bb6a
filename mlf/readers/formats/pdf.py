"""PDF: the text of all pages is one document."""

import logging

from mlf.errors import DataError, MissingExtraError
from mlf.readers.files.streams import MB, File, too_large

logger = logging.getLogger(__name__)
# pypdf warns of each flaw that it mends, without the file's name.
logging.getLogger("pypdf").setLevel(logging.CRITICAL)


def text_of(file: File) -> str | None:
    """Return None, with a warning, for a file that has only pictures."""
    try:
        import pypdf
    except ImportError:
        raise MissingExtraError(f"{file.name}, a PDF file,", "pdf") from None
    options = file.budget.options
    limit = options.max_document_mb * MB
    pages, size = [], 0
    try:
        for page in pypdf.PdfReader(file.for_seeking()).pages:
            # A page's drawing orders hold its text, and are measured before the slow parse.
            orders = page.get_contents()
            if max(size, 0 if orders is None else len(orders.get_data())) > limit:
                raise too_large(file.name, options)
            pages.append(page.extract_text())
            size += len(pages[-1])
    except DataError:
        raise
    except pypdf.errors.FileNotDecryptedError:
        raise DataError(f"{file.name}: is a PDF file that needs a password") from None
    except Exception as error:  # A damaged file raises all kinds.
        cause = " ".join(str(error).split())[:200]
        raise DataError(f"{file.name}: cannot be read as a PDF file ({cause})") from None
    if text := "\n".join(pages).strip():
        return text.encode(errors="replace").decode()  # no lone surrogates
    logger.warning("%s: has no text, and is left out; a scan needs OCR first", file.name)
    return None
