"""The training documents' out-of-fold score table and truth, from which a combiner learns."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from mlf.arrays import Floats, Ints, Sparse, chunks
from mlf.data.corpus import Corpus
from mlf.data.parts import Part, require
from mlf.data.score_table import ScoreTable, halved
from mlf.data.truth import Truth

_MIN_SAVED_WIDTH = 20
_MAX_SAVED_CELLS = 1_000_000


@dataclass(frozen=True, eq=False)
class HeldOut(Part, kind="held-out"):
    """M documents, each scored by base models that were fitted without its fold."""

    version = 3

    table: ScoreTable
    truth: Truth
    folds: Ints
    # The label space's, (K, K).
    parents: Sparse | None = None
    # Only in a run: each document's id and fingerprint; and by row, excerpts of the texts whose
    # labels are most likely wrong.
    ids: tuple[str | int, ...] = ()
    fingerprints: NDArray[np.uint64] | None = None
    excerpts: Mapping[str, str] = field(default_factory=dict)
    # Whether the signal `score` is what a new document would get. Earlier releases counted terms
    # that only the document itself had, and with a test split their combiner had seen it.
    is_as_new: bool = False
    # In a run: a number (M,) that near-duplicates share. Earlier releases knew only exact repeats.
    duplicates: Ints | None = None

    def __post_init__(self) -> None:
        sizes = len(self.table.labels), self.truth.shape[0], len(self.folds)
        require(len(set(sizes)) == 1, "the scores, labels and folds differ in length")
        require(len(self.groups()) == sizes[0], "the duplicate groups and scores differ in length")
        require(len(self.ids) in (0, sizes[0]), "the ids and scores differ in length")

    def of_documents(self, corpus: Corpus) -> "HeldOut":
        ids = tuple(document.id for document in corpus.documents)
        return replace(
            self, ids=ids, fingerprints=corpus.fingerprints(), duplicates=corpus.groups()
        )

    def groups(self) -> Ints:
        """Return (M,): a number that near-duplicates share."""
        return self.repeats() if self.duplicates is None else self.duplicates

    def repeats(self) -> Ints:
        """Return (M,): a number that documents with the same content share."""
        if self.fingerprints is None:
            return np.arange(len(self.folds))
        return np.unique(self.fingerprints, return_inverse=True)[1]

    def rows_among(self, other: "HeldOut") -> Ints:
        """Return the rows of the documents that `other` has too."""
        assert self.fingerprints is not None
        assert other.fingerprints is not None
        return np.flatnonzero(np.isin(self.fingerprints, other.fingerprints))

    def take(self, rows: Ints) -> "HeldOut":
        """Return these documents, without ids and excerpts."""
        return HeldOut(
            self.table.take(rows),
            self.truth.take(rows),
            self.folds[rows],
            self.parents,
            fingerprints=None if self.fingerprints is None else self.fingerprints[rows],
            is_as_new=self.is_as_new,
            duplicates=None if self.duplicates is None else self.duplicates[rows],
        )

    def splits(self) -> list[tuple[Ints, Ints]]:
        """Return, for each fold, its training rows and its held-out rows."""
        masks = (self.folds == fold for fold in range(self.folds.max() + 1))
        return [
            (np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out)) for is_held_out in masks
        ]

    def to_keep(self, labels: Ints, scores: Floats) -> "HeldOut":
        """Return the form that a run saves, given the combiner's ranking (M, C) of the table.

        It has the best candidates, the combiner's `score`, and the other signals as float16.
        """
        width = max(_MIN_SAVED_WIDTH, _MAX_SAVED_CELLS // len(labels))
        places = np.empty((len(labels), min(width, labels.shape[1])), np.int32)
        for rows in chunks(len(labels), labels.shape[1]):
            ranks = labels[rows].argsort(axis=1).argsort(axis=1)[:, :width]
            places[rows] = np.take_along_axis(self.table.labels[rows].argsort(axis=1), ranks, 1)
        best = self.table.at(places)
        columns = {name: halved(column) for name, column in best.columns.items()}
        columns["score"] = scores[:, :width].astype(np.float32)
        return replace(self, table=replace(best, columns=columns), is_as_new=True)
