"""`mlf predict`. It imports no training code, so that it starts quickly."""

import logging
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import click

from mlf.cli import flags
from mlf.cli.destination import Destination
from mlf.cli.documents import (
    decision_flags,
    external_flags,
    files_argument,
    format_flag,
    out_flags,
    precision_flags,
    reading_flags,
    run_argument,
    sources_of,
)
from mlf.data import Document
from mlf.errors import ConfigError
from mlf.io.writers.records import RecordWriter, holds_only_records
from mlf.io.writers.rows import DELIMITERS
from mlf.model.reading import documents_for
from mlf.options import Input
from mlf.workflows.arguments import as_run
from mlf.workflows.predict import Labeller, Writer

log = logging.getLogger(__name__)

_MARC_ENDINGS = {"mrc": "marc", "xml": "marcxml"}
_DECISION_OPTIONS = ("target", "top_k", "threshold", "precision", "each_label", "language")


@click.command()
@run_argument
@files_argument
@format_flag(
    "The output format. json is the same as jsonl.",
    "jsonl",
    "json",
    "csv",
    "tsv",
    "marc",
    "marcxml",
)
@click.option(
    "--layout",
    type=click.Choice(("records", "wide"), case_sensitive=False),
    help="records has one record per document. wide has the input's columns, then a 0/1 column "
    "for each label.  [default: wide for .xlsx, otherwise records]",
)
@click.option(
    "--marc-source",
    metavar="CODE",
    help="The source code of the subject headings added to MARC records, such as lcsh.  "
    "[default: as in the training records]",
)
@click.option(
    "--top-k",
    type=click.IntRange(1),
    metavar="K",
    help="Give each document its K best labels. With --threshold, give at most K.",
)
@decision_flags
@click.option(
    "--keep-column",
    multiple=True,
    metavar="COLUMN",
    help="Copy this column or JSON key from the input to the output. Repeatable.",
)
@click.option(
    "--language", metavar="CODE", help="Write the labels' names in this language of the vocabulary."
)
@precision_flags
@external_flags
@out_flags
@flags.jobs_flag
@flags.scheduler_flag
@flags.quiet_flag
@reading_flags
def predict(
    run: Path,
    files: tuple[str, ...],
    format: str | None,
    layout: str | None,
    marc_source: str | None,
    keep_column: tuple[str, ...],
    out: Path | None,
    force: bool,
    jobs: int | None,
    scheduler: str | None,
    **options: Any,
) -> None:
    """Label documents with the model in RUN.

    The output has one record for each document, in the order of the input. FILE is in any format
    that train reads, a text file with one document per line, or a folder of text or PDF files.
    Without FILE, or with -, documents are read from standard input and labelled as they arrive.

    --out FILE.xlsx writes the input table with the labels beside it. MARC records can be written
    back with the predicted subjects added.
    """
    sources, keep = sources_of(files), tuple(dict.fromkeys(keep_column))
    ending = out.suffix[1:].lower() if out else "csv" if layout == "wide" else "jsonl"
    format = format or _MARC_ENDINGS.get(ending, ending)
    is_wide = layout == "wide" or format == "xlsx"
    if is_wide and (layout == "records" or format not in ("xlsx", *DELIMITERS)):
        raise ConfigError(
            "--layout wide needs .xlsx, .csv or .tsv output, and .xlsx output needs --layout "
            "wide; change --layout, --format or --out"
        )
    is_marc = format in _MARC_ENDINGS.values()
    if is_marc and keep:
        raise ConfigError(
            f"{format} output already has every field of each record; leave --keep-column out"
        )
    if marc_source and not is_marc:
        raise ConfigError("--marc-source needs --format marc or marcxml")
    recognise: Callable[[Path], bool] = partial(holds_only_records, keep=keep)
    if is_marc:
        from mlf.io.writers import marc  # It needs an extra.

        recognise, options["input_format"] = marc.holds_predictions, "marc"
    inputs = [Input("files", source) for source in sources]
    destination = Destination(
        out, "predictions", inputs, format, force=force, keep=keep, recognise=recognise
    )
    has_review = bool(options["precision"])
    saved = as_run(run, with_held_out=True) if is_wide else None
    labeller = Labeller(saved or run, **{name: options.pop(name) for name in _DECISION_OPTIONS})
    model = labeller.model
    read: Callable[..., Iterable[Document]] = partial(
        documents_for, model, sources, flags.given(options), skip=destination.passes_over
    )

    with destination.open() as file:
        writer: Writer
        if is_marc:
            writer = marc.MarcWriter(
                file.buffer,
                model.label_space,
                model.read_settings.get("marc_fields", ()),
                marc_source,
                has_probabilities=model.classifier.combiner.gives_probabilities,
                as_xml=format == "marcxml",
            )
        elif saved:
            from mlf.workflows import coding  # It loads the modules of training.

            read = partial(coding.within_excel_limits, read) if format == "xlsx" else read
            writer = coding.WideWriter(
                file, format, saved, model.label_space, has_review=has_review
            )
        else:
            writer = RecordWriter(file, format, keep, model.names, has_review=has_review)
        labeller.stream(read, writer, jobs, scheduler)
        if out or is_marc or is_wide:
            writer.finish()
    if out:
        log.info("Wrote the predictions to %s", out)
