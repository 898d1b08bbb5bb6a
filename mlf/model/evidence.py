"""What a combiner weighs, and how strongly: the ground that both kinds of explanation share.

A model has E kinds of evidence: its J base scores and, in a stack, the label's name in the text.
Each has a baseline bₑ, its value without any term. For one document and label,

    score = baseline score + Σₑ slopeₑ · (valueₑ − bₑ).

In a weighted sum the slopes are the weights. In a stack the score is the log-odds, and a slope is
the network's mean gradient on the straight way from the baselines to the values (integrated
gradients; Sundararajan, Taly and Yan 2017). The network's other inputs, such as the scores of
rival labels, are held as they are, so the terms' effect through those is left out.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csc_matrix, csr_matrix

from mlf.arrays import Floats, Sparse
from mlf.errors import MlfError
from mlf.features.batch import Batch, View
from mlf.features.encoder import Encoder
from mlf.features.names import LabelNames
from mlf.model.bases import NAMES_VIEW, Base, Scored
from mlf.model.combiners import Combiner, WeightedSum
from mlf.model.model import Model
from mlf.model.stacked import Network, Stacked


@dataclass(frozen=True, eq=False)
class Evidence:
    """value = baselines (K,) + features (D,) @ weights (D, K), unless `weights` is None."""

    # For a person, such as "kernel-ridge on encoder".
    name: str
    view: View
    baselines: Floats
    weights: Sparse | None

    def features(self, batch: Batch) -> Sparse:
        return csr_matrix(self.view.transform(batch))

    @cached_property
    def column_names(self) -> Sequence[str]:
        return self.view.column_names()


@dataclass(frozen=True, eq=False)
class NameEvidence(Evidence):
    """The share of a label's name in the text is linear in the pieces of the names."""

    view: LabelNames

    def features(self, batch: Batch) -> Sparse:
        return self.view.pieces_in(batch)

    @cached_property
    def column_names(self) -> Sequence[str]:
        return self.view.pieces


def evidence_of(model: Model) -> list[Evidence]:
    """Return the bases' evidence in their order, and then the names' if the combiner reads it."""
    evidence = [_of_base(base, model) for base in model.classifier.bases]
    names = model.space.views.get(NAMES_VIEW)
    if _reads_names(model.classifier.combiner) and isinstance(names, LabelNames):
        zeros = np.zeros(len(model.labels))
        evidence.append(NameEvidence("names", names, zeros, csc_matrix(names.shares)))
    return evidence


def is_exact(model: Model) -> bool:
    return isinstance(model.classifier.combiner, WeightedSum)


def values_of(scored: Scored, label: int) -> Floats:
    """Return a label's base scores for one document, and then its name's share if known."""
    names = [] if scored.names is None else [scored.names[0, label]]
    return np.array([*(scores[0, label] for scores in scored.scores), *names], np.float64)


def slopes_of(
    combiner: Combiner, scored: Scored, label: int, baselines: Floats
) -> tuple[float, Floats]:
    """Return the baseline score and the slopes (E,) for one document and label."""
    if isinstance(combiner, WeightedSum):
        slopes = np.array(combiner.weights, np.float64)
        return combiner.bias + float(slopes @ baselines), slopes
    if not isinstance(combiner, Stacked):
        raise MlfError(f"a model with a {combiner.kind} combiner cannot be explained")

    # An input of the network is affine in the evidence: `along` (E, I) holds its derivatives.
    facts, n_bases = combiner.facts, len(scored.scores)
    labels, inputs = facts.shortlist(scored, combiner.width, len(facts.counts) - combiner.width)
    end = inputs[labels == label][0].astype(np.float64)
    along = np.eye(len(baselines), len(end))
    if len(baselines) > n_bases:
        assert facts.name_precision is not None
        assert facts.name_recall is not None
        along[-1] = 0
        along[-1, -3:] = 1, facts.name_precision[label], -facts.name_recall[label]
    start = end - (values_of(scored, label)[: len(baselines)] - baselines) @ along
    baseline = float(combiner.network.logits(start[None])[0] + combiner.offsets[label])
    return baseline, along @ _mean_gradient(combiner.network, start, end)


def is_constant(combiner: Combiner, label: int) -> bool:
    """Whether a stack saw the label on every training document or on none, and ignores terms."""
    if not isinstance(combiner, Stacked):
        return False
    return combiner.facts.counts[label] in (0, combiner.facts.n_documents)


def _mean_gradient(network: Network, start: Floats, end: Floats) -> Floats:
    """A hidden unit counts by the share of the way on which it is active, which is exact."""
    first, last = (x @ network.hidden + network.hidden_biases for x in (start, end))
    span = np.abs(first) + np.abs(last)
    active = (np.maximum(first, 0) + np.maximum(last, 0)) / np.where(span > 0, span, 1)
    return network.hidden @ (active * network.output) + network.direct


def _reads_names(combiner: Combiner) -> bool:
    return isinstance(combiner, Stacked) and combiner.facts.name_precision is not None


def _of_base(base: Base, model: Model) -> Evidence:
    view, linear = model.space.views[base.view], base.scorer.linear_form()
    baselines = getattr(linear or base.scorer, "biases", np.zeros(len(model.labels)))
    # An embedding's dimensions mean nothing to a person, however linear the learner is.
    weights = None if linear is None or isinstance(view, Encoder) else csc_matrix(linear.weights)
    return Evidence(f"{base.learner} on {base.view}", view, baselines, weights)
