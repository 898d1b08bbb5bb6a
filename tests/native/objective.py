"""The SVM kernels' objective, solved by a general-purpose optimiser, and rows like a text's."""

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_matrix
from sklearn.feature_extraction.text import TfidfTransformer


def variances(x, y, prior):
    values = np.ones(x.shape[1])
    if prior == "correlation":
        with np.errstate(invalid="ignore", divide="ignore"):
            values = np.nan_to_num(np.corrcoef(x.T, y)[-1, :-1]) ** 2
    squares = (x[y] ** 2).sum(axis=0)
    values = np.where(squares > 0, values * squares.sum() / (squares @ values), 0)
    return np.where(values >= 0.03, values, 0)


def reference(x, y, prior, C, seen=True):
    """With w = √s·v, the problem is a plain squared-hinge SVM on scaled columns.

    A document that is not `seen` is taken to have w·x = 0.
    """
    scales = np.append(np.sqrt(variances(x, y, prior)), 1)
    x = x * np.reshape(seen, (-1, 1))
    signed = np.column_stack([x, np.ones(len(x))]) * scales * np.where(y, 1, -1)[:, None]

    def objective(v):
        slack = np.maximum(0, 1 - signed @ v)
        return v @ v / 2 + C * slack @ slack, v - 2 * C * slack @ signed

    return scales * minimize(objective, 0 * scales, jac=True, method="L-BFGS-B", tol=1e-12).x


def zipf_rows(n_documents, n_words=5000, length=80):
    shares = 1 / np.arange(1, n_words + 1)
    words = np.random.default_rng(0).choice(n_words, n_documents * length, p=shares / shares.sum())
    counts = csr_matrix((np.ones(len(words)), (np.arange(len(words)) // length, words)))
    return TfidfTransformer(sublinear_tf=True).fit_transform(counts).astype(np.float32)
