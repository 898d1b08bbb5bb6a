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
from mlf.errors import ConfigError, DataError
from mlf.readers.columns import ID_NAMES, USUAL_NAMES, folded
from mlf.readers.context import ReadContext
from mlf.readers.files.streams import Budget, File, unreadable
from mlf.readers.loader import read_corpus, unguarded
from mlf.readers.options import ReadOptions
from mlf.readers.records import one_file, read_records
from mlf.readers.tables.header import NUMBER

log = logging.getLogger(__name__)

_ID_NAMES = set().union(*ID_NAMES)
_PAIR = re.compile(r"(\S.*?):([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)(?:\s+|\Z)")


class Scored(NamedTuple):
    """One document's row."""

    # None where rows are matched by their order.
    id: str | None
    origin: str
    # A label that is not listed ranks below all that are. None if the file has only label sets.
    scores: Mapping[str, float] | None
    # The labels that the tool gave, if the file says.
    labels: tuple[str, ...] | None = None


def read_scores(source: str, label_list: str | None, options: ReadOptions) -> list[Scored]:
    """`label_list` names the columns of a matrix, or the numbers of `label:score` lines."""
    limits = {key: value for key, value in vars(options).items() if key.startswith("max_")}
    options = ReadOptions(**limits)
    names = _label_list(label_list, options) if label_list else None
    if Path(source).suffix.lower() in (".npy", ".npz"):
        return _matrix(source, names)
    if source != "-":
        with one_file(source, options) as (found, context):
            if _has_pairs(found.file):
                return list(_lines(found.file, names))
            if found.documents is None and found.format in ("jsonl", "csv", "tsv", "xlsx"):
                records = list(read_records(found, context, _is_header))
                if records and (rows := _scored_records(records, context)):
                    return rows
    documents = read_corpus([source], options, labels_only=True).documents
    for document in documents:
        if document.labels is None:
            raise DataError(f"{document.origin}: has no predicted labels; an empty list means none")
    return [Scored(str(d.id), d.origin, None, d.labels) for d in documents]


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

    def __init__(self, rows: Sequence[Scored], source: str) -> None:
        self._rows, self._source, self._taken = rows, source, 0
        self._by_id: dict[str, Scored] = {}
        for row in rows:
            if row.id is not None and self._by_id.setdefault(row.id, row) is not row:
                raise DataError(
                    f"{row.origin}: the id {row.id!r} is repeated, so rows cannot be matched"
                )

    def take(self, document: Document) -> Scored:
        self._taken += 1
        if not self._by_id and self._taken <= len(self._rows):
            return self._rows[self._taken - 1]
        if not self._by_id:
            raise self._mismatch("more")
        if (row := self._by_id.get(unguarded(str(document.id)))) is None:
            where = f"{document.origin}: " * bool(document.origin)
            raise DataError(f"{where}the id {str(document.id)!r} is not in {self._source}")
        return row

    def finish(self) -> None:
        if not self._by_id and self._taken < len(self._rows):
            raise self._mismatch(f"{self._taken:,}")

    def _mismatch(self, documents: str) -> DataError:
        return DataError(
            f"{self._source}: has {len(self._rows):,} rows and no ids, "
            f"but there are {documents} documents"
        )


class OutsideScores:
    """The files of `--scores NAME=FILE`."""

    def __init__(self, given: Sequence[str], label_list: str | None, options: ReadOptions) -> None:
        self._files = {
            name: [(path, read_scores(path, label_list, options)) for path in paths]
            for name, paths in parse_named_files(given, "--scores").items()
        }

    def require_some_of(self, labels: LabelSpace) -> None:
        for path, rows in chain.from_iterable(self._files.values()):
            listed = dict.fromkeys(label for row in rows for label in _as_scores(row))
            if listed and not any(map(labels.find, listed)):
                example = next(iter(listed))
                raise DataError(f"{path}: no label, such as {example!r}, is one of the model's")

    def attached(self, documents: Iterable[Document]) -> Iterator[Document]:
        for name, files in self._files.items():
            documents = _attached(documents, name, files)
        return iter(documents)

    def on_sides(self, sides: Sequence[Corpus], *, in_file_order: bool) -> list[Corpus]:
        """A name with a file for each side gives each its own, since their ids may overlap."""
        parts = [side.documents for side in sides]
        for name, files in self._files.items():
            if len(files) == len(sides):
                pairs = zip(parts, files, strict=True)
                parts = [list(_attached(own, name, [file])) for own, file in pairs]
                continue
            if not in_file_order and (bare := [p for p, rows in files if rows[0].id is None]):
                raise DataError(
                    f"{bare[0]}: has no ids, and the split has changed the documents' order; "
                    "give its rows ids, or give a file for each side"
                )
            every = iter(list(_attached(chain.from_iterable(parts), name, files)))
            parts = [list(islice(every, len(own))) for own in parts]
        return [Corpus(own, layouts=side.layouts) for own, side in zip(parts, sides, strict=True)]


def _attached(
    documents: Iterable[Document], name: str, files: Sequence[tuple[str, list[Scored]]]
) -> Iterator[Document]:
    paths, rows = zip(*files, strict=True)
    lookup = ScoreLookup(list(chain.from_iterable(rows)), ", ".join(paths))
    for document in documents:
        own = {name: _as_scores(lookup.take(document))}
        yield replace(document, scores={**(document.scores or {}), **own})
    lookup.finish()


def _as_scores(row: Scored) -> Mapping[str, float]:
    return dict.fromkeys(row.labels or (), 1.0) if row.scores is None else row.scores


def _label_list(source: str, options: ReadOptions) -> list[str]:
    try:
        with Path(source).open("rb") as stream:
            names = [line.strip() for line in File(source, stream, Budget(options)).lines()]
    except OSError as error:
        raise unreadable(source, error) from None
    names = list(filter(None, names))
    if len(set(names)) < len(names):
        raise DataError(f"{source}: lists a label twice")
    return names


def _matrix(source: str, names: list[str] | None) -> list[Scored]:
    """An .npz holds `scores`, and may hold `labels` and `ids`."""
    try:
        loaded = np.load(source, allow_pickle=False)
        arrays = {"scores": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
        matrix = arrays["scores" if len(arrays) > 1 else next(iter(arrays))].astype(float)
    except OSError as error:
        raise unreadable(source, error) from None
    except Exception:  # Damage shows as nearly any kind of error.
        raise DataError(
            f"{source}: is not a matrix of numbers, or an .npz with one called scores; "
            "any labels and ids must be saved as lists of strings, and not with dtype object"
        ) from None
    names = names or list(map(str, arrays.get("labels", ())))
    if not names:
        raise ConfigError(f"{source}: list its columns' labels in a file, and give --score-labels")
    ids = list(map(str, arrays["ids"])) if "ids" in arrays else [None] * len(np.atleast_1d(matrix))
    if matrix.shape != (len(ids), len(names)):
        raise DataError(f"{source}: has the shape {matrix.shape}, not {(len(ids), len(names))}")
    if not np.isfinite(matrix).all():
        raise DataError(f"{source}: holds NaN or an infinity")
    return [
        Scored(id, f"{source}:{n}", dict(zip(names, row.tolist(), strict=True)))
        for n, (id, row) in enumerate(zip(ids, matrix, strict=True), 1)
    ]


def _has_pairs(file: File) -> bool:
    first = file.preview().lstrip().partition("\n")[0]
    pair = _PAIR.match(first)
    return bool(pair) and not first.startswith(("{", "[")) and not re.search('["\t]', first)


def _lines(file: File, names: list[str] | None) -> Iterator[Scored]:
    """As LibMultiLabel and napkinXC write them. An empty line is a document with no label."""

    def named(label: str, origin: str) -> str:
        if names is None or not label.isdecimal():
            return label
        if int(label) >= len(names):
            raise DataError(f"{origin}: has the label {label}, but only {len(names)} are listed")
        return names[int(label)]

    for number, line in enumerate(file.lines(), 1):
        origin, line = f"{file.name}:{number}", line.strip()
        if _PAIR.sub("", line):
            raise DataError(f"{origin}: is not a line of label:score pairs")
        pairs = _PAIR.findall(line)
        yield Scored(None, origin, {named(k, origin): _number(v, k, origin) for k, v in pairs})


def _is_header(cells: Sequence[str]) -> bool:
    return sum(map(bool, cells)) > 1


def _scored_records(
    records: Sequence[tuple[str, dict[str, Any]]], context: ReadContext
) -> list[Scored]:
    """Return nothing if the records hold only label sets."""
    keys = {folded(key): key for key in records[0][1]}
    id_key = next((key for name, key in keys.items() if name in _ID_NAMES), None)

    # pandas leaves its index without a name. Unless that only counts the rows, it holds the ids.
    if id_key is None and "" in keys:
        is_count = all(row.get(keys[""]) == str(n) for n, (_, row) in enumerate(records))
        id_key = None if is_count else keys[""]

    def id_of(record: dict[str, Any]) -> str | None:
        return None if id_key is None else unguarded(str(record.get(id_key, "")))

    if "scores" in keys:
        rows = []
        for origin, record in records:
            labels = None
            if "labels" in keys:
                labels = context.labels.parse(record.get(keys["labels"]) or [], origin)[0]
            scores = _mapping(record.get(keys["scores"]), labels, origin)
            rows.append(Scored(id_of(record), origin, scores, labels))
        # A zero-shot pipeline lists every label each time, which is no decision.
        listed = {frozenset(row.labels or ()) for row in rows}
        if isinstance(records[0][1][keys["scores"]], list) and len(listed) == 1 < len(*listed):
            return [row._replace(labels=None) for row in rows]
        return rows
    columns = [key for name, key in keys.items() if name and name not in USUAL_NAMES]
    cells = {str(record.get(key)) for _, record in records[:1000] for key in columns}
    if "labels" in keys or not any(
        NUMBER.fullmatch(x) and re.search("[.,]0*[1-9]|e-", x) for x in cells
    ):
        return []
    columns = _with_numbers(columns, records)
    return [
        Scored(id_of(row), origin, {key: _number(row.get(key), key, origin) for key in columns})
        for origin, row in records
    ]


def _with_numbers(columns: list[str], records: Sequence[tuple[str, dict[str, Any]]]) -> list[str]:
    """Leave out the columns that hold no number at all, such as remarks."""
    kept = [
        key for key in columns if any(NUMBER.fullmatch(str(row.get(key))) for _, row in records)
    ]
    if others := [key for key in columns if key not in kept]:
        log.warning("Columns with no number are not read as scores: %s", ", ".join(others))
    return kept


def _mapping(value: Any, labels: tuple[str, ...] | None, origin: str) -> dict[str, float]:
    try:
        value = json.loads(value or "{}") if isinstance(value, str) else value
        if isinstance(value, list):
            value = dict(zip(labels or (), value, strict=True))
        return {label: _number(score, label, origin) for label, score in value.items()}
    except DataError:
        raise
    except (ValueError, AttributeError, RecursionError):
        raise DataError(f'{origin}: its scores are not like {{"wheat": 0.9}}') from None


def _number(cell: Any, label: str, origin: str) -> float:
    try:
        number = float(cell.replace(",", ".") if isinstance(cell, str) else cell)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not math.isfinite(number):
        raise DataError(f"{origin}: the score of {label!r} is {cell!r:.40}, not a number")
    return number
