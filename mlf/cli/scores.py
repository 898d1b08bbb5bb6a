"""How `train` and `eval` print an evaluation, and the flags that choose its metrics."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from mlf.cli import flags
from mlf.cli.output import print_line, print_result
from mlf.cli.summary import measurement_sentences, more_examples_notes, quality_sentences
from mlf.io.writers.tables import Table
from mlf.metrics import NINE, Interval, LabelMetrics
from mlf.metrics.by_name import NAMES
from mlf.metrics.hierarchy import DepthMetrics
from mlf.training.evaluation.evaluation import Evaluation
from mlf.training.evaluation.scoring import Scoring
from mlf.workflows.report.scores import (
    AGREEMENT_ONLY,
    absent_labels_notes,
    ceiling_notes,
    depths_table,
    forward_notes,
    idle_labels_notes,
    labels_table,
    metrics_table,
    nine_table,
    not_evaluated_note,
    overlap_notes,
    unknown_notes,
)

if TYPE_CHECKING:
    from mlf.workflows.promises.promises import PromiseOutcome

log = logging.getLogger(__name__)

scoring_flags = flags.together(
    click.option(
        "--metric",
        "metrics",
        multiple=True,
        metavar="NAME",
        help=f"Add a metric, or several separated by commas: {', '.join(NAMES)}.",
    ),
    click.option(
        "--zero-division",
        type=click.IntRange(0, 1),
        metavar="0|1",
        help="The value of a metric whose denominator is 0.  [default: 0]",
    ),
    click.option(
        "--count-no-label",
        is_flag=True,
        help="Treat having no label as one more label, as the LexGLUE benchmark does.",
    ),
)


def print_evaluation(
    evaluation: Evaluation,
    format: str,
    *,
    scoring: Scoring | None = None,
    metrics: Mapping[str, float] | None = None,
    intervals: Mapping[str, Interval] | None = None,
    labels: Sequence[LabelMetrics] | None = None,
    depths: Sequence[DepthMetrics] = (),
    promises: Sequence["PromiseOutcome"] = (),
    further_tables: Sequence[Table] = (),
    notes: Sequence[str] = (),
    forward: Mapping[str, Any] | None = None,
    examples: Mapping[str, int] | None = None,
    **about: object,
) -> None:
    """Print a summary and tables, or JSON.

    `metrics` are those of `scoring`, `examples` counts each label's training documents, and
    `about` is added to the JSON.
    """
    scoring, metrics = scoring or Scoring(), metrics or evaluation.metrics
    size, unseen = len(evaluation.ids), evaluation.unseen_labels
    ceiling = scoring.labeling_ceiling(evaluation) if size else None
    as_json: dict[str, Any] = {
        **(metrics or dict.fromkeys(NINE)),
        "split": evaluation.split,
        "documents": size,
        "unseen_labels": len(unseen),
        "unknown_pairs": evaluation.unknown_pairs,
        "untagged_documents": evaluation.untagged_documents,
        "zero_division": scoring.zero_division,
        "labeling_f1_ceiling": ceiling,
        **about,
    }
    if ceiling is None:
        _print_no_scores(format, as_json)
        return
    caveats = overlap_notes(evaluation) + forward_notes(forward)
    if format in ("json", "csv") and caveats:  # These formats have no notes.
        log.info("%s", " ".join(caveats))
    if evaluation.overlap is not None:
        as_json["overlap"] = evaluation.n_overlapping
    if forward:
        as_json["forward"] = forward
    if whole := evaluation.whole:
        as_json["all_documents"] = replace(scoring, further=()).metrics(whole) | {
            "documents": len(whole.ids)
        }
    if evaluation.by_machine:
        as_json["agreement_with_machine"] = True
        caveats.insert(0, AGREEMENT_ONLY)
    measurement = measurement_sentences(evaluation) + caveats
    if format == "table":
        for line in (*quality_sentences(metrics), *measurement, ""):
            print_line(line)
    notes = [
        *(() if format == "table" else measurement),
        *notes,
        *unknown_notes(evaluation.unknown_pairs, evaluation.untagged_documents),
    ]
    if scoring.counts_no_label:
        notes.append("Having no label counts as a label.")
    if unseen:
        notes.append(f"{len(unseen)} label(s) never seen in training count as missed.")
    n_averaged = len(evaluation.averaged_labels)
    notes += idle_labels_notes(n_averaged, len(evaluation.labels))
    if not scoring.zero_division:
        notes += absent_labels_notes(evaluation.n_absent, n_averaged)
    notes += ceiling_notes(ceiling)
    if scoring.zero_division:
        notes.append("A metric whose denominator is 0 counts as 100.")
    if intervals is not None:
        as_json["intervals"] = intervals
        notes.append("Brackets hold 95% bootstrap intervals over the documents.")
    if examples is not None and format == "table":
        advice = more_examples_notes(evaluation, examples)
        notes += ["", *advice] if notes and advice else advice

    further = {key: value for key, value in metrics.items() if key not in NINE}
    tables = [
        nine_table(metrics, "Metrics in percent", notes, intervals, described=format == "table")
    ]
    if format == "csv" and (further or intervals):  # CSV holds one table.
        tables = [metrics_table(metrics, intervals, by_key=True)]
    elif further:
        tables.append(metrics_table(further))
    if depths:
        as_json["by_depth"] = [row._asdict() for row in depths]
        tables += [] if format == "csv" else [depths_table(depths)]
    if promises:
        from mlf.workflows.promises.tables import promises_table

        as_json["precision_curve"] = [each.as_json() for each in promises]
        tables.append(promises_table(promises, evaluation.split))
    if labels is not None:
        names = evaluation.names
        as_json["per_label"] = [
            row._asdict() | ({"name": names[row.label]} if names else {}) for row in labels
        ]
        tables.append(labels_table(labels, names))
    print_result(format, as_json, *tables, *(() if format == "csv" else further_tables))


def _print_no_scores(format: str, as_json: Mapping[str, Any]) -> None:
    note = not_evaluated_note(as_json.get("run"))
    if format == "table":
        print_line(note)
    else:  # A program or a document expects the usual shape.
        log.warning("%s", note)
        print_result(format, as_json, Table(["Average", "F1", "Precision", "Recall"], []))
