"""Applying a schema: the one place where a record becomes a document."""

import json
import math
from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import compress, islice, tee, zip_longest
from operator import itemgetter
from typing import Any, NamedTuple

from mlf.data.document import Document, FeatureRow, InputRow
from mlf.data.schema import LabelStyle, Schema
from mlf.errors import ConfigError, DataError
from mlf.io.columns import Columns, folded, label_of
from mlf.io.flags import MISSING, Flags, TwoNegativesError, as_flag, filler_key, is_flag
from mlf.io.inference import infer_schema
from mlf.io.labels.parsing import BLANK, LabelParser, Parsed, pooled
from mlf.io.records import SAMPLE_SIZE, JsonObject, ParsedFile, Records
from mlf.io.settings import Settings
from mlf.io.values import NUMBER, THOUSANDS, as_fields, as_text, cell_text, remember, value_of

# spaCy's key for a flag per label, where a label that is left out is unknown.
_SPACY_KEY = "cats"
_MAX_CELLS_AHEAD = 5_000_000
_SUMMARY_HINT = "if the row holds units or totals, remove the row"


class _Plan(NamedTuple):
    """A schema, with the keys for a fast path: each is None unless its role is one plain value."""

    schema: Schema
    id: Any
    text: Any
    labels: Any


def decode(records: Records, settings: Settings) -> ParsedFile:
    """Infer the schema of some records, and read them with it."""
    decoder = Decoder(records, settings)
    schema, contexts, rows = decoder.schema, list[int](), None
    unused = [
        name for name in schema.ignored if folded(name) != "answer" or not schema.keys["answer"]
    ]
    if schema.row_per_label and unused and not settings.streaming:
        rows = decoder.noting_contexts(unused, contexts)
    return ParsedFile(schema, decoder.documents(rows), decoder.parser.label_names, contexts)


class Decoder:
    """Infers the schema of some records, and turns each into a document."""

    def __init__(self, records: Records, settings: Settings) -> None:
        records, schema = _infer_looking_ahead(records, settings)
        self.schema, self._records, self._settings = schema, records, settings
        self._columns, self._reads_labels = records.columns, records.labels is None
        self._plan = self._make_plan(schema)
        # For JSON objects, by their keys. A single object's plan is the file's.
        is_single = not records.columns and len(records.sample) == 1
        self._plans = {tuple(records.sample[0][1]): self._plan} if is_single else {}
        self._text_keys = set(schema.text)
        # A table's ids are text. JSON and frames keep a whole number as it is.
        self._keeps_number_ids = not records.columns or records.format == "frame"

        options, names = settings.options, dict[str, str]()
        self._parsers = [
            LabelParser(options, style, strict=settings.needs_labels, label_names=names)
            for style in schema.styles or [LabelStyle()]
        ]
        self.parser = self._parsers[0]
        blank = False if schema.blank_is_no else None
        self._flags = Flags(options.unknown_flag, blank=blank, numbers=schema.label_numbers)
        self._parsed_flags: dict[tuple[str, ...], Parsed] = {}
        if records.columns:
            self._flag_names = tuple(map(label_of, records.columns.named(schema.keys["flags"])))
            self._feature_names = records.columns.named(schema.keys["features"])

    def documents(self, rows: Iterable[tuple[int, Any]] | None = None) -> Iterator[Document]:
        origin, read = self._records.origin, self.document
        if self._columns and self.schema.text and self.schema.header:
            self._warn_of_missing_text()
        for line, record in rows or self._records.rows:
            yield read(record, f"{origin}:{line}")
        if not self._columns:
            self._warn_of_missing_text()

    def noting_contexts(
        self, ignored: Sequence[str], contexts: list[int]
    ) -> Iterator[tuple[int, Any]]:
        """Yield the records, and add a hash of each one's `ignored` values to `contexts`."""
        columns = self._columns
        unused = itemgetter(*columns.recall(ignored, partly=True)) if columns else None
        for line, record in self._records.rows:
            values = unused(record) if unused else list(map(record.get, ignored))
            contexts.append(hash(str(values)))
            yield line, record

    def with_records(self) -> Iterator[tuple[Document, Any]]:
        """Yield each document with the record that it came from."""
        rows, copies = tee(self._records.rows)
        return zip(self.documents(rows), (record for _, record in copies), strict=True)

    def document(self, record: Any, origin: str) -> Document:
        plan = self._plan if self._columns else self._plan_for(tuple(record))
        schema, id_key, text_key, labels_key = plan
        keys = schema.keys
        id = "" if id_key is None else self._id(record[id_key])
        text = None if text_key is None else record[text_key]
        document = Document(id, None, text, None, None, None, origin)
        if type(text) is not str:
            if keys["features"]:
                document.features = self._features(record, origin)
            else:
                self._set_text(document, record, schema)
        if labels_key is not None:
            document.labels, document.unknown = self.parser.parse(record[labels_key], origin)
        elif self._reads_labels:
            self._set_labels(document, record, schema)
        if schema.fields:
            pairs = zip(schema.fields, keys["fields"], strict=True)
            document.fields = as_fields({x: value_of(record[key]) for (x, _), key in pairs}, origin)
        for key in keys["date"]:
            document.date = cell_text(record[key]).strip()
        if keys["keep"]:
            values = (
                cell_text(record[k]) if self._columns else record.get(k) for k in keys["keep"]
            )
            document.kept = dict(zip(self._settings.keep, values, strict=True))
        if self._settings.whole_rows:
            document.row = (
                InputRow(self._columns.names, record, schema)
                if self._columns
                else InputRow(tuple(record), list(record.values()), schema)
            )
        return document

    def _plan_for(self, keys: tuple[str, ...]) -> _Plan:
        if plan := self._plans.get(keys):
            return plan
        schema = infer_schema(self._records, self._settings, keys, self.schema)
        self._text_keys.update(schema.text)
        return remember(self._plans, keys, self._make_plan(schema))

    def _make_plan(self, schema: Schema) -> _Plan:
        records, keys = self._records, schema.keys
        id, text, labels = (
            keys[role][0] if len(keys[role]) == 1 else None for role in ("id", "text", "lists")
        )
        needs_more = (
            not self._reads_labels
            or max(len(schema.labels), len(self.schema.labels)) != 1
            or keys["unknown"]
            or keys["answer"]
            or records.typed
            or records.empty_is_blank
            or _SPACY_KEY in map(folded, schema.labels)
        )
        return _Plan(schema, id, text, None if needs_more else labels)

    def _id(self, value: Any) -> str | int:
        if type(value) is str:
            return value.strip() if self._columns else value
        if type(value) is int and self._keeps_number_ids:
            return value
        if self._columns or value is None:
            return cell_text(value).strip()
        return json.dumps(value, ensure_ascii=False)

    # Text and numeric features

    def _set_text(self, document: Document, record: Any, schema: Schema) -> None:
        origin = document.origin
        if not schema.text and self._settings.needs_content:
            raise DataError(
                f"{origin}: no text among the keys {Columns(_paths(record), origin).listed()}; "
                "name its key with --text-column"
            )
        values = [record[key] for key in schema.keys["text"]]
        if self._columns:  # In JSON an object is an error, since a key inside it was meant.
            values = [cell_text(value) if type(value) is dict else value for value in values]
        parts = [as_text(x, name, origin) for name, x in zip(schema.text, values, strict=True)]
        document.text = "\n".join(parts)
        document.title = parts[0] if schema.keys["title"] else ""

    def _warn_of_missing_text(self) -> None:
        """Warn if the model learnt from several text columns, and this file lacks some."""
        settings, present = self._settings, set(map(folded, self._text_keys))
        trained = settings.trained.text
        missing = ", ".join(repr(name) for name in trained if folded(name) not in present)
        is_recalled = settings.needs_content and not settings.options.text_column
        if missing and len(trained) > 1 and is_recalled:
            message = (
                f"lacks the text column {missing}, which the model learnt from, so predictions may "
                "be worse; add the column, or give --text-column"
            )
            settings.warn_once(self._records.origin, message)

    def _features(self, row: list[Any], origin: str) -> FeatureRow:
        columns, values = array("i"), array("d")
        for column, at in enumerate(self.schema.keys["features"]):
            if value := self._number(row[at], column, origin):
                columns.append(column)
                values.append(value)
        return FeatureRow(columns, values, self._feature_names)

    def _number(self, cell: Any, column: int, origin: str) -> float:
        if type(cell) is not str:
            if type(value := value_of(cell)) in (int, float) and abs(value) < 1e308:
                return float(value)
            cell = cell_text(cell)
        if NUMBER.fullmatch(cell) and (self.schema.decimal_comma or not THOUSANDS.fullmatch(cell)):
            if math.isfinite(number := float(cell.strip().replace(",", "."))):
                return number
        elif filler_key(cell.strip()) in MISSING:
            return math.nan
        elif (flag := as_flag(cell)) is not None:
            return float(flag)
        raise DataError(
            f"{origin}: {self._feature_names[column]!r} is {cell[:40]!r}, not a number like "
            f"1234.5; if the column is not a feature, give --ignore-column; {_SUMMARY_HINT}"
        )

    # Labels

    def _set_labels(self, document: Document, record: Any, schema: Schema) -> None:
        origin, keys, file_labels = document.origin, schema.keys, self.schema.labels
        if keys["flags"] or len(schema.labels) > 1 or len(file_labels) > 1:
            if self._columns:
                document.labels, document.unknown = self._labels_of_row(record, origin)
            else:
                names = file_labels or schema.labels
                document.labels, document.unknown = self._labels_of_object(record, names, origin)
        elif schema.labels:
            value = record[keys["lists"][0]]
            if self._records.typed and value is not None:
                value = _label_cell(value)
            is_spacy = folded(schema.labels[0]) == _SPACY_KEY
            if is_spacy and (answers := self._answers(value)) is not None:
                self.parser.set_answers(document, answers)
            else:
                document.labels, document.unknown = self.parser.parse(value, origin)
        if keys["unknown"] and isinstance(value := record[keys["unknown"][0]], list | str):
            document.unknown += self.parser.parse(value, origin)[0] or ()
        if self._records.empty_is_blank and document.labels == ():
            document.labels = BLANK
        for key in keys["answer"]:
            if str(record[key]).strip().casefold() in ("reject", "ignore"):
                document.labels, document.unknown = None, ()

    def _answers(self, value: Any) -> JsonObject | None:
        """Return the object that a value is, or that a table's cell spells."""
        if self._columns and isinstance(value, str) and value.startswith("{"):
            value = self.parser.value_in(value)
        return value if isinstance(value, dict) else None

    def _labels_of_row(self, row: list[Any], origin: str) -> Parsed:
        """Read a table's flag columns and its columns of lists."""
        keys = self.schema.keys
        flags = tuple([row[at] for at in keys["flags"]])
        lists = keys["lists"] and [row[at] for at in keys["lists"]]
        if self._records.typed:
            flags, lists = tuple(map(cell_text, flags)), list(map(_label_cell, lists))
        if not "".join(flags).strip() and not any(str(cell).strip() for cell in lists):
            return BLANK if self.schema.blank_is_no else None, ()
        try:
            flagged = self._parsed_flags.get(flags) or self._parse_flags(flags)
        except ValueError as error:
            if not self._settings.needs_labels:
                return None, ()
            if isinstance(error, TwoNegativesError):
                self._settings.refuse(ConfigError(f"{origin}: {error}"))
                return None, ()
            named = enumerate(zip(flags, self._flag_names, strict=True))
            at = next(at for at, (x, name) in named if x.strip() != name and x not in self._flags)
            raise DataError(
                f"{origin}: the label {self._flag_names[at]!r} is {flags[at][:40]!r}, not 0 or 1; "
                "correct the cell or, if the column is not a label, give --ignore-column; if it "
                f"holds other numbers on purpose, give --label-numbers; {_SUMMARY_HINT}"
            ) from None
        if not lists:
            return flagged
        if self._settings.options.label_levels and len(lists) > 1:
            return pooled([self.parser.parse_path(lists, origin), flagged])
        pairs = zip(self._parsers, lists, strict=True)
        parts = [parser.parse(cell, origin) for parser, cell in pairs]
        if not flags and all(labels is BLANK for labels, _ in parts):
            return BLANK, ()
        return pooled([*parts, flagged])

    def _parse_flags(self, cells: tuple[str, ...]) -> Parsed:
        pairs = zip(cells, self._flag_names, strict=True)
        # A cell may tick its column by repeating the name, unless that reads as a flag itself.
        answers = [(x.strip() == name and not is_flag(x)) or self._flags[x] for x, name in pairs]
        unknown: tuple[str, ...] = ()
        if None in answers:
            unknown = tuple(compress(self._flag_names, (answer is None for answer in answers)))
        if len(unknown) == len(self.schema.labels):
            return None, ()
        labels = tuple(compress(self._flag_names, answers))
        return remember(self._parsed_flags, cells, (labels, unknown))

    def _labels_of_object(self, record: JsonObject, keys: Sequence[str], origin: str) -> Parsed:
        """Read several keys, each a flag or a list by its value. A missing one is unknown."""
        by_folded = {folded(key): value for key, value in record.items()}
        values = [record.get(key, by_folded.get(folded(key))) for key in keys]
        if self._settings.options.label_levels:
            is_absent = all(value is None for value in values)
            return (None, ()) if is_absent else self.parser.parse_path(values, origin)
        parts, answers = [], {}
        for key, value, parser in zip_longest(keys, values, self._parsers):
            try:
                answers[key] = False if value == "" else self._flags[value]
            except TwoNegativesError as error:
                if self._settings.needs_labels:
                    self._settings.refuse(ConfigError(f"{origin}: {error}"))
            except (TypeError, ValueError):
                parts.append((parser or self.parser).parse(value, origin))
        if parts and None in answers.values():  # The missing value may have listed any labels.
            return None, ()
        return pooled([*parts, self.parser.parse(answers, origin)])


def _infer_looking_ahead(records: Records, settings: Settings) -> tuple[Records, Schema]:
    """Infer the schema, from a larger sample where the labels may begin below the first."""
    if settings.streaming or records.labels is not None:
        return records, infer_schema(records, settings)
    sample = records.sample
    if records.columns is None:
        with suppress(ConfigError):
            if (schema := infer_schema(records, settings)).labels:
                return records, schema
        records = records.with_sample(None)
    elif empty := _empty_columns([row for _, row in sample]):
        records = records.with_sample(len(sample) + _MAX_CELLS_AHEAD // len(records.columns.names))
        filling = (x for x in records.sample if any(x[1][at] not in ("", None) for at in empty))
        records = replace(records, sample=[*sample, *islice(filling, SAMPLE_SIZE)])
    return records, infer_schema(records, settings)


def _empty_columns(rows: Sequence[list[Any]]) -> list[int]:
    return [at for at in range(len(rows[0])) if all(row[at] in ("", None) for row in rows)]


def _label_cell(value: Any) -> Any:
    """Return a typed cell for parsing. A number or a bool is the label that it shows as."""
    return value if isinstance(value, list | dict) else cell_text(value)


def _paths(record: JsonObject) -> list[str]:
    """List an object's keys for a message, with those one level down."""
    return [
        path
        for key, value in record.items()
        for path in ([f"{key}.{inner}" for inner in value] if isinstance(value, dict) else [key])
    ]
