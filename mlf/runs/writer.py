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
from mlf.runs.layout import DEFAULT_ROOT, DISPOSABLE, LOCK, POINTER, read_pointer, write_pointer

log = logging.getLogger(__name__)

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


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

    def publish(self) -> None:
        """Make what is in `staging` the run's current version."""
        version = self.staging.name.replace(".staging", "version")
        try:
            for written in [*self.staging.rglob("*"), self.staging]:
                sync(written)
            self.staging.rename(self.path / version)
            sync(self.path)
        except OSError as error:
            raise _cannot_write(self.path, error) from error
        write_pointer(self.path, version)
        self._clear_leftovers()

    def _open(self, undo: ExitStack) -> None:
        import filelock  # Slow to import, and of no use to readers.

        self.path = self._asked_for or _new_folder()
        if self._asked_for is None or not self.path.exists():
            undo.callback(self._remove_if_empty)
        _refuse_other_folders(self.path)
        self.path.mkdir(parents=True, exist_ok=True)

        lock = filelock.FileLock(self.path / LOCK)
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            if not self._wait:
                raise RunError(
                    f"another job is training into {self.path}; give --wait to wait for it"
                ) from None
            log.info("Waiting for another job to finish with %s", self.path)
            lock.acquire()
        undo.callback(lock.release)
        undo.callback(self._clear_leftovers)

        self._clear_leftovers()
        self.staging = self.path / f".staging-{os.urandom(4).hex()}"
        self.staging.mkdir()

    def _clear_leftovers(self) -> None:
        """Delete every version but the current one. The lock must be held."""
        try:
            current = read_pointer(self.path).current if (self.path / POINTER).exists() else None
        except RunError:  # With a damaged pointer, any version may be the one to keep.
            current = "version-"
        for leftover in self.path.iterdir():
            if DISPOSABLE.fullmatch(leftover.name) and not (
                current and leftover.name.startswith(current)
            ):
                with suppress(OSError):
                    shutil.rmtree(leftover) if leftover.is_dir() else leftover.unlink()

    def _remove_if_empty(self) -> None:
        with suppress(OSError):
            if {child.name for child in self.path.iterdir()} <= {LOCK}:
                shutil.rmtree(self.path)


def _new_folder() -> Path:
    DEFAULT_ROOT.mkdir(exist_ok=True)
    name = time.strftime("%Y-%m-%d_%H-%M-%S")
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
