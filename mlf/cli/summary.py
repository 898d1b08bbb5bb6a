"""An evaluation in plain sentences, for readers who do not know the metrics."""

from collections.abc import Mapping

from mlf.io.writers.tables import Percent
from mlf.metrics import LabelMetrics
from mlf.training.evaluation.evaluation import Evaluation
from mlf.workflows.report.scores import caption

_MIN_MEASURED_DOCUMENTS = 100
# A label needs more examples if it has under _MIN_EXAMPLES, or if it has under _AMPLE_EXAMPLES and
# its F1 is under _MIN_F1. With more examples than that, a low F1 usually has another cause.
_MIN_EXAMPLES = 10
_AMPLE_EXAMPLES = 100
_MIN_F1 = 0.5
_LABELS_NAMED = 5


def quality_sentences(metrics: Mapping[str, float]) -> list[str]:
    precision, recall, f1 = (Percent(metrics[f"micro_{x}"]) for x in ("precision", "recall", "f1"))
    return [
        f"Of the labels that the model gives, {precision}% are right (precision).",
        f"Of the true labels, it finds {recall}% (recall). F1, which combines the two, is {f1}%.",
    ]


def measurement_sentences(evaluation: Evaluation) -> list[str]:
    """Say which documents the metrics come from, and why they may mislead."""
    size = len(evaluation.ids)
    sentences = {
        "test": [f"This was measured on {_counted(size, 'test document')}."],
        "dev": [
            f"This was measured on {_counted(size, 'dev document')}.",
            "The model was tuned on these documents, so results on new documents may be lower.",
        ],
        "out-of-fold": [
            f"This was measured by cross-validation on the {size:,} training documents.",
            "Results on new documents may be a little lower.",
        ],
        "forward": [
            f"This was measured on the latest {size:,} training documents, with a model that was "
            "trained without them."
        ],
    }[evaluation.split]
    if size < _MIN_MEASURED_DOCUMENTS:
        sentences.append("With so few documents, these numbers are only a rough guide.")
    return sentences


def more_examples_notes(evaluation: Evaluation, examples: Mapping[str, int]) -> list[str]:
    """Name the labels that need more training documents. `examples` counts those by label."""

    def needs_more(row: LabelMetrics) -> bool:
        is_weak = row.support > 0 and row.f1 < _MIN_F1
        return examples.get(row.label, 0) < (_AMPLE_EXAMPLES if is_weak else _MIN_EXAMPLES)

    rows = evaluation.per_label()
    lacking = sorted(filter(needs_more, rows), key=lambda row: -_errors(row))
    if not lacking:
        return []
    named = [
        f"  {caption(row.label, evaluation.names)}: "
        f"{_counted(examples.get(row.label, 0), 'training example')}, "
        + (f"F1 {Percent(row.f1)}%" if row.support else _without_support(row))
        for row in lacking[:_LABELS_NAMED]
    ]
    verb = "needs" if len(lacking) == 1 else "need"
    heading = f"{len(lacking):,} of the {len(rows):,} labels {verb} more training examples"
    heading += f" (under {_MIN_EXAMPLES} examples, or a low F1)"
    if len(lacking) > _LABELS_NAMED:
        heading += f". The {_LABELS_NAMED} with the most errors are"
        named.append("To see every label, run mlf eval with --per-label.")
    return [f"{heading}:", *named]


def _without_support(row: LabelMetrics) -> str:
    """F1 says nothing about a label that no measured document has."""
    if row.predicted:
        return f"wrongly given to {_counted(row.predicted, 'document')}"
    return "F1 not measured"


def _counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def _errors(row: LabelMetrics) -> int:
    """Documents on which the label was missed, plus those that were wrongly given it."""
    return row.support + row.predicted - 2 * row.hits
