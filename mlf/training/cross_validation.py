"""Fits and tunes learners on one corpus and one set of folds, doing no work twice."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from scipy.sparse import csr_matrix

from mlf.arrays import Floats, Sparse, Target
from mlf.combine.base import Combination
from mlf.data.score_table import ScoreTable
from mlf.execution import Executor, Shared, digest_of
from mlf.learners.base import AnyLearner, Learner
from mlf.learners.data import Dataset
from mlf.metrics import nine_metrics, target_score
from mlf.model.bases import Base
from mlf.model.scorers import Scorer
from mlf.parts import from_arrays
from mlf.training.held_out import FoldModels, score_held_out, tabulate_retrieved
from mlf.training.retrieval import Retrieved, retrieve
from mlf.training.shared_work import SharedWork
from mlf.training.training_set import TrainingSet
from mlf.training.units import Fit, Trial, label_blocks, run_fit, run_pair_fit, run_trial

_PAIRS_PER_UNIT = 100_000


class CrossValidation:
    def __init__(
        self,
        data: TrainingSet,
        executor: Executor,
        seed: int,
        shared_work: SharedWork | None = None,
    ) -> None:
        self.data = data
        self.executor = executor
        self.seed = seed
        self.shared_work = shared_work or SharedWork()

    def tuned(self, learner: AnyLearner, target: Target) -> AnyLearner:
        """Return `learner` with its open options chosen."""
        search = _Search(self, learner.view, target)
        return cast(AnyLearner, self._once(("tune", learner, target), lambda: learner.tune(search)))

    def retrieved(self, views: tuple[str, ...], method: Combination) -> Retrieved | None:
        what = "retrieve", views, method.retrieval(), method.width(self.data.truth)
        return self._once(what, lambda: retrieve(self.data, views, method, self.executor))

    def fit(self, learner: Learner, retrieved: Retrieved | None = None) -> Base:
        """Fit a tuned learner on all documents."""
        if retrieved:
            return Base(learner.name, learner.view, self._fit_pairs(learner, retrieved)[0])
        whole: list[tuple[int, ...]] = [(self.data.n_folds,)]
        scorers = self._fit(learner, self._at_once() if learner.shares_folds else whole)
        return Base(learner.name, learner.view, scorers[-1])

    def fit_folds(self, learner: Learner) -> list[Base]:
        """Return at index f a model that has not seen fold f."""
        in_turn: list[tuple[int, ...]] = [(fold,) for fold in range(self.data.n_folds)]
        scorers = self._fit(learner, self._at_once() if learner.shares_folds else in_turn)
        return [Base(learner.name, learner.view, each) for each in scorers[: self.data.n_folds]]

    def held_out_table(
        self,
        learners: Sequence[Learner],
        views: Sequence[str],
        width: int,
        retrieved: Retrieved | None,
    ) -> ScoreTable:
        data = self.data
        if retrieved:
            scores = [self._fit_pairs(learner, retrieved)[1] for learner in learners]
            features, candidates = data.features(views), retrieved.candidates
            return tabulate_retrieved(
                features, candidates, scores, data.truth, width, self.executor
            )
        by_fold = list(zip(*map(self.fit_folds, learners), strict=True))
        inputs = [data.matrices[view].digest for view in views], data.truth, data.folds
        digest = digest_of(inputs, list(map(repr, learners)), self.seed)
        models = FoldModels(data.features(views), by_fold, len(data.labels))
        return score_held_out(Shared(models, digest), data.folds, width, self.executor)

    def trials(self, candidates: Sequence[Learner], n_folds: int) -> tuple[Sparse, list[Sparse]]:
        """Return the truth of the first folds, and each candidate's predictions of it."""
        first, folds = candidates[0], range(min(n_folds, self.data.n_folds))
        rows = [np.flatnonzero(self.data.folds == fold) for fold in folds]
        truth = self.data.truth.take(np.concatenate(rows))
        starts = np.cumsum([0, *map(len, rows)])
        units = [
            Trial(tuple(candidates), labels, fold, self.seed)
            for fold in folds
            for labels in label_blocks(self.data.truth.counts, first.block_size)
        ]

        def predictions() -> list[Sparse]:
            results = self._run(run_trial, first, units, f"Tuning {first.name}")
            shifts = [np.array([[starts[unit.fold]], [0]]) for unit in units]
            matrices = []
            for n in range(len(candidates)):
                pairs = np.hstack([r[str(n)] + s for r, s in zip(results, shifts, strict=True)])
                entries = np.ones(pairs.shape[1], bool), tuple(pairs)
                matrices.append(csr_matrix(entries, shape=(starts[-1], len(self.data.labels))))
            return list(map(truth.known_of, matrices))

        return truth.yes, self._once(units, predictions)

    def _at_once(self) -> list[tuple[int, ...]]:
        return [tuple(range(self.data.n_folds + 1))]

    def _fit(self, learner: Learner, groups: list[tuple[int, ...]]) -> list[Scorer]:
        """Fit each group of folds on each block of labels, and join the blocks."""
        blocks = label_blocks(self.data.truth.counts, learner.block_size)
        order = np.argsort(np.concatenate(blocks))

        def scorers() -> list[Scorer]:
            units = [
                Fit(learner, labels, folds, self.seed) for folds in groups for labels in blocks
            ]
            title = f"Fitting {learner.name} on {learner.view}"
            fitted = list(map(from_arrays, self._run(run_fit, learner, units, title)))
            by_fold = [
                parts
                for start in range(0, len(units), len(blocks))
                for parts in zip(*fitted[start : start + len(blocks)], strict=True)
            ]
            return self.executor.map(
                lambda parts: parts[0].joined(parts, order), by_fold, threads=True
            )

        return cast(list[Scorer], self._once(("fit", learner, groups), scorers))

    def _fit_pairs(self, learner: Learner, retrieved: Retrieved) -> tuple[Scorer, Floats]:
        """Return the fit on all documents, and the candidates' held-out scores (M, C)."""
        data, pairs = self.data.dataset(learner.view), retrieved.pairs
        # Blocks follow the work, since each call costs a pass over the features' tables.
        per_block = max(1, _PAIRS_PER_UNIT * len(self.data.labels) // pairs.nnz)
        blocks = label_blocks(self.data.truth.counts, learner.block_size and per_block)

        def fitted() -> tuple[Scorer, Floats]:
            value = data.value, retrieved.negatives, pairs
            shared = Shared(value, digest_of(data.digest, retrieved.digest))
            units = [Fit(learner, labels, (), self.seed) for labels in blocks]
            title, threads = f"Fitting {learner.name} on {learner.view}", learner.runs_in_threads
            results = self.executor.run(run_pair_fit, shared, units, title=title, threads=threads)
            scorers, scores = zip(*map(from_arrays, results), strict=True)
            column = np.empty(pairs.nnz, np.float32)
            for labels, own in zip(blocks, scores, strict=True):
                column[pairs[labels].data - 1] = own
            scorer = scorers[0].joined(scorers, np.argsort(np.concatenate(blocks)))
            return scorer, column.reshape(pairs.shape[1], -1)

        return self._once(("pairs", learner, retrieved.digest), fitted)

    def _run(self, function: Any, learner: Learner, units: Sequence[Any], title: str) -> list[Any]:
        data, threads = self.data.dataset(learner.view), learner.runs_in_threads
        return self.executor.run(function, data, units, title=title, threads=threads)

    def _once(self, what: object, compute: Callable[[], Any]) -> Any:
        return self.shared_work.get(digest_of(what), compute)


@dataclass(frozen=True)
class _Search:
    folds: CrossValidation
    view: str
    target: Target

    @property
    def data(self) -> Dataset:
        return self.folds.data.dataset(self.view).value

    def trials(self, candidates: Sequence[Learner], n_folds: int) -> tuple[Sparse, list[Sparse]]:
        return self.folds.trials(candidates, n_folds)

    def best(self, candidates: Sequence[AnyLearner], n_folds: int) -> AnyLearner:
        if len(candidates) == 1:
            return candidates[0]
        truth, predictions = self.trials(candidates, n_folds)
        scores = [target_score(nine_metrics(truth, each), self.target) for each in predictions]
        return candidates[int(np.argmax(scores))]

    def tuned(self, learner: AnyLearner) -> AnyLearner:
        return self.folds.tuned(learner, self.target)
