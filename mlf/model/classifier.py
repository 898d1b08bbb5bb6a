"""Matrices to label sets: a retriever, base scorers, a combiner, and a rule for each target."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, get_args

from mlf.arrays import Target
from mlf.data.score_table import ScoreTable
from mlf.errors import ConfigError
from mlf.features.space import Features
from mlf.model.bases import Base, chunks, tabulate
from mlf.model.combiners import Combiner
from mlf.model.decisions import USUAL_WIDTH, Decisions
from mlf.model.rules import Rule
from mlf.parts import Part, require
from mlf.retrieve.base import EveryLabel, Retriever


@dataclass(frozen=True, eq=False)
class Classifier(Part, kind="classifier"):
    version = 2

    n_labels: int
    bases: tuple[Base, ...]
    combiner: Combiner
    rules: Mapping[str, Rule]
    target: Target
    retriever: Retriever

    @classmethod
    def migrate(cls, fields: dict[str, Any], version: int) -> dict[str, Any]:
        return fields | {"retriever": EveryLabel()} if version < 2 else fields

    def __post_init__(self) -> None:
        has_candidates = self.bases or not isinstance(self.retriever, EveryLabel)
        require(has_candidates and self.target in self.rules, "a scorer or a rule is missing")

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

    def table(self, features: Features, least_width: int = 0) -> ScoreTable:
        """Retrieve and score a chunk of documents."""
        candidates = self.retriever.candidates(features.matrices, least_width)
        scores = [base.score(features, candidates) for base in self.bases]
        return tabulate(features, candidates, scores)

    def decide(
        self,
        features: Features,
        *,
        rule: Rule | None = None,
        width: int = USUAL_WIDTH,
    ) -> Decisions:
        """Return the chosen labels, and no fewer than each document's `width` best."""
        rule = rule or self.rule()
        pieces = []
        for rows in chunks(len(features), max(width, self.retriever.work(self.n_labels))):
            ranked = self.combiner.combine(self.table(features.take(rows), width), width)
            pieces.append(rule.decide(*ranked).trimmed(width))
        return Decisions.joined(pieces)
