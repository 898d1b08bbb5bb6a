"""Logistic regression, fitted for likelihood (LRM-L) or for a smooth F1 (LRM-F)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Annotated, Literal, Self

import numpy as np
from annotated_types import Ge, Gt

from mlf.arrays import Bools, Floats, Ints
from mlf.learners.base import PathLearner, Search
from mlf.learners.data import Sample
from mlf.learners.liblinear import SOLVER_HELP, Solver, fit_liblinear
from mlf.learners.linear import cost_grid, has_both_classes, linear_scorer
from mlf.learners.scorers import Scorer
from mlf.native.linear import climb, newton
from mlf.options import option

_TOLERANCE = 0.003


def fit_logistic(
    sample: Sample,
    truth: Bools,
    C: float,
    *,
    start: Floats | None = None,
    document_weights: Floats | None = None,
    tolerance: float = _TOLERANCE,
) -> Floats:
    """Minimise ½‖w‖² + C·Σᵢ vᵢ·log(1 + exp(−yᵢ(w·xᵢ + b))) for each of B labels.

    `truth` and the `document_weights` v are (B, M). `start` and the result are (D + 1, B).

    The stopping rule is LIBLINEAR's, on rows scaled to a mean length of 1: ‖gradient‖ ≤
    `tolerance` · the rarer class's share · ‖gradient at zero‖. A label without positives or
    without negatives gets zeros.
    """
    coefficients = np.zeros((sample.features.shape[1] + 1, len(truth)))
    fitted = np.flatnonzero(has_both_classes(truth))
    if start is None:
        shares = truth[fitted].mean(axis=1)
        coefficients[-1, fitted] = np.log(shares / (1 - shares))
    else:
        coefficients[:, fitted] = start[:, fitted]
    costs = C * (np.ones(truth.shape, np.float32) if document_weights is None else document_weights)
    coefficients[:, fitted] = newton(
        sample.sparse,
        truth[fitted],
        costs[fitted],
        coefficients[:, fitted],
        sample.mean_row_length,
        tolerance,
    )
    return coefficients


@dataclass(frozen=True, kw_only=True)
class LrmL(PathLearner):
    """Logistic regression with a Gaussian prior, for each label; see `fit_logistic`."""

    name = "lrm-l"

    C: Annotated[float, Gt(0)] | None = option(
        None,
        "The inverse of the regularisation strength (the variance of the prior). Tuned by default.",
    )
    class_weight: Literal["none", "balanced"] = option(
        "none", "balanced gives a label's positive and negative documents the same total weight."
    )
    tolerance: Annotated[float, Gt(0)] = option(
        _TOLERANCE, "The stopping tolerance, as in LIBLINEAR's option -e."
    )
    solver: Solver | None = option(None, SOLVER_HELP)

    @classmethod
    def fit_path(
        cls, candidates: Sequence[Self], sample: Sample, labels: Ints, seed: int
    ) -> Iterator[Scorer]:
        truth = sample.truth(labels)
        coefficients = None
        for candidate in candidates:
            coefficients = candidate.solve(sample, truth, coefficients)
            yield linear_scorer(coefficients, truth)

    def solve(self, sample: Sample, truth: Bools, start: Floats | None) -> Floats:
        """Return the coefficients (D + 1, B) for `truth` (B, M), from a warm `start` if any."""
        assert self.C is not None, "tune the learner first"
        # (B, 2): the weight of a negative and of a positive document.
        weights = np.ones((len(truth), 2), np.float32)
        if self.class_weight == "balanced":
            shares = truth.mean(axis=1)
            weights = 0.5 / np.column_stack([1 - shares, shares]).clip(min=1e-12)
        if self.solver == "liblinear":
            costs = self.C * weights
            return fit_liblinear(sample, truth, costs, "logistic", self.tolerance, start=start)
        by_document = np.where(truth, weights[:, 1:], weights[:, :1])
        return fit_logistic(
            sample,
            truth,
            self.C,
            start=start,
            document_weights=by_document,
            tolerance=self.tolerance,
        )

    def tune(self, search: Search) -> Self:
        costs = cost_grid(search.data.whole, (0.3, 1, 3, 10, 30, 100, 300, 1000))
        return search.best(self.grid(C=costs), search.data.n_tuning_folds)


@dataclass(frozen=True, kw_only=True)
class LrmF(PathLearner):
    """Logistic regression that maximises each label's smooth F1 (Jansche 2005).

    It starts from LRM-L's fit and maximises 2·Σyŷ / (Σy + Σŷ), with ŷ = sigmoid(γ·(w·x + b)). The
    objective has no penalty: the start and the number of steps regularise it.
    """

    name = "lrm-f"

    C: Annotated[float, Gt(0)] | None = option(
        None, "C of the logistic regression that gives the initial weights. Tuned by default."
    )
    gamma: Annotated[float, Gt(0)] | None = option(
        None, "The steepness of the sigmoid in the smooth approximation of F1. Tuned by default."
    )
    steps: Annotated[int, Ge(0)] | None = option(
        None, "The number of optimisation steps on the smooth F1. Tuned by default."
    )
    solver: Solver | None = option(
        None, "The solver for the initial logistic regression. By default, the config's solver."
    )

    @classmethod
    def fit_path(
        cls, candidates: Sequence[Self], sample: Sample, labels: Ints, seed: int
    ) -> Iterator[Scorer]:
        """Consecutive candidates that differ only in `steps` share one optimisation."""
        truth = sample.truth(labels)
        start = None
        for C, same_cost in groupby(candidates, lambda candidate: candidate.C):
            start = LrmL(C=C, solver=candidates[0].solver).solve(sample, truth, start)
            for gamma, same_gamma in groupby(same_cost, lambda candidate: candidate.gamma):
                assert gamma is not None
                stops = [candidate.steps or 0 for candidate in same_gamma]
                points = climb(sample.sparse, truth, start, sample.mean_row_length, gamma, stops)
                yield from (linear_scorer(point, truth) for point in points)

    def tune(self, search: Search) -> Self:
        costs = cost_grid(search.data.whole, (10, 100))
        candidates = self.grid(C=costs, gamma=(1.0, 3.0), steps=(4, 16, 64))
        return search.best(candidates, search.data.n_tuning_folds)
