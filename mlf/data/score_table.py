"""All that is known of each (document, candidate) pair, in named columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mlf.arrays import Floats, Ints
from mlf.parts import Part


def base_column(number: int) -> str:
    """Name the column of a base model's scores, counted from 0."""
    return f"base_{number}"


@dataclass(frozen=True, eq=False)
class ScoreTable(Part, kind="score-table"):
    """`labels` is (M, C). A column is (M, C), or (M, 1) if it describes the document alone."""

    labels: Ints
    columns: Mapping[str, Floats]

    @property
    def base_scores(self) -> list[Floats]:
        return [column for name, column in self.columns.items() if name.startswith("base_")]

    def mean_score(self) -> Floats:
        first, *others = self.base_scores
        return sum(others, start=first) / (1 + len(others))

    def stacked(self, names: Sequence[str]) -> Floats:
        """Return these I columns as (M, C, I)."""
        values = np.empty((*self.labels.shape, len(names)), np.float32)
        for n, name in enumerate(names):
            values[:, :, n] = self.columns[name]
        return values

    def partial_and_complete(self) -> tuple["ScoreTable", "ScoreTable"]:
        """Part the columns that are NaN for some documents from the others."""
        partial = {name: c for name, c in self.columns.items() if np.isnan(c[:, 0]).any()}
        complete = {name: c for name, c in self.columns.items() if name not in partial}
        return ScoreTable(self.labels, partial), ScoreTable(self.labels, complete)

    def take(self, rows: Ints | slice) -> "ScoreTable":
        return ScoreTable(self.labels[rows], {n: c[rows] for n, c in self.columns.items()})

    def at(self, places: Ints) -> "ScoreTable":
        """Keep each document's candidates at `places` (M, C′), in that order."""

        def kept(column: Floats) -> Floats:
            return column if column.shape[1] == 1 else np.take_along_axis(column, places, 1)

        labels = np.take_along_axis(self.labels, places, 1)
        return ScoreTable(labels, {name: kept(column) for name, column in self.columns.items()})

    def first(self, width: int) -> "ScoreTable":
        return ScoreTable(
            self.labels[:, :width], {n: c[:, :width] for n, c in self.columns.items()}
        )

    @staticmethod
    def assembled(pieces: Sequence["ScoreTable"], rows: Sequence[Ints | slice]) -> "ScoreTable":
        """Put each piece's documents at their rows."""

        def whole(parts: Sequence[np.ndarray]) -> np.ndarray:
            joined = np.empty((sum(map(len, parts)), parts[0].shape[1]), parts[0].dtype)
            for own, part in zip(rows, parts, strict=True):
                joined[own] = part
            return joined

        columns = {name: whole([p.columns[name] for p in pieces]) for name in pieces[0].columns}
        return ScoreTable(whole([piece.labels for piece in pieces]), columns)
