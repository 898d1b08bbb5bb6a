"""Which of a table's columns hold the id, the text or features, and the labels."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from statistics import fmean

from mlf.errors import ConfigError
from mlf.readers.columns import (
    KEPT,
    LABEL_NAMES,
    UNKNOWN_NAME,
    Columns,
    folded,
    is_id_column,
)
from mlf.readers.context import ReadContext
from mlf.readers.flags import MISSING, as_flag, is_minus_one
from mlf.readers.separators import split
from mlf.readers.tables.header import NUMBER

_LABEL_NAMES = set().union(*LABEL_NAMES)


class Roles:
    """Each role goes to what the user named, or else to the training files' columns, or else
    to a usual name, or else to the only column whose cells in `sample` fit it.
    """

    def __init__(
        self, columns: Columns, sample: Sequence[list[str]], has_header: bool, context: ReadContext
    ) -> None:
        options, trained = context.options, context.trained
        self._columns, self._context, self._has_header = columns, context, has_header
        everything = range(len(columns.names))
        self._cells = [[row[at].strip() for row in sample if row[at].strip()] for at in everything]
        self._flag_like = {at for at in everything if _are_flags(self._cells[at])}
        # Numbers name the same columns only in a table of the same width.
        self._recalls = has_header or len(columns.names) == trained.trained_columns

        self.kept = {name: columns.demand_one(name, KEPT)[0] for name in context.keep}
        self.id = columns.demand_one(options.id_column, "--id-column")
        self.text = columns.demand(options.text_column, "--text-column")
        self.labels = columns.demand(options.label_column, "--label-column")
        has_fields = self._recalls or options.feature_column
        self.fields = context.find_fields(columns, demand=True) if has_fields else {}
        columns.keep_apart(
            {"text": self.text, "labels": self.labels, "a feature": self.fields.values()}
        )
        self.unknown: list[int] = []
        self.features: list[int] = []
        self._ignored = columns.demand(options.ignore_column, "--ignore-column")
        self._ignored += [] if context.streaming else self.kept.values()
        self._is_recalled = False

        if not self.id and self._recalls:
            self.id = context.find_id(columns, self._taken(), self._cells.__getitem__)
        # Such as an author's id: no id of a text, but neither text, label nor feature.
        others = [at for at in self._free() if is_id_column(columns.names[at], self._cells[at])]
        self._ignored += [] if self.id else others[:1]
        self.text = self.text or self._recall(trained.trained_text)
        self.labels = self.labels or self._find_labels()
        if len(self.labels) == 1 and not self._is_flag_column(self.labels[0]):
            self.unknown = [at for at in self._usual([{UNKNOWN_NAME}]) if at not in self._flag_like]
        if context.needs_content and not self.text:
            self._find_content()
            self._warn_of_unread_title()
        self.id = self.id or (others[:1] if self.features else [])
        if self.text and has_header:
            context.check_text_columns(columns.origin, columns.named(self.text))
        # Any column that is left over may be the labels, under an unusual name.
        may_lack_labels = context.untagged_files == "any" and self.text and not self.unused()
        if not self.labels and context.needs_labels and not may_lack_labels:
            raise self._unclear("the labels", "--label-column")
        # The label columns that say yes or no to their own name. The others list labels.
        self.flags = set(filter(self._is_flag_column, self.labels))

    def unused(self) -> list[int]:
        used = {*self.id, *self.text, *self.labels, *self.features}
        used.update(self.unknown, self.fields.values())
        return [at for at in range(len(self._columns.names)) if at not in used]

    def _free(self) -> list[int]:
        return [at for at in self.unused() if at not in self._ignored]

    def _taken(self) -> set[int]:
        return set(range(len(self._cells))).difference(self._free())

    def _usual(self, ranks: Sequence[set[str]]) -> list[int]:
        return self._columns.usual(ranks, self._taken())

    def _recall(self, trained: Sequence[str], *, partly: bool = False) -> list[int]:
        found = self._columns.recall(trained, partly=partly) if self._recalls else []
        free = set(self._free())
        return [at for at in found if at in free]

    def _find_labels(self) -> list[int]:
        context, names = self._context, self._columns.names
        trained = context.trained
        if trained.trained_flags:
            self._ignored += self._recall(trained.trained_ignored, partly=True)
        flags = [at for at in self._free() if at in self._flag_like and self._has_header]
        if recalled := self._recall(trained.trained_labels, partly=trained.trained_flags):
            self._is_recalled = True
            # A label that training never saw still counts against the model.
            return sorted({*recalled, *flags}) if trained.trained_flags and self.text else recalled
        if context.streaming and trained.trained_format and not trained.trained_text:
            flags = []  # Without the label columns, these are 0/1 features.
        named = self._usual(LABEL_NAMES) or [
            at for at in self._free() if re.sub(r"\d+$", "", folded(names[at])) in _LABEL_NAMES
        ]
        listing = [at for at in named if at not in flags or folded(names[at]) == "labels"]
        if not listing and len(flags) > len(named):
            if context.needs_labels and (rivals := self._label_like(beside_one=len(flags) == 1)):
                raise self._unclear("the labels", "--label-column", sorted(rivals + flags))
            # A label that is ticked only far down has an empty column so far.
            uses_zero = any(says_no(cell) for at in flags for cell in self._cells[at])
            blank = [at for at in self._free() if not self._cells[at] and not names[at].isdigit()]
            return sorted(flags + ([] if uses_zero else blank))
        is_plain = all(folded(names[at]) in LABEL_NAMES[0] for at in named)
        is_series = all(names[at][-1:].isdigit() for at in named) or (
            len(named) > 1 and len({names[at] for at in named}) == 1
        )
        if listing and (len(named) > 1 or (len(flags) > 1 and not is_plain)) and not is_series:
            if context.needs_labels:
                raise self._unclear("the labels", "--label-column", sorted({*named, *flags}))
            return []
        return named

    def _label_like(self, *, beside_one: bool) -> list[int]:
        """Find columns that list labels. Beside one yes/no column, any categories will do."""
        text = self.text or self._columns.usual_text()
        worded = [at for at in self._free() if at not in self._flag_like]
        worded = [at for at in worded if not _are_numbers(self._cells[at])]
        if not text:
            text = sorted(worded, key=self._length)[-1:]
        return [
            at
            for at in worded
            if at not in text
            and (_are_lists(self._cells[at]) or (beside_one and _are_categories(self._cells[at])))
        ]

    def _find_content(self) -> None:
        free = self._free()
        filled = [at for at in free if self._cells[at]]
        numeric = [at for at in filled if at in self._flag_like or _are_numbers(self._cells[at])]
        worded = [at for at in filled if at not in numeric]
        prose = [at for at in worded if _is_prose(self._cells[at])]
        named = self._context.find_text(self._columns, self._taken() | self._flag_like)
        named = named or self._usual([{"text"}])
        longest = max(map(self._length, named), default=0)
        rivals = [at for at in prose if at not in named and self._length(at) > longest]
        if named and (not rivals or self._usual([{"text", "abstractnote"}])):
            self.text = named
        elif not named and len(prose) == 1:
            self.text = prose
        elif not prose and len(numeric) > 1 and not self._context.trained.trained_text:
            ignored = self._recall(self._context.trained.trained_ignored, partly=True)
            self.features = [at for at in numeric if at not in ignored]
            if unclear := [at for at in worded if at not in ignored]:
                raise ConfigError(
                    f"{self._columns.origin}: {self._columns.listed(unclear)} is not numeric; "
                    "name it with --text-column, --id-column or --ignore-column"
                )
        elif not named and (len(worded) == 1 or (len(free) == 1 and not numeric)):
            self.text = worded or free
        elif some := self._recall(self._context.trained.trained_text, partly=True):
            self.text = some
        else:
            raise self._unclear("the text", "--text-column", sorted({*named, *prose}))

    def _warn_of_unread_title(self) -> None:
        columns = self._columns
        titles = [at for at in self._free() if "title" in folded(columns.names[at])]
        titles = [at for at in titles if self._cells[at] and _is_prose(self._cells[at])]
        if titles and len(self.text) == 1 and not self._context.trained.trained_format:
            self._context.warn_once(
                columns.origin,
                f"{columns.listed(titles)} is not read; give --text-column for it and for "
                f"{columns.listed(self.text)}, or --ignore-column",
            )

    def _is_flag_column(self, at: int) -> bool:
        if self._is_recalled and (self._context.trained.trained_flags or len(self.labels) == 1):
            return self._context.trained.trained_flags
        if len(self.labels) == 1:
            is_listing = not self._has_header or folded(self._columns.names[at]) in _LABEL_NAMES
            return at in self._flag_like and not is_listing
        are_flags = [other in self._flag_like for other in self.labels if self._cells[other]]
        return at in self._flag_like or (not self._cells[at] and all(are_flags))

    def _length(self, at: int) -> float:
        return fmean(map(len, self._cells[at] or [""]))

    def _unclear(self, what: str, flag: str, candidates: Sequence[int] = ()) -> ConfigError:
        columns = self._columns
        if self._has_header:
            listed = columns.listed(candidates if len(candidates) > 1 else None)
        else:
            firsts = [
                f"{n} ({(cells or [''])[0][:20]!r})" for n, cells in enumerate(self._cells, 1)
            ]
            listed = ", ".join(firsts[:12]) + " (no header)"
        return ConfigError(
            f"{columns.origin}: cannot tell which holds {what} among the columns {listed}; "
            f"give {flag}, once for each"
        )


def says_no(cell: str) -> bool:
    return as_flag(cell) is False or is_minus_one(cell)


def _are_flags(cells: Sequence[str]) -> bool:
    """Allow a few strays, so that they are reported and their column is not passed over."""
    values = [cell for cell in cells if cell.casefold() not in MISSING]
    strays = [cell for cell in values if as_flag(cell) is None and not is_minus_one(cell)]
    is_one_word = len(strays) == 1 < len(values) - 1 and not NUMBER.fullmatch(strays[0])
    return bool(values) and (len(strays) <= len(values) / 4 or is_one_word)


def _are_categories(cells: Sequence[str]) -> bool:
    return 1 < len(set(cells)) <= 0.7 * len(cells) and not _is_prose(cells)


def _are_lists(cells: Sequence[str]) -> bool:
    """Tell whether most names come again, in other company: "Smith, J." would not."""
    lists = [{part.strip(" []'\"") for part in split(cell)} for cell in set(cells)]
    counts = Counter(chain.from_iterable(lists))
    recurring = [min(map(counts.__getitem__, names)) > 1 for names in lists if len(names) > 1]
    return sum(recurring) > len(recurring) / 2


def _are_numbers(cells: Sequence[str]) -> bool:
    """Dates and a few strays count too: they are reported as bad numbers, not taken for text."""
    values = [cell for cell in cells if cell.casefold() not in MISSING]
    words = [cell for cell in values if any(map(str.isalpha, cell)) and not NUMBER.fullmatch(cell)]
    return len(words) <= len(values) / 4


def _is_prose(cells: Sequence[str]) -> bool:
    """Tell running text from names, dates and codes. Some scripts write no spaces."""
    words = fmean(
        len(re.findall(r"[\u0e00-\u0eff\u3000-\u9fff]{1,2}|[^\W\d]+\S*", cell[:500]))
        for cell in cells
    )
    return words > 2.5
