"""One training corpus with its features and folds, on which any number of recipes can be fitted."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from mlf.arrays import Arrays, Matrix
from mlf.config.recipe import Recipe
from mlf.data import Corpus, assign_folds
from mlf.errors import ConfigError, DataError
from mlf.execution import Executor, Shared, digest_of
from mlf.features.batch import Batch, View, Workers
from mlf.features.languages import Tokenizer, stop_list, warn_of_unspaced_text
from mlf.features.options import FeatureOptions
from mlf.features.space import FeatureSpace, available_views, fit_view
from mlf.model.candidates import Candidates
from mlf.model.model import Model
from mlf.parts import Part, from_arrays, to_arrays
from mlf.readers import ReadOptions
from mlf.training.convergence import report_rounds
from mlf.training.fitting import fit_classifier, planned
from mlf.training.trainer import Trainer

log = logging.getLogger(__name__)

_TERMS_OPTIONS = ("stop_words", "stemmer", "ngrams", "min_df", "weighting", "normalize")


class Trained(NamedTuple):
    model: Model
    out_of_fold: Callable[[], Candidates]
    findings: Mapping[str, Any]


class _ExecutorWorkers(Workers):
    def __init__(self, executor: Executor) -> None:
        self._executor = executor

    def map(
        self, function: Callable[[Any], Any], items: Iterable[Any], *, threads: bool = False
    ) -> list[Any]:
        return self._executor.map(function, items, threads=threads)

    def run(
        self, function: Callable[[Any, Any], Arrays], part: Part, units: Sequence[Any], title: str
    ) -> list[Arrays]:
        shared = Shared(part, digest_of(part))
        return self._executor.run(function, shared, units, title=title, threads=True)


class Workbench:
    """Recipes that are fitted on one workbench share its views and their base models."""

    def __init__(
        self,
        corpus: Corpus,
        features: FeatureOptions,
        executor: Executor,
        *,
        n_folds: int = 5,
        seed: int = 0,
        reading: ReadOptions | None = None,
    ) -> None:
        self.corpus = corpus
        self.labels = corpus.label_names
        if not self.labels:
            raise DataError("no training document has a label, so there is nothing to learn")
        self._options = features
        self._reading = reading or ReadOptions()
        self._executor = executor
        self.workers = _ExecutorWorkers(executor)
        self._batch = Batch(
            corpus.documents, Tokenizer.for_language(features.language), self.workers
        )
        self._available = available_views(self._batch.content, features)
        self._views: dict[str, tuple[View, Shared[Matrix]]] = {}
        if self._batch.content == "text":
            warn_of_unspaced_text(self._batch.texts, features.language)

        truth, groups = corpus.label_matrix(self.labels), corpus.groups()
        if groups.max() == 0:
            empty = self._batch.content == "text" and not any(map(str.strip, self._batch.texts))
            cause = "every text is empty" if empty else "there is only one distinct document"
            raise DataError(f"there is nothing to learn from: {cause}")
        folds = assign_folds(truth, groups, min(n_folds, int(groups.max()) + 1), seed)
        self.trainer = Trainer(self._matrix, truth, folds, seed, executor)

    def fit(self, recipe: Recipe) -> Trained:
        self.prepare(recipe)
        fitted = fit_classifier(recipe, self.trainer, self._available)
        report_rounds(fitted.findings, self.labels)
        views = {name: self._views[name][0] for name in fitted.views}
        model = Model(
            recipe.method.name,
            self.labels,
            FeatureSpace(self._batch.content, self._batch.tokenizer, views),
            fitted.classifier,
            asdict(self._reading),
            np.unique(self.corpus.fingerprints()),
        )
        return Trained(model, fitted.out_of_fold, fitted.findings)

    def prepare(self, recipe: Recipe) -> None:
        """Fit the views that a recipe needs."""
        self._fit_views(planned(recipe, self._available)[1])

    def check_options_are_used(self, recipe: Recipe) -> None:
        views, usual = planned(recipe, self._available)[1], FeatureOptions()
        if self._options.encoder is not None and "encoder" not in views:
            raise ConfigError(
                "no learner reads the encoder; use the stack, or give one view: encoder"
            )
        changed = [k for k in _TERMS_OPTIONS if getattr(self._options, k) != getattr(usual, k)]
        if changed and "terms" not in views:
            log.warning(
                "%s: no effect, since no learner of this %s reads the terms view",
                *(", ".join(changed), recipe.method.name),
            )

    def view(self, name: str) -> View:
        self._fit_views([name])
        return self._views[name][0]

    def _matrix(self, name: str) -> Shared[Matrix]:
        self._fit_views([name])
        return self._views[name][1]

    def _fit_views(self, names: Iterable[str]) -> None:
        def keep(name: str, arrays: Arrays) -> None:
            view, matrix = from_arrays(arrays)
            self._views[name] = view, Shared(matrix, self._key_of(name))

        def fit(name: str) -> tuple[View, Matrix]:
            return fit_view(name, self._batch, self._options, self.labels)

        def fit_and_keep(name: str) -> None:
            keep(name, self._executor.remember(self._key_of(name), lambda: to_arrays(fit(name))))

        missing = []
        for name in [name for name in names if name not in self._views]:
            if name == "encoder":  # Its embeddings are cached piece by piece.
                view, matrix = fit(name)
                self._views[name] = view, Shared(matrix, digest_of(view, self.corpus.digest))
            elif (cached := self._executor.recall(self._key_of(name))) is not None:
                keep(name, cached)
            else:
                missing.append(name)
        if missing:
            self._batch.prepare()  # It may fork, which is safe only before there are threads.
            self._executor.map(fit_and_keep, missing, threads=True)

    def _key_of(self, view: str) -> str:
        return digest_of(view, self.corpus.digest, self._batch.tokenizer, self._settings_of(view))

    def _settings_of(self, view: str) -> object:
        """Return all that a view depends on besides the documents."""
        if view != "terms":
            return None
        options = self._options
        stop_words = stop_list(options.stop_words, options.language)
        return stop_words, options.language, [getattr(options, key) for key in _TERMS_OPTIONS]
