"""Prodigy's `db-out`: a record for each question that was asked about a text.

A binary question has a `label`. A choice has `options`, and the chosen ones in `accept`.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from mlf.data.document import Document
from mlf.errors import DataError
from mlf.io.columns import folded
from mlf.io.decoding import Decoder
from mlf.io.joining import plain_spaces
from mlf.io.labels.parsing import LabelParser, add_label_name
from mlf.io.records import JsonObject, ParsedFile, Records
from mlf.io.settings import Settings

FORMAT = "prodigy"
_LABEL_KEYS = ("accept", "label")
_TOOL_KEYS = {
    *(*_LABEL_KEYS, "answer", "options", "config", "_input_hash", "_task_hash", "_view_id"),
    *("_timestamp", "_session_id", "_annotator_id"),
}
_ANSWERS = {"accept": True, "reject": False, "ignore": None}


def fits(record: JsonObject, settings: Settings) -> bool:
    return (
        _answer(record) in _ANSWERS
        and not record.keys().isdisjoint((*_LABEL_KEYS, "options"))
        and set(map(folded, settings.options.label_column)) <= set(_LABEL_KEYS)
    )


def read(records: Records, settings: Settings) -> ParsedFile:
    decoder = Decoder(replace(records, labels=_LABEL_KEYS, reserved=_TOOL_KEYS), settings)
    return ParsedFile(decoder.schema, _documents(decoder, settings), decoder.parser.label_names)


def _documents(decoder: Decoder, settings: Settings) -> Iterator[Document]:
    """Yield one document for each text. Of two answers to one question, the later counts."""
    seen: set[int] = set()
    texts: dict[str, tuple[Document, dict[Any, bool | None]]] = {}
    for document, record in decoder.with_records():
        text = plain_spaces(
            document.text or str(record.get("text") or document.id or document.origin)
        )
        if not settings.streaming:
            answers = texts.setdefault(text, (document, {}))[1]
            answers |= _answers(record, document.origin, decoder.parser)
        elif hash(text) not in seen:
            seen.add(hash(text))
            yield document
    for document, answers in texts.values():
        lists_all = answers.pop(None, False)
        decoder.parser.set_answers(document, answers)
        if lists_all:
            document.labels, document.rejected = document.labels or (), None
        yield document


def _answer(record: JsonObject) -> str:
    return str(record.get("answer") or "").strip().casefold()


def _answers(record: JsonObject, origin: str, parser: LabelParser) -> dict[Any, bool | None]:
    """Return a yes or no for each label asked about. The key None says that all were."""
    if (word := _answer(record)) and word not in _ANSWERS:
        raise DataError(
            f"{origin}: the answer is {word[:40]!r}, not accept, reject or ignore; correct or "
            "remove the line"
        )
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
            add_label_name(parser.label_names, option["id"], option.get("text"))
        chosen = record.get("accept") or []
        chosen = parser.value_in(chosen) if isinstance(chosen, str) else chosen
        return (offered or {None: True}) | dict.fromkeys(chosen, True)
    except (TypeError, KeyError):
        raise DataError(
            f"{origin}: is not a Prodigy task with a label or options; remove the line, or export "
            "only text classification tasks"
        ) from None
