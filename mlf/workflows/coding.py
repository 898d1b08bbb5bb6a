"""The wide layout of `mlf predict`: the input table, with a 0/1 column for each label."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import compress, islice
from typing import Any, TextIO

import numpy as np

from mlf.data import Corpus, Document
from mlf.data.document import InputRow, excerpt
from mlf.data.label_space import LabelSpace
from mlf.data.matching import find_documents, find_rows
from mlf.data.prediction import Prediction, Reviewed
from mlf.data.schema import Schema
from mlf.data.truth import Truth
from mlf.io.columns import folded, label_of
from mlf.io.exports import ask, coded
from mlf.io.formats.xlsx import MAX_ROWS
from mlf.io.labels.parsing import BLANK
from mlf.io.values import cell_text
from mlf.io.writers.rows import RowWriter
from mlf.io.writers.workbook import Sheet, as_number, check_size, code_list, write_workbook
from mlf.training.run import Run
from mlf.training.source_files import scored_documents

_ROWS_FOR_BOUNDARY = 100


def within_excel_limits(read: Callable[..., Iterable[Document]], **options: Any) -> list[Document]:
    """Read all documents first, so that too many are refused before any is labelled."""
    documents = list(islice(read(**options), MAX_ROWS))
    check_size(len(documents), 0)
    return documents


class WideWriter:
    """Gathers all rows before it writes, since any of them may bring a further column or label."""

    def __init__(
        self, file: TextIO, format: str, run: Run, labels: LabelSpace, *, has_review: bool
    ) -> None:
        self.needs = {"whole_rows": True}
        self._file, self._format, self._run, self._labels = file, format, run, labels
        if format == "xlsx":
            check_size(0, len(labels))
        self._last_columns = [coded.CODED_BY, coded.REVIEW] if has_review else [coded.CODED_BY]
        self._documents: list[Document] = []
        self._predictions: list[Prediction | Reviewed] = []

    def write(
        self, documents: Sequence[Document], predictions: Sequence[Prediction | Reviewed]
    ) -> None:
        self._documents += documents
        self._predictions += predictions

    def finish(self) -> None:
        corpus = Corpus(self._documents)
        labels, by_person = _human_labels(corpus, self._run, self._labels)
        partly = {n: by_person.pop(n) for n in list(by_person) if None in by_person[n]}
        given = [
            _completed(partly[n], labels, each.labels) if n in partly else each.labels
            for n, each in enumerate(self._predictions)
        ]
        cells = [_input_cells(each, labels, self._format == "xlsx") for each in corpus.documents]
        columns = list(dict.fromkeys(column for row in cells for column in row))
        header = _header([name for name, _ in columns], [*labels.ids, *self._last_columns])
        rows = (
            [*map(row.get, columns), *self._label_cells(n, labels, given[n], by_person.get(n))]
            for n, row in enumerate(cells)
        )
        if self._format == "xlsx":
            scores = self._scores(labels, given, by_person)
            sheets = [
                Sheet("Coded", header, rows, highlight=coded.NEEDS_REVIEW),
                Sheet(coded.SCORES_SHEET, [*coded.SCORES_COLUMNS, *labels.ids], scores),
                code_list(labels),
                *self._label_lists(cells),
            ]
            return write_workbook(self._file.buffer, sheets)
        # Without the sheet of scores, a reader must see by the cells where the labels begin.
        first = [[*map(row.get, columns), 0] for row in cells[:_ROWS_FOR_BOUNDARY]]
        if first and coded.first_label_column(first) < len(columns):
            header.append(coded.FIRST_LABEL)
            rows = ([*row, labels.ids[0]] for row in rows)
        return RowWriter(self._file, self._format, header).write(rows)

    def _label_cells(
        self, row: int, labels: LabelSpace, given: Sequence[str], by_person: list[Any] | None
    ) -> list[Any]:
        """Return a row's cells from the first label on."""
        prediction = self._predictions[row]
        doubts = prediction.review if isinstance(prediction, Reviewed) else []
        if by_person:
            return [*by_person, *[_coder(self._documents[row]), None][: len(self._last_columns)]]
        last = [coded.NEEDS_REVIEW if doubts else coded.MODEL, "; ".join(doubts)]
        flags = [int(label in given) for label in labels.ids]
        return [*flags, *last[: len(self._last_columns)]]

    def _scores(
        self, labels: LabelSpace, given: Sequence[Sequence[str]], by_person: dict[int, Any]
    ) -> Iterator[list[Any]]:
        """Yield the model's prediction for each row, so that edits can be found later."""
        for n, (document, prediction) in enumerate(
            zip(self._documents, self._predictions, strict=True)
        ):
            row = [document.id, excerpt(document.text or "")]
            if n in by_person:
                yield [document.id, *[None] * (len(labels) + 2)]
            else:
                yield [*row, "\n".join(given[n]), *map(prediction.scores.get, labels.ids)]

    def _label_lists(self, cells: Sequence[dict[tuple[str, int], Any]]) -> Iterator[Sheet]:
        """Yield a copy of the input's columns that list labels, to find edits in them later."""
        schemas = [self._run.pipeline.schema, *(x.row.schema for x in self._documents[:1] if x.row)]
        listing = {name for schema in schemas if not schema.flags for name in schema.labels}
        if names := sorted(name for name in listing if cells and (name, 0) in cells[0]):
            rows = (
                [each.id, excerpt(each.text or ""), *(row.get((name, 0)) for name in names)]
                for each, row in zip(self._documents, cells, strict=True)
            )
            yield Sheet(coded.LISTS_SHEET, ["id", "text", *names], rows)


def _completed(cells: Sequence[Any], labels: LabelSpace, predicted: Sequence[str]) -> list[str]:
    """Return a row's labels: the person's where a cell is 0 or 1, and the model's elsewhere."""
    pairs = zip(labels.ids, cells, strict=True)
    return list(compress(labels.ids, (x if x in (0, 1) else id in predicted for id, x in pairs)))


def _human_labels(
    corpus: Corpus, run: Run, labels: LabelSpace
) -> tuple[LabelSpace, dict[int, list[Any]]]:
    """Return the labels, with any that people added, and the 0/1 cells of the rows they labelled.

    The input's own labels replace those of the training data. A cell is None if the input has no
    column for its label, and the training data lacks its row.
    """
    rows = _rows_with_labels(corpus, labels)
    in_input = labels.respell(corpus.subset(rows))
    held_back = run.evaluation.split == "test" and not run.config.run.test
    scored = scored_documents(run.with_all_scored()) if held_back else ()
    tested = labels.respell(Corpus(filter(None, scored)))
    labels = labels.including([*in_input.label_names, *tested.label_names])
    sources = [(find_documents(corpus, tested), tested.truth(labels.ids))]
    for table in filter(None, (run.dev, run.held_out)):
        if table.fingerprints is not None and table.ids and table.truth.by_machine is None:
            # A run saves "#" and the position in place of an id that would reveal a text.
            are_positions = [not run.pipeline.schema.id or str(id)[:1] == "#" for id in table.ids]
            found = find_rows(corpus, table.ids, table.fingerprints, are_positions)
            sources.append((found, table.truth))
    by_person = {
        row: cells
        for found, truth in sources
        for row, cells in zip(found.tolist(), _flags(truth, len(labels)), strict=True)
        if row >= 0
    }
    answered = cache(partial(_answered, labels))
    for row, cells in zip(rows, _flags(in_input.truth(labels.ids), len(labels)), strict=True):
        record = corpus.documents[row].row
        if record and record.schema.flags:
            # A coded table says that the row is a person's, so the model must add nothing to it.
            absent = "?" if record.schema.format == coded.FORMAT else None
            in_columns = answered(record.schema.labels)
            others = by_person.get(row, [absent] * len(cells))
            cells = [
                cell if k in in_columns or cell == 1 else others[k] for k, cell in enumerate(cells)
            ]
        by_person[row] = cells
    return labels, by_person


def _answered(labels: LabelSpace, columns: tuple[str, ...]) -> set[int]:
    """Return the numbers of the labels that have one of these 0/1 columns."""
    return {k for name in columns for k in labels.find(label_of(name)).labels}


def _rows_with_labels(corpus: Corpus, labels: LabelSpace) -> list[int]:
    """Return the rows whose label cells a person has filled in.

    A survey's yes/no questions may look like label columns, so most labels must be the model's.
    """
    schemas = [each.row.schema if each.row else Schema() for each in corpus.documents]
    rows = [
        row
        for row, (each, schema) in enumerate(zip(corpus.documents, schemas, strict=True))
        if each.is_tagged and each.labels is not BLANK
        if schema.format != ask.FORMAT and "scores" not in schema.ignored
    ]
    counts = Counter(label for row in rows for label in corpus.documents[row].labels or ())
    are_labels = sum(n for label, n in counts.items() if labels.find(label)) > counts.total() / 2
    return [row for row in rows if are_labels or schemas[row].format == coded.FORMAT]


def _flags(truth: Truth, width: int) -> Iterator[list[Any]]:
    """Yield each row's cells: 1, 0, or "?" where the answer is not known."""
    cells = np.zeros((truth.shape[0], width), np.int8)
    is_known = truth.exceptions.toarray() == truth.open_rows[:, None]
    cells[:, : truth.shape[1]] = np.where(is_known, truth.yes.toarray(), -1)
    return (["?" if cell < 0 else cell for cell in row.tolist()] for row in cells)


def _coder(document: Document) -> str:
    """Return the name that an earlier coded table has for the person, if any."""
    row = document.row
    cells = dict(zip(map(folded, row.columns), row.cells, strict=True)) if row else {}
    name = cell_text(cells.get(folded(coded.CODED_BY))).strip()
    return coded.PERSON if not name or coded.is_model(name) else name


def _input_cells(
    document: Document, labels: LabelSpace, parses_numbers: bool
) -> dict[tuple[str, int], Any]:
    """Return the cells by their column's name and its repeat, without those that are replaced."""
    row = document.row or InputRow(("id", "text"), (document.id, document.text), Schema())
    schema, cells = row.schema, {}
    replaced = {name for name in schema.labels if schema.flags and name in labels.ids}
    if schema.format == coded.FORMAT:
        replaced |= {coded.CODED_BY, coded.REVIEW, coded.FIRST_LABEL}
    parses_numbers = parses_numbers and schema.format in ("csv", "tsv")
    seen = Counter[str]()
    for name, cell in zip(row.columns, row.cells, strict=True):
        if name not in replaced:
            cells[name, seen[name]] = as_number(cell) if parses_numbers else cell
            seen[name] += 1
    return cells


def _header(inputs: Sequence[str], added: Sequence[str]) -> list[str]:
    """An input column gets a prefix if an added column has its name."""
    taken = {*map(folded, added), folded(coded.FIRST_LABEL)}
    return [*(f"input_{name}" if folded(name) in taken else name for name in inputs), *added]
