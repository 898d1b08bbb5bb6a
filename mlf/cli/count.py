"""`mlf count`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from mlf.cli import flags, outcome
from mlf.cli.documents import files_argument, reading_flags, run_argument, sources_of
from mlf.cli.inputs import input_restrictions
from mlf.cli.output import print_result, result_text
from mlf.cli.output_file import OutputFile
from mlf.errors import ConfigError, MissingExtraError
from mlf.io.writers.workbook import write_workbook
from mlf.options import Input
from mlf.workflows.count import chart, counting

_ENDINGS = ("csv", "json", "xlsx", *chart.FORMATS)


@click.command()
@run_argument
@files_argument
@click.option(
    "--sample",
    type=click.Path(readable=False),
    metavar="FILE",
    help="A random sample of the documents, labelled by a person. mlf suggest --random draws one.",
)
@click.option(
    "--by",
    multiple=True,
    metavar="COLUMN",
    help="Count separately for each value of this column. Repeatable.",
)
@click.option("--weight-column", metavar="COLUMN", help="The column that holds survey weights.")
@click.option(
    "--always-labelled",
    is_flag=True,
    help="State that every sampled row has a label, so that rows of --sample with blank labels "
    "count as not sampled.",
)
@flags.format_flag
@click.option(
    "--out",
    type=click.Path(path_type=Path, readable=False),
    metavar="FILE",
    help="Also write a .csv, .json or .xlsx table, or a .png, .svg or .pdf bar chart.",
)
@flags.force_flag
@flags.quiet_flag
@reading_flags
def count(
    run: Path, files: tuple[str, ...], format: str, out: Path | None, force: bool, **options: Any
) -> None:
    """Estimate what share of the documents has each label, with a 95% confidence interval.

    The model in RUN predicts the labels of all documents in FILE. Its errors are then corrected
    with a random sample that a person labelled. That sample may be the model's training data.
    """
    sources, ending = sources_of(files), out.suffix[1:].lower() if out else ""
    if out and ending not in _ENDINGS:
        raise ConfigError(f"--out must end in one of .{', .'.join(_ENDINGS)}")
    if ending in chart.FORMATS and not find_spec("matplotlib"):
        raise MissingExtraError("Drawing a chart", "plot")
    restrictions = input_restrictions(Input("files", source) for source in sources)
    output = out and OutputFile(out, "counts", restrictions, force)
    result = counting.count(run, sources, **flags.given(options))
    if output:
        with output.open() as file:
            if ending in chart.FORMATS:
                chart.draw_shares(result, file.buffer, ending)
            elif ending == "xlsx":
                write_workbook(file.buffer, counting.as_sheets(result))
            else:
                file.write(result_text(ending, result.details, *result.tables(ending)))
        outcome.note_done(f"the counts are written to {out}")
    print_result(format, result.details, *result.tables(format))
