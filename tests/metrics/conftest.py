import numpy as np
import pytest


@pytest.fixture(params=[0, 1, 2])
def problem(request):
    """Truth and scores, with empty documents, a label never true and one never predicted."""
    rng = np.random.default_rng(request.param)
    truth = rng.random((60, 7)) < [0.5, 0.3, 0.2, 0.1, 0.05, 0.1, 0]
    scores = truth - 0.8 + 0.6 * rng.normal(size=truth.shape)
    scores[:, 5] -= 10
    return truth, scores
