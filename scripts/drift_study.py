"""Whether a promised precision holds, and whether `drift` cries when it should.

    python scripts/service_study.py DATA_FOLDER

The random splits are of the training documents. Only the splits by time read a test split.
"""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean

import corpora
import numpy as np
import studies

import mlf
from mlf.data import Document
from mlf.evaluation.evaluation import Evaluation
from mlf.monitoring.drift import measure_drift
from mlf.monitoring.promises import PromiseOutcome, Promises, outcome_on
from mlf.report.rows import json_line
from mlf.report.tables import Cell, Percent, Table

CORPORA = ("reuters", "ohsumed", "cooking", "goemotions")
BY_TIME = ("reuters", "jser-ja")
LEVELS = (0.8, 0.9)
SPLITS, HALVES = 40, 20
_TRAINED, _SCORED, _FOREIGN_SHARE, _DEV_SHARE = 3000, 1000, 0.3, 0.15


def recall_in_hindsight(evaluation: Evaluation, precision: float) -> float:
    """The most that any one threshold gives at this precision."""
    labels, scores = evaluation.ranked
    hits = evaluation.are_true(labels).ravel()[np.argsort(-scores, axis=None)].cumsum()
    reached = hits[hits >= precision * np.arange(1, len(hits) + 1)]
    return reached.max(initial=0) / evaluation.truth.nnz


def promised(run: mlf.Run, evaluation: Evaluation) -> list[tuple[PromiseOutcome, float]]:
    promises = Promises(run)
    return [
        (outcome_on(evaluation, promises.at(level)), recall_in_hindsight(evaluation, level))
        for level in LEVELS
    ]


def on_a_split(
    name: str, data: Path, seed: int
) -> tuple[list[tuple[PromiseOutcome, float]], list[bool]]:
    """Return how the promises did; and the alarms on like documents, and on each mixture."""
    documents = studies.shuffled(corpora.sides(name, data)[0], seed)
    run = mlf.train(documents[:_TRAINED], seed=seed, jobs=1)
    rest, alarms = documents[_TRAINED:], []
    if seed < HALVES:
        others = [other for other in CORPORA if other != name]
        foreign = studies.shuffled(corpora.sides(others[seed % len(others)], data)[0], seed)
        n_foreign = round(_FOREIGN_SHARE * _SCORED)
        files = rest[:_TRAINED], rest[: _SCORED - n_foreign] + foreign[:n_foreign]
        alarms = [measure_drift(run, file).drifted for file in files]
    return promised(run, mlf.evaluate(run.model, rest[:_SCORED])), alarms


def random_tables(data: Path) -> Iterator[Table]:
    promises: list[list[Cell]] = []
    alarms: list[list[Cell]] = []
    for name in CORPORA:
        found = studies.on_all_cores(on_a_split, [(name, data, seed) for seed in range(SPLITS)])
        for n, level in enumerate(LEVELS):
            kept, best = zip(*(own[n] for own, _ in found), strict=True)
            made = [each.precision for each in kept if each.precision is not None]
            recall = fmean(each.recall for each in kept)
            shares = (fmean(made) if made else None, recall, recall / fmean(best))
            promises.append(
                [name, Percent(level), len(made), sum(value < level for value in made)]
                + [None if share is None else Percent(share) for share in shares]
            )
        alarms.append([name, *map(sum, zip(*(own for _, own in found[:HALVES]), strict=True))])
    header = ["Corpus", "Promised", "Splits with a promise", "Broken", "Precision", "Recall"]
    title = f"{SPLITS} random splits: {_TRAINED:,} documents train, and {_SCORED:,} are scored"
    yield Table([*header, "Of the recall in hindsight"], promises, title=title)
    header = ["Corpus", f"On {_TRAINED:,} like documents", "With 30% from another corpus"]
    note = f"The mixtures have {_SCORED:,} documents, and the other three corpora take turns."
    yield Table(header, alarms, title=f"Alarms of drift in {HALVES} splits", notes=[note])


def over_time(name: str, data: Path, with_dev: bool) -> list[list[Cell]]:
    train, test = corpora.sides(name, data)
    if name == "reuters":  # Its ids count up in time. jser-ja's file is in the order of time.
        train = sorted(train, key=lambda document: int(str(document.id).rpartition("/")[2]))
    settings = {"language": corpora.settings(name, data)["language"], "jobs": 1}
    with tempfile.TemporaryDirectory() as folder:
        if with_dev:
            recent = train[-round(_DEV_SHARE * len(train)) :]
            settings["dev"] = _written(Path(folder, "dev.jsonl"), recent)
        run = mlf.train(train, test=test, **settings)
    return [
        [
            *(name, "yes" if with_dev else "no", Percent(kept.promised)),
            None if kept.precision is None else Percent(kept.precision),
            *(Percent(kept.recall), Percent(kept.recall / best)),
        ]
        for kept, best in promised(run, run.evaluation)
    ]


def _written(path: Path, documents: Sequence[Document]) -> str:
    lines = (json_line({"text": d.text, "labels": d.labels}) for d in documents)
    path.write_text("".join(lines), encoding="utf-8")
    return str(path)


def time_table(data: Path) -> Table:
    cases = [(name, data, with_dev) for name in BY_TIME for with_dev in (False, True)]
    rows = [row for own in studies.on_all_cores(over_time, cases) for row in own]
    header = ["Corpus", "--dev", "Promised", "Precision", "Recall", "Of the recall in hindsight"]
    note = "The test split is the later one. --dev is the latest 15% of the training split."
    return Table(header, rows, title="Splits by time", notes=[note])


def main() -> None:
    given = studies.parser_of(__doc__).parse_args()
    tables = [*random_tables(given.data), time_table(given.data)]
    studies.write_page(given.out / "service.md", "Promises and drift", __file__, tables)


if __name__ == "__main__":
    main()
