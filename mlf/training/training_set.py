"""A corpus as matrices: its labels, truth, folds and views."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from mlf.arrays import Arrays, Ints, Matrix
from mlf.config.recipe import Recipe
from mlf.data import Corpus, assign_folds
from mlf.data.label_space import LabelSpace
from mlf.data.truth import Truth
from mlf.errors import ConfigError, DataError
from mlf.execution import Executor, Shared, digest_of
from mlf.features.batch import Batch, View
from mlf.features.encoder.columns import Likeness
from mlf.features.encoder.view import Encoder
from mlf.features.languages import Tokenizer, warn_of_unspaced_text
from mlf.features.options import FeatureOptions
from mlf.features.outside import OUTSIDE
from mlf.features.space import Features, FeatureSpace
from mlf.features.topics import LEAST_POOL
from mlf.features.views import VIEWS, available_views
from mlf.learners.data import Dataset, Sample
from mlf.parts import from_arrays, to_arrays
from mlf.training.fine_tuning import Examples, fine_tune, require_torch
from mlf.training.workers import ExecutorWorkers

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """M documents and K labels. Any number of recipes can be fitted on one."""

    labels: LabelSpace
    truth: Truth
    # (M,), counted from 0.
    folds: Ints
    space: FeatureSpace
    matrices: Mapping[str, Shared[Matrix]]
    _datasets: dict[str, Shared[Dataset]] = field(default_factory=dict)

    @property
    def n_folds(self) -> int:
        return int(self.folds.max()) + 1

    def features(self, views: Iterable[str]) -> Features:
        return Features(self.space.views, {name: self.matrices[name].value for name in views})

    def dataset(self, view: str) -> Shared[Dataset]:
        """Return what a learner on this view is given."""
        if view not in self._datasets:
            matrix = self.matrices[view]
            data = Dataset(Sample.of(matrix.value, self.truth), self.folds, self.n_folds)
            self._datasets[view] = Shared(data, digest_of(matrix.digest, self.truth, self.folds))
        return self._datasets[view]


def prepare(
    corpus: Corpus,
    labels: LabelSpace,
    recipes: Sequence[Recipe],
    options: FeatureOptions,
    executor: Executor,
    *,
    n_folds: int = 5,
    seed: int = 0,
    unlabelled: Corpus | None = None,
) -> TrainingSet:
    """Deal the folds, and fit the views that the recipes read."""
    if not corpus.label_names:
        raise DataError("no training document has a label, so there is nothing to learn")
    tokenizer = Tokenizer.for_language(options.language)
    pool = unlabelled or Corpus([])
    batch = Batch(corpus.documents, tokenizer, ExecutorWorkers(executor), pool.documents)
    if batch.content == "text":
        warn_of_unspaced_text(batch.texts, options.language)

    truth, groups = corpus.truth(labels.ids), corpus.groups()
    if groups.max() == 0:
        empty = batch.content == "text" and not any(map(str.strip, batch.texts))
        cause = "every text is empty" if empty else "there is only one distinct document"
        raise DataError(f"there is nothing to learn from: {cause}")
    _report_unknown(truth, labels)
    folds = assign_folds(truth.yes, groups, min(n_folds, int(groups.max()) + 1), seed)

    available = available_views(batch, options, labels)
    names = list(dict.fromkeys(name for recipe in recipes for name in recipe.views(available)))
    _check_views(names, available, batch, options)
    if "tuned" in names:
        require_torch()
    own = [name for name in names if VIEWS[name].fit]
    digest = digest_of(corpus.digest, pool.digest)
    fitted = _fit_views(own, batch, digest, options, labels, executor)
    for name in names:
        if (derive := VIEWS[name].derive) and (source := VIEWS[name].made_from):
            matrix = fitted[source][1]
            view = derive(fitted[source][0], matrix.value, batch, labels)
            fitted[name] = view, Shared(matrix.value, digest_of(matrix.digest, view))
    if "tuned" in names:
        (encoder, vectors), likeness = fitted["encoder"], fitted.get("likeness", [None])[0]
        assert isinstance(encoder, Encoder)
        starts = np.zeros((len(labels), vectors.value.shape[1]), np.float32)
        if isinstance(likeness, Likeness):
            starts = list(likeness.vectors.values())[-1]
        examples = Examples(batch.texts, vectors, truth, folds, starts)
        fitted["tuned"] = fine_tune(encoder, examples, options.tuning_tokens, seed, executor)
    space = FeatureSpace(batch.content, tokenizer, {name: fitted[name][0] for name in names})
    return TrainingSet(labels, truth, folds, space, {name: fitted[name][1] for name in names})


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
            "no document is known to lack %d label(s), such as %r, so they will be given freely",
            *(len(never_no), labels.ids[never_no[0]]),
        )


def _check_views(
    names: Sequence[str], available: Sequence[str], batch: Batch, options: FeatureOptions
) -> None:
    for name in names:
        if name not in available:
            offered = ", ".join(view for view in available if not VIEWS[view].reads_labels)
            raise ConfigError(
                f"there is no {name} view of {batch.content}; choose from {offered}"
                + ", or give --effort high" * (name == "encoder")
                + ", or give --feature-column" * (name == "fields")
                + ", or give --unlabelled" * (name == "topics")
            )
    if "tuned" in available and "tuned" not in names and "encoder" in names:
        raise ConfigError("only the stack reads a tuned encoder; use it, or give --effort high")
    if options.has_encoder and "encoder" not in names:
        raise ConfigError("no learner reads the encoder; use the stack, or give one view: encoder")
    if "fields" in available and "fields" not in names:
        log.warning("feature_column: no effect with this method; the default, stack, reads it")
    if unread := [view for view in available if view.startswith(OUTSIDE) and view not in names]:
        raise ConfigError(f"{unread[0]} can be combined only by the stack or by mc")
    if "topics" in names:
        log.info("Learning topics from %d unlabelled documents", len(batch.unlabelled))
    elif batch.unlabelled:
        log.info(
            "No label is known of %d document(s), so none is learnt from them; the stack uses "
            "such texts once there are %d",
            *(len(batch.unlabelled), LEAST_POOL),
        )
    for view in VIEWS:
        if view not in names and (given := options.given_for(view)):
            log.warning("%s: no effect, since no learner reads the %s view", ", ".join(given), view)


def _fit_views(
    names: Sequence[str],
    batch: Batch,
    corpus_digest: str,
    options: FeatureOptions,
    labels: LabelSpace,
    executor: Executor,
) -> dict[str, tuple[View, Shared[Matrix]]]:
    """A view sees only its own options, and all of those are in its cache key."""

    def fit(name: str) -> tuple[View, Matrix]:
        fit_view = VIEWS[name].fit
        assert fit_view
        return fit_view(batch, options.for_view(name), labels)

    def key_of(name: str) -> str:
        own = options.for_view(name)
        read = labels if VIEWS[name].reads_labels else None
        return digest_of(name, corpus_digest, batch.tokenizer, own, own.file_contents(), read)

    def fit_and_store(name: str) -> Arrays:
        return executor.remember(keys[name], lambda: to_arrays(fit(name)))

    keys = {name: key_of(name) for name in names if not VIEWS[name].caches_itself}
    stored = {name: arrays for name in keys if (arrays := executor.recall(keys[name])) is not None}
    if missing := [name for name in keys if name not in stored]:
        batch.prepare()  # It may fork, which is safe only before there are threads.
        stored.update(zip(missing, executor.map(fit_and_store, missing, threads=True), strict=True))
    fitted = {}
    for name in names:
        view, matrix = from_arrays(stored[name]) if name in keys else fit(name)
        fitted[name] = view, Shared(matrix, keys.get(name) or digest_of(matrix))
    return fitted
