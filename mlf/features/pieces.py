"""The pieces of words, which depend on the script that each is written in.

In Latin, Greek or Cyrillic letters they are the word and its first 3, 4 and 5 characters. Prefixes
stem any language that inflects at the end of a word, and score as well as all character n-grams do
with a third of the non-zeros. The other scripts join particles, clitics or whole clauses to a word,
so there the pieces are all of its short runs of characters.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from mlf.arrays import Ints, Sparse
from mlf.features.batch import Batch
from mlf.features.languages import UNSPACED
from mlf.features.lists import Lists
from mlf.features.string_table import Hashes, StringTable, hashes_of, window_hashes
from mlf.features.tokens import with_sorted_rows

CUT = "…"

_PREFIXES = (3, 4, 5)


class _Script(NamedTuple):
    run: str
    sizes: tuple[int, ...]
    # Stands for either end of a run.
    edge: str = "_"


Scheme = Literal["pairs", "by script"]
_SCRIPTS: dict[Scheme, tuple[_Script, ...]] = {
    "pairs": (_Script(f"[{UNSPACED}]{{2,}}", (2,), ""),),  # For MeCab's words, and older runs.
    "by script": (
        # Kana and Han.
        _Script("[\u3005\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af]+", (1, 2)),
        # Hangul and Ethiopic, where a character is a syllable.
        _Script("[\u1100-\u137f\uac00-\ud7af]+", (1, 2, 3)),
        # Hebrew, Arabic, and the scripts of South and Southeast Asia.
        _Script("[\u0590-\u109f\u1780-\u17ff]+", (2, 3, 4)),
    ),
}
# Hebrew's and Arabic's vowel points and the tatweel, which a writer may or may not put.
_OPTIONAL_MARKS = re.compile("[\u0591-\u05c7\u0640\u064b-\u0652]")


class _Group(NamedTuple):
    """N pieces. Each is `text[start:stop]`, and a piece of the word `owners[n]`."""

    hashes: Hashes
    owners: Ints
    text: str
    starts: Ints
    stops: Ints
    mark: str = ""

    def spelt(self, some: Ints) -> list[str]:
        spans = zip(self.starts[some].tolist(), self.stops[some].tolist(), strict=True)
        return [self.text[start:stop] + self.mark for start, stop in spans]


class Pieces:
    def __init__(self, words: Sequence[str], scheme: Scheme) -> None:
        runs: list[_Group] = []
        lines = "\n".join(words)
        for script in () if lines.isascii() else _SCRIPTS[scheme]:
            if re.search(script.run, lines):
                lines = _OPTIONAL_MARKS.sub("", lines) if script.edge else lines
                runs += _runs_of_characters(script, *_found(script.run, lines))
                lines = re.sub(script.run, " ", lines)
        stems, owners = _found(r"\S+", lines) if runs else (words, np.arange(len(words)))
        self._groups = [*_stems_and_prefixes(stems, owners), *runs]
        self._hashes = np.concatenate([group.hashes for group in self._groups])

    def distinct(self) -> StringTable:
        """Number the pieces in the order in which they first occur."""
        first = np.sort(np.unique(self._hashes, return_index=True)[1])
        names: list[str] = []
        start = 0
        for group in self._groups:
            stop = start + len(group.hashes)
            names += group.spelt(first[slice(*np.searchsorted(first, [start, stop]))] - start)
            start = stop
        return StringTable.of(names, self._hashes[first])

    def counts(self, batch: Batch, vocabulary: StringTable) -> Sparse:
        """Multiply the counts of words (M, V) by each word's pieces (V, D)."""
        tokens, columns = batch.tokens, vocabulary.find(self._hashes)
        owners = np.concatenate([group.owners for group in self._groups])[columns >= 0]
        starts = np.concatenate([[0], np.cumsum(np.bincount(owners, minlength=len(tokens.words)))])
        by_word = columns[columns >= 0][np.argsort(owners, kind="stable")]
        of_word = Lists(by_word, starts).as_parts(len(vocabulary))
        if tokens.repeats is not None:
            return with_sorted_rows(tokens.counts @ of_word)
        return batch.by_rows(_count_pieces, of_word, tokens.pieces())


def _found(pattern: str, lines: str) -> tuple[Sequence[str], Ints]:
    """Return the pattern's matches, and the number of the line of each."""
    found = re.findall(f"{pattern}|\n", lines)
    is_end = np.fromiter(map("\n".__eq__, found), bool, len(found))
    return [run for run in found if run != "\n"], np.cumsum(is_end)[~is_end]


def _stems_and_prefixes(stems: Sequence[str], owners: Ints) -> Iterator[_Group]:
    text, lengths = "".join(stems), np.fromiter(map(len, stems), np.int64, len(stems))
    starts, (whole, *cut) = np.cumsum(lengths) - lengths, hashes_of(stems, _PREFIXES, CUT)
    yield _Group(whole, owners, text, starts, starts + lengths)
    for size, hashes in zip(_PREFIXES, cut, strict=True):
        has = lengths >= size
        yield _Group(hashes[has], owners[has], text, starts[has], starts[has] + size, CUT)


def _runs_of_characters(script: _Script, runs: Sequence[str], owners: Ints) -> Iterator[_Group]:
    edge = script.edge
    text = edge + (2 * edge).join(runs) + edge
    lengths = np.fromiter(map(len, runs), np.int32, len(runs)) + 2 * len(edge)
    # For each character: its word, and how many characters its run has from there on.
    owners = np.repeat(owners.astype(np.int32), lengths)
    left = np.repeat(np.cumsum(lengths), lengths) - np.arange(len(owners))
    for size, hashes in enumerate(window_hashes(text, max(script.sizes)), start=1):
        if size in script.sizes:
            is_edge = size == 1 and (left == 1) | (left == np.repeat(lengths, lengths))
            starts = np.flatnonzero((left >= size) > is_edge).astype(np.int32)
            yield _Group(hashes[starts], owners[starts], text, starts, starts + size)


def _count_pieces(of_word: Sparse, documents: Lists) -> Sparse:
    return documents.expanded(of_word).counts(of_word.shape[1])
