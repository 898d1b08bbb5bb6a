"""Another model's scores as a view, so that they can be a base model."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_matrix, hstack

from mlf.arrays import Floats, Sparse
from mlf.data.label_space import LabelSpace
from mlf.errors import ConfigError, DataError
from mlf.features.batch import Batch, View
from mlf.features.tokens import numbered

log = logging.getLogger(__name__)

OUTSIDE = "scores:"

_LEAST_PROBABILITY = 1e-4


@dataclass(frozen=True, eq=False)
class OutsideScores(View, kind="outside-scores"):
    """(M, K + 1): each label's score above `floor`, and then `floor`, at which an unlisted one is.

    Scores are brought to an SVM's scale: a probability to a quarter of its log-odds, and any other
    by `scale`, which leaves 0 where it is.
    """

    name: str
    labels: LabelSpace
    are_probabilities: bool
    scale: float
    floor: float

    @classmethod
    def fit(cls, batch: Batch, name: str, labels: LabelSpace) -> tuple["OutsideScores", Sparse]:
        rows = _rows_of(batch, name)
        listed = {label for row in rows for label in row}
        unknown = sorted(label for label in listed if labels.meaning(label) is None)
        if len(unknown) == len(listed):
            example = f", such as {unknown[0]!r}," if unknown else ""
            raise DataError(f"no label of the scores {name}{example} is a training label")
        if unknown:
            log.warning(
                "the scores %s have %d label(s) that training lacks, such as %r, which are ignored",
                *(name, len(unknown), unknown[0]),
            )
        values = np.array([score for row in rows for score in row.values()])
        if values.min() >= 0 and values.max() <= 1:
            view = cls(name, labels, True, 0.25, float(0.25 * _log_odds(np.zeros(1))[0]))
        else:
            scale = 1 / (float(np.percentile(np.abs(values), 75)) or 1)
            view = cls(name, labels, False, scale, min(-1.0, scale * float(values.min())))
        return view, view.transform(batch)

    def transform(self, batch: Batch) -> Sparse:
        rows = _rows_of(batch, self.name)
        columns = np.array([self._column(label) for row in rows for label in row], int)
        values = np.array([score for row in rows for score in row.values()], float)
        if self.are_probabilities and len(values) and not 0 <= values.min() <= values.max() <= 1:
            raise DataError(
                f"the scores {self.name} were probabilities in training, and now are not"
            )
        values = self.scale * (_log_odds(values) if self.are_probabilities else values)
        owners, used = np.repeat(np.arange(len(rows)), list(map(len, rows))), columns >= 0
        entries = (values - self.floor)[used], (owners[used], columns[used])
        above = csr_matrix(entries, shape=(len(rows), len(self.labels)))
        return hstack([above, np.full((len(rows), 1), self.floor)], "csr", np.float32)

    def column_names(self) -> Sequence[str]:
        return [*self.labels.ids, "floor"]

    def _column(self, label: str) -> int:
        if label not in self._columns:
            meant = (self.labels.meaning(label) or [()])[0]
            self._columns[label] = meant[0] if len(meant) == 1 else -1
        return self._columns[label]

    @cached_property
    def _columns(self) -> dict[str, int]:
        return numbered(self.labels.ids)


def _rows_of(batch: Batch, name: str) -> list[Mapping[str, float]]:
    try:
        return [(document.scores or {})[name] for document in batch.documents]
    except KeyError:
        raise ConfigError(f"this model needs the scores of {name}: --scores {name}=FILE") from None


def _log_odds(probabilities: Floats) -> Floats:
    kept = probabilities.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
    return np.log(kept / (1 - kept))
