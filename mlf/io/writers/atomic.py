"""Files that appear whole or not at all."""

import glob
import os
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any, TextIO

from mlf.errors import MlfError
from mlf.permissions import ANY_MODE

if sys.platform != "win32":
    import fcntl


@contextmanager
def replacing_file(
    path: Path, mode: int = ANY_MODE, before_replacing: Callable[[Path], None] | None = None
) -> Iterator[TextIO]:
    """Open `path` for UTF-8 text. It takes the new content only if the block ends well.

    Missing folders are made. A link is followed. An existing file keeps its group, and those of its
    permission bits that are in `mode`. `before_replacing` gets the finished temporary file, and may
    raise.
    """
    if path.is_dir():
        raise MlfError(f"cannot write {path}: it is a folder")
    try:
        if is_stream(path):
            with path.open("a", encoding="utf-8", newline="") as file:
                yield file
        else:
            with _replacing(path.resolve(), mode, before_replacing) as file:
                yield file
    except OSError as error:
        if isinstance(error, BrokenPipeError) or not _concerns(error, path.resolve()):
            raise
        raise MlfError(f"cannot write {path}: {error.strerror or error}") from error


def is_stream(path: Path) -> bool:
    """Whether it is a device or a pipe, such as /dev/stdout, which cannot be replaced."""
    return path.parent in (Path("/dev"), Path("/dev/fd")) or path.is_fifo()


def sync(path: Path) -> None:
    """Wait until a file's content, or a folder's list of names, is on the disk."""
    if sys.platform == "win32" and path.is_dir():
        return
    descriptor = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def _replacing(
    path: Path, mode: int, before_replacing: Callable[[Path], None] | None
) -> Iterator[TextIO]:
    path.parent.mkdir(parents=True, exist_ok=True)
    _clear_leftovers(path)
    part = path.with_name(f"{_part_prefix(path)}{os.urandom(4).hex()}.part")
    try:
        # A replacement is private until it has the group and permissions of the existing file.
        create = partial(os.open, mode=(0o600 if path.exists() else 0o666) & mode)
        with open(part, "x", encoding="utf-8", newline="", opener=create) as file:
            with suppress(OSError):  # Not every file system has locks or permissions.
                _lock(file)
            with suppress(OSError):
                _copy_permissions(path.stat(), part, mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
            if before_replacing:
                before_replacing(part)
            if sys.platform == "win32":  # Elsewhere the lock is held until the name has changed.
                file.close()
            part.replace(path)
    finally:
        part.unlink(missing_ok=True)
    with suppress(OSError):  # The file is in place, so this is no longer a failure.
        sync(path.parent)


def _copy_permissions(old: os.stat_result, part: Path, mode: int) -> None:
    bits = stat.S_IMODE(old.st_mode) & mode
    if sys.platform != "win32" and part.stat().st_gid != old.st_gid:
        try:
            os.chown(part, -1, old.st_gid)
        except OSError:  # The user is not in that group. The new group gets only what everyone has.
            bits &= ~stat.S_IRWXG | (bits & stat.S_IRWXO) << 3
    part.chmod(bits)


def _clear_leftovers(path: Path) -> None:
    """Delete the temporary files that killed writers left. A live writer has locked its own."""
    for part in path.parent.glob(f"{glob.escape(_part_prefix(path))}{'[0-9a-f]' * 8}.part"):
        with suppress(OSError), part.open("r+b") as file:
            _lock(file)
            part.unlink()


def _part_prefix(path: Path) -> str:
    return f".{path.name[:50]}."  # Short enough for any file system, at four bytes a character.


def _lock(file: IO[Any]) -> None:
    if sys.platform != "win32":
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _concerns(error: OSError, path: Path) -> bool:
    """Whether the error is about `path`, and not about a file that the caller's block opens."""
    if not isinstance(error.filename, str):
        return True
    named = Path(error.filename).resolve()
    return path.is_relative_to(named) or named.name.startswith(_part_prefix(path))
