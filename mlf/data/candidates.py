"""Each document's labels that are worth scoring."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from mlf.arrays import Floats, Ints, Sparse, look_up_pairs


@dataclass(frozen=True, eq=False)
class Candidates:
    """`labels` (M, C), or None for all K in their order, and what the retriever says of each."""

    labels: Ints | None = None
    columns: Mapping[str, Floats] = field(default_factory=dict)

    def picked(self, scores: Floats) -> Floats:
        """(M, K) to (M, C)."""
        return scores if self.labels is None else np.take_along_axis(scores, self.labels, 1)

    def looked_up(self, values: Sparse) -> np.ndarray:
        """The same for a sparse matrix."""
        return values.toarray() if self.labels is None else look_up_pairs(values, self.labels)

    def listed(self, n_documents: int, n_labels: int) -> Ints:
        """Return (M, C), also where that is every label."""
        if self.labels is None:
            return np.broadcast_to(np.arange(n_labels, dtype=np.int32), (n_documents, n_labels))
        return self.labels

    def take(self, rows: Ints | slice) -> "Candidates":
        labels = None if self.labels is None else self.labels[rows]
        columns = {name: own[rows].astype(np.float32) for name, own in self.columns.items()}
        return Candidates(labels, columns)

    def products(self, documents: Floats, labels: Floats) -> Floats:
        """Vectors (M, H) and (K, H) to (M, C)."""
        if self.labels is None:
            return documents @ labels.T
        return np.array([labels[own] @ x for x, own in zip(documents, self.labels, strict=True)])
