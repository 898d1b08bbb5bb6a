"""Iterative stratification (Sechidis, Tsoumakas and Vlahavas 2011), with groups kept whole.

Labels are handled from the rarest to the commonest. All unassigned groups of a label are assigned
at once, so the loop runs over labels and not over documents.
"""

from collections.abc import Sequence

import numpy as np

from mlf.arrays import Floats, Ints, Sparse
from mlf.errors import DataError


def assign_folds(label_matrix: Sparse, groups: Ints, n_folds: int, seed: int) -> Ints:
    """Return each document's fold, from 0. No fold is empty, and no group is divided."""
    return stratify(label_matrix, groups, [1 / n_folds] * n_folds, seed)


def stratify(label_matrix: Sparse, groups: Ints, shares: Sequence[float], seed: int) -> Ints:
    """Divide M documents into F parts, each with its share of the documents of every label."""
    from scipy.sparse import csr_matrix

    _, group_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if len(sizes) < len(shares):
        raise DataError(
            f"cannot divide {len(sizes)} distinct document(s) into {len(shares)} parts; more "
            "documents are needed (repeats of one text count as one document)"
        )
    rng = np.random.default_rng(seed)
    share = np.asarray(shares)
    rows, columns = label_matrix.nonzero()
    n_labels = label_matrix.shape[1]
    # G × K: how many of a group's documents have a label.
    by_group = csr_matrix(
        (np.ones(len(rows), dtype=np.int64), (group_of[rows], columns)), (len(sizes), n_labels)
    )
    by_label = by_group.tocsc()
    part_of = np.full(len(sizes), -1)
    filled = np.zeros(len(share))
    assigned = []

    def assign(members: Ints, weights: Ints) -> None:
        """Assign the free ones among `members`, the groups that have one label."""
        current = part_of[members]
        free = (current < 0).nonzero()[0]
        if not len(free):
            return
        held = np.bincount(current + 1, weights, len(share) + 1)[1:]
        if len(free) == 1 and weights[free[0]] == 1:  # A shortcut for most rare labels.
            part = np.lexsort((filled / share, (held + 0.5) / share))[0]
            part_of[group := members[free[0]]] = part
            filled[part] += sizes[group]
        else:
            rng.shuffle(free)
            parts = _apportion(weights[free], held, share, filled)
            part_of[members[free]] = parts
            filled[:] += np.bincount(parts, sizes[members[free]], len(share))
        assigned.append(members[free])

    starts, members = by_label.indptr.tolist(), by_label.indices.astype(np.intp)
    for label in np.argsort(np.diff(starts), kind="stable").tolist():
        span = slice(starts[label], starts[label + 1])
        assign(members[span], by_label.data[span])
    assign(np.arange(len(sizes)), sizes)  # the documents without labels
    _even_out(part_of, sizes, share, np.concatenate(assigned)[::-1])
    return part_of[group_of]


def _apportion(weights: Ints, held: Floats | Ints, share: Floats, filled: Floats) -> Ints:
    """Give each item a part, by Sainte-Laguë's rule: the next place goes to the part with
    the least (held + ½) / share, and on a tie to the one that is emptiest overall.
    """
    total = int(weights.sum())
    emptiest_first = (filled / share).argsort(kind="stable")
    claims = (held[emptiest_first, None] + np.arange(0.5, total)) / share[emptiest_first, None]
    places = claims.argsort(axis=None, kind="stable")[:total] // total
    places.sort()
    # An item that fills several places goes where its middle falls.
    return emptiest_first[places[weights.cumsum() - (weights + 1) // 2]]


def _even_out(part_of: Ints, sizes: Ints, share: Floats, order: Ints) -> None:
    """Move groups, those of the commonest labels first, until the parts have their sizes."""
    excess = (np.bincount(part_of, sizes, len(share)) - share * sizes.sum()).tolist()
    for group in order:
        if max(excess) - min(excess) <= 1:
            break
        source, target, size = part_of[group], excess.index(min(excess)), int(sizes[group])
        if excess[source] > 0 and excess[source] - excess[target] > size:
            part_of[group] = target
            excess[source] -= size
            excess[target] += size
    for empty in np.setdiff1d(np.arange(len(share)), part_of):
        spare = order[np.bincount(part_of)[part_of[order]] > 1]
        part_of[spare[np.argmin(sizes[spare])]] = empty
