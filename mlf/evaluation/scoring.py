"""Which figures to work out from an evaluation, and under which convention."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from mlf.arrays import Sparse
from mlf.errors import ConfigError
from mlf.evaluation.evaluation import Evaluation
from mlf.metrics import Metric, Ranking, further_metrics, nine_metrics
from mlf.model.decisions import USUAL_WIDTH


@dataclass(frozen=True)
class Scoring:
    further: tuple[Metric, ...] = ()
    zero_division: int = 0

    @property
    def width(self) -> int:
        """How many ranked labels the metrics need for each document."""
        return max([USUAL_WIDTH, *(metric.ranks for metric in self.further)])

    def check_hierarchy(self, parents: Sparse | None) -> None:
        if Metric("hierarchical_f1") in self.further and (parents is None or not parents.nnz):
            raise ConfigError(
                "hierarchical_f1 needs labels with parents, and these have none; they come from "
                "a --vocabulary with parents, paths like A > B, or codes that --hierarchy names"
            )

    def figures(
        self,
        evaluation: Evaluation,
        label_counts: Mapping[str, int] | None = None,
        *,
        probabilities: bool = False,
    ) -> dict[str, float]:
        """Return the nine, and those further metrics that apply to these scores."""
        self.check_hierarchy(evaluation.parents)
        if not evaluation.ids:
            return {}
        averaged, hierarchy = evaluation.averaged, evaluation.hierarchy
        truth, predicted = evaluation.truth, evaluation.predicted
        ranking, scores, counts = None, None, None
        if self.further and evaluation.ranked_scores is not None:
            assert evaluation.ranked_labels is not None
            scores = evaluation.ranked_scores
            ranking = Ranking.of(truth, evaluation.ranked_labels, scores)
            # The calibration error must not depend on the ranks that another metric asked for.
            scores = np.where(np.arange(scores.shape[1]) < USUAL_WIDTH, scores, -np.inf)
        if label_counts is not None:
            counts = np.array([label_counts.get(label, 0) for label in evaluation.labels])
        return nine_metrics(truth, predicted, self.zero_division, averaged) | further_metrics(
            self.further,
            truth,
            predicted,
            ranking=ranking,
            probabilities=scores if probabilities else None,
            counts=counts,
            zero_division=self.zero_division,
            unknown_pairs=evaluation.unknown_pairs,
            averaged=averaged,
            ancestors=hierarchy.ancestors if hierarchy and self.further else None,
        )

    def labeling_ceiling(self, evaluation: Evaluation) -> float:
        """The best possible labeling F1: a document without labels scores `zero_division`."""
        labelled = evaluation.truth.getnnz(axis=1) > 0
        return float(np.where(labelled, 1, self.zero_division).mean())
