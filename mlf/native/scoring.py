"""See scoring.cpp."""

import numpy as np

from mlf.arrays import Floats, Ints, Sparse
from mlf.native import _kernels
from mlf.native.binding import csr


def affine_product(features: Sparse, weights: Sparse, biases: Floats) -> Floats:
    """Return `features` (M, D) @ `weights` (D, K) + `biases` (K,), dense and in float32."""
    if features.shape[1] != weights.shape[0] or biases.shape != weights.shape[1:]:
        raise ValueError(f"shapes {features.shape}, {weights.shape}, {biases.shape} do not match")
    scores = np.tile(biases.astype(np.float32), (features.shape[0], 1))
    _kernels.add_product(csr(features), csr(weights), scores)
    return scores


def best_columns(scores: Floats, width: int) -> Ints:
    """Return the `width` highest columns of each row (M, width): best first, a tie to the left."""
    if not 0 < width <= scores.shape[1]:
        raise ValueError(f"cannot take {width} of {scores.shape[1]} columns")
    columns = np.empty((len(scores), width), np.int32)
    _kernels.best_columns(np.ascontiguousarray(scores, np.float32), scores.shape[1], width, columns)
    return columns
