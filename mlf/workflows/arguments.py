"""What the Python functions accept as a run, a model or data."""

import os
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from mlf.data import Corpus
from mlf.errors import ConfigError
from mlf.io.memory import Sources, names_as_records
from mlf.io.values import is_frame
from mlf.model.model import Model, pipeline_of
from mlf.model.pipeline import Pipeline
from mlf.model.runs import read_run
from mlf.model.storage import load_model
from mlf.workflows.promises.promiser import Promiser

if TYPE_CHECKING:
    from mlf.training.run import Run

PathName: TypeAlias = str | os.PathLike[str]
# A path, a frame or a `Corpus`, or a list of those; or records, documents, pairs or texts.
Data: TypeAlias = PathName | Corpus | Iterable[Any]

# The keys whose files hold documents. Those of any other are tables of something else.
_DOCUMENTS = ("train", "test", "dev", "unlabelled", "machine_tags")


def load(path: PathName) -> Model:
    """Load the model of a saved run. No code from the folder is run."""
    return read_run(
        Path(path), lambda folder: Model(load_model(folder), Promiser(folder.absolute()))
    )


def as_pipeline(given: "Model | Pipeline | Run | PathName") -> Pipeline:
    if isinstance(given, str | os.PathLike):
        return read_run(Path(given), load_model)
    if isinstance(given, Model):
        return pipeline_of(given)
    return given if isinstance(given, Pipeline) else as_run(given).pipeline


def as_run(given: "Run | PathName", *, with_held_out: bool = False) -> "Run":
    from mlf.training.run import Run, read_run_folder

    if isinstance(given, str | os.PathLike):
        return read_run(Path(given), partial(read_run_folder, with_held_out=with_held_out))
    if not isinstance(given, Run):
        kind = type(given).__name__
        raise ConfigError(f"give the run that mlf.train returned, or its folder, not a {kind}")
    return given


def as_files(settings: Mapping[str, Any], sources: Sources) -> dict[str, Any]:
    """Put a name in the place of each key's data in memory."""
    named = dict(settings)
    for key, value in settings.items():
        value = names_as_records(value) if key == "vocabulary" else value
        is_records = isinstance(value, list) and bool(value) and isinstance(value[0], Mapping)
        if key in ("scores", "predictions"):
            named[key] = sources.named(key, value)
        elif key in ("vocabulary", "corrections") and (is_records or is_frame(value)):
            (named[key],) = sources.of(key, value, as_table=True)
        elif key in _DOCUMENTS and value is not None and not (type(value) is tuple and not value):
            is_none = key not in ("train", "test") and type(value) is list and not value
            named[key] = () if is_none else sources.of(key, value, texts=key == "unlabelled")
    if settings.get("dev") is settings.get("train") is not None:  # The data includes a dev split.
        named["dev"] = named["train"]
    return named
