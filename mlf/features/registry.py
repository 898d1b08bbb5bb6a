"""Every vectorizer, by the name that a learner's `view` option gives."""

from collections.abc import Callable
from typing import NamedTuple

from mlf.arrays import Matrix
from mlf.errors import ConfigError
from mlf.features.batch import Batch, Content, Vectorizer
from mlf.features.encoder.vectorizer import Encoder
from mlf.features.fields import Fields
from mlf.features.numeric import Numeric
from mlf.features.opening import Opening
from mlf.features.options import FeatureOptions
from mlf.features.subwords import Subwords
from mlf.features.terms import Terms
from mlf.features.topics import Topics

_WORDS: tuple[Content, ...] = ("text", "word counts")


class VectorizerKind(NamedTuple):
    # Returns the fitted vectorizer and the matrix of the training documents.
    fit: Callable[[Batch, FeatureOptions], tuple[Vectorizer, Matrix]]
    contents: tuple[Content, ...]
    # Completes the progress message "Learning from ...".
    about: str
    is_offered: Callable[[Batch, FeatureOptions], object] = lambda *_: True
    # Whether it caches its work itself, chunk by chunk.
    caches_itself: bool = False


def _fit_terms(batch: Batch, options: FeatureOptions) -> tuple[Vectorizer, Matrix]:
    return (Terms if batch.content in _WORDS else Numeric).fit(batch, options)


def _fit_tfidf(batch: Batch, _: FeatureOptions) -> tuple[Vectorizer, Matrix]:
    options = FeatureOptions(stop_words="none", min_df=1, weighting="tfidf", normalize="unit")
    return Terms.fit(batch, options)


VECTORIZERS = {
    "terms": VectorizerKind(_fit_terms, (*_WORDS, "numeric features"), "the documents"),
    "tfidf": VectorizerKind(_fit_tfidf, _WORDS, "the words in TF-IDF"),
    "subwords": VectorizerKind(
        lambda batch, _: Subwords.fit_with_unlabelled(batch), _WORDS, "the words"
    ),
    "opening": VectorizerKind(
        lambda batch, _: Opening.fit(batch), ("text",), "how the texts begin"
    ),
    "scaled": VectorizerKind(
        lambda batch, _: Numeric.fit(batch, None), ("numeric features",), "the numbers"
    ),
    "fields": VectorizerKind(
        lambda batch, _: Fields.fit(batch),
        (*_WORDS, "numeric features"),
        "the other columns",
        lambda batch, _: any(batch.fields),
    ),
    "encoder": VectorizerKind(
        Encoder.fit,
        ("text",),
        "the texts' meaning",
        lambda _, options: options.has_encoder,
        caches_itself=True,
    ),
    "topics": VectorizerKind(
        lambda batch, _: Topics.fit(batch),
        _WORDS,
        "the topics",
        lambda batch, _: batch.has_enough_unlabelled,
    ),
}


def available_vectorizers(batch: Batch, options: FeatureOptions) -> list[str]:
    if options.has_encoder and batch.content != "text":
        reuters = "; for Reuters, train on NLTK's archive reuters.zip"
        hint = reuters if batch.content in _WORDS else ""
        raise ConfigError(
            f"the encoder needs full text, but these documents are {batch.content}; train without "
            f"an encoder{hint}"
        )
    return [
        name
        for name, kind in VECTORIZERS.items()
        if batch.content in kind.contents and kind.is_offered(batch, options)
    ]
