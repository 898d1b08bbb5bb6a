"""What stands in for the method while no document is tagged."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, get_args

from mlf.arrays import Target
from mlf.columns.base import Column
from mlf.combine.base import Alone, Combined
from mlf.data.score_table import Roles
from mlf.model.combiners import WeightedSum
from mlf.model.rules import NearBest

_WEIGHTS = {"match_strength": 1.0, "description": 0.05}
_RULE = NearBest(share=0.85, least=0.15)


class NameMatching(Alone):
    name = "name-matching"

    def default_learners(self, views: Collection[str]) -> Sequence[Mapping[str, Any]]:
        return []

    def reads(self, column: type[Column]) -> bool:
        return not _WEIGHTS.keys().isdisjoint(column.shortlist_weights)

    def retrieval(self) -> str:
        return "descriptions"

    def without_table(self, target: Target, roles: Roles) -> Combined:
        combiner = WeightedSum(0, tuple(_WEIGHTS.values()), tuple(_WEIGHTS))
        return Combined(combiner, dict.fromkeys(get_args(Target), _RULE), None, {})
