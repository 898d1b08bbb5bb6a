"""The terms that speak for and against a label, whatever the document."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix, hstack, vstack

from mlf.arrays import Floats, Sparse
from mlf.data.score_table import ScoreTable
from mlf.explain.evidence import Evidence, evidence_of, slopes_of
from mlf.features.batch import WordBatch
from mlf.features.names import LabelNames
from mlf.features.subwords import Subwords
from mlf.features.tokens import Tokens, numbered
from mlf.model.model import Model

# A stack's slopes differ from one document to the next. They are taken for one that plainly has
# the label and nothing else: these are its base scores, its name's share and its features.
_PLAIN_SCORE = 0.5
_PLAIN_NAME_SHARE = 1.0
_PLAIN_LENGTH = 100


class LabelTerms(NamedTuple):
    label: str
    # Each term's weight, strongest first.
    supporting: Mapping[str, float]
    opposing: Mapping[str, float]
    # Of the sum of the sizes of the base scores' slopes.
    share_not_in_terms: float


class TermFinder:
    """A term's weight is Σ slope · weight over the F features that it switches on."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._evidence = evidence_of(model)
        self._has_weights = np.array([each.weights is not None for each in self._evidence])
        linear = [each for each in self._evidence if each.weights is not None]
        listed = (each.column_names for each in linear if each.column != "name")
        names = dict.fromkeys(name for column_names in listed for name in column_names)
        is_text = model.space.content != "numeric features"
        self._terms = [name for name in names if not (is_text and _is_prefix(name))]
        # (T, F), with the linear evidence's columns side by side.
        blocks = [_switched_on(each, self._terms) for each in linear]
        self._features = hstack(blocks, format="csr") if blocks else csr_matrix((0, 0))
        self._by_feature = self._features.tocsc()

    def of(self, label: int, count: int) -> LabelTerms:
        slopes = self._slopes(label)
        sizes = np.abs(slopes[: len(self._model.classifier.bases)])
        hidden = sizes[~self._has_weights[: len(sizes)]].sum() / (sizes.sum() or 1)
        columns = [
            slope * each.weights[:, label].astype(np.float64)
            for each, slope in zip(self._evidence, slopes, strict=True)
            if each.weights is not None
        ]
        weights = vstack(columns, format="csc") if columns else csr_matrix((0, 1))
        totals = (self._by_feature @ weights).toarray().ravel()
        supporting, opposing = (
            dict(islice(self._strongest(totals, weights.toarray().ravel(), sign), count))
            for sign in (1, -1)
        )
        return LabelTerms(self._model.labels[label], supporting, opposing, float(hidden))

    def _strongest(self, totals: Floats, weights: Floats, sign: int) -> Iterator[tuple[str, float]]:
        """Skip a word whose weight is mostly that of prefixes which a stronger word has shown."""
        strengths = sign * totals
        found = np.flatnonzero(strengths > 0)
        starts, columns = self._features.indptr, self._features.indices
        shown = np.zeros(len(weights), bool)
        for term in found[np.argsort(-strengths[found], kind="stable")].tolist():
            own = columns[starts[term] : starts[term + 1]]
            if sign * weights[own[shown[own]]].sum() < strengths[term] / 2:
                shown[own] = True
                yield self._terms[term], float(totals[term])

    def _slopes(self, label: int) -> Floats:
        evidence, n_labels = self._evidence, len(self._model.labels)
        columns = {each.column: np.array([each.baselines], np.float32) for each in evidence}
        for name, column in columns.items():
            column[0, label] = _PLAIN_NAME_SHARE if name == "name" else _PLAIN_SCORE
        length = _PLAIN_LENGTH * (self._model.space.content != "numeric features")
        table = ScoreTable(
            np.arange(n_labels)[None], columns | {"log_length": np.log1p([[length]])}
        )
        baselines = np.array([each.baselines[label] for each in evidence])
        return slopes_of(self._model.classifier.combiner, table, label, evidence, baselines)[1]


def _is_prefix(name: str) -> bool:
    return len(name) > 1 and name.endswith("…")


def _switched_on(evidence: Evidence, terms: Sequence[str]) -> Sparse:
    """Return (T, D): 1 where a term has a feature. Only a word has prefixes, not a pair of them."""
    if not isinstance(evidence.view, LabelNames | Subwords):
        return Tokens.of([term] for term in terms).counts_in(numbered(evidence.column_names))
    words = ["" if " " in term else term for term in terms]
    return evidence.features(WordBatch(words)).sign()
