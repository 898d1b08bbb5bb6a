"""Setting a promise's thresholds from a run's held-out scores, and checking how it did."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mlf.arrays import Bools, Floats, Ints, Target
from mlf.data.held_out import HeldOut
from mlf.data.score_table import ScoreTable
from mlf.ensemble.closure import conformed
from mlf.ensemble.decisions import Decisions
from mlf.ensemble.precision import Bounds, out_of_fold_weights, precision_bounds
from mlf.errors import ConfigError
from mlf.model.pipeline import BATCH_SIZE
from mlf.model.promise import ERROR_SHARES, Promise
from mlf.training.evaluation.evaluation import Evaluation
from mlf.training.run import Run

CURVE = (0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.98, 0.99)

_MAX_DOCUMENTS = 50_000
_FORWARD_BASIS = "the latest training documents are harder than the rest, and the results on them"


class PromiseOutcome(NamedTuple):
    """How a promise did on scored documents. `precision` is None if nothing was accepted."""

    promised: float
    precision: float | None
    recall: float
    without_review: float
    accepted: int

    @property
    def is_met(self) -> bool:
        return self.precision is None or self.precision >= self.promised

    def as_json(self) -> dict[str, float | None]:
        return self._asdict() | {"met": self.is_met}


class _Pairs(NamedTuple):
    """The N predicted (document, label) pairs whose truth is known. Each field is (N,)."""

    labels: Ints
    probabilities: Floats
    hits: Bools
    groups: Ints
    weights: Floats

    @classmethod
    def of(cls, decisions: Decisions, scored: HeldOut) -> "_Pairs":
        rows, _ = cells = np.nonzero(decisions.chosen & scored.truth.are_known(decisions.labels))
        hits = scored.truth.are_true(decisions.labels)[cells]
        groups = scored.groups()[rows]
        return cls(
            decisions.labels[cells], decisions.scores[cells], hits, groups, np.ones(len(rows))
        )

    def bounds(self, selected: Ints | slice) -> Bounds:
        return precision_bounds(
            self.probabilities[selected],
            self.hits[selected],
            self.groups[selected],
            self.weights[selected],
        )


class Promises:
    """The promises that a run can make."""

    def __init__(self, run: Run, target: Target | None = None) -> None:
        """`run` must have been read with its held-out tables."""
        if why := why_no_promise(run):
            raise ConfigError(why)
        self._run, self._rule = run, run.pipeline.classifier.rule(target)

    def at(self, precision: float, *, each_label: bool = False) -> Promise:
        model = self._run.pipeline
        levels = (precision + (1 - precision) * (1 - ERROR_SHARES)).tolist()
        thresholds = np.full((len(levels), len(model.labels) if each_label else 1), np.inf)
        tested = self._by_label if each_label else {0: self._overall}
        for label, bounds in tested.items():
            thresholds[:, label] = np.maximum.accumulate(list(map(bounds.threshold_for, levels)))
        best = precision
        if not np.isfinite(thresholds).any():
            best = max((bounds.best_under(precision) for bounds in tested.values()), default=0)
        basis = _FORWARD_BASIS if "forward" in self._run.record else "the model's measured results"
        thresholds = np.broadcast_to(thresholds, (len(levels), len(model.labels)))
        return Promise(
            precision, thresholds, best, basis, self._usual_confidence, model.familiarity
        )

    @cached_property
    def _scored(self) -> HeldOut:
        return _fully_scored(self._run.dev or _cross_fitted(self._run))

    @cached_property
    def _usual_confidence(self) -> Floats | None:
        is_older_run = self._scored.duplicates is None
        return None if is_older_run else np.sort(self._scored.table.columns["score"][:, 0])

    @cached_property
    def _overall(self) -> Bounds:
        return self._pairs.bounds(slice(None))

    @cached_property
    def _by_label(self) -> dict[int, Bounds]:
        order = np.argsort(self._pairs.labels, kind="stable")
        labels, starts = np.unique(self._pairs.labels[order], return_index=True)
        return {
            label: self._pairs.bounds(pairs)
            for label, pairs in zip(labels.tolist(), np.split(order, starts[1:]), strict=False)
        }

    @cached_property
    def _pairs(self) -> _Pairs:
        run, scored = self._run, self._scored
        table = scored.table.labels, scored.table.columns["score"].astype(float)
        decisions = self._rule.decide(*table)
        pairs = [_Pairs.of(conformed(decisions, run.pipeline.label_space), scored)]
        if run.dev:
            # The rule's thresholds were tuned on these documents. To avoid that bias, the pairs
            # that lower thresholds would add are tested too.
            is_added = self._rule.moved(0, 0).decide(*table).chosen & ~decisions.chosen
            pairs.append(_Pairs.of(Decisions(*table, np.where(is_added, 0, np.inf)), scored))
        joined = _Pairs(*map(np.concatenate, zip(*pairs, strict=True)))
        is_out_of_fold = not run.dev or (run.config.run.refit and run.config.run.dev)
        if not (run.held_out and scored.is_as_new and is_out_of_fold):
            return joined
        given, counts = pairs[0], run.held_out.truth.counts
        hits = np.bincount(given.labels[given.hits], minlength=len(counts))
        weights = out_of_fold_weights(
            hits, scored.truth.counts, counts, run.held_out.folds.max() + 1
        )
        return joined._replace(weights=weights[joined.labels])


def why_no_promise(run: Run) -> str | None:
    if not run.pipeline.classifier.combiner.gives_probabilities:
        return (
            f"a promised precision needs probabilities, which the method {run.pipeline.method} "
            "does not give; train with the default method"
        )
    if not (run.dev or run.held_out):
        return (
            "a promised precision needs held-out scores that an older release did not save; "
            "train the model again"
        )
    if not run.dev and run.held_out and run.held_out.truth.by_machine is not None:
        return (
            "a promised precision needs human labels, and this model was trained only on "
            "--machine-tags; train it again with some human-labelled documents"
        )
    return None


def shortfall(promise: Promise, n_trained: int) -> str | None:
    """Say what could not be promised."""
    n_promised, wanted = int(np.isfinite(promise.thresholds[0]).sum()), f"{promise.precision:g}"
    if n_promised >= n_trained:
        return None
    if n_promised:
        return (
            f"a precision of {wanted} can be promised for {n_promised} of the {n_trained} labels; "
            "the other labels always go to review"
        )
    advice = "label more documents and train again"
    if promise.best:
        advice = f"up to {promise.best:g} can be promised, so ask for less, or {advice}"
    return (
        f"{promise.basis} do not show with enough certainty that a precision of {wanted} will "
        f"hold, so all labels are listed under 'review' for a person to check; {advice}"
    )


def broken_note(outcomes: Sequence[PromiseOutcome]) -> str | None:
    """Say which promises were not met."""
    broken = [
        f"{outcome.promised:g} is promised, but the {outcome.accepted} accepted labels have a "
        f"precision of {outcome.precision:.4f}"
        for outcome in outcomes
        if not outcome.is_met
    ]
    if not broken:
        return None
    return (
        f"the promised precision is not met: {'; '.join(broken)}. With few accepted labels, that "
        "can happen by chance. If the documents have changed, train again with recent ones as --dev"
    )


def outcome_on(evaluation: Evaluation, promise: Promise) -> PromiseOutcome:
    labels, scores = evaluation.ranked
    chosen = evaluation.are_predicted(labels) & np.isfinite(scores)
    accepted, known = np.zeros_like(chosen), evaluation.familiarities
    for rows in (slice(n, n + BATCH_SIZE) for n in range(0, len(labels), BATCH_SIZE)):
        familiarities = None if known is None else known[rows]
        accepted[rows], _ = promise.accept(labels[rows], scores[rows], chosen[rows], familiarities)
    n_accepted, hits = int(accepted.sum()), int((accepted & evaluation.are_true(labels)).sum())
    return PromiseOutcome(
        promise.precision,
        hits / n_accepted if n_accepted else None,
        hits / max(1, evaluation.truth.nnz),
        float((accepted == chosen).all(axis=1).mean()),
        n_accepted,
    )


def _fully_scored(scored: HeldOut) -> HeldOut:
    """Keep the documents that every signal has scored, as it will score a new document."""
    if not (scored.table.covered and scored.is_as_new):
        return scored
    return scored.take(np.flatnonzero(np.all(list(scored.table.covered.values()), axis=0)))


def _cross_fitted(run: Run) -> HeldOut:
    """Return held-out scores from a combiner that has not seen the documents.

    With a test split, earlier releases did not cross-fit the combiner, so that is done here.
    """
    held_out = run.held_out
    assert held_out
    if held_out.is_as_new or run.evaluation.split == "out-of-fold":
        return held_out
    rows = np.random.default_rng(0).permutation(len(held_out.folds))[:_MAX_DOCUMENTS]
    held_out = held_out.take(np.sort(rows))
    columns = {n: c.astype(np.float32) for n, c in held_out.table.columns.items() if n != "score"}
    table = replace(held_out.table, columns=columns)
    # The candidates are saved in the combiner's order, but their shortlist rank is an input.
    held_out = replace(held_out, table=table.shortlist(table.labels.shape[1]))
    config = run.config
    decisions = config.recipe.combination.fit(
        held_out, config.run.target, 0, cross_fit=True
    ).decisions
    assert decisions
    return replace(held_out, table=ScoreTable(decisions.labels, {"score": decisions.scores}))
