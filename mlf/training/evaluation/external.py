"""Evaluating another tool's predictions."""

import logging
from collections.abc import Collection, Sequence
from itertools import chain

import numpy as np

from mlf.arrays import Floats, Ints
from mlf.data import Corpus, Document
from mlf.data.label_space import LabelSpace
from mlf.ensemble.combiners import best_first
from mlf.errors import DataError
from mlf.io.scores import Scored, ScoreLookup
from mlf.training.evaluation.evaluation import Evaluation, among

log = logging.getLogger(__name__)


def evaluate_external(
    truth: Corpus,
    rows: Sequence[Scored],
    space: LabelSpace | None = None,
    trained: Collection[str] = (),
    threshold: float | None = None,
) -> Evaluation:
    """Match the rows to the documents. Both are respelt for `space`, if there is one.

    Where the rows do not say which labels were given, those that score `threshold` or more count:
    by default ½ for probabilities, and 0 for other scores.
    """
    rows = _matched(truth, rows)
    listed = sorted({label for row in rows for label in row.scores or ()})
    if threshold is None and any(row.labels is None for row in rows):
        threshold = 0.5 if are_probabilities(rows) else 0
        log.info(
            "The file holds only scores, so a label counts as given if its score is at least %g",
            threshold,
        )
    given = Corpus(Document(n, _given(row, threshold)) for n, row in enumerate(rows))
    others = sorted({*given.label_names, *listed})
    if space is None:
        space = LabelSpace(tuple({*truth.label_names, *trained})).including(others)
        space = LabelSpace(tuple(sorted(space.ids)))
    space = space.including(sorted(truth.label_names)).including(sorted({*others, *trained}))
    labelled, given = space.respell(truth.tagged()), space.respell(given)
    known, used = labelled.truth(space.ids), {*labelled.label_names, *given.label_names, *trained}
    predicted = known.known_of(given.label_matrix(space.ids))
    if predicted.nnz and not known.yes.getnnz(axis=0)[predicted.indices].any():
        log.warning(
            "none of the predicted labels, such as %r, is a true label; check that both files "
            "spell the labels alike",
            space.ids[predicted.indices.min()],
        )
    if len(listed) > 2 and predicted.nnz > 0.95 * len(listed) * len(labelled) > 2 * known.yes.nnz:
        log.warning("nearly every label is given to every document; set a higher --threshold")
    ranked: tuple[Ints, Floats] | tuple[None, None] = None, None
    if listed:
        labels, scores = _ranked(rows, space)
        ranked = best_first(labels, np.where(known.are_known(labels), scores, -np.inf))
    is_used = among(space.ids, used)
    return Evaluation(
        "test",
        tuple(document.id for document in labelled.documents),
        space.ids,
        known.yes,
        predicted,
        ranked[0],
        ranked[1],
        unknown_pairs=int(known.unknown_by_label[is_used].sum()),
        untagged_documents=len(truth) - len(labelled),
        averaged=is_used & (known.unknown_by_label < len(labelled)),
        label_names=space.names,
        parents=space.parents,
    )


def are_probabilities(rows: Sequence[Scored]) -> bool:
    scores = chain.from_iterable((row.scores or {}).values() for row in rows)
    return rows[0].scores is not None and all(0 <= score <= 1 for score in scores)


def _matched(truth: Corpus, rows: Sequence[Scored]) -> list[Scored]:
    """Return the labelled documents' rows. Documents and rows must match one to one."""
    lookup = ScoreLookup(rows, "the predictions")
    if rows[0].id is not None:
        ScoreLookup([Scored(str(d.id), d.origin, None) for d in truth.documents], "the truth")
    matched = list(map(lookup.take, truth.documents))
    lookup.finish()
    taken = {row.id for row in matched}
    if spare := [row for row in rows if row.id not in taken]:
        more = f" (nor are {len(spare) - 1} more)" if len(spare) > 1 else ""
        raise DataError(
            f"{spare[0].origin}: the id {spare[0].id!r} is not in the file of true labels{more}; "
            "both files must have the same documents"
        )
    return [
        row for row, document in zip(matched, truth.documents, strict=True) if document.is_tagged
    ]


def _given(row: Scored, threshold: float | None) -> tuple[str, ...]:
    if threshold is None or row.scores is None:
        return row.labels or ()
    return tuple(label for label, score in row.scores.items() if score >= threshold)


def _ranked(rows: Sequence[Scored], space: LabelSpace) -> tuple[Ints, Floats]:
    """Return labels and scores (M, C), in the order in which each row lists them."""
    width = max(len(row.scores or ()) for row in rows)
    labels, scores = np.zeros((len(rows), width), np.int32), np.full((len(rows), width), -np.inf)
    for n, row in enumerate(rows):
        scored = space.scored(row.scores or {})
        labels[n, : len(scored)] = list(scored)
        scores[n, : len(scored)] = list(scored.values())
    return labels, scores
