"""`mlf drift`."""

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click

from mlf.cli import flags
from mlf.cli.documents import outside_flags, reading_flags, sources_of
from mlf.cli.output import print_result
from mlf.errors import BelowBarError, ConfigError
from mlf.evaluation.run import read_run_folder
from mlf.model.reading import with_outside_scores
from mlf.monitoring.drift import measure_drift
from mlf.readers import read_documents
from mlf.report.monitoring import drift_as_json, drift_tables
from mlf.runs import read_run


@click.command()
@click.argument("run", type=click.Path(path_type=Path, readable=False))
@click.argument("files", nargs=-1, metavar="[FILE... | -]", type=click.Path(readable=False))
@click.option("--fail-on-drift", is_flag=True, help="Exit with 3 if the documents have drifted.")
@click.option(
    "--format",
    type=click.Choice(("table", "json", "markdown"), case_sensitive=False),
    help="How to print the results.  [default: table on a terminal, else json]",
)
@outside_flags
@flags.quiet_flag
@reading_flags
def drift(
    run: Path,
    files: tuple[str, ...],
    fail_on_drift: bool,
    format: str | None,
    scores: tuple[str, ...],
    score_labels: str | None,
    **read_flags: Any,
) -> None:
    """Say whether new documents look like RUN's training ones. They need no labels.

    It lists the terms and labels that moved, and the F1 that the probabilities expect.
    """
    sources = sources_of(files)
    saved = read_run(run, partial(read_run_folder, with_held_out=True))
    model = saved.model
    if not model.trained_labels:
        raise ConfigError(
            f"{run} was trained on no tagged document, so there is nothing to compare"
        )
    stream = read_documents(sources, replace(model.read_options, **flags.given(read_flags)))
    found = measure_drift(saved, with_outside_scores(stream, model, scores, score_labels))
    format = format or ("table" if sys.stdout and sys.stdout.isatty() else "json")
    print_result(format, drift_as_json(found), *drift_tables(found, model.names))
    if found.drifted and fail_on_drift:
        signs = ", ".join(sign.name for sign in found.signs if sign.is_alarming)
        raise BelowBarError(f"the documents have drifted, by these signs: {signs}")
