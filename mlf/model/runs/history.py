"""The versions that a run keeps, and going back to one of them."""

from collections.abc import Callable
from pathlib import Path

from mlf.errors import ConfigError, RunError
from mlf.model.runs.layout import (
    POINTER,
    VERSION,
    Pointer,
    now,
    read_or_rebuild_pointer,
    read_pointer,
    version_folders,
    write_pointer,
)
from mlf.model.runs.reader import Result, read_run
from mlf.model.runs.writer import RunWriter


def roll_back(
    run: Path, version: str | None, check: Callable[[Path], object], *, wait: bool = False
) -> Pointer:
    """Make `version` current, or else the one before. `check` raises if its folder is unfit.

    Naming a version also repairs a damaged pointer.
    """
    if version is None or not version_folders(run):
        read_pointer(run)  # It raises if there is no run, which a writer would create.
    with RunWriter(run, wait=wait, force=True):
        pointer = read_or_rebuild_pointer(run) or read_pointer(run)
        unlisted = tuple(name for name in version_folders(run) if name not in pointer.versions)
        if version is None:
            chosen = _previous(run, pointer)
        else:
            pointer = pointer._replace(versions=pointer.versions + unlisted)
            chosen = _named(run, pointer, version)
        check(run / chosen)
        newer = pointer.versions[: pointer.versions.index(chosen)]
        withdrawn = {*pointer.withdrawn, *newer} - {chosen}
        pointer = pointer._replace(
            current=chosen,
            published=now(),
            withdrawn=tuple(name for name in pointer.versions if name in withdrawn),
            rolled_back={name: x for name, x in pointer.rolled_back.items() if name != chosen},
        )
        write_pointer(run, pointer)
        return pointer


def read_run_or_version(path: Path, reader: Callable[[Path], Result]) -> Result:
    """`read_run`, for which RUN/VERSION names one of the kept versions."""
    run = path.parent
    if not (VERSION.fullmatch(path.name) and (run / POINTER).exists()):
        return read_run(path, reader)

    def read(_: Path) -> Result:
        return reader(run / _named(run, read_pointer(run), path.name))

    return read_run(run, read, needs_current=False)


def _previous(run: Path, pointer: Pointer) -> str:
    older = pointer.versions[pointer.versions.index(pointer.current) + 1 :]
    for version in older:
        if version not in pointer.withdrawn:
            return version
    others = [version for version in pointer.versions if version != pointer.current]
    hint = f"; to choose another, name it: {', '.join(others)}" if others else ""
    raise RunError(f"{run} has no earlier version to go back to{hint}")


def _named(run: Path, pointer: Pointer, given: str) -> str:
    version = "version-" + Path(given).name.lower().removeprefix("version-")
    if version not in pointer.versions:
        raise ConfigError(
            f"{run} has no version {given!r}; its versions are {', '.join(pointer.versions)}"
        )
    return version
