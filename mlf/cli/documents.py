"""The arguments and flags of the commands that apply a run to new documents."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import get_args

import click

from mlf.arrays import Target
from mlf.cli import flags
from mlf.cli.inputs import refuse_to_replace
from mlf.errors import ConfigError
from mlf.io import ReadOptions
from mlf.io.memory import FileName
from mlf.options import Input

# These choose a split or shape labels.
_TRAINING_OPTIONS = (
    *("label_separator", "label_levels", "label_pattern", "label_names", "min_label_count"),
    *("test_size", "split_column", "split_by", "wipo_level", "jpat_test_year"),
)

run_argument = click.argument("run", type=click.Path(path_type=Path, readable=False))
files_argument = click.argument(
    "files", nargs=-1, metavar="[FILE... | -]", type=click.Path(readable=False)
)
reading_flags = flags.option_flags(ReadOptions, without=_TRAINING_OPTIONS)
score_labels_flag = click.option(
    "--score-labels",
    type=click.Path(readable=False),
    metavar="FILE",
    help="A file with one label per line, which names the columns or label numbers of a score "
    "file.",
)
external_flags = flags.together(
    click.option(
        "--scores",
        multiple=True,
        metavar="NAME=FILE",
        help="An external model's scores for these documents. Needed if the model was trained "
        "with --scores.",
    ),
    score_labels_flag,
)
decision_flags = flags.together(
    click.option(
        "--target",
        type=click.Choice(get_args(Target), case_sensitive=False),
        help="The average of F1 for which labels are chosen. Only the default method can change "
        "it after training.  [default: as in training]",
    ),
    click.option(
        "--threshold",
        type=float,
        metavar="SCORE",
        help="Give every label whose score is at least this. By default, the model decides how "
        "many labels to give.",
    ),
)
precision_flags = flags.together(
    click.option(
        "--precision",
        type=flags.Share(),
        metavar="P",
        help="Give only labels that are safe enough for this fraction of them, such as 0.9, to "
        "be right. Other likely labels are listed for review.",
    ),
    click.option(
        "--each-label",
        is_flag=True,
        help="Require --precision of each label separately, not only overall.",
    ),
)
_out_flag = click.option(
    "--out",
    type=click.Path(path_type=Path, readable=False, allow_dash=True),
    metavar="FILE",
    callback=lambda _, __, out: None if out == Path("-") else out,
    help="The file to write. It appears only once it is complete.  [default: standard output]",
)
out_flags = flags.together(_out_flag, flags.force_flag)


def number_flag(
    flag: str, default: int, help: str, minimum: int = 1, maximum: int | None = None
) -> Callable[[flags.Command], flags.Command]:
    return click.option(
        flag,
        type=click.IntRange(minimum, maximum),
        default=default,
        metavar="N",
        help=f"{help}  [default: {default}]",
    )


def format_flag(help: str, *formats: str) -> Callable[[flags.Command], flags.Command]:
    """Return a `--format` flag whose default follows from `--out`."""
    return click.option(
        "--format",
        type=click.Choice(formats, case_sensitive=False),
        help=f"{help}  [default: from the extension of --out, or jsonl]",
    )


def sources_of(files: Sequence[str]) -> Sequence[str]:
    """Return the files to read, which are standard input if none is named."""
    if not files and sys.stdin and sys.stdin.isatty():
        raise ConfigError(
            "no input was given; name the files to read, pipe documents in, or give - to type them"
        )
    sources = files or ["-"]
    if "-" in sources and sys.stdin is None:
        raise ConfigError("standard input is closed; name the files to read")
    if not files:
        refuse_to_replace(click.get_current_context().params.get("out"), [Input("files", "-")])
    return list(map(FileName, sources))
