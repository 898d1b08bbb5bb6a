"""scikit-learn's conventions around the training that the commands do."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from joblib import effective_n_jobs
from scipy.sparse import csr_matrix, issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from mlf.arrays import Floats, Ints, Matrix, Sparse, Target
from mlf.data import assign_folds
from mlf.data.label_space import LabelSpace
from mlf.data.truth import Truth
from mlf.errors import DataError
from mlf.features.languages import Tokenizer
from mlf.features.space import FeatureSpace
from mlf.io.values import plain
from mlf.learners.base import Learner
from mlf.parallel import Executor, Shared
from mlf.signals.features import Features
from mlf.training.config.config import RunOptions
from mlf.training.config.validation import validated
from mlf.training.cross_validation import CrossValidation
from mlf.training.fitting import fit
from mlf.training.recipe import Recipe, parse_method
from mlf.training.training_set import TrainingSet

# The parameters that are not options of the method.
_GENERAL = ("target", "folds", "random_state", "n_jobs", "estimators")


@dataclass(kw_only=True, repr=False, eq=False)
class LabelsClassifier(ClassifierMixin, BaseEstimator):
    """The parameters that all estimators have, and their handling of `y`.

    `y` is a 0/1 matrix (M, K), dense or sparse; or (M,), with one class for each document.
    """

    target: Target = "balanced"
    folds: int = 5
    random_state: Any = 0
    n_jobs: int | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _fit_labels(self, y: Any) -> Sparse:
        """Record the form of `y`, and return it as a boolean (M, K) matrix."""
        if y.ndim == 2 and y.shape[1] == 1 and not _is_indicator(y):
            y = column_or_1d(y, warn=True)
        self._one_class_each, self._sparse_labels = y.ndim == 1, issparse(y)
        self._label_dtype = y.dtype
        if self._one_class_each:
            check_classification_targets(y)
            self.classes_, columns = np.unique(y, return_inverse=True)
            return csr_matrix((np.ones(len(y), bool), columns, np.arange(len(y) + 1)))
        if not _is_indicator(y):
            raise DataError(
                "a matrix y must hold only 0 and 1; convert labels with MultiLabelBinarizer"
            )
        self.classes_ = np.arange(y.shape[1])
        if y.shape[1] <= 2 and hasattr(self, "predict_proba"):
            # scikit-learn's scorers would take [0, 1] for the classes of a binary problem. This is
            # the form that its forests have: each label's two classes.
            self.classes_ = np.tile([0, 1], (y.shape[1], 1))
        return csr_matrix(y != 0).sorted_indices()

    def _default_names(self) -> list[str]:
        return list(map(str, self.classes_ if self._one_class_each else range(len(self.classes_))))

    def _as_given(self, predicted: Sparse) -> Any:
        predicted = predicted.astype(self._label_dtype)
        return predicted if self._sparse_labels else predicted.toarray()


class MlfClassifier(LabelsClassifier, ABC):
    """One method on a matrix `X`."""

    _method: ClassVar[str]
    _view: ClassVar[str] = "terms"
    _dtype: ClassVar[type] = np.float32

    def fit(self, X: Any, y: Any) -> Self:
        """Fit on X (M, D). Options that are None are chosen by cross-validation within X."""
        given = {name: plain(value) for name, value in self.get_params(deep=False).items()}
        run = validated(RunOptions, {name: given[name] for name in ("target", "folds")})
        options = {name: value for name, value in given.items() if name not in _GENERAL}
        recipe = Recipe(parse_method(self._method, options), run.target, self._learners())
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))

        X, y = validate_data(
            self,
            X,
            y,
            accept_sparse="csr",
            dtype=self._dtype,
            multi_output=True,
            ensure_min_samples=2,
        )
        X = _canonical(X)
        truth = self._fit_labels(y)
        groups = _equal_rows(X)
        if groups.max() == 0:
            raise DataError("there is nothing to learn from: all rows of X are equal")
        folds = assign_folds(truth, groups, min(run.folds, int(groups.max()) + 1), seed)
        # With no cache and one matrix, any name will do for a digest.
        matrices = {self._view: Shared(self._fit_transform(X), "X")}
        labels = LabelSpace(tuple(self._default_names()))
        space = FeatureSpace("numeric features", Tokenizer("words"), {})
        data = TrainingSet(labels, Truth.complete(truth), folds, space, matrices)
        with Executor(jobs=effective_n_jobs(self.n_jobs)) as executor:
            fitted = fit(recipe, CrossValidation(data, executor, seed))
        self._classifier, self._label_space = fitted.classifier, labels
        self._set_attributes(fitted.diagnostics)
        return self

    def predict(self, X: Any) -> Any:
        """Return labels in the form in which `fit` was given them."""
        features = self._features(X)
        decisions = self._classifier.decide(features)
        if self._one_class_each:
            return self.classes_[decisions.labels[:, 0]]
        return self._as_given(decisions.predicted(len(self.classes_)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_classifier")

    def _learners(self) -> tuple[Learner, ...]:
        return ()

    def _fit_transform(self, X: Matrix) -> Matrix:
        return X

    def _transform(self, X: Matrix) -> Matrix:
        return X

    @abstractmethod
    def _set_attributes(self, diagnostics: Mapping[str, Any]) -> None:
        """Set the public attributes that tell what was fitted."""

    def _features(self, X: Any) -> Features:
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", dtype=self._dtype, reset=False)
        return Features({self._view: self._transform(_canonical(X))}, self._label_space)

    def _scores(self, X: Any) -> Floats:
        """Return every label's score, (M, K)."""
        features = self._features(X)
        decisions = self._classifier.decide(features, width=len(self.classes_))
        scores = np.empty(decisions.scores.shape)
        np.put_along_axis(scores, decisions.labels, decisions.scores, axis=1)
        return scores


def _is_indicator(y: Any) -> bool:
    return bool(np.isin(y.data if issparse(y) else y, (0, 1)).all())


def _canonical(X: Matrix) -> Matrix:
    """Return a sparse X as the learners expect it, and leave the caller's as it is."""
    if not issparse(X):
        return np.ascontiguousarray(X)
    matrix = csr_matrix((X.data, X.indices, X.indptr), shape=X.shape, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def _equal_rows(X: Matrix) -> Ints:
    """Number the rows so that equal ones, which must share a fold, share a number."""
    rows = csr_matrix(X)
    numbers: dict[bytes, int] = {}
    spans = map(slice, rows.indptr[:-1], rows.indptr[1:])
    keys = (rows.indices[span].tobytes() + rows.data[span].tobytes() for span in spans)
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])
