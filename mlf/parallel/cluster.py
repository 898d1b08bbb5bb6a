"""The Dask back end: tasks on a cluster that the user has started.

A matrix is uploaded once, as a task that the scheduler can run again if workers die. Each worker
unpacks a copy of its own, and tasks are assigned to named workers. Left to place them itself, Dask
would drop spare copies between two stages and send them anew.
"""

import asyncio
import logging
import pickle
import threading
import time
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from mlf.errors import ConfigError, MissingExtraError
from mlf.parallel.backend import Finished, Shared, TaskFunction, WorkerError
from mlf.parallel.local import limit_worker_threads
from mlf.parallel.version import source_version

try:
    import dask
    import distributed
    from distributed.comm.addressing import get_address_host_port
    from distributed.comm.core import connect
except ImportError as error:
    raise MissingExtraError("--scheduler", "dask") from error

log = logging.getLogger(__name__)

SECONDS_TO_CONNECT = 5
SECONDS_FOR_A_FIRST_WORKER = 5
SECONDS_FOR_A_REPLACEMENT = 120
_SECONDS_BETWEEN_POLLS = 0.25
_MAX_DEATHS_PER_TASK = 3
# Workers idle until the last task of a batch is done, so each gets several.
_TASKS_PER_WORKER = 4


@dataclass
class _Upload:
    """The futures of a shared value. Dask frees the data when they are dropped."""

    packed: Any
    copies: dict[str, Any] = field(default_factory=dict)


class _Assignment(NamedTuple):
    position: int
    worker: str


class Cluster:
    """A connection to a scheduler whose workers all run the same version of mlf."""

    # The next batch is read while one is worked on.
    max_pending = 1

    def __init__(self, address: str) -> None:
        self._address = address
        self._client = _connect(address)
        # Vectorizers are fitted in threads, and the connection serves one of them at a time.
        self._lock = threading.Lock()
        self._background = ThreadPoolExecutor(1)
        self._checked: set[str] = set()
        self._stalled: set[str] = set()
        self._uploads: WeakKeyDictionary[Shared[Any], _Upload] = WeakKeyDictionary()
        try:
            with self._failures_explained():
                self._check_scheduler()
                workers = self._workers(patience=SECONDS_FOR_A_FIRST_WORKER)
        except BaseException:
            self.close()
            raise
        log.info("Working on %d worker(s) of %s", len(workers), address)

    @property
    def batch_size(self) -> int:
        return _TASKS_PER_WORKER * len(self._checked)

    def close(self) -> None:
        self._background.shutdown(wait=False, cancel_futures=True)
        self._uploads.clear()
        self._client.close()

    def submit(
        self, function: TaskFunction, shared: Shared[Any], tasks: Sequence[Any]
    ) -> Future[list[Any]]:
        def run_all() -> list[Any]:
            results = dict(self.run(function, shared, tasks, threads=False))
            return [results[position] for position in range(len(tasks))]

        return self._background.submit(run_all)

    def run(
        self, function: TaskFunction, shared: Shared[Any], tasks: Sequence[Any], threads: bool
    ) -> Finished:
        """Without `threads`, a worker runs one task at a time, however many threads it has."""
        waiting = deque(range(len(tasks)))
        running: dict[Future[Any], _Assignment] = {}
        deaths: Counter[int] = Counter()
        self._lock.acquire()
        try:
            while waiting or running:
                with self._failures_explained():
                    workers = self._workers(patience=SECONDS_FOR_A_REPLACEMENT)
                    # A stall drops an upload that is under way, and every task waits for that.
                    able = self._checked - self._stalled if shared in self._uploads else set()
                    waiting.extendleft(_cancel_lost_tasks(running, able, self._checked, deaths))
                    for worker in _free_slots(workers, running, threads)[: len(waiting)]:
                        position = waiting.popleft()
                        job = pickle.dumps((function, tasks[position]))
                        future = self._client.get_executor(workers=[worker], pure=False).submit(
                            _run_task, self._copy_on(worker, shared), job, threads
                        )
                        running[future] = _Assignment(position, worker)
                if not running:  # The workers that are left are paused, and busy for another job.
                    time.sleep(_SECONDS_BETWEEN_POLLS)
                for future in wait(running, _SECONDS_BETWEEN_POLLS, FIRST_COMPLETED).done:
                    yield running.pop(future).position, self._result(future)
        finally:
            self._lock.release()
            if self._client.status == "running":
                for future in running:
                    future.cancel()

    def _copy_on(self, worker: str, shared: Shared[Any]) -> Any:
        if shared not in self._uploads:
            packed = np.frombuffer(pickle.dumps(shared.value, protocol=5), np.uint8)
            if shared.digest:
                log.info("Sending %.1f MB to the cluster", packed.nbytes / 1e6)
            with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1PB"}):
                self._uploads[shared] = _Upload(self._client.submit(np.asarray, packed, pure=False))
        upload = self._uploads[shared]
        if worker not in upload.copies:
            upload.copies[worker] = self._client.submit(
                _unpack, upload.packed, workers=[worker], pure=False
            )
        return upload.copies[worker]

    def _workers(self, patience: float) -> dict[str, int]:
        """Return the threads of each worker that takes tasks, having checked those that are new."""
        deadline = time.monotonic() + patience
        while True:
            live = self._client.nthreads()
            for worker in self._checked - live.keys():
                log.warning("The worker %s has gone; its tasks go to the other workers", worker)
                self._checked.remove(worker)
                for upload in self._uploads.values():
                    upload.copies.pop(worker, None)
            if new := sorted(live.keys() - self._checked):
                self._check_workers(new)
            unpaused = self._client.sync(self._client.scheduler.ncores_running)
            self._find_stalled(sorted(self._checked - unpaused.keys()))
            if self._checked - self._stalled:
                return {worker: live[worker] for worker in self._checked & unpaused.keys()}
            if time.monotonic() > deadline:
                if self._stalled:
                    raise WorkerError(
                        f"every worker of {self._address} has been paused for {patience} s, "
                        "for lack of memory; give them a higher --memory-limit"
                    )
                raise WorkerError(
                    f"the scheduler at {self._address} has had no workers for {patience} s; "
                    f"start some with: dask worker {self._address}"
                )
            time.sleep(_SECONDS_BETWEEN_POLLS)

    def _find_stalled(self, paused: list[str]) -> None:
        """Record which of the workers that are paused for lack of memory are also idle.

        A paused worker still finishes its tasks. If those were taken back, a task that pauses
        every worker would be passed round for ever.
        """
        idle = self._client.run(_is_idle, workers=paused, on_error="return") if paused else {}
        stalled = {worker for worker, answer in idle.items() if answer is True}
        for worker in sorted(stalled - self._stalled):
            log.warning(
                "The worker %s is paused for lack of memory; its tasks go to the other workers",
                worker,
            )
            for shared, upload in list(self._uploads.items()):
                if not upload.packed.done():  # It may be queued on that worker.
                    del self._uploads[shared]
        self._stalled = stalled

    def _check_workers(self, workers: list[str]) -> None:
        answers = self._client.run(source_version, workers=workers, on_error="return")
        for worker, answer in answers.items():
            if not isinstance(answer, OSError):  # An OSError means that it has just died.
                _require_our_version(f"the worker {worker}", answer)
                self._checked.add(worker)

    def _check_scheduler(self) -> None:
        """Check its version: it unpickles each task, and so needs mlf too."""
        try:
            answer = self._client.run_on_scheduler(source_version)
        except (ImportError, AttributeError) as error:
            answer = error
        _require_our_version(f"the scheduler at {self._address}", answer)

    def _result(self, future: Future[Any]) -> Any:
        try:
            return future.result()
        except distributed.KilledWorker as error:
            raise _workers_keep_dying() from error
        except CancelledError as error:
            raise self._lost() from error

    @contextmanager
    def _failures_explained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            # A client that has lost its scheduler raises a bare Exception, among others.
            if isinstance(error, OSError | CancelledError) or self._client.status != "running":
                raise self._lost() from error
            raise

    def _lost(self) -> WorkerError:
        return WorkerError(
            f"the scheduler at {self._address} has stopped, or has cancelled the tasks; check that "
            "it is running, and run the command again"
        )


def _connect(address: str) -> Any:
    try:
        get_address_host_port(address)
    except (ValueError, NotImplementedError) as error:
        raise ConfigError(
            f"scheduler must be an address such as tcp://HOST:8786, not {address!r}"
        ) from error
    try:
        with ThreadPoolExecutor(1) as thread:  # In a notebook, this thread has an event loop.
            thread.submit(asyncio.run, _shake_hands(address)).result()
        return distributed.Client(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
    except Exception as error:  # Another kind of server fails the handshake in many ways.
        raise WorkerError(
            f"no Dask scheduler answers at {address}; start one with: dask scheduler"
        ) from error


async def _shake_hands(address: str) -> None:
    """Connect with a timeout: a client waits for ever at a silent port, such as a dashboard."""
    arguments = distributed.Security().get_connection_args("client")
    async with asyncio.timeout(SECONDS_TO_CONNECT):
        connection = await connect(address, **arguments)
        await connection.close()


def _require_our_version(who: str, answer: object) -> None:
    if answer != source_version():
        problem = f"has mlf {answer}" if isinstance(answer, str) else f"cannot load mlf ({answer})"
        raise WorkerError(
            f"{who} {problem}, but this is mlf {source_version()}; "
            "install the same version there, and restart it"
        )


def _cancel_lost_tasks(
    running: dict[Future[Any], _Assignment], able: set[str], live: set[str], deaths: Counter[int]
) -> list[int]:
    """Cancel the tasks of workers that are not `able` to finish them, and return the positions."""
    lost = [f for f, assignment in running.items() if assignment.worker not in able and f.cancel()]
    deaths.update(running[future].position for future in lost if running[future].worker not in live)
    positions = [running.pop(future).position for future in lost]
    if any(deaths[position] > _MAX_DEATHS_PER_TASK for position in positions):
        raise _workers_keep_dying()
    return positions


def _free_slots(
    workers: dict[str, int], running: dict[Future[Any], _Assignment], threads: bool
) -> list[str]:
    """Name a worker for each further task that it can take, idle threads first.

    Each holds one task in reserve, so that it does not wait for the network.
    """
    load = Counter(assignment.worker for assignment in running.values())
    slots = []
    for worker, n_threads in workers.items():
        at_once = n_threads if threads else 1
        slots += [(slot / at_once, worker) for slot in range(load[worker], at_once + 1)]
    return [worker for _, worker in sorted(slots)]


def _workers_keep_dying() -> WorkerError:
    return WorkerError(
        "one task has killed several workers, most likely for lack of memory; give them a higher "
        "--memory-limit"
    )


# What follows runs in the workers.

_one_at_a_time = threading.Lock()


def _is_idle(dask_worker: Any) -> bool:
    return not dask_worker.state.executing_count


def _unpack(packed: Any) -> Any:
    value = pickle.loads(packed)
    limit_worker_threads()
    return value


def _run_task(value: Any, job: bytes, threads: bool) -> Any:
    function, task = pickle.loads(job)
    with nullcontext() if threads else _one_at_a_time:
        return function(value, task)
