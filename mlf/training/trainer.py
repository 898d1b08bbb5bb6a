"""Fits and tunes learners on one corpus and one set of folds, doing no work twice."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import numpy as np
from scipy.sparse import csr_matrix

from mlf.arrays import Ints, Matrix, Sparse, Target
from mlf.execution import Executor, Shared, digest_of
from mlf.learners.base import AnyLearner, Learner
from mlf.learners.data import Dataset, Sample
from mlf.metrics import nine_metrics, target_score
from mlf.model.scorers import Scorer
from mlf.parts import from_arrays
from mlf.training.memoization import Memo
from mlf.training.units import Fit, Trial, label_blocks, run_fit, run_trial

log = logging.getLogger(__name__)


class Trainer:
    """`view(name)` gives a view's matrix. `truth` is (M, K), and `folds` (M,) counts from 0."""

    def __init__(
        self,
        view: Callable[[str], Shared[Matrix]],
        truth: Sparse,
        folds: Ints,
        seed: int,
        executor: Executor,
    ) -> None:
        self.view = view
        self.truth = truth
        self.folds = folds
        self.n_folds = int(folds.max()) + 1
        self.seed = seed
        self.executor = executor
        self._datasets: dict[str, Shared[Dataset]] = {}
        self.memo = Memo()

    def tuned(self, learner: AnyLearner, target: Target) -> AnyLearner:
        """Return `learner` with its open options chosen by cross-validation."""
        search = _Search(self, learner.view, target)
        return cast(AnyLearner, self._once(("tune", learner, target), lambda: learner.tune(search)))

    def fit(self, learner: Learner) -> Scorer:
        """Fit a tuned learner on all documents."""
        if learner.shares_folds:
            return self.fit_folds(learner)[-1]
        return self._fit(learner, [(self.n_folds,)])[0]

    def fit_folds(self, learner: Learner) -> list[Scorer]:
        """Return a scorer that has not seen fold f at index f, and the whole fit last."""
        if learner.shares_folds:
            return self._fit(learner, [tuple(range(self.n_folds + 1))])
        return [*self._fit(learner, [(fold,) for fold in range(self.n_folds)]), self.fit(learner)]

    def trials(self, candidates: Sequence[Learner], n_folds: int) -> tuple[Sparse, list[Sparse]]:
        """Return the truth of the first folds, and each candidate's predictions of it."""
        first, folds = candidates[0], range(min(n_folds, self.n_folds))
        rows = [np.flatnonzero(self.folds == fold) for fold in folds]
        starts = np.cumsum([0, *map(len, rows)])
        units = [
            Trial(tuple(candidates), labels, fold, self.seed)
            for fold in folds
            for labels in label_blocks(self._counts, first.block_size)
        ]

        def predictions() -> list[Sparse]:
            results = self._run(run_trial, first, units, f"Tuning {first.name}")
            shifts = [np.array([[starts[unit.fold]], [0]]) for unit in units]
            matrices = []
            for n in range(len(candidates)):
                pairs = np.hstack([r[str(n)] + s for r, s in zip(results, shifts, strict=True)])
                entries = np.ones(pairs.shape[1], bool), tuple(pairs)
                matrices.append(csr_matrix(entries, shape=(starts[-1], self.truth.shape[1])))
            return matrices

        return self.truth[np.concatenate(rows)], self._once(units, predictions)

    def dataset(self, view: str) -> Shared[Dataset]:
        if view not in self._datasets:
            matrix = self.view(view)
            data = Dataset(Sample(matrix.value, self._positives), self.folds, self.n_folds)
            self._datasets[view] = Shared(data, digest_of(matrix.digest, self.truth, self.folds))
        return self._datasets[view]

    def _fit(self, learner: Learner, groups: list[tuple[int, ...]]) -> list[Scorer]:
        """Fit each group of folds on each block of labels, and join the blocks."""
        blocks = label_blocks(self._counts, learner.block_size)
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

    def _run(self, function: Any, learner: Learner, units: Sequence[Any], title: str) -> list[Any]:
        data, threads = self.dataset(learner.view), learner.runs_in_threads
        return self.executor.run(function, data, units, title=title, threads=threads)

    def _once(self, what: object, compute: Callable[[], Any]) -> Any:
        return self.memo.get(digest_of(what), compute)

    @cached_property
    def _positives(self) -> Sparse:
        return self.truth.T.tocsr()

    @cached_property
    def _counts(self) -> Ints:
        return np.diff(self._positives.indptr)


@dataclass(frozen=True)
class _Search:
    trainer: Trainer
    view: str
    target: Target

    @property
    def data(self) -> Dataset:
        return self.trainer.dataset(self.view).value

    def trials(self, candidates: Sequence[Learner], n_folds: int) -> tuple[Sparse, list[Sparse]]:
        return self.trainer.trials(candidates, n_folds)

    def best(self, candidates: Sequence[AnyLearner], n_folds: int) -> AnyLearner:
        if len(candidates) == 1:
            return candidates[0]
        truth, predictions = self.trials(candidates, n_folds)
        scores = [target_score(nine_metrics(truth, each), self.target) for each in predictions]
        return candidates[int(np.argmax(scores))]

    def tuned(self, learner: AnyLearner) -> AnyLearner:
        return self.trainer.tuned(learner, self.target)
