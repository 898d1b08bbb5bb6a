"""The stack's SVM, which penalises a feature less the more it correlates with the label."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Annotated, Any

import numpy as np
from annotated_types import Ge, Gt

from mlf.arrays import Floats, Ints, Sparse, from_rows
from mlf.learners.base import FoldLearner
from mlf.learners.data import Dataset
from mlf.learners.label_weights import LabelWeights
from mlf.learners.scorers import Linear, Scorer
from mlf.native import fold_svm
from mlf.native.pair_svm import fit_pair_svms
from mlf.options import option

# With many labels, `least_effect` is multiplied by this. That makes the model a quarter smaller, at
# no cost in F1.
_PRUNING_FACTOR = 1.5


@dataclass(frozen=True, kw_only=True)
class SelectiveSvm(FoldLearner):
    """A squared-hinge SVM for each label, with a prior variance sⱼ for each feature.

    It minimises ½·Σⱼ wⱼ²/sⱼ + ½·b² + C·Σᵢ max(0, 1 − yᵢ(w·xᵢ + b))². sⱼ is 0 for a feature that no
    positive document has, which keeps the model sparse; otherwise `prior` sets it. "correlation"
    helps rare labels as an L1 penalty does, and is as quick to solve as an L2 penalty.
    """

    name = "selective-svm"
    block_size = fold_svm.MAX_LABELS

    prior: fold_svm.Prior = option(
        "correlation",
        "The prior variance of each feature's weight: 1, or the feature's squared correlation "
        "with the label.",
    )
    C: Annotated[float, Gt(0)] = option(
        0.7, "The weight of the loss, for feature vectors of length 1."
    )
    tolerance: Annotated[float, Gt(0)] = option(
        0.05, "Stop when a pass over the documents changes the dual by less than this."
    )
    least_effect: Annotated[float, Ge(0)] = option(
        0.002, "Drop the weights that typically change a score by less than this."
    )

    def fit_folds(
        self, data: Dataset, labels: Ints, folds: Sequence[int], seed: int
    ) -> list[Scorer]:
        held_out = [fold for fold in folds if fold != data.n_folds]
        scorers: dict[int, Scorer] = {}
        for start in range(0, max(1, len(held_out)), fold_svm.MAX_FOLDS):
            batch = held_out[start : start + fold_svm.MAX_FOLDS]
            fitted = self._fit_lanes(data, labels, batch, seed)
            scorers.update(zip([*batch, data.n_folds], fitted, strict=True))
        return [scorers[fold] for fold in folds]

    def fit_pairs(
        self, data: Dataset, labels: Ints, negatives: Sparse, pairs: Sparse, seed: int
    ) -> tuple[Scorer, Floats]:
        problem, options = self._problem(data, labels, list(range(data.n_folds)), seed)
        options["least_effect"] *= _PRUNING_FACTOR
        if vocabulary := data.vocabulary:
            options["as_new"] = data.whole.cached(
                "as new",
                lambda: (
                    np.packbits(vocabulary.known, axis=0, bitorder="little")[0],
                    vocabulary.stretches(data.whole.sparse, data.folds),
                ),
            )
        fits = fit_pair_svms(*problem, negatives, pairs, **options)
        return LabelWeights.of(fits.weights, fits.biases, fits.details), fits.scores

    def _problem(
        self, data: Dataset, labels: Ints, folds: list[int], seed: int
    ) -> tuple[tuple[Sparse, Ints, int, Floats, Sparse], dict[str, Any]]:
        """Return the native solvers' arguments and options.

        They run several fits in parallel lanes: one without each of `folds`, and one on all.
        """
        whole = data.whole
        lane_of_fold = np.full(data.n_folds + 1, fold_svm.NO_LANE, np.uint8)
        lane_of_fold[folds] = np.arange(len(folds))
        lanes = whole.sparse, lane_of_fold[data.folds], len(folds)
        sums = whole.cached(
            ("sums", *folds), lambda: fold_svm.column_sums(*lanes, open_rows=whole.open_rows)
        )
        options = {name: value for name, value in asdict(self).items() if name != "view"}
        if whole.exceptions is not None:
            options |= {"exceptions": whole.exceptions[labels], "open_rows": whole.open_rows}
        return (*lanes, sums, whole.positives[labels]), options | {"seed": seed}

    def _fit_lanes(self, data: Dataset, labels: Ints, folds: list[int], seed: int) -> list[Linear]:
        """Return a fit without each of `folds`, and then the fit on all documents."""
        details: dict[str, Floats] = {}
        problem, options = self._problem(data, labels, folds, seed)
        weights, biases = fold_svm.fit_fold_svms(*problem, **options, details=details)

        def lane(n: int, details: dict[str, Floats]) -> Linear:
            first, last = n * len(labels), (n + 1) * len(labels)
            starts = weights.indptr[first : last + 1]
            span = slice(starts[0], starts[-1])
            # Unlike slicing, this copies nothing.
            rows = from_rows(
                weights.data[span], weights.indices[span], starts - starts[0], weights.shape[1]
            )
            return Linear(rows.T, biases[first:last], details)

        return [*(lane(n, {}) for n in range(len(folds))), lane(len(folds), details)]
