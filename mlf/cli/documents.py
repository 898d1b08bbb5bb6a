"""The unlabelled documents that `predict`, `suggest`, `drift` and `explain` read."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import click

from mlf.cli import flags
from mlf.cli.inputs import refuse_to_replace
from mlf.data import Document
from mlf.errors import ConfigError
from mlf.model.model import Model
from mlf.options import Input
from mlf.readers import ReadOptions

# These choose a split or shape labels.
_TRAINING_OPTIONS = (
    *("label_separator", "label_levels", "label_pattern", "label_names", "min_label_count"),
    *("test_size", "split_column", "split_by", "wipo_level", "jpat_test_year"),
)

reading_flags = flags.option_flags(ReadOptions, without=_TRAINING_OPTIONS)
score_labels_flag = click.option(
    "--score-labels",
    type=click.Path(readable=False),
    metavar="FILE",
    help="A label on each line, for a score file's columns or numbers.",
)
outside_flags = flags.together(
    click.option(
        "--scores",
        multiple=True,
        metavar="NAME=FILE",
        help="The scores of another model that the run was trained with, for these documents.",
    ),
    score_labels_flag,
)
out_flag = click.option(
    "--out",
    type=click.Path(path_type=Path, readable=False, allow_dash=True),
    metavar="FILE",
    callback=lambda _, __, out: None if out == Path("-") else out,
    help="Write here; the file appears whole or not at all.  [default: standard output]",
)


def sources_of(files: Sequence[str]) -> Sequence[str]:
    if not files and sys.stdin and sys.stdin.isatty():
        raise ConfigError("name the files to label, pipe documents in, or give - to type them")
    sources = files or ["-"]
    if "-" in sources and sys.stdin is None:
        raise ConfigError("standard input is closed; name the files to label")
    if not files:
        refuse_to_replace(click.get_current_context().params.get("out"), [Input("files", "-")])
    return sources


def with_outside_scores(
    documents: Iterable[Document], model: Model, scores: Sequence[str], label_list: str | None
) -> Iterable[Document]:
    """Ask at once for those that the model needs."""
    needed = model.outside_names
    if not needed and not scores:
        return documents
    from mlf.readers.scores import OutsideScores, parse_named_files

    given = parse_named_files(scores, "--scores")
    if lacking := [name for name in needed if name not in given]:
        asked = " ".join(f"--scores {name}=FILE" for name in lacking)
        raise ConfigError(f"this model combines other scores, and needs them here too: {asked}")
    if idle := [name for name in given if name not in needed]:
        raise ConfigError(f"--scores: this model was not trained with scores called {idle[0]}")
    outside = OutsideScores(scores, label_list, model.read_options, model.label_space)
    outside.require_some_of(model.label_space)
    return outside.attached(documents)
