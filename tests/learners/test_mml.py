import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.sparse import csr_matrix

from mlf.errors import DataError
from mlf.learners.data import Sample
from mlf.learners.mml import Mml, size_embedding
from tests.support import linear_problem

FEATURES, TRUTH = linear_problem(n_documents=24, n_features=10, n_labels=3)
SAMPLE, LABELS = Sample(FEATURES, csr_matrix(TRUTH.T)), np.arange(3)


@pytest.mark.parametrize(("largest", "error"), [(1, 1e-6), (4, 1e-6), (16, 1e-3), (41, 5e-3)])
def test_the_product_of_two_embedded_sets_is_their_f1(largest, error):
    sizes, embedded = np.arange(1, largest + 1), size_embedding(largest)[1:]
    most_shared = np.minimum.outer(sizes, sizes)
    f1s = 2 * most_shared / np.add.outer(sizes, sizes)
    np.testing.assert_allclose(most_shared * (embedded @ embedded.T), f1s, atol=error)


@pytest.mark.parametrize("bias", [False, True])
def test_against_the_dual_solved_by_lbfgs(bias):
    candidates = [Mml(C=C, bias=bias, tolerance=1e-6) for C in (5, 0.3, 1)]
    *_, found = Mml.fit_path(candidates, SAMPLE, LABELS, 0)

    sizes = size_embedding(TRUTH.sum(axis=1).max() + 1).astype(float)
    normals = []
    for row, labels in zip(FEATURES.toarray(), TRUTH, strict=True):
        for other in labels ^ np.eye(3, dtype=bool):
            apart = np.outer(labels, sizes[labels.sum()]) - np.outer(other, sizes[other.sum()])
            normals.append(np.outer(np.append(row, bias), apart / np.linalg.norm(apart)).ravel())
    gram = np.array(normals) @ np.array(normals).T
    dual = minimize(
        lambda a: (a @ gram @ a / 2 - a.sum(), gram @ a - 1),
        np.zeros(len(gram)),
        jac=True,
        bounds=[(0, 1)] * len(gram),
        options={"ftol": 1e-14, "gtol": 1e-9},
    )
    assert np.abs(found.weights).max() > 0.5
    np.testing.assert_allclose(np.append(found.weights, found.biases), dual.x @ normals, atol=0.01)


def test_the_empty_set_is_predicted_only_if_training_has_it():
    rows = csr_matrix(np.eye(3, dtype=np.float32))
    for truth in [[1, 0], [0, 1], [0, 0]], [[1, 0], [0, 1], [1, 1]]:
        sample = Sample(rows, csr_matrix(np.array(truth, bool).T))
        found = Mml(C=10, bias=False).fit(sample, np.arange(2), 0)
        np.testing.assert_array_equal(found.score(rows) >= 0, truth)
        assert found.allows_empty == ([0, 0] in truth)


def test_too_large_a_problem_is_refused_at_once():
    sample = Sample(csr_matrix((500, 1_000_000), dtype=np.float32), csr_matrix(np.eye(500) > 0))
    with pytest.raises(DataError, match=r"16\.0 GB for 500 labels.*--min-df"):
        Mml(C=1).fit(sample, np.arange(500), 0)
