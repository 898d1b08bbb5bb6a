"""A batch of documents, which computes its texts, tokens or numbers once, and `Vectorizer`."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from mlf.arrays import Bools, Ints, Matrix, Sparse
from mlf.data.corpus import Corpus
from mlf.data.document import Document
from mlf.data.parts import Part
from mlf.errors import DataError
from mlf.features.languages import Tokenizer
from mlf.features.lists import row_chunks, stacked
from mlf.features.tokens import Tokens
from mlf.native.memory import release
from mlf.parallel import SERIAL, Executor, Shared

Content: TypeAlias = Literal["text", "word counts", "numeric features"]
Value = TypeVar("Value")

# Fewer unlabelled documents teach nothing, and are ignored.
MIN_UNLABELLED = 50

_CHARACTERS_PER_CHUNK = {"words": 4_000_000, "mecab": 200_000}


class Batch:
    """M documents. In training, a vectorizer may also learn from `unlabelled` documents.

    With `spell_rare`, a vectorizer keeps words that only one document has, and must not be saved.
    """

    def __init__(
        self,
        documents: Sequence[Document],
        tokenizer: Tokenizer,
        executor: Executor = SERIAL,
        unlabelled: Sequence[Document] = (),
        *,
        spell_rare: bool = False,
    ) -> None:
        self.spell_rare = spell_rare
        self.unlabelled = unlabelled
        self.documents = documents
        self.tokenizer = tokenizer
        self.executor = executor
        self._memo: dict[Hashable, Any] = {}

    def once(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Return `compute()`, which runs once for each key: for work that several readers share."""
        if key not in self._memo:
            self._memo[key] = compute()
        return self._memo[key]

    @cached_property
    def content(self) -> Content:
        if all(document.text is not None for document in self.documents):
            return "text"
        numeric = [document.features is not None for document in self.documents]
        if any(numeric) and not all(numeric):
            odd = self.documents[numeric.index(not numeric[0])]
            raise DataError(
                f"{odd.origin}: text and numeric features cannot be mixed; give files of one kind "
                "only"
            )
        return "numeric features" if numeric[0] else "word counts"

    @cached_property
    def texts(self) -> list[str]:
        return [document.text or "" for document in self.documents]

    @cached_property
    def fields(self) -> list[Mapping[str, str | float]]:
        return [document.fields or {} for document in self.documents]

    @cached_property
    def fingerprints(self) -> NDArray[np.uint64]:
        return Corpus(self.documents).fingerprints()

    @cached_property
    def distinct_rows(self) -> Ints:
        """The first row of each distinct document, ascending."""
        return np.sort(np.unique(self.fingerprints, return_index=True)[1])

    @property
    def has_enough_unlabelled(self) -> bool:
        return len(self.unlabelled) >= MIN_UNLABELLED and self.content != "numeric features"

    @property
    def with_unlabelled(self) -> "Batch":
        """This batch and its unlabelled documents. Not cached, to avoid a reference cycle."""
        return self._joined_with_unlabelled if self.unlabelled else self

    @cached_property
    def _joined_with_unlabelled(self) -> "Batch":
        return Batch([*self.documents, *self.unlabelled], self.tokenizer, self.executor)

    @cached_property
    def tokens(self) -> Tokens:
        if self.content == "word counts":
            return Tokens.of_counts([self._word_counts(document) for document in self.documents])
        starts = np.cumsum([0, *map(len, self.texts)])
        size = _CHARACTERS_PER_CHUNK[self.tokenizer.name]
        chunks = [self.texts[rows] for rows in row_chunks(starts, size)]
        threads = self.tokenizer.name == "words"  # MeCab holds the GIL.
        tokens = Tokens.joined(
            self.executor.run(Tokenizer.tokenize, Shared(self.tokenizer), chunks, threads=threads)
        )
        release(tokens.ids.nbytes)
        return tokens

    @cached_property
    def numbers(self) -> list[tuple[Sparse, tuple[str, ...] | None]]:
        """A matrix and its column names for each run of rows: files may differ in column order."""
        runs: list[list[Any]] = []
        for document in self.documents:
            assert document.features is not None
            if not runs or document.features.names is not runs[-1][0].names:
                runs.append([])
            runs[-1].append(document.features)
        return [(_stacked(rows), rows[0].names) for rows in runs]

    def prepare(self) -> object:
        """Compute now what all vectorizers need."""
        if self.content == "numeric features":
            return self.numbers
        return self.tokens, self.with_unlabelled.tokens

    def by_rows(
        self, function: Callable[[Any, Any], Sparse], value: Any, chunks: Sequence[Any]
    ) -> Sparse:
        """Compute `function(value, chunk)` for each chunk in parallel, and stack the matrices."""
        return stacked(self.executor.run(function, Shared(value), chunks))

    def _word_counts(self, document: Document) -> Any:
        if document.counts is not None:
            return document.counts
        tokens = self.tokenizer.tokenize([document.text or ""])
        return Counter(tokens.words[n] for n in tokens.ids)


class MatrixBatch(Batch):
    """Numeric features that are a matrix already."""

    def __init__(self, matrix: Matrix) -> None:
        super().__init__((), Tokenizer("words"))
        self.content = "numeric features"
        self.numbers = [(csr_matrix(matrix, dtype=np.float64), None)]


class WordBatch(Batch):
    """Each word as a document of its own, to see which features it has."""

    def __init__(self, words: Sequence[str]) -> None:
        super().__init__((), Tokenizer("words"))
        self.content = "text"
        self.texts, self.fields = [""] * len(words), [{}] * len(words)
        self.tokens = Tokens(words, np.arange(len(words)), np.arange(len(words) + 1))


class Vectorizer(Part, ABC):
    """Turns documents into a matrix. It is fitted on the training documents."""

    @abstractmethod
    def transform(self, batch: Batch) -> Matrix:
        """Return (M, D) in float32. A row depends on its own document alone."""

    @abstractmethod
    def column_names(self) -> Sequence[str]:
        """Return a readable name for each of the D columns."""

    def spare_documents(self, n_fitted: int) -> Ints | None:
        """Return (D,): how many documents each column could lose and stay in the vocabulary.

        With it, cross-validation scores a fold as if its words were new. It is for vectorizers
        that drop unknown terms and scale rows to length 1. Others return None.
        """
        return None

    def has_evidence(self, batch: Batch, matrix: Matrix) -> Bools:
        """Return (M,): whether each document has any feature that was seen in training."""
        is_dense = isinstance(matrix, np.ndarray)
        return (np.count_nonzero(matrix, axis=1) if is_dense else np.diff(matrix.indptr)) > 0


def _stacked(rows: Sequence[Any]) -> Sparse:
    columns = np.concatenate([np.asarray(row.columns, np.int32) for row in rows])
    values = np.concatenate([np.asarray(row.values, np.float64) for row in rows])
    starts = np.cumsum([0, *(len(row.columns) for row in rows)])
    width = max(len(rows[0].names or ()), int(columns.max(initial=0)) + 1)
    return csr_matrix((values, columns, starts), shape=(len(rows), width))
