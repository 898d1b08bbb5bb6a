"""Held-out documents, weighed as new ones are.

A new document loses the terms that training never saw, and the rest is scaled to length 1. A
training document has lost none. Scored as it stands, it would get narrower scores than a new one,
and the probabilities that are learnt from those would be too sure.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix

from mlf.arrays import Bools, Floats, Ints, Sparse

_ROWS_AT_ONCE = 10_000


@dataclass(frozen=True, eq=False)
class FoldVocabulary:
    """Of a view whose rows have length 1."""

    # (F, D): the columns that the view would have, had it been fitted without each fold.
    known: Bools

    @classmethod
    def of(cls, matrix: Sparse, folds: Ints, spare: Ints) -> "FoldVocabulary":
        """`spare` (D,) is how many of its documents a column can lose, and still be in the view."""
        known = np.empty((folds.max() + 1, len(spare)), bool)
        for fold in range(len(known)):
            pieces = (matrix[rows].indices for rows in _pieces(folds, fold))
            known[fold] = sum(np.bincount(x, minlength=len(spare)) for x in pieces) <= spare
        return cls(known)

    def as_new(self, rows: Sparse, fold: int) -> Sparse:
        """Return documents of `fold` without the columns that the other folds would not have."""
        values, stretches = self._known_part(rows, fold)
        values *= np.repeat(stretches, np.diff(rows.indptr))
        new = csr_matrix((values, rows.indices.copy(), rows.indptr.copy()), shape=rows.shape)
        new.eliminate_zeros()
        return new

    def stretches(self, matrix: Sparse, folds: Ints) -> Floats:
        """(M,): by what `as_new` multiplies each document's remaining values."""
        found = np.empty(len(folds), np.float32)
        for fold in range(len(self.known)):
            for rows in _pieces(folds, fold):
                found[rows] = self._known_part(matrix[rows], fold)[1]
        return found

    def _known_part(self, rows: Sparse, fold: int) -> tuple[Floats, Floats]:
        values = rows.data * self.known[fold].take(rows.indices)
        lengths, filled = np.zeros(rows.shape[0], np.float32), np.diff(rows.indptr) > 0
        lengths[filled] = np.sqrt(np.add.reduceat(values * values, rows.indptr[:-1][filled]))
        return values, 1 / np.where(lengths > 0, lengths, 1)


def _pieces(folds: Ints, fold: int) -> list[Ints]:
    rows = np.flatnonzero(folds == fold)
    return np.split(rows, range(_ROWS_AT_ONCE, len(rows), _ROWS_AT_ONCE))
