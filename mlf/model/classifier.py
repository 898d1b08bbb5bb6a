"""Matrices to label sets: base scorers, a combiner, and a rule for each target."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import get_args

from mlf.arrays import Matrix, Target
from mlf.errors import ConfigError
from mlf.model.bases import Base, chunks, score_rows
from mlf.model.candidates import Candidates
from mlf.model.combiners import Combiner
from mlf.model.rules import Rule, Threshold
from mlf.parts import Part, require

USUAL_WIDTH = 10


@dataclass(frozen=True, eq=False)
class Classifier(Part, kind="classifier"):
    n_labels: int
    bases: tuple[Base, ...]
    combiner: Combiner
    rules: Mapping[str, Rule]
    target: Target

    def __post_init__(self) -> None:
        require(self.bases and self.target in self.rules, "a scorer or a rule is missing")

    def rule(self, target: Target | None = None) -> Rule:
        if target not in (None, *get_args(Target)):
            allowed = ", ".join(get_args(Target))
            raise ConfigError(f"target must be one of {allowed}, not {target!r}")
        if (target or self.target) not in self.rules:
            raise ConfigError(
                f"this model is fitted for the target {self.target} alone; "
                "only a stack can switch its target without retraining"
            )
        return self.rules[target or self.target]

    def decide(
        self,
        views: Mapping[str, Matrix],
        *,
        target: Target | None = None,
        threshold: float | None = None,
        width: int = USUAL_WIDTH,
    ) -> Candidates:
        """Return the chosen labels, and no fewer than each document's `width` best."""
        rule = self.rule(target) if threshold is None else Threshold(threshold)
        pieces = []
        for rows in chunks(views[self.bases[0].view].shape[0], self.n_labels):
            labels, combined = self.combiner.combine(score_rows(self.bases, views, rows), width)
            found = Candidates(labels, combined, rule.thresholds(labels, combined))
            pieces.append(found.trimmed(width))
        return Candidates.joined(pieces)
