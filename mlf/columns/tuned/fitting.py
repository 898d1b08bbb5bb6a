"""`--effort max`: tuning the encoder once, on a budget of tokens, with the first fold held out."""

import logging
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mlf.arrays import Arrays, Floats, Ints
from mlf.columns.base import FittedColumn, Training
from mlf.columns.likeness import label_vectors
from mlf.columns.tuned.column import TunedEncoder
from mlf.data.truth import Truth
from mlf.execution import Executor, Shared, digest_of
from mlf.features.encoder.view import Encoder
from mlf.parts import File

log = logging.getLogger(__name__)

_WEIGHTS_IN_RUN = "encoder/tuned.safetensors"
_MOST_HELD_OUT = 3000
# It reads the longest start of each text with which the budget covers every document once.
_LENGTHS = (256, 128, 96, 64)
_MOST_EPOCHS = 4
_RARITY = 0.25
_TOKENS_PER_STEP, _LEAST_DOCUMENTS_PER_STEP, _LEAST_STEPS = 640, 4, 100
_DOCUMENTS_MEASURED = 2000
_SECONDS_BETWEEN_CHECKPOINTS = 30


class Examples(NamedTuple):
    """M documents and K labels."""

    texts: Sequence[str]
    # The frozen encoder's (M, H).
    vectors: Shared[Floats]
    truth: Truth
    # (K, H): where each label's weights start.
    label_vectors: Floats


class Plan(NamedTuple):
    # The most tokens that are read of a text.
    length: int
    # Each step's rows.
    steps: list[Ints]


def fine_tune(data: Training) -> FittedColumn:
    """Only the documents that were held out of the tuning are covered."""
    assert data.matrix
    encoder, vectors, texts = data.view, data.matrix, data.batch.texts
    truth, folds, executor, seed = data.truth, data.folds, data.executor, data.seed
    starts = list(label_vectors(data).values())[-1] * data.reads_names
    examples = Examples(texts, vectors, truth, starts)
    rng, pieces = np.random.default_rng(seed), encoder.loaded.pieces
    held_out = np.sort(rng.permutation(np.flatnonzero(folds == 0))[:_MOST_HELD_OUT])
    rows = np.flatnonzero(folds != 0)
    longest = min(_LENGTHS[0], pieces.length, encoder.max_tokens)
    measured = rng.permutation(rows)[:_DOCUMENTS_MEASURED]
    lengths = np.array([len(encoder.start_of(texts[row], longest)) for row in measured])
    plan = plan_steps(rows, truth, lengths, data.options.tuning_tokens, rng)

    key = digest_of(encoder.identity, vectors.digest, truth, starts, plan)
    found = executor.remember(key, lambda: _descend(encoder, examples, plan, key, executor))
    weights = File(_WEIGHTS_IN_RUN, found["encoder"])
    tuned = replace(encoder, max_tokens=plan.length, tuned=weights)
    details = {
        "device": str(found["device"]),
        "steps": len(plan.steps),
        "tokens_of_a_text": plan.length,
        "held_out_documents": len(held_out),
    }
    matrix, covered = np.zeros_like(vectors.value), np.isin(np.arange(len(folds)), held_out)
    own = [texts[row] for row in held_out]
    matrix[held_out] = tuned.vectors(own, data.batch.workers, "Encoding the held-out part")
    scorer = TunedEncoder(tuned, found["weights"], found["biases"], details)
    return FittedColumn(scorer, matrix, covered=covered)


def plan_steps(
    rows: Ints, truth: Truth, lengths: Ints, budget: int, rng: np.random.Generator
) -> Plan:
    """Spend the budget on `rows`, of which `lengths` are a sample.

    A document is drawn in proportion to n^−¼, where n documents have its rarest label, or like it
    have none. So rare labels are seen more than once before common ones are seen at all.
    """
    fitting = (n for n in _LENGTHS if lengths.clip(max=n).mean() * len(rows) <= budget)
    length = min(next(fitting, _LENGTHS[-1]), int(lengths.max()))
    mean_length = lengths.clip(max=length).mean()
    n_draws = max(1, min(int(budget / mean_length), _MOST_EPOCHS * len(rows)))

    yes = truth.yes[rows]
    weights = yes.multiply(yes.getnnz(axis=0).clip(min=1) ** -_RARITY).tocsr().max(axis=1)
    weights = weights.toarray().ravel()
    weights[weights == 0] = max(1, (weights == 0).sum()) ** -_RARITY
    # Systematic sampling: a document's draws differ from their expectation by less than one.
    marks = (np.arange(n_draws) + rng.random()) * weights.sum() / n_draws
    drawn = rows[np.searchsorted(np.cumsum(weights), marks).clip(max=len(rows) - 1)]

    per_step = min(_TOKENS_PER_STEP / mean_length, n_draws / _LEAST_STEPS)
    n_steps = -(-n_draws // max(_LEAST_DOCUMENTS_PER_STEP, int(per_step)))
    return Plan(length, np.array_split(rng.permutation(drawn), n_steps))


def _descend(
    encoder: Encoder, examples: Examples, plan: Plan, key: str, executor: Executor
) -> Arrays:
    """Take the plan's steps, from the last checkpoint if a run was killed."""
    from mlf.columns.tuned.torch_encoder import Tuner, using_threads

    with using_threads(executor.jobs):
        tuner, checkpoint_key = Tuner(encoder.loaded, examples.label_vectors), f"{key} checkpoint"
        if checkpoint := executor.recall(checkpoint_key):
            tuner.restore(checkpoint)
            log.info("Resuming the tuning after step %d of %d", tuner.step, len(plan.steps))
        else:
            tuner.fit_head(examples.vectors.value, examples.truth, np.concatenate(plan.steps))
        saved, steps = time.monotonic(), plan.steps[tuner.step :]
        with executor.stage(
            f"Tuning the encoder on the {tuner.device_name}", len(steps)
        ) as advance:
            for rows in steps:
                ids = [encoder.start_of(examples.texts[row], plan.length) for row in rows]
                tuner.take_step(ids, examples.truth.take(rows), len(plan.steps))
                if time.monotonic() - saved >= _SECONDS_BETWEEN_CHECKPOINTS:
                    executor.store(checkpoint_key, tuner.checkpoint())
                    saved = time.monotonic()
                advance()
        executor.store(checkpoint_key, {})
        return tuner.result()
