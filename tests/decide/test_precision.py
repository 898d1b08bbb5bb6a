import numpy as np
import pytest

from mlf.decide.precision import precision_bounds


def overconfident(rng, size):
    """A score s is right with the probability s²."""
    scores = rng.random(size)
    return scores, rng.random(size) < scores**2


def true_precision(threshold):
    return (1 + threshold + threshold**2) / 3


@pytest.mark.parametrize("repeats", [1, 10])
def test_a_promise_is_rarely_broken_and_still_accepts_much(repeats):
    rng, groups, thresholds = np.random.default_rng(0), np.arange(3000).repeat(repeats), []
    for _ in range(100):
        scores, hits = overconfident(rng, 3000)
        bounds = precision_bounds(scores[groups], hits[groups], groups)
        thresholds.append(bounds.threshold_for(0.8))
    assert (true_precision(np.array(thresholds)) < 0.8).mean() <= 0.05
    assert np.median(thresholds) < 0.9


def test_repeats_promise_no_more_than_one_copy():
    scores, hits = overconfident(np.random.default_rng(0), 300)
    groups = np.arange(300).repeat(20)
    once = precision_bounds(scores, hits, np.arange(300)).precisions.max()
    assert precision_bounds(scores[groups], hits[groups], groups).precisions.max() == pytest.approx(
        once, 0.03
    )
    assert (
        precision_bounds(scores[groups], hits[groups], np.arange(6000)).precisions.max()
        > once + 0.05
    )


@pytest.mark.parametrize("size", [0, 1, 10])
def test_a_few_right_answers_promise_nothing_high(size):
    bounds = precision_bounds(np.full(size, 0.999), np.ones(size, bool), np.arange(size))
    assert bounds.threshold_for(0.9) == np.inf
