"""Whether a promised precision holds.

    python scripts/promise_study.py DATA_FOLDER

The random splits are of the training documents.
"""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import studies

import mlf
from mlf.io.writers.tables import Cell, Percent, Table
from mlf.workflows.promises.promises import PromiseOutcome, Promises, outcome_on

LEVELS = (0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95)
CORPORA = ("goemotions", "cooking", "unfair-tos", "kote", "duee", "makupalat")
_DEV_SHARE = 0.5


class Case(NamedTuple):
    corpus: str
    # Flags of `mlf train`.
    flags: str
    splits: int


CASES = [Case(name, "", 50) for name in CORPORA]
CASES += [Case(x, flags, 10) for flags in ("--dev", "--dev --refit") for x in CORPORA[::2]]
CASES += [Case("goemotions", "--effort high", 10)]


def on_all_splits(case: Case, data: Path, size: int) -> list[list[PromiseOutcome]]:
    documents = mlf.read(data / case.corpus / "train.jsonl.xz").documents
    seeds = range(case.splits)
    samples = ((case, studies.shuffled(documents, seed)[: 3 * size], size, seed) for seed in seeds)
    return studies.on_all_cores(on_a_split, samples)


def on_a_split(
    case: Case, documents: Sequence[mlf.Document], size: int, seed: int
) -> list[PromiseOutcome]:
    train, test, rest = documents[:size], documents[size : 2 * size], documents[2 * size :]
    settings: dict[str, Any] = {"effort": "high"} if "high" in case.flags else {}
    if "--dev" in case.flags:
        settings = {"dev": rest[: int(_DEV_SHARE * size)], "refit": "--refit" in case.flags}
    return outcomes(mlf.train(train, seed=seed, jobs=1, **settings), test)


def outcomes(run: mlf.Run, test: Sequence[mlf.Document]) -> list[PromiseOutcome]:
    promises, evaluation = Promises(run), mlf.evaluate(run.model, test).of_all
    return [outcome_on(evaluation, promises.at(level)) for level in LEVELS]


def random_tables(
    found: Mapping[Case, Sequence[Sequence[PromiseOutcome]]], size: int
) -> Iterator[Table]:
    broken: list[list[Cell]] = []
    recalls: list[list[Cell]] = []
    for case, splits in found.items():
        by_level = list(zip(*splits, strict=True))
        made = [[each for each in level if each.accepted] for level in by_level]
        start = case.corpus, case.flags, len(splits)
        counts = (
            f"{sum(not x.is_met for x in level)}/{len(level)}" if level else None for level in made
        )
        broken.append([*start, *counts])
        recalls.append([*start, *(Percent(fmean(x.recall for x in level)) for level in by_level)])
    header = ["Corpus", "Flags", "Splits", *(f"{100 * level:.0f}" for level in LEVELS)]
    note = (
        f"Columns are promised precisions. Each model is trained on {size:,} documents and scored "
        f"on {size:,} others. --dev adds {int(_DEV_SHARE * size):,} development documents."
    )
    title = "Splits that missed the promised precision, of those in which a label was accepted"
    yield Table(header, broken, title=title, notes=[note])
    yield Table(header, recalls, title="Mean recall of the accepted labels")


def main() -> None:
    parser = studies.parser_of(__doc__)
    parser.add_argument("--size", type=int, default=1000, help="documents in each split")
    given = parser.parse_args()
    found = {case: on_all_splits(case, given.data, given.size) for case in CASES}
    tables = random_tables(found, given.size)
    studies.write_page(given.out / "promises.md", "Promises", __file__, tables)


if __name__ == "__main__":
    main()
