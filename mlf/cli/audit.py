"""`mlf audit`."""

from functools import partial
from pathlib import Path

import click

from mlf.cli import flags
from mlf.cli.destination import Destination
from mlf.cli.documents import format_flag, number_flag, out_flags, run_argument
from mlf.cli.inputs import refuse_to_replace
from mlf.io.writers.rows import every_row
from mlf.workflows.arguments import as_run
from mlf.workflows.audit import LISTINGS, is_unconfirmed
from mlf.workflows.audit import audit as audit_run


@click.command()
@run_argument
@number_flag("--count", 100, "The number of rows to list.")
@click.option(
    "--list",
    "listing",
    type=click.Choice(list(LISTINGS), case_sensitive=False),
    default="tags",
    help="What to list: suspect labels, pairs of labels that are often confused, or repeated "
    "texts that are labelled differently.  [default: tags]",
)
@format_flag("The output format. json is the same as jsonl.", "jsonl", "json", "csv", "tsv")
@out_flags
@flags.quiet_flag
def audit(
    run: Path, count: int, listing: str, format: str | None, out: Path | None, force: bool
) -> None:
    """List the labels in the training data of RUN that are probably missing or wrong.

    The most suspect come first. Write yes in the column "confirmed" of each row that you agree
    with, and give the file to train --corrections.
    """
    saved = as_run(run, with_held_out=True)
    refuse_to_replace(out, saved.config.inputs)
    destination = Destination(
        out,
        "audit list",
        saved.config.inputs,
        format,
        force=force,
        recognise=partial(every_row, is_unconfirmed),
    )
    result = audit_run(saved, count=count, listing=listing)
    for row in result if destination.format == "xlsx" and listing == "tags" else ():
        row["tagged"] = "; ".join(row["tagged"])
    destination.write(result, saved.pipeline.label_space)
