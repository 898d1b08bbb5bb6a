"""A run: one config taken from files to figures, and its folder."""

import json
import logging
import platform
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

import mlf
from mlf.config.config import Config
from mlf.config.files import dump_config, read_settings
from mlf.data import Corpus
from mlf.errors import ConfigError
from mlf.evaluation.evaluation import Evaluation, count_trained_on, evaluate_model
from mlf.execution import Executor
from mlf.features.encoder import Encoder
from mlf.model.model import Model
from mlf.model.storage import load_model, read_arrays, save_model, trusting_nothing
from mlf.parts import from_arrays, require, to_arrays
from mlf.readers import Splits, read_splits
from mlf.training.workbench import Workbench

log = logging.getLogger(__name__)

_LIBRARIES = ("numpy", "scipy", "scikit-learn", "liblinear-official", "nltk")


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """Its public face is `model`, `evaluation`, `metrics` and `record`."""

    model: Model
    # On the test split, or else out of fold.
    evaluation: Evaluation
    config: Config
    # What made it: versions, the data's hashes, tuned options and seconds per stage.
    record: Mapping[str, Any]

    def __repr__(self) -> str:
        return f"<mlf.Run: {self.model!r}, {self.evaluation!r}>"

    @property
    def metrics(self) -> dict[str, float]:
        return self.evaluation.metrics


def read_data(config: Config) -> Splits:
    if not config.run.train:
        raise ConfigError("name the training data, as in: mlf train FILE, or the config key train")
    for source in config.run.train:
        if source.lower().endswith((".yaml", ".yml")):
            raise ConfigError(f"{source} is named as data; give a config as --config {source}")
    return read_splits(config.run.train, config.run.test, config.reading, seed=config.run.seed)


def train_run(config: Config, executor: Executor, splits: Splits | None = None) -> Run:
    """Train on the config's files, or on `splits` where the data is in memory."""
    seconds: dict[str, float] = {}

    @contextmanager
    def stage(name: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        seconds[name] = round(time.perf_counter() - started, 3)

    with stage("read"):
        train, test, reading = splits or read_data(config)
    log.info("Training on %d documents with %d labels", len(train), len(train.label_names))
    with stage("features"):
        bench = Workbench(
            train,
            config.features,
            executor,
            n_folds=config.run.folds,
            seed=config.run.seed,
            reading=reading,
        )
        bench.check_options_are_used(config.recipe)
        bench.prepare(config.recipe)
    with stage("fit"):
        model, out_of_fold, findings = bench.fit(config.recipe)
    with stage("evaluate"):
        if test is None:
            evaluation = Evaluation.of(out_of_fold(), model.labels, train, "out-of-fold")
        else:
            evaluation = evaluate_model(model, test, workers=bench.workers)
        evaluation = evaluation.with_excerpts(train if test is None else test)
    record = {
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": {"mlf": mlf.__version__, "python": platform.python_version()}
        | {name: version(name) for name in _LIBRARIES},
        "encoder": _encoder_of(model),
        "seed": config.run.seed,
        "jobs": executor.jobs,
        "train": _described(train) | {"label_counts": _label_counts(train)},
        "test": test and _described(test) | {"also_in_train": count_trained_on(model, test)},
        "findings": findings,
        "seconds": seconds,
    }
    return Run(model, evaluation, config, record)


def write_run(run: Run, folder: Path) -> None:
    save_model(run.model, folder)
    np.savez(folder / "evaluation.npz", allow_pickle=False, **to_arrays(run.evaluation))
    (folder / "config.yaml").write_text(dump_config(run.config), encoding="utf-8")
    metrics = {**run.metrics, "split": run.evaluation.split}
    for name, content in (("metrics.json", metrics), ("record.json", run.record)):
        (folder / name).write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")
    with (folder / "predictions.jsonl").open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(line) + "\n" for line in _prediction_lines(run.evaluation))


def read_run_folder(folder: Path) -> Run:
    model = load_model(folder)
    with trusting_nothing(folder / "evaluation.npz") as path:
        evaluation = from_arrays(read_arrays(path))
        known = evaluation.labels[: evaluation.n_known]
        require(known == model.labels, "it belongs to another model")
    with trusting_nothing(folder / "config.yaml") as path:
        config = Config.from_settings(read_settings(path))
    with trusting_nothing(folder / "record.json") as path:
        record = dict(json.loads(path.read_bytes()))
        counts = record["train"]["label_counts"].values()
        require(all(type(n) is int and 0 <= n < 2**63 for n in counts), "a label's count is wrong")
        require(isinstance(record["test"], dict | None), "its test data is not described")
    return Run(model, evaluation, config, record)


def _encoder_of(model: Model) -> dict[str, Any] | None:
    encoder = model.space.views.get("encoder")
    return asdict(encoder) if isinstance(encoder, Encoder) else None


def _described(corpus: Corpus) -> dict[str, Any]:
    return {"documents": len(corpus), "labels": len(corpus.label_names), "sha256": corpus.digest}


def _label_counts(corpus: Corpus) -> dict[str, int]:
    counts = corpus.label_matrix(corpus.label_names).getnnz(axis=0).tolist()
    return dict(zip(corpus.label_names, counts, strict=True))


def _prediction_lines(evaluation: Evaluation) -> Iterator[dict[str, Any]]:
    """The records that `mlf predict` would write."""
    assert evaluation.ranked_labels is not None
    assert evaluation.ranked_scores is not None
    predicted, names = evaluation.predicted, evaluation.labels
    columns, starts = predicted.indices.tolist(), predicted.indptr.tolist()
    ranked = evaluation.ranked_labels.tolist(), np.round(evaluation.ranked_scores, 6).tolist()
    for row, (labels, values) in enumerate(zip(*ranked, strict=True)):
        chosen = columns[starts[row] : starts[row + 1]]
        pairs = zip(labels, values, strict=True)
        scores = {names[k]: value for k, value in pairs if k in chosen and value > -np.inf}
        yield {"id": evaluation.ids[row], "labels": list(scores), "scores": scores}
