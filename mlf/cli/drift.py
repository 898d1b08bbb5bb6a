"""`mlf drift`."""

import sys
from pathlib import Path
from typing import Any

import click

from mlf.cli import flags
from mlf.cli.documents import external_flags, reading_flags, sources_of
from mlf.cli.output import print_result
from mlf.errors import BelowBarError
from mlf.workflows.drift.command import drift as measure


@click.command()
@click.argument("run", type=click.Path(path_type=Path, readable=False))
@click.argument("files", nargs=-1, metavar="[FILE... | -]", type=click.Path(readable=False))
@click.option(
    "--fail-on-drift", is_flag=True, help="Exit with status 3 if the documents have drifted."
)
@click.option(
    "--format",
    type=click.Choice(("table", "json", "markdown"), case_sensitive=False),
    help="How to print the results.  [default: table on a terminal, else json]",
)
@external_flags
@flags.quiet_flag
@reading_flags
def drift(
    run: Path,
    files: tuple[str, ...],
    fail_on_drift: bool,
    format: str | None,
    **reading: Any,
) -> None:
    """Check whether new documents have drifted, that is, differ from the training data of RUN.

    The documents need no labels. The output lists the words and predicted labels whose frequency
    changed, and estimates F1 from the model's probabilities.
    """
    result = measure(run, sources_of(files), **flags.given(reading))
    format = format or ("table" if sys.stdout and sys.stdout.isatty() else "json")
    print_result(format, result.details, *result.tables(format))
    if fail_on_drift and (signs := [row["sign"] for row in result if row["alarm"]]):
        raise BelowBarError(
            "the documents have drifted from the training data, according to these checks: "
            f"{', '.join(signs)}"
        )
