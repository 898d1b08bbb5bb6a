"""The training documents, each scored by the base models that did not see it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mlf.arrays import Arrays, Floats, Ints
from mlf.data.candidates import Candidates
from mlf.data.score_table import ScoreTable
from mlf.data.truth import Truth
from mlf.execution import Executor, Shared
from mlf.features.space import Features
from mlf.model.bases import Base, chunks, shortlist, tabulate
from mlf.parts import from_arrays, to_arrays

# Of the true labels that were retrieved, the shortlist keeps this share at least.
_KEPT_SHARE = 0.99
_UNITS_PER_FOLD = 4
_MOST_ROWS_PER_UNIT = 10_000


class FoldModels(NamedTuple):
    features: Features
    # At index f, the bases that were fitted without fold f.
    bases: Sequence[Sequence[Base]]
    n_labels: int


def score_held_out(
    models: Shared[FoldModels], folds: Ints, width: int, executor: Executor
) -> ScoreTable:
    """Return each document's `width` best labels."""
    units = []
    for fold in range(len(models.value.bases)):
        rows = np.flatnonzero(folds == fold)
        n_units = max(min(_UNITS_PER_FOLD, len(rows) // 500), 1 + len(rows) // _MOST_ROWS_PER_UNIT)
        units += [(fold, some, width) for some in np.array_split(rows, n_units)]
    pieces = executor.run(score_rows, models, units, title="Scoring the folds", threads=True)
    return ScoreTable.assembled(list(map(from_arrays, pieces)), [rows for _, rows, _ in units])


def score_rows(models: FoldModels, unit: tuple[int, Ints, int]) -> Arrays:
    fold, rows, width = unit
    pieces, slices = [], list(chunks(len(rows), models.n_labels))
    for chunk in slices:
        features, candidates = models.features.take(rows[chunk]), Candidates()
        scores = [base.score(features, candidates) for base in models.bases[fold]]
        table = tabulate(features, candidates, scores)
        pieces.append(shortlist(table, width))
    return to_arrays(ScoreTable.assembled(pieces, slices))


def tabulate_retrieved(
    features: Features,
    candidates: Candidates,
    scores: Sequence[Floats],
    truth: Truth,
    least_width: int,
    executor: Executor,
) -> ScoreTable:
    """Join the learners' held-out scores (M, C) to the other columns, and drop the idle ranks."""
    width = scores[0].shape[1]

    def ranked(rows: slice) -> ScoreTable:
        table = tabulate(features.take(rows), candidates.take(rows), [own[rows] for own in scores])
        return shortlist(table, width)

    slices = list(chunks(len(features), width))
    pieces = executor.map(ranked, slices, threads=True)
    hits = sum(
        truth.take(s).are_true(p.labels).sum(axis=0) for s, p in zip(slices, pieces, strict=True)
    )
    enough = int(np.searchsorted(np.cumsum(hits), _KEPT_SHARE * np.sum(hits))) + 1
    pieces = [piece.first(max(least_width, enough)) for piece in pieces]
    return ScoreTable.assembled(pieces, slices)
