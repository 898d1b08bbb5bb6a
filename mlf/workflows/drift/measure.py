"""Measuring whether new documents differ from the training documents. It needs no labels.

A sign of change raises an alarm only if it is both statistically significant and large enough to
matter, so that a tiny difference in a huge file raises none.
"""

from collections.abc import Iterable, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from mlf.arrays import Floats, Ints, Sparse
from mlf.data import Corpus, Document
from mlf.data.duplicates import effective_size
from mlf.data.sampling import reservoir
from mlf.ensemble.closure import conformed
from mlf.ensemble.decisions import DEFAULT_WIDTH, Decisions
from mlf.errors import DataError
from mlf.features.batch import Batch
from mlf.features.subwords import Subwords
from mlf.metrics.nine import f1_with_error
from mlf.model.familiarity import downward_shift
from mlf.training.run import Run

MAX_SAMPLED = 10_000

_MIN_CHANGES = {"terms": 0.025, "labels": 0.15, "expected_f1": 0.05, "familiarity": 0.2}
_STANDARD_ERRORS = 4
_MAX_SHIFTS = 10
_DOCUMENTS_FOR_NOISE = 500
# A term in a smaller share of the documents than this counts for less.
_RARE_SHARE = 0.01


class Sign(NamedTuple):
    name: str
    change: float
    # The larger of the smallest change that matters and the largest that chance could give.
    limit: float

    @property
    def is_alarming(self) -> bool:
        return self.change > self.limit


class Shift(NamedTuple):
    """A term or a label, and the share of documents that have it, in training and now."""

    name: str
    before: float
    now: float


class Drift(NamedTuple):
    documents: int
    sampled: int
    signs: list[Sign]
    terms: list[Shift]
    labels: list[Shift]
    # Micro F1 as estimated from the probabilities, of the new and of the held-out documents.
    expected_f1: float | None
    expected_f1_before: float | None

    @property
    def drifted(self) -> bool:
        return any(sign.is_alarming for sign in self.signs)


def measure_drift(run: Run, stream: Iterable[Document]) -> Drift:
    sample, n_documents = reservoir(stream, MAX_SAMPLED, 0)
    if not sample:
        raise DataError("there are no documents to check for drift: the input is empty")
    model, n_trained = run.pipeline, run.record["train"]["documents"]
    corpus, before, signs = Corpus(sample), _held_out_decisions(run), []
    decisions = _as_if_new(model.decide(sample), corpus, run, before)
    # Repeats are not independent observations, in training or now.
    old_share = (
        effective_size(run.held_out.groups()) / len(run.held_out.folds) if run.held_out else 1
    )
    sizes = max(1, old_share * n_trained), effective_size(corpus.groups())

    # `suggest` picks unusual documents, so their terms and labels are no sample of the usual ones.
    is_sample = not run.record.get("suggested")
    if not is_sample and (familiarity := model.familiarity):
        shift = downward_shift(familiarity.of(sample), familiarity.usual)
        signs.append(Sign("familiarity", shift, _MIN_CHANGES["familiarity"]))

    terms: list[Shift] = []
    if is_sample and isinstance(subwords := model.space.views.get("subwords"), Subwords):
        sign, terms = _terms_sign(subwords, run, corpus, old_share)
        signs.append(sign)

    has_probabilities = model.classifier.combiner.gives_probabilities
    shares = _label_shares(decisions, len(model.labels), has_probabilities)
    if before:
        shares_before = _label_shares(before, len(model.labels), has_probabilities)
    else:
        counts = run.record["train"]["label_counts"]
        shares_before = np.array([counts.get(label, 0) for label in model.labels]) / max(
            1, n_trained
        )
    labels = []
    if n_trained and is_sample:
        signs.append(_labels_sign(shares_before, shares, sizes))
        labels = _largest_shifts(model.labels, shares_before, shares, sizes)

    f1, f1_before = (
        _expected_f1(x) if x and has_probabilities else None for x in (decisions, before)
    )
    if f1 and f1_before:
        noise = np.hypot(f1[1] * (len(sample) / sizes[1]) ** 0.5, f1_before[1] / old_share**0.5)
        limit = max(_MIN_CHANGES["expected_f1"], _STANDARD_ERRORS * float(noise))
        signs.append(Sign("expected_f1", f1_before[0] - f1[0], limit))
    return Drift(
        documents=n_documents,
        sampled=len(sample),
        signs=signs,
        terms=terms,
        labels=labels,
        expected_f1=f1[0] if f1 else None,
        expected_f1_before=f1_before[0] if f1_before else None,
    )


def _as_if_new(
    decisions: Decisions, corpus: Corpus, run: Run, before: Decisions | None
) -> Decisions:
    """Give the documents that the model was trained on their out-of-fold decisions."""
    if not (before and run.held_out and run.held_out.fingerprints is not None):
        return decisions
    row_of = dict(zip(run.held_out.fingerprints.tolist(), count(len(corpus))))
    rows = [row_of.get(key, row) for row, key in enumerate(corpus.fingerprints().tolist())]
    return Decisions.joined([decisions, before]).take(np.array(rows))


def _terms_sign(
    subwords: Subwords, run: Run, corpus: Corpus, old_share: float
) -> tuple[Sign, list[Shift]]:
    """Measure the change in the words' document frequencies.

    With a and b a word's shares of the M old and N new documents, and s its share of all:

        change = Σ w·((b − a)² − s(1 − s)(1/M + 1/N)) / Σ w·s²,   w = 1 / (s + a rare share)

    The second term is what chance gives, so the change is near 0 for any M and N if nothing moved.
    """
    n_labelled = run.record.get("machine", {}).get("with_peoples", run.record["train"]["documents"])
    n_fitted, groups = n_labelled + subwords.n_unlabelled, corpus.groups()
    batch = Batch(corpus.documents, run.pipeline.space.tokenizer)
    names, before, present = subwords.whole_words(batch, n_fitted)
    distinct = present[np.unique(groups, return_index=True)[1]]
    sizes = old_share * n_fitted, effective_size(groups)
    now, chance = np.asarray(present.mean(axis=0)).ravel(), 1 / sizes[0] + 1 / sizes[1]
    pooled = np.average([before, now], axis=0, weights=sizes)
    weights = 1 / (pooled + max(_RARE_SHARE, 3 / min(sizes)))
    weights[pooled * sizes[0] < 2] = 0  # Only repeats made these words common enough to be here.
    total = float(weights @ pooled**2) or 1
    change = weights @ ((now - before) ** 2 - chance * pooled * (1 - pooled)) / total
    noise = chance * np.sqrt(2 * _squared_covariance(distinct, weights)) / total
    limit = max(_MIN_CHANGES["terms"], _STANDARD_ERRORS * float(noise))
    return Sign("terms", float(change), limit), _largest_shifts(names, before, now, sizes)


def _squared_covariance(present: Sparse, weights: Floats) -> float:
    """Estimate tr(Σ²) of the weighted rows, as the mean squared product of two centred rows."""
    rows = present[:: 1 + present.shape[0] // _DOCUMENTS_FOR_NOISE]
    if rows.shape[0] < 10:
        return np.inf
    products = (rows.multiply(weights).tocsr() @ rows.T).toarray()
    np.fill_diagonal(products, np.nan)
    means = np.nanmean(products, axis=0)
    return float(np.nanmean((products - means - means[:, None] + means.mean()) ** 2))


def _labels_sign(before: Floats, now: Floats, sizes: tuple[float, float]) -> Sign:
    """Measure the change in the labels' shares, from a to b: Σ|b − a| / Σ(a + b)."""
    total = float(before.sum() + now.sum()) or 1
    errors = _standard_errors(before, now, sizes)
    # Without drift, each |b − a| is half-normal: its mean is 0.8 σ and its deviation 0.6 σ.
    mean, spread = 0.8 * errors.sum(), 0.6 * np.linalg.norm(errors)
    limit = max(_MIN_CHANGES["labels"], float(mean + _STANDARD_ERRORS * spread) / total)
    return Sign("labels", float(np.abs(now - before).sum() / total), limit)


def _standard_errors(before: Floats, now: Floats, sizes: tuple[float, float]) -> Floats:
    pooled = np.average([before, now], axis=0, weights=sizes).clip(0, 1)
    return np.sqrt(pooled * (1 - pooled) * (1 / sizes[0] + 1 / sizes[1]))


def _largest_shifts(
    names: Sequence[str], before: Floats, now: Floats, sizes: tuple[float, float]
) -> list[Shift]:
    """Return the largest shifts, up or down, that are significant among so many."""
    z = np.abs(now - before) / _standard_errors(before, now, sizes).clip(1e-12)
    moves = np.abs(np.sqrt(now) - np.sqrt(before)) * (z > 1 + np.sqrt(2 * np.log1p(len(names))))
    moves *= np.maximum(before, now) * min(sizes) >= 5
    first: Ints = np.argsort(-moves, kind="stable")[:_MAX_SHIFTS]
    return [Shift(names[n], float(before[n]), float(now[n])) for n in first if moves[n] > 0]


def _held_out_decisions(run: Run) -> Decisions | None:
    if run.held_out is None:
        return None
    table = run.held_out.table
    decisions = run.pipeline.classifier.rule().decide(
        table.labels, table.columns["score"].astype(float)
    )
    return conformed(decisions.trimmed(), run.pipeline.label_space)


def _label_shares(decisions: Decisions, n_labels: int, has_probabilities: bool) -> Floats:
    weights = _top_probabilities(decisions) if has_probabilities else decisions.chosen
    return np.bincount(decisions.labels.ravel(), weights.ravel(), n_labels) / len(decisions.labels)


def _expected_f1(decisions: Decisions) -> tuple[float, float]:
    """Return 2·Σp(chosen) / (the chosen + Σp), and its standard error over documents."""
    p = _top_probabilities(decisions)
    hits, sizes = (
        2 * (p * decisions.chosen).sum(axis=1),
        decisions.chosen.sum(axis=1) + p.sum(axis=1),
    )
    return f1_with_error(hits, sizes)


def _top_probabilities(decisions: Decisions) -> Floats:
    """Return the probabilities of the chosen and the best labels, which every batch has, or 0."""
    is_top = decisions.chosen | (np.arange(decisions.scores.shape[1]) < DEFAULT_WIDTH)
    return np.where(is_top, decisions.scores.clip(0, 1), 0)
