"""The names inside a run folder.

RUN/mlf-run.json        the pointer: names the current version, and the others that are kept
RUN/version-1a2b3c4d/   a model and its records; never changed once published
RUN/.staging-5e6f7a8b/  a version that is being written
RUN/.discard-1a2b3c4d   marks that version for deletion, unless the pointer lists it
RUN/.mlf-lock           held by the job that is changing the run
"""

import json
import os
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from mlf.errors import ConfigError, RunError
from mlf.io.writers.atomic import replacing_file
from mlf.permissions import ANY_MODE

DEFAULT_ROOT = Path("runs")
DEFAULT_KEEP = 3
POINTER = "mlf-run.json"
LOCK = ".mlf-lock"
VERSION = re.compile(r"version-[0-9a-f]{8}")
# What a writer makes. All else in the folder is the user's.
WRITTEN_BY_MLF = re.compile(
    rf"(version|\.staging|\.discard)-[0-9a-f]{{8}}|{re.escape(LOCK)}|{re.escape(POINTER)}"
    rf"|\.{re.escape(POINTER)}\.[0-9a-f]{{8}}\.part"
)


class Pointer(NamedTuple):
    current: str
    # When `current` last changed.
    published: str
    # The versions on disk, newest first.
    versions: tuple[str, ...]
    # Those that a rollback has left behind. A later rollback skips them unless it names one.
    withdrawn: tuple[str, ...]
    # How many versions the run keeps.
    keep: int
    # By withdrawn version, the hashes of its data and its model. They outlive its folder.
    rolled_back: Mapping[str, Mapping[str, str]]


def read_pointer(run: Path) -> Pointer:
    try:
        fields = json.loads((run / POINTER).read_bytes())
        current = fields["current"]
        versions = tuple(fields.get("versions", [current]))  # The first release kept one.
        keep = int(fields.get("keep", max(DEFAULT_KEEP, len(versions))))
        # An untrusted run must not point outside its folder.
        if current not in versions or not all(map(VERSION.fullmatch, versions)) or keep < 1:
            raise ValueError
        withdrawn = tuple(name for name in versions if name in fields.get("withdrawn", ()))
        rolled_back = {name: dict(hashes) for name, hashes in fields.get("rolled_back", {}).items()}
        return Pointer(current, str(fields["published"]), versions, withdrawn, keep, rolled_back)
    except (FileNotFoundError, NotADirectoryError):
        raise RunError(_why_no_run(run)) from None
    except OSError as error:
        raise RunError(f"cannot read {run / POINTER}: {error.strerror}") from error
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError):
        problem = f"{run / POINTER} is damaged, or was written by a newer mlf"
        raise RunError(problem + _how_to_recover(run)) from None


def read_or_rebuild_pointer(run: Path) -> Pointer | None:
    """Where the pointer is lost, list every version's folder. None if there is no version."""
    try:
        return read_pointer(run)
    except RunError:
        if not (versions := version_folders(run)):
            return None
        # The old limit is lost too, so leave room for the next version.
        return Pointer(versions[0], now(), versions, (), max(DEFAULT_KEEP, len(versions) + 1), {})


def write_pointer(run: Path, pointer: Pointer, mode: int = ANY_MODE) -> None:
    with replacing_file(run / POINTER, mode) as file:
        file.write(json.dumps(pointer._asdict()) + "\n")


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


def version_folders(run: Path) -> tuple[str, ...]:
    """Return the names of the versions on the disk, newest first, whatever the pointer lists."""
    folders = [child for child in run.glob("version-*") if VERSION.fullmatch(child.name)]
    folders.sort(key=lambda folder: folder.lstat().st_mtime_ns, reverse=True)
    return tuple(folder.name for folder in folders)


def discard_marker(run: Path, version: str) -> Path:
    return run / version.replace("version", ".discard")


def refuse_part_of_run(path: Path) -> None:
    real = Path(os.path.realpath(path))
    for part in (real, *real.parents):
        if WRITTEN_BY_MLF.fullmatch(part.name) and (part.parent / POINTER).exists():
            raise ConfigError(f"{path} is a part of the run {part.parent}; name another file")


def _how_to_recover(run: Path) -> str:
    versions = [name for name in version_folders(run) if not discard_marker(run, name).exists()]
    if not versions:
        return ""
    return (
        f"; nothing was deleted. To recover, run: mlf rollback {run} {versions[0]} "
        f"(its versions, newest first: {', '.join(versions)})"
    )


def _why_no_run(path: Path) -> str:
    if not path.exists():
        return f"cannot open the model {path}: no such folder"
    if not path.is_dir():
        return f"{path} is a file, but a run is a folder that `mlf train` wrote"
    if recovery := _how_to_recover(path):
        return f"{path / POINTER} is missing{recovery}"
    if (path / LOCK).exists():
        return f"{path} holds no finished model: its training is still running, or was stopped"
    if (path.parent / POINTER).exists():
        return f"{path} is a part of a run; give the run itself, {path.parent}"
    if inner := max(path.glob(f"*/{POINTER}"), default=None):
        return f"{path} is not a run, but it holds runs, such as {inner.parent}"
    return f"{path} is not a run: it has no {POINTER}; give the folder that mlf train wrote"
