"""The F-score paper's support vector machines: SVM, SVM-J and SVM-F."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np
from annotated_types import Gt

from mlf.arrays import Ints
from mlf.learners.base import Learner, PathLearner, Search
from mlf.learners.data import Sample
from mlf.learners.liblinear import SOLVER_HELP, Solver, fit_liblinear
from mlf.learners.linear import cost_grid, has_both_classes, linear_scorer
from mlf.learners.scorers import Scorer
from mlf.native.linear import dual_descent
from mlf.native.structured import fit_svm_f
from mlf.options import option

# SVM-F's grid, on the scale of the native solver and for rows of length 1.
_SVM_F_COSTS = (0.1, 0.3, 1, 3, 10, 30, 100)


@dataclass(frozen=True, kw_only=True)
class Svm(Learner):
    """A linear SVM for each label, by default at SVMlight's cost.

    It minimises ½‖w‖² + C·Σᵢ cᵢ·max(0, 1 − yᵢ(w·xᵢ + b)), with cᵢ from `class_costs`. The bias b
    is the weight of a constant feature whose value is the mean row length, so it is penalised.
    """

    name = "svm"

    C: Annotated[float, Gt(0)] | None = option(
        None,
        "The weight of the loss. The default is SVMlight's: 1 / (mean length of the feature "
        "vectors)².",
    )
    tolerance: Annotated[float, Gt(0)] = option(
        0.1, "The stopping tolerance, as in LIBLINEAR's option -e."
    )
    squared: bool = option(False, "Use the squared hinge loss, as scikit-learn's LinearSVC does.")
    solver: Solver | None = option(None, SOLVER_HELP)

    @property
    def runs_in_threads(self) -> bool:
        return self.solver != "liblinear"  # Its random numbers are global.

    def class_costs(self, n_negatives: int, n_positives: int) -> tuple[float, float]:
        """Return cᵢ for a negative document and for a positive one."""
        return 1, 1

    def fit(self, sample: Sample, labels: Ints, seed: int) -> Scorer:
        assert self.C is not None, "tune the learner first"
        truth = sample.truth(labels)
        costs = np.zeros((len(labels), 2))
        for k in np.flatnonzero(has_both_classes(truth)):
            costs[k] = self.class_costs(int((~truth[k]).sum()), int(truth[k].sum()))
        costs *= self.C
        if self.solver == "liblinear":
            loss = "squared hinge" if self.squared else "hinge"
            coefficients = fit_liblinear(sample, truth, costs, loss, self.tolerance, seed=seed)
        else:
            coefficients = dual_descent(
                sample.sparse,
                truth,
                np.where(truth, costs[:, 1:], costs[:, :1]),
                sample.mean_row_length,
                is_squared=self.squared,
                tolerance=self.tolerance,
                seed=seed,
            )
        return linear_scorer(coefficients, truth)

    def tune(self, search: Search) -> Self:
        return replace(self, C=self.C or cost_grid(search.data.whole, [1])[0])


@dataclass(frozen=True, kw_only=True)
class SvmJ(Svm):
    """An SVM whose classes have equal total cost (Morik et al. 1999): positives cost C·n₋/n₊."""

    name = "svm-j"

    def class_costs(self, n_negatives: int, n_positives: int) -> tuple[float, float]:
        return 1, n_negatives / n_positives


@dataclass(frozen=True, kw_only=True)
class SvmJLiteral(Svm):
    """SVM-J in which negatives cost C·n₊/n₋. This reading comes close to the paper's row."""

    name = "svm-j-literal"

    def class_costs(self, n_negatives: int, n_positives: int) -> tuple[float, float]:
        return n_positives / n_negatives, 1


@dataclass(frozen=True, kw_only=True)
class SvmF(PathLearner):
    """The structural SVM that maximises each label's F1 (Joachims 2005).

    It minimises ½‖w‖² + C·ξ, where w·(Ψ(y) − Ψ(y′)) ≥ 100·(1 − F1(y′)) − ξ for every labeling y′.
    Ψ(y) = (50/M)·Σᵢ yᵢxᵢ with yᵢ = ±1, and xᵢ ends in a constant equal to the mean row length.
    The native solver solves the same problem for w/M, with the loss 1 − F1 and the cost 100·C/M².
    """

    name = "svm-f"

    C: Annotated[float, Gt(0)] | None = option(
        None, "The weight of the slack variable. Tuned by default."
    )
    tolerance: Annotated[float, Gt(0)] = option(
        5.0,
        "Stop when no constraint is violated by more than the slack plus this many points of F1.",
    )

    @classmethod
    def fit_path(
        cls, candidates: Sequence[Self], sample: Sample, labels: Ints, seed: int
    ) -> Iterator[Scorer]:
        """Each C starts from the cutting planes of the next smaller one."""
        costs = sorted(candidate.C for candidate in candidates if candidate.C)
        assert len(costs) == len(candidates), "tune the learner first"
        truth = sample.truth(labels)
        n_documents, n_features = sample.features.shape
        coefficients = np.zeros((len(costs), n_features + 1, len(labels)), np.float32)
        planes = np.zeros((len(costs), len(labels)))
        for k in np.flatnonzero(has_both_classes(truth)):
            solutions, planes[:, k] = fit_svm_f(
                sample.sparse,
                truth[k],
                constant=sample.mean_row_length,
                costs=[100 * C / n_documents**2 for C in costs],
                tolerance=min(candidate.tolerance for candidate in candidates) / 100,
            )
            # With n positives, one error costs about 1/(2n) of F1. Scaling by 2n gives every
            # label a margin of about 1.
            coefficients[:, :, k] = solutions * 2 * truth[k].sum()
        for n in (costs.index(candidate.C or 0) for candidate in candidates):
            yield linear_scorer(coefficients[n], truth, {"planes": planes[n]})

    def tune(self, search: Search) -> Self:
        scale = len(search.data.folds) ** 2 / 100
        costs = cost_grid(search.data.whole, [scale * cost for cost in _SVM_F_COSTS])
        return search.best(self.grid(C=costs), search.data.n_tuning_folds)
