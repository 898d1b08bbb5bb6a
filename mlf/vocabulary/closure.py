"""Whether training labels come with their ancestors, or never do."""

import numpy as np
from scipy.sparse import csr_matrix

from mlf.arrays import Bools, Sparse
from mlf.data.hierarchy import Hierarchy
from mlf.data.label_space import Closure
from mlf.data.truth import Truth

# The share of documents that may break a habit, as slips of whoever tagged them.
_SLIPS = 0.05


def observed_closure(truth: Truth, hierarchy: Hierarchy) -> Closure:
    """Judge by the documents that have a label with a parent.

    An ancestor that no document has, such as a root above everything, is not missed.
    """
    above = hierarchy.above(truth.yes)
    judged = _rows(above)
    together = _rows(above.multiply(truth.yes))
    if together <= _SLIPS * judged:
        return "specific"
    missed = truth.known_of(above > truth.yes)[:, truth.counts > 0]
    return "ancestors" if together > judged / 2 and _rows(missed) <= _SLIPS * judged else "none"


def unused_ancestors(truth: Truth, hierarchy: Hierarchy) -> Bools:
    """(K,): the labels that lie above training labels and are never given themselves."""
    is_above = hierarchy.above(csr_matrix(truth.counts > 0)).toarray()[0]
    return is_above & (truth.counts == 0)


def _rows(matrix: Sparse) -> int:
    return int(np.count_nonzero(matrix.getnnz(axis=1)))
