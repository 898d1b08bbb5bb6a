"""The command line. This module imports click alone, so that `mlf --help` is instant."""

import gc
import os
import sys
import threading
from importlib import import_module

import click

from mlf import __version__
from mlf.cli import outcome
from mlf.cli.commands import COMMANDS, SECTIONS
from mlf.cli.help import Command
from mlf.cli.inputs import guarded

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


class _Commands(click.Group):
    """Imports a command only when it is called."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, function = COMMANDS[cmd_name].source.split(":")
        plain = getattr(import_module(f"mlf.cli.{module}"), function)
        return Command(guarded(plain), COMMANDS[cmd_name])

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in COMMANDS and not args[0].startswith("-") and not ctx.resilient_parsing:
            from mlf.errors import suggestion

            ctx.fail(f"there is no command {args[0]!r}{suggestion(args[0], COMMANDS)}")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, section in SECTIONS.items():
            with formatter.section(heading):
                formatter.write_dl([(name, entry.summary) for name, entry in section.items()])

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with outcome.explained(ctx):  # --help and --version print from here.
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> object:
        with outcome.explained(ctx):
            return super().invoke(ctx)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="mlf")
def mlf() -> None:
    """Learn from labelled texts, and give labels to new ones. A text can have several labels.

    Start with "mlf train FILE --out model", then run "mlf predict model NEW_FILE".
    "mlf COMMAND --help" describes a command and shows an example.
    """


def main() -> None:
    # mlf runs its own workers. Set before NumPy loads, this also skips BLAS's start-up.
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, "1"))
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # It would open every package to look.
    gc.set_threshold(100_000)  # Modules and documents are many, long-lived and not garbage.
    threading.excepthook = outcome.end_if_no_thread
    if sys.stderr is None:  # Closed. Libraries take it for granted.
        sys.stderr = open(os.devnull, "w", errors="replace")  # noqa: PTH123, SIM115
    try:
        mlf(prog_name="mlf")
    except OSError:  # click could not print its message on a wrong call.
        sys.exit(click.UsageError.exit_code)
    except SystemExit as exit:
        if outcome.was_interrupted:  # Python would wait for the threads that were left running.
            outcome.drop_unwritable_output()
            os._exit(int(exit.code or 0))
        raise
    finally:
        outcome.drop_unwritable_output()
        gc.freeze()  # Skips garbage collection at exit.
