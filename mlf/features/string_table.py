"""A table of strings that is searched by hash, with no Python object for each string.

A string's hash is the sum, modulo 2⁶⁴, of a scrambled number for each (position, character).
Strings with one hash count as one: among a million, a look-up errs once in 10¹³.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from mlf.arrays import Ints
from mlf.data.parts import Part, require

Hashes: TypeAlias = NDArray[np.uint64]

_STRINGS_AT_ONCE = 20_000


@dataclass(frozen=True, eq=False)
class StringTable(Part, kind="string-table"):
    """D distinct strings."""

    # All of them in UTF-8, and the characters in each.
    text: NDArray[np.uint8]
    lengths: Ints
    # Their hashes, ascending, and the number of the string that has each.
    hashes: Hashes
    numbers: Ints

    def __post_init__(self) -> None:
        shapes = {self.lengths.shape, self.hashes.shape, self.numbers.shape}
        kinds = self.lengths.dtype.name, self.hashes.dtype.name, self.numbers.dtype.name
        is_whole = shapes == {(len(self),)} and kinds == ("int32", "uint64", "int32")
        require(
            is_whole and self.lengths.sum() == len(self._joined()), "a list of terms is incomplete"
        )
        in_range = (self.numbers >= 0) & (self.numbers < len(self))
        require(in_range.all(), "a term's index is out of range")

    @classmethod
    def of(cls, strings: Sequence[str], hashes: Hashes | None = None) -> "StringTable":
        hashes = hashes_of(strings)[0] if hashes is None else hashes
        text = np.frombuffer("".join(strings).encode(errors="surrogatepass"), np.uint8)
        order = np.argsort(hashes).astype(np.int32)
        return cls(text, _lengths(strings), hashes[order], order)

    def __len__(self) -> int:
        return len(self.numbers)

    @cached_property
    def strings(self) -> tuple[str, ...]:
        joined, ends = self._joined(), np.cumsum(self.lengths).tolist()
        return tuple(joined[start:end] for start, end in pairwise([0, *ends]))

    def find(self, hashes: Hashes) -> Ints:
        """Return the number of the string that has each hash, or -1."""
        places = places_in(self.hashes, hashes)
        return np.where(places >= 0, self.numbers[places], -1) if len(self) else places

    def _joined(self) -> str:
        return self.text.tobytes().decode(errors="surrogatepass")


def places_in(ascending: Ints, keys: Ints) -> Ints:
    """Return each key's index in `ascending`, or -1."""
    places, order = np.full(len(keys), -1, np.int32), np.argsort(keys)
    if len(ascending):
        keys = keys[order]  # Sorted keys make better use of the processor's cache.
        nearest = np.minimum(np.searchsorted(ascending, keys), len(ascending) - 1)
        places[order] = np.where(ascending[nearest] == keys, nearest, -1)
    return places


def hashes_of(strings: Sequence[str], prefixes: Sequence[int] = (), mark: str = "…") -> Hashes:
    """Return (1 + P, N): the hashes of the strings, then of `string[:size] + mark` for each size.

    Where a string is shorter than the size, the value means nothing.
    """
    hashes = np.empty((1 + len(prefixes), len(strings)), np.uint64)
    for first in range(0, len(strings), _STRINGS_AT_ONCE):
        chunk = strings[first : first + _STRINGS_AT_ONCE]
        lengths = _lengths(chunk)
        starts = np.cumsum(lengths) - lengths
        codes = np.frombuffer("".join(chunk).encode("utf-32-le", "surrogatepass"), "<u4")
        sums = np.zeros(len(codes) + 1, np.uint64)
        positions = np.arange(len(codes)) - np.repeat(starts, lengths)
        np.cumsum(_scrambled(positions, codes), out=sums[1:])
        ends = starts + np.stack([lengths, *(np.minimum(lengths, size) for size in prefixes)])
        hashes[:, first : first + len(chunk)] = sums[ends] - sums[starts]
    hashes[1:] += _scrambled(np.array(prefixes, np.int64), ord(mark))[:, None]
    return hashes


def window_hashes(text: str, longest: int) -> Iterator[Hashes]:
    """Yield the hashes of all runs of 1 character in `text`, then of 2, and so on."""
    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")
    hashes = np.zeros(len(codes) + 1, np.uint64)
    for position in np.arange(longest)[:, None]:
        hashes = hashes[:-1] + _scrambled(position, codes[position[0] :])
        yield hashes


def _scrambled(positions: Ints, codes: Ints | int) -> Hashes:
    """The finaliser of SplitMix64. It is part of the saved format."""
    mixed = ((positions + 1) << 21 | codes).astype(np.uint64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    return mixed ^ mixed >> np.uint64(31)


def _lengths(strings: Sequence[str]) -> Ints:
    return np.fromiter(map(len, strings), np.int32, len(strings))
