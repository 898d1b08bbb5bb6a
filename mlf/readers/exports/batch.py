"""The batch that `mlf suggest` wrote, after a person has answered: an id, texts, labels, a guess.

The flags that say how the other files are laid out need not fit it.
"""

import copy
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from mlf.data.document import Document
from mlf.readers.columns import LABEL_NAMES, Columns, folded
from mlf.readers.context import ReadContext
from mlf.readers.flags import as_flag
from mlf.readers.keys import KeyChooser
from mlf.readers.labels import LabelShaper
from mlf.readers.objects import Record, Records, first_records, unlabelled
from mlf.readers.options import ReadOptions

GUESS, GUESS_NAMES, UNANSWERED = "guess", "guess_names", "?"

_OWN_KEYS = GUESS, GUESS_NAMES, "scores"
_FIRST_LINE = re.compile(rb'\{.*"guess": ?\[|.*[,;\t]"?guess(_names)?"?\r?\n')


def is_start(head: bytes) -> bool:
    return bool(_FIRST_LINE.match(head))


def is_header(names: Sequence[str]) -> bool:
    return GUESS in map(folded, names[3:])


def fits(record: Record, context: ReadContext) -> bool:
    return is_header(list(record)) and _answers_key(record, context.options) is not None


def read(name: str, records: Records, context: ReadContext) -> Iterator[Document]:
    first = first_records(records, context)
    sample, options = [record for _, record in first], context.options
    key = next(filter(None, (_answers_key(record, options) for record in sample)))
    columns = Columns(list(sample[0]), name)

    def if_here(*given: str | None) -> tuple[str, ...]:
        return columns.named(columns.recall(list(filter(None, given))))

    own = copy.copy(context)
    own.keep = tuple(kept for kept in context.keep if context.streaming or if_here(kept))
    own.options = replace(
        options,
        text_column=if_here(*options.text_column),
        id_column=(if_here(options.id_column) or if_here("id") or columns.names)[0],
        feature_column=tuple(filter(if_here, options.feature_column)),
    )
    chooser = KeyChooser(name, sample, own, labels=(key,), own=_OWN_KEYS)
    context.understood(chooser.layout("batch"))
    answers = _Answers([record.get(key) for record in sample], name, context)
    for number, record in chain(first, records):
        keys = chooser.choose(tuple(record))
        document = unlabelled(record, keys, f"{name}:{number}", own)
        # Its text is whole, though the title has a column too.
        title, text = document.title, document.text or ""
        if len(keys.text) > 1 and folded(keys.text[-1]) == "text":
            whole = text.removeprefix(f"{title}\n")
            document.text = whole if whole.startswith(f"{title}\n" * bool(title)) else text
        document.kept = document.kept or ({} if context.keep else None)
        document.labels = answers.labels(record.get(key), document.origin)
        yield document


class _Answers:
    """An emptied cell is an answer: no label."""

    def __init__(self, sample: Sequence[Any], name: str, context: ReadContext) -> None:
        strict, options = context.needs_labels, context.options
        self._shape, self._pattern = context.labels.shape, options.label_pattern or ""
        self._plain = LabelShaper(ReadOptions(), strict=strict)
        self._told = LabelShaper(
            ReadOptions(label_separator=options.label_separator), strict=strict
        )
        self._style = self._told.style_of(sample, name)._replace(as_flags=False)

    def labels(self, answer: Any, origin: str) -> tuple[str, ...] | None:
        # A guess has semicolons, but people also type as they do in the other files.
        shaper = self._plain if ";" in str(answer) else self._told
        if (labels := shaper.parse(answer, origin, self._style)[0]) is None:
            return None
        # A pattern need not match the labels that it has made.
        made = [label for label in labels if not re.search(self._pattern, label)]
        return (*made, *self._shape(label for label in labels if label not in made))


def _answers_key(record: Record, options: ReadOptions) -> str | None:
    """Return None where the flags, or a column of yes and no, show this to be no batch."""
    columns = Columns(list(record), "")
    guess = columns.usual([{GUESS}])
    found = columns.recall(options.label_column) or columns.usual(LABEL_NAMES[:1])
    if guess and not found and as_flag(str(record[columns.names[guess[0] - 1]])) is None:
        found = [guess[0] - 1]
    return columns.names[found[0]] if len(found) == 1 and found != guess else None
