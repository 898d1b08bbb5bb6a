"""What the executor, its backends and their callers have in common."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Generic, Protocol, TypeVar

from mlf.errors import MlfError

Value = TypeVar("Value", covariant=True)


@dataclass(frozen=True, eq=False)
class Shared(Generic[Value]):
    """Large read-only data that reaches each worker once.

    `digest` stands for the value in cache keys, so it must change whenever the value does.
    """

    value: Value = field(repr=False)
    digest: str


class Progress(Protocol):
    """Shows how far a stage of work has come."""

    def stage(self, title: str, total: int) -> AbstractContextManager[Callable[[], None]]:
        """Open a stage of `total` steps; the caller calls the result after each step."""


class WorkerError(MlfError):
    """A worker or a cluster that cannot do the work."""
