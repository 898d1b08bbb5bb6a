"""The gains from unlabelled documents, `suggest` and `audit`, with three seeds.

    python scripts/labelling_study.py DATA_FOLDER [--develop] [--only suggest|labelling]

With --develop it scores a part of each training split, so its results may be used for tuning.
"""

import json
import random
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean, median
from typing import Any

import corpora
import studies
from benchmarking import environments
from matplotlib.figure import Figure

import mlf
from mlf.data import Document
from mlf.io.writers.tables import Cell, Percent, Table
from mlf.training.suspects import suspects
from mlf.workflows.suggest.selection import most_informative

CORPORA = ("reuters", "goemotions", "ohsumed", "unfair-tos", "nlupp-banking")
# `suggest` is measured on these too.
FURTHER_CORPORA = ("duee", "kote", "cooking", "patents-ja", "wisesight", "jser-ja", "codiesp")
# Too small to divide, or held out.
_NOT_FOR_DEVELOPING = ("nlupp-banking", "codiesp", "wisesight", "jser-ja")
SEEDS = (0, 1, 2)
ROUND, GOAL, SIZES = 100, 400, (100, 200, 300, 400, 800)
_MAX_POOL, _MAX_UNLABELLED, _MAX_SCORED, _MAX_AUDITED = 8000, 3000, 3000, 5000
_CALIBRATED_SIZE, _CONFIDENT, _FLIPPED_SHARE = 150, 0.9, 0.05
_SCORED = f"The mean of micro and macro F1, on up to {_MAX_SCORED:,} test documents."
_DEALT = f"A corpus with under {SIZES[-1]} training documents is split again, two to one."

Documents = Sequence[Document]
Results = dict[str, float]


def pool_and_scored(name: str, data: Path, seed: int, develop: bool) -> tuple[Documents, Documents]:
    """A training split that is too small is pooled with the test split and split again."""
    train, test = corpora.splits(name, data)
    if develop or len(train) < SIZES[-1]:
        every = studies.shuffled(train if develop else train + test, seed)
        train, test = every[len(every) // 3 :], every[: len(every) // 3]
    return studies.shuffled(train, seed)[:_MAX_POOL], studies.shuffled(test, 0)[:_MAX_SCORED]


def f1_of(run: mlf.Run) -> float:
    return (run.metrics["micro_f1"] + run.metrics["macro_f1"]) / 2


def unlabelled(pool: Documents, scored: Documents, seed: int) -> Results:
    results = {}
    for way, n_unlabelled in (("without", 0), ("with", _MAX_UNLABELLED)):
        for size in (ROUND, _CALIBRATED_SIZE):
            rest = [replace(d, labels=None) for d in pool[size:][:n_unlabelled]]
            run = mlf.train([*pool[:size], *rest], test=scored, seed=seed, jobs=1)
            labels, scores = run.evaluation.ranked
            hits = run.evaluation.are_true(labels)[scores >= _CONFIDENT]
            counts = {f"hits {way}": hits.sum(), f"confident {way}": len(hits)}
            results |= {way: f1_of(run)} if size == ROUND else counts
    return results


def loop(
    name: str, data: Path, seed: int, develop: bool, sizes: Sequence[int] = (GOAL,)
) -> Results:
    """Score at `sizes`. Both ways start from the same random documents."""
    pool, scored = pool_and_scored(name, data, seed, develop)
    language = corpora.settings(name, data)["language"]

    def train(documents: Documents, size: int) -> mlf.Run:
        test = {"test": scored} if size in sizes else {}
        return mlf.train(documents, language=language, seed=seed, jobs=1, **test)

    results = {f"random {size}": f1_of(train(pool[:size], size)) for size in sizes}
    labelled = list(pool[:ROUND])
    for size in range(ROUND, GOAL + 1, ROUND):
        run = train(labelled, size)
        results |= {f"suggested {size}": f1_of(run)} if size in sizes else {}
        labelled += most_informative(run.pipeline, pool, ROUND) if size < GOAL else []
    return results


def flipped(pool: Documents, seed: int) -> tuple[list[Document], set[tuple[int, str]]]:
    """Half of the altered documents lose a label, if they have one. The others gain any label."""
    documents, rng, flips = list(pool[:_MAX_AUDITED]), random.Random(seed), set()
    labels = sorted({label for document in documents for label in document.labels})
    for row in rng.sample(range(len(documents)), round(_FLIPPED_SHARE * len(documents))):
        present = set(documents[row].labels)
        label = rng.choice(
            sorted(present if present and rng.random() < 0.5 else set(labels) - present)
        )
        documents[row] = replace(documents[row], labels=tuple(sorted(present ^ {label})))
        flips.add((row, label))
    return documents, flips


def audit(pool: Documents, seed: int, peers: Path | None) -> Results:
    documents, flips = flipped(pool, seed)
    run, count = mlf.train(documents, seed=seed, jobs=1), 2 * len(flips)
    lists = {"mlf": [(s.row, run.pipeline.labels[s.label]) for s in suspects(run.held_out, count)]}
    if peers:
        with tempfile.NamedTemporaryFile("w") as file:
            for document in documents:
                print(json.dumps({"text": document.text, "labels": document.labels}), file=file)
            file.flush()
            command = peers / "python", Path(__file__).with_name("cleanlab_peer.py"), file.name
            lists["cleanlab"] = json.loads(subprocess.check_output([*command, str(count)]))
    return {tool: len(flips & set(map(tuple, pairs))) / len(flips) for tool, pairs in lists.items()}


def measure(name: str, data: Path, seed: int, develop: bool, peers: Path) -> Results:
    pool, scored = pool_and_scored(name, data, seed, develop)
    curves = loop(name, data, seed, develop, SIZES)
    return unlabelled(pool, scored, seed) | curves | audit(pool, seed, peers)


def tables(means: Mapping[str, Results]) -> Iterator[Table]:
    def table(title: str, columns: Mapping[str, str], note: str) -> Table:
        """The last column is the gain of the second over the first."""
        rows: list[list[Any]] = [[n, *map(row.get, columns.values())] for n, row in means.items()]
        rows.append(["Mean", *map(fmean, list(zip(*rows, strict=True))[1:])])
        cells: list[list[Cell]] = [
            [name, *map(Percent, values), Percent(values[1] - values[0], signed=True)]
            for name, *values in rows
        ]
        return Table(["Corpus", *columns, "Gain"], cells, title=title, notes=[note])

    title = f"{ROUND} labelled documents, and up to {_MAX_UNLABELLED:,} unlabelled"
    yield table(title, {"Without": "without", "With": "with"}, f"{_SCORED} {_DEALT}")
    note = (
        f"Of up to {_MAX_AUDITED:,} documents, 5% lose one label or gain a random one, half and "
        "half. Each tool lists twice as many (document, label) pairs. cleanlab has a tuned "
        "logistic regression on TF-IDF."
    )
    yield table("Flipped labels that are found", {"cleanlab": "cleanlab", "mlf audit": "mlf"}, note)

    def right(group: Sequence[Results], way: str) -> list[Cell]:
        hits, total = (sum(each[f"{key} {way}"] for each in group) for key in ("hits", "confident"))
        return [Percent(hits / total) if total else None, round(total)]

    groups = {name: [row] for name, row in means.items()} | {"All": list(means.values())}
    rows = [
        [name, *right(group, "without"), *right(group, "with")] for name, group in groups.items()
    ]
    header = [
        "Corpus",
        "Precision",
        "Count",
        "Precision, with unlabelled",
        "Count, with unlabelled",
    ]
    title = f"Scores of {_CONFIDENT} and over, after {_CALIBRATED_SIZE} documents"
    yield Table(header, rows, title=title)


def suggest_table(found: Mapping[str, Sequence[Results]]) -> Table:
    rows, gains = list[list[Cell]](), []
    for name, seeds in found.items():
        by_seed = [each[f"suggested {GOAL}"] - each[f"random {GOAL}"] for each in seeds]
        gains.append(fmean(by_seed))
        scores = [Percent(mean_of(seeds)[f"{way} {GOAL}"]) for way in ("random", "suggested")]
        rows.append([name, *scores, *(Percent(f(by_seed), signed=True) for f in (fmean, min, max))])
    rows.append(["Median", None, None, Percent(median(gains), signed=True), None, None])
    header = ["Corpus", "400 random", "100 and 300 suggested", "Gain"]
    title = f"Three rounds of suggest, from up to {_MAX_POOL:,} documents"
    notes = [f"{_SCORED} {_DEALT}"]
    return Table([*header, "Worst seed", "Best seed"], rows, title=title, notes=notes)


def mean_of(seeds: Sequence[Results]) -> Results:
    return {key: fmean(each[key] for each in seeds) for key in seeds[0]}


def plot(means: Mapping[str, Results], path: Path) -> None:
    figure = Figure(figsize=(11, 2.8), layout="constrained")
    for axes, (name, row) in zip(figure.subplots(1, len(means)), means.items(), strict=True):
        for way, sizes in (("suggested", SIZES[:-1]), ("random", SIZES)):
            axes.plot(sizes, [100 * row[f"{way} {size}"] for size in sizes], "o-", label=way)
        axes.set(title=name, xticks=(100, 400, 800))
        axes.grid(alpha=0.3)
    axes.legend(frameon=False)
    figure.supxlabel("Documents labelled")
    figure.supylabel("Mean of micro and macro F1", fontsize="medium")
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = studies.parser_of(__doc__)
    parser.add_argument("--develop", action="store_true", help="leave the test splits alone")
    parser.add_argument("--only", choices=("suggest", "labelling"), help="write this page alone")
    given = parser.parse_args()

    def by_seed(
        function: Callable[..., Results], names: Sequence[str], *more: Path
    ) -> dict[str, list[Results]]:
        return {
            name: studies.on_all_cores(
                function, [(name, given.data, seed, given.develop, *more) for seed in SEEDS]
            )
            for name in names
            if not (given.develop and name in _NOT_FOR_DEVELOPING)
        }

    if given.only != "labelling":
        table = suggest_table(by_seed(loop, (*CORPORA, *FURTHER_CORPORA)))
        studies.write_page(given.out / "suggest.md", "Suggest", __file__, [table])
    if given.only != "suggest":
        found = by_seed(measure, CORPORA, environments.install(given.peers, "linear"))
        means = {name: mean_of(seeds) for name, seeds in found.items()}
        plot(means, given.out / "labelling.png")
        picture = "\n![F1 against documents labelled](labelling.png)\n"
        studies.write_page(
            given.out / "labelling.md", "Labelling", __file__, tables(means), picture
        )


if __name__ == "__main__":
    main()
