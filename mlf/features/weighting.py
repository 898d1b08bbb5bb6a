"""Counts to weights."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.sparse import csr_matrix

from mlf.arrays import Floats, Ints, Sparse
from mlf.features.tokens import with_sorted_rows
from mlf.parts import Part

Norm = Literal["sum", "unit", "none"]


@dataclass(frozen=True, eq=False)
class Weighting(Part, kind="weighting"):
    """x = (1 + log count, if `sublinear`) · idf, and then each row is scaled to norm 1."""

    sublinear: bool
    idf: Floats | None
    norm: Norm

    @classmethod
    def tfidf(cls, counts: Sparse, norm: Norm = "unit", *, sublinear: bool = True) -> "Weighting":
        """idf = 1 + log((1 + M) / (1 + df)), as in scikit-learn."""
        idf = 1 + np.log((1 + counts.shape[0]) / (1 + document_frequencies(counts)))
        return cls(sublinear, idf.astype(np.float32), norm)

    def apply(self, counts: Sparse) -> Sparse:
        counts = with_sorted_rows(counts)  # Sums then round alike, whatever else is in the batch.
        values = counts.data.astype(np.float32)
        if self.sublinear:
            values = np.minimum(values, 1) + np.log(np.maximum(values, 1))
        if self.idf is not None:
            values *= self.idf[counts.indices]
        if self.norm != "none" and len(values):
            lengths = np.diff(counts.indptr)
            powers = np.square(values) if self.norm == "unit" else np.abs(values)
            norms = np.add.reduceat(powers, counts.indptr[:-1][lengths > 0])
            norms = np.sqrt(norms) if self.norm == "unit" else norms
            values /= np.repeat(np.where(norms > 0, norms, 1), lengths[lengths > 0])
        return csr_matrix((values, counts.indices, counts.indptr), shape=counts.shape)


def document_frequencies(counts: Sparse) -> Ints:
    return np.bincount(counts.indices, minlength=counts.shape[1])
