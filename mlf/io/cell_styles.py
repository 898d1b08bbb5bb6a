"""The second half of schema inference: how the cells of the chosen columns are written."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from mlf.data.schema import Schema
from mlf.io.column_kinds import small_numbers
from mlf.io.continuations import has_continuations
from mlf.io.flags import as_flag, says_no
from mlf.io.labels.styles import infer_style
from mlf.io.levels import warn_of_levels
from mlf.io.records import Records
from mlf.io.settings import Settings
from mlf.io.values import THOUSANDS, cell_text

# A column of ticks has more blank cells than this.
_MAX_BLANKS = 3
_COUNTS = {"--label-numbers counts": "if any number but 0 means yes"}
_ONE_OR_TWO = {
    "--label-numbers 1-is-yes": "if 2 means no",
    "--label-numbers 2-is-yes": "if 1 means no",
}
_TICKS = {
    "--ignore-column": "for that other column if it is not a label",
    "--blank-labels none": "if a blank means no",
    "--blank-labels unknown": "if a blank means not labelled yet",
}
_CODES = {
    "--label-numbers codes": "if the numbers are the labels",
    "--ignore-column": "for a column that is not a label",
}


def with_cell_styles(schema: Schema, records: Records, settings: Settings) -> Schema:
    """Add how the cells of the label and feature columns are written."""
    options, keys, columns = settings.options, schema.keys, records.columns

    def values(key: Any) -> list[Any]:
        if not columns:
            return [record.get(key) for _, record in records.sample]
        cells = (row[key] for _, row in records.sample)
        return [cell if isinstance(cell, list | dict) else cell_text(cell) for cell in cells]

    names = columns.named(keys["lists"]) if columns else keys["lists"]
    samples, lines = list(map(values, keys["lists"])), [line for line, _ in records.sample]
    # A series such as tag1, tag2 is judged as one column, with a label on each line of a cell.
    stems = [name.rstrip("0123456789").rstrip(" ._#") or name for name in names]
    styles = {}
    for stem in () if options.label_levels and len(names) > 1 else dict.fromkeys(stems):
        sample, *more = (x for other, x in zip(stems, samples, strict=True) if other == stem)
        if more:
            rows = zip(sample, *more, strict=True)
            sample = ["\n".join(x.strip() for x in row if isinstance(x, str) and x) for row in rows]
        styles[stem], in_names = infer_style(sample, records.origin, settings, lines=lines)
        settings = replace(settings, in_names=in_names)
    warn_of_levels(records.origin, schema, samples, settings)

    flag_cells = {cell_text(cell) for key in keys["flags"] for cell in values(key)}
    writes_no = any(map(says_no, flag_cells)) or "is-yes" in (schema.label_numbers or "")
    if writes_no and columns and settings.needs_labels and not options.blank_labels:
        for name, key in zip(columns.named(keys["flags"]), keys["flags"], strict=True):
            cells = values(key)
            if cells.count("") > _MAX_BLANKS and set(map(as_flag, filter(None, cells))) == {True}:
                problem = (
                    f"the label column {name!r} has only ticks and blanks, but another label "
                    "column has 0 or no in it, so it is unclear what a blank means"
                )
                settings.doubt(records.origin, problem, _TICKS)
                break
    numbers = (cell for key in keys["features"] for cell in values(key))
    has_one_list = len(samples) == len(schema.labels) == 1 and not keys["features"]
    return replace(
        schema,
        styles=tuple(styles[stem] for stem in stems if styles),
        in_names=settings.in_names,
        # Where a no is written out, a blank cell is one that nobody has filled in yet.
        blank_is_no=options.blank_labels == "none" or not writes_no,
        decimal_comma=any("," in cell and not THOUSANDS.fullmatch(str(cell)) for cell in numbers),
        row_per_label=has_one_list
        and not styles[stems[0]].as_flags
        and _are_bare_names(samples[0], is_table=bool(columns)),
        has_continuations=has_continuations(records, schema, settings),
    )


def guess_label_numbers(records: Records, labels: Sequence[int], settings: Settings) -> str | None:
    """Guess what columns of small numbers mean, if they are neither 0/1 flags nor codes.

    A row lists a code only once, and has its zeros last.
    """
    rows = {
        n: small_numbers([cell_text(row[at]).strip() for at in labels]) for n, row in records.sample
    }
    uses = Counter(chain.from_iterable(rows.values()))
    n_odd = sum(
        (row.count(1) > 1 or row.count(2) > 1) or (0 in row and any(row[row.index(0) :]))
        for row in rows.values()
    )
    if max(uses) < 2 or n_odd <= len(rows) / 10:
        return None
    if settings.needs_labels:
        origins = [f"{records.origin}:{n}" for n, row in rows.items() if max(row, default=0) > 1]
        problem = f"the label columns hold {', '.join(map(str, sorted(uses)[:5]))}, not 0 and 1"
        readings = (_ONE_OR_TWO if set(uses) == {1, 2} else {}) | _COUNTS | _CODES
        settings.doubt(origins, problem, readings)
    if set(uses) != {1, 2} or uses.total() < 0.9 * len(rows) * len(labels):
        return "counts"
    return "1-is-yes" if uses[1] <= uses[2] else "2-is-yes"


def _are_bare_names(values: Sequence[Any], *, is_table: bool) -> bool:
    """Return whether values are bare names. A list would hold all of a document's labels."""
    if is_table:
        return not any(str(value).startswith(("[", "{")) for value in values)
    types = set(map(type, values))
    return bool(types & {str, int}) and list not in types
