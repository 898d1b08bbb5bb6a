"""Writing a run: whole under a new name, then one pointer is swapped."""

import errno
import itertools
import logging
import os
import shutil
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from mlf.errors import RunError
from mlf.runs.files import sync
from mlf.runs.layout import (
    DEFAULT_ROOT,
    DISPOSABLE,
    LOCK,
    POINTER,
    VERSION,
    read_pointer,
    write_pointer,
)

log = logging.getLogger(__name__)

USUAL_KEEP = 3

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_SECONDS_BETWEEN_TRIES = 0.1
_NEW_NAME = "%Y-%m-%d_%H-%M-%S"
_NEW_NAMES = "????-??-??_??-??-??*"


class RunWriter:
    """Holds a run's lock. Write into `staging`, then `publish()`.

    Leaving the block without publishing leaves the run as it was. With no `path`, the run is a
    new folder under `./runs/`. `wait` waits for another job's lock instead of failing.
    """

    path: Path
    staging: Path

    def __init__(self, path: Path | str | None, *, wait: bool = False) -> None:
        self._asked_for = None if path is None else Path(path)
        self._wait = wait

    def __enter__(self) -> Self:
        try:
            with ExitStack() as undo:
                self._open(undo)
                self._undo = undo.pop_all()
        except OSError as error:
            raise _cannot_write(self._asked_for or DEFAULT_ROOT, error) from error
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._undo.close()
        if isinstance(error, OSError) and error.errno in _NO_ROOM:
            raise _cannot_write(self.path, error) from error

    def publish(self, keep: int = USUAL_KEEP) -> None:
        """Make what is in `staging` the current version, and the first of `keep` that stay."""
        version = self.staging.name.replace(".staging", "version")
        try:
            for written in [*self.staging.rglob("*"), self.staging]:
                sync(written)
            self.staging.rename(self.path / version)
            sync(self.path)
        except OSError as error:
            raise _cannot_write(self.path, error) from error
        try:
            replaced, _, earlier, withdrawn = read_pointer(self.path)
        except RunError:
            write_pointer(self.path, version, [version], ())
        else:
            # After a rollback the replaced version is not the newest, yet it is the way back.
            kept = sorted(earlier, key=lambda name: name != replaced)[: keep - 1]
            versions = [version, *(name for name in earlier if name in kept)]
            write_pointer(self.path, version, versions, withdrawn)
        _clear_leftovers(self.path)

    def _open(self, undo: ExitStack) -> None:
        self.path = self._asked_for or _new_folder()
        is_new = self._asked_for is None or not self.path.exists()
        _refuse_other_folders(self.path)

        if not _try_lock(self.path, undo):
            if not self._wait:
                raise RunError(
                    f"another job is training into {self.path}; give --wait to wait for it"
                )
            log.info("Waiting for another job to finish with %s", self.path)
            while not _try_lock(self.path, undo):
                time.sleep(_SECONDS_BETWEEN_TRIES)
        if is_new:
            undo.callback(_remove_if_empty, self.path)
        undo.callback(_clear_leftovers, self.path)

        _clear_leftovers(self.path)
        self.staging = self.path / f".staging-{os.urandom(4).hex()}"
        self.staging.mkdir()


def _try_lock(run: Path, undo: ExitStack) -> bool:
    """Take the lock until `undo` closes, unless another job has it."""
    import filelock  # Slow to import, and of no use to readers.

    run.mkdir(parents=True, exist_ok=True)  # A first training that fails removes its folder.
    try:
        undo.enter_context(filelock.FileLock(run / LOCK).acquire(blocking=False))
    except filelock.Timeout:
        return False
    return True


def _clear_leftovers(run: Path) -> None:
    """Delete all that writers made, but for the pointer's versions. The lock must be held."""
    with suppress(OSError):
        names = {child.name for child in run.iterdir() if DISPOSABLE.fullmatch(child.name)}
        try:
            names -= set(read_pointer(run).versions if (run / POINTER).exists() else ())
        except RunError:  # With a damaged pointer, any version may be the one to keep.
            names = {name for name in names if not VERSION.fullmatch(name)}
        for name in names:
            with suppress(OSError):
                if (run / name).is_dir():
                    shutil.rmtree(run / name)
                else:
                    (run / name).unlink()


def _remove_if_empty(run: Path) -> None:
    """The lock must be held, or another job could be about to write here."""
    with suppress(OSError):
        if [child.name for child in run.iterdir()] == [LOCK]:
            (run / LOCK).unlink()
            run.rmdir()


def _remove_abandoned_folders() -> None:
    """No later job trains into the folder of a killed job that had no `--out`."""
    for run in DEFAULT_ROOT.glob(_NEW_NAMES):
        with suppress(OSError), ExitStack() as undo:
            # A job stages only once it has the lock, so we cannot take the lock from under it.
            unfinished = any(run.glob(".staging-*")) and not (run / POINTER).exists()
            if unfinished and _try_lock(run, undo):
                _clear_leftovers(run)
                _remove_if_empty(run)


def _new_folder() -> Path:
    DEFAULT_ROOT.mkdir(exist_ok=True)
    _remove_abandoned_folders()
    name = time.strftime(_NEW_NAME)
    for attempt in itertools.count(1):
        folder = DEFAULT_ROOT / (name if attempt == 1 else f"{name}_{attempt}")
        with suppress(FileExistsError):
            folder.mkdir()
            break
    return folder


def _refuse_other_folders(path: Path) -> None:
    if not path.exists() or (path / POINTER).exists():
        return
    if not path.is_dir():
        raise RunError(f"{path} is a file, but a run is a folder; choose another --out")
    for child in sorted(path.iterdir()):
        if child.name not in (LOCK, POINTER) and not DISPOSABLE.fullmatch(child.name):
            raise RunError(
                f"{path} is not a run and is not empty (it holds {child.name}); "
                "choose another --out"
            )


def _cannot_write(path: Path, error: OSError) -> RunError:
    return RunError(f"cannot write the run {path}: {error.strerror or error}")
