"""SVM: the hinge loss at SVMlight's default cost."""

import warnings
from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np
from annotated_types import Gt
from scipy.sparse import csr_matrix

from mlf.arrays import Ints
from mlf.learners.base import Learner, Search
from mlf.learners.data import Sample
from mlf.learners.linear import cost_grid, linear_scorer, typical_length, varies
from mlf.model.scorers import Scorer
from mlf.options import option

_MOST_PASSES = 1000


@dataclass(frozen=True, kw_only=True)
class Svm(Learner):
    """Minimise ½‖w‖² + C·Σᵢ cᵢ·max(0, 1 − yᵢ(w·xᵢ + b)) for each label, here with cᵢ = 1.

    The solver is scikit-learn's copy of liblinear, which takes a seed. Its generator is global,
    so it runs in processes.
    """

    name = "svm"

    C: Annotated[float, Gt(0)] | None = option(
        None, "The weight of the loss; by default SVMlight's, 1 / (mean row length)²."
    )
    tolerance: Annotated[float, Gt(0)] = option(0.1, "liblinear's stopping tolerance.")

    def class_costs(self, n_negatives: int, n_positives: int) -> tuple[float, float]:
        """Return cᵢ for a negative and for a positive."""
        return 1, 1

    def fit(self, sample: Sample, labels: Ints, seed: int) -> Scorer:
        from sklearn import config_context
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.svm import LinearSVC

        assert self.C is not None, "tune the learner first"
        features = sample.remember("float64", lambda: csr_matrix(sample.sparse, dtype=np.float64))
        truth = sample.truth(labels)
        coefficients = np.zeros((features.shape[1] + 1, len(labels)))
        for k in np.flatnonzero(varies(truth)):
            negative, positive = self.class_costs(int((~truth[k]).sum()), int(truth[k].sum()))
            solver = LinearSVC(
                loss="hinge",
                C=self.C,
                tol=self.tolerance,
                class_weight={0: negative, 1: positive},
                # liblinear learns b as the weight of a constant feature, and so penalises it.
                intercept_scaling=typical_length(sample),
                max_iter=_MOST_PASSES,
                random_state=seed,
            )
            with warnings.catch_warnings(), config_context(assume_finite=True):
                # The dual's last digits settle long after the decisions have.
                warnings.simplefilter("ignore", ConvergenceWarning)
                solver.fit(features, truth[k].astype(np.int8))
            coefficients[:, k] = np.append(solver.coef_, solver.intercept_)
        return linear_scorer(coefficients, truth)

    def tune(self, search: Search) -> Self:
        if self.C is not None:
            return self
        return replace(self, C=cost_grid(search.data.whole, (1,))[0])
