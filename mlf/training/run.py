"""A run, and its folder."""

import html
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from mlf.arrays import chunks
from mlf.data.held_out import HeldOut
from mlf.data.parts import require, to_arrays
from mlf.model.archive import write_arrays
from mlf.model.model import Model, PromiseSource
from mlf.model.pipeline import Pipeline
from mlf.model.storage import load_model, read_part, save_model, trusting_nothing
from mlf.permissions import Restrictions
from mlf.training.config.config import Config
from mlf.training.config.files import dump_config, read_settings
from mlf.training.evaluation.evaluation import Evaluation

_TABLES = "held-out.npz", "dev.npz", "machine.npz"


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """A trained model with its scores. `model`, `evaluation`, `metrics` and `record` are public."""

    pipeline: Pipeline
    # On the test split, or else on dev, out of fold, or on the latest training documents.
    evaluation: Evaluation
    config: Config
    # What made it: versions, the data's hashes, tuned options and seconds per stage.
    record: Mapping[str, Any]
    # None if no fold was held out, in a run of the first release, or if it was not asked for.
    held_out: HeldOut | None = None
    # The scores that set a promise, if not `held_out`: of dev, or of the forward estimate.
    dev: HeldOut | None = None
    # The machine-labelled documents' scores, where `held_out` has the human-labelled ones'.
    machine: HeldOut | None = None
    # Who could not read its input files when it was trained. It is not saved.
    restrictions: Restrictions = frozenset()
    # Lets `model` promise a precision. `mlf.train` gives it.
    promise_source: PromiseSource | None = None

    def __repr__(self) -> str:
        return f"<mlf.Run: {self.model!r}, {self.evaluation!r}>"

    def _repr_html_(self) -> str:
        about = f"{html.escape(self.pipeline.method)}, {len(self.pipeline.labels):,} labels<br>"
        return self.evaluation._repr_html_(about)

    @cached_property
    def model(self) -> Model:
        return Model(self.pipeline, self.promise_source)

    def with_all_scored(self) -> "Run":
        """Return the run with an evaluation that has a row for every scored document."""
        return replace(self, evaluation=self.evaluation.of_all)

    @property
    def metrics(self) -> dict[str, float]:
        return self.evaluation.metrics

    @property
    def label_counts(self) -> Mapping[str, int] | None:
        """Each label's training documents. None if the record leaves out model-labelled ones."""
        return None if "machine" in self.record else self.record["train"]["label_counts"]


def write_run(run: Run, folder: Path) -> None:
    save_model(run.pipeline, folder)
    parts = run.evaluation, run.held_out, run.dev, run.machine
    for name, part in zip(("evaluation.npz", *_TABLES), parts, strict=True):
        if part is not None:
            saved = part if run.config.run.keep_texts else replace(part, excerpts={})
            write_arrays(folder / name, to_arrays(saved))
    (folder / "config.yaml").write_text(dump_config(run.config), encoding="utf-8")
    metrics = {**run.metrics, "split": run.evaluation.split}
    for name, content in (("metrics.json", metrics), ("record.json", run.record)):
        (folder / name).write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")
    with (folder / "predictions.jsonl").open("w", encoding="utf-8") as file:
        file.writelines(
            json.dumps(line) + "\n" for line in _prediction_lines(run.evaluation.of_all)
        )


def read_run_folder(folder: Path, *, with_held_out: bool = False) -> Run:
    pipeline = load_model(folder)
    with trusting_nothing(folder / "evaluation.npz") as path:
        evaluation = read_part(path)
        known = evaluation.labels[: evaluation.n_known]
        require(known == pipeline.labels[: len(known)], "it belongs to another model")
    with trusting_nothing(folder / "config.yaml") as path:
        config = Config.from_settings(read_settings(path))
    with trusting_nothing(folder / "record.json") as path:
        record = dict(json.loads(path.read_bytes()))
        counts = record["train"]["label_counts"].values()
        require(all(type(n) is int and 0 <= n < 2**63 for n in counts), "a label's count is wrong")
        require(isinstance(record["test"], dict | None), "its test data is not described")
    if not with_held_out:
        return Run(pipeline, evaluation, config, record)
    held_out, dev, machine = (_read_table(folder / name, pipeline) for name in _TABLES)
    return Run(pipeline, evaluation, config, record, held_out, dev, machine)


def read_held_out(folder: Path, pipeline: Pipeline) -> HeldOut | None:
    return _read_table(folder / _TABLES[0], pipeline)


def _read_table(path: Path, pipeline: Pipeline) -> HeldOut | None:
    if not path.exists():
        return None
    with trusting_nothing(path):
        scored = read_part(path)
        n_labels = scored.truth.shape[1]  # A refitted pipeline may have more than dev had.
        is_whole = 0 <= scored.table.labels.min() <= scored.table.labels.max() < n_labels
        require(is_whole and n_labels <= len(pipeline.labels), "it belongs to another model")
    return scored


def _prediction_lines(evaluation: Evaluation) -> Iterator[dict[str, Any]]:
    """The records that `mlf predict` would write."""
    if not evaluation.ids:
        return
    ids, names = evaluation.labels, evaluation.names
    for row, chosen, labels, values in _rows(evaluation):
        pairs = zip(labels, values, strict=True)
        scores = {ids[k]: value for k, value in pairs if k in chosen and value > -np.inf}
        record = {"id": evaluation.ids[row], "labels": list(scores), "scores": scores}
        yield record | ({"names": {label: names[label] for label in scores}} if names else {})


def _rows(evaluation: Evaluation) -> Iterator[tuple[int, list[int], list[int], list[float]]]:
    """Yield each row's number, predicted labels, ranking and scores."""
    (labels, scores), rows = evaluation.ranked, range(len(evaluation.ids))
    for chunk in chunks(len(rows), labels.shape[1]):
        predicted = evaluation.predicted[chunk]
        columns = predicted.indices.tolist()
        chosen = (columns[start:end] for start, end in pairwise(predicted.indptr.tolist()))
        ranked = labels[chunk].tolist(), np.round(scores[chunk], 6).tolist()
        yield from zip(rows[chunk], chosen, *ranked, strict=True)
