from itertools import islice

import numpy as np
import pytest
from scipy.optimize import approx_fprime, minimize
from scipy.sparse import csr_matrix
from scipy.special import expit

from mlf.learners.data import Sample
from mlf.learners.linear import gradient_of, scores_of
from mlf.learners.logistic import fit_logistic
from mlf.learners.lrm_f import LrmF, climb, smooth_f1s
from mlf.learners.lrm_l import LrmL
from tests.support import linear_problem

FEATURES, TRUTH = linear_problem()
SAMPLE, LABELS = Sample(FEATURES, csr_matrix(TRUTH.T)), np.arange(4)


def equation_5(coefficients, label, gamma):
    predicted = expit(gamma * (FEATURES.astype(float) @ coefficients[:-1] + coefficients[-1]))
    return 2 * predicted @ TRUTH[:, label] / (TRUTH[:, label].sum() + predicted.sum())


def test_the_gradient_against_finite_differences():
    point = np.random.default_rng(0).normal(size=(31, 4))
    f1s, slopes = smooth_f1s(scores_of(SAMPLE, point), TRUTH.astype(np.float32), 2)
    gradient = gradient_of(SAMPLE, slopes)
    for k in LABELS:
        assert f1s[k] == pytest.approx(equation_5(point[:, k], k, 2), abs=1e-6)
        expected = approx_fprime(point[:, k], equation_5, 1e-7, k, 2)
        np.testing.assert_allclose(gradient[:, k], expected, atol=1e-6)


def test_the_climb_never_falls_and_gets_as_high_as_lbfgs():
    start = fit_logistic(SAMPLE, TRUTH.T, 10)
    points = list(islice(climb(SAMPLE, TRUTH.astype(np.float32), start, 2), 65))
    for k in LABELS:
        heights = [equation_5(point[:, k], k, 2) for point in points]
        other = minimize(lambda w, k=k: -equation_5(w, k, 2), start[:, k], method="L-BFGS-B")
        assert np.diff(heights).min() > -1e-6
        assert heights[-1] > max(heights[0] + 0.1, -other.fun - 0.04)


def test_no_steps_is_lrm_l():
    found = LrmF(C=10, gamma=1, steps=0).fit(SAMPLE, LABELS, 0)
    np.testing.assert_array_equal(found.weights, LrmL(C=10).fit(SAMPLE, LABELS, 0).weights)


def test_a_path_gives_what_single_fits_give():
    candidates = [LrmF(C=10, gamma=gamma, steps=steps) for gamma in (1, 3) for steps in (5, 2)]
    for each, found in zip(candidates, LrmF.fit_path(candidates, SAMPLE, LABELS, 0), strict=True):
        np.testing.assert_array_equal(found.weights, each.fit(SAMPLE, LABELS, 0).weights)
