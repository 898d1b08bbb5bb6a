import numpy as np
import pytest
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression

import mlf
from mlf.errors import ConfigError
from mlf.learners.data import Dataset, Sample
from mlf.learners.density_ratio import DensityRatio
from mlf.learners.logistic import LrmL
from tests.support import call, call_json, linear_problem, news

FEATURES, TRUTH = linear_problem()


def fit(learner, truth=TRUTH, labels=None):
    labels = np.arange(truth.shape[1]) if labels is None else np.array(labels)
    return learner.fit(Sample(FEATURES, csr_matrix(truth.T)), labels, 0)


class ScriptedSearch:
    """Plain regression's C is 3, and `is_right(candidate, label)` says what is predicted well."""

    target = "macro"

    def __init__(self, is_right, truth=TRUTH):
        self.is_right, self.truth = is_right, truth
        self.data = Dataset(Sample(FEATURES, csr_matrix(truth.T)), np.arange(120) % 3, 3)

    def tuned(self, learner):
        return LrmL(C=3)

    def trials(self, candidates, n_folds):
        right = [[self.is_right(each, label) for label in range(4)] for each in candidates]
        return csr_matrix(self.truth), [csr_matrix(self.truth & row) for row in right]


def test_alpha_1_is_plain_logistic_regression():
    found = fit(DensityRatio(alpha=1, C=3))
    np.testing.assert_array_equal(found.weights, fit(LrmL(C=3)).weights)
    assert not found.details["rounds"].any()


def test_the_fast_form_agrees_with_the_literal_one():
    options = {"alpha": 0.3, "C": 3, "bandwidth": 0.2, "ratio_penalty": 0.01, "epsilon": 1e-5}
    fast, literal = (fit(DensityRatio(**options, literal=x, max_rounds=60)) for x in (False, True))
    assert literal.details["settled"].all()
    np.testing.assert_allclose(fast.weights, literal.weights, atol=0.05)
    assert np.abs(fast.weights - fit(LrmL(C=3)).weights).max() > 0.3


@pytest.mark.parametrize("literal", [False, True])
@pytest.mark.parametrize("alpha", [0, 0.1])
def test_labels_with_no_one_or_only_positives_train(literal, alpha):
    truth = np.arange(120)[:, None] < [0, 1, 120]
    scores = fit(DensityRatio(alpha=alpha, C=3, literal=literal), truth).score(FEATURES)
    assert np.isfinite(scores).all()
    assert (scores[:, 0] < 0).all()
    assert (scores[1:, 1] < 0).all()
    assert (scores[:, 2] > 0).all()


def test_each_label_takes_its_own_alpha_in_any_block():
    own = fit(DensityRatio(alpha=(0.5, 1, 0.5, 0.1), C=3), labels=[1, 3]).weights
    for column, (label, alpha) in enumerate([(1, 1), (3, 0.1)]):
        alone = fit(DensityRatio(alpha=alpha, C=3)).weights[:, label]
        np.testing.assert_allclose(own[:, column], alone, atol=0.02)


def test_tuning_keeps_plain_regression_unless_reweighting_is_better():
    assert DensityRatio().tune(ScriptedSearch(lambda *_: True)) == DensityRatio(alpha=1, C=3)
    search = ScriptedSearch(lambda x, label: x.alpha == 0.1 and (label > 0 or x.C == 9))
    assert DensityRatio().tune(search) == DensityRatio(alpha=0.1, C=9)
    assert DensityRatio(C=2).tune(search) == DensityRatio(alpha=0.1, C=2)
    assert DensityRatio(alpha=0.7).tune(search) == DensityRatio(alpha=0.7, C=3)


def test_only_labels_with_enough_positives_choose_their_own_alpha():
    truth = TRUTH.copy()
    truth[20:, 3] = False
    search = ScriptedSearch(lambda x, label: x.alpha == (0.5, 0.5, 0.1, 0.02)[label], truth)
    assert DensityRatio(alpha="per-label").tune(search).alpha == (0.5, 0.5, 0.1, 0.5)


@pytest.mark.parametrize(
    ("size", "options", "message"),
    [
        (1001, {"literal": True}, "up to 1000 documents, not 1001"),
        (100, {"alpha": [0.1, 0.2]}, "lists 2 values for 5 labels"),
        (100, {"alpha": 1.5}, "alpha of density-ratio must be"),
    ],
)
def test_wrong_options_are_refused(size, options, message):
    with pytest.raises(ConfigError, match=message):
        mlf.train(news(size), method="density-ratio", options=options, jobs=1)


def test_rounds_are_recorded_and_unsettled_labels_reported(news_files):
    options = {"alpha": 0.1, "C": 10, "max_rounds": 2, "epsilon": 1e-12}
    flags = [f"--set=options.{key}={value}" for key, value in options.items()]
    result = call("train", "train.jsonl", "--method", "density-ratio", *flags, "--quiet")
    assert "5 of 5 labels did not converge within 2 rounds" in result.stderr
    assert "'crude oil'" in result.stderr
    run = mlf.train(news(200), method="density-ratio", options=options, jobs=1)
    assert run.record["findings"]["learners"][0]["by_label"]["rounds"] == [2] * 5


@pytest.mark.parametrize(
    "settings",
    [
        ["--method", "density-ratio", "--set", "options.alpha=per-label"],
        ["--method", "mc", "--set", "learners=[{method: density-ratio, alpha: 0.5}, svm]"],
    ],
)
def test_it_trains_alone_and_as_a_base_learner(news_files, settings):
    files = "train.jsonl", "--test", "test.jsonl", "--out", "run"
    trained = call_json("train", *files, *settings, "--folds", 2, "--jobs", 1)
    assert call_json("eval", "run")["micro_f1"] == trained["micro_f1"] > 0.8


def test_the_class_weighted_rival_is_scikit_learns():
    theirs = LogisticRegression(C=3, class_weight="balanced", tol=1e-8).fit(FEATURES, TRUTH[:, 0])
    ours = fit(LrmL(C=3, class_weight="balanced"))
    np.testing.assert_allclose(ours.weights[:, 0], theirs.coef_[0], atol=0.02)
