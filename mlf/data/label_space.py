"""The labels that a model can give. A label needs no document."""

from dataclasses import dataclass

from mlf.arrays import Sparse
from mlf.parts import Part


@dataclass(frozen=True, eq=False)
class LabelSpace(Part, kind="label-space"):
    """K labels. The other tuples are empty, or have an entry for each id, with "" for none."""

    # As the training files spell them.
    ids: tuple[str, ...]
    names: tuple[str, ...] = ()
    # A label's synonyms, with newlines between them.
    synonyms: tuple[str, ...] = ()
    descriptions: tuple[str, ...] = ()
    # (K, K), boolean: row k holds the parents of label k.
    parents: Sparse | None = None

    def __len__(self) -> int:
        return len(self.ids)
