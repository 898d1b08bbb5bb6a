"""The default method: a few base learners, one calibrated combiner, and a rule for each target."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from annotated_types import Ge, Le

from mlf.arrays import Mapper, Target, chunks, in_turn
from mlf.data.held_out import HeldOut
from mlf.data.truth import Truth
from mlf.ensemble.base import Combination, Combined, RetrieverName
from mlf.ensemble.decisions import Decisions
from mlf.ensemble.rule_fitting import Calibrated, RuleName, fit_rules
from mlf.ensemble.stack_fitting import fit_stacked
from mlf.options import option
from mlf.signals.base import Signal

# Each is used if its feature set is available.
_DEFAULT_LEARNERS: Sequence[Mapping[str, Any]] = (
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


@dataclass(frozen=True, kw_only=True)
class Stack(Combination):
    """Combines the learners' scores with the other signals by a network that all labels share."""

    name = "stack"
    weighs_machine_labels = True
    has_cost_forecast = True

    rule: RuleName = option(
        "expected-f1",
        "How labels are chosen from the probabilities: for the highest expected F1, or by a "
        "threshold.",
    )
    names: bool = option(True, "Use the appearance of a label's name in the text as a signal.")
    outside: bool = option(True, "Use the external scores given with --scores as signals.")
    hidden: Annotated[int, Ge(0), Le(1024)] = option(
        32,
        "The number of hidden units in the network that combines the signals. With 0 it is a "
        "logistic regression.",
    )
    candidates: Annotated[int, Ge(1)] | None = option(
        None,
        "The number of candidate labels per document. By default it depends on the number of "
        "labels.",
    )
    retriever: RetrieverName = option(
        "auto",
        "How candidate labels are found: by scoring every label, or with an index, which is "
        "faster for many labels. auto chooses by the size of the data.",
    )

    def retrieval(self) -> str:
        return self.retriever

    def default_learners(self, views: Collection[str]) -> Sequence[Mapping[str, Any]]:
        return [learner for learner in _DEFAULT_LEARNERS if learner["view"] in views]

    def reads(self, signal: type[Signal]) -> bool:
        return self.outside if signal.is_score else self.names or not signal.reads_names

    def width(self, truth: Truth) -> int:
        per_document = np.diff(truth.yes.indptr)
        usual = max(12 + 3 * per_document.mean(), 1.5 * np.percentile(per_document, 99))
        return self.candidates or int(usual)

    def fit(
        self,
        held_out: HeldOut,
        target: Target,
        seed: int,
        *,
        cross_fit: bool,
        map: Mapper = in_turn,
    ) -> Combined:
        combiner, ranked, probabilities = fit_stacked(held_out, self.hidden, seed, map)
        truth = held_out.truth
        thresholds = np.empty_like(probabilities)
        rules = fit_rules(self.rule, Calibrated(ranked, probabilities, truth))
        for rest, in_fold in held_out.splits():
            rule = rules[target]
            if cross_fit:
                seen = Calibrated(ranked[rest], probabilities[rest], truth.take(rest))
                rule = fit_rules(self.rule, seen)[target]
            for rows in (in_fold[chunk] for chunk in chunks(len(in_fold), ranked.shape[1])):
                thresholds[rows] = rule.thresholds(ranked[rows], probabilities[rows])

        recall = truth.are_true(ranked).sum() / max(1, truth.yes.nnz)
        diagnostics = {
            "candidates": ranked.shape[1],
            "true_labels_among_candidates": round(recall, 4),
        }
        for blend in combiner.blends:
            trust = np.average(blend.trust, weights=truth.counts)
            diagnostics[f"trust_in_{blend.column}"] = round(trust, 3)
        return Combined(combiner, rules, Decisions(ranked, probabilities, thresholds), diagnostics)
