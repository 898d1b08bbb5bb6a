"""How often the intervals of `count` cover the true share, and how large its error is.

python scripts/count_study.py DATA_FOLDER
"""

import logging
import random
from pathlib import Path
from typing import Any

import corpora
import numpy as np
import studies

import mlf
from mlf.io.writers.tables import Cell, Percent, Table

# The estimator's constants were chosen on the first two.
CORPORA = ("anes-parties", "anes-problems", "goemotions", "duee")
_MAX_DOCUMENTS, _SAMPLE, _GROUPS, _RARE = 4000, 200, 10, 0.02
_WAYS = {"all": {}, "groups": {"by": "group"}, "weighted": {"weight_column": "weight"}}
_METHOD = f"""
Up to {_MAX_DOCUMENTS:,} training documents of each corpus are the population, and their labels
give the true shares. A random sample of {_SAMPLE} trains the default model, and is also given to
`count` as its sample. The estimator was developed on the two ANES corpora alone.

- **Coverage** is the share of the intervals that contain the true share. "Under 2%" is the coverage
  for labels whose true share is under 2%. A label that is missing from a sample gets no interval;
  "Unlisted" is how often that happened.
- **Groups** are the tenths of the documents by length, so each has about 20 sampled documents.
  In "Weighted", a document's weight rises with its length, from 0.5 to 2.
- **Error** is the root mean square error over labels and samples, divided by the error of using the
  sample's shares without a model. "Tally" is the error of just counting the model's predictions.
- **The useless model** is trained after the texts have been shuffled among the documents.
"""


def population_of(name: str, data: Path) -> list[dict[str, Any]]:
    documents = studies.shuffled(corpora.splits(name, data)[0], 0)
    documents = [each for each in documents if each.text.strip()][:_MAX_DOCUMENTS]
    places = np.argsort(np.argsort([len(each.text) for each in documents], kind="stable"))
    return [
        {"id": n, "text": each.text, "labels": list(each.labels)}
        | {"group": int(place * _GROUPS), "weight": 0.5 + 1.5 * place}
        for n, (each, place) in enumerate(
            zip(documents, (places / len(places)).tolist(), strict=True)
        )
    ]


def measure(
    rows: list[dict[str, Any]], n_samples: int, ways: list[str], language: str
) -> dict[str, float]:
    """Return the coverages and the relative errors, by name."""
    labels = sorted({label for row in rows for label in row["labels"]})
    truth = np.array([np.isin(labels, row["labels"]) for row in rows])
    groups, weights = (np.array([row[key] for row in rows]) for key in ("group", "weight"))
    # (groups, N): each document's weight in each group's share.
    members = {
        "all": np.ones((1, len(rows))),
        "groups": 1.0 * (groups == np.arange(_GROUPS)[:, None]),
        "weighted": weights[None],
    }
    estimates, alone, tallies = {way: [] for way in ways}, {way: [] for way in ways}, []
    unlabelled = [{key: row[key] for key in row if key != "labels"} for row in rows]
    for seed in range(n_samples):
        drawn = random.Random(seed).sample(range(len(rows)), _SAMPLE)
        sample = [rows[n] for n in drawn]
        run = mlf.train(sample, language=language, seed=seed, jobs=1)
        for way in ways:
            listed = np.full((len(members[way]), len(labels), 3), np.nan)
            for row in mlf.count(run, unlabelled, sample=sample, **_WAYS[way]):
                place = int(row["group"] or 0), labels.index(row["label"])
                listed[place] = row["share"], row["low"], row["high"]
            estimates[way].append(listed)
            alone[way].append(_shares(members[way][:, drawn], truth[drawn]))
        if len(ways) > 1:
            given = [
                x for each in run.model.predict([row["text"] for row in rows]) for x in each.labels
            ]
            tallies.append(np.bincount(np.searchsorted(labels, given), minlength=len(labels)))

    results = {}
    for way in ways:
        true = _shares(members[way], truth)
        share, low, high = np.moveaxis(estimates[way], -1, 0)
        covers, is_listed = (low - 1e-6 <= true) & (true <= high + 1e-6), ~np.isnan(share)
        baseline = _rms(np.array(alone[way]) - true)
        results[f"{way} coverage"] = covers[is_listed].mean()
        results[f"{way} error"] = _rms(np.nan_to_num(share) - true) / baseline
        if way == "all":
            results["rare coverage"] = covers[is_listed & (true < _RARE)].mean()
            results["unlisted"] = 1 - is_listed.mean()
            results["tally error"] = _rms(np.array(tallies or 0) / len(rows) - true) / baseline
    return results


def _shares(weights: np.ndarray, truth: np.ndarray) -> np.ndarray:
    return weights @ truth / weights.sum(axis=1, keepdims=True)


def _rms(errors: np.ndarray) -> float:
    return float(np.sqrt(np.mean(errors**2)))


def main() -> None:
    parser = studies.parser_of(__doc__)
    parser.add_argument("--samples", type=int, default=100)
    given = parser.parse_args()
    logging.disable(logging.WARNING)
    coverages, errors = list[list[Cell]](), list[list[Cell]]()
    for name in CORPORA:
        rows = population_of(name, given.data)
        language = corpora.settings(name, given.data)["language"]
        results = measure(rows, given.samples, list(_WAYS), language)
        texts = studies.shuffled([row["text"] for row in rows], 1)
        shuffled = [row | {"text": text} for row, text in zip(rows, texts, strict=True)]
        useless = measure(shuffled, given.samples, ["all"], language)
        covered = [results[f"{x} coverage"] for x in ("all", "rare", "groups", "weighted")]
        coverages.append(
            [name, *map(Percent, [*covered, useless["all coverage"], results["unlisted"]])]
        )
        ratios = [results[f"{x} error"] for x in ("all", "groups", "weighted")]
        errors.append([name, *ratios, useless["all error"], results["tally error"]])
        print(name, results, useless, flush=True)
    errors.append(["median", *np.median([row[1:] for row in errors], axis=0).tolist()])
    tables = [
        Table(
            ["Corpus", "All labels", "Under 2%", "Groups", "Weighted", "Useless model", "Unlisted"],
            coverages,
            title=f"Coverage of the 95% intervals, over {given.samples} samples",
        ),
        Table(
            ["Corpus", "All labels", "Groups", "Weighted", "Useless model", "Tally"],
            errors,
            title="Error, relative to using the sample without a model",
        ),
    ]
    studies.write_page(given.out / "count.md", "Counting", __file__, tables, _METHOD)


if __name__ == "__main__":
    main()
