"""The data that a learner is fitted on."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from math import ceil
from typing import Any, TypeVar

import numpy as np
from scipy.sparse import csr_matrix

from mlf.arrays import Bools, Ints, Matrix, Sparse
from mlf.data.fold_vocabulary import FoldVocabulary
from mlf.data.truth import Truth

Value = TypeVar("Value")

_MIN_TUNING_DOCUMENTS = 1500


@dataclass(frozen=True, eq=False)
class Sample:
    """The features (M, D) and the labels of the documents of one fit."""

    features: Matrix
    # (K, M): each label's documents.
    positives: Sparse
    # Both are None if the truth of every pair is known. Otherwise the pair (k, i) is unknown
    # where `exceptions[k, i]` differs from `open_rows[i]`; see `Truth`.
    exceptions: Sparse | None = None
    open_rows: Bools | None = None
    _cache: dict[Hashable, Any] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, features: Matrix, truth: Truth) -> "Sample":
        if not truth.n_unknown:
            return cls(features, truth.yes.T.tocsr())
        return cls(features, truth.yes.T.tocsr(), truth.exceptions.T.tocsr(), truth.open_rows)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle without the cache, which is large and may hold pointers."""
        return Sample, (self.features, self.positives, self.exceptions, self.open_rows)

    def truth(self, labels: Ints) -> Bools:
        """Return which documents have each of B labels, (B, M)."""
        return self.positives[labels].toarray()

    def known(self, labels: Ints, rows: Ints | slice = slice(None)) -> Bools:
        """Return where the truth of B labels is known, (B, M), or only for the documents `rows`."""
        assert self.exceptions is not None
        assert self.open_rows is not None
        return self.exceptions[labels][:, rows].toarray() == self.open_rows[rows]

    @cached_property
    def are_labelled(self) -> Bools:
        """(M,): the documents for which the truth of any label is known."""
        if self.exceptions is None or self.open_rows is None:
            return np.ones(self.features.shape[0], bool)
        return ~self.open_rows | (self.exceptions.getnnz(axis=0) > 0)

    def take(self, rows: Ints) -> "Sample":
        return Sample(
            self.features[rows],
            self.positives[:, rows],
            None if self.exceptions is None else self.exceptions[:, rows],
            None if self.open_rows is None else self.open_rows[rows],
        )

    def known_parts(self, labels: Ints) -> Iterator[tuple["Sample", Ints]]:
        """Yield the labels in order, each with the documents for which its truth is known."""
        if self.exceptions is None:
            yield self, labels
            return
        for label in labels[:, None]:
            known = self.known(label)[0]
            # A label without positives is never predicted, so its documents do not matter.
            uses_all = known.all() or not self.positives[label].nnz
            yield self if uses_all else self.take(np.flatnonzero(known)), label

    def cached(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Compute once what all labels share, such as the matrix in a solver's format."""
        if key not in self._cache:
            self._cache[key] = compute()
        return self._cache[key]

    @cached_property
    def sparse(self) -> Sparse:
        return csr_matrix(self.features)

    @cached_property
    def mean_row_length(self) -> float:
        """The mean of ‖xᵢ‖, or 1 if all rows are zero."""
        squared_lengths = np.asarray(self.sparse.astype(np.float64).power(2).sum(axis=1)).ravel()
        return float(np.sqrt(squared_lengths).mean()) or 1.0


@dataclass(frozen=True, eq=False)
class Dataset:
    """All training documents in one feature set, and their folds (M,).

    Fit number f < `n_folds` leaves out fold f. Fit number `n_folds` uses all documents.
    """

    whole: Sample
    folds: Ints
    n_folds: int
    vocabulary: FoldVocabulary | None = None
    _latest: dict[int, Sample] = field(default_factory=dict, repr=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return Dataset, (self.whole, self.folds, self.n_folds, self.vocabulary)

    @property
    def n_tuning_folds(self) -> int:
        """The number of folds that hold out enough documents to choose an option."""
        return min(self.n_folds, ceil(_MIN_TUNING_DOCUMENTS * self.n_folds / len(self.folds)))

    def without(self, fold: int) -> Sample:
        """Return the documents of fit number `fold`."""
        if fold == self.n_folds:
            return self.whole
        # Tasks come fold by fold, so only the latest copy of the matrix is kept.
        if (sample := self._latest.get(fold)) is None:
            sample = self.whole.take(np.flatnonzero(self.folds != fold))
            self._latest.clear()
            self._latest[fold] = sample
        return sample

    def held_out(self, fold: int, rows: Ints | None = None) -> Matrix:
        """Return the features of a fold, or of its `rows`, as if they were new documents."""
        features = self.whole.features[np.flatnonzero(self.folds == fold) if rows is None else rows]
        return self.vocabulary.as_new(features, fold) if self.vocabulary else features
