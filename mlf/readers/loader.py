"""Sources to documents: each file goes to its format's reader."""

import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from mlf.data.corpus import Corpus, Layout
from mlf.data.document import Document
from mlf.errors import ConfigError, DataError
from mlf.readers.context import ReadContext
from mlf.readers.markup import strip_markup
from mlf.readers.options import ReadOptions
from mlf.readers.sources import find_files

# Each format's `read(file, context) -> Iterator[Document]`, as "module:function" in formats/.
# A reader gives the id "" to a document that has none.
_READERS = {
    "jsonl": "jsonl:read",
    "csv": "delimited:read_csv",
    "tsv": "delimited:read_tsv",
    "xlsx": "xlsx:read",
    "fasttext": "fasttext:read",
    "libmultilabel": "libmultilabel:read",
    "libsvm": "libsvm:read",
    "arff": "arff:read",
    "reuters": "reuters:read_nltk",
    "reuters-sgml": "reuters:read_sgml",
    "reuters-counts": "reuters_counts:read",
    "wipo": "wipo:read",
    "jpat": "jpat:read",
    "lines": "plain:read_lines",
    "text": "plain:read_text",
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
    return _documents(sources, ReadContext(options, "predict", keep, skip), on_idle)


def read_corpus(
    sources: Sequence[str], options: ReadOptions, *, labels_only: bool = False
) -> Corpus:
    """Read documents whose labels are all known. With `labels_only`, they need no text."""
    return read_labelled(sources, ReadContext(options, "labels" if labels_only else "learn"))


def read_labelled(sources: Sequence[str], context: ReadContext) -> Corpus:
    documents: list[Document] = []
    with _collector_paused():
        for document in _documents(sources, context):
            if document.labels is None:
                raise DataError(
                    f"{document.origin}: this document's labels are unknown; "
                    "label it (an empty list means none) or leave it out"
                )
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
    context.labels.warn()
    return Corpus(documents, layouts=context.layouts)


def _documents(
    sources: Sequence[str], context: ReadContext, on_idle: Callable[[], None] | None = None
) -> Iterator[Document]:
    if isinstance(sources, str) or not sources:
        raise ConfigError("name the data as a list of one or more files or folders")
    strips_markup = context.options.strip_markup
    position = 0
    for source in sources:
        for file, format, side in find_files(str(source), context):
            module, function = _READERS[format].split(":")
            read = getattr(import_module(f"mlf.readers.formats.{module}"), function)
            file.on_idle = on_idle
            for document in read(file, context):
                position += 1
                if document.id == "":
                    document.id, document.numbered = position, True
                if strips_markup and document.text:
                    document.text = strip_markup(document.text)
                if context.keep and document.kept is None:
                    document.kept = _kept_text(document, context.keep, file.name)
                document.side = document.side or side
                yield document
            if all(layout.format != format for layout in context.layouts):
                context.understood(Layout(format=format))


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
def _collector_paused() -> Iterator[None]:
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
