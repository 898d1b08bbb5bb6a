"""Prodigy's `db-out`: a record for each question that was asked about a text.

A binary question has a `label`. A choice has `options`, and the chosen ones in `accept`.
"""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from mlf.data.document import Document
from mlf.errors import DataError
from mlf.readers.columns import folded
from mlf.readers.context import ReadContext
from mlf.readers.joining import plain_spaces
from mlf.readers.keys import KeyChooser
from mlf.readers.objects import Record, Records, first_records, unlabelled

_LABEL_KEYS = ("accept", "label")
_OWN_KEYS = {
    *(*_LABEL_KEYS, "answer", "options", "config", "_input_hash", "_task_hash", "_view_id"),
    *("_timestamp", "_session_id", "_annotator_id"),
}
_ANSWERS = {"accept": True, "reject": False, "ignore": None}


def fits(record: Record, context: ReadContext) -> bool:
    return (
        _answer(record) in _ANSWERS
        and not record.keys().isdisjoint((*_LABEL_KEYS, "options"))
        and set(map(folded, context.options.label_column)) <= set(_LABEL_KEYS)
    )


def read(name: str, records: Records, context: ReadContext) -> Iterator[Document]:
    """Yield one document for each text. Of two answers to one question, the later counts."""
    first = first_records(records, context)
    sample = [record for _, record in first]
    used = tuple(key for key in _LABEL_KEYS if any(key in record for record in sample))
    chooser = KeyChooser(name, sample, context, labels=used, own=_OWN_KEYS)
    context.understood(chooser.layout("prodigy"))
    seen: set[int] = set()
    texts: dict[str, tuple[Document, dict[Any, bool | None]]] = {}
    for number, record in chain(first, records):
        document = unlabelled(record, chooser.choose(tuple(record)), f"{name}:{number}", context)
        text = plain_spaces(document.text or str(record.get("text") or document.id or number))
        if not context.streaming:
            answers = texts.setdefault(text, (document, {}))[1]
            answers |= _answers(record, document.origin, context)
        elif hash(text) not in seen:
            seen.add(hash(text))
            yield document
    for document, answers in texts.values():
        lists_all = answers.pop(None, False)
        context.labels.answer(document, answers)
        if lists_all:
            document.labels, document.rejected = document.labels or (), None
        yield document
    context.check_text_columns(name, chooser.text_keys)


def _answer(record: Record) -> str:
    return str(record.get("answer") or "").strip().casefold()


def _answers(record: Record, origin: str, context: ReadContext) -> dict[Any, bool | None]:
    """Return a yes or no for each label asked about. The key None says that all were."""
    if (word := _answer(record)) and word not in _ANSWERS:
        raise DataError(f"{origin}: its answer is {word[:40]!r}, not accept, reject or ignore")
    if (answer := _ANSWERS.get(word)) is None:
        return {}
    try:
        if "accept" not in record and "options" not in record:
            return {} if record.get("label") in (None, "") else {record["label"]: answer}
        if not answer:  # A rejected choice says that the task was bad, not what is true.
            return {}
        offered: dict[Any, bool | None] = {}
        for option in record.get("options") or ():
            offered[option["id"]] = False
            context.labels.note_name(option["id"], option.get("text"))
        chosen = record.get("accept") or []
        chosen = context.labels.value_in(chosen) if isinstance(chosen, str) else chosen
        return (offered or {None: True}) | dict.fromkeys(chosen, True)
    except (TypeError, KeyError):
        raise DataError(f"{origin}: is not a Prodigy task with a label or options") from None
