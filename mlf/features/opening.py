"""The `opening` view: a text's first words, their adjacent pairs, and its marks such as "?".

A title or a first sentence says most about a text, so an occurrence at position p counts
10 / (10 + p). A feature's value is the root of the sum of those squared, times its IDF.
"""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import hstack

from mlf.arrays import Floats, Ints, Sparse
from mlf.features.batch import Batch, View
from mlf.features.tokens import Tokens, look_up, numbered, summed_rows
from mlf.features.weighting import Weighting, document_frequencies

_WORDS = 48
_HALF_WEIGHT_POSITION = 10
_PAIR_WEIGHT = 0.6
_MARK_WEIGHT = 0.6
_MARK_CHARACTERS = 200
_MARK = re.compile(r"[^\w\s]")
_ASCII_NON_MARKS = bytes(code for code in range(128) if not _MARK.match(chr(code)))
_LEAST_DOCUMENTS = 2


@dataclass(frozen=True, eq=False)
class Opening(View, kind="opening"):
    """The columns are `words`, then `pairs`, then `marks`."""

    words: tuple[str, ...]
    # Ascending; each is first · len(words) + second.
    pairs: Ints
    marks: tuple[str, ...]
    weighting: Weighting

    @classmethod
    def fit(cls, batch: Batch) -> tuple["Opening", Sparse]:
        head, marks = _Head(batch.tokens), _marks(batch)
        by_word = head.squares(head.ids, len(batch.tokens.words))
        words = _common(by_word)
        renumbered = np.full(len(batch.tokens.words), -1)
        renumbered[words] = np.arange(len(words))

        keys = head.pair_keys(renumbered[head.ids], len(words))
        distinct, columns = np.unique(keys, return_inverse=True)
        by_pair = head.squares(np.where(keys >= 0, columns, -1), len(distinct))
        pairs, kept_marks = _common(by_pair), _common(marks.counts)

        values = _values(by_word[:, words], by_pair[:, pairs], marks.counts[:, kept_marks])
        view = cls(
            tuple(batch.tokens.words[n] for n in words.tolist()),
            distinct[pairs],
            tuple(marks.words[n] for n in kept_marks),
            Weighting.tfidf(values, sublinear=False),
        )
        return view, view.weighting.apply(values)

    def transform(self, batch: Batch) -> Sparse:
        head = _Head(batch.tokens)
        words = look_up(batch.tokens.words, self._word_columns)[head.ids]
        keys = head.pair_keys(words, len(self.words))
        pairs, ascending = np.empty_like(keys), np.argsort(keys)
        pairs[ascending] = np.searchsorted(self.pairs, keys[ascending])  # Kinder to the cache.
        pairs[(keys < 0) | (self._pairs_and_end[pairs] != keys)] = -1
        values = _values(
            head.squares(words, len(self.words)),
            head.squares(pairs, len(self.pairs)),
            _marks(batch).counts_in(numbered(self.marks)),
        )
        return self.weighting.apply(values)

    def column_names(self) -> Sequence[str]:
        pairs = (divmod(key, len(self.words)) for key in self.pairs.tolist())
        return [*self.words, *(f"{self.words[a]} {self.words[b]}" for a, b in pairs), *self.marks]

    @cached_property
    def _word_columns(self) -> dict[str, int]:
        return numbered(self.words)

    @cached_property
    def _pairs_and_end(self) -> Ints:
        return np.append(self.pairs, -1)


class _Head:
    """The first words of each document, one document after another: N in all."""

    def __init__(self, tokens: Tokens) -> None:
        lengths = np.minimum(np.diff(tokens.starts), _WORDS)
        self.starts = np.concatenate([[0], np.cumsum(lengths)])
        self.positions = np.arange(self.starts[-1]) - np.repeat(self.starts[:-1], lengths)
        self.ids = tokens.ids[np.repeat(tokens.starts[:-1], lengths) + self.positions]

    def pair_keys(self, words: Ints, n_words: int) -> Ints:
        """Return (N,): the key of each word and the next, or -1 if one is unknown or absent."""
        following = np.where(np.roll(self.positions, -1) > 0, np.roll(words, -1), -1)
        keys = words.astype(np.int64) * n_words + following
        return np.where((words >= 0) & (following >= 0), keys, -1)

    def squares(self, columns: Ints, n_columns: int) -> Sparse:
        return summed_rows(self._squared_weights, columns, self.starts, n_columns)

    @cached_property
    def _squared_weights(self) -> Floats:
        weights = _HALF_WEIGHT_POSITION / (_HALF_WEIGHT_POSITION + np.arange(_WORDS))
        # Multiples of 2⁻¹⁶ add up exactly, in any order.
        return (np.round(weights**2 * 2**16) / 2**16).astype(np.float32)[self.positions]


def _marks(batch: Batch) -> Tokens:
    return Tokens.of(_marks_in(text[:_MARK_CHARACTERS]) for text in batch.texts)


def _marks_in(text: str) -> Sequence[str]:
    if text.isascii():  # Much faster than the pattern.
        return text.encode().translate(None, _ASCII_NON_MARKS).decode()
    # A combining mark, such as a vowel sign, is part of its word.
    return [mark for mark in _MARK.findall(text) if unicodedata.category(mark)[0] != "M"]


def _common(counts: Sparse) -> Ints:
    return np.flatnonzero(document_frequencies(counts) >= _LEAST_DOCUMENTS)


def _values(word_squares: Sparse, pair_squares: Sparse, mark_counts: Sparse) -> Sparse:
    blocks = (
        word_squares.sqrt(),
        _PAIR_WEIGHT * pair_squares.sqrt(),
        _MARK_WEIGHT * mark_counts.sign(),
    )
    return hstack(blocks, format="csr")
