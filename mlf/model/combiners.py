"""The base models' scores to one score for each candidate label."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from mlf.arrays import Floats, Ints
from mlf.model.bases import Scored
from mlf.parts import Part, require


class Combiner(Part, ABC):
    gives_probabilities: ClassVar[bool] = False

    @abstractmethod
    def combine(self, scored: Scored, least_width: int) -> tuple[Ints, Floats]:
        """Return labels and scores (M, C), best first, with C ≥ min(K, `least_width`)."""


@dataclass(frozen=True, eq=False)
class WeightedSum(Combiner, kind="weighted-sum"):
    """score = bias + Σⱼ weightsⱼ · fⱼ. A single model has the bias 0 and the weight 1."""

    bias: float
    weights: tuple[float, ...]

    def __post_init__(self) -> None:
        require(self.weights, "there are no weights")

    def combine(self, scored: Scored, least_width: int) -> tuple[Ints, Floats]:
        total: Floats = np.full(scored.scores[0].shape, float(self.bias))
        for weight, base in zip(self.weights, scored.scores, strict=True):
            total += weight * base.astype(np.float64)
        return best_first(np.broadcast_to(np.arange(total.shape[1]), total.shape), total)


def best_first(labels: Ints, scores: Floats) -> tuple[Ints, Floats]:
    order = np.argsort(-scores, axis=1, kind="stable")
    return np.take_along_axis(labels, order, 1), np.take_along_axis(scores, order, 1)
