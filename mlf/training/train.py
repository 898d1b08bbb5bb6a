"""A config to a run: read and split the documents, `fit()`, `evaluate()`, and keep a record."""

import logging
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mlf.arrays import Ints
from mlf.data import Corpus
from mlf.data.held_out import HeldOut
from mlf.ensemble.closure import conformed
from mlf.ensemble.decisions import Decisions
from mlf.ensemble.name_matching import NameMatching
from mlf.errors import DataError
from mlf.io.exports import batch
from mlf.native.memory import release
from mlf.parallel import Executor
from mlf.training.config.config import Config
from mlf.training.cross_validation import CrossValidation
from mlf.training.evaluation.evaluation import Evaluation
from mlf.training.evaluation.scoring import evaluate
from mlf.training.fitting import Fitted, fit
from mlf.training.forward import estimate_forward
from mlf.training.machine_labels import describe_machine
from mlf.training.partition import Partition, gather
from mlf.training.recipe import Recipe
from mlf.training.record import Stopwatch, describe_run
from mlf.training.run import Run
from mlf.training.spill import SpillFile
from mlf.training.suspects import with_suspects_quoted
from mlf.training.training_set import prepare

log = logging.getLogger(__name__)


def train_run(
    config: Config, executor: Executor, on_read: Callable[[Corpus, Corpus], None] | None = None
) -> Run:
    """`on_read` gets the documents that will be scored, and those that their model trains on."""
    clock = Stopwatch()
    # The partitions are popped from a list, so that no variable here keeps their texts in memory.
    partitions = [gather(config.read_splits(), config)]
    if on_read:
        on_read(*partitions[0].scored_and_seen())
    if config.run.refit:
        partitions.append(partitions[0].pooled())
    clock.lap("read")
    run = _train(partitions.pop(0), config, executor, clock, is_scored=True)
    if partitions:
        refitted = _train(partitions.pop(), config, executor, Stopwatch(), is_scored=False)
        clock.lap("refit")
        run = _with_refitted_model(run, refitted)
    return run


def _train(
    splits: Partition, config: Config, executor: Executor, clock: Stopwatch, *, is_scored: bool
) -> Run:
    recipe, seed = _recipe(config, splits), config.run.seed
    data = prepare(splits, [recipe], config.features, executor, n_folds=config.run.folds, seed=seed)
    is_suggested = any(schema.format == batch.FORMAT for schema in splits.train.layouts)
    overlap = None
    if splits.test:
        overlap = splits.test.tagged().overlap_with(splits.train, data.fingerprints)
    if not config.run.keep_texts:
        splits = splits.without_texts_as_ids()
    scored = splits.test or splits.dev
    with SpillFile() as spill:
        spill.put([splits.unlabelled, splits.train, *splits.human_and_machine()])
        splits = splits._replace(train=Corpus([]), unlabelled=Corpus([]))
        release(data.n_bytes)
        clock.lap("features")
        cv = CrossValidation(data, executor, seed)
        fitted = fit(recipe, cv, dev=splits.dev, cross_fit=not scored, free_matrices=True)
        unlabelled, everything, human, *machine = spill.take()
    pipeline, machine_scores = fitted.pipeline, None
    if machine:
        by_machine = np.array([document.by_machine for document in everything.documents])
        machine_scores = _scores_to_save(_subset(fitted, np.flatnonzero(by_machine)), machine[0])
        fitted = _subset(fitted, np.flatnonzero(~by_machine))
    clock.lap("fit")

    if scored:
        evaluation = evaluate(pipeline, scored, overlap=overlap, executor=executor).evaluation
        evaluation = replace(evaluation, split="test" if splits.test else "dev")
    else:
        _warn_of_partial_signals(fitted)
        evaluation = replace(_out_of_fold(fitted, human), untagged_documents=splits.n_unlabelled)
    quoted, dev = scored or human, fitted.dev
    if overlap is not None and evaluation.whole:
        quoted = quoted.tagged().subset(np.flatnonzero(~overlap))
    record = describe_run(pipeline, human, splits.test, seed=seed, jobs=executor.jobs)
    if is_suggested:
        record["suggested"] = True
    # Suggested documents get harder with each round, which is no change over time.
    if is_scored and fitted.decisions and not (dev or config.run.machine_tags or is_suggested):
        splits = splits._replace(train=human, unlabelled=unlabelled)
        out_of_fold = _out_of_fold(fitted, human) if scored else evaluation
        if forward := estimate_forward(splits, out_of_fold, recipe, config, executor):
            record["forward"], dev = forward.describe(out_of_fold), forward.scores
            if not scored:
                quoted, evaluation = forward.latest, replace(forward.evaluation, whole=evaluation)
    evaluation = evaluation.with_excerpts(quoted)
    clock.lap("evaluate")

    record |= {"findings": fitted.diagnostics, "seconds": clock.seconds}
    held_out = _scores_to_save(fitted, human)
    if config.run.machine_tags and len(human):
        record["machine"] = describe_machine(everything, splits.machine, held_out, machine_scores)
    return Run(pipeline, evaluation, config, record, held_out, dev, machine_scores)


def _recipe(config: Config, splits: Partition) -> Recipe:
    if len(splits.train) or not config.labels.vocabulary:
        log.info("Training on %d documents with %d labels", len(splits.train), len(splits.labels))
        return config.recipe
    if any(document.features is not None for document in splits.unlabelled.documents):
        raise DataError(
            "no training document has a label, and label names can only be matched in texts; "
            "give labelled documents"
        )
    log.warning(
        "no document is labelled, so the model only looks for the vocabulary's names in the "
        "texts, and its scores are not probabilities%s",
        "" if config.features.has_encoder else "; with --effort high it also matches their meaning",
    )
    method = NameMatching(n_labels=len(splits.labels), has_encoder=config.features.has_encoder)
    return Recipe(method, config.run.target)


def _subset(fitted: Fitted, rows: Ints) -> Fitted:
    """Keep the out-of-fold results of these training documents only."""
    assert fitted.held_out
    assert fitted.decisions
    return replace(
        fitted,
        data=replace(fitted.data, are_blank=fitted.data.are_blank[rows]),
        held_out=fitted.held_out.take(rows),
        decisions=fitted.decisions.take(rows),
    )


def _scores_to_save(fitted: Fitted, corpus: Corpus) -> HeldOut | None:
    if not (fitted.held_out and fitted.decisions):
        return None
    held_out = fitted.held_out.to_keep(fitted.decisions.labels, fitted.decisions.scores)
    return with_suspects_quoted(held_out.of_documents(corpus), corpus, fitted.pipeline)


def _warn_of_partial_signals(fitted: Fitted) -> None:
    for name in fitted.held_out.table.covered if fitted.held_out else ():
        log.warning(
            "the %s signal covers only some of the training documents, so cross-validation "
            "understates its benefit; give --test or --test-size to measure it fully",
            name,
        )


def _out_of_fold(fitted: Fitted, corpus: Corpus) -> Evaluation:
    labels = fitted.data.labels
    decisions = conformed((fitted.decisions or Decisions.none()).trimmed(), labels)
    if fitted.classifier.combiner.gives_probabilities:
        decisions.thresholds[fitted.data.are_blank] = np.inf
    return Evaluation.of(decisions, labels, corpus, "out-of-fold")


def _with_refitted_model(first: Run, refitted: Run) -> Run:
    """Keep the first model's metrics. The new thresholds move as far as dev moved the first's."""
    classifier, tuned = refitted.pipeline.classifier, first.pipeline.classifier.rules
    rules = {target: rule.moved(*tuned[target].move) for target, rule in classifier.rules.items()}
    dev = first.dev
    # A promise must rest on the new model's scores, unless it rests on a forward estimate.
    if first.dev and first.config.run.dev and refitted.held_out:
        dev = refitted.held_out.take(refitted.held_out.rows_among(first.dev))
        dev = replace(dev, table=dev.table.only(["score"]))
    of_first = first.record.keys() & {"test", "seconds", "forward", "suggested"}
    return replace(
        refitted,
        pipeline=replace(refitted.pipeline, classifier=replace(classifier, rules=rules)),
        evaluation=first.evaluation,
        record={**refitted.record, **{key: first.record[key] for key in sorted(of_first)}},
        dev=dev,
    )
