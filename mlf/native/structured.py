"""The kernels of the two structured SVMs: see svm_f.cpp and mml.cpp."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from mlf.arrays import Bools, Floats, Ints, Sparse
from mlf.native import _kernels
from mlf.native.binding import csr

MML_RANK = 4


def most_violated(truth: Bools, scores: Floats) -> tuple[Bools, float]:
    """Return the flips (M,) that maximise 1 − F1 − Σ yᵢ·scoreᵢ over the flipped, and that value."""
    flipped = np.zeros(len(truth), bool)
    inputs = np.ascontiguousarray(truth, bool), np.ascontiguousarray(scores, np.float64)
    return flipped, _kernels.mark_most_violated(*inputs, flipped)


def fit_svm_f(
    features: Sparse, truth: Bools, *, constant: float, costs: Sequence[float], tolerance: float
) -> tuple[Floats, Ints]:
    """Fit one label at N ascending costs. Return coefficients (N, D + 1), and the planes used."""
    fitted, planes = np.empty((len(costs), features.shape[1] + 1)), np.empty(len(costs), np.int32)
    problem = csr(features), np.ascontiguousarray(truth, bool), constant, np.array(costs, float)
    _kernels.fit_svm_f(*problem, tolerance, fitted, planes)
    return fitted, planes


def fit_mml(
    features: Sparse,
    truth: Sparse,
    sizes: Floats,
    multipliers: NDArray[np.float32],
    weights: NDArray[np.float32],
    *,
    C: float,
    tolerance: float,
    seed: int,
) -> None:
    """Improve `multipliers` (M, K), none of which exceeds C, and `weights` (D, K, MML_RANK)."""
    inputs = csr(features), csr(truth), np.ascontiguousarray(sizes, np.float32)
    _kernels.fit_mml(*inputs, multipliers, weights, C, tolerance, seed)
