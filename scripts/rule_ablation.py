"""The effect of the decision rule's discount for rare labels, on splits of the training data.

    python scripts/rule_ablation.py DATA_FOLDER

Only labels that have held-out documents are scored, since an absent one would favour the discount.
"""

import argparse
from collections import defaultdict
from pathlib import Path
from unittest.mock import patch

import corpora
import numpy as np
from ablation import Case, split

import mlf
from mlf.ensemble import rule_fitting as rules
from mlf.io.writers.tables import Percent, Table, render
from mlf.metrics import AVERAGES, nine_metrics
from mlf.training.config.config import Config

CASES = (
    *map(Case, ("reuters", "goemotions", "jser-ja", "cooking", "ohsumed", "unfair-tos", "bibtex")),
    *(Case("finna", 8000), Case("reuters", 700), Case("goemotions", 2000)),
)
VARIANTS = {
    "none": {"RARE_DISCOUNT": 0},
    "0.2 for every label": {"_HALF_DISCOUNT_COUNT": 1e12},
    "default": {"RARE_DISCOUNT": rules.RARE_DISCOUNT},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a folder with a subfolder for each corpus")
    parser.add_argument("--out", type=Path, default=Path("results"))
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    found = defaultdict(list)
    for case in CASES:
        settings = corpora.settings(case.corpus, arguments.data) | {"test": []}
        whole = Config.from_settings(settings).read_splits().train
        for seed in range(arguments.seeds):
            train, test = split(case, whole, seed)
            run = mlf.train(train, test=test, language=settings["language"], seed=seed)
            table, truth = run.held_out.table, test.label_matrix(run.pipeline.labels)
            fitted_on = rules.Calibrated(table.labels, table.columns["score"], run.held_out.truth)
            ranked = run.pipeline.decide(test.documents, width=table.labels.shape[1])
            present = np.flatnonzero(truth.getnnz(axis=0))
            is_complete = len(present) >= 0.99 * truth.shape[1]
            groups = ["all", "every label tested"] if is_complete else ["all"]
            if case in (Case("goemotions"), Case("unfair-tos")):
                groups.append(case.corpus)
            for variant, constants in VARIANTS.items():
                with patch.multiple(rules, **constants):
                    by_target = rules.fit_rules("expected-f1", fitted_on)
                for target in ("balanced", "macro"):
                    decided = by_target[target].decide(ranked.labels, ranked.scores)
                    predicted = decided.predicted(truth.shape[1])
                    metrics = nine_metrics(truth[:, present], predicted[:, present])
                    for group in groups:
                        found[group, target, variant].append([metrics[f"{a}_f1"] for a in AVERAGES])
    rows = [
        [*key, len(f1s), *(Percent(f1, digits=2) for f1 in np.mean(f1s, axis=0))]
        for key, f1s in sorted(found.items())
    ]
    header = ["Splits", "Target", "Discount", "Number of splits", "Micro", "Macro", "Labeling"]
    report = (
        f"# The discount for rare labels\n\nBy `scripts/rule_ablation.py`: {len(CASES)} cases, "
        f"{arguments.seeds} seed(s). F1 is in percent, over the labels that have held-out "
        'documents. "Every label tested" covers the splits in which 99% or more of the labels '
        "have one.\n\n"
    ) + render(Table(header, rows), "markdown")
    (arguments.out / "rule.md").write_text(report, encoding="utf-8")
    print(report)


if __name__ == "__main__":
    main()
