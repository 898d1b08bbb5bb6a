"""The kernels of the two structured SVMs: see svm_f.cpp and mml.cpp."""

import ctypes

import numpy as np

from mlf.arrays import Bools, Floats, Sparse
from mlf.native.binding import MatrixView, Pointers, library

MML_RANK = 4


class _Labeling(ctypes.Structure):
    _fields_ = (
        ("features", MatrixView),
        ("truth", MatrixView),
        ("sizes", ctypes.c_void_p),
        ("multipliers", ctypes.c_void_p),
        ("weights", ctypes.c_void_p),
        ("C", ctypes.c_float),
        ("tolerance", ctypes.c_float),
        ("seed", ctypes.c_uint64),
    )


def most_violated(truth: Bools, scores: Floats) -> tuple[Bools, float]:
    """Return the flips (M,) that maximise 1 − F1 − Σ yᵢ·scoreᵢ over the flipped, and that value."""
    flipped, to, kernel = np.zeros(len(truth), bool), Pointers(), library().mlf_most_violated
    kernel.restype = ctypes.c_double
    arrays = to.array(truth, bool), to.array(scores, np.float64)
    return flipped, kernel(*arrays, ctypes.c_int64(len(truth)), to.array(flipped, bool))


def fit_svm_f(
    features: Sparse, truth: Bools, *, constant: float, C: float, tolerance: float
) -> tuple[Floats, int]:
    """Fit one label. Return its coefficients (D + 1,), and how many planes that took."""
    coefficients, to = np.empty(features.shape[1] + 1), Pointers()
    planes = library().mlf_fit_svm_f(
        ctypes.byref(to.matrix(features)),
        to.array(truth, bool),
        *map(ctypes.c_double, (constant, C, tolerance)),
        to.array(coefficients, np.float64),
    )
    if planes < 0:
        raise MemoryError
    return coefficients, planes


def fit_mml(
    features: Sparse,
    truth: Sparse,
    sizes: Floats,
    multipliers: Floats,
    weights: Floats,
    *,
    C: float,
    tolerance: float,
    seed: int,
) -> None:
    """Improve `multipliers` (M, K) and `weights` (D, K, MML_RANK) in place.

    Both are contiguous float32. No multiplier exceeds C.
    """
    to = Pointers()
    arrays = (to.array(array, np.float32) for array in (sizes, multipliers, weights))
    problem = _Labeling(to.matrix(features), to.matrix(truth), *arrays, C, tolerance, seed)
    if library().mlf_fit_mml(ctypes.byref(problem)) < 0:
        raise MemoryError
