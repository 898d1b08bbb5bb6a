"""Fitting the stack's network by Adam."""

import numpy as np

from mlf.arrays import Bools, Floats
from mlf.model.stacked import Network, sigmoid

_BATCH = 256
_LEAST_STEPS, _MOST_STEPS = 1000, 4000
_RATE = 0.01
_PENALTY = 10.0  # on ½‖weights‖², beside a log loss that is summed over the rows
_ROWS_FOR_SCALING = 50_000


class Parameters:
    """One flat vector, seen as `hidden` (I, H), `output` (H,) and `direct` (I,)."""

    def __init__(self, flat: Floats, n_inputs: int) -> None:
        n_hidden = (len(flat) - n_inputs) // (n_inputs + 1)
        self.flat = flat
        hidden, self.output, self.direct = np.split(
            flat, [n_inputs * n_hidden, len(flat) - n_inputs]
        )
        self.hidden = hidden.reshape(n_inputs, n_hidden)


def log_loss_gradient(at: Parameters, inputs: Floats, truth: Floats, out: Parameters) -> None:
    """Write the gradient of the mean log loss of relu(x @ hidden) @ output + x @ direct."""
    units = np.maximum(inputs @ at.hidden, 0)
    errors = (sigmoid(units @ at.output + inputs @ at.direct) - truth) / len(truth)
    out.output[:] = errors @ units
    out.direct[:] = errors @ inputs
    out.hidden[:] = (inputs * errors[:, None]).T @ np.sign(units) * at.output


def fit_network(inputs: Floats, truth: Bools, n_hidden: int, seed: int) -> Network:
    """Fit P(truth | inputs) on N rows of I inputs."""
    rng = np.random.default_rng(seed)
    some = inputs[rng.integers(len(inputs), size=min(_ROWS_FOR_SCALING, 20 * len(inputs)))]
    means, deviations = some.mean(axis=0, dtype=np.float64), some.std(axis=0, dtype=np.float64)
    scales = np.divide(1, deviations, out=np.zeros_like(deviations), where=deviations > 1e-5)

    n_inputs = inputs.shape[1] + 1  # and a constant
    size = n_inputs * n_hidden + n_hidden + n_inputs
    at, gradient, penalty = (Parameters(np.zeros(size, np.float32), n_inputs) for _ in range(3))
    at.hidden[:] = rng.normal(size=at.hidden.shape) / np.sqrt(n_inputs)
    at.output[:] = rng.normal(size=n_hidden) * 0.05
    at.direct[-1] = np.log((truth.sum() + 0.5) / (len(truth) - truth.sum() + 0.5))
    penalty.flat[:] = _PENALTY / len(inputs)
    penalty.direct[-1] = 0

    n_steps = int(np.clip(3 * len(inputs) // _BATCH, _LEAST_STEPS, _MOST_STEPS))
    batch = np.ones((_BATCH, n_inputs), np.float32)
    shift, scale = means.astype(np.float32), scales.astype(np.float32)
    mean, square = np.zeros(size, np.float32), np.zeros(size, np.float32)
    for step, rows in enumerate(rng.integers(len(inputs), size=(n_steps, _BATCH)), start=1):
        batch[:, :-1] = (inputs.take(rows, axis=0) - shift) * scale
        log_loss_gradient(at, batch, truth[rows].astype(np.float32), gradient)
        gradient.flat += penalty.flat * at.flat
        mean += 0.1 * (gradient.flat - mean)
        square += 0.01 * (gradient.flat**2 - square)
        rate = _RATE * (1 - step / n_steps) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        at.flat -= rate * mean / (np.sqrt(square) + 1e-8)
        if step % 50 == 0:  # A dead unit's numbers decay into subnormals, which are slow.
            for values in (at.flat, mean, square):
                values[np.abs(values) < 1e-15] = 0

    hidden, direct = at.hidden[:-1] * scales[:, None], at.direct[:-1] * scales
    bias = float(at.direct[-1] - means @ direct)
    return Network(hidden, at.hidden[-1] - means @ hidden, at.output.astype(float), direct, bias)
