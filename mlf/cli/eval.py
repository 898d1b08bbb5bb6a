"""`mlf eval`."""

import logging
import sys
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Any, get_args

import click

from mlf.arrays import Target
from mlf.cli import flags
from mlf.cli.bars import check_bars, fail_under_flag
from mlf.cli.scores import print_evaluation, scoring_flags
from mlf.data import Corpus
from mlf.errors import ConfigError
from mlf.evaluation.evaluation import (
    Evaluation,
    evaluate_model,
    evaluate_predictions,
)
from mlf.evaluation.retest import read_own_test, redecided, why_unreadable
from mlf.evaluation.run import Run, read_run_folder
from mlf.evaluation.scoring import Scoring
from mlf.features.options import FeatureOptions
from mlf.metrics import Metric, bootstrap_intervals, parse_metrics
from mlf.model.decisions import USUAL_WIDTH
from mlf.readers import ReadOptions, read_corpus
from mlf.readers.splits import read_test_side
from mlf.runs import newest_run, read_run
from mlf.vocabulary.options import LabelOptions
from mlf.vocabulary.space import label_space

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
    "--predictions", metavar="FILE", type=_FILE, help="Predicted labels, matched to --truth by id."
)
@click.option(
    "--target",
    type=click.Choice(get_args(Target), case_sensitive=False),
    help="The F1 to decide for; only a stack can switch.  [default: the run's]",
)
@click.option("--per-label", "by_label", is_flag=True, help="Add each label's figures.")
@click.option("--intervals", is_flag=True, help="Add 95% bootstrap intervals to the nine metrics.")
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
    target: Target | None,
    by_label: bool,
    intervals: bool,
    metrics: tuple[str, ...],
    zero_division: int,
    fail_under: dict[str, float],
    format: str,
    **read_flags: Any,
) -> None:
    """Score RUN's model on its test documents or on --data; or score a file of predictions.

    RUN is the newest finished run in ./runs unless it is named. A run that had no test split
    gives the out-of-fold scores that it stored. The reading flags describe --data or --truth.
    --vocabulary and the hierarchy's flags go with --truth: a run holds its own.
    """
    scoring, read_flags = Scoring(parse_metrics(metrics), zero_division), flags.given(read_flags)
    shaping = {f.name: read_flags.pop(f.name) for f in fields(LabelOptions) if f.name in read_flags}
    about: dict[str, Any] = {}
    if truth is not None or predictions is not None:
        if truth is None or predictions is None or paths or data or target:
            raise ConfigError("give --truth and --predictions together, without RUN or its flags")
        evaluation = _match_files(truth, predictions, read_flags, shaping, scoring)
        figures = scoring.figures(evaluation)
    else:
        if paths[1:] and not data:
            raise ConfigError(f"name one run; to score it on a file, write --data {paths[1]}")
        if shaping:
            flag = next(iter(shaping)).replace("_", "-")
            raise ConfigError(f"--{flag} goes with --truth and --predictions; a run has its own")
        if read_flags and not data:
            flag = next(iter(read_flags)).replace("_", "-")
            raise ConfigError(f"--{flag} describes the files of --data or --truth; give one")
        path = Path(paths[0]) if paths else _guess_run()
        run = read_run(path, partial(read_run_folder, with_held_out=bool(target)))
        evaluation = _test(run, (*data, *paths[1:]), read_flags, target, scoring)
        figures = scoring.figures(
            evaluation,
            run.record["train"]["label_counts"],
            probabilities=run.model.classifier.combiner.gives_probabilities,
        )
        about = {"run": str(path), "stored": evaluation is run.evaluation}

    if fail_under and not figures:
        raise ConfigError("--fail-under needs scores, and this run has none; give --data FILE")
    bounds, labels = None, None
    if intervals and figures:
        pair, averaged = (evaluation.truth, evaluation.predicted), evaluation.averaged
        bounds = bootstrap_intervals(*pair, zero_division=zero_division, averaged=averaged)
    if by_label:
        labels = sorted(evaluation.per_label(zero_division), key=lambda x: (-x.support, x.label))
    print_evaluation(
        evaluation,
        format,
        scoring=scoring,
        figures=figures,
        intervals=bounds,
        labels=labels,
        depths=evaluation.by_depth(zero_division),
        notes=["These are the predictions that training stored."] * about.get("stored", 0),
        **about,
    )
    check_bars(fail_under, figures)


def _guess_run() -> Path:
    path = newest_run()
    if any(stream and stream.isatty() for stream in (sys.stdin, sys.stderr)):
        log.info("Scoring %s, the newest run", path)
    else:
        log.warning("scoring %s, the newest run; a script should name its run", path)
    return path


def _test(
    run: Run,
    data: Sequence[str],
    read_flags: Mapping[str, Any],
    target: Target | None,
    scoring: Scoring,
) -> Evaluation:
    """Predict again where the documents can be had; else return the stored evaluation."""
    model = run.model
    model.classifier.rule(target)
    scoring.check_hierarchy(model.label_space.parents)
    wants_probabilities = any(metric.kind == "calibration_error" for metric in scoring.further)
    if wants_probabilities and not model.classifier.combiner.gives_probabilities:
        raise ConfigError(f"calibration_error needs probabilities, which {model.method} lacks")
    if data:
        corpus = read_test_side(data, replace(model.read_options, **read_flags))
        _warn_if_trained_on(run, corpus)
    elif not run.evaluation.ids:
        return run.evaluation
    elif run.evaluation.split == "out-of-fold":
        stored = _stored(run, "the run has no test split", None, scoring)
        return stored if target in (None, model.target) else redecided(run, target)
    elif reason := why_unreadable(run):
        evaluation = _stored(run, reason, target, scoring)
        log.warning("%s, so these are its stored scores; --data FILE predicts again", reason)
        return evaluation
    else:
        corpus = read_own_test(run)
    return evaluate_model(model, corpus, target, width=scoring.width)


def _stored(run: Run, reason: str, target: Target | None, scoring: Scoring) -> Evaluation:
    if target not in (None, run.model.target):
        raise ConfigError(f"--target needs documents to predict, but {reason}; give --data FILE")
    if min(scoring.width, len(run.model.labels)) > USUAL_WIDTH:
        raise ConfigError(
            f"only {USUAL_WIDTH} ranks are stored, and {reason}; for more, give --data FILE"
        )
    return run.evaluation


def _warn_if_trained_on(run: Run, corpus: Corpus) -> None:
    if seen := corpus.count_among(run.model.fingerprints):
        log.warning(
            "the model trained on %d of these %d documents, which flatters its scores",
            *(seen, len(corpus)),
        )


def _match_files(
    truth: str,
    predictions: str,
    read_flags: Mapping[str, Any],
    shaping: Mapping[str, Any],
    scoring: Scoring,
) -> Evaluation:
    for metric in scoring.further:
        if metric.ranks or metric.kind in ("bands", "calibration_error"):
            raise ConfigError(f"{metric.key} needs more than label sets; use RUN --data FILE")
    if truth == predictions == "-":
        raise ConfigError("only one of --truth and --predictions can be standard input")
    limits = {key: value for key, value in read_flags.items() if key.startswith("max_")}
    true = read_corpus([truth], ReadOptions(**read_flags), labels_only=True)
    predicted = read_corpus([predictions], ReadOptions(**limits), labels_only=True)
    space = None
    if shaping or Metric("hierarchical_f1") in scoring.further:
        space = label_space(
            LabelOptions(**shaping),
            FeatureOptions.language,
            true,
            read_options=ReadOptions(**limits),
        )
    evaluation = evaluate_predictions(true, predicted, space)
    given = evaluation.predicted.indices
    if len(given) and not evaluation.truth.getnnz(axis=0)[given].any():
        log.warning(
            "no predicted label, such as %r, is in the truth; are they spelt alike?",
            evaluation.labels[given.min()],
        )
    return evaluation
