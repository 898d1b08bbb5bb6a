"""The `subwords` view: each word and its first 3, 4 and 5 characters, in TF-IDF.

Prefixes stem any language that inflects at the end of a word. They score as well as all
character n-grams do, with a third of the non-zeros.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
from scipy.sparse import csr_matrix

from mlf.arrays import Ints, Sparse
from mlf.errors import DataError
from mlf.features.batch import Batch, View
from mlf.features.languages import UNSPACED
from mlf.features.tokens import Tokens, look_up, numbered, with_sorted_rows
from mlf.features.weighting import Weighting

_PREFIXES = (3, 4, 5)
_UNSPACED_RUN = re.compile(f"([{UNSPACED}]{{2,}})")


@dataclass(frozen=True, eq=False)
class Subwords(View, kind="subwords"):
    vocabulary: tuple[str, ...]
    weighting: Weighting

    @classmethod
    def fit(cls, batch: Batch) -> tuple["Subwords", Sparse]:
        if not batch.tokens.words:
            raise DataError("there is nothing to learn from: every text is empty, or has no words")
        listed, owners = _pieces(batch.tokens.words)
        pieces = Tokens.of([listed])
        counts = _piece_counts(batch, owners, pieces.ids, len(pieces.words))
        weighting = Weighting.tfidf(counts)
        return cls(tuple(pieces.words), weighting), batch.by_rows(weighting.apply, counts)

    def transform(self, batch: Batch) -> Sparse:
        listed, owners = _pieces(batch.tokens.words)
        columns = look_up(listed, self._columns)
        counts = _piece_counts(batch, owners, columns, len(self.vocabulary))
        return self.weighting.apply(counts)

    def column_names(self) -> Sequence[str]:
        return self.vocabulary

    @cached_property
    def _columns(self) -> dict[str, int]:
        return numbered(self.vocabulary)


def _pieces(words: Sequence[str]) -> tuple[list[str], Ints]:
    """Return all the words' pieces, and the index of the word that each comes from."""
    stems, owners = list(words), np.arange(len(words))
    if _UNSPACED_RUN.search(" ".join(words)):
        split = list(map(_split_unspaced, words))
        stems, owners = list(chain.from_iterable(split)), np.repeat(owners, list(map(len, split)))
    lengths = np.fromiter(map(len, stems), np.int64, len(stems))
    prefixes = [stem[:size] + "…" for size in _PREFIXES for stem in stems if len(stem) >= size]
    return stems + prefixes, np.concatenate([owners, *(owners[lengths >= n] for n in _PREFIXES)])


def _split_unspaced(word: str) -> list[str]:
    """Without spaces a "word" may be a whole clause, so its pairs of characters stand in."""
    runs = _UNSPACED_RUN.split(word)
    pairs = [run[n : n + 2] for run in runs[1::2] for n in range(len(run) - 1)]
    return pairs + [rest for rest in runs[::2] if rest]


def _piece_counts(batch: Batch, owners: Ints, columns: Ints, n_columns: int) -> Sparse:
    """Multiply the counts of words (M, V) by each word's pieces (V, D)."""
    known = columns >= 0
    entries = np.ones(known.sum(), np.float32), (owners[known], columns[known])
    pieces = csr_matrix(entries, shape=(len(batch.tokens.words), n_columns))
    return batch.by_rows(lambda counts: with_sorted_rows(counts @ pieces), batch.tokens.counts)
