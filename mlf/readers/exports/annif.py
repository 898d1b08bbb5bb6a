"""Annif's CSV, whose `subject_uris` have spaces between them.

Its JSON needs no reader of its own. For its TSV see formats/annif_tsv.py, and for its folders
layouts/sidecars.py.
"""

from collections.abc import Iterator

from mlf.data.document import Document
from mlf.readers.context import ReadContext
from mlf.readers.notation import unbracketed
from mlf.readers.objects import Record, Records, read_objects

_KEY = "subject_uris"


def fits(record: Record, context: ReadContext) -> bool:
    return isinstance(record.get(_KEY), str) and not context.options.label_separator


def read(name: str, records: Records, context: ReadContext) -> Iterator[Document]:
    return read_objects(name, ((line, _split(row)) for line, row in records), context, "annif")


def _split(record: Record) -> Record:
    if isinstance(cell := record.get(_KEY), str) and len(uris := cell.split()) > 1:
        record[_KEY] = [unbracketed(uri.rstrip(",;")) for uri in uris]
    return record
