"""The `likeness` column: an encoder's cosines with the labels' names and descriptions."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import ClassVar

from mlf.arrays import Floats
from mlf.columns.base import Column, FittedColumn, Training
from mlf.columns.names import LabelDescriptions
from mlf.data.candidates import Candidates
from mlf.data.label_space import LabelSpace

_BETWEEN_WORDS = re.compile(r"[_>/|-]+|(?<=[a-z]{2})(?=[A-Z][a-z]{2})")


@dataclass(frozen=True, eq=False)
class LabelVectors(Column):
    """A label that is near every text would tell nothing, so each cosine is less its mean."""

    reads_names = True

    # By output: the labels' vectors (K, H).
    vectors: Mapping[str, Floats]
    # (H,): the mean of the training documents' vectors.
    centre: Floats

    @property
    def outputs(self) -> Sequence[str]:
        return list(self.vectors)

    def values(self, rows: Floats, labels: LabelSpace, candidates: Candidates) -> Sequence[Floats]:
        centred = rows - self.centre
        return [candidates.products(centred, own) for own in self.vectors.values()]


@dataclass(frozen=True, eq=False)
class Likeness(LabelVectors, kind="likeness"):
    name = "likeness"
    view = "encoder"
    shortlist_weights: ClassVar = {"name_likeness": 0.7, "description_likeness": 0.3}

    @classmethod
    def is_offered(cls, data: Training) -> bool:
        return data.options.has_encoder

    @classmethod
    def fit(cls, data: Training) -> FittedColumn:
        assert data.matrix
        return FittedColumn(cls(label_vectors(data), data.matrix.value.mean(axis=0)))


def label_vectors(data: Training) -> dict[str, Floats]:
    """Encode the names, and then all that a vocabulary says of each label."""
    labels = data.labels
    pairs = zip_longest(labels.ids, labels.names)
    names = [name or " ".join(_BETWEEN_WORDS.sub(" ", id).split()) for id, name in pairs]
    texts = {"name_likeness": names}
    if LabelDescriptions.is_offered(data):
        parts = zip_longest(names, labels.synonyms, labels.descriptions)
        whole = [". ".join(filter(None, own)).replace("\n", ", ") for own in parts]
        texts["description_likeness"] = whole
    return {
        output: data.view.vectors(own, data.batch.workers, "Encoding the labels")
        for output, own in texts.items()
    }
