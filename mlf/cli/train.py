"""`mlf train`."""

import logging
from pathlib import Path
from typing import Any

import click

from mlf.cli import flags, outcome
from mlf.cli.fail_under import fail_for, fail_under_flag, missed_minimums
from mlf.cli.inputs import input_restrictions, refuse_to_replace
from mlf.cli.scores import print_evaluation
from mlf.errors import ConfigError
from mlf.features.options import FeatureOptions
from mlf.io import ReadOptions
from mlf.io.vocabulary.options import LabelOptions
from mlf.model.runs import RunWriter
from mlf.model.runs.layout import DEFAULT_KEEP
from mlf.training.config.config import RunOptions, with_known_keys
from mlf.training.config.files import load_config, parse_assignments
from mlf.training.config.remembered import remembering
from mlf.training.publishing import StagedRun
from mlf.training.train import train_run
from mlf.workflows.report.scores import machine_notes
from mlf.workflows.retraining.check import RetrainingCheck, Verdict
from mlf.workflows.retraining.tables import verdict_as_json, verdict_tables

log = logging.getLogger(__name__)


@click.command()
@click.argument("train", nargs=-1, type=click.Path(readable=False))
@flags.config_flags
@flags.option_flags(RunOptions, without=["train"])
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="RUN",
    help="The folder to save the model in. The new model replaces an earlier one there.  "
    "[default: a new folder in ./runs]",
)
@click.option(
    "--wait", is_flag=True, help="If another job is writing to RUN, wait for it instead of failing."
)
@click.option(
    "--keep",
    type=click.IntRange(1),
    metavar="N",
    help="The number of versions to keep in RUN, including the new one. It also applies to later "
    f"trainings.  [default: {DEFAULT_KEEP}]",
)
@click.option(
    "--unless-worse",
    is_flag=True,
    help="If the new model is worse than the one in RUN, do not save it, and exit with status 3. "
    "This is the default when only the data has changed.",
)
@click.option(
    "--force",
    is_flag=True,
    help="Save the model even if it is worse than the one in RUN, its data looks damaged, or a "
    "model of the same data was rolled back.",
)
@flags.under("Reading files")(
    "--forget-reading",
    is_flag=True,
    help="Do not reuse the reading options from the previous training in RUN.",
)
@fail_under_flag
@flags.work_flags
@flags.format_flag
@flags.quiet_flag
@flags.option_flags(LabelOptions)
@flags.option_flags(FeatureOptions)
@flags.option_flags(ReadOptions)
def train(
    config: str | None,
    assignments: tuple[str, ...],
    out: Path | None,
    wait: bool,
    keep: int | None,
    unless_worse: bool,
    force: bool,
    forget_reading: bool,
    fail_under: dict[str, float],
    jobs: int | None,
    no_cache: bool,
    scheduler: str | None,
    format: str,
    **settings: Any,
) -> None:
    """Train a model on labelled documents, save it, and say how good it is.

    TRAIN is one or more files, folders or archives, - for standard input, or builtin:reuters. The
    model is saved in a folder, called a run, which other commands take as RUN.

    Without test documents, the model is evaluated by cross-validation. With --vocabulary and no
    labelled documents, it looks for the labels' names in the texts.
    """
    given = with_known_keys(parse_assignments(assignments)) | flags.given(settings)
    resolved = load_config(config, given)
    refuse_to_replace(None, resolved.inputs)
    if unless_worse and out is None:
        raise ConfigError("--unless-worse needs --out RUN, the folder of the model to compare with")
    if out is None and not resolved.recipe.can_be_saved:
        with flags.executor_from(jobs, no_cache, scheduler) as executor:
            run = train_run(resolved, executor)
        log.info("The model is not saved, because this method's models cannot be saved")
        print_evaluation(run.evaluation, format, examples=run.label_counts, run=None)
        fail_for(missed_minimums(fail_under, run.metrics, run.evaluation), "no model is saved")
        return
    resolved.recipe.check_can_be_saved()
    restrictions = input_restrictions(resolved.inputs)
    with RunWriter(out, restrictions, wait=wait, force=force) as writer:
        in_service = writer.path / writer.pointer.current if writer.pointer else None
        check = None
        with (
            remembering(resolved, given, None if forget_reading else in_service) as resolved,
            flags.executor_from(jobs, no_cache, scheduler) as executor,
        ):
            if in_service and not force:
                check = RetrainingCheck.against(in_service, resolved, always=unless_worse)
            run = train_run(resolved, executor, on_read=check.inspect if check else None)
        if fail_under and not run.metrics:
            raise ConfigError(
                "--fail-under needs metrics, but there are no labelled documents to evaluate on; "
                "give --test FILE"
            )
        verdict = check.judge(run) if check else Verdict()
        staged = StagedRun(run, writer)
        if not force and (version := staged.rolled_back_as()):
            verdict.objections.insert(
                0, f"the training data is the same as that of {version}, which was rolled back"
            )
        causes = missed_minimums(fail_under, run.metrics, run.evaluation) + verdict.objections[:1]
        if not causes:
            is_new = staged.publish(keep)
            outcome.note_done(f"the new model is saved in {writer.path}")
            if is_new:
                log.info("Saved the model in %s", writer.path)
            else:
                log.info("%s already holds the same model, so no version was added", writer.path)
    about = {key: run.record[key] for key in ("machine", "forward") if key in run.record}
    about["run"] = None if causes else str(writer.path)
    if check or unless_worse or verdict.objections:
        about["comparison"] = verdict_as_json(verdict)
    # A check that nobody asked for adds tables only to explain a refusal.
    tables = verdict_tables(verdict, run.pipeline.names) if unless_worse or causes else []
    notes = machine_notes(about.get("machine"))
    print_evaluation(
        run.evaluation,
        format,
        further_tables=tables,
        notes=notes,
        examples=run.label_counts,
        **about,
    )
    advice = ["if the change is intended, give --force"] if verdict.objections else []
    fail_for(causes, "the new model is not saved, and any earlier model stays in use", *advice)
    if verdict.caveat and unless_worse and check and not check.has_same_options:
        how = (
            "compared only by the metrics of their separate evaluations"
            if verdict.trials
            else "not compared"
        )
        log.warning(
            "%s, so the old and new models were %s; the new one is saved", verdict.caveat, how
        )
