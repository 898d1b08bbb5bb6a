"""The label space: the labels that a model can give, with their names and other spellings."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import chain, count
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np
from scipy.sparse import csr_matrix, vstack

from mlf.arrays import Bools, Sparse
from mlf.data.codes import Scheme, lineage, path_steps
from mlf.data.corpus import Corpus
from mlf.data.document import Document
from mlf.data.hierarchy import Hierarchy
from mlf.data.language_tags import are_kin, nearest_first
from mlf.data.parts import Part, require
from mlf.errors import ConfigError, DataError, suggestion

Closure: TypeAlias = Literal["none", "ancestors", "specific"]

URI = re.compile(r"<[^<>\s]+>|(?:https?://|urn:)\S+")
# The fields of a `LabelSpace` that hold a text for each label, or are empty.
TEXTS = "names", "synonyms", "descriptions", "uris", "notations", "translations"


class Subject(NamedTuple):
    """A label as a catalogue cites it. Its id stands in for a missing URI or name."""

    uri: str
    name: str
    notation: str


@dataclass(frozen=True)
class Meaning:
    """The labels that a string means, by number. It is false if unknown or ambiguous."""

    # Usually one. A concept that was removed means those that replace it, if any.
    labels: tuple[int, ...] = ()
    # Whether it means just those labels, and not something narrower.
    is_exact: bool = True
    is_known: bool = True
    # If it is ambiguous, the labels that it could mean.
    rivals: tuple[int, ...] = ()

    def __bool__(self) -> bool:
        return self.is_known


@dataclass(frozen=True, eq=False)
class Spellings(Part, kind="label-spellings"):
    """S other ways in which a file may name labels: URIs, notations, names and former concepts."""

    # A text that occurs twice is ambiguous.
    texts: tuple[str, ...]
    # (S, K), boolean: the labels that each stands for, which may be none.
    labels: Sparse
    # (S,): whether it means just those labels, and not something narrower.
    is_exact: Bools

    def __post_init__(self) -> None:
        is_whole = len(self.texts) == self.labels.shape[0] == len(self.is_exact)
        require(is_whole, "the spellings and their labels differ in length")

    @classmethod
    def none(cls, n_labels: int) -> "Spellings":
        return cls((), boolean_rows([], n_labels), np.zeros(0, bool))


@dataclass(frozen=True, eq=False)
class LabelSpace(Part, kind="label-space"):
    """K labels. The other tuples are empty, or have an entry for each id, with "" for none."""

    version = 2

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
    # The scheme by which a new label implies its ancestors, and the depth at which codes are cut.
    scheme: Scheme = "none"
    depth: int | None = None
    # Its id in the vocabulary, however the training files spell it: a URI, in SKOS and for Annif.
    uris: tuple[str, ...] = ()
    notations: tuple[str, ...] = ()
    # Its name in each language, as lines of a language's tag, a tab and the name.
    translations: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        size = len(self.ids)
        texts = (getattr(self, field) for field in TEXTS)
        require(
            all(len(each) in (0, size) for each in texts),
            "the names and the labels differ in length",
        )
        require(
            self.parents is None or self.parents.shape == (size, size),
            "the parents have the wrong shape",
        )
        require(
            not self.spellings or self.spellings.labels.shape[1] == size,
            "the spellings have the wrong shape",
        )
        require(self.closure in get_args(Closure), f"unknown closure {self.closure!r}")
        require(self.scheme in get_args(Scheme), f"unknown hierarchy {self.scheme!r}")

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def hierarchy(self) -> Hierarchy:
        return Hierarchy.flat(len(self)) if self.parents is None else Hierarchy(self.parents)

    @cached_property
    def languages(self) -> tuple[str, ...]:
        """The tags of the languages in which the vocabulary names its concepts, in lower case."""
        return tuple(sorted(set(chain.from_iterable(map(_by_language, self.translations)))))

    def subject(self, number: int, language: str | None = None) -> Subject:
        """Name a label in `language` if it has a name in it, and else as in training."""
        uri, name, notation, translations = (
            texts[number] if texts else ""
            for texts in (self.uris, self.names, self.notations, self.translations)
        )
        names = _by_language(translations) if language else {}
        if language and (tags := [tag for tag in names if are_kin(tag, language)]):
            name = names[nearest_first(tags, language)[0]]
        return Subject(uri or unbracketed(self.ids[number]), name or self.ids[number], notation)

    def named_in(self, language: str) -> "LabelSpace":
        if not any(are_kin(tag, language) for tag in self.languages):
            known = ", ".join(self.languages) or "no stated language"
            raise ConfigError(f"no label has a name in {language!r}; the names are in {known}")
        return replace(self, names=tuple(self.subject(n, language).name for n in range(len(self))))

    def find(self, text: str) -> Meaning:
        """Return what a file, a flag or a request means by `text`. Every look-up comes here.

        An id comes first, then another spelling, and then either of these or a name, in any letter
        case and spacing. A code may be typed in any style of its scheme.
        """
        if text in self._numbers:
            return Meaning((self._numbers[text],))
        forms = [text, bare := unbracketed(text.strip())]
        forms += [step.standard for step in lineage(bare, self.scheme)[-1:]]
        rows = next(filter(None, map(self._rows_of, forms)), None)
        rows = rows or self._loose_rows.get(loosely(forms[-1]), [])
        meanings = {meaning.labels: meaning for meaning in map(self._meaning, reversed(rows))}
        if len(meanings) == 1:
            return meanings.popitem()[1]
        return Meaning(is_known=False, rivals=tuple(sorted(set(chain.from_iterable(meanings)))))

    def one(self, text: str, origin: str = "") -> int:
        """Return the one label that `text` spells, or raise. `origin` is a file's line."""
        meaning = self.find(text)
        if len(meaning.labels) == 1:
            return meaning.labels[0]
        if several := [repr(self.ids[number]) for number in meaning.labels or meaning.rivals]:
            more = " ..." if len(several) > 5 else ""
            problem = (
                f"{text!r} could be {' or '.join(several[:5])}{more}; write the id of the label "
                "that you mean"
            )
        else:
            problem = f"there is no label {text!r}{suggestion(text, self.ids)}"
        raise DataError(f"{origin}: {problem}") if origin else ConfigError(problem)

    def scored(self, scores: Mapping[str, float]) -> dict[int, float]:
        """Key another tool's scores by label. Of two spellings of one label, the higher counts."""
        by_label: dict[int, float] = {}
        for text, score in scores.items():
            labels = (self._numbers[text],) if text in self._numbers else self.find(text).labels
            if len(labels) == 1:
                by_label[labels[0]] = max(score, by_label.get(labels[0], score))
        return by_label

    def respell(self, corpus: Corpus) -> Corpus:
        """Replace the documents' labels by the ids of this space. Other labels are left alone."""
        written = written_labels(corpus)
        if not self.forces_closure and all(label in self._numbers for label in written):
            return corpus
        respelt = _Respelling(self.including(written), written)
        documents = list(map(respelt.document, corpus.documents))
        if all(new is old for new, old in zip(documents, corpus.documents, strict=True)):
            return corpus
        return Corpus(documents, layouts=corpus.layouts)

    def including(self, labels: Iterable[str]) -> "LabelSpace":
        """Append those labels that the space lacks, below the ancestors that their codes give."""
        meanings = {label: self.find(label) for label in labels}
        lineages = {
            label: lineage(label, self.scheme)
            for label, meaning in meanings.items()
            # Without a vocabulary, a file that has both "us" and "US" has two labels.
            if not meaning
            or (not self.spellings and label != self.ids[meaning.labels[0]] in meanings)
        }
        added: dict[str, tuple[int, ...]] = {}  # id: parents
        spelt: dict[str, Meaning] = {}
        # Higher classes first, so that each keeps the spelling that the file gives it.
        for label, steps in sorted(lineages.items(), key=lambda item: len(item[1])):
            above = tuple[int, ...]()
            for step in steps[: self.depth]:
                known = spelt.get(step.standard) or self.find(step.typed)
                if not known:
                    known = spelt[step.standard] = Meaning((len(self) + len(added),))
                    added[label if step is steps[-1] else step.typed] = above
                above = known.labels or above
            if not steps:
                added[label] = ()
            elif label not in added:
                spelt[label] = Meaning(above, is_exact=len(steps[: self.depth]) == len(steps))
        return self._extended(added).also_spelt(spelt.items()) if lineages else self

    def also_spelt(self, spelt: Iterable[tuple[str, Meaning]]) -> "LabelSpace":
        """Add spellings, except those that are already ids."""
        new = [(text, meaning) for text, meaning in spelt if text not in self._numbers]
        if not new:
            return self
        old = self.spellings or Spellings.none(len(self))
        spellings = Spellings(
            (*old.texts, *(text for text, _ in new)),
            _with_rows(old.labels, [meaning.labels for _, meaning in new], len(self)),
            np.concatenate([old.is_exact, [meaning.is_exact for _, meaning in new]]),
        )
        return replace(self, spellings=spellings)

    def _extended(self, added: dict[str, tuple[int, ...]]) -> "LabelSpace":
        size, blanks, old = len(self) + len(added), ("",) * len(added), self.spellings
        is_path = self.scheme == "path"
        names = [path_steps(id)[-1] if is_path and above else "" for id, above in added.items()]
        texts: dict[str, Any] = {x: getattr(self, x) and getattr(self, x) + blanks for x in TEXTS}
        texts["names"] = column([*(self.names or ("",) * len(self)), *names])
        return replace(
            self,
            ids=(*self.ids, *added),
            **texts,
            parents=_with_rows(self.hierarchy.parents, list(added.values()), size),
            spellings=old and replace(old, labels=_with_rows(old.labels, [], size)),
        )

    # Rows 0 to K - 1 are the labels themselves, and the next S are the spellings.

    def _meaning(self, row: int) -> Meaning:
        if self.spellings is None or row < len(self):
            return Meaning((row,))
        row -= len(self)
        return Meaning(_row(self.spellings.labels, row), bool(self.spellings.is_exact[row]))

    def _rows_of(self, text: str) -> list[int]:
        return [self._numbers[text]] if text in self._numbers else self._spelt_rows.get(text, [])

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return dict(zip(self.ids, count()))

    @cached_property
    def _spelt_rows(self) -> dict[str, list[int]]:
        return _grouped(zip(self.spellings.texts if self.spellings else (), count(len(self))))

    @cached_property
    def _loose_rows(self) -> dict[str, list[int]]:
        texts = chain(self.ids, self.spellings.texts if self.spellings else ())
        names = (pair for pair in zip(self.names, count()) if pair[0] not in self._spelt_rows)
        return _grouped((loosely(x), row) for x, row in chain(zip(texts, count()), names) if x)


class _Respelling:
    """Rewrites documents for a space that knows all their labels."""

    def __init__(self, space: LabelSpace, written: Sequence[str]) -> None:
        self.space = space
        self.closure = space.closure if space.forces_closure else "none"
        self.find = cache(space.find)
        if self.closure != "none":
            self.ancestors = space.hierarchy.ancestors_of(np.fromiter(self._numbers(written), int))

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
        meanings = (x for x in map(self.find, labels) if x.is_exact or not only_exact)
        return dict.fromkeys(chain.from_iterable(meaning.labels for meaning in meanings))

    def _above(self, numbers: Iterable[int]) -> dict[int, None]:
        return dict.fromkeys(chain.from_iterable(_row(self.ancestors, n) for n in numbers))


def written_labels(corpus: Corpus) -> list[str]:
    """Return every label that the documents have, leave open or reject, sorted."""
    partly = (d for d in corpus.documents if d.unknown or d.rejected)
    others = chain.from_iterable((*d.unknown, *(d.rejected or ())) for d in partly)
    return sorted({*corpus.label_names, *others})


def unbracketed(text: str) -> str:
    """Remove the angle brackets in which Annif writes a URI."""
    return text[1:-1] if text.startswith("<") and text.endswith(">") else text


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


def column(texts: Sequence[str]) -> tuple[str, ...]:
    """Return a text for each label as a `LabelSpace` holds them: none at all if all are empty."""
    return tuple(texts) if any(texts) else ()


def _by_language(translations: str) -> dict[str, str]:
    return dict(line.partition("\t")[::2] for line in translations.split("\n") if line)


def _with_rows(matrix: Sparse, rows: Sequence[Sequence[int]], width: int) -> Sparse:
    wider = csr_matrix((matrix.data, matrix.indices, matrix.indptr), (matrix.shape[0], width))
    return vstack([wider, boolean_rows(rows, width)], "csr")


def _grouped(pairs: Iterable[tuple[str, int]]) -> dict[str, list[int]]:
    rows = defaultdict(list)
    for text, row in pairs:
        rows[text].append(row)
    return rows


def _row(matrix: Sparse, row: int) -> tuple[int, ...]:
    return tuple(matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]].tolist())
