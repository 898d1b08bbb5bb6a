"""The gain from adding model-labelled documents to a few human-labelled ones.

    python scripts/model_labels_study.py DATA_FOLDER

It uses splits of the training data. The labelling models are simulated, except for GPT-3.5's
answers on unfair-tos, which Chalkidis (2023) recorded.
"""

import json
import lzma
import random
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import corpora
import numpy as np
import studies

import mlf
from mlf.io.writers.tables import Cell, Percent, Table
from mlf.workflows.promises.promises import CURVE, Promises, outcome_on

CORPORA = ("reuters", "ohsumed", "goemotions", "cooking")
_SCORED = 1500
_BY_PEOPLE, _BY_MACHINE, _SEEDS = 150, 1000, range(10)

Documents = Sequence[mlf.Document]


def careless(documents: Documents, rng: random.Random) -> Documents:
    """Miss a quarter of the labels, and add as many, the common labels more often."""
    every = [label for document in documents for label in document.labels]

    def relabelled(labels: Sequence[str]) -> tuple[str, ...]:
        added = [rng.choice(every) for _ in labels if rng.random() < 0.25]
        return tuple(dict.fromkeys([*(x for x in labels if rng.random() >= 0.25), *added]))

    return [replace(document, labels=relabelled(document.labels)) for document in documents]


def at_random(documents: Documents, rng: random.Random) -> Documents:
    return [replace(document, labels=rng.choice(documents).labels) for document in documents]


def trial(people: Documents, machine: Documents | None, test: Documents) -> list[float]:
    """Return micro F1, and how many promises accept something and are broken."""
    run = mlf.train(people, machine_tags=machine or (), test=test, jobs=1)
    outcomes = [outcome_on(run.evaluation, Promises(run).at(level)) for level in CURVE]
    made = [outcome for outcome in outcomes if outcome.accepted]
    return [run.metrics["micro_f1"], len(made), sum(not outcome.is_met for outcome in made)]


def simulated(name: str, data: Path) -> list[list[Cell]]:
    trials = []
    for seed in _SEEDS:
        documents, rng = studies.shuffled(corpora.splits(name, data)[0], seed), random.Random(seed)
        people, rest = documents[:_BY_PEOPLE], documents[_BY_PEOPLE:]
        extra, test = rest[:_BY_MACHINE], rest[_BY_MACHINE:][:_SCORED]
        labellers = None, careless(extra, rng), at_random(extra, rng)
        trials.append([trial(people, machine, test) for machine in labellers])
    return _rows(name, ("none", "careless", "random"), trials)


def recorded(data: Path) -> list[list[Cell]]:
    """A label counts where the answer names it. Human labels come from the training split."""
    train, _ = corpora.splits("unfair-tos", data)
    labels = {label for document in train for label in document.labels}
    with lzma.open(data / "unfair-tos/gpt-3.5-answers.jsonl.xz") as file:
        machine = [
            mlf.Document(
                x["id"], tuple(k for k in labels if k.lower() in x["answer"].lower()), x["text"]
            )
            for x in map(json.loads, file)
        ]
    rows = []
    for size in (_BY_PEOPLE, 1000):
        splits = (studies.shuffled(train, seed) for seed in _SEEDS)
        trials = [[trial(x[:size], added, x[-3000:]) for added in (None, machine)] for x in splits]
        rows += _rows(f"unfair-tos, {size:,} human-labelled", ("none", "GPT-3.5"), trials)
    return rows


def _rows(name: str, labellers: Sequence[str], trials: Sequence[object]) -> list[list[Cell]]:
    return [
        [name, labeller, Percent(f1 / len(trials)), f"{broken:.0f} of {made:.0f}"]
        for labeller, (f1, made, broken) in zip(labellers, np.sum(trials, axis=0), strict=True)
    ]


def main() -> None:
    given = studies.parser_of(__doc__).parse_args()
    by_corpus = studies.on_all_cores(simulated, [(name, given.data) for name in CORPORA])
    rows = [row for group in (*by_corpus, recorded(given.data)) for row in group]
    title = (
        f"{_BY_PEOPLE} human-labelled and {_BY_MACHINE:,} model-labelled documents, in 10 splits"
    )
    note = (
        "The careless model misses a quarter of the true labels and adds as many wrong ones. "
        "The random model gives each document the labels of a random document."
    )
    table = Table(
        ["Corpus", "Labelling model", "Micro F1", "Promises broken"],
        rows,
        title=title,
        notes=[note],
    )
    studies.write_page(given.out / "model-labels.md", "Model labels", __file__, [table])


if __name__ == "__main__":
    main()
