"""A text's token states, kept small enough to hold for a whole corpus.

A span is one token, or in a long text a run of neighbours. Only its direction is kept, in int8.
`Spanned` (M,) holds an array (S, H) for each text, with S ≥ 1.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from mlf.arrays import Floats, Ints

Spanned: TypeAlias = NDArray[np.object_]


def span_starts(n_tokens: int, most: int) -> Ints:
    n_spans = min(n_tokens, most)
    return n_tokens * np.arange(n_spans) // n_spans


def spans_of(states: Floats, most: int) -> NDArray[np.int8]:
    """(T, H) to (S, H)."""
    sums = np.add.reduceat(states, span_starts(len(states), most))
    return np.round(127 * sums / np.abs(sums).max(axis=1, keepdims=True).clip(1e-12)).astype("i1")


def by_text(spans: NDArray[np.int8], sizes: Ints) -> Spanned:
    return np.fromiter(np.split(spans, np.cumsum(sizes))[:-1], object, len(sizes))


def unit(vectors: NDArray[Any]) -> Floats:
    """Return the rows at length 1, in float32."""
    vectors = vectors.astype(np.float32)
    vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors)).clip(1e-12)[:, None]
    return vectors


class Packed(NamedTuple):
    """N texts' spans end to end (ΣS, H), at length 1, and how many each has (N,)."""

    spans: Floats
    sizes: Ints

    @classmethod
    def of(cls, texts: Spanned) -> "Packed":
        return cls(unit(np.concatenate(list(texts))), np.array(list(map(len, texts))))

    def reduced(self, how: np.ufunc, values: Floats) -> Floats:
        """(ΣS, …) to (N, …)."""
        return how.reduceat(values, np.cumsum(self.sizes) - self.sizes)

    def means(self, values: Floats) -> Floats:
        return np.divide(self.reduced(np.add, values), self.sizes[:, None], dtype=np.float32)

    def repeated(self, values: Floats) -> Floats:
        """(N, …) to (ΣS, …)."""
        return values.repeat(self.sizes, axis=0)
