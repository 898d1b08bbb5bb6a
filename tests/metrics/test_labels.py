import numpy as np
from scipy.sparse import csr_matrix
from sklearn.metrics import precision_recall_fscore_support

from mlf.metrics import per_label


def test_each_labels_figures_are_scikit_learns(problem):
    truth, scores = problem
    rows = per_label(csr_matrix(truth), csr_matrix(scores > 0), "abcdefg")
    theirs = precision_recall_fscore_support(truth, scores > 0, zero_division=0)
    ours = [(row.precision, row.recall, row.f1, row.support) for row in rows]
    np.testing.assert_allclose(ours, np.transpose(theirs))
    assert [row.label for row in rows] == list("abcdefg")
    assert [row.predicted for row in rows] == (scores > 0).sum(axis=0).tolist()
