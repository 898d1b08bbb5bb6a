"""Saving a trained run as a new version of a run folder."""

import filecmp
import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from mlf.errors import MlfError
from mlf.io.writers.atomic import replacing_file
from mlf.model.runs import RunWriter
from mlf.model.storage import ARRAYS, load_model
from mlf.training.config.config import Config
from mlf.training.config.files import read_settings
from mlf.training.run import Run, read_held_out, write_run

# These hold times and paths, which differ between two trainings of the same model.
_CONFIG, _RECORD = "config.yaml", "record.json"
# So few rows are unlikely to be the reason for a rollback.
_FEW_ROWS = 10
_DAMAGED = (OSError, ValueError, LookupError, TypeError, MlfError)

_Rows = set[tuple[int, frozenset[str]]]


class StagedRun:
    """A run that is written into the writer's staging folder, and is not yet in service."""

    def __init__(self, run: Run, writer: RunWriter) -> None:
        self._run, self._writer = run, writer
        self._current = writer.pointer and writer.path / writer.pointer.current
        write_run(run, writer.staging)
        if pointer := writer.pointer:
            # Publishing may delete a withdrawn version, so the pointer takes over its hashes.
            unrecorded = (name for name in pointer.withdrawn if name not in pointer.rolled_back)
            hashes = {name: _hashes(writer.path / name) for name in unrecorded}
            writer.pointer = pointer._replace(rolled_back={**hashes, **pointer.rolled_back})

    def rolled_back_as(self) -> str | None:
        """Return the rolled-back version whose model or training data this run brings back."""
        return next(iter(self._brought_back()), None)

    def _brought_back(self) -> list[str]:
        pointer = self._writer.pointer
        if not (pointer and self._current and pointer.rolled_back):
            return []
        # If the version in service has the same data, the rollback was about something else.
        changed = _hashes(self._writer.staging).items() - _hashes(self._current).items()
        rows, current_rows = _rows(self._writer.staging), _rows(self._current)
        return [
            name
            for name, hashes in pointer.rolled_back.items()
            if changed & hashes.items()
            or _brings_back(rows, _rows(self._writer.path / name), current_rows)
        ]

    def publish(self, keep: int | None = None) -> bool:
        """Put it in service. Return False if the same model is there, which adds no version."""
        if not (self._current and self._is_identical_to(self._current)):
            self._forget_rollbacks()
            self._writer.publish(keep, self._repeats())
            return True
        config = (self._writer.staging / _CONFIG).read_text("utf-8")
        if config != (self._current / _CONFIG).read_text("utf-8"):
            # The data has moved, and `report` and `audit` look for it by this file.
            with replacing_file(self._current / _CONFIG) as file:
                file.write(config)
        self._writer.keep_current(keep)
        return False

    def _forget_rollbacks(self) -> None:
        """Stop refusing the versions that this run brings back, since the user has insisted."""
        if pointer := self._writer.pointer:
            # The names stay, or the next job would record the hashes again.
            accepted: dict[str, dict[str, str]] = {name: {} for name in self._brought_back()}
            self._writer.pointer = pointer._replace(rolled_back={**pointer.rolled_back, **accepted})

    def _repeats(self) -> list[str]:
        """Return the versions that repeat the training of this run, or of another kept version.

        Their files may differ, as after an upgrade, yet they must not push out a different model.
        """
        if not (pointer := self._writer.pointer):
            return []
        seen, repeats = [], []
        for name in dict.fromkeys((self._writer.staging.name, pointer.current, *pointer.versions)):
            with suppress(*_DAMAGED):
                if (training := _training(self._writer.path / name)) in seen:
                    repeats.append(name)
                seen.append(training)
        return repeats

    def _is_identical_to(self, version: Path) -> bool:
        staging = self._writer.staging
        files = [path.relative_to(staging) for path in staging.rglob("*") if path.is_file()]
        with suppress(*_DAMAGED):
            return _training(version) == _training(staging) and all(
                filecmp.cmp(staging / file, version / file, shallow=False)
                for file in files
                if file.name not in (_CONFIG, _RECORD)
            )
        return False


def _record(version: Path) -> Mapping[str, Any]:
    return json.loads((version / _RECORD).read_bytes())


def _training(version: Path) -> tuple[object, ...]:
    """Return a version's options and data, and its metrics, which show a change in other inputs."""
    config, record = Config.from_settings(read_settings(version / _CONFIG)), _record(version)
    metrics = (version / "metrics.json").read_bytes()
    return config.model_options(), record["train"], record["test"], metrics


def _brings_back(rows: _Rows, withdrawn: _Rows, current: _Rows) -> bool:
    """Whether `rows` are a withdrawn version's, in any order or with a few more."""
    if withdrawn and rows == withdrawn and rows != current:
        return True
    introduced = withdrawn - current
    are_most_new_rows = len(introduced) > max(_FEW_ROWS, len(rows - current) / 2)
    return are_most_new_rows and introduced <= rows


def _rows(version: Path) -> _Rows:
    """Return each training document's fingerprint with its labels, if the version has them."""
    with suppress(*_DAMAGED):
        pipeline = load_model(version)
        if (held_out := read_held_out(version, pipeline)) and held_out.fingerprints is not None:
            by_document = held_out.truth.yes.tolil().rows
            labels = (frozenset(pipeline.labels[k] for k in row) for row in by_document)
            return set(zip(held_out.fingerprints.tolist(), labels, strict=True))
    return set()


def _hashes(version: Path) -> dict[str, str]:
    with suppress(*_DAMAGED), (version / ARRAYS).open("rb") as file:
        model = hashlib.file_digest(file, "sha256").hexdigest()
        return {"data": str(_record(version)["train"]["sha256"]), "model": model}
    return {}
