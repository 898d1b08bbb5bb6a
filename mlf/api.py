"""The Python API. Each function imports what it needs, so that `load` starts fast."""

import os
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from mlf.arrays import Target
from mlf.data import Corpus, Document
from mlf.errors import ConfigError, DataError
from mlf.model.model import Model
from mlf.model.storage import load_model
from mlf.readers import ReadOptions, Splits, read_corpus
from mlf.readers.labels import LabelShaper
from mlf.readers.splits import own_side, read_test_side
from mlf.runs import RunWriter, read_run

if TYPE_CHECKING:
    from mlf.config.config import Config
    from mlf.evaluation.evaluation import Evaluation
    from mlf.evaluation.run import Run
    from mlf.execution import Progress

PathName: TypeAlias = str | os.PathLike[str]
Files: TypeAlias = PathName | Sequence[PathName]
Data: TypeAlias = Files | Corpus | Iterable[Document] | Iterable[tuple[str, Iterable[str]]]


def read(files: Files, **options: Any) -> Corpus:
    """Read labelled documents. The options are the config's keys for reading."""
    from mlf.config.validation import validated

    sources = _files_or_corpus(files)
    if isinstance(sources, Corpus):
        raise ConfigError("read takes a file, a folder, or a list of them")
    read_options = validated(ReadOptions, options)
    if (
        read_options.test_size
        or read_options.split_by
        or read_options.split_column
        or read_options.min_label_count > 1
    ):
        raise ConfigError("read does not split or drop labels; give that option to train")
    return read_corpus(sources, read_options)


def train(
    data: Data | None = None,
    *,
    test: Data | None = None,
    config: "PathName | Config | None" = None,
    jobs: int | None = None,
    cache: bool = False,
    scheduler: str | None = None,
    progress: "Progress | None" = None,
    **settings: Any,
) -> "Run":
    """Train a model, and score it on `test`, on the corpus's own test side, or out of fold.

    `data` and `test` are files, a `Corpus`, or (text, labels) pairs. `settings` are config keys,
    and override those of the file `config`. `cache` reuses work on disk, as the command does.
    `progress`, and a `Config` for `config`, serve the commands and are not public.
    """
    from mlf.config.config import Config
    from mlf.config.files import load_config
    from mlf.execution import Cache, Executor
    from mlf.training.train import train_run

    named = {"train": data, "test": test}
    sides = {key: _files_or_corpus(side) for key, side in named.items() if side is not None}
    settings |= {key: () if isinstance(side, Corpus) else side for key, side in sides.items()}
    if not isinstance(config, Config):
        config = load_config(None if config is None else Path(config), settings)
    elif settings:
        raise ConfigError("a resolved config takes no further data or settings")
    in_memory = {key: side for key, side in sides.items() if isinstance(side, Corpus)}
    splits = _splits(config, **in_memory) if in_memory else None
    stored = Cache() if cache else None
    with Executor(jobs=jobs, cache=stored, scheduler=scheduler, progress=progress) as executor:
        return train_run(config, executor, splits)


def evaluate(model: Model, data: Data, *, target: Target | None = None) -> "Evaluation":
    """Score a model on labelled documents. Files are shaped as its training files were."""
    from mlf.evaluation.evaluation import evaluate_model

    if not isinstance(model, Model):
        raise ConfigError(
            f"evaluate takes a model, such as run.model or load(path), not a {type(model).__name__}"
        )
    corpus = _files_or_corpus(data)
    if not isinstance(corpus, Corpus):
        corpus = read_test_side(corpus, model.read_options)
    return evaluate_model(model, own_side(corpus, "test"), target)


def save(run: "Run", path: PathName, *, wait: bool = False) -> None:
    """Write a run's folder, replacing an earlier run atomically."""
    from mlf.evaluation.run import Run, write_run

    if not isinstance(run, Run):
        raise ConfigError(f"save takes the run that train returned, not a {type(run).__name__}")
    with RunWriter(Path(path), wait=wait) as writer:
        write_run(run, writer.staging)
        writer.publish()


def load(path: PathName) -> Model:
    """Load the model of a saved run. No code from the folder is run."""
    return read_run(Path(path), load_model)


def _files_or_corpus(data: Data) -> list[str] | Corpus:
    if isinstance(data, Mapping) or hasattr(data, "columns"):  # These would yield their keys.
        raise ConfigError(f"give a {type(data).__name__}'s documents as zip(texts, labels)")
    given = data.documents if isinstance(data, Corpus) else data
    items: list[Any] = [given] if isinstance(given, str | os.PathLike) else list(given)
    if not items:
        raise DataError("there are no documents")
    if all(isinstance(item, str | os.PathLike) for item in items):
        return list(map(os.fspath, items))
    shaper = LabelShaper(ReadOptions(), strict=True)
    documents = [_document(item, n, shaper) for n, item in enumerate(items, start=1)]
    return data if isinstance(data, Corpus) else Corpus(documents)


def _document(item: Any, position: int, shaper: LabelShaper) -> Document:
    origin = f"item {position}"
    match item:
        case Document(labels=tuple() | list() | None):
            return item
        case (str() as text, given):
            labels, unknown = shaper.parse(_as_json(given), origin)
            return Document(position, labels, text, origin=origin, numbered=True, unknown=unknown)
    raise DataError(f"{origin} is not a text with a list of its labels: {item!r:.80}")


def _as_json(labels: Any) -> Any:
    """Labels in memory mean what they would in a JSON Lines file."""
    if isinstance(labels, np.ndarray | np.generic):
        return labels.tolist()
    if isinstance(labels, Set | list | tuple):
        return list(map(_as_json, labels))
    if isinstance(labels, Mapping):
        return {_as_json(name): _as_json(flag) for name, flag in labels.items()}
    return labels


def _splits(config: "Config", train: Corpus | None = None, test: Corpus | None = None) -> Splits:
    """Fill in from the config's files the side that is not in memory."""
    read_options = config.read_options
    if train is None:
        if read_options.test_size or read_options.split_by or read_options.split_column:
            raise ConfigError("give either test, or test_size, split_by or split_column")
        splits = config.read_splits()
        return splits._replace(test=test and own_side(test, "test"))
    if replace(read_options, input_format="auto") != ReadOptions():
        raise ConfigError(
            "options for reading and splitting apply to files, not to documents in memory"
        )
    training = own_side(train, "train")
    if test is None and config.run.test:
        test = read_test_side(config.run.test, read_options)
    elif test is None and training is not train:
        test = train
    return Splits(training, test and own_side(test, "test"), ReadOptions())
