"""`mlf report`."""

from pathlib import Path

import click

from mlf.cli import flags, outcome
from mlf.cli.documents import run_argument
from mlf.cli.inputs import input_restrictions, refuse_to_replace
from mlf.cli.output import print_line
from mlf.cli.output_file import OutputFile
from mlf.errors import RunError
from mlf.training.config.files import dump_config
from mlf.workflows.arguments import as_run
from mlf.workflows.report.page import render_report


@click.command()
@run_argument
@click.option(
    "--out",
    type=click.Path(path_type=Path, readable=False),
    metavar="FILE",
    help="The file to write.  [default: RUN/report.html]",
)
@flags.force_flag
@flags.quiet_flag
def report(run: Path, out: Path | None, force: bool) -> None:
    """Write an HTML report on the metrics, labels and mistakes of the model in RUN.

    The report is one file and works offline. Its path is printed. With --out, it quotes the
    documents on which the model was most confidently wrong. A report saved inside RUN quotes them
    only if the model was trained with --keep-texts.
    """
    saved = as_run(run, with_held_out=True)
    refuse_to_replace(out, saved.config.inputs)
    if not saved.evaluation.ids:
        raise RunError(
            f"{run} was not evaluated on any labelled document, so there is nothing to report; "
            "train it again with --test FILE"
        )
    if out is None:
        out = run / "report.html"
        if out.is_symlink():  # An untrusted run must not choose which file is overwritten.
            raise RunError(f"{out} is a link; remove it, or name the page with --out")
    output = OutputFile(out, "report", input_restrictions(saved.config.inputs), force, _is_report)
    # A page inside the run is shared with it.
    may_quote = saved.config.run.keep_texts or not out.resolve().is_relative_to(run.resolve())
    page = render_report(saved, run.resolve().name, dump_config(saved.config), may_quote=may_quote)
    with output.open() as file:
        file.write(page)
    outcome.note_done(f"the page is written to {out}")
    print_line(str(out))


def _is_report(path: Path) -> bool:
    page = path.read_text("utf-8").strip()
    is_whole = page.startswith("<!DOCTYPE html>") and page.endswith("</script>\n</body>\n</html>")
    return is_whole and " · mlf report</title>" in page
