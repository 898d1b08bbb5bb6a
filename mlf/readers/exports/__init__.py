"""What labelling tools export. Each module tells its tool's records, and reads them.

A record is a JSON object, or a table's row by column name.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

from mlf.data.document import Document
from mlf.readers.columns import folded
from mlf.readers.context import ReadContext
from mlf.readers.exports import annif, ask, batch, doccano, label_studio, prodigy
from mlf.readers.objects import Record, Records

Reader: TypeAlias = Callable[[str, Records, ReadContext], Iterator[Document]]

_RECORDS_TO_JUDGE = 50
_SPELLINGS = {
    folded(name): name
    for name in (*label_studio.OWN_KEYS, "id", "text", "data", "label", "answer", "subject_uris")
}


def as_tools_spell(name: str) -> str:
    """Undo what a spreadsheet's user may have done to a column's name."""
    return _SPELLINGS.get(folded(name), name)


def reader_for(sample: Sequence[Record], context: ReadContext) -> Reader | None:
    """Return the reader of the tool that wrote these first records, if any did."""
    for tool in batch, ask, label_studio, prodigy, doccano, annif:
        if any(tool.fits(record, context) for record in sample[:_RECORDS_TO_JUDGE]):
            return tool.read
    return None
