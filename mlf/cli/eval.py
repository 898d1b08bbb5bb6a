"""`mlf eval`."""

import logging
import sys
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any, get_args

import click

from mlf.arrays import Target
from mlf.cli import flags
from mlf.cli.documents import external_flags, precision_flags
from mlf.cli.fail_under import fail_for, fail_under_flag, missed_bars
from mlf.cli.scores import print_evaluation, scoring_flags
from mlf.errors import ConfigError
from mlf.io import ReadOptions
from mlf.io.vocabulary.options import LabelOptions
from mlf.metrics import bootstrap_intervals, parse_metrics
from mlf.model.labelling import check_options
from mlf.model.runs import newest_run, read_run
from mlf.training.evaluation.evaluation import Evaluation
from mlf.training.evaluation.scoring import Scoring
from mlf.training.run import Run, read_run_folder
from mlf.workflows.evaluate import evaluate_predictions, evaluate_run
from mlf.workflows.promises.promises import (
    CURVE,
    PromiseOutcome,
    Promises,
    broken_note,
    outcome_on,
    shortfall,
)

log = logging.getLogger(__name__)

_TRAINING_OPTIONS = ("min_label_count", "test_size", "split_column", "split_by")
_FILE = click.Path(readable=False)


@click.command("eval")
@click.argument("paths", nargs=-1, metavar="[RUN]", type=_FILE)
@click.option(
    "--data",
    multiple=True,
    metavar="FILE...",
    type=_FILE,
    help="Score on these labelled files, in place of the run's test documents.",
)
@click.option("--truth", metavar="FILE", type=_FILE, help="True labels, for --predictions.")
@click.option(
    "--predictions",
    metavar="FILE",
    type=_FILE,
    help="Any tool's labels or scores, matched to --truth by id, or else by order.",
)
@click.option(
    "--train",
    multiple=True,
    metavar="FILE",
    type=_FILE,
    help="That tool's training labels, for propensities, bands and the macro mean.",
)
@click.option(
    "--threshold",
    type=float,
    metavar="SCORE",
    help="Make --predictions' scores label sets at this.  [default: 0.5 for probabilities, or 0]",
)
@click.option(
    "--target",
    type=click.Choice(get_args(Target), case_sensitive=False),
    help="The F1 to decide for; only a stack can switch.  [default: the run's]",
)
@click.option("--per-label", "by_label", is_flag=True, help="Add each label's figures.")
@click.option("--intervals", is_flag=True, help="Add 95% bootstrap intervals to the nine metrics.")
@precision_flags
@click.option(
    "--fail-on-broken-promise", is_flag=True, help="Exit with 3 if --precision is not reached."
)
@external_flags
@scoring_flags
@fail_under_flag
@flags.format_flag
@flags.quiet_flag
@flags.option_flags(LabelOptions)
@flags.option_flags(ReadOptions, without=_TRAINING_OPTIONS)
def evaluate(
    paths: tuple[str, ...],
    data: tuple[str, ...],
    truth: str | None,
    predictions: str | None,
    train: tuple[str, ...],
    threshold: float | None,
    precision: float | None,
    each_label: bool,
    fail_on_broken_promise: bool,
    scores: tuple[str, ...],
    score_labels: str | None,
    target: Target | None,
    by_label: bool,
    intervals: bool,
    metrics: tuple[str, ...],
    zero_division: int | None,
    count_no_label: bool,
    fail_under: dict[str, float],
    format: str,
    **read_flags: Any,
) -> None:
    """Score RUN's model on its test documents or on --data; or score a file of predictions.

    RUN is the newest finished run in ./runs unless it is named. A run that had no test split
    gives the out-of-fold scores that it stored. The reading flags describe --data or --truth.
    --vocabulary and the hierarchy's flags go with --truth: a run holds its own.
    """
    scoring = Scoring(parse_metrics(metrics), zero_division or 0, count_no_label)
    read_flags = flags.given(read_flags)
    label_settings = {
        f.name: read_flags.pop(f.name) for f in fields(LabelOptions) if f.name in read_flags
    }
    about: dict[str, Any] = {}
    curve: list[PromiseOutcome] = []
    examples = None
    if fail_on_broken_promise and not precision:
        raise ConfigError("--fail-on-broken-promise needs --precision")
    if truth is not None or predictions is not None:
        if truth is None or predictions is None or paths or data or target or precision or scores:
            raise ConfigError("give --truth and --predictions together, without RUN or its flags")
        evaluation, results = evaluate_predictions(
            truth,
            predictions,
            scoring,
            train=train,
            threshold=threshold,
            reading=read_flags,
            label_settings=label_settings,
            score_labels=score_labels,
        )
    else:
        if paths[1:] and not data:
            raise ConfigError(f"name one run; to score it on a file, write --data {paths[1]}")
        if misplaced := [*label_settings, *flags.given({"train": train, "threshold": threshold})]:
            flag = misplaced[0].replace("_", "-")
            raise ConfigError(f"--{flag} goes with --truth and --predictions; a run has its own")
        if read_flags and not data:
            flag = next(iter(read_flags)).replace("_", "-")
            raise ConfigError(f"--{flag} describes the files of --data or --truth; give one")
        path = Path(paths[0]) if paths else _guess_run()
        run = read_run(path, partial(read_run_folder, with_held_out=bool(target or precision)))
        check_options(run.pipeline, target, None, None, precision, each_label)
        evaluation, results = evaluate_run(
            run,
            (*data, *paths[1:]),
            scoring,
            target=target,
            reading=read_flags,
            scores=scores,
            score_labels=score_labels,
        )
        about = {"run": str(path), "stored": evaluation is run.evaluation}
        examples = run.label_counts
        about["forward"] = None if data else run.record.get("forward")
        if precision and evaluation.ids:
            curve = _curve(run, evaluation, target, precision, each_label)
            about["promise"] = next(each for each in curve if each.promised == precision).as_json()

    if (fail_under or fail_on_broken_promise) and not results:
        flag = "--fail-under" if fail_under else "--fail-on-broken-promise"
        raise ConfigError(f"{flag} needs scores, and this run has none; give --data FILE")
    evaluation, zero_division = scoring.counted(evaluation), scoring.zero_division
    bounds, labels = None, None
    if intervals and results:
        pair, averaged = (evaluation.truth, evaluation.predicted), evaluation.averaged
        bounds = bootstrap_intervals(
            *pair, groups=evaluation.groups, zero_division=zero_division, averaged=averaged
        )
    if by_label:
        labels = sorted(evaluation.per_label(zero_division), key=lambda x: (-x.support, x.label))
    print_evaluation(
        evaluation,
        format,
        scoring=scoring,
        metrics=results,
        intervals=bounds,
        labels=labels,
        depths=evaluation.by_depth(zero_division),
        promises=curve,
        notes=["These metrics were stored at training time."] if about.get("stored") else [],
        examples=examples,
        **about,
    )
    causes = missed_bars(fail_under, results, evaluation)
    if broken := broken_note([each for each in curve if each.promised == precision]):
        if fail_on_broken_promise:
            causes.append(broken)
        else:
            log.warning("%s", broken)
    fail_for(causes)


def _guess_run() -> Path:
    path = newest_run()
    if any(stream and stream.isatty() for stream in (sys.stdin, sys.stderr)):
        log.info("Scoring %s, the newest run", path)
    else:
        log.warning("scoring %s, the newest run; a script should name its run", path)
    return path


def _curve(
    run: Run, evaluation: Evaluation, target: Target | None, precision: float, each_label: bool
) -> list[PromiseOutcome]:
    at = partial(Promises(run, target).at, each_label=each_label)
    if warning := shortfall(at(precision), len(run.pipeline.trained_labels)):
        log.warning("%s", warning)
    return [outcome_on(evaluation, at(level)) for level in sorted({*CURVE, precision})]
