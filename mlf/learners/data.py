"""What a learner is given."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from scipy.sparse import csr_matrix

from mlf.arrays import Bools, Ints, Matrix, Sparse

Value = TypeVar("Value")


@dataclass(frozen=True, eq=False)
class Sample:
    """The M documents of one fit."""

    features: Matrix
    # (K, M): each label's documents.
    positives: Sparse
    _remembered: dict[Hashable, Any] = field(default_factory=dict, repr=False)

    def __reduce__(self) -> tuple[Any, ...]:
        """Send a worker the data alone: what is remembered is large, and may hold pointers."""
        return Sample, (self.features, self.positives)

    def truth(self, labels: Ints) -> Bools:
        """Return (B, M)."""
        return self.positives[labels].toarray()

    def remember(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Keep what all labels share, such as the matrix in a solver's own form."""
        if key not in self._remembered:
            self._remembered[key] = compute()
        return self._remembered[key]

    @cached_property
    def sparse(self) -> Sparse:
        return csr_matrix(self.features)


@dataclass(frozen=True, eq=False)
class Dataset:
    """All training documents in one view, and their folds.

    Fit number f < `n_folds` leaves fold f out. Fit number `n_folds` leaves out nothing.
    """

    whole: Sample
    folds: Ints
    n_folds: int
    _latest: dict[int, Sample] = field(default_factory=dict, repr=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return Dataset, (self.whole, self.folds, self.n_folds)

    def without(self, fold: int) -> Sample:
        if fold == self.n_folds:
            return self.whole
        # Units come fold by fold, so one copy of the matrix is enough.
        if (sample := self._latest.get(fold)) is None:
            rows = np.flatnonzero(self.folds != fold)
            sample = Sample(self.whole.features[rows], self.whole.positives[:, rows])
            self._latest.clear()
            self._latest[fold] = sample
        return sample

    def held_out(self, fold: int) -> Matrix:
        return self.whole.features[np.flatnonzero(self.folds == fold)]
