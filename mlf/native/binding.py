"""How arrays reach the compiled kernels: through ctypes, which releases the GIL."""

import ctypes
import functools
import importlib.util
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlf.arrays import Sparse
from mlf.errors import MlfError


class MatrixView(ctypes.Structure):
    _fields_ = (
        ("starts", ctypes.c_void_p),
        ("columns", ctypes.c_void_p),
        ("values", ctypes.c_void_p),
        ("n_rows", ctypes.c_int64),
        ("n_columns", ctypes.c_int64),
    )


class Pointers(list[NDArray[Any]]):
    """Turns arrays into pointers, and keeps them alive for as long as it lives."""

    def array(self, array: NDArray[Any], dtype: type) -> ctypes.c_void_p:
        self.append(np.ascontiguousarray(array, dtype))
        return ctypes.c_void_p(self[-1].ctypes.data)

    def matrix(self, matrix: Sparse) -> MatrixView:
        return MatrixView(
            self.array(matrix.indptr, np.int64),
            self.array(matrix.indices, np.int32),
            self.array(matrix.data, np.float32),
            *matrix.shape,
        )


@functools.cache
def library() -> ctypes.CDLL:
    found = importlib.util.find_spec("mlf.native._kernels")
    if found is None:
        raise MlfError("mlf's kernels are not compiled: in mlf's folder, run pip install -e .")
    return ctypes.CDLL(found.origin)


def call_for_size(name: str, *arguments: object) -> int:
    """Call a kernel that returns a size, or -1 if memory ran out."""
    kernel = getattr(library(), name)
    kernel.restype = ctypes.c_int64
    if (size := kernel(*arguments)) < 0:
        raise MemoryError
    return size
