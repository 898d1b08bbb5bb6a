"""ARFF as Mulan and MEKA use it: dense or sparse, with nominal features and missing values."""

import math
from array import array
from collections.abc import Iterable, Iterator
from operator import lt

import numpy as np

from mlf.data.corpus import Layout
from mlf.data.document import Document, FeatureRow
from mlf.errors import DataError
from mlf.readers.columns import Columns
from mlf.readers.context import ReadContext
from mlf.readers.files.streams import File
from mlf.readers.flags import as_flag
from mlf.readers.formats import arff_header, arff_ids
from mlf.readers.formats.arff_header import Attribute, split_cells, split_words, unquoted
from mlf.readers.labels import Parsed, without

_LABEL = -1


def read(file: File, context: ReadContext) -> Iterator[Document]:
    lines = enumerate(file.lines(), 1)
    relation, attributes = arff_header.read_header(file.name, lines)
    rows = _Rows(file, relation, attributes, context)
    sample, count = [], 0
    for number, line in lines:
        if (line := line.strip()) and not line.startswith("%"):
            document = rows.read(line, f"{file.name}:{number}")
            if (count := count + 1) <= arff_ids.SAMPLE_ROWS and document.features:
                sample.append(document.features)
            yield document
    if not context.streaming and not context.trained.trained_format:
        for name in arff_ids.likely_ids(rows.feature_attributes, sample, count):
            context.warn_once(
                file.name,
                f"the feature {name!r} looks like an id; if it is, give --id-column {name!r}",
            )


class _Rows:
    """Reads data lines. A nominal attribute becomes a feature per value, unless it is 0/1."""

    def __init__(
        self, file: File, relation: str, attributes: list[Attribute], context: ReadContext
    ) -> None:
        self._attributes = attributes
        self._context = context
        self._choose_roles(file, relation)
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
        self._as_text = {*self._id, *self._text, *self._kept.values()}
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

    def _choose_roles(self, file: File, relation: str) -> None:
        context, attributes = self._context, self._attributes
        options, trained = context.options, context.trained
        columns = Columns([attribute.name for attribute in attributes], file.name)
        self._id = columns.demand([options.id_column], "--id-column")[:1]
        self._id = self._id or columns.recall(trained.trained_id)
        self._kept = {name: columns.demand([name], "the column")[0] for name in context.keep}
        ignored = columns.demand(options.ignore_column, "--ignore-column")
        ignored += columns.recall(trained.trained_ignored, partly=True)
        ignored += [] if context.streaming else self._kept.values()
        labels = columns.demand(options.label_column, "--label-column")
        if not labels and trained.trained_format == "arff" and context.streaming:
            labels = columns.recall(trained.trained_labels, partly=True)
        elif not labels:
            labels = (
                arff_header.mulan_labels(file, columns, required=context.needs_labels)
                or columns.recall(trained.trained_labels)
                or arff_header.meka_labels(relation, columns)
            )
        self._labels = [at for at in labels if at not in ignored and at not in self._id]
        if not self._labels and context.needs_labels:
            raise DataError(
                f"{file.name}: nothing says which attributes are labels; put Mulan's XML list "
                "beside it, write MEKA's -C in its @relation, or give --label-column"
            )
        free = sorted(set(range(len(attributes))).difference(labels, ignored, self._id))
        strings = [at for at in free if attributes[at].kind == "string"]
        dates = [at for at in free if attributes[at].kind == "date"]
        free = sorted(set(free).difference(dates))
        self._text = columns.demand(options.text_column, "--text-column")
        self._text = self._text or columns.recall(trained.trained_text)
        self._text = self._text or (strings if strings == free else [])
        self._features = [] if self._text else sorted(set(free).difference(strings))
        if left_out := [] if self._text else sorted(strings + dates):
            context.warn_once(
                file.name,
                f"{columns.listed(left_out)} is not numeric and is left out; "
                "name it with --id-column, --text-column or --ignore-column",
            )
        ignored += [at for at in left_out or dates if at not in self._text]
        roles = {"text": self._text, "labels": self._labels, "id": self._id, "ignored": ignored}
        named = {role: columns.named(found) for role, found in roles.items()}
        context.understood(
            Layout(format="arff", header=True, columns=len(attributes), flags=True, **named)
        )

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
        if self._kept:
            document.kept = {name: texts[at] for name, at in self._kept.items()}
        return document

    def _spaced_row(self, line: str, origin: str) -> list[str]:
        row = split_words(line)
        if row[-3:-2] == ["{"]:
            del row[-3:]  # the row's weight
        if len(row) != len(self._attributes):
            raise DataError(
                f"{origin}: has {len(row)} values for {len(self._attributes)} attributes"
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
            raise DataError(f"{origin}: has an index outside 0 to {len(self._attributes) - 1}")
        return cells if order == list(cells) else {at: cells[at] for at in order}

    def _label_set(self, cells: dict[int, str], origin: str) -> Parsed:
        names, unknown = [], []
        start, shape = self._start.get, self._context.labels.shape
        for at in [at for at, cell in cells.items() if start(at) == _LABEL and cell != "0"]:
            (name, _, values), cell = self._attributes[at], unquoted(cells[at])
            if flag := as_flag(cell):
                names.append(name)
            elif cell == "?":
                unknown.append(name)
            elif flag is None and not (cell == "-1" and len(values) == 2 and "0" not in values):
                if not self._context.needs_labels:
                    return None, ()
                raise DataError(f"{origin}: the label {name!r} is {cell[:40]!r}, not 0 or 1")
        if len(unknown) == len(self._labels):
            return None, ()
        labels = shape(names)
        return labels, without(shape(unknown), labels) if unknown else ()

    def _all_ones(self, line: str, origin: str) -> Document | None:
        """The fast road for a sparse row. None leaves the row to the careful one."""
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
        return Document("", self._context.labels.shape(names), features=features, origin=origin)

    def _all_numbers(self, row: list[str]) -> FeatureRow | None:
        """The fast road for a dense row. None leaves the row to the careful one."""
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
