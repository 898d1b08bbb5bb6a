"""The interface of a method that is built on base learners."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol

from numpy.typing import NDArray

from mlf.arrays import Ints, Sparse, Target
from mlf.model.bases import Scored
from mlf.model.candidates import Candidates
from mlf.model.combiners import Combiner
from mlf.model.rules import Rule


class HeldOut(Protocol):
    """The M training documents, each scored by base models that did not see it."""

    @property
    def truth(self) -> Sparse:
        """(M, K), boolean."""

    @property
    def folds(self) -> Ints: ...

    @property
    def n_folds(self) -> int: ...

    @property
    def names(self) -> Sparse | None:
        """(M, K): the `names` view, if the method asked for it."""

    def map(self, function: Callable[[int, Scored], Sequence[NDArray[Any]]]) -> list[NDArray[Any]]:
        """Call `function(fold, chunk)` in threads, and join its arrays in the documents' order."""


class Combined(NamedTuple):
    combiner: Combiner
    rules: Mapping[str, Rule]
    # Decisions on the training documents. Called only where there is no test split.
    out_of_fold: Callable[[], Candidates]
    # What was chosen or found, for the run's record: JSON values.
    findings: Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class Combination(ABC):
    """The fields are the method's options."""

    name: ClassVar[str]

    @abstractmethod
    def default_learners(self, views: Collection[str]) -> Sequence[Mapping[str, Any]]:
        """Return entries as in a config's `learners`, given the views that the documents have."""

    def reads_names(self) -> bool:
        return False

    def base_target(self, target: Target) -> Target:
        """Return what the base learners' open options are tuned for."""
        return target

    @abstractmethod
    def fit(self, held_out: HeldOut, target: Target, seed: int) -> Combined: ...
