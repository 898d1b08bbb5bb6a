"""A corpus as matrices: its labels, truth, folds, feature sets and signals."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlf.arrays import Arrays, Bools, Ints, Matrix
from mlf.data import Corpus, assign_folds
from mlf.data.duplicates import connected_groups, equal_pairs
from mlf.data.fold_vocabulary import FoldVocabulary
from mlf.data.label_space import LabelSpace
from mlf.data.parts import from_arrays, to_arrays
from mlf.data.truth import MIN_JUDGED, Truth
from mlf.errors import ConfigError, DataError
from mlf.features.batch import Batch
from mlf.features.languages import Tokenizer, warn_of_unspaced_text
from mlf.features.options import FeatureOptions
from mlf.features.registry import VECTORIZERS, available_vectorizers
from mlf.features.space import FeatureSpace
from mlf.io import ReadOptions
from mlf.learners.data import Dataset, Sample
from mlf.model.familiarity import Familiarity
from mlf.native.memory import release
from mlf.options import inputs_of
from mlf.parallel import Executor, Shared, digest_of
from mlf.parallel.digest import digest_of_inputs
from mlf.signals.base import FittedSignal, Signal, Training
from mlf.signals.external import EXTERNAL
from mlf.signals.features import Features
from mlf.signals.registry import SIGNALS, offered_signals
from mlf.signals.tuned.signal import TunedEncoder
from mlf.training.partition import Partition
from mlf.training.reading_length import with_reading_length
from mlf.training.recipe import Recipe

log = logging.getLogger(__name__)

# The flag that makes each optional feature set available.
_FLAG_FOR = {"encoder": "--effort high", "fields": "--feature-column", "topics": "--unlabelled"}


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """M documents and K labels. Any number of recipes can be fitted on one."""

    labels: LabelSpace
    truth: Truth
    # (M,), counted from 0.
    folds: Ints
    space: FeatureSpace
    # By feature set.
    matrices: dict[str, Shared[Matrix]]
    # The signals that are not learners' scores.
    signals: dict[str, FittedSignal] = field(default_factory=dict)
    vocabularies: dict[str, FoldVocabulary] = field(default_factory=dict)
    # (M,): the documents in which no feature or signal finds anything.
    are_blank: Bools = field(default_factory=lambda: np.zeros(0, bool))
    # A saved model keeps these: each document's hash, how the files were read, and which
    # texts are familiar.
    fingerprints: NDArray[np.uint64] = field(default_factory=lambda: np.zeros(0, np.uint64))
    read_options: ReadOptions = field(default_factory=ReadOptions)
    familiarity: Familiarity | None = None
    _datasets: dict[str, Shared[Dataset]] = field(default_factory=dict, init=False)

    @property
    def n_folds(self) -> int:
        return int(self.folds.max()) + 1

    @property
    def features(self) -> Features:
        matrices = {name: matrix.value for name, matrix in self.matrices.items()}
        inputs = {name: x.rows for name, x in self.signals.items() if x.rows is not None}
        return Features(matrices | inputs, self.labels)

    @property
    def n_bytes(self) -> int:
        """The rough size of the matrices."""
        return sum(8 * matrix.value.size for matrix in self.matrices.values())

    def free_matrices(self) -> None:
        n_bytes = self.n_bytes
        for large in (self.matrices, self.signals, self.vocabularies, self._datasets):
            large.clear()
        release(n_bytes)

    def dataset(self, view: str) -> Shared[Dataset]:
        """Return what a learner on this feature set is given."""
        if view not in self._datasets:
            matrix = self.matrices[view]
            sample = Sample.of(matrix.value, self.truth)
            data = Dataset(sample, self.folds, self.n_folds, self.vocabularies.get(view))
            self._datasets[view] = Shared(data, digest_of(matrix.digest, self.truth, self.folds))
        return self._datasets[view]


def prepare(
    splits: Partition,
    recipes: Sequence[Recipe],
    options: FeatureOptions,
    executor: Executor,
    *,
    n_folds: int = 5,
    seed: int = 0,
    spell_rare: bool = False,
) -> TrainingSet:
    """Assign the training documents to folds, and fit the vectorizers and signals of `recipes`.

    `spell_rare` keeps words that only one document has, for a model that will not be saved.
    """
    corpus, labels, unlabelled = splits.train, splits.labels, splits.unlabelled
    tokenizer = Tokenizer.for_language(options.language)
    batch = Batch(
        corpus.documents, tokenizer, executor, unlabelled.documents, spell_rare=spell_rare
    )
    batch.fingerprints = corpus.fingerprints()  # The corpus has hashed them already.
    truth = corpus.truth(labels.ids)
    _report_unknown(truth, labels)
    folds = _assign_folds(corpus, batch, truth, n_folds, seed)
    reads_names = all(getattr(recipe.method, "names", True) for recipe in recipes)
    training = Training(batch, labels, truth, folds, options, seed, executor, reads_names)

    available, offered = available_vectorizers(batch, options), offered_signals(training)
    feature_sets = list(
        dict.fromkeys(name for recipe in recipes for name in recipe.feature_sets(available))
    )
    kinds = {x: offered[x] for recipe in recipes for x in recipe.signals(offered, available)}
    _check_choice([*feature_sets, *kinds], [*available, *offered], batch, options)
    digest = digest_of(corpus.digest, unlabelled.digest)
    space, matrices, signals = _fit(with_reading_length(training), feature_sets, kinds, digest)

    features = Features({name: matrix.value for name, matrix in matrices.items()}, labels)
    inputs = {signal.scorer: signal.rows for signal in signals.values()}
    are_blank = features.with_signals(batch, space.views, inputs).are_blank
    vocabularies = {
        name: FoldVocabulary.of(matrices[name].value, folds, spare)
        for name, vectorizer in space.views.items()
        if len(folds) and (spare := vectorizer.spare_documents(len(folds))) is not None
    }
    # For privacy, even the exact repeats of a template count as one document.
    copies = connected_groups(
        len(corpus), equal_pairs(corpus.groups()), equal_pairs(batch.fingerprints)
    )
    return TrainingSet(
        labels,
        truth,
        folds,
        space,
        matrices,
        signals,
        vocabularies,
        np.broadcast_to(are_blank, len(folds)),
        corpus.fingerprints(),
        splits.read_options,
        Familiarity.fit(corpus.documents, copies),
    )


def _assign_folds(corpus: Corpus, batch: Batch, truth: Truth, n_folds: int, seed: int) -> Ints:
    if truth.shape[1] and not len(corpus):
        return np.zeros(0, int)
    if not corpus.label_names:
        raise DataError(
            "no training document has a label, so there is nothing to learn; check "
            "--label-column, or run mlf stats to see how the file is read"
        )
    if (groups := corpus.groups()).max() == 0:
        empty = batch.content == "text" and not any(map(str.strip, batch.texts))
        cause = "every text is empty" if empty else "there is only one distinct document"
        raise DataError(
            f"there is nothing to learn from: {cause}; run mlf stats to see how the file is read"
        )
    # Only the documents that the combiner learns from need stratified folds.
    judges = truth.are_judges
    if truth.is_mixed and truth.take(np.flatnonzero(judges)).by_machine is not None:
        log.warning(
            "there are fewer than %d human-labelled documents, so some model-labelled ones are "
            "also used to choose the thresholds",
            MIN_JUDGED,
        )
    n_folds = min(n_folds, len(np.unique(groups[judges])))
    folds = groups % n_folds
    folds[judges] = assign_folds(truth.yes[judges], groups[judges], n_folds, seed)
    return folds


def _report_unknown(truth: Truth, labels: LabelSpace) -> None:
    if not truth.n_unknown:
        return
    n_documents, n_labels = truth.shape
    log.info(
        "%d of the %d (document, label) pairs are unknown, and count as neither yes nor no",
        *(truth.n_unknown, n_documents * n_labels),
    )
    unknown = truth.unknown_by_label
    never_no = np.flatnonzero((unknown > 0) & (truth.counts + unknown == n_documents))
    if len(never_no := never_no[truth.counts[never_no] > 0]):
        log.warning(
            "%d label(s), such as %r, have no negative examples, so the model will give them too "
            "often; add documents that are known not to have them",
            *(len(never_no), labels.ids[never_no[0]]),
        )


def _check_choice(
    names: Sequence[str], available: Sequence[str], batch: Batch, options: FeatureOptions
) -> None:
    if not batch.documents:
        return
    for name in names:
        if name not in available:
            offered = ", ".join(view for view in available if view in VECTORIZERS)
            hint = f", or give {_FLAG_FOR[name]}" if name in _FLAG_FOR else ""
            raise ConfigError(
                f"the feature set {name} is not available for {batch.content}; choose from "
                f"{offered}{hint}"
            )
    if options.effort == "max" and "encoder" in names and TunedEncoder.name not in names:
        raise ConfigError(
            "--effort max needs the default method (stack); leave --method out, or give --effort "
            "high"
        )
    if options.has_encoder and "encoder" not in names:
        raise ConfigError(
            "no learner reads the encoder; use the default method (stack), or set a learner's "
            "option `view` to encoder"
        )
    if "terms" in names and batch.content == "text":
        warn_of_unspaced_text(batch.texts, options.language)
    if "fields" in available and "fields" not in names:
        log.warning(
            "feature_column: no effect with this method; only the default method (stack) uses it"
        )
    if unread := [view for view in available if view.startswith(EXTERNAL) and view not in names]:
        raise ConfigError(
            f"{unread[0]} can be combined only by the methods stack and mc; choose one with "
            "--method"
        )
    if "topics" in names:
        log.info("Learning topics from %d unlabelled documents", len(batch.unlabelled))
    elif batch.unlabelled:
        log.info("The documents that are not labelled yet are left out of training")
    for view in (*VECTORIZERS, *(kind.name for kind in SIGNALS)):
        if view not in names and (given := options.given_for(view)):
            log.warning(
                "%s: no effect, because no learner uses the %s feature set", ", ".join(given), view
            )


def _fit(
    training: Training,
    feature_sets: Sequence[str],
    kinds: Mapping[str, type[Signal]],
    corpus_digest: str,
) -> tuple[FeatureSpace, dict[str, Shared[Matrix]], dict[str, FittedSignal]]:
    """Fit the vectorizers `feature_sets` and the signals `kinds`, or take them from the cache.

    Each sees only its own options, and all of those are in its cache key.
    """
    batch, options, executor = training.batch, training.options, training.executor
    fitted: dict[str, Any] = {}
    matrices: dict[str, Shared[Matrix]] = {}

    def fit(name: str) -> Any:
        if name in feature_sets:
            return VECTORIZERS[name].fit(batch, options.for_view(name))
        data = replace(training, name=name, options=options.for_view(name, kinds[name].view))
        if view := kinds[name].view:
            data = replace(data, view=fitted[view][0], matrix=matrices[view])
        return kinds[name].fit(data)

    def key_of(name: str) -> str:
        relevant = options.for_view(name)
        labels = None if name in feature_sets else (training.labels, training.folds)
        files = digest_of_inputs(inputs_of(relevant))
        tokens = batch.tokenizer, batch.spell_rare
        return digest_of(name, corpus_digest, tokens, relevant, files, labels)

    def fit_and_store(name: str) -> Arrays:
        return executor.cached(keys[name], lambda: to_arrays(fit(name)))

    cached = [name for name in feature_sets if not VECTORIZERS[name].caches_itself]
    cached += [name for name, kind in kinds.items() if kind.is_cached and not kind.view]
    keys = {name: key_of(name) for name in cached}
    stored = {name: arrays for name in keys if (arrays := executor.lookup(keys[name])) is not None}
    if missing := [name for name in keys if name not in stored]:
        batch.prepare()  # It may fork, which is safe only before there are threads.
        stored.update(zip(missing, executor.map(fit_and_store, missing), strict=True))
    for name in (*feature_sets, *kinds):
        fitted[name] = from_arrays(stored[name]) if name in keys else fit(name)
        if name in feature_sets:
            matrices[name] = Shared(fitted[name][1], keys.get(name) or digest_of(fitted[name][1]))
    space = FeatureSpace(
        batch.with_unlabelled.content, batch.tokenizer, {x: fitted[x][0] for x in feature_sets}
    )
    return space, matrices, {name: FittedSignal(*fitted[name]) for name in kinds}
