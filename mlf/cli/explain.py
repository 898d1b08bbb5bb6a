"""`mlf explain`."""

import logging
from pathlib import Path
from typing import Any

import click

from mlf.cli import flags
from mlf.cli.documents import (
    decision_flags,
    external_flags,
    run_argument,
)
from mlf.cli.output import print_result
from mlf.io import ReadOptions
from mlf.workflows.explain.explanation import explain as explain_run

log = logging.getLogger(__name__)

_READING_OPTIONS = ("input_format", "encoding", "header", "sheet", "text_column", "id_column")


@click.command()
@run_argument
@click.option("--label", metavar="NAME", help="The label to explain.")
@click.option(
    "--text",
    metavar="TEXT",
    help="Explain the labels that this text gets, and those that it nearly gets.",
)
@click.option(
    "--data",
    type=click.Path(readable=False),
    metavar="FILE",
    help="Explain a document from this file or folder, or from standard input with -.",
)
@click.option("--id", metavar="ID", help="The id of the document in --data, as predict prints it.")
@click.option(
    "--terms",
    type=click.IntRange(1),
    metavar="N",
    help="The number of terms to list for a label, and against it.  [default: 15 for one label, "
    "otherwise 5]",
)
@decision_flags
@external_flags
@flags.format_flag
@flags.quiet_flag
@flags.option_flags(ReadOptions, only=_READING_OPTIONS)
def explain(run: Path, format: str, **given: Any) -> None:
    """Show the terms (words and phrases) that lead the model in RUN to give a label.

    --label lists the terms for and against one label. --text or --data shows why a document got its
    labels. Together with --label, they show why it did or did not get that label. With none of
    these options, the strongest terms of every label are listed.
    """
    result = explain_run(run, **flags.given(given))
    tables = result.tables(format)
    print_result(format, result.details, *tables)
    for note in tables[0].notes if format == "csv" else ():  # CSV has no place for notes.
        log.info("%s", note)
