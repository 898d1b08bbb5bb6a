"""The fitted pipeline, from documents to label sets. It is what a run saves as its model."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlf.arrays import Bools, Target
from mlf.data.document import Document
from mlf.data.label_space import LabelSpace
from mlf.data.parts import Part, require
from mlf.data.prediction import Prediction
from mlf.data.schema import Schema
from mlf.ensemble.closure import conformed
from mlf.ensemble.decisions import DEFAULT_WIDTH, Decisions
from mlf.ensemble.rules import Rule, Threshold
from mlf.errors import ConfigError
from mlf.features.batch import Batch
from mlf.features.space import FeatureSpace
from mlf.io.options import ReadOptions
from mlf.model.classifier import Classifier
from mlf.model.familiarity import Familiarity
from mlf.parallel import SERIAL, Executor
from mlf.signals.external import ExternalScores
from mlf.signals.features import Features

BATCH_SIZE = 4000
# Under this probability, labels beyond the stack's shortlist may pass, so it is widened.
_LOW_THRESHOLD = 0.2
_LOW_THRESHOLD_WIDTH = 1000


@dataclass(frozen=True, eq=False, repr=False)
class Pipeline(Part, kind="model"):
    """The fitted vectorizers and classifier, with the labels and the options for reading."""

    version = 5

    method: str
    label_space: LabelSpace
    space: FeatureSpace
    classifier: Classifier
    # The fields of `ReadOptions`, so that later files are read as the training files were.
    read_settings: Mapping[str, Any]
    # Sorted hashes of the training documents, to notice an evaluation on them.
    fingerprints: NDArray[np.uint64]
    # (K,): the labels that had a training document. None for all.
    are_trained: Bools | None = None
    # None for numeric features, for few documents, and in runs of earlier releases.
    familiarity: Familiarity | None = None

    def __post_init__(self) -> None:
        require(len(self.labels) == self.classifier.n_labels, "labels and scores do not match")
        views = {signal.view for signal in self.classifier.columns if signal.view}
        require(
            self.classifier.columns and views <= set(self.space.views), "a vectorizer is missing"
        )

    @property
    def labels(self) -> tuple[str, ...]:
        return self.label_space.ids

    @cached_property
    def names(self) -> Mapping[str, str]:
        """Each label's name, or its id where it has none. Empty if no label has a name."""
        return names_by_id(self.labels, self.label_space.names)

    @property
    def trained_labels(self) -> tuple[str, ...]:
        if self.are_trained is None:
            return self.labels
        return tuple(compress(self.labels, self.are_trained.tolist()))

    @property
    def external_names(self) -> list[str]:
        """The names of the external models whose scores it needs."""
        return [c.tool for c in self.classifier.columns if isinstance(c, ExternalScores)]

    @property
    def target(self) -> Target:
        return self.classifier.target

    @cached_property
    def read_options(self) -> ReadOptions:
        return ReadOptions.from_saved(self.read_settings)

    @property
    def schema(self) -> Schema:
        """The schema of the training files."""
        return self.read_options.trained_schema

    def predict(
        self,
        documents: Iterable[Document],
        *,
        target: Target | None = None,
        top_k: int | None = None,
        threshold: float | None = None,
    ) -> list[Prediction]:
        """Label documents. `Model.predict` describes the options."""
        if top_k is not None and top_k < 1:
            raise ConfigError(f"top_k must be 1 or more, not {top_k}")
        rule, width = self.classifier.rule(target), top_k or 1
        if threshold is not None:
            # The candidates follow from the threshold alone, so that `top_k` only cuts.
            is_low = self.classifier.combiner.gives_probabilities and threshold < _LOW_THRESHOLD
            rule, width = Threshold(threshold), _LOW_THRESHOLD_WIDTH if is_low else 1
        predictions: list[Prediction] = []
        for batch in batched(documents):
            decisions = self.decide(batch, rule=rule, width=width, skip_blank=threshold is None)
            predictions += self.named(batch, decisions, top_k, ranked=threshold is None)
        return predictions

    def read(self, documents: Sequence[Document], executor: Executor = SERIAL) -> Features:
        batch, columns = Batch(documents, self.space.tokenizer, executor), self.classifier.columns
        features = Features(self.space.transform(batch), self.label_space)
        return features.with_signals(batch, self.space.views, {c: c.read(batch) for c in columns})

    def decide(
        self,
        documents: Sequence[Document],
        *,
        rule: Rule | None = None,
        width: int = DEFAULT_WIDTH,
        executor: Executor = SERIAL,
        skip_blank: bool = True,
    ) -> Decisions:
        """Score the documents, and decide which labels they get.

        With `skip_blank`, a stack gives no label to a document that has no known feature.
        """

        def decide(features: Features) -> Decisions:
            decisions = self.classifier.decide(features, rule=rule, width=width)
            decisions = conformed(decisions, self.label_space)
            if skip_blank and self.classifier.combiner.gives_probabilities:
                decisions.thresholds[features.are_blank] = np.inf
            return decisions

        # One batch is scored while the next is tokenized.
        batches = (self.read(batch, executor) for batch in batched(documents))
        return Decisions.joined(executor.map(decide, batches))

    def named(
        self,
        documents: Sequence[Document],
        decisions: Decisions,
        top_k: int | None = None,
        *,
        ranked: bool = True,
    ) -> list[Prediction]:
        """Turn decisions into predictions. If `ranked`, `top_k` may add unchosen labels."""
        chosen = np.isfinite(decisions.scores) if top_k and ranked else decisions.chosen
        names = (self.labels[label] for label in decisions.labels[chosen].tolist())
        pairs = zip(names, np.round(decisions.scores[chosen], 6).tolist(), strict=True)
        predictions = []
        for document, size in zip(documents, chosen.sum(axis=1).tolist(), strict=True):
            scores = dict(list(islice(pairs, size))[:top_k])
            predictions.append(Prediction(document.id, list(scores), scores))
        return predictions


def names_by_id(ids: Sequence[str], names: Sequence[str]) -> dict[str, str]:
    """Map each id to its name, or to itself if it has none. Empty if no id has a name."""
    return {id: name or id for id, name in zip(ids, names, strict=True)} if any(names) else {}


def batched(documents: Iterable[Document]) -> Iterator[list[Document]]:
    stream = iter(documents)
    while batch := list(islice(stream, BATCH_SIZE)):
        yield batch
