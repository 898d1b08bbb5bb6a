"""A model's predictions together with the true labels."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.sparse import block_diag, csr_matrix, hstack

from mlf.arrays import Bools, Floats, Ints, Sparse, look_up_pairs
from mlf.data import Corpus
from mlf.data.document import excerpt
from mlf.data.hierarchy import Hierarchy
from mlf.data.label_space import LabelSpace
from mlf.data.parts import Part, require
from mlf.ensemble.combiners import best_first
from mlf.ensemble.decisions import Decisions
from mlf.metrics import AVERAGES, LabelMetrics, nine_metrics, per_label
from mlf.metrics.hierarchy import DepthMetrics, by_depth
from mlf.metrics.mistakes import confident_mistakes
from mlf.model.pipeline import names_by_id

Split = Literal["test", "dev", "out-of-fold", "forward"]

NO_LABEL = "(no label)"


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Part, kind="evaluation"):
    """M documents and K labels: the model's, then those that only the truth has.

    `metrics`, `split` and `per_label` are public. An unknown pair is in neither matrix, nor ranked.
    """

    version = 4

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
    # (K,): the labels of training, of the truth and of the predictions. Means and tables over
    # labels leave out a vocabulary's other concepts, and any that is never known. None for all.
    averaged: Bools | None = None
    # As in `LabelSpace`.
    label_names: tuple[str, ...] = ()
    parents: Sparse | None = None
    # Whether the documents are model-labelled, so that the metrics only show agreement.
    by_machine: bool = False
    # (M,): a number that near-duplicates share, and each text's familiarity to the model.
    groups: Ints | None = None
    familiarities: Floats | None = None
    # The evaluation of all scored documents, if this one has only those that are like new ones: the
    # test documents that training has no near-duplicate of, or the latest training documents.
    whole: "Evaluation | None" = None
    # Which of all test documents are near-duplicates of training documents. None if not checked.
    overlap: Bools | None = None

    def __post_init__(self) -> None:
        shape = len(self.ids), len(self.labels)
        require(self.truth.shape == self.predicted.shape == shape, "the label sets do not fit")
        require(self.averaged is None or self.averaged.shape == shape[1:], "misshapen labels")
        by_document = (x for x in (self.groups, self.familiarities) if x is not None)
        require(all(x.shape == shape[:1] for x in by_document), "misshapen documents")
        require(len(self.label_names) in (0, shape[1]), "the names do not fit the labels")
        require(self.parents is None or self.parents.shape == 2 * shape[1:], "misshapen parents")

    def __repr__(self) -> str:
        return f"<mlf.Evaluation: {len(self.ids)} {self.split} documents>"

    def _repr_html_(self, about: str = "") -> str:
        metrics, kinds = self.metrics, ("f1", "precision", "recall")
        rows = (
            f"<tr><th>{mean}" + "".join(f"<td>{100 * metrics[f'{mean}_{x}']:.1f}" for x in kinds)
            for mean in (AVERAGES if metrics else ())
        )
        return (
            f"<table><caption>{about}Percent on {len(self.ids):,} {self.split} documents</caption>"
            f"<tr><th><th>F1<th>Precision<th>Recall{''.join(rows)}</table>"
        )

    @cached_property
    def metrics(self) -> dict[str, float]:
        """The nine metrics, as fractions. Empty if no document was scored."""
        return nine_metrics(self.truth, self.predicted, 0, self.averaged) if self.ids else {}

    @cached_property
    def names(self) -> Mapping[str, str]:
        return names_by_id(self.labels, self.label_names)

    @cached_property
    def hierarchy(self) -> Hierarchy | None:
        return None if self.parents is None or not self.parents.nnz else Hierarchy(self.parents)

    @cached_property
    def averaged_labels(self) -> Ints:
        return (
            np.arange(len(self.labels)) if self.averaged is None else np.flatnonzero(self.averaged)
        )

    @property
    def of_all(self) -> "Evaluation":
        """The evaluation with a row for every scored document."""
        return self.whole or self

    @property
    def n_overlapping(self) -> int:
        return 0 if self.overlap is None else int(self.overlap.sum())

    @property
    def is_of_training_documents(self) -> bool:
        return self.overlap is not None and not has_new_documents(self.overlap)

    @property
    def n_absent(self) -> int:
        """How many of the averaged labels are on no scored document."""
        return int((self.truth.getnnz(axis=0)[self.averaged_labels] == 0).sum())

    @property
    def unseen_labels(self) -> tuple[str, ...]:
        first = len(self.labels) if self.n_known is None else self.n_known
        later = (self.labels[k] for k in self.averaged_labels[self.averaged_labels >= first])
        return tuple(label for label in later if label != NO_LABEL)

    @property
    def ranked(self) -> tuple[Ints, Floats]:
        assert self.ranked_labels is not None
        assert self.ranked_scores is not None
        return self.ranked_labels, self.ranked_scores

    def are_true(self, labels: Ints) -> Bools:
        return look_up_pairs(self.truth, labels)

    def are_predicted(self, labels: Ints) -> Bools:
        return look_up_pairs(self.predicted, labels)

    def over(self, labels: tuple[str, ...]) -> "Evaluation":
        """Return the label sets alone, with columns for `labels`, a superset of `self.labels`."""
        if labels == self.labels:
            return self
        column_of = {label: column for column, label in enumerate(labels)}
        columns = np.array([column_of[label] for label in self.labels])
        truth, predicted = (
            csr_matrix((x.data, columns[x.indices], x.indptr), (len(self.ids), len(labels)))
            for x in (self.truth, self.predicted)
        )
        averaged = among(labels, {self.labels[k] for k in self.averaged_labels})
        return Evaluation(
            self.split, self.ids, labels, truth, predicted, n_known=self.n_known, averaged=averaged
        )

    def with_none_as_a_label(self) -> "Evaluation":
        """As LexGLUE counts: a document has this last label if it has no other."""
        truth, predicted = (
            hstack([x, csr_matrix(x.getnnz(axis=1)[:, None] == 0)], "csr")
            for x in (self.truth, self.predicted)
        )
        return replace(
            self,
            labels=(*self.labels, NO_LABEL),
            truth=truth,
            predicted=predicted,
            averaged=None if self.averaged is None else np.append(self.averaged, True),
            label_names=self.label_names and (*self.label_names, ""),
            parents=None if self.parents is None else block_diag([self.parents, [[False]]], "csr"),
        )

    def per_label(self, zero_division: float = 0) -> list[LabelMetrics]:
        """Return the averaged labels' metrics, in their order."""
        metrics = per_label(self.truth, self.predicted, self.labels, zero_division)
        return [metrics[k] for k in self.averaged_labels.tolist()]

    @cached_property
    def ancestors(self) -> Sparse:
        """(K, K), boolean: the ancestors of each true or predicted label."""
        hierarchy = self.hierarchy or Hierarchy.flat(len(self.labels))
        return hierarchy.ancestors_of((self.truth + self.predicted).indices)

    def by_depth(self, zero_division: float = 0) -> list[DepthMetrics]:
        """Return metrics for each depth that a true or a predicted label reaches."""
        if (hierarchy := self.hierarchy) is None:
            return []
        pair, depths = (self.truth, self.predicted), hierarchy.depths
        reached = depths[hierarchy.closed(self.truth + self.predicted).getnnz(axis=0) > 0]
        sizes = np.bincount(reached, minlength=depths.max() + 1).tolist()
        rows = by_depth(*pair, self.ancestors, depths, zero_division)
        return [row._replace(labels=sizes[row.depth]) for row in rows if sizes[row.depth]]

    def with_excerpts(self, corpus: Corpus) -> "Evaluation":
        given, missed = confident_mistakes(self.truth, self.predicted, *self.ranked)
        documents, excerpts = corpus.tagged().documents, {}
        for mistake in given + missed:
            if (text := documents[mistake.row].text) is not None:
                excerpts[str(mistake.row)] = excerpt(text)
        return replace(self, excerpts=excerpts)

    @classmethod
    def of(
        cls,
        decisions: Decisions,
        space: LabelSpace,
        corpus: Corpus,
        split: Split = "test",
        trained: Collection[str] | None = None,
    ) -> "Evaluation":
        """`decisions` has a row for each document of `corpus.tagged()`.

        `trained` are the labels that have a training document: by default all, or out of fold
        those of the documents themselves.
        """
        known, labelled = space.ids, space.respell(corpus.tagged())
        if trained is None:
            trained = known if split == "test" else ()
        space = space.including(sorted(labelled.label_names))
        labels = space.ids
        truth, ranked = labelled.truth(labels), (decisions.labels, decisions.scores)
        if truth.n_unknown:
            ranked = best_first(ranked[0], np.where(truth.are_known(ranked[0]), ranked[1], -np.inf))
        predicted = truth.known_of(decisions.predicted(len(labels)))
        averaged = among(labels, {*trained, *labelled.label_names}) | (predicted.getnnz(axis=0) > 0)
        unknown_pairs = int(truth.unknown_by_label[averaged].sum())
        averaged &= truth.unknown_by_label < len(labelled)
        return cls(
            split,
            tuple(document.id for document in labelled.documents),
            labels,
            truth.yes,
            predicted,
            *ranked,
            len(known),
            unknown_pairs=unknown_pairs,
            untagged_documents=len(corpus) - len(labelled),
            averaged=averaged,
            label_names=space.names,
            parents=space.parents,
            by_machine=truth.by_machine is not None,
            groups=corpus.tagged().groups(),
        )


def has_new_documents(overlap: Bools) -> bool:
    """Whether enough test documents are not in `overlap` to be scored: ten, or half of them."""
    return bool((~overlap).sum() >= min(10, len(overlap) / 2))


def among(labels: Sequence[str], wanted: set[str]) -> Bools:
    return np.array([label in wanted for label in labels], bool)
