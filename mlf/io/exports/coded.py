"""The coded table that `mlf predict` writes in its wide layout, after people have edited it.

It has the input's columns, a 0/1 column for each label, and then `coded_by`. Only the rows that a
person coded have known labels: the model's own must not be learnt from.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from mlf.data.document import Document, excerpt
from mlf.io.columns import folded
from mlf.io.decoding import Decoder
from mlf.io.doubts import name_rows, stop_for
from mlf.io.flags import MISSING, as_flag
from mlf.io.markup import strip_markup
from mlf.io.records import ParsedFile, Records
from mlf.io.settings import Settings
from mlf.io.values import cell_text

FORMAT = "coded"
CODED_BY, REVIEW = "coded_by", "review"
PERSON, MODEL, NEEDS_REVIEW = "person", "model", "needs review"
# Names the first label, where a 0/1 column of the input stands just before it.
FIRST_LABEL = "first_label"
# The columns of a workbook's sheet of scores, before those of the labels.
SCORES_SHEET, SCORES_COLUMNS = "Scores", ("id", "text", "labels")
# A copy of the input's columns that list labels.
LISTS_SHEET = "Input codes"

_RETYPED = (
    "no row of the sheet Scores has this text or id, so mlf cannot see whether the labels were "
    "changed; check them and put your name under coded_by, or restore the text"
)
_RENAMED = (
    "the column {old!r} is gone and the new column {new!r} has a 1, so mlf cannot see which labels "
    "were changed; to rename a label, replace its name in the whole workbook, on the sheet Scores "
    "too; if you coded these rows, put your name under coded_by"
)
_LIST_EDITED = (
    "{name!r} was changed, but only the 0/1 columns are read; make the change there, and then "
    "restore these cells or delete the column {name!r}"
)


def is_model(coder: str) -> bool:
    """Whether a cell of `coded_by` says that no person has coded or confirmed its row."""
    return folded(coder) in (MODEL, folded(NEEDS_REVIEW))


def read(records: Records, settings: Settings) -> ParsedFile | None:
    """Return None if the records are not a coded table."""
    if not (records.columns and (ends := records.columns.recall([CODED_BY]))):
        return None
    names, end, rows = records.columns.names, ends[0], [row for _, row in records.sample]
    scores = records.other_sheet(SCORES_SHEET)
    heading, width = next(scores, []), len(SCORES_COLUMNS)
    scored = heading[width:] if tuple(heading[:width]) == SCORES_COLUMNS else []
    firsts = [cell_text(rows[0][at]) for at in records.columns.recall([FIRST_LABEL])]
    known = [at for at, name in enumerate(names[:end]) if name in (*scored, *firsts)]
    start = min(known, default=first_label_column([row[:end] for row in rows]))
    coders = {cell_text(row[end]) for row in rows}
    if start == end or not (scored or PERSON in coders or any(map(is_model, coders))):
        return None

    ignored = records.columns.require(settings.options.ignore_column, "--ignore-column")
    labels = tuple(names[at] for at in range(start, end) if at not in ignored)
    options = replace(settings.options, label_column=labels, blank_labels="none")
    # A correction is found by its text too, so the text is always read.
    settings = replace(
        settings, options=options, purpose="predict" if settings.streaming else "learn"
    )
    decoder = Decoder(replace(records, format=FORMAT, reserved=names[end:]), settings)
    given, lists = _Copy(scores if scored else (), 1), records.other_sheet(LISTS_SHEET)
    listing = next(lists, [])[2:]
    listed = _Copy(lists, len(listing))
    list_columns = {k: names.index(name) for k, name in enumerate(listing) if name in names[:start]}
    gone = [label for label in scored if label not in names]
    added = set(labels).difference(scored) if gone else set()
    # The rows in which an edit may be lost, by the problem.
    unclear: defaultdict[str, list[str]] = defaultdict(list)

    def is_edited(document: Document) -> bool:
        if not (scored and document.text and document.text.strip()):
            return False
        now, before = set(document.labels or ()), given.of(document)
        if not before:
            unclear[_RETYPED].append(document.origin)
        elif new := sorted(now & added):
            unclear[_RENAMED.format(new=new[0], old=gone[0])].append(document.origin)
        return all(now != set(cell.split("\n")).intersection(labels) for (cell,) in before)

    def documents() -> Iterator[Document]:
        for document, row in decoder.with_records():
            for k, at in list_columns.items():
                before = {cells[k].strip() for cells in listed.of(document)} or {""}
                if cell_text(row[at]).strip() not in before:
                    unclear[_LIST_EDITED.format(name=names[at])].append(document.origin)
            if is_model(cell_text(row[end])) and not is_edited(document):
                document.labels, document.unknown = None, ()
            elif document.labels is not None:
                document.labels = tuple(iter(document.labels))  # Emptied cells are an answer too.
            yield document
        stop_for(f"{name_rows(origins)}: {problem}" for problem, origins in unclear.items())

    return ParsedFile(decoder.schema, documents())


def first_label_column(rows: Sequence[Sequence[Any]]) -> int:
    """Return where the 0/1 columns at the end of these rows begin.

    One that a person has added among them may be mostly blank.
    """
    start = len(rows[0])
    for at in reversed(range(start)):
        cells = [cell_text(row[at]).strip().casefold() for row in rows]
        others = [cell for cell in cells if cell not in MISSING and as_flag(cell) is None]
        if len(others) > max(1, len(cells) / 10):
            break
        if sum(cell in ("0", "1") for cell in cells) > len(cells) / 2:
            start = at
    return start


class _Copy:
    """Cells that `predict` copied to another sheet, whose rows begin with an id and a text."""

    def __init__(self, rows: Iterable[Sequence[str]], width: int) -> None:
        self._by_id: defaultdict[str, list[Sequence[str]]] = defaultdict(list)
        self._by_text: defaultdict[str, list[Sequence[str]]] = defaultdict(list)
        for row in rows:
            id, text, *cells = (*row, *[""] * (width + 2))[: width + 2]
            self._by_id[id].append(cells)
            self._by_text[text].append(cells)

    def of(self, document: Document) -> list[Sequence[str]]:
        """Return the rows that may be a document's. The table may have been sorted or retyped."""
        text = document.text or ""
        return (
            self._by_text.get(excerpt(text))
            or self._by_text.get(excerpt(strip_markup(text)))
            or ([] if document.numbered or document.id == "" else self._by_id[str(document.id)])
        )
