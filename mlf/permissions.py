"""File permissions: nothing that mlf writes is more readable than the inputs that it came from."""

import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeAlias

ANY_MODE = 0o777


class Restriction(NamedTuple):
    """A file that not everyone may read, or a folder that not everyone may enter."""

    # The group that is let in, if any.
    group: int | None
    # Set for a folder above an input, since it also protects an output that is written below it.
    folder: Path | None = None


Restrictions: TypeAlias = frozenset[Restriction]


def restrictions_of(sources: Iterable[str | Path]) -> Restrictions:
    """Collect the restrictions on these files and folders. A pipe or a frame has none."""
    if sys.platform == "win32":
        return frozenset()
    found = set()
    for source in sources:
        path = Path(os.path.realpath("/dev/stdin" if source == "-" else source))
        if os.path.isfile(path) or os.path.isdir(path):  # noqa: PTH112, PTH113 - they never raise
            found |= {_restriction(folder, is_above=True) for folder in (*path.parents, path)}
            found |= {_restriction(inner, is_above=False) for inner in _contents(path)}
    return frozenset(filter(None, found))


def allowed_mode(target: Path, restrictions: Restrictions) -> int:
    """Return the permission bits that a file or folder made at `target` may have."""
    target = Path(os.path.realpath(target))
    groups = {
        restriction.group
        for restriction in restrictions
        if not (restriction.folder and target.is_relative_to(restriction.folder))
    }
    if not groups:
        return ANY_MODE
    return 0o770 if groups == {_group_after_writing(target)} else 0o700


def restrict(path: Path, mode: int) -> None:
    """Take away from `path` the permission bits that `mode` lacks."""
    with suppress(OSError):  # Not every file system has permissions.
        current = stat.S_IMODE(path.lstat().st_mode)
        if current & ANY_MODE & ~mode and not path.is_symlink():
            path.chmod(current & (mode | ~ANY_MODE))


def _contents(path: Path) -> Iterator[Path]:
    for folder, subfolders, files in os.walk(path):
        # Readers skip hidden files, such as locks and an editor's backups.
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        yield from (Path(folder, name) for name in subfolders + files if not name.startswith("."))


def _restriction(path: Path, *, is_above: bool) -> Restriction | None:
    try:
        status = path.stat()
    except OSError:
        return None
    is_folder = stat.S_ISDIR(status.st_mode)
    needed = stat.S_IXOTH if is_folder else stat.S_IROTH
    admits_group, admits_others = status.st_mode & (needed << 3), status.st_mode & needed
    if admits_group and admits_others:
        return None
    group = status.st_gid if admits_group else None
    return Restriction(group, path if is_above and is_folder else None)


def _group_after_writing(target: Path) -> int:
    if os.path.isfile(target):  # noqa: PTH113 - it never raises
        return target.stat().st_gid  # A file that is replaced keeps its group.
    status = next(folder for folder in (target, *target.parents) if folder.is_dir()).stat()
    inherits = status.st_mode & stat.S_ISGID or sys.platform == "darwin"
    return status.st_gid if inherits else os.getegid()
