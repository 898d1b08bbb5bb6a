"""`mlf suggest`."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from mlf import api
from mlf.cli import flags
from mlf.cli.destination import Destination
from mlf.cli.documents import (
    external_flags,
    format_flag,
    number_flag,
    out_flags,
    reading_flags,
    sources_of,
)
from mlf.data.label_space import LabelSpace
from mlf.errors import ConfigError
from mlf.io.writers.rows import DELIMITERS, every_row, json_line
from mlf.model.reading import documents_for
from mlf.model.runs.layout import POINTER
from mlf.options import Input
from mlf.workflows.arguments import as_run
from mlf.workflows.label_studio import Project
from mlf.workflows.suggest.batch import batch_rows, is_unanswered, random_sample, with_guesses
from mlf.workflows.suggest.selection import MAX_SUGGESTED


@click.command()
@click.argument("paths", nargs=-1, metavar="[RUN] [FILE... | -]", type=click.Path(readable=False))
@number_flag("--count", 100, "The number of documents to list.", maximum=MAX_SUGGESTED)
@click.option(
    "--label",
    metavar="NAME",
    help="List the documents most likely to have this label. The label may be new to the model.",
)
@click.option(
    "--random",
    is_flag=True,
    help="Draw a random sample, which mlf count needs. RUN is then optional.",
)
@number_flag("--seed", 0, "The seed for --random. Another seed gives another sample.", minimum=0)
@format_flag(
    "The output format. csv, tsv and --out FILE.xlsx give a table for a person to fill in.",
    "jsonl",
    "csv",
    "tsv",
    "label-studio",
)
@out_flags
@click.option(
    "--label-config",
    type=click.Path(path_type=Path, readable=False),
    metavar="FILE",
    help="Your Label Studio labelling config, from which the names of Choices and Text are taken.",
)
@click.option(
    "--vocabulary",
    type=click.Path(readable=False),
    metavar="FILE",
    help="Without a RUN: choose the first documents by the label names in this vocabulary.",
)
@click.option(
    "--language", metavar="CODE", help="The language of the texts, for --vocabulary.  [default: en]"
)
@external_flags
@flags.quiet_flag
@reading_flags
def suggest(
    paths: tuple[str, ...],
    count: int,
    label: str | None,
    random: bool,
    seed: int,
    format: str | None,
    out: Path | None,
    force: bool,
    label_config: Path | None,
    vocabulary: str | None,
    language: str | None,
    **reading: Any,
) -> None:
    """Choose the documents whose labels would improve the model in RUN the most.

    The most useful come first. Training documents and near-duplicates are left out. In the table
    that it writes, replace each ? with the document's labels, then give the file to train. A row
    that still has its ? counts as unlabelled.
    """
    has_run = not vocabulary and (not random or (bool(paths) and Path(paths[0], POINTER).exists()))
    if (has_run and not paths) or (language and not vocabulary):
        raise ConfigError(
            "give RUN and the files, or --vocabulary and the files; --language applies only with "
            "--vocabulary"
        )
    sources, reading = sources_of(paths[1:] if has_run else paths), flags.given(reading)
    inputs = [Input("files", source) for source in sources]
    destination = Destination(
        out, "suggestions", inputs, format, force=force, recognise=partial(every_row, is_unanswered)
    )
    format, skip = destination.format, destination.passes_over
    if label_config and format != "label-studio":
        raise ConfigError("--label-config needs --format label-studio")
    if random and format == "label-studio":
        raise ConfigError("--random cannot write label-studio; use .xlsx, csv, tsv or jsonl")
    run = as_run(paths[0]) if has_run else None
    if vocabulary:
        run = api.train(vocabulary=vocabulary, language=language or "en", jobs=1)
    as_table = format in ("xlsx", *DELIMITERS)
    if random or run is None:
        model = run.pipeline if run else None
        sample = random_sample(
            model, sources, reading, count, seed, label, as_table=as_table, skip=skip
        )
        return destination.write(
            sample, model.label_space if model else LabelSpace(()), sample.header[0]
        )
    model = run.pipeline
    project = Project(label_config.read_bytes() if label_config else None, model)
    pairs = with_guesses(model, documents_for(model, sources, reading, skip=skip), count, label)
    if format != "label-studio":
        batch = batch_rows(pairs, model.names, run.config.read_options, as_table=as_table)
        return destination.write(batch, model.label_space, batch.header[0])
    with destination.open() as file:
        file.write(json_line([project.task(*pair) for pair in pairs]))
    return None
