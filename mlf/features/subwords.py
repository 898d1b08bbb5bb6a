"""The `subwords` view: each word and its first 3, 4 and 5 characters, in TF-IDF.

Prefixes stem any language that inflects at the end of a word. They score as well as all
character n-grams do, with a third of the non-zeros.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from mlf.arrays import Floats, Ints, Sparse
from mlf.errors import DataError
from mlf.features.batch import Batch, View
from mlf.features.languages import UNSPACED
from mlf.features.lists import Lists
from mlf.features.string_table import StringTable, hashes_of
from mlf.features.tokens import Tokens, numbered, with_sorted_rows
from mlf.features.weighting import Weighting

_PREFIXES = (3, 4, 5)
_CUT = "…"
_UNSPACED_RUN = re.compile(f"([{UNSPACED}]{{2,}})")


@dataclass(frozen=True, eq=False)
class Subwords(View, kind="subwords"):
    version = 2

    vocabulary: StringTable
    weighting: Weighting
    # The unlabelled documents that the vocabulary and the IDF were also taken from.
    n_unlabelled: int = 0

    @classmethod
    def migrate(cls, fields: dict[str, Any], version: int) -> dict[str, Any]:
        if version < 2:
            fields["vocabulary"] = StringTable.of(fields["vocabulary"])
        return fields

    @classmethod
    def fit(cls, batch: Batch) -> tuple["Subwords", Sparse]:
        if not batch.tokens.words:
            raise DataError("there is nothing to learn from: every text is empty, or has no words")
        pieces = _Pieces(batch.tokens.words)
        vocabulary = pieces.distinct()
        counts = pieces.counts(batch, vocabulary)
        weighting = Weighting.tfidf(counts)
        return cls(vocabulary, weighting), weighting.overwrite(counts, batch.workers)

    @classmethod
    def fit_with_pool(cls, batch: Batch) -> tuple["Subwords", Sparse]:
        view, matrix = cls.fit(batch.with_pool)
        return replace(view, n_unlabelled=len(batch.unlabelled)), matrix[: len(batch.documents)]

    def transform(self, batch: Batch) -> Sparse:
        counts = _Pieces(batch.tokens.words).counts(batch, self.vocabulary)
        return self.weighting.overwrite(counts, batch.workers)

    def whole_words(self, batch: Batch, n_fitted: int) -> tuple[list[str], Floats, Sparse]:
        """Return the W words of training or of `batch`, the share (W,) of the fitted documents
        that have each, which the IDF tells, and which of the batch's documents do, (M, W).
        """
        idf = self.weighting.idf
        assert idf is not None
        shares = np.round((1 + n_fitted) / np.exp(idf.astype(float) - 1) - 1) / n_fitted
        before = dict(zip(self.column_names(), shares.tolist(), strict=True))
        stems = Tokens.of(map(_split_unspaced, batch.tokens.words))
        words = [word for word in dict.fromkeys([*stems.words, *before]) if not word.endswith(_CUT)]
        present = (batch.tokens.counts @ stems.counts_in(numbered(words))).sign()
        return words, np.array([before.get(word, 0) for word in words]), present

    def column_names(self) -> Sequence[str]:
        return self.vocabulary.strings


class _Pieces:
    """The pieces of V words: all whole stems, then all prefixes of one size after another."""

    def __init__(self, words: Sequence[str]) -> None:
        stems, owners = words, np.arange(len(words))
        if _UNSPACED_RUN.search(" ".join(words)):
            split = [[word] if word.isascii() else _split_unspaced(word) for word in words]
            stems = list(chain.from_iterable(split))
            owners = np.repeat(owners, list(map(len, split)))
        lengths = np.fromiter(map(len, stems), np.int64, len(stems))
        exists = lengths >= np.array([0, *_PREFIXES])[:, None]
        self._stems, self._stem_owners = stems, owners
        self._kinds, self._stem_numbers = np.nonzero(exists)
        self._hashes = hashes_of(stems, _PREFIXES, _CUT)[exists]

    def distinct(self) -> StringTable:
        """Number the pieces in the order in which they first occur."""
        first = np.sort(np.unique(self._hashes, return_index=True)[1])
        places = zip(self._kinds[first].tolist(), self._stem_numbers[first].tolist(), strict=True)
        stems = self._stems
        names = [stems[n][: _PREFIXES[kind - 1]] + _CUT if kind else stems[n] for kind, n in places]
        return StringTable.of(names, self._hashes[first])

    def counts(self, batch: Batch, vocabulary: StringTable) -> Sparse:
        """Multiply the counts of words (M, V) by each word's pieces (V, D)."""
        tokens, columns = batch.tokens, vocabulary.find(self._hashes)
        owners = self._stem_owners[self._stem_numbers[columns >= 0]]
        of_word = _by_owner(owners, columns[columns >= 0], len(tokens.words), len(vocabulary))
        if tokens.repeats is not None:
            return with_sorted_rows(tokens.counts @ of_word)
        return batch.by_rows(_count_pieces, of_word, tokens.pieces())


def _by_owner(owners: Ints, columns: Ints, n_words: int, n_columns: int) -> Sparse:
    starts = np.concatenate([[0], np.cumsum(np.bincount(owners, minlength=n_words))])
    return Lists(columns[np.argsort(owners, kind="stable")], starts).as_parts(n_columns)


def _count_pieces(of_word: Sparse, documents: Lists) -> Sparse:
    return documents.expanded(of_word).counts(of_word.shape[1])


def _split_unspaced(word: str) -> list[str]:
    """Without spaces a "word" may be a whole clause, so its pairs of characters stand in."""
    runs = _UNSPACED_RUN.split(word)
    pairs = [run[n : n + 2] for run in runs[1::2] for n in range(len(run) - 1)]
    return pairs + [rest for rest in runs[::2] if rest]
