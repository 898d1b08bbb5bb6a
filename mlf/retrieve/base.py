"""The interface of a retriever, and the one that serves where labels are few."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass

from mlf.arrays import Matrix
from mlf.data.candidates import Candidates
from mlf.parts import Part


class Retriever(Part, ABC):
    @abstractmethod
    def candidates(self, views: Mapping[str, Matrix], least_width: int = 0) -> Candidates:
        """Return the usual candidates, followed by as many more as `least_width` asks for."""

    def work(self, n_labels: int) -> int:
        """Return about how many labels are scored for one document."""
        return n_labels


@dataclass(frozen=True, eq=False)
class EveryLabel(Retriever, kind="every-label"):
    def candidates(self, views: Mapping[str, Matrix], least_width: int = 0) -> Candidates:
        return Candidates()
