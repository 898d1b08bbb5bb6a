"""Several methods on the same documents, folds and features."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from mlf.config.config import Config
from mlf.data import Corpus, assign_folds
from mlf.data.label_space import LabelSpace
from mlf.evaluation.evaluation import Evaluation
from mlf.evaluation.scoring import Scoring
from mlf.execution import Executor
from mlf.features.options import FeatureOptions
from mlf.model.decisions import Decisions
from mlf.training.cross_validation import CrossValidation
from mlf.training.shared_work import SharedWork
from mlf.training.train import assemble_model, fit_classifier
from mlf.training.training_set import labelled, prepare
from mlf.training.workers import ExecutorWorkers

log = logging.getLogger(__name__)

# Learners import these on first use, which would count among the seconds of the first row.
_SOLVER_LIBRARIES = ("liblinear.liblinear", "scipy.optimize", "scipy.special", "sklearn.svm")


class Experiment(NamedTuple):
    """One row of a comparison. Experiments of one corpus read the same files in the same way."""

    corpus: str
    method: str
    config: Config


@dataclass
class Outcome:
    """An experiment's results. The first two lists have an item for each seed."""

    experiment: Experiment
    evaluations: list[Evaluation] = field(default_factory=list)
    figures: list[dict[str, float]] = field(default_factory=list)
    # For each fit, one a seed and fold: what tuning chose, and the seconds as if it ran alone.
    diagnostics: list[Mapping[str, Any]] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)


class _Answer(NamedTuple):
    found: Decisions
    are_probabilities: bool


def run_comparison(
    experiments: Sequence[Experiment],
    executor: Executor,
    scoring: Scoring,
    *,
    seeds: int = 1,
    cross_validate: int | None = None,
    clock: Callable[[], float] = time.perf_counter,
) -> list[Outcome]:
    """Score on each corpus's test side; or, without one, by nested cross-validation.

    `cross_validate` asks for that many folds of the training side even where there is a test side.
    A corpus's first experiment gives the folds and the first seed for all.
    """
    by_corpus: dict[str, list[Outcome]] = {}
    for experiment in experiments:
        by_corpus.setdefault(experiment.corpus, []).append(Outcome(experiment))
    # Read first, so that a wrong file is found before hours of work.
    data = {name: own[0].experiment.config.read_splits() for name, own in by_corpus.items()}
    for library in _SOLVER_LIBRARIES:
        import_module(library)
    for name, outcomes in by_corpus.items():
        splits, config = data.pop(name), outcomes[0].experiment.config
        labels, train = labelled(splits, config)
        test, run = splits.test, config.run
        for seed in range(run.seed, run.seed + seeds):
            trial = _Trial(
                outcomes, train.tagged(), labels, executor, scoring, run.folds, seed, clock
            )
            if test is None or cross_validate:
                trial.cross_validate(cross_validate or run.folds)
            else:
                trial.test(test)
    return [outcome for outcomes in by_corpus.values() for outcome in outcomes]


@dataclass(frozen=True)
class _Trial:
    """Every method of one corpus, with one seed."""

    outcomes: Sequence[Outcome]
    train: Corpus
    labels: LabelSpace
    executor: Executor
    scoring: Scoring
    n_folds: int
    seed: int
    clock: Callable[[], float]

    def test(self, test: Corpus) -> None:
        for outcome, answer in zip(
            self.outcomes, self._answers(self.train, test.tagged()), strict=True
        ):
            evaluation = Evaluation.of(
                answer.found, self.labels, test, trained=self.train.label_names
            )
            self._record(outcome, evaluation, answer.are_probabilities)

    def cross_validate(self, n_folds: int) -> None:
        """Features and tuning are redone without each fold, and the predictions are pooled."""
        train, labels = self.train, self.train.label_names
        folds = assign_folds(train.label_matrix(labels), train.groups(), n_folds, self.seed)
        by_fold = []
        for fold in range(n_folds):
            rest, held_out = (
                train.subset(np.flatnonzero(x)) for x in (folds != fold, folds == fold)
            )
            by_fold.append(list(self._answers(rest, held_out, f", fold {fold + 1} of {n_folds}")))
        rows = [np.flatnonzero(folds == fold) for fold in range(n_folds)]
        for outcome, answers in zip(self.outcomes, zip(*by_fold, strict=True), strict=True):
            found = Decisions.assembled([answer.found for answer in answers], rows)
            evaluation = Evaluation.of(found, self.labels, train, "out-of-fold")
            self._record(outcome, evaluation, answers[0].are_probabilities)

    def _answers(self, train: Corpus, test: Corpus, where: str = "") -> Iterator[_Answer]:
        """Yield each method's decisions."""
        configs = [outcome.experiment.config for outcome in self.outcomes]
        prepared: dict[FeatureOptions, CrossValidation] = {}
        for outcome in self.outcomes:
            corpus, method, config = outcome.experiment
            log.info("%s on %s, seed %d%s", method, corpus, self.seed, where)
            if (options := config.features) not in prepared:
                recipes = [other.recipe for other in configs if other.features == options]
                data = prepare(
                    train,
                    self.labels,
                    recipes,
                    options,
                    self.executor,
                    n_folds=self.n_folds,
                    seed=self.seed,
                )
                prepared[options] = CrossValidation(
                    data, self.executor, self.seed, SharedWork(self.clock)
                )
            folds = prepared[options]
            fitted, seconds = folds.shared_work.timed(partial(fit_classifier, config.recipe, folds))
            outcome.diagnostics.append(fitted.diagnostics)
            outcome.seconds.append(seconds)
            model = assemble_model(config.recipe, fitted, folds.data, train)
            workers = ExecutorWorkers(self.executor)
            found = model.decide(test.documents, width=self.scoring.width, workers=workers)
            yield _Answer(found, model.classifier.combiner.gives_probabilities)

    def _record(self, outcome: Outcome, evaluation: Evaluation, probabilities: bool) -> None:
        labels = self.train.label_names
        counts = dict(zip(labels, self.train.label_matrix(labels).getnnz(axis=0), strict=True))
        outcome.evaluations.append(evaluation)
        outcome.figures.append(
            self.scoring.figures(evaluation, counts, probabilities=probabilities)
        )
