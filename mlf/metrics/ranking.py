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


def pooled_average_precision(scores: Floats, are_true: Bools) -> float:
    """Rank all pairs together, and return the mean precision at the true ones. Shapes are equal."""
    ranks = 1 + np.flatnonzero(are_true.ravel()[np.argsort(-scores, axis=None)])
    return float(np.mean(np.arange(1, len(ranks) + 1) / ranks))


def inverse_propensities(counts: Ints, n_documents: int) -> Floats:
    """1 + (ln N − 1)·((B + 1) / (n + B))^A, with the usual A and B of Jain et al. (2016)."""
    if not n_documents:  # With no labelled document, no label is rarer than another.
        return np.ones(len(counts))
    return 1 + (np.log(n_documents) - 1) * (2.5 / (counts + 1.5)) ** 0.55


class Ranking(NamedTuple):
    """Candidates (M, C), best first, which are `hits`; and each document's true labels (M,)."""

    hits: Bools
    true: Ints
    labels: Ints
    scores: Floats

    @classmethod
    def of(cls, truth: Sparse, labels: Ints, scores: Floats) -> "Ranking":
        return cls(ranked_hits(truth, labels, scores), truth.getnnz(axis=1), labels, scores)

    def r_precision(self, k: int, zero_division: float = 0) -> float:
        """The divisor is k, or the number of true labels if that is less."""
        hits, divisors = self.hits[:, :k].sum(axis=1), np.minimum(self.true, k)
        return float(np.where(divisors > 0, hits / divisors.clip(min=1), zero_division).mean())

    def f1(self, k: int, zero_division: float = 0) -> float:
        sizes = self.true + np.isfinite(self.scores[:, :k]).sum(axis=1)
        hits = self.hits[:, :k].sum(axis=1)
        return float(np.where(sizes > 0, 2 * hits / sizes.clip(min=1), zero_division).mean())

    def propensity_scored(self, truth: Sparse, weights: Floats, k: int, *, as_ndcg: bool) -> float:
        """Return the sum of the hits' label `weights` (K,), divided by its highest possible value.

        `as_ndcg` discounts each rank, and divides each document by its best plain DCG.
        """
        discounts = 1 / np.log2(np.arange(k) + 2) if as_ndcg else np.ones(k)
        shares = 1 / np.cumsum(discounts)[self.true.clip(1, k) - 1] if as_ndcg else 1
        gains = (self.hits * weights[self.labels])[:, :k]
        rows, labels = truth.nonzero()
        order = np.lexsort((-weights[labels], rows))
        ranks = np.arange(len(rows)) - np.searchsorted(rows, rows)
        best = np.append(discounts, 0)[ranks.clip(max=k)] * weights[labels[order]]
        ideal = (np.bincount(rows, best, len(gains)) * shares).sum()
        return float((gains @ discounts[: gains.shape[1]] * shares).sum() / (ideal or 1))

    def precision(self, k: int, zero_division: float = 0) -> float:
        """The divisor is k even where there are fewer labels."""
        return float(self._tally(k).precision(zero_division).mean())

    def recall(self, k: int, zero_division: float = 0) -> float:
        return float(self._tally(k).recall(zero_division).mean())

    def ndcg(self, k: int, zero_division: float = 0) -> float:
        """Σ hitᵣ / log₂(r + 1) over the ranks r ≤ k, divided by its highest possible value."""
        hits, sizes = self.hits[:, :k], np.minimum(self.true, k)
        discounts = 1 / np.log2(np.arange(max(hits.shape[1], sizes.max())) + 2)
        gains = hits @ discounts[: hits.shape[1]]
        ideal = np.concatenate([[1], np.cumsum(discounts)])[sizes]
        return float(np.where(sizes > 0, gains / ideal, zero_division).mean())

    def _tally(self, k: int) -> Tally:
        hits = self.hits[:, :k].sum(axis=1, dtype=np.float64)
        return Tally(hits, self.true.astype(np.float64), np.full(len(hits), float(k)))
