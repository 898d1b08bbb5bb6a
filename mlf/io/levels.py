"""Columns that are the levels of one taxonomy, such as `category` and `subcategory`."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from mlf.data.schema import Schema
from mlf.io.columns import folded
from mlf.io.settings import Settings

_KIND = r"(?:categor(?:y|ies)|(?:cat|type|topic|genre|tag|label|group|subject|code|classe?)s?)"
_NUMBERED = rf"{_KIND}?(?:level|lvl|tier|l)\d{_KIND}?|{_KIND}\d"
_LOWER = rf"(?:(?:sub)+|child|minor|secondary){_KIND}(?:\d|name)?"
_UPPER = rf"(?:parent|main|top|super|major|primary){_KIND}"
LEVEL = re.compile(f"{_NUMBERED}|{_LOWER}|{_UPPER}")


def warn_of_levels(
    origin: str, schema: Schema, samples: Sequence[Sequence[Any]], settings: Settings
) -> None:
    """Report levels that are left out, or read as separate labels. `samples` are their values."""
    options = settings.options
    if schema.flags or not schema.labels or not settings.needs_labels:
        return
    if options.label_levels is False or settings.trained.format:
        return
    below = {f"sub{folded(name)}" for name in schema.labels}

    def is_level(name: str) -> bool:
        return folded(name) in below or bool(LEVEL.fullmatch(folded(name)))

    chosen = options.label_column or options.ignore_column
    left_out = [] if chosen else list(filter(is_level, schema.ignored))
    if left_out:
        problem = f"the column {left_out[0]!r} is not read"
    elif not options.label_levels and any(map(is_level, schema.labels)) and _are_nested(samples):
        problem = f"{schema.labels[0]!r} and {schema.labels[1]!r} are read as separate labels"
    else:
        return
    names = sorted((*schema.labels, *left_out), key=depth_of)
    flags = " ".join(f"--label-column {name!r}" for name in names)
    settings.warn_once(
        origin,
        f"{problem}; to join the columns into labels such as 'Money > Other', give {flags} "
        "--label-levels; to keep this reading without the warning, give --no-label-levels",
    )


def depth_of(name: str) -> int:
    name = folded(name)
    if re.fullmatch(_UPPER, name):
        return -1
    below = name.count("sub") or 1 if re.fullmatch(_LOWER, name) else 0
    return below + int(name[-1] if name[-1:].isdecimal() else 0)


def _are_nested(samples: Sequence[Sequence[Any]]) -> bool:
    """Return whether the second column's labels are its own, and most have a single parent."""
    columns = [{str(value).strip() for value in values if value} for values in samples]
    if len(columns) < 2 or not (second := columns[1] - {""}):
        return False
    pairs = {(str(upper), str(lower)) for upper, lower in zip(*samples[:2], strict=True) if lower}
    n_parents = Counter(lower for _, lower in pairs)
    has_own_parent = sum(n == 1 for n in n_parents.values()) >= len(n_parents) / 2
    return has_own_parent and len(second & columns[0]) <= len(second) / 2
