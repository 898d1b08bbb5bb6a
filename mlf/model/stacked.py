"""The stack's combiner: one small network, shared by all labels, that gives probabilities."""

from dataclasses import dataclass

import numpy as np

from mlf.arrays import Floats, Ints
from mlf.model.bases import Scored
from mlf.model.combiners import Combiner, best_first
from mlf.native.scoring import best_columns
from mlf.parts import Part, require

_NAME_BONUS = 0.3  # What a label's name in the text adds to its score for the shortlist.


def sigmoid(x: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(0.5 * x)


@dataclass(frozen=True, eq=False)
class LabelFacts(Part, kind="label-facts"):
    """What the training documents say of each of K labels."""

    n_documents: int
    counts: Floats
    # P(label | its whole name is in the text) and the reverse, smoothed; None without names.
    name_precision: Floats | None
    name_recall: Floats | None

    def shortlist(self, scored: Scored, width: int, extra: int = 0) -> tuple[Ints, Floats]:
        """Return each document's best labels (M, C), and the network's inputs for them (M, C, I).

        C is `width` + `extra`; the extra candidates change nothing for the others.
        """
        scores = scored.scores
        names = None if scored.names is None else scored.names.tocoo()
        mean = sum(scores[1:], start=scores[0].copy())
        mean /= len(scores)
        if names is not None:
            mean[names.row, names.col] += _NAME_BONUS * names.data
        labels = best_columns(mean, width + extra)

        bases = [np.take_along_axis(base, labels, 1) for base in scores]
        own = sum(bases[1:], start=bases[0]) / len(bases)
        ranked = np.sort(own[:, :width], axis=1)
        best, second = ranked[:, -1:], ranked[:, -2:][:, :1]
        belief = sigmoid(4 * own)
        counts = self.counts[labels]
        columns = [
            *bases,
            np.log(counts + 0.5),
            1 / (counts + 1),
            np.where(own >= best, second, best),  # the best other label's score
            belief[:, :width].sum(axis=1, keepdims=True) - belief,  # about how many others
            own[:, :width].mean(axis=1, keepdims=True),
            np.log1p(np.arange(width + extra)),
            np.log1p(scored.lengths)[:, None],
        ]
        if names is not None and self.name_precision is not None and self.name_recall is not None:
            mean[:] = 0  # Reused, as the dense form of `names`.
            mean[names.row, names.col] = names.data
            match = np.take_along_axis(mean, labels, 1)
            precision, recall = self.name_precision[labels], self.name_recall[labels]
            columns += [match, match * precision, (1 - match) * recall]
        inputs = np.empty((*labels.shape, len(columns)), np.float32)
        for n, column in enumerate(columns):
            inputs[:, :, n] = column
        return labels, inputs


@dataclass(frozen=True, eq=False)
class Network(Part, kind="network"):
    """logit = relu(x @ hidden + hidden_biases) @ output + x @ direct + bias, for x (…, I)."""

    hidden: Floats
    hidden_biases: Floats
    output: Floats
    direct: Floats
    bias: float

    def logits(self, inputs: Floats) -> Floats:
        rows = inputs.reshape(-1, inputs.shape[-1]).astype(np.float64)
        units = rows @ self.hidden
        units += self.hidden_biases
        logits = np.maximum(units, 0, out=units) @ self.output + rows @ self.direct + self.bias
        return logits.reshape(inputs.shape[:-1])


@dataclass(frozen=True, eq=False)
class Stacked(Combiner, kind="stacked"):
    gives_probabilities = True

    width: int
    facts: LabelFacts
    network: Network
    # (K,): added to the logit. Near 0 for a rare label.
    offsets: Floats

    def __post_init__(self) -> None:
        require(0 < self.width <= len(self.offsets), "the shortlist's width is impossible")

    def combine(self, scored: Scored, least_width: int) -> tuple[Ints, Floats]:
        extra = max(0, min(least_width, len(self.offsets)) - self.width)
        labels, inputs = self.facts.shortlist(scored, self.width, extra)
        return best_first(labels, self.probabilities(labels, self.network.logits(inputs)))

    def probabilities(self, labels: Ints, logits: Floats) -> Floats:
        probabilities = sigmoid(logits + self.offsets[labels])
        counts = self.facts.counts[labels]
        return np.select([counts == 0, counts == self.facts.n_documents], [0, 1], probabilities)
