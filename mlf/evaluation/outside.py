"""Another tool's output beside the truth."""

import logging
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import chain

import numpy as np

from mlf.arrays import Floats, Ints
from mlf.data import Corpus, Document
from mlf.data.label_space import LabelSpace
from mlf.errors import DataError
from mlf.evaluation.evaluation import Evaluation, among
from mlf.model.combiners import best_first
from mlf.readers.scores import Scored, ScoreLookup

log = logging.getLogger(__name__)


def evaluate_outside(
    truth: Corpus,
    rows: Sequence[Scored],
    space: LabelSpace | None = None,
    trained: Collection[str] = (),
    threshold: float | None = None,
) -> Evaluation:
    """Match the rows to the documents. Both are respelt for `space`, if there is one.

    Where the rows do not say which labels were given, those are that score `threshold` or more:
    by default ½ for probabilities, and 0 for other scores.
    """
    known_names = {*truth.label_names, *trained, *(space.ids if space else ())}
    rows = _in_case_of(known_names, _matched(truth, rows))
    listed = sorted({label for row in rows for label in row.scores or ()})
    if threshold is None and any(row.labels is None for row in rows):
        threshold = 0.5 if are_probabilities(rows) else 0
        log.info("The file holds only scores, so labels are given from %g up", threshold)
    given = Corpus(Document(n, _given(row, threshold)) for n, row in enumerate(rows))
    others = {*given.label_names, *listed, *trained}
    space = space or LabelSpace(tuple(sorted({*truth.label_names, *others})))
    space = space.including(sorted(truth.label_names)).including(sorted(others))
    tagged, given = space.respell(truth.tagged()), space.respell(given)
    known, used = tagged.truth(space.ids), {*tagged.label_names, *given.label_names, *trained}
    predicted = known.known_of(given.label_matrix(space.ids))
    if predicted.nnz and not known.yes.getnnz(axis=0)[predicted.indices].any():
        log.warning(
            "no predicted label, such as %r, is in the truth; are they spelt alike?",
            space.ids[predicted.indices.min()],
        )
    if len(listed) > 2 and predicted.nnz > 0.95 * len(listed) * len(tagged) > 2 * known.yes.nnz:
        log.warning("nearly every label is given to every document; --threshold sets a cut-off")
    ranked: tuple[Ints, Floats] | tuple[None, None] = None, None
    if listed:
        labels, scores = _ranked(rows, space, listed)
        ranked = best_first(labels, np.where(known.are_known(labels), scores, -np.inf))
    is_used = among(space.ids, used)
    return Evaluation(
        "test",
        tuple(document.id for document in tagged.documents),
        space.ids,
        known.yes,
        predicted,
        ranked[0],
        ranked[1],
        unknown_pairs=int(known.unknown_by_label[is_used].sum()),
        untagged_documents=len(truth) - len(tagged),
        averaged=is_used & (known.unknown_by_label < len(tagged)),
        label_names=space.names,
        parents=space.parents,
    )


def are_probabilities(rows: Sequence[Scored]) -> bool:
    scores = chain.from_iterable((row.scores or {}).values() for row in rows)
    return rows[0].scores is not None and all(0 <= score <= 1 for score in scores)


def _matched(truth: Corpus, rows: Sequence[Scored]) -> list[Scored]:
    """Return the tagged documents' rows. Every document has one row, and every row one document."""
    lookup = ScoreLookup(rows, "the predictions")
    if rows[0].id is not None:
        ScoreLookup([Scored(str(d.id), d.origin, None) for d in truth.documents], "the truth")
    own = list(map(lookup.take, truth.documents))
    lookup.finish()
    taken = {row.id for row in own}
    if spare := [row for row in rows if row.id not in taken]:
        more = f", and {len(spare) - 1} more" * (len(spare) > 1)
        raise DataError(f"{spare[0].origin}: the id {spare[0].id!r} is not in the truth{more}")
    return [row for row, document in zip(own, truth.documents, strict=True) if document.is_tagged]


def _in_case_of(known: set[str], rows: list[Scored]) -> list[Scored]:
    """Give a label the letter case of a known one, where neither side has a rival spelling."""
    used = {label for row in rows for label in chain(row.scores or (), row.labels or ())}
    spellings = Counter(map(str.casefold, known | used))
    unused = {label.casefold(): label for label in known - used}
    meant = {
        label: unused[key]
        for label in used - known
        if (key := label.casefold()) in unused and spellings[key] == 2
    }
    if not meant:
        return rows
    return [
        row._replace(
            scores=row.scores and {meant.get(k, k): score for k, score in row.scores.items()},
            labels=row.labels and tuple(meant.get(k, k) for k in row.labels),
        )
        for row in rows
    ]


def _given(row: Scored, threshold: float | None) -> tuple[str, ...]:
    if threshold is None or row.scores is None:
        return row.labels or ()
    return tuple(label for label, score in row.scores.items() if score >= threshold)


def _ranked(
    rows: Sequence[Scored], space: LabelSpace, listed: Sequence[str]
) -> tuple[Ints, Floats]:
    """(M, C), in the rows' own order. Of two spellings of one label, the higher score counts."""
    columns = {label: (space.meaning(label) or [()])[0] for label in listed}
    width = max(len(row.scores or ()) for row in rows)
    labels, scores = np.zeros((len(rows), width), np.int32), np.full((len(rows), width), -np.inf)
    for n, row in enumerate(rows):
        own: dict[int, float] = {}
        for label, score in (row.scores or {}).items():
            for column in columns[label][:1]:
                own[column] = max(score, own.get(column, score))
        labels[n, : len(own)], scores[n, : len(own)] = list(own), list(own.values())
    return labels, scores
