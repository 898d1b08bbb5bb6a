"""The report's plots, as coordinates for the page's inline SVG."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mlf.arrays import Floats, Ints
from mlf.io.writers.tables import Percent
from mlf.metrics import LabelMetrics, Reliability
from mlf.workflows.promises.promises import PromiseOutcome

# The plotting area, in the SVG's units. The origin is its top left corner.
WIDTH, HEIGHT = 280, 230

_CURVE_POINTS = 200
_MAX_DOTS = 1500
_MAX_NAMES_PER_DOT = 3
_PERCENT_TICKS = tuple((step / 4, str(25 * step)) for step in range(5))


class Dot(NamedTuple):
    x: float
    y: float
    radius: float
    tooltip: str


class Line(NamedTuple):
    points: str
    # The CSS class: "series", "second" or "third" for data, "guide" for an aid to the eye.
    style: str


@dataclass(frozen=True)
class Plot:
    """Every coordinate is a fraction of its axis; y runs up, in percent."""

    description: str
    x_title: str
    y_title: str
    lines: Sequence[Line]
    dots: Sequence[Dot] = ()
    # Faint dots that may overlap, behind the lines.
    cloud: Sequence[Dot] = ()
    x_ticks: Sequence[tuple[float, str]] = _PERCENT_TICKS
    y_ticks: Sequence[tuple[float, str]] = _PERCENT_TICKS


def across(x: float) -> str:
    return f"{x * WIDTH:.1f}"


def down(y: float) -> str:
    return f"{(1 - y) * HEIGHT:.1f}"


def frequency_plot(labels: Sequence[LabelMetrics], counts: Ints) -> Plot:
    """Plot each label's F1 by its training documents (K,), and the mean in each half decade."""
    decades = max(1, math.ceil(math.log10(counts.max(initial=1) or 1)))
    logs = np.log10(np.maximum(counts, 1))
    f1s = np.array([metrics.f1 for metrics in labels])
    bands = [np.floor(2 * logs) == band for band in np.unique(np.floor(2 * logs))]
    means = [(logs[band].mean() / decades, f1s[band].mean()) for band in bands]

    # Labels that would be drawn on one spot share a dot. Coarser spots keep the dots few.
    for spots in (200, 100, 50, 35):
        by_spot = defaultdict(list)
        for k, spot in enumerate(np.round(np.c_[logs / decades, f1s] * spots).tolist()):
            by_spot[tuple(spot)].append(k)
        if len(by_spot) <= _MAX_DOTS:
            break
    dots = []
    for together in by_spot.values():
        k, more = together[0], len(together) - _MAX_NAMES_PER_DOT
        names = ", ".join(labels[n].label for n in together[:_MAX_NAMES_PER_DOT])
        names += f" and {more} more" if more > 0 else ""
        tooltip = f"{names}: F1 {Percent(f1s[k])}, {counts[k]:,} in training"
        radius = min(7.0, (3.5 if len(labels) < 300 else 2.0) * len(together) ** 0.25)
        dots.append(Dot(logs[k] / decades, f1s[k], round(radius, 1), tooltip))
    return Plot(
        "Each label's F1 against its number of training documents. The table of labels has both.",
        "Training documents with the label",
        "F1, %",
        [_line(means, "series")],
        cloud=dots,
        x_ticks=[
            (n / decades, f"{10**n}" if n < 3 else f"{10 ** (n - 3)}k") for n in range(decades + 1)
        ],
    )


def precision_recall_plot(recalls: Floats, precisions: Floats, point: tuple[float, float]) -> Plot:
    """Plot the curve. `point` is the recall and precision of the model's decision rule."""
    # Even steps along the curve itself keep its steep parts.
    travelled = np.cumsum(np.abs(np.diff([recalls, precisions], prepend=0)).sum(axis=0))
    steps = np.linspace(travelled[0], travelled[-1], _CURVE_POINTS)
    drawn = np.unique(np.searchsorted(travelled, steps))
    curve = zip([0, *recalls[drawn]], [precisions[0], *precisions[drawn]], strict=True)
    decided = f"recall {Percent(point[0])}%, precision {Percent(point[1])}%"
    return Plot(
        f"Micro precision against recall. The model decides at {decided}.",
        "Recall, %",
        "Precision, %",
        [*map(_equal_f1, (0.2, 0.4, 0.6, 0.8)), _line(curve, "series")],
        [Dot(*point, 5, f"The model's decisions: {decided}")],
    )


def calibration_plot(bins: Reliability) -> Plot:
    dots = [
        Dot(
            stated,
            observed,
            round(2.5 + 5 * math.sqrt(size / bins.sizes.max()), 1),
            f"{size:,} scores, {Percent(stated)}% on average: {Percent(observed)}% were correct",
        )
        for stated, observed, size in zip(*bins, strict=True)
    ]
    return Plot(
        f"Predicted probability against the share of correct labels. The mean difference is "
        f"{Percent(bins.error)} points.",
        "Predicted probability, %",
        "Correct, %",
        [_line([(0, 0), (1, 1)], "guide"), _line([dot[:2] for dot in dots], "series")],
        dots,
    )


def promise_plot(curve: Sequence[PromiseOutcome]) -> Plot:
    """Plot what each promised precision, from 50% to 100%, gives."""
    accepting = [outcome for outcome in curve if outcome.precision is not None]
    precisions = [(2 * outcome.promised - 1, outcome.precision or 0) for outcome in accepting]
    recalls = [(2 * outcome.promised - 1, outcome.recall) for outcome in curve]
    unreviewed = [(2 * outcome.promised - 1, outcome.without_review) for outcome in curve]
    return Plot(
        "Precision, recall and documents without review, for each promised precision.",
        "Promised precision, %",
        "Percent",
        [
            _line([(0, 0.5), (1, 1)], "guide"),
            _line(precisions, "series"),
            _line(recalls, "second"),
            _line(unreviewed, "third"),
        ],
        [Dot(x, y, 3, f"Precision {Percent(y)}%") for x, y in precisions],
        x_ticks=[(step / 5, str(50 + 10 * step)) for step in range(6)],
    )


def _equal_f1(f1: float) -> Line:
    """F1 = 2PR / (P + R), so P = F1·R / (2R − F1)."""
    recalls = np.geomspace(f1 / (2 - f1), 1, 24)
    return _line(zip(recalls, f1 * recalls / (2 * recalls - f1), strict=True), "guide")


def _line(points: Iterable[Sequence[float]], style: str) -> Line:
    return Line(" ".join(f"{across(x)},{down(y)}" for x, y in points), style)
