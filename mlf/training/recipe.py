"""What to fit: a method with its options, its base learners, and a target."""

import re
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from mlf.arrays import Target
from mlf.ensemble.base import Alone, Combination
from mlf.ensemble.registry import COMBINATIONS
from mlf.errors import ConfigError, suggestion
from mlf.features.registry import VECTORIZERS
from mlf.learners.base import Learner
from mlf.learners.estimator import Estimator
from mlf.learners.liblinear import Solver
from mlf.learners.registry import LEARNERS
from mlf.signals.base import Signal
from mlf.training.config.validation import validated

METHODS: Mapping[str, type[Combination] | type[Learner]] = {**COMBINATIONS, **LEARNERS}


@dataclass(frozen=True)
class Recipe:
    method: Combination | Learner
    target: Target = "balanced"
    # A combination's base learners. Empty means the combination's default ones.
    learners: tuple[Learner, ...] = ()
    # For each learner that has this option and does not set it.
    solver: Solver = "native"

    def __post_init__(self) -> None:
        if self.learners and isinstance(self.method, Learner):
            raise ConfigError(
                f"the key learners applies to the methods {', '.join(COMBINATIONS)}, not to "
                f"{self.method.name}"
            )

    @property
    def combination(self) -> Combination:
        return Alone() if isinstance(self.method, Learner) else self.method

    def base_learners(
        self, feature_sets: Collection[str], *, is_indexed: bool = False
    ) -> tuple[Learner, ...]:
        """Return the learners to fit, for documents that have these feature sets."""
        defaults = parse_learners(self.combination.default_learners(feature_sets))
        # One that fits all labels jointly would undo what the index saves.
        learners = self.named_learners or [x for x in defaults if x.block_size or not is_indexed]
        return tuple(learner.grid(solver=[self.solver])[0] for learner in learners)

    @property
    def named_learners(self) -> tuple[Learner, ...]:
        """The learners that the user chose, as the method or as its base learners."""
        return (self.method,) if isinstance(self.method, Learner) else self.learners

    @property
    def can_be_saved(self) -> bool:
        return all(learner.can_be_saved for learner in self.named_learners)

    def check_can_be_saved(self) -> None:
        if names := [learner.name for learner in self.named_learners if not learner.can_be_saved]:
            raise ConfigError(
                f"a model of {names[0]} cannot be saved, because it would have to be pickled, "
                "which is unsafe to load. Evaluate it with mlf compare, or with mlf train "
                "without --out"
            )

    def feature_sets(self, available: Collection[str]) -> tuple[str, ...]:
        """Name the feature sets that it reads."""
        further = (view for view in self.combination.further_views if view in available)
        return tuple(dict.fromkeys([*(x.view for x in self.base_learners(available)), *further]))

    def signals(
        self, offered: Mapping[str, type[Signal]], feature_sets: Collection[str]
    ) -> list[str]:
        """Name the signals that it reads besides its learners' scores."""
        read, method = ("", *self.feature_sets(feature_sets)), self.combination
        return [name for name, kind in offered.items() if kind.view in read and method.reads(kind)]

    def settings(self) -> dict[str, Any]:
        """Return the recipe's keys of a config."""
        return {
            "method": self.method.name,
            "target": self.target,
            "options": asdict(self.method),
            "learners": [{"method": learner.name, **asdict(learner)} for learner in self.learners],
        }


def parse_method(name: object, options: object, table: Mapping[str, Any] = METHODS) -> Any:
    """Build the method of this name in `table`, or the estimator of this dotted path."""
    wanted = str(name).strip().replace("_", "-").casefold()
    is_path = re.fullmatch(r"\w+(\.\w+)+", path := str(name).strip())
    if wanted not in table and not is_path:
        raise ConfigError(
            f"method must be one of {', '.join(table)}, not {name!r}{suggestion(wanted, table)}"
        )
    if not isinstance(options or {}, Mapping):
        raise ConfigError(f"options must be a mapping such as {{C: 10}}, not {options!r}")
    given = dict(options) if isinstance(options, Mapping) else {}
    if is_path:
        method: Any = Estimator(view=str(given.pop("view", "terms")), path=path, parameters=given)
    else:
        method = validated(table[wanted], given, wanted)
    if not isinstance(method, Learner):
        return method
    if (view := method.view.strip().casefold()) not in VECTORIZERS:
        raise ConfigError(
            f"the option `view` of {wanted} must be one of {', '.join(VECTORIZERS)}, not {view!r}"
        )
    return replace(method, view=view)


def parse_learners(entries: object) -> tuple[Learner, ...]:
    """Each entry is a learner's name, or a mapping of `method` and that learner's options."""
    if isinstance(entries, str):
        entries = entries.replace(",", " ").split()
    learners = []
    for entry in entries if isinstance(entries, list | tuple) else [entries] if entries else []:
        options = dict(entry) if isinstance(entry, Mapping) else {"method": entry}
        key = next((key for key in options if str(key).strip().casefold() == "method"), None)
        if key is None:
            raise ConfigError(
                "each entry of learners must be a name or a mapping such as "
                f"{{method: svm, C: 10}}, not {entry!r}"
            )
        learners.append(parse_method(options.pop(key), options, LEARNERS))
    return tuple(learners)
