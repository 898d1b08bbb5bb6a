"""Solvers of ½‖w‖² + C·Σᵢ vᵢ·log(1 + exp(−yᵢ(w·xᵢ + b))), for each label of a block.

liblinear solves it where every document's weight vᵢ is 1. Its official build takes no weights
and scikit-learn's copy no starting point, so the weighted problem has a Newton method here.
"""

import ctypes
from typing import Any

import numpy as np

from mlf.arrays import Bools, Floats
from mlf.learners.data import Sample
from mlf.learners.linear import column_dots, gradient_of, scores_of, typical_length, varies

TOLERANCE = 0.003

_MOST_NEWTON_STEPS = 50
_MOST_CG_STEPS = 100
_MOST_HALVINGS = 20


def fit_logistic(
    sample: Sample,
    truth: Bools,
    C: float,
    *,
    start: Floats | None = None,
    document_weights: Floats | None = None,
    tolerance: float = TOLERANCE,
) -> Floats:
    """Return coefficients (D + 1, B) for `truth` (B, M) and `document_weights` (B, M).

    A label stops, as in liblinear, when ‖gradient‖ ≤ `tolerance` · the rarer class's share ·
    ‖gradient at zero‖, on rows scaled to a mean length of 1. A label without positives or without
    negatives gets zeros.
    """
    coefficients = np.zeros((sample.features.shape[1] + 1, len(truth)))
    fitted = np.flatnonzero(varies(truth))
    if start is None:
        shares = truth[fitted].mean(axis=1)
        coefficients[-1, fitted] = np.log(shares / (1 - shares))
    else:
        coefficients[:, fitted] = start[:, fitted]
    if document_weights is None:
        for k in fitted:
            coefficients[:, k] = _liblinear(sample, truth[k], C, coefficients[:, k], tolerance)
    else:
        costs = C * document_weights[fitted].T
        coefficients[:, fitted] = _newton(
            sample, truth[fitted].T, costs, coefficients[:, fitted], tolerance
        )
    return coefficients


def _liblinear(sample: Sample, truth: Bools, C: float, start: Floats, tolerance: float) -> Floats:
    """The primal solver draws no random numbers, so it is repeatable in threads."""
    from liblinear.liblinear import liblinear, parameter, problem, toPyModel

    def pointer(array: Floats) -> Any:
        return array.ctypes.data_as(ctypes.POINTER(ctypes.c_double))

    # Only with ±1 is the positive class independent of the documents' order.
    signs, length = np.where(truth, 1.0, -1.0), typical_length(sample)
    shared = sample.remember("liblinear", lambda: problem(signs, sample.sparse / length, bias=1))
    own = shared.copy()
    own.y = pointer(signs)
    scaled_start = start * _units(sample)
    settings = parameter("-s 0 -B 1 -R -q")
    settings.C, settings.eps, settings.init_sol = C * length**2, tolerance, pointer(scaled_start)
    model = toPyModel(liblinear.train(own, settings))
    return np.ctypeslib.as_array(model.w, start.shape) / _units(sample)


def _units(sample: Sample) -> Floats:
    """Return what each coefficient is multiplied by when the rows get a mean length of 1."""
    return np.append(np.full(sample.features.shape[1], typical_length(sample)), 1)


def logistic_gradient(
    sample: Sample, truth: Bools, costs: Floats, coefficients: Floats
) -> tuple[Floats, Floats]:
    """Return the gradient (D + 1, B) and the probabilities; `truth` and `costs` are (M, B)."""
    from scipy.special import expit

    probabilities = expit(scores_of(sample, coefficients))
    gradient = gradient_of(sample, costs * (probabilities - truth))
    gradient[:-1] += coefficients[:-1]
    return gradient, probabilities


def _newton(sample: Sample, truth: Bools, costs: Floats, start: Floats, tolerance: float) -> Floats:
    """Truncated Newton on all labels at once, which shares each pass over the matrix."""
    coefficients, costs = start.copy(), costs.astype(np.float32)
    shares = np.minimum(truth.mean(axis=0), 1 - truth.mean(axis=0))
    units = _units(sample)[:, None]
    at_zero = gradient_of(sample, costs * (0.5 - truth)) / units
    enough = tolerance * shares * np.linalg.norm(at_zero, axis=0)
    active = np.arange(truth.shape[1])
    for _ in range(_MOST_NEWTON_STEPS):
        gradient, p = logistic_gradient(
            sample, truth[:, active], costs[:, active], coefficients[:, active]
        )
        going = np.linalg.norm(gradient / units, axis=0) > enough[active]
        if not going.any():
            break
        active, gradient, p = active[going], gradient[:, going], p[:, going]
        step = _conjugate_gradients(sample, costs[:, active] * p * (1 - p), -gradient)
        lengths = _step_lengths(
            sample, truth[:, active], costs[:, active], coefficients[:, active], step
        )
        coefficients[:, active] += lengths * step
        active = active[lengths > 0]
    return coefficients


def _conjugate_gradients(sample: Sample, curvatures: Floats, right: Floats) -> Floats:
    """Solve (I + Xᵀ·diag(curvatures)·X)·step = `right`, with no I for the bias, to a tenth."""
    tiny = np.finfo(np.float32).tiny
    scales = (_units(sample)[:, None] ** -2).astype(np.float32)
    step, residual = np.zeros(right.shape, np.float32), np.array(right, np.float32, order="C")
    direction = scales * residual
    size = column_dots(residual, direction)
    enough = 0.01 * size
    for _ in range(_MOST_CG_STEPS):
        image = gradient_of(sample, curvatures * scores_of(sample, direction))
        image[:-1] += direction[:-1]
        length = (size > enough) * size / np.maximum(column_dots(direction, image), tiny)
        step += length * direction
        residual -= length * image
        scaled = scales * residual
        size, previous = column_dots(residual, scaled), size
        if (size <= enough).all():
            break
        direction = scaled + (size > enough) * size / np.maximum(previous, tiny) * direction
    return step


def _step_lengths(
    sample: Sample, truth: Bools, costs: Floats, coefficients: Floats, step: Floats
) -> Floats:
    """Halve each label's step until its objective falls; 0 where rounding hides any fall."""
    flips = np.where(truth, -1.0, 1.0)
    errors, changes = flips * scores_of(sample, coefficients), flips * scores_of(sample, step)
    losses = np.logaddexp(0, errors)
    along, squares = column_dots(coefficients[:-1], step[:-1]), column_dots(step[:-1], step[:-1])
    lengths = np.ones(truth.shape[1])
    for _ in range(_MOST_HALVINGS):
        rise = column_dots(costs, np.logaddexp(0, errors + lengths * changes) - losses)
        falls = rise + lengths * along + lengths**2 * squares / 2 < 0
        if falls.all():
            break
        lengths[~falls] /= 2
    return lengths * falls
