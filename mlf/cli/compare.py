"""`mlf compare`."""

import logging
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from mlf.cli import flags, outcome
from mlf.cli.inputs import refuse_to_replace
from mlf.cli.output import FILE_ENDINGS, ResultFolder, print_result, result_text
from mlf.cli.scores import scoring_flags
from mlf.errors import MissingExtraError
from mlf.features.options import FeatureOptions
from mlf.io import ReadOptions
from mlf.io.vocabulary.options import LabelOptions
from mlf.metrics import F1_KEYS
from mlf.training.config.config import RunOptions
from mlf.workflows.compare.command import Comparison
from mlf.workflows.compare.plots import draw_learning_curves, draw_ranks, draw_sweep, render_plot
from mlf.workflows.compare.ranks import ranks_tables
from mlf.workflows.compare.study import StudyOptions
from mlf.workflows.compare.tables import flat_table, metric_keys, scores_table, tests_table

log = logging.getLogger(__name__)


@click.command()
@click.argument("train", nargs=-1, type=click.Path(readable=False))
@click.option(
    "--config",
    "configs",
    multiple=True,
    metavar="NAME",
    help="A YAML file, or the name of a built-in config. It describes either one corpus and method "
    "(repeat the option for more), or a study of several, as in --config paper. --method "
    "replaces the config's methods, and TRAIN replaces a study's corpora.",
)
@click.option(
    "--run",
    "runs",
    multiple=True,
    metavar="RUN",
    type=click.Path(path_type=Path, readable=False),
    help="Compare a saved model, RUN or RUN/VERSION, by evaluating it on --test. Repeatable.",
)
@flags.option_flags(StudyOptions, without=["metrics", "zero_division", "count_no_label", "data"])
@click.option(
    "--set", "assignments", multiple=True, metavar="KEY=VALUE", help="Set a key in every config."
)
@flags.option_flags(RunOptions, without=["train", "method", "dev", "refit", "keep_texts"])
@click.option(
    "--dev",
    multiple=True,
    metavar="FILE",
    type=click.Path(readable=False),
    help="Evaluate on this file instead of the test split.",
)
@click.option(
    "--predictions",
    multiple=True,
    metavar="NAME=FILE",
    help="Compare another tool's labels or scores for the evaluated documents. Repeatable.",
)
@flags.force_flag
@scoring_flags
@flags.jobs_flag
@click.option(
    "--cache/--no-cache",
    default=None,
    help="Reuse cached intermediate results, as train does. Times are then not shown.  [default: "
    "reuse only a study's finished rows]",
)
@flags.scheduler_flag
@flags.format_flag
@flags.quiet_flag
@flags.option_flags(LabelOptions)
@flags.option_flags(FeatureOptions)
@flags.option_flags(ReadOptions)
def compare(
    configs: tuple[str, ...],
    runs: tuple[Path, ...],
    assignments: tuple[str, ...],
    force: bool,
    count_no_label: bool,
    jobs: int | None,
    cache: bool | None,
    scheduler: str | None,
    format: str,
    **settings: Any,
) -> None:
    """Train several methods on the same data, and test whether they differ significantly.

    Each method is trained on TRAIN, or on the corpus of each config, with the same folds and
    features. A base model that several methods use is trained once. An interrupted study resumes
    where it stopped. With --run, saved models are compared and nothing is trained.
    """
    given = flags.given(settings | {"count_no_label": count_no_label or None})
    comparison = Comparison(configs, runs, given, assignments)
    inputs = [file for experiment in comparison.experiments for file in experiment.inputs]
    refuse_to_replace(None, inputs)
    if out := comparison.options.out:
        folder = ResultFolder(Path(out), "comparison", _renderers(comparison), inputs, force=force)
    with flags.executor_from(jobs, not cache, scheduler) as executor:
        result = comparison.run(executor, cache)
    if out:
        folder.write(result.details)
        outcome.note_done(f"the tables are in {out}")
        log.info("Wrote the results to %s", out)
    print_result(format, result.details, *result.tables(format))


def _renderers(comparison: Comparison) -> dict[str, Callable[[Any], str | bytes]]:
    """Return, for each file of `--out`, the function that makes it from the records."""
    keys = comparison.keys

    def scores(format: str, records: Any) -> str:
        table = flat_table(records) if format == "csv" else scores_table(records, keys)
        return result_text(format, records, table)

    def tests(format: str, records: Any) -> str:
        return result_text(format, records, tests_table(records))

    def ranks(format: str, records: Any) -> str:
        return result_text(format, records, *ranks_tables(records))

    def plot(draw: Callable[..., None], records: Any) -> bytes:
        drawn = [key for key in keys if key in metric_keys(records)] or F1_KEYS[:2]
        return render_plot(lambda figure: draw(figure, records, drawn), comparison.options.curves)

    renderers: dict[str, Callable[[Any], str | bytes]] = {}
    for format, ending in FILE_ENDINGS.items():
        renderers[f"table.{ending}"] = partial(scores, format)
        if format not in ("csv", "json"):  # These two hold the tests too.
            renderers[f"tests.{ending}"] = partial(tests, format)
        if format != "json" and comparison.has_ranks:
            renderers[f"ranks.{ending}"] = partial(ranks, format)
    for name, draw in _plots(comparison).items():
        renderers[f"{name}.{comparison.options.curves}"] = partial(plot, draw)
    return renderers


def _plots(comparison: Comparison) -> dict[str, Callable[..., None]]:
    """Return the function that draws each plot, by the stem of its file."""
    plots: dict[str, Callable[..., None]] = {
        f"sweep-{option}": partial(draw_sweep, option=option)
        for row in comparison.experiments
        for option, value in row.parameters.items()
        if len(row.parameters) == 1 and type(value) in (int, float)
    }
    if comparison.has_ranks:
        plots["ranks"] = draw_ranks
    if len(comparison.sizes) > 1:
        plots["curves"] = draw_learning_curves
    if not plots or find_spec("matplotlib"):
        return plots
    if "curves" in plots:
        raise MissingExtraError("Drawing the learning curves", "plot")
    log.info("%s", MissingExtraError("Drawing the plots", "plot"))
    return {}
