"""Training on a Dask cluster of one worker, on this machine, to see whose CPU does the work."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from benchmarking.bench import Bench, Figures
from benchmarking.files import Files
from benchmarking.process import MeasurementError

_SECONDS_TO_START = 60
_LOCAL = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"


def shares(bench: Bench, files: Files, *flags: object) -> Figures:
    with _cluster(bench.scratch / "scheduler.json") as (address, members):
        before = list(map(_cpu_seconds, members))
        figures = bench.mlf(files, "--scheduler", address, *flags)
        scheduler, worker = (_cpu_seconds(x) - own for x, own in zip(members, before, strict=True))
    stays = figures["cpu_seconds"] + scheduler
    seconds = {"scheduler_seconds": scheduler, "worker_seconds": worker}
    return figures | seconds | {"share_at_home": stays / (stays + worker)}


@contextmanager
def _cluster(file: Path) -> Iterator[tuple[str, list[psutil.Popen]]]:
    from distributed import Client

    def start(*arguments: str) -> psutil.Popen:
        command = sys.executable, "-m", "dask", *arguments, "--scheduler-file", file, *_LOCAL
        return psutil.Popen(list(map(str, command)), stderr=subprocess.DEVNULL)

    file.unlink(missing_ok=True)
    one_worker = "worker", "--no-nanny", "--nthreads", "1", "--memory-limit", "0"
    members = [start("scheduler", "--port", "0"), start(*one_worker)]
    try:
        deadline = time.monotonic() + _SECONDS_TO_START
        while not (file.exists() and file.stat().st_size):
            if time.monotonic() > deadline:
                raise MeasurementError("the Dask scheduler did not start")
            time.sleep(0.2)
        with Client(address := json.loads(file.read_bytes())["address"]) as client:
            client.wait_for_workers(1, _SECONDS_TO_START)
        yield address, members
    finally:
        for member in members:
            member.kill()
            member.wait()


def _cpu_seconds(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:2])
