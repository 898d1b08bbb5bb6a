import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.sparse import csr_matrix
from scipy.special import expit

from mlf.metrics import nine_metrics, target_score
from mlf.metrics.smooth import Cells, soft_step

RNG = np.random.default_rng(0)
TRUTH = RNG.random((12, 6)) < 0.35
TRUTH[0], TRUTH[:, 0] = False, False
SHORTLIST = np.argsort(RNG.random((12, 6)), axis=1)[:, :3]

pytestmark = [
    pytest.mark.parametrize("target", ["micro", "macro", "labeling", "balanced"]),
    pytest.mark.parametrize("labels", [None, SHORTLIST], ids=["all", "shortlist"]),
]


def predictions(labels):
    return np.random.default_rng(1).random(TRUTH.shape if labels is None else labels.shape)


def test_sharp_predictions_give_the_usual_f1(target, labels):
    sharp = soft_step(predictions(labels) - 0.6, 1e9)
    in_full = sharp if labels is None else np.zeros(TRUTH.shape)
    if labels is not None:
        np.put_along_axis(in_full, labels, sharp, axis=1)
    expected = target_score(nine_metrics(csr_matrix(TRUTH), csr_matrix(in_full > 0)), target)
    assert Cells(csr_matrix(TRUTH), labels).f1(sharp, target)[0] == pytest.approx(expected)


def test_the_derivatives_against_finite_differences(target, labels):
    cells, point = Cells(csr_matrix(TRUTH), labels), soft_step(predictions(labels), 2)
    np.testing.assert_allclose(point, expit(2 * predictions(labels)))
    expected = approx_fprime(point.ravel(), lambda p: cells.f1(p.reshape(point.shape), target)[0])
    np.testing.assert_allclose(cells.f1(point, target)[1].ravel(), expected, atol=1e-6)
