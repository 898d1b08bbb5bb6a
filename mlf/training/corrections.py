"""Applying a person's corrections to the training documents."""

import logging
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from mlf.data import Corpus, Document
from mlf.data.label_space import LabelSpace, boolean_rows
from mlf.data.matching import find_documents
from mlf.errors import DataError, suggestion
from mlf.features.tokens import normalized
from mlf.io.corrections import Correction

log = logging.getLogger(__name__)

# A spreadsheet cuts a cell off at this length.
_MAX_CELL_LENGTH = 32_767


def corrected(corpus: Corpus, corrections: Sequence[Correction], labels: LabelSpace) -> Corpus:
    """Return the corpus with the corrections applied, and warn of those that change nothing."""
    documents, finder = list(corpus.documents), _DocumentFinder(corpus)
    applied, unmatched = [], []
    for correction in corrections:
        label = labels.ids[labels.one(correction.label, correction.origin)]
        if not (rows := finder.rows_of(correction.id, correction.text)):
            unmatched.append(correction)
        for row in rows:
            documents[row] = _with_answer(documents[row], label, correction.problem == "missing")
            applied.append((correction, label, row))
    if unmatched:
        log.warning(
            "%d correction(s), such as %s, were ignored, because no document has their id and text",
            len(unmatched),
            unmatched[0].origin,
        )
    # Closing the label sets under the hierarchy may undo a correction.
    result, undone = labels.respell(Corpus(documents, layouts=corpus.layouts)), set()
    for correction, label, row in applied:
        final = result.documents[row].labels or ()
        if (label in final) != (label in (documents[row].labels or ())):
            undone.add(correction.origin)
            _warn_undone(correction, label, final, labels)
    log.info("Applied %d correction(s)", len(corrections) - len(unmatched) - len(undone))
    return result


def relabelled(corpus: Corpus, corrections: Corpus, scored: Sequence[Corpus]) -> Corpus:
    """Give documents the whole label sets of `corrections`, and add those that `corpus` lacks.

    No document of the `scored` splits is added, because those must not be trained on.
    """
    # A label in another letter case is a typing slip here, even beside the usual spelling.
    known = LabelSpace(corpus.label_names)
    divisible = {_letters(label): label for label in known.ids if re.search("[,;|]", label)}
    corrections = Corpus(
        replace(each, labels=tuple(_rejoined(each.labels or (), divisible, known)))
        for each in corrections.documents
    )
    spellings = [(label, known.find(label)) for label in corrections.label_names]
    corrections = known.also_spelt(pair for pair in spellings if pair[1]).respell(corrections)
    for label in corrections.label_names:
        if not known.find(label):
            log.warning(
                "the corrections use the new label %r%s", label, suggestion(label, known.ids)
            )
    documents, finder = list(corpus.documents), _DocumentFinder(corpus)
    is_scored = np.any([find_documents(split, corrections) >= 0 for split in scored], axis=0)
    is_scored = np.broadcast_to(is_scored, len(corrections))
    n_changed, unmatched = 0, []
    for n, row in enumerate(find_documents(corpus, corrections).tolist()):
        new = corrections.documents[n]
        if not new.text and new.numbered:
            raise DataError(f"{new.origin}: a correction needs an id; name the column of ids 'id'")
        rows = [row] if row >= 0 else []
        rows = rows if new.text else finder.rows_of(str(new.id))
        for old in rows:
            n_changed += set(documents[old].labels or ()) != set(new.labels or ())
            documents[old] = replace(
                documents[old], labels=new.labels, unknown=new.unknown, rejected=new.rejected
            )
        if not rows and new.text and not is_scored[n]:
            documents.append(new)
        elif not rows:
            unmatched.append(new.origin)
    if unmatched:
        log.warning(
            "%d correction(s), such as %s, were ignored, because they match no training document",
            len(unmatched),
            unmatched[0],
        )
    n_added = len(documents) - len(corpus)
    log.info("Corrections changed %d document(s), and added %d", n_changed, n_added)
    return Corpus(documents, layouts=corpus.layouts)


def _rejoined(parts: Sequence[str], divisible: Mapping[str, str], known: LabelSpace) -> list[str]:
    """Restore each known label, such as "Health, care", that was divided at its separator."""
    labels: list[str] = []
    for part in parts:
        labels.append(part)
        for start in range(len(labels) - 1):
            whole = divisible.get(_letters("".join(labels[start:])))
            if whole and not all(map(known.find, labels[start:])):
                labels[start:] = [whole]
                break
    return labels


class _DocumentFinder:
    """Finds the rows that a correction means: by its text, and among copies of that, by its id.

    The id alone is not enough. It may be a position, which changes when a row is deleted.
    """

    def __init__(self, corpus: Corpus) -> None:
        self._documents, self._fingerprints = corpus.documents, corpus.fingerprints()
        self._by_id: dict[str, list[int]] = defaultdict(list)
        for row, document in enumerate(corpus.documents):
            self._by_id[str(document.id).lstrip("0")].append(row)  # A spreadsheet drops zeros.

    def rows_of(self, id: str, text: str = "") -> list[int]:
        documents = self._documents
        by_id = self._by_id.get(id.lstrip("0"), [])
        by_id = [row for row in by_id if str(documents[row].id) == id] or by_id
        if not text:
            return by_id if len({documents[row].id for row in by_id}) == 1 else []
        (fingerprint,) = Corpus([Document("", text=text)]).fingerprints()
        if by_text := np.flatnonzero(self._fingerprints == fingerprint).tolist():
            return [row for row in by_text if row in by_id] or by_text

        # The text may have been retyped in another width or case, or cut short.
        quoted = _letters(text)
        is_cut = text.endswith(("…", "...")) or len(text) >= _MAX_CELL_LENGTH

        def fits(row: int) -> bool:
            return self._letters[row].startswith(quoted) if is_cut else self._letters[row] == quoted

        if rows := [row for row in by_id if not documents[row].numbered and fits(row)]:
            return rows
        rows = list(filter(fits, range(len(documents))))
        return rows if len({self._letters[row] for row in rows}) == 1 else []

    @cached_property
    def _letters(self) -> list[str]:
        return [_letters(document.text or "") for document in self._documents]


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", normalized(text))


def _with_answer(document: Document, label: str, applies: bool) -> Document:
    """Return the document with `label` known to apply, or known not to."""

    def listed(labels: Sequence[str] | None, has_label: bool) -> tuple[str, ...]:
        others = tuple(other for other in labels or () if other != label)
        return (*others, label) if has_label else others

    lists_rejected = document.labels is None or document.rejected is not None
    return replace(
        document,
        labels=listed(document.labels, applies),
        unknown=listed(document.unknown, False),
        rejected=listed(document.rejected, not applies) if lists_rejected else None,
    )


def _warn_undone(
    correction: Correction, label: str, final: Sequence[str], labels: LabelSpace
) -> None:
    below = labels.hierarchy.below(boolean_rows([[labels.one(label)]], len(labels))).indices
    narrower = next((labels.ids[n] for n in below if labels.ids[n] in final), "")
    log.warning(
        "%s: this correction changes nothing: the document has %r, which is below %r, so "
        "--ancestors %s; correct %r too",
        correction.origin,
        narrower,
        label,
        "include adds it again" if label in final else "exclude takes it away",
        narrower,
    )
