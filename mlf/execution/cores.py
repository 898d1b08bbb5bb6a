"""How many cores this process may use, and how to keep libraries from taking more."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path, PurePosixPath

from threadpoolctl import threadpool_limits

_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


def available_cores(root: Path = Path("/")) -> int:
    """Return the least of the CPU affinity and every cgroup quota above this process."""
    # joblib.cpu_count misses a systemd unit's quota, and takes 0.1 s to import.
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([cores or 1, *(math.ceil(quota) for quota in _quotas(root))])


def _quotas(root: Path) -> Iterator[float]:
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        group = PurePosixPath(path.lstrip("/"))
        for ancestor in (group, *group.parents):
            folder = root / "sys/fs/cgroup" / controllers / ancestor
            files = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
            match " ".join(_read(folder / name) for name in files).split():
                case [quota, period] if quota.isdigit():  # Otherwise "max" or "-1".
                    yield int(quota) / int(period)


def _read(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""


class OneThread:
    """Holds BLAS and OpenMP to one thread, so that sums round alike with any `--jobs`."""

    def __init__(self) -> None:
        self._limits = ExitStack()
        self._modules_seen = 0

    def hold(self) -> None:
        """Limit the libraries loaded so far. Costs nothing unless an import has happened since."""
        if len(sys.modules) != self._modules_seen:
            self._limits.enter_context(threadpool_limits(1))
            self._modules_seen = len(sys.modules)

    def release(self) -> None:
        self._limits.close()
        self._modules_seen = 0


def hold_one_thread_for_good() -> None:
    """Limit the libraries that this process has loaded, and those that it will load."""
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, "1"))
    threadpool_limits(1)
