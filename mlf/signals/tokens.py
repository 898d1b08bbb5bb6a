"""The `tokens` signal: a linear model of spans, pooled so that a text's best few spans decide.

    log-odds = log(mean over spans of exp(span · weights[k])) + biases[k]

A label's weights start from its name's vector, and are regularised toward it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mlf.arrays import Bools, Floats, Ints
from mlf.data.candidates import Candidates
from mlf.data.label_space import LabelSpace
from mlf.data.parts import require
from mlf.data.truth import Truth
from mlf.features.batch import Batch
from mlf.features.encoder.spans import Packed, Spanned
from mlf.features.encoder.vectorizer import Encoder
from mlf.signals.base import FittedSignal, Signal, Training
from mlf.signals.embeddings import Standardizer, common_component, encoded_labels, text_sample

_NAME_WEIGHT = 10
_PRIOR_DEVIATION = 5
_RATE, _BIAS_RATE = 0.3, 0.15
_BATCH = 64
_EPOCHS = 3
_MIN_STEPS, _MAX_STEPS = 100, 400
# The commonest are fitted. The rest, which have few documents, keep their names' vectors.
_MAX_FITTED_LABELS = 128


@dataclass(frozen=True, eq=False)
class SpanSignal(Signal):
    """A signal that reads the encoder's spans."""

    view = "encoder"
    is_for_shortlist = True

    encoder: Encoder

    def read(self, batch: Batch) -> Spanned:
        return self.encoder.read(batch).spans


@dataclass(frozen=True, eq=False)
class TokenHead(SpanSignal, kind="token-head"):
    name = "tokens"

    # (K, H) and (K,).
    weights: Floats
    biases: Floats

    def __post_init__(self) -> None:
        require(self.biases.shape == self.weights.shape[:1], "weights and biases do not match")

    @classmethod
    def is_offered(cls, data: Training) -> bool:
        return data.options.has_encoder and bool(data.truth.yes.nnz)

    @classmethod
    def fit(cls, data: Training) -> FittedSignal:
        seen = data.folds[:, None] != np.arange(data.folds.max() + 2)
        scaler, heads = _fit_heads(data, seen)
        *by_fold, whole = (cls(data.view, *scaler.folded_into(*head)) for head in heads)
        return FittedSignal(whole, whole.read(data.batch), by_fold)

    def values(self, rows: Spanned, labels: LabelSpace, candidates: Candidates) -> Sequence[Floats]:
        listed = candidates.listed(len(rows), len(labels))
        values = self.biases[listed]
        for n, ids in enumerate(listed):
            text = Packed.of(rows[n : n + 1])
            values[n] += _log_mean_exp(text, self.weights[ids])[0][0]
        return [values]


def _fit_heads(data: Training, seen: Bools) -> tuple[Standardizer, list[tuple[Floats, Floats]]]:
    """Fit weights (K, H) and biases (K,) for each of F sets of documents, `seen` (M, F).

    They apply to the spans as the returned standardizer changes them.
    """
    names, truth = encoded_labels(data).vectors, data.truth
    scaler = Standardizer.fit(Packed.of(text_sample(data).spans).spans)
    starts = data.reads_names * _NAME_WEIGHT * scaler.scale * (names - common_component(names))
    shares = ((truth.yes.T @ seen.astype(int)) + 0.5) / (seen.sum(axis=0) + 1)
    priors = (np.log(shares / (1 - shares)) - 0.5).T.astype(np.float32)

    fitted = np.argsort(-truth.counts, kind="stable")[:_MAX_FITTED_LABELS]
    spans, rng = data.view.read(data.batch).spans, np.random.default_rng(data.seed)
    solutions = _minimise_loss(
        spans, scaler, truth, seen, fitted, starts[fitted], priors[:, fitted], rng
    )
    heads: list[tuple[Floats, Floats]] = []
    for biases, fitted_weights, fitted_biases in zip(priors, *solutions, strict=True):
        weights = starts.copy()
        weights[fitted], biases[fitted] = fitted_weights, fitted_biases
        heads.append((weights, biases))
    return scaler, heads


def _minimise_loss(
    spans: Spanned,
    scaler: Standardizer,
    truth: Truth,
    seen: Bools,
    labels: Ints,
    starts: Floats,
    priors: Floats,
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """Minimise the log loss of B labels, in F fits side by side. Return (F, B, H) and (F, B)."""
    n_documents, n_fits = seen.shape
    n_steps = int(np.clip(_EPOCHS * n_documents // _BATCH, _MIN_STEPS, _MAX_STEPS))
    order = np.resize(rng.permutation(n_documents), (n_steps, _BATCH))
    starts = np.tile(starts, (n_fits, 1))
    weights, biases = _Adam(starts), _Adam(priors.reshape(-1, 1))
    for step, rows in enumerate(order):
        texts, batch_truth = Packed.of(spans[rows]), truth.take(rows)
        texts.spans[:] = (texts.spans - scaler.centre) * scaler.scale
        listed = np.tile(labels, (len(rows), 1))
        scores, attention = _log_mean_exp(texts, weights.values)
        errors = 0.5 + 0.5 * np.tanh((scores + biases.values.T) / 2)
        errors -= np.tile(batch_truth.are_true(listed), n_fits)
        errors *= np.tile(batch_truth.are_known(listed), n_fits) & seen[rows].repeat(
            len(labels), axis=1
        )
        gradient = (attention * texts.repeated(errors / len(rows))).T @ texts.spans
        gradient += (weights.values - starts) / (_PRIOR_DEVIATION**2 * n_documents)
        weights.step(gradient, _RATE * (1 - step / n_steps))
        biases.step(errors.mean(axis=0)[:, None], _BIAS_RATE * (1 - step / n_steps))
    return weights.values.reshape(*priors.shape, -1), biases.values.reshape(priors.shape)


def _log_mean_exp(texts: Packed, weights: Floats) -> tuple[Floats, Floats]:
    """Return each text's score (N, B), and each span's share of that (ΣS, B)."""
    scores = texts.spans @ weights.T
    peaks = texts.reduced(np.maximum, scores)
    shares = np.exp(np.maximum(scores - texts.repeated(peaks), -30))  # Subnormals are slow.
    totals = texts.reduced(np.add, shares)
    shares /= texts.repeated(totals)
    return peaks + np.log(totals / texts.sizes[:, None].astype(np.float32)), shares


class _Adam:
    """Adam with one step size for each row, so that a row moves along its gradient."""

    def __init__(self, start: Floats) -> None:
        self.values, self._mean = start.copy(), np.zeros_like(start)
        self._square, self._n_steps = np.zeros_like(start[:, :1]), 0

    def step(self, gradient: Floats, rate: float) -> None:
        self._n_steps += 1
        self._mean += 0.1 * (gradient - self._mean)
        self._square += 0.01 * (np.mean(gradient**2, axis=1, keepdims=True) - self._square)
        rate *= (1 - 0.99**self._n_steps) ** 0.5 / (1 - 0.9**self._n_steps)
        self.values -= rate / (np.sqrt(self._square) + 1e-8) * self._mean
