"""Ridge regression with a Gaussian kernel, for dense features such as embeddings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from annotated_types import Ge, Gt

from mlf.arrays import Floats, Ints
from mlf.learners.base import FoldLearner
from mlf.learners.data import Dataset
from mlf.learners.scorers import KernelExpansion, Scorer, squared_distances
from mlf.options import option

_ROWS_PER_STEP = 2000


@dataclass(frozen=True, kw_only=True)
class KernelRidge(FoldLearner):
    """Kernel ridge regression in Nyström's form: W = (ΦᵀΦ + penalty·K₀)⁻¹ ΦᵀY.

    Φ (M, L) is the kernel between the documents and L centres, K₀ (L, L) the kernel among the
    centres, and Y (M, K) the labels as ±1, centred. Both products are sums over documents, so
    each fold costs only one more solve. The centres are drawn from all folds, which leaks no
    label. An unknown label is set to its mean, and W is divided by the share that is known.
    """

    name = "kernel-ridge"
    block_size = None

    centres: Annotated[int, Ge(1)] = option(
        2000, "The number of training documents used as kernel centres."
    )
    sharpness: Annotated[float, Gt(0)] = option(
        1.0, "The kernel's gamma, multiplied by the mean squared distance between documents."
    )
    penalty: Annotated[float, Gt(0)] = option(1.0, "The strength of the ridge penalty.")

    def fit_folds(
        self, data: Dataset, labels: Ints, folds: Sequence[int], seed: int
    ) -> list[Scorer]:
        from scipy.linalg import cho_factor, cho_solve

        sample = data.whole
        truth = sample.positives[labels].T.tocsr()
        drawn = np.random.default_rng(seed).permutation(len(data.folds))[: self.centres]
        centres = sample.features[np.sort(drawn)]
        distances = squared_distances(centres, centres)
        gamma = self.sharpness / (float(distances.mean()) or 1)
        # The jitter keeps repeated documents from making the system singular.
        prior = self.penalty * np.exp(-gamma * distances) + 1e-4 * np.eye(len(drawn))

        def sums(rows: Ints) -> list[Floats]:
            """Return ΦᵀΦ, Φᵀy, Φᵀk, Σy, Σk and the count, with y (true) and k (known) in {0, 1}."""
            kernel = np.exp(-gamma * squared_distances(sample.features[rows], centres))
            y = truth[rows].astype(np.float64)
            is_complete = sample.exceptions is None
            known = np.ones((1, len(rows))) if is_complete else 1.0 * sample.known(labels, rows)
            return [
                kernel.T @ kernel,
                (y.T @ kernel).T,
                (known @ kernel).T,
                np.asarray(y.sum(axis=0)).ravel(),
                known.sum(axis=1),
                np.array(len(rows)),
            ]

        by_fold = {}
        for fold in np.unique(data.folds).tolist():
            rows = np.flatnonzero((data.folds == fold) & sample.are_labelled)
            first, *others = np.split(rows, range(_ROWS_PER_STEP, len(rows), _ROWS_PER_STEP))
            by_fold[fold] = sums(first)
            for batch in others:
                for total, term in zip(by_fold[fold], sums(batch), strict=True):
                    total += term

        scorers: list[Scorer] = []
        for fold in folds:
            seen = [terms for n, terms in by_fold.items() if n != fold or fold == data.n_folds]
            gram, products, kernel_sums, positives, known, count = map(sum, zip(*seen, strict=True))
            shares = np.asarray(positives / np.maximum(known, 1))
            factor = cho_factor(gram + prior, overwrite_a=True, check_finite=False)
            weights = 2 * cho_solve(factor, products - kernel_sums * shares)
            weights *= count / np.maximum(known, 1)
            weights[:, (shares == 0) | (shares == 1)] = 0
            scorers.append(KernelExpansion(centres, gamma, weights, 2 * shares - 1))
        return scorers
