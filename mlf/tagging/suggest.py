"""Which untagged documents would teach a model the most."""

from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np

from mlf.arrays import Floats, Sparse
from mlf.data import Corpus, Document
from mlf.features.batch import Batch
from mlf.features.numeric import Numeric
from mlf.features.subwords import Subwords
from mlf.model.decisions import Decisions
from mlf.model.model import Model
from mlf.model.stacked import Stacked, sigmoid

MOST_SUGGESTED = 10_000

_BATCH = 4000
# So many documents for each place are kept from the stream, and compared with each other.
_CANDIDATES_PER_PLACE, _LEAST_CANDIDATES = 10, 1000
_NEAR_REPEAT = 0.8
# Under 1, so that several possible labels outweigh one toss-up, which is often mere ambiguity.
_DOUBT_POWER = 0.7


def suggest(model: Model, documents: Iterable[Document], count: int) -> list[Document]:
    """Return the most useful first. Memory follows `count`, and not the stream."""
    counts = _label_counts(model)
    size = max(_LEAST_CANDIDATES, _CANDIDATES_PER_PLACE * count)
    kept, hashes, worths = list[Document](), np.zeros(0, np.uint64), np.zeros(0)
    stream = iter(documents)
    while batch := list(islice(stream, _BATCH)):
        found = model.decide(batch)
        own = (_doubts(model, found) / np.sqrt(counts[found.labels])).sum(axis=1)
        has_content = [d.text is None or bool(d.text.strip()) for d in batch]
        bar = worths[-1] if len(kept) == size else -np.inf
        rows = np.flatnonzero((own > bar) & has_content)
        fresh = Corpus(batch[row] for row in rows)
        is_new = ~np.isin(fresh.fingerprints(), model.fingerprints)
        kept += fresh.subset(np.flatnonzero(is_new)).documents
        hashes = np.concatenate([hashes, fresh.fingerprints()[is_new]])
        worths = np.concatenate([worths, own[rows][is_new]])
        distinct = np.sort(np.unique(hashes, return_index=True)[1])
        best = distinct[np.argsort(-worths[distinct], kind="stable")[:size]]
        kept, hashes, worths = [kept[n] for n in best], hashes[best], worths[best]
    return [kept[n] for n in _varied(model, kept, counts, count)] if kept else []


def _varied(model: Model, candidates: Sequence[Document], counts: Floats, count: int) -> list[int]:
    """Choose greedily. Each choice counts as an answer on its labels, and speaks for its like."""
    found, vectors = model.decide(candidates), _vectors(model, candidates)
    doubts, by_term = _doubts(model, found), vectors.T.tocsr()
    counts, nearest, chosen = counts.copy(), np.zeros(len(candidates)), list[int]()
    while len(chosen) < count and (nearest < _NEAR_REPEAT).any():
        worths = (doubts / np.sqrt(counts[found.labels])).sum(axis=1) + 1e-9
        best = int(np.argmax(np.where(nearest < _NEAR_REPEAT, worths * (1 - nearest), -1)))
        chosen.append(best)
        counts[found.labels[best]] += 2 * doubts[best]
        nearest = np.maximum(nearest, _likeness(model, vectors, by_term, best))
        nearest[best] = 1
    return chosen


def _doubts(model: Model, found: Decisions) -> Floats:
    """(M, C): (p(1 − p))^0.7. Other scores stand in by their distance from the threshold."""
    if model.classifier.combiner.gives_probabilities:
        p = found.scores.clip(0, 1)
    elif model.trained_labels:
        p = sigmoid(4 * (found.scores - found.thresholds))
    else:  # Only names were matched. The best matches are the likeliest to show each label.
        p = found.scores.clip(0, 1) / 2
    return (p * (1 - p)) ** _DOUBT_POWER


def _label_counts(model: Model) -> Floats:
    if isinstance(combiner := model.classifier.combiner, Stacked):
        return combiner.facts.counts + 1.0
    return np.ones(len(model.labels))


def _vectors(model: Model, documents: Sequence[Document]) -> Sparse:
    """Fitted on the candidates, since a young model knows few of their words."""
    from scipy.sparse import csr_matrix

    batch = Batch(documents, model.space.tokenizer)
    if batch.content == "numeric features":
        return csr_matrix(Numeric.fit(batch, None)[1])
    return Subwords.fit(batch)[1] if batch.tokens.words else csr_matrix((len(documents), 1))


def _likeness(model: Model, vectors: Sparse, by_term: Sparse, row: int) -> Floats:
    """The cosine. Measurements are far more alike than texts are, so theirs is sharpened."""
    products = (vectors[row] @ by_term).toarray().ravel()
    if model.space.content != "numeric features":
        return products
    lengths = np.sqrt(np.asarray(vectors.power(2).sum(axis=1)).ravel()).clip(1e-9)
    return (products / lengths / lengths[row]).clip(0, 1) ** 8
