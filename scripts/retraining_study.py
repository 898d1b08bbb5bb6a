"""Which new exports `mlf train --out RUN` keeps out: damaged ones, and by mistake good ones.

    python scripts/retraining_study.py DATA_FOLDER [--corpus NAME]... [--size N]...

For each corpus and size, a run is trained on consecutive documents of the training split. Each
export then goes to a copy of that run. Texts are cut to their start, which saves time.
"""

import json
import random
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

import corpora
import studies
from click.testing import CliRunner

import mlf
from mlf.cli import mlf as commands
from mlf.io.writers.tables import Cell, Table

CORPORA = ("reuters", "goemotions", "cooking", "jser-ja", "anes-problems", "ohsumed")
SIZES = (300, 1000, 5000)
_CHARACTERS = 300


class Row(NamedTuple):
    id: str
    text: str
    labels: Sequence[str]


Rows: TypeAlias = list[Row]


class Outcome(NamedTuple):
    corpus: str
    size: int
    export: str
    is_damaged: bool
    objection: str | None


def relabelled(rows: Rows, change: Callable[[Row], Sequence[str]]) -> Rows:
    return [row._replace(labels=list(dict.fromkeys(change(row)))) for row in rows]


def mapped(rows: Rows, names: dict[str, str | None]) -> Rows:
    return relabelled(rows, lambda row: list(filter(None, (names.get(x, x) for x in row.labels))))


def shuffled(rows: Rows, share: float) -> Rows:
    some = random.Random(0).sample(rows, int(share * len(rows)))
    labels = studies.shuffled([row.labels for row in some], 0)
    by_id = {row.id: other for row, other in zip(some, labels, strict=True)}
    return relabelled(rows, lambda row: by_id.get(row.id, row.labels))


def commonest_labels(rows: Rows) -> list[str]:
    return [label for label, _ in Counter(x for row in rows for x in row.labels).most_common()]


def damaged_exports(rows: Rows) -> dict[str, Rows]:
    rng, common = random.Random(0), commonest_labels(rows)
    ordered = sorted(common)
    return {
        "Cut to 40%": rows[: len(rows) * 2 // 5],
        "Cut to 75%": rows[: len(rows) * 3 // 4],
        "All labels shuffled": shuffled(rows, 1),
        "A quarter of the labels shuffled": shuffled(rows, 0.25),
        "Labels one row down": [
            row._replace(labels=rows[n - 1].labels) for n, row in enumerate(rows)
        ],
        "Every label shifted by one": mapped(
            rows, dict(zip(ordered, ordered[1:] + ordered[:1], strict=True))
        ),
        "Two labels swapped": mapped(rows, {common[1]: common[2], common[2]: common[1]}),
        "Another column as the labels": relabelled(
            rows, lambda row: ["a to l" if row.text.lower() < "m" else "m to z"]
        ),
        "Another column as the text": [row._replace(text=f"ticket {row.id}") for row in rows],
        "The labels as the text": [row._replace(text=";".join(row.labels)) for row in rows],
        "One label lost": mapped(rows, {common[2]: None}),
        "A fifth of all labels lost": relabelled(
            rows, lambda row: [label for label in row.labels if rng.random() > 0.2]
        ),
        "Every row repeated": rows + [row._replace(id=f"{row.id}-again") for row in rows],
    }


def good_exports(rows: Rows, size: int) -> dict[str, Rows]:
    """`rows` go on beyond the first `size`, which the run in service has."""
    common, more = commonest_labels(rows[:size]), rows[: size * 21 // 20]
    return {
        "5% more rows": more,
        "50% more rows": rows[: size * 3 // 2],
        "A new label": relabelled(
            more, lambda row: [*row.labels, "new"] if len(row.text) % 10 == 0 else row.labels
        ),
        "The commonest label renamed": mapped(more, {common[0]: "renamed"}),
        "A label split in two": relabelled(
            more,
            lambda row: [x + "ab"[len(row.text) % 2] if x == common[1] else x for x in row.labels],
        ),
        "A window moved by a tenth": rows[size // 10 : size + size // 10],
        "A window moved by a third": rows[size // 3 : size + size // 3],
    }


def rows_of(name: str, data: Path) -> Rows:
    documents = corpora.splits(name, data)[0]
    if name == "reuters":  # Its ids count up in time. jser-ja's file is in the order of time.
        documents = sorted(documents, key=lambda each: int(str(each.id).rpartition("/")[2]))
    if name == "ohsumed":  # Its file is sorted by label.
        documents = studies.shuffled(documents, 0)
    return [
        Row(f"d{n}", (document.text or "")[:_CHARACTERS], document.labels or ())
        for n, document in enumerate(documents)
    ]


def train(rows: Rows, run: Path, language: str) -> str | None:
    """Return why the export was kept out, if it was."""
    file = run.with_suffix(".jsonl")
    file.write_text("".join(json.dumps(row._asdict()) + "\n" for row in rows))
    flags = "--language", language, "--no-cache", "--jobs", "1", "--format", "json"
    result = CliRunner().invoke(commands, ["train", str(file), "--out", str(run), *flags])
    if result.exit_code not in (0, 3):
        raise RuntimeError(result.stderr) from result.exception
    return json.loads(result.stdout)["comparison"]["objections"][0] if result.exit_code else None


def outcomes_of(name: str, size: int, data: Path) -> list[Outcome]:
    rows, language = rows_of(name, data), corpora.settings(name, data)["language"]

    def tried(folder: Path) -> Iterator[tuple[str, bool, str | None]]:
        first, run = folder / "first", folder / "run"
        train(rows[:size], first, language)
        damaged = damaged_exports(rows[: size * 21 // 20])
        added = damaged_exports(rows[size : size * 4 // 3])["Every label shifted by one"]
        damaged["A third more rows, and only those shifted"] = rows[:size] + added
        for export, changed in (damaged | good_exports(rows, size)).items():
            shutil.rmtree(run, ignore_errors=True)
            shutil.copytree(first, run)
            yield export, export in damaged, train(changed, run, language)
        train(shuffled(rows[:size], 0.1), folder / "noisy", language)
        yield "A tenth of the rows corrected", False, train(rows[:size], folder / "noisy", language)
        labelled, pool = rows[:size], {row.id: row for row in rows[size : size + 2000]}
        for _ in range(2):
            batch = mlf.suggest(first, [{"id": x.id, "text": x.text} for x in pool.values()])
            labelled = labelled + [pool.pop(suggestion["id"]) for suggestion in batch]
            yield "A round of 100 from suggest", False, train(labelled, first, language)

    with tempfile.TemporaryDirectory() as folder:
        return [Outcome(name, size, *found) for found in tried(Path(folder))]


def tables_of(outcomes: Sequence[Outcome]) -> list[Table]:
    names = list(dict.fromkeys(outcome.corpus for outcome in outcomes))
    sizes = ", ".join(map(str, dict.fromkeys(outcome.size for outcome in outcomes)))

    def kept_out(chosen: Sequence[Outcome]) -> list[Cell]:
        groups = [[x for x in chosen if x.corpus == name] for name in names]
        return [
            f"{sum(bool(x.objection) for x in group)} of {len(group)}"
            for group in (*groups, chosen)
        ]

    tables = []
    for is_damaged, kind in ((True, "Damaged"), (False, "Good")):
        chosen = [outcome for outcome in outcomes if outcome.is_damaged == is_damaged]
        exports = dict.fromkeys(outcome.export for outcome in chosen)
        rows = [[x, *kept_out([each for each in chosen if each.export == x])] for x in exports]
        notes = [
            f"{x.corpus} at {x.size}, {x.export.lower()}: {x.objection or 'let in'}."
            for x in chosen
            if bool(x.objection) != is_damaged
        ]
        title = f"{kind} exports that were kept out, at {sizes} documents"
        header, total = ["Export", *names, "All"], ["All", *kept_out(chosen)]
        tables.append(Table(header, [*rows, total], title=title, notes=notes))
    return tables


def main() -> None:
    parser = studies.parser_of(__doc__)
    parser.add_argument("--corpus", action="append")
    parser.add_argument("--size", action="append", type=int)
    given = parser.parse_args()
    cases = [(x, size, given.data) for x in given.corpus or CORPORA for size in given.size or SIZES]
    outcomes = [outcome for found in studies.on_all_cores(outcomes_of, cases) for outcome in found]
    page = given.out / "retraining.md"
    studies.write_page(page, "Retraining on new exports", __file__, tables_of(outcomes))


if __name__ == "__main__":
    main()
