"""The public estimators. A parameter means what the config key or option of its name means."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from joblib import wrap_non_picklable_objects
from sklearn.base import clone

from mlf.arrays import Floats, Matrix
from mlf.ensemble.mc import Mc
from mlf.ensemble.rule_fitting import RuleName
from mlf.ensemble.stack import Stack
from mlf.errors import ConfigError
from mlf.features.batch import MatrixBatch
from mlf.features.numeric import Numeric
from mlf.learners.base import Learner
from mlf.learners.density_ratio import DensityRatio
from mlf.learners.estimator import ModelLearner
from mlf.training.recipe import parse_learners
from mlf.workflows.estimators.base import MlfClassifier


@dataclass(frozen=True, kw_only=True)
class _GivenEstimator(ModelLearner):
    """A clone of a binary classifier for each label."""

    name = "scikit-learn"

    # Its name among the `estimators`. Unlike its repr, the name is unique.
    key: str
    estimator: Any = field(repr=False)

    def new_model(self, seed: int) -> Any:
        return wrap_non_picklable_objects(clone(self.estimator))


@dataclass(kw_only=True, repr=False, eq=False)
class StackClassifier(MlfClassifier):
    """The default method on one feature matrix, scaled as numeric features from a file are.

    `predict` chooses labels for the best expected `target` F1, not by a probability of ½.

    Parameters
    ----------
    target : {"balanced", "micro", "macro", "labeling"}, default="balanced"
        The F1 to maximise; "balanced" is the mean of the three.
    rule : {"expected-f1", "threshold"}, default="expected-f1"
        How probabilities become label sets.
    hidden : int, default=32
        The combiner's hidden units; with 0 it is a logistic regression.
    candidates : int, default=None
        The number of candidate labels for each document. None derives it from `y`.
    folds : int, default=5
        Folds for out-of-fold scores and for tuning.
    random_state : int, RandomState instance or None, default=0
        Seeds the folds and the solvers.
    n_jobs : int, default=None
        Cores to use; -1 is all. It changes no result.

    Attributes
    ----------
    classes_ : ndarray of shape (n_labels,)
        The columns of `y`, or its classes. For one or two columns, each is the row [0, 1].
    candidates_ : int
        The number of candidate labels for each document.

    Examples
    --------
    >>> from sklearn.datasets import make_multilabel_classification
    >>> X, Y = make_multilabel_classification(random_state=0)
    >>> StackClassifier().fit(X, Y).predict(X[:2]).shape
    (2, 5)
    """

    _method = Stack.name
    _view = "scaled"
    _dtype = np.float64

    rule: RuleName = Stack.rule
    hidden: int = Stack.hidden
    candidates: int | None = None

    def predict_proba(self, X: Any) -> Floats:
        """Return each label's probability, (M, K)."""
        scores = self._scores(X)
        return scores / scores.sum(axis=1, keepdims=True) if self._one_class_each else scores

    def _fit_transform(self, X: Matrix) -> Matrix:
        self._scaling, scaled = Numeric.fit(MatrixBatch(X), None)
        return scaled

    def _transform(self, X: Matrix) -> Matrix:
        return self._scaling.transform(MatrixBatch(X))

    def _set_attributes(self, diagnostics: Mapping[str, Any]) -> None:
        self.candidates_ = diagnostics["candidates"]


class _SignClassifier(MlfClassifier):
    """A classifier that predicts the labels whose scores are 0 or more."""

    def decision_function(self, X: Any) -> Floats:
        """Return the scores (M, K), or (M,) for two classes."""
        scores = self._scores(X).astype(np.float32)  # The base models' precision.
        is_binary = self._one_class_each and len(self.classes_) == 2
        return scores[:, 1] - scores[:, 0] if is_binary else scores


@dataclass(kw_only=True, repr=False, eq=False)
class CombinationClassifier(_SignClassifier):
    """MC: a weighted sum of base models' scores, with weights that maximise a smooth F1.

    Parameters
    ----------
    estimators : list of (str, model) pairs, default=None
        A model is a scikit-learn classifier, cloned for each label, or an entry of a config's
        `learners`, such as "svm". None is LRM-L and an SVM.
    target : {"balanced", "micro", "macro", "labeling"}, default="balanced"
        The F1 to maximise; "balanced" is the mean of the three.
    gamma : float, default=10.0
        How sharply the smooth F1 follows the score.
    sigma0 : float, default=None
        The standard deviation of the intercept's prior. None cross-validates it.
    folds : int, default=5
        Folds for out-of-fold scores and for tuning.
    random_state : int, RandomState instance or None, default=0
        Seeds the folds and the solvers.
    n_jobs : int, default=None
        Cores to use; -1 is all. It changes no result.

    Attributes
    ----------
    classes_ : ndarray of shape (n_labels,)
        The columns of `y`, or its classes.
    weights_ : ndarray of shape (n_estimators,)
        The base models' weights, which all labels share.
    intercept_, sigma0_ : float
        The sum's bias, and the standard deviation of its prior.

    Examples
    --------
    >>> from sklearn.datasets import make_multilabel_classification
    >>> X, Y = make_multilabel_classification(random_state=0)
    >>> CombinationClassifier([("svm", "svm")]).fit(X, Y).predict(X[:2]).shape
    (2, 5)
    """

    _method = Mc.name

    estimators: Sequence[tuple[str, Any]] | None = field(default=None, kw_only=False)
    gamma: float = Mc.gamma
    sigma0: float | None = None

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """With `deep`, a base model is the parameter NAME, and its parameters NAME__PARAMETER."""
        parameters = super().get_params(deep=False)
        for name, model in self._named().items() if deep else ():
            nested = model.get_params() if hasattr(model, "get_params") else {}
            parameters |= {name: model} | {f"{name}__{key}": value for key, value in nested.items()}
        return parameters

    def set_params(self, **parameters: Any) -> Self:
        self.estimators = parameters.pop("estimators", self.estimators)
        if (named := self._named()).keys() & parameters.keys():
            self.estimators = [(name, parameters.pop(name, old)) for name, old in named.items()]
        return super().set_params(**parameters)

    def _named(self) -> dict[str, Any]:
        """Return the base models by name. Wrong entries are skipped: only `fit` may raise."""
        entries = self.estimators if isinstance(self.estimators, list | tuple) else ()
        pairs = [entry for entry in entries if isinstance(entry, list | tuple) and len(entry) == 2]
        return {name: model for name, model in pairs if isinstance(name, str)}

    def _learners(self) -> tuple[Learner, ...]:
        if self.estimators is None:
            return ()
        named = self._named()
        is_taken = named.keys() & self.get_params(deep=False).keys()
        if not named or len(named) < len(self.estimators) or is_taken:
            raise ConfigError(
                "estimators must be (name, model) pairs with unique names that are not parameters, "
                f"such as [('bayes', MultinomialNB()), ('svm', 'svm')], not {self.estimators!r}"
            )
        return tuple(
            # It goes to worker processes, and may hold a lambda.
            _GivenEstimator(key=name, estimator=wrap_non_picklable_objects(model))
            if hasattr(model, "fit")
            else replace(parse_learners([model])[0], view="terms")
            for name, model in named.items()
        )

    def _set_attributes(self, diagnostics: Mapping[str, Any]) -> None:
        self.intercept_ = diagnostics["weights"][0]
        self.weights_ = np.array(diagnostics["weights"][1:])
        self.sigma0_ = diagnostics["sigma0"]


@dataclass(kw_only=True, repr=False, eq=False)
class DensityRatioClassifier(_SignClassifier):
    """Logistic regression, reweighted by the relative density ratio of its output to the labels.

    Parameters
    ----------
    target : {"balanced", "micro", "macro", "labeling"}, default="balanced"
        The F1 to maximise; "balanced" is the mean of the three.
    alpha : float, list of float or "per-label", default=None
        The ratio's mixing weight; 1 is plain logistic regression. None tunes one for all labels.
    C : float, default=None
        The weight of the loss. None tunes it.
    max_rounds : int, default=20
        The most rounds of reweighting.
    folds : int, default=5
        Folds for out-of-fold scores and for tuning.
    random_state : int, RandomState instance or None, default=0
        Seeds the folds and the solvers.
    n_jobs : int, default=None
        Cores to use; -1 is all. It changes no result.

    Attributes
    ----------
    classes_ : ndarray of shape (n_labels,)
        The columns of `y`, or its classes.
    alpha_, C_ : float
        The values used, given or tuned.

    Examples
    --------
    >>> from sklearn.datasets import make_multilabel_classification
    >>> X, Y = make_multilabel_classification(random_state=0)
    >>> DensityRatioClassifier(alpha=0.5, C=1).fit(X, Y).predict(X[:2]).shape
    (2, 5)
    """

    _method = DensityRatio.name

    alpha: float | Sequence[float] | str | None = None
    C: float | None = None
    max_rounds: int = DensityRatio.max_rounds

    def _set_attributes(self, diagnostics: Mapping[str, Any]) -> None:
        (learner,) = diagnostics["learners"]
        self.alpha_, self.C_ = learner["alpha"], learner["C"]
