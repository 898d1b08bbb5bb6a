"""scikit-learn estimators by their dotted paths."""

import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.sparse import csr_matrix
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import ComplementNB, GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from mlf.data.label_space import LabelSpace
from mlf.data.truth import Truth
from mlf.errors import DataError
from mlf.learners.data import Sample
from mlf.learners.estimator import Estimator, ModelScorer
from mlf.parallel import Executor, Shared
from mlf.training.cross_validation import CrossValidation
from mlf.training.recipe import parse_method
from mlf.training.training_set import TrainingSet
from tests.support import call, call_json, linear_problem

FEATURES, TRUTH = linear_problem(n_labels=9)
SPLIT = "train.jsonl", "--test", "test.jsonl", "--jobs", 1
BAYES = "sklearn.naive_bayes.ComplementNB"
MINE = """
from sklearn.base import BaseEstimator, ClassifierMixin

class Constant(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        return self

    def predict(self, X):
        return [{answer}] * len(X)
"""


@pytest.fixture(autouse=True)
def forget_imports(monkeypatch):
    monkeypatch.setattr(sys, "path", [folder for folder in sys.path if folder])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield
    sys.modules.pop("mine", None)


@pytest.mark.parametrize(
    ("path", "options", "peer"),
    [
        (BAYES, {"alpha": "0.3", "norm": "true"}, ComplementNB(alpha=0.3, norm=True)),
        ("sklearn.naive_bayes.GaussianNB", {}, GaussianNB()),
        (
            "sklearn.linear_model.LogisticRegression",
            {"C": "1e1", "class_weight": {"0": "1", "1": "3"}},
            LogisticRegression(C=10, class_weight={0: 1, 1: 3}),
        ),
        ("sklearn.neighbors.KNeighborsClassifier", {"n_neighbors": 4}, KNeighborsClassifier(4)),
        (
            "sklearn.ensemble.RandomForestClassifier",
            {"n_estimators": "4", "max_depth": "null"},
            RandomForestClassifier(4, random_state=7),
        ),
    ],
)
def test_it_predicts_as_scikit_learn_does(path, options, peer):
    labels, truth = LabelSpace(tuple("abcdefghi")), Truth.complete(csr_matrix(TRUTH))
    data = TrainingSet(labels, truth, np.arange(120) % 2, None, {"terms": Shared(FEATURES, "X")})
    with Executor(jobs=2) as executor:
        scorer = CrossValidation(data, executor, 7).fit_folds(parse_method(path, options))[0]
    if not peer.__sklearn_tags__().classifier_tags.multi_label:
        peer = OneVsRestClassifier(peer)
    expected = peer.fit(FEATURES[1::2].toarray(), TRUTH[1::2]).predict(FEATURES[::2].toarray())
    np.testing.assert_array_equal(scorer.score(FEATURES[::2]) >= 0, expected)


def test_it_is_a_row_and_a_base_learner(news_files):
    learners = f"learners=[{{method: {BAYES}, alpha: 0.3}}, svm]"
    methods = (
        f"{BAYES}:alpha=0.3",
        f"thresholded:learners={BAYES}",
        f"mc:{learners}",
        f"stack:{learners}",
    )
    rows = call_json("compare", *SPLIT, *(f"--method={method}" for method in methods))
    assert min(row["micro_f1"] for row in rows) > 0.7
    assert all(row["p_values"] for row in rows[1:])


def test_a_study_finds_the_module_beside_it_and_follows_its_edits(news_files):
    Path("study").mkdir()
    Path("study/s.yaml").write_text(
        "corpora: {news: {train: ../train.jsonl, test: ../test.jsonl}}\n"
        "methods: [mine.Constant, 'lrm-l:C=300']\n"
    )
    for answer in 0, 1:
        Path("study/mine.py").write_text(MINE.format(answer=answer))
        sys.modules.pop("mine", None)
        mine, other = call_json("compare", "--config", "study/s.yaml", "--jobs", 1)
        assert mine["micro_recall"] == answer
        assert other["micro_f1"] > 0.8


def test_an_estimator_cannot_change_the_features_of_other_rows():
    learner = parse_method("sklearn.linear_model.Ridge", {"copy_X": "false"})
    features = FEATURES.toarray()
    learner.fit(Sample(features, csr_matrix(TRUTH.T)), np.arange(9), 0)
    np.testing.assert_array_equal(features, FEATURES.toarray())


@pytest.mark.parametrize("flags", [["--method", BAYES], ["--set", f"learners=svm,{BAYES}"]])
def test_train_scores_it_but_saves_nothing(news_files, flags):
    errors = call("train", *SPLIT, *flags, "--out", "run", status=2).stderr
    assert "would have to be pickled" in errors
    assert "Training" not in errors
    scores = call_json("train", *SPLIT, *flags)
    assert scores["micro_f1"] > 0.7
    assert scores["run"] is None
    assert sorted(path.name for path in Path().iterdir()) == ["test.jsonl", "train.jsonl"]


def test_a_path_in_a_saved_runs_config_is_never_imported(news_files):
    Path("mine.py").write_text(MINE.format(answer=0))
    call("train", *SPLIT, "--method", "svm", "--out", "run")
    (config,) = Path("run").glob("*/config.yaml")
    config.write_text(config.read_text().replace("method: svm", "method: mine.Constant"))
    for line in (
        "eval run",
        "report run",
        "compare --run run --test test.jsonl",
        "train train.jsonl --test test.jsonl --method svm --out run",
    ):
        call(*line.split())
    assert "mine" not in sys.modules


@pytest.mark.parametrize(
    ("method", "status", "message"),
    [
        ("sklearn.svm.LinearSCV", 2, "has no attribute 'LinearSCV'"),
        ("absent.Model", 2, "No module named 'absent'"),
        ("collections.Counter", 2, "not a subclass of sklearn.base.BaseEstimator"),
        (f"{BAYES}:alhpa=1", 2, "unexpected keyword argument 'alhpa'"),
        (
            f"{BAYES}:alpha=-1",
            1,
            "ComplementNB failed on the feature set terms: The 'alpha' parameter",
        ),
        ("sklearn.preprocessing.Normalizer", 2, "has no predict method"),
    ],
)
def test_a_wrong_estimator_is_explained(news_files, method, status, message):
    assert message in call("compare", *SPLIT, "--method", method, status=status).stderr


def test_a_meta_estimator_takes_its_inner_one_by_its_path():
    parameters = {"estimator": "sklearn.svm.LinearSVC", "estimator__C": "0.5"}
    meta = Estimator(path="sklearn.multioutput.MultiOutputClassifier", parameters=parameters)
    assert meta.new_model(0).estimator.C == 0.5


def test_scores_that_are_not_numbers_are_an_error():
    broken = SimpleNamespace(decision_function=lambda X: np.full(len(X), np.nan))
    with pytest.raises(DataError, match="NaN"):
        ModelScorer(np.zeros(1), [(broken, np.array([0]))]).score(np.ones((2, 3)))
