"""uLSIF, which estimates the α-relative density ratio of two samples from [0, 1].

The ratio of the densities f and g is w = f / (α·f + (1 − α)·g).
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
    f, g = _histogram(sample), _histogram(other)
    (ratio,) = _solve(_GRID, f, g, alpha, smoothing.bandwidth, [smoothing.penalty])
    lower, fraction = _grid_positions(sample)
    return ratio[lower] + fraction * np.diff(ratio)[lower]


def exact_ratio(sample: Floats, other: Floats, alpha: float, smoothing: Smoothing) -> Floats:
    """Return what `binned_ratio` does, without rounding to a grid, in cubic time."""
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

    The samples are assigned to folds in the order given. Each needs two points or more.
    """
    n_folds = min(_FOLDS, len(sample), len(other))
    fs = np.array([_histogram(sample[n::n_folds]) for n in range(n_folds)])
    gs = np.array([_histogram(other[n::n_folds]) for n in range(n_folds)])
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
    """Return w (P, G) for P penalties at G points, where the samples have the masses f and g."""
    kernel = np.exp(-0.5 * (np.subtract.outer(points, points[f > 0]) / bandwidth) ** 2)
    # One centre, scaled by the square root of its mass, replaces all the centres at a point.
    basis = kernel * np.sqrt(f[f > 0])
    gram = (basis.T * (alpha * f + (1 - alpha) * g)) @ basis
    systems = gram + np.multiply.outer(penalties, np.eye(len(gram)))
    return np.linalg.solve(systems, f @ basis).clip(min=0) @ basis.T


def _histogram(values: Floats) -> Floats:
    """Return a histogram on the grid, in which each value is split between its two neighbours."""
    lower, fraction = _grid_positions(values)
    masses = np.bincount(lower, 1 - fraction, len(_GRID))
    return (masses + np.bincount(lower + 1, fraction, len(_GRID))) / len(values)


def _grid_positions(values: Floats) -> tuple[np.ndarray, Floats]:
    """Return the grid point below each value, and the value's distance from it in grid steps."""
    positions = values * (len(_GRID) - 1.0)
    lower = np.minimum(positions.astype(np.intp), len(_GRID) - 2)
    return lower, positions - lower
