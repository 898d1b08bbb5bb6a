"""How much a model is expected to gain, label by label, if a document is labelled."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from mlf.arrays import Floats, Ints
from mlf.data import Document
from mlf.ensemble.combiners import sigmoid
from mlf.ensemble.decisions import Decisions
from mlf.errors import ConfigError, suggestion
from mlf.features.batch import Batch
from mlf.features.subwords import Subwords
from mlf.model.pipeline import Pipeline

log = logging.getLogger(__name__)

# Below 1, so that several possible labels outweigh one at p = 0.5, which is often just ambiguous.
_UNCERTAINTY_POWER = 0.7
# A label that is not among so many of a document's best is taken to be absent.
_WIDTH_FOR_ONE_LABEL = 50


class Gains(NamedTuple):
    """The gain of each of M documents for each of its C candidate labels, as two (M, C) arrays."""

    labels: Ints
    values: Floats

    def totals(self, counts: Floats) -> Floats:
        """Return Σ value / n (M,). One document moves the F1 of a label that has n by 1 / n."""
        return (self.values / counts[self.labels]).sum(axis=1)

    def take(self, rows: Ints) -> "Gains":
        return Gains(self.labels[rows], self.values[rows])

    def followed_by(self, other: "Gains") -> "Gains":
        width = max(self.labels.shape[1], other.labels.shape[1])
        labels, values = (
            np.concatenate([np.pad(x, ((0, 0), (0, width - x.shape[1]))) for x in pair])
            for pair in zip(self, other, strict=True)
        )
        return Gains(labels, values)


GainFunction: TypeAlias = Callable[[Sequence[Document]], Gains]


def gain_function(model: Pipeline, label: str | None) -> GainFunction:
    """Return what scores documents: by uncertainty or, for one `label`, by how likely it is."""
    if label is None:
        return partial(_uncertainties, model)
    space = model.label_space
    if not (match := space.find(label)) and not match.rivals:
        hint = suggestion(label, model.labels)
        log.warning(
            "the model has no label %r, so documents are chosen by the words of that name%s",
            label,
            hint,
        )
        return partial(_similarities, model, label)
    number = space.one(label)
    if model.are_trained is None or model.are_trained[number]:
        return partial(_probabilities_of, model, number)
    texts = (column[number] for column in (space.synonyms, space.descriptions) if column)
    return partial(_similarities, model, "\n".join([space.subject(number).name, *texts]))


def _uncertainties(model: Pipeline, documents: Sequence[Document]) -> Gains:
    """Return (p(1 − p))^0.7 for each candidate, kept above 0 so that any document can be chosen."""
    p = _probabilities(model, decisions := model.decide(documents))
    return Gains(decisions.labels, (p * (1 - p)) ** _UNCERTAINTY_POWER + 1e-9)


def _probabilities_of(model: Pipeline, label: int, documents: Sequence[Document]) -> Gains:
    decisions = model.decide(documents, width=_WIDTH_FOR_ONE_LABEL)
    return _for_one_label(
        (_probabilities(model, decisions) * (decisions.labels == label)).sum(axis=1)
    )


def _similarities(model: Pipeline, words: str, documents: Sequence[Document]) -> Gains:
    """Return the cosine with `words` in TF-IDF, plus that of the encoder if the model has one."""
    if any(document.text is None for document in documents):
        raise ConfigError(
            "this label has no labelled document, so it can only be searched for by its name, and "
            "these documents have no text; leave --label out"
        )
    batch = Batch([*documents, Document(0, text=words)], model.space.tokenizer, spell_rare=True)
    cosines = np.zeros(len(documents))
    if batch.tokens.words:
        terms = Subwords.fit(batch)[1]
        cosines += (terms[:-1] @ terms[-1].T).toarray().ravel()
    if encoder := model.space.views.get("encoder"):
        vectors = np.asarray(encoder.transform(batch))
        cosines += (vectors[:-1] @ vectors[-1]).clip(0)
    return _for_one_label(cosines)


def _for_one_label(values: Floats) -> Gains:
    return Gains(np.zeros((len(values), 1), np.int32), values[:, None])


def _probabilities(model: Pipeline, decisions: Decisions) -> Floats:
    """Return probabilities (M, C), estimated from the margins if the model gives none."""
    if model.classifier.combiner.gives_probabilities:
        return decisions.scores.clip(0, 1)
    if model.trained_labels:
        return sigmoid(4 * (decisions.scores - decisions.thresholds))
    # Only names were matched. The best matches are the likeliest to show each label.
    return decisions.scores.clip(0, 1) / 2
