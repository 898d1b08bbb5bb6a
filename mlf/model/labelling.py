"""The options that `predict`, `explain` and `serve` share, checked and applied in one place."""

import logging
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from mlf.arrays import Target
from mlf.data.document import Document
from mlf.data.prediction import Prediction, Reviewed
from mlf.errors import ConfigError
from mlf.model.pipeline import Pipeline
from mlf.model.promise import Promise

log = logging.getLogger(__name__)


class Labelled(NamedTuple):
    """The predictions of one batch, and warnings that it is unlike the training documents."""

    predictions: Sequence[Prediction | Reviewed]
    warnings: list[str]

    def log_warnings(self, logged: set[str]) -> None:
        """Log those whose problem is not yet in `logged`. What follows it may differ by batch."""
        for warning in self.warnings:
            if (problem := warning.partition(";")[0]) not in logged:
                log.warning("%s", warning)
                logged.add(problem)


def _as_flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def check_options(
    model: Pipeline,
    target: Target | None,
    top_k: int | None,
    threshold: float | None,
    precision: float | None = None,
    each_label: bool = False,
    spelt: Callable[[str], str] = _as_flag,
) -> None:
    """Refuse conflicting options. `spelt` gives the name of an option in a message."""
    model.classifier.rule(target)
    if each_label and not precision:
        raise ConfigError(f"{spelt('each_label')} needs {spelt('precision')}")
    if precision and (top_k or threshold is not None):
        other = spelt("top_k" if top_k else "threshold")
        raise ConfigError(f"{spelt('precision')} cannot be combined with {other}; give one of them")
    if threshold is None:
        return
    name = spelt("threshold")
    if target:
        raise ConfigError(f"{name} cannot be combined with {spelt('target')}; give one of them")
    if not math.isfinite(threshold):
        raise ConfigError(f"{name} must be a finite number, not {threshold}")
    if model.classifier.combiner.gives_probabilities and not 0 <= threshold <= 1:
        raise ConfigError(
            f"this model's scores are probabilities, so {name} must be from 0 to 1, not {threshold}"
        )


def label(
    model: Pipeline,
    documents: Sequence[Document],
    target: Target | None,
    top_k: int | None,
    threshold: float | None,
    promise: Promise | None,
) -> Labelled:
    """Label one batch of documents, under the promise if there is one."""
    warnings, familiarities = [], None
    if model.familiarity and documents:
        familiarities = model.familiarity.of(documents)
        warnings.append(model.familiarity.warning(documents, familiarities))
    predictions: Sequence[Prediction | Reviewed]
    if promise and documents:
        decisions = model.decide(documents, rule=model.classifier.rule(target), width=1)
        predictions, drift_warning = promise.apply(model, documents, decisions, familiarities)
        warnings.append(drift_warning)
    else:
        predictions = model.predict(documents, target=target, top_k=top_k, threshold=threshold)
    return Labelled(predictions, list(filter(None, warnings)))
