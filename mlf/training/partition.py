"""Which documents are learnt from, which set the thresholds, and which are scored."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mlf.data import Corpus, Document
from mlf.data.label_space import LabelSpace
from mlf.data.sampling import reservoir
from mlf.data.schema import Schema
from mlf.errors import ConfigError, DataError
from mlf.features.topics import MAX_UNLABELLED
from mlf.io import ReadOptions, Splits
from mlf.io.corpus import check_alike, load_corpus
from mlf.io.corrections import read_corrections
from mlf.io.doubts import stop_for
from mlf.io.loader import Loader
from mlf.io.options import TrainedOptions
from mlf.io.scores import ExternalScores
from mlf.io.settings import Settings
from mlf.io.splits import options_from_other_files
from mlf.io.vocabulary.space import label_space
from mlf.training.config.config import Config, RunOptions
from mlf.training.corrections import corrected, relabelled
from mlf.training.machine_labels import apart_from, marked_as_machine, score_machine, spelt_as

log = logging.getLogger(__name__)

# A stack of fewer distinct documents does worse than the vocabulary's names alone.
_MIN_LABELLED, _MIN_LABELLED_WITH_ENCODER = 2, 10
# A shorter id may be in its text by chance. One with more words is a text itself.
_MIN_QUOTED_ID_LENGTH, _MAX_ID_WORDS = 6, 5


class Partition(NamedTuple):
    """The documents of a training job, by what each is used for."""

    labels: LabelSpace
    # Human-labelled or model-labelled, and spelt as in `labels`.
    train: Corpus
    unlabelled: Corpus = Corpus([])
    dev: Corpus | None = None
    test: Corpus | None = None
    read_options: ReadOptions = ReadOptions()
    # How many documents of the training files had no known label.
    n_unlabelled: int = 0
    # The metrics of --machine-tags on the documents that are also human-labelled, as JSON values.
    machine: Mapping[str, Any] = {}

    def human_and_machine(self) -> list[Corpus]:
        """Divide the training documents by who labelled them. If one did all, that is one part."""
        machine = [document for document in self.train.documents if document.by_machine]
        if len(machine) in (0, len(self.train)):
            return [self.train]
        return [Corpus(d for d in self.train.documents if not d.by_machine), Corpus(machine)]

    def scored_and_seen(self) -> tuple[Corpus, Corpus]:
        """Return the documents that give the metrics, and those that their model trains on.

        The second is empty for out-of-fold metrics, where each fold has another model.
        """
        scored = self.test or self.dev
        return (scored, self.train) if scored else (self.human_and_machine()[0], Corpus([]))

    def without_texts_as_ids(self) -> "Partition":
        """A run stores ids, so one that is a text, or part of its text, becomes "#" and its row."""
        train, dev, test = (x and _with_plain_ids(x) for x in (self.train, self.dev, self.test))
        return self._replace(train=train or self.train, dev=dev, test=test)

    def pooled(self) -> "Partition":
        """Move the labelled dev and test documents into training."""
        labels, documents = self.labels, list(self.train.documents)
        for split in filter(None, (self.test, self.dev)):  # In the order of an evaluation's labels.
            respelt = labels.respell(split.tagged())
            labels = labels.including(sorted(respelt.label_names))
            documents += respelt.documents
        return self._replace(labels=labels, train=Corpus(documents), dev=None, test=None)


def gather(splits: Splits, config: Config) -> Partition:
    """Add the config's other files to the training and test splits, and build the label space."""
    stop_for(splits.train.doubts)
    run = config.run
    # Other files are read with the training files' schema, but have their own encoding.
    options = replace(splits.options, encoding=config.read_options.encoding)
    machine_loader = Loader(
        Settings(options, "learn", has_vocabulary=bool(config.labels.vocabulary))
    )
    unlabelled_loader = Loader(Settings(_for_unlabelled(options), "predict"))
    if run.machine_tags and run.scores:
        raise ConfigError("--machine-tags and --scores cannot be combined; leave one out")

    given, dev, test = _with_dev_and_scores(splits, run, options)
    if run.refit and not (dev or test):
        raise ConfigError(
            "--refit adds the dev and test documents to training, but there are none; leave "
            "--refit out"
        )
    audits = []
    for source in run.corrections:
        if isinstance(corrections := read_corrections(source, options), Corpus):
            given = relabelled(given, corrections, [split for split in (dev, test) if split])
        else:
            audits.append(corrections)
    n_given = len(given)
    human = [split for split in (given.tagged(), dev, test) if split is not None]
    machine = Corpus([])
    if run.machine_tags:
        machine = load_corpus(machine_loader, run.machine_tags, is_training=not run.train)
        stop_for(machine.doubts)
        machine = marked_as_machine(machine)
        for document in given.documents[:1]:
            check_alike(document, machine.documents[0])
        machine = machine if config.labels.vocabulary else spelt_as(human, machine)
        documents = given.documents + apart_from(machine, human).documents
        given = Corpus(documents, layouts=given.layouts)

    language, doubts = config.features.language, dict[str, str]()
    labels = label_space(
        config.labels, language, given, splits.label_names, config.read_options, doubts
    )
    stop_for(doubts.values())
    given = labels.respell(given)
    for audit in audits:  # These name single labels, which are looked up in the label space.
        given = corrected(given, audit, labels)
    train = given.tagged()
    if config.labels.vocabulary and _are_too_few(train, config):
        train = Corpus([])
    unlabelled = _unlabelled_sample(given, train, run.unlabelled, unlabelled_loader, run.seed)
    saved_options = splits.options
    if not run.train:
        saved_options = options_from_other_files([machine_loader, unlabelled_loader], saved_options)
    return Partition(
        labels,
        train,
        unlabelled,
        dev,
        test,
        saved_options,
        n_given - sum(not document.by_machine for document in train.documents),
        score_machine(labels.respell(machine.tagged()), human, labels) if machine else {},
    )


def _with_dev_and_scores(
    splits: Splits, run: RunOptions, options: ReadOptions
) -> tuple[Corpus, Corpus | None, Corpus | None]:
    """Return the training, dev and test documents, with any external scores attached."""
    train, test = splits.train, splits.test
    is_predefined = run.dev == run.train and any(d.side == "dev" for d in train.documents)
    dev = None
    if run.dev and not is_predefined:
        dev = load_corpus(Loader(Settings(options, "learn")), run.dev, is_training=False)
        stop_for(dev.doubts)
    if run.scores:
        labels = LabelSpace(train.label_names)
        external = ExternalScores(run.scores, run.score_labels, options, labels)
        is_split_off = bool(test and run.train and not run.test)
        present = [split for split in (train, dev, test) if split]
        scored = iter(external.on_splits(present, in_file_order=not is_split_off))
        train, dev, test = next(scored), dev and next(scored), test and next(scored)
    return *_without_dev(train, dev, is_predefined=is_predefined), test


def _with_plain_ids(corpus: Corpus) -> Corpus:
    documents = list(corpus.documents)
    for row, document in enumerate(documents):
        id = str(document.id)
        is_quoted = len(id) >= _MIN_QUOTED_ID_LENGTH and id in (document.text or "")
        if not document.numbered and (is_quoted or len(id.split()) > _MAX_ID_WORDS):
            documents[row] = replace(document, id=f"#{row + 1}")
    return Corpus(documents).hashed_as(corpus.digest, corpus.fingerprints(), corpus.groups())


def _are_too_few(train: Corpus, config: Config) -> bool:
    if not train.label_names:
        return True
    minimum = _MIN_LABELLED_WITH_ENCODER if config.features.has_encoder else _MIN_LABELLED
    if are_few := train.groups().max() + 1 < minimum:
        log.warning(
            "there are fewer than %d labelled documents, too few to learn from, so they are "
            "treated as unlabelled",
            minimum,
        )
    return bool(are_few)


def _for_unlabelled(options: ReadOptions) -> ReadOptions:
    """With no training file, --label-column is for the test files. Unlabelled ones may lack it."""
    if not (labels := options.label_column):
        return options
    return replace(TrainedOptions(**vars(options)), label_column=(), schema=Schema(labels=labels))


def _without_dev(
    train: Corpus, dev: Corpus | None, *, is_predefined: bool
) -> tuple[Corpus, Corpus | None]:
    is_dev = np.array([document.side == "dev" for document in train.documents], bool)
    if is_predefined:
        dev, repeats = train.subset(np.flatnonzero(is_dev)), is_dev
    elif dev is not None:
        repeats = train.overlap_with(dev, dev.fingerprints())
    else:
        if is_dev.any():
            log.info(
                "The %d dev documents are used for training; to hold them out, give their file "
                "as --dev",
                is_dev.sum(),
            )
        return train, None
    if not len(dev := dev.tagged()) or (len(train) and repeats.all()):
        raise DataError(
            "--dev needs labelled documents, and some training documents must differ from them; "
            "give another file"
        )
    for document in train.documents[:1]:
        check_alike(document, dev.documents[0])
    if repeats.any():
        log.info("Leaving the %d documents of --dev out of training", repeats.sum())
    return train.subset(np.flatnonzero(~repeats)), dev


def _unlabelled_sample(
    given: Corpus, train: Corpus, sources: Sequence[str], loader: Loader, seed: int
) -> Corpus:
    """Return a sample of the distinct unlabelled documents."""
    unlabelled: list[Document] = [d for d in given.documents if not d.is_tagged]
    if sources:
        unlabelled += reservoir(loader.documents(sources), MAX_UNLABELLED, seed)[0]
    if not unlabelled:
        return Corpus([])
    for document in unlabelled if len(given) else ():
        check_alike(given.documents[0], document)
    sample = Corpus(reservoir(unlabelled, MAX_UNLABELLED, seed)[0])
    distinct, first = np.unique(sample.fingerprints(), return_index=True)
    return sample.subset(np.sort(first[~np.isin(distinct, train.fingerprints())]))
