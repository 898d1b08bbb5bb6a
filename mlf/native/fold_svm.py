"""See fold_svm.cpp."""

from typing import Literal, get_args

import numpy as np
from scipy.sparse import csr_matrix

from mlf.arrays import Floats, Ints, Sparse
from mlf.native import _kernels
from mlf.native.binding import csr

LANES = 8
MOST_FOLDS = LANES - 1
MOST_LABELS = 2 * LANES
NO_LANE = LANES  # The fold of a document that every lane trains on.

Prior = Literal["uniform", "correlation"]


def column_sums(features: Sparse, folds: Ints, n_folds: int) -> Floats:
    """Return each column's count, sum and sum of squares in each lane: (D, 3, LANES)."""
    sums = np.zeros((features.shape[1], 3, LANES), np.float32)
    _kernels.sum_columns(csr(features), np.ascontiguousarray(folds, np.uint8), n_folds, sums)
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
    details: dict[str, Floats] | None = None,
) -> tuple[Sparse, Floats]:
    """Fit an SVM for each of B labels, without each fold and on the whole.

    `features` is (M, D), `positives` (B, M), and `sums` from `column_sums`. Returns weights
    ((n_folds + 1)·B, D) and as many biases, fold by fold, with the fit on all documents last.
    `details` gets each label's `rounds` (B,), and `settled` (B,): 0 where a cap stopped it.
    """
    if n_folds > MOST_FOLDS or positives.shape[0] > MOST_LABELS:
        raise ValueError(f"the kernel takes {MOST_FOLDS} folds and {MOST_LABELS} labels at most")
    starts, columns, values, biases, rounds, settled = _kernels.fit_fold_svms(
        *(csr(features), np.ascontiguousarray(folds, np.uint8), n_folds),
        *(np.ascontiguousarray(sums, np.float32), csr(positives)),
        *(get_args(Prior).index(prior), C, tolerance, least_effect, seed),
    )
    if details is not None:
        details.update(rounds=rounds.astype(np.float32), settled=settled.astype(np.float32))
    return csr_matrix((values, columns, starts), shape=(len(biases), features.shape[1])), biases
