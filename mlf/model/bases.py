"""The columns that come with a learner: its scores, and the length of what it reads."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mlf.arrays import Floats, Matrix
from mlf.columns.base import Column
from mlf.data.candidates import Candidates
from mlf.data.label_space import LabelSpace
from mlf.model.scorers import Scorer

_CELLS_PER_CHUNK = 1_000_000
_MOST_ROWS_PER_CHUNK = 1000
# An SVM on noisy tags is shy, and seldom reaches 0.
_TAUGHT_YES = -0.4


@dataclass(frozen=True, eq=False)
class Base(Column, kind="base"):
    version = 2
    is_score = True

    name: str
    learner: str
    view: str = field()
    scorer: Scorer

    @classmethod
    def migrate(cls, fields: dict[str, Any], version: int) -> dict[str, Any]:
        return {"name": "", **fields}

    def values(self, rows: Matrix, labels: LabelSpace, candidates: Candidates) -> Sequence[Floats]:
        return [self.scorer.score_candidates(rows, candidates)]


@dataclass(frozen=True, eq=False)
class Taught(Base, kind="taught"):
    """A learner that has seen a machine's tags. Its verdict lets the stack trust it by label."""

    verdicts = ("taught",)
    finds_unseen = True

    @property
    def outputs(self) -> Sequence[str]:
        return self.name, *self.verdicts

    def values(self, rows: Matrix, labels: LabelSpace, candidates: Candidates) -> Sequence[Floats]:
        (scores,) = super().values(rows, labels, candidates)
        return [scores, (scores > _TAUGHT_YES).astype(np.float32)]


@dataclass(frozen=True, eq=False)
class Length(Column, kind="length"):
    name = "log_length"

    view: str = field()

    def values(self, rows: Matrix, labels: LabelSpace, candidates: Candidates) -> Sequence[Floats]:
        sizes = np.zeros(len(rows)) if isinstance(rows, np.ndarray) else np.diff(rows.indptr)
        return [np.log1p(sizes)[:, None].astype(np.float32)]


def chunks(n_rows: int, width: int) -> Iterator[slice]:
    """Divide documents so that no array of `width` columns is ever large."""
    step = max(16, min(_MOST_ROWS_PER_CHUNK, _CELLS_PER_CHUNK // width))
    return (slice(start, start + step) for start in range(0, n_rows, step))
