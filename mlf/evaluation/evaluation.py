"""Predictions beside the truth."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from mlf.arrays import Floats, Ints, Sparse, Target
from mlf.data import Corpus
from mlf.data.label_space import LabelSpace
from mlf.errors import DataError
from mlf.features.batch import IN_TURN, Workers
from mlf.metrics import nine_metrics
from mlf.metrics.mistakes import confident_mistakes
from mlf.model.combiners import best_first
from mlf.model.decisions import USUAL_WIDTH, Decisions
from mlf.model.model import Model
from mlf.parts import Part, require
from mlf.readers import ReadOptions, read_corpus

log = logging.getLogger(__name__)

Split = Literal["test", "out-of-fold"]

_EXCERPT_CHARACTERS = 300


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Part, kind="evaluation"):
    """M documents and K labels: the model's, then those that only the truth has.

    Its public face is `metrics` and `split`. An unknown pair is in neither matrix, nor ranked.
    """

    version = 2

    split: Split
    ids: tuple[str | int, ...]
    labels: tuple[str, ...]
    truth: Sparse
    predicted: Sparse
    # Candidates (M, C), best first, with −∞ for none. None where only label sets are known.
    ranked_labels: Ints | None = None
    ranked_scores: Floats | None = None
    # How many of `labels` the model knows. None without a model.
    n_known: int | None = None
    # By row, the start of each text that the report shows as a confident mistake.
    excerpts: Mapping[str, str] = field(default_factory=dict)
    # What is left out for being unknown: pairs of these documents, and whole other documents.
    unknown_pairs: int = 0
    untagged_documents: int = 0

    def __post_init__(self) -> None:
        shape = len(self.ids), len(self.labels)
        require(self.truth.shape == self.predicted.shape == shape, "the label sets do not fit")

    def __repr__(self) -> str:
        return f"<mlf.Evaluation: {len(self.ids)} {self.split} documents>"

    @cached_property
    def metrics(self) -> dict[str, float]:
        """The nine metrics, as fractions."""
        return nine_metrics(self.truth, self.predicted)

    @property
    def unseen_labels(self) -> tuple[str, ...]:
        return () if self.n_known is None else self.labels[self.n_known :]

    @property
    def ranked(self) -> tuple[Ints, Floats]:
        assert self.ranked_labels is not None
        assert self.ranked_scores is not None
        return self.ranked_labels, self.ranked_scores

    def with_excerpts(self, corpus: Corpus) -> "Evaluation":
        given, missed = confident_mistakes(self.truth, self.predicted, *self.ranked)
        documents, excerpts = corpus.tagged().documents, {}
        for mistake in given + missed:
            if (text := documents[mistake.row].text) is not None:
                text = " ".join(text.split(maxsplit=_EXCERPT_CHARACTERS))
                is_cut = len(text) > _EXCERPT_CHARACTERS
                excerpts[str(mistake.row)] = text[:_EXCERPT_CHARACTERS] + "…" * is_cut
        return replace(self, excerpts=excerpts)

    @classmethod
    def of(
        cls, found: Decisions, space: LabelSpace, corpus: Corpus, split: Split = "test"
    ) -> "Evaluation":
        """`found` has a row for each document of `corpus.tagged()`."""
        known, tagged = space.ids, space.respell(corpus.tagged())
        labels = (*known, *sorted(set(tagged.label_names) - set(known)))
        truth, ranked = tagged.truth(labels), (found.labels, found.scores)
        if truth.n_unknown:
            ranked = best_first(ranked[0], np.where(truth.are_known(ranked[0]), ranked[1], -np.inf))
        return cls(
            split,
            tuple(document.id for document in tagged.documents),
            labels,
            truth.yes,
            truth.known_of(found.predicted(len(labels))),
            *ranked,
            len(known),
            unknown_pairs=truth.n_unknown,
            untagged_documents=len(corpus) - len(tagged),
        )


def read_test_side(sources: Sequence[str], options: ReadOptions) -> Corpus:
    """Read labelled files. Of a corpus that holds its own split, take the test documents."""
    corpus = read_corpus(sources, options)
    rows = [row for row, document in enumerate(corpus.documents) if document.side == "test"]
    return corpus.subset(rows) if rows else corpus


def evaluate_model(
    model: Model,
    corpus: Corpus,
    target: Target | None = None,
    workers: Workers = IN_TURN,
    width: int = USUAL_WIDTH,
) -> Evaluation:
    if not (documents := corpus.tagged().documents):
        raise DataError("no label of any test document is known, so there is nothing to score")
    found = model.decide(documents, target=target, width=width, workers=workers)
    return Evaluation.of(found, model.label_space, corpus)


def evaluate_predictions(truth: Corpus, predictions: Corpus) -> Evaluation:
    """Match two labelled files by id."""
    true_rows, predicted_rows = _rows_by_id(truth), _rows_by_id(predictions)
    for corpus, own, other, lacking in (
        (truth, true_rows, predicted_rows, "the predictions"),
        (predictions, predicted_rows, true_rows, "the truth"),
    ):
        if missing := [id for id in own if id not in other]:
            origin = corpus.documents[own[missing[0]]].origin
            more = f", and {len(missing) - 1} more" if len(missing) > 1 else ""
            raise DataError(f"{origin}: the id {missing[0]!r} is not in {lacking}{more}")
    tagged = truth.tagged()
    labels = tuple(sorted({*truth.label_names, *predictions.label_names}))
    ids, known = tuple(document.id for document in tagged.documents), tagged.truth(labels)
    matched = predictions.subset(predicted_rows[str(id)] for id in ids)
    for document in matched.documents:
        if document.labels is None:
            raise DataError(f"{document.origin}: has no predicted labels; an empty list means none")
    return Evaluation(
        "test",
        ids,
        labels,
        known.yes,
        known.known_of(matched.label_matrix(labels)),
        unknown_pairs=known.n_unknown,
        untagged_documents=len(truth) - len(tagged),
    )


def _rows_by_id(corpus: Corpus) -> dict[str, int]:
    ids = [str(document.id) for document in corpus.documents]
    rows = {id: row for row, id in enumerate(ids)}
    if len(rows) < len(ids):
        repeated = Counter(ids).most_common(1)[0][0]
        origin = corpus.documents[rows[repeated]].origin
        raise DataError(f"{origin}: the id {repeated!r} is repeated, so rows cannot be matched")
    return rows
