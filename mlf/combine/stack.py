"""The default method: a few base learners, one calibrated combiner, and a rule for each target."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from annotated_types import Ge, Le

from mlf.arrays import Bools, Floats, Ints, Sparse, Target
from mlf.combine.base import Combination, Combined, HeldOut
from mlf.combine.network import fit_network
from mlf.combine.rules import Calibrated, RuleName, fit_rules
from mlf.model.bases import chunks
from mlf.model.candidates import Candidates
from mlf.model.combiners import best_first
from mlf.model.rules import Rule
from mlf.model.stacked import LabelFacts, Stacked, sigmoid
from mlf.options import option

# Each is used where the documents have its view.
_USUAL_LEARNERS: Sequence[Mapping[str, Any]] = (
    {"method": "selective-svm", "view": "subwords", "prior": "uniform"},
    {"method": "selective-svm", "view": "subwords", "prior": "correlation"},
    {"method": "selective-svm", "view": "opening", "prior": "correlation", "C": 0.3},
    {"method": "selective-svm", "view": "encoder", "prior": "uniform", "C": 1},
    {"method": "kernel-ridge", "view": "encoder", "sharpness": 0.5, "penalty": 0.3},
    {"method": "selective-svm", "view": "scaled", "prior": "correlation"},
    {"method": "kernel-ridge", "view": "scaled"},
)
_OFFSET_PRECISION = 10.0  # of the Gaussian prior on each label's offset


@dataclass(frozen=True, kw_only=True)
class Stack(Combination):
    name = "stack"

    rule: RuleName = option("expected-f1", "How probabilities become label sets.")
    names: bool = option(True, "Whether a label's name in the text counts as evidence.")
    hidden: Annotated[int, Ge(0), Le(1024)] = option(
        32, "The combiner's hidden units; with 0 it is a logistic regression."
    )
    candidates: Annotated[int, Ge(1)] | None = option(
        None, "Labels shortlisted for each document; by default it follows from the labels' number."
    )

    def default_learners(self, views: Collection[str]) -> Sequence[Mapping[str, Any]]:
        return [learner for learner in _USUAL_LEARNERS if learner["view"] in views]

    def reads_names(self) -> bool:
        return self.names

    def fit(self, held_out: HeldOut, target: Target, seed: int) -> Combined:
        truth, folds = held_out.truth, held_out.folds
        width = min(truth.shape[1], self.candidates or _usual_width(truth))
        # A fold's inputs rest on the other folds alone, as a new document's rest on all.
        facts = _label_facts(held_out)
        labels, inputs = held_out.map(lambda fold, scored: facts[fold].shortlist(scored, width))
        combiner, rules = self._fit(labels, inputs, truth, facts[-1], seed)

        def out_of_fold() -> Candidates:
            """Refit the combiner and rule without each fold, or the figures would flatter them."""
            pieces = []
            for fold in range(held_out.n_folds):
                rest, own = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
                combiner, rules = self._fit(
                    labels[rest], inputs[rest], truth[rest], facts[fold], seed
                )
                logits = _logits(combiner, inputs[own])
                found = best_first(labels[own], combiner.probabilities(labels[own], logits))
                pieces.append(Candidates(*found, rules[target].thresholds(*found)))
            return Candidates.joined(pieces).take(np.argsort(np.argsort(folds, kind="stable")))

        reach = _are_true(labels, truth).sum() / max(1, truth.nnz)
        findings = {"candidates": width, "true_labels_among_candidates": round(float(reach), 4)}
        return Combined(combiner, rules, out_of_fold, findings)

    def _fit(
        self, labels: Ints, inputs: Floats, truth: Sparse, facts: LabelFacts, seed: int
    ) -> tuple[Stacked, dict[str, Rule]]:
        """Fit on candidates (M, C) and their inputs (M, C, I)."""
        are_true, n_labels = _are_true(labels, truth), truth.shape[1]
        network = fit_network(
            inputs.reshape(-1, inputs.shape[2]), are_true.ravel(), self.hidden, seed
        )
        combiner = Stacked(labels.shape[1], facts, network, np.zeros(n_labels))
        logits = _logits(combiner, inputs)

        # One Newton step from 0: Σ(y − p) / (Σp(1 − p) + the prior's precision).
        p = sigmoid(logits)
        excess = np.bincount(labels.ravel(), (are_true - p).ravel(), n_labels)
        curvature = np.bincount(labels.ravel(), (p * (1 - p)).ravel(), n_labels)
        combiner.offsets[:] = excess / (curvature + _OFFSET_PRECISION)

        found = best_first(labels, combiner.probabilities(labels, logits))
        return combiner, fit_rules(self.rule, Calibrated(*found, truth))


def _usual_width(truth: Sparse) -> int:
    per_document = np.diff(truth.indptr)
    return int(max(12 + 3 * per_document.mean(), 1.5 * np.percentile(per_document, 99)))


def _label_facts(held_out: HeldOut) -> list[LabelFacts]:
    """Return the facts without each fold, and then those of all documents."""
    folds, n_fits, n_labels = held_out.folds, held_out.n_folds + 1, held_out.truth.shape[1]

    def totals(matrix: Sparse) -> Floats:
        rows, columns = matrix.nonzero()
        in_fold = np.bincount(folds[rows] * n_labels + columns, minlength=n_fits * n_labels)
        in_fold = in_fold.reshape(n_fits, n_labels)
        return (in_fold.sum(axis=0) - in_fold).astype(np.float32)

    sizes = (len(folds) - np.bincount(folds, minlength=n_fits)).tolist()
    counts = totals(held_out.truth)
    if held_out.names is None:
        return [LabelFacts(sizes[n], counts[n], None, None) for n in range(n_fits)]
    named = held_out.names > 0.99
    both = totals(named.multiply(held_out.truth)) + 0.5
    precisions, recalls = both / (totals(named) + 1), both / (counts + 1)
    return list(map(LabelFacts, sizes, counts, precisions, recalls))


def _are_true(labels: Ints, truth: Sparse) -> Bools:
    """Look candidates (M, C) up in the truth (M, K)."""
    rows, columns = truth.nonzero()
    pairs, places = np.nonzero(labels[rows] == columns[:, None])
    are_true = np.zeros(labels.shape, bool)
    are_true[rows[pairs], places] = True
    return are_true


def _logits(combiner: Stacked, inputs: Floats) -> Floats:
    cells = inputs.shape[1] * 256  # Small chunks keep the hidden layer in the cache.
    return np.concatenate(
        [combiner.network.logits(inputs[rows]) for rows in chunks(len(inputs), cells)]
    )
