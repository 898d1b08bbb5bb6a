"""A year of weekly `mlf train --unless-worse`, in which five weeks' files are bad.

    python scripts/retraining_study.py DATA_FOLDER

The documents are an even sample of a training split that is in the order of time. Each is cut
to its start, which spares time.
"""

import csv
import io
import json
import random
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeAlias

import corpora
import studies
from click.testing import CliRunner

from mlf.cli import mlf as commands
from mlf.report.tables import Cell, Percent, Table

CORPORA = ("reuters", "jser-ja")
WEEKS, AT_FIRST, WEEKLY = 52, 300, 25
_CHARACTERS = 300

# A header, and then a row for each document.
Rows: TypeAlias = list[list[str]]


def as_csv(rows: Rows) -> str:
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()


def cut(share: float) -> Callable[[Rows], Rows]:
    return lambda rows: rows[: int(share * len(rows))]


def shuffled(share: float) -> Callable[[Rows], Rows]:
    def spoil(rows: Rows) -> Rows:
        rng, rows = random.Random(0), [list(row) for row in rows]
        some = rng.sample(rows[1:], int(share * (len(rows) - 1)))
        for row, tags in zip(some, studies.shuffled([row[2] for row in some], 0), strict=True):
            row[2] = tags
        return rows

    return spoil


def renamed(rows: Rows) -> Rows:
    """The tags lose their heading, and another column's is then the one that mlf knows."""
    return [["id", "text", "indexed_as", "category"], *rows[1:]]


FAULTS = {
    9: ("Cut to 40%", cut(0.4)),
    18: ("All tags shuffled", shuffled(1)),
    27: ("The tags' column renamed", renamed),
    36: ("Cut to 75%", cut(0.75)),
    45: ("A quarter of the tags shuffled", shuffled(0.25)),
}


def rows_of(name: str, data: Path) -> Rows:
    documents, size = corpora.sides(name, data)[0], AT_FIRST + WEEKS * WEEKLY
    if name == "reuters":  # Its ids count up in time. jser-ja's file is in the order of time.
        documents = sorted(documents, key=lambda each: int(str(each.id).rpartition("/")[2]))
    sample = (documents[n * len(documents) // size] for n in range(size))
    return [["id", "text", "labels", "category"]] + [
        [
            f"d{n}",
            text[:_CHARACTERS],
            json.dumps(each.labels),
            "long" if len(text) > _CHARACTERS else "short",
        ]
        for n, each in enumerate(sample)
        if (text := each.text or "")
    ]


def a_year(name: str, data: Path) -> list[list[Cell]]:
    """Return a row for each bad week, each good one that was kept out, and the good ones in all."""
    rows, n_refused, found = rows_of(name, data), 0, []
    with tempfile.TemporaryDirectory() as folder:
        file, run = Path(folder, "tagged.csv"), Path(folder, "run")
        for week in range(WEEKS + 1):
            fault, spoil = FAULTS.get(week, ("None", list))
            file.write_text(as_csv(spoil(rows[: 1 + AT_FIRST + week * WEEKLY])), encoding="utf-8")
            flags = "--unless-worse", "--no-cache", "--jobs", "1", "--format", "json"
            result = CliRunner().invoke(commands, ["train", str(file), "--out", str(run), *flags])
            if result.exit_code not in (0, 3):
                raise SystemExit(f"{name}, week {week}: {result.stderr}")
            is_refused, trials = result.exit_code == 3, json.loads(result.stdout)["comparison"]
            n_refused += is_refused and week not in FAULTS
            if is_refused or week in FAULTS:
                verdict = "yes" if is_refused else "no"
                found.append([name, week, fault, verdict, *_figures(trials["trials"])])
    good = [name, None, "None", f"{n_refused} of {WEEKS - len(FAULTS)}", *[None] * 4]
    return [*found, good]


def _figures(trials: Sequence[dict]) -> list[Cell]:
    by_basis = {trial["basis"]: trial for trial in trials}
    return [
        Percent(by_basis[basis][side]) if basis in by_basis else None
        for basis in ("unseen", "common")
        for side in ("old", "new")
    ]


def table_of(years: Sequence[list[list[Cell]]]) -> Table:
    header = ["Corpus", "Week", "Fault", "Kept out"]
    header += [f"{basis}: {side}" for basis in ("Unseen", "Common") for side in ("old", "new")]
    title = f"{AT_FIRST} documents at first, and {WEEKLY} more in each of {WEEKS} weeks"
    note = "The figures are micro F1, on documents that neither trained on, and that both scored."
    return Table(header, [row for year in years for row in year], title=title, notes=[note])


def main() -> None:
    given = studies.parser_of(__doc__).parse_args()
    table = table_of(studies.on_all_cores(a_year, [(name, given.data) for name in CORPORA]))
    studies.write_page(given.out / "retraining.md", "A year of retraining", __file__, [table])


if __name__ == "__main__":
    main()
