"""The `tuned` column: the log-odds of an encoder that is tuned on the labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from mlf.arrays import Floats
from mlf.columns.base import Column, FittedColumn, Training
from mlf.data.candidates import Candidates
from mlf.data.label_space import LabelSpace
from mlf.errors import MissingExtraError
from mlf.features.batch import Batch
from mlf.features.encoder.view import Encoder
from mlf.parts import require


@dataclass(frozen=True, eq=False)
class TunedEncoder(Column, kind="tuned-encoder"):
    """A label's log-odds are vector @ weights (K, H) + biases (K,)."""

    name = "tuned"
    view = "encoder"

    encoder: Encoder
    weights: Floats
    biases: Floats
    # How it was tuned, for the run's record: JSON values.
    details: Mapping[str, Any]

    def __post_init__(self) -> None:
        require(self.biases.shape == self.weights.shape[:1], "weights and biases do not match")

    @classmethod
    def is_offered(cls, data: Training) -> bool:
        if data.options.effort == "max" and not find_spec("torch"):
            raise MissingExtraError("--effort max", "finetune")
        return data.options.effort == "max" and bool(data.truth.yes.nnz)

    @classmethod
    def fit(cls, data: Training) -> FittedColumn:
        from mlf.columns.tuned.fitting import fine_tune

        return fine_tune(data)

    def read(self, batch: Batch) -> Floats:
        return self.encoder.vectors(batch.texts, batch.workers, "Encoding, as tuned")

    def values(self, rows: Floats, labels: LabelSpace, candidates: Candidates) -> Sequence[Floats]:
        biases = self.biases if candidates.labels is None else self.biases[candidates.labels]
        return [candidates.products(rows, self.weights) + biases]
