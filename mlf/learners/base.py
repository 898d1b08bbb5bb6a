"""The interface of a learner."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, ClassVar, Protocol, Self, TypeVar

import numpy as np

from mlf.arrays import Floats, Ints, Sparse, Target, chunks
from mlf.errors import DataError
from mlf.learners.data import Dataset, Sample
from mlf.learners.scorers import Scorer
from mlf.options import option

AnyLearner = TypeVar("AnyLearner", bound="Learner")


class Search(Protocol):
    """Cross-validation on the training documents, which `Learner.tune` uses."""

    @property
    def data(self) -> Dataset: ...

    @property
    def target(self) -> Target: ...

    def trials(self, candidates: Sequence["Learner"], n_folds: int) -> tuple[Sparse, list[Sparse]]:
        """Return the truth of the first `n_folds` folds, and each candidate's predictions."""

    def best(self, candidates: Sequence[AnyLearner], n_folds: int) -> AnyLearner:
        """Return the candidate that scores best on the target. The first wins a tie."""

    def tuned(self, learner: AnyLearner) -> AnyLearner:
        """Return `learner.tune(self)`, which is computed only once."""


@dataclass(frozen=True, kw_only=True)
class Learner(ABC):
    """A way to fit a scorer. The fields are its options, and its methods are pure functions."""

    name: ClassVar[str]
    # The most labels in one task. None means that all labels are fitted jointly.
    block_size: ClassVar[int | None] = 16
    # Whether `fit_folds` is cheaper than a `fit` for each fold.
    shares_folds: ClassVar[bool] = False
    # Whether its scorers are parts, which a run and the cache can hold.
    can_be_saved: ClassVar[bool] = True

    view: str = option("terms", "The feature set to learn from.")

    @property
    def runs_in_threads(self) -> bool:
        """Whether fitting releases the GIL and has no global state. If not, processes run it."""
        return True

    @abstractmethod
    def fit(self, sample: Sample, labels: Ints, seed: int) -> Scorer:
        """Fit B labels. A label on no document, or on all, is never or always predicted."""

    def fit_folds(
        self, data: Dataset, labels: Ints, folds: Sequence[int], seed: int
    ) -> list[Scorer]:
        """Return a scorer without each of `folds`. A label is fitted where its truth is known."""
        scorers = []
        for fold in folds:
            parts = [self.fit(*part, seed) for part in data.without(fold).known_parts(labels)]
            scorers.append(
                parts[0].joined(parts, np.arange(len(labels))) if len(parts) > 1 else parts[0]
            )
        return scorers

    def fit_pairs(
        self, data: Dataset, labels: Ints, negatives: Sparse, pairs: Sparse, seed: int
    ) -> tuple[Scorer, Floats]:
        """Return the fit on all documents, and the out-of-fold score of each of `pairs` (B, M).

        A learner may use only the `negatives` (B, M) in place of all negative documents. Bit f
        of a value there marks a negative of fit number f.
        """
        *by_fold, whole = self.fit_folds(data, labels, range(data.n_folds + 1), seed)
        columns = pairs.tocoo().row
        scores = np.empty(pairs.nnz, np.float32)
        for fold, scorer in enumerate(by_fold):
            entries = np.flatnonzero(data.folds[pairs.indices] == fold)
            entries = entries[np.argsort(pairs.indices[entries])]
            for batch in (entries[chunk] for chunk in chunks(len(entries), len(labels) // 50 + 1)):
                rows, positions = np.unique(pairs.indices[batch], return_inverse=True)
                scores[batch] = scorer.score(data.held_out(fold, rows))[positions, columns[batch]]
        return whole, scores

    @classmethod
    def fit_path(
        cls, candidates: Sequence[Self], sample: Sample, labels: Ints, seed: int
    ) -> Iterator[Scorer]:
        """Fit each candidate of a grid in turn."""
        return (candidate.fit(sample, labels, seed) for candidate in candidates)

    def tune(self, search: Search) -> Self:
        """Return a copy in which every option that was None has a value."""
        return self

    def require_known_labels(self, data: Dataset) -> None:
        """Refuse unknown labels, for a learner that needs each document's whole label set."""
        if data.whole.exceptions is not None:
            raise DataError(
                f"{self.name} learns whole label sets, but some documents have unknown labels; "
                "use another method, such as the default, or remove those documents"
            )

    def grid(self, **values: Sequence[Any]) -> list[Self]:
        """Return a copy for each combination of `values`, of the options that are None."""
        unset = {name: each for name, each in values.items() if getattr(self, name, "") is None}
        return [
            replace(self, **dict(zip(unset, combination, strict=True)))
            for combination in product(*unset.values())
        ]


@dataclass(frozen=True, kw_only=True)
class PathLearner(Learner):
    """A learner that warm-starts each candidate of a grid from the one before."""

    def fit(self, sample: Sample, labels: Ints, seed: int) -> Scorer:
        return next(self.fit_path([self], sample, labels, seed))

    @classmethod
    @abstractmethod
    def fit_path(
        cls, candidates: Sequence[Self], sample: Sample, labels: Ints, seed: int
    ) -> Iterator[Scorer]: ...


@dataclass(frozen=True, kw_only=True)
class FoldLearner(Learner):
    """A learner that fits all folds together, for less than the cost of separate fits."""

    shares_folds = True

    def fit(self, sample: Sample, labels: Ints, seed: int) -> Scorer:
        no_folds = Dataset(sample, np.zeros(sample.features.shape[0], int), 0)
        return self.fit_folds(no_folds, labels, [0], seed)[0]

    @abstractmethod
    def fit_folds(
        self, data: Dataset, labels: Ints, folds: Sequence[int], seed: int
    ) -> list[Scorer]: ...
