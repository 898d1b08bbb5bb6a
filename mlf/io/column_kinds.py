"""What the filled cells of a column look like: flags, numbers, lists, categories or prose."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from statistics import fmean

from mlf.io.flags import FILLERS, MISSING, filler_key, is_flag, whole_number
from mlf.io.labels.separators import split
from mlf.io.values import NUMBER


def are_flags(cells: Sequence[str]) -> bool:
    """Return whether most cells are flags. The others are reported when they are read."""
    values = _without_fillers(cells)
    others = [cell for cell in values if not is_flag(cell)]
    is_one_word = len(others) == 1 < len(values) - 1 and not NUMBER.fullmatch(others[0])
    return bool(values) and (len(others) <= len(values) / 4 or is_one_word)


def are_categories(cells: Sequence[str]) -> bool:
    return 1 < len(set(cells)) <= 0.7 * len(cells) and not is_prose(cells)


def are_lists(cells: Sequence[str]) -> bool:
    """Return whether most names recur beside other names, as the parts of "Smith, J." do not."""
    lists = [{part.strip(" []'\"") for part in split(cell)} for cell in set(cells)]
    counts = Counter(chain.from_iterable(lists))
    recurring = [min(map(counts.__getitem__, names)) > 1 for names in lists if len(names) > 1]
    return sum(recurring) > len(recurring) / 2


def are_numbers(cells: Sequence[str]) -> bool:
    """Return whether most cells are numbers or dates. The others are reported when read."""
    values = [cell for cell in cells if filler_key(cell) not in MISSING]
    words = [cell for cell in values if any(map(str.isalpha, cell)) and not NUMBER.fullmatch(cell)]
    return len(words) <= len(values) / 4


def is_prose(cells: Sequence[str]) -> bool:
    """Tell running text from names, dates and codes. Thai and CJK count two letters a word."""
    words = fmean(
        len(re.findall(r"[\u0e00-\u0eff\u3000-\u9fff]{1,2}|[^\W\d]+\S*", cell[:500]))
        for cell in cells
    )
    return words > 2.5


def small_numbers(cells: Sequence[str]) -> list[int]:
    """Return the cells as numbers, if all are whole and below 100. Otherwise return none."""
    values = list(map(whole_number, _without_fillers(cells)))
    return list(map(int, values)) if all(x.isdecimal() and len(x) < 3 for x in values) else []


def _without_fillers(cells: Sequence[str]) -> list[str]:
    return [x for x in cells if filler_key(x) not in MISSING and filler_key(x) not in FILLERS]
