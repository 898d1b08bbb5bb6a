import numpy as np
import pytest
from scipy.sparse import csr_matrix, random

from mlf.arrays import from_rows
from mlf.errors import DataError
from mlf.native.binding import csr
from mlf.native.scoring import affine_product
from mlf.native.structured import MML_RANK, fit_mml


def test_scipys_usual_arrays_are_not_copied():
    matrix = random(30, 50, 0.2, "csr", np.float32, rng=0)
    assert all(map(np.shares_memory, csr(matrix), (matrix.indptr, matrix.indices, matrix.data)))


def test_int64_indices_and_read_only_arrays_work():
    features, weights = random(30, 50, 0.2, "csr", rng=0), random(50, 7, 0.3, "csr", rng=1)
    expected = affine_product(features, weights, np.zeros(7))
    features.indptr, features.indices = features.indptr.astype(int), features.indices.astype(int)
    weights.indptr.flags.writeable = weights.indices.flags.writeable = False
    np.testing.assert_array_equal(affine_product(features, weights, np.zeros(7)), expected)


def test_a_matrix_past_int32_is_refused():
    with pytest.raises(DataError, match="2,147,483,648"):
        csr(csr_matrix((1, 2**31)))
    entries = np.broadcast_to(np.int64(0), 2**31)  # They take no memory.
    with pytest.raises(DataError, match=r"2,147,483,648 entries.*fewer or shorter"):
        csr(from_rows(entries, entries, np.array([0, 2**30, 2**31]), 9))


@pytest.mark.parametrize("multipliers", [np.zeros((3, 3)), np.zeros((3, 6), np.float32)[:, ::2]])
def test_an_output_that_would_need_a_copy_is_refused(multipliers):
    eye, weights = csr_matrix(np.eye(3)), np.zeros((3, 3, MML_RANK), np.float32)
    with pytest.raises(TypeError):
        fit_mml(eye, eye, np.eye(3, MML_RANK), multipliers, weights, C=1, tolerance=0.1, seed=0)
