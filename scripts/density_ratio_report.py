"""The tables and plots of density_ratio_study.py, from its JSON files."""

import json
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from statistics import fmean
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mlf.io.writers.tables import Cell, Percent, Table, mark_best, render
from mlf.workflows.compare.tables import SIGNIFICANCE, scores_table, tests_table

STEPS = {None: "adaptive step (default)", 0.3: "step 0.3", 1: "step 1 (the paper)"}

Records = list[dict[str, Any]]

_SHOWN = ("micro_f1", "macro_f1", "labeling_f1", "macro_precision", "macro_recall")
_STYLES = (("#0072b2", "-"), ("#d55e00", "--"), ("#333333", ":"))


def draw(folder: Path, convergence_alpha: float) -> None:
    parts = {path.stem: json.loads(path.read_bytes()) for path in folder.glob("*.json")}
    page = ["# The density-ratio study\n\nBy `scripts/density_ratio_study.py`, with one seed.\n"]
    tables = []
    if test := parts.get("test"):
        tables += [_macro_table(test, "Macro F1 in percent on the test splits")]
        tables += [_chosen_table(test, "What tuning chose on the whole training splits")]
    if folds := parts.get("cross-validation"):
        tables += [_macro_table(folds, "Macro F1 in percent, cross-validated on training splits")]
        tables += [_chosen_table(folds, "What tuning chose in each outer fold")]
    page += [render(table, "markdown") for table in tables]
    if sweep := parts.get("alphas"):
        _plot_alphas(sweep).savefig(folder / "alpha.png")
        _plot_rounds(sweep, convergence_alpha).savefig(folder / "convergence.png")
        page += ["![Precision and recall against α](alpha.png)\n"]
        page += ["![Labels that have converged, by round](convergence.png)\n"]
    if test:
        bands = {key for record in test for key in record if "_band_" in key}
        keys = [*_SHOWN, *sorted(bands, key=lambda key: (len(key), key))]
        tables = [scores_table(test, keys), tests_table(test)]
        page += ["## The test splits in full\n", *(render(table, "markdown") for table in tables)]
    (folder / "README.md").write_text("\n".join(page), encoding="utf-8")


def _macro_table(records: Records, title: str) -> Table:
    methods = _distinct(records, "method")
    rows: list[list[Cell]] = []
    for corpus in _distinct(records, "corpus"):
        cells = [
            Percent(x["macro_f1"], mark="†" * _differs(x)) for x in _where(records, corpus=corpus)
        ]
        rows.append([corpus, *_best_marked(cells)])
    means = [fmean(x["macro_f1"] for x in _where(records, method=method)) for method in methods]
    seconds = [round(sum(x["seconds"] for x in _where(records, method=m))) for m in methods]
    rows += [["Mean", *_best_marked(list(map(Percent, means)))], ["CPU seconds", *seconds]]
    notes = [
        f"† differs from lrm-l at p < {SIGNIFICANCE}, after Holm's correction. "
        "CPU seconds are summed over one fit on each corpus, tuning included."
    ]
    return Table(["Corpus", *methods], rows, title=title, notes=notes)


def _chosen_table(records: Records, title: str) -> Table:
    def chosen(record: dict[str, Any], key: str) -> str:
        return ", ".join(f"{fit[key]:g}" for fit in record["chosen"])

    pairs = zip(*(_where(records, method=x) for x in ("lrm-l", "density-ratio")), strict=True)
    rows = [[a["corpus"], chosen(a, "C"), chosen(b, "C"), chosen(b, "alpha")] for a, b in pairs]
    return Table(["Corpus", "C of lrm-l", "C of density-ratio", "α"], rows, title=title)


def _plot_alphas(records: Records) -> Figure:
    figure = Figure(figsize=(11, 5.5), layout="constrained")
    figure.suptitle("Macro averages on the test splits at lrm-l's C; α = 1 is lrm-l")
    for axes, of_corpus in _panels(figure, _where(records, step=None), "α", "percent"):
        for name, (colour, line) in zip(("precision", "recall", "F1"), _STYLES, strict=True):
            values = [100 * x[f"macro_{name.lower()}"] for x in of_corpus]
            axes.plot(
                [x["alpha"] for x in of_corpus], values, line, marker=".", c=colour, label=name
            )
    return figure


def _plot_rounds(records: Records, alpha: float) -> Figure:
    figure = Figure(figsize=(11, 5.5), layout="constrained")
    figure.suptitle(f"Labels that have converged, at α = {alpha} and lrm-l's C")
    for axes, of_corpus in _panels(
        figure, _where(records, alpha=alpha), "round", "percent of labels"
    ):
        for (step, name), (colour, line) in zip(STEPS.items(), _STYLES, strict=True):
            (record,) = _where(of_corpus, step=step)
            counts = record["converged_in_round"]
            counts = counts + [0] * (record["max_rounds"] + 1 - len(counts))
            shares = [100 * count / record["labels"] for count in accumulate(counts)]
            axes.plot(shares, line, c=colour, label=name, drawstyle="steps-post")
        axes.set(ylim=(-3, 103), xticks=range(0, len(shares), 5))
    return figure


def _panels(figure: Figure, records: Records, x: str, y: str) -> Iterator[tuple[Axes, Records]]:
    """Yield a panel for each corpus, and then put the legend in one more."""
    names = _distinct(records, "corpus")
    rows = len(names) // 4 + 1
    for number, corpus in enumerate(names, start=1):
        axes = figure.add_subplot(rows, 4, number, title=corpus, xlabel=x, ylabel=y)
        axes.spines[["top", "right"]].set_visible(False)
        yield axes, _where(records, corpus=corpus)
    spare = figure.add_subplot(rows, 4, len(names) + 1)
    spare.legend(*axes.get_legend_handles_labels(), loc="center", frameon=False)
    spare.set_axis_off()


def _differs(record: dict[str, Any]) -> bool:
    return bool(record["p_values"]) and record["p_values"]["macro_f1"] < SIGNIFICANCE


def _best_marked(cells: list[Percent]) -> list[Cell]:
    return [cell for (cell,) in mark_best([[cell] for cell in cells], [0])]


def _where(records: Records, **wanted: object) -> Records:
    return [x for x in records if all(x[key] == value for key, value in wanted.items())]


def _distinct(records: Records, key: str) -> list[str]:
    return list(dict.fromkeys(record[key] for record in records))
