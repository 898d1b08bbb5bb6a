import numpy as np
import pytest
from scipy.sparse import csr_matrix
from sklearn.metrics import precision_recall_fscore_support

from mlf.metrics import NINE, nine_metrics, target_score


@pytest.mark.parametrize("zero_division", [0, 1])
def test_the_nine_are_scikit_learns(problem, zero_division):
    truth, scores = problem
    ours = nine_metrics(csr_matrix(truth), csr_matrix(scores > 0), zero_division)
    for name, average in {"micro": "micro", "macro": "macro", "labeling": "samples"}.items():
        *theirs, _ = precision_recall_fscore_support(
            truth, scores > 0, average=average, zero_division=zero_division
        )
        assert [ours[f"{name}_{x}"] for x in ("precision", "recall", "f1")] == pytest.approx(theirs)


def test_a_label_on_the_wrong_document_scores_nothing():
    truth, predicted = csr_matrix([[True], [False]]), csr_matrix([[False], [True]])
    assert nine_metrics(truth, predicted) == dict.fromkeys(NINE, 0)


def test_no_labels_at_all_give_the_convention():
    nothing = csr_matrix(np.zeros((3, 0), bool))
    assert nine_metrics(nothing, nothing, 1) == dict.fromkeys(NINE, 1)


def test_balanced_is_the_mean_of_the_three():
    metrics = {"micro_f1": 0.9, "macro_f1": 0.3, "labeling_f1": 0.6}
    assert target_score(metrics, "balanced") == pytest.approx(0.6)
    assert target_score(metrics, "macro") == 0.3
