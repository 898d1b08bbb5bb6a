"""LibMultiLabel's TSV, without a header: an optional id, labels with spaces between, and text."""

from collections.abc import Iterator, Sequence

from mlf.data.document import Document
from mlf.data.schema import Schema
from mlf.errors import DataError
from mlf.io.cells import tsv_rows
from mlf.io.labels.parsing import LabelParser
from mlf.io.labels.styles import infer_style
from mlf.io.records import ParsedFile
from mlf.io.settings import Settings
from mlf.io.streams import File

_MIN_ROWS_FOR_REPEATS = 20


def read(file: File, settings: Settings) -> ParsedFile:
    rows = [line.split("\t") for line in file.preview().splitlines() if "\t" in line]
    width = 3 if rows and len(rows[0]) > 2 else 2
    sample = [row[width - 2] for row in rows]
    style, in_names = infer_style(sample, file.name, settings, allow_spaces=True)
    parser = LabelParser(settings.options, style, strict=settings.needs_labels)
    schema = Schema(format="libmultilabel", header=False, width=width, in_names=in_names)
    return ParsedFile(schema, _documents(file, width, parser), parser.label_names)


def _documents(file: File, width: int, parser: LabelParser) -> Iterator[Document]:
    for number, cells in tsv_rows(file):
        if not "".join(cells).strip():
            continue
        origin = f"{file.name}:{number}"
        if len(cells) < width:
            raise DataError(
                f"{origin}: has {len(cells)} cell(s), but the first row has {width}; check the "
                "tabs on this line"
            )
        labels, unknown = parser.parse(cells[width - 2], origin)
        id, text = cells[0].strip() if width == 3 else "", "\t".join(cells[width - 1 :])
        yield Document(id, labels, text, origin=origin, unknown=unknown)


def fits(rows: Sequence[Sequence[str]]) -> bool:
    """Return whether the rows of a TSV without a header are laid out this way."""
    if not rows or len(rows[0]) not in (2, 3):
        return False
    *ids, labels, texts = zip(*(row for row in rows if len(row) == len(rows[0])), strict=True)
    names = " ".join(labels).split()
    recur = len(set(names)) < 0.9 * len(names) or len(rows) < _MIN_ROWS_FOR_REPEATS
    are_ids = all(
        len(set(column)) > 0.9 * len(column) and " " not in "".join(column) for column in ids
    )
    return recur and are_ids and len("".join(texts)) > len("".join(labels))
