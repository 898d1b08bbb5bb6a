"""How often `drift` raises an alarm, on random splits of the training documents.

python scripts/drift_study.py DATA_FOLDER
"""

from pathlib import Path

import corpora
import studies

import mlf
from mlf.io.writers.tables import Cell, Table
from mlf.workflows.drift.measure import measure_drift

CORPORA = ("reuters", "ohsumed", "cooking", "goemotions")
_TRAINED, _SCORED, _FOREIGN_SHARE = 3000, 1000, 0.3


def alarms_on_a_split(name: str, data: Path, seed: int) -> list[bool]:
    """Return whether drift is reported on the same corpus, and on a mixture with another."""
    documents = studies.shuffled(corpora.splits(name, data)[0], seed)
    run = mlf.train(documents[:_TRAINED], seed=seed, jobs=1)
    rest, others = documents[_TRAINED:], [other for other in CORPORA if other != name]
    foreign = studies.shuffled(corpora.splits(others[seed % len(others)], data)[0], seed)
    n_foreign = round(_FOREIGN_SHARE * _SCORED)
    files = rest[:_TRAINED], rest[: _SCORED - n_foreign] + foreign[:n_foreign]
    return [measure_drift(run, file).drifted for file in files]


def main() -> None:
    parser = studies.parser_of(__doc__)
    parser.add_argument("--splits", type=int, default=20)
    given = parser.parse_args()
    rows: list[list[Cell]] = []
    for name in CORPORA:
        cases = [(name, given.data, seed) for seed in range(given.splits)]
        found = studies.on_all_cores(alarms_on_a_split, cases)
        rows.append([name, *map(sum, zip(*found, strict=True))])
    header = ["Corpus", "Same corpus (false alarms)", "30% from another corpus"]
    note = (
        f"Each model is trained on {_TRAINED:,} documents. It is checked on {_TRAINED:,} others of "
        f"the same corpus, and on a mixture of {_SCORED:,}. The other three corpora take turns to "
        "supply the 30%."
    )
    table = Table(
        header, rows, title=f"Number of drift alarms in {given.splits} random splits", notes=[note]
    )
    studies.write_page(given.out / "drift.md", "Drift", __file__, [table])


if __name__ == "__main__":
    main()
