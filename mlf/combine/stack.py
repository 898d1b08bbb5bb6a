"""The default method: a few base learners, one calibrated combiner, and a rule for each target."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, NamedTuple

import numpy as np
from annotated_types import Ge, Le

from mlf.arrays import Floats, Ints, Target
from mlf.columns.base import Column
from mlf.combine.base import Combination, Combined, RetrieverName
from mlf.combine.blend import fit_blend
from mlf.combine.network import fit_network
from mlf.data.held_out import HeldOut
from mlf.data.hierarchy import Hierarchy
from mlf.data.score_table import ScoreTable
from mlf.data.truth import Truth
from mlf.decide.rules import Calibrated, RuleName, fit_rules
from mlf.model.bases import chunks
from mlf.model.combiners import best_first
from mlf.model.decisions import Decisions
from mlf.model.stacked import LabelFacts, Stacked, sigmoid
from mlf.options import option

# Each is used where the documents have its view.
_USUAL_LEARNERS: Sequence[Mapping[str, Any]] = (
    {"method": "selective-svm", "view": "subwords", "prior": "uniform"},
    {"method": "selective-svm", "view": "subwords", "prior": "correlation"},
    {"method": "selective-svm", "view": "opening", "prior": "correlation", "C": 0.3},
    {"method": "selective-svm", "view": "encoder", "prior": "uniform", "C": 1},
    {"method": "kernel-ridge", "view": "encoder", "sharpness": 0.5, "penalty": 0.3},
    {"method": "selective-svm", "view": "topics", "prior": "uniform", "C": 1},
    {"method": "selective-svm", "view": "scaled", "prior": "correlation"},
    {"method": "kernel-ridge", "view": "scaled"},
    {"method": "selective-svm", "view": "fields", "prior": "uniform", "C": 0.3},
)
# A vocabulary's concept with no document may be new, and not avoided. So its idle matches are not
# held against it, and only this share of its pairs counts as no. That calibrates its probabilities.
_TRUST_IN_UNUSED = 0.4
_OFFSET_PRECISION = 10.0  # of the Gaussian prior on each label's offset
# Over the number of true pairs. So it takes about 100 of those to give any label 0.9.
_UNCERTAINTY = 20


@dataclass(frozen=True, kw_only=True)
class Stack(Combination):
    name = "stack"

    rule: RuleName = option("expected-f1", "How probabilities become label sets.")
    names: bool = option(True, "Whether a label's name in the text counts as evidence.")
    outside: bool = option(True, "Whether the models of --scores are combined too.")
    hidden: Annotated[int, Ge(0), Le(1024)] = option(
        32, "The combiner's hidden units; with 0 it is a logistic regression."
    )
    candidates: Annotated[int, Ge(1)] | None = option(
        None, "Labels shortlisted for each document; by default it follows from the labels' number."
    )
    retriever: RetrieverName = option(
        "auto", "Score every label, or those that an index finds; auto goes by the work."
    )

    def retrieval(self) -> str:
        return self.retriever

    def default_learners(self, views: Collection[str]) -> Sequence[Mapping[str, Any]]:
        return [learner for learner in _USUAL_LEARNERS if learner["view"] in views]

    def reads(self, column: type[Column]) -> bool:
        return self.outside if column.is_score else self.names or not column.reads_names

    def width(self, truth: Truth) -> int:
        per_document = np.diff(truth.yes.indptr)
        usual = max(12 + 3 * per_document.mean(), 1.5 * np.percentile(per_document, 99))
        return self.candidates or int(usual)

    def fit(self, held_out: HeldOut, target: Target, seed: int, *, cross_fit: bool) -> Combined:
        table, labels, truth = held_out.table, held_out.table.labels, held_out.truth
        complete = table.only([name for name in table.columns if name not in table.covered])
        # A fold's inputs rest on the other folds alone, as a new document's rest on all.
        facts = _label_facts(held_out)
        names, inputs = _network_inputs(replace(held_out, table=complete), facts)
        pairs = _Pairs(table.only(table.covered), truth)

        *by_fold, (whole, logits) = _fit_combiners(
            held_out, inputs, facts, names, self.hidden, seed
        )
        del inputs
        combiner = _with_blends(whole, pairs, logits)
        # A fold's probabilities come from a combiner that has not seen it: promises rest on them.
        splits, unseen = held_out.splits(), np.empty(labels.shape)
        for (fitted, logits), (_, own) in zip(by_fold, splits, strict=True):
            unseen[own] = _cross_blended(fitted, pairs.take(own), logits)
        ranked, probabilities = best_first(labels, unseen)
        rules = fit_rules(self.rule, Calibrated(ranked, probabilities, truth))
        thresholds = rules[target].thresholds(ranked, probabilities)
        for rest, own in splits if cross_fit else ():
            seen = Calibrated(ranked[rest], probabilities[rest], truth.take(rest))
            rule = fit_rules(self.rule, seen)[target]
            thresholds[own] = rule.thresholds(ranked[own], probabilities[own])
        decisions = Decisions(ranked, probabilities, thresholds)

        reach = truth.are_true(labels).sum() / max(1, truth.yes.nnz)
        report = {"candidates": labels.shape[1], "true_labels_among_candidates": round(reach, 4)}
        for blend in combiner.blends:
            trust = np.average(blend.trust, weights=truth.counts)
            report[f"trust_in_{blend.column}"] = round(trust, 3)
        return Combined(combiner, rules, decisions, report)


class _Pairs(NamedTuple):
    # The candidates, with the columns that only some documents have.
    table: ScoreTable
    truth: Truth

    def take(self, rows: Ints) -> "_Pairs":
        return _Pairs(self.table.take(rows), self.truth.take(rows))


def _fit_combiners(
    held_out: HeldOut,
    inputs: Floats,
    facts: Sequence[LabelFacts],
    names: tuple[str, ...],
    n_hidden: int,
    seed: int,
) -> list[tuple[Stacked, Floats]]:
    """Return one without each fold, with its logits for that fold; then one of all, with all."""
    labels, truth, folds = held_out.table.labels, held_out.truth, held_out.folds
    are_true, known, n_labels = truth.are_true(labels), truth.are_known(labels), truth.shape[1]
    is_trusted = np.random.default_rng(seed).random(labels.shape, np.float32) < _TRUST_IN_UNUSED
    rows = inputs.reshape(-1, len(names))
    typical = tuple((inputs[are_true] if are_true.any() else rows).mean(0, float).tolist())

    def fitted(fold: int) -> Stacked:
        used, own = known & (folds != fold)[:, None], facts[fold]
        if own.are_described:
            used &= is_trusted | (own.counts > 0)[labels]
        network = fit_network(rows, are_true.ravel(), n_hidden, seed, np.flatnonzero(used))
        offsets, uncertainty = np.zeros(n_labels), _UNCERTAINTY / max(1, int(own.counts.sum()))
        return Stacked(labels.shape[1], own, network, offsets, names, typical, (), uncertainty)

    combiners = list(map(fitted, range(len(facts))))
    logits = [_logits(own, inputs[folds == fold]) for fold, own in enumerate(combiners[:-1])]
    logits.append(_logits(combiners[-1], inputs))

    # One Newton step from 0: Σ(y − p) / (Σp(1 − p) + the prior's precision), less the own fold.
    p, cells = sigmoid(logits[-1]) * known, (folds[:, None].astype(int) * n_labels + labels).ravel()
    excess, curvature = (
        np.bincount(cells, terms.ravel(), len(facts) * n_labels).reshape(-1, n_labels)
        for terms in (are_true - p, p * (1 - p))
    )
    steps = (excess.sum(axis=0) - excess) / (curvature.sum(axis=0) - curvature + _OFFSET_PRECISION)
    for combiner, step in zip(combiners, steps, strict=True):
        combiner.offsets[:] = (combiner.facts.counts > 0) * step
    return list(zip(combiners, logits, strict=True))


def _with_blends(combiner: Stacked, pairs: _Pairs, logits: Floats) -> Stacked:
    (table, truth), counts = pairs, combiner.facts.counts
    for name, values in table.columns.items():
        labels, so_far = table.labels, combiner.final_logits(table, logits)
        used = truth.are_known(labels) & table.covered[name][:, None] & (counts[labels] > 0)
        are_true = truth.are_true(labels)[used]
        blend = fit_blend(name, labels[used], so_far[used], values[used], are_true, counts)
        combiner = replace(combiner, blends=(*combiner.blends, blend))
    return combiner


def _cross_blended(combiner: Stacked, pairs: _Pairs, logits: Floats) -> Floats:
    """Return one fold's probabilities. Each half of it takes the blends of the other half."""
    if not pairs.table.columns:
        return combiner.probabilities(pairs.table, logits)
    probabilities = np.empty(logits.shape)
    halves = [np.arange(start, len(logits), 2) for start in (0, 1)]
    for own, other in (halves, halves[::-1]):
        blended = _with_blends(combiner, pairs.take(other), logits[other])
        probabilities[own] = blended.probabilities(pairs.table.take(own), logits[own])
    return probabilities


def _label_facts(held_out: HeldOut) -> list[LabelFacts]:
    """Return the facts without each fold, and then those of all documents."""
    table, truth, folds = held_out.table, held_out.truth, held_out.folds
    n_fits, n_labels = folds.max() + 2, truth.shape[1]

    def totals(rows: Ints, labels: Ints) -> Floats:
        """Count these pairs for each label: (fits, K)."""
        in_fold = np.bincount(folds[rows] * n_labels + labels, minlength=n_fits * n_labels)
        in_fold = in_fold.reshape(n_fits, n_labels)
        return (in_fold.sum(axis=0) - in_fold).astype(np.float32)

    sizes = (len(folds) - np.bincount(folds, minlength=n_fits)).tolist()
    counts, are_true = totals(*truth.yes.nonzero()), truth.are_true(table.labels)
    are_described = table.roles.finds_unseen
    is_judged = (counts > 0) | (not are_described)
    precisions, recalls = {}, {}
    for name in table.roles.verdicts:
        matched = (table.columns[name] > 0.99) & truth.are_known(table.labels)
        hits, tries = (
            totals(x.nonzero()[0], table.labels[x]) for x in (matched & are_true, matched)
        )
        precisions[name] = (hits + 0.5) / (tries * is_judged + 1)
        recalls[name] = (hits + 0.5) / (counts + 1)

    def of_fit(n: int, rates: Mapping[str, Floats]) -> dict[str, Floats]:
        return {name: values[n] for name, values in rates.items()}

    parents = None if held_out.parents is None else Hierarchy(held_out.parents).untangled().parents
    return [
        LabelFacts(
            sizes[n],
            counts[n],
            of_fit(n, precisions),
            of_fit(n, recalls),
            are_described,
            parents,
        )
        for n in range(n_fits)
    ]


def _network_inputs(
    held_out: HeldOut, facts: Sequence[LabelFacts]
) -> tuple[tuple[str, ...], Floats]:
    """Return the names of the I columns, and their values (M, C, I)."""
    table, width = held_out.table, held_out.table.labels.shape[1]
    names = tuple(facts[0].with_context(table.take(slice(1)), width).columns)
    inputs = np.empty((*table.labels.shape, len(names)), np.float32)
    for fold, (_, own) in enumerate(held_out.splits()):
        for rows in (own[chunk] for chunk in chunks(len(own), width)):
            inputs[rows] = facts[fold].with_context(table.take(rows), width).stacked(names)
    return names, inputs


def _logits(combiner: Stacked, inputs: Floats) -> Floats:
    cells = inputs.shape[1] * 256  # Small chunks keep the hidden layer in the cache.
    return np.concatenate(
        [combiner.network.logits(inputs[rows], np.float32) for rows in chunks(len(inputs), cells)]
    )
