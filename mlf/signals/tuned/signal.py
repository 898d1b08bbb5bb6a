"""The `tuned` signal: the log-odds of an encoder that is fine-tuned on the labels."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from mlf.arrays import Floats
from mlf.data.candidates import Candidates
from mlf.data.label_space import LabelSpace
from mlf.data.parts import require
from mlf.errors import MissingExtraError
from mlf.features.batch import Batch
from mlf.features.encoder.vectorizer import Encoder
from mlf.signals.base import FittedSignal, Signal, Training


@dataclass(frozen=True, eq=False)
class TunedEncoder(Signal, kind="tuned-encoder"):
    """log-odds = the text's vector (H,) · weights[k] + biases[k]."""

    name = "tuned"
    view = "encoder"

    encoder: Encoder
    # (K, H) and (K,).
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
    def fit(cls, data: Training) -> FittedSignal:
        # Busy-waiting threads take cores from working ones. OpenMP reads this as PyTorch loads.
        os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
        from mlf.signals.tuned.fitting import fine_tune

        return fine_tune(data, cls)

    def read(self, batch: Batch) -> Any:
        return self.encoder.transform(batch)

    def values(self, rows: Any, labels: LabelSpace, candidates: Candidates) -> Sequence[Floats]:
        biases = self.biases if candidates.labels is None else self.biases[candidates.labels]
        return [candidates.products(rows, self.weights) + biases]
