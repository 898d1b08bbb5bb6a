"""Another tool's scores for each document's labels."""

import json
import logging
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mlf.data import Corpus, Document
from mlf.data.label_space import LabelSpace
from mlf.data.schema import Schema
from mlf.errors import ConfigError, DataError
from mlf.io.columns import ID_NAMES, USUAL_NAMES, Columns, folded, looks_like_id
from mlf.io.corpus import read_corpus
from mlf.io.inference import infer_schema
from mlf.io.labels.parsing import LabelParser
from mlf.io.options import ReadOptions, TrainedOptions
from mlf.io.records import Records
from mlf.io.settings import Settings
from mlf.io.sources import read_table, single_source
from mlf.io.streams import File, open_file, unreadable
from mlf.io.values import NUMBER, cell_text

log = logging.getLogger(__name__)

_PAIR = re.compile(r"(\S.*?):(-inf|[-+]?(?:\d++\.?\d*+|\.\d+)(?:[eE][-+]?\d+)?)(?:\s+|\Z)")
# The rest of a line that is no pair is matched whole, which avoids quadratic time.
_PAIR_OR_REST = re.compile(f"{_PAIR.pattern}|.+")
_FRACTION = re.compile("[.,]0*[1-9]|e-")
_SAMPLE_ROWS = 1000


class Scored(NamedTuple):
    """One document's row."""

    # None where rows are matched by their order.
    id: str | None
    origin: str
    # A label that is not listed ranks below all that are. None if the file has only label sets.
    scores: Mapping[str, float] | None
    # The labels that the tool gave, if the file says.
    labels: tuple[str, ...] | None = None
    # A column that only counts the rows, as pandas' index does: its name, and this row's number.
    counter: tuple[str, str] | None = None


def read_scores(
    source: str, label_list: str | None, options: ReadOptions, labels: LabelSpace
) -> list[Scored]:
    """Read a file of scores. `options` and `labels` are those of the documents that it scores.

    `label_list` names the columns of a matrix, or the numbers of `label:score` lines.
    """
    id = (options.id_column,) if options.id_column else options.trained_schema.id
    schema = Schema(id=tuple(name for name in id if name != "#" and not name.isdigit()))
    options = TrainedOptions(**options.limits(), schema=schema)
    settings = Settings(options, "labels")
    names = _label_list(label_list, options) if label_list else None
    if Path(source).suffix.lower() in (".npy", ".npz"):
        return _matrix(source, names)
    if source != "-":
        with single_source(source, settings) as found:
            if _has_pairs(found.file):
                return _lines(found.file, names)
            table = read_table(found, settings)
            if table and (rows := _table_scores(table, settings, labels)):
                return rows
    corpus = read_corpus([source], options, labels_only=True)
    for document in corpus.documents:
        if document.labels is None:
            raise DataError(
                f"{document.origin}: has no predicted labels; if none was predicted, write an "
                "empty list, []"
            )
    rows = [Scored(str(d.id), d.origin, None, d.labels) for d in corpus.documents]
    if all(document.numbered for document in corpus.documents):
        return [row._replace(id=None) for row in rows]
    return _without_index(rows, corpus.layouts[0].id, schema)


def parse_named_files(given: Sequence[str], flag: str) -> dict[str, list[str]]:
    files: dict[str, list[str]] = {}
    for text in given:
        name, _, path = (part.strip() for part in text.partition("="))
        if not name or not path:
            raise ConfigError(f"{flag} takes NAME=FILE, as in bert=scores.csv, not {text!r}")
        files.setdefault(name, []).append(path)
    return files


class ScoreLookup:
    """Finds each document's row: by its id, or by its place if the rows have none."""

    def __init__(self, rows: Sequence[Scored], source: str, *, in_order: bool = True) -> None:
        """`in_order` says that the documents will come as their files have them."""
        self._rows, self._source = rows, source
        self._seen_ids: list[str] = []
        self._by_id: dict[str, Scored] = {}
        for row in rows:
            if row.id is not None and self._by_id.setdefault(row.id, row) is not row:
                raise DataError(
                    f"{row.origin}: the id {row.id!r} is repeated, so the rows cannot be matched "
                    "with documents; give each row a different id"
                )
        # `predict` gives the ids 1, 2, ... to documents that have none.
        self._may_be_places = in_order and _counts(list(self._by_id), 1)

    def take(self, document: Document) -> Scored:
        self._seen_ids.append(id := str(document.id).strip())
        if len(self._seen_ids) == 1 and id not in self._by_id and self._may_be_places:
            log.info(
                "%s: its ids are only row numbers, so its rows are matched with the documents in "
                "order",
                self._source,
            )
            self._by_id.clear()
        if not self._by_id and len(self._seen_ids) <= len(self._rows):
            return self._rows[len(self._seen_ids) - 1]
        if not self._by_id:
            raise self._mismatch("more")
        if (row := self._by_id.get(id)) is None:
            where = f"{document.origin}: " if document.origin else ""
            hint = "; if the documents have ids, give --id-column" if document.numbered else ""
            raise DataError(f"{where}the id {id!r} is not in {self._source}{hint}")
        return row

    def finish(self) -> None:
        if not self._by_id and len(self._seen_ids) < len(self._rows):
            raise self._mismatch(f"{len(self._seen_ids):,}")
        counters = [row.counter for row in self._rows if row.counter]
        numbers = [number for _, number in counters]
        if numbers != self._seen_ids and sorted(numbers) == sorted(self._seen_ids):
            name = "first column" if counters[0][0] == "#" else f"column {counters[0][0]!r}"
            raise DataError(
                f"{self._source}: cannot tell whether its {name} holds the documents' ids or only "
                "row numbers; rename it to id to match rows by id, or remove it to match them in "
                "order"
            )

    def _mismatch(self, documents: str) -> DataError:
        return DataError(
            f"{self._source}: has {len(self._rows):,} rows and no ids, but there are {documents} "
            "documents; add an id column, or give one row for each document"
        )


class ExternalScores:
    """The files of `--scores NAME=FILE`."""

    def __init__(
        self, given: Sequence[str], label_list: str | None, options: ReadOptions, labels: LabelSpace
    ) -> None:
        self._files = {
            name: [(path, read_scores(path, label_list, options, labels)) for path in paths]
            for name, paths in parse_named_files(given, "--scores").items()
        }

    def require_some_of(self, labels: LabelSpace) -> None:
        for path, rows in chain.from_iterable(self._files.values()):
            listed = dict.fromkeys(label for row in rows for label in _as_scores(row))
            if listed and not any(map(labels.find, listed)):
                example = next(iter(listed))
                raise DataError(
                    f"{path}: none of its labels, such as {example!r}, is a label of the model; "
                    "spell the labels as the training files do"
                )

    def attached(self, documents: Iterable[Document]) -> Iterator[Document]:
        for name, files in self._files.items():
            documents = _attached(documents, name, files)
        return iter(documents)

    def on_splits(self, splits: Sequence[Corpus], *, in_file_order: bool) -> list[Corpus]:
        """Attach the scores. With one file for each split, ids are matched within a split."""
        parts = [split.documents for split in splits]
        for name, files in self._files.items():
            if len(files) == len(splits):
                pairs = zip(parts, files, strict=True)
                parts = [list(_attached(part, name, [file])) for part, file in pairs]
                continue
            if not in_file_order and (bare := [p for p, rows in files if rows[0].id is None]):
                raise DataError(
                    f"{bare[0]}: has no ids, and the split has changed the documents' order; "
                    "give its rows ids, or give a file for each split"
                )
            every = iter(list(_attached(chain.from_iterable(parts), name, files, in_file_order)))
            parts = [list(islice(every, len(part))) for part in parts]
        return [
            Corpus(part, layouts=split.layouts) for part, split in zip(parts, splits, strict=True)
        ]


def _attached(
    documents: Iterable[Document],
    name: str,
    files: Sequence[tuple[str, list[Scored]]],
    in_order: bool = True,
) -> Iterator[Document]:
    paths, rows = zip(*files, strict=True)
    lookup = ScoreLookup(list(chain.from_iterable(rows)), ", ".join(paths), in_order=in_order)
    for document in documents:
        added = {name: _as_scores(lookup.take(document))}
        yield replace(document, scores={**(document.scores or {}), **added})
    lookup.finish()


def _as_scores(row: Scored) -> Mapping[str, float]:
    return dict.fromkeys(row.labels or (), 1.0) if row.scores is None else row.scores


def _label_list(source: str, options: ReadOptions) -> list[str]:
    with open_file(source, options) as file:
        names = list(filter(None, map(str.strip, file.lines())))
    if len(set(names)) < len(names):
        raise DataError(f"{source}: lists a label twice")
    return names


def _matrix(source: str, names: list[str] | None) -> list[Scored]:
    """Read a .npy matrix, or an .npz with `scores` and perhaps `labels` and `ids`."""
    try:
        loaded = np.load(source, allow_pickle=False)
        arrays = {"scores": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
        matrix = arrays["scores" if len(arrays) > 1 else next(iter(arrays))].astype(float)
    except OSError as error:
        raise unreadable(source, error) from None
    except Exception:  # Damage shows as nearly any kind of error.
        raise DataError(
            f"{source}: is not a matrix of numbers, or an .npz file with a matrix called scores; "
            "save any labels and ids as lists of strings, not with dtype object"
        ) from None
    names = names or list(map(str, arrays.get("labels", ())))
    if not names:
        raise ConfigError(
            f"{source}: the matrix has no label names; list the label of each column in a file, "
            "and give that file as --score-labels"
        )
    ids = list(map(str, arrays["ids"])) if "ids" in arrays else [None] * len(np.atleast_1d(matrix))
    if matrix.shape != (len(ids), len(names)):
        raise DataError(
            f"{source}: has the shape {matrix.shape}, not {(len(ids), len(names))}; it needs a row "
            "for each document and a column for each label"
        )
    return [
        Scored(id, where := f"{source}:{n}", _scores(zip(names, row.tolist(), strict=True), where))
        for n, (id, row) in enumerate(zip(ids, matrix, strict=True), 1)
    ]


def _has_pairs(file: File) -> bool:
    first = file.preview().lstrip().partition("\n")[0]
    pair = _PAIR.match(first)
    return bool(pair) and not first.startswith(("{", "[")) and not re.search('["\t]', first)


def _lines(file: File, names: list[str] | None) -> list[Scored]:
    """Read label:score pairs, as LibMultiLabel and napkinXC write them. A line may be empty."""

    def named(label: str, origin: str) -> str:
        if names is None or not label.isdecimal():
            return label
        if int(label) >= len(names):
            raise DataError(
                f"{origin}: has the label number {label}, but only {len(names)} labels are listed; "
                "check --score-labels"
            )
        return names[int(label)]

    rows, sizes = [], []
    for number, line in enumerate(file.lines(), 1):
        origin, line = f"{file.name}:{number}", line.strip()
        pairs = _PAIR_OR_REST.findall(line)
        if ("", "") in pairs:
            raise DataError(
                f"{origin}: is not a line of label:score pairs, such as wheat:0.9 corn:0.2"
            )
        sizes.append(len(pairs))
        rows.append(
            Scored(None, origin, _scores(((named(k, origin), v) for k, v in pairs), origin))
        )
    # The k best labels are as many on nearly every line. A tool's decisions vary in number.
    is_top_k = min(sizes) > 0 and sizes.count(max(sizes)) > 0.9 * len(sizes)
    if is_top_k or any(score <= 0 for row in rows for score in (row.scores or {}).values()):
        return rows
    return [row._replace(labels=tuple(row.scores or ())) for row in rows]


def _table_scores(table: Records, settings: Settings, labels: LabelSpace) -> list[Scored]:
    """Read a column of scores, or one for each label. Return nothing if there are only labels."""
    assert table.columns
    columns, names, sample = table.columns, table.columns.names, table.sample[:_SAMPLE_ROWS]
    cells = [
        [text for _, row in sample if (text := cell_text(row[at]).strip())]
        for at in range(len(names))
    ]
    numeric = [at for at, column in enumerate(cells) if any(map(_is_number, column))]
    # A numeric column with a label's name holds its scores, whatever else the name suggests.
    of_labels = [at for at in numeric if _names_label(names[at], labels)]
    reserved = set(columns.named(of_labels))
    schema = infer_schema(replace(table, sample=sample, labels=(), reserved=reserved), settings)
    id = schema.keys["id"]
    others = [at for at, name in enumerate(names) if at not in id and name not in reserved]
    chosen, scores = (columns.usual([{name}], others) for name in ("labels", "scores"))
    records = [(f"{table.origin}:{line}", row) for line, row in table.rows]
    found: list[tuple[dict[str, float], tuple[str, ...] | None]] = []
    if scores:
        parser = LabelParser(settings.options, strict=True)
        for origin, row in records:
            given = parser.parse(row[chosen[0]] or [], origin)[0] if chosen else None
            given = given and tuple(dict.fromkeys(given))
            found.append((_mapping(row[scores[0]], given, origin), given))
        # A zero-shot pipeline lists every label each time, which is no decision.
        listed = {frozenset(given or ()) for _, given in found}
        if isinstance(sample[0][1][scores[0]], list) and len(listed) == 1 < len(*listed):
            found = [(by_label, None) for by_label, _ in found]
    else:
        named = {0} | {at for at, cell in enumerate(table.header or ()) if cell.strip()}
        others = [x for x in others if x in named and not _describes_document(names[x], cells[x])]
        scored = sorted({*of_labels, *set(others).intersection(numeric)})
        if chosen or not any(_are_scores(cells[at]) for at in scored):
            return []
        if unread := columns.named(at for at in others if at not in scored):
            log.warning(
                "These columns hold no numbers, and are not read as scores: %s", ", ".join(unread)
            )
        for origin, row in records:
            found.append((_scores(((names[at], row[at]) for at in scored), origin), None))
    rows = [
        Scored(cell_text(row[id[0]]).strip() if id else None, origin, *values)
        for (origin, row), values in zip(records, found, strict=True)
    ]
    return _without_index(rows, schema.id, settings.trained)


def _names_label(name: str, labels: LabelSpace) -> bool:
    """Return whether a column is named after a label. The label "ID" does not match "id"."""
    return name in labels.ids if looks_like_id(name) else bool(labels.find(name))


def _describes_document(name: str, cells: Sequence[str]) -> bool:
    return (folded(name) in USUAL_NAMES or looks_like_id(name)) and not _are_scores(cells)


def _is_number(cell: str) -> bool:
    return cell == "-inf" or bool(NUMBER.fullmatch(cell))


def _are_scores(cells: Sequence[str]) -> bool:
    """Return whether a cell has a fraction, since whole numbers may be flags or ids."""
    return any(NUMBER.fullmatch(cell) and _FRACTION.search(cell) for cell in cells)


def _without_index(rows: list[Scored], id: Sequence[str], trained: Schema) -> list[Scored]:
    """Drop ids that only count the rows, unless their column has a usual name for ids."""
    columns, ids = Columns(id, ""), [row.id for row in rows]
    is_named = not id or columns.usual(ID_NAMES) or columns.recall(trained.id)
    if is_named or not (_counts(ids, 0) or _counts(ids, 1)):
        return rows
    return [row._replace(id=None, counter=(id[0], row.id or "")) for row in rows]


def _counts(ids: Sequence[str | None], first: int) -> bool:
    return bool(ids) and all(id == str(n) for n, id in enumerate(ids, first))


def _mapping(value: Any, labels: tuple[str, ...] | None, origin: str) -> dict[str, float]:
    try:
        value = json.loads(value or "{}") if isinstance(value, str) else value
        pairs = zip(labels or (), value, strict=True) if isinstance(value, list) else value.items()
        return _scores(pairs, origin)
    except DataError:
        raise
    except (ValueError, AttributeError, RecursionError):
        raise DataError(f'{origin}: the scores are not an object like {{"wheat": 0.9}}') from None


def _scores(cells: Iterable[tuple[str, Any]], origin: str) -> dict[str, float]:
    """Parse the scores. A label that scores −∞ is left out, and so ranks last."""
    scores = {}
    for label, cell in cells:
        try:
            number = float(cell.replace(",", ".") if isinstance(cell, str) else cell)
        except (TypeError, ValueError, OverflowError):
            number = math.nan
        if math.isfinite(number):
            scores[label] = number
        elif not number < 0:
            raise DataError(f"{origin}: the score of {label!r} is {cell!r:.40}, not a number")
    return scores
