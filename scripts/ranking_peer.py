"""A peer's `label:score` lines, and its metrics: ranking_peer.py TOOL TRAIN TEST LINES

It needs the peers' environment. Neither package ships its command, so the lines are written here,
from its predictions, with the digits that its command gives them.
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
from benchmarking.peer import read, read_splits
from sklearn.preprocessing import MultiLabelBinarizer

RANKS = (1, 3, 5)

Ranked = list[list[tuple[int, float]]]


def libmultilabel(x: Any, y: Any, x_test: Any, truth: Any) -> tuple[Ranked, dict[str, float]]:
    from libmultilabel import linear

    scores = linear.predict_values(linear.train_1vsrest(y, x, "-B 1", verbose=False), x_test)
    names = [f"{metric}@{k}" for metric in ("P", "R", "RP", "NDCG") for k in RANKS]
    metrics = linear.compute_metrics(scores, truth.toarray(), names)
    best = np.argsort(-scores, axis=1)[:, : max(RANKS)]
    return [
        list(zip(top, row[top], strict=True)) for top, row in zip(best, scores, strict=True)
    ], metrics


def napkinxc(x: Any, y: Any, x_test: Any, truth: Any) -> tuple[Ranked, dict[str, float]]:
    from napkinxc import metrics
    from napkinxc.models import PLT

    for matrix in (x, y, x_test):
        matrix.sort_indices()
    model = PLT(f"{sys.argv[-1]}.model")
    model.fit(x, [row.indices.tolist() for row in y])
    ranked, true = model.predict_proba(x_test, top_k=5), [row.indices.tolist() for row in truth]
    worths = metrics.Jain_et_al_inverse_propensity(y)
    by_rank = {
        "P": metrics.precision_at_k(true, ranked),
        "R": metrics.recall_at_k(true, ranked),
        "NDCG": metrics.ndcg_at_k(true, ranked),
        "PSP": metrics.psprecision_at_k(true, ranked, worths),
        "PSNDCG": metrics.psndcg_at_k(true, ranked, worths),
    }
    return ranked, {f"{name}@{k}": values[k - 1] for name, values in by_rank.items() for k in RANKS}


def main(tool: str, train: str, test: str, lines: str) -> None:
    _, x, x_test, labels = read_splits(Path(train), Path(test), "en", 1)
    binariser = MultiLabelBinarizer(sparse_output=True)
    y = binariser.fit_transform(labels)
    truth = binariser.transform(row["labels"] for row in read(Path(test)))
    ranked, metrics = {"LibMultiLabel": libmultilabel, "napkinXC": napkinxc}[tool](
        x, y, x_test, truth
    )
    digits = ".4" if tool == "LibMultiLabel" else ".5f"
    with Path(lines).open("w", encoding="utf-8") as file:
        for row in ranked:
            print(*(f"{binariser.classes_[k]}:{score:{digits}}" for k, score in row), file=file)
    print(json.dumps({name: float(value) for name, value in metrics.items()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
