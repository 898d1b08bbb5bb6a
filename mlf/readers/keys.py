"""Which keys of a file's JSON objects hold the id, the text, the labels and the features."""

from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from mlf.data.corpus import Layout
from mlf.errors import ConfigError
from mlf.readers.columns import (
    KEPT,
    LABEL_NAMES,
    UNKNOWN_NAME,
    Columns,
    folded,
    starts_with_title,
)
from mlf.readers.context import ReadContext
from mlf.readers.values import SPACY_KEY


class Keys(NamedTuple):
    text: tuple[str, ...]
    labels: tuple[str, ...]
    id: str | None
    unknown: str | None
    # Each feature and each name to keep, and its key in the record.
    fields: dict[str, str]
    kept: dict[str, str | None]
    has_title: bool
    is_spacy: bool


class KeyChooser:
    """Chooses keys for each set of keys. The options must fit `sample`, but not every record.

    A tool's reader that finds the labels itself gives their keys as `labels`, and the keys that
    the tool adds as `own`.
    """

    def __init__(
        self,
        name: str,
        sample: Collection[Mapping[str, Any]],
        context: ReadContext,
        *,
        labels: tuple[str, ...] | None = None,
        own: Collection[str] = (),
    ) -> None:
        self._name, self._context, self._tool_labels, self._own = name, context, labels, own
        self._names = tuple(dict.fromkeys(key for record in sample for key in record))
        # One record cannot show whether a key's values repeat.
        self._sample = sample if len(sample) > 1 else ()
        # The text keys of all records so far.
        self.text_keys: set[str] = set()
        self.usual: Keys | None = None
        # A folder may have a file for each document, and any of them may lack a key.
        self.usual = self._choose(self._names, demand=len(sample) > 1 or not context.layouts)
        self.choose = lru_cache(maxsize=256)(self._choose)

    def layout(self, format: str, label_names: tuple[str, ...] = ()) -> Layout:
        assert self.usual
        text, labels, id, unknown, fields, *_ = self.usual
        used = {*text, *labels, id, unknown, *fields.values()}
        return Layout(
            format=format,
            text=text,
            labels=label_names or labels,
            id=() if id is None else (id,),
            ignored=tuple(key for key in self._names if key not in {*used, *self._own}),
        )

    def _choose(self, names: tuple[str, ...], demand: bool = False) -> Keys:
        context, keys = self._context, Columns(names, self._name)
        options, trained = context.options, context.trained

        def given(asked: Iterable[str | None], flag: str) -> list[int]:
            if demand:
                return keys.demand(asked, flag)
            return [key for name in asked if name for key in keys.find(name)]

        fields = context.find_fields(keys, demand=demand and not context.streaming)
        taken = [key for name in options.ignore_column for key in keys.find(name)]
        taken += [*fields.values(), *(at for at, name in enumerate(names) if name in self._own)]
        id = given((options.id_column,), "--id-column")
        text = given(options.text_column, "--text-column")
        if not options.id_column:
            id = context.find_id(keys, taken + text, lambda at: self._values_of(names[at]))
        if self._tool_labels is not None:
            labels = keys.recall(self._tool_labels, partly=True)
        elif options.label_column:
            labels = given(options.label_column, "--label-column")
        else:
            labels = self._usual_labels(keys, taken + text + id)
        keys.keep_apart({"text": text, "labels": labels, "a feature": fields.values()})
        taken += labels + id
        if not options.text_column:
            text = keys.recall(trained.trained_text) or self._usual_text(keys, taken)
        for name in context.keep if demand else ():
            keys.demand_one(name, KEPT)
        unknown = keys.usual([{UNKNOWN_NAME}], taken + text)
        text_names = keys.named(text) if context.needs_content else ()
        self.text_keys.update(text_names)
        return Keys(
            text=text_names,
            labels=keys.named(labels),
            id=names[id[0]] if id else None,
            unknown=names[unknown[0]] if unknown else None,
            fields={name: names[at] for name, at in fields.items()},
            kept={name: next(iter(keys.named(keys.find(name))), None) for name in context.keep},
            has_title=starts_with_title(text_names),
            is_spacy=[folded(names[at]) for at in labels] == [SPACY_KEY],
        )

    def _values_of(self, key: str) -> list[str]:
        values = (record.get(key) for record in self._sample)
        return [str(value) for value in values if type(value) in (str, int)]

    def _usual_labels(self, keys: Columns, taken: list[int]) -> list[int]:
        if self.usual and self.usual.labels:  # No other key stands in where these are missing.
            return keys.recall(self.usual.labels, partly=True)
        if labels := keys.recall(self._context.trained.trained_labels):
            return labels
        labels = keys.usual(LABEL_NAMES, taken)
        if self._context.needs_labels and len(labels) > 1:
            raise ConfigError(
                f"{keys.origin}: {keys.listed(labels)} could each hold the labels; "
                "choose with --label-column"
            )
        return labels

    def _usual_text(self, keys: Columns, taken: list[int]) -> list[int]:
        trained = keys.recall(self._context.trained.trained_text, partly=True)
        if text := self._context.find_text(keys, taken) or trained:
            return text
        # Beside a tool's own keys, a single other one can only be the text.
        free = [at for at, name in enumerate(keys.names) if at not in taken and "." not in name]
        return free if self._own and len(free) == 1 else []
