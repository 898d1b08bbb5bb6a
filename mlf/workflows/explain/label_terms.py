"""The terms that count for and against a label, in any document."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix, hstack

from mlf.arrays import Floats, Sparse
from mlf.data.score_table import ScoreTable
from mlf.ensemble.stacked import Stacked
from mlf.features.batch import WordBatch
from mlf.features.rare_words import RARE_WORD
from mlf.features.subwords import Subwords
from mlf.features.tokens import Tokens, numbered
from mlf.model.pipeline import Pipeline
from mlf.signals.learned import Length
from mlf.signals.names import LabelNames
from mlf.workflows.explain.evidence import Evidence, evidence_of, pair_of, slopes_of

# A stack's slopes differ from one document to the next. They are taken for a typical true pair.
# Older models do not record one, and get these values: base score, share of the name, length.
_TYPICAL_SCORE = 0.5
_TYPICAL_NAME_SHARE = 1.0
_TYPICAL_LENGTH = 100


class LabelTerms(NamedTuple):
    label: str
    # Each term's weight, strongest first.
    supporting: Mapping[str, float]
    opposing: Mapping[str, float]
    # The share of Σ |slope|, over the base scores, that cannot be put in terms.
    share_not_in_terms: float


class TermFinder:
    """Ranks a model's T terms. A term's weight is Σ slope · weight over the features it has."""

    def __init__(self, model: Pipeline) -> None:
        self._model = model
        self._evidence = evidence_of(model)
        linear = [each for each in self._evidence if each.weights is not None]
        listed = (each.column_names for each in linear if not isinstance(each.source, LabelNames))
        names = dict.fromkeys(name for column_names in listed for name in column_names)
        names.pop(RARE_WORD, None)
        is_text = model.space.content != "numeric features"
        self._terms = [name for name in names if not (is_text and _is_prefix(name))]
        if not model.classifier.bases:
            self._terms = [name for name in linear[-1].column_names if ":" not in name]
        # (T, F): the features of all linear evidence, side by side.
        by_source = {id(each.source): each for each in linear}
        matrices = {source: _term_features(each, self._terms) for source, each in by_source.items()}
        blocks = [matrices[id(each.source)] for each in linear]
        self._features = hstack(blocks, format="csr") if blocks else csr_matrix((0, 0))
        self._by_feature = self._features.T.tocsr()

    def of(self, label: int, count: int) -> LabelTerms:
        slopes = self._slopes(label)
        is_score = [each.signal in self._model.classifier.roles.scores for each in self._evidence]
        sizes, opaque = np.abs(slopes) * is_score, [each.is_opaque for each in self._evidence]
        blocks = [
            slope * each.weights[:, label].T.astype(np.float64)
            for each, slope in zip(self._evidence, slopes, strict=True)
            if each.weights is not None
        ]
        weights = hstack([csr_matrix((1, 0)), *blocks], format="csr")
        return LabelTerms(
            self._model.labels[label],
            dict(islice(self._strongest(weights), count)),
            {term: -weight for term, weight in islice(self._strongest(-weights), count)},
            float(sizes[opaque].sum() / (sizes.sum() or 1)),
        )

    def _strongest(self, weights: Sparse) -> Iterator[tuple[str, float]]:
        """Yield the terms of positive weight, strongest first, given the features' weights (1, F).

        A term is skipped if half of its weight comes from features of the terms before it.
        """
        totals = (weights @ self._by_feature).sorted_indices()
        weight_of = dict(zip(weights.indices.tolist(), weights.data.tolist(), strict=True))
        starts, shown = self._features.indptr, set[int]()
        for n in np.argsort(-totals.data, kind="stable")[: np.count_nonzero(totals.data > 0)]:
            term, total = totals.indices[n], float(totals.data[n])
            features = set(self._features.indices[starts[term] : starts[term + 1]].tolist())
            if sum(weight_of.get(feature, 0) for feature in features & shown) < total / 2:
                shown |= features
                yield self._terms[term], total

    def _slopes(self, label: int) -> Floats:
        combiner, evidence = self._model.classifier.combiner, self._evidence
        pair = {}
        if isinstance(combiner, Stacked):
            typical = dict(zip(combiner.inputs, combiner.typical, strict=False))
            pair = typical or pair_of(combiner, self._typical_table(label), label)
        baselines = np.array([each.baselines[label] for each in evidence])
        return slopes_of(combiner, pair, label, evidence, baselines)[1]

    def _typical_table(self, label: int) -> ScoreTable:
        signals = {each.signal: np.array([each.baselines], np.float32) for each in self._evidence}
        for name, values in signals.items():
            values[0, label] = _TYPICAL_NAME_SHARE if name == "name" else _TYPICAL_SCORE
        length = 0 if self._model.space.content == "numeric features" else _TYPICAL_LENGTH
        labels = np.arange(len(self._model.labels))[None]
        signals[Length.name] = np.log1p([[length]])
        table = ScoreTable(labels, signals, self._model.classifier.roles)
        return table.shortlist(len(self._model.labels))


def _is_prefix(name: str) -> bool:
    return len(name) > 1 and name.endswith("…")


def _term_features(evidence: Evidence, terms: Sequence[str]) -> Sparse:
    """Return (T, D): 1 where a term has a feature. Only a word has prefixes, not a pair of them."""
    if not isinstance(evidence.source, LabelNames | Subwords):
        # Two columns may have one name, as an emoji is both a word and a mark.
        columns = Tokens.of([name] for name in evidence.column_names)
        return columns.counts_in(numbered(terms)).T.tocsr()
    words = ["" if " " in term or "=" in term else term for term in terms]
    return evidence.features(WordBatch(words)).sign()
