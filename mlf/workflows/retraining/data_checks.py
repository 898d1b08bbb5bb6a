"""Signs that new training data is a damaged export, judged by the run in service.

A model can score well on damaged data: if every label is shifted by one, it learns the shifted
labels. So the data itself is compared with what the run in service knows: the labels that it was
trained with, and its predictions.

Shapes: M documents, and K labels of which the run in service knows the first ones.
"""

import re
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix
from scipy.special import bdtr

from mlf.arrays import Floats, Ints, Sparse
from mlf.data import Corpus, Document
from mlf.data.held_out import HeldOut
from mlf.errors import MlfError
from mlf.training.run import Run

# A label on fewer documents than this may be corrected away by hand.
_MIN_DOCUMENTS = 5
# Significance levels for one label. Predictions are noisier than labels, and drift moves them.
_LEVEL_SHARED, _LEVEL_PREDICTED = 0.05, 1e-4
# The share of the labels of the shared documents that corrections may remove.
_MAX_LABELS_REMOVED = 0.1
_MIN_SIZE_RATIO = 0.9
_TEXTS_INSPECTED, _MAX_PREDICTED = 300, 1000
_WORD = re.compile(r"\w+")


class Findings(NamedTuple):
    # What looks wrong, in words for the user.
    problems: list[str]
    # The share of the documents whose text is new and names every one of their labels.
    share_naming_labels: float


class _Labels(NamedTuple):
    """The new data's labels, in the spelling and order of the run in service."""

    names: tuple[str, ...]
    n_old: int
    # (K,): each label's documents in the new data.
    counts: Ints


def check_data(old: Run, corpus: Corpus, unseen: Corpus, predicted: Corpus) -> Findings:
    """`corpus` is all that people labelled. `predicted` has `old`'s labels for `unseen`."""
    space = old.pipeline.label_space
    corpus, unseen = space.respell(corpus), space.respell(unseen)
    names = tuple(dict.fromkeys(old.pipeline.labels + corpus.label_names + unseen.label_names))
    counts = corpus.label_matrix(names).getnnz(axis=0)
    labels = _Labels(names, len(old.pipeline.labels), counts)
    share_only_labels, share_naming_labels = _shares_naming_labels(old, corpus)
    problems = [
        "the texts are only the names of their labels, so the text column looks wrong"
        if share_only_labels > 0.5
        else None,
        _repeated_rows(old, corpus),
        _missing_labels(old, corpus, labels),
        _changes_on_shared_documents(old, corpus, labels),
        _changes_from_predictions(old, unseen, predicted, labels),
    ]
    return Findings(list(filter(None, problems)), share_naming_labels)


def predict_corpus(run: Run, corpus: Corpus) -> Corpus:
    """Return the documents with the labels that the run's model gives them."""
    predictions = run.pipeline.predict(corpus.documents)
    return Corpus(
        replace(document, labels=tuple(prediction.labels), unknown=(), rejected=None)
        for document, prediction in zip(corpus.documents, predictions, strict=True)
    )


def check_size(old: Run, new: Run) -> str | None:
    """A moving window also drops documents, but new ones take their place."""
    before, after = len(old.pipeline.fingerprints), len(new.pipeline.fingerprints)
    n_new = np.isin(new.pipeline.fingerprints, old.pipeline.fingerprints, invert=True).sum()
    if old.record["test"] and not old.config.run.test:
        # The test split is drawn again, which moves some of its documents into training.
        n_test = old.record["test"]["documents"]
        n_new -= round(after * n_test / (before + n_test))
    is_cut = after < _MIN_SIZE_RATIO * before and n_new < (before - after) / 4
    if not is_cut and after >= before / 2:
        return None
    return (
        f"the training data has {after} distinct documents where it had {before}, "
        "so the file looks cut short"
    )


def _shares_naming_labels(old: Run, corpus: Corpus) -> tuple[float, float]:
    """Return two shares of the documents: those whose text is new and is just their labels'
    names, and those whose text is new and contains those names.
    """

    def words(document: Document) -> tuple[set[str], list[set[str]]]:
        ids = document.labels or ()
        spellings = " ".join(ids), " ".join(old.pipeline.names.get(label, label) for label in ids)
        text, *names = (set(_WORD.findall(x.casefold())) for x in (document.text or "", *spellings))
        return text, names

    rows = np.flatnonzero([bool(document.labels) for document in corpus.documents])
    rows = rows[:: 1 + len(rows) // _TEXTS_INSPECTED]
    new_rows = rows[np.isin(corpus.fingerprints()[rows], old.pipeline.fingerprints, invert=True)]
    found = [words(corpus.documents[row]) for row in new_rows]
    only = sum(bool(text) and text in names for text, names in found)
    including = sum(any(name <= text for name in names) for text, names in found)
    return only / max(len(rows), 1), including / max(len(rows), 1)


def _repeated_rows(old: Run, corpus: Corpus) -> str | None:
    """Short answers do recur, but most distinct texts still occur once."""
    copies = np.unique(corpus.fingerprints(), return_counts=True)[1]
    old_copies = max(1, old.record["train"]["documents"] / max(len(old.pipeline.fingerprints), 1))
    if not len(copies) or np.mean(copies == 1) > 0.25 or copies.mean() < 1.5 * old_copies:
        return None
    return (
        f"the {len(corpus)} rows hold only {len(copies)} distinct documents, so rows are repeated"
    )


def _missing_labels(old: Run, corpus: Corpus, labels: _Labels) -> str | None:
    """A model of another column can score well. One label that is gone may have been renamed."""
    counts = old.record["train"]["label_counts"]
    in_use = {name for name, count in zip(labels.names, labels.counts, strict=True) if count}
    missing = {label: count for label, count in counts.items() if label not in in_use}
    if len(missing) < 2 or 2 * sum(missing.values()) <= sum(counts.values()):
        return None
    if len(corpus) < (before := old.record["train"]["documents"]) / 2:
        return (
            f"only {len(corpus)} documents are left of {before}, and {len(missing)} labels are "
            "gone, so the file looks cut short"
        )
    commonest = max(missing, key=missing.__getitem__)
    return (
        f"{len(missing)} labels are gone, such as {commonest!r}, and most documents had one of "
        "them, so the label column looks wrong"
    )


def _changes_on_shared_documents(old: Run, corpus: Corpus, labels: _Labels) -> str | None:
    if old.held_out is None or old.held_out.fingerprints is None:
        # The old labels are not at hand, so the old model's predictions stand in for them.
        shared = np.flatnonzero(np.isin(corpus.fingerprints(), old.pipeline.fingerprints))
        sample = corpus.subset(shared[:_MAX_PREDICTED])
        with suppress(MlfError):
            return _changes_from_predictions(old, sample, predict_corpus(old, sample), labels)
        return None
    _, old_rows, rows = np.intersect1d(
        old.held_out.fingerprints, corpus.fingerprints(), return_indices=True
    )
    truth, held_out = corpus.subset(rows).truth(labels.names), old.held_out.take(old_rows)
    before = truth.known_of(_widened(held_out.truth.yes, len(labels.names)))
    # Corrections mostly remove labels that the model ranked low. Damage removes any label.
    confirmed = before.multiply(_top_ranked(held_out, len(labels.names))).tocsr()
    gained = truth.yes > before
    expected = np.ones(len(labels.names))
    if problem := _moved_label(confirmed, truth.yes, gained, expected, _LEVEL_SHARED, labels):
        return problem

    removed = (before > truth.yes)[gained.getnnz(axis=1) == 0]  # With nothing in their place.
    minimum = max(_MIN_DOCUMENTS, old.config.read_options.min_label_count)
    n_before, n_removed = before.getnnz(axis=0), removed.getnnz(axis=0)
    is_lost = (labels.counts == 0) & (n_removed >= minimum) & (2 * n_removed > n_before)
    if is_lost.any():
        label = np.argmax(n_removed * is_lost)
        return f"the label {labels.names[label]!r} is gone from {n_removed[label]} documents"
    n_lost = before.nnz - truth.yes.nnz
    if (
        n_lost >= max(_MIN_DOCUMENTS, _MAX_LABELS_REMOVED * before.nnz)
        and (confirmed > truth.yes).nnz >= _MAX_LABELS_REMOVED / 2 * confirmed.nnz
    ):
        return (
            f"the {len(rows)} documents that were also in the previous training data have lost "
            f"{n_lost} of their labels"
        )
    return None


def _changes_from_predictions(
    old: Run, unseen: Corpus, predicted: Corpus, labels: _Labels
) -> str | None:
    truth, scored = unseen.truth(labels.names), old.evaluation
    given = truth.known_of(predicted.label_matrix(labels.names))
    # Each label's precision in the old run's metrics, shrunk towards 0 if it was seldom given.
    hits = scored.truth.multiply(scored.predicted).sum(axis=0).A1
    n_given = scored.predicted.getnnz(axis=0)
    precision, n_known = np.zeros(len(labels.names)), scored.n_known or 0
    precision[:n_known] = (hits / (n_given + 2))[:n_known]
    return _moved_label(given, truth.yes, truth.yes > given, precision, _LEVEL_PREDICTED, labels)


def _moved_label(
    reference: Sparse,
    truth: Sparse,
    gained: Sparse,
    expected: Floats,
    level: float,
    labels: _Labels,
) -> str | None:
    """Find a label that the documents which should have it no longer have.

    `reference` (M, K) says which documents should have which label, and `expected` (K,) is the
    share of them that normally do. A label is reported if significantly fewer than half that many
    do, by a binomial test. To rename, split or merge a label does not count as losing it.
    """
    lost = (reference > truth).astype(np.int32)
    n_reference = reference.getnnz(axis=0)
    has_new_label = truth[:, labels.n_old :].getnnz(axis=1) > 0
    moves = (lost.T @ gained.astype(np.int32)).tocsr()  # (K, K): lost one label, gained another.
    n_most_moved = moves.max(axis=1).toarray().ravel()
    n_merged = np.where(labels.counts == 0, n_most_moved, 0)
    n_retained = n_reference - lost.getnnz(axis=0) + np.maximum(lost.T @ has_new_label, n_merged)
    p_values = bdtr(n_retained, n_reference, expected / 2)
    p_values = np.minimum(p_values, _swap_p_values(moves, n_retained))
    # Damage to many labels shows in their sum, even where each has too few documents.
    n_all = n_reference.sum()
    p_all = bdtr(n_retained.sum(), n_all, expected @ n_reference / max(n_all, 1) / 2)
    if min(p_values.min(initial=1), p_all) >= level:
        return None
    label = p_values.argmin()
    name, n_lost = labels.names[label], lost.getnnz(axis=0)[label]
    problem = f"{n_lost} of {n_reference[label]} documents that the current model labels {name!r}"
    if 2 * n_most_moved[label] < n_lost:
        return f"{problem} lack that label in the new data, so labels look lost or mixed up"
    other = labels.names[moves[label].argmax()]
    return (
        f"{problem} lack that label in the new data and mostly have {other!r}, "
        "so labels look swapped or shifted"
    )


def _swap_p_values(moves: Sparse, n_retained: Ints) -> Floats:
    """(K,): a sign test of each pair of labels that go to each other more often than they stay."""
    p_values, pairs = np.ones(len(n_retained)), moves.tocoo()
    is_frequent = pairs.data > n_retained[pairs.row]
    for first, second in zip(pairs.row[is_frequent], pairs.col[is_frequent], strict=True):
        n_stayed = n_retained[first] + n_retained[second]
        n_swapped = moves[first, second] + moves[second, first]
        if moves[second, first] > n_retained[second] and n_swapped >= _MIN_DOCUMENTS:
            p_values[first] = min(p_values[first], bdtr(n_stayed, n_stayed + n_swapped, 0.5))
    return p_values


def _top_ranked(held_out: HeldOut, n_labels: int) -> Sparse:
    """(M, K): each document's best out-of-fold candidates, as many as it has labels."""
    ranking = held_out.table.labels
    rows, ranks = np.nonzero(np.arange(ranking.shape[1]) < held_out.truth.yes.getnnz(1)[:, None])
    entries = np.ones(len(rows), bool), (rows, ranking[rows, ranks])
    return csr_matrix(entries, shape=(len(ranking), n_labels))


def _widened(matrix: Sparse, n_columns: int) -> Sparse:
    return csr_matrix((matrix.data, matrix.indices, matrix.indptr), (matrix.shape[0], n_columns))
