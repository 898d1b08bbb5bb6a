"""`mlf train`."""

import logging
from pathlib import Path
from typing import Any

import click

from mlf import api
from mlf.cli import flags, outcome
from mlf.cli.fail_under import fail_for, fail_under_flag, missed_bars
from mlf.cli.inputs import refuse_to_replace
from mlf.cli.scores import print_evaluation
from mlf.config.config import RunOptions
from mlf.config.files import load_config, parse_assignments
from mlf.errors import ConfigError
from mlf.evaluation.run import write_run
from mlf.features.options import FeatureOptions
from mlf.monitoring.succession import Incumbent, Verdict
from mlf.readers import ReadOptions
from mlf.report.scores import machine_notes
from mlf.report.succession import verdict_as_json, verdict_tables
from mlf.runs import RunWriter
from mlf.runs.writer import USUAL_KEEP
from mlf.vocabulary.options import LabelOptions

log = logging.getLogger(__name__)


@click.command()
@click.argument("train", nargs=-1, type=click.Path(readable=False))
@flags.config_flags
@flags.option_flags(RunOptions, without=["train"])
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="RUN",
    help="The run's folder; the new model replaces an earlier one.  [default: a new one in ./runs]",
)
@click.option("--wait", is_flag=True, help="If another job is training into RUN, wait for it.")
@click.option(
    "--keep",
    type=click.IntRange(1),
    default=USUAL_KEEP,
    metavar="N",
    help=f"Versions that RUN keeps, the new one included.  [default: {USUAL_KEEP}]",
)
@click.option(
    "--unless-worse",
    is_flag=True,
    help="Exit with 3, and leave RUN as it is, if the new model is worse than the one in it.",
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
    keep: int,
    unless_worse: bool,
    fail_under: dict[str, float],
    jobs: int | None,
    no_cache: bool,
    scheduler: str | None,
    format: str,
    **settings: Any,
) -> None:
    """Train a model on TRAIN, save it as a run, and print its scores.

    TRAIN is files, folders, archives, - for standard input, or builtin:reuters. Without a test
    split, the model is trained on all of it and the scores are out-of-fold ones. With a
    --vocabulary and no tagged document, the model matches names.
    """
    resolved = load_config(config, parse_assignments(assignments) | flags.given(settings))
    refuse_to_replace(None, resolved.inputs)
    if unless_worse and out is None:
        raise ConfigError("--unless-worse needs --out RUN, which holds the model in service")
    with RunWriter(out, wait=wait) as writer:
        incumbent = Incumbent.of(writer.path) if unless_worse else None
        run = api.train(
            config=resolved,
            jobs=jobs,
            cache=not no_cache,
            scheduler=scheduler,
            progress=flags.progress(),
            on_read=incumbent.answer if incumbent else None,
        )
        if fail_under and not run.metrics:
            raise ConfigError("--fail-under needs scores, and no tagged document gives any")
        verdict = incumbent.judge(run) if incumbent else Verdict()
        causes = missed_bars(fail_under, run.metrics) + verdict.objections[:1]
        if not causes:
            write_run(run, writer.staging)
            writer.publish(keep)
            outcome.note_done(f"the new model is saved in {writer.path}")
            log.info("Saved the run in %s", writer.path)
    about = {key: run.record[key] for key in ["machine"] if key in run.record}
    about["run"] = None if causes else str(writer.path)
    about |= {"comparison": verdict_as_json(verdict)} if unless_worse else {}
    notes, tables = machine_notes(about.get("machine")), verdict_tables(verdict, run.model.names)
    print_evaluation(run.evaluation, format, further_tables=tables, notes=notes, **about)
    fail_for(causes, "the new model is not saved, and any earlier one stays")
    if verdict.caveat:
        done = "by their own figures alone" if verdict.trials else "in no way"
        log.warning(
            "%s, so the two were compared %s, and the new one is saved", verdict.caveat, done
        )
