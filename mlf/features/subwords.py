"""The `subwords` vectorizer: TF-IDF of the pieces of words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mlf.arrays import Floats, Ints, Sparse
from mlf.errors import DataError
from mlf.features.batch import Batch, Vectorizer
from mlf.features.pieces import CUT, Pieces, Scheme
from mlf.features.rare_words import NO_RARE_WORDS, RARE_WORD, RareWords
from mlf.features.string_table import StringTable
from mlf.features.weighting import Weighting

_MIN_EXPECTED_DOCUMENTS = 3


@dataclass(frozen=True, eq=False)
class Subwords(Vectorizer, kind="subwords"):
    """The columns are `vocabulary`, then the buckets of `rare`."""

    version = 4

    vocabulary: StringTable
    weighting: Weighting
    # The unlabelled documents that the vocabulary and the IDF were also taken from.
    n_unlabelled: int = 0
    scheme: Scheme = "by script"
    rare: RareWords = NO_RARE_WORDS

    @classmethod
    def fit(cls, batch: Batch) -> tuple["Subwords", Sparse]:
        if not batch.tokens.words:
            raise DataError(
                "there is nothing to learn from: every text is empty, or has no words; check with "
                "mlf stats which column is read as the text"
            )
        # MeCab has split the words already. More pieces cost half as much again, and gain little.
        scheme: Scheme = "pairs" if batch.tokenizer.name == "mecab" else "by script"
        pieces = Pieces(batch.tokens.words, scheme)
        vocabulary, rare = pieces.shared(batch)
        counts = pieces.counts(batch, vocabulary, rare)
        weighting = Weighting.tfidf(counts)
        return cls(vocabulary, weighting, 0, scheme, rare), weighting.overwrite(
            counts, batch.executor
        )

    @classmethod
    def fit_with_unlabelled(cls, batch: Batch) -> tuple["Subwords", Sparse]:
        """Fit on the unlabelled documents too, if there are enough."""
        if not batch.has_enough_unlabelled:
            return cls.fit(batch)
        vectorizer, matrix = cls.fit(batch.with_unlabelled)
        vectorizer = replace(vectorizer, n_unlabelled=len(batch.unlabelled))
        return vectorizer, matrix[: len(batch.documents)]

    def transform(self, batch: Batch) -> Sparse:
        counts = Pieces(batch.tokens.words, self.scheme).counts(batch, self.vocabulary, self.rare)
        return self.weighting.overwrite(counts, batch.executor)

    def spare_documents(self, n_fitted: int) -> Ints:
        return self.weighting.frequencies(n_fitted + self.n_unlabelled) - 1

    def whole_words(self, batch: Batch, n_fitted: int) -> tuple[list[str], Floats, Sparse]:
        """Compare the words of training with those of `batch`.

        Return W words, the share (W,) of the `n_fitted` training documents that have each, and
        which of the batch's documents have each (M, W). Words that are rare in both sets together
        are left out: one that a single training document has is not stored, and would look new.
        """
        shares = self.weighting.frequencies(n_fitted) / n_fitted
        before = dict(zip(self.vocabulary.strings, shares.tolist(), strict=False))
        pieces = Pieces(batch.tokens.words, self.scheme)
        all_pieces = dict.fromkeys([*pieces.distinct().strings, *before])
        words = [word for word in all_pieces if not word.endswith(CUT)]
        present = pieces.counts(batch, StringTable.of(words)).sign()
        known = np.array([before.get(word, 0) for word in words])
        pooled = (known * n_fitted + present.getnnz(axis=0)) / (n_fitted + present.shape[0])
        common = np.flatnonzero(pooled * n_fitted >= _MIN_EXPECTED_DOCUMENTS)
        return [words[n] for n in common.tolist()], known[common], present[:, common]

    def column_names(self) -> Sequence[str]:
        return [*self.vocabulary.strings, *[RARE_WORD] * len(self.rare)]
