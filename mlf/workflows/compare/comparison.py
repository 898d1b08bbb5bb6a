"""Runs several methods on the same documents, folds and features."""

import logging
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from mlf.arrays import Floats, Ints
from mlf.data import Corpus, assign_folds
from mlf.data.parts import from_arrays, to_arrays
from mlf.ensemble.decisions import DEFAULT_WIDTH, Decisions
from mlf.ensemble.rule_fitting import known_metrics
from mlf.errors import ConfigError
from mlf.features.options import FeatureOptions
from mlf.io.scores import read_scores
from mlf.learners.estimator import Estimator
from mlf.metrics import target_score
from mlf.options import Input, named_inputs
from mlf.parallel import Cache, Executor, digest_of
from mlf.parallel.digest import digest_of_inputs
from mlf.training.config.config import Config
from mlf.training.cross_validation import CrossValidation, SharedWork
from mlf.training.evaluation.evaluation import Evaluation
from mlf.training.evaluation.external import are_probabilities, evaluate_external
from mlf.training.evaluation.scoring import Frequencies, Scoring, evaluate, log_overlap
from mlf.training.fitting import fit
from mlf.training.partition import Partition, gather
from mlf.training.training_set import prepare

log = logging.getLogger(__name__)

# Learners import these on first use, which would count among the seconds of the first row.
_SOLVER_LIBRARIES = ("scipy.optimize", "scipy.special")


class Experiment(NamedTuple):
    """One row of a comparison. Experiments of one corpus read the same files in the same way."""

    corpus: str
    method: str
    config: Config
    # The file of an external tool's output, which then replaces the config's method.
    predictions: str | None = None
    # Whether it is left out on a corpus of numeric features.
    needs_words: bool = False
    # The name of the sweep that it belongs to, if any, and its values of the swept options.
    sweep: str = ""
    parameters: Mapping[str, Any] = {}
    # Whether it stands for the best of the sweep's rows, which come before it.
    is_best: bool = False

    @property
    def inputs(self) -> list[Input]:
        return [*self.config.inputs, *named_inputs("predictions", self.predictions, None)]


@dataclass
class Outcome:
    """An experiment's results at one training size."""

    experiment: Experiment
    # The size that was asked for. None means all training documents.
    train_size: int | None = None
    # The number of training documents. None for an external tool.
    n_train: int | None = None
    # One for each seed.
    evaluations: list[Evaluation] = field(default_factory=list)
    metrics: list[dict[str, float]] = field(default_factory=list)
    # One for each seed and outer fold: what tuning chose, and the seconds, shared work included.
    diagnostics: list[Mapping[str, Any]] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)


class _FitResult(NamedTuple):
    """What one fit predicts for the documents that it is scored on. The cache can hold it."""

    # The arrays of `Decisions`, for each number of candidates that the metrics need.
    decisions: Sequence[tuple[Ints, Floats, Floats]]
    are_probabilities: bool
    diagnostics: Mapping[str, Any]
    seconds: float
    # The metrics on dev or out of fold, if the best of a sweep is chosen by them.
    validation: Mapping[str, float]


def run_comparison(
    experiments: Sequence[Experiment],
    executor: Executor,
    scoring: Scoring,
    *,
    seeds: int = 1,
    cross_validate: int | None = None,
    train_sizes: Sequence[int | None] = (None,),
    finished: Cache | None = None,
    clock: Callable[[], float] = time.perf_counter,
) -> list[Outcome]:
    """Score on each corpus's test split or, if it has none, by nested cross-validation.

    `cross_validate` asks for that many outer folds even if there is a test split. A corpus's first
    experiment gives the folds and the first seed for all. Each fit's result is stored in
    `finished`, where a later call finds it.
    """
    by_corpus: dict[str, list[Experiment]] = {}
    for experiment in experiments:
        by_corpus.setdefault(experiment.corpus, []).append(experiment)
    # Read everything first, so that a wrong file is found before hours of work.
    data = {name: _read(rows[0].config, cross_validate) for name, rows in by_corpus.items()}
    external = [_external(e, data[e.corpus], scoring, seeds) for e in experiments if e.predictions]
    for library in _SOLVER_LIBRARIES:
        import_module(library)

    outcomes: list[Outcome] = []
    for name, rows in by_corpus.items():
        splits = data.pop(name)
        run = rows[0].config.run
        if any(document.features is not None for document in splits.train.documents[:1]):
            rows = [experiment for experiment in rows if not experiment.needs_words]
        for size in _possible_sizes(train_sizes, name, splits, cross_validate or run.folds):
            at_size = [Outcome(row, size) for row in rows if not row.predictions]
            for seed in range(run.seed, run.seed + seeds):
                trial = _Trial(at_size, splits, executor, scoring, run.folds, seed, finished, clock)
                trial.run(size, cross_validate or run.folds)
            outcomes += at_size
        outcomes += [outcome for outcome in external if outcome.experiment.corpus == name]
    return outcomes


def _read(config: Config, cross_validate: int | None) -> Partition:
    splits = gather(config.read_splits(), config)
    if splits.test and not cross_validate:
        log_overlap(splits.train, splits.test, logging.WARNING)
    return splits._replace(test=None) if cross_validate else splits


def _possible_sizes(
    sizes: Sequence[int | None], name: str, splits: Partition, n_folds: int
) -> list[int | None]:
    """Return the distinct sizes in ascending order, with None for any that the corpus lacks."""
    available = len(splits.train) if splits.test else len(splits.train) * (n_folds - 1) // n_folds
    if beyond := [size for size in sizes if size and size > available]:
        log.warning(
            "%s has only %d documents to train on, so the size %d is replaced by all of them",
            *(name, available, beyond[0]),
        )
    distinct = {size if size and size < available else None for size in sizes}
    return sorted(distinct, key=lambda size: size or available)


def _external(experiment: Experiment, splits: Partition, scoring: Scoring, seeds: int) -> Outcome:
    """Score an external tool's predictions."""
    assert experiment.predictions
    score_labels = experiment.config.run.score_labels
    rows = read_scores(experiment.predictions, score_labels, splits.read_options, splits.labels)
    trained = Frequencies.of(splits.train)
    evaluation = evaluate_external(splits.test or splits.train, rows, splits.labels, trained.labels)
    metrics = scoring.metrics(evaluation, trained, probabilities=are_probabilities(rows))
    return Outcome(experiment, None, None, [evaluation] * seeds, [metrics])


def _best_of(sweep: Sequence[tuple[Experiment, _FitResult]], config: Config) -> _FitResult:
    """Return the result that validates best on the config's target. The first wins a tie."""
    row, best = max(sweep, key=lambda pair: target_score(pair[1].validation, config.run.target))
    seconds = sum(result.seconds for _, result in sweep)
    return best._replace(diagnostics={"chosen": row.parameters}, seconds=seconds)


@dataclass(frozen=True)
class _Trial:
    """Every method on one corpus, with one seed."""

    outcomes: Sequence[Outcome]
    splits: Partition
    executor: Executor
    scoring: Scoring
    n_folds: int
    seed: int
    finished: Cache | None
    clock: Callable[[], float]

    def run(self, size: int | None, n_outer_folds: int) -> None:
        """Add to each outcome. Without a test split, the outer folds' predictions are pooled."""
        train, test = self.splits.train, self.splits.test
        if test:
            scored = [np.arange(len(test.tagged()))]
            fits = [(self._sample(np.arange(len(train)), size), test.tagged(), "")]
        else:
            labels = train.label_matrix(train.label_names)
            folds = assign_folds(labels, train.groups(), n_outer_folds, self.seed)
            scored = [np.flatnonzero(folds == fold) for fold in range(n_outer_folds)]
            fits = [
                (
                    self._sample(np.flatnonzero(folds != fold), size),
                    train.subset(rows),
                    f", fold {fold + 1} of {n_outer_folds}",
                )
                for fold, rows in enumerate(scored)
            ]
        by_fit = [self._results(*fit) for fit in fits]
        for outcome, results in zip(self.outcomes, zip(*by_fit, strict=True), strict=True):
            outcome.n_train = len(fits[0][0])
            self._record(outcome, results, scored)

    @cached_property
    def _widths(self) -> list[int]:
        """The numbers of candidates for each document that the metrics need."""
        n_scored = len(self.splits.test or self.splits.train)
        return [DEFAULT_WIDTH, *self.scoring.deeper_widths(n_scored, len(self.splits.labels))]

    def _sample(self, rows: Ints, size: int | None) -> Corpus:
        """Draw `size` of these training documents. For one seed, the samples are nested."""
        if size is None and len(rows) == len(self.splits.train):
            return self.splits.train
        drawn = np.random.default_rng(self.seed).permutation(rows)[:size]
        return self.splits.train.subset(np.sort(drawn))

    def _results(self, train: Corpus, test: Corpus, which_fold: str) -> list[_FitResult]:
        """Return a result for each outcome. Features are computed only if a fit needs them."""
        prepare_once = cache(partial(self._prepare, train))
        digest = self.finished and self._digest(train, test)
        picked = {
            outcome.experiment.sweep for outcome in self.outcomes if outcome.experiment.is_best
        }
        done: list[tuple[Experiment, _FitResult]] = []
        for outcome in self.outcomes:
            row = outcome.experiment
            size = f", {outcome.train_size} documents" if outcome.train_size else ""
            title = f"{row.method} on {row.corpus}{size}, seed {self.seed}{which_fold}"
            validate = row.sweep in picked
            key = digest_of("result", digest, row.config.recipe, row.config.features, validate)
            # An estimator's code may have changed since the last call.
            has_estimator = any(isinstance(x, Estimator) for x in row.config.recipe.named_learners)
            finished = None if has_estimator else self.finished
            if row.is_best:
                result = _best_of([x for x in done if x[0].sweep == row.sweep], row.config)
            elif finished and (stored := finished.get(key)):
                log.info("%s: taken from the cache", title)
                result = _FitResult(*from_arrays(stored))
            else:
                log.info("%s", title)
                result = self._fit(row.config, prepare_once(row.config.features), test, validate)
                if finished:
                    finished.put(key, to_arrays(result))
            done.append((row, result))
        return [result for _, result in done]

    def _digest(self, train: Corpus, test: Corpus) -> str:
        # The documents are hashed as well as their files, since labels may lie in another file.
        splits = self.splits._asdict() | {"train": train, "test": test}
        data = {role: split.digest for role, split in splits.items() if isinstance(split, Corpus)}
        files = digest_of_inputs(x for row in self.outcomes for x in row.experiment.config.inputs)
        return digest_of(data, files, self.splits.labels, self.n_folds, self.seed, self._widths)

    def _prepare(self, train: Corpus, options: FeatureOptions) -> CrossValidation:
        if not train.label_names:
            raise ConfigError(
                f"none of the {len(train)} sampled documents has a label; use a larger --train-size"
            )
        configs = (outcome.experiment.config for outcome in self.outcomes)
        data = prepare(
            self.splits._replace(train=train),
            [config.recipe for config in configs if config.features == options],
            options,
            self.executor,
            n_folds=self.n_folds,
            seed=self.seed,
        )
        return CrossValidation(data, self.executor, self.seed, SharedWork(self.clock))

    def _fit(self, config: Config, cv: CrossValidation, test: Corpus, validate: bool) -> _FitResult:
        dev = self.splits.dev
        fitted, seconds = cv.shared_work.timed(
            partial(fit, config.recipe, cv, dev=dev, cross_fit=validate and not dev)
        )
        validation: Mapping[str, float] = {}
        if validate and dev:
            validation = evaluate(fitted.pipeline, dev).metrics
        elif validate and fitted.decisions:
            validation = known_metrics(fitted.decisions, cv.data.truth)
        decide = partial(fitted.pipeline.decide, test.documents, executor=self.executor)
        decisions = [decide(width=width) for width in self._widths]
        return _FitResult(
            [(each.labels, each.scores, each.thresholds) for each in decisions],
            fitted.classifier.combiner.gives_probabilities,
            fitted.diagnostics,
            seconds,
            validation,
        )

    def _record(
        self, outcome: Outcome, results: Sequence[_FitResult], rows: Sequence[Ints]
    ) -> None:
        train, test = self.splits.train, self.splits.test

        def evaluated(n: int) -> Evaluation:
            by_fold = [Decisions(*result.decisions[n]) for result in results]
            return Evaluation.of(
                Decisions.assembled(by_fold, rows),
                self.splits.labels,
                test or train,
                "test" if test else "out-of-fold",
                train.label_names,
            )

        outcome.evaluations.append(evaluation := evaluated(0))
        outcome.metrics.append(
            self.scoring.metrics(
                evaluation,
                Frequencies.of(train),
                probabilities=results[0].are_probabilities,
                deeper={width: partial(evaluated, n) for n, width in enumerate(self._widths) if n},
            )
        )
        outcome.diagnostics += [result.diagnostics for result in results]
        outcome.seconds += [result.seconds for result in results]
