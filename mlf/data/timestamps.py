"""Parsing a column of dates or numbers into timestamps."""

import math
import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime

from mlf.errors import DataError

_DAY_FIRST = ("%d/%m/%Y", "%d/%m/%y", "%d.%m.%Y", "%d.%m.%y", "%d-%m-%Y", "%d-%m-%y")
_MONTH_FIRST = ("%m/%d/%Y", "%m/%d/%y", "%m-%d-%Y", "%m-%d-%y")
_UNAMBIGUOUS = (
    "%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y-%m", "%Y/%m", "%Y年%m月%d日",
    "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d %Y", "%B %d %Y", "%b %Y", "%B %Y",
    "%d/%b/%Y", "%d/%b/%y", "%a %d %b %Y",
)  # fmt: skip
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p", " %H:%M:%S %z")


def timestamps(cells: Sequence[tuple[str, str]], column: str) -> list[float]:
    """Parse (cell, origin) pairs. All formats that fit the column must give the same order."""
    parses: list[dict[str, float]] = []
    furthest = 0
    for parse in (_number, _date_reader(_DAY_FIRST), _date_reader(_MONTH_FIRST)):
        parsed: dict[str, float] = {}
        for row, (cell, _) in enumerate(cells):
            try:
                if cell not in parsed:
                    parsed[cell] = parse(cell)
            except (ValueError, OverflowError):
                furthest = max(furthest, row)
                break
        else:
            parses.append(parsed)
    if not parses:
        cell, origin = cells[furthest]
        raise DataError(
            f"{origin}: {column!r} is {cell!r}, not a number or a date like the column's other "
            "cells; write dates as 2024-01-31"
        )
    first, last = parses[0], parses[-1]
    if sorted(first, key=first.__getitem__) != sorted(last, key=last.__getitem__):
        cell, origin = next(pair for pair in cells if first[pair[0]] != last[pair[0]])
        raise DataError(
            f"{origin}: {cell!r} could have the day or the month first; write dates as 2024-01-31"
        )
    return [first[cell] for cell, _ in cells]


def _number(cell: str) -> float:
    # A comma before exactly three digits may group thousands, and is left to fail.
    number = float(re.sub(r",(?!\d{3}$)", ".", cell))
    if not math.isfinite(number):
        raise ValueError(cell)
    return number


def _date_reader(numeric_forms: tuple[str, ...]) -> Callable[[str], float]:
    forms = [day + clock for day in (*numeric_forms, *_UNAMBIGUOUS) for clock in _CLOCKS]

    def by_form(cell: str) -> datetime:
        for at, form in enumerate(forms):
            try:
                time = datetime.strptime(cell, form)
            except ValueError:
                continue
            forms.insert(0, forms.pop(at))  # The next cell probably has the same format.
            return time
        raise ValueError(cell)

    def parse(cell: str) -> float:
        try:
            time = datetime.fromisoformat(cell)
        except ValueError:
            time = by_form(re.sub(r" (GMT|UTC)$", " +0000", cell.replace(",", "")))
        return time.replace(tzinfo=time.tzinfo or UTC).timestamp()

    return parse
