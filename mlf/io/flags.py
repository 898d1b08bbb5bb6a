"""Cells and values that say yes or no to one label."""

import re
import unicodedata
from typing import Any

# What a spreadsheet shows where a formula has no answer.
SHEET_ERRORS = frozenset({"#n/a", "#nv", "#ref!", "#value!", "#div/0!", "#name?", "#num!"})
MISSING = SHEET_ERRORS | {"", "?", "na", "n/a", "<na>", "nan", "null"}
# What programs and coders write in place of an empty cell.
FILLERS = (MISSING - SHEET_ERRORS - {"?"}) | {"\\n", "(blank)", "n.a.", "-9", "-99", "-999"}
FILLERS |= {"-", "--", "---", "–", "—", ".", "#null!"}
# These may be fillers too, but may as well be a label of their own.
NONE_WORDS = frozenset({"none", "(none)", "nil", "no code", "no label", "no labels", "keine"})
# Codes for a missing answer in survey software.
NONE_WORDS |= {"-66", "-77", "-88", "-97", "-98"}

_TICKS = ("checked", "selected", "mentioned", "quoted")
_YES = ("1", "true", "yes", "y", "t", "x", "✓", "✔", "wahr", "vrai", "ja", "oui", *_TICKS)
_NO = ("0", "false", "no", "n", "f", "falsch", "faux", "nein", "non")
_NOT_TICKED = tuple(negation + tick for negation in ("un", "not ") for tick in _TICKS)
_FLAGS = dict.fromkeys(_YES, True) | dict.fromkeys(_NO + _NOT_TICKED, False)
_SPELT_OUT = re.compile(r"(?:\+?([01])|[-−–](1))(?:[.,]0+)?(?:e[+-]?0+)?")
_WHOLE = re.compile(r"(-?[0-9]+)\.0+")


def filler_key(cell: str) -> str:
    """Return the form in which a cell is looked up among the fillers.

    pandas' NaT counts as NaN, but only in that letter case: NAT and Nat may be real labels.
    """
    return "nan" if cell == "NaT" else cell.casefold()


def whole_number(cell: str) -> str:
    """Return "11" for "11.0", as a program writes it beside blanks. Other cells stay."""
    return match[1] if (match := _WHOLE.fullmatch(cell)) else cell


def as_flag(cell: str) -> bool | None:
    """Return what a cell of a 0/1 column says, or None if it is no such cell."""
    return _FLAGS.get(_plain(cell))


def says_no(cell: str) -> bool:
    return as_flag(cell) is False or _plain(cell) == "-1"


def is_flag(cell: str) -> bool:
    return as_flag(cell) is not None or _plain(cell) == "-1"


def _plain(cell: str) -> str:
    if cell in _FLAGS or len(cell) >= 40:
        return cell
    cell = filler_key(unicodedata.normalize("NFKC", cell).strip())
    return (number[1] or "-1") if (number := _SPELT_OUT.fullmatch(cell)) else cell


class TwoNegativesError(ValueError):
    """A file has both 0 and -1 beside 1, and no option says which means unknown."""

    def __str__(self) -> str:
        return (
            "the label columns have both 0 and -1; say which of them means unknown, with "
            "--unknown-flag -1 or --unknown-flag 0"
        )


class Flags(dict[Any, bool | None]):
    """Maps one file's flags to yes, no or None for unknown. Any other key is a ValueError."""

    def __init__(
        self, unknown_flag: str | None, *, blank: bool | None = None, numbers: str | None = None
    ) -> None:
        self._unknown_flag, self._blank, self._numbers = unknown_flag, blank, numbers
        self._negatives: set[str] = set()

    def __missing__(self, written: Any) -> bool | None:
        cell = "?" if written is None else _plain(str(written))
        if self._numbers == "counts" and (count := whole_number(cell)).isdecimal():
            cell = "1" if count.strip("0") else "0"
        elif self._numbers in ("1-is-yes", "2-is-yes") and whole_number(cell) in ("1", "2"):
            cell = "1" if cell[0] == self._numbers[0] else "0"
        if cell in MISSING or cell in FILLERS:
            answer = None if cell.strip("-–—") else self._blank
        elif cell == "-1" or _FLAGS.get(cell) is False:
            number = cell if cell == "-1" else "0"
            self._negatives.add(number)
            if len(self._negatives) > 1 and self._unknown_flag is None:
                raise TwoNegativesError
            answer = None if number == self._unknown_flag else False
        elif cell in _FLAGS:
            answer = True
        else:
            raise ValueError("not 0 or 1")
        self[written] = answer
        return answer
