"""Scoring a saved run, or a file of another tool's predictions."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mlf.arrays import Bools, Target
from mlf.data import Corpus
from mlf.data.label_space import LabelSpace
from mlf.data.schema import Schema
from mlf.ensemble.closure import conformed
from mlf.ensemble.decisions import DEFAULT_WIDTH, Decisions
from mlf.ensemble.rule_fitting import Calibrated, fit_rules
from mlf.errors import ConfigError
from mlf.features.options import FeatureOptions
from mlf.io import ReadOptions, read_corpus
from mlf.io.options import TrainedOptions
from mlf.io.scores import read_scores
from mlf.io.splits import predefined_split, read_test_split
from mlf.io.vocabulary.options import LabelOptions
from mlf.io.vocabulary.space import label_space
from mlf.metrics import Metric
from mlf.metrics.by_name import MAX_RANKS
from mlf.model.pipeline import Pipeline
from mlf.model.reading import with_external_scores
from mlf.training.evaluation.evaluation import Evaluation
from mlf.training.evaluation.external import are_probabilities, evaluate_external
from mlf.training.evaluation.scoring import Frequencies, Scores, Scoring, evaluate
from mlf.training.run import Run
from mlf.training.source_files import overlap_with_training, read_test_again, why_unreadable

log = logging.getLogger(__name__)


def evaluate_run(
    run: Run,
    files: Sequence[str],
    scoring: Scoring,
    *,
    target: Target | None,
    reading: Mapping[str, Any],
    scores: Sequence[str],
    score_labels: str | None,
) -> Scores:
    """Score `run` on `files`; or else on its own test documents; or else by what it stored."""
    pipeline, trained = run.pipeline, Frequencies.of_record(run.record)
    has_probabilities = pipeline.classifier.combiner.gives_probabilities
    scoring.check_hierarchy(pipeline.label_space.parents)
    scoring.check_probabilities(pipeline.method, has_probabilities)
    corpus: Corpus | None
    overlap: Bools | None
    if files:
        corpus = read_test_split(files, replace(pipeline.read_options, **reading))
        overlap = overlap_with_training(corpus, pipeline, run)
    else:
        corpus = _test_documents(run, target, scoring, has_scores=bool(scores))
        overlap = run.evaluation.overlap
    if corpus:
        documents = with_external_scores(corpus.documents, pipeline, scores, score_labels)
        corpus = corpus if documents is corpus.documents else Corpus(documents)
        return evaluate(pipeline, corpus, scoring, target=target, trained=trained, overlap=overlap)
    evaluation = run.evaluation
    if target and target != pipeline.target and evaluation.ids:
        evaluation = _for_another_target(run, target)
    return Scores(evaluation, scoring.metrics(evaluation, trained, probabilities=has_probabilities))


def warn_if_trained_on(pipeline: Pipeline, corpus: Corpus, name: str = "the model") -> None:
    if n_seen := corpus.count_among(pipeline.fingerprints):
        log.warning(
            "%s was trained on %d of these %d documents, so its scores are higher than they would "
            "be on new documents",
            name,
            n_seen,
            len(corpus),
        )


def _test_documents(
    run: Run, target: Target | None, scoring: Scoring, *, has_scores: bool
) -> Corpus | None:
    """Read the run's test documents again, or return None if its stored predictions must do."""
    pipeline, split = run.pipeline, run.evaluation.split
    if not run.evaluation.ids:
        return None
    reason = why_unreadable(run) if split == "test" else "the run has no test split"
    if not reason and pipeline.external_names and not has_scores:
        reason = "no --scores are given for the run's test documents"
    if not reason:
        return read_test_again(run)
    if target not in (None, pipeline.target) and split not in ("out-of-fold", "forward"):
        raise ConfigError(f"--target needs documents to predict, but {reason}; give --data FILE")
    if scoring.deeper_widths(0, len(pipeline.labels)):
        raise ConfigError(
            f"the run stores only each document's {DEFAULT_WIDTH} best labels, which is too few "
            f"for this metric, and {reason}; give --data FILE"
        )
    if split == "test":
        log.warning(
            "%s, so these are the scores stored at training; to predict again, give --data FILE",
            reason,
        )
    return None


def _for_another_target(run: Run, target: Target) -> Evaluation:
    """Decide on the stored probabilities again, by the rule of `target`."""
    is_forward = run.evaluation.split == "forward"
    if (held_out := run.dev if is_forward else run.held_out) is None:
        raise ConfigError(
            "--target needs held-out scores that an older release did not save; "
            "train the model again, or give --data FILE"
        )
    labels, scores = held_out.table.labels, held_out.table.columns["score"].astype(float)
    if is_forward:
        decisions = run.pipeline.classifier.rule(target).decide(labels, scores)
    else:  # Each fold gets a rule that is fitted without it.
        rule, by_fold = run.config.recipe.settings()["options"]["rule"], []
        for rest, fold in held_out.splits():
            fitted_on = Calibrated(labels[rest], scores[rest], held_out.truth.take(rest))
            by_fold.append(fit_rules(rule, fitted_on)[target].decide(labels[fold], scores[fold]))
        decisions = Decisions.assembled(by_fold, [fold for _, fold in held_out.splits()])
    decisions = conformed(decisions, run.pipeline.label_space)
    predicted = held_out.truth.known_of(decisions.predicted(len(run.evaluation.labels)))
    averaged = (held_out.truth.yes + predicted).getnnz(axis=0) > 0
    return replace(run.evaluation, predicted=predicted, averaged=averaged, whole=None)


def evaluate_predictions(
    truth: str,
    predictions: str,
    scoring: Scoring,
    *,
    train: Sequence[str],
    threshold: float | None,
    reading: Mapping[str, Any],
    label_settings: Mapping[str, Any],
    score_labels: str | None,
) -> Scores:
    """Score the file `predictions` against the file `truth`. `train` gives label frequencies."""
    if truth == predictions == "-":
        raise ConfigError("only one of --truth and --predictions can be standard input")
    if threshold is not None and not math.isfinite(threshold):
        raise ConfigError(f"--threshold must be a finite number, not {threshold}")
    options = ReadOptions(**reading)
    corpus, training = read_corpus([truth], options, labels_only=True), None
    if train:
        training = predefined_split(read_corpus(train, options, labels_only=True), "train")
    if train == (truth,):
        corpus = predefined_split(corpus, "test")
    known = LabelSpace(tuple({*corpus.label_names, *(training.label_names if training else ())}))
    like_truth = TrainedOptions(**reading, schema=Schema(id=corpus.layouts[0].id))
    rows = read_scores(predictions, score_labels, like_truth, known)

    has_probabilities = are_probabilities(rows)
    for metric in scoring.further:
        if metric.reads_scores and rows[0].scores is None:
            raise ConfigError(
                f"{metric.key} needs a score for each label, and {predictions} has no scores; "
                "add scores to the file, or leave this metric out"
            )
    scoring.check_training_labels(bool(train), "give --train FILE")
    scoring.check_probabilities(predictions, has_probabilities)

    space, trained = None, None
    if label_settings or Metric("hierarchical_f1") in scoring.further:
        limits = ReadOptions(**options.limits())
        label_options = LabelOptions(**label_settings)
        space = label_space(label_options, FeatureOptions.language, corpus, read_options=limits)
    if training:
        trained = Frequencies.of((space.respell(training) if space else training).tagged())
    evaluation = evaluate_external(
        corpus, rows, space, trained.labels if trained else (), threshold
    )
    _warn_of_short_rankings(evaluation, scoring)
    return Scores(evaluation, scoring.metrics(evaluation, trained, probabilities=has_probabilities))


def _warn_of_short_rankings(evaluation: Evaluation, scoring: Scoring) -> None:
    deepest = max(scoring.further, key=lambda metric: metric.ranks, default=None)
    if deepest and deepest.ranks and evaluation.ranked_scores is not None:
        wanted = min(deepest.ranks, len(evaluation.labels), MAX_RANKS)
        median = int(np.median(np.isfinite(evaluation.ranked_scores).sum(axis=1)))
        if median < 0.9 * wanted:
            log.warning(
                "the predictions have scores for about %d label(s) per document, but %s needs "
                "more, so unscored labels are ranked last; mlf predict --top-k K writes more",
                median,
                deepest.key,
            )
