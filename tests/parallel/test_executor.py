import os
import signal
import threading
import time
from contextlib import contextmanager

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from mlf.errors import ConfigError, DataError
from mlf.parallel import Cache, Executor, Shared, WorkerError
from tests.parallel import tasks
from tests.processes import Forked, is_dead, wait_until

VALUES = Shared(np.arange(3.0), "values")
WAYS = pytest.mark.parametrize(("jobs", "threads"), [(1, False), (2, True), (2, False)])


def in_a_lone_thread(function):
    """Workers are forked only from a process with one thread, which pytest's may not be."""
    with Forked(function) as child:
        return child.result()


@WAYS
def test_results_come_in_the_order_of_the_tasks(jobs, threads):
    def work():
        with Executor(jobs=jobs) as executor:
            results = executor.run(tasks.scaled, VALUES, range(9), threads=threads)
            mapped = executor.map(abs, iter(range(0, -9, -1)))
        return [result["total"].item() for result in results], mapped

    assert in_a_lone_thread(work) == ([3.0 * n for n in range(9)], list(range(9)))


@WAYS
def test_blas_has_one_thread_in_a_task_and_its_own_afterwards(jobs, threads):
    def work():
        threadpool_limits(2)
        before = threadpool_info()
        with Executor(jobs=jobs) as executor:
            results = executor.run(tasks.where, VALUES, range(4), threads=threads)
        here = {result["pid"].item() == os.getpid() for result in results}
        return {r["blas_threads"].item() for r in results}, here, threadpool_info() == before

    assert in_a_lone_thread(work) == ({1}, {jobs == 1 or threads}, True)


def test_a_process_with_threads_starts_fresh_workers_and_sends_the_data_once(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    arrivals = tmp_path / "arrivals"
    shared, done = Shared(tasks.CountsArrivals(arrivals), "counted"), threading.Event()
    threading.Thread(target=done.wait, daemon=True).start()
    with Executor(jobs=2) as executor:
        results = [
            r for _ in "ab" for r in executor.run(tasks.where, shared, range(4), threads=False)
        ]
    done.set()
    pids = arrivals.read_text().split()
    assert len(pids) == len(set(pids)) == 2
    assert {str(result["pid"]) for result in results} <= set(pids)
    assert {result["blas_threads"].item() for result in results} == {1}


@pytest.mark.parametrize(
    ("function", "kind", "words"),
    [(tasks.refuse, DataError, "nothing to learn"), (tasks.die, WorkerError, "--jobs below")],
)
def test_a_failure_in_a_worker_is_a_clear_error_and_the_executor_goes_on(function, kind, words):
    def work():
        with Executor(jobs=2) as executor:
            with pytest.raises(kind, match=words):
                executor.run(function, VALUES, range(4), threads=False)
            return len(executor.run(tasks.scaled, VALUES, range(4), threads=False))

    assert in_a_lone_thread(work) == 4


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_workers_die_with_their_parent(tmp_path, how):
    def work():
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with Executor(jobs=2) as executor:
            executor.run(
                tasks.sign_in_and_hang, Shared(tmp_path, "folder"), range(4), threads=False
            )

    with Forked(work) as parent:
        wait_until(lambda: len(list(tmp_path.glob("*.pid"))) == 2)
        os.kill(parent.process.pid, how)
        wait_until(lambda: all(is_dead(int(file.stem)) for file in tmp_path.glob("*.pid")))
        assert parent.result() is None


def test_only_tasks_that_are_not_cached_are_computed_and_shown(tmp_path):
    class Steps(list):
        @contextmanager
        def stage(self, title, total):
            yield lambda: self.append(total)

    def run(shared, factors):
        with Executor(jobs=1, cache=Cache(tmp_path), progress=(steps := Steps())) as executor:
            return executor.run(tasks.scaled, shared, factors, title="Scaling"), steps

    fresh, steps = run(VALUES, [1, 2])
    assert steps == [2, 2]
    cached, steps = run(VALUES, [1, 2, 3])
    assert steps == [1]
    assert repr(cached[:2]) == repr(fresh)
    assert run(Shared(np.ones(3), "others"), [1])[1] == [1]


def test_no_jobs_is_a_wrong_call():
    with pytest.raises(ConfigError, match="1 or more, not 0"):
        Executor(jobs=0)


def first_is_slow(item):
    time.sleep(0.3 * (item == 0))
    if item == "bad":
        raise DataError("bad")
    if item == "fatal":
        os._exit(1)
    return os.getpid()


def stream(items, delivered):
    with Executor(jobs=2) as executor:
        workers = executor.stream(first_is_slow, delivered.__setitem__)
        try:
            for item in items:
                workers.put(item)
        finally:
            workers.drain()


def test_streamed_results_come_from_other_processes_and_in_order():
    stream(range(12), delivered := {})
    assert list(delivered) == list(range(12))
    assert os.getpid() not in delivered.values()


def test_nothing_is_delivered_beyond_a_failure():
    with pytest.raises(DataError):
        stream([0, "bad", *range(1, 9)], delivered := {})
    assert list(delivered) == [0]


def test_a_dead_worker_is_explained():
    with pytest.raises(WorkerError, match="--jobs"):
        stream(["fatal", 1], {})
