"""Why one document got its labels: each label's score, shared out among the document's terms."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy.sparse import csr_matrix, diags, vstack

from mlf.arrays import Floats, Sparse, Target
from mlf.corpus.document import Document
from mlf.features.batch import Batch, WordBatch
from mlf.model.bases import Scored, score_rows
from mlf.model.evidence import Evidence, evidence_of, is_constant, slopes_of, values_of
from mlf.model.model import Model
from mlf.model.rules import Threshold

Decision = Literal["predicted", "near miss", "not predicted", "not shortlisted"]

_MOST_NEAR_MISSES = 3
# A near miss has this share of the probability that it needed; or its score has come this share
# of the way from its baseline to its threshold.
_NEAR_PROBABILITY = 0.2
_NEAR_WAY = 0.5


class Reasons(NamedTuple):
    """`baseline` + Σ `terms` + `not_in_terms` is the score or, of a probability, its log-odds."""

    label: str
    decision: Decision
    score: float
    threshold: float
    baseline: float
    terms: Mapping[str, float]
    not_in_terms: float
    # Of the sum of the sizes of what each kind of evidence adds.
    share_not_in_terms: float


def explain_document(
    model: Model,
    document: Document,
    *,
    label: int | None = None,
    target: Target | None = None,
    threshold: float | None = None,
) -> list[Reasons]:
    """Explain one label; or those predicted, and then the near misses or else the next best."""
    explainer = _Explainer(model, document)
    combiner = model.classifier.combiner
    rule = model.classifier.rule(target) if threshold is None else Threshold(threshold)

    def ranked(least_width: int) -> dict[int, tuple[float, float]]:
        labels, scores = combiner.combine(explainer.scored, least_width)
        figures = zip(scores[0].tolist(), rule.thresholds(labels, scores)[0].tolist(), strict=True)
        return dict(zip(labels[0].tolist(), figures, strict=True))

    candidates = ranked(1)
    if label is not None and label not in candidates:
        return [explainer.reasons(label, "not shortlisted", *ranked(len(model.labels))[label])]

    def decision(k: int) -> Decision:
        score, needed = candidates[k]
        if score >= needed:
            return "predicted"
        if combiner.gives_probabilities:
            return "near miss" if score >= _NEAR_PROBABILITY * needed else "not predicted"
        baseline = explainer.slopes(k)[0]
        is_near = abs(needed - score) <= (1 - _NEAR_WAY) * abs(needed - baseline)
        return "near miss" if is_near else "not predicted"

    if label is not None:
        shown = [label]
    else:
        missed = [k for k in candidates if decision(k) != "predicted"]
        near = [k for k in missed if decision(k) == "near miss"][:_MOST_NEAR_MISSES]
        shown = [k for k in candidates if decision(k) == "predicted"] + (near or missed[:1])
    return [explainer.reasons(k, decision(k), *candidates[k]) for k in shown]


class _Explainer:
    def __init__(self, model: Model, document: Document) -> None:
        self._model = model
        self._evidence = evidence_of(model)
        views = model.space.transform([document])
        self.scored: Scored = score_rows(model.classifier.bases, views, slice(0, 1))
        batch = Batch([document], model.space.tokenizer)
        self._terms = [
            None if each.weights is None else _terms(each, batch) for each in self._evidence
        ]

    def slopes(self, label: int) -> tuple[float, Floats]:
        combiner = self._model.classifier.combiner
        baseline, slopes = slopes_of(combiner, self.scored, label, self._baselines(label))
        return baseline, slopes * (not is_constant(combiner, label))

    def reasons(self, label: int, decision: Decision, score: float, threshold: float) -> Reasons:
        baseline, slopes = self.slopes(label)
        added = slopes * (values_of(self.scored, label)[: len(slopes)] - self._baselines(label))
        terms: defaultdict[str, float] = defaultdict(float)
        for evidence, own, slope in zip(self._evidence, self._terms, slopes, strict=True):
            if own is not None and evidence.weights is not None:
                names, features = own
                amounts = slope * (features @ evidence.weights[:, label]).toarray().ravel()
                for name, amount in zip(names, amounts.tolist(), strict=True):
                    terms[name] += amount
        hidden = added[[own is None for own in self._terms]]
        return Reasons(
            self._model.labels[label],
            decision,
            score,
            threshold,
            baseline,
            {term: amount for term, amount in terms.items() if amount},
            float(hidden.sum()),
            float(np.abs(hidden).sum() / (np.abs(added).sum() or 1)),
        )

    def _baselines(self, label: int) -> Floats:
        return np.array([each.baselines[label] for each in self._evidence], np.float64)


def _terms(evidence: Evidence, batch: Batch) -> tuple[Sequence[str], Sparse]:
    """Return a document's T terms, and their parts (T, D) of its row of features.

    A feature such as a prefix or a stem goes to the words that switch it on, by how often they
    occur. One that no single word does, such as a pair of words or a measurement, is a term itself.
    """
    row = evidence.features(batch).astype(np.float64)
    words: Sequence[str] = ()
    shares = csr_matrix((0, row.shape[1]))
    if batch.content != "numeric features" and batch.tokens.words:
        words = batch.tokens.words
        switched_on = evidence.features(WordBatch(words)) != 0
        shares = diags(batch.tokens.counts.toarray()[0].astype(np.float64)) @ switched_on
    totals = np.asarray(shares.sum(axis=0)).ravel()
    unclaimed = row.indices[totals[row.indices] == 0]
    own = csr_matrix(
        (np.ones(len(unclaimed)), unclaimed, np.arange(len(unclaimed) + 1)),
        shape=(len(unclaimed), row.shape[1]),
    )
    per_share = row.toarray()[0] / np.where(totals > 0, totals, 1)
    names = [*words, *(evidence.column_names[column] for column in unclaimed.tolist())]
    return names, vstack([shares, own], format="csr") @ diags(per_share)
