"""Fine-tuning an encoder. The first fold is held out until the last stage."""

import logging
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from mlf.arrays import Arrays, Ints
from mlf.data.parts import RunFile
from mlf.features.encoder.defaults import encoder_to_tune
from mlf.features.encoder.vectorizer import Encoder
from mlf.metrics import pooled_average_precision
from mlf.parallel import digest_of
from mlf.signals.base import FittedSignal, Signal, Training
from mlf.signals.tuned import torch_encoder
from mlf.signals.tuned.plan import LENGTHS, Plan, plan_steps

log = logging.getLogger(__name__)

# For a base-size model, each budget takes about half an hour on two cores, or less on a GPU.
_TOKENS_ON_A_CPU, _TOKENS_ON_A_GPU = {"bfloat16": 1_500_000, "float32": 500_000}, 10_000_000
# The held-out documents from which the combiner learns, and those that can stop the tuning early.
_MAX_HELD_OUT_TOKENS, _MAX_MONITORED_TOKENS = 200_000, 25_000
_MAX_MONITORED_LABELS = 1000
# With fewer true labels than this, or a smaller fall, a fall in average precision may be chance.
_MIN_MONITORED_PAIRS, _TOLERANCE = 100, 0.015
_TEXTS_TO_STANDARDIZE = 256
_SECONDS_BETWEEN_CHECKPOINTS = 30

_UPDATES_IN_RUN = "encoder/tuned.safetensors"
# Among the arrays of a checkpoint or a result, this marks those from before the last stage.
_EARLY = "early "


def fine_tune(data: Training, make_signal: Callable[..., Signal]) -> FittedSignal:
    """Fit the `tuned` signal. Its held-out values cover only documents of the first fold."""
    encoder, texts, rng = _encoder(data), data.batch.texts, np.random.default_rng(data.seed)
    device, precision = torch_encoder.best_hardware()
    default_budget = _TOKENS_ON_A_CPU[precision] if device == "cpu" else _TOKENS_ON_A_GPU
    longest = min(LENGTHS[0], encoder.loaded.tokenizer.length, data.view.max_tokens)
    lengths = np.array([len(encoder.start_of(text, longest)) for text in texts])
    budget = data.options.tuning_tokens or default_budget
    plan = plan_steps(lengths, data.truth, data.folds == 0, budget, rng)

    first_fold = rng.permutation(np.flatnonzero(data.folds == 0))
    totals = np.cumsum(lengths[first_fold].clip(max=plan.length))
    held_out = np.sort(first_fold[totals <= _MAX_HELD_OUT_TOKENS])
    monitored = first_fold[totals <= _MAX_MONITORED_TOKENS]
    key = digest_of(encoder.identity, texts, data.truth, plan, data.seed, device, precision)
    with torch_encoder.using_threads(data.executor.jobs):
        result = data.executor.cached(key, lambda: _tune(data, encoder, plan, monitored, key))

    details = {
        "source": encoder.source,
        "revision": encoder.revision,
        "device": "CPU" if device == "cpu" else "GPU",
        "precision": precision,
        "steps": int(result[_EARLY + "step"]) + len(plan.steps) - plan.round_ends[-1],
        "tokens_of_a_text": plan.length,
        "held_out_documents": len(held_out),
    }

    def signal(prefix: str) -> Any:
        updates = RunFile(_UPDATES_IN_RUN, result[prefix + "updates"])
        tuned = replace(encoder, max_tokens=plan.length, tuned=updates)
        return make_signal(tuned, result[prefix + "weights"], result[prefix + "biases"], details)

    vectors = np.zeros((len(texts), result["weights"].shape[1]), np.float32)
    unseen, title = [texts[row] for row in held_out], "Encoding the held-out documents"
    vectors[held_out] = signal(_EARLY).encoder.encode(unseen, data.executor, title).vectors
    by_fold = [signal(_EARLY)] * (data.folds.max() + 1)
    return FittedSignal(signal(""), vectors, by_fold, np.isin(np.arange(len(texts)), held_out))


def _encoder(data: Training) -> Encoder:
    """Return the encoder to start from, with its files, and with mean pooling."""
    frozen: Encoder = data.view
    if not (name := encoder_to_tune(frozen.source, data.options)):
        return frozen.mean_pooled()
    int8 = data.options.encoder_int8
    encoder = Encoder.named(name, frozen.max_tokens, int8=int8, for_tuning=True)
    return encoder.with_copies(as_second=True).mean_pooled()


def _tune(data: Training, encoder: Encoder, plan: Plan, monitored: Ints, key: str) -> Arrays:
    """Take the plan's steps, from the last checkpoint if a run was killed.

    If a round makes the `monitored` documents' scores worse, it is undone and the last stage
    follows. Return the tuner's result, and with the prefix `_EARLY` its result before that stage.
    """
    truth, executor, checkpoint_key = data.truth, data.executor, f"{key} checkpoint"

    def token_ids(rows: Ints) -> list[list[int]]:
        return [encoder.start_of(data.batch.texts[row], plan.length) for row in rows]

    def average_precision() -> float:
        labels = np.argsort(-truth.counts, kind="stable")[:_MAX_MONITORED_LABELS]
        listed, of_monitored = np.tile(labels, (len(monitored), 1)), truth.take(monitored)
        yes, known = of_monitored.are_true(listed), of_monitored.are_known(listed)
        if yes.sum() < _MIN_MONITORED_PAIRS:
            return 0
        weights, biases = tuner.head()
        scores = tuner.vectors(token_ids(monitored)) @ weights[labels].T + biases[labels]
        precision = pooled_average_precision(scores[known], yes[known])
        log.info("Average precision on %d held-out documents: %.1f%%", len(yes), 100 * precision)
        return precision

    assert encoder.loaded.transformer
    seen = np.flatnonzero(data.folds != 0)
    shares = (truth.yes[seen].getnnz(axis=0) + 0.5) / (len(seen) + 1)
    sample = token_ids(np.random.default_rng(data.seed).permutation(seen)[:_TEXTS_TO_STANDARDIZE])
    tuner = torch_encoder.Tuner(encoder.loaded.transformer, shares, sample, data.seed)
    early: Arrays = {}
    best = 0.0
    if checkpoint := executor.lookup(checkpoint_key):
        tuner.restore(checkpoint)
        early = {k.removeprefix(_EARLY): v for k, v in checkpoint.items() if k.startswith(_EARLY)}
        best = float(checkpoint["best"])
        log.info("Resuming the fine-tuning after step %d of %d", tuner.step, len(plan.steps))

    saved = time.monotonic()
    with executor.stage("Fine-tuning the encoder", len(plan.steps) - tuner.step) as advance:
        while tuner.step < len(plan.steps):
            rows = plan.steps[tuner.step]
            tuner.take_step(token_ids(rows), truth.take(rows), plan.rate(tuner.step))
            advance()
            if tuner.step in plan.round_ends:
                if (precision := average_precision()) >= best - _TOLERANCE:
                    early, best = tuner.checkpoint(), max(best, precision)
                else:
                    log.info("The precision has fallen, so the fine-tuning stops early")
                    for _ in range(tuner.step, plan.round_ends[-1]):
                        advance()
                    tuner.restore({**early, "step": np.array(plan.round_ends[-1])})
            if time.monotonic() - saved >= _SECONDS_BETWEEN_CHECKPOINTS:
                state = {**tuner.checkpoint(), **_as_early(early), "best": np.array(best)}
                executor.store(checkpoint_key, state)
                saved = time.monotonic()
    executor.store(checkpoint_key, {})
    result = tuner.result()
    tuner.restore(early)
    return {**result, **_as_early({**tuner.result(), "step": early["step"]})}


def _as_early(arrays: Arrays) -> Arrays:
    return {_EARLY + name: values for name, values in arrays.items()}
