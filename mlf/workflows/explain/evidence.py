"""The inputs of a combiner and their slopes, from which all explanations are made.

A model has E kinds of evidence: its J base scores and, in a stack, the label's names in the text.
Each has a baseline bₑ, its value without any term. For one document and label,

    score = baseline score + Σₑ slopeₑ · (valueₑ − bₑ).

In a weighted sum the slopes are the weights. In a stack the score is the log-odds, and a slope is
the network's mean gradient on the straight line from the baselines to the values (integrated
gradients; Sundararajan, Taly and Yan 2017). The network's other inputs, such as the scores of
rival labels, are held as they are, so the terms' effect through those is left out.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
from scipy.sparse import csc_matrix, csr_matrix

from mlf.arrays import Floats, Sparse
from mlf.data.score_table import ScoreTable
from mlf.ensemble.combiners import Combiner, WeightedSum
from mlf.ensemble.network import Network
from mlf.ensemble.stacked import Stacked
from mlf.errors import MlfError
from mlf.features.batch import Batch, Vectorizer
from mlf.features.encoder.vectorizer import Encoder
from mlf.features.topics import Topics
from mlf.learners.label_sets import LabelSets
from mlf.learners.scorers import CERTAIN, KernelExpansion
from mlf.model.pipeline import Pipeline
from mlf.signals.base import Signal
from mlf.signals.external import ExternalScores
from mlf.signals.learned import Base, Length
from mlf.signals.names import LabelNames
from mlf.signals.similarity import Similarity
from mlf.signals.tokens import SpanSignal, TokenHead
from mlf.signals.tuned.signal import TunedEncoder


@dataclass(frozen=True, eq=False)
class Evidence:
    """value = baselines (K,) + features (D,) @ weights (D, K), unless `weights` is None."""

    # For a person, such as "kernel-ridge on encoder".
    name: str
    # The name of its signal in the score table.
    signal: str
    # What turns documents into its features.
    source: Vectorizer | Signal
    baselines: Floats
    weights: Sparse | None

    def features(self, batch: Batch) -> Sparse:
        source = self.source
        return csr_matrix(
            source.transform(batch) if isinstance(source, Vectorizer) else source.read(batch)
        )

    def line(self, label: int, row: Sparse | None = None) -> tuple[float, Sparse | None]:
        """Return a label's baseline and weights (D, 1): in general, or for one row of features."""
        weights = None if self.weights is None else self.weights[:, label]
        return float(self.baselines[label]), weights

    @property
    def is_opaque(self) -> bool:
        """Whether it cannot be put in terms. A signal that quotes can, though it is not linear."""
        return self.weights is None and not getattr(self.source, "quoted_as", "")

    @property
    def is_from_encoder(self) -> bool:
        return isinstance(self.source, Encoder | Similarity | SpanSignal | TunedEncoder)

    @cached_property
    def column_names(self) -> Sequence[str]:
        assert isinstance(self.source, Vectorizer | LabelNames)
        return (
            self.source.column_names()
            if isinstance(self.source, Vectorizer)
            else self.source.pieces
        )


@dataclass(frozen=True, eq=False)
class SetEvidence(Evidence):
    """MML scores a label as the best label set with it, minus the best set without it.

    For a given document those two sets are fixed, so the score is linear. Without a document,
    `weights` compare the label alone with the empty set or, if that is not allowed, the mean label.
    """

    scorer: LabelSets

    @classmethod
    def of(cls, name: str, signal: str, vectorizer: Vectorizer, scorer: LabelSets) -> "SetEvidence":
        stacked = np.vstack([scorer.weights, scorer.biases])
        alone = stacked.reshape(len(stacked), len(scorer.fitted), scorer.sizes.shape[1])
        alone = alone @ scorer.sizes[:1].sum(axis=0)  # There is no size if no label varies.
        if not scorer.allows_empty and len(scorer.fitted) > 1:
            alone -= alone.mean(axis=1, keepdims=True)
        lines = np.zeros((len(stacked), len(scorer.always)), np.float32)
        lines[-1] = np.where(scorer.always, CERTAIN, -CERTAIN)
        lines[:, scorer.fitted] = alone
        return cls(name, signal, vectorizer, lines[-1], csc_matrix(lines[:-1]), scorer)

    def line(self, label: int, row: Sparse | None = None) -> tuple[float, Sparse | None]:
        scorer = self.scorer
        if row is None or label not in scorer.fitted:
            return super().line(label)
        scale = 1 / (np.linalg.norm(row.data) or 1) if scorer.unit_rows else 1
        images = (scale * row @ scorer.weights + scorer.biases).reshape(len(scorer.fitted), -1)
        index = int(np.flatnonzero(scorer.fitted == label)[0])
        gap = (self._best_set(images, index, True) - self._best_set(images, index, False)).ravel()
        return float(scorer.biases @ gap), csc_matrix(scale * (scorer.weights @ gap)[:, None])

    def _best_set(self, images: Floats, index: int, is_member: bool) -> Floats:
        """Return (F, R): u(|L|) in the rows of the best set L, and zeros elsewhere."""
        best = np.zeros(images.shape)
        highest = 0 if self.scorer.allows_empty and not is_member else -np.inf
        for n, size in enumerate(self.scorer.sizes[: len(images) - (not is_member)], start=1):
            scores = images @ size
            order = np.argsort(-scores, kind="stable")
            members = [*([index] if is_member else []), *order[order != index]][:n]
            if scores[members].sum() > highest:
                highest, best = scores[members].sum(), np.zeros(images.shape)
                best[members] = size
        return best


# Cached, because a server explains one document after another.
_CACHE: WeakKeyDictionary[Pipeline, list[Evidence]] = WeakKeyDictionary()


def evidence_of(model: Pipeline) -> list[Evidence]:
    """Return the evidence of every signal but the length, in the signals' order."""
    if model in _CACHE:
        return _CACHE[model]
    zeros, evidence = np.zeros(len(model.labels)), []
    for signal in model.classifier.columns:
        name, baselines, weights = "", zeros, None
        if isinstance(signal, Base):
            evidence.append(_of_base(signal, model))
        elif isinstance(signal, LabelNames):
            weights = csc_matrix(signal.shares)
        elif isinstance(signal, ExternalScores):
            name, baselines = f"the scores of {signal.tool}", zeros + signal.floor
        elif isinstance(signal, TokenHead | TunedEncoder):
            counts, total = _label_counts(model)
            name = "the tuned encoder" if isinstance(signal, TunedEncoder) else ""
            baselines = np.log((counts + 0.5) / (total - counts + 0.5))
        for x in () if isinstance(signal, Base | Length) else signal.outputs:
            evidence.append(Evidence(name or x.replace("_", " "), x, signal, baselines, weights))
    return _CACHE.setdefault(model, evidence)


def why_approximate(model: Pipeline, *, for_document: bool) -> str | None:
    if not isinstance(model.classifier.combiner, WeightedSum):
        if for_document:
            return "the effect of a term depends on the other terms and the other labels"
        return "the effect of a term depends on the rest of the document"
    if not for_document and any(isinstance(b.scorer, LabelSets) for b in model.classifier.bases):
        return "with mml, the effect of a term depends on the document's other labels"
    return None


def pair_of(combiner: Combiner, table: ScoreTable, label: int) -> dict[str, float]:
    """Return every value that the combiner reads, for a label on one document's shortlist."""
    if isinstance(combiner, Stacked):
        table = combiner.facts.with_context(table, combiner.width)
    pair = table.at(np.nonzero(table.labels == label)[1][None])
    return {name: float(values[0, 0]) for name, values in pair.columns.items()}


def values_of(pair: Mapping[str, float], evidence: Sequence[Evidence]) -> Floats:
    return np.array([pair.get(each.signal, 0) for each in evidence], np.float64)


def slopes_of(
    combiner: Combiner,
    pair: Mapping[str, float],
    label: int,
    evidence: Sequence[Evidence],
    baselines: Floats,
) -> tuple[float, Floats]:
    """Return the baseline score and the slopes (E,) for one document and label."""
    if isinstance(combiner, WeightedSum):
        slopes = np.array([combiner.weighted.get(each.signal, 0) for each in evidence], np.float64)
        return combiner.bias + float(slopes @ baselines), slopes
    if not isinstance(combiner, Stacked):
        raise MlfError(f"a model with a {combiner.kind} combiner cannot be explained")

    # An input of the network is affine in the evidence: `along` (E, I) holds its derivatives.
    facts, place_of = combiner.facts, combiner.inputs.index
    end = np.array([pair[name] for name in combiner.inputs], np.float64)
    along = np.zeros((len(evidence), len(end)))
    for row, signal in zip(along, (each.signal for each in evidence), strict=True):
        if signal in combiner.inputs:
            row[place_of(signal)] = 1
        if signal in facts.precisions:
            row[place_of(f"{signal}_present")] = facts.precisions[signal][label]
            row[place_of(f"{signal}_absent")] = -facts.recalls[signal][label]
    start = end - (values_of(pair, evidence) - baselines) @ along
    baseline = float(combiner.network.logits(start[None])[0] + combiner.offsets[label])
    slopes = along @ _mean_gradient(combiner.network, start, end)
    for blend in combiner.blends:
        index = [each.signal for each in evidence].index(blend.column)
        keep, trust = blend.keep[label], blend.trust[label]
        baseline = float(keep * baseline + trust * baselines[index] + blend.offsets[label])
        slopes *= keep
        slopes[index] = trust
    factor = float(combiner.moderation(baseline + slopes @ (values_of(pair, evidence) - baselines)))
    # A label that is always or never given owes nothing to the evidence.
    varies = (facts.counts[label] > 0 or facts.are_described) and (
        facts.counts[label] < facts.n_documents
    )
    return factor * baseline, factor * varies * slopes


def _label_counts(model: Pipeline) -> tuple[Floats, int]:
    combiner = model.classifier.combiner
    assert isinstance(combiner, Stacked)
    return combiner.facts.counts, combiner.facts.n_documents


def _mean_gradient(network: Network, start: Floats, end: Floats) -> Floats:
    """Return the exact mean gradient: each ReLU counts by the share of the line where it is on."""
    first, last = (x @ network.hidden + network.hidden_biases for x in (start, end))
    span = np.abs(first) + np.abs(last)
    active = (np.maximum(first, 0) + np.maximum(last, 0)) / np.where(span > 0, span, 1)
    return network.hidden @ (active * network.output) + network.direct


def _of_base(base: Base, model: Pipeline) -> Evidence:
    vectorizer, linear = model.space.views[base.view], base.scorer.linear_form()
    name, signal = f"{base.learner} on {base.view}", base.name
    if isinstance(base.scorer, LabelSets) and not isinstance(vectorizer, Encoder):
        return SetEvidence.of(name, signal, vectorizer, base.scorer)
    has_biases = linear or (base.scorer if isinstance(base.scorer, KernelExpansion) else None)
    baselines = has_biases.biases if has_biases else np.zeros(len(model.labels))
    # An embedding's dimensions mean nothing to a person, however linear the learner is.
    is_opaque = isinstance(vectorizer, Encoder | Topics)
    weights = None if linear is None or is_opaque else csc_matrix(linear.weights)
    return Evidence(name, signal, vectorizer, baselines, weights)
