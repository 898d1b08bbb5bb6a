"""Sources to a training and a test corpus, and the options that read more files alike."""

import logging
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from itertools import chain
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from mlf.arrays import Bools
from mlf.data import splitting
from mlf.data.corpus import Corpus
from mlf.data.document import Side
from mlf.errors import ConfigError, DataError
from mlf.readers.context import ReadContext
from mlf.readers.loader import check_alike, read_corpus, read_labelled
from mlf.readers.options import ReadOptions, TrainedOptions
from mlf.readers.sanity_checks import warn_of_likely_misreads
from mlf.readers.unknowns import close_complete

logger = logging.getLogger(__name__)

# Options about the training files alone, which would make other files fail.
_NOT_REUSED = (
    *("input_format", "encoding", "header", "sheet"),
    *("text_column", "label_column", "id_column", "ignore_column", "feature_column"),
    *("label_names", "min_label_count", "test_size", "split_column", "split_by", "jpat_labels"),
    "late_label",
)


class Splits(NamedTuple):
    """`options` are self-contained: save them, and read later files with them."""

    train: Corpus
    test: Corpus | None
    options: ReadOptions
    # The names that the files give beside their labels' ids, as Annif does beside a URI.
    label_names: Mapping[str, str] = MappingProxyType({})


def read_splits(
    train: Sequence[str],
    test: Sequence[str],
    options: ReadOptions,
    *,
    seed: int,
    needs_tags: bool = True,
) -> Splits:
    """Read and split. The test side is `test`, or what the options hold out, or the corpus's own.

    The test documents of a corpus that holds its own split are never trained on.
    """
    column = options.split_column or options.split_by
    if test and (column or options.test_size):
        raise ConfigError("give either --test, or --test-size, --split-by or --split-column")
    context = ReadContext(options, "learn", keep=[column] if column else [])
    context.untagged_files = "stated" if needs_tags else "any"
    whole = read_labelled(train, context, late=True)
    if needs_tags and all(document.labels is None for document in whole.documents):
        raise DataError(
            f"{whole.documents[0].origin}: the labels are unknown, here and in the rest"
        )
    close_complete(whole.documents)
    names = context.labels.names_in_files
    training, testing = own_side(whole, "train"), None
    if list(test) == list(train) and training is not whole:
        testing = own_side(whole, "test")
    elif test:
        test_context = ReadContext(options, "learn")
        test_context.labels.in_names = context.labels.in_names
        if context.layouts[0].flags:  # As when the run's options read this file again.
            test_context.asked[""] = context.layouts[0].labels
        testing = own_side(read_labelled(test, test_context, late=False), "test")
        names = test_context.labels.names_in_files | names
    elif column and options.split_column:
        training, testing = _divide(whole, lambda known: splitting.by_column(known, column))
    elif column:
        share = options.test_size
        training, testing = _divide(training, lambda known: splitting.latest(known, column, share))
    elif size := options.test_size:
        training, testing = _divide(training, lambda known: splitting.stratified(known, size, seed))
    elif training is not whole:
        testing = own_side(whole, "test")

    if testing:
        check_alike(training.documents[0], testing.documents[0])
    warn_of_likely_misreads(training, testing, options)
    dropped = _rare_labels(training, testing, options.min_label_count)
    if dropped:
        training = _without_labels(training, dropped)
        testing = testing and _without_labels(testing, dropped)
    used = {*training.label_names, *(testing.label_names if testing else ())} if names else set()
    names = {id: name for id, name in names.items() if id in used}
    return Splits(training, testing, _for_reuse(context, dropped), names)


def read_test_side(sources: Sequence[str], options: ReadOptions) -> Corpus:
    """Read labelled files. Of a corpus that holds its own split, take the test documents."""
    return own_side(read_corpus(sources, options), "test")


def own_side(corpus: Corpus, side: Side) -> Corpus:
    """Return one side of a corpus that holds both, and any other corpus as it is."""
    in_test = np.array([document.side == "test" for document in corpus.documents])
    if in_test.all() or not in_test.any():
        return corpus
    return corpus.subset(np.flatnonzero(in_test == (side == "test")).tolist())


def _divide(corpus: Corpus, hold_out: Callable[[Corpus], Bools]) -> tuple[Corpus, Corpus]:
    """A document of which nothing is known is never held out, nor a batch without the column."""
    is_known = np.array([d.labels is not None and d.kept != {} for d in corpus.documents])
    if not is_known.any():
        raise DataError(f"{corpus.documents[0].origin}: no training document has known labels")
    in_test = np.zeros(len(corpus), dtype=bool)
    in_test[is_known] = hold_out(corpus.subset(np.flatnonzero(is_known)))
    return corpus.subset(np.flatnonzero(~in_test)), corpus.subset(np.flatnonzero(in_test))


def _rare_labels(train: Corpus, test: Corpus | None, least: int) -> frozenset[str]:
    if least <= 1:
        return frozenset()
    counts = Counter(chain.from_iterable(document.labels or () for document in train.documents))
    if max(counts.values(), default=0) < least:
        raise DataError(f"no label is on {least} training documents; lower --min-label-count")
    names = chain(counts, test.label_names if test else ())
    rare = frozenset(name for name in names if counts[name] < least)
    logger.info("Dropped %d labels that fewer than %d training documents have", len(rare), least)
    return rare


def _without_labels(corpus: Corpus, dropped: frozenset[str]) -> Corpus:
    def kept(names: tuple[str, ...] | None) -> tuple[str, ...] | None:
        return names and tuple(name for name in names if name not in dropped)

    documents = (
        replace(d, labels=kept(d.labels), unknown=kept(d.unknown) or (), rejected=kept(d.rejected))
        for d in corpus.documents
    )
    return Corpus(documents, layouts=corpus.layouts)


def for_later_files(contexts: Sequence[ReadContext], options: ReadOptions) -> ReadOptions:
    """With no training file, the first other table that was read shows what later ones are like."""
    for context in contexts:
        if context.layouts and (layout := context.layouts[0]).text and layout.format != "ask":
            label_column = () if layout.labels else options.label_column
            return replace(_for_reuse(context, frozenset()), label_column=label_column)
    return options


def _for_reuse(context: ReadContext, dropped: frozenset[str]) -> TrainedOptions:
    options, layout = context.options, context.layouts[0]
    kept = {name: value for name, value in asdict(options).items() if name not in _NOT_REUSED}
    return replace(
        TrainedOptions(**kept),
        trained_format=layout.format,
        trained_header=layout.header,
        trained_columns=layout.columns,
        trained_text=layout.text,
        trained_labels=layout.labels,
        trained_flags=layout.flags,
        trained_id=layout.id,
        trained_ignored=layout.ignored,
        trained_fields=tuple(context.field_columns.items()),
        trained_in_names=context.labels.in_names,
        renamed_labels=tuple(context.labels.names.items()),
        dropped_labels=tuple(sorted(dropped.union(context.trained.dropped_labels))),
    )
