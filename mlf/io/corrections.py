"""A person's corrections: an answered audit, a table of ids and labels, or a coded table."""

import unicodedata
from itertools import compress
from typing import Any, Literal, NamedTuple

from mlf.data.corpus import Corpus
from mlf.errors import DataError
from mlf.io.columns import folded
from mlf.io.corpus import load_corpus
from mlf.io.flags import MISSING, as_flag
from mlf.io.loader import Loader
from mlf.io.options import ReadOptions
from mlf.io.settings import Settings
from mlf.io.sources import read_table, single_source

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


def read_corrections(source: str, options: ReadOptions) -> list[Correction] | Corpus:
    """Return an audit's confirmed rows, or else the documents whose labels are to be replaced.

    `options` are those of the training files. An audit without a column of answers counts whole.
    """
    plain = ReadOptions(encoding=options.encoding)
    settings = Settings(plain, "labels", is_heading=_NEEDED.__contains__)
    with single_source(source, settings) as found:
        table = read_table(found, settings)
    names = [folded(name).rstrip("?:") for name in table.header or ()] if table else []
    # With a column misnamed, an audit's single labels must not replace whole label sets.
    marks = {*names, *(_text(cell).casefold() for cell in (table.sample[0][1] if table else ()))}
    if table and not ("label" in names and marks & {"problem", CONFIRMED, "missing", "wrong"}):
        return load_corpus(
            Loader(Settings(options, "labels")), [source], is_training=False
        ).tagged()
    if not table or not _NEEDED.issubset(names):
        raise DataError(
            f"{source}: has no rows with id, label and problem columns; keep the columns that mlf "
            "audit wrote"
        )
    rows = [(f"{table.origin}:{n}", dict(zip(names, row, strict=False))) for n, row in table.rows]
    keys = {key for _, record in rows for key, value in record.items() if _text(value)}
    has_answers = CONFIRMED in names
    if not has_answers and (foreign := sorted(keys - _LISTED)):
        raise DataError(
            f"{source}: has the column {foreign[0]!r} and no {CONFIRMED!r} column; if that column "
            f"holds your yes or no answers, rename it to {CONFIRMED}"
        )
    answers = [_answer(record, origin) if has_answers else True for origin, record in rows]
    if set(answers) == {None}:
        raise DataError(
            f"{source}: no row is answered; write yes in the column {CONFIRMED!r} for each problem "
            "that you agree with"
        )
    return [_correction(record, origin) for origin, record in compress(rows, answers)]


def _answer(record: dict[str, Any], origin: str) -> bool | None:
    cell = _text(record.get(CONFIRMED))
    if (answer := as_flag(cell)) is None and cell.casefold() not in MISSING:
        raise DataError(f"{origin}: {CONFIRMED} is {cell!r}, not yes, no or blank")
    return answer


def _correction(record: dict[str, Any], origin: str) -> Correction:
    id, label, problem, text = (_text(record.get(k)) for k in ("id", "label", "problem", "text"))
    problem = unicodedata.normalize("NFKC", problem).casefold().rstrip(".")
    if not id or not label or problem not in ("missing", "wrong"):
        raise DataError(
            f"{origin}: the row needs an id, a label, and either 'missing' or 'wrong' as its "
            "problem"
        )
    return Correction(id, label, "missing" if problem == "missing" else "wrong", text, origin)


def _text(value: Any) -> str:
    return "" if value is None else str(value).strip()
