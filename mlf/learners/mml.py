"""MML: maximal margin labeling (Kazawa et al. 2005), which predicts whole label sets."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Annotated, Self

import numpy as np
from annotated_types import Gt
from scipy.sparse import hstack

from mlf.arrays import Floats, Ints
from mlf.errors import DataError
from mlf.learners.base import PathLearner, Search
from mlf.learners.data import Sample
from mlf.learners.label_sets import LabelSets, unit_rows
from mlf.learners.linear import cost_grid
from mlf.learners.scorers import Scorer
from mlf.native.structured import MML_RANK, fit_mml
from mlf.options import option

_UNIT_COSTS = (0.25, 0.5, 1.0, 2.0, 4.0, 8.0)
_MAX_BYTES = 2 * 10**9


@dataclass(frozen=True, kw_only=True)
class Mml(PathLearner):
    """A structural SVM over label sets, which are embedded so that φ(A)·φ(B) is their F1.

    It minimises ½‖W‖² + C·Σξ. For each set L that differs from the true set Lᵢ by one label, W·xᵢ
    must have a margin of 1 along the unit vector from φ(L) to φ(Lᵢ).
    """

    name = "mml"
    block_size = None

    C: Annotated[float, Gt(0)] | None = option(
        None, "The weight of the loss against the regularisation. Tuned by default."
    )
    unit_rows: bool = option(True, "Scale each document's features to length 1 first.")
    bias: bool | None = option(
        None, "Add a constant feature, which centred features need. Tuned by default."
    )
    tolerance: Annotated[float, Gt(0)] = option(
        0.05, "Stop when the duality gap falls to this fraction of the objective."
    )

    @classmethod
    def fit_path(
        cls, candidates: Sequence[Self], sample: Sample, labels: Ints, seed: int
    ) -> Iterator[Scorer]:
        """Each C starts from the previous solution, unless that had a larger C."""
        positives = sample.positives[labels]
        n_documents, n_features = sample.features.shape
        counts = np.diff(positives.indptr)
        fitted = np.flatnonzero((counts > 0) & (counts < n_documents))
        _check_size(n_documents, n_features, len(fitted))
        truth = positives[fitted].T.tocsr()
        set_sizes = np.diff(truth.indptr)
        sizes = size_embedding(int(set_sizes.max()) + 1)

        for (scaled, bias), group in groupby(candidates, lambda c: (c.unit_rows, c.bias)):
            constant = (1 if scaled else sample.mean_row_length) if bias else 0
            rows = unit_rows(sample.sparse) if scaled else sample.sparse
            features = hstack([rows, np.full((n_documents, 1), constant, np.float32)], "csr")
            last_C = np.inf
            for candidate in group:
                assert candidate.C is not None, "tune the learner first"
                if last_C > candidate.C:
                    multipliers = np.zeros(truth.shape, np.float32)
                    weights = np.zeros((n_features + 1, len(fitted) * MML_RANK), np.float32)
                last_C = candidate.C
                fit_mml(
                    features,
                    truth,
                    sizes,
                    multipliers,
                    weights,
                    C=candidate.C,
                    tolerance=candidate.tolerance,
                    seed=seed,
                )
                yield LabelSets(
                    weights[:-1].copy(),
                    constant * weights[-1],
                    sizes[1:-1],
                    fitted,
                    counts == n_documents,
                    allows_empty=bool((set_sizes == 0).any()),
                    unit_rows=scaled,
                )

    def tune(self, search: Search) -> Self:
        self.require_known_labels(search.data)
        costs = _UNIT_COSTS if self.unit_rows else cost_grid(search.data.whole, _UNIT_COSTS)
        return search.best(self.grid(bias=(False, True), C=costs), search.data.n_tuning_folds)


def size_embedding(largest: int) -> Floats:
    """Return u(0) = 0 to u(`largest`), (largest + 1, MML_RANK), with u(a)·u(b) ≈ 2 / (a + b).

    The matrix that is factored is 2·√(ab) / (a + b). Its diagonal is 1, so the error is similar
    for all sizes.
    """
    sizes = np.arange(1, largest + 1)
    roots = np.sqrt(sizes)[:, None]
    values, vectors = np.linalg.eigh(2 * roots * roots.T / np.add.outer(sizes, sizes))
    leading = (vectors * np.sqrt(values.clip(min=0)))[:, ::-1][:, :MML_RANK]
    embedding = np.zeros((largest + 1, MML_RANK), np.float32)
    embedding[1:, : leading.shape[1]] = leading / roots
    return embedding


def _check_size(n_documents: int, n_features: int, n_labels: int) -> None:
    needed = 4 * n_labels * (n_documents + 2 * MML_RANK * n_features)
    if needed > _MAX_BYTES:
        raise DataError(
            f"mml would need {needed / 1e9:.1f} GB for {n_labels} labels, {n_features} features "
            f"and {n_documents} documents, and its limit is {_MAX_BYTES / 1e9:.0f} GB; "
            "raise --min-df or --min-label-count, or use another method"
        )
