"""How `train` and `eval` print an evaluation."""

from mlf.cli.output import print_result
from mlf.experiment.evaluation import Evaluation
from mlf.report.scores import nine_table


def print_evaluation(evaluation: Evaluation, format: str, **about: object) -> None:
    size, unseen = len(evaluation.ids), evaluation.unseen_labels
    title = f"Scores in percent on {size} test documents"
    if evaluation.split == "out-of-fold":
        title = f"Out-of-fold scores in percent on {size} training documents (no test split)"
    notes = [f"{len(unseen)} label(s) never seen in training count as missed."] * bool(unseen)
    as_json = {
        **evaluation.metrics,
        "split": evaluation.split,
        "documents": size,
        "unseen_labels": len(unseen),
        **about,
    }
    print_result(format, as_json, nine_table(evaluation.metrics, title, notes))
