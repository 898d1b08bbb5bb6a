"""The estimated shares as a bar chart with error bars."""

from textwrap import fill
from typing import BinaryIO

import numpy as np

from mlf.errors import ConfigError
from mlf.io.writers.escape import escape_terminal
from mlf.workflows.result import Result

FORMATS = ("png", "svg", "pdf")

_MAX_GROUPS, _MAX_BARS = 10, 80


def draw_shares(result: Result, file: BinaryIO, format: str) -> None:
    """Draw the commonest labels, with a bar for each group."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    (table,) = result.tables("table")
    groups = list(dict.fromkeys(row["group"] for row in result))
    if len(groups) > _MAX_GROUPS:
        raise ConfigError(
            f"a chart holds at most {_MAX_GROUPS} groups, and --by gives {len(groups):,}; "
            "write a table instead, such as --out counts.xlsx"
        )
    captions = [str(row[0]) for row in table.rows[:: len(groups)]]
    shown, notes = (
        captions[: min(len(captions), _MAX_BARS // max(2, len(groups)))],
        [*table.notes[:1]],
    )
    notes.append("The error bars are 95% confidence intervals.")
    if len(shown) < len(captions):
        notes.append(f"These are the {len(shown)} most common of {len(captions):,} labels.")
    # (labels, groups, 3)
    values = 100 * np.array([[row[key] for key in ("share", "low", "high")] for row in result])
    values = values.reshape(len(captions), len(groups), 3)[: len(shown)]

    with rc_context({"text.parse_math": False}):  # A name with $ in it stays text.
        figure = Figure((8, 1.6 + len(shown) * (0.2 + 0.14 * len(groups))), layout="constrained")
        axes, height, bars = figure.subplots(), 0.8 / len(groups), []
        for n, (share, low, high) in enumerate(values.transpose(1, 2, 0)):
            places = np.arange(len(shown)) - 0.4 + (n + 0.5) * height
            errors, lines = [share - low, high - share], {"lw": 0.9, "capsize": 2}
            bars.append(axes.barh(places, share, height, xerr=errors, error_kw=lines)[0])
        axes.set_yticks(range(len(shown)), list(map(_short, shown)))
        axes.set(xlabel="Share, %", xlim=(0, None), ylim=(len(shown) - 0.5, -0.5), axisbelow=True)
        axes.grid(axis="x", alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
        if groups != [None]:
            names, title = list(map(_short, groups)), _short(table.header[1])
            figure.legend(bars, names, title=title, loc="outside right upper", frameon=False)
        figure.supxlabel(fill(escape_terminal(" ".join(notes)), 110), fontsize="small")
        figure.savefig(file, format=format, dpi=150)


def _short(text: str) -> str:
    return fill(escape_terminal(text), 32, max_lines=2, placeholder="…")
