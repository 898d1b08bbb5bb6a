"""ARFF as Mulan and MEKA use it: dense or sparse, with nominal features and missing values."""

import math
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from operator import lt

import numpy as np

from mlf.data.document import Document, FeatureRow
from mlf.data.schema import Schema
from mlf.errors import DataError
from mlf.io.columns import Columns, looks_like_id
from mlf.io.flags import as_flag
from mlf.io.formats import arff_header
from mlf.io.formats.arff_header import Attribute, split_cells, split_words, unquoted
from mlf.io.inference import infer_schema
from mlf.io.labels.parsing import Parsed
from mlf.io.records import ParsedFile, Records
from mlf.io.settings import Settings
from mlf.io.streams import File

_LABEL = -1
# The rows in which to look for an id among the features, and the fewest that can show one.
_SAMPLE_ROWS, _MIN_ROWS = 100, 20


def read(file: File, settings: Settings) -> ParsedFile:
    lines = enumerate(file.lines(), 1)
    relation, attributes = arff_header.read_header(file.name, lines)
    schema = _schema(file, relation, attributes, settings)
    rows = _Rows(attributes, schema, settings)

    def documents() -> Iterator[Document]:
        sample, count = [], 0
        for number, line in lines:
            if (line := line.strip()) and not line.startswith("%"):
                document = rows.read(line, f"{file.name}:{number}")
                if (count := count + 1) <= _SAMPLE_ROWS and document.features:
                    sample.append(document.features)
                yield document
        if (
            not settings.streaming
            and not settings.trained.format
            and settings.options.id_column != ""
        ):
            for name in _likely_ids(rows.feature_attributes, sample, count):
                readings = {
                    f"--id-column {name!r}": "if it is the id",
                    "--id-column ''": "if it is a feature",
                }
                settings.doubt(file.name, f"the feature {name!r} looks like an id", readings)

    return ParsedFile(schema, documents())


def _schema(file: File, relation: str, attributes: list[Attribute], settings: Settings) -> Schema:
    """Infer the schema, with the labels and the types that the header declares."""
    options, trained = settings.options, settings.trained
    columns = Columns([attribute.name for attribute in attributes], file.name)
    if options.label_column:
        labels = columns.require(options.label_column, "--label-column")
    elif trained.format == "arff" and settings.streaming:
        labels = columns.recall(trained.labels, partly=True)
    else:
        labels = (
            arff_header.mulan_labels(file, columns, required=settings.needs_labels)
            or columns.recall(trained.labels)
            or arff_header.meka_labels(relation, columns)
        )
    if not labels and settings.needs_labels:
        raise DataError(
            f"{file.name}: nothing says which attributes are labels; put Mulan's XML list "
            "beside it, write MEKA's -C in its @relation, or give --label-column"
        )
    types = [attribute.kind for attribute in attributes]
    records = Records(
        "arff", file.name, (), iter(()), columns, columns.names, labels=labels, types=types
    )
    # Every attribute can be a feature here, so none is a feature column beside a text.
    return infer_schema(records, replace(settings, options=replace(options, feature_column=())))


class _Rows:
    """Parses data lines. A nominal attribute becomes a feature per value, unless it is 0/1."""

    def __init__(self, attributes: list[Attribute], schema: Schema, settings: Settings) -> None:
        self._attributes, self._strict = attributes, settings.needs_labels
        self._id, self._text = schema.keys["id"], schema.keys["text"]
        self._labels, self._features = schema.keys["flags"], schema.keys["features"]
        self._keep = dict(zip(settings.keep, schema.keys["keep"], strict=True))
        names: list[str] = []
        # For each attribute, the first of its features, or _LABEL.
        self._start = dict.fromkeys(self._labels, _LABEL)
        # For a nominal attribute, the (feature, value) that each of its values stands for.
        self._codes: dict[int, dict[str, tuple[int, float]]] = {}
        for at in self._features:
            name, kind, values = attributes[at]
            start = self._start[at] = len(names)
            if kind == "nominal" and not {"0", "1"}.issuperset(values):
                self._codes[at] = {value: (start + n, 1.0) for n, value in enumerate(values)}
                names += [f"{name}={value}" for value in values]
            else:
                if kind == "nominal":
                    self._codes[at] = {value: (start, float(value)) for value in values}
                names.append(name)
        self._names = tuple(names)
        self.feature_attributes = {self._start[at]: attributes[at] for at in self._features}
        self._is_all_numeric = bool(names) and not self._codes
        self._all_columns = array("i", range(len(names)))
        self._as_text = {*self._id, *self._text, *self._keep.values()}
        # A sparse row leaves out an attribute that has its first value, which need not be 0.
        self._omitted = {
            at: values[0] if values else "0"
            for at, (_, kind, values) in enumerate(attributes)
            if (values and values[0] != "0") or (kind == "numeric" and at in self._as_text)
        }

        # The entries of sparse 0/1 data, as in {4 1,25 1}, and the attribute that each sets.
        self._ones = {
            f"{at} 1": at
            for at in self._start
            if attributes[at].values in ((), ("0", "1")) and not (self._omitted or self._as_text)
        }

    def read(self, line: str, origin: str) -> Document:
        features = None
        if line.startswith("{"):
            if document := self._all_ones(line, origin):
                return document
            cells = self._sparse_cells(line, origin)
        else:
            row = split_cells(line)
            if len(row) == len(self._attributes) + 1 and row[-1].strip()[:1] in ("", "{"):
                row.pop()  # a comma at the end, or the row's weight
            if len(row) != len(self._attributes) or row[-1].rstrip().endswith("}"):
                row = self._spaced_row(line, origin)
            features = self._all_numbers(row) if self._is_all_numeric else None
            rest = sorted({*self._labels, *self._as_text}) if features else range(len(row))
            cells = {at: row[at] for at in rest}
        labels, unknown = self._label_set(cells, origin)
        texts = {at: unquoted(cells.get(at, "")) for at in self._as_text}
        texts = {at: "" if text == "?" else text for at, text in texts.items()}
        document = Document(texts[self._id[0]] if self._id else "", labels, origin=origin)
        document.unknown = unknown
        if self._text:
            document.text = "\n".join(texts[at] for at in self._text)
        else:
            document.features = features or self._feature_row(cells.items(), origin)
        if self._keep:
            document.kept = {name: texts[at] for name, at in self._keep.items()}
        return document

    def _spaced_row(self, line: str, origin: str) -> list[str]:
        row = split_words(line)
        if row[-3:-2] == ["{"]:
            del row[-3:]  # the row's weight
        if len(row) != len(self._attributes):
            raise DataError(
                f"{origin}: has {len(row)} values for {len(self._attributes)} attributes; give the "
                "row one value for each attribute"
            )
        return row

    def _sparse_cells(self, line: str, origin: str) -> dict[int, str]:
        try:
            if "'" in line or '"' in line:
                words = split_words(line)
                words = words[1 : words.index("}")]
            else:
                words = line[1 : line.index("}")].replace(",", " ").split()
            cells = dict(zip(map(int, words[::2]), words[1::2], strict=True))
            if 2 * len(cells) != len(words):
                raise ValueError("an index comes twice")
        except ValueError:
            raise DataError(f"{origin}: is not a sparse row like {{0 1, 7 0.5}}") from None
        cells |= {at: cell for at, cell in self._omitted.items() if at not in cells}
        order = sorted(cells)
        if order and not 0 <= order[0] <= order[-1] < len(self._attributes):
            raise DataError(
                f"{origin}: has an attribute index that is not between 0 and "
                f"{len(self._attributes) - 1}"
            )
        return cells if order == list(cells) else {at: cells[at] for at in order}

    def _label_set(self, cells: dict[int, str], origin: str) -> Parsed:
        names, unknown = [], []
        start = self._start.get
        for at in [at for at, cell in cells.items() if start(at) == _LABEL and cell != "0"]:
            (name, _, values), cell = self._attributes[at], unquoted(cells[at])
            if flag := as_flag(cell):
                names.append(name)
            elif cell == "?":
                unknown.append(name)
            elif flag is None and not (cell == "-1" and len(values) == 2 and "0" not in values):
                if not self._strict:
                    return None, ()
                raise DataError(f"{origin}: the label {name!r} is {cell[:40]!r}, not 0 or 1")
        return (None, ()) if len(unknown) == len(self._labels) else (tuple(names), tuple(unknown))

    def _all_ones(self, line: str, origin: str) -> Document | None:
        """Fast path for a sparse row of ones. Return None for any other row."""
        try:
            found = list(map(self._ones.__getitem__, line[1:-1].split(",")))
        except KeyError:
            return None
        if not (line.endswith("}") and self._labels and all(map(lt, found, found[1:]))):
            return None
        start = self._start
        names = [self._attributes[at].name for at in found if start[at] == _LABEL]
        columns = array("i", [start[at] for at in found if start[at] != _LABEL])
        features = FeatureRow(columns, array("d", [1]) * len(columns), self._names)
        return Document("", tuple(names), features=features, origin=origin)

    def _all_numbers(self, row: list[str]) -> FeatureRow | None:
        """Fast path for a dense row of finite numbers. Return None for any other row."""
        try:
            values = array("d", [float(row[at]) for at in self._features])
        except ValueError:
            return None
        numbers = np.frombuffer(values)
        if not np.isfinite(numbers).all():
            return None
        if numbers.all():
            return FeatureRow(self._all_columns, values, self._names)
        columns = np.flatnonzero(numbers).astype(np.intc)
        return FeatureRow(
            array("i", columns.tobytes()), array("d", numbers[columns].tobytes()), self._names
        )

    def _feature_row(self, cells: Iterable[tuple[int, str]], origin: str) -> FeatureRow:
        columns, values = array("i"), array("d")
        for at, cell in cells:
            if (column := self._start.get(at, _LABEL)) == _LABEL:
                continue
            codes = self._codes.get(at)
            if codes and cell in codes:
                column, value = codes[cell]
            elif (cell := unquoted(cell)) == "?":
                # Every feature of a missing nominal value is missing.
                missing = sorted({column for column, _ in codes.values()}) if codes else [column]
                columns.extend(missing)
                values.extend([math.nan] * len(missing))
                continue
            else:
                try:
                    column, value = codes[cell] if codes else (column, float(cell))
                except (KeyError, ValueError):
                    value = math.inf
                if math.isinf(value):
                    wanted = "one of its values" if codes else "a finite number"
                    name = self._attributes[at].name
                    raise DataError(f"{origin}: {name!r} is {cell[:40]!r}, not {wanted}")
            if value:
                columns.append(column)
                values.append(value)
        return FeatureRow(columns, values, self._names)


def _likely_ids(
    attributes: Mapping[int, Attribute], sample: Sequence[FeatureRow], n_rows: int
) -> Iterator[str]:
    """Name the features that are called ids or that number the rows, given by first column."""
    enough = len(sample) >= _MIN_ROWS
    rows = [dict(zip(row.columns, row.values, strict=True)) for row in sample]
    for column, (name, kind, values) in attributes.items():
        if kind == "nominal":
            is_id = len(values) > 2 and (looks_like_id(name) or (enough and len(values) >= n_rows))
        else:
            numbers = _distinct_whole_numbers(rows, column)
            counts_rows = numbers == sorted(numbers) or max(numbers) - min(numbers) < 2 * n_rows
            is_id = bool(numbers) and (looks_like_id(name) or (enough and counts_rows))
        if is_id:
            yield name


def _distinct_whole_numbers(rows: Sequence[dict[int, float]], column: int) -> list[float]:
    """Return a column's values if they are whole and, but for a few repeats, all different."""
    seen: dict[float, None] = {}
    for count, row in enumerate(rows):
        value = row.get(column, 0.0)
        if not value.is_integer() or count - len(seen) > len(rows) // 10:
            return []
        seen[value] = None
    return list(seen)
