"""The road from files to figures, which every method takes. Each step returns the next value."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from typing import Any, NamedTuple

import numpy as np

from mlf.arrays import Bools, Ints, Target
from mlf.columns.base import FittedColumn
from mlf.columns.features import roles_of
from mlf.combine.base import Combination, Combined
from mlf.combine.stack import Stack
from mlf.combine.untagged import NameMatching
from mlf.config.config import Config
from mlf.config.recipe import Recipe
from mlf.data import Corpus
from mlf.data.held_out import HeldOut
from mlf.errors import ConfigError, DataError
from mlf.evaluation.evaluation import KEPT_CHARACTERS, Evaluation, evaluate_model
from mlf.evaluation.run import Run
from mlf.execution import Executor
from mlf.model.bases import Length, chunks
from mlf.model.classifier import Classifier
from mlf.model.closure import conformed
from mlf.model.decisions import Decisions
from mlf.model.model import Model
from mlf.readers import ReadOptions
from mlf.tagging.audit import with_suspects_quoted
from mlf.training.convergence import report_convergence
from mlf.training.cross_validation import CrossValidation
from mlf.training.dev import tuned_on
from mlf.training.fold_scoring import held_out_table
from mlf.training.learning import fit_learners
from mlf.training.machine_tags import describe_machine
from mlf.training.record import Stopwatch, describe_learner, describe_run, describe_test
from mlf.training.retrieval import retrieve
from mlf.training.sides import Sides, gather
from mlf.training.training_set import TrainingSet, prepare
from mlf.training.workers import ExecutorWorkers

log = logging.getLogger(__name__)


class Fitted(NamedTuple):
    classifier: Classifier
    # The training documents' scores, and the decisions on them; None if no fold was held out.
    held_out: HeldOut | None
    decisions: Decisions | None
    # The options as tuned, and what the method has to report: JSON values.
    diagnostics: Mapping[str, Any]

    def take(self, rows: Ints) -> "Fitted":
        assert self.held_out
        assert self.decisions
        return self._replace(held_out=self.held_out.take(rows), decisions=self.decisions.take(rows))


def train_run(
    config: Config, executor: Executor, on_read: Callable[[Corpus, Corpus], None] | None = None
) -> Run:
    """`on_read` is shown the documents that will be scored, and those that their scorer saw."""
    clock = Stopwatch()
    # A list that is emptied, so that nothing here keeps the whole texts alive.
    stages = [gather(config.read_splits(), config)]
    if on_read:
        on_read(*stages[0].scored_and_seen())
    stages += [stages[0].pooled()] if config.run.refit else []
    clock.lap("read")
    run = _train(stages.pop(0), config, executor, clock.lap, clock.seconds)
    if stages:
        again = _train(stages.pop(), config, executor, lambda _: None, clock.seconds)
        clock.lap("refit")
        run = _with_figures_of(run, again)
    return run


def _train(
    sides: Sides,
    config: Config,
    executor: Executor,
    lap: Callable[[str], None],
    seconds: Mapping[str, float],
) -> Run:
    recipe, seed, workers = _recipe(config, sides), config.run.seed, ExecutorWorkers(executor)
    data = prepare(
        *(sides.train, sides.labels, [recipe], config.features, executor),
        n_folds=config.run.folds,
        seed=seed,
        unlabelled=sides.unlabelled,
    )
    # The matrices take the place of the whole texts.
    train, *of_machine = (own.abridged(KEPT_CHARACTERS) for own in sides.by_tagger())
    sides = sides._replace(train=sides.train.abridged(KEPT_CHARACTERS) if of_machine else train)
    lap("features")

    scored, dev, machine = sides.test or sides.dev, None, None
    fitted = fit_classifier(recipe, CrossValidation(data, executor, seed), cross_fit=not scored)
    model = assemble_model(recipe, fitted, data, sides.train, sides.read_options)
    are_blank, by_machine = np.broadcast_to(data.are_blank, len(data.folds)), data.truth.by_machine
    del data
    if of_machine and by_machine is not None:
        machine = _to_keep(fitted.take(np.flatnonzero(by_machine)), of_machine[0], model)
        fitted, are_blank = fitted.take(np.flatnonzero(~by_machine)), are_blank[~by_machine]
    if sides.dev:
        model, dev = tuned_on(model, sides.dev, workers)
    lap("fit")

    if scored:
        evaluation = evaluate_model(model, scored, workers=workers).with_excerpts(scored)
        evaluation = evaluation if sides.test else replace(evaluation, split="dev")
    else:
        evaluation = _out_of_fold(fitted, sides._replace(train=train), are_blank)
    lap("evaluate")

    test = describe_test(sides.test, model) if sides.test else None
    record = describe_run(model, train, test, fitted.diagnostics, seconds, seed, executor.jobs)
    kept = _to_keep(fitted, train, model)
    if config.run.machine_tags and len(train):
        record["machine"] = describe_machine(sides.train, sides.machine, kept, machine)
    return Run(model, evaluation, config, record, kept, dev, machine)


def _to_keep(fitted: Fitted, corpus: Corpus, model: Model) -> HeldOut | None:
    if not (fitted.held_out and fitted.decisions):
        return None
    kept = fitted.held_out.to_keep(fitted.decisions.labels, fitted.decisions.scores)
    return with_suspects_quoted(kept.of_documents(corpus), corpus, model)


def _recipe(config: Config, sides: Sides) -> Recipe:
    if len(sides.train) or not config.labels.vocabulary:
        log.info("Training on %d documents with %d labels", len(sides.train), len(sides.labels))
        return config.recipe
    if any(document.features is not None for document in sides.unlabelled.documents):
        raise DataError("no training document has a label, and names need texts to be matched in")
    log.warning(
        "no document is tagged, so the model only matches the vocabulary's names; "
        "its scores are uncalibrated, and are no probabilities"
    )
    method = NameMatching(n_labels=len(sides.labels), has_encoder=config.features.has_encoder)
    return Recipe(method, config.run.target)


def _with_figures_of(first: Run, refitted: Run) -> Run:
    """The refitted model also moves its thresholds as dev moved the first one's."""
    classifier, chosen = refitted.model.classifier, first.model.classifier.rules
    rules = {target: rule.moved(*chosen[target].move) for target, rule in classifier.rules.items()}
    model = replace(refitted.model, classifier=replace(classifier, rules=rules))
    record = {**refitted.record, "test": first.record["test"]}
    held_out, dev = refitted.held_out, None
    if first.dev and held_out:  # Its scores of them, and not the first model's, set its promises.
        dev = held_out.take(held_out.rows_among(first.dev))
        dev = replace(dev, table=dev.table.only(["score"]))
    return replace(
        first, model=model, record=record, held_out=held_out, dev=dev, machine=refitted.machine
    )


def _out_of_fold(fitted: Fitted, sides: Sides, are_blank: Bools) -> Evaluation:
    for name in fitted.held_out.table.covered if fitted.held_out else ():
        log.warning(
            "the %s column scores only the documents that were held out of its fit, so "
            "out-of-fold figures show little of its gain; --test or --test-size shows it all",
            name,
        )
    decisions = conformed((fitted.decisions or Decisions.none()).trimmed(), sides.labels)
    if fitted.classifier.combiner.gives_probabilities:
        decisions.thresholds[are_blank] = np.inf
    evaluation = Evaluation.of(decisions, sides.labels, sides.train, "out-of-fold")
    return replace(evaluation, untagged_documents=sides.n_untagged).with_excerpts(sides.train)


def fit_classifier(recipe: Recipe, folds: CrossValidation, *, cross_fit: bool = False) -> Fitted:
    """Retrieve, fit the learners, score the held-out folds, and fit a combiner and rules on that.

    With `cross_fit`, the decisions on a fold come from a combiner that has not seen it either.
    """
    data, method, views = folds.data, recipe.combination, recipe.views(folds.data.matrices)
    kinds = {name: type(column.scorer) for name, column in data.columns.items()}
    others = [data.columns[name] for name in recipe.columns(kinds, data.matrices)]
    if data.truth.is_mixed and not isinstance(method, Stack):
        raise ConfigError("only the stack can weigh --machine-tags against a person's")
    retrieval = retrieve(folds, views, [column.scorer for column in others], method)

    candidates, target = retrieval.candidates, method.base_target(recipe.target)
    chosen = recipe.base_learners(data.matrices, is_indexed=candidates.labels is not None)
    learnt = fit_learners(chosen, retrieval, target)
    bases = [each.base for each in learnt]
    others = [FittedColumn(Length(view)) for view in views[:1]] + others
    columns = (*bases, *(column.scorer for column in others))
    roles = roles_of(columns, retrieval.retriever.shortlist_weights)

    held_out, combined = None, method.without_table(recipe.target, roles)
    if combined is None or (cross_fit and len(data.folds)):
        fitted = [*(each.held_out() for each in learnt), *others]
        width = method.width(data.truth)
        table = held_out_table(data, fitted, roles, candidates, width, folds.executor)
        held_out = HeldOut(table, data.truth, data.folds, data.labels.parents)
        combined = _judged(method, held_out, recipe.target, folds.seed, cross_fit=cross_fit)

    combiner, rules, retriever = combined.combiner, combined.rules, retrieval.retriever
    classifier = Classifier(
        len(data.labels), columns, roles, combiner, rules, recipe.target, retriever
    )
    diagnostics = {
        "learners": [describe_learner(x.learner, x.base) for x in learnt],
        **combined.diagnostics,
    }
    report_convergence(diagnostics, data.labels.ids)
    return Fitted(classifier, held_out, combined.decisions, diagnostics)


def _judged(
    method: Combination, held_out: HeldOut, target: Target, seed: int, *, cross_fit: bool
) -> Combined:
    """Fit on people's documents. A machine's are then decided on as new ones would be."""
    if (judges := held_out.truth.are_judges).all():
        return method.fit(held_out, target, seed, cross_fit=cross_fit)
    rows = [np.flatnonzero(judges), np.flatnonzero(~judges)]
    combined = method.fit(held_out.take(rows[0]), target, seed, cross_fit=cross_fit)
    assert combined.decisions
    pieces, table = [combined.decisions], held_out.table
    rows[1:] = [rows[1][some] for some in chunks(len(rows[1]), table.labels.shape[1])]
    pieces += [
        combined.rules[target].decide(*combined.combiner.combine(table.take(x))) for x in rows[1:]
    ]
    return combined._replace(decisions=Decisions.assembled(pieces, rows))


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
        data.space.only(column.view for column in fitted.classifier.columns if column.view),
        fitted.classifier,
        asdict(read_options or ReadOptions()),
        np.unique(corpus.fingerprints()),
        data.truth.counts > 0,
    )
