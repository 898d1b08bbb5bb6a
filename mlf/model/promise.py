"""A promised precision: which predicted labels are accepted, and which go to review.

A promise holds for documents like those that set it. So each batch is compared with them, in the
familiarity of its texts and in its best labels' probabilities.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mlf.arrays import Bools, Floats, Ints
from mlf.data.document import Document
from mlf.data.prediction import Reviewed
from mlf.ensemble.decisions import Decisions
from mlf.model.familiarity import MAX_SHIFT, Familiarity, downward_shift
from mlf.model.pipeline import Pipeline

# A batch that has shifted is allowed only a share of the promised errors. The share falls in these
# steps, to none at `MAX_SHIFT`.
ERROR_SHARES = np.linspace(1, 0, 11)
# The final model rejects labels more firmly than the folds' models do. That is no drift, so lower
# probabilities than this are not told apart.
_MIN_CONFIDENCE = 0.3


@dataclass(frozen=True, eq=False)
class Promise:
    precision: float
    # For each of `ERROR_SHARES`, the probability (K,) from which a label is accepted; ∞ for never.
    thresholds: Floats
    # `precision`; or where nothing is accepted, what could have been promised instead.
    best: float
    # The scores that it rests on, in words.
    basis: str
    # The best label's probability in each document that set the promise, sorted. None in runs of
    # earlier releases, whose batches are not checked.
    usual_confidence: Floats | None = None
    familiarity: Familiarity | None = None

    def accept(
        self, labels: Ints, scores: Floats, chosen: Bools, familiarities: Floats | None
    ) -> tuple[Bools, str | None]:
        """Return which `chosen` labels (M, C) of a batch are accepted, and a warning of drift."""
        shift = 0.0
        if self.usual_confidence is not None:
            confidence = scores[:, 0].astype(np.float32)
            shift = downward_shift(confidence, self.usual_confidence, _MIN_CONFIDENCE)
        if self.familiarity and familiarities is not None:
            # If a share of the batch is of another kind, it is likely the least familiar one.
            share = downward_shift(familiarities, self.familiarity.usual)
            lowest = max(self.familiarity.lowest_usual, float(np.quantile(familiarities, share)))
            shift, chosen = max(shift, share), chosen & (familiarities >= lowest)[:, None]
        step = int(min(shift / MAX_SHIFT, 1) * (len(ERROR_SHARES) - 1))
        thresholds = self.thresholds[step]
        effect = (
            "the threshold is stricter"
            if np.isfinite(thresholds).any()
            else "none of their labels is accepted"
        )
        warning = (
            "a batch of the new documents differs from those on which the precision was measured, "
            f"so {effect}; have a person check the labels under 'review'"
        )
        return chosen & (scores >= thresholds[labels]), warning if step else None

    def apply(
        self,
        model: Pipeline,
        documents: Sequence[Document],
        decisions: Decisions,
        familiarities: Floats | None,
    ) -> tuple[list[Reviewed], str | None]:
        """Return the predictions of a batch, and a warning if it has drifted."""
        labels, scores = decisions.labels, decisions.scores
        accepted, warning = self.accept(labels, scores, decisions.chosen, familiarities)
        for_review = decisions.chosen & ~accepted
        # A document with no known feature has no chosen label, but needs a person all the same.
        for_review[np.isinf(decisions.thresholds[:, 0]), 0] = True

        def scores_of(cells: Bools) -> list[dict[str, float]]:
            selected = Decisions(labels, scores, np.where(cells, -np.inf, np.inf))
            return [prediction.scores for prediction in model.named(documents, selected)]

        rows = zip(documents, scores_of(accepted), scores_of(for_review), strict=True)
        return [
            Reviewed(d.id, list(yes), yes | maybe, list(maybe)) for d, yes, maybe in rows
        ], warning
