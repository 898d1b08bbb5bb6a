"""Reading a whole corpus, and the steps that need all of its documents."""

import gc
import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, groupby, takewhile
from statistics import fmean
from typing import Any

from mlf.data.corpus import Corpus
from mlf.data.document import Document
from mlf.errors import ConfigError, DataError, suggestion
from mlf.io.columns import label_of
from mlf.io.exports import label_studio
from mlf.io.joining import plain_spaces
from mlf.io.labels.parsing import BLANK, BLANK_READINGS, without
from mlf.io.labels.spellings import commonest_spellings, respell
from mlf.io.loader import BATCH_FORMATS, Loader
from mlf.io.options import ReadOptions, TrainedOptions
from mlf.io.sanity_checks import doubt_labels
from mlf.io.settings import Settings

logger = logging.getLogger(__name__)

# More blank label cells than both of these are more than a few.
_MAX_BLANK_SHARE, _MAX_BLANKS = 0.05, 3
# A final block of all-zero rows is no accident if a random order gives it less often than this.
_MAX_CHANCE = 0.001


def read_corpus(
    sources: Sequence[str], options: ReadOptions, *, labels_only: bool = False
) -> Corpus:
    """Read documents, of which some must have known labels. With `labels_only`, none needs text."""
    loader = Loader(Settings(options, "labels" if labels_only else "learn"))
    corpus = load_corpus(loader, sources, is_training=not isinstance(options, TrainedOptions))
    for doubt in corpus.doubts:
        # A doubt qualifies the scores, so it is printed after them.
        logger.warning("%s", doubt, extra={"stands_last": True})
    return corpus


def load_corpus(
    loader: Loader, sources: Sequence[str], *, is_training: bool, flag_labels: Sequence[str] = ()
) -> Corpus:
    """Read labelled documents. The caller must act on the corpus's `doubts`.

    `--late-label` applies only if `is_training`. `flag_labels` are the flag columns of other
    tables, which are unknown in a table that lacks them.
    """
    settings = loader.settings
    with collector_paused():
        documents = list(loader.documents(sources))
    if settings.needs_content:
        runs = groupby(documents, key=lambda document: document.features is None)
        firsts = [next(run) for _, run in runs]
        for document in firsts[1:2]:
            check_alike(firsts[0], document)
    for schema, rows in loader.files:
        if schema.flags and schema.text and not schema.blank_is_no:
            _check_final_zeros(documents[rows], settings)
    _merge_spellings(documents, loader)

    exported = [documents[at] for schema, at in loader.files if schema.format == "label-studio"]
    if exported:
        label_studio.respell(documents, list(chain.from_iterable(exported)))
    if settings.options.blank_labels == "none":
        for document in documents:
            document.rejected = None
    else:
        _mark_absent_columns(documents, loader, flag_labels)

    if is_training and len(loader.files) > 1:
        documents = _without_superseded(documents, [rows for _, rows in loader.files])

    formats = {schema.format for schema in loader.schemas}
    if "reuters-sgml" in formats:
        from mlf.io.formats.reuters import mod_apte

        documents = mod_apte(documents)
    if not documents:
        hint = " of that section or theme" if formats & {"wipo", "jpat"} else ""
        raise DataError(f"{', '.join(map(str, sources))}: holds no documents{hint}")
    if settings.needs_content and not settings.options.blank_labels:
        _doubt_blanks(documents, settings)
    for document in documents:
        if document.labels is BLANK:
            document.labels = ()
    if is_training:
        _mark_late_labels(documents, settings.options.late_label)
    loader.shaper.report(settings, is_training=is_training)
    corpus = Corpus(documents, layouts=loader.schemas)
    if is_training and settings.needs_content:
        doubt_labels(corpus, settings)
    corpus.doubts = tuple(loader.doubts.values())
    return corpus


def check_alike(earlier: Document, later: Document) -> None:
    """Refuse a document of text beside one of numeric features."""
    if (earlier.features is None) != (later.features is None):
        text, numbers = (earlier, later) if later.features else (later, earlier)
        raise DataError(
            f"{text.origin} holds text, but {numbers.origin} holds numeric features; give files of "
            "one kind only"
        )


@contextmanager
def collector_paused() -> Iterator[None]:
    """Pause the garbage collector, which doubles the time to read a corpus and finds nothing."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():  # Moves the new objects to the oldest generation.
            gc.freeze()
            gc.unfreeze()
        if was_enabled:
            gc.enable()


def _merge_spellings(documents: Sequence[Document], loader: Loader) -> None:
    """Without the option, only the labels that were typed into a batch follow the other files."""
    choice, shaper = loader.settings.options.spellings, loader.shaper
    if choice == "merge":
        shaper.spellings = commonest_spellings(documents) | shaper.spellings
        respell(documents, shaper.spellings)
    batches = [documents[at] for schema, at in loader.files if schema.format in BATCH_FORMATS]
    if batches and not choice:
        others = [documents[at] for x, at in loader.files if x.format not in BATCH_FORMATS]
        spellings = commonest_spellings(chain(*batches)) | commonest_spellings(chain(*others))
        respell(chain(*batches), spellings)


def _are_many(n_blank: int, n_documents: int) -> bool:
    return n_blank > max(_MAX_BLANKS, _MAX_BLANK_SHARE * n_documents)


def _check_final_zeros(table: Sequence[Document], settings: Settings) -> None:
    """Treat a table's final block of all-zero rows as blanks, if it is too long to be chance.

    A sheet that was filled with zeros and labelled from the top ends so, but so does a sorted one.
    If a share p of all rows have no label, the last n have none with a chance of at most p^n.
    """
    known = [document for document in table if document.labels is not None]
    block = list(takewhile(lambda document: not document.labels, reversed(known)))
    if not _are_many(len(block), len(known)):
        return
    if fmean(not document.labels for document in known) ** len(block) >= _MAX_CHANCE:
        return
    origin = block[-1].origin
    problem = f"the last {len(block):,} of {len(known):,} rows, from here on, say no to every label"
    if settings.options.blank_labels == "unknown":
        logger.info("%s: %s, and are read as not labelled yet", origin, problem)
        for document in block:
            document.labels, document.unknown = None, ()
    else:
        settings.doubt(origin, problem, BLANK_READINGS)


def _doubt_blanks(documents: Sequence[Document], settings: Settings) -> None:
    blank = [document.origin for document in documents if document.labels is BLANK]
    if _are_many(len(blank), len(documents)):
        problem = f"the labels of {len(blank):,} of {len(documents):,} documents are blank"
        settings.doubt(
            blank,
            problem,
            BLANK_READINGS | {"--fillers keep": "if the cells hold a real label, such as 'NA'"},
        )
    if {document.rejected for document in documents if document.labels is not None} == {()}:
        readings = {
            "--blank-labels none": "if the other labels do not apply",
            "--blank-labels unknown": "if nobody has checked the other labels",
        }
        settings.doubt(
            documents[0].origin,
            "the documents only say which labels apply, never which do not",
            readings,
        )


def _mark_absent_columns(
    documents: Sequence[Document], loader: Loader, flag_labels: Sequence[str]
) -> None:
    """In a table of flags, mark the labels unknown that only other tables have a column for."""
    trained, shape = loader.settings.trained, loader.shaper.shape
    tables = [(x.labels, at) for x, at in loader.files if x.flags and x.format != "arff"]
    elsewhere = (*(trained.labels if trained.flags else ()), *flag_labels)
    everywhere = tuple(chain(elsewhere, *(labels for labels, _ in tables)))
    for labels, positions in tables:
        if absent := without(*(shape(tuple(map(label_of, x))) for x in (everywhere, labels))):
            _mark_unknown(documents[positions], absent)


def _without_superseded(documents: list[Document], files: Sequence[slice]) -> list[Document]:
    """Leave out each labelled document that a later file has too, with all its labels known.

    The id and the text must both agree, because unrelated files may number their rows alike.
    """
    latest: dict[tuple[Any, ...], Document] = {}
    superseded, n_changed = set(), 0
    for rows in reversed(files):
        keyed = [
            ((str(each.id), plain_spaces(each.text), each.side), each)
            for each in documents[rows]
            if each.labels is not None and each.text and not each.numbered
        ]
        for key, document in keyed:
            if later := latest.get(key):
                superseded.add(id(document))
                n_changed += set(later.labels or ()) != set(document.labels or ())
        for key, document in keyed:
            if not document.is_partly_known:
                latest.setdefault(key, document)
    if n_changed:
        logger.warning(
            "%d document(s) are in several files with different labels; the labels in the later "
            "file are used",
            n_changed,
        )
    return [document for document in documents if id(document) not in superseded]


def _mark_late_labels(documents: Sequence[Document], late_labels: Iterable[str]) -> None:
    """Mark each label unknown in the documents before the first that has it."""
    for label in late_labels:
        uses = (row for row, document in enumerate(documents) if label in (document.labels or ()))
        if (first := next(uses, None)) is None:
            names = {name for document in documents for name in document.labels or ()}
            raise ConfigError(
                f"--late-label: no document has the label {label!r}{suggestion(label, names)}"
            )
        _mark_unknown(documents[:first], (label,))


def _mark_unknown(documents: Iterable[Document], labels: tuple[str, ...]) -> None:
    for document in documents:
        if document.rejected is not None:
            document.rejected = without(document.rejected, labels)
        elif document.labels is not None:
            document.unknown = without(document.unknown + labels, document.labels)
