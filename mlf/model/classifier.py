"""The classifier, from feature matrices to label sets."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import get_args

from mlf.arrays import Target, chunks
from mlf.data.parts import Part, require
from mlf.data.score_table import Roles, ScoreTable
from mlf.ensemble.combiners import Combiner
from mlf.ensemble.decisions import DEFAULT_WIDTH, Decisions
from mlf.ensemble.rules import Rule
from mlf.errors import ConfigError
from mlf.signals.base import Signal
from mlf.signals.features import Features
from mlf.signals.learned import Base
from mlf.signals.retriever import Retriever


@dataclass(frozen=True, eq=False)
class Classifier(Part, kind="classifier"):
    """A retriever, the signals (saved as `columns`), a combiner, and a rule for each target."""

    version = 3

    n_labels: int
    columns: tuple[Signal, ...]
    roles: Roles
    combiner: Combiner
    rules: Mapping[str, Rule]
    target: Target
    retriever: Retriever

    def __post_init__(self) -> None:
        require(self.target in self.rules, "a rule is missing")

    @property
    def bases(self) -> list[Base]:
        return [signal for signal in self.columns if isinstance(signal, Base)]

    def rule(self, target: Target | None = None) -> Rule:
        if target not in (None, *get_args(Target)):
            allowed = ", ".join(get_args(Target))
            raise ConfigError(f"target must be one of {allowed}, not {target!r}")
        if (target or self.target) not in self.rules:
            raise ConfigError(
                f"this model was trained for the target {self.target}, and only the default "
                "method (stack) can change its target afterwards; train it again with the new "
                "target"
            )
        return self.rules[target or self.target]

    def table(self, features: Features, min_width: int = 0) -> ScoreTable:
        """Retrieve, score and shortlist a chunk of documents."""
        nominees = features.nominees(self.columns) if self.retriever.takes_nominees else []
        candidates = self.retriever.candidates(features.matrices, nominees, min_width)
        table = features.tabulate(self.columns, self.roles, candidates)
        return features.completed(self.columns, self.combiner.shortlist(table, min_width))

    def decide(
        self,
        features: Features,
        *,
        rule: Rule | None = None,
        width: int = DEFAULT_WIDTH,
    ) -> Decisions:
        """Return the chosen labels, and no fewer than each document's `width` best."""
        rule = rule or self.rule()
        pieces = []
        for rows in chunks(len(features), max(width, self.retriever.work(self.n_labels))):
            ranked = self.combiner.combine(self.table(features.take(rows), width))
            pieces.append(rule.decide(*ranked).trimmed(width))
        return Decisions.joined(pieces)
