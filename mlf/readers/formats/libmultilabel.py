"""LibMultiLabel's TSV, without a header: an optional id, labels with spaces between, and text."""

from collections.abc import Iterator, Sequence

from mlf.data.corpus import Layout
from mlf.data.document import Document
from mlf.errors import DataError
from mlf.readers.context import ReadContext
from mlf.readers.files.streams import File
from mlf.readers.tables.cells import tsv_rows

_ROWS_TO_JUDGE_LABELS = 20


def read(file: File, context: ReadContext) -> Iterator[Document]:
    rows = [line.split("\t") for line in file.preview().splitlines() if "\t" in line]
    width = 3 if rows and len(rows[0]) > 2 else 2
    style = context.labels.style_of([row[width - 2] for row in rows], file.name, allow_spaces=True)
    context.understood(Layout(format="libmultilabel", header=False, columns=width))
    for number, cells in tsv_rows(file, context):
        if not "".join(cells).strip():
            continue
        origin = f"{file.name}:{number}"
        if len(cells) < width:
            raise DataError(f"{origin}: has {len(cells)} cell(s), but the first row has {width}")
        cells[width - 1 :] = ["\t".join(cells[width - 1 :])]
        document = Document(cells[0].strip() if width == 3 else "", None, cells[-1], origin=origin)
        context.label(document, cells[-2], style)
        yield document


def fits(rows: Sequence[Sequence[str]]) -> bool:
    """Tell whether the rows of a TSV without a header are laid out this way."""
    if not rows or len(rows[0]) not in (2, 3):
        return False
    *ids, labels, texts = zip(*(row for row in rows if len(row) == len(rows[0])), strict=True)
    names = " ".join(labels).split()
    recur = len(set(names)) < 0.9 * len(names) or len(rows) < _ROWS_TO_JUDGE_LABELS
    are_ids = all(
        len(set(column)) > 0.9 * len(column) and " " not in "".join(column) for column in ids
    )
    return recur and are_ids and len("".join(texts)) > len("".join(labels))
