"""The kernel against a general-purpose optimiser on the objective that it states."""

import numpy as np
import pytest
from scipy.sparse import csr_matrix, random
from scipy.stats import rankdata

from mlf.learners.data import Dataset, Sample
from mlf.learners.selective_svm import SelectiveSvm
from mlf.native import fold_svm
from tests.native.objective import reference, zipf_rows
from tests.support import linear_problem

EXACT = {"tolerance": 1e-5, "least_effect": 0}


def dataset(features, truth, n_folds):
    return Dataset(Sample(features, csr_matrix(truth.T)), np.arange(len(truth)) % n_folds, n_folds)


@pytest.mark.parametrize("prior", ["uniform", "correlation"])
@pytest.mark.parametrize("n_folds", [3, 9])
def test_every_fold_solves_its_own_problem(prior, n_folds):
    features, truth = linear_problem()
    data = dataset(features, truth, n_folds)
    learner = SelectiveSvm(prior=prior, C=0.5, **EXACT)
    scorers = learner.fit_folds(data, np.arange(4), range(n_folds + 1), seed=0)
    for fold, scorer in enumerate(scorers):
        rows = data.folds != fold
        for label in range(4):
            expected = reference(features[rows].toarray(), truth[rows, label], prior, 0.5)
            found = np.append(scorer.weights[:, label].toarray(), scorer.biases[label])
            assert np.abs(expected[:-1]).max() > 0.1
            np.testing.assert_allclose(found, expected, atol=0.005)


@pytest.mark.parametrize("prior", ["uniform", "correlation"])
def test_the_shortcuts_for_a_rare_label_keep_the_scores(prior):
    features = random(4000, 600, density=0.01, format="csr", dtype=np.float32, rng=0)
    truth = (features[:, :2].toarray().sum(axis=1) > 0.5)[:, None]
    assert truth.mean() < 0.02
    scorer = SelectiveSvm(prior=prior).fit(Sample(features, csr_matrix(truth.T)), np.arange(1), 0)
    expected = reference(features.toarray(), truth[:, 0], prior, SelectiveSvm().C)
    errors = scorer.score(features)[:, 0] - (features @ expected[:-1] + expected[-1])
    assert np.abs(errors).mean() < SelectiveSvm().tolerance
    assert np.abs(errors).max() < 0.15


def test_a_label_does_not_depend_on_its_block():
    features, truth = linear_problem(n_documents=600, n_labels=16)
    sample = Sample(features, csr_matrix(truth.T))
    together = SelectiveSvm().fit(sample, np.arange(16), 0).score(features)
    alone = SelectiveSvm().fit(sample, np.array([11]), 0).score(features)
    np.testing.assert_array_equal(alone[:, 0], together[:, 11])


def test_a_folds_model_does_not_learn_its_held_out_labels():
    features, truth = linear_problem()
    changed = truth.copy()
    changed[::3] = ~changed[::3]
    first, second = (
        SelectiveSvm(**EXACT).fit_folds(dataset(features, y, 3), np.arange(4), [0, 1], 0)
        for y in (truth, changed)
    )
    np.testing.assert_allclose(first[0].score(features), second[0].score(features), atol=0.01)
    assert np.abs(first[1].score(features) - second[1].score(features)).max() > 0.3


def test_sums_do_not_drift_over_many_documents():
    n = 2**24 + 2**16  # float32 cannot count past 2²⁴.
    starts = np.arange(n + 1, dtype=np.int32)
    features = csr_matrix((np.full(n, 0.1, np.float32), np.zeros(n, np.int32), starts))
    folds = np.full(n, fold_svm.NO_LANE, np.uint8)
    sums = fold_svm.column_sums(features, folds, 0)
    np.testing.assert_allclose(sums[0, :, 0], [0.1, 0.1 * n, 0.01 * n], rtol=1e-6)


def test_the_whole_fit_says_how_each_label_stopped():
    features, truth = linear_problem()
    data = dataset(features, truth, 3)
    *folds, whole = SelectiveSvm().fit_folds(data, np.arange(4), range(4), 0)
    assert not any(fold.details for fold in folds)
    assert whole.details["settled"].tolist() == [1] * 4
    assert whole.details["rounds"].min() >= 1
    capped = SelectiveSvm(C=1e4, tolerance=1e-6).fit(data.whole, np.arange(4), 0)
    assert capped.details["settled"].tolist() == [0] * 4


@pytest.mark.parametrize("prior", ["uniform", "correlation"])
def test_shuffled_labels_do_not_move_their_held_out_documents(prior):
    """At the default settings, a working set chosen by the whole fit lowers their rank."""
    features, rng = zipf_rows(1500), np.random.default_rng(0)
    truth = rng.random((1500, 48)) < 0.02
    own = np.arange(1500) % 5 == 0

    def mean_rank(shown):
        data, blocks = dataset(features, shown, 5), np.arange(48).reshape(-1, 16)
        fits = [SelectiveSvm(prior=prior).fit_folds(data, b, range(6), 0)[0] for b in blocks]
        scores = np.hstack([fit.score(features[own]) for fit in fits])
        return rankdata(scores, axis=0)[truth[own]].mean() / own.sum()

    assert mean_rank(truth) == pytest.approx(mean_rank(truth & ~own[:, None]), abs=0.004)


@pytest.mark.parametrize("prior", ["uniform", "correlation"])
@pytest.mark.parametrize("open_share", [0, 0.5, 1])
def test_a_label_is_fitted_on_its_known_documents_alone(prior, open_share):
    features, truth = linear_problem(n_documents=240)
    rng, folds = np.random.default_rng(0), np.arange(240) % 3
    open_rows, exceptions = rng.random(240) < open_share, rng.random(truth.shape) < 0.4
    known = truth | (open_rows[:, None] == exceptions)
    sums = fold_svm.column_sums(features, folds, 3, open_rows=open_rows)
    weights, biases = fold_svm.fit_fold_svms(
        *(features, folds, 3, sums, csr_matrix(truth.T)),
        **dict(prior=prior, C=0.5, seed=0, **EXACT),
        exceptions=csr_matrix(exceptions.T),
        open_rows=open_rows,
    )
    for n, (fold, label) in enumerate(np.ndindex(4, 4)):
        rows = known[:, label] & (folds != fold)
        expected = reference(features[rows].toarray(), truth[rows, label], prior, 0.5)
        np.testing.assert_allclose(np.append(weights[n].toarray(), biases[n]), expected, atol=0.005)
