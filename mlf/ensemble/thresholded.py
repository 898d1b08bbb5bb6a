"""A base learner with a threshold for each label, tuned on out-of-fold scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from annotated_types import Ge

from mlf.arrays import Bools, Floats, Ints, Mapper, Sparse, Target, in_turn
from mlf.data.held_out import HeldOut
from mlf.ensemble.base import LEFT_OUT, Combination, Combined
from mlf.ensemble.combiners import WeightedSum
from mlf.ensemble.decisions import Decisions
from mlf.ensemble.rules import Threshold
from mlf.learners.scorers import CERTAIN
from mlf.metrics import nine_metrics, ranked_hits, target_score
from mlf.options import option

_SHRINKAGES = (1000.0, 100.0, 30.0, 10.0, 3.0, 0.0)
# The shared thresholds that are tried predict this many labels for each true one.
_PREDICTED_PER_TRUE = np.geomspace(0.5, 3, 19)
# A label whose best F1 is lower would get it by being predicted nearly everywhere.
_MIN_F1 = 0.1


@dataclass(frozen=True, eq=False)
class _Scores:
    """Candidates (M, C), best first, and the truth (M, K)."""

    labels: Ints
    scores: Floats
    truth: Sparse

    def take(self, rows: Ints) -> "_Scores":
        return _Scores(self.labels[rows], self.scores[rows], self.truth[rows])

    def score(self, thresholds: Floats, target: Target) -> float:
        predicted = Decisions(self.labels, self.scores, thresholds).predicted(self.truth.shape[1])
        return target_score(nine_metrics(self.truth, predicted), target)


@dataclass(frozen=True, kw_only=True)
class Thresholded(Combination):
    """Gives label k the threshold tₖ = t + nₖ / (nₖ + shrinkage) · (cₖ − t).

    t is the shared threshold that is best for the target, cₖ the threshold of the label's best F1,
    and nₖ the number of its documents. The scores of several base learners are averaged.
    """

    name = "thresholded"

    shrinkage: Annotated[float, Ge(0)] | None = option(
        None,
        "How strongly each label's threshold is pulled toward the shared one: halfway for a "
        "label with this many documents. Tuned by default.",
    )

    def fit(
        self,
        held_out: HeldOut,
        target: Target,
        seed: int,
        *,
        cross_fit: bool,
        map: Mapper = in_turn,
    ) -> Combined:
        combiner = WeightedSum.mean(held_out.table.roles.scores)
        labels, scores = combiner.combine(held_out.table)
        counted = np.where(held_out.truth.are_known(labels), scores, LEFT_OUT)
        data = _Scores(labels, counted, held_out.truth.yes)
        shrinkages = _SHRINKAGES if self.shrinkage is None else (self.shrinkage,)
        # (folds, shrinkages, K): the thresholds that are tuned without each fold.
        tuned = np.array(
            [_thresholds(data.take(rest), target, shrinkages) for rest, _ in held_out.splits()]
        )

        def out_of_fold(choice: int) -> Floats:
            return tuned[held_out.folds[:, None], choice, labels]

        choice = int(
            np.argmax([data.score(out_of_fold(n), target) for n in range(len(shrinkages))])
        )
        return Combined(
            combiner,
            {target: Threshold(_thresholds(data, target, shrinkages)[choice])},
            Decisions(labels, scores, out_of_fold(choice)),
            {"shrinkage": shrinkages[choice]},
        )


def best_cut(scores: Floats, hits: Bools, n_true: int) -> tuple[float, float]:
    """Return the threshold with the best F1, midway between two scores, and that F1."""
    order = np.argsort(-scores, kind="stable")
    ranked = scores[order]
    f1s = 2 * np.cumsum(hits[order]) / (np.arange(1, len(ranked) + 1) + n_true)
    f1s[:-1][ranked[:-1] == ranked[1:]] = 0  # No threshold separates equal scores.
    last = int(f1s.argmax())
    return float(ranked[last : last + 2].mean()), float(f1s[last])


def _thresholds(data: _Scores, target: Target, shrinkages: Sequence[float]) -> Floats:
    """Return each label's threshold for each shrinkage, (shrinkages, K)."""
    counts = data.truth.getnnz(axis=0)
    shares = (_PREDICTED_PER_TRUE * counts.sum() / data.scores.size).clip(max=1)
    shared = max(np.quantile(data.scores, 1 - shares), key=lambda t: data.score(t, target))

    scores = data.scores.ravel()
    hits = ranked_hits(data.truth, data.labels, data.scores).ravel()
    by_label = np.argsort(data.labels, axis=None, kind="stable")
    ends = np.cumsum(np.bincount(data.labels.ravel(), minlength=len(counts)))
    cuts = np.full(len(counts), shared)
    for label, cells in enumerate(np.split(by_label, ends[:-1])):
        if len(cells):
            cut, f1 = best_cut(scores[cells], hits[cells], counts[label])
            cuts[label] = cut if f1 >= _MIN_F1 else shared

    weights = counts / np.maximum(counts + np.array(shrinkages)[:, None], 1)
    # A label that is on no training document, or on all, stays never or always predicted.
    return (shared + weights * (cuts - shared)).clip(-0.99 * CERTAIN, 0.99 * CERTAIN)
