"""Other processes for tests that kill them. A fork spares each one the imports."""

import multiprocessing
import time
import warnings
from contextlib import suppress

import psutil
from click.testing import CliRunner

from mlf.cli import mlf as commands

PATIENCE = 120


class Forked:
    """Calls `function(*arguments)` in a copy of this process, which ends with the `with` block."""

    def __init__(self, function, *arguments):
        context = multiprocessing.get_context("fork")
        self._answers, sender = context.Pipe(duplex=False)
        self.process = context.Process(target=lambda: sender.send(function(*arguments)))
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # of threads
            self.process.start()
        sender.close()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.process.kill()
        self.process.join()
        self._answers.close()

    def result(self):
        """Return what the function returned, or None if the process died first."""
        assert self._answers.poll(PATIENCE), "the process hangs"
        answer = None
        with suppress(EOFError):
            answer = self._answers.recv()
        self.process.join(PATIENCE)
        return answer


def status_and_errors(*arguments):
    result = CliRunner().invoke(commands, list(map(str, arguments)), catch_exceptions=False)
    return result.exit_code, result.stderr


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return outcome


def is_dead(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
