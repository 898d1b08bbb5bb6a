import numpy as np
import pytest
from scipy.sparse import csr_matrix, random

from mlf.native.index import build_index, search

FEATURES = random(200, 60, 0.1, "csr", np.float32, rng=0)
TRUTH = random(200, 40, 0.05, "csr", rng=1) > 0


def highest(values, n):
    return np.where(values >= np.sort(values, axis=1)[:, [-n]], values, 0)


@pytest.mark.parametrize("postings", [1, 3, 40])
def test_the_index_is_its_formula(postings):
    x, y = FEATURES.toarray(), TRUTH.toarray()
    sums = x.T @ y
    kept = highest(sums / np.linalg.norm(sums, axis=0) ** 0.6, postings)
    rarity = np.log1p(y.sum() / ((x.T > 0) @ y.sum(axis=1)))
    expected = kept * (rarity / np.sqrt(np.linalg.norm(kept, axis=1)))[:, None]
    found = build_index(FEATURES, TRUTH, postings=postings)
    np.testing.assert_allclose(found.toarray(), expected, rtol=1e-5)


@pytest.mark.parametrize("rows", [np.arange(200) % 3 > 0, np.arange(50, 120)])
def test_other_rows_leave_no_trace(rows):
    alone = build_index(FEATURES[rows], TRUTH[rows], postings=5)
    assert (build_index(FEATURES, TRUTH, rows, postings=5) != alone).nnz == 0


def test_a_search_gives_the_best_labels_for_the_strongest_features():
    index = build_index(FEATURES, TRUTH, postings=3)
    labels, scores = search(FEATURES, index, 8, np.arange(40), query_length=4)
    expected = highest(FEATURES.toarray(), 4) @ index.toarray()
    np.testing.assert_allclose(scores, -np.sort(-expected)[:, :8], rtol=1e-5)
    np.testing.assert_allclose(scores, np.take_along_axis(expected, labels, 1), rtol=1e-5)
    assert all(len(set(row)) == 8 for row in labels)


def test_rows_with_few_hits_are_filled_up():
    index, rows = csr_matrix([[0, 0, 2.0, 0, 0]]), csr_matrix([[1.0], [0], [-1]])
    labels, scores = search(rows, index, 3, np.array([4, 2, 0, 1]))
    assert labels.tolist() == [[2, 4, 0], [4, 2, 0], [4, 2, 0]]
    assert scores.tolist() == [[2, 0, 0], [0, 0, 0], [0, 0, 0]]
    with pytest.raises(ValueError, match="distinct fillers"):
        search(rows, index, 3, np.array([4, 4, 0]))
