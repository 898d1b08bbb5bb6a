"""Where labels are many: each training document's candidates, and each label's negatives.

There is an index without each fold, and one of all documents. Each gives the candidates of the fold
that it has not seen, and the negatives of the fit that has seen the same documents as itself. So
nothing that scores a document has met its labels.
"""

import logging
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix, issparse

from mlf.arrays import Arrays, Ints, Sparse
from mlf.combine.base import Combination
from mlf.combine.stack import Stack
from mlf.data.candidates import Candidates
from mlf.data.score_table import ScoreTable
from mlf.data.truth import Truth
from mlf.execution import Executor, Shared, digest_of
from mlf.features.space import Features
from mlf.model.bases import chunks
from mlf.native.fold_svm import MOST_FOLDS
from mlf.native.index import build_index, search
from mlf.parts import from_arrays, to_arrays
from mlf.retrieve.inverted_index import InvertedIndex
from mlf.training.forecast import announce_cost
from mlf.training.training_set import TrainingSet

log = logging.getLogger(__name__)

# Scoring every label is exact, and costs the features' non-zeros times the labels.
_FEW_LABELS, _MANY_LABELS, _MOST_EXACT_WORK = 1000, 5000, 10**9
_LEAST_CANDIDATES = 50
# More negatives are better, and each costs its document's non-zeros. So short ones can afford more.
_LEAST_NEGATIVES, _MOST_NEGATIVES, _ENTRIES_FOR_NEGATIVES = 16, 48, 2400


@dataclass(frozen=True, eq=False)
class Retrieved:
    retriever: InvertedIndex
    # Of the training documents, each by the index that has not seen it.
    candidates: Candidates
    # (K, M): each candidate's place in `candidates.labels`, flattened, plus 1.
    pairs: Sparse
    # (K, M): bit f marks a negative of the fit without fold f, and the next bit one of the whole.
    negatives: Sparse
    digest: str


class _Task(NamedTuple):
    features: Features
    truth: Truth
    folds: Ints
    n_best: int


def retrieve(
    data: TrainingSet, views: tuple[str, ...], method: Combination, executor: Executor
) -> Retrieved | None:
    """Return None where every label is to be scored."""
    is_indexed = _is_worth_it(data, views[0], method.retrieval())
    if isinstance(method, Stack):
        announce_cost(data.matrices[views[0]].value, data.truth, is_indexed, executor.jobs)
    if not is_indexed:
        return None
    truth, n_best = data.truth, max(_LEAST_CANDIDATES, method.width(data.truth))
    log.info(
        "%d labels: learning from, and scoring, only those that an index retrieves", truth.shape[1]
    )
    digest = digest_of([data.matrices[view].digest for view in views], truth, data.folds, n_best)
    task = Shared(_Task(data.features(views), truth, data.folds, n_best), digest)
    results = executor.run(
        run_search, task, range(data.n_folds + 1), title="Retrieving", threads=True
    )
    *by_fold, (retriever, _) = found = list(map(from_arrays, results))

    rows = [np.flatnonzero(data.folds == fold) for fold in range(data.n_folds)]
    table = ScoreTable.assembled([own for own, _ in by_fold], rows)
    places = np.arange(1, table.labels.size + 1, dtype=np.uint32)
    pairs = _by_document(table.labels, places, truth.shape[1])
    negatives = sum(
        _by_document(best, np.full(best.size, 1 << fold, np.uint8), truth.shape[1])
        for fold, (_, best) in enumerate(found)
    )
    candidates = Candidates(table.labels, table.columns)
    return Retrieved(
        retriever, candidates, pairs.T.tocsr(), truth.known_of(negatives).T.tocsr(), digest
    )


def run_search(task: _Task, fold: int) -> Arrays:
    """Return the fold's candidates, or for the last fit the index; and every document's best."""
    view, is_seen = next(iter(task.features.matrices)), task.folds != fold
    matrix, truth = task.features.matrices[view], task.truth.yes
    commonest = np.argsort(-truth[is_seen].getnnz(axis=0), kind="stable").astype(np.int32)
    index = InvertedIndex(view, build_index(matrix, truth, is_seen), commonest, task.n_best)
    affordable = _ENTRIES_FOR_NEGATIVES * matrix.shape[0] // max(1, matrix.nnz)
    n_negatives = min(max(affordable, _LEAST_NEGATIVES), _MOST_NEGATIVES)
    # A document that the index has seen finds its own labels first.
    width = min(len(commonest), n_negatives + int(np.ceil(truth.nnz / truth.shape[0])))
    best = np.zeros((len(is_seen), width), np.int32) + np.arange(width, dtype=np.int32)
    for some in _in_pieces(np.flatnonzero(is_seen)):
        best[some] = search(matrix[some], index.postings, width, commonest)[0]
    if is_seen.all():
        return to_arrays((index, best))
    pieces, rows = [], np.flatnonzero(~is_seen)
    for some in _in_pieces(rows):
        found = index.candidates(task.features.take(some).matrices)
        assert found.labels is not None
        pieces.append(ScoreTable(found.labels, found.columns))
    return to_arrays((ScoreTable.assembled(pieces, _in_pieces(np.arange(len(rows)))), best))


def _is_worth_it(data: TrainingSet, view: str, wish: str) -> bool:
    matrix, n_labels = data.matrices[view].value, len(data.labels)
    if wish == "auto" and issparse(matrix):
        is_dear = n_labels > _FEW_LABELS and matrix.nnz * n_labels > _MOST_EXACT_WORK
        wish = "index" if is_dear or n_labels > _MANY_LABELS else "every-label"
    if wish == "index" and (data.n_folds > MOST_FOLDS or not issparse(matrix)):
        log.warning(
            "scoring every label, since the index needs sparse features and %d folds at most",
            MOST_FOLDS,
        )
        return False
    return wish == "index"


def _in_pieces(rows: Ints) -> list[Ints]:
    return [rows[chunk] for chunk in chunks(len(rows), 1)]


def _by_document(labels: Ints, values: np.ndarray, n_labels: int) -> Sparse:
    """(M, C) to (M, K)."""
    starts = np.arange(len(labels) + 1) * labels.shape[1]
    return csr_matrix((values, labels.ravel(), starts), shape=(len(labels), n_labels))
