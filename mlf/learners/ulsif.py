"""uLSIF: the α-relative density ratio w = f / (α·f + (1 − α)·g) of two samples from [0, 1].

With Gaussian kernels k(x) centred on the M points of f's sample, w(x) = θ·k(x), where

    θ = max(0, (H + λI)⁻¹h),   H = α·E_f[kkᵀ] + (1 − α)·E_g[kkᵀ],   h = E_f[k].

Centres that coincide get equal θ. So once the samples are rounded to G points, the same system is
G × G, whatever M is. λ is `penalty` · M, which keeps w from changing with the samples' size.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mlf.arrays import Floats

BANDWIDTHS = (0.4, 0.2, 0.1, 0.05)
PENALTIES = (1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7)

_GRID = np.linspace(0, 1, 51)
_FOLDS = 3


class Smoothing(NamedTuple):
    bandwidth: float
    penalty: float


def binned_ratio(sample: Floats, other: Floats, alpha: float, smoothing: Smoothing) -> Floats:
    """Return w at each point of `sample`, in linear time. g is the density of `other`."""
    f, g = _shares(sample), _shares(other)
    (ratio,) = _solve(_GRID, f, g, alpha, smoothing.bandwidth, [smoothing.penalty])
    lower, upper_part = _places(sample)
    return ratio[lower] + upper_part * np.diff(ratio)[lower]


def exact_ratio(sample: Floats, other: Floats, alpha: float, smoothing: Smoothing) -> Floats:
    """The same with no rounding, in cubic time."""
    distinct, counts = np.unique(other, return_counts=True)
    points = np.concatenate([sample, distinct])
    f = np.concatenate([np.full(len(sample), 1 / len(sample)), np.zeros(len(distinct))])
    g = np.concatenate([np.zeros(len(sample)), counts / len(other)])
    return _solve(points, f, g, alpha, smoothing.bandwidth, [smoothing.penalty])[0, : len(sample)]


def choose_smoothing(
    sample: Floats,
    other: Floats,
    alpha: float,
    bandwidths: Sequence[float] = BANDWIDTHS,
    penalties: Sequence[float] = PENALTIES,
) -> Smoothing:
    """Cross-validate uLSIF's loss, ½·E[w²] − E_f[w] with E over the mixture α·f + (1 − α)·g.

    The samples are dealt into folds in the order given. Each needs two points or more.
    """
    n_folds = min(_FOLDS, len(sample), len(other))
    fs, gs = (np.array([_shares(x[n::n_folds]) for n in range(n_folds)]) for x in (sample, other))
    losses = np.zeros((len(bandwidths), len(penalties)))
    for fold, (f, g) in enumerate(zip(fs, gs, strict=True)):
        rest_f, rest_g = (np.delete(shares, fold, axis=0).mean(axis=0) for shares in (fs, gs))
        for row, bandwidth in enumerate(bandwidths):
            ratios = _solve(_GRID, rest_f, rest_g, alpha, bandwidth, penalties)
            losses[row] += ratios**2 @ (alpha * f + (1 - alpha) * g) / 2 - ratios @ f
    row, column = divmod(int(losses.argmin()), len(penalties))
    return Smoothing(bandwidths[row], penalties[column])


def _solve(
    points: Floats, f: Floats, g: Floats, alpha: float, bandwidth: float, penalties: Sequence[float]
) -> Floats:
    """Return w (P, G) for P penalties, at G points of which the samples hold shares f and g."""
    kernel = np.exp(-0.5 * (np.subtract.outer(points, points[f > 0]) / bandwidth) ** 2)
    # A centre scaled by the root of its share stands for all the centres that lie there.
    basis = kernel * np.sqrt(f[f > 0])
    gram = (basis.T * (alpha * f + (1 - alpha) * g)) @ basis
    systems = gram + np.multiply.outer(penalties, np.eye(len(gram)))
    return np.linalg.solve(systems, f @ basis).clip(min=0) @ basis.T


def _shares(values: Floats) -> Floats:
    """Divide each value between its two neighbours on the grid, so the shares move smoothly."""
    lower, upper_part = _places(values)
    masses = np.bincount(lower, 1 - upper_part, len(_GRID))
    return (masses + np.bincount(lower + 1, upper_part, len(_GRID))) / len(values)


def _places(values: Floats) -> tuple[np.ndarray, Floats]:
    places = values * (len(_GRID) - 1.0)
    lower = np.minimum(places.astype(np.intp), len(_GRID) - 2)
    return lower, places - lower
