"""Metrics of each document's k best labels, averaged over documents."""

from typing import NamedTuple

import numpy as np

from mlf.arrays import Bools, Floats, Ints, Sparse
from mlf.metrics.nine import Tally


def ranked_hits(truth: Sparse, labels: Ints, scores: Floats) -> Bools:
    """Return (M, C): which candidates are true labels. A score of −∞ is no candidate."""
    n_documents, n_labels = truth.shape
    rows, columns = truth.nonzero()
    pairs = np.arange(n_documents, dtype=np.int64)[:, None] * n_labels + labels
    return np.isin(pairs, rows.astype(np.int64) * n_labels + columns) & (scores > -np.inf)


class Ranking(NamedTuple):
    """`hits` (M, C), best first, and the number of each document's true labels (M,)."""

    hits: Bools
    true: Ints

    @classmethod
    def of(cls, truth: Sparse, labels: Ints, scores: Floats) -> "Ranking":
        return cls(ranked_hits(truth, labels, scores), np.asarray(truth.sum(axis=1), int).ravel())

    def precision(self, k: int) -> float:
        """The divisor is k even where there are fewer labels."""
        return float(self._tally(k).precision().mean())

    def recall(self, k: int, zero_division: float = 0) -> float:
        return float(self._tally(k).recall(zero_division).mean())

    def ndcg(self, k: int, zero_division: float = 0) -> float:
        """Σ hitᵣ / log₂(r + 1) over the ranks r ≤ k, divided by the most that it could be."""
        hits, sizes = self.hits[:, :k], np.minimum(self.true, k)
        discounts = 1 / np.log2(np.arange(max(hits.shape[1], sizes.max())) + 2)
        gains = hits @ discounts[: hits.shape[1]]
        ideal = np.concatenate([[1], np.cumsum(discounts)])[sizes]
        return float(np.where(sizes > 0, gains / ideal, zero_division).mean())

    def _tally(self, k: int) -> Tally:
        hits = self.hits[:, :k].sum(axis=1, dtype=np.float64)
        return Tally(hits, self.true.astype(np.float64), np.full(len(hits), float(k)))
