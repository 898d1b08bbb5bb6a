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
from mlf.cli.fail_under import fail_for, fail_under_flag, missed_minimums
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
    help="Evaluate on these labelled files, instead of the test documents given at training.",
)
@click.option(
    "--truth", metavar="FILE", type=_FILE, help="The file with the true labels, for --predictions."
)
@click.option(
    "--predictions",
    metavar="FILE",
    type=_FILE,
    help="Another tool's labels or scores. Rows are matched to --truth by id, or by order if "
    "there are no ids.",
)
@click.option(
    "--train",
    multiple=True,
    metavar="FILE",
    type=_FILE,
    help="The labels that the other tool was trained on. They are used by psp@K, psndcg@K, bands "
    "and the macro average.",
)
@click.option(
    "--threshold",
    type=float,
    metavar="SCORE",
    help="Count a label in --predictions as given if its score is at least this.  [default: 0.5 "
    "for probabilities, otherwise 0]",
)
@click.option(
    "--target",
    type=click.Choice(get_args(Target), case_sensitive=False),
    help="The average of F1 for which labels are chosen. Only the default method can change it "
    "after training.  [default: as in training]",
)
@click.option("--per-label", "by_label", is_flag=True, help="Also show the metrics of each label.")
@click.option(
    "--intervals", is_flag=True, help="Add 95% bootstrap confidence intervals to the nine metrics."
)
@precision_flags
@click.option(
    "--fail-on-broken-promise",
    is_flag=True,
    help="Exit with status 3 if the measured precision falls short of --precision.",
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
    """Measure how good the model in RUN is, or how good another tool's predictions are.

    The model is evaluated on the labelled files of --data, or else on the test documents given at
    training. If there were none, the cross-validation results from training are shown. RUN defaults
    to the newest run in ./runs.

    To evaluate another tool, give --truth and --predictions without RUN. --vocabulary and the
    hierarchy options apply only then. The reading options describe --data or --truth.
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
            raise ConfigError(
                "give --truth and --predictions together, and without RUN, --data, --target, "
                "--precision or --scores"
            )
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
            raise ConfigError(
                f"eval takes one RUN; to evaluate it on a file, write --data {paths[1]}"
            )
        if misplaced := [*label_settings, *flags.given({"train": train, "threshold": threshold})]:
            flag = misplaced[0].replace("_", "-")
            raise ConfigError(
                f"--{flag} applies only with --truth and --predictions; leave it out to evaluate "
                "a RUN"
            )
        if read_flags and not data:
            flag = next(iter(read_flags)).replace("_", "-")
            raise ConfigError(
                f"--{flag} describes the files of --data or --truth; give one of those, or leave "
                "it out"
            )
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
        raise ConfigError(
            f"{flag} needs metrics, but this model has not been evaluated; give --data FILE"
        )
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
    causes = missed_minimums(fail_under, results, evaluation)
    if broken := broken_note([each for each in curve if each.promised == precision]):
        if fail_on_broken_promise:
            causes.append(broken)
        else:
            log.warning("%s", broken)
    fail_for(causes)


def _guess_run() -> Path:
    path = newest_run()
    if any(stream and stream.isatty() for stream in (sys.stdin, sys.stderr)):
        log.info("Evaluating %s, the newest run", path)
    else:
        log.warning("evaluating %s, the newest run; in a script, name the run instead", path)
    return path


def _curve(
    run: Run, evaluation: Evaluation, target: Target | None, precision: float, each_label: bool
) -> list[PromiseOutcome]:
    at = partial(Promises(run, target).at, each_label=each_label)
    if warning := shortfall(at(precision), len(run.pipeline.trained_labels)):
        log.warning("%s", warning)
    return [outcome_on(evaluation, at(level)) for level in sorted({*CURVE, precision})]
