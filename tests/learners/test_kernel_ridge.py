import numpy as np
import pytest
from scipy.sparse import csr_matrix
from sklearn import kernel_ridge

from mlf.learners import kernel_ridge as ours
from mlf.learners.data import Dataset, Sample
from tests.support import linear_problem


@pytest.mark.parametrize("layout", [csr_matrix, csr_matrix.toarray])
def test_with_every_document_a_centre_each_fold_is_scikit_learns(layout, monkeypatch):
    monkeypatch.setattr(ours, "_ROWS_PER_STEP", 25)
    features, truth = linear_problem()
    data = Dataset(Sample(layout(features), csr_matrix(truth.T)), np.arange(120) % 3, 3)
    scorers = ours.KernelRidge(penalty=0.5).fit_folds(data, np.arange(4), range(4), seed=0)
    for fold, scorer in enumerate(scorers):
        x, y = features[data.folds != fold], 2.0 * truth[data.folds != fold] - 1
        peer = kernel_ridge.KernelRidge(alpha=0.5, kernel="rbf", gamma=scorer.gamma)
        expected = peer.fit(x, y - y.mean(axis=0)).predict(features) + y.mean(axis=0)
        np.testing.assert_allclose(scorer.score(layout(features)), expected, atol=0.005)
