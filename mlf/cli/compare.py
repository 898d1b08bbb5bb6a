"""`mlf compare`."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from mlf.cli import flags, outcome
from mlf.cli.compare_runs import SavedRuns
from mlf.cli.inputs import refuse_to_replace
from mlf.cli.output import print_result, result_text
from mlf.cli.scores import scoring_flags
from mlf.config.config import RunOptions
from mlf.config.files import parse_assignments
from mlf.config.validation import validated
from mlf.errors import ConfigError
from mlf.evaluation.scoring import Scoring
from mlf.execution import Cache
from mlf.features.options import FeatureOptions
from mlf.metrics import F1_KEYS, NINE, parse_metrics
from mlf.readers import ReadOptions
from mlf.readers.scores import parse_named_files
from mlf.report.comparison import Record, flat_table, metric_keys, scores_table, tests_table
from mlf.report.curves import draw_curves, require_matplotlib
from mlf.runs import atomic_file
from mlf.studies.comparison import run_comparison
from mlf.studies.grid import (
    USUAL_METHODS,
    find_baseline,
    make_experiments,
    outside_rows,
    parse_methods,
)
from mlf.studies.significance import summarize
from mlf.studies.study import StudyOptions, is_study, parse_sizes, read_study
from mlf.vocabulary.options import LabelOptions

log = logging.getLogger(__name__)

_ENDINGS = {"table": "txt", "markdown": "md", "latex": "tex", "csv": "csv", "json": "json"}
_FILES = [f"{name}.{ending}" for name in ("table", "tests") for ending in _ENDINGS.values()]
_FILES += ["curves.svg", "curves.pdf"]
_SECONDS = "seconds"


@click.command()
@click.argument("train", nargs=-1, type=click.Path(readable=False))
@click.option(
    "--config",
    "configs",
    multiple=True,
    metavar="NAME",
    help="A config, for its corpus, its features and, without --method, its method. Repeatable. "
    "Or a study, which names corpora and all else.",
)
@click.option(
    "--method",
    "methods",
    multiple=True,
    metavar="NAME[-TARGET][:KEY=VALUE,...]",
    help="A row, such as svm, mc-macro or lrm-l:C=10,name=Mine. Repeatable.  "
    f"[default: the configs' own, or {', '.join(USUAL_METHODS)}]",
)
@click.option(
    "--run",
    "runs",
    multiple=True,
    metavar="RUN",
    type=click.Path(path_type=Path, readable=False),
    help="A row for a saved run, or for RUN/VERSION, scored on --test. Repeatable.",
)
@click.option("--baseline", metavar="NAME", help="The row to test against.  [default: the first]")
@click.option(
    "--set", "assignments", multiple=True, metavar="KEY=VALUE", help="Set a key of every config."
)
@flags.option_flags(RunOptions, without=["train", "method", "dev", "refit"])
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
    metavar="N",
    help="Repeat with N seeds, from --seed up, and give mean and deviation.  [default: 1]",
)
@click.option(
    "--train-size",
    "train_sizes",
    multiple=True,
    metavar="N,N,...",
    help="A row for each of these numbers of training documents, or all. The samples are nested.",
)
@click.option(
    "--predictions",
    multiple=True,
    metavar="NAME=FILE",
    help="A row for another tool's labels or scores on the scored documents. Repeatable.",
)
@click.option(
    "--columns",
    multiple=True,
    metavar="KEY,...",
    help="The table's metrics, in order, and perhaps seconds.  [default: all]",
)
@click.option(
    "--out",
    type=click.Path(),
    metavar="FOLDER",
    help="Also write the tables here in every format, and any learning curves.",
)
@click.option(
    "--curves",
    type=click.Choice(("svg", "pdf"), case_sensitive=False),
    help="The format of the learning curves.  [default: svg]",
)
@scoring_flags
@click.option("--jobs", "-j", type=click.IntRange(1), metavar="N", help="Cores to use.")
@click.option(
    "--cache/--no-cache",
    default=None,
    help="Reuse work on disk, as train does; the seconds are then left out.  "
    "[default: only a study's finished rows]",
)
@click.option("--scheduler", metavar="ADDRESS", help="Send the work to this Dask scheduler.")
@flags.format_flag
@flags.quiet_flag
@flags.option_flags(LabelOptions)
@flags.option_flags(FeatureOptions)
@flags.option_flags(ReadOptions)
def compare(
    configs: tuple[str, ...],
    runs: tuple[Path, ...],
    assignments: tuple[str, ...],
    dev: tuple[str, ...],
    predictions: tuple[str, ...],
    count_no_label: bool,
    jobs: int | None,
    cache: bool | None,
    scheduler: str | None,
    format: str,
    **settings: Any,
) -> None:
    """Train several methods on the same folds and features, and test how they differ.

    Each method runs on TRAIN, or on the corpus of each config. Base models that methods have in
    common are trained once. A study that was stopped goes on where it was. With --run, nothing is
    trained.
    """
    if sum(map(bool, (settings["test"], dev, settings["cross_validate"]))) > 1:
        raise ConfigError("give only one of --test, --dev and --cross-validate")
    given = flags.given(settings | {"count_no_label": count_no_label or None})
    changes = parse_assignments(assignments) | given
    if dev or settings["cross_validate"]:
        changes |= {"test": dev, "dev": ()} if dev else {"test": ()}
    is_a_study, saved = any(map(is_study, configs)), None
    if runs:
        others = {"config": configs, "set": assignments, "dev": dev, "predictions": predictions}
        saved = SavedRuns(runs, given | flags.given(others))
        options, experiments = saved.options, saved.experiments
    elif is_a_study:
        if configs[1:] or settings["train"]:
            raise ConfigError("a study names its own corpora, so give no other config or data")
        options, experiments = read_study(configs[0], changes)
        options = replace(options, out=options.out or f"{Path(configs[0]).stem}-results")
    else:
        own = {key: changes.pop(key) for key in vars(StudyOptions()) if key in changes}
        options = validated(StudyOptions, own)
        experiments = make_experiments(configs, parse_methods(options.methods), changes)
    experiments += outside_rows(experiments, parse_named_files(predictions, "--predictions"))
    baseline = options.baseline and find_baseline(options.baseline, experiments)
    columns, sizes = _columns(options.columns), parse_sizes(options.train_sizes)
    metrics = parse_metrics([*options.metrics, *(key for key in columns if key != _SECONDS)])
    scoring = Scoring(metrics, options.zero_division, options.count_no_label)
    inputs = [found for experiment in experiments for found in experiment.inputs]
    refuse_to_replace(None, inputs)
    if options.out:
        for name in _FILES:
            refuse_to_replace(Path(options.out, name), inputs)
        Path(options.out).mkdir(parents=True, exist_ok=True)
        if sizes[1:]:
            require_matplotlib()

    if saved:
        outcomes = saved.outcomes(scoring)
    else:
        finished = Cache() if is_a_study and cache is not False else None
        with flags.executor_from(jobs, not cache, scheduler) as executor:
            outcomes = run_comparison(
                *(experiments, executor, scoring),
                seeds=options.seeds,
                cross_validate=options.cross_validate,
                train_sizes=sizes,
                finished=finished,
            )
    records = summarize(outcomes, scoring, baseline)
    for record in records:
        record["split"] = "dev" if dev else record["split"]
        record["seconds"] = None if cache or saved else record["seconds"]
    # A study's table is the same however often it was resumed, unless it asks for the seconds.
    if (columns or is_a_study) and _SECONDS not in columns:
        records = [record | {"seconds": None} for record in records]
    keys = [key for key in columns if key != _SECONDS]
    if options.out:
        _write(Path(options.out), records, keys, options.curves if sizes[1:] else None)
    print_result(format, records, *_tables(format, records, keys))


def _columns(texts: Sequence[str]) -> list[str]:
    """Spell each as its JSON key."""
    names = [name.strip().lower().replace("-", "_") for text in texts for name in text.split(",")]
    plain = (*NINE, _SECONDS, "micro_auc")
    return [name if name in plain else parse_metrics([name])[0].key for name in names if name]


def _tables(format: str, records: Sequence[Record], keys: Sequence[str]) -> list[Any]:
    if format == "csv":
        return [flat_table(records)]
    return [scores_table(records, keys), tests_table(records)]


def _write(
    folder: Path, records: Sequence[Mapping[str, Any]], keys: Sequence[str], curves: str | None
) -> None:
    for format, ending in _ENDINGS.items():
        tables = _tables(format, records, keys)
        for name, table in zip(
            ("table", "tests"), tables[: 1 if format == "json" else 2], strict=False
        ):
            with atomic_file(folder / f"{name}.{ending}") as file:
                file.write(result_text(format, records, table))
    if curves:
        drawn = [key for key in keys if key in metric_keys(records)] or F1_KEYS[:2]
        content = draw_curves(records, drawn, curves)
        with atomic_file(folder / f"curves.{curves}") as file:
            file.buffer.write(content)
    outcome.note_done(f"the tables are in {folder}")
    log.info("Wrote the tables%s in %s", " and the curves" * bool(curves), folder)
