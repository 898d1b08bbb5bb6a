"""Which labels lie above which. A label may have several parents."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_matrix

from mlf.arrays import Ints, Sparse


@dataclass(frozen=True, eq=False)
class Hierarchy:
    # (K, K), boolean: row k holds the parents of label k.
    parents: Sparse

    @classmethod
    def flat(cls, n_labels: int) -> "Hierarchy":
        return cls(csr_matrix((n_labels, n_labels), dtype=bool))

    @cached_property
    def depths(self) -> Ints:
        """(K,): 1 at the top, and else 1 more than the deepest parent. 0 in or below a cycle."""
        children = self.parents.T.tocsr()
        waiting = np.diff(self.parents.indptr)
        depths = np.zeros(len(waiting), np.int32)
        level, depth = np.flatnonzero(waiting == 0), 1
        while len(level):
            depths[level] = depth
            below, times = np.unique(children[level].indices, return_counts=True)
            waiting[below] -= times
            level, depth = below[waiting[below] == 0], depth + 1
        return depths

    @cached_property
    def ancestors(self) -> Sparse:
        """(K, K), boolean: row k holds every label above label k."""
        return transitive(self.parents)

    @cached_property
    def main_parents(self) -> Ints:
        """(K,): each label's deepest parent, or the label itself at the top."""
        children, parents = self.parents.nonzero()
        main, deepest_last = (
            np.arange(len(self.depths)),
            np.argsort(self.depths[parents], kind="stable"),
        )
        main[children[deepest_last]] = parents[deepest_last]
        return main

    def cycle(self) -> list[int]:
        """Return labels of which each has the next as a parent, and the last the first; or none."""
        stuck = self.depths == 0
        if not stuck.any():
            return []
        places: dict[int, int] = {}
        label = int(stuck.argmax())
        while label not in places:
            places[label] = len(places)
            parents = self.parents[label].indices
            label = int(parents[stuck[parents]][0])
        return list(places)[places[label] :]

    def above(self, labels: Sparse) -> Sparse:
        """Return (M, K), boolean: the ancestors of each row's labels (M, K)."""
        return labels.astype(bool) @ self.ancestors

    def closed(self, labels: Sparse) -> Sparse:
        """Add to each row of `labels` (M, K) its labels' ancestors."""
        return (labels.astype(bool) + self.above(labels)).sorted_indices()

    def most_specific(self, labels: Sparse) -> Sparse:
        """Take from each row of `labels` (M, K) its labels' ancestors."""
        return (labels.astype(bool) > self.above(labels)).sorted_indices()


def transitive(links: Sparse) -> Sparse:
    """(K, K), boolean: where one or more of the `links` (K, K) lead from each row."""
    while (further := links + links @ links).nnz > links.nnz:
        links = further
    return further.sorted_indices()
