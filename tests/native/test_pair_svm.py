import numpy as np
import pytest
from scipy.sparse import csr_matrix

from mlf.data.fold_vocabulary import FoldVocabulary
from mlf.native.fold_svm import column_sums
from mlf.native.pair_svm import fit_pair_svms
from tests.native.objective import reference
from tests.support import linear_problem

N_FOLDS = 3
EVERY_LANE = 2 ** (N_FOLDS + 1) - 1


def fit(features, truth, masks, open_rows=None, **options):
    """Return the fits, and every pair's held-out score (M, K)."""
    folds = np.arange(len(truth)) % N_FOLDS
    sums = column_sums(features, folds, N_FOLDS, open_rows=open_rows)
    by_label = csr_matrix(truth.T), csr_matrix(masks.T), csr_matrix(np.ones(truth.T.shape))
    usual = {"prior": "correlation", "C": 0.5, "tolerance": 1e-5, "least_effect": 0, "seed": 0}
    fits = fit_pair_svms(
        features, folds, N_FOLDS, sums, *by_label, open_rows=open_rows, **usual | options
    )
    return fits, fits.scores.reshape(truth.T.shape).T


@pytest.mark.parametrize("prior", ["uniform", "correlation"])
@pytest.mark.parametrize("unknown_share", [0, 0.3])
def test_each_lane_learns_from_its_own_negatives(prior, unknown_share):
    features, truth = linear_problem(n_documents=180)
    rng, x, folds = np.random.default_rng(0), features.toarray(), np.arange(180) % N_FOLDS
    open_rows, exceptions = rng.random(180) < unknown_share, rng.random(truth.shape) < unknown_share
    known = truth | (open_rows[:, None] == exceptions)
    masks = rng.integers(EVERY_LANE + 1, size=truth.shape, dtype=np.uint8) * known
    fits, scores = fit(
        features, truth, masks, open_rows, prior=prior, exceptions=csr_matrix(exceptions.T)
    )
    for lane, label in np.ndindex(N_FOLDS + 1, 4):
        rows, own = known[:, label] & (folds != lane), folds == lane
        seen = truth[rows, label] | (masks[rows, label] >> lane & 1 == 1)
        expected = reference(x[rows], truth[rows, label], prior, 0.5, seen)
        np.testing.assert_allclose(
            scores[own, label], x[own] @ expected[:-1] + expected[-1], atol=0.005
        )
        if lane == N_FOLDS:
            found = np.append(fits.weights[label].toarray(), fits.biases[label])
            np.testing.assert_allclose(found, expected, atol=0.005)


def test_held_out_documents_can_be_scored_as_new_ones():
    features, truth = linear_problem(n_documents=180)
    x, folds, masks = features.toarray(), np.arange(180) % N_FOLDS, np.full(truth.shape, EVERY_LANE)
    vocabulary = FoldVocabulary(np.random.default_rng(0).random((N_FOLDS, x.shape[1])) < 0.6)
    known = np.packbits(vocabulary.known, axis=0, bitorder="little")[0]
    fits, scores = fit(
        features, truth, masks, as_new=(known, vocabulary.stretches(features, folds))
    )
    assert (fits.weights != fit(features, truth, masks)[0].weights).nnz == 0
    for fold, label in np.ndindex(N_FOLDS, 4):
        own, rest = folds == fold, folds != fold
        fitted = reference(x[rest], truth[rest, label], "correlation", 0.5)
        expected = vocabulary.as_new(features[own], fold) @ fitted[:-1] + fitted[-1]
        np.testing.assert_allclose(scores[own, label], expected, atol=0.01)


def test_a_lane_without_positives_scores_minus_one():
    features, _ = linear_problem()
    truth = np.zeros((120, 2), bool)
    truth[0, 1] = True
    fits, scores = fit(features, truth, np.full(truth.shape, EVERY_LANE, np.uint8))
    assert (scores[:, 0] == -1).all()
    assert (fits.weights[0].nnz, fits.biases[0]) == (0, -1)
    assert (scores[::N_FOLDS, 1] == -1).all()
    assert scores[1::N_FOLDS, 1].max() > -0.9
    assert fits.details["settled"].all()


def test_held_out_scores_are_pruned_as_the_weights_are():
    features, truth = linear_problem()
    fits, scores = fit(features, truth, np.full(truth.shape, EVERY_LANE, np.uint8), least_effect=99)
    assert fits.weights.nnz == 0
    assert np.ptp(scores[::N_FOLDS], axis=0).max() == 0


def test_a_sample_of_a_frequent_labels_documents_gives_about_the_same_scores():
    features, truth = linear_problem(n_documents=6000)
    masks = np.full(truth.shape, EVERY_LANE, np.uint8)
    full, sampled = (
        fit(features, truth, masks, tolerance=0.01, most_rows=n)[1] for n in (6000, 800)
    )
    assert 0.01 < np.abs(full - sampled).mean() < 0.2 * full.std()
    assert (sampled > 0).mean() == pytest.approx((full > 0).mean(), abs=0.02)
