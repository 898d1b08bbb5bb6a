"""`evaluate()`, and the choice of metrics and conventions that it takes."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from mlf.arrays import Bools, Sparse, Target
from mlf.data import Corpus
from mlf.ensemble.decisions import DEFAULT_WIDTH
from mlf.errors import ConfigError, DataError
from mlf.metrics import Metric, Ranking, Tally, further_metrics, nine_metrics
from mlf.model.pipeline import Pipeline
from mlf.parallel import SERIAL, Executor
from mlf.training.evaluation.evaluation import Evaluation, has_new_documents

log = logging.getLogger(__name__)

_MAX_RANKED_PAIRS = 50_000_000
# Documents that overlap with training are left out if they raise micro F1 by more than this.
_MAX_INFLATION = 0.01


class Frequencies(NamedTuple):
    """The training documents: how many there are, and how many have each label."""

    documents: int
    labels: Mapping[str, int]

    @classmethod
    def of(cls, train: Corpus) -> "Frequencies":
        counts = train.label_matrix(train.label_names).getnnz(axis=0).tolist()
        return cls(len(train), dict(zip(train.label_names, counts, strict=True)))

    @classmethod
    def of_record(cls, record: Mapping[str, Any]) -> "Frequencies":
        return cls(record["train"]["documents"], record["train"]["label_counts"])


@dataclass(frozen=True)
class Scoring:
    """The metrics to compute beyond the nine, and the conventions for all of them."""

    further: tuple[Metric, ...] = ()
    zero_division: int = 0
    # Whether having no label is one more label, for the metrics of label sets.
    counts_no_label: bool = False

    def deeper_widths(self, n_documents: int, n_labels: int) -> list[int]:
        """Return the numbers of ranks that metrics need beyond the default."""
        widths = {min(metric.ranks, n_labels) for metric in self.further}
        if max(widths, default=0) * n_documents > _MAX_RANKED_PAIRS:
            deepest = max(self.further, key=lambda metric: metric.ranks)
            raise ConfigError(
                f"{deepest.key} would rank over {_MAX_RANKED_PAIRS:,} (document, label) pairs; "
                "evaluate on fewer documents"
            )
        return sorted(width for width in widths if width > DEFAULT_WIDTH)

    def check_hierarchy(self, parents: Sparse | None) -> None:
        if Metric("hierarchical_f1") in self.further and (parents is None or not parents.nnz):
            raise ConfigError(
                "hierarchical_f1 needs labels with parents, and these have none; give a "
                "--vocabulary with parents, use paths such as A > B, or name the kind of codes "
                "with --hierarchy"
            )

    def check_probabilities(self, source: str, has_probabilities: bool) -> None:
        if Metric("calibration_error") in self.further and not has_probabilities:
            raise ConfigError(
                f"calibration_error needs probabilities, which {source} does not give; leave that "
                "metric out"
            )

    def check_training_labels(self, are_known: bool, advice: str) -> None:
        for metric in self.further:
            if metric.reads_training and not are_known:
                raise ConfigError(f"{metric.key} needs the training labels; {advice}")

    def counted(self, evaluation: Evaluation) -> Evaluation:
        """Return the label sets as this convention counts them."""
        return evaluation.with_none_as_a_label() if self.counts_no_label else evaluation

    def metrics(
        self,
        evaluation: Evaluation,
        trained: Frequencies | None = None,
        *,
        probabilities: bool = False,
        deeper: Mapping[int, Callable[[], Evaluation]] | None = None,
    ) -> dict[str, float]:
        """Return the nine, and those further metrics that apply to these scores.

        A stack that is asked for more ranks considers more labels. So each metric reads the
        evaluation of the width that it needs, from `deeper`, and no metric affects another.
        """
        self.check_hierarchy(evaluation.parents)
        if not evaluation.ids:
            return {}
        sets = self.counted(evaluation)
        metrics = nine_metrics(sets.truth, sets.predicted, self.zero_division, sets.averaged)
        for metric in self.further:
            scored = evaluation if metric.reads_scores else sets
            width = min(metric.ranks, evaluation.n_known or len(evaluation.labels))
            scored = deeper[width]() if deeper and width in deeper else scored
            metrics |= self._further(metric, scored, trained, probabilities)
        return metrics

    def labeling_ceiling(self, evaluation: Evaluation) -> float:
        """The best possible labeling F1: a document without labels scores `zero_division`."""
        labelled = evaluation.truth.getnnz(axis=1) > 0
        return float(np.where(labelled, 1, self.zero_division).mean())

    def _further(
        self, metric: Metric, scored: Evaluation, trained: Frequencies | None, probabilities: bool
    ) -> dict[str, float]:
        ranking, scores, counts = None, None, None
        if metric.reads_scores and scored.ranked_scores is not None:
            ranking = Ranking.of(scored.truth, *scored.ranked)
            is_top = np.arange(ranking.scores.shape[1]) < DEFAULT_WIDTH
            scores = np.where(is_top, ranking.scores, -np.inf) if probabilities else None
        if trained is not None:
            counts = np.array([trained.labels.get(label, 0) for label in scored.labels])
        return further_metrics(
            [metric],
            scored.truth,
            scored.predicted,
            ranking=ranking,
            probabilities=scores,
            counts=counts,
            n_trained=trained.documents if trained else 0,
            zero_division=self.zero_division,
            unknown_pairs=scored.unknown_pairs,
            averaged=scored.averaged,
            ancestors=scored.ancestors if scored.hierarchy else None,
        )


class Scores(NamedTuple):
    evaluation: Evaluation
    metrics: dict[str, float]


def evaluate(
    pipeline: Pipeline,
    corpus: Corpus,
    scoring: Scoring | None = None,
    *,
    target: Target | None = None,
    trained: Frequencies | None = None,
    overlap: Bools | None = None,
    executor: Executor = SERIAL,
) -> Scores:
    """Predict the labelled documents of `corpus`, and compute the metrics of `scoring`.

    `overlap` marks those of them that are near-duplicates of training documents. They are left out
    if they inflate the metrics.
    """
    scoring, rule = scoring or Scoring(), pipeline.classifier.rule(target)
    if not (documents := corpus.tagged().documents):
        raise DataError(
            "the test documents are all unlabelled, so the model cannot be evaluated; give a "
            "labelled file"
        )

    @cache
    def predict(width: int) -> Evaluation:
        decisions = pipeline.decide(documents, rule=rule, width=width, executor=executor)
        return Evaluation.of(
            decisions, pipeline.label_space, corpus, trained=pipeline.trained_labels
        )

    widths = scoring.deeper_widths(len(corpus), len(pipeline.labels))
    familiarities = pipeline.familiarity.of(documents) if pipeline.familiarity else None
    whole = replace(predict(DEFAULT_WIDTH), familiarities=familiarities)
    if overlap is not None and _inflates(whole, overlap):
        new = corpus.tagged().subset(np.flatnonzero(~overlap))
        evaluation, metrics = evaluate(
            pipeline, new, scoring, target=target, trained=trained, executor=executor
        )
        evaluation = replace(evaluation, untagged_documents=whole.untagged_documents)
        return Scores(replace(evaluation, whole=whole, overlap=overlap), metrics)
    metrics = scoring.metrics(
        whole,
        trained,
        probabilities=pipeline.classifier.combiner.gives_probabilities,
        deeper={width: partial(predict, width) for width in widths},
    )
    return Scores(replace(whole, overlap=overlap), metrics)


def log_overlap(train: Corpus, test: Corpus, level: int = logging.INFO) -> None:
    """Say how large the overlap is, where a split is scored as it was published."""
    if count := test.overlap_with(train, train.fingerprints()).sum():
        log.log(
            level,
            "%d of the %d test documents repeat a training document, exactly or nearly. They are "
            "included, so the metrics may be too high",
            count,
            len(test),
        )


def _inflates(evaluation: Evaluation, overlap: Bools) -> bool:
    """Whether the other documents, if there are enough, have a lower micro F1 than all do."""
    tally = Tally.of(evaluation.truth, evaluation.predicted, axis=1)
    inflation = tally.total().f1() - tally.among(~overlap).total().f1()
    return has_new_documents(overlap) and inflation.item() > _MAX_INFLATION
