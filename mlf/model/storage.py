"""A model as two files: a JSON manifest of its parts, and their arrays."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np

import mlf
from mlf.arrays import Arrays
from mlf.errors import RunError
from mlf.model import stacked  # noqa: F401 (a kind of part is known once it is imported)
from mlf.model.model import Model
from mlf.parts import NewerPartError, pack, unpack

FORMAT = 1
MANIFEST = "model.json"
ARRAYS = "model.npz"


def save_model(model: Model, folder: Path) -> None:
    arrays: Arrays = {}
    parts = pack(model, arrays)
    manifest = {"format": FORMAT, "written_by": f"mlf {mlf.__version__}", "model": parts}
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n", encoding="utf-8")
    # Zip checks the arrays. This checks the manifest, and that the two belong together.
    arrays["checksum"] = np.array(_checksum(parts))
    np.savez(folder / ARRAYS, allow_pickle=False, **arrays)


def load_model(folder: Path) -> Model:
    reading = folder / MANIFEST
    try:
        manifest = json.loads(reading.read_bytes())
        if manifest["format"] > FORMAT:
            raise NewerPartError(f"format {manifest['format']}")
        reading = folder / ARRAYS
        with reading.open("rb") as file, np.load(file, allow_pickle=False) as stored:
            arrays = {name: stored[name] for name in stored.files}
        reading = folder / MANIFEST
        model = unpack(manifest["model"], arrays)
        if arrays["checksum"] != _checksum(manifest["model"]) or not isinstance(model, Model):
            raise ValueError(f"it does not match {ARRAYS}")
    except NewerPartError as error:
        raise RunError(
            f"{reading} has {error}, which mlf {mlf.__version__} does not know; upgrade mlf"
        ) from None
    except OSError as error:
        raise RunError(f"cannot read {reading}: {error.strerror or error}") from error
    except Exception as error:  # Damage shows as nearly any kind of error.
        raise RunError(f"{reading} is damaged: {_first_line(error)}") from error
    return model


def _checksum(parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def _first_line(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"it has no {error}"
    # NumPy takes whatever is not an array for a pickle, and advises loading it as one.
    return "it is not a file of arrays" if "pickle" in str(error) else str(error).partition("\n")[0]
