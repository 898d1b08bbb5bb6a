"""A real scheduler and real workers, each a process on the loopback interface."""

import json
import os
import socket
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import mlf
from mlf.errors import DataError
from mlf.model.runs import read_run
from mlf.parallel import Executor, Shared, WorkerError
from tests.parallel import tasks
from tests.processes import wait_until
from tests.support import call, news, unavailable, write_jsonl
from tests.trained import news_run

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
NOTHING = Shared(None, "nothing")


class Dask:
    def __init__(self, folder):
        self.folder, self.processes, self.client = folder, [], None

    def __enter__(self):
        return self

    def __exit__(self, *error):
        if self.client:
            self.client.close()
        for process in self.processes:
            process.kill()
            process.wait()

    def start_scheduler(self):
        try:
            import distributed
        except ImportError:
            unavailable("the dask extra is not installed")
        file = self.folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", file)
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]
        self.client = distributed.Client(self.address, set_as_default=False, timeout=5)

    def add_workers(self, count, *options):
        before = len(self.client.nthreads())
        options = (self.address, "--no-nanny", "--nthreads", "2", *options)
        workers = [self._start("worker", *options) for _ in range(count)]
        wait_until(lambda: len(self.client.nthreads()) == before + count)
        return workers

    def stop(self, workers):
        left = len(self.client.nthreads()) - len(workers)
        for worker in workers:
            worker.kill()
        wait_until(lambda: len(self.client.nthreads()) == left)

    def _start(self, *arguments):
        environment = os.environ | {
            "PYTHONPATH": str(Path(__file__).parents[2]),
            "OPENBLAS_NUM_THREADS": "2",
            "DASK_TEMPORARY_DIRECTORY": str(self.folder),
            "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
            # Otherwise a message to a worker that has just been killed can wait for 30 s.
            "DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "3s",
            # Dask's own default, sped up: it drops copies that no task is waiting for.
            "DASK_DISTRIBUTED__SCHEDULER__ACTIVE_MEMORY_MANAGER__INTERVAL": "100ms",
        }
        command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
        with (self.folder / f"{len(self.processes)}.log").open("w") as log:
            self.processes.append(
                subprocess.Popen(command, env=environment, cwd=self.folder, stderr=log)
            )
        return self.processes[-1]


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    with Dask(tmp_path_factory.mktemp("dask")) as cluster:
        cluster.start_scheduler()
        cluster.add_workers(2)
        yield cluster


@pytest.fixture
def executor(dask):
    with Executor(scheduler=dask.address) as executor:
        yield executor


def error_of(address, status=1):
    arguments = "train.jsonl", "--scheduler", address, "--out", "run", "--quiet"
    (line,) = call("train", *arguments, status=status).stderr.splitlines()
    assert not Path("run").exists()
    return line


@pytest.mark.parametrize("method", ["stack", "lrm-l", "svm"])
def test_the_predictions_equal_the_local_ones(dask, news_files, method):
    def predictions(*where):
        data = "train.jsonl", "--test", "test.jsonl", "--method", method, "--folds", 2
        log = call("train", *data, "--no-cache", "--out", "run", *where).stderr
        assert "Warning" not in log
        assert ("MB to the cluster" in log) == ("--scheduler" in where)
        return read_run("run", lambda folder: (folder / "predictions.jsonl").read_text())

    assert predictions("--scheduler", dask.address) == predictions("--jobs", 1)


@pytest.mark.parametrize("choice", [("--top-k", 2), ("--precision", 0.8)])
def test_predict_gives_the_local_records_in_their_order(dask, tmp_path, monkeypatch, choice):
    monkeypatch.setattr("mlf.workflows.predict._LARGEST_BATCH", 20)
    arguments = (
        "predict",
        news_run(),
        write_jsonl(tmp_path / "new.jsonl", news(500, seed=3)),
        *choice,
    )
    expected = call(*arguments, "--jobs", 1).stdout
    monkeypatch.setattr("mlf.model.pipeline.Pipeline.decide", None)  # in this process alone
    assert call(*arguments, "--scheduler", dask.address).stdout == expected
    assert len(expected.splitlines()) == 500


def test_the_data_reaches_each_worker_once_and_is_freed_afterwards(dask, tmp_path):
    shared = Shared(tasks.CountsArrivals(tmp_path / "arrivals"), "counted")
    with Executor(scheduler=dask.address) as executor:
        results = executor.run(tasks.where, shared, range(12), threads=False)
        executor.run(tasks.draw_from_the_global_state, NOTHING, range(20), threads=False)
        results += executor.run(tasks.where, shared, range(12), threads=True)
    pids = sorted({str(result["pid"]) for result in results})
    assert len(pids) == 2
    assert sorted((tmp_path / "arrivals").read_text().split()) == pids
    assert {result["blas_threads"].item() for result in results} == {1}
    wait_until(lambda: not any(dask.client.has_what().values()))


def test_tasks_with_a_global_state_take_turns_in_a_worker(executor):
    results = executor.run(tasks.draw_from_the_global_state, NOTHING, range(12), threads=False)
    expected = [np.random.RandomState(seed).random() for seed in range(12)]
    assert [result["drawn"] for result in results] == expected


def test_an_error_in_a_task_comes_back_as_it_is(executor):
    with pytest.raises(DataError, match="nothing to learn"):
        executor.run(tasks.refuse, NOTHING, range(3), threads=False)


def test_a_killed_worker_costs_only_time(dask, executor, tmp_path, caplog):
    results = executor.run(tasks.die_once, Shared(tmp_path, "folder"), range(12), threads=False)
    assert [result["task"] for result in results] == list(range(12))
    assert len(dask.client.nthreads()) == 1
    assert "has gone" in caplog.text
    dask.add_workers(1)


def test_a_worker_that_is_over_its_memory_limit_from_the_start_gets_no_work(dask, monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__WORKER__MEMORY__PAUSE", "0.0001")
    paused = dask.add_workers(1, "--memory-limit", "10GB")
    try:
        wait_until(lambda: len(dask.client.sync(dask.client.scheduler.ncores_running)) == 2)
        with Executor(scheduler=dask.address) as executor:
            results = executor.run(tasks.where, NOTHING, range(12), threads=False)
        assert len({result["pid"].item() for result in results} - {paused[0].pid}) == 2
    finally:
        dask.stop(paused)


def test_the_others_do_the_work_of_a_paused_worker_until_none_is_left(
    tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr("mlf.parallel.cluster.SECONDS_FOR_A_REPLACEMENT", 0)
    with Dask(tmp_path) as dask:
        dask.start_scheduler()
        dask.add_workers(2, "--nthreads", "1", "--memory-limit", "0")
        with Executor(scheduler=dask.address) as executor:
            shared = Shared(tmp_path, "folder")
            results = executor.run(tasks.pause_the_worker, shared, range(8), threads=False)
            assert [result["task"] for result in results] == list(range(8))
            assert len((tmp_path / "pauses").read_text().split()) == 1
            with pytest.raises(WorkerError, match=r"every worker .* higher --memory-limit"):
                executor.run(tasks.pause_the_worker, shared, range(8), threads=False)
            assert caplog.text.count("is paused for lack of memory") == 2


def test_a_worker_with_another_version_is_refused_even_if_it_joins_late(dask, executor, news_files):
    stranger = dask.add_workers(1, "--preload", "import mlf; mlf.__version__ = '0.0.1'")
    try:
        assert "has mlf 0.0.1+" in error_of(dask.address)
        with pytest.raises(WorkerError, match="install the same version"):
            executor.run(tasks.where, NOTHING, range(3), threads=False)
    finally:
        dask.stop(stranger)


def test_a_cluster_that_starts_empty_loses_all_workers_and_then_its_scheduler(
    news_files, tmp_path, monkeypatch
):
    with Dask(tmp_path) as dask:
        dask.start_scheduler()
        monkeypatch.setattr("mlf.parallel.cluster.SECONDS_FOR_A_FIRST_WORKER", 0)
        assert f"start some with: dask worker {dask.address}" in error_of(dask.address)

        (only,) = dask.add_workers(1)
        with Executor(scheduler=dask.address) as executor:

            def replace_the_worker():
                only.wait()
                wait_until(lambda: not dask.client.nthreads())
                dask.add_workers(1)

            def kill_the_scheduler():
                wait_until(lambda: any(tmp_path.glob("*.pid")))
                dask.client.close()
                dask.scheduler.kill()

            shared = Shared(tmp_path, "folder")
            threading.Thread(target=replace_the_worker, daemon=True).start()
            results = executor.run(tasks.die_once, shared, range(6), threads=False)
            assert [result["task"] for result in results] == list(range(6))

            threading.Thread(target=kill_the_scheduler, daemon=True).start()
            with pytest.raises(WorkerError, match="has stopped"):
                executor.run(tasks.sign_in_and_hang, shared, range(3), threads=False)


@pytest.mark.parametrize("listens", [False, True])
def test_an_absent_or_mute_scheduler_is_one_line(dask, news_files, monkeypatch, listens):
    monkeypatch.setattr("mlf.parallel.cluster.SECONDS_TO_CONNECT", 0.3)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        if listens:
            ours.listen()
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        assert f"no Dask scheduler answers at {address}" in error_of(address)


@pytest.mark.parametrize("address", ["", "tcp://127.0.0.1:port"])
def test_a_malformed_address_is_a_wrong_call(dask, news_files, address):
    assert "tcp://HOST:8786" in error_of(address, status=2)


def test_without_the_extra_the_error_says_how_to_get_it(news_files, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "mlf.parallel.cluster", raising=False)
    assert "pip install '.[dask]'" in error_of("")


def test_features_are_made_on_the_workers_too(dask, executor, monkeypatch):
    monkeypatch.setattr("mlf.features.lists._ENTRIES_PER_CHUNK", 500)
    monkeypatch.setattr("mlf.features.batch._CHARACTERS_PER_CHUNK", {"words": 5000})
    found = executor.run(tasks.where, Shared(None), range(4))
    assert os.getpid() not in {result["pid"] for result in found}
    texts = [text for text, _ in news(20, seed=1)]
    here, there = (mlf.train(news(200), scheduler=x, jobs=2).model for x in (None, dask.address))
    assert there.predict(texts) == here.predict(texts)
