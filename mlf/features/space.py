"""All of a model's views together, and the matrices that they make of some documents."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mlf.arrays import Bools, Floats, Ints, Matrix
from mlf.data.candidates import Candidates
from mlf.data.document import Document
from mlf.errors import DataError
from mlf.features.batch import IN_TURN, Batch, Content, View, Workers
from mlf.features.languages import Tokenizer
from mlf.features.outside import OUTSIDE
from mlf.features.views import VIEWS
from mlf.parts import Part


@dataclass(frozen=True, eq=False)
class Features:
    """M documents in some views. The first matrix is the first base model's."""

    views: Mapping[str, View]
    matrices: Mapping[str, Matrix]

    def __len__(self) -> int:
        return next(iter(self.matrices.values())).shape[0]

    def take(self, rows: Ints | slice) -> "Features":
        if isinstance(rows, slice) and range(len(self))[rows] == range(len(self)):
            return self
        return Features(self.views, {name: matrix[rows] for name, matrix in self.matrices.items()})

    def columns(self, candidates: Candidates) -> dict[str, Floats]:
        """Return the score table's columns that need no learner."""
        first = next(iter(self.matrices.values()))
        sizes = np.zeros(len(self)) if isinstance(first, np.ndarray) else np.diff(first.indptr)
        columns = {"log_length": np.log1p(sizes)[:, None].astype(np.float32)}
        for name in self.matrices:
            if VIEWS[name].reads_labels:
                columns |= self.views[name].columns_of(self.matrices[name], candidates)
        return columns


@dataclass(frozen=True, eq=False)
class FeatureSpace(Part, kind="feature-space"):
    content: Content
    tokenizer: Tokenizer
    views: Mapping[str, View]

    @property
    def outside_names(self) -> list[str]:
        """The other models whose scores it needs."""
        return [name.removeprefix(OUTSIDE) for name in self.views if name.startswith(OUTSIDE)]

    def are_blank(self, documents: Sequence[Document], features: Features) -> Bools:
        """(M,): the texts in which no view finds anything that training knew."""
        if self.content == "numeric features" or self.outside_names:
            return np.zeros(len(features), bool)
        known = np.zeros(len(features), bool)
        for name, matrix in features.matrices.items():
            if name == "encoder":
                known |= [bool((document.text or "").strip()) for document in documents]
            elif name == "topics":
                known |= matrix.any(axis=1)
            elif name in ("subwords", "terms", "fields", "descriptions", "names", "matches"):
                known |= np.diff(matrix.indptr) > 0
        return ~known

    def only(self, names: Iterable[str]) -> "FeatureSpace":
        return replace(self, views={name: self.views[name] for name in names})

    def transform(self, documents: Sequence[Document], workers: Workers = IN_TURN) -> Features:
        batch = Batch(documents, self.tokenizer, workers)
        if not self._reads(batch.content):
            raise DataError(
                f"{documents[0].origin or 'the input'}: holds {batch.content}, "
                f"but the model is trained on {self.content}"
            )
        matrices: dict[str, Matrix] = {}
        for name, view in self.views.items():
            shared = VIEWS[name].derive and VIEWS[name].made_from
            matrices[name] = matrices[shared] if shared else view.transform(batch)
        return Features(self.views, matrices)

    def _reads(self, content: Content) -> bool:
        if "numeric features" in (content, self.content):
            return content == self.content
        needs_order = any(getattr(view, "ngrams", 1) > 1 for view in self.views.values())
        all_read_it = all(content in VIEWS[name].contents for name in self.views)
        return content == "text" or (all_read_it and not needs_order)
