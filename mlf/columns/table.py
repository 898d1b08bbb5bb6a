"""Every column that is no learner's."""

from mlf.columns.base import Column, Training
from mlf.columns.best_phrase import BestPhrase
from mlf.columns.likeness import Likeness
from mlf.columns.matches import NameMatches
from mlf.columns.names import LabelDescriptions, LabelNames
from mlf.columns.outside import OUTSIDE, OutsideScores
from mlf.columns.seeds import Seeds
from mlf.columns.token_likeness import TokenLikeness
from mlf.columns.tokens import TokenHead
from mlf.columns.tuned.column import TunedEncoder

COLUMNS: list[type[Column]] = [
    LabelNames,
    NameMatches,
    LabelDescriptions,
    BestPhrase,
    Likeness,
    TokenLikeness,
    TokenHead,
    TunedEncoder,
    Seeds,
]


def offered_columns(data: Training) -> dict[str, type[Column]]:
    tools = (tool for document in data.batch.documents[:1] for tool in document.scores or ())
    outside: dict[str, type[Column]] = {OUTSIDE + tool: OutsideScores for tool in tools}
    return outside | {kind.name: kind for kind in COLUMNS if kind.is_offered(data)}
