"""Sources to a stream of documents: read, decoded, shaped, joined and numbered."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from mlf.data.document import Document
from mlf.data.schema import Schema
from mlf.errors import ConfigError, DataError
from mlf.io.continuations import join_continuations
from mlf.io.decoding import Decoder
from mlf.io.exports import parse_records
from mlf.io.exports.doccano import MemberJoiner
from mlf.io.joining import join_rows
from mlf.io.labels.shaping import LabelShaper
from mlf.io.layouts import without_label_files
from mlf.io.markup import strip_markup
from mlf.io.options import ReadOptions, TrainedOptions
from mlf.io.records import ParsedFile, Records, Source, json_objects
from mlf.io.settings import Settings
from mlf.io.sources import F_TERM_TABLE, find_sources

# Options about the training files alone, which would make other files fail.
_NOT_REUSED = (
    *("input_format", "encoding", "header", "skip_rows", "sheet"),
    *("text_column", "label_column", "id_column", "ignore_column", "feature_column"),
    *("label_names", "min_label_count", "test_size", "split_column", "split_by", "jpat_labels"),
    "late_label",
)
# mlf writes these, with labels that `--label-pattern` has already made.
BATCH_FORMATS = ("batch", "random sample")
_SHAPED_FORMATS = (*BATCH_FORMATS, "coded")
# Of those, the ones that are still followed where a file leaves the choice open.
_FALLBACKS = ("input_format", "skip_rows", "sheet")


def read_documents(
    sources: Sequence[str],
    options: ReadOptions,
    *,
    keep: Sequence[str] = (),
    whole_rows: bool = False,
    on_idle: Callable[[], None] | None = None,
    skip: Callable[[Path], bool] | None = None,
) -> Iterator[Document]:
    """Yield one document per record, in order and as it arrives. Labels may be unknown.

    A source is a file, a folder, an archive, "-" for standard input, or "builtin:reuters".
    The columns named in `keep` are copied to `Document.kept`. `on_idle` is called before any
    wait for a pipe, so that the caller can deal with the documents that it has gathered.
    `skip` is asked of each file in a folder, before any is read, whether to leave it out.
    """
    settings = Settings(options, "predict", tuple(keep), whole_rows)
    return Loader(settings).documents(sources, on_idle, skip)


class Loader:
    """One pass over some sources. It collects what their files show, such as their schemas."""

    def __init__(self, settings: Settings) -> None:
        self.doubts: dict[str, str] = {}
        self.settings = replace(
            settings,
            in_names=settings.in_names or settings.trained.in_names,
            doubts=None if settings.streaming else self.doubts,
        )
        self.shaper = LabelShaper(settings.options)
        # The distinct schemas, in order.
        self.schemas: list[Schema] = []
        # Each file's schema and the positions of its documents. A stream does not record them.
        self.files: list[tuple[Schema, slice]] = []
        # The names that the files give beside label ids.
        self.label_names: dict[str, str] = {}
        self._fields = dict(settings.trained_fields)
        self._doccano_members = MemberJoiner(settings)
        self._count = 0
        # The feature columns in which no document of the current source has had a value.
        self._blank_fields: list[str] = []
        # The origin of the current file's first document, while none has known labels.
        self._unlabelled_from = ""

    def documents(
        self,
        sources: Sequence[str],
        on_idle: Callable[[], None] | None = None,
        skip: Callable[[Path], bool] | None = None,
    ) -> Iterator[Document]:
        if isinstance(sources, str) or not sources:
            raise ConfigError("name the data as a list of one or more files or folders")
        for name in without_label_files(list(map(str, sources))):
            self._blank_fields = list(self.settings.options.feature_column or self._fields)
            start, refusals = self._count, []
            for source in find_sources(name, self.settings, skip):
                if source.format == F_TERM_TABLE:
                    self._add_f_terms(source)
                    continue
                source.file.on_idle, file_start = on_idle, self._count
                is_one_of_several = len(sources) > 1 or source.file.name != name
                parsed = self._parse(source)
                yield from self._complete(self._join(parsed, source, is_one_of_several), source)
                self._record(parsed, slice(file_start, self._count))
                if refusal := self._refusal_if_unlabelled(parsed.schema):
                    if self._count > file_start + 1:  # A folder may have a file for each document.
                        self.settings.refuse(refusal)
                    refusals.append(refusal)
            if len(refusals) == self._count - start > 0:
                self.settings.refuse(refusals[0])
            if self._blank_fields and self._count > start and self.settings.needs_content:
                self._report_blank_fields(name, parsed.schema)

    def trained_options(self, dropped_labels: Iterable[str] = ()) -> TrainedOptions:
        """Return the options that a run saves, to read later files as these were read."""
        options = self.settings.options
        reused = {field.name for field in fields(ReadOptions)}.difference(_NOT_REUSED)
        dropped_before = options.dropped_labels if isinstance(options, TrainedOptions) else ()
        return TrainedOptions(
            **{name: value for name, value in vars(options).items() if name in reused},
            schema=replace(
                self.schemas[0],
                fields=tuple(self._fields.items()),
                in_names=self.settings.in_names,
                given={name: getattr(options, name) for name in _FALLBACKS},
            ),
            marc_fields=self.settings.marc_subjects.saved(),
            renamed_labels=tuple(self.shaper.renamed.items()),
            dropped_labels=tuple(sorted({*dropped_labels, *dropped_before})),
            spelt_labels=tuple(self.shaper.spellings.values()),
        )

    def _add_f_terms(self, source: Source) -> None:
        from mlf.io.formats import jpat

        self.settings = replace(self.settings, f_terms=jpat.read_table(source.file, self.settings))

    def _parse(self, source: Source) -> ParsedFile:
        content = source.read(self.settings)
        if isinstance(content, Records):
            content = parse_records(content, self.settings) if content.sample else ()
        if not isinstance(content, ParsedFile):
            content = ParsedFile(Schema(format=source.format), content)
        if content.schema not in self.schemas:
            self.schemas.append(content.schema)
        return content

    def _join(
        self, parsed: ParsedFile, source: Source, is_one_of_several: bool
    ) -> Iterator[Document]:
        """Shape the labels, and join the records that belong to one document."""
        schema, file = parsed.schema, source.file
        documents = self.shaper.apply(
            parsed.documents, keep_unmatched=schema.format in _SHAPED_FORMATS
        )
        if schema.has_continuations:
            documents = join_continuations(documents)
        elif schema.row_per_label and not self.settings.streaming:
            documents = iter(join_rows(list(documents), parsed.contexts, self.settings))
        if schema.format == "doccano":
            documents = self._doccano_members.join(documents, file.name)
        if file.suffix == ".json" and is_one_of_several:
            # A file that holds a single document gives it its name, as a text file does.
            first = list(islice(documents, 2))
            if len(first) == 1 and first[0].id == "":
                first[0].id = file.member
            return chain(first, documents)
        return documents

    def _complete(self, documents: Iterable[Document], source: Source) -> Iterator[Document]:
        """Fill in what the readers leave open, and note what the documents lack."""
        settings, split, row_ids = self.settings, source.split, source.row_ids
        strips_markup = settings.options.strip_markup
        self._unlabelled_from, is_unlabelled = "", settings.needs_labels
        for document in documents:
            self._count += 1
            if document.id == "":
                document.id, document.numbered = self._count, True
                if row_ids:
                    id = row_ids[int(document.origin.rpartition(":")[2]) - 1]
                    document.id = id if type(id) is int else str(id)
            if is_unlabelled:
                is_unlabelled = document.labels is None
                self._unlabelled_from = (
                    (self._unlabelled_from or document.origin) if is_unlabelled else ""
                )
            if strips_markup and document.text:
                _strip_markup(document)
            if settings.keep and document.kept is None:
                document.kept = _text_to_keep(document, settings.keep, source.file.name)
            if self._blank_fields and document.fields:
                self._blank_fields = [x for x in self._blank_fields if x not in document.fields]
            if split:
                document.side = document.side or split
            yield document

    def _record(self, parsed: ParsedFile, positions: slice) -> None:
        """Note what a file has shown, once it has been read."""
        schema, settings = parsed.schema, self.settings
        if not settings.streaming:
            self.files.append((schema, positions))
        for id, name in parsed.label_names.items():
            self.label_names.setdefault(id, name)
        for given, name in schema.fields:
            self._fields.setdefault(given, name)
        in_names = schema.in_names or settings.in_names
        if settings.is_first_file or in_names != settings.in_names:
            self.settings = replace(settings, is_first_file=False, in_names=in_names)

    def _refusal_if_unlabelled(self, schema: Schema) -> DataError | None:
        origin, allowed = self._unlabelled_from, self.settings.allow_unlabelled
        if not origin or allowed == "any" or (allowed == "with_column" and schema.labels):
            return None
        if schema.format == "jsonl" and not schema.labels:
            keys = (*schema.id, *schema.text, *schema.ignored)[:12]
            listed = ", ".join(repr(key[:40]) for key in keys)
            return DataError(
                f"{origin}: no labels were found, as none of the keys {listed} is 'labels'; name "
                "the key that holds them with --label-column"
            )
        return DataError(
            f"{origin}: the labels are unknown, here and in the rest of the file; label some "
            "documents, or name the column that holds the labels with --label-column"
        )

    def _report_blank_fields(self, name: str, schema: Schema) -> None:
        origin = "standard input" if name == "-" else name
        listed = ", ".join(map(repr, self._blank_fields))
        if self.settings.options.feature_column and not schema.labels:
            raise ConfigError(f"{origin}: has no column {listed} for --feature-column")
        message = f"the feature column {listed} is missing or empty, so the model works without it"
        self.settings.warn_once(origin, message)


class RecordReader:
    """Reads single JSON objects without their labels, each as if it were a file."""

    def __init__(self, options: ReadOptions) -> None:
        self._settings = Settings(options, "predict")
        # Inferring a schema takes longer than labelling a document.
        self._decoders: dict[tuple[str, ...], Decoder] = {}

    def read(self, record: Mapping[str, Any], position: int) -> Document:
        origin, settings = f"document {position}", self._settings
        records = json_objects("jsonl", origin, iter([(position, dict(record))]), settings)
        ((_, record),) = records.sample
        if (keys := tuple(record)) not in self._decoders:
            self._decoders[keys] = Decoder(replace(records, labels=()), settings)
        document = self._decoders[keys].document(record, origin)
        if document.id == "":
            document.id, document.numbered = position, True
        if settings.options.strip_markup:
            _strip_markup(document)
        return document


def _strip_markup(document: Document) -> None:
    document.text = strip_markup(document.text or "")
    title = strip_markup(document.title)
    document.title = title if document.text.startswith(title) else ""


def _text_to_keep(document: Document, keep: Sequence[str], file_name: str) -> dict[str, str | None]:
    """Return the columns to keep for a format without columns, which has only a text."""
    for name in keep:
        if name.casefold() != "text" or document.text is None:
            raise DataError(
                f"{file_name}: has no column {name!r}, because its format has no columns; leave "
                "out the option that names it"
            )
    return dict.fromkeys(keep, document.text)
