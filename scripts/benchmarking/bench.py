"""Runs mlf and the linear peers on the same plain files, and scores what they predict."""

import json
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import Any

import corpora
import synthetic

from benchmarking import environments
from benchmarking.files import Files, export, megabytes, read_records
from benchmarking.process import Command, Cost, measure, seconds_to_first_line, total
from benchmarking.scoring import (
    TOP_K,
    Labels,
    f1_figures,
    ranking_figures,
    recall_of,
    task_figures,
)

CHECKOUT = Path(__file__).parents[2].absolute()

Figures = dict[str, Any]


def mlf_of(checkout: Path) -> Command:
    return "env", f"PYTHONPATH={checkout.absolute()}", sys.executable, "-P", "-m", "mlf"


MLF = mlf_of(CHECKOUT)


class Bench:
    """What a tool wrote stays in `out` until the next tool starts."""

    def __init__(
        self,
        data: Path,
        scratch: Path,
        *,
        peers: Path,
        baseline: Path | None = None,
        sample: int | None = None,
        limit: float | None = None,
    ) -> None:
        self.data, self.scratch, self.peers = data, scratch, peers
        self.baseline, self.sample, self.limit = baseline, sample, limit
        self.out = scratch / "out"
        self.files = cache(lambda name: export(name, data, scratch, sample))

    def vocabulary(self, corpus: str) -> Path:
        return self.data / corpus / "vocabulary.tsv"

    def mlf(
        self, files: Files, *flags: object, command: Command = MLF, cached: Path | None = None
    ) -> Figures:
        """One process trains, and labels the test documents."""
        sides = files.train, "--test", files.test, "--language", files.language
        cost = self.train(command, *sides, *flags, cached=cached)
        predicted = _labels(next(self.out.glob("*/predictions.jsonl")))
        evaluate = *command, "eval", self.out, "--metric", "calibration_error", "--format", "json"
        metrics = subprocess.run(evaluate, stdout=subprocess.PIPE, check=True).stdout
        return {
            **cost._asdict(),
            **task_figures(files.truth, predicted, files.trained),
            "calibration_error": json.loads(metrics)["calibration_error"],
            **self._run_figures(),
        }

    def mlf_ranking(self, files: Files, *flags: object, command: Command = MLF) -> Figures:
        """The cost is that of `train` and `predict --top-k`. Predicting by the rule is extra."""
        training = self.train(command, files.train, "--language", files.language, *flags)
        predict = *command, "predict", "--quiet", self.out, files.test
        output = self.scratch / "predictions.jsonl"
        predicting = measure([*predict, "--top-k", TOP_K], self.limit, output)
        ranked = _labels(output)
        figures = {
            **total(training, predicting)._asdict(),
            **ranking_figures(files.truth, ranked),
            "documents_a_second": len(ranked) / predicting.seconds,
            **self._run_figures(),
        }
        if files.removed:
            return figures | {"removed_recall": recall_of(files.removed, files.truth, ranked)}
        figures["first_record_seconds"] = seconds_to_first_line(predict, output)
        return figures | f1_figures(files.truth, _labels(output), files.trained)

    def mlf_synthetic(self, shape: str) -> Figures:
        documents, labels, words, each = map(int, shape.split())
        path = self.scratch / "synthetic.jsonl"
        with path.open("w") as file:
            file.writelines(synthetic.lines(self.sample or documents, labels, words, each))
        cost = self.train(MLF, path)
        metrics = json.loads(next(self.out.glob("*/metrics.json")).read_bytes())
        return {**cost._asdict(), "micro": metrics["micro_f1"], **self._run_figures()}

    def peer(self, tool: str, files: Files, *flags: object) -> Figures:
        cost, predicted = self._peer(tool, files, *flags)
        return {**cost._asdict(), **f1_figures(files.truth, predicted, files.trained)}

    def transformer(self, files: Files) -> Figures:
        """It runs in mlf's environment, so that both have the same PyTorch."""
        shutil.rmtree(self.out, ignore_errors=True)
        self.out.mkdir()
        script = sys.executable, Path(__file__).with_name("transformer_peer.py")
        arguments = files.train, files.test, self.out, "--language", files.language
        cost = measure([*script, *arguments], self.limit)
        predicted = _labels(self.out / "predictions.jsonl")
        return {**cost._asdict(), **task_figures(files.truth, predicted, files.trained)}

    def napkinxc_ranking(self, files: Files) -> Figures:
        cost, ranked = self._peer("napkinxc", files, "--min-df", 2, "--top-k", TOP_K)
        model_mb = megabytes([self.out / "model"])
        return {**cost._asdict(), **ranking_figures(files.truth, ranked), "model_mb": model_mb}

    def peer_script(self) -> Command:
        python = environments.install(self.peers, "linear") / "python"
        return python, Path(__file__).with_name("peer.py")

    def _peer(self, tool: str, files: Files, *flags: object) -> tuple[Cost, Labels]:
        shutil.rmtree(self.out, ignore_errors=True)
        self.out.mkdir()
        arguments = tool, files.train, files.test, self.out, "--language", files.language
        cost = measure([*self.peer_script(), "train", *arguments, *flags], self.limit)
        return cost, _labels(self.out / "predictions.jsonl")

    def train(self, command: Command, *arguments: object, cached: Path | None = None) -> Cost:
        shutil.rmtree(self.out, ignore_errors=True)
        words = *command, "train", *arguments, "--out", self.out
        words = ("env", f"MLF_CACHE_DIR={cached}", *words) if cached else (*words, "--no-cache")
        return measure(words, self.limit)

    def _run_figures(self) -> Figures:
        return {
            "model_mb": megabytes([*self.out.glob("*/model*"), *self.out.glob("*/encoder")]),
            "run_mb": megabytes([self.out]),
            "stages": json.loads(next(self.out.glob("*/record.json")).read_bytes())["seconds"],
        }


def _labels(predictions: Path) -> Labels:
    return [
        [label.removeprefix(corpora.YKL_NAMESPACE) for label in record["labels"]]
        for record in read_records(predictions)
    ]
