"""The `subwords` view: the pieces of words, in TF-IDF."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mlf.arrays import Floats, Ints, Sparse
from mlf.errors import DataError
from mlf.features.batch import Batch, View
from mlf.features.pieces import CUT, Pieces, Scheme
from mlf.features.string_table import StringTable
from mlf.features.weighting import Weighting


@dataclass(frozen=True, eq=False)
class Subwords(View, kind="subwords"):
    version = 3

    vocabulary: StringTable
    weighting: Weighting
    # The unlabelled documents that the vocabulary and the IDF were also taken from.
    n_unlabelled: int = 0
    scheme: Scheme = "by script"

    @classmethod
    def migrate(cls, fields: dict[str, Any], version: int) -> dict[str, Any]:
        if version < 2:
            fields["vocabulary"] = StringTable.of(fields["vocabulary"])
        return {"scheme": "pairs", **fields}

    @classmethod
    def fit(cls, batch: Batch) -> tuple["Subwords", Sparse]:
        if not batch.tokens.words:
            raise DataError("there is nothing to learn from: every text is empty, or has no words")
        # MeCab has found the words. More pieces of those cost half as much again, for little.
        scheme: Scheme = "pairs" if batch.tokenizer.name == "mecab" else "by script"
        pieces = Pieces(batch.tokens.words, scheme)
        vocabulary = pieces.distinct()
        counts = pieces.counts(batch, vocabulary)
        weighting = Weighting.tfidf(counts)
        return cls(vocabulary, weighting, 0, scheme), weighting.overwrite(counts, batch.workers)

    @classmethod
    def fit_with_pool(cls, batch: Batch) -> tuple["Subwords", Sparse]:
        view, matrix = cls.fit(batch.with_pool)
        return replace(view, n_unlabelled=len(batch.unlabelled)), matrix[: len(batch.documents)]

    def transform(self, batch: Batch) -> Sparse:
        counts = Pieces(batch.tokens.words, self.scheme).counts(batch, self.vocabulary)
        return self.weighting.overwrite(counts, batch.workers)

    def spare_documents(self, n_fitted: int) -> Ints:
        return self.weighting.frequencies(n_fitted + self.n_unlabelled) - 1

    def whole_words(self, batch: Batch, n_fitted: int) -> tuple[list[str], Floats, Sparse]:
        """Return the W words of training or of `batch`, the share (W,) of the fitted documents
        that have each, which the IDF tells, and which of the batch's documents do, (M, W).
        """
        shares = self.weighting.frequencies(n_fitted) / n_fitted
        before = dict(zip(self.column_names(), shares.tolist(), strict=True))
        pieces = Pieces(batch.tokens.words, self.scheme)
        every = dict.fromkeys([*pieces.distinct().strings, *before])
        words = [word for word in every if not word.endswith(CUT)]
        present = pieces.counts(batch, StringTable.of(words)).sign()
        return words, np.array([before.get(word, 0) for word in words]), present

    def column_names(self) -> Sequence[str]:
        return self.vocabulary.strings
