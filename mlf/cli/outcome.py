"""How a command ends: with its exit status, and one line if anything went wrong."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import click

from mlf.errors import MlfError

_DONE, _UNPRINTED = "mlf.done", "mlf.unprinted"
_NO_THREAD = "cannot start a thread, because memory or the limit on processes ran out; try --jobs 1"

was_interrupted = False


def note_done(what: str) -> None:
    """Record a lasting effect, which a later failure must not leave the user to guess."""
    click.get_current_context().meta[_DONE] = what


def note_unprinted(why: str) -> None:
    click.get_current_context().meta[_UNPRINTED] = why


@contextmanager
def explained(context: click.Context) -> Iterator[None]:
    """Turn all that went wrong in the block, and that a user can act on, into one line."""
    global was_interrupted
    causes, status = [], 1
    try:
        yield
    except click.UsageError as error:
        from mlf.io.writers.escape import escape_terminal

        is_help = isinstance(error, click.exceptions.NoArgsIsHelpError)
        if is_help or error.message.isprintable():
            raise
        # It quotes an argument, which may be the name of an untrusted file.
        raise click.UsageError(escape_terminal(error.format_message()), error.ctx) from error
    except MlfError as error:
        causes, status = [str(error)], error.exit_status
    except BrokenPipeError:
        context.exit(0)  # The reader has gone, as `head` does.
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        causes = [f"{where}{error.strerror or error}"]
    except MemoryError:
        causes = ["out of memory; try fewer --jobs, or less data"]
    except KeyboardInterrupt:
        causes, was_interrupted = ["interrupted"], True
    except RuntimeError as error:
        if not _lacked_a_thread(error):
            raise
        causes = [_NO_THREAD]
    done = context.meta.get(_DONE, "" if causes else "everything else was done")
    if why := context.meta.get(_UNPRINTED):
        causes.append(f"the results were not printed ({why})")
    if causes:
        raise _Failure("; ".join([*causes, done] if done else causes), status)


def end_if_no_thread(failure: threading.ExceptHookArgs) -> None:
    """A pool whose own thread cannot start another would leave its caller waiting for ever."""
    if _lacked_a_thread(failure.exc_value):
        _Failure(_NO_THREAD, 1).show()
        os._exit(1)
    threading.__excepthook__(failure)


def drop_unwritable_output() -> None:
    """Python would flush it again at exit, complain, and exit with 120."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _lacked_a_thread(error: BaseException | None) -> bool:
    """Python has no class for this error, and closing a half-started pool raises another."""
    if error is None:
        return False
    return str(error) == "can't start new thread" or _lacked_a_thread(error.__context__)


class _Failure(click.ClickException):
    def __init__(self, message: str, exit_status: int) -> None:
        super().__init__(message)
        self.exit_code = exit_status  # type: ignore[misc]

    def show(self, file: object = None) -> None:
        from mlf.cli.terminal import print_error

        print_error(self.message)
