"""LIBLINEAR and the native solvers solve the same problems."""

from dataclasses import replace

import numpy as np
import pytest
from liblinear import liblinear
from scipy.sparse import csr_matrix

import mlf
from mlf.learners.data import Sample
from mlf.learners.logistic import LrmF, LrmL
from mlf.learners.svm import Svm, SvmJ, SvmJLiteral
from mlf.training.config.files import load_config
from tests.support import linear_problem, news

FEATURES, TRUTH = linear_problem()  # A quarter of the documents have each label.
LENGTH = 0.2
SAMPLE = Sample(FEATURES * LENGTH, csr_matrix(TRUTH.T))
LABELS = np.arange(4)


def objective(learner, scorer, negative, positive):
    """Return each label's value of the objective in docs/reference/methods.md."""
    margins = np.where(TRUTH, 1, -1) * scorer.score(SAMPLE.features).astype(float)
    penalty = (scorer.weights.astype(float) ** 2).sum(axis=0) / 2
    if isinstance(learner, LrmL):
        losses = np.logaddexp(0, -margins)
    else:
        losses = np.maximum(0, 1 - margins) ** (2 if learner.squared else 1)
        penalty += (scorer.biases / LENGTH) ** 2 / 2
    return penalty + learner.C * (np.where(TRUTH, positive, negative) * losses).sum(axis=0)


@pytest.mark.parametrize(
    ("learner", "negative", "positive"),
    [
        (LrmL(C=300), 1, 1),
        (LrmL(C=300, class_weight="balanced"), 2 / 3, 2),
        (Svm(C=25), 1, 1),
        (Svm(C=25, squared=True), 1, 1),
        (SvmJ(C=25), 1, 3),
        (SvmJLiteral(C=25), 1 / 3, 1),
    ],
)
def test_both_solvers_reach_the_same_objective_value(learner, negative, positive):
    native, reference = (
        replace(learner, solver=solver, tolerance=1e-5).fit(SAMPLE, LABELS, 0)
        for solver in ("native", "liblinear")
    )
    assert not np.array_equal(native.weights, reference.weights)
    np.testing.assert_allclose(
        objective(learner, reference, negative, positive),
        objective(learner, native, negative, positive),
        # LIBLINEAR's dual solvers stop after 300 passes.
        rtol=1e-3 if isinstance(learner, Svm) else 1e-6,
    )


def test_a_warm_start_is_used():
    learner = LrmL(C=300, solver="liblinear", tolerance=1e-6)
    solved = learner.solve(SAMPLE, TRUTH.T, None)
    np.testing.assert_allclose(replace(learner, tolerance=1).solve(SAMPLE, TRUTH.T, solved), solved)


def test_lrm_f_starts_from_liblinears_fit():
    start = LrmF(C=10, gamma=1, steps=0, solver="liblinear").fit(SAMPLE, LABELS, 0)
    expected = LrmL(C=10, solver="liblinear").fit(SAMPLE, LABELS, 0)
    np.testing.assert_array_equal(start.weights, expected.weights)


def test_neither_jobs_nor_earlier_fits_change_a_prediction():
    pairs = [(text, [*labels, "always"]) for text, labels in news(100)]
    texts = [text for text, _ in news(20, seed=1)]
    one, two = (
        mlf.train(pairs, method="mc", solver="liblinear", folds=2, jobs=jobs).model
        for jobs in (1, 2)
    )
    assert one.predict(texts, top_k=6) == two.predict(texts, top_k=6)
    assert all("always" in prediction.labels for prediction in one.predict(texts))


@pytest.mark.parametrize(
    ("settings", "uses_liblinear"),
    [
        ({}, False),
        ({"method": "svm"}, False),
        ({"method": "svm", "solver": "liblinear"}, True),
        ({"method": "svm", "options": {"solver": "liblinear"}}, True),
        ({"method": "svm", "solver": "liblinear", "options": {"solver": "native"}}, False),
    ],
)
def test_a_learners_option_overrides_the_configs_key(settings, uses_liblinear, monkeypatch):
    calls, train = [], liblinear.liblinear.train
    monkeypatch.setattr(liblinear.liblinear, "train", lambda *x: calls.append(1) or train(*x))
    mlf.train(news(40), folds=2, jobs=1, **settings)
    assert bool(calls) == uses_liblinear


@pytest.mark.parametrize("name", ["reuters", "wipo", "jpat"])
def test_the_papers_configs_use_liblinear(name):
    learners = load_config(name, {}).recipe.base_learners(["terms"])
    assert [learner.solver for learner in learners] == ["liblinear"] * 2
