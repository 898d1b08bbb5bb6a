"""Every view, by the name that a learner's `view` uses. Its options say so in `options.py`."""

from collections.abc import Callable
from typing import Any, NamedTuple

from mlf.arrays import Matrix
from mlf.data.label_space import LabelSpace
from mlf.errors import ConfigError
from mlf.features.batch import Batch, Content, View
from mlf.features.encoder.columns import Likeness
from mlf.features.encoder.view import Encoder
from mlf.features.fields import Fields
from mlf.features.matches import NameMatches
from mlf.features.names import LabelDescriptions, LabelNames
from mlf.features.numeric import Numeric
from mlf.features.opening import Opening
from mlf.features.options import FeatureOptions
from mlf.features.outside import OUTSIDE, OutsideScores
from mlf.features.subwords import Subwords
from mlf.features.terms import Terms
from mlf.features.topics import LEAST_POOL, Seeds, Topics

_WORDS: tuple[Content, ...] = ("text", "word counts")


class ViewKind(NamedTuple):
    # Returns the view, fitted on the training documents, and their matrix. None for a view that
    # is `made_from` another.
    fit: Callable[[Batch, FeatureOptions, LabelSpace], tuple[View, Matrix]] | None
    contents: tuple[Content, ...]
    is_offered: Callable[[Batch, FeatureOptions, LabelSpace], object] = lambda *_: True
    # Whether it compares documents with labels, and so fills columns instead of feeding a learner.
    reads_labels: bool = False
    # Whether it keeps its own work in the cache, piece by piece.
    caches_itself: bool = False
    made_from: str | None = None
    # Given that view and its matrix, returns one that shares the matrix.
    derive: Callable[[Any, Matrix, Batch, LabelSpace], View] | None = None


class _Views(dict[str, ViewKind]):
    def __missing__(self, name: str) -> ViewKind:
        """Each outside model's scores are a view, with the name that the user gave."""
        if not name.startswith(OUTSIDE):
            raise KeyError(name)
        return ViewKind(
            lambda batch, _, labels: OutsideScores.fit(batch, name.removeprefix(OUTSIDE), labels),
            (*_WORDS, "numeric features"),
            caches_itself=True,
        )


def _has_pool(batch: Batch, *_: object) -> bool:
    return len(batch.unlabelled) >= LEAST_POOL


def _fit_terms(batch: Batch, options: FeatureOptions, _: LabelSpace) -> tuple[View, Matrix]:
    return (Terms if batch.content in _WORDS else Numeric).fit(batch, options)


def _fit_subwords(batch: Batch, *_: object) -> tuple[View, Matrix]:
    return Subwords.fit_with_pool(batch) if _has_pool(batch) else Subwords.fit(batch)


_KINDS = {
    "terms": ViewKind(_fit_terms, (*_WORDS, "numeric features")),
    "subwords": ViewKind(_fit_subwords, _WORDS),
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
        made_from="encoder",
        derive=Likeness.fit,
    ),
    "tuned": ViewKind(
        None,
        ("text",),
        lambda _, options, __: options.effort == "max",
        reads_labels=True,
        made_from="encoder",
    ),
    "topics": ViewKind(lambda batch, *_: Topics.fit(batch), _WORDS, _has_pool),
    "seeds": ViewKind(
        None, _WORDS, _has_pool, reads_labels=True, made_from="topics", derive=Seeds.fit
    ),
}
VIEWS = _Views(_KINDS)


def available_views(batch: Batch, options: FeatureOptions, labels: LabelSpace) -> list[str]:
    if options.has_encoder and batch.content != "text":
        hint = "; for Reuters, train on NLTK's archive reuters.zip" * (batch.content in _WORDS)
        raise ConfigError(
            f"the encoder needs running text, and these documents are {batch.content}{hint}"
        )
    offered = [
        name
        for name, kind in VIEWS.items()
        if batch.content in kind.contents and kind.is_offered(batch, options, labels)
    ]
    return [*offered, *(OUTSIDE + name for name in batch.documents[0].scores or ())]
