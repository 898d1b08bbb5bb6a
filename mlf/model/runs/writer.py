"""Writing a run: whole under a new name, then one pointer is swapped."""

import errno
import itertools
import logging
import os
import shutil
import time
from collections.abc import Collection
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from mlf.errors import RunError
from mlf.io.writers.atomic import sync
from mlf.model.runs.layout import (
    DEFAULT_KEEP,
    DEFAULT_ROOT,
    LOCK,
    POINTER,
    VERSION,
    WRITTEN_BY_MLF,
    Pointer,
    discard_marker,
    now,
    read_or_rebuild_pointer,
    read_pointer,
    version_folders,
    write_pointer,
)
from mlf.permissions import Restrictions, allowed_mode, restrict

log = logging.getLogger(__name__)

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_SECONDS_BETWEEN_TRIES = 0.1
_NEW_NAME = "%Y-%m-%d_%H-%M-%S"
_NEW_NAMES = "????-??-??_??-??-??*"


class RunWriter:
    """Holds a run's lock. Write into `staging`, then `publish()`.

    Leaving the block without publishing leaves the run as it was. With no `path`, the run is a
    new folder under `./runs/`. `wait` waits for another job's lock instead of failing. `force`
    accepts a folder with other content, and a damaged pointer.
    """

    path: Path
    staging: Path
    # The pointer as it was found, or None for a new run.
    pointer: Pointer | None
    # The permission bits that the run's files may have.
    mode: int

    def __init__(
        self,
        path: Path | str | None,
        restrictions: Restrictions = frozenset(),
        *,
        wait: bool = False,
        force: bool = False,
    ) -> None:
        self._asked_for = None if path is None else Path(path)
        self._restrictions, self._wait, self._force = restrictions, wait, force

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

    def publish(self, keep: int | None = None, repeats: Collection[str] = ()) -> None:
        """Make what is in `staging` the current version.

        `keep` changes the run's limit. Past the limit, the versions in `repeats` are deleted first.
        """
        version = self.staging.name.replace(".staging", "version")
        try:
            for written in [*self.staging.rglob("*"), self.staging]:
                restrict(written, self.mode)
                sync(written)
            # If the job dies before the pointer lists the version, the next job deletes it.
            discard_marker(self.path, version).touch()
            self.staging.rename(self.path / version)
            sync(self.path)
        except OSError as error:
            raise _cannot_write(self.path, error) from error
        old = self.pointer or Pointer(version, "", (), (), DEFAULT_KEEP, {})
        versions = (version, *old.versions)
        self._swap(old._replace(current=version, published=now(), versions=versions), keep, repeats)

    def keep_current(self, keep: int | None = None) -> None:
        """Add no version, but apply a new limit and stricter permissions to the run."""
        assert self.pointer
        current = self.path / self.pointer.current
        for path in [current, *current.rglob("*")]:
            restrict(path, self.mode)
        self._swap(self.pointer, keep)

    def _swap(self, pointer: Pointer, keep: int | None, repeats: Collection[str] = ()) -> None:
        keep = keep or pointer.keep
        # After a rollback the replaced version is not the newest, yet it is the way back.
        first = pointer.current, self.pointer and self.pointer.current
        retained = sorted(pointer.versions, key=lambda x: (x in repeats, x not in first))[:keep]
        for name in set(pointer.versions) - set(retained):
            discard_marker(self.path, name).touch()
        pointer = pointer._replace(
            versions=tuple(name for name in pointer.versions if name in retained),
            withdrawn=tuple(name for name in pointer.withdrawn if name in retained),
            keep=keep,
        )
        restrict(self.path / LOCK, self.mode)
        write_pointer(self.path, pointer, self.mode)

    def _open(self, undo: ExitStack) -> None:
        self.path = self._asked_for or _new_folder()
        self.mode = allowed_mode(self.path, self._restrictions)
        is_new = self._asked_for is None or not self.path.exists()
        _refuse_other_folders(self.path, force=self._force)

        if not _try_lock(self.path, undo):
            if not self._wait:
                raise RunError(
                    f"another job is training into {self.path}; give --wait to wait for it"
                )
            log.info("Waiting for another job to finish with %s", self.path)
            while not _try_lock(self.path, undo):
                time.sleep(_SECONDS_BETWEEN_TRIES)
        if is_new:
            restrict(self.path, self.mode)
            undo.callback(_remove_if_empty, self.path)
        undo.callback(_clear_leftovers, self.path)

        _clear_leftovers(self.path)
        self.pointer = read_or_rebuild_pointer(self.path)
        if self.pointer and not self._force:
            read_pointer(self.path)  # If it was rebuilt, this raises and says how to recover.
        self.staging = self.path / f".staging-{os.urandom(4).hex()}"
        self.staging.mkdir(self.mode)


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
    """Delete what stopped jobs left, and the versions marked for it. The lock must be held.

    A version is never deleted just because the pointer lacks it: the pointer may be damaged.
    """
    with suppress(OSError, RunError):
        listed = read_pointer(run).versions if (run / POINTER).exists() else ()
        for version in set(version_folders(run)) - set(listed):
            if discard_marker(run, version).exists():
                shutil.rmtree(run / version)
        for child in run.iterdir():
            is_lasting = child.name in (POINTER, LOCK) or VERSION.fullmatch(child.name)
            if is_lasting or not WRITTEN_BY_MLF.fullmatch(child.name):
                continue
            if child.is_dir():
                shutil.rmtree(child, ignore_errors=True)
            else:
                child.unlink()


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


def _refuse_other_folders(path: Path, *, force: bool) -> None:
    if not path.exists() or (path / POINTER).exists():
        return
    if not path.is_dir():
        raise RunError(
            f"{path} is a file, but a run is a folder, so not even --force replaces it; "
            "choose another --out"
        )
    if force or version_folders(path):
        return
    for child in sorted(path.iterdir()):
        if not WRITTEN_BY_MLF.fullmatch(child.name):
            raise RunError(
                f"{path} is not a run and is not empty (it holds {child.name}); "
                "choose another --out, or give --force to save the run beside those files"
            )


def _cannot_write(path: Path, error: OSError) -> RunError:
    return RunError(f"cannot write the run {path}: {error.strerror or error}")
