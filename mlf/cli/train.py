"""`mlf train`."""

import logging
from pathlib import Path
from typing import Any

import click

from mlf import api
from mlf.cli import flags, outcome
from mlf.cli.fail_under import check_fail_under, fail_under_flag
from mlf.cli.inputs import refuse_to_replace
from mlf.cli.scores import print_evaluation
from mlf.config.config import RunOptions
from mlf.config.files import load_config, parse_assignments
from mlf.errors import ConfigError
from mlf.evaluation.run import write_run
from mlf.features.options import FeatureOptions
from mlf.readers import ReadOptions
from mlf.report.scores import machine_notes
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
    with RunWriter(out, wait=wait) as writer:
        run = api.train(
            config=resolved,
            jobs=jobs,
            cache=not no_cache,
            scheduler=scheduler,
            progress=flags.progress(),
        )
        if fail_under and not run.metrics:
            raise ConfigError("--fail-under needs scores, and no tagged document gives any")
        passed = all(run.metrics[key] >= bar for key, bar in fail_under.items())
        if passed:
            write_run(run, writer.staging)
            writer.publish(keep)
            outcome.note_done(f"the new model is saved in {writer.path}")
            log.info("Saved the run in %s", writer.path)
    about = {key: run.record[key] for key in ["machine"] if key in run.record}
    about["run"] = str(writer.path) if passed else None
    print_evaluation(run.evaluation, format, notes=machine_notes(about.get("machine")), **about)
    check_fail_under(
        fail_under, run.metrics, "the new model is not saved, and any earlier one stays"
    )
