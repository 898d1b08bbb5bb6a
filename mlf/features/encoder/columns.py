"""The views that set an encoder's vectors against the labels, and so fill columns."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from mlf.arrays import Floats
from mlf.data.candidates import Candidates
from mlf.data.label_space import LabelSpace
from mlf.features.batch import Batch, View
from mlf.features.encoder.view import Encoder
from mlf.parts import require

TUNED_COLUMN = "tuned"

_BETWEEN_WORDS = re.compile(r"[_>/|-]+|(?<=[a-z]{2})(?=[A-Z][a-z]{2})")


@dataclass(frozen=True, eq=False)
class Likeness(View, kind="likeness"):
    """Cosines with each label's name, and with all that a vocabulary says of it.

    A label that is near every text would tell nothing, so each cosine is less its training mean.
    """

    # By column: the labels' vectors (K, H).
    vectors: Mapping[str, Floats]
    # (H,): the mean of the training documents' vectors.
    centre: Floats

    @classmethod
    def fit(cls, encoder: Encoder, documents: Floats, batch: Batch, labels: LabelSpace) -> View:
        pairs = zip_longest(labels.ids, labels.names)
        names = [name or " ".join(_BETWEEN_WORDS.sub(" ", id).split()) for id, name in pairs]
        texts = {"name_likeness": names}
        if any(labels.synonyms) or any(labels.descriptions):
            parts = zip_longest(names, labels.synonyms, labels.descriptions)
            whole = [". ".join(filter(None, own)).replace("\n", ", ") for own in parts]
            texts["description_likeness"] = whole
        vectors = {
            column: encoder.vectors(own, batch.workers, "Encoding the labels")
            for column, own in texts.items()
        }
        return cls(vectors, documents.mean(axis=0))

    def transform(self, batch: Batch) -> Floats:
        raise NotImplementedError("its matrix is the encoder view's")

    def column_names(self) -> Sequence[str]:
        return list(self.vectors)

    def columns_of(self, matrix: Floats, candidates: Candidates) -> dict[str, Floats]:
        centred = matrix - self.centre
        return {name: candidates.products(centred, own) for name, own in self.vectors.items()}


@dataclass(frozen=True, eq=False)
class TunedEncoder(View, kind="tuned-encoder"):
    """A label's log-odds are vector @ weights (K, H) + biases (K,).

    In training, a document's vector is NaN unless the document was held out of the tuning.
    """

    encoder: Encoder
    weights: Floats
    biases: Floats
    # How it was tuned, for the run's record: JSON values.
    details: Mapping[str, Any]

    def __post_init__(self) -> None:
        require(self.biases.shape == self.weights.shape[:1], "weights and biases do not match")

    def transform(self, batch: Batch) -> Floats:
        return self.encoder.vectors(batch.texts, batch.workers, "Encoding, as tuned")

    def column_names(self) -> Sequence[str]:
        return self.encoder.column_names()

    def columns_of(self, matrix: Floats, candidates: Candidates) -> dict[str, Floats]:
        biases = self.biases if candidates.labels is None else self.biases[candidates.labels]
        return {TUNED_COLUMN: candidates.products(matrix, self.weights) + biases}
