"""MC: the model combination of Fujino, Isozaki and Suzuki, fitted for a smooth F1."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from annotated_types import Ge, Gt

from mlf.arrays import Bools, Floats, Ints, Mapper, Target, in_turn
from mlf.data.held_out import HeldOut
from mlf.data.truth import Truth
from mlf.ensemble.base import LEFT_OUT, Combination, Combined
from mlf.ensemble.combiners import WeightedSum, best_first
from mlf.ensemble.rules import Threshold
from mlf.metrics.smooth import Cells, soft_step
from mlf.options import option

SIGMAS = tuple(10.0**power for power in range(-3, 6))

_MAX_LABELS_IN_FULL = 300
_MAX_CELLS_IN_FULL = 20_000_000


@dataclass(frozen=True, eq=False)
class BaseScores:
    """The J base models' out-of-fold scores (J, M, C) of `cells`."""

    scores: Floats
    cells: Cells
    # (M, C): where the truth is known. None if it is known everywhere.
    known: Bools | None = None

    def take(self, rows: Ints) -> "BaseScores":
        known = None if self.known is None else self.known[rows]
        return BaseScores(self.scores.take(rows, axis=1), self.cells.take(rows), known)

    def combined(self, weights: Floats) -> Floats:
        """Return w₀ + Σⱼ wⱼ·fⱼ, (M, C)."""
        weights = weights.astype(self.scores.dtype)
        sums = np.einsum("j,jmc->mc", weights[1:], self.scores) + weights[0]
        return sums if self.known is None else np.where(self.known, sums, LEFT_OUT)


@dataclass(frozen=True, kw_only=True)
class Mc(Combination):
    """Predict label k where w₀ + Σⱼ wⱼ·fⱼₖ(x) ≥ 0, with J + 1 weights that all labels share."""

    name = "mc"

    gamma: Annotated[float, Gt(0)] = option(
        10.0, "The steepness of the sigmoid in the smooth approximation of F1."
    )
    sigma0: Annotated[float, Gt(0)] | None = option(
        None, "The standard deviation of the prior on the threshold. Cross-validated by default."
    )
    penalty: Literal["log-density", "density"] = option(
        "log-density",
        "The penalty term: the logarithm of the prior, or the density itself, as printed in the "
        "paper.",
    )
    candidates: Annotated[int, Ge(1)] | None = option(
        None,
        "The number of candidate labels per document on which the weights are fitted. By default "
        "all labels, up to 300.",
    )

    def default_learners(self, views: Collection[str]) -> Sequence[Mapping[str, Any]]:
        return [{"method": "lrm-l"}, {"method": "svm"}]

    def base_target(self, target: Target) -> Target:
        """As in the paper, the target changes only the weights."""
        return "micro"

    def width(self, truth: Truth) -> int:
        n_documents, n_labels = truth.shape
        if n_labels <= _MAX_LABELS_IN_FULL and n_documents * n_labels <= _MAX_CELLS_IN_FULL:
            return self.candidates or n_labels
        return self.candidates or int(30 + 3 * np.percentile(np.diff(truth.yes.indptr), 99))

    def fit(
        self,
        held_out: HeldOut,
        target: Target,
        seed: int,
        *,
        cross_fit: bool,
        map: Mapper = in_turn,
    ) -> Combined:
        table, truth = held_out.table, held_out.truth.yes
        is_full = table.labels.shape[1] == truth.shape[1]
        if is_full:  # With the labels in order, sums over a label need no look-up.
            table = table.at(table.labels.argsort(axis=1))
        known = held_out.truth.are_known(table.labels) if held_out.truth.n_unknown else None
        cells = Cells(truth, None if is_full else table.labels)
        data = BaseScores(np.stack(table.base_scores), cells, known)
        splits = held_out.splits()
        sigmas = SIGMAS if self.sigma0 is None else (self.sigma0,)
        # (folds, sigmas, J + 1): the weights that are fitted without each fold.
        paths = np.array([self._path(data.take(rest), target, sigmas) for rest, _ in splits])

        def held_out_scores(choice: int) -> Floats:
            scores = np.empty(data.scores.shape[1:], np.float32)
            for (_, rows), path in zip(splits, paths, strict=True):
                scores[rows] = data.take(rows).combined(path[choice])
            return scores

        f1s = [
            data.cells.f1((held_out_scores(n) >= 0).astype(np.float32), target)[0]
            for n in range(len(sigmas))
        ]
        best = int(np.argmax(f1s))
        weights = self._path(data, target, sigmas[: best + 1])[-1].tolist()
        diagnostics = {
            "sigma0": sigmas[best],
            "weights": weights,
            "candidates": data.scores.shape[2],
            "cross_validated_f1": f1s[best],
        }
        return Combined(
            WeightedSum(weights[0], tuple(weights[1:]), table.roles.scores),
            {target: Threshold(0.0)},
            Threshold(0.0).decide(*best_first(table.labels, held_out_scores(best))),
            diagnostics,
        )

    def objective(
        self, weights: Floats, data: BaseScores, target: Target, sigma0: float
    ) -> tuple[float, Floats]:
        """Return the paper's equation 9, which is to be maximised, and its gradient."""
        predicted = soft_step(data.combined(weights), self.gamma)
        f1, slopes = data.cells.f1(predicted, target)
        slopes *= predicted
        slopes *= 1 - predicted
        by_base = data.scores.reshape(len(data.scores), -1) @ slopes.ravel()
        gradient = self.gamma * np.append(slopes.sum(), by_base).astype(float)

        means, sigmas = _prior(len(weights), sigma0)
        exponent = -float(np.sum(((weights - means) / sigmas) ** 2)) / 2
        prior_gradient = (means - weights) / sigmas**2
        if self.penalty == "density":
            density = np.exp(exponent) / np.prod(np.sqrt(2 * np.pi) * sigmas)
            return f1 + density, gradient + density * prior_gradient
        # Dividing by M weights the prior as it would be beside a log-likelihood of M documents.
        return f1 + exponent / len(predicted), gradient + prior_gradient / len(predicted)

    def _path(self, data: BaseScores, target: Target, sigmas: Sequence[float]) -> list[Floats]:
        """Fit for each σ₀ in turn: first from the prior's mean, then from the fit before."""
        path = [_prior(len(data.scores) + 1, sigmas[0])[0]]
        for sigma0 in sigmas:
            path.append(self._maximise(path[-1], data, target, sigma0))
        return path[1:]

    def _maximise(self, start: Floats, data: BaseScores, target: Target, sigma0: float) -> Floats:
        from scipy.optimize import minimize

        # Measured in units of a narrow prior's deviation, the problem is well conditioned.
        units = np.minimum(_prior(len(start), sigma0)[1] * 10, 1)

        def loss(point: Floats) -> tuple[float, Floats]:
            value, gradient = self.objective(point * units, data, target, sigma0)
            return -value, -gradient * units

        # A millionth of F1 is near what float32 scores can resolve.
        stops = {"ftol": 1e-6, "gtol": 1e-4, "maxiter": 100}
        return minimize(loss, start / units, jac=True, method="L-BFGS-B", options=stops).x * units


def _prior(n_weights: int, sigma0: float) -> tuple[Floats, Floats]:
    """Return the weights' means and deviations."""
    ones = np.ones(n_weights - 1)
    return np.append(0.0, ones), np.append(sigma0, ones)
