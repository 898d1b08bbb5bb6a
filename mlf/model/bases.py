"""A model's base scorers, and the score table that they fill."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mlf.arrays import Floats
from mlf.data.candidates import Candidates
from mlf.data.score_table import ScoreTable, base_column
from mlf.features.space import Features
from mlf.model.scorers import Scorer
from mlf.native.scoring import best_columns
from mlf.parts import Part

_CELLS_PER_CHUNK = 1_000_000
_MOST_ROWS_PER_CHUNK = 1000
# What a column adds to a label's score for the shortlist. Extra candidates stay behind the others.
_BONUSES = {
    "name": 0.3,
    "match_strength": 0.6,
    "description": 0.1,
    "name_likeness": 0.7,
    "description_likeness": 0.3,
    "seed_likeness": 0.3,
    "is_extra": -1000,
}


@dataclass(frozen=True, eq=False)
class Base(Part, kind="base"):
    learner: str
    view: str
    scorer: Scorer

    def score(self, features: Features, candidates: Candidates) -> Floats:
        return self.scorer.score_candidates(features.matrices[self.view], candidates)


def chunks(n_rows: int, width: int) -> Iterator[slice]:
    """Divide documents so that no array of `width` columns is ever large."""
    step = max(16, min(_MOST_ROWS_PER_CHUNK, _CELLS_PER_CHUNK // width))
    return (slice(start, start + step) for start in range(0, n_rows, step))


def tabulate(features: Features, candidates: Candidates, scores: Sequence[Floats]) -> ScoreTable:
    """Prediction and held-out scoring both come through here, so they cannot drift apart."""
    labels = candidates.listed(*scores[0].shape) if candidates.labels is None else candidates.labels
    bases = {base_column(n): column for n, column in enumerate(scores)}
    return ScoreTable(labels, {**bases, **candidates.columns, **features.columns(candidates)})


def shortlist(table: ScoreTable, width: int) -> ScoreTable:
    """Keep each document's best candidates by their mean score, best first."""
    merit = table.mean_score()
    for name in [name for name in _BONUSES if name in table.columns]:
        merit += _BONUSES[name] * table.columns[name]
    return table.at(best_columns(merit, min(width, merit.shape[1])))
