"""The time and memory of a whole process, its workers included."""

import os
import shlex
import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

_SECONDS_BETWEEN_LOOKS = 0.2

Command = Sequence[object]


class MeasurementError(Exception):
    """One measurement could not be made. The others go on."""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float


def total(*steps: Cost) -> Cost:
    """The cost of processes that run one after another."""
    seconds, cpu_seconds, peaks = zip(*steps, strict=True)
    return Cost(round(sum(seconds), 3), round(sum(cpu_seconds), 2), max(peaks))


def measure(command: Command, limit: float | None, output: Path = Path(os.devnull)) -> Cost:
    """Run a command for at most `limit` seconds, with its standard output in `output`."""
    finished, peak, words = threading.Event(), 0, list(map(str, command))

    def watch(root: psutil.Process) -> None:
        nonlocal peak
        while not finished.wait(_SECONDS_BETWEEN_LOOKS):
            with suppress(psutil.Error):
                family = root.children(recursive=True)
                if limit and time.perf_counter() - started > limit:
                    _kill(family)
                elif len(family) > 1:
                    # Forked workers share pages, which PSS counts once.
                    peak = max(peak, sum(member.memory_full_info().pss for member in family))

    with (
        tempfile.TemporaryFile("w+") as log,
        tempfile.NamedTemporaryFile("r") as usage,
        output.open("w") as stdout,
    ):
        # GNU time starts the command: a child of this process would inherit our own peak.
        timed = ["time", "--format=%U %S %M", f"--output={usage.name}", *words]
        started = time.perf_counter()
        process = subprocess.Popen(timed, stdout=stdout, stderr=log)
        watcher = threading.Thread(target=watch, args=(psutil.Process(process.pid),), daemon=True)
        watcher.start()
        status = process.wait()
        seconds = time.perf_counter() - started
        finished.set()
        watcher.join()
        if status:
            log.seek(0)
            how = "was stopped" if limit and seconds > limit else f"failed with {status}"
            message = f"{shlex.join(words)} {how} after {seconds:.0f} s:\n{log.read()[-2000:]}"
            raise MeasurementError(message)
        user, system, kilobytes = map(float, usage.read().split())
    peak_mb = round(max(peak, 1024 * kilobytes) / 1e6)
    return Cost(round(seconds, 3), round(user + system, 2), peak_mb)


def _kill(family: Sequence[psutil.Process]) -> None:
    for member in family:
        with suppress(psutil.NoSuchProcess):
            member.kill()


def fastest(command: Command, repeats: int) -> float:
    """Return a short command's least seconds."""

    def seconds() -> float:
        started = time.perf_counter()
        subprocess.run(list(map(str, command)), stdout=subprocess.DEVNULL, check=True)
        return round(time.perf_counter() - started, 4)

    return min(seconds() for _ in range(repeats))


def seconds_to_first_line(command: Command, output: Path) -> float:
    """Run a command to its end, with its standard output in `output`."""
    words = list(map(str, command))
    started = time.perf_counter()
    with subprocess.Popen(words, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        first = process.stdout.readline()
        seconds = time.perf_counter() - started
        output.write_bytes(first + process.stdout.read())
    if process.returncode:
        raise MeasurementError(f"{shlex.join(words)} failed")
    return round(seconds, 3)
