"""Every view, by the name that a learner's `view` uses. Its options say so in `options.py`."""

from collections.abc import Callable
from typing import NamedTuple

from mlf.arrays import Matrix
from mlf.data.label_space import LabelSpace
from mlf.errors import ConfigError
from mlf.features.batch import Batch, Content, View
from mlf.features.encoder.view import Encoder
from mlf.features.fields import Fields
from mlf.features.matches import NameMatches
from mlf.features.names import LabelDescriptions, LabelNames
from mlf.features.numeric import Numeric
from mlf.features.opening import Opening
from mlf.features.options import FeatureOptions
from mlf.features.subwords import Subwords
from mlf.features.terms import Terms

_WORDS: tuple[Content, ...] = ("text", "word counts")


class ViewKind(NamedTuple):
    # Returns the view, fitted on the training documents, and their matrix. None for a view that
    # is made from the encoder's, in `training/training_set.py`.
    fit: Callable[[Batch, FeatureOptions, LabelSpace], tuple[View, Matrix]] | None
    contents: tuple[Content, ...]
    is_offered: Callable[[Batch, FeatureOptions, LabelSpace], object] = lambda *_: True
    # Whether it compares documents with labels, and so fills columns instead of feeding a learner.
    reads_labels: bool = False
    # Whether it keeps its own work in the cache, piece by piece.
    caches_itself: bool = False
    # The view whose matrix it shares.
    matrix_of: str | None = None


def _fit_terms(batch: Batch, options: FeatureOptions, _: LabelSpace) -> tuple[View, Matrix]:
    return (Terms if batch.content in _WORDS else Numeric).fit(batch, options)


VIEWS = {
    "terms": ViewKind(_fit_terms, (*_WORDS, "numeric features")),
    "subwords": ViewKind(lambda batch, *_: Subwords.fit(batch), _WORDS),
    "names": ViewKind(
        lambda batch, _, labels: LabelNames.fit(batch, labels), _WORDS, reads_labels=True
    ),
    "matches": ViewKind(
        lambda batch, options, labels: NameMatches.fit(batch, labels, options.language),
        _WORDS,
        lambda _, __, labels: any(labels.names) or any(labels.synonyms),
        reads_labels=True,
    ),
    "descriptions": ViewKind(
        lambda batch, _, labels: LabelDescriptions.fit(batch, labels),
        _WORDS,
        lambda _, __, labels: any(labels.synonyms) or any(labels.descriptions),
        reads_labels=True,
    ),
    "opening": ViewKind(lambda batch, *_: Opening.fit(batch), ("text",)),
    "scaled": ViewKind(lambda batch, *_: Numeric.fit(batch, None), ("numeric features",)),
    "fields": ViewKind(
        lambda batch, *_: Fields.fit(batch),
        (*_WORDS, "numeric features"),
        lambda batch, *_: any(batch.fields),
    ),
    "encoder": ViewKind(
        lambda batch, options, _: Encoder.fit(batch, options),
        ("text",),
        lambda _, options, __: options.has_encoder,
        caches_itself=True,
    ),
    "likeness": ViewKind(
        None,
        ("text",),
        lambda _, options, __: options.has_encoder,
        reads_labels=True,
        matrix_of="encoder",
    ),
    "tuned": ViewKind(
        None, ("text",), lambda _, options, __: options.effort == "max", reads_labels=True
    ),
}


def available_views(batch: Batch, options: FeatureOptions, labels: LabelSpace) -> list[str]:
    if options.has_encoder and batch.content != "text":
        hint = "; for Reuters, train on NLTK's archive reuters.zip" * (batch.content in _WORDS)
        raise ConfigError(
            f"the encoder needs running text, and these documents are {batch.content}{hint}"
        )
    return [
        name
        for name, kind in VIEWS.items()
        if batch.content in kind.contents and kind.is_offered(batch, options, labels)
    ]
