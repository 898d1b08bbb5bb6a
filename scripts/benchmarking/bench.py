"""Runs mlf and the peers on the same plain files, and scores them with the same code."""

import json
import subprocess
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import corpora

import mlf
from benchmarking.process import measure
from mlf.config.config import Config
from mlf.data import Corpus
from mlf.evaluation.run import read_data, read_run_folder
from mlf.metrics import AVERAGES, nine_metrics, ranked_hits, reliability
from mlf.runs import read_run

PEERS = ("libmultilabel==0.10.0", "napkinxc==0.7.2", "scikit-learn==1.9.1", "fugashi", "ipadic")
PEER_SCRIPT = Path(__file__).with_name("peer.py")
MLF = Path(sys.executable).with_name("mlf")


class Files(NamedTuple):
    train: Path
    test: Path
    language: str


def peers_python(folder: Path) -> Path:
    """LibMultiLabel's liblinear has the import name of ours, so the peers live apart."""
    python = folder.absolute() / "bin/python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", *PEERS], check=True)
    return python


class Bench:
    def __init__(self, data: Path, scratch: Path, python: Path) -> None:
        self.scratch = scratch
        self.python = python
        self.run = scratch / "run"
        self._data = data
        self.files = cache(self._export)

    def mlf(self, files: Files, *flags: object) -> dict[str, Any]:
        """Train with nothing cached. The run stays in `self.run` until the next call."""
        sides = files.train, "--test", files.test, "--language", files.language
        cost = measure([MLF, "train", *sides, "--out", self.run, "--no-cache", *flags])
        run = read_run(self.run, read_run_folder)
        found = run.evaluation
        hits = ranked_hits(found.truth, found.ranked_labels, found.ranked_scores)
        return {
            **cost._asdict(),
            **self._scored(files, next(self.run.glob("*/predictions.jsonl"))),
            "calibration_error": round(reliability(found.ranked_scores, hits).error, 5),
            "model_mb": round(sum(f.stat().st_size for f in self.run.glob("*/model.*")) / 1e6, 1),
            "stages": run.record["seconds"],
        }

    def peer(self, tool: str, files: Files, *flags: object) -> dict[str, Any]:
        predictions = self.scratch / "predictions.jsonl"
        arguments = tool, files.train, files.test, predictions, "--language", files.language
        cost = measure([self.python, PEER_SCRIPT, "train", *arguments, *flags])
        return {**cost._asdict(), **self._scored(files, predictions)}

    def _scored(self, files: Files, predictions: Path) -> dict[str, float]:
        """Macro F1 is over the labels of training, of the truth and of the predictions."""
        truth = _read(files.test)
        lines = map(json.loads, predictions.read_text(encoding="utf-8").splitlines())
        predicted = Corpus(mlf.Document(line["id"], tuple(line["labels"])) for line in lines)
        names = sorted(
            {name for c in (_read(files.train), truth, predicted) for name in c.label_names}
        )
        metrics = nine_metrics(truth.label_matrix(names), predicted.label_matrix(names))
        return {average: round(metrics[f"{average}_f1"], 5) for average in AVERAGES}

    def _export(self, name: str, every: int = 1) -> Files:
        """Write a corpus as JSON Lines or LIBSVM, keeping one training document in `every`."""
        settings = corpora.settings(name, self._data)
        train, test, _ = read_data(Config.from_settings(settings))
        assert test is not None
        labels = sorted({*train.label_names, *test.label_names})
        suffix = ".jsonl" if train.documents[0].features is None else ".svm"
        paths = [self.scratch / f"{name}-{every}-{side}{suffix}" for side in ("train", "test")]
        for path, documents in zip(paths, (train.documents[::every], test.documents), strict=True):
            path.write_text("".join(_line(document, labels) for document in documents))
        return Files(*paths, settings["language"])


@cache
def _read(path: Path) -> Corpus:
    return mlf.read(path)


def _line(document: mlf.Document, labels: Sequence[str]) -> str:
    if document.features is None:
        return json.dumps({"text": document.text, "labels": document.labels}) + "\n"
    numbers = ",".join(str(labels.index(label)) for label in document.labels or ())
    pairs = zip(document.features.columns, document.features.values, strict=True)
    # A row needs a feature, or it would be a blank line.
    cells = " ".join(f"{column + 1}:{value:g}" for column, value in pairs) or "1:0"
    return f"{numbers} {cells}\n"
