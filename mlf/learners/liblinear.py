"""LIBLINEAR, the reference solver, on the same problems as the native solvers."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.ctypeslib import as_array, as_ctypes

from mlf.arrays import Bools, Floats
from mlf.learners.data import Sample
from mlf.learners.linear import has_both_classes

Solver: TypeAlias = Literal["liblinear", "native"]

SOLVER_HELP = (
    "LIBLINEAR, or mlf's faster solver for the same problem. By default, the config's solver."
)

# LIBLINEAR's options for each loss. -R leaves the bias out of the penalty.
_LOSSES = {"logistic": "-s 0 -R", "hinge": "-s 3", "squared hinge": "-s 1"}
# The dual solvers shuffle with C's rand(), whose state all threads share.
_RAND_LOCK = threading.Lock()


def fit_liblinear(
    sample: Sample,
    truth: Bools,
    class_costs: Floats,
    loss: str,
    tolerance: float,
    *,
    start: Floats | None = None,
    seed: int = 0,
) -> Floats:
    """Return coefficients (D + 1, B) for `truth` (B, M). A label with one class gets zeros.

    `class_costs` (B, 2) holds C for a negative and for a positive document. Only the logistic loss
    takes a `start` (D + 1, B). Rows are scaled to a mean length of 1, so LIBLINEAR's constant
    feature of 1 stands for the mean row length, as in the native solvers.
    """
    from liblinear import liblinear

    length = sample.mean_row_length
    n_features = sample.features.shape[1]
    units = np.append(np.full(n_features, length), 1)
    # All labels share the converted matrix.
    problem = sample.cached(
        "liblinear", lambda: liblinear.problem(truth[0], sample.sparse / length, bias=1)
    ).copy()
    coefficients = np.zeros((n_features + 1, len(truth)))
    for k in np.flatnonzero(has_both_classes(truth)):
        negative, positive = class_costs[k] * length**2
        parameters = liblinear.parameter(
            f"{_LOSSES[loss]} -B 1 -q -e {tolerance} -c {negative} -w1 {positive / negative}"
        )
        problem.y = as_ctypes(np.where(truth[k], 1.0, -1.0))
        if start is not None:
            parameters.init_sol = as_ctypes(start[:, k] * units)
        with nullcontext() if loss == "logistic" else _seeded(liblinear.liblinear, seed):
            model = liblinear.toPyModel(liblinear.liblinear.train(problem, parameters))
        coefficients[:, k] = as_array(model.w, units.shape) / units
    return coefficients


@contextmanager
def _seeded(library: Any, seed: int) -> Iterator[None]:
    with _RAND_LOCK:
        library.srand(seed + 1)  # C's seeds 0 and 1 give the same numbers.
        yield
