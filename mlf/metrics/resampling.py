"""Uncertainty of the nine metrics: bootstrap intervals and a paired randomisation test.

Where a method ran with several seeds, its metric is the mean over them, and every seed's
predictions of a document are drawn, or swapped, together.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix, hstack

from mlf.arrays import Bools, Floats, Ints, Sparse
from mlf.metrics.nine import NINE, Tally

_RESAMPLES = 1000
_CELLS_PER_BATCH = 1_000_000
_SCORES = Tally.f1, Tally.precision, Tally.recall


class Interval(NamedTuple):
    low: float
    high: float


def bootstrap_intervals(
    truth: Sparse,
    *predicted: Sparse,
    groups: Ints | None = None,
    seed: int = 0,
    zero_division: float = 0,
    averaged: Bools | None = None,
) -> dict[str, Interval]:
    """Draw M documents with replacement, and return 95% percentile intervals of the nine metrics.

    Documents with the same number in `groups` (M,), such as near-duplicates, are drawn together.

    A resample lacks a third of the labels that have one document, which lowers every macro
    metric. So the resamples are shifted until their median is the measured value.
    """
    sums = _Sums.of(truth, predicted, zero_division, averaged)
    terms = list(map(sums.terms, predicted))
    rng, size = np.random.default_rng(seed), truth.shape[0]
    _, group_of = np.unique(np.arange(size) if groups is None else groups, return_inverse=True)
    n_groups = group_of.max() + 1

    def metrics(weights: Floats) -> Floats:
        return np.mean([sums.metrics(weights @ each) for each in terms], axis=0)

    def drawn(count: int) -> Floats:
        draws = rng.integers(n_groups, size=(count, n_groups))
        weights = np.array([np.bincount(draw, minlength=n_groups)[group_of] for draw in draws])
        return weights * size / weights.sum(axis=1, keepdims=True)

    samples = np.vstack([metrics(drawn(n)) for n in _batch_sizes(_RESAMPLES, max(terms[0].shape))])
    samples += metrics(np.ones((1, size))) - np.median(samples, axis=0)
    lows, highs = np.quantile(samples, [0.025, 0.975], axis=0).clip(0, 1)
    return dict(zip(NINE, map(Interval, lows.tolist(), highs.tolist()), strict=True))


def paired_test(
    truth: Sparse,
    first: Sequence[Sparse],
    second: Sequence[Sparse],
    *,
    second_truth: Sparse | None = None,
    shuffles: int = 9999,
    seed: int = 0,
    zero_division: float = 0,
    averaged: Bools | None = None,
) -> dict[str, float]:
    """Return two-sided p-values of the nine metrics, by approximate randomisation (Noreen 1989).

    If two methods are alike, it does not matter which of them labelled a document. So swap their
    predictions on a random half of the documents, and count how often the gap is as wide.
    If `second` has different true labels, they are swapped along with its predictions.
    """
    truths = truth, truth if second_truth is None else second_truth
    sums = _Sums.of(truths[0] + truths[1], [*first, *second], zero_division, averaged)
    first_sums, second_sums = (sums._replace(truth=each) for each in truths)
    pairs = [
        (first_sums.terms(a), second_sums.terms(b)) for a, b in zip(first, second, strict=True)
    ]
    differing = np.unique(np.concatenate([(a != b).nonzero()[0] for a, b in pairs]))
    ones = np.ones((1, truth.shape[0]))
    parts = [(ones @ a, ones @ b, (b - a)[differing]) for a, b in pairs]

    def gaps(swapped: Floats) -> Floats:
        total = np.zeros((len(swapped), len(NINE)))
        for one, other, change in parts:
            moved = swapped @ change
            total += sums.metrics(one + moved) - sums.metrics(other - moved)
        return np.abs(total)

    rng, observed = np.random.default_rng(seed), gaps(np.zeros((1, len(differing))))
    n_as_large = np.zeros(len(NINE))
    for count in _batch_sizes(shuffles, max(len(differing), pairs[0][0].shape[1])):
        swapped = rng.integers(2, size=(count, len(differing)), dtype=bool).astype(np.float64)
        n_as_large += (gaps(swapped) >= observed - 1e-12).sum(axis=0)
    return dict(zip(NINE, ((n_as_large + 1) / (shuffles + 1)).tolist(), strict=True))


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjust p-values so that the chance of any false finding among them is bounded (Holm 1979)."""
    order = np.argsort(p_values, kind="stable")
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    return np.maximum.accumulate(scaled).clip(max=1)[np.argsort(order)].tolist()


class _Sums(NamedTuple):
    """The nine metrics as functions of sums over documents.

    Only the V labels whose scores vary between resamples are tallied. The other labels of the
    macro mean always score `zero_division`; in a large vocabulary, they are the majority.
    """

    truth: Sparse
    varying: Ints
    n_constant: int
    zero_division: float

    @classmethod
    def of(
        cls,
        truth: Sparse,
        predicted: Sequence[Sparse],
        zero_division: float,
        averaged: Bools | None,
    ) -> "_Sums":
        averaged = np.ones(truth.shape[1], bool) if averaged is None else averaged
        tallies = (Tally.of(truth, each, axis=0) for each in predicted)
        counted = sum(t.true + t.predicted if zero_division else t.hits for t in tallies)
        varying = np.flatnonzero(averaged & (counted > 0))
        return cls(truth, varying, int(averaged.sum()) - len(varying), zero_division)

    def terms(self, predicted: Sparse) -> Sparse:
        """Return (M, 3V + 6): each document's part of the tallies and the labeling means."""
        truth, by_document = self.truth, Tally.of(self.truth, predicted, axis=1)
        shares = [score(by_document, self.zero_division) / truth.shape[0] for score in _SCORES]
        by_label = [
            csr_matrix(x)[:, self.varying] for x in (truth.multiply(predicted), truth, predicted)
        ]
        blocks = [*by_label, csr_matrix(np.column_stack([*by_document, *shares]))]
        return hstack(blocks, format="csr", dtype=np.float64)

    def metrics(self, sums: Floats) -> Floats:
        """Turn R weighted sums of `terms` into the nine metrics (R, 9)."""
        by_label, total = Tally(*np.split(sums[:, :-6], 3, axis=1)), Tally(*sums[:, -6:-3].T)
        # The mean over no label is `zero_division` too.
        empty, n_constant = self.zero_division, self.n_constant or int(not len(self.varying))
        macro = [
            (score(by_label, empty).sum(axis=1) + n_constant * empty)
            / (len(self.varying) + n_constant)
            for score in _SCORES
        ]
        return np.column_stack([*(score(total, empty) for score in _SCORES), *macro, sums[:, -3:]])


def _batch_sizes(total: int, width: int) -> Iterator[int]:
    step = max(1, _CELLS_PER_BATCH // width)
    return (min(step, total - start) for start in range(0, total, step))
