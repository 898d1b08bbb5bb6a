"""Runs units of work: in this process, on local workers or on Dask, through the cache."""

from mlf.execution.cache import Cache
from mlf.execution.digest import digest_of
from mlf.execution.executor import Executor
from mlf.execution.work import Progress, Shared, WorkerError

__all__ = [
    "Cache",
    "Executor",
    "Progress",
    "Shared",
    "WorkerError",
    "digest_of",
]
