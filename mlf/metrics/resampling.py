"""How far figures depend on which documents were tested: intervals and a paired test.

Where a method ran with several seeds, its figure is the mean over them, and every seed's
predictions of a document are drawn, or swapped, together.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix, hstack

from mlf.arrays import Floats, Sparse
from mlf.metrics.nine import NINE, Tally

_CELLS_PER_STEP = 1_000_000
_SCORES = Tally.f1, Tally.precision, Tally.recall


class Interval(NamedTuple):
    low: float
    high: float


def bootstrap_intervals(
    truth: Sparse,
    *predicted: Sparse,
    level: float = 0.95,
    resamples: int = 1000,
    seed: int = 0,
    zero_division: float = 0,
) -> dict[str, Interval]:
    """Draw M documents with replacement, and return percentile intervals of the nine metrics.

    A resample lacks a third of the labels that have one document, which drags every macro figure
    down. So the resamples are shifted until their median is the measured figure.
    """
    terms = [_terms(truth, each, zero_division) for each in predicted]
    rng, size = np.random.default_rng(seed), truth.shape[0]

    def figures(weights: Floats) -> Floats:
        return np.mean([_figures(weights @ each, zero_division) for each in terms], axis=0)

    def drawn(count: int) -> Floats:
        draws = [np.bincount(rng.integers(size, size=size), minlength=size) for _ in range(count)]
        return np.array(draws, np.float64)

    samples = np.vstack([figures(drawn(n)) for n in _steps(resamples, max(terms[0].shape))])
    samples += figures(np.ones((1, size))) - np.median(samples, axis=0)
    lows, highs = np.quantile(samples, [(1 - level) / 2, (1 + level) / 2], axis=0).clip(0, 1)
    return dict(zip(NINE, map(Interval, lows.tolist(), highs.tolist()), strict=True))


def paired_test(
    truth: Sparse,
    first: Sequence[Sparse],
    second: Sequence[Sparse],
    *,
    shuffles: int = 9999,
    seed: int = 0,
    zero_division: float = 0,
) -> dict[str, float]:
    """Return two-sided p-values of the nine metrics, by approximate randomisation (Noreen 1989).

    If two methods are alike, it does not matter which of them labelled a document. So swap their
    predictions on a random half of the documents, and count how often the gap is as wide.
    """
    pairs = [
        (_terms(truth, one, zero_division), _terms(truth, other, zero_division))
        for one, other in zip(first, second, strict=True)
    ]
    differing = np.unique(np.concatenate([(a != b).nonzero()[0] for a, b in pairs]))
    everyone = np.ones((1, truth.shape[0]))
    parts = [(everyone @ a, everyone @ b, (b - a)[differing]) for a, b in pairs]

    def gaps(swapped: Floats) -> Floats:
        total = np.zeros((len(swapped), len(NINE)))
        for one, other, change in parts:
            moved = swapped @ change
            total += _figures(one + moved, zero_division) - _figures(other - moved, zero_division)
        return np.abs(total)

    rng, observed = np.random.default_rng(seed), gaps(np.zeros((1, len(differing))))
    as_wide = np.zeros(len(NINE))
    for count in _steps(shuffles, max(len(differing), pairs[0][0].shape[1])):
        swapped = rng.integers(2, size=(count, len(differing)), dtype=bool).astype(np.float64)
        as_wide += (gaps(swapped) >= observed - 1e-12).sum(axis=0)
    return dict(zip(NINE, ((as_wide + 1) / (shuffles + 1)).tolist(), strict=True))


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjust p-values so that the chance of any false finding among them is bounded (Holm 1979)."""
    order = np.argsort(p_values, kind="stable")
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    return np.maximum.accumulate(scaled).clip(max=1)[np.argsort(order)].tolist()


def _terms(truth: Sparse, predicted: Sparse, zero_division: float) -> Sparse:
    """Return (M, 3K + 3): what each document adds to the labels' tallies and the labeling means."""
    own = Tally.of(truth, predicted, axis=1)
    shares = np.column_stack([score(own, zero_division) for score in _SCORES]) / truth.shape[0]
    blocks = [truth.multiply(predicted), truth, predicted, csr_matrix(shares)]
    return hstack(blocks, format="csr", dtype=np.float64)


def _figures(sums: Floats, zero_division: float) -> Floats:
    """Turn R weighted sums of `_terms` into the nine metrics (R, 9)."""
    by_label = Tally(*np.split(sums[:, :-3], 3, axis=1))
    tallies = by_label.total(), by_label if by_label.hits.size else by_label.total()
    means = [score(tally, zero_division).mean(axis=1) for tally in tallies for score in _SCORES]
    return np.column_stack([*means, sums[:, -3:]])


def _steps(total: int, width: int) -> Iterator[int]:
    step = max(1, _CELLS_PER_STEP // width)
    return (min(step, total - start) for start in range(0, total, step))
