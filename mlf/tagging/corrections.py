"""Applying the confirmed rows of an audit to the training documents."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from mlf.data import Corpus, Document
from mlf.data.label_space import LabelSpace
from mlf.features.tokens import normalized
from mlf.readers.corrections import Correction
from mlf.readers.loader import unguarded

log = logging.getLogger(__name__)

# An excerpt holds at least this many of a text's letters, unless it holds them all.
_LETTERS_COMPARED = 60


def corrected(corpus: Corpus, corrections: Sequence[Correction], labels: LabelSpace) -> Corpus:
    documents, rows_of = list(corpus.documents), defaultdict(list)
    for row, document in enumerate(documents):
        rows_of[unguarded(str(document.id))].append(row)
    unmatched = []
    for correction in corrections:
        label = labels.ids[labels.one(correction.label, correction.origin)]
        # An id may be only a position, which passes to another document when the file changes.
        quoted, rows = _start(correction.text), rows_of.get(correction.id, [])
        rows = [row for row in rows if _start(documents[row].text or "").startswith(quoted)]
        for row in rows:
            documents[row] = _with_answer(documents[row], label, correction)
        unmatched += [] if rows else [correction]
    if unmatched:
        log.warning(
            "%d correction(s), such as %s, fit no document's id and text, and are left out",
            *(len(unmatched), unmatched[0].origin),
        )
    log.info("Applied %d correction(s)", len(corrections) - len(unmatched))
    return labels.respell(Corpus(documents, layouts=corpus.layouts))


def _start(text: str) -> str:
    letters = filter(str.isalnum, normalized(text[: 20 * _LETTERS_COMPARED]))
    return "".join(letters)[:_LETTERS_COMPARED]


def _with_answer(document: Document, label: str, correction: Correction) -> Document:
    def others(names: Sequence[str] | None) -> tuple[str, ...]:
        return tuple(name for name in names or () if name != label)

    is_yes = correction.problem == "missing"
    is_open = document.labels is None or document.rejected is not None
    return replace(
        document,
        labels=others(document.labels) + (label,) * is_yes,
        unknown=others(document.unknown),
        rejected=others(document.rejected) + (label,) * (not is_yes) if is_open else None,
    )
