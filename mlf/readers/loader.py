"""Sources to documents: each file goes to its format's reader."""

import gc
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import import_module
from itertools import chain, islice
from pathlib import Path
from typing import Any

from mlf.data.corpus import Corpus, Layout
from mlf.data.document import Document
from mlf.errors import ConfigError, DataError
from mlf.readers import unknowns
from mlf.readers.context import ReadContext
from mlf.readers.exports import label_studio
from mlf.readers.keys import KeyChooser, Keys
from mlf.readers.layouts.choice import without_label_files
from mlf.readers.markup import strip_markup
from mlf.readers.objects import unlabelled, with_nested_keys
from mlf.readers.options import ReadOptions, TrainedOptions
from mlf.readers.sources import Found, find_files

# Each format's `read(file, context) -> Iterator[Document]`, as "module:function" in formats/.
# A reader gives the id "" to a document that has none.
_READERS = {
    "jsonl": "jsonl:read",
    "csv": "delimited:read_csv",
    "tsv": "delimited:read_tsv",
    "xlsx": "xlsx:read",
    "parquet": "parquet:read",
    "annif": "annif_tsv:read",
    "fasttext": "fasttext:read",
    "libmultilabel": "libmultilabel:read",
    "libsvm": "libsvm:read",
    "arff": "arff:read",
    "ris": "ris:read",
    "marc": "marc:read",
    "reuters": "reuters:read_nltk",
    "reuters-sgml": "reuters:read_sgml",
    "reuters-counts": "reuters_counts:read",
    "wipo": "wipo:read",
    "jpat": "jpat:read",
    "lines": "plain:read_lines",
    "text": "plain:read_text",
    "pdf": "plain:read_text",
}


def read_documents(
    sources: Sequence[str],
    options: ReadOptions,
    *,
    keep: Sequence[str] = (),
    on_idle: Callable[[], None] | None = None,
    skip: Callable[[Path], bool] | None = None,
) -> Iterator[Document]:
    """Yield one document per record, in order and as it arrives. Labels may be unknown.

    A source is a file, a folder, an archive, "-" for standard input, or "builtin:reuters".
    The columns named in `keep` are copied to `Document.kept`. `on_idle` is called before any
    wait for a pipe, so that the caller can deal with the documents that it has gathered.
    `skip` is asked of each file in a folder, before any is read, whether to leave it out.
    """
    return documents_in(sources, ReadContext(options, "predict", keep, skip), on_idle)


class RecordReader:
    """Reads each object as `read_documents` would in a file of that one, but for its labels."""

    def __init__(self, options: ReadOptions) -> None:
        self._context = ReadContext(options, "predict")
        # Choosing keys takes longer than labelling a document.
        self._chosen: dict[tuple[str, ...], Keys] = {}

    def read(self, record: Mapping[str, Any], position: int) -> Document:
        context, origin = self._context, f"document {position}"
        ((_, own),) = with_nested_keys(iter([(position, dict(record))]), context)
        if (names := tuple(own)) not in self._chosen:
            self._chosen[names] = KeyChooser(origin, [own], context, labels=()).choose(names)
        document = unlabelled(own, self._chosen[names], origin, context)
        if document.id == "":
            document.id, document.numbered = position, True
        if context.options.strip_markup:
            _strip_markup(document)
        return document


def read_corpus(
    sources: Sequence[str], options: ReadOptions, *, labels_only: bool = False
) -> Corpus:
    """Read documents, of which some must have known labels. With `labels_only`, none needs text."""
    context = ReadContext(options, "labels" if labels_only else "learn")
    return read_labelled(sources, context, late=not isinstance(options, TrainedOptions))


def read_labelled(sources: Sequence[str], context: ReadContext, *, late: bool) -> Corpus:
    """`late` applies `--late-label`, which describes the training files alone."""
    documents: list[Document] = []
    with collector_paused():
        for document in documents_in(sources, context):
            if context.needs_content and documents:
                check_alike(documents[-1], document)
            documents.append(document)
    formats = {layout.format for layout in context.layouts}
    if "reuters-sgml" in formats:
        from mlf.readers.formats.reuters import mod_apte

        documents = mod_apte(documents)
    if not documents:
        hint = " of that section or theme" if formats & {"wipo", "jpat"} else ""
        raise DataError(f"{', '.join(map(str, sources))}: holds no documents{hint}")
    if context.exported:
        label_studio.respell(documents, context.exported)
    unknowns.settle(documents, context)
    unknowns.mark_late_labels(documents, context.options.late_label if late else ())
    context.labels.warn()
    return Corpus(documents, layouts=context.layouts)


def documents_in(
    sources: Sequence[str], context: ReadContext, on_idle: Callable[[], None] | None = None
) -> Iterator[Document]:
    if isinstance(sources, str) or not sources:
        raise ConfigError("name the data as a list of one or more files or folders")
    strips_markup = context.options.strip_markup
    position = 0
    for source in without_label_files(list(map(str, sources))):
        lacking = dict.fromkeys(context.options.feature_column or context.field_columns)
        start, refusals = position, []
        for found in find_files(source, context):
            found.file.on_idle, context.layout = on_idle, None
            before, side, is_unlabelled, origin = position, found.side, context.needs_labels, ""
            documents = _read(found, context)
            if found.file.suffix == ".json" and (len(sources) > 1 or found.file.name != source):
                documents = _named_if_alone(documents, found.file.member)
            for document in documents:
                position += 1
                if document.id == "":
                    document.id, document.numbered = position, True
                if is_unlabelled:
                    is_unlabelled, origin = document.labels is None, origin or document.origin
                if strips_markup and document.text:
                    _strip_markup(document)
                if context.keep and document.kept is None:
                    document.kept = _kept_text(document, context.keep, found.file.name)
                if lacking and document.fields:
                    lacking = {name: None for name in lacking if name not in document.fields}
                document.side = document.side or side
                yield document
            if context.layout is None:
                context.understood(Layout(format=found.format))
            if is_unlabelled and position > before and not context.accepts_untagged_file():
                refusals.append(_nothing_known(origin, context.layout))
                if position > before + 1:  # A folder may have a file for each document.
                    raise refusals[-1]
        if len(refusals) == position - start > 0:
            raise refusals[0]
        if lacking and position > start and context.needs_content:
            _report_lacking(source, list(lacking), context)


def _read(found: Found, context: ReadContext) -> Iterator[Document]:
    if found.documents is not None:
        return found.documents
    module, function = _READERS[found.format].split(":")
    return getattr(import_module(f"mlf.readers.formats.{module}"), function)(found.file, context)


def _named_if_alone(documents: Iterator[Document], name: str) -> Iterator[Document]:
    """Among several files, one that holds a single document gives it its id, as a text's does."""
    first = list(islice(documents, 2))
    if len(first) == 1 and first[0].id == "":
        first[0].id = name
    return chain(first, documents)


def _nothing_known(origin: str, layout: Layout | None) -> DataError:
    if layout and layout.format == "jsonl" and not layout.labels:
        keys = ", ".join(repr(key[:40]) for key in (*layout.id, *layout.text, *layout.ignored)[:12])
        return DataError(
            f"{origin}: the labels are unknown, as none of the keys {keys} is 'labels'; "
            "name their key with --label-column"
        )
    return DataError(f"{origin}: the labels are unknown, here and in the rest of the file")


def _report_lacking(source: str, names: list[str], context: ReadContext) -> None:
    """Report the feature columns in which no document of a source had a value."""
    origin, listed = "standard input" if source == "-" else source, ", ".join(map(repr, names))
    if context.options.feature_column and context.layout and not context.layout.labels:
        raise ConfigError(f"{origin}: has no column {listed} for --feature-column")
    context.warn_once(origin, f"has nothing in the feature column {listed}, which counts as blank")


def _strip_markup(document: Document) -> None:
    document.text = strip_markup(document.text or "")
    title = strip_markup(document.title)
    document.title = title if document.text.startswith(title) else ""


def _kept_text(document: Document, keep: Sequence[str], file_name: str) -> dict[str, str | None]:
    """A format without columns still has a text to keep."""
    for name in keep:
        if name.casefold() != "text" or document.text is None:
            raise DataError(f"{file_name}: has no column {name!r}")
    return dict.fromkeys(keep, document.text)


def check_alike(earlier: Document, later: Document) -> None:
    """Refuse two documents that no one model could take."""
    if (earlier.features is None) != (later.features is None):
        text, numbers = (earlier, later) if later.features else (later, earlier)
        raise DataError(f"{text.origin} holds text, but {numbers.origin} holds numeric features")


@contextmanager
def collector_paused() -> Iterator[None]:
    """Documents form no cycles, and searching a growing corpus for them doubles the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():  # This makes them old at once, sparing two searches.
            gc.freeze()
            gc.unfreeze()
        if was_enabled:
            gc.enable()
