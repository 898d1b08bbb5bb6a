"""Words that only one training document has, which a model must not spell out.

Such a word may be a name or a card number, but with few documents it is also evidence. So the
model keeps only its bucket: a hash so short that about one in eight of all other words lands in a
used bucket too. A word must have one bucket only. Those of several pieces would confirm each other,
and could be chained into the word.
"""

from dataclasses import dataclass

import numpy as np

from mlf.arrays import Ints
from mlf.data.parts import Part, require
from mlf.features.string_table import Hashes, places_in

# The name of a bucket's column.
RARE_WORD = "(rare word)"

_BUCKETS_PER_WORD = 8
_MIN_BUCKETS = 1024


@dataclass(frozen=True, eq=False)
class RareWords(Part, kind="rare-words"):
    n_buckets: int
    # The buckets in use, ascending. Each is a column.
    used: Ints

    def __post_init__(self) -> None:
        require(self.n_buckets > 0 and self.used.ndim == 1, "the number of hash buckets is invalid")

    @classmethod
    def of(cls, hashes: Hashes) -> "RareWords":
        n_buckets = max(_MIN_BUCKETS, _BUCKETS_PER_WORD * len(np.unique(hashes)))
        return cls(n_buckets, np.unique(hashes % n_buckets).astype(np.int64))

    def __len__(self) -> int:
        return len(self.used)

    def columns(self, hashes: Hashes, first: int) -> Ints:
        """Return each word's column, counted from `first`, or -1 if its bucket is unused."""
        places = places_in(self.used, (hashes % self.n_buckets).astype(np.int64))
        return np.where(places >= 0, first + places, -1)


NO_RARE_WORDS = RareWords.of(np.zeros(0, np.uint64))
