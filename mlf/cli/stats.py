"""`mlf stats`."""

from typing import Any

import click

from mlf.cli import flags
from mlf.cli.output import print_result
from mlf.errors import ConfigError
from mlf.features.options import FeatureOptions
from mlf.io import ReadOptions
from mlf.io.vocabulary.options import LabelOptions
from mlf.training.config.config import RunOptions
from mlf.training.config.files import load_config, parse_assignments
from mlf.workflows.stats import describe, stats_tables


@click.command()
@click.argument("train", nargs=-1, metavar="FILE...", type=click.Path(readable=False))
@flags.config_flags
@flags.option_flags(RunOptions, only=["test", "seed"])
@flags.format_flag
@flags.quiet_flag
@flags.option_flags(LabelOptions)
@flags.option_flags(FeatureOptions, only=["language", "stop_words", "stemmer", "ngrams", "min_df"])
@flags.option_flags(ReadOptions)
def stats(config: str | None, assignments: tuple[str, ...], format: str, **settings: Any) -> None:
    """Show how a data file is read, what it contains, and what could harm training.

    FILE is read exactly as mlf train reads it. The statistics cover the training and test documents
    together, unless they say otherwise.
    """
    resolved = load_config(config, parse_assignments(assignments) | flags.given(settings))
    if not resolved.run.train:
        raise ConfigError("name the files to describe, as in: mlf stats tickets.csv")
    described = describe(resolved)
    print_result(format, described, *stats_tables(described))
