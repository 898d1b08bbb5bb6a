"""The road from files to figures, which every method takes. Each step returns the next value."""

import logging
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any, NamedTuple

import numpy as np

from mlf.config.config import Config
from mlf.config.recipe import Recipe
from mlf.data import Corpus
from mlf.data.held_out import HeldOut
from mlf.evaluation.evaluation import KEPT_CHARACTERS, Evaluation, evaluate_model
from mlf.evaluation.run import Run
from mlf.execution import Executor
from mlf.model.classifier import Classifier
from mlf.model.closure import conformed
from mlf.model.decisions import Decisions
from mlf.model.model import Model
from mlf.readers import ReadOptions, Splits
from mlf.retrieve.base import EveryLabel
from mlf.training.convergence import report_convergence
from mlf.training.cross_validation import CrossValidation
from mlf.training.name_matching import name_matching_model
from mlf.training.record import Stopwatch, describe_learner, describe_run
from mlf.training.training_set import TrainingSet, labelled, prepare
from mlf.training.workers import ExecutorWorkers

log = logging.getLogger(__name__)


class Fitted(NamedTuple):
    classifier: Classifier
    # The views that it reads.
    views: tuple[str, ...]
    # The training documents' scores, and the decisions on them; None if no fold was held out.
    held_out: HeldOut | None
    decisions: Decisions | None
    # The options as tuned, and what the method has to report: JSON values.
    diagnostics: Mapping[str, Any]


def train_run(config: Config, executor: Executor, splits: Splits | None = None) -> Run:
    """Train on the config's files, or on `splits` where the data is in memory."""
    clock, recipe, seed = Stopwatch(), config.recipe, config.run.seed
    splits = splits or config.read_splits()
    labels, given = labelled(splits, config)
    train, test, read_options = given.tagged(), splits.test, splits.options
    n_untagged = len(given) - len(train)
    clock.lap("read")

    if train.label_names or not config.labels.vocabulary:
        log.info("Training on %d documents with %d labels", len(train), len(labels))
        data = prepare(
            train, labels, [recipe], config.features, executor, n_folds=config.run.folds, seed=seed
        )
        train = train.abridged(KEPT_CHARACTERS)
        del splits, given  # The matrices take the place of the whole texts.
        clock.lap("features")

        fitted = fit_classifier(
            recipe, CrossValidation(data, executor, seed), cross_fit=test is None
        )
        model = assemble_model(recipe, fitted, data, train, read_options)
    else:
        model = name_matching_model(given, labels, config, read_options)
        train, fitted = Corpus([]), Fitted(model.classifier, (), None, None, {})
    clock.lap("fit")

    if test is None:
        decisions = conformed((fitted.decisions or Decisions.none()).trimmed(), labels)
        evaluation = Evaluation.of(decisions, labels, train, "out-of-fold")
        evaluation = replace(evaluation, untagged_documents=n_untagged)
        if "tuned" in fitted.views:
            log.warning(
                "the tuned encoder scores only the documents that were held out of its tuning, so "
                "out-of-fold figures show little of its gain; --test or --test-size shows it all"
            )
    else:
        evaluation = evaluate_model(model, test, workers=ExecutorWorkers(executor))
    evaluation = evaluation.with_excerpts(train if test is None else test)
    clock.lap("evaluate")

    record = describe_run(model, train, test, fitted.diagnostics, clock, seed, executor.jobs)
    kept = None
    if fitted.held_out and fitted.decisions:
        kept = fitted.held_out.to_keep(fitted.decisions.labels, fitted.decisions.scores)
    return Run(model, evaluation, config, record, kept)


def fit_classifier(recipe: Recipe, folds: CrossValidation, *, cross_fit: bool = False) -> Fitted:
    """Retrieve, fit the learners, score the held-out folds, and fit a combiner and rules on that.

    With `cross_fit`, the decisions on a fold come from a combiner that has not seen it either.
    """
    data, method = folds.data, recipe.combination
    views = recipe.views(data.matrices)
    target = method.base_target(recipe.target)
    retrieved = folds.retrieved(views, method)
    chosen = recipe.base_learners(data.matrices, is_indexed=bool(retrieved))
    learners = [folds.tuned(each, target) for each in chosen]
    bases = tuple(folds.fit(learner, retrieved) for learner in learners)

    held_out, combined = None, None if cross_fit else method.without_table(recipe.target)
    if combined is None:
        table = folds.held_out_table(learners, views, method.width(data.truth), retrieved)
        held_out = HeldOut(table, data.truth, data.folds, data.labels.parents)
        combined = method.fit(held_out, recipe.target, folds.seed, cross_fit=cross_fit)

    retriever = retrieved.retriever if retrieved else EveryLabel()
    classifier = Classifier(
        len(data.labels), bases, combined.combiner, combined.rules, recipe.target, retriever
    )
    diagnostics = {"learners": list(map(describe_learner, learners, bases)), **combined.diagnostics}
    report_convergence(diagnostics, data.labels.ids)
    return Fitted(classifier, views, held_out, combined.decisions, diagnostics)


def assemble_model(
    recipe: Recipe,
    fitted: Fitted,
    data: TrainingSet,
    corpus: Corpus,
    read_options: ReadOptions | None = None,
) -> Model:
    return Model(
        recipe.method.name,
        data.labels,
        data.space.only(fitted.views),
        fitted.classifier,
        asdict(read_options or ReadOptions()),
        np.unique(corpus.fingerprints()),
        data.truth.counts > 0,
    )
