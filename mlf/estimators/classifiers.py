"""The public estimators. A parameter means what the config key or option of its name means."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from mlf.arrays import Floats, Matrix, Target
from mlf.combine.mc import Mc
from mlf.combine.rules import RuleName
from mlf.combine.stack import Stack
from mlf.config.recipe import parse_learners
from mlf.errors import ConfigError
from mlf.estimators.base import MlfClassifier
from mlf.estimators.foreign import Foreign
from mlf.features.batch import MatrixBatch
from mlf.features.numeric import Numeric
from mlf.learners.base import Learner
from mlf.learners.density_ratio import DensityRatio
from mlf.training.convergence import report_rounds


class StackClassifier(MlfClassifier):
    """The default method, on one matrix, which it scales as it does numeric features in a file.

    `predict` chooses labels for the best expected `target` F1, not by a probability of ½.
    """

    _method = Stack.name
    _view = "scaled"
    _dtype = np.float64

    def __init__(
        self,
        *,
        target: Target = "balanced",
        rule: RuleName = Stack.rule,
        hidden: int = Stack.hidden,
        candidates: int | None = None,
        folds: int = 5,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.target = target
        self.rule = rule
        self.hidden = hidden
        self.candidates = candidates
        self.folds = folds
        self.random_state = random_state
        self.n_jobs = n_jobs

    def predict_proba(self, X: Any) -> Floats:
        """Return each label's probability, (M, K)."""
        scores = self._scores(X)
        return scores / scores.sum(axis=1, keepdims=True) if self._one_class_each else scores

    def _fit_view(self, X: Matrix) -> Matrix:
        self._scaling, scaled = Numeric.fit(MatrixBatch(X), None)
        return scaled

    def _transform(self, X: Matrix) -> Matrix:
        return self._scaling.transform(MatrixBatch(X))

    def _keep(self, findings: Mapping[str, Any]) -> None:
        self.candidates_ = findings["candidates"]


class _SignClassifier(MlfClassifier):
    def decision_function(self, X: Any) -> Floats:
        """Return scores (M, K), which predict a label from 0 up; for two classes, (M,)."""
        scores = self._scores(X).astype(np.float32)  # The base models' own precision.
        is_binary = self._one_class_each and len(self.classes_) == 2
        return scores[:, 1] - scores[:, 0] if is_binary else scores


class CombinationClassifier(_SignClassifier):
    """MC: a weighted sum of base models' scores, with weights that maximise a smooth F1.

    `estimators` are (name, model) pairs. A model is a scikit-learn classifier, cloned for each
    label, or an entry of a config's `learners`, such as "svm". The default is LRM-L and an SVM.
    After `fit`, `weights_` has a weight for each model, and `intercept_` their bias.
    """

    _method = Mc.name

    def __init__(
        self,
        estimators: Sequence[tuple[str, Any]] | None = None,
        *,
        target: Target = "balanced",
        gamma: float = Mc.gamma,
        sigma0: float | None = None,
        folds: int = 5,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.estimators = estimators
        self.target = target
        self.gamma = gamma
        self.sigma0 = sigma0
        self.folds = folds
        self.random_state = random_state
        self.n_jobs = n_jobs

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """With `deep`, a base model is the parameter NAME, and its own are NAME__PARAMETER."""
        parameters = super().get_params(deep=False)
        for name, model in self._named().items() if deep else ():
            own = model.get_params() if hasattr(model, "get_params") else {}
            parameters |= {name: model} | {f"{name}__{key}": value for key, value in own.items()}
        return parameters

    def set_params(self, **parameters: Any) -> Self:
        self.estimators = parameters.pop("estimators", self.estimators)
        if (named := self._named()).keys() & parameters.keys():
            self.estimators = [(name, parameters.pop(name, old)) for name, old in named.items()]
        return super().set_params(**parameters)

    def _named(self) -> dict[str, Any]:
        """Skip what is no pair: scikit-learn wants errors from `fit` alone."""
        entries = self.estimators if isinstance(self.estimators, list | tuple) else ()
        pairs = [entry for entry in entries if isinstance(entry, list | tuple) and len(entry) == 2]
        return {name: model for name, model in pairs if isinstance(name, str)}

    def _learners(self) -> tuple[Learner, ...]:
        if self.estimators is None:
            return ()
        named, taken = self._named(), self.get_params(deep=False)
        if not named or len(named) < len(self.estimators) or named.keys() & taken.keys():
            raise ConfigError(
                "estimators must be (name, model) pairs with names of their own, "
                f"such as [('bayes', MultinomialNB()), ('svm', 'svm')], not {self.estimators!r}"
            )
        return tuple(
            Foreign(estimator=model)
            if hasattr(model, "fit")
            else replace(parse_learners([model])[0], view="terms")
            for model in named.values()
        )

    def _keep(self, findings: Mapping[str, Any]) -> None:
        self.intercept_, self.weights_ = findings["weights"][0], np.array(findings["weights"][1:])
        self.sigma0_ = findings["sigma0"]


class DensityRatioClassifier(_SignClassifier):
    """Logistic regression, reweighted by the relative density ratio of its output to the labels.

    After `fit`, `alpha_` and `C_` are the values used, given or tuned.
    """

    _method = DensityRatio.name

    def __init__(
        self,
        *,
        target: Target = "balanced",
        alpha: float | Sequence[float] | str | None = None,
        C: float | None = None,
        max_rounds: int = DensityRatio.max_rounds,
        folds: int = 5,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.target = target
        self.alpha = alpha
        self.C = C
        self.max_rounds = max_rounds
        self.folds = folds
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _keep(self, findings: Mapping[str, Any]) -> None:
        (learner,) = findings["learners"]
        self.alpha_, self.C_ = learner["alpha"], learner["C"]
        report_rounds(findings, tuple(map(str, self.classes_)))
