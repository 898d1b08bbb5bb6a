from itertools import product

import numpy as np
import pytest
from scipy.sparse import csr_matrix
from scipy.stats import bootstrap

from mlf.metrics import NINE, bootstrap_intervals, holm, nine_metrics, paired_test


def nine(truth, predicted):
    return np.array(list(nine_metrics(csr_matrix(truth), csr_matrix(predicted)).values()))


def noisy(truth, share, seed):
    return truth ^ (np.random.default_rng(seed).random(truth.shape) < share)


def test_intervals_are_scipys_where_labels_are_common():
    truth = np.random.default_rng(0).random((300, 4)) < 0.4
    predicted = noisy(truth, 0.2, 1)
    theirs = bootstrap(
        (np.arange(300),),
        lambda rows: nine(truth[rows], predicted[rows]),
        n_resamples=500,
        method="percentile",
        random_state=0,
    ).confidence_interval
    ours = bootstrap_intervals(csr_matrix(truth), csr_matrix(predicted))
    np.testing.assert_allclose(np.transpose(list(ours.values())), theirs, atol=0.01)


def test_an_interval_holds_its_figure_where_labels_are_rare():
    truth = np.eye(100, dtype=bool)
    predicted = truth & (np.arange(100) < 80)
    low, high = bootstrap_intervals(csr_matrix(truth), csr_matrix(predicted))["macro_f1"]
    assert 0.7 < low < 0.8 < high < 0.9


def test_equal_seeds_do_not_narrow_an_interval(problem):
    truth, predicted = csr_matrix(problem[0]), csr_matrix(problem[1] > 0)
    assert bootstrap_intervals(truth, predicted, predicted) == bootstrap_intervals(truth, predicted)


def test_p_values_are_those_of_trying_every_swap():
    truth = np.random.default_rng(0).random((8, 4)) < 0.5
    first, second = noisy(truth, 0.1, 1), noisy(truth, 0.35, 2)
    swaps = np.array(list(product([False, True], repeat=8)))[:, :, None]
    gaps = np.abs(
        [
            nine(truth, np.where(swap, second, first)) - nine(truth, np.where(swap, first, second))
            for swap in swaps
        ]
    )
    ours = paired_test(csr_matrix(truth), [csr_matrix(first)], [csr_matrix(second)])
    exact = (gaps >= gaps[0] - 1e-12).mean(axis=0)
    assert list(ours.values()) == pytest.approx(exact, abs=0.015)


def test_a_method_does_not_differ_from_itself(problem):
    truth, predicted = csr_matrix(problem[0]), csr_matrix(problem[1] > 0)
    assert paired_test(truth, [predicted], [predicted], shuffles=99) == dict.fromkeys(NINE, 1)


def test_holm_steps_down_and_keeps_the_order():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.6, 0.7]) == [1, 1]
    assert holm([]) == []
