"""See fold_svm.cpp."""

import ctypes
from typing import Literal, get_args

import numpy as np
from scipy.sparse import csr_matrix

from mlf.arrays import Floats, Ints, Sparse
from mlf.native.binding import MatrixView, Pointers, call_for_size, library

LANES = 8
MOST_FOLDS = LANES - 1
MOST_LABELS = 2 * LANES
NO_LANE = LANES  # The fold of a document that every lane trains on.

Prior = Literal["uniform", "correlation"]


class _Problem(ctypes.Structure):
    _fields_ = (
        ("features", MatrixView),
        ("positives", MatrixView),
        ("folds", ctypes.c_void_p),
        ("column_sums", ctypes.c_void_p),
        ("n_folds", ctypes.c_int32),
        ("prior", ctypes.c_int32),
        ("C", ctypes.c_float),
        ("tolerance", ctypes.c_float),
        ("least_effect", ctypes.c_float),
        ("seed", ctypes.c_uint64),
    )


def column_sums(features: Sparse, folds: Ints, n_folds: int) -> Floats:
    """Return each column's count, sum and sum of squares in each lane: (D, 3, LANES)."""
    sums = np.zeros((features.shape[1], 3, LANES), np.float32)
    to = Pointers()
    library().mlf_sum_columns(
        ctypes.byref(to.matrix(features)),
        to.array(folds, np.uint8),
        n_folds,
        to.array(sums, np.float32),
    )
    return sums


def fit_fold_svms(
    features: Sparse,
    folds: Ints,
    n_folds: int,
    sums: Floats,
    positives: Sparse,
    *,
    prior: Prior,
    C: float,
    tolerance: float,
    least_effect: float,
    seed: int,
) -> tuple[Sparse, Floats]:
    """Fit an SVM for each of B labels, without each fold and on the whole.

    `features` is (M, D), `positives` (B, M), and `sums` from `column_sums`. Returns weights
    ((n_folds + 1)·B, D) and as many biases, fold by fold, with the fit on all documents last.
    """
    if n_folds > MOST_FOLDS or positives.shape[0] > MOST_LABELS:
        raise ValueError(f"the kernel takes {MOST_FOLDS} folds and {MOST_LABELS} labels at most")
    to = Pointers()
    problem = _Problem(
        to.matrix(features),
        to.matrix(positives),
        to.array(folds, np.uint8),
        to.array(sums, np.float32),
        *(n_folds, get_args(Prior).index(prior), C, tolerance, least_effect, seed),
    )
    solution = ctypes.c_void_p()
    size = call_for_size("mlf_fit_fold_svms", ctypes.byref(problem), ctypes.byref(solution))
    n_rows = (n_folds + 1) * positives.shape[0]
    starts, biases = np.empty(n_rows + 1, np.int64), np.empty(n_rows, np.float32)
    columns, values = np.empty(size, np.int32), np.empty(size, np.float32)
    outputs = (ctypes.c_void_p(array.ctypes.data) for array in (starts, columns, values, biases))
    library().mlf_take_solution(solution, *outputs)
    return csr_matrix((values, columns, starts), shape=(n_rows, features.shape[1])), biases
