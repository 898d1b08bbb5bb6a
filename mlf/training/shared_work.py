"""Work that is done once, with what it cost."""

import time
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

Value = TypeVar("Value")


class SharedWork:
    """Remembers results, and charges each user of one the seconds that it first took."""

    def __init__(self, clock: Callable[[], float] = time.perf_counter) -> None:
        self._clock = clock
        # Each result, with the seconds of every piece of work that went into it.
        self._results: dict[Hashable, tuple[Any, dict[object, float]]] = {}
        self._used: dict[object, float] = {}
        self._spent = 0.0

    def get(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        if key not in self._results:
            self._results[key] = self._measured(compute)
        value, pieces = self._results[key]
        self._used |= pieces
        return value

    def timed(self, compute: Callable[[], Value]) -> tuple[Value, float]:
        """Return the result, and the seconds that it would have taken with nothing remembered."""
        value, pieces = self._measured(compute)
        return value, sum(pieces.values())

    def _measured(self, compute: Callable[[], Value]) -> tuple[Value, dict[object, float]]:
        outer, self._used = self._used, {}
        started, spent = self._clock(), self._spent
        try:
            value = compute()
            own = self._clock() - started - (self._spent - spent)
            self._spent += own
            return value, self._used | {object(): own}
        finally:
            self._used = outer
