"""The candidate labels of each training document, and fitting learners on those pairs.

With many labels, an inverted index proposes the candidates. One index is built without each fold,
and one on all documents. Each gives the candidates of the fold that it has not seen, and the
negative examples of the learner that is trained on the same documents. So nothing that scores a
document has seen its labels.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix, issparse

from mlf.arrays import Arrays, Floats, Ints, Sparse, chunks
from mlf.data.candidates import Candidates
from mlf.data.fold_vocabulary import FoldVocabulary
from mlf.data.parts import from_arrays, to_arrays
from mlf.data.score_table import ScoreTable, halved
from mlf.data.truth import Truth
from mlf.ensemble.base import Combination
from mlf.features.lists import stacked
from mlf.learners.base import Learner
from mlf.learners.data import Dataset
from mlf.learners.scorers import Scorer
from mlf.native.fold_svm import MAX_FOLDS
from mlf.native.index import build_index, search
from mlf.native.memory import release
from mlf.parallel import Shared, digest_of
from mlf.signals.base import FittedSignal, Signal
from mlf.signals.inverted_index import InvertedIndex
from mlf.signals.learned import Base
from mlf.signals.names import LabelDescriptions
from mlf.signals.retriever import EveryLabel, Retriever
from mlf.training.cross_validation import CrossValidation, FitTask, label_blocks, progress_title
from mlf.training.forecast import announce_cost
from mlf.training.training_set import TrainingSet

log = logging.getLogger(__name__)

# Scoring every label is exact, and costs the features' non-zeros times the labels.
_FEW_LABELS, _MANY_LABELS, _MAX_EXACT_WORK = 1000, 5000, 10**9
_MIN_CANDIDATES, _DESCRIBED = 50, 30
_PAIRS_PER_TASK = 100_000
# More negatives are better, and each costs its document's non-zeros. So short ones can afford more.
_MIN_NEGATIVES, _MAX_NEGATIVES, _ENTRIES_FOR_NEGATIVES = 16, 48, 2400


@dataclass(frozen=True, eq=False)
class Retrieval:
    """Every label is a candidate, so learners see every (document, label) pair."""

    cv: CrossValidation
    retriever: Retriever = field(default_factory=EveryLabel)
    # Of the training documents, each by a retriever that has not seen it.
    candidates: Candidates = field(default_factory=Candidates)

    def without_machine_labels(self) -> "Retrieval":
        """Hide the machine labels from the learners. The candidates stay the same."""
        data = self.cv.data
        data = replace(data, truth=data.truth.of_people())
        return replace(self, cv=CrossValidation(data, self.cv.executor, self.cv.seed))

    def fit(self, learner: Learner) -> Scorer:
        return self.cv.fit(learner)

    def held_out(self, learner: Learner, base: Base) -> FittedSignal:
        by_fold = [replace(base, scorer=scorer) for scorer in self.cv.fit_folds(learner)]
        return FittedSignal(base, None, by_fold)


@dataclass(frozen=True, eq=False, kw_only=True)
class _Indexed(Retrieval):
    """Learners see the pairs that an index retrieves."""

    # (K, M): each candidate's place in its row of `candidates.labels`, plus 1.
    pairs: Sparse
    # (K, M): bit f marks a negative of the fit without fold f, and the next bit one of the whole.
    negatives: Sparse
    digest: str

    def without_machine_labels(self) -> Retrieval:
        cv = super().without_machine_labels().cv
        negatives = cv.data.truth.known_of(self.negatives.T.tocsr()).T.tocsr()
        return replace(self, cv=cv, negatives=negatives)

    def fit(self, learner: Learner) -> Scorer:
        return self._fit_pairs(learner)[0]

    def held_out(self, learner: Learner, base: Base) -> FittedSignal:
        by_fold = [replace(base, view="", scorer=_Precomputed())] * self.cv.data.n_folds
        return FittedSignal(base, self._fit_pairs(learner)[1], by_fold)

    def _fit_pairs(self, learner: Learner) -> tuple[Scorer, Floats]:
        """Return the fit on all documents, and the candidates' held-out scores (M, C)."""
        cv, pairs = self.cv, self.pairs
        data = cv.data.dataset(learner.view)
        # Each task costs a pass over the features, so blocks are sized by their number of pairs.
        per_block = max(1, _PAIRS_PER_TASK * pairs.shape[0] // pairs.nnz)
        blocks = label_blocks(cv.data.truth.counts, learner.block_size and per_block)

        def fitted() -> tuple[Scorer, Floats]:
            value = data.value, self.negatives, pairs
            shared = Shared(value, digest_of(data.digest, self.digest))
            tasks = [FitTask(learner, labels, (), cv.seed) for labels in blocks]
            title, threads = progress_title(learner), learner.runs_in_threads
            results = cv.executor.run(run_pair_fit, shared, tasks, title=title, threads=threads)
            scorers, scores = zip(*map(from_arrays, results), strict=True)
            held_out = np.empty((pairs.shape[1], pairs.nnz // pairs.shape[1]), np.float16)
            for labels, block_scores in zip(blocks, scores, strict=True):
                places = pairs[labels]
                held_out[places.indices, places.data - 1] = block_scores
            del results, scores
            release(held_out.nbytes)
            scorer = scorers[0].joined(scorers, np.argsort(np.concatenate(blocks)))
            del scorers
            release(held_out.nbytes)
            return scorer, held_out

        return cv.shared_work.get(digest_of("pairs", learner, self.digest), fitted)


def run_pair_fit(shared: tuple[Dataset, Sparse, Sparse], task: FitTask) -> Arrays:
    """Return the fit on all documents, and the held-out scores of the labels' candidate pairs."""
    data, negatives, pairs = shared
    scorer, scores = task.learner.fit_pairs(
        data, task.labels, negatives[task.labels], pairs[task.labels].astype(bool), task.seed
    )
    return to_arrays((scorer, halved(scores)))


class _Precomputed(Scorer):
    """Passes on scores that were computed during the fit."""

    def score(self, features: Floats) -> Floats:
        return features

    def score_candidates(self, features: Floats, candidates: Candidates) -> Floats:
        return features.astype(np.float32)


class _SearchData(NamedTuple):
    view: str
    matrix: Sparse
    nominees: Sequence[Ints]
    truth: Truth
    folds: Ints
    n_best: int
    vocabulary: FoldVocabulary | None


def retrieve(
    cv: CrossValidation, feature_sets: Sequence[str], signals: Sequence[Signal], method: Combination
) -> Retrieval:
    data, choice = cv.data, method.retrieval()
    if choice == "descriptions":
        (shares,) = (x.shares for x in signals if isinstance(x, LabelDescriptions))
        every = np.arange(len(data.labels), dtype=np.int32)
        return Retrieval(cv, InvertedIndex(LabelDescriptions.name, shares, every, _DESCRIBED))
    is_indexed = _needs_index(data, feature_sets[0], choice)
    if method.has_cost_forecast:
        announce_cost(
            data.matrices[feature_sets[0]].value, data.truth, is_indexed, cv.executor.jobs
        )
    if not is_indexed:
        return Retrieval(cv)
    matrix, features = data.matrices[feature_sets[0]], data.features.only(signals)
    pieces = (features.take(rows).nominees(signals) for rows in chunks(len(data.folds), 1))
    nominees = list(map(np.concatenate, zip(*pieces, strict=True))) if features.matrices else []
    n_best = max(_MIN_CANDIDATES, method.width(data.truth))
    vocabulary = data.vocabularies.get(feature_sets[0])
    task = _SearchData(
        feature_sets[0], matrix.value, nominees, data.truth, data.folds, n_best, vocabulary
    )
    digest = digest_of(matrix.digest, task._replace(matrix=None, vocabulary=None))
    retriever, candidates, pairs, negatives = cv.shared_work.get(
        digest, lambda: _indexed(cv, Shared(task, digest))
    )
    return _Indexed(cv, retriever, candidates, pairs=pairs, negatives=negatives, digest=digest)


def _indexed(
    cv: CrossValidation, task: Shared[_SearchData]
) -> tuple[Retriever, Candidates, Sparse, Sparse]:
    data, truth, executor = cv.data, cv.data.truth, cv.executor
    log.info(
        "There are %d labels, so for speed only each document's candidate labels are scored",
        truth.shape[1],
    )
    results = executor.run(
        run_search,
        task,
        range(data.n_folds + 1),
        title="Finding each document's candidate labels",
        threads=True,
    )
    (*by_fold, retriever), best = zip(*map(from_arrays, results), strict=True)
    del results
    table = by_fold[0].blank(len(data.folds), is_halved=True)
    for fold in range(data.n_folds):
        table.put(np.flatnonzero(data.folds == fold), by_fold.pop(0))
    negatives = stacked([_negatives(data, best, rows) for rows in chunks(len(data.folds), 1)])
    del best
    negatives = negatives.T.tocsr()
    release(table.labels.nbytes)
    n_rows, width = table.labels.shape
    places = np.tile(np.arange(1, width + 1, dtype=np.min_scalar_type(width)), n_rows)
    pairs = _by_document(table.labels, places, truth.shape[1]).T.tocsr()
    return retriever, Candidates(table.labels, table.columns), pairs, negatives


def _negatives(data: TrainingSet, best: Sequence[Ints], rows: slice) -> Sparse:
    """(rows, K): bit f marks the labels that fit f's index ranks first, if it has seen the row."""
    folds, n_labels, marked = data.folds[rows], len(data.labels), []
    for fit, labels in enumerate(best):
        bits = np.repeat((folds != fit).astype(np.uint8) << fit, labels.shape[1])
        marked.append(_by_document(labels[rows].astype(np.int32), bits, n_labels))
    return data.truth.take(rows).known_of(sum(marked))


def run_search(task: _SearchData, fold: int) -> Arrays:
    """Build the index without `fold`, and return two things.

    The first is the fold's candidates, or the index itself if it has all documents. The second is
    the best labels (M, N) of the documents that it has seen, which become their negatives.
    """
    view, matrix, truth, is_seen = task.view, task.matrix, task.truth.yes, task.folds != fold
    commonest = np.argsort(-truth[is_seen].getnnz(axis=0), kind="stable").astype(np.int32)
    index = InvertedIndex(view, build_index(matrix, truth, is_seen), commonest, task.n_best)
    affordable = _ENTRIES_FOR_NEGATIVES * matrix.shape[0] // max(1, matrix.nnz)
    n_negatives = min(max(affordable, _MIN_NEGATIVES), _MAX_NEGATIVES)
    # A document that the index has seen finds its own labels first.
    width = min(len(commonest), n_negatives + int(np.ceil(truth.nnz / truth.shape[0])))
    best = np.zeros((len(is_seen), width), np.min_scalar_type(len(commonest)))
    seen = np.flatnonzero(is_seen)
    for chunk in chunks(len(seen), 1):
        best[seen[chunk]] = search(matrix[seen[chunk]], index.postings, width, commonest)[0]
    if is_seen.all():
        return to_arrays((index, best))
    table, rows = None, np.flatnonzero(~is_seen)
    for places in chunks(len(rows), 1):
        batch = rows[places]
        features = task.vocabulary.as_new(matrix[batch], fold) if task.vocabulary else matrix[batch]
        candidates = index.candidates({view: features}, [each[batch] for each in task.nominees])
        assert candidates.labels is not None
        piece = ScoreTable(candidates.labels, candidates.columns)
        table = table or piece.blank(len(rows), is_halved=True)
        table.put(places, piece)
    return to_arrays((table, best))


def _needs_index(data: TrainingSet, view: str, choice: str) -> bool:
    matrix, n_labels = data.matrices[view].value, len(data.labels)
    if choice == "auto" and issparse(matrix):
        is_costly = n_labels > _FEW_LABELS and matrix.nnz * n_labels > _MAX_EXACT_WORK
        choice = "index" if is_costly or n_labels > _MANY_LABELS else "every-label"
    if choice == "index" and (data.n_folds > MAX_FOLDS or not issparse(matrix)):
        log.warning(
            "scoring every label, because the index needs sparse features and at most %d folds",
            MAX_FOLDS,
        )
        return False
    return choice == "index"


def _by_document(labels: Ints, values: np.ndarray, n_labels: int) -> Sparse:
    """Scatter values of the candidates (M, C) into a sparse matrix (M, K)."""
    starts = np.arange(len(labels) + 1) * labels.shape[1]
    return csr_matrix((values, labels.ravel(), starts), shape=(len(labels), n_labels))
