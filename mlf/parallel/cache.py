"""A disk cache of task results: one `.npz` file each, with least-recently-used eviction."""

import json
import logging
import math
import os
import re
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mlf.arrays import Arrays
from mlf.errors import ConfigError
from mlf.parallel.digest import DIGEST_LENGTH, digest_of
from mlf.parallel.version import build_version

log = logging.getLogger(__name__)

DEFAULT_LIMIT_GB = 5
# Only files with such a name are ever deleted: the folder may hold the user's own.
_OUR_FILE = re.compile(rf"mlf-[0-9a-f]{{{DIGEST_LENGTH}}}\.(npz|[0-9a-f]+\.part)")
_SECONDS_UNTIL_ABANDONED = 3600


class Entry(NamedTuple):
    last_used: float
    size: int
    path: str


class Cache:
    """A folder of results that any number of jobs can share, with no lock.

    `folder` defaults to `MLF_CACHE_DIR` or the user's cache folder, and `limit`, in bytes, to
    `MLF_CACHE_LIMIT_GB`. No failure of the disk ever fails the caller.
    """

    def __init__(self, folder: Path | None = None, *, limit: int | None = None) -> None:
        self.folder = _default_folder() if folder is None else Path(folder)
        self.limit = _default_limit() if limit is None else limit
        self._writable = True
        self._written_since_trim = 0

    def get(self, key: str) -> Arrays | None:
        """Return the entry, or None if it is absent or damaged."""
        path = self._path(key)
        try:
            file = path.open("rb")
        except OSError:
            return None
        try:
            with file, np.load(file, allow_pickle=False) as stored:
                contents = stored["contents"].item()
                names = json.loads(contents)
                arrays = {name: stored[f"arr_{n}"] for n, name in enumerate(names)}
            # Zip's checksum covers a member only if its header lets it be read to the end.
            if _contents(arrays) != contents:
                raise ValueError("the arrays are not those that were stored")
        except Exception as error:  # Damage shows as nearly any kind of error.
            log.info("A cache entry is damaged, and is computed again: %s (%s)", path, error)
            return None
        with suppress(OSError):
            os.utime(path)
        return arrays

    def put(self, key: str, arrays: Arrays) -> None:
        """Store an entry atomically. It is not synced, since `get` detects a torn file."""
        size = sum(array.nbytes for array in arrays.values())
        if not self._writable or size >= self.limit:
            return
        path = self._path(key)
        part = path.with_suffix(f".{os.urandom(4).hex()}.part")
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Entries hold words of the training texts, so they are for the owner alone.
            with open(part, "wb", opener=partial(os.open, mode=0o600)) as file:
                np.savez(file, *arrays.values(), contents=_contents(arrays))
                self._written_since_trim += file.tell()
            with suppress(FileNotFoundError):  # Another job has cleared the cache.
                part.replace(path)
        except OSError as error:
            self._stop_writing(error)
        finally:
            with suppress(OSError):
                part.unlink()
        if self._written_since_trim > self.limit / 10:
            self.trim()

    def entries(self) -> list[Entry]:
        """List the entries, and any half-written ones, least recently used first."""
        entries = []
        with suppress(OSError), os.scandir(self.folder) as files:
            for file in files:
                if _OUR_FILE.fullmatch(file.name):
                    with suppress(OSError):
                        status = file.stat()
                        entries.append(Entry(status.st_mtime, status.st_size, file.path))
        return sorted(entries)

    def trim(self) -> None:
        """After writes, drop what killed jobs left, and old entries down to the limit."""
        if not self._written_since_trim:
            return
        self._written_since_trim = 0
        entries = self.entries()
        excess = sum(entry.size for entry in entries) - self.limit
        abandoned_before = time.time() - _SECONDS_UNTIL_ABANDONED
        for entry in entries:
            if excess > 0 or (entry.path.endswith(".part") and entry.last_used < abandoned_before):
                excess -= entry.size
                with suppress(OSError):
                    Path(entry.path).unlink()

    def clear(self) -> list[Entry]:
        """Delete every entry, and return those deleted."""
        entries = self.entries()
        for entry in entries:
            Path(entry.path).unlink(missing_ok=True)
        return entries

    def _stop_writing(self, error: OSError) -> None:
        was_writable, self._writable = self._writable, False
        if was_writable:  # Another thread may have failed too.
            log.warning(
                "Cannot write to the cache in %s (%s), so this command cannot resume if it is "
                "interrupted; set MLF_CACHE_DIR to another folder, or give --no-cache",
                self.folder,
                error.strerror or error,
            )

    def _path(self, key: str) -> Path:
        return self.folder / f"mlf-{digest_of(build_version(), key)}.npz"


def _contents(arrays: Arrays) -> str:
    return json.dumps({name: [array.dtype.str, array.shape] for name, array in arrays.items()})


def _default_folder() -> Path:
    if folder := os.environ.get("MLF_CACHE_DIR"):
        return Path(os.path.expanduser(folder))  # noqa: PTH111 - Path's raises without a home.
    import platformdirs

    with suppress(RuntimeError):
        if (default := platformdirs.user_cache_path("mlf", appauthor=False)).is_absolute():
            return default
    return Path(os.devnull, "no-home-folder")  # It cannot be made, so `put` warns.


def _default_limit() -> int:
    given = os.environ.get("MLF_CACHE_LIMIT_GB") or DEFAULT_LIMIT_GB
    with suppress(ValueError):
        if 0 <= float(given) * 1e9 < math.inf:
            return round(float(given) * 1e9)
    raise ConfigError(f"MLF_CACHE_LIMIT_GB must be a number such as 5 or 0.5, not {given!r}")
