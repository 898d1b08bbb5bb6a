"""Tables of results, rendered for a terminal or as CSV, HTML, Markdown or LaTeX."""

import html
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Integral, Real
from typing import TypeAlias

from mlf.io.writers.escape import (
    display_width,
    escape_latex,
    escape_markdown,
    escape_terminal,
)
from mlf.io.writers.rows import csv_line


@dataclass(frozen=True)
class Number:
    """A number, with `spread` shown after "±" and `mark` (such as "†") after that.

    `signed` writes "+" before a gain. `best` is bold, or starred in a terminal.
    """

    value: float
    _: KW_ONLY
    digits: int = 2
    signed: bool = False
    spread: float | None = None
    mark: str = ""
    best: bool = False

    def __str__(self) -> str:
        if math.isnan(self.value):
            return ""
        scale = 100 if isinstance(self, Percent) else 1
        text = f"{self.value * scale:{'+' if self.signed else ''}z.{self.digits}f}"
        if self.spread is not None:
            text += f" ± {self.spread * scale:.{self.digits}f}"
        return text + self.mark


@dataclass(frozen=True)
class Percent(Number):
    """A fraction, shown in percent: 0.8634 as 86.3."""

    _: KW_ONLY
    digits: int = 1


# None is an empty cell. A bare float is a `Number`.
Cell: TypeAlias = str | int | float | Number | None


@dataclass(frozen=True)
class Table:
    """Columns that hold a number are aligned right. CSV has no room for the title and notes."""

    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    _: KW_ONLY
    title: str = ""
    notes: Sequence[str] = ()
    # What a LaTeX document refers to it by, if not by its title.
    label: str = ""


def render(table: Table, format: str, *, on_terminal: bool = False) -> str:
    """Return the table as "table", "csv", "html", "markdown" or "latex" text.

    Control codes are spelt out, except in CSV that is not for a terminal: a program reads that.
    """
    if format != "csv":
        return _RENDERERS[format](table)
    rows = (table.header, *table.rows)
    return "".join(csv_line(map(_text, row), on_terminal=on_terminal) for row in rows)


def mark_best(rows: Sequence[Sequence[Cell]], columns: Sequence[int]) -> list[list[Cell]]:
    """Copy `rows`, marking in each of `columns` the numbers that are highest as printed."""
    marked = [list(row) for row in rows]
    for column in columns:
        numbers = [
            (row, cell, float(str(replace(cell, spread=None, mark=""))))
            for row in marked
            if isinstance(cell := row[column], Number) and not math.isnan(cell.value)
        ]
        highest = max((printed for _, _, printed in numbers), default=None)
        for row, cell, printed in numbers:
            row[column] = replace(cell, best=printed == highest)
    return marked


def _terminal(table: Table) -> str:
    # In a column with a star, the other cells get a space in its place.
    padding = [" " if any(map(_is_best, column)) else "" for column in _columns(table)]

    def write(cell: Cell, column: int) -> str:
        return escape_terminal(_text(cell)) + ("*" if _is_best(cell) else padding[column])

    header, *rows = _aligned(table, write)
    rule = ["-" * display_width(cell) for cell in header]
    lines = ["  ".join(row).rstrip() for row in (header, rule, *rows)]
    notes = ["* marks the best value.", *table.notes] if any(padding) else table.notes
    return _paragraphs([escape_terminal(table.title)], lines, [*map(escape_terminal, notes)])


def _markdown(table: Table) -> str:
    def write(cell: Cell, column: int) -> str:
        text = escape_markdown(_text(cell))
        return f"**{text}**" if _is_best(cell) else text

    header, *rows = _aligned(table, write, min_width=3)
    rule = [
        "-" * (display_width(cell) - 1) + (":" if numeric else "-")
        for cell, numeric in zip(header, _numeric(table), strict=True)
    ]
    return _paragraphs(
        [table.title and f"**{escape_markdown(table.title)}**"],
        [f"| {' | '.join(row)} |" for row in (header, rule, *rows)],
        *([escape_markdown(note)] for note in table.notes),
    )


def _latex(table: Table) -> str:
    def write(cell: Cell, column: int) -> str:
        text = _text(cell)
        text = escape_latex(text if isinstance(cell, str) else text.replace("-", "−", 1))
        return rf"\textbf{{{text}}}" if _is_best(cell) else text

    header, *rows = (" & ".join(row) + r" \\" for row in _aligned(table, write))
    alignment = "".join("r" if numeric else "l" for numeric in _numeric(table))
    lines = [
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        header,
        r"\midrule",
        *rows,
        r"\bottomrule",
        r"\end{tabular}",
    ]
    if table.title or table.notes:
        label = "-".join(re.findall("[a-z0-9]+", (table.label or table.title).lower()))
        caption = [rf"\caption{{{escape_latex(table.title)}}}", rf"\label{{tab:{label}}}"]
        caption = caption if table.title else []
        facts = filter(None, map(_without_flags, table.notes))
        notes = [rf"\par\smallskip{{\footnotesize {escape_latex(fact)}}}" for fact in facts]
        lines = [r"\begin{table}", r"\centering", *caption, *lines, *notes, r"\end{table}"]
    return _paragraphs([r"% Needs \usepackage{booktabs}", *lines])


def _without_flags(note: str) -> str:
    """Drop the clauses that name a flag, which mean nothing to the reader of a paper."""
    clauses = re.split(r"(?<=[.;]) ", note)
    text = " ".join(clause for clause in clauses if not re.search(r"(^|\s)--[a-z]", clause))
    return re.sub(";$", ".", text)


def _html(table: Table) -> str:
    def row(tag: str, cells: Sequence[Cell]) -> str:
        texts = (html.escape(_text(cell)) + ("*" if _is_best(cell) else "") for cell in cells)
        return "<tr>" + "".join(f"<{tag}>{text}</{tag}>" for text in texts) + "</tr>"

    rows = row("th", table.header) + "".join(row("td", cells) for cells in table.rows)
    notes = "".join(f"<p>{html.escape(note)}</p>" for note in table.notes)
    # The classes keep a notebook from reading $...$ as a formula.
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'
        f"<table><caption>{html.escape(table.title)}</caption>{rows}</table>{notes}</div>"
    )


_RENDERERS = {"table": _terminal, "html": _html, "markdown": _markdown, "latex": _latex}


def _aligned(
    table: Table, write: Callable[[Cell, int], str], min_width: int = 1
) -> list[tuple[str, ...]]:
    """Return the header and the rows as text, each column padded to one width."""
    padded = []
    for n, (column, numeric) in enumerate(zip(_columns(table), _numeric(table), strict=True)):
        texts = [write(cell, n) for cell in column]
        width = max(min_width, *map(display_width, texts))
        gaps = [" " * (width - display_width(text)) for text in texts]
        padded.append(
            [gap + text if numeric else text + gap for gap, text in zip(gaps, texts, strict=True)]
        )
    return list(zip(*padded, strict=True))


def _columns(table: Table) -> list[tuple[Cell, ...]]:
    return list(zip(table.header, *table.rows, strict=True))


def _numeric(table: Table) -> list[bool]:
    return [any(not isinstance(cell, str | None) for cell in column) for column in _columns(table)]


def _text(cell: Cell) -> str:
    # NumPy's float32 is no `float`, but it is `Real`.
    if isinstance(cell, Real) and not isinstance(cell, Integral):
        return str(Number(float(cell)))
    return "" if cell is None else str(cell)


def _is_best(cell: Cell) -> bool:
    return isinstance(cell, Number) and cell.best


def _paragraphs(*paragraphs: Sequence[str]) -> str:
    return "\n\n".join("\n".join(lines) for lines in paragraphs if any(lines)) + "\n"
