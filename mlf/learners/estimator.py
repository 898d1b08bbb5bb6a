"""Any scikit-learn estimator as a learner.

Its fitted models are Python objects, which a saved run never holds. scikit-learn and the
estimator's module are imported only when they are used, and never while a config is parsed,
because the config may come from an untrusted run.
"""

import pkgutil
import sys
from abc import abstractmethod
from ast import literal_eval
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse

from mlf.arrays import Floats, Ints, Matrix, dense
from mlf.errors import ConfigError, DataError
from mlf.learners.base import Learner, Search
from mlf.learners.data import Sample
from mlf.learners.linear import has_both_classes
from mlf.learners.scorers import CERTAIN, Scorer

# A larger sparse matrix stays sparse, whatever the estimator's tags say: 2 GB in float64.
_MAX_DENSE_CELLS = 250_000_000


@dataclass(frozen=True, eq=False)
class ModelScorer(Scorer):
    """Scores labels by fitted models, which follow scikit-learn's conventions for scores."""

    # (K,): the scores of the labels that no model is fitted for.
    constants: Floats
    # Each model, with the labels that it scores.
    models: Sequence[tuple[Any, Ints]]
    needs_dense: bool = False

    def score(self, features: Matrix) -> Floats:
        features = dense(features) if self.needs_dense else features
        scores = np.tile(self.constants.astype(np.float32), (features.shape[0], 1))
        for model, labels in self.models:
            margins = _margins(model, features.copy(), len(labels))
            scores[:, labels] = np.reshape(margins, (-1, len(labels)))
        if np.isnan(scores).any():
            raise DataError(
                f"{type(self.models[0][0]).__name__} gave scores that are NaN; check its parameters"
            )
        return np.where(scores == 0, -1e-9, scores)  # scikit-learn does not predict on a tie.

    @classmethod
    def joined(cls, blocks: Sequence[Self], order: Ints) -> Self:
        ends = np.cumsum([len(block.constants) for block in blocks])
        positions = np.split(np.argsort(order), ends[:-1])
        models = [
            (model, new[labels])
            for block, new in zip(blocks, positions, strict=True)
            for model, labels in block.models
        ]
        constants = np.concatenate([block.constants for block in blocks])[order]
        return cls(constants, models, blocks[0].needs_dense)


@dataclass(frozen=True, kw_only=True)
class ModelLearner(Learner):
    """A learner that fits models with scikit-learn's interface: one for each label, or for all."""

    can_be_saved = False

    @property
    def runs_in_threads(self) -> bool:
        return False

    @abstractmethod
    def new_model(self, seed: int) -> Any:
        """Return a model that is not fitted yet."""

    def needs_dense(self, sample: Sample) -> bool:
        return False

    def fit(self, sample: Sample, labels: Ints, seed: int) -> Scorer:
        truth = sample.truth(labels)
        fitted = np.flatnonzero(has_both_classes(truth))
        groups = [fitted] if self.block_size is None and len(fitted) else list(fitted[:, None])
        needs_dense = self.needs_dense(sample)
        features = dense(sample.features) if needs_dense else sample.features
        models = [(self.new_model(seed), group) for group in groups]
        for model, group in models:
            y = truth[group].T.astype(int)
            try:
                # An estimator may change its input, which other fits share.
                model.fit(features.copy(), y if self.block_size is None else y[:, 0])
            except Exception as error:
                cause = f"{error} ({type(error).__name__})"
                raise DataError(
                    f"{self.name} failed on the feature set {self.view}: {cause}"
                ) from error
        return ModelScorer(np.where(truth.any(axis=1), CERTAIN, -CERTAIN), models, needs_dense)

    def tune(self, search: Search) -> Self:
        if self.block_size is None:
            self.require_known_labels(search.data)
        return self


@dataclass(frozen=True, kw_only=True)
class Estimator(ModelLearner):
    """An estimator's class by its dotted path. One that is not multi-label is fitted per label."""

    path: str
    # As they were typed.
    parameters: Mapping[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.path

    @property
    def block_size(self) -> int | None:  # type: ignore[override]
        tags = self.new_model(0).__sklearn_tags__()
        is_multi_label = tags.classifier_tags and tags.classifier_tags.multi_label
        return None if is_multi_label or tags.target_tags.multi_output else 16

    def needs_dense(self, sample: Sample) -> bool:
        accepts_sparse = self.new_model(0).__sklearn_tags__().input_tags.sparse
        return not accepts_sparse and bool(np.prod(sample.features.shape) <= _MAX_DENSE_CELLS)

    def new_model(self, seed: int, folders: Sequence[Path] = (Path(),)) -> Any:
        """A module that is not installed is looked for in `folders`."""
        parameters = {key: literal(value) for key, value in self.parameters.items()}
        nested = {key: parameters.pop(key) for key in list(parameters) if "__" in key}
        try:
            if isinstance(inner := parameters.get("estimator"), str):
                parameters["estimator"] = Estimator(path=inner).new_model(seed, folders)
            model = _estimator_class(self.path, folders)(**parameters).set_params(**nested)
            model.__sklearn_tags__()  # A meta-estimator fails here if its parts are wrong.
        except Exception as error:
            raise ConfigError(f"cannot make the estimator {self.path}: {error}") from error
        unseeded = "random_state" in model.get_params() and model.random_state is None
        return model.set_params(random_state=seed) if unseeded else model


def _estimator_class(path: str, folders: Sequence[Path]) -> Any:
    """Return only an estimator class, so that a config cannot call any other function."""
    from sklearn.base import BaseEstimator

    if not find_spec(path.partition(".")[0]):
        sys.path += [str(folder.absolute()) for folder in folders]
    kind = pkgutil.resolve_name(path)
    if not (isinstance(kind, type) and issubclass(kind, BaseEstimator)):
        raise TypeError("it is not a subclass of sklearn.base.BaseEstimator")
    if not hasattr(kind, "predict"):
        raise TypeError("it has no predict method")
    return kind


def literal(value: Any) -> Any:
    """Convert an option as it was typed: 0.3, true and null become values; balanced stays text."""
    if isinstance(value, Mapping):
        return {literal(key): literal(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(literal, value))
    with suppress(ValueError, SyntaxError):
        text = str(value).strip()
        return literal_eval({"true": "True", "false": "False", "null": "None"}.get(text, text))
    return value


def _margins(model: Any, features: Matrix, n_labels: int) -> Floats:
    """Return a model's scores, which are positive where it predicts a label: (M, B) or (M,)."""
    from scipy.special import logit

    if hasattr(model, "decision_function"):
        return model.decision_function(features)
    if not hasattr(model, "predict_proba"):
        return 2.0 * _as_array(model.predict(features)) - 1
    probabilities = model.predict_proba(features)
    if isinstance(probabilities, list):  # A multi-output model gives (M, 2) for each label.
        probabilities = np.column_stack([by_class[:, 1] for by_class in probabilities])
    # A binary model gives (M, 2).
    return logit(_as_array(probabilities)[:, -n_labels:]).clip(-CERTAIN, CERTAIN)


def _as_array(values: Any) -> Floats:
    return values.toarray() if issparse(values) else np.asarray(values)
