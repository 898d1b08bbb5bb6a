"""Mean F1 against seconds, with a panel for each corpus."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from benchmarking.results import Means


def plot(means: Means, corpora: Sequence[str], tools: Mapping[str, str], path: Path) -> None:
    """A mark is hollow if its run is not that of mlf's."""
    figure, legend = Figure(figsize=(11, 5.2), layout="constrained"), {}
    for n, corpus in enumerate(corpora):
        axes = figure.add_subplot(2, 4, n + 1, title=corpus, xscale="log")
        for colour, (tool, mark) in enumerate(zip(tools, "*s^oD", strict=True)):
            if row := means.get((corpus, tool)):
                f1 = 100 * fmean(row[average] for average in ("micro", "macro", "labeling"))
                legend[tools[tool]] = axes.scatter(
                    row["seconds"],
                    f1,
                    s=160 if tool == "mlf" else 45,
                    marker=mark,
                    edgecolors=f"C{colour}",
                    c=f"C{colour}" if row["run"] == means[corpus, "mlf"]["run"] else "none",
                )
        axes.margins(0.15)
        low, high = axes.get_xlim()
        axes.set_xlim(low, max(high, 10 * low))  # Under a decade, the ticks crowd.
        axes.grid(alpha=0.3)
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter(NullFormatter())
    figure.supxlabel("Seconds from files to predictions (hollow: timed in another run than mlf)")
    figure.supylabel("Mean of micro, macro and labeling F1")
    figure.legend(legend.values(), legend, loc="outside upper center", ncols=5, frameon=False)
    figure.savefig(path, dpi=90)
