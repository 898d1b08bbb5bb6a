"""LRM-F: logistic regression that climbs each label's smooth F1 (Jansche 2005)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Annotated, Self

import numpy as np
from annotated_types import Ge, Gt

from mlf.arrays import Floats, Ints
from mlf.learners.base import PathLearner, Search
from mlf.learners.data import Sample
from mlf.learners.linear import (
    column_dots,
    cost_grid,
    gradient_of,
    linear_scorer,
    scores_of,
    tuning_folds,
    typical_length,
)
from mlf.learners.logistic import fit_logistic
from mlf.metrics.smooth import f1_terms, soft_step
from mlf.model.scorers import Scorer
from mlf.options import option

_UNIT_COSTS = (10, 100)
_GAMMAS = (1.0, 3.0)
_STEPS = (4, 16, 64)
# The most that one step may change any document's γ·score.
_LONGEST_MOVE = 8.0
_MOST_HALVINGS = 8


@dataclass(frozen=True, kw_only=True)
class LrmF(PathLearner):
    """From LRM-L's fit, climb 2·Σyŷ / (Σy + Σŷ) with ŷ = g(γ·(w·x + b)), for each label.

    The objective has no penalty, so the start and the number of steps are what regularise it.
    """

    name = "lrm-f"
    runs_in_threads = True

    C: Annotated[float, Gt(0)] | None = option(None, "C of the starting fit; tuned by default.")
    gamma: Annotated[float, Gt(0)] | None = option(
        None, "How sharply the smooth F1 follows the score; tuned by default."
    )
    steps: Annotated[int, Ge(0)] | None = option(None, "Steps of the climb; tuned by default.")

    @classmethod
    def fit_path(
        cls, candidates: Sequence[Self], sample: Sample, labels: Ints, seed: int
    ) -> Iterator[Scorer]:
        """Neighbours that differ in `steps` alone share one climb."""
        truth, start = sample.truth(labels), None
        for C, with_cost in groupby(candidates, lambda candidate: candidate.C):
            assert C is not None, "tune the learner first"
            start = fit_logistic(sample, truth, C, start=start)
            for gamma, with_gamma in groupby(with_cost, lambda candidate: candidate.gamma):
                assert gamma is not None
                stops = [candidate.steps or 0 for candidate in with_gamma]
                points = climb(sample, truth.T.astype(np.float32, order="C"), start, gamma)
                numbered = zip(range(max(stops) + 1), points, strict=False)
                reached = {n: point for n, point in numbered if n in stops}
                yield from (linear_scorer(reached[n], truth) for n in stops)

    def tune(self, search: Search) -> Self:
        costs = cost_grid(search.data.whole, _UNIT_COSTS) if self.C is None else [self.C]
        candidates = [
            replace(self, C=C, gamma=gamma, steps=steps)
            for C in costs
            for gamma in (_GAMMAS if self.gamma is None else [self.gamma])
            for steps in (_STEPS if self.steps is None else [self.steps])
        ]
        return search.best(candidates, tuning_folds(search.data))


def smooth_f1s(scores: Floats, truth: Floats, gamma: float) -> tuple[Floats, Floats]:
    """Return each label's smooth F1 (B,), and its derivatives by `scores` (M, B)."""
    predicted = soft_step(scores, gamma)
    f1s, inverses = f1_terms(column_dots(truth, predicted), np.einsum("ij->j", truth + predicted))
    return f1s, (2 * truth - f1s) * (gamma * inverses) * predicted * (1 - predicted)


def climb(sample: Sample, truth: Floats, start: Floats, gamma: float) -> Iterator[Floats]:
    """Yield `start`, and then each point of Polak and Ribière's conjugate gradients, for ever."""
    tiny = np.finfo(np.float32).tiny
    # b moves as the weight of a feature as long as a row, so the features' units do not matter.
    metric = np.ones((len(start), 1), np.float32)
    metric[-1] = typical_length(sample) ** 2
    coefficients, scores = start.astype(np.float32), scores_of(sample, start)
    direction = previous = np.zeros_like(coefficients)
    f1s, slopes = smooth_f1s(scores, truth, gamma)
    moves = np.full(truth.shape[1], _LONGEST_MOVE, np.float32)
    while True:
        yield coefficients
        gradient = gradient_of(sample, slopes)
        before = column_dots(previous, metric * previous)
        turned = column_dots(gradient - previous, metric * gradient).clip(min=0)
        momentum = np.divide(turned, before, out=np.zeros_like(before), where=before > tiny)
        direction, previous = metric * gradient + momentum * direction, gradient
        direction = np.where(column_dots(direction, gradient) > 0, direction, metric * gradient)

        # Scores are linear in the step, so the line search needs no pass over the matrix.
        changes = scores_of(sample, direction)
        reach = gamma * np.abs(changes).max(axis=0)
        unit = np.divide(1, reach, out=np.zeros_like(reach), where=reach > np.sqrt(tiny))
        moves = np.minimum(2 * moves, _LONGEST_MOVE)
        for _ in range(_MOST_HALVINGS):
            reached, new_slopes = smooth_f1s(scores + moves * unit * changes, truth, gamma)
            if (rises := reached >= f1s).all():
                break
            moves[~rises] /= 2
        lengths = rises * moves * unit
        coefficients, scores = coefficients + lengths * direction, scores + lengths * changes
        f1s, slopes = np.where(rises, reached, f1s), np.where(rises, new_slopes, slopes)
