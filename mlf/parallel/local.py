"""The local back end: threads and worker processes on this machine."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from functools import partial
from itertools import chain, islice
from typing import Any, Self

from mlf.native import cancel
from mlf.parallel.backend import Finished, Shared, TaskFunction, WorkerError

_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


class Local:
    """`jobs` cores. Inside a `with` block, BLAS and OpenMP are limited to one thread."""

    batch_size = 1

    def __init__(self, jobs: int) -> None:
        self.max_pending = 2 * jobs
        self._jobs = jobs
        self._pool: _ProcessPool | None = None
        self._blas_limits: ExitStack | None = None
        self._n_modules_limited = 0

    def __enter__(self) -> Self:
        cancel.clear()
        self._blas_limits = ExitStack()
        self._limit_blas()
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        assert self._blas_limits is not None
        self._close_pool(kill=error is not None)
        self._blas_limits.close()
        self._blas_limits, self._n_modules_limited = None, 0
        if isinstance(error, BrokenExecutor):
            raise self._worker_died() from error

    def map(self, function: Callable[[Any], Any], tasks: Iterable[Any]) -> Finished:
        """Run the tasks in threads."""
        rest = iter(tasks)
        first = list(islice(rest, 2))
        if self._jobs == 1 or len(first) < 2:
            for position, task in enumerate(chain(first, rest)):
                self._limit_blas()
                yield position, function(task)
            return
        self._limit_blas()
        pool = ThreadPoolExecutor(self._jobs, thread_name_prefix="mlf")
        try:
            yield from self._as_finished(lambda x: pool.submit(function, x), chain(first, rest))
        except (KeyboardInterrupt, GeneratorExit):
            # Running kernels stop at the flag. Other work is not waited for.
            cancel.set()
            pool.shutdown(wait=False, cancel_futures=True)
            raise
        except BaseException:
            pool.shutdown(cancel_futures=True)
            raise
        pool.shutdown()

    def run(
        self, function: TaskFunction, shared: Shared[Any], tasks: Sequence[Any], threads: bool
    ) -> Finished:
        if shared.digest:  # A new stage of training: idle workers only hold memory.
            self._close_pool_unless_it_holds(shared)
        if threads or self._jobs == 1 or len(tasks) == 1:
            yield from self.map(partial(function, shared.value), tasks)
            return
        try:
            batches = self._as_finished(lambda task: self.submit(function, shared, [task]), tasks)
            yield from ((position, result) for position, (result,) in batches)
        except BaseException as error:
            self._close_pool(kill=True)
            if isinstance(error, BrokenExecutor):
                raise self._worker_died() from error
            raise

    def submit(
        self, function: TaskFunction, shared: Shared[Any], tasks: Sequence[Any]
    ) -> Future[list[Any]]:
        self._close_pool_unless_it_holds(shared)
        self._pool = self._pool or _ProcessPool(self._jobs, shared.value)
        return self._pool.executor.submit(_run_tasks, function, tasks)

    def _as_finished(self, submit: Callable[[Any], Future[Any]], tasks: Iterable[Any]) -> Finished:
        """Submit only a little ahead of the workers, so that `tasks` can be lazy."""
        pending: dict[Future[Any], int] = {}

        def collect(down_to: int) -> Finished:
            while len(pending) > down_to:
                for future in wait(pending, return_when=FIRST_COMPLETED).done:
                    yield pending.pop(future), future.result()

        for position, task in enumerate(tasks):
            pending[submit(task)] = position
            yield from collect(down_to=self.max_pending)
        yield from collect(down_to=0)

    def _limit_blas(self) -> None:
        """Limit the libraries loaded so far. This is free unless a module was imported since."""
        if self._blas_limits is not None and len(sys.modules) != self._n_modules_limited:
            from threadpoolctl import threadpool_limits

            self._blas_limits.enter_context(threadpool_limits(1))
            self._n_modules_limited = len(sys.modules)

    def _close_pool_unless_it_holds(self, shared: Shared[Any]) -> None:
        if self._pool is not None and self._pool.value is not shared.value:
            self._close_pool(kill=False)

    def _close_pool(self, *, kill: bool) -> None:
        pool, self._pool = self._pool, None
        if pool is not None:
            pool.close(kill=kill)

    def _worker_died(self) -> WorkerError:
        return WorkerError(
            "a worker process died, most likely killed for lack of memory; try again with --jobs "
            f"below {self._jobs}"
        )


class _ProcessPool:
    """Worker processes that hold one shared value, and that cannot outlive this process.

    Where it is safe they are forked: they start in milliseconds, and read the parent's copy of
    the data. Elsewhere loky starts them, which unlike "spawn" does not run a user's script again.
    """

    def __init__(self, jobs: int, value: Any) -> None:
        import multiprocessing

        self.value = value
        # Nothing is sent through the pipe. Workers exit when it closes, also if this process dies.
        self._child_end, self._parent_end = multiprocessing.Pipe(duplex=False)
        if sys.platform == "linux" and threading.active_count() == 1:
            from concurrent.futures import ProcessPoolExecutor

            self.executor = ProcessPoolExecutor(
                jobs,
                multiprocessing.get_context("fork"),
                initializer=_start_worker,
                initargs=(value, self._child_end, self._parent_end),
            )
        else:
            from joblib.externals import loky

            self.executor = loky.ProcessPoolExecutor(
                jobs, initializer=_start_worker, initargs=(value, self._child_end, None)
            )

    def close(self, *, kill: bool) -> None:
        """End the workers: after their tasks, or with `kill` at once."""
        if kill:
            self._parent_end.close()
        self.executor.shutdown()
        self._parent_end.close()
        self._child_end.close()


# What follows runs in the workers.

_shared_value: Any = None


def limit_worker_threads() -> None:
    """Limit BLAS and OpenMP to one thread for good, also in libraries that are loaded later."""
    from threadpoolctl import threadpool_limits

    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, "1"))
    threadpool_limits(1)


def _start_worker(value: Any, child_end: Any, inherited_parent_end: Any) -> None:
    global _shared_value
    _shared_value = value
    if inherited_parent_end is not None:
        inherited_parent_end.close()
    # Ctrl-C reaches the whole process group, and only the parent handles it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_exit_when_closed, args=(child_end,), daemon=True).start()
    limit_worker_threads()


def _exit_when_closed(pipe: Any) -> None:
    try:
        pipe.poll(None)
    finally:
        os._exit(1)


def _run_tasks(function: TaskFunction, tasks: Sequence[Any]) -> list[Any]:
    return [function(_shared_value, task) for task in tasks]
