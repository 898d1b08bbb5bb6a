import doctest
import pickle

import numpy as np
import pytest
from scipy.sparse import coo_array, csr_matrix, issparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MultiLabelBinarizer
from sklearn.utils.estimator_checks import parametrize_with_checks

from mlf.errors import ConfigError, DataError
from mlf.estimators import (
    CombinationClassifier,
    DensityRatioClassifier,
    StackClassifier,
)
from mlf.workflows.estimators import classifiers
from tests.support import linear_problem, news

QUICK = [
    StackClassifier(folds=2, hidden=0),
    CombinationClassifier([("lrm", {"method": "lrm-l", "C": 10})], folds=2, sigma0=1),
    DensityRatioClassifier(folds=2, alpha=0.5, C=10, max_rounds=2),
]
EACH = pytest.mark.parametrize("estimator", QUICK, ids=lambda each: type(each).__name__)
X, Y = linear_problem(200)


def scores(estimator, X):
    return (getattr(estimator, "predict_proba", None) or estimator.decision_function)(X)


@parametrize_with_checks(QUICK)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("estimator", "grid"),
    [
        (QUICK[0], {"candidates": np.array([1, 5])}),
        (CombinationClassifier([("nb", MultinomialNB())], folds=2), {"nb__alpha": [0.1, 1e3]}),
        (QUICK[2], {"C": np.logspace(-3, 1, 2)}),
    ],
)
def test_texts_to_labels_in_a_grid_search_over_a_pipeline(estimator, grid):
    texts, labels = zip(*news(220), strict=True)
    truth = MultiLabelBinarizer().fit_transform(labels)
    pipeline = make_pipeline(TfidfVectorizer(), estimator)
    grid = {f"{pipeline.steps[1][0]}__{key}": values for key, values in grid.items()}
    search = GridSearchCV(pipeline, grid, scoring="f1_micro", cv=2, error_score="raise")
    search.fit(texts[:160], truth[:160])
    assert len(set(search.cv_results_["mean_test_score"])) == 2
    assert search.score(texts[160:], truth[160:]) > 0.8


@pytest.mark.parametrize("kind", [StackClassifier, CombinationClassifier, DensityRatioClassifier])
def test_the_defaults_beat_plain_logistic_regression_and_jobs_change_nothing(kind):
    fitted = kind(folds=2).fit(X[:140], Y[:140])
    plain = OneVsRestClassifier(LogisticRegression()).fit(X[:140], Y[:140])
    ours, theirs = (f1_score(Y[140:], e.predict(X[140:]), average="micro") for e in (fitted, plain))
    assert ours > max(theirs, 0.5)
    parallel = kind(folds=2, n_jobs=2).fit(X[:140], Y[:140])
    assert np.array_equal(scores(pickle.loads(pickle.dumps(parallel)), X), scores(fitted, X))


@EACH
def test_any_sparse_form_gives_the_same_labels_and_is_left_as_it_was(estimator):
    expected = clone(estimator).fit(X, Y).predict(X)
    halves = csr_matrix((np.repeat(X.data / 2, 2), np.repeat(X.indices, 2), 2 * X.indptr), X.shape)
    predicted = clone(estimator).fit(halves, coo_array(Y)).predict(coo_array(X))
    assert issparse(predicted)
    assert np.array_equal(predicted.toarray(), expected)
    assert halves.nnz == 2 * X.nnz


@EACH
def test_a_label_on_no_document_on_one_or_on_all(estimator):
    odd = np.column_stack([Y, np.zeros(200), np.arange(200) == 7, np.ones(200)]).astype(int)
    predicted = clone(estimator).fit(X, odd).predict(X)
    assert predicted[:, [-3, -1]].sum(axis=0).tolist() == [0, 200]
    assert clone(estimator).fit(X, Y[:, :1]).predict(X).shape == (200, 1)


def test_the_stack_gives_a_probability_to_labels_beyond_its_shortlist():
    many_X, many_Y = linear_problem(n_labels=30)
    stack = clone(QUICK[0]).set_params(candidates=12).fit(many_X, many_Y)
    probabilities, predicted = stack.predict_proba(many_X), stack.predict(many_X)
    assert ((probabilities >= 0) & (probabilities <= 1)).all()
    assert probabilities[many_Y].mean() > probabilities[~many_Y].mean() + 0.2
    assert probabilities[predicted].mean() > 0.5


class Keyword(ClassifierMixin, BaseEstimator):
    """Has neither scores nor probabilities."""

    def fit(self, X, y):
        return self

    def predict(self, X):
        return X[:, 0].toarray().ravel() > 0


def test_a_base_model_needs_only_predict():
    truth = X[:, :1].toarray() > 0
    combination = CombinationClassifier([("keyword", Keyword())]).fit(X, truth)
    assert np.array_equal(combination.predict(X), truth)


def test_the_combination_takes_any_classifier_and_weighs_it_by_held_out_merit():
    models = [
        ("regression", LogisticRegression(C=30)),
        ("bayes", GaussianNB()),
        ("memory", KNeighborsClassifier(1)),
    ]
    truth = np.column_stack([Y, np.arange(200) == 7])
    combination = CombinationClassifier(models, folds=3).fit(X.toarray(), truth)
    # On its own training documents, the nearest neighbour would look perfect.
    assert combination.weights_[0] > 3 * abs(combination.weights_[2])
    signs = combination.decision_function(X.toarray()) >= 0
    assert np.array_equal(signs, combination.predict(X.toarray()))
    assert not hasattr(models[0][1], "coef_")


def test_a_base_model_is_a_parameter():
    combination = CombinationClassifier([("one", MultinomialNB()), ("two", "svm")])
    changed = clone(combination).set_params(two=LogisticRegression(), two__C=5, gamma=2)
    assert [changed.get_params()[key] for key in ("two__C", "one__alpha", "gamma")] == [5, 1, 2]
    assert combination.get_params()["two"] == "svm"


@pytest.mark.parametrize(
    ("estimator", "words"),
    [
        (StackClassifier(target="mikro"), "target must be .*, not 'mikro'"),
        (StackClassifier(folds=1), "folds must be .* 2, not 1"),
        (DensityRatioClassifier(alpha=2), "alpha of density-ratio must be"),
        (CombinationClassifier([MultinomialNB()]), r"\(name, model\) pairs"),
        (CombinationClassifier([("a", "svm"), ("a", "svm")]), "unique names"),
        (CombinationClassifier([("a", "smv")]), "did you mean 'svm'"),
    ],
)
def test_a_wrong_parameter_is_named_by_fit(estimator, words):
    with pytest.raises(ConfigError, match=words):
        estimator.fit(X, Y)


def test_counts_in_place_of_flags_are_refused():
    with pytest.raises(DataError, match="only 0 and 1"):
        StackClassifier().fit(X, 2 * Y)


def test_the_docstrings_examples():
    assert doctest.testmod(classifiers) == (0, 9)


@EACH
def test_roc_auc_of_two_labels(estimator):
    assert cross_val_score(estimator, X, Y[:, :2], scoring="roc_auc", cv=2).min() > 0.7


def test_a_base_model_with_a_lambda_runs_on_several_cores():
    model = make_pipeline(FunctionTransformer(lambda X: 9 * X), LogisticRegression())
    one, two = (CombinationClassifier([("a", model)], folds=2, n_jobs=n).fit(X, Y) for n in (1, 2))
    assert np.array_equal(one.decision_function(X), two.decision_function(X))
