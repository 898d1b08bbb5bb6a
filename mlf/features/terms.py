"""The `terms` view, which is the papers': runs of letters, without stop words and rare words."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from mlf.arrays import Sparse
from mlf.errors import ConfigError, DataError
from mlf.features.batch import Batch, View
from mlf.features.languages import stemmer_name, stemming, stop_list
from mlf.features.options import FeatureOptions
from mlf.features.tokens import Tokens, numbered
from mlf.features.weighting import Weighting, document_frequencies

_NOT_DIGITS = re.compile(r"\D+")


@dataclass(frozen=True, eq=False)
class Terms(View, kind="terms"):
    stop_words: tuple[str, ...]
    stemmer: str
    ngrams: int
    vocabulary: tuple[str, ...]
    weighting: Weighting

    @classmethod
    def fit(cls, batch: Batch, options: FeatureOptions) -> tuple["Terms", Sparse]:
        if options.ngrams > 1 and batch.content != "text":
            raise ConfigError(
                "ngrams needs running text, and these documents are word counts; "
                "for Reuters, train on NLTK's archive reuters.zip"
            )
        stop_words = stop_list(options.stop_words, options.language)
        stemmer = stemmer_name(options.stemmer, options.language)
        found, counts = _count_terms(batch.tokens, stop_words, stemmer, options.ngrams)
        common = (document_frequencies(counts) >= options.min_df).nonzero()[0]
        if not len(common):
            raise DataError(_why_no_terms(batch.tokens, found, options))
        # In alphabetical order, so that text and its word counts give one matrix.
        columns = sorted(common.tolist(), key=found.__getitem__)
        counts = counts[:, columns]
        weighting = (
            Weighting.tfidf(counts, options.normalize)
            if options.weighting == "tfidf"
            else Weighting(False, None, options.normalize)
        )
        vocabulary = tuple(found[column] for column in columns)
        view = cls(stop_words, stemmer, options.ngrams, vocabulary, weighting)
        return view, weighting.apply(counts)

    def transform(self, batch: Batch) -> Sparse:
        found, counts = _count_terms(batch.tokens, self.stop_words, self.stemmer, self.ngrams)
        placed = Tokens.of([term] for term in found).counts_in(self._columns)
        return self.weighting.apply(counts @ placed)

    def column_names(self) -> Sequence[str]:
        return self.vocabulary

    @cached_property
    def _columns(self) -> dict[str, int]:
        return numbered(self.vocabulary)


def _count_terms(
    tokens: Tokens, stop_words: Sequence[str], stemmer: str, ngrams: int
) -> tuple[Sequence[str], Sparse]:
    """Return the T terms that occur, and their counts (M, T)."""
    stem, stopped = stemming(stemmer), frozenset(stop_words)
    terms_of_word = [
        [stem(run) for run in _NOT_DIGITS.findall(word) if run not in stopped]
        for word in tokens.words
    ]
    if ngrams == 1:
        terms = Tokens.of(terms_of_word)
        return terms.words, tokens.counts @ terms.counts
    sequences = (list(chain.from_iterable(terms_of_word[n] for n in ids)) for ids in tokens.lists())
    terms = Tokens.of(
        [
            " ".join(run[n : n + size])
            for size in range(1, ngrams + 1)
            for n in range(len(run) - size + 1)
        ]
        for run in sequences
    )
    return terms.words, terms.counts


def _why_no_terms(tokens: Tokens, found: Sequence[str], options: FeatureOptions) -> str:
    if not tokens.words:
        return "there is nothing to learn from: every text is empty, or has no words"
    if not found:
        return "every word is a stop word or a number; try --stop-words none"
    return f"no term is in {options.min_df} or more documents; try --min-df 1"
