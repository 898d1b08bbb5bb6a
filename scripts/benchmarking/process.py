"""The time and memory of a whole process, its workers included."""

import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import psutil

_SECONDS_BETWEEN_LOOKS = 0.2


class Cost(NamedTuple):
    seconds: float
    peak_mb: float


def measure(command: Sequence[object]) -> Cost:
    """Run a command with its output thrown away. Stop the benchmark if it fails."""
    finished, peak = threading.Event(), 0

    def watch(root: psutil.Process) -> None:
        nonlocal peak
        while not finished.wait(_SECONDS_BETWEEN_LOOKS):
            with suppress(psutil.Error):
                if len(family := root.children(recursive=True)) > 1:
                    # Forked workers share pages, which PSS counts once.
                    peak = max(peak, sum(member.memory_full_info().pss for member in family))

    with tempfile.TemporaryFile("w+") as log, tempfile.NamedTemporaryFile("r") as usage:
        # GNU time starts the command: a child of this process would inherit our own peak.
        timed = ["time", "--format=%M", f"--output={usage.name}", *map(str, command)]
        started = time.perf_counter()
        process = subprocess.Popen(timed, stdout=subprocess.DEVNULL, stderr=log)
        watcher = threading.Thread(target=watch, args=(psutil.Process(process.pid),))
        watcher.start()
        status = process.wait()
        seconds = time.perf_counter() - started
        finished.set()
        watcher.join()
        if status:
            log.seek(0)
            raise SystemExit(f"{' '.join(map(str, command))} failed:\n{log.read()[-2000:]}")
        return Cost(round(seconds, 3), round(max(peak, 1024 * int(usage.read())) / 1e6))


def fastest(commands: Sequence[Sequence[object]], repeats: int) -> list[float]:
    """Return each short command's least seconds. They take turns, so that noise hits all alike."""

    def seconds(command: Sequence[object]) -> float:
        started = time.perf_counter()
        subprocess.run(list(map(str, command)), stdout=subprocess.DEVNULL, check=True)
        return round(time.perf_counter() - started, 4)

    rounds = [list(map(seconds, commands)) for _ in range(repeats)]
    return list(map(min, zip(*rounds, strict=True)))
