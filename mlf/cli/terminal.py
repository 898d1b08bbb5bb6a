"""All that goes to standard error: log lines, warnings and progress."""

import logging
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from mlf.io.writers.escape import escape_terminal

if TYPE_CHECKING:
    from mlf.parallel import Progress

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_LINES = 10
_SECONDS_BETWEEN_FRAMES = 0.1


def configure(quiet: bool) -> "Progress":
    """Send logs and Python's warnings to standard error, and return what shows progress there.

    SIGTERM is made to act as Ctrl-C, so that a stopped job clears up after itself.
    """
    on_terminal = sys.stderr is not None and sys.stderr.isatty()
    root = logging.getLogger()
    root.handlers = [handler for handler in root.handlers if not isinstance(handler, _Handler)]
    handler = _Handler(timestamps=not on_terminal)
    handler.addFilter(_is_for_the_user)
    root.addHandler(handler)
    logging.getLogger("mlf").setLevel(logging.WARNING if quiet else logging.INFO)
    warnings.showwarning = lambda message, *where, **rest: log.warning("%s", message)
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    if on_terminal and not quiet and os.environ.get("TERM") != "dumb":
        return _Bars()
    return _Lines()


def print_error(message: str) -> None:
    """Print one line, as a log record is printed, whether or not logging is set up."""
    record = logging.makeLogRecord({"msg": message, "levelno": logging.ERROR, "levelname": "ERROR"})
    _Handler(timestamps=not sys.stderr.isatty()).emit(record)


def _is_for_the_user(record: logging.LogRecord) -> bool:
    """Some libraries, Dask among them, enable their own INFO messages."""
    return record.levelno >= logging.WARNING or record.name.partition(".")[0] == "mlf"


class _Handler(logging.Handler):
    """One line a record, to whatever standard error is now: a progress bar redirects it."""

    def __init__(self, *, timestamps: bool) -> None:
        super().__init__()
        self._timestamps = timestamps
        self._warned: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if vars(record).pop("stands_last", False) and (call := click.get_current_context(True)):
            call.call_on_close(lambda: self.emit(record))
            return
        try:
            line = escape_terminal(" ".join(record.getMessage().strip().split("\n")))
            if line in self._warned:  # A study would repeat a warning for each fit.
                return
            if record.levelno >= logging.WARNING:
                self._warned.add(line)
                line = f"{record.levelname.capitalize()}: {line}"
            if self._timestamps:
                line = f"{time.strftime('%Y-%m-%dT%H:%M:%S%z')} {line}"
            sys.stderr.write(line + "\n")
            sys.stderr.flush()
        except OSError:
            pass  # A log that is full or gone has no place to say so, and must not stop the job.
        except Exception:
            self.handleError(record)


class _Stages:
    def __init__(self) -> None:
        self._last, self._parts = "", 0

    def _numbered(self, title: str) -> str:
        """Number stages that repeat, so that the job does not look stuck."""
        self._parts = self._parts + 1 if title == self._last else 1
        self._last = title
        return f"{title} (part {self._parts})" if self._parts > 1 else title


class _Lines(_Stages):
    """Progress for a log: a line at each end of a stage, and now and then between."""

    @contextmanager
    def stage(self, title: str, total: int) -> Iterator[Callable[[], None]]:
        started = last_line = time.monotonic()
        title, done = self._numbered(title), 0

        def advance() -> None:
            nonlocal done, last_line
            done += 1
            if done < total and time.monotonic() - last_line >= _SECONDS_BETWEEN_LINES:
                last_line = time.monotonic()
                left = (last_line - started) * (total - done) / done
                shown = f"{left / 60:.0f} minutes" if left >= 90 else f"{left:.0f} s"
                log.info("%s: %d%%, about %s left", title, 100 * done // total, shown)

        log.info("%s: started", title)
        yield advance
        log.info("%s: done in %.1f s", title, time.monotonic() - started)


class _Bars(_Stages):
    """Progress for a terminal: a bar that gives way to one line when its stage ends."""

    @contextmanager
    def stage(self, title: str, total: int) -> Iterator[Callable[[], None]]:
        from rich import console, progress

        title = self._numbered(title)
        bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeRemainingColumn(),
            console=console.Console(file=sys.stderr),
            auto_refresh=False,  # Its thread would make forking workers unsafe.
            transient=True,
            redirect_stdout=False,
        )
        task = bar.add_task(escape_terminal(title), total=total)
        started = last_frame = time.monotonic()

        def advance() -> None:
            nonlocal last_frame
            bar.advance(task)
            if time.monotonic() - last_frame >= _SECONDS_BETWEEN_FRAMES:
                last_frame = time.monotonic()
                bar.refresh()

        with bar:
            yield advance
        log.info("%s: done in %.1f s", title, time.monotonic() - started)
