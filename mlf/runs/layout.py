"""The names inside a run folder.

RUN/mlf-run.json        the pointer: names the current version, and the others that are kept
RUN/version-1a2b3c4d/   a model and its records; never changed once published
RUN/.staging-5e6f7a8b/  a version that is being written
RUN/.mlf-lock           held by the job that is changing the run
"""

import json
import os
import re
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple, TextIO

from mlf.errors import ConfigError, RunError
from mlf.runs.files import replacing_file

DEFAULT_ROOT = Path("runs")
POINTER = "mlf-run.json"
LOCK = ".mlf-lock"
VERSION = re.compile(r"version-[0-9a-f]{8}")
# What a writer makes and may therefore delete. All else in the folder is the user's.
DISPOSABLE = re.compile(
    rf"(version|\.staging)-[0-9a-f]{{8}}|\.{re.escape(POINTER)}\.[0-9a-f]{{8}}\.part"
)


class Pointer(NamedTuple):
    current: str
    # When `current` last changed.
    published: str
    # Those that are kept, newest first. Any other may be half deleted.
    versions: tuple[str, ...]
    # Those that a rollback has left behind, and to which no other returns unasked.
    withdrawn: tuple[str, ...]


def read_pointer(run: Path) -> Pointer:
    try:
        fields = json.loads((run / POINTER).read_bytes())
        current = fields["current"]
        versions = tuple(fields.get("versions", [current]))  # Earlier releases kept one.
        # A stranger's run may not point outside.
        if current not in versions or not all(map(VERSION.fullmatch, versions)):
            raise ValueError
        withdrawn = tuple(name for name in versions if name in fields.get("withdrawn", ()))
        return Pointer(current, str(fields["published"]), versions, withdrawn)
    except (FileNotFoundError, NotADirectoryError):
        raise RunError(_why_no_run(run)) from None
    except OSError as error:
        raise RunError(f"cannot read {run / POINTER}: {error.strerror}") from error
    except (ValueError, KeyError, TypeError, RecursionError):
        raise RunError(f"{run / POINTER} is damaged, or was written by a newer mlf") from None


def write_pointer(
    run: Path, current: str, versions: Sequence[str], withdrawn: Collection[str]
) -> None:
    now = datetime.now(UTC).isoformat(timespec="microseconds")
    pointer = Pointer(current, now, tuple(versions), tuple(v for v in versions if v in withdrawn))
    with replacing_file(run / POINTER) as file:
        file.write(json.dumps(pointer._asdict()) + "\n")


def atomic_file(path: Path | str) -> AbstractContextManager[TextIO]:
    """`replacing_file` for a name that the user gave, which may not be one of a run's own."""
    real = Path(os.path.realpath(path))
    for part in (real, *real.parents):
        is_ours = part.name in (POINTER, LOCK) or DISPOSABLE.fullmatch(part.name)
        if is_ours and (part.parent / POINTER).exists():
            raise ConfigError(f"{path} is a part of the run {part.parent}; name another file")
    return replacing_file(path)


def _why_no_run(path: Path) -> str:
    if not path.exists():
        return f"there is no run at {path}: no such folder"
    if not path.is_dir():
        return f"{path} is a file, but a run is a folder that `mlf train` wrote"
    if (path / LOCK).exists():
        return f"{path} holds no finished model: its training is still running, or was stopped"
    if (path.parent / POINTER).exists():
        return f"{path} is a part of a run; give the run itself, {path.parent}"
    if inner := max(path.glob(f"*/{POINTER}"), default=None):
        return f"{path} is not a run, but it holds runs, such as {inner.parent}"
    return f"{path} is not a run: it has no {POINTER}"
