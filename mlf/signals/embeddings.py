"""The embeddings that the encoder's signals share: of the labels, and of a sample of texts."""

import re
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from mlf.arrays import Floats
from mlf.features.encoder.spans import Packed, Spanned, unit
from mlf.features.encoder.vectorizer import Encoded
from mlf.signals.base import Training

_BETWEEN_WORDS = re.compile(r"[_>/|-]+|(?<=[a-z]{2})(?=[A-Z][a-z]{2})")
_MIN_TEXTS, _MAX_TEXTS, _MAX_PAIRS = 20, 2000, 2_000_000
_MIN_DEVIATION, _MIN_VARIANCE = 0.01, 0.01


class EncodedLabels(NamedTuple):
    names: Encoded
    # Of each label's name, synonyms and description together, if the vocabulary has any.
    descriptions: Encoded | None

    @property
    def vectors(self) -> Floats:
        """(K, H): the normalised sum of both, to be compared with spans."""
        return unit(_like_spans(self.names) + _like_spans(self.descriptions or self.names))


class TextSample(NamedTuple):
    """N training and unlabelled texts. If there are too few, the first N names stand in."""

    vectors: Floats
    spans: Spanned
    are_names: bool

    def centring_weight(self, n_labels: int) -> float:
        """Return how much of a label's mean similarity to the sample is subtracted from its scores.

        With few texts for each label, a high mean shows the sample's subject, and not that the name
        is close to every text.
        """
        return len(self.vectors) / (len(self.vectors) + n_labels)

    def deviation(self, similarity: Floats) -> float:
        """Return one standard deviation for all of (N, K). One for each label damps common ones."""
        if self.are_names and len(similarity) > 2:  # A name's similarity to itself is not typical.
            similarity = np.ma.array(similarity, mask=np.eye(*similarity.shape) > 0)
        return max(_MIN_DEVIATION, float(similarity.var(axis=0).mean()) ** 0.5)


class Standardizer(NamedTuple):
    """(vector − centre) · scale has a mean of 0 and a mean squared length of 1.

    Encoders differ widely in how far apart their vectors lie. After this, one learning rate and one
    prior suit them all.
    """

    centre: Floats
    scale: float

    @classmethod
    def fit(cls, vectors: Floats) -> "Standardizer":
        variance = float(vectors.var(axis=0).sum())
        return cls(vectors.mean(axis=0), max(_MIN_VARIANCE, variance) ** -0.5)

    def folded_into(self, weights: Floats, biases: Floats) -> tuple[Floats, Floats]:
        """Turn a linear model of standardized vectors into one of the vectors themselves."""
        weights = self.scale * weights
        return weights, biases - weights @ self.centre


def encoded_labels(data: Training) -> EncodedLabels:
    """Encode the labels' names and descriptions, once for all signals."""

    def encode() -> EncodedLabels:
        labels, executor = data.labels, data.batch.executor
        pairs = zip_longest(labels.ids, labels.names)
        names = [name or " ".join(_BETWEEN_WORDS.sub(" ", id).split()) for id, name in pairs]
        descriptions = None
        if any(labels.synonyms) or any(labels.descriptions):
            parts = zip_longest(names, labels.synonyms, labels.descriptions)
            whole = [". ".join(filter(None, texts)).replace("\n", ", ") for texts in parts]
            descriptions = data.view.encode(whole, executor, "Encoding the labels' descriptions")
        return EncodedLabels(data.view.encode(names, executor, "Encoding the labels"), descriptions)

    return data.batch.once((EncodedLabels, data.labels), encode)


def text_sample(data: Training) -> TextSample:
    """Draw the sample. Training texts come first, since they are encoded already."""

    def sample() -> TextSample:
        batch, rng = data.batch, np.random.default_rng(data.seed)
        size = int(np.clip(_MAX_PAIRS // len(data.labels), 5 * _MIN_TEXTS, _MAX_TEXTS))
        if len(batch.documents) + len(batch.unlabelled) < _MIN_TEXTS:
            names = encoded_labels(data).names
            return TextSample(names.vectors[:size], names.spans[:size], are_names=True)
        labelled, rows = data.view.read(batch), rng.permutation(len(batch.documents))[:size]
        others = np.sort(rng.permutation(len(batch.unlabelled))[: size - len(rows)])
        texts = [batch.unlabelled[row].text or "" for row in others]
        more = data.view.encode(texts, batch.executor, "Encoding the unlabelled documents")
        vectors = np.concatenate([labelled.vectors[rows], more.vectors])
        return TextSample(
            vectors, np.concatenate([labelled.spans[rows], more.spans]), are_names=False
        )

    return data.batch.once((TextSample, data.labels), sample)


def common_component(vectors: Floats) -> Floats:
    """Return (H,): what labels share, such as "diseases". It is their mean, shrunk if few."""
    return vectors.sum(axis=0) / (len(vectors) + 4)


def _like_spans(encoded: Encoded) -> Floats:
    """Return the vectors, or the mean spans if a projection has given the vectors another size."""
    if encoded.vectors.shape[1] == encoded.spans[0].shape[1]:
        return encoded.vectors
    texts = Packed.of(encoded.spans)
    return unit(texts.means(texts.spans))
