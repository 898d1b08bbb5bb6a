"""Fits the stack's combiners: one on all documents, and one without each fold to score that fold.

To bound memory, the networks are fitted on a sample, and the inputs of the other documents are
computed and scored in chunks.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mlf.arrays import Floats, Ints, Mapper, chunks
from mlf.data.held_out import HeldOut
from mlf.ensemble.blend import fit_blend
from mlf.ensemble.combiners import best_first, sigmoid
from mlf.ensemble.label_facts import fit_label_facts
from mlf.ensemble.name_matching import ENCODER_WEIGHTS
from mlf.ensemble.network import Network, fit_network
from mlf.ensemble.stacked import Stacked
from mlf.signals.token_similarity import TokenSimilarity
from mlf.signals.tokens import TokenHead

# A vocabulary's label with no document may be new rather than wrong. So only this share of its
# pairs is used as negatives, which calibrates its probabilities.
_UNUSED_LABEL_SHARE = 0.4
_OFFSET_PRECISION = 10.0  # of the Gaussian prior on each label's offset
# It is divided by the number of true pairs, so a probability of 0.9 takes about 100 of them.
_UNCERTAINTY = 20
# The size of the sample that the networks are fitted on.
_MAX_PAIRS = 1_000_000
# An encoder nearly doubles the inputs, and one network's fit to the rarest labels then depends much
# on its seed. So several are averaged, which costs little beside the encoding.
_NETWORKS_WITH_AN_ENCODER = 5
# The zero-shot sum has the weight of this many true pairs, and this slope in log-odds.
_ZERO_SHOT_PAIRS = 10
_ZERO_SHOT_SLOPE = 1.5


def fit_stacked(
    held_out: HeldOut, n_hidden: int, seed: int, map: Mapper
) -> tuple[Stacked, Ints, Floats]:
    """Return the combiner, and each document's labels and probabilities (M, C), best first.

    A fold's probabilities come from a combiner that has not seen it, as precision bounds require.
    """
    inputs = _Inputs(held_out, seed, map)
    splits = held_out.splits()
    combiners = map(lambda fit: inputs.fit(fit, n_hidden, seed), range(len(splits) + 1))
    labels = held_out.table.labels
    out_of_fold = np.empty(labels.shape, np.float32)
    in_sample = np.empty(labels.shape, np.float32)

    def score(chunk: tuple[int, Ints]) -> None:
        fold, rows = chunk
        values = inputs.of(fold, rows)
        out_of_fold[rows] = _logits(combiners[fold], values)
        in_sample[rows] = _logits(combiners[-1], values)

    map(score, by_chunk := _fold_chunks(held_out, np.arange(len(labels))))
    _fit_offsets(combiners, held_out, in_sample)
    # The signals that only some documents have. They are blended in on whole folds.
    partial = replace(held_out, table=held_out.table.only(held_out.table.covered))
    # In-sample logits would flatter the network beside those signals, which are held out.
    combiner = _with_blends(combiners[-1], partial, out_of_fold)
    ranked = np.empty_like(labels)
    for fold, rows in enumerate(rows for _, rows in splits) if partial.table.columns else by_chunk:
        probabilities = _cross_blended(combiners[fold], partial.take(rows), out_of_fold[rows])
        ranked[rows], out_of_fold[rows] = best_first(labels[rows], probabilities)
    return combiner, ranked, out_of_fold


class _Inputs:
    """The networks' I inputs. A fold's inputs use only the label statistics of the other folds."""

    def __init__(self, held_out: HeldOut, seed: int, map: Mapper) -> None:
        table = held_out.table
        n_rows, width = table.labels.shape
        self._table = table.only([name for name in table.columns if name not in table.covered])
        self._facts = fit_label_facts(held_out)
        self._names = tuple(self._facts[0].with_context(self._table.take(slice(1)), width).columns)

        rng = np.random.default_rng(seed)
        shape = min(n_rows, _MAX_PAIRS // width), width
        self._is_drawn = rng.random(shape, np.float32) < _UNUSED_LABEL_SHARE
        self._rows = np.sort(rng.permutation(n_rows)[: shape[0]])
        self._sample = np.empty((*shape, len(self._names)), np.float32)

        def fill(chunk: tuple[int, Ints]) -> None:
            self._sample[np.searchsorted(self._rows, chunk[1])] = self._compute(*chunk)

        map(fill, _fold_chunks(held_out, self._rows))
        self._labels, self._folds = table.labels[self._rows], held_out.folds[self._rows]
        truth = held_out.truth.take(self._rows)
        self._are_true, self._known = truth.are_true(self._labels), truth.are_known(self._labels)
        typical = self._sample[self._are_true if self._are_true.any() else ~self._are_true]
        self._typical = tuple(typical.mean(0, float).tolist())

    def of(self, fold: int, rows: Ints) -> Floats:
        """Return the inputs (len(rows), C, I) of these documents of one fold."""
        all_are_sampled = len(self._rows) == len(self._table.labels)
        return self._sample[rows] if all_are_sampled else self._compute(fold, rows)

    def fit(self, fold: int, n_hidden: int, seed: int) -> Stacked:
        """Fit a combiner without `fold`. Its offsets are left at 0."""
        facts = self._facts[fold]
        used = self._known & (self._folds != fold)[:, None]
        if facts.are_described:
            used &= self._is_drawn | (facts.counts > 0)[self._labels]
        pairs = self._sample.reshape(-1, len(self._names))
        problem, indices = (pairs, self._are_true.ravel(), n_hidden), np.flatnonzero(used)
        n_networks = _NETWORKS_WITH_AN_ENCODER if TokenHead.name in self._names else 1
        network = Network.mean(
            [fit_network(*problem, seed + n, indices) for n in range(n_networks)]
        )
        if TokenSimilarity.name in self._names:
            weights = _ZERO_SHOT_SLOPE * np.array([ENCODER_WEIGHTS.get(x, 0) for x in self._names])
            logits = (pairs @ weights.astype(np.float32))[used.ravel()]
            network = _with_zero_shot(network, weights, logits, int(self._are_true[used].sum()))
        return Stacked(
            width=self._labels.shape[1],
            facts=facts,
            network=network,
            offsets=np.zeros(len(facts.counts)),
            inputs=self._names,
            typical=self._typical,
            uncertainty=_UNCERTAINTY / max(1, int(facts.counts.sum())),
        )

    def _compute(self, fold: int, rows: Ints) -> Floats:
        table = self._table.take(rows)
        return self._facts[fold].with_context(table, table.labels.shape[1]).stacked(self._names)


def _with_zero_shot(network: Network, weights: Floats, logits: Floats, n_true: int) -> Network:
    """Average the network with the zero-shot sum, so that the first few labels only add to it.

    `logits` (N,) are the pairs' inputs times `weights` (I,). The sum's bias is set so that it
    expects as many true pairs as there are.
    """
    biases = np.linspace(-20, 4, 49)
    expected = [sigmoid(logits[:: 1 + len(logits) // 20_000] + bias).mean() for bias in biases]
    bias = np.interp((n_true + 0.5) / (len(logits) + 1), expected, biases)
    share = n_true / (n_true + _ZERO_SHOT_PAIRS)
    return replace(
        network,
        output=share * network.output,
        direct=share * network.direct + (1 - share) * weights,
        bias=float(share * network.bias + (1 - share) * bias),
    )


def _fold_chunks(held_out: HeldOut, rows: Ints) -> list[tuple[int, Ints]]:
    """Split `rows` into small chunks that each lie in one fold. Return (fold, rows) pairs."""
    folds = held_out.folds[rows]
    by_fold = (rows[folds == fold] for fold in range(held_out.folds.max() + 1))
    return [
        (fold, in_fold[chunk])
        for fold, in_fold in enumerate(by_fold)
        for chunk in chunks(len(in_fold), held_out.table.labels.shape[1])
    ]


def _logits(combiner: Stacked, inputs: Floats) -> Floats:
    cells = inputs.shape[1] * 256  # Small chunks keep the hidden layer in the CPU's cache.
    return np.concatenate(
        [combiner.network.logits(inputs[rows], np.float32) for rows in chunks(len(inputs), cells)]
    )


def _fit_offsets(combiners: Sequence[Stacked], held_out: HeldOut, logits: Floats) -> None:
    """Set each label's offset by one Newton step from 0: Σ(y − p) / (Σp(1 − p) + precision).

    The sums of a fold's combiner leave out that fold.
    """
    excess, curvature = np.zeros((2, len(combiners), held_out.truth.shape[1]))
    for fold, rows in _fold_chunks(held_out, np.arange(len(logits))):
        labels, truth = held_out.table.labels[rows], held_out.truth.take(rows)
        p = sigmoid(logits[rows]) * truth.are_known(labels)
        for sums, terms in ((excess, truth.are_true(labels) - p), (curvature, p * (1 - p))):
            sums[fold] += np.bincount(labels.ravel(), terms.ravel(), truth.shape[1])
    steps = (excess.sum(axis=0) - excess) / (curvature.sum(axis=0) - curvature + _OFFSET_PRECISION)
    for combiner, step in zip(combiners, steps, strict=True):
        combiner.offsets[:] = (combiner.facts.counts > 0) * step


def _with_blends(combiner: Stacked, pairs: HeldOut, logits: Floats) -> Stacked:
    """Fit a blend for each signal of `pairs` in turn, given the network's `logits` (M, C)."""
    table, truth, counts = pairs.table, pairs.truth, combiner.facts.counts
    labels = table.labels
    for name, values in table.columns.items():
        so_far = combiner.final_logits(table, logits)
        used = truth.are_known(labels) & table.covered[name][:, None] & (counts[labels] > 0)
        are_true = truth.are_true(labels)[used]
        blend = fit_blend(name, labels[used], so_far[used], values[used], are_true, counts)
        combiner = replace(combiner, blends=(*combiner.blends, blend))
    return combiner


def _cross_blended(combiner: Stacked, pairs: HeldOut, logits: Floats) -> Floats:
    """Return one fold's probabilities. Each half uses blends that are fitted on the other half."""
    if not pairs.table.columns:
        return combiner.probabilities(pairs.table, logits)
    probabilities = np.empty(logits.shape)
    halves = [np.arange(start, len(logits), 2) for start in (0, 1)]
    for half, other in (halves, halves[::-1]):
        blended = _with_blends(combiner, pairs.take(other), logits[other])
        probabilities[half] = blended.probabilities(pairs.table.take(half), logits[half])
    return probabilities
