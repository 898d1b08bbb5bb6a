"""Schema inference: the one place where columns get their roles.

A role goes to the first of these that applies:

1. the columns that an option names, or that the source declares;
2. the columns that had it in the model's training files;
3. columns with a usual name, such as "text";
4. in a table, the only columns whose cells fit it.

JSON objects stop at the third step, since a stream of them is judged by its first record alone.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import combinations
from statistics import fmean

from mlf.data.schema import Schema
from mlf.errors import ConfigError
from mlf.io.cell_styles import guess_label_numbers, with_cell_styles
from mlf.io.column_kinds import (
    are_categories,
    are_flags,
    are_lists,
    are_numbers,
    is_prose,
    small_numbers,
)
from mlf.io.columns import (
    ALL_LABEL_NAMES,
    ID_NAMES,
    LABEL_NAMES,
    Columns,
    folded,
    is_title,
    label_of,
    looks_like_id,
    series_stem,
    starts_with_title,
)
from mlf.io.flags import as_flag, says_no
from mlf.io.records import Records
from mlf.io.settings import Settings
from mlf.io.values import cell_text

_DATE = re.compile(
    r"(date)?(created?|creation|published|publication|posted|opened|received|submitted|sent)"
    r"(at|on|date|time|utc)?|date|datetime|timestamp|time|year"
)
# Such a column may have no value twice, but it is not the id of a text.
_PERSON = re.compile(
    r"author|creator|inventor|user|customer|client|account|owner|assignee|re(port|quest|view)er",
    re.IGNORECASE,
)
_TEXT_LIKE = re.compile(r"title|subject|summary|descr|comment|text|body", re.IGNORECASE)


def infer_schema(
    records: Records,
    settings: Settings,
    keys: Sequence[str] | None = None,
    file_schema: Schema | None = None,
) -> Schema:
    """Infer how to read `records` from their sample.

    The JSON objects of one file can differ in their keys. Give one object's `keys` and the
    `file_schema` to get the schema of that object, which need not have what the options name.
    """
    roles = _Roles(records, settings, keys, file_schema)
    schema = roles.schema()
    if file_schema or records.labels is not None:
        return schema
    return with_cell_styles(schema, records, settings)


class _Roles:
    """The positions of the columns in each role."""

    def __init__(
        self,
        records: Records,
        settings: Settings,
        keys: Sequence[str] | None,
        file_schema: Schema | None,
    ) -> None:
        self._records, self._settings, self._trained = records, settings, settings.trained
        self._is_table = records.columns is not None
        if keys is None and not self._is_table:
            keys = list(dict.fromkeys(key for _, record in records.sample for key in record))
        self._columns = records.columns or Columns(keys or (), records.origin)
        self._names = self._columns.names
        self._cached_cells: dict[int, list[str]] = {}
        self._cached_flag_like: dict[int, bool] = {}
        self._has_header = not self._is_table or records.header is not None
        # Column numbers mean the same as in training only in a table of the same width.
        self._is_comparable = self._has_header or len(self._names) == self._trained.width
        # A folder may have a JSON file for each document, and any of them may lack a key.
        is_whole_file = self._is_table or len(records.sample) > 1 or settings.is_first_file
        self._must_fit_options = is_whole_file and file_schema is None
        self._labels_are_recalled = False
        self._text_is_unclear = False

        self.labels: list[int] = []
        self.unknown: list[int] = []
        self.features: list[int] = []
        self._take_options()
        if not settings.options.id_column:
            self.id = self._find_id()
        other_id = self._set_aside_other_id()
        if not settings.options.text_column:
            # A tool's export may have the text under a key that the tool also uses.
            recall = self._columns.recall if records.reserved else self._recall
            self.text = recall(self._trained.text)
        self.labels = self.labels or self._find_labels(file_schema)
        self._label_numbers = self._find_label_numbers()
        self.unknown = self._find_unknown()
        if settings.needs_content and not (self.text or settings.options.text_column):
            self._find_content()
        self.id = self.id or (other_id if self.features else [])
        self._require_labels()

    def schema(self) -> Schema:
        named, is_table = self._columns.named, self._is_table
        if not (is_table or self._settings.needs_content):
            self.text = []
        flags = [at for at in self.labels if is_table and self._is_flag_column(at)]
        flag_set = set(flags)
        positions: dict[str, Iterable[int | None]] = {
            "id": self.id,
            "title": self.text[:1] if starts_with_title(named(self.text)) else [],
            "text": self.text,
            "features": self.features,
            "flags": flags,
            "lists": [at for at in self.labels if at not in flag_set],
            "unknown": self.unknown,
            # As Prodigy has it: "reject" and "ignore" take a row's labels back.
            "answer": self._usual([{"answer"}]) if self._records.labels is None else [],
            "fields": self.fields.values(),
            "keep": self.keep,
            "date": self._find_date(),
        }
        unused = named(self._unused())
        return Schema(
            format=self._records.format,
            header=self._has_header,
            width=len(self._names) if is_table else 0,
            id=named(self.id),
            text=named(self.text),
            labels=named(self.labels),
            flags=bool(flags) and len(flags) == len(self.labels),
            ignored=tuple(name for name in unused if name not in self._records.reserved),
            fields=tuple(zip(self.fields, named(self.fields.values()), strict=True)),
            keys={
                role: tuple(at if is_table or at is None else self._names[at] for at in found)
                for role, found in positions.items()
            },
            in_names=self._settings.in_names,
            label_numbers=self._label_numbers,
        )

    def _find_date(self) -> list[int]:
        """Find the column that puts training documents in time order. No model reads it."""
        if self._settings.purpose != "learn":
            return []
        if self._settings.options.split_by:
            return [at for at in self.keep if at is not None]
        return [at for at in self._free() if _DATE.fullmatch(folded(self._names[at]))][:1]

    # Options

    def _take_options(self) -> None:
        options, streaming = self._settings.options, self._settings.streaming
        strict, is_table = self._must_fit_options, self._is_table
        self.keep = [
            next(iter(self._given([name], "the requested column", strict, 1)), None)
            for name in self._settings.keep
        ]
        self.id = self._given([options.id_column], "--id-column", strict, 1)
        self.text = self._given(options.text_column, "--text-column", strict)
        if (declared := self._records.labels) is None:
            self.labels = self._given(options.label_column, "--label-column", strict)
        elif not is_table:
            self.labels = self._columns.recall(declared, partly=True)

        needs_fields = strict and (is_table or not streaming)
        fields = {
            name: self._given([name], "--feature-column", needs_fields, 1)
            for name in options.feature_column
        }
        if self._is_comparable:
            trained_fields = self._settings.trained_fields.items()
            fields |= {name: self._columns.recall([column]) for name, column in trained_fields}
        self.fields = {name: found[0] for name, found in fields.items() if found}
        roles = {"text": self.text, "labels": self.labels, "a feature": self.fields.values()}
        for one, other in combinations(roles, 2):
            if both := sorted(set(roles[one]) & set(roles[other])):
                raise self._error(
                    f"{self._columns.listed(both)} cannot be both {one} and {other}; name each "
                    "column in one option only"
                )

        self._ignored = set(self._given(options.ignore_column, "--ignore-column", is_table))
        self._ignored |= {at for at, x in enumerate(self._names) if x in self._records.reserved}
        if is_table and not streaming:
            self._ignored |= {at for at in self.keep if at is not None}
        if self._records.types:
            self._ignored.update(self._columns.recall(self._trained.ignored, partly=True))

    def _given(
        self, names: Iterable[str | None], flag: str, strict: bool, limit: int | None = None
    ) -> list[int]:
        """Find the columns that an option names. If `strict`, they must be here."""
        given = list(filter(None, names))
        if not strict:
            return [at for name in given for at in self._columns.find(name)][:limit]
        found = self._columns.require(given, flag)
        if limit and len(set(self._columns.named(found))) > limit:
            raise self._error(f"{flag} must be one column, not {given[0]!r}")
        return found[:limit]

    # The id

    def _find_id(self) -> list[int]:
        if self._records.types or not self._is_comparable:
            return self._recall(self._trained.id)
        trained, free = self._trained, self._possible_ids()
        passed_over = () if trained.id else trained.ignored
        guessed = (
            at
            for at in free
            if self._names[at] not in passed_over and not _PERSON.search(self._names[at])
            if self._is_id_like(at)
        )
        found = (self._recall(trained.id) or self._columns.usual(ID_NAMES, free) or [*guessed])[:1]
        if not found and trained.id:
            self._warn_of_renamed_id()
        return found

    def _warn_of_renamed_id(self) -> None:
        """A file may have no ids, but a new column beside the text may be the id, renamed."""
        trained = self._trained
        if not (self._is_table and self._has_header and trained.header):
            return
        known = self._recall(trained.ignored, partly=True)
        new = [at for at in self._possible_ids() if at not in known]
        if new and self._recall(trained.text, partly=True):
            message = (
                f"lacks the id column {trained.id[0]!r}, so the rows are numbered instead; if the "
                f"ids are in {self._names[new[0]]!r} or another column, name it with --id-column"
            )
            self._settings.warn_once(self._records.origin, message)

    def _set_aside_other_id(self) -> list[int]:
        """Keep an author's id or the like out of the other roles, in a table without an id."""
        if self.id or not self._is_table:
            return []
        found = list(filter(self._is_id_like, self._possible_ids()))[:1]
        self._ignored.update(found)
        return found

    def _possible_ids(self) -> list[int]:
        """Return the free columns, except those that held the text or labels in training."""
        taken = self._columns.recall((*self._trained.text, *self._trained.labels), partly=True)
        return sorted(set(self._free()).difference(taken))

    def _is_id_like(self, at: int) -> bool:
        """Return whether a column has a name like "ticket_id", and hardly a repeated cell."""
        if not looks_like_id(self._names[at]):
            return False
        cells = self._cells(at)
        are_flags = len(cells) > 1 and all(as_flag(cell) is not None for cell in cells)
        return len(set(cells)) > 0.9 * len(cells) and not are_flags

    # The labels

    def _find_labels(self, file_schema: Schema | None) -> list[int]:
        declared, trained = self._records.labels, self._trained
        if declared is not None:
            free = set(self._free())
            return [at for at in declared if at in free]
        if self._settings.options.label_column:  # This object lacks them.
            return []
        if file_schema and file_schema.labels:  # No other key stands in for a missing one.
            return self._columns.recall(file_schema.labels, partly=True)
        recalls_flags = trained.flags and self._is_table
        if recalls_flags:
            self._ignored.update(self._recall(trained.ignored, partly=True))
        flags = list(filter(self._is_flag_like, self._free())) if self._has_header else []
        if recalled := self._recall(trained.labels, partly=recalls_flags):
            self._labels_are_recalled = True
            # A label that training never saw still counts against the model.
            counts_others = recalls_flags and self.text and self._settings.needs_labels
            return sorted({*recalled, *flags}) if counts_others else recalled
        named = self._usual(LABEL_NAMES)
        if self._is_table:
            return self._labels_by_cells(named, flags)
        if len(named) > 1 and self._settings.needs_labels:
            listed = self._columns.listed(named)
            problem = f"{listed} could each hold the labels; choose with --label-column"
            self._settings.refuse(self._error(problem))
        return named

    def _labels_by_cells(self, named: list[int], flags: list[int]) -> list[int]:
        """Choose between the columns with a usual name and those that hold flags."""
        names, needs_labels = self._names, self._settings.needs_labels
        if self._settings.streaming and self._trained.format and not self._trained.text:
            flags = []  # The label columns are absent, so these are 0/1 features.
        named = self._with_series(named)
        lists = [at for at in named if at not in flags or folded(names[at]) == "labels"]
        if not lists and len(flags) > len(named):
            if needs_labels and (rivals := self._list_like(or_categories=len(flags) == 1)):
                self._refuse_unclear("the labels", "--label-column", sorted(rivals + flags))
            # A label that is first ticked below the sample has an empty column so far.
            writes_no = any(says_no(cell) for at in flags for cell in self._cells(at))
            blank = [at for at in self._free() if not self._cells(at) and not names[at].isdigit()]
            return sorted(flags + (self._counts_beside(flags) if writes_no else blank))
        are_called_labels = all(folded(names[at]) in LABEL_NAMES[0] for at in named)
        is_series = all(names[at][-1:].isdigit() for at in named[len(named) > 1 :]) or (
            len(named) > 1 and len({names[at] for at in named}) == 1
        )
        has_rivals = len(named) > 1 or (len(flags) > 1 and not are_called_labels)
        if not lists or is_series or not has_rivals:
            return named
        if needs_labels:
            self._refuse_unclear("the labels", "--label-column", sorted({*named, *flags}))
        return []

    def _counts_beside(self, flags: list[int]) -> list[int]:
        """Find the columns next to flags that are mostly 0, as counts of a label's uses are."""
        if len(flags) < 2 or not (self.text or any(map(self._is_prose, self._free()))):
            return []
        near = (x for x in self._free() if flags[0] - 1 <= x <= flags[-1] + 1 and x not in flags)
        numbers = {at: small_numbers(self._cells(at)) for at in near}
        return [at for at, x in numbers.items() if {1, 2} <= set(x) and x.count(0) > len(x) / 3]

    def _with_series(self, named: list[int]) -> list[int]:
        """Add "tag 2" to "tag". Without a usual name, find a series such as "Code 1"."""
        stems = {at: stem for at in self._free() if (stem := series_stem(self._names[at]))}
        if not named:
            return [at for at in stems if len(stems) > 1 or stems[at] in ALL_LABEL_NAMES]
        first, cells = folded(self._names[named[0]]), set(self._cells(named[0]))
        further = (at for at in stems if stems[at] == first and not self._is_flag_like(at))
        return named + [at for at in further if cells.intersection(self._cells(at))]

    def _list_like(self, *, or_categories: bool) -> list[int]:
        """Find the columns, other than the text, whose cells look like lists of labels."""
        words = [at for at in self._free() if not self._is_numeric(at)]
        text = self.text or self._columns.usual_text() or sorted(words, key=self._length)[-1:]
        return [
            at
            for at in words
            if at not in text
            if are_lists(self._cells(at)) or (or_categories and are_categories(self._cells(at)))
        ]

    def _is_flag_column(self, at: int) -> bool:
        """Return whether a label column says yes or no to its name. Otherwise it lists labels."""
        if self._records.types or self._label_numbers:
            return self._label_numbers != "codes"
        if self._labels_are_recalled and (self._trained.flags or len(self.labels) == 1):
            return self._trained.flags
        if len(self.labels) == 1:
            lists_labels = not self._has_header or folded(self._names[at]) in ALL_LABEL_NAMES
            return self._is_flag_like(at) and not lists_labels
        if series_stem(self._names[at]) and self._lists_labels(self.labels[0]):
            at = self.labels[0]  # The last columns of a series may hold little but zeros.
        if self._cells(at):
            return self._is_flag_like(at)
        return all(self._is_flag_like(other) for other in self.labels if self._cells(other))

    def _find_label_numbers(self) -> str | None:
        """Say what the label columns' numbers mean, if they are not just 0 and 1."""
        settings, filled = self._settings, list(filter(self._cells, self.labels))
        numbers = [small_numbers(self._cells(at)) for at in filled]
        if not (self._is_table and numbers and all(numbers)) or self._records.types:
            return None
        if given := settings.options.label_numbers:
            return given if len(self.labels) > 1 or not self._lists_labels(filled[0]) else None
        if len(filled) < 2 or all(map(self._lists_labels, filled)):
            return None
        return guess_label_numbers(self._records, filled, settings)

    def _lists_labels(self, at: int) -> bool:
        return folded(self._names[at]) in ALL_LABEL_NAMES or bool(series_stem(self._names[at]))

    def _find_unknown(self) -> list[int]:
        """Find the list of unknown labels. In a table, it goes with a single list of labels."""
        if self._is_table and (len(self.labels) != 1 or self._is_flag_column(self.labels[0])):
            return []
        return [at for at in self._usual([{"unknown"}]) if not self._is_flag_like(at)]

    def _require_labels(self) -> None:
        """Refuse a table without a label column. A JSON object may always lack its labels."""
        settings = self._settings
        # A column that is left over may hold the labels, under an unusual name.
        may_lack = settings.allow_unlabelled == "any" and self.text and not self._unused()
        is_lacking = self._is_table and not self.labels and self._records.labels is None
        if is_lacking and settings.needs_labels and not may_lack:
            self._refuse_unclear("the labels", "--label-column")

    # The text, or else the numeric features

    def _find_content(self) -> None:
        free, recalled = self._free(), self._recall(self._trained.text, partly=True)
        if types := self._records.types:
            strings = [at for at in free if types[at] == "string"]
            self.features = [at for at in free if types[at] in ("numeric", "nominal")]
            self.text = [] if self.features else strings
            if not self.text and (left_out := self._free()):
                self._settings.doubt(
                    self._records.origin,
                    f"{self._columns.listed(left_out)} is not numeric",
                    {
                        "--text-column": "to learn from it as text",
                        "--id-column or --ignore-column": "to leave it out",
                    },
                )
            return
        # Where a usual name is found, those of the training columns that are here join it.
        usual = self._columns.usual_text([at for at in free if not self._is_flag_like(at)])
        also = [at for at in recalled if at not in usual and not self._is_flag_like(at)]
        named = usual + also if usual else []
        if self._is_table:
            self._content_by_cells(named or self._usual([{"text"}]), recalled)
        else:
            # Beside a tool's keys, a single other one can only be the text.
            others = [at for at in free if "." not in self._names[at]]
            only_other = others if self._records.reserved and len(others) == 1 else []
            self.text = named or recalled or only_other
        if self._trained.text and self.text:
            self._check_stand_in(recalled)
        elif self._must_fit_options and len(self.text) == 1 and not self._text_is_unclear:
            self._doubt_unread_text()

    def _content_by_cells(self, named: list[int], recalled: list[int]) -> None:
        free = self._free()
        numeric = [at for at in free if self._cells(at) and self._is_numeric(at)]
        words = [at for at in free if self._cells(at) and not self._is_numeric(at)]
        prose = [at for at in words if is_prose(self._cells(at))]
        longest = max(map(self._length, named), default=0)
        rivals = [at for at in prose if at not in named and self._length(at) > longest]
        if named and (not rivals or self._usual([{"text", "abstractnote"}])):
            self.text = named
        elif not named and len(prose) == 1:
            self.text = prose
        elif not prose and len(numeric) > 1 and not self._trained.text:
            ignored = self._recall(self._trained.ignored, partly=True)
            self.features = [at for at in numeric if at not in ignored]
            if unclear := [at for at in words if at not in ignored]:
                raise self._error(
                    "no column of text was found, so the columns are read as numeric features, "
                    f"but {self._columns.listed(unclear)} is not numeric; name it with "
                    "--text-column, --id-column or --ignore-column"
                )
        elif not named and (len(words) == 1 or (len(free) == 1 and not numeric)):
            self.text = words or free
        elif recalled:
            self.text = recalled
        else:
            self._refuse_unclear("the text", "--text-column", sorted({*named, *prose}))
            self.text = sorted(free, key=self._length)[-1:]
            self._text_is_unclear = True

    def _check_stand_in(self, recalled: list[int]) -> None:
        """Let another column stand in for the trained text only if it is the one candidate."""
        names, trained = self._columns.named(self.text), self._trained
        body = [at for at in self.text if len(names) == 1 or not is_title(self._names[at])]
        body = [at for at in body if at not in recalled]
        is_plain = list(map(folded, self._columns.named(body))) == ["text"]
        if set(body) <= set(recalled) or not (self._has_header and trained.header):
            return
        if is_plain and (not self._is_table or self._records.reserved):
            return  # The key that requests, and mlf's own files, use for any text.
        rivals = [
            at
            for at in self._free()
            if self._is_prose(at) and at not in self._recall(trained.ignored, partly=True)
        ]
        listed = self._columns.listed(sorted({*body, *rivals}))
        if rivals or len(body) > 1 or self._columns.named(body)[0] in trained.ignored:
            problem = f"{self._lacks_trained_text()}, but has {listed}"
            raise self._error(f"{problem}; name the text with --text-column")
        if not is_plain and len(trained.text) == 1:
            message = (
                f"{self._lacks_trained_text()}, so {listed} is read instead; to choose another "
                "column, give --text-column"
            )
            self._settings.warn_once(self._records.origin, message)

    def _lacks_trained_text(self) -> str:
        missing = (x for x in self._trained.text if not self._columns.recall([x]))
        return f"lacks the model's text column {' and '.join(map(repr, missing))}"

    def _doubt_unread_text(self) -> None:
        """Notice a title beside the text, or in JSON another key that is as likely the text."""
        (text,) = self._columns.named(self.text)
        has_rivals = not self._is_table and folded(text) != "text"
        for at in filter(self._is_prose, self._free()):
            name = self._names[at]
            is_rival = _TEXT_LIKE.search(name) or self._length(at) > self._length(self.text[0])
            if ("title" in folded(name) and self._is_table) or (has_rivals and is_rival):
                readings = {
                    f"--text-column {name!r} --text-column {text!r}": "to read both",
                    f"--ignore-column {name!r}": "to leave it out",
                }
                problem = f"{name!r} holds text too, but only {text!r} is read"
                self._settings.doubt(self._records.origin, problem, readings)

    # Columns and their cells

    def _unused(self) -> list[int]:
        used = {*self.id, *self.text, *self.labels, *self.features, *self.unknown}
        used.update(self.fields.values())
        return [at for at in range(len(self._names)) if at not in used]

    def _free(self) -> list[int]:
        return [at for at in self._unused() if at not in self._ignored]

    def _usual(self, ranks: Sequence[set[str]]) -> list[int]:
        return self._columns.usual(ranks, self._free())

    def _recall(self, trained: Sequence[str], *, partly: bool = False) -> list[int]:
        """Find the training files' columns among those that are still free."""
        free = set(self._free() if trained and self._is_comparable else ())
        return [at for at in self._columns.recall(trained, partly=partly) if at in free]

    def _cells(self, at: int) -> list[str]:
        if at not in self._cached_cells:
            self._cached_cells[at] = self._sample_cells(at)
        return self._cached_cells[at]

    def _is_flag_like(self, at: int) -> bool:
        if at not in self._cached_flag_like:
            self._cached_flag_like[at] = self._is_table and self._holds_flags(at)
        return self._cached_flag_like[at]

    def _holds_flags(self, at: int) -> bool:
        cells, meaning = self._cells(at), self._settings.options.label_numbers
        if meaning and meaning != "codes" and (numbers := set(small_numbers(cells))):
            has_no = 0 in numbers or len(cells) < len(self._records.sample)
            return has_no if meaning == "counts" else numbers <= {1, 2}
        # SurveyMonkey ticks a choice by repeating it.
        return are_flags(cells) or set(cells) == {label_of(self._names[at])}

    def _sample_cells(self, at: int) -> list[str]:
        """Return a column's filled cells in the sample, as text."""
        sample = self._records.sample
        if self._is_table:
            return [text for _, row in sample if (text := cell_text(row[at]).strip())]
        # One object cannot show whether a key's values repeat.
        values = [record.get(self._names[at]) for _, record in sample if len(sample) > 1]
        return [str(value) for value in values if type(value) in (str, int)]

    def _is_numeric(self, at: int) -> bool:
        return self._is_flag_like(at) or are_numbers(self._cells(at))

    def _is_prose(self, at: int) -> bool:
        cells = self._cells(at)
        if not self._is_table and len(self._records.sample) == 1:
            value = self._records.sample[0][1].get(self._names[at])
            cells = [value] if isinstance(value, str) else []
        return bool(cells) and is_prose(cells)

    def _length(self, at: int) -> float:
        return fmean(map(len, self._cells(at) or [""]))

    def _error(self, message: str) -> ConfigError:
        return ConfigError(f"{self._records.origin}: {message}")

    def _refuse_unclear(self, role: str, flag: str, candidates: Sequence[int] = ()) -> None:
        listed = self._columns.listed(candidates if len(candidates) > 1 else None)
        if not self._has_header:
            firsts = [(self._cells(at) or [""])[0] for at in range(len(self._names))[:12]]
            listed = ", ".join(f"{n} ({cell[:20]!r})" for n, cell in enumerate(firsts, 1))
        problem = f"cannot tell which of these columns holds {role}: {listed}"
        remedy = f"give {flag} with the column's name, and repeat it if there are several"
        if not self._has_header:
            remedy = (
                "the first row was not recognised as a header; if it is one, give --header yes "
                f"and {flag} with the column's name, or else give {flag} with the column's number"
            )
        if role == "the text" and self._trained.text:
            problem = f"{self._lacks_trained_text()}; {problem}"
        self._settings.refuse(self._error(f"{problem}; {remedy}"))
