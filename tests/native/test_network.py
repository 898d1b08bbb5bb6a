import numpy as np
import pytest
from scipy.optimize import approx_fprime

from mlf.native import _kernels
from mlf.native.network import BATCH, descend


def problem(n_inputs, n_hidden):
    rng = np.random.default_rng(0)
    inputs, truth = rng.normal(size=(500, n_inputs)), rng.random(500) < 0.3
    standard = rng.normal(size=n_inputs), rng.random(n_inputs)
    start = rng.normal(size=(n_hidden + 1, n_inputs + 1)) / 4, rng.normal(size=n_hidden)
    return inputs, truth, rng.integers(500, size=(8, BATCH)), standard, start


@pytest.mark.parametrize(("n_inputs", "n_hidden"), [(3, 0), (5, 4), (32, 3)])
def test_it_is_adam_on_the_numerical_gradient(n_inputs, n_hidden):
    inputs, truth, batches, (shift, scale), start = given = problem(n_inputs, n_hidden)
    x = np.column_stack([(inputs - shift) * scale, np.ones(len(inputs))])

    def loss(flat, rows):
        weights, output = flat[: start[0].size].reshape(start[0].shape), flat[start[0].size :]
        logits = np.maximum(x[rows] @ weights[:-1].T, 0) @ output + x[rows] @ weights[-1]
        size = flat @ flat - weights[-1, -1] ** 2
        return np.mean(np.logaddexp(0, logits) - truth[rows] * logits) + 0.1 * size / 2

    flat, mean, square = np.append(*start), 0, 0
    for step, rows in enumerate(batches, start=1):
        gradient = approx_fprime(flat, loss, 1e-8, rows)
        mean, square = 0.9 * mean + 0.1 * gradient, 0.99 * square + 0.01 * gradient**2
        direction = mean / (1 - 0.9**step) / np.sqrt(square / (1 - 0.99**step))
        flat -= 0.05 * (1 - step / len(batches)) * direction
    np.testing.assert_allclose(np.append(*descend(*given, 0.05, 0.1)), flat, atol=1e-4)


def test_every_instruction_set_gives_the_same_bits():
    found = set()
    for most in range(3):
        _kernels.limit_instructions(most)
        found.add(np.append(*descend(*problem(20, 32), 0.05, 0.1)).tobytes())
    assert len(found) == 1
