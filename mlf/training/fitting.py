"""`fit()`, which every command, study and estimator calls: a training set to a fitted model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from mlf.arrays import Target, chunks
from mlf.data import Corpus
from mlf.data.held_out import HeldOut
from mlf.data.score_table import Roles
from mlf.ensemble.base import Combination, Combined
from mlf.ensemble.decisions import Decisions
from mlf.errors import ConfigError
from mlf.learners.base import Learner
from mlf.model.classifier import Classifier
from mlf.model.pipeline import Pipeline
from mlf.signals.base import FittedSignal, Signal
from mlf.signals.features import roles_of
from mlf.signals.learned import Base, Length, Taught
from mlf.signals.retriever import Retriever
from mlf.training.cross_validation import CrossValidation
from mlf.training.dev import tune_thresholds
from mlf.training.fold_scoring import held_out_table
from mlf.training.recipe import Recipe
from mlf.training.record import describe_learner, report_convergence
from mlf.training.retrieval import Retrieval, retrieve
from mlf.training.training_set import TrainingSet
from mlf.training.tuning import Tuning


@dataclass(frozen=True)
class Fitted:
    method: str
    data: TrainingSet
    classifier: Classifier
    # The training documents' out-of-fold scores and decisions. None if the method needs none.
    held_out: HeldOut | None
    decisions: Decisions | None
    # The options as tuned, and what the method has to report, as JSON values.
    diagnostics: Mapping[str, Any]
    # The scores of the dev documents, if there were any.
    dev: HeldOut | None = None

    @cached_property
    def pipeline(self) -> Pipeline:
        """The classifier with the vectorizers that it reads, so that it can label documents."""
        data = self.data
        return Pipeline(
            self.method,
            data.labels,
            data.space.only(signal.view for signal in self.classifier.columns if signal.view),
            self.classifier,
            dict(vars(data.read_options)),
            np.unique(data.fingerprints),
            data.truth.counts > 0,
            data.familiarity,
        )


class _Signals(NamedTuple):
    """The fitted signals. Nothing here refers to the training set's matrices."""

    signals: tuple[Signal, ...]
    roles: Roles
    retriever: Retriever
    held_out: HeldOut | None
    learners: list[dict[str, Any]]


class _BaseModel(NamedTuple):
    tuned: Learner
    signal: Base
    retrieval: Retrieval


def fit(
    recipe: Recipe,
    cv: CrossValidation,
    *,
    dev: Corpus | None = None,
    cross_fit: bool = False,
    free_matrices: bool = False,
) -> Fitted:
    """Fit the signals, then the combiner and decision rules on the signals' out-of-fold values.

    `dev` documents then adjust the thresholds. With `cross_fit`, the decisions on a fold come from
    a rule that has not seen it either, so that they can be scored. `free_matrices` lowers the peak
    memory, but nothing more can be fitted on `cv`.
    """
    method, target = recipe.combination, recipe.target
    signals, roles, retriever, held_out, learners = _fit_signals(recipe, cv, cross_fit)
    if free_matrices:
        cv.shared_work.clear()
        cv.data.free_matrices()
    combined = method.without_table(target, roles)
    if held_out:
        combined = _fit_combiner(method, held_out, target, cv, cross_fit)
    assert combined
    classifier = Classifier(
        len(cv.data.labels), signals, roles, combined.combiner, combined.rules, target, retriever
    )
    diagnostics = {"learners": learners, **combined.diagnostics}
    fitted = Fitted(
        recipe.method.name, cv.data, classifier, held_out, combined.decisions, diagnostics
    )
    if not dev:
        return fitted
    classifier, dev_scores = tune_thresholds(fitted.pipeline, dev, cv.executor)
    return replace(fitted, classifier=classifier, dev=dev_scores)


def _fit_signals(recipe: Recipe, cv: CrossValidation, cross_fit: bool) -> _Signals:
    """Retrieve candidates, fit the learners, and score each fold by signals fitted without it."""
    data, method = cv.data, recipe.combination
    if data.truth.is_mixed and not method.weighs_machine_labels:
        raise ConfigError(
            "only the default method (stack) can combine --machine-tags with human labels; leave "
            "--method out"
        )
    feature_sets = recipe.feature_sets(data.matrices)
    kinds = {name: type(signal.scorer) for name, signal in data.signals.items()}
    others = [data.signals[name] for name in recipe.signals(kinds, data.matrices)]
    retrieval = retrieve(cv, feature_sets, [signal.scorer for signal in others], method)
    others = [FittedSignal(Length(view)) for view in feature_sets[:1]] + others

    is_indexed = retrieval.candidates.labels is not None
    learners = recipe.base_learners(data.matrices, is_indexed=is_indexed)
    bases = _fit_learners(learners, retrieval, method.base_target(recipe.target))
    signals = (*(base.signal for base in bases), *(signal.scorer for signal in others))
    roles = roles_of(signals, retrieval.retriever.shortlist_weights)

    held_out = None
    if not method.without_table(recipe.target, roles) or (cross_fit and len(data.folds)):
        by_fold = [base.retrieval.held_out(base.tuned, base.signal) for base in bases] + others
        width = method.width(data.truth)
        table = held_out_table(data, by_fold, roles, retrieval.candidates, width, cv.executor)
        held_out = HeldOut(table, data.truth, data.folds, data.labels.parents)

    described = [describe_learner(base.tuned, base.signal) for base in bases]
    for learner in described:
        report_convergence(learner, data.labels.ids)
    return _Signals(signals, roles, retrieval.retriever, held_out, described)


def _fit_learners(
    learners: Sequence[Learner], retrieval: Retrieval, target: Target
) -> list[_BaseModel]:
    """With machine labels, fit each learner with and without them: the combiner weighs both."""
    variants = {"": retrieval}
    if retrieval.cv.data.truth.is_mixed:
        variants = {"": retrieval.without_machine_labels(), " with machine tags": retrieval}
    bases = []
    for suffix, variant in variants.items():
        for n, (name, untuned) in enumerate(zip(_names(learners), learners, strict=True)):
            learner = Tuning(variant.cv, untuned.view, target).tuned(untuned)
            kind = Taught if suffix and n == 0 else Base
            signal = kind(name + suffix, learner.name, learner.view, variant.fit(learner))
            bases.append(_BaseModel(learner, signal, variant))
    return bases


def _names(learners: Sequence[Learner]) -> list[str]:
    """Return distinct names, such as "svm on terms" and then "svm on terms 2"."""
    names = [f"{learner.name} on {learner.view}" for learner in learners]
    return [f"{x} {names[: n + 1].count(x)}" if x in names[:n] else x for n, x in enumerate(names)]


def _fit_combiner(
    method: Combination, held_out: HeldOut, target: Target, cv: CrossValidation, cross_fit: bool
) -> Combined:
    """Fit on the human-labelled documents. Machine-labelled ones are decided on like new ones."""
    fit_on = partial(method.fit, target=target, seed=cv.seed, map=cv.executor.map)
    is_human = held_out.truth.are_judges
    if is_human.all():
        return fit_on(held_out, cross_fit=cross_fit)
    human, machine = np.flatnonzero(is_human), np.flatnonzero(~is_human)
    combined = fit_on(held_out.take(human), cross_fit=cross_fit)
    assert combined.decisions
    rule, table = combined.rules[target], held_out.table
    batches = [machine[chunk] for chunk in chunks(len(machine), table.labels.shape[1])]
    decisions = [rule.decide(*combined.combiner.combine(table.take(rows))) for rows in batches]
    assembled = Decisions.assembled([combined.decisions, *decisions], [human, *batches])
    return combined._replace(decisions=assembled)
