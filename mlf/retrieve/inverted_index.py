"""Candidates from an inverted index of each feature's best labels, and from names in the text."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from mlf.arrays import Ints, Matrix, Sparse
from mlf.data.candidates import Candidates
from mlf.native.index import search
from mlf.parts import require
from mlf.retrieve.base import Retriever

# The view whose first column for each label says how strongly the text names it.
MATCHES_VIEW = "matches"
MOST_MATCHES = 25


@dataclass(frozen=True, eq=False)
class InvertedIndex(Retriever, kind="inverted-index"):
    view: str
    # (D, K), with a few dozen labels in a row at most. So a search costs the same for any K.
    postings: Sparse
    # All K labels, the commonest first. They fill up a list that has too few hits.
    fillers: Ints
    # How many candidates the index gives. Matches come on top.
    n_best: int

    def __post_init__(self) -> None:
        are_all = np.array_equal(np.sort(self.fillers), np.arange(self.postings.shape[1]))
        require(are_all and self.n_best > 0, "the index does not fit its labels")

    def work(self, n_labels: int) -> int:
        return self.n_best + MOST_MATCHES

    def width(self, views: Mapping[str, Matrix], least_width: int = 0) -> int:
        usual = self.n_best + MOST_MATCHES * (MATCHES_VIEW in views)
        return min(len(self.fillers), max(usual, least_width))

    def candidates(self, views: Mapping[str, Matrix], least_width: int = 0) -> Candidates:
        usual, width = self.width(views), self.width(views, least_width)
        labels, scores = search(views[self.view], self.postings, width, self.fillers)
        scores[:, usual:] = 0  # A match must not gain a score because more labels are asked for.
        if MATCHES_VIEW in views:
            matched = strongest_matches(views[MATCHES_VIEW], len(self.fillers))
            labels, scores = _with_matches(labels, scores, matched, self.n_best)
        best = scores.max(axis=1, keepdims=True)
        columns = {"retrieval": np.log(scores + 1e-3), "retrieval_share": scores / (best + 1e-6)}
        if width > usual:
            columns["is_extra"] = np.broadcast_to(np.arange(width) >= usual, labels.shape)
        return Candidates(labels, columns)


def strongest_matches(matches: Sparse, n_labels: int) -> Ints:
    """Return (M, MOST_MATCHES) from the view's (M, K·F), best first, and −1 for none."""
    labels, features = np.divmod(matches.indices, matches.shape[1] // n_labels)
    entries = np.flatnonzero(features == 0)
    rows = np.searchsorted(matches.indptr, entries, side="right") - 1
    entries = entries[np.lexsort((-matches.data[entries], rows))]
    ranks = np.arange(len(rows)) - np.searchsorted(rows, rows)
    strongest, kept = np.full((matches.shape[0], MOST_MATCHES), -1, np.int32), ranks < MOST_MATCHES
    strongest[rows[kept], ranks[kept]] = labels[entries[kept]]
    return strongest


def _with_matches(
    labels: Ints, scores: np.ndarray, matched: Ints, at: int
) -> tuple[Ints, np.ndarray]:
    """Put the matches in after the first `at`. The last labels of the index make room."""
    same = matched[:, :, None] == labels[:, None, :]  # (M, matches, C)
    is_new = (matched >= 0) & ~same[:, :, :at].any(axis=2)
    is_kept = np.hstack([np.ones_like(labels[:, :at], bool), is_new, ~same[:, :, at:].any(axis=1)])
    places = np.argsort(~is_kept, axis=1, kind="stable")[:, : labels.shape[1]]

    def merged(listed: np.ndarray, of_matches: np.ndarray) -> np.ndarray:
        together = np.hstack([listed[:, :at], of_matches, listed[:, at:]])
        return np.take_along_axis(together, places, 1)

    own_scores = np.take_along_axis(scores, same.argmax(axis=2), 1) * same.any(axis=2)
    return merged(labels, matched), merged(scores, own_scores)
