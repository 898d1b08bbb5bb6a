"""A model's base scorers, and what they hand to its combiner."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mlf.arrays import Floats, Ints, Matrix, Sparse
from mlf.model.scorers import Scorer
from mlf.parts import Part

NAMES_VIEW = "names"

_CELLS_PER_CHUNK = 1_000_000
_MOST_ROWS_PER_CHUNK = 1000


@dataclass(frozen=True, eq=False)
class Base(Part, kind="base"):
    learner: str
    view: str
    scorer: Scorer


class Scored(NamedTuple):
    """A chunk of M documents."""

    # J arrays (M, K).
    scores: Sequence[Floats]
    # (M,): each document's non-zero features in the first base's view; 0 if that is dense.
    lengths: Ints
    # (M, K): how much of each label's name is in the text, if the model has that view.
    names: Sparse | None


def chunks(n_rows: int, n_labels: int) -> Iterator[slice]:
    """Divide documents so that no documents × labels array is ever large."""
    step = max(16, min(_MOST_ROWS_PER_CHUNK, _CELLS_PER_CHUNK // n_labels))
    return (slice(start, start + step) for start in range(0, n_rows, step))


def score_rows(bases: Sequence[Base], views: Mapping[str, Matrix], rows: slice | Ints) -> Scored:
    """Prediction and out-of-fold scoring both come through here, so they cannot drift apart."""
    chunk = {name: matrix[rows] for name, matrix in views.items()}
    first = chunk[bases[0].view]
    lengths = np.zeros(len(first), int) if isinstance(first, np.ndarray) else np.diff(first.indptr)
    scores = [base.scorer.score(chunk[base.view]) for base in bases]
    return Scored(scores, lengths, chunk.get(NAMES_VIEW))
