"""Fits the `tuned` signal: chooses the model and the budget, and scores the held-out fold."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mlf.arrays import Arrays
from mlf.data.parts import RunFile
from mlf.features.encoder.defaults import encoder_to_tune
from mlf.features.encoder.vectorizer import FOLDER_OF_SECOND, Encoder
from mlf.parallel import digest_of
from mlf.signals.base import FittedSignal, Signal, Training
from mlf.signals.tuned import torch_encoder
from mlf.signals.tuned.plan import LENGTHS, plan_steps
from mlf.signals.tuned.training_loop import TrainingLoop, before_last_stage

# In tokens. With bfloat16, a base-size model takes about half an hour on two cores.
_BUDGET_ON_A_CPU, _BUDGET_ON_A_GPU = {"bfloat16": 1_500_000, "float32": 500_000}, 10_000_000
# The held-out documents from which the combiner learns, and those that can stop the tuning early.
_MAX_HELD_OUT_TOKENS, _MAX_MONITORED_TOKENS = 200_000, 25_000

_UPDATES_IN_RUN = "encoder/tuned.safetensors"


def fine_tune(data: Training, make_signal: Callable[..., Signal]) -> FittedSignal:
    """Fit the signal. Its held-out values cover only documents of the first fold."""
    encoder, texts, rng = _encoder(data), data.batch.texts, np.random.default_rng(data.seed)
    device, dtype = torch_encoder.best_hardware()
    default_budget = _BUDGET_ON_A_CPU[dtype] if device == "cpu" else _BUDGET_ON_A_GPU
    longest = min(LENGTHS[0], encoder.loaded.tokenizer.length, data.view.max_tokens)
    lengths = np.array([len(encoder.start_of(text, longest)) for text in texts])
    budget = data.options.tuning_tokens or default_budget
    plan = plan_steps(lengths, data.truth, data.folds == 0, budget, rng)

    first_fold = rng.permutation(np.flatnonzero(data.folds == 0))
    totals = np.cumsum(lengths[first_fold].clip(max=plan.length))
    held_out = np.sort(first_fold[totals <= _MAX_HELD_OUT_TOKENS])
    monitored = first_fold[totals <= _MAX_MONITORED_TOKENS]
    key = digest_of(encoder.identity, texts, data.truth, plan, data.seed, device, dtype)
    with torch_encoder.using_threads(data.executor.jobs):
        result = data.executor.cached(
            key, lambda: TrainingLoop(data, encoder, plan, monitored, key).run()
        )

    details = {
        "source": encoder.source,
        "revision": encoder.revision,
        "device": "CPU" if device == "cpu" else "GPU",
        "precision": dtype,
        "steps": int(result["steps"]),
        "tokens_of_a_text": plan.length,
        "held_out_documents": len(held_out),
    }

    def encoder_of(arrays: Arrays) -> Encoder:
        updates = RunFile(_UPDATES_IN_RUN, arrays["updates"])
        return replace(encoder, max_tokens=plan.length, tuned=updates)

    def signal_of(arrays: Arrays) -> Signal:
        return make_signal(encoder_of(arrays), arrays["weights"], arrays["biases"], details)

    unaware = before_last_stage(result)  # It has not seen the held-out documents.
    vectors = np.zeros((len(texts), result["weights"].shape[1]), np.float32)
    unseen, title = [texts[row] for row in held_out], "Encoding the held-out documents"
    vectors[held_out] = encoder_of(unaware).unloaded().encode(unseen, data.executor, title).vectors
    is_covered = np.isin(np.arange(len(texts)), held_out)
    by_fold = [signal_of(unaware)] * (data.folds.max() + 1)
    return FittedSignal(signal_of(result), vectors, by_fold, is_covered)


def _encoder(data: Training) -> Encoder:
    """Return the encoder to start from, with its files, and with mean pooling."""
    frozen: Encoder = data.view
    if not (name := encoder_to_tune(frozen.source, data.options)):
        return frozen.mean_pooled()
    int8 = data.options.encoder_int8
    encoder = Encoder.named(name, frozen.max_tokens, int8=int8, for_tuning=True)
    return encoder.with_copies(FOLDER_OF_SECOND).mean_pooled()
