"""The plots of a comparison: learning curves, sweeps, and the critical difference diagram."""

import io
from collections.abc import Callable, Sequence
from itertools import cycle
from typing import Any

import numpy as np

from mlf.metrics.by_name import is_a_share
from mlf.workflows.compare.ranks import ranks_by_method
from mlf.workflows.compare.tables import Record, column_heading

# A sweep over a wider range than this gets a logarithmic axis.
_MAX_LINEAR_RATIO = 20


def render_plot(draw: Callable[[Any], None], format: str) -> bytes:
    """Return the file of a figure that `draw` fills."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    # The same records give the same file, and a name with $ in it stays text.
    with rc_context({"svg.hashsalt": "mlf", "text.parse_math": False, "pdf.fonttype": 42}):
        draw(figure := Figure(layout="constrained"))
        undated = {"Date" if format == "svg" else "CreationDate": None, "Creator": None}
        figure.savefig(content := io.BytesIO(), format=format, metadata=undated)
    return content.getvalue()


def draw_learning_curves(figure: Any, records: Sequence[Record], keys: Sequence[str]) -> None:
    """Draw a line for each method over the training sizes. An external tool is a flat line."""
    points = [
        {**record, "line": record["method"], "x": record["train_documents"]} for record in records
    ]
    _draw_panels(figure, points, keys, "Training documents", "log")


def draw_sweep(figure: Any, records: Sequence[Record], keys: Sequence[str], option: str) -> None:
    """Draw a line for each sweep of this option alone, at the largest training size."""
    points = [
        {**record, "line": record["sweep"], "x": record[f"param_{option}"]}
        for record in {(r["corpus"], r["method"]): r for r in records}.values()
        if [key for key in record if key.startswith("param_")] == [f"param_{option}"]
    ]
    points = [point for point in points if isinstance(point["x"], int | float)]
    values = [point["x"] for point in points]
    is_wide = 0 < _MAX_LINEAR_RATIO * min(values) < max(values)
    _draw_panels(figure, points, keys, option, "log" if is_wide else "linear")


def _draw_panels(
    figure: Any, points: Sequence[Record], keys: Sequence[str], x_label: str, x_scale: str
) -> None:
    """Draw a panel for each corpus and metric. A band is one standard deviation over the seeds."""
    corpora = list(dict.fromkeys(point["corpus"] for point in points))
    lines = dict.fromkeys(point["line"] for point in points)
    figure.set_size_inches(max(6, 3.2 * len(corpora)), 0.7 + 2.4 * len(keys))
    legend = {}
    for (row, column), axes in np.ndenumerate(
        figure.subplots(len(keys), len(corpora), squeeze=False)
    ):
        key = keys[row]
        on_corpus = [point for point in points if point["corpus"] == corpora[column]]
        scale = 100 if is_a_share(key) else 1
        for line, colour, mark in zip(lines, cycle(range(10)), cycle("osD^vP*"), strict=False):
            on_line = [point for point in on_corpus if point["line"] == line and key in point]
            on_line.sort(key=lambda point: point["x"])
            xs = [point["x"] for point in on_line]
            means = scale * np.array([point[key] for point in on_line])
            if xs == [None]:
                legend[line] = axes.axhline(means[0], c=f"C{colour}", ls="--")
            elif on_line:
                spread = scale * np.array([(point["std"] or {}).get(key, 0) for point in on_line])
                (legend[line],) = axes.plot(xs, means, c=f"C{colour}", marker=mark, ms=4)
                axes.fill_between(xs, means - spread, means + spread, fc=f"C{colour}", alpha=0.15)
        ticks = sorted({point["x"] for point in on_corpus} - {None})
        axes.set(xscale=x_scale, title=corpora[column] if row == 0 else "")
        axes.set_xticks(ticks, [f"{x:,}" for x in ticks])
        axes.minorticks_off()
        axes.set_ylabel(column_heading(key) if column == 0 else "")
        axes.grid(alpha=0.3)
    figure.supxlabel(x_label, fontsize="medium")
    figure.legend(legend.values(), legend, loc="outside upper center", ncols=4, frameon=False)


def draw_ranks(figure: Any, records: Sequence[Record], keys: Sequence[str]) -> None:
    """Draw a critical difference diagram for each ranked metric among `keys`.

    A bar joins each largest group of methods whose mean ranks do not differ significantly.
    """
    if not (ranks := ranks_by_method(records)):
        return
    tests = {key: test for key, test in next(iter(ranks.values())).items() if key in keys}
    figure.set_size_inches(8, len(tests) * (1.1 + 0.3 * len(ranks)))
    panels = figure.subplots(len(tests), squeeze=False)[:, 0]
    for axes, (key, test) in zip(panels, tests.items(), strict=True):
        order = sorted(ranks, key=lambda method: ranks[method][key]["mean_rank"])
        means = np.array([ranks[method][key]["mean_rank"] for method in order])
        rows = np.arange(len(order)) + len(order) / 3
        axes.vlines(means, 0, rows, color="black", lw=0.8)
        axes.hlines(rows, 0.8, means, color="black", lw=0.8)
        # For each method, the worst one within the critical difference of it.
        ends = np.searchsorted(means, means + test["critical_difference"], "right") - 1
        starts = np.flatnonzero((ends > np.arange(len(ends))) & (np.diff(ends, prepend=-1) > 0))
        heights = (1 + np.arange(len(starts))) / 3
        axes.hlines(heights, means[starts] - 0.04, means[ends[starts]] + 0.04, color="black", lw=3)
        axes.set_yticks(rows, [f"{m} ({mean:.2f})" for m, mean in zip(order, means, strict=True)])
        axes.set(
            xlim=(0.8, len(order) + 0.2), ylim=(rows[-1] + 0.5, 0), xticks=range(1, len(order) + 1)
        )
        axes.tick_params(top=True, labeltop=True, bottom=False, labelbottom=False, left=False)
        axes.spines[["left", "right", "bottom"]].set_visible(False)
        axes.set_title(
            f"{column_heading(key)}: mean rank. CD = {test['critical_difference']:.2f}, "
            f"Friedman p = {test['friedman_p']:.2g}",
            fontsize="medium",
        )
