"""Other tools' scores: whether mlf scores them as they do, and the gain from combining with them.

python scripts/external_scores_study.py DATA_FOLDER
"""

import json
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import corpora
import numpy as np
import studies
from benchmarking import environments
from benchmarking.files import export
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier

import mlf
from mlf.data import Corpus
from mlf.features.encoder.defaults import MINI_LM
from mlf.features.encoder.vectorizer import Encoder
from mlf.io.writers.tables import Cell, Number, Percent, Table
from mlf.metrics import nine_metrics, parse_metrics

CORPORA = ("goemotions", "unfair-tos", "nlupp-banking")
_MAX_DOCUMENTS = 4000


def agreement(data: Path, peers: Path, folder: Path) -> Table:
    files, lines, rows = export("reuters", data, folder, None), folder / "scores.txt", []
    script = peers / "python", Path(__file__).with_name("ranking_peer.py")
    for tool in ("LibMultiLabel", "napkinXC"):
        printed = subprocess.check_output([*script, tool, files.train, files.test, lines])
        theirs = json.loads(printed.splitlines()[-1])
        flags = "--truth", files.test, "--predictions", lines, "--train", files.train
        command = sys.executable, "-m", "mlf", "eval", *flags, "--metric", ",".join(theirs)
        ours = json.loads(subprocess.check_output([*command, "--format", "json"]))
        for name, value in theirs.items():
            pair = value, ours[parse_metrics([name])[0].key]
            rows.append([tool, name, *(Number(100 * each, digits=4) for each in pair)])
    title = "Metrics on Reuters, as each tool computes them and as mlf eval does from its scores"
    return Table(["Tool", "Metric", "The tool", "mlf"], rows, title=title)


def combination(name: str, data: Path, folder: Path) -> list[Cell]:
    """The external model has the one threshold that is best on its held-out scores."""
    warnings.simplefilter("ignore")  # A fold may lack a rare label.
    train, test = (
        Corpus(studies.shuffled(split, 0)[:_MAX_DOCUMENTS]) for split in corpora.splits(name, data)
    )
    labels = sorted({*train.label_names, *test.label_names})
    encoder = Encoder.named(MINI_LM, 256, int8=True)
    x, x_test = (encoder.vectors([d.text for d in split.documents]) for split in (train, test))
    y, truth = train.label_matrix(labels), test.label_matrix(labels)
    model = OneVsRestClassifier(LogisticRegression(C=30, max_iter=1000))
    folds = KFold(5, shuffle=True, random_state=0)
    held_out = cross_val_predict(model, x, y.toarray(), cv=folds, method="predict_proba")
    scores = model.fit(x, y.toarray()).predict_proba(x_test)

    def f1(metrics: Any) -> float:
        return (metrics["micro_f1"] + metrics["macro_f1"]) / 2

    def f1_at(threshold: float, true: Any, found: Any) -> float:
        return f1(nine_metrics(true, type(true)(found >= threshold)))

    threshold = max(np.arange(0.05, 0.6, 0.025), key=lambda value: f1_at(value, y, held_out))
    np.savez(file := folder / f"{name}.npz", scores=np.r_[held_out, scores], labels=labels)
    runs = (
        mlf.train(train, test=test, jobs=1, scores=files) for files in ([], [f"external={file}"])
    )
    f1s = f1_at(threshold, truth, scores), *(f1(run.metrics) for run in runs)
    return [name, *map(Percent, f1s)]


def main() -> None:
    given = studies.parser_of(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        peers, folder = environments.install(given.peers, "linear"), Path(scratch)
        rows = studies.on_all_cores(combination, [(name, given.data, folder) for name in CORPORA])
        note = (
            "The external model is a logistic regression on MiniLM's vectors, with a tuned "
            f"threshold. Each split has {_MAX_DOCUMENTS:,} documents at most."
        )
        header = ["Corpus", "The external model", "The stack", "The stack with its scores"]
        tables = [
            Table(header, rows, title="The mean of micro and macro F1", notes=[note]),
            agreement(given.data, peers, folder),
        ]
    studies.write_page(given.out / "external-scores.md", "Other tools' scores", __file__, tables)


if __name__ == "__main__":
    main()
