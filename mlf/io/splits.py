"""Sources to a training and a test corpus, and the options that read more files alike."""

import logging
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from mlf.arrays import Bools
from mlf.data import splitting
from mlf.data.corpus import Corpus
from mlf.data.document import Document, Side
from mlf.errors import ConfigError, DataError
from mlf.io.corpus import check_alike, load_corpus, read_corpus
from mlf.io.loader import Loader
from mlf.io.options import ReadOptions
from mlf.io.sanity_checks import doubt_labels, warn_of_leak
from mlf.io.settings import Settings

logger = logging.getLogger(__name__)


class Splits(NamedTuple):
    """The training and test documents, and the options with which to read later files."""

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
    has_vocabulary: bool = False,
    only_describes: bool = False,
) -> Splits:
    """Read and split. The test split is `test`, or held out by the options, or predefined.

    The test documents of a corpus with a predefined split are never trained on. The training
    corpus has the `doubts` about both splits.
    """
    column = options.split_column or options.split_by
    if test and (column or options.test_size):
        raise ConfigError(
            "--test cannot be combined with --test-size, --split-by or --split-column; choose one "
            "way to get test documents"
        )
    keep = (column,) if column else ()
    settings = Settings(
        options, "learn", has_vocabulary=has_vocabulary, only_describes=only_describes
    )
    loader = Loader(
        replace(settings, keep=keep, allow_unlabelled="with_column" if needs_tags else "any")
    )
    whole = load_corpus(loader, train, is_training=True)
    if needs_tags and all(document.labels is None for document in whole.documents):
        origin = whole.documents[0].origin
        message = (
            f"{origin}: the labels are unknown, here and in every other training document; label "
            "some documents, or name the column that holds the labels with --label-column"
        )
        loader.settings.refuse(DataError(message))
    _close_complete(whole.documents)
    names = loader.label_names
    training, testing = predefined_split(whole, "train"), None
    if list(test) == list(train) and training is not whole:
        testing = predefined_split(whole, "test")
    elif test:
        in_names, subjects = loader.settings.in_names, loader.settings.marc_subjects
        test_loader = Loader(replace(settings, in_names=in_names, marc_subjects=subjects))
        test_loader.shaper.spellings = loader.shaper.spellings
        # The run's schema gives these when the test files are read again.
        flag_labels = loader.schemas[0].labels if loader.schemas[0].flags else ()
        tested = load_corpus(test_loader, test, is_training=False, flag_labels=flag_labels)
        testing, names = predefined_split(tested, "test"), test_loader.label_names | names
        loader.doubts.update(test_loader.doubts | loader.doubts)
    elif column and options.split_column:
        training, testing = _divide(whole, lambda known: splitting.by_column(known, column))
    elif column:
        share = options.test_size
        training, testing = _divide(training, lambda known: splitting.latest(known, column, share))
    elif size := options.test_size:
        training, testing = _divide(training, lambda known: splitting.stratified(known, size, seed))
    elif training is not whole:
        testing = predefined_split(whole, "test")

    if testing:
        check_alike(training.documents[0], testing.documents[0])
    if testing and not options.split_column:  # That way of splitting warns of any repeat.
        warn_of_leak(training, testing)
    if test and testing:
        doubt_labels(
            Corpus(whole.documents + testing.documents, layouts=whole.layouts), loader.settings
        )
    dropped = _rare_labels(training, testing, options.min_label_count)
    if dropped:
        training = _without_labels(training, dropped)
        testing = testing and _without_labels(testing, dropped)
    used = {*training.label_names, *(testing.label_names if testing else ())} if names else set()
    names = {id: name for id, name in names.items() if id in used}
    training.doubts = tuple(loader.doubts.values())
    return Splits(training, testing, loader.trained_options(dropped), names)


def read_test_split(sources: Sequence[str], options: ReadOptions) -> Corpus:
    """Read labelled files. Of a corpus with a predefined split, take the test documents."""
    return predefined_split(read_corpus(sources, options), "test")


def predefined_split(corpus: Corpus, split: Side) -> Corpus:
    """Return one split of a corpus that holds both, and any other corpus as it is."""
    in_test = np.array([document.side == "test" for document in corpus.documents])
    if in_test.all() or not in_test.any():
        return corpus
    return corpus.subset(np.flatnonzero(in_test == (split == "test")).tolist())


def _divide(corpus: Corpus, hold_out: Callable[[Corpus], Bools]) -> tuple[Corpus, Corpus]:
    """Hold out documents, but none without known labels, and no batch that lacks the column."""
    is_known = np.array([d.labels is not None and d.kept != {} for d in corpus.documents])
    if not is_known.any():
        raise DataError(
            f"{corpus.documents[0].origin}: no training document has known labels, so none can be "
            "held out for testing; label some documents, or give --test"
        )
    in_test = np.zeros(len(corpus), dtype=bool)
    in_test[is_known] = hold_out(corpus.subset(np.flatnonzero(is_known)))
    return corpus.subset(np.flatnonzero(~in_test)), corpus.subset(np.flatnonzero(in_test))


def _rare_labels(train: Corpus, test: Corpus | None, min_count: int) -> frozenset[str]:
    if min_count <= 1:
        return frozenset()
    counts = Counter(chain.from_iterable(document.labels or () for document in train.documents))
    if max(counts.values(), default=0) < min_count:
        raise DataError(
            f"no label is on {min_count} training documents or more; lower --min-label-count"
        )
    names = chain(counts, test.label_names if test else ())
    rare = frozenset(name for name in names if counts[name] < min_count)
    logger.info(
        "Dropped %d labels that fewer than %d training documents have", len(rare), min_count
    )
    return rare


def _without_labels(corpus: Corpus, dropped: frozenset[str]) -> Corpus:
    def remaining(names: tuple[str, ...] | None) -> tuple[str, ...] | None:
        return names and tuple(name for name in names if name not in dropped)

    documents = (
        replace(
            d,
            labels=remaining(d.labels),
            unknown=remaining(d.unknown) or (),
            rejected=remaining(d.rejected),
        )
        for d in corpus.documents
    )
    return Corpus(documents, layouts=corpus.layouts)


def options_from_other_files(loaders: Sequence[Loader], options: ReadOptions) -> ReadOptions:
    """Return the options to save where there is no training file: the first other table's."""
    for loader in loaders:
        if loader.schemas and (schema := loader.schemas[0]).text and schema.format != "ask":
            label_column = () if schema.labels else options.label_column
            return replace(loader.trained_options(), label_column=label_column)
    return options


def _close_complete(documents: Sequence[Document]) -> None:
    """Drop the list of rejected labels from each document that answers for every label.

    Only the training files show what all the labels are. A test file may ask about a few.
    """
    if listing := [document for document in documents if document.rejected is not None]:
        names = {name for d in documents for name in chain(d.labels or (), d.rejected or ())}
        for document in listing:
            if len(document.labels or ()) + len(document.rejected or ()) == len(names):
                document.rejected = None
