"""The `terms` vectorizer, as in the papers: runs of letters, without stop and rare words."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, compress

import numpy as np

from mlf.arrays import Sparse
from mlf.errors import ConfigError, DataError
from mlf.features.batch import Batch, Vectorizer
from mlf.features.languages import stemmer_name, stemming, stop_list
from mlf.features.options import FeatureOptions
from mlf.features.rare_words import NO_RARE_WORDS, RARE_WORD, RareWords
from mlf.features.string_table import hashes_of
from mlf.features.tokens import Tokens, look_up, numbered, summed_rows
from mlf.features.weighting import Weighting, document_frequencies

_NOT_DIGITS = re.compile(r"\D+")


@dataclass(frozen=True, eq=False)
class Terms(Vectorizer, kind="terms"):
    """The columns are `vocabulary`, then the buckets of `rare`."""

    version = 2

    stop_words: tuple[str, ...]
    stemmer: str
    ngrams: int
    vocabulary: tuple[str, ...]
    weighting: Weighting
    rare: RareWords = NO_RARE_WORDS

    @classmethod
    def fit(cls, batch: Batch, options: FeatureOptions) -> tuple["Terms", Sparse]:
        if options.ngrams > 1 and batch.content != "text":
            raise ConfigError(
                "--ngrams needs full text, but these documents are word counts; leave it out or, "
                "for Reuters, train on NLTK's archive reuters.zip"
            )
        stop_words = stop_list(options.stop_words, options.language)
        stemmer = stemmer_name(options.stemmer, options.language)
        terms, counts = _count_terms(batch.tokens, stop_words, stemmer, options.ngrams)
        is_frequent = document_frequencies(counts) >= options.min_df
        if not is_frequent.any():
            raise DataError(_why_no_terms(batch.tokens, terms, options))
        is_shared = (document_frequencies(counts[batch.distinct_rows]) >= 2) | batch.spell_rare
        # In alphabetical order, so that text and its word counts give one matrix.
        vocabulary = tuple(sorted(compress(terms, is_frequent & is_shared)))
        # An n-gram gets no bucket, since n-grams overlap and could be chained into a text.
        words = [term for term in compress(terms, is_frequent & ~is_shared) if " " not in term]
        rare = RareWords.of(hashes_of(words)[0])
        counts = _in_columns(terms, counts, numbered(vocabulary), rare)
        weighting = (
            Weighting.tfidf(counts, options.normalize)
            if options.weighting == "tfidf"
            else Weighting(False, None, options.normalize)
        )
        vectorizer = cls(stop_words, stemmer, options.ngrams, vocabulary, weighting, rare)
        return vectorizer, weighting.apply(counts)

    def transform(self, batch: Batch) -> Sparse:
        terms, counts = _count_terms(batch.tokens, self.stop_words, self.stemmer, self.ngrams)
        return self.weighting.apply(_in_columns(terms, counts, self._columns, self.rare))

    def column_names(self) -> Sequence[str]:
        return [*self.vocabulary, *[RARE_WORD] * len(self.rare)]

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


def _in_columns(
    terms: Sequence[str], counts: Sparse, vocabulary: Mapping[str, int], rare: RareWords
) -> Sparse:
    """Turn the counts (M, T) of `terms` into those of the vectorizer's columns."""
    columns = look_up(terms, vocabulary)
    unknown = [n for n in np.flatnonzero(columns < 0).tolist() if " " not in terms[n]]
    columns[unknown] = rare.columns(hashes_of([terms[n] for n in unknown])[0], len(vocabulary))
    n_columns = len(vocabulary) + len(rare)
    return summed_rows(counts.data, columns[counts.indices], counts.indptr, n_columns)


def _why_no_terms(tokens: Tokens, terms: Sequence[str], options: FeatureOptions) -> str:
    if not tokens.words:
        return (
            "there is nothing to learn from: every text is empty, or has no words; check with mlf "
            "stats which column is read as the text"
        )
    if not terms:
        return "every word is a stop word or a number; try --stop-words none"
    return f"no term is in {options.min_df} or more documents; try --min-df 1"
