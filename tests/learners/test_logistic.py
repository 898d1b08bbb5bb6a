import numpy as np
import pytest
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression

from mlf.learners.data import Sample
from mlf.learners.logistic import fit_logistic
from tests.support import linear_problem

FEATURES, TRUTH = linear_problem()
WEIGHTS = np.random.default_rng(0).uniform(0.1, 3, TRUTH.T.shape)


def sample(features=FEATURES):
    return Sample(features, csr_matrix(TRUTH.T))


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("features", [FEATURES / 5, FEATURES.toarray() - 0.1], ids=["csr", "dense"])
def test_it_agrees_with_lbfgs(features, weights):
    found = fit_logistic(sample(features), TRUTH.T, 30, document_weights=weights, tolerance=1e-6)
    for k, truth in enumerate(TRUTH.T):
        other = LogisticRegression(C=30, tol=1e-10, max_iter=5000)
        other.fit(features.astype(float), truth, None if weights is None else weights[k])
        assert np.abs(other.coef_).max() > 1
        np.testing.assert_allclose(found[:, k], np.append(other.coef_, other.intercept_), atol=5e-3)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
def test_a_warm_start_is_used_and_is_left_unchanged(weights):
    solved = fit_logistic(sample(), TRUTH.T, 10, document_weights=weights, tolerance=1e-6)
    start = solved.copy()
    again = fit_logistic(sample(), TRUTH.T, 10, start=start, document_weights=weights, tolerance=1)
    np.testing.assert_allclose(again, solved, rtol=1e-6)

    moved = fit_logistic(sample(), TRUTH.T, 100, start=start, document_weights=weights)
    assert np.linalg.norm(moved) > 1.5 * np.linalg.norm(solved)
    np.testing.assert_array_equal(start, solved)
