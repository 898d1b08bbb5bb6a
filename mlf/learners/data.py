"""What a learner is given."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from scipy.sparse import csr_matrix

from mlf.arrays import Bools, Ints, Matrix, Sparse
from mlf.data.fold_vocabulary import FoldVocabulary
from mlf.data.truth import Truth

Value = TypeVar("Value")


@dataclass(frozen=True, eq=False)
class Sample:
    """The M documents of one fit."""

    features: Matrix
    # (K, M): each label's documents.
    positives: Sparse
    # None if every pair is known. Else pair (k, i) is unknown where `exceptions` (K, M) differs
    # from `open_rows[i]`.
    exceptions: Sparse | None = None
    open_rows: Bools | None = None
    _remembered: dict[Hashable, Any] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, features: Matrix, truth: Truth) -> "Sample":
        unknown = (truth.exceptions.T.tocsr(), truth.open_rows) if truth.n_unknown else (None, None)
        return cls(features, truth.yes.T.tocsr(), *unknown)

    def __reduce__(self) -> tuple[Any, ...]:
        """Send a worker the data alone: what is remembered is large, and may hold pointers."""
        return Sample, (self.features, self.positives, self.exceptions, self.open_rows)

    def truth(self, labels: Ints) -> Bools:
        """Return (B, M)."""
        return self.positives[labels].toarray()

    def known(self, labels: Ints, rows: Ints | slice = slice(None)) -> Bools:
        """Return (B, M), or its columns `rows`."""
        assert self.exceptions is not None
        assert self.open_rows is not None
        return self.exceptions[labels][:, rows].toarray() == self.open_rows[rows]

    @cached_property
    def are_tagged(self) -> Bools:
        """(M,): the documents of which any label is known."""
        if self.exceptions is None or self.open_rows is None:
            return np.ones(self.features.shape[0], bool)
        return ~self.open_rows | (self.exceptions.getnnz(axis=0) > 0)

    def take(self, rows: Ints) -> "Sample":
        if self.exceptions is None or self.open_rows is None:
            return Sample(self.features[rows], self.positives[:, rows])
        unknown = self.exceptions[:, rows], self.open_rows[rows]
        return Sample(self.features[rows], self.positives[:, rows], *unknown)

    def known_parts(self, labels: Ints) -> Iterator[tuple["Sample", Ints]]:
        """Yield the labels in their order, each with the documents of which it is known."""
        if self.exceptions is None:
            yield self, labels
            return
        for label in labels[:, None]:
            # A label without a positive is never predicted, whatever else it is shown.
            is_whole = (known := self.known(label)[0]).all() or not self.positives[label].nnz
            yield self if is_whole else self.take(np.flatnonzero(known)), label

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
    vocabulary: FoldVocabulary | None = None
    _latest: dict[int, Sample] = field(default_factory=dict, repr=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return Dataset, (self.whole, self.folds, self.n_folds, self.vocabulary)

    def without(self, fold: int) -> Sample:
        if fold == self.n_folds:
            return self.whole
        # Units come fold by fold, so one copy of the matrix is enough.
        if (sample := self._latest.get(fold)) is None:
            sample = self.whole.take(np.flatnonzero(self.folds != fold))
            self._latest.clear()
            self._latest[fold] = sample
        return sample

    def held_out(self, fold: int, rows: Ints | None = None) -> Matrix:
        """Return the fold's documents, or `rows` of them, as the fit without it reads them."""
        own = self.whole.features[np.flatnonzero(self.folds == fold) if rows is None else rows]
        return self.vocabulary.as_new(own, fold) if self.vocabulary else own
