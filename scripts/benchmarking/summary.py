"""The saved measurements as a page of tables."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from statistics import median

from benchmarking.parts import GROWTH, LANGUAGES, MEANING, MILLIONS, MULAN, TEXT
from benchmarking.plot import plot
from benchmarking.ratios import ratio, ratios_table
from benchmarking.results import Means, Results, Row
from mlf.io.writers.tables import Cell, Number, Percent, Table, mark_best, render

_CORPORA = (*TEXT, *LANGUAGES, *MULAN, "finna")
_PEERS = {
    "mlf": "mlf",
    "scikit-learn": "scikit-learn, tuned",
    "characters": "scikit-learn, character n-grams",
    "napkinxc": "napkinXC",
    "libmultilabel-thresholding": "LibMultiLabel, thresholding",
    "libmultilabel-1vsrest": "LibMultiLabel, one-vs-rest",
}
_OTHERS = {tool: name for tool, name in _PEERS.items() if tool != "mlf"}
_EFFORTS = {f"mlf-{level}": f"mlf, {level}" for level in ("fast", "high", "max")}
_TRANSFORMER = {"transformer": "RoBERTa-base, fine-tuned"}
_VARIANTS = {
    "mlf": "mlf",
    "baseline": "mlf's previous release",
    "mlf-no-names": "without the labels' names",
    "mlf-vocabulary": "with the vocabulary",
    "mlf-vocabulary-high": "with the vocabulary, at high",
}
_RANKERS = {
    "mlf": "mlf",
    "mlf-vocabulary": "mlf with the vocabulary",
    "mlf-skos": "mlf with it as SKOS",
    "mlf-vocabulary-high": "mlf with the vocabulary, at high",
    "baseline": "mlf's previous release, with it",
    "napkinxc": "napkinXC",
    "annif-bonsai": "Annif, Omikuji Bonsai",
    "annif-parabel": "Annif, Omikuji Parabel",
    "annif-mllm": "Annif, MLLM",
    "annif-bonsai-ensemble": "Annif, Bonsai and MLLM",
    "annif-parabel-ensemble": "Annif, Parabel and MLLM",
}
# A figure's heading, kind and digits.
_COLUMNS = {
    "micro": ("Micro", Percent, 1),
    "macro": ("Macro", Percent, 1),
    "labeling": ("Labeling", Percent, 1),
    "lexglue_micro": ("Micro", Percent, 1),
    "lexglue_macro": ("Macro", Percent, 1),
    "valueeval": ("F1", Percent, 1),
    "requests": ("Requests", Number, 0),
    "failed": ("Failed", Number, 0),
    "mixed": ("Not one model's answer", Number, 0),
    "versions": ("Models seen", Number, 0),
    "f1@5": ("F1@5", Percent, 1),
    "ndcg@5": ("nDCG@5", Percent, 1),
    "ndcg@20": ("nDCG@20", Percent, 1),
    "calibration_error": ("Calibration error", Percent, 1),
    "removed_recall": ("Their occurrences in the top 20, percent", Percent, 1),
    "seconds": ("Seconds", Number, 1),
    "times_mlf": ("× mlf's", Number, 2),
    "cpu_seconds": ("CPU seconds", Number, 0),
    "peak_mb": ("Peak MB", Number, 0),
    "model_mb": ("Model MB", Number, 1),
    "documents_a_second": ("Documents a second", Number, 0),
    "first_record_seconds": ("Seconds to the first", Number, 2),
    "scheduler_seconds": ("The scheduler's", Number, 0),
    "worker_seconds": ("The worker's", Number, 0),
    "share_at_home": ("Percent not on the worker", Percent, 0),
    "seeds": ("Seeds", Number, 0),
}
_ANNIF_NOTE = (
    "tib-sid is scored on its dev split. Seconds are those of training and of giving the top 20. "
    "Annif has the same vocabulary and a Snowball analyzer, whose sentence splitter is untrained. "
    "A thirtieth of its training documents, 1,000 at most, only tune the ensemble's weight, and "
    "MLLM learns from 3,000. An ensemble has the sum of its parts' times, and their higher peak."
)


def write_summary(results: Results, folder: Path) -> str:
    means = results.means()
    tables = [*_tables(means), ratios_table(means), _runs_table(results.rows)]
    report = "# Benchmark\n\nBy `scripts/benchmark.py`. Times are compared only within a run, "
    report += "and the last table says when each run was made. A row marked † is kept from an "
    report += "earlier run, of the commit that this table gives.\n\n"
    report += "\n".join(render(table, "markdown") for table in tables if table.rows)
    if plotted := [corpus for corpus in _CORPORA if (corpus, "mlf") in means]:
        plot(means, plotted, _PEERS, folder / "benchmark.png")
        report += "\n![F1 against seconds](benchmark.png)\n"
    if plotted := [corpus for corpus in MEANING if (corpus, "mlf-fast") in means]:
        plot(means, plotted, _EFFORTS | _TRANSFORMER | _OTHERS, folder / "effort.png")
        report += "\n![F1 against seconds, by effort](effort.png)\n"
    (folder / "benchmark.md").write_text(report, encoding="utf-8")
    return report


def _tables(means: Means) -> Iterator[Table]:
    last = max((row["run"] for row in means.values()), default=0)

    def table(
        title: str, corpora: Sequence[str], tools: Mapping[str, str], figures: str, best: int = 0
    ) -> Table:
        """The highest of each corpus is marked in the first `best` figures."""
        keys, rows = figures.split(), []
        for corpus in corpora:
            own = [
                [
                    corpus,
                    name + " †" * (means[corpus, tool]["run"] < last),
                    *_cells(means, corpus, tool, keys),
                ]
                for tool, name in tools.items()
                if (corpus, tool) in means
            ]
            rows += mark_best(own, range(2, 2 + best))
        return Table(["Corpus", "Tool", *(_COLUMNS[key][0] for key in keys)], rows, title=title)

    figures = "micro macro labeling seconds times_mlf peak_mb"
    peers = table("F1 in percent on the test splits", _CORPORA, _PEERS, figures, best=3)
    yield replace(peers, notes=list(_losses(means, _CORPORA, "mlf")))

    figures, tools = "micro macro labeling seconds peak_mb model_mb seeds", _EFFORTS | _TRANSFORMER
    efforts = table("The three efforts", MEANING, tools | _OTHERS, figures, best=3)
    yield replace(efforts, notes=[*_gains(means), *_losses(means, MEANING, "mlf-fast")])
    title = "With no label as a label, as LexGLUE counts"
    yield table(title, ["unfair-tos"], tools, "lexglue_micro lexglue_macro seeds", best=2)
    title = "The F1 of macro precision and macro recall, as ValueEval counts"
    yield table(title, ["valueeval"], tools, "valueeval seeds", best=1)

    indexed, ours = ("makupalat", "tib-sid"), dict(list(_RANKERS.items())[:5])
    figures = "f1@5 ndcg@5 ndcg@20 seconds times_mlf cpu_seconds peak_mb model_mb"
    title = "Subject indexing: means over documents, in percent"
    yield replace(table(title, indexed, _RANKERS, figures, best=3), notes=[_ANNIF_NOTE])
    figures = "micro macro labeling documents_a_second first_record_seconds"
    yield table("Subject indexing: F1 by mlf's own rule, and predict", indexed, ours, figures)
    tools = {"mlf-fewer-labels": ours["mlf-vocabulary"]}
    yield table("A tenth of the labels taken out of training", indexed, tools, "removed_recall")

    figures = "micro macro labeling calibration_error seconds times_mlf peak_mb model_mb seeds"
    yield table("mlf alone", (*_CORPORA, "nlupp-banking", "ohsumed"), _VARIANTS, figures)
    alone, figures = {"mlf": "mlf"}, "seconds cpu_seconds peak_mb"
    title = "Training on synthetic corpora: documents, labels, words, and labels a document"
    yield table(title, (*GROWTH, *MILLIONS), alone, f"{figures} model_mb")
    tools = {"mlf-cluster": "mlf, on 25,000 documents", "mlf-high-cluster": _EFFORTS["mlf-high"]}
    shares = "micro cpu_seconds scheduler_seconds worker_seconds share_at_home"
    yield table("On a Dask cluster of one worker", ("tib-sid", "unfair-tos"), tools, shares)
    yield table("The F-score paper's table", ["reproduce-table2"], alone, figures)
    title, figures = "16 clients during 20 retrains", "requests failed mixed versions"
    yield table(title, ["serve while retraining"], alone, figures)


def _gains(means: Means) -> Iterator[str]:
    for (better, worse), average in product(
        (("high", "fast"), ("max", "high")), ("micro", "macro")
    ):
        pairs = ((means.get((x, f"mlf-{better}")), means.get((x, f"mlf-{worse}"))) for x in MEANING)
        if gains := [100 * (new[average] - old[average]) for new, old in pairs if new and old]:
            yield (
                f"{better} over {worse}, in {average} F1 on {len(gains)} corpora: a median of "
                f"{median(gains):+.1f}, and at least {min(gains):+.1f}."
            )


def _cells(means: Means, corpus: str, tool: str, keys: Sequence[str]) -> Iterator[Cell]:
    row = means[corpus, tool] | {"times_mlf": ratio(means, (corpus, tool), (corpus, "mlf"))}
    for key in keys:
        _, kind, digits = _COLUMNS[key]
        yield None if row.get(key) is None else kind(row[key], digits=digits)


def _losses(means: Means, corpora: Sequence[str], ours: str) -> Iterator[str]:
    for corpus in corpora:
        tools = {tool: means[corpus, tool] for tool in (ours, *_OTHERS) if (corpus, tool) in means}
        for average in ("micro", "macro", "labeling") if ours in tools else ():
            best = max(tools, key=lambda tool: tools[tool][average])
            if best != ours:
                yield f"mlf's default loses {average} F1 on {corpus} to {_PEERS[best]}."


def _runs_table(rows: Sequence[Row]) -> Table:
    """A run has several lines if the code changed during it, or if it had a baseline."""
    tools = defaultdict(dict)
    for row in rows:
        tools[row["run"], row["date"], row["commit"], row["machine"]][row["tool"]] = None
    body: list[list[Cell]] = [[*key, ", ".join(tools[key])] for key in sorted(tools)]
    return Table(["Run", "Date", "Commit", "Machine", "Tools"], body, title="Runs")
