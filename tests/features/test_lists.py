"""The short ways for one document give what SciPy gives."""

import numpy as np
import pytest
from scipy import sparse

from mlf.arrays import from_rows, look_up_pairs
from mlf.features.lists import Lists, side_by_side, stacked


def made(n_rows, n_columns, seed=0):
    return sparse.random(n_rows, n_columns, 0.2, "csr", np.float32, np.random.default_rng(seed))


def test_a_matrix_from_rows_is_as_scipy_builds_it():
    given = made(5, 9)
    entries = given.data, given.indices.astype(np.int64), given.indptr.astype(np.int64)
    found, wanted = from_rows(*entries, 9), sparse.csr_matrix(entries, (5, 9))
    assert type(found) is type(wanted)
    assert repr(sorted(vars(found).items())) == repr(sorted(vars(wanted).items()))
    found.check_format()


@pytest.mark.parametrize("n_rows", [1, 3000])
def test_one_row_and_many_are_treated_alike(n_rows):
    rng, (left, right) = np.random.default_rng(0), (made(n_rows, 50, seed) for seed in (1, 2))
    dense = np.hstack([left.toarray(), right.toarray()])
    assert np.array_equal(side_by_side([left, right]).toarray(), dense)
    columns = rng.integers(50, size=(n_rows, 4))
    assert np.array_equal(look_up_pairs(left, columns), np.take_along_axis(dense, columns, 1))
    parts = made(50, 7)
    counts = Lists(left.indices, left.indptr).expanded(parts).counts(7)
    assert np.array_equal(counts.toarray(), (left.sign() @ parts.sign()).toarray())


@pytest.mark.parametrize("sizes", [[4], [3, 0, 5, 1], [0, 0]])
def test_stacking_gives_scipys_matrix_and_uses_up_the_pieces(sizes):
    pieces = [made(max(size, 1), 9, seed)[:size] for seed, size in enumerate(sizes)]
    wanted, found = sparse.vstack(pieces, "csr"), stacked(pieces)
    found.check_format()
    assert found.dtype == wanted.dtype
    assert np.array_equal(found.toarray(), wanted.toarray())
    assert not pieces
