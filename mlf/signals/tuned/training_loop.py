"""Takes the steps of a plan, with early stopping and checkpoints."""

import logging
import time

import numpy as np

from mlf.arrays import Arrays, Ints
from mlf.features.encoder.vectorizer import Encoder
from mlf.metrics import pooled_average_precision
from mlf.signals.base import Training
from mlf.signals.tuned.plan import Plan
from mlf.signals.tuned.torch_encoder import Tuner

log = logging.getLogger(__name__)

_MAX_MONITORED_LABELS = 1000
# With fewer true labels than this, or a smaller fall, a fall in average precision may be chance.
_MIN_MONITORED_PAIRS, _TOLERANCE = 100, 0.015
_TEXTS_TO_STANDARDIZE = 256
_SECONDS_BETWEEN_CHECKPOINTS = 30
# The cache stores flat sets of arrays. This prefix marks those of the last round that was kept.
_KEPT_ROUND = "kept round "


class TrainingLoop:
    """A round that makes the `monitored` documents' scores worse is undone, and ends the rounds."""

    def __init__(
        self, data: Training, encoder: Encoder, plan: Plan, monitored: Ints, cache_key: str
    ) -> None:
        self._data, self._encoder, self._plan, self._monitored = data, encoder, plan, monitored
        self._checkpoint_key = f"{cache_key} checkpoint"
        seen = np.flatnonzero(data.folds != 0)
        base_rates = (data.truth.yes[seen].getnnz(axis=0) + 0.5) / (len(seen) + 1)
        sample = np.random.default_rng(data.seed).permutation(seen)[:_TEXTS_TO_STANDARDIZE]
        assert encoder.loaded.transformer
        self._tuner = Tuner(encoder.loaded.transformer, base_rates, self._ids(sample), data.seed)
        self._kept_round: Arrays = {}
        self._best_precision = 0.0

    def run(self) -> Arrays:
        """Return the tuner's result and the number of `steps`. See also `before_last_stage`."""
        tuner, plan, executor = self._tuner, self._plan, self._data.executor
        self._resume()
        saved = time.monotonic()
        with executor.stage("Fine-tuning the encoder", len(plan.steps) - tuner.step) as advance:
            while (step := tuner.step) < len(plan.steps):
                rows = plan.steps[step]
                tuner.take_step(self._ids(rows), self._data.truth.take(rows), plan.rate(step))
                if tuner.step in plan.round_ends:
                    self._end_round()
                for _ in range(step, tuner.step):  # Stopping early skips steps.
                    advance()
                if time.monotonic() - saved >= _SECONDS_BETWEEN_CHECKPOINTS:
                    self._save_checkpoint()
                    saved = time.monotonic()
        executor.store(self._checkpoint_key, {})

        n_steps = self._kept_round["step"] + len(plan.steps) - plan.round_ends[-1]
        result = {**tuner.result(), "steps": np.array(n_steps)}
        tuner.restore(self._kept_round)
        return result | _of_kept_round(tuner.result())

    def _end_round(self) -> None:
        precision = self._average_precision()
        if precision >= self._best_precision - _TOLERANCE:
            self._kept_round = self._tuner.checkpoint()
            self._best_precision = max(self._best_precision, precision)
        else:
            log.info("The precision has fallen, so the fine-tuning stops early")
            self._tuner.restore({**self._kept_round, "step": np.array(self._plan.round_ends[-1])})

    def _average_precision(self) -> float:
        """Return it for the monitored documents, or 0 if they have too few labels to tell."""
        truth = self._data.truth
        labels = np.argsort(-truth.counts, kind="stable")[:_MAX_MONITORED_LABELS]
        listed, monitored = np.tile(labels, (len(self._monitored), 1)), truth.take(self._monitored)
        yes, known = monitored.are_true(listed), monitored.are_known(listed)
        if yes.sum() < _MIN_MONITORED_PAIRS:
            return 0
        weights, biases = self._tuner.head()
        scores = (
            self._tuner.vectors(self._ids(self._monitored)) @ weights[labels].T + biases[labels]
        )
        precision = pooled_average_precision(scores[known], yes[known])
        log.info("Average precision on %d held-out documents: %.1f%%", len(yes), 100 * precision)
        return precision

    def _save_checkpoint(self) -> None:
        state = {**self._tuner.checkpoint(), "best precision": np.array(self._best_precision)}
        self._data.executor.store(self._checkpoint_key, state | _of_kept_round(self._kept_round))

    def _resume(self) -> None:
        if checkpoint := self._data.executor.lookup(self._checkpoint_key):
            self._tuner.restore(checkpoint)
            self._kept_round = before_last_stage(checkpoint)
            self._best_precision = float(checkpoint["best precision"])
            steps = self._tuner.step, len(self._plan.steps)
            log.info("Resuming the fine-tuning after step %d of %d", *steps)

    def _ids(self, rows: Ints) -> list[list[int]]:
        texts = self._data.batch.texts
        return [self._encoder.start_of(texts[row], self._plan.length) for row in rows]


def before_last_stage(arrays: Arrays) -> Arrays:
    """Return the part of a result or a checkpoint that is from the last round that was kept."""
    names = (name for name in arrays if name.startswith(_KEPT_ROUND))
    return {name.removeprefix(_KEPT_ROUND): arrays[name] for name in names}


def _of_kept_round(arrays: Arrays) -> dict[str, np.ndarray]:
    return {_KEPT_ROUND + name: values for name, values in arrays.items()}
