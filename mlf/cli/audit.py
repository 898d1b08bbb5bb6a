"""`mlf audit`."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click

from mlf.cli import flags
from mlf.cli.destination import Destination
from mlf.cli.documents import out_flag
from mlf.cli.inputs import refuse_to_replace
from mlf.data.held_out import HeldOut
from mlf.errors import ConfigError
from mlf.evaluation.retest import training_texts
from mlf.evaluation.run import Run, read_run_folder
from mlf.readers.corrections import CONFIRMED
from mlf.report.rows import Rows
from mlf.report.scores import caption
from mlf.runs import read_run
from mlf.tagging.audit import conflicting_repeats, mix_ups, suspects

log = logging.getLogger(__name__)

_Listing = tuple[list[str], Sequence[Sequence[Any]]]


@click.command()
@click.argument("run", type=click.Path(path_type=Path, readable=False))
@click.option(
    "--count",
    type=click.IntRange(1),
    default=100,
    metavar="N",
    help="How many rows to list.  [default: 100]",
)
@click.option(
    "--list",
    "listing",
    type=click.Choice(("tags", "mix-ups", "repeats"), case_sensitive=False),
    default="tags",
    help="Suspect tags, pairs of labels that get mixed up, or repeats that are tagged "
    "differently.  [default: tags]",
)
@click.option(
    "--format",
    type=click.Choice(("jsonl", "json", "csv", "tsv"), case_sensitive=False),
    help="How to write the rows; json is jsonl.  [default: by --out's ending, or jsonl]",
)
@out_flag
@flags.quiet_flag
def audit(run: Path, count: int, listing: str, format: str | None, out: Path | None) -> None:
    """List RUN's training tags that are most likely missing or wrong, the most suspect first.

    Put yes under "confirmed" where a row is right, and give the file to train --corrections.
    """
    destination = Destination(out, ())
    saved = read_run(run, partial(read_run_folder, with_held_out=True))
    refuse_to_replace(out, saved.config.inputs)
    destination.refuse_to_replace_answers()
    if not saved.model.classifier.combiner.gives_probabilities:
        raise ConfigError(f"audit needs probabilities, which {saved.model.method} lacks")
    if saved.held_out is None:
        raise ConfigError(
            "audit needs the held-out score table, which this older run lacks; train it again"
        )
    columns, rows = _LISTINGS[listing](saved, saved.held_out, count)
    with destination.open() as file:
        format = format or (out.suffix[1:].lower() if out else "jsonl")
        writer = Rows(format, columns, on_terminal=file.isatty())
        file.write(writer.header() + writer.lines(rows))
    if listing == "tags":
        _mention_the_others(saved, saved.held_out)


def _tags(run: Run, held_out: HeldOut, count: int) -> _Listing:
    found, labels, names = suspects(held_out, count), run.model.labels, run.model.names
    texts = training_texts(run, [each.row for each in found])
    rows = [
        [
            *(_id(held_out, each.row), labels[each.label]),
            *([names[labels[each.label]]] if names else []),
            *(each.problem, round(each.score, 6), None, _tags_of(run, held_out, each.row), text),
        ]
        for each, text in zip(found, texts, strict=True)
    ]
    rest = ["problem", "score", CONFIRMED, "tagged", "text"]
    return ["id", "label", *["name"] * bool(names), *rest], rows


def _mix_ups(run: Run, held_out: HeldOut, count: int) -> _Listing:
    labels = run.model.labels
    rows = [[labels[a], labels[b], size] for a, b, size in mix_ups(held_out, count)]
    return ["tagged", "likelier", "documents"], rows


def _repeats(run: Run, held_out: HeldOut, count: int) -> _Listing:
    groups = conflicting_repeats(held_out)[:count]
    texts = training_texts(run, [rows[0] for rows in groups])
    listed = [
        [[_id(held_out, n) for n in rows], [_tags_of(run, held_out, n) for n in rows], text]
        for rows, text in zip(groups, texts, strict=True)
    ]
    return ["ids", "tagged", "text"], listed


def _mention_the_others(run: Run, held_out: HeldOut) -> None:
    labels, names = run.model.labels, run.model.names
    if pairs := mix_ups(held_out, 3):
        shown = (
            f"{caption(labels[a], names)} for {caption(labels[b], names)}" for a, b, _ in pairs
        )
        log.info("People may mix labels up: %s; --list mix-ups has more", ", ".join(shown))
    if repeats := conflicting_repeats(held_out):
        log.info("%d repeated text(s) are tagged differently; see --list repeats", len(repeats))


def _id(held_out: HeldOut, row: int) -> str | int:
    return held_out.ids[row] if held_out.ids else row + 1


def _tags_of(run: Run, held_out: HeldOut, row: int) -> list[str]:
    return [run.model.labels[k] for k in held_out.truth.yes[row].indices]


_LISTINGS: dict[str, Callable[[Run, HeldOut, int], _Listing]] = {
    "tags": _tags,
    "mix-ups": _mix_ups,
    "repeats": _repeats,
}
