"""`mlf history` and `mlf rollback`."""

import logging
from pathlib import Path

import click

from mlf.cli import flags, outcome
from mlf.cli.output import print_result
from mlf.model.runs.history import roll_back
from mlf.training.run import read_run_folder
from mlf.workflows.history import history_table, read_history

log = logging.getLogger(__name__)

_run_argument = click.argument("run", type=click.Path(path_type=Path, readable=False))


@click.command()
@_run_argument
@flags.format_flag
@flags.quiet_flag
def history(run: Path, format: str) -> None:
    """List the model versions in RUN, newest first, with their dates, data and metrics."""
    versions = read_history(run)
    print_result(format, versions, history_table(run, versions, format))


@click.command()
@_run_argument
@click.argument("version", required=False)
@click.option(
    "--wait", is_flag=True, help="If another job is writing to RUN, wait for it instead of failing."
)
@flags.quiet_flag
def rollback(run: Path, version: str | None, wait: bool) -> None:
    """Go back to an earlier version of the model in RUN.

    VERSION is a name from mlf history. By default it is the version before the current one. A
    running mlf serve switches too. Nothing is deleted, so you can undo this by naming the newer
    version.
    """
    pointer = roll_back(run, version, read_run_folder, wait=wait)
    outcome.note_done(f"{pointer.current} is now the current version")
    log.info("%s is now the current version of %s", pointer.current, run)
