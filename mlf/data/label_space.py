"""The labels that a model can give. A label needs no document."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import chain, count
from typing import Literal, TypeAlias, get_args

import numpy as np
from scipy.sparse import csr_matrix, vstack

from mlf.arrays import Bools, Sparse
from mlf.data.codes import Scheme, lineage
from mlf.data.corpus import Corpus
from mlf.data.document import Document
from mlf.data.hierarchy import Hierarchy
from mlf.parts import Part, require

Closure: TypeAlias = Literal["none", "ancestors", "specific"]


@dataclass(frozen=True, eq=False)
class Spellings(Part, kind="label-spellings"):
    """S other ways in which a file may name labels: URIs, notations, names and former concepts."""

    texts: tuple[str, ...]
    # (S, K), boolean: the labels that each stands for, which may be none.
    labels: Sparse
    # (S,): whether it means just those labels, and not something narrower.
    is_exact: Bools

    def __post_init__(self) -> None:
        is_whole = len(self.texts) == self.labels.shape[0] == len(self.is_exact)
        require(is_whole, "the spellings do not fit their labels")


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
    # What a predicted set holds: every ancestor of its labels, or none of them.
    closure: Closure = "none"
    # Whether the labels in files are also brought to that form.
    forces_closure: bool = False
    spellings: Spellings | None = None
    # How a label outside the space tells its ancestors, and the depth to which it is cut.
    scheme: Scheme = "none"
    depth: int | None = None

    def __post_init__(self) -> None:
        size = len(self.ids)
        texts = self.names, self.synonyms, self.descriptions
        require(all(len(each) in (0, size) for each in texts), "the names do not fit the labels")
        require(self.parents is None or self.parents.shape == (size, size), "misshapen parents")
        require(not self.spellings or self.spellings.labels.shape[1] == size, "misshapen spellings")
        require(self.closure in get_args(Closure), f"unknown closure {self.closure!r}")
        require(self.scheme in get_args(Scheme), f"unknown hierarchy {self.scheme!r}")

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def hierarchy(self) -> Hierarchy:
        return Hierarchy.flat(len(self)) if self.parents is None else Hierarchy(self.parents)

    def respell(self, corpus: Corpus) -> Corpus:
        """Give the documents the ids of this space. A label that it lacks is kept."""
        if not (self.spellings or self.forces_closure or self.scheme != "none"):
            return corpus
        written = written_labels(corpus)
        if not self.forces_closure and all(label in self._numbers for label in written):
            return corpus
        respelt = _Respelling(self.including(written))
        documents = list(map(respelt.document, corpus.documents))
        if all(new is old for new, old in zip(documents, corpus.documents, strict=True)):
            return corpus
        return Corpus(documents, layouts=corpus.layouts)

    def including(self, labels: Iterable[str]) -> "LabelSpace":
        """Append those labels that the space lacks, below the ancestors that their codes give."""
        outside = [label for label in dict.fromkeys(labels) if self.meaning(label) is None]
        if not outside:
            return self
        added: dict[str, tuple[int, ...]] = {}  # id: parents
        standard: dict[str, tuple[int, ...]] = {}
        spelt: dict[str, tuple[tuple[int, ...], bool]] = {}
        # Higher classes first, so that each keeps the spelling that the file gives it.
        lineages = {label: lineage(label, self.scheme) for label in outside}
        for label in sorted(outside, key=lambda label: len(lineages[label])):
            steps, above = lineages[label], tuple[int, ...]()
            for step in steps[: self.depth]:
                if known := self.meaning(step.standard):
                    above = known[0] or above
                    continue
                if step.standard not in standard:
                    standard[step.standard] = (len(self) + len(added),)
                    added[label if step is steps[-1] else step.typed] = above
                above = standard[step.standard]
            if not steps:
                added[label] = ()
            elif label not in added:
                spelt[label] = above, len(steps[: self.depth]) == len(steps)
        return self._with(added, spelt)

    def meaning(self, label: str) -> tuple[tuple[int, ...], bool] | None:
        """Return the labels that a file means by `label`, and whether exactly; None if unknown."""
        if label in self._numbers:
            return (self._numbers[label],), True
        for text in look_up_forms(label, self.scheme):
            if self.spellings and (row := self._spelling_rows.get(text)) is not None:
                return _row(self.spellings.labels, row), bool(self.spellings.is_exact[row])
            if text in self._numbers and self.spellings:
                return (self._numbers[text],), True
        return None

    def _with(
        self, added: dict[str, tuple[int, ...]], spelt: dict[str, tuple[tuple[int, ...], bool]]
    ) -> "LabelSpace":
        size, blanks = len(self) + len(added), ("",) * len(added)

        def grown(matrix: Sparse, rows: Sequence[Sequence[int]]) -> Sparse:
            wider = csr_matrix(
                (matrix.data, matrix.indices, matrix.indptr), (matrix.shape[0], size)
            )
            return vstack([wider, boolean_rows(rows, size)], "csr")

        old = self.spellings or Spellings((), boolean_rows([], len(self)), np.zeros(0, bool))
        is_exact = np.array([exact for _, exact in spelt.values()], bool)
        return replace(
            self,
            ids=(*self.ids, *added),
            names=self.names and self.names + blanks,
            synonyms=self.synonyms and self.synonyms + blanks,
            descriptions=self.descriptions and self.descriptions + blanks,
            parents=grown(self.hierarchy.parents, list(added.values())),
            spellings=Spellings(
                (*old.texts, *spelt),
                grown(old.labels, [labels for labels, _ in spelt.values()]),
                np.concatenate([old.is_exact, is_exact]),
            ),
        )

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return dict(zip(self.ids, count()))

    @cached_property
    def _spelling_rows(self) -> dict[str, int]:
        return dict(zip(self.spellings.texts if self.spellings else (), count()))


class _Respelling:
    """Rewrites documents for a space that knows all their labels."""

    def __init__(self, space: LabelSpace) -> None:
        self.space = space
        self.closure = space.closure if space.forces_closure else "none"
        self.meaning = cache(space.meaning)

    def document(self, document: Document) -> Document:
        yes, unknown = self._numbers(document.labels or ()), self._numbers(document.unknown)
        # To reject a narrower concept says nothing of the label that it is cut to.
        no = self._numbers(document.rejected or (), only_exact=True)
        implied = {} if self.closure == "none" else self._above(yes)
        if self.closure == "ancestors":
            yes, unknown = yes | implied, unknown | self._above(unknown)
        elif self.closure == "specific":
            yes = {label: None for label in yes if label not in implied}

        def ids(numbers: Iterable[int], without: Iterable[int] = ()) -> tuple[str, ...]:
            return tuple(self.space.ids[number] for number in numbers if number not in without)

        new = (
            None if document.labels is None else ids(yes),
            ids(unknown, yes | implied),
            None if document.rejected is None else ids(no, yes),
        )
        if new == (document.labels, document.unknown, document.rejected):
            return document
        return replace(document, labels=new[0], unknown=new[1], rejected=new[2])

    def _numbers(self, labels: Iterable[str], *, only_exact: bool = False) -> dict[int, None]:
        meanings = filter(None, map(self.meaning, labels))
        kept = (numbers for numbers, is_exact in meanings if is_exact or not only_exact)
        return dict.fromkeys(chain.from_iterable(kept))

    def _above(self, numbers: Iterable[int]) -> dict[int, None]:
        ancestors = self.space.hierarchy.ancestors
        return dict.fromkeys(chain.from_iterable(_row(ancestors, number) for number in numbers))


def written_labels(corpus: Corpus) -> list[str]:
    """Return every label that the documents have, leave open or reject, sorted."""
    partly = (d for d in corpus.documents if d.unknown or d.rejected)
    others = chain.from_iterable((*d.unknown, *(d.rejected or ())) for d in partly)
    return sorted({*corpus.label_names, *others})


def look_up_forms(label: str, scheme: Scheme) -> list[str]:
    """Return the spellings under which a label is looked up, the strictest first."""
    bare = label.strip()
    if bare.startswith("<") and bare.endswith(">"):  # as Annif writes a URI
        bare = bare[1:-1]
    return [label, bare, *(step.standard for step in lineage(bare, scheme)[-1:]), loosely(bare)]


def loosely(label: str) -> str:
    """Return a label without its letter case and surplus spaces."""
    return " ".join(unicodedata.normalize("NFC", label).casefold().split())


def boolean_rows(rows: Sequence[Sequence[int]], width: int) -> Sparse:
    """Return the matrix (len(rows), width) that is true in the listed columns."""
    columns = np.fromiter(chain.from_iterable(rows), np.int32)
    entries = np.ones(len(columns), bool), columns, np.cumsum([0, *map(len, rows)])
    matrix = csr_matrix(entries, shape=(len(rows), width))
    matrix.sum_duplicates()
    return matrix


def _row(matrix: Sparse, row: int) -> tuple[int, ...]:
    return tuple(matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]].tolist())
