import numpy as np
import pytest
from scipy.stats import norm

from mlf.learners.ulsif import Smoothing, binned_ratio, choose_smoothing, exact_ratio


@pytest.fixture
def small():
    rng = np.random.default_rng(0)
    return rng.beta(0.6, 1.2, 80), (rng.random(80) < 0.3).astype(float)


@pytest.mark.parametrize("alpha", [0.2, 0.5, 0.9])
def test_it_recovers_the_ratio_of_two_gaussians(alpha):
    f, g, rng = norm(0.45, 0.08), norm(0.55, 0.1), np.random.default_rng(0)
    sample, other = (each.rvs(20_000, rng).clip(0, 1) for each in (f, g))
    known = f.pdf(sample) / (alpha * f.pdf(sample) + (1 - alpha) * g.pdf(sample))
    found = binned_ratio(sample, other, alpha, choose_smoothing(sample, other, alpha))
    assert np.abs(found - known).mean() < 0.4 * np.abs(known.mean() - known).mean()
    assert np.abs(found / known - 1).mean() < 0.1


def test_the_exact_form_is_the_papers_formula(small):
    p, y = small
    alpha, bandwidth, lam = 0.3, 0.2, 0.05
    at_p, at_y = (np.exp(-((x[:, None] - p) ** 2) / (2 * bandwidth**2)) for x in (p, y))
    H = (alpha * at_p.T @ at_p + (1 - alpha) * at_y.T @ at_y) / len(p)
    theta = np.linalg.solve(H + lam * np.eye(len(p)), at_p.mean(axis=0))
    assert (theta < 0).any()
    found = exact_ratio(p, y, alpha, Smoothing(bandwidth, lam / len(p)))
    np.testing.assert_allclose(found, at_p @ theta.clip(min=0))


@pytest.mark.parametrize("smoothing", [Smoothing(0.1, 1e-2), Smoothing(0.3, 1e-3)])
def test_the_binned_form_agrees_with_it(small, smoothing):
    exact = exact_ratio(*small, 0.3, smoothing)
    np.testing.assert_allclose(binned_ratio(*small, 0.3, smoothing), exact, rtol=0.02)


def test_samples_of_two_points_at_the_ends_work():
    ends = np.array([0.0, 1.0])
    assert np.isfinite(binned_ratio(ends, ends, 0, choose_smoothing(ends, ends, 0))).all()
