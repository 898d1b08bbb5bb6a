"""The `subwords` view: each word and its first 3, 4 and 5 characters, in TF-IDF.

Prefixes stem any language that inflects at the end of a word. They score as well as all
character n-grams do, with a third of the non-zeros.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from mlf.arrays import Sparse
from mlf.errors import DataError
from mlf.features.batch import Batch, View
from mlf.features.languages import UNSPACED
from mlf.features.tokens import Tokens, numbered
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
        pieces = Tokens.of(map(_pieces, batch.tokens.words))
        counts = batch.tokens.counts @ pieces.counts
        weighting = Weighting.tfidf(counts)
        return cls(tuple(pieces.words), weighting), weighting.apply(counts)

    def transform(self, batch: Batch) -> Sparse:
        pieces = Tokens.of(map(_pieces, batch.tokens.words)).counts_in(self._columns)
        return self.weighting.apply(batch.tokens.counts @ pieces)

    def column_names(self) -> Sequence[str]:
        return self.vocabulary

    @cached_property
    def _columns(self) -> dict[str, int]:
        return numbered(self.vocabulary)


def _pieces(word: str) -> list[str]:
    if word.isascii() or len(runs := _UNSPACED_RUN.split(word)) == 1:
        return [word, *[word[:size] + "…" for size in _PREFIXES if len(word) >= size]]
    # Without spaces a "word" may be a whole clause, so its pairs of characters stand in.
    pairs = [run[n : n + 2] for run in runs[1::2] for n in range(len(run) - 1)]
    return pairs + [piece for rest in runs[::2] if rest for piece in _pieces(rest)]
