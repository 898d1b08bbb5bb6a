"""Rows above a table's first document that are no documents: questions, choices and units."""

import re
from collections.abc import Iterable, Sequence
from itertools import accumulate, zip_longest

from mlf.io.columns import Columns, folded
from mlf.io.header import OPEN_ENDED, Row, above_values, heads_labels, is_word
from mlf.io.settings import Settings

# Qualtrics' own columns that hold 0 or 1, and are no labels.
QUALTRICS_FLAGS = ("Finished", "Status")

_UNIT = re.compile(r"-|\([^()]{1,20}\)|\[[^\[\]'\",]{1,20}\]")
_QUESTION_CODE = re.compile(r"[QqVv]\d")
_IMPORT_ID = re.compile(r"""\{["']ImportId["']""")
# Qualtrics repeats these in its second row. Its legacy export has them below V1, V2 and so on.
_QUALTRICS_NAMES = {"startdate", "enddate", "responseid", "recordeddate"}
# What SurveyMonkey writes below a question that has a single column.
_ONE_ANSWER = {"", "response", OPEN_ENDED}
_MIN_ROWS = 5


def count_subheaders(name: str, header: Row | None, rows: Sequence[Row], settings: Settings) -> int:
    """Return how many of the `rows` below the header, or of the first ones, to skip."""
    if (given := settings.options.skip_rows) is not None:
        return given
    if not rows or not settings.holds_documents:
        return 0
    first, below = rows[0], rows[1:]
    filled = [cell.strip() for cell in first.cells if cell.strip()]
    if not header:
        is_title = len(filled) == 1 < len(first.cells) - 1 and first.cells[0].strip()
        return doubt_row(f"{name}:{first.line}", filled[0], settings) if is_title else 0
    for count, row in enumerate(rows[:2], 1):
        if any(map(_IMPORT_ID.match, row.cells)):
            return count
    if _is_survey_monkey(header, first) or (len(filled) > 1 and all(map(_UNIT.fullmatch, filled))):
        return 1
    if settings.is_heading:
        return 0
    pairs = zip(map(folded, header.cells), map(folded, first.cells), strict=False)
    if any(x in _QUALTRICS_NAMES and re.fullmatch(rf"{x}|v\d+", name) for name, x in pairs):
        return 1
    if len(below) >= _MIN_ROWS and _is_unlike(header, first, below):
        return doubt_row(f"{name}:{first.line}", ", ".join(filled), settings)
    return 0


def doubt_row(origin: str, content: str, settings: Settings) -> int:
    """Return how many rows to skip where the first looks like a heading: as training did, or 1."""
    if (count := settings.trained.given.get("skip_rows")) is None:
        readings = {
            "--skip-rows 1": "if it is a title or part of the header",
            "--skip-rows 0": "if it is a document",
        }
        settings.doubt(origin, f"{content[:60]!r} is unlike the rows below it", readings)
    return 1 if count is None else int(count)


def with_subheader(columns: Columns, header: Row, subheader: Row) -> Columns:
    """Name the columns by both rows of a header.

    Qualtrics has the questions below its names. SurveyMonkey has a question above its first
    choice, and "Other (please specify)" is no choice but a text.
    """
    if not _is_survey_monkey(header, subheader):
        return Columns(columns.names, columns.origin, subheader.cells)
    upper = [cell.strip() for cell in header.cells] + [""] * len(subheader.cells)
    questions: Iterable[str] = accumulate(upper, lambda left, cell: cell or left)
    rows = list(zip(columns.names, subheader.cells, questions, strict=False))
    names = [name if folded(choice) in _ONE_ANSWER else choice.strip() for name, choice, _ in rows]
    groups = ["" if "specify" in choice else question for _, choice, question in rows]
    return Columns(names, columns.origin, groups)


def _is_survey_monkey(header: Row, row: Row) -> bool:
    """Return whether a row has choices or "Response" below questions, and nothing below the id."""
    if row.cells[0].strip() or not header.cells[0].strip():
        return False
    cells = set(map(folded, row.cells))
    pairs = zip_longest(header.cells, row.cells, fillvalue="")
    n_choices = sum(not above.strip() and is_word(cell) for above, cell in pairs)
    return OPEN_ENDED in cells or n_choices > 1


def _is_unlike(header: Row, row: Row, below: Sequence[Row]) -> bool:
    """Return whether a row has words above every column of values, or may hold the questions."""
    if any(a == b for x in below for a, b in zip(row.cells, x.cells, strict=True) if a.strip()):
        return False
    cells = list(filter(None, above_values(row, below)))
    if len(cells) > 1 or not all(map(is_word, cells)):
        return all(map(is_word, cells))
    asking = [any(x.rstrip().endswith("?") for x in other.cells) for other in (row, *below)]
    asks_alone = asking[0] and sum(asking) <= 1 + len(below) / 20
    has_questions = asks_alone or any(map(_QUESTION_CODE.match, header.cells))
    if not cells:
        return has_questions and heads_labels(row, below)
    # One odd cell may be an id such as T-1, or an answer such as "Prefer not to say".
    return not re.search(r"\d", cells[0]) and (has_questions or heads_labels(row, below))
