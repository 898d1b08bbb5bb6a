"""How a column writes its labels, which a single cell does not show."""

import logging
import re
import shlex
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any

from mlf.data.schema import LabelStyle
from mlf.io.flags import FILLERS, NONE_WORDS, filler_key, whole_number
from mlf.io.labels import separators
from mlf.io.labels.notation import R_VECTOR, cell_value, could_be_flags
from mlf.io.labels.parsing import UNREADABLE, LabelParser
from mlf.io.settings import Settings

logger = logging.getLogger(__name__)

_WHOLE_NUMBERS = re.compile(r"(?:[0-9]++(?:\.0++)?+(?:[\s,;|]++|\Z))++")
_PADDING_NUMBERS = {"0", "-1", "99", "999", "9999"}


def infer_style(
    sample: Sequence[Any],
    origin: str,
    settings: Settings,
    *,
    allow_spaces: bool = False,
    lines: Sequence[int] = (),
) -> tuple[LabelStyle, str]:
    """Infer a column's style from its first values, which stand on these `lines`.

    Some formats `allow_spaces` between labels. Also return `settings.in_names`, with the
    separators that this column's names hold.
    """
    options, known = settings.options, settings.in_names
    cells = [value.strip() for value in sample if isinstance(value, str)]
    fillers = () if options.fillers == "keep" else _fillers(cells)
    cells = [cell for cell in cells if cell and filler_key(cell) not in fillers]
    style = LabelStyle(_are_flag_lists(sample, LabelParser(options, strict=False)), fillers=fillers)
    names = {name for cell in set(cells) for name in cell.split("\n")}
    if options.spellings != "keep" and not options.label_pattern:
        numbers = (x for x in names if x != "?" and filler_key(x) not in fillers)
        style = replace(style, whole_numbers=all(map(_WHOLE_NUMBERS.fullmatch, numbers)))
    if options.label_separator or options.label_pattern:
        return style, known
    if allow_spaces and not any(set(",;|[") & set(cell) for cell in cells):
        return replace(style, by_spaces=True), known

    # R writes a vector of one name as that name, without quotes.
    separator = "\n" if any(map(R_VECTOR.fullmatch, names)) else ""
    cells = list(filter(None, map(_separated_part, cells)))
    if separator := separator or separators.tool_separator(cells):
        return replace(style, separator=separator), known

    def doubt(name: str, problem: str, readings: dict[str, str]) -> None:
        rows = [f"{origin}:{n}" for n, x in zip(lines, sample, strict=False) if name in str(x)]
        settings.doubt(rows or origin, f"{name[:80]!r} {problem}", readings)

    found = separators.separators_of(cells, known)
    style = replace(style, in_names=found.in_names)
    if "," not in found.in_names:
        trained = chain.from_iterable(x.name_endings for x in settings.trained.styles)
        style = replace(style, name_endings=(*separators.name_endings(cells), *trained))
    if not settings.needs_labels:
        return style, known
    if example := found.example:
        marks = "".join(mark for mark in found.in_names if mark in example)
        known += marks
        if found.is_doubtful:
            end = next((x for x in "|;" if x not in marks and x in "".join(cells)), ";")
            several = f"--label-pattern '[^|;{marks}]+'"
            readings = {
                f"--label-separator {end!r}": "if it is one label",
                several: "if it is several labels",
            }
            doubt(example, "may be one label or several", readings)
        else:
            logger.info(
                "%s: %r is read as one label; to split it, give --label-separator",
                origin,
                example[:80],
            )
    elif "," not in found.in_names and (name := separators.never_apart(cells, style.name_endings)):
        is_in_list = any(name in cell and name != cell for cell in cells)
        pattern = re.escape(name).replace("\\ ", " ") + "|[^, ][^,]*"
        whole = f"--label-pattern {shlex.quote(pattern)}" if is_in_list else "--label-separator ';'"
        readings = {whole: "if it is one label", "--label-separator ','": "if it is two labels"}
        doubt(name, "may be one label, since its parts only ever occur together", readings)
    return style, known


def _fillers(cells: Sequence[str]) -> tuple[str, ...]:
    """Return the cells that stand for a blank. A series of columns has one on each line.

    "NA" is a label if it stands in a list. "None", or a number such as 0 or
    99, is a filler only if it pads a series.
    """
    rows = [cell.casefold().split("\n") for cell in set(cells)]
    listed = {
        x.strip()
        for cell in chain(*rows)
        if len(parts := separators.split(cell)) > 1
        for x in parts
    }
    listed |= {"na"} if "Na" in cells else set()  # Sodium. No program writes a blank this way.
    last_two = (map(whole_number, row[-2:]) for row in rows if len(row) > 1)
    repeated = {last for previous, last in last_two if previous == last} & _PADDING_NUMBERS
    after_labels = {row[-1] for row in rows if row[-1] != row[0]}
    before_labels = {cell for row in rows for cell in row if cell != row[-1]}
    padding = {x for x in after_labels if x in NONE_WORDS or whole_number(x) in repeated}
    return tuple(sorted((FILLERS | (padding - before_labels)) - listed - {""}))


def _are_flag_lists(sample: Iterable[Any], parser: LabelParser) -> bool:
    seen = set()
    for value in sample:
        if isinstance(value, str):
            value = parser.value_in(value) if value.strip() else None
        if could_be_flags(value):
            seen.add(tuple(value))
        elif value is not None:
            return False
    return len(seen) > 1


def _separated_part(cell: str) -> str:
    """Return the part of a cell that separators divide. A quoted list has none."""
    parts: list[str] = []

    def record(part: str) -> list[str]:
        parts.append(part)
        return []

    with suppress(*UNREADABLE):
        cell_value(cell, record)
    return "".join(parts)
