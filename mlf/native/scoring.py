"""See scoring.cpp."""

import ctypes

import numpy as np

from mlf.arrays import Floats, Ints, Sparse
from mlf.native.binding import Pointers, library


def affine_product(features: Sparse, weights: Sparse, biases: Floats) -> Floats:
    """Return `features` (M, D) @ `weights` (D, K) + `biases` (K,), dense and in float32."""
    if features.shape[1] != weights.shape[0] or biases.shape != weights.shape[1:]:
        raise ValueError(f"shapes {features.shape}, {weights.shape}, {biases.shape} do not match")
    scores = np.tile(biases.astype(np.float32), (features.shape[0], 1))
    to = Pointers()
    library().mlf_add_product(
        ctypes.byref(to.matrix(features)),
        ctypes.byref(to.matrix(weights)),
        to.array(scores, np.float32),
    )
    return scores


def best_columns(scores: Floats, width: int) -> Ints:
    """Return the `width` highest columns of each row (M, width): best first, a tie to the left."""
    if not 0 < width <= scores.shape[1]:
        raise ValueError(f"cannot take {width} of {scores.shape[1]} columns")
    columns = np.empty((len(scores), width), np.int32)
    to = Pointers()
    sizes = map(ctypes.c_int64, (*scores.shape, width))
    library().mlf_best_columns(to.array(scores, np.float32), *sizes, to.array(columns, np.int32))
    return columns
