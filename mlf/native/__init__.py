"""The compiled kernels. They are called through ctypes, which releases the GIL."""

import ctypes
import functools
import importlib.util
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from mlf.arrays import Floats, Ints, Sparse
from mlf.errors import MlfError

LANES = 8
MOST_FOLDS = LANES - 1
MOST_LABELS = 2 * LANES
NO_LANE = LANES  # The fold of a document that every lane trains on.

Prior = Literal["uniform", "correlation", "ratio"]


class _Matrix(ctypes.Structure):
    _fields_ = (
        ("starts", ctypes.c_void_p),
        ("columns", ctypes.c_void_p),
        ("values", ctypes.c_void_p),
        ("n_rows", ctypes.c_int64),
        ("n_columns", ctypes.c_int64),
    )


class _Problem(ctypes.Structure):
    _fields_ = (
        ("features", _Matrix),
        ("positives", _Matrix),
        ("folds", ctypes.c_void_p),
        ("column_sums", ctypes.c_void_p),
        ("n_folds", ctypes.c_int32),
        ("prior", ctypes.c_int32),
        ("C", ctypes.c_float),
        ("tolerance", ctypes.c_float),
        ("least_effect", ctypes.c_float),
        ("seed", ctypes.c_uint64),
    )


class _Pointers(list[NDArray[Any]]):
    """Turns arrays into pointers, and keeps them alive for as long as it lives."""

    def array(self, array: NDArray[Any], dtype: type) -> ctypes.c_void_p:
        self.append(np.ascontiguousarray(array, dtype))
        return ctypes.c_void_p(self[-1].ctypes.data)

    def matrix(self, matrix: Sparse) -> _Matrix:
        return _Matrix(
            self.array(matrix.indptr, np.int64),
            self.array(matrix.indices, np.int32),
            self.array(matrix.data, np.float32),
            *matrix.shape,
        )


@functools.cache
def _library() -> ctypes.CDLL:
    found = importlib.util.find_spec("mlf.native._kernels")
    if found is None:
        raise MlfError("mlf's kernels are not compiled: in mlf's folder, run pip install -e .")
    library = ctypes.CDLL(found.origin)
    library.mlf_fit_fold_svms.restype = ctypes.c_int64
    return library


def affine_product(features: Sparse, weights: Sparse, biases: Floats) -> Floats:
    """Return `features` (M, D) @ `weights` (D, K) + `biases` (K,), dense and in float32."""
    if features.shape[1] != weights.shape[0] or biases.shape != weights.shape[1:]:
        raise ValueError(f"shapes {features.shape}, {weights.shape}, {biases.shape} do not match")
    scores = np.tile(biases.astype(np.float32), (features.shape[0], 1))
    to = _Pointers()
    _library().mlf_add_product(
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
    to = _Pointers()
    sizes = map(ctypes.c_int64, (*scores.shape, width))
    _library().mlf_best_columns(to.array(scores, np.float32), *sizes, to.array(columns, np.int32))
    return columns


def column_sums(features: Sparse, folds: Ints, n_folds: int) -> Floats:
    """Return each column's count, sum and sum of squares in each lane: (D, 3, LANES)."""
    sums = np.zeros((features.shape[1], 3, LANES), np.float32)
    to = _Pointers()
    _library().mlf_sum_columns(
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
    """Fit an SVM for each of B labels, without each fold and on the whole: see fold_svm.cpp.

    `features` is (M, D), `positives` (B, M), and `sums` from `column_sums`. Returns weights
    ((n_folds + 1)·B, D) and as many biases, fold by fold, with the fit on all documents last.
    """
    from scipy.sparse import csr_matrix

    if n_folds > MOST_FOLDS or positives.shape[0] > MOST_LABELS:
        raise ValueError(f"the kernel takes {MOST_FOLDS} folds and {MOST_LABELS} labels at most")
    to = _Pointers()
    problem = _Problem(
        to.matrix(features),
        to.matrix(positives),
        to.array(folds, np.uint8),
        to.array(sums, np.float32),
        *(n_folds, get_args(Prior).index(prior), C, tolerance, least_effect, seed),
    )
    solution = ctypes.c_void_p()
    size = _library().mlf_fit_fold_svms(ctypes.byref(problem), ctypes.byref(solution))
    if size < 0:
        raise MemoryError
    n_rows = (n_folds + 1) * positives.shape[0]
    starts, biases = np.empty(n_rows + 1, np.int64), np.empty(n_rows, np.float32)
    columns, values = np.empty(size, np.int32), np.empty(size, np.float32)
    outputs = (ctypes.c_void_p(array.ctypes.data) for array in (starts, columns, values, biases))
    _library().mlf_take_solution(solution, *outputs)
    return csr_matrix((values, columns, starts), shape=(n_rows, features.shape[1])), biases
