"""The list that `mlf audit` wrote, after a person has gone through it."""

import unicodedata
from typing import Any, Literal, NamedTuple

from mlf.errors import DataError
from mlf.readers.columns import folded
from mlf.readers.flags import MISSING, as_flag
from mlf.readers.options import ReadOptions
from mlf.readers.records import one_file, read_records

Problem = Literal["missing", "wrong"]

CONFIRMED = "confirmed"
_NEEDED = {"id", "label", "problem"}
_LISTED = {*_NEEDED, "name", "score", "tagged", "text"}


class Correction(NamedTuple):
    id: str
    label: str
    problem: Problem
    # Empty if the list does not quote the document.
    text: str
    origin: str


def read_corrections(source: str, options: ReadOptions) -> list[Correction]:
    """Return the rows that are confirmed; of a list without that column, all."""
    with one_file(source, options) as (found, context):
        records = read_records(found, context, lambda cells: set(map(folded, cells)) >= _NEEDED)
        rows = [
            (origin, {folded(k).rstrip("?:"): v for k, v in record.items()})
            for origin, record in records
        ]
    if not rows:
        raise DataError(f"{source}: has no rows with id, label and problem, as mlf audit writes")
    keys = {key for _, record in rows for key, value in record.items() if _text(value)}
    has_answers = any(CONFIRMED in record for _, record in rows)
    if not has_answers and (foreign := sorted(keys - _LISTED)):
        raise DataError(
            f"{source}: has the column {foreign[0]!r} and no {CONFIRMED!r}; "
            f"if it holds the answers, call it {CONFIRMED}"
        )
    answers = [_answer(record, origin) if has_answers else True for origin, record in rows]
    if set(answers) == {None}:
        raise DataError(
            f"{source}: no row is answered; put yes under {CONFIRMED!r} where the problem is real"
        )
    return [_correction(row[1], row[0]) for row, yes in zip(rows, answers, strict=True) if yes]


def _answer(record: dict[str, Any], origin: str) -> bool | None:
    cell = _text(record.get(CONFIRMED))
    if (answer := as_flag(cell)) is None and cell.casefold() not in MISSING:
        raise DataError(f"{origin}: {CONFIRMED} is {cell!r}, not yes, no or blank")
    return answer


def _correction(record: dict[str, Any], origin: str) -> Correction:
    id, label, problem, text = (_text(record.get(k)) for k in ("id", "label", "problem", "text"))
    problem = unicodedata.normalize("NFKC", problem).casefold().rstrip(".")
    if not id or not label or problem not in ("missing", "wrong"):
        raise DataError(f"{origin}: needs an id, a label, and the problem missing or wrong")
    return Correction(id, label, "missing" if problem == "missing" else "wrong", text, origin)


def _text(value: Any) -> str:
    return "" if value is None else str(value).strip()
