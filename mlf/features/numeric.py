"""The vectorizers of numeric features: `terms` for the papers' methods, and `scaled`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import vstack

from mlf.arrays import Bools, Floats, Ints, Matrix, Sparse
from mlf.data.parts import Part
from mlf.errors import DataError
from mlf.features.batch import Batch, Vectorizer
from mlf.features.options import FeatureOptions
from mlf.features.tokens import look_up, numbered, summed_rows
from mlf.features.weighting import Weighting

# Up to this many columns, measurements are standardised even if most of them are zero.
_MAX_DENSE_COLUMNS = 1000
_MAX_DEVIATIONS = 1e4


@dataclass(frozen=True, eq=False)
class Standardising(Part, kind="standardising"):
    """x = (value − mean) · scale, dense. A missing value is the mean."""

    means: Floats
    scales: Floats

    @classmethod
    def fit(cls, values: Sparse, *, unit_rows: bool) -> "Standardising":
        known = np.ma.masked_invalid(values.toarray())
        deviations = np.ma.filled(known.std(axis=0), 0)
        means = np.ma.filled(known.mean(axis=0), 0)
        varies = deviations > 1e-12 * np.abs(means)
        scales = np.divide(1, deviations, out=np.zeros_like(deviations), where=varies)
        return cls(means, scales / np.sqrt(max(1, varies.sum())) if unit_rows else scales)

    def apply(self, values: Sparse) -> Floats:
        scaled = np.nan_to_num((values.toarray() - self.means) * self.scales)
        return scaled.clip(-_MAX_DEVIATIONS, _MAX_DEVIATIONS).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Numeric(Vectorizer, kind="numeric"):
    """Keeps the D columns that the training documents use. Named columns are matched by name."""

    names: tuple[str, ...] | None
    columns: Ints
    scaling: Standardising | Weighting

    @classmethod
    def fit(cls, batch: Batch, options: FeatureOptions | None) -> tuple["Numeric", Matrix]:
        """With `options`, fit `terms`. Without, fit `scaled`, whose rows are near length 1."""
        names = batch.numbers[0][1]
        used = [
            _positions(file_names, names, m.shape[1])[m.indices] for m, file_names in batch.numbers
        ]
        columns = np.setdiff1d(np.concatenate(used), [-1])
        if not len(columns):
            raise DataError(
                "there is nothing to learn from: every feature is zero; check with mlf stats "
                "which columns are read"
            )
        values = _gathered(batch, names, columns)
        vectorizer = cls(names, columns, _fit_scaling(values, options))
        return vectorizer, vectorizer._scaled(values)

    def transform(self, batch: Batch) -> Matrix:
        return self._scaled(_gathered(batch, self.names, self.columns))

    def has_evidence(self, batch: Batch, matrix: Matrix) -> Bools:
        """A zero is a measurement too."""
        return np.ones(matrix.shape[0], bool)

    def column_names(self) -> Sequence[str]:
        return [self.names[n] if self.names else f"feature {n}" for n in self.columns.tolist()]

    def _scaled(self, values: Sparse) -> Matrix:
        if isinstance(self.scaling, Weighting):
            values.data = np.nan_to_num(values.data).clip(-1e15, 1e15)  # Squares fit float32.
        return self.scaling.apply(values)


def _fit_scaling(values: Sparse, options: FeatureOptions | None) -> Standardising | Weighting:
    known = values.data[~np.isnan(values.data)]
    are_counts = bool(np.all((known >= 0) & (known == np.round(known))))
    mostly_zero = values.nnz < values.shape[0] * values.shape[1] / 2
    if not mostly_zero or (not are_counts and values.shape[1] <= _MAX_DENSE_COLUMNS):
        return Standardising.fit(values, unit_rows=options is None)
    if not are_counts:  # Weighted already, as TF-IDF in a LIBSVM file is.
        return Weighting(False, None, "none" if options else "unit")
    if options and options.weighting == "counts":
        return Weighting(False, None, options.normalize)
    return Weighting.tfidf(values, options.normalize if options else "unit")


def _gathered(batch: Batch, names: tuple[str, ...] | None, columns: Ints) -> Sparse:
    """Return the batch's values in these training columns: (M, len(columns)) in float64."""
    blocks = []
    for matrix, file_names in batch.numbers:
        given = _positions(file_names, names, matrix.shape[1])[matrix.indices]
        places = np.searchsorted(columns, given).clip(max=len(columns) - 1)
        places[columns[places] != given] = -1
        blocks.append(summed_rows(matrix.data, places, matrix.indptr, len(columns)))
    return vstack(blocks, format="csr")


def _positions(
    file_names: Sequence[str] | None, training_names: Sequence[str] | None, width: int
) -> Ints:
    """Return where each of a file's columns was in the training files, or -1."""
    if file_names is None or training_names is None or file_names == training_names:
        return np.arange(width, dtype=np.int32)
    if missing := sorted(set(training_names) - set(file_names)):
        raise DataError(
            f"these documents lack {len(missing)} of the features that the model is trained on, "
            f"such as {missing[0]!r}; add the missing columns to the file"
        )
    return look_up(file_names, numbered(training_names))
