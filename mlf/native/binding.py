"""Inputs in the form that the kernels take. What has that form already is not copied."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from mlf.arrays import Sparse
from mlf.errors import DataError

# Row starts, columns, values, and the number of columns.
Csr: TypeAlias = tuple[NDArray[np.int32], NDArray[np.int32], NDArray[Any], int]


def csr(matrix: Sparse, dtype: type = np.float32) -> Csr:
    if matrix.format != "csr":
        raise TypeError(f"the kernels take CSR matrices, not {matrix.format}")
    if (size := max(matrix.nnz, *matrix.shape)) >= 2**31:
        raise DataError(
            f"a matrix of features has {size:,} entries, rows or columns, and the limit is "
            "2³¹ − 1; train on fewer or shorter documents"
        )
    starts, columns = (np.ascontiguousarray(a, np.int32) for a in (matrix.indptr, matrix.indices))
    return starts, columns, np.ascontiguousarray(matrix.data, dtype), matrix.shape[1]


def pattern(matrix: Sparse) -> Csr:
    """Return the places of a matrix's non-zeros, ascending in each row."""
    if not (matrix.has_canonical_format and matrix.data.all()):
        matrix = matrix.astype(bool)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    return csr(matrix, bool)


def require_shapes(**found_and_needed: tuple[object, object]) -> None:
    """The kernels trust their arrays' shapes."""
    for name, (found, needed) in found_and_needed.items():
        if found != needed:
            raise ValueError(f"the shape of {name} is {found}, where {needed} is needed")
