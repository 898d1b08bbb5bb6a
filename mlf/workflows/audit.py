"""`mlf.audit`: lists of training labels that a person should check."""

import logging
from typing import Any

from mlf.data.held_out import HeldOut
from mlf.errors import ConfigError
from mlf.io.corrections import CONFIRMED
from mlf.training.run import Run
from mlf.training.source_files import training_texts
from mlf.training.suspects import conflicting_repeats, mix_ups, suspects
from mlf.workflows.arguments import PathName, as_run
from mlf.workflows.report.scores import caption
from mlf.workflows.result import Result

log = logging.getLogger(__name__)


def audit(run: Run | PathName, *, count: int = 100, listing: str = "tags") -> Result:
    """List the training labels that are most likely missing or wrong; or "mix-ups" or "repeats".

    Set "confirmed" where a row is right, and give the rows to `train` as `corrections`.
    """
    if listing not in LISTINGS or count < 1:
        raise ConfigError(
            f"listing must be one of {', '.join(LISTINGS)}, and count must be 1 or more"
        )
    run = as_run(run, with_held_out=True)
    if not run.pipeline.classifier.combiner.gives_probabilities:
        raise ConfigError(
            f"audit needs probabilities, which the method {run.pipeline.method} does not give; "
            "train with the default method"
        )
    if run.held_out is None:
        raise ConfigError(
            "audit needs out-of-fold scores that an older release did not save; train again"
        )
    return LISTINGS[listing](run, run.held_out, count)


def _suspect_labels(run: Run, held_out: HeldOut, count: int) -> Result:
    labels, names = run.pipeline.labels, run.pipeline.names
    rows: list[dict[str, Any]] = []
    for table in filter(None, (held_out, run.machine)):
        listed = suspects(table, count)
        texts = training_texts(run, table, [suspect.row for suspect in listed])
        rows += [
            {
                "id": _id(table, suspect.row),
                "label": labels[suspect.label],
                "name": names.get(labels[suspect.label]),
                "problem": suspect.problem,
                "score": round(suspect.score, 6),
                CONFIRMED: None,
                "tagged": _labels_of(run, table, suspect.row),
                "by": "person" if table.truth.by_machine is None else "machine",
                "text": text,
            }
            for suspect, text in zip(listed, texts, strict=True)
        ]
    rows.sort(key=lambda row: -row["score"])
    optional = {"name": names, "by": run.config.run.machine_tags}
    columns = [column for column in _COLUMNS if optional.get(column, True)]
    _mention_other_listings(run, held_out)
    return Result(columns, [[row[column] for column in columns] for row in rows[:count]])


def _mix_ups(run: Run, held_out: HeldOut, count: int) -> Result:
    labels = run.pipeline.labels
    rows = [[labels[a], labels[b], size] for a, b, size in mix_ups(held_out, count)]
    return Result(_MIX_UP_COLUMNS, rows)


def _repeats(run: Run, held_out: HeldOut, count: int) -> Result:
    groups = conflicting_repeats(held_out)[:count]
    texts = training_texts(run, held_out, [group[0] for group in groups])
    rows = [
        [[_id(held_out, n) for n in group], [_labels_of(run, held_out, n) for n in group], text]
        for group, text in zip(groups, texts, strict=True)
    ]
    return Result(_REPEAT_COLUMNS, rows)


LISTINGS = {"tags": _suspect_labels, "mix-ups": _mix_ups, "repeats": _repeats}
_COLUMNS = ("id", "label", "name", "problem", "score", CONFIRMED, "tagged", "by", "text")
_MIX_UP_COLUMNS = ["tagged", "likelier", "documents"]
_REPEAT_COLUMNS = ["ids", "tagged", "text"]


def _mention_other_listings(run: Run, held_out: HeldOut) -> None:
    labels, names = run.pipeline.labels, run.pipeline.names
    if pairs := [
        f"{caption(labels[given], names)} in place of {caption(labels[likelier], names)}"
        for given, likelier, _ in mix_ups(held_out, 3)
    ]:
        log.info("Some labels seem to be mixed up: %s; see --list mix-ups", ", ".join(pairs))
    if repeats := conflicting_repeats(held_out):
        log.info("%d repeated text(s) are labelled differently; see --list repeats", len(repeats))


def _id(held_out: HeldOut, row: int) -> str | int:
    return held_out.ids[row] if held_out.ids else row + 1


def _labels_of(run: Run, held_out: HeldOut, row: int) -> list[str]:
    return [run.pipeline.labels[label] for label in held_out.truth.yes[row].indices]


def is_unconfirmed(row: dict[str, Any]) -> bool:
    """Whether a row is as one of the three lists has it, with nothing filled in or added."""
    if CONFIRMED in row:
        return set(row) <= set(_COLUMNS) and not row[CONFIRMED]
    return list(row) in (_MIX_UP_COLUMNS, _REPEAT_COLUMNS)
