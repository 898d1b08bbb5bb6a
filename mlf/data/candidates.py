"""Each document's labels that are worth scoring."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from mlf.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Candidates:
    """`labels` (M, C), or None for all K in their order, and what the retriever says of each."""

    labels: Ints | None = None
    columns: Mapping[str, Floats] = field(default_factory=dict)

    def picked(self, scores: Floats) -> Floats:
        """(M, K) to (M, C)."""
        return scores if self.labels is None else np.take_along_axis(scores, self.labels, 1)
