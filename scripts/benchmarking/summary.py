"""The benchmark's measurements as tables and a plot."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import Any

from mlf.metrics import AVERAGES
from mlf.report.tables import Cell, Number, Percent, Table, mark_best, render

THRESHOLDING, ONE_VS_REST = "libmultilabel-thresholding", "libmultilabel-1vsrest"
TOOLS = {
    "mlf": "mlf",
    "scikit-learn": "scikit-learn",
    "napkinxc": "napkinXC",
    THRESHOLDING: "LibMultiLabel, thresholding",
    ONE_VS_REST: "LibMultiLabel, one-vs-rest",
}
HEADLINE = ("reuters", "goemotions", "jser-ja", "cooking")

Figures = dict[str, float]
ByCorpus = Mapping[str, Mapping[str, Figures]]


def write_summary(results: Mapping[str, Any], folder: Path) -> str:
    by_corpus = _by_corpus(results["rows"])
    works = _means(results["rows"], "work")
    ratios = Table(
        ["Work", "Measured", "Ratio"], list(_ratios(by_corpus, works)), title="Speed and size"
    )
    tables = [_f1_table(by_corpus), ratios, _stack_table(by_corpus)]
    report = f"# Benchmark\n\nOne run of `scripts/benchmark.py` on {results['machine']}.\n\n"
    report += "\n".join(render(table, "markdown") for table in tables if table.rows)
    if by_corpus:
        _plot(by_corpus, folder / "benchmark.png")
        report += "\n![F1 against seconds](benchmark.png)\n"
    (folder / "benchmark.md").write_text(report, encoding="utf-8")
    return report


def _by_corpus(rows: list[dict[str, Any]]) -> ByCorpus:
    names = dict.fromkeys(row["corpus"] for row in rows if "corpus" in row)
    return {name: _means([r for r in rows if r.get("corpus") == name], "tool") for name in names}


def _means(rows: list[dict[str, Any]], by: str) -> dict[str, Figures]:
    """Average the numbers of the rows that agree on the key `by`."""
    groups = defaultdict(list)
    for row in rows:
        if by in row:
            groups[row[by]].append(row)
    return {
        name: {
            key: fmean(row[key] for row in own)
            for key, value in own[0].items()
            if isinstance(value, int | float)
        }
        for name, own in groups.items()
    }


def _f1_table(by_corpus: ByCorpus) -> Table:
    body, losses = [], []
    for corpus, tools in by_corpus.items():
        compared = {TOOLS[tool]: figures for tool, figures in tools.items() if tool in TOOLS}
        rows: list[list[Cell]] = [
            [
                corpus,
                tool,
                *(Percent(f[a]) for a in AVERAGES),
                Number(f["seconds"], digits=1),
                round(f["peak_mb"]),
            ]
            for tool, f in compared.items()
        ]
        body += mark_best(rows, (2, 3, 4))
        for average in AVERAGES if "mlf" in compared else ():
            best = max(compared, key=lambda tool: compared[tool][average])
            if best != "mlf":
                losses.append(f"mlf loses {average} F1 on {corpus} to {best}.")
    header = ["Corpus", "Tool", "Micro", "Macro", "Labeling", "Seconds", "Peak MB"]
    return Table(header, body, title="F1 in percent on the test splits", notes=losses)


def _stack_table(by_corpus: ByCorpus) -> Table:
    rows: list[list[Cell]] = [
        [
            corpus + ", with the encoder, aimed at micro" * (tool != "mlf"),
            *(Percent(figures[average], digits=2) for average in AVERAGES),
            Percent(figures["calibration_error"]),
            *(Number(figures[key], digits=1) for key in ("seconds", "model_mb")),
        ]
        for corpus, tools in by_corpus.items()
        for tool, figures in tools.items()
        if tool.startswith("mlf")
    ]
    header = ["Corpus", "Micro", "Macro", "Labeling", "Calibration error", "Seconds", "Model MB"]
    return Table(header, rows, title="mlf alone")


def _ratios(by_corpus: ByCorpus, works: Mapping[str, Any]) -> Iterator[list[Cell]]:
    def row(work: str, above: float, below: float, unit: str = "s") -> list[Cell]:
        return [work, f"{above:.4g} {unit} / {below:.4g} {unit}", above / below]

    speedups = []
    for corpus in HEADLINE:
        if THRESHOLDING in (tools := by_corpus.get(corpus, {})):
            seconds = tools[THRESHOLDING]["seconds"], tools["mlf"]["seconds"]
            speedups.append(seconds[0] / seconds[1])
            yield row(f"{corpus}: LibMultiLabel's thresholding / mlf", *seconds)
    if speedups:
        yield ["Their geometric mean", None, geometric_mean(speedups)]
    if (table := works.get("reproduce-table2")) and THRESHOLDING in by_corpus.get("reuters", {}):
        peer = by_corpus["reuters"][THRESHOLDING]["seconds"]
        yield row(
            "reproduce-table2 / LibMultiLabel's thresholding on reuters", table["seconds"], peer
        )
        yield ["reproduce-table2: peak memory", f"{table['peak_mb']:.0f} MB", None]
    if finna := by_corpus.get("finna"):
        ours, tenth = finna["mlf"], works["a tenth of finna"]
        for tool in (ONE_VS_REST, "napkinxc"):
            yield row(f"finna: mlf / {TOOLS[tool]}", ours["seconds"], finna[tool]["seconds"])
        yield row("finna: all / a tenth, time", ours["seconds"], tenth["seconds"])
        yield row("finna: all / a tenth, memory", ours["peak_mb"], tenth["peak_mb"], "MB")
        yield row("finna: one core / all", works["finna on one core"]["seconds"], ours["seconds"])
    for key, work in (
        ("predict one", "predict one document: mlf / a saved scikit-learn pipeline"),
        ("predict many", "predict {documents:,.0f} documents: mlf / that pipeline"),
        ("help", "mlf --help / import click"),
    ):
        if key in works:
            yield row(work.format(**works[key]), works[key]["seconds"], works[key]["peer_seconds"])


def _plot(by_corpus: ByCorpus, path: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogLocator, NullFormatter

    figure = Figure(figsize=(11, 5.2), layout="constrained")
    marks, legend = dict(zip(TOOLS, "*s^oD", strict=True)), {}
    for n, (corpus, tools) in enumerate(by_corpus.items()):
        axes = figure.add_subplot(2, 4, n + 1, title=corpus, xscale="log")
        for colour, tool in enumerate(TOOLS):
            if figures := tools.get(tool):
                f1 = 100 * fmean(figures[average] for average in AVERAGES)
                style = {
                    "marker": marks[tool],
                    "c": f"C{colour}",
                    "s": 160 if tool == "mlf" else 45,
                }
                legend[TOOLS[tool]] = axes.scatter(figures["seconds"], f1, **style)
        axes.margins(0.15)
        axes.grid(alpha=0.3)
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter(NullFormatter())
    figure.supxlabel("Seconds from files to predictions")
    figure.supylabel("Mean of micro, macro and labeling F1")
    figure.legend(legend.values(), legend, loc="outside upper center", ncols=5, frameon=False)
    figure.savefig(path, dpi=90)
