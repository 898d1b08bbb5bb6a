"""`mlf reproduce-table1`, `reproduce-table2` and `reproduce-table3`."""

import logging
from functools import partial
from pathlib import Path
from typing import Any

import click

from mlf.cli import flags
from mlf.cli.output import FILE_ENDINGS, ResultFolder, print_result, result_text
from mlf.errors import ConfigError
from mlf.options import Input
from mlf.training.config.config import RunOptions
from mlf.workflows.reproduce.reproduction import reproduce
from mlf.workflows.reproduce.tables import reproduced_tables

log = logging.getLogger(__name__)

_table_flags = flags.together(
    click.option(
        "--wipo",
        metavar="PATH",
        help="The folder of the WIPO-alpha corpus, with its training and test splits.",
    ),
    click.option(
        "--jpat", metavar="PATH", help="The folder of the JPAT patents, with f-terms.tsv."
    ),
    click.option(
        "--corpus",
        "corpora",
        multiple=True,
        type=click.Choice(["reuters", "wipo", "jpat"], case_sensitive=False),
        help="Run only this corpus. Repeatable.",
    ),
    click.option(
        "--out",
        type=click.Path(file_okay=False, readable=False, path_type=Path),
        metavar="DIR",
        help="Also write the table into this folder, in all five formats.",
    ),
    flags.force_flag,
    flags.option_flags(RunOptions, only=["seed"]),
    flags.work_flags,
    flags.format_flag,
    flags.quiet_flag,
)


@click.command("reproduce-table1")
@_table_flags
def table1(**given: Any) -> None:
    """Print the statistics of the F-score paper's corpora, beside the published ones."""
    _reproduce(1, **given)


@click.command("reproduce-table2")
@_table_flags
def table2(**given: Any) -> None:
    """Run every method of the F-score paper, and print the results beside the published ones.

    The Reuters corpus comes with mlf. The two patent corpora need a licence, and are run only if
    you give --wipo or --jpat.
    """
    _reproduce(2, **given)


@click.command("reproduce-table3")
@_table_flags
def table3(**given: Any) -> None:
    """Run the F-score paper's combination with both base models, and with each one alone.

    The results are printed beside the published ones.
    """
    _reproduce(3, **given)


def _reproduce(
    number: int,
    *,
    wipo: str | None,
    jpat: str | None,
    corpora: tuple[str, ...],
    out: Path | None,
    force: bool,
    seed: int | None,
    jobs: int | None,
    no_cache: bool,
    scheduler: str | None,
    format: str,
) -> None:
    for corpus, path in (("wipo", wipo), ("jpat", jpat)):
        if path is not None and corpora and corpus not in corpora:
            raise ConfigError(
                f"--{corpus} is given, but --corpus leaves {corpus} out; add --corpus {corpus}"
            )
    paths = {"reuters": "builtin:reuters", "wipo": wipo, "jpat": jpat}
    sources = {corpus: path for corpus, path in paths.items() if corpus in (corpora or paths)}

    def render(format: str, records: Any) -> str:
        return result_text(format, records, *reproduced_tables(number, records, format))

    if out:
        renderers = {f"table{number}.{end}": partial(render, x) for x, end in FILE_ENDINGS.items()}
        inputs = [Input(corpus, path) for corpus, path in sources.items() if path]
        folder = ResultFolder(out, f"table {number}", renderers, inputs, force=force)
    with flags.executor_from(jobs, no_cache, scheduler) as executor:
        records = reproduce(number, sources, executor, seed or 0)

    # Printed first, so that a folder that cannot be written loses nothing.
    print_result(format, records, *reproduced_tables(number, records, format))
    if out:
        folder.write(records)
        log.info("Wrote table%d in five formats into %s", number, out)
