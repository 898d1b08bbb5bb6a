"""`mlf compare`."""

from typing import Any

import click

from mlf.cli import flags
from mlf.cli.output import print_result
from mlf.cli.scores import scoring_flags
from mlf.config.config import RunOptions
from mlf.config.files import parse_assignments
from mlf.errors import ConfigError
from mlf.evaluation.scoring import Scoring
from mlf.features.options import FeatureOptions
from mlf.metrics import parse_metrics
from mlf.readers import ReadOptions
from mlf.report.comparison import flat_table, scores_table, tests_table
from mlf.studies.comparison import run_comparison
from mlf.studies.grid import USUAL_METHODS, find_baseline, make_experiments, parse_methods
from mlf.studies.significance import summarize
from mlf.vocabulary.options import LabelOptions


@click.command()
@click.argument("train", nargs=-1, type=click.Path(readable=False))
@click.option(
    "--config",
    "configs",
    multiple=True,
    metavar="NAME",
    help="A config, for its corpus, its features and, without --method, its method. Repeatable.",
)
@click.option(
    "--method",
    "methods",
    multiple=True,
    metavar="NAME[-TARGET][:KEY=VALUE,...]",
    help="A row, such as svm, mc-macro or lrm-l:C=10,name=Mine. Repeatable.  "
    f"[default: the configs' own, or {', '.join(USUAL_METHODS)}]",
)
@click.option("--baseline", metavar="NAME", help="The row to test against.  [default: the first]")
@click.option(
    "--set", "assignments", multiple=True, metavar="KEY=VALUE", help="Set a key of every config."
)
@flags.option_flags(RunOptions, without=["train", "method"])
@click.option(
    "--dev",
    multiple=True,
    metavar="FILE",
    type=click.Path(readable=False),
    help="Score on this file, and leave the test split alone.",
)
@click.option(
    "--cross-validate",
    type=click.IntRange(2, 50),
    metavar="K",
    help="Score on K folds of the training documents.  [default without a test split: --folds]",
)
@click.option(
    "--seeds",
    type=click.IntRange(1, 100),
    default=1,
    metavar="N",
    help="Repeat with N seeds, from --seed up, and give mean and deviation.  [default: 1]",
)
@scoring_flags
@click.option("--jobs", "-j", type=click.IntRange(1), metavar="N", help="Cores to use.")
@click.option(
    "--cache/--no-cache",
    default=False,
    help="Reuse work on disk, as train does; the seconds are then left out.  [default: no]",
)
@click.option("--scheduler", metavar="ADDRESS", help="Send the work to this Dask scheduler.")
@flags.format_flag
@flags.quiet_flag
@flags.option_flags(LabelOptions)
@flags.option_flags(FeatureOptions)
@flags.option_flags(ReadOptions)
def compare(
    configs: tuple[str, ...],
    methods: tuple[str, ...],
    baseline: str | None,
    assignments: tuple[str, ...],
    dev: tuple[str, ...],
    cross_validate: int | None,
    seeds: int,
    metrics: tuple[str, ...],
    zero_division: int,
    jobs: int | None,
    cache: bool,
    scheduler: str | None,
    format: str,
    **settings: Any,
) -> None:
    """Train several methods on the same folds and features, and test how they differ.

    Each method runs on TRAIN, or on the corpus of each config. Base models that methods have in
    common are trained once.
    """
    if sum(map(bool, (settings["test"], dev, cross_validate))) > 1:
        raise ConfigError("give only one of --test, --dev and --cross-validate")
    changes = parse_assignments(assignments) | flags.given(settings)
    if dev or cross_validate:
        changes["test"] = dev
    scoring = Scoring(parse_metrics(metrics), zero_division)
    experiments = make_experiments(configs, parse_methods(methods), changes)
    baseline = baseline and find_baseline(baseline, experiments)

    with flags.executor_from(jobs, not cache, scheduler) as executor:
        outcomes = run_comparison(
            experiments, executor, scoring, seeds=seeds, cross_validate=cross_validate
        )
    records = summarize(outcomes, scoring, baseline)
    for record in records:
        record["split"] = "dev" if dev else record["split"]
        record["seconds"] = None if cache else record["seconds"]
    if format == "csv":
        print_result(format, records, flat_table(records))
    else:
        print_result(format, records, scores_table(records), tests_table(records))
