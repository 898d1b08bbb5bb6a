"""Logistic regression weighted by the relative density ratio of its probabilities to the labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, Self, TypeAlias

import numpy as np
from annotated_types import Ge, Gt, Le

from mlf.arrays import Bools, Floats, Ints
from mlf.errors import ConfigError
from mlf.learners import ulsif
from mlf.learners.base import AnyLearner, PathLearner, Search
from mlf.learners.data import Sample
from mlf.learners.linear import has_both_classes, linear_scorer
from mlf.learners.logistic import LrmL, fit_logistic
from mlf.learners.reweighting import reweight
from mlf.learners.scorers import Scorer
from mlf.metrics import Tally, nine_metrics, target_score
from mlf.options import option

Alpha: TypeAlias = Annotated[float, Ge(0), Le(1)]

MAX_LITERAL_DOCUMENTS = 1000

# α = 1 gives plain logistic regression. It comes first, so that it wins a tie.
_ALPHAS = (1.0, 0.5, 0.1, 0.02)
_COST_FACTORS = (1 / 3, 3)
# With fewer held-out positives, the best α of a single label is mostly noise.
_MIN_POSITIVES = 20


@dataclass(frozen=True, kw_only=True)
class DensityRatio(PathLearner):
    """Logistic regression that is refitted with the document weights w(pᵢ) until it converges.

    w = f_p / (α·f_p + (1 − α)·f_y) compares the densities of the probabilities and of the labels.
    """

    name = "density-ratio"

    alpha: Alpha | tuple[Alpha, ...] | Literal["per-label"] | None = option(
        None,
        "The α of the relative density ratio: one value, a list in the sorted order of the "
        "labels, or per-label to tune each. By default, one value is tuned for all labels.",
    )
    C: Annotated[float, Gt(0)] | None = option(
        None,
        "The inverse of the regularisation strength (the variance of the prior). Tuned by default.",
    )
    bandwidth: Annotated[float, Ge(0.02)] | None = option(
        None,
        "The kernel width of uLSIF, the density-ratio estimator. Tuned for each label by default.",
    )
    ratio_penalty: Annotated[float, Ge(1e-12)] | None = option(
        None,
        "uLSIF's penalty λ, divided by the number of documents. Tuned for each label by default.",
    )
    step: Annotated[float, Gt(0), Le(1)] | None = option(
        None,
        "The step size: the fraction by which a round moves the weights toward the refitted "
        "ones. Adaptive by default.",
    )
    epsilon: Annotated[float, Gt(0)] = option(
        0.001, "A label has converged when ‖refit − β‖² is less than epsilon times ‖β‖²."
    )
    max_rounds: Annotated[int, Ge(1)] = option(20, "The maximum number of rounds for each label.")
    literal: bool = option(
        False,
        "Use every document as a kernel centre, and a step of 1. Limited to "
        f"{MAX_LITERAL_DOCUMENTS} documents.",
    )

    @classmethod
    def fit_path(
        cls, candidates: Sequence[Self], sample: Sample, labels: Ints, seed: int
    ) -> Iterator[Scorer]:
        truth = sample.truth(labels)
        plain = plain_cost = None
        for candidate in candidates:
            assert candidate.C is not None, "tune the learner first"
            candidate._check(sample)
            if plain is None or plain_cost != candidate.C:
                plain = fit_logistic(sample, truth, candidate.C, start=plain)
                plain_cost = candidate.C
            yield candidate._refit(sample, labels, plain, seed)

    def tune(self, search: Search) -> Self:
        """Choose α at plain regression's best C, then try the best α below 1 at other Cs."""
        self._check(search.data.whole)
        tunes_alpha = self.alpha in (None, "per-label")
        if self.C is not None and not tunes_alpha:
            return self
        cost = self.C or search.tuned(LrmL(view=self.view, solver="native")).C
        assert cost is not None
        alphas: Sequence[Any] = _ALPHAS if tunes_alpha else (self.alpha,)
        scores = _scores(search, [replace(self, alpha=alpha, C=cost) for alpha in alphas])
        if self.C is None:
            best_ratio = max(list(scores)[1 if tunes_alpha else 0 :], key=scores.__getitem__)
            alphas = (1.0, best_ratio.alpha) if tunes_alpha else alphas
            costs = [float(f"{cost * factor:.3g}") for factor in _COST_FACTORS]
            scores |= _scores(search, [replace(self, alpha=a, C=C) for C in costs for a in alphas])
        best = max(scores, key=scores.__getitem__)
        return best._with_alpha_per_label(search) if self.alpha == "per-label" else best

    def _with_alpha_per_label(self, search: Search) -> Self:
        """Give each label that has enough positives the α of its best held-out F1."""
        assert isinstance(self.alpha, float)
        alphas = np.array([self.alpha, *(alpha for alpha in _ALPHAS if alpha != self.alpha)])
        candidates = [replace(self, alpha=alpha) for alpha in alphas.tolist()]
        truth, predictions = search.trials(candidates, search.data.n_folds)
        tallies = [Tally.of(truth, predicted, axis=0) for predicted in predictions]
        best = np.argmax([tally.f1() for tally in tallies], axis=0)
        best[tallies[0].true < _MIN_POSITIVES] = 0
        return replace(self, alpha=tuple(alphas[best].tolist()))

    def _check(self, sample: Sample) -> None:
        n_labels, n_documents = sample.positives.shape
        if self.literal and n_documents > MAX_LITERAL_DOCUMENTS:
            raise ConfigError(
                f"density-ratio with literal=true takes cubic time, so it accepts up to "
                f"{MAX_LITERAL_DOCUMENTS} documents, not {n_documents}; remove that option"
            )
        if isinstance(self.alpha, tuple) and len(self.alpha) != n_labels:
            raise ConfigError(
                f"alpha of density-ratio lists {len(self.alpha)} values for {n_labels} labels; "
                "give one value, or one for each label"
            )

    def _refit(self, sample: Sample, labels: Ints, plain: Floats, seed: int) -> Scorer:
        assert self.C is not None
        truth = sample.truth(labels)
        alphas = np.broadcast_to(np.asarray(self.alpha, float), sample.positives.shape[:1])[labels]
        ratio = ulsif.exact_ratio if self.literal else ulsif.binned_ratio
        smoothings: dict[int, ulsif.Smoothing] = {}

        def weigh(row: int, probabilities: Floats) -> Floats:
            # It is chosen once, because a choice that changes in each round prevents convergence.
            if row not in smoothings:
                smoothings[row] = self._smoothing(probabilities, truth[row], alphas[row], seed)
            return ratio(probabilities, truth[row].astype(float), alphas[row], smoothings[row])

        coefficients, rounds, converged = reweight(
            sample,
            truth,
            self.C,
            plain,
            weigh,
            active=np.flatnonzero(has_both_classes(truth) & (alphas < 1)),
            step=self.step or (1.0 if self.literal else None),
            epsilon=self.epsilon,
            max_rounds=self.max_rounds,
        )
        chosen = np.array([smoothings.get(row, (0.0, 0.0)) for row in range(len(labels))])
        details: dict[str, Any] = {
            "rounds": rounds,
            "settled": converged,
            "bandwidth": chosen[:, 0],
            "ratio_penalty": chosen[:, 1],
        }
        return linear_scorer(coefficients, truth, details)

    def _smoothing(
        self, probabilities: Floats, truth: Bools, alpha: float, seed: int
    ) -> ulsif.Smoothing:
        if self.bandwidth and self.ratio_penalty:
            return ulsif.Smoothing(self.bandwidth, self.ratio_penalty)
        # Positives last, so that each of uLSIF's folds gets its share of them.
        shuffled = np.random.default_rng(seed).permutation(len(truth))
        order = shuffled[np.argsort(truth[shuffled], kind="stable")]
        return ulsif.choose_smoothing(
            probabilities[order],
            truth[order].astype(float),
            alpha,
            [self.bandwidth] if self.bandwidth else ulsif.BANDWIDTHS,
            [self.ratio_penalty] if self.ratio_penalty else ulsif.PENALTIES,
        )


def _scores(search: Search, candidates: Sequence[AnyLearner]) -> dict[AnyLearner, float]:
    """Return each candidate's cross-validated score on the target."""
    truth, predictions = search.trials(candidates, search.data.n_tuning_folds)
    scores = (
        target_score(nine_metrics(truth, predicted), search.target) for predicted in predictions
    )
    return dict(zip(candidates, scores, strict=True))
