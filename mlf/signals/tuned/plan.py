"""Which documents each step of fine-tuning learns from, within a budget of tokens."""

from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np

from mlf.arrays import Bools, Floats, Ints
from mlf.data.truth import Truth

# Texts are cut to the longest of these lengths with which the budget covers `_MIN_EPOCHS`.
LENGTHS = (256, 128, 96, 64)
_MIN_EPOCHS, _MAX_EPOCHS = 2, 4
# A small corpus has more epochs and smaller batches, to reach this many steps.
_MIN_STEPS, _MAX_EPOCHS_OF_FEW = 200, 10
_TOKENS_PER_STEP, _MIN_DOCUMENTS_PER_STEP = 512, 4
# A batch of long texts is split, which bounds the memory.
_MAX_TOKENS_PER_STEP = 1024
# Documents are sorted by length within runs of this many steps, so that little is padding.
_STEPS_SORTED_TOGETHER = 20
_N_ROUNDS = 4
# The last stage's share of all draws, and the learning rate at its start, relative to the peak.
_LAST_SHARE, _LAST_RATE = 0.2, 0.3
_WARM_UP_SHARE = 0.06
_RARITY = 0.25


class Plan(NamedTuple):
    """A few rounds leave out the held-out documents, which are scored after each round.

    A last stage then learns those documents too, mixed with as many of the others.
    """

    # The most tokens that are read of a text.
    length: int
    # Each step's rows.
    steps: list[Ints]
    # The number of steps that have been taken at the end of each round.
    round_ends: list[int]

    def rate(self, step: int) -> float:
        """Return a step's learning rate, relative to the peak: it rises, and then falls to 0."""
        last_start = self.round_ends[-1]
        corners = -1, _WARM_UP_SHARE * last_start, last_start, len(self.steps)
        return float(np.interp(step, corners, (0, 1, _LAST_RATE, 0)))


def plan_steps(
    lengths: Ints, truth: Truth, is_held_out: Bools, budget: int, rng: np.random.Generator
) -> Plan:
    """Plan the batches for M documents of `lengths` (M,) tokens."""
    fitting = (n for n in LENGTHS if _MIN_EPOCHS * lengths.clip(max=n).sum() <= budget)
    length = min(next(fitting, LENGTHS[-1]), int(lengths.max()))
    lengths, weights = lengths.clip(max=length), _sampling_weights(truth)
    mean_length = np.average(lengths, weights=weights)
    per_step = max(_MIN_DOCUMENTS_PER_STEP, _TOKENS_PER_STEP / mean_length)
    n_epochs = np.clip(_MIN_STEPS * per_step / len(lengths), _MAX_EPOCHS, _MAX_EPOCHS_OF_FEW)
    n_draws = min(budget / mean_length, n_epochs * len(lengths))
    per_step = int(np.clip(n_draws / _MIN_STEPS, _MIN_DOCUMENTS_PER_STEP, per_step))

    def draw(among: Bools, share: float) -> Ints:
        return _systematic_sample(weights * among, max(1, int(share * n_draws)), rng)

    def batches(rows: Ints) -> list[Ints]:
        return _batches_by_length(rng.permutation(rows), lengths, per_step, rng)

    # Dealing the sorted draws out in turn spreads each document's draws over the rounds.
    first = draw(~is_held_out, 1 - _LAST_SHARE)
    rounds = [batches(first[n::_N_ROUNDS]) for n in range(min(_N_ROUNDS, len(first)))]
    last = np.concatenate([draw(among, _LAST_SHARE / 2) for among in (is_held_out, ~is_held_out)])
    return Plan(length, [*chain(*rounds), *batches(last)], list(accumulate(map(len, rounds))))


def _sampling_weights(truth: Truth) -> Floats:
    """Return n^−¼ for each document (M,), where n documents have its rarest label.

    Having no label counts as a label. Drawing by these weights gives rare labels more of the loss,
    as class weights would, but spends less of the budget on common ones.
    """
    by_label = truth.yes.getnnz(axis=0).clip(min=1) ** -_RARITY
    weights = truth.yes.multiply(by_label).tocsr().max(axis=1).toarray().ravel()
    return np.where(weights > 0, weights, max(1, (weights == 0).sum()) ** -_RARITY)


def _systematic_sample(weights: Floats, size: int, rng: np.random.Generator) -> Ints:
    """Return sorted rows. A row's number of draws differs from its expectation by less than one."""
    totals = np.cumsum(weights)
    return np.searchsorted(totals, (np.arange(1, size + 1) - rng.random()) / size * totals[-1])


def _batches_by_length(
    rows: Ints, lengths: Ints, size: int, rng: np.random.Generator
) -> list[Ints]:
    batches = []
    for run in np.array_split(rows, -(-len(rows) // (size * _STEPS_SORTED_TOGETHER))):
        by_length = run[np.argsort(lengths[run], kind="stable")]
        for batch in np.array_split(by_length, -(-len(run) // size)):
            batches += np.array_split(batch, -(-lengths[batch].sum() // _MAX_TOKENS_PER_STEP))
    return [batches[n] for n in rng.permutation(len(batches))]
