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
from mlf.tagging.audit import with_suspects_quoted
from mlf.training.convergence import report_convergence
from mlf.training.cross_validation import CrossValidation
from mlf.training.dev import tuned_on
from mlf.training.name_matching import name_matching_model
from mlf.training.record import Stopwatch, describe_learner, describe_run, describe_test
from mlf.training.sides import Sides, gather
from mlf.training.training_set import TrainingSet, prepare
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
    clock, workers = Stopwatch(), ExecutorWorkers(executor)
    sides = gather(splits or config.read_splits(), config)
    del splits
    clock.lap("read")

    model, fitted = _fit_model(sides, config, executor, clock)
    dev = None
    if sides.dev:
        model, dev = tuned_on(model, sides.dev, workers)
    clock.lap("fit")

    if scored := sides.test or sides.dev:
        evaluation = evaluate_model(model, scored, workers=workers).with_excerpts(scored)
        evaluation = evaluation if sides.test else replace(evaluation, split="dev")
    else:
        evaluation = _out_of_fold(fitted, sides)
    clock.lap("evaluate")

    test = describe_test(sides.test, model) if sides.test else None
    if config.run.refit:
        sides, chosen = sides.pooled(), model.classifier.rules
        model, fitted = _fit_model(sides, config, executor, clock)
        rules = {key: rule.moved(*chosen[key].move) for key, rule in model.classifier.rules.items()}
        model = replace(model, classifier=replace(model.classifier, rules=rules))
        clock.lap("refit")

    train, seed = sides.train, config.run.seed
    record = describe_run(model, train, test, fitted.diagnostics, clock, seed, executor.jobs)
    kept = None
    if fitted.held_out and fitted.decisions:
        kept = fitted.held_out.to_keep(fitted.decisions.labels, fitted.decisions.scores)
        kept = with_suspects_quoted(kept.of_documents(train), train, model)
    return Run(model, evaluation, config, record, kept, dev)


def _fit_model(
    sides: Sides, config: Config, executor: Executor, clock: Stopwatch
) -> tuple[Model, Fitted]:
    labels, train, recipe, run = sides.labels, sides.train, config.recipe, config.run
    if config.labels.vocabulary and not train.label_names:
        model = name_matching_model(sides.unlabelled, labels, config, sides.read_options)
        return model, Fitted(model.classifier, (), None, None, {})
    log.info("Training on %d documents with %d labels", len(train), len(labels))
    data = prepare(
        *(train, labels, [recipe], config.features, executor),
        n_folds=run.folds,
        seed=run.seed,
        unlabelled=sides.unlabelled,
    )
    if not run.refit:
        train.abridge(KEPT_CHARACTERS)  # The matrices take the place of the whole texts.
    clock.lap("features")
    folds = CrossValidation(data, executor, run.seed)
    fitted = fit_classifier(recipe, folds, cross_fit=not (sides.test or sides.dev))
    return assemble_model(recipe, fitted, data, train, sides.read_options), fitted


def _out_of_fold(fitted: Fitted, sides: Sides) -> Evaluation:
    if "tuned" in fitted.views:
        log.warning(
            "the tuned encoder scores only the documents that were held out of its tuning, so "
            "out-of-fold figures show little of its gain; --test or --test-size shows it all"
        )
    scored = sides.train if fitted.decisions else Corpus([])
    decisions = conformed((fitted.decisions or Decisions.none()).trimmed(), sides.labels)
    evaluation = Evaluation.of(decisions, sides.labels, scored, "out-of-fold")
    return replace(evaluation, untagged_documents=sides.n_untagged).with_excerpts(scored)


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
