"""Reading a run, with no lock and no write, while another job may be replacing it."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from mlf.errors import RunError
from mlf.model.runs.layout import DEFAULT_ROOT, POINTER, read_pointer

Result = TypeVar("Result")

_ATTEMPTS = 100


def read_run(
    path: Path | str, reader: Callable[[Path], Result], *, needs_current: bool = True
) -> Result:
    """Return `reader(folder)` for the folder of the run's current version.

    A version is deleted only after the pointer has left it, so if the pointer is the same
    afterwards, `reader` saw all of it. If not, it is called again. It must read what it needs
    before it returns.
    """
    run = Path(path)
    for _ in range(_ATTEMPTS):
        pointer = read_pointer(run)
        folder = run / pointer.current
        try:
            if needs_current and not folder.is_dir():
                raise RunError(f"the run {run} is damaged: its folder {folder.name} is missing")
            result = reader(folder)
        except Exception:
            if read_pointer(run) == pointer:
                raise
        else:
            if read_pointer(run) == pointer:
                return result
    raise RunError(f"{run} was replaced {_ATTEMPTS} times while it was being read; try again")


def newest_run(root: Path | str = DEFAULT_ROOT) -> Path:
    """Return the finished run under `root` that was published last."""
    published = {}
    for pointer in Path(root).glob(f"*/{POINTER}"):
        with suppress(RunError):
            published[pointer.parent] = read_pointer(pointer.parent).published
    if not published:
        raise RunError(
            f"there is no finished run in {root}/; name a run, or make one with mlf train"
        )
    return max(published, key=published.__getitem__)
