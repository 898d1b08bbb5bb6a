"""The stack's network, which has one hidden layer and is fitted by Adam."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mlf.arrays import Bools, Floats, Ints
from mlf.data.parts import Part
from mlf.native.network import BATCH, descend

_MIN_STEPS, _MAX_STEPS = 1000, 4000
_RATE = 0.01
_PENALTY = 10.0  # on ½‖weights‖², beside a log loss that is summed over the rows
_ROWS_FOR_SCALING = 50_000


@dataclass(frozen=True, eq=False)
class Network(Part, kind="network"):
    """logit = relu(x @ hidden + hidden_biases) @ output + x @ direct + bias, for x (…, I)."""

    hidden: Floats
    hidden_biases: Floats
    output: Floats
    direct: Floats
    bias: float

    @classmethod
    def mean(cls, networks: Sequence["Network"]) -> "Network":
        """Return one wide network whose logit is the mean of theirs."""
        return cls(
            np.hstack([network.hidden for network in networks]),
            np.concatenate([network.hidden_biases for network in networks]),
            np.concatenate([network.output for network in networks]) / len(networks),
            np.mean([network.direct for network in networks], axis=0),
            float(np.mean([network.bias for network in networks])),
        )

    def logits(self, inputs: Floats, dtype: type[np.floating[Any]] = np.float64) -> Floats:
        """In float64, the printed digits of a score do not depend on the rest of the batch."""
        hidden, biases, output, direct = (
            x.astype(dtype) for x in (self.hidden, self.hidden_biases, self.output, self.direct)
        )
        rows = inputs.reshape(-1, inputs.shape[-1]).astype(dtype, copy=False)
        units = rows @ hidden
        units += biases
        logits = np.maximum(units, 0, out=units) @ output + rows @ direct + self.bias
        return logits.reshape(inputs.shape[:-1])


def fit_network(
    inputs: Floats, truth: Bools, n_hidden: int, seed: int, rows: Ints | None = None
) -> Network:
    """Fit P(truth | inputs), for `inputs` (N, I) and `truth` (N,), on all rows or on `rows`."""
    rng = np.random.default_rng(seed)
    rows = np.arange(len(inputs)) if rows is None else rows
    is_small = len(rows) <= _ROWS_FOR_SCALING
    sample = inputs.take(rows if is_small else rng.choice(rows, _ROWS_FOR_SCALING), axis=0)
    means = sample.mean(axis=0, dtype=np.float64)
    sample -= means.astype(sample.dtype)
    deviations = np.sqrt(np.einsum("ni,ni->i", sample, sample).astype(float) / len(sample))
    scales = np.divide(1, deviations, out=np.zeros_like(deviations), where=deviations > 1e-5)

    n_inputs = inputs.shape[1] + 1  # with a constant
    n_true = truth[rows].sum()
    weights = rng.normal(size=(n_hidden + 1, n_inputs)) / np.sqrt(n_inputs)
    weights[-1] = 0
    weights[-1, -1] = np.log((n_true + 0.5) / (len(rows) - n_true + 0.5))
    start = weights, rng.normal(size=n_hidden) * 0.05

    n_steps = int(np.clip(3 * len(rows) // BATCH, _MIN_STEPS, _MAX_STEPS))
    batches = rng.choice(rows, (n_steps, BATCH))
    weights, output = descend(
        inputs, truth, batches, (means, scales), start, _RATE, _PENALTY / len(rows)
    )

    # Fold the standardisation of the inputs into the weights.
    slopes = weights[:, :-1] * scales
    biases = weights[:, -1] - slopes @ means
    hidden = np.ascontiguousarray(slopes[:-1].T)
    return Network(hidden, biases[:-1], output.astype(float), slopes[-1], float(biases[-1]))
