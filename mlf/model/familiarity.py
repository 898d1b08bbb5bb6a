"""Familiarity: how much of a text's spelling the training texts have. It needs no labels.

A text's familiarity is the share of its runs of five bytes that two training documents have. It is
low for another language or subject, in any script and whatever the method.
"""

import string
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from mlf.arrays import Bools, Floats, Ints, chunks
from mlf.data import Document
from mlf.data.duplicates import effective_size
from mlf.data.parts import Part, require

_TEXT_BYTES, _RUN_BYTES = 300, 5
_MIN_DOCUMENTS, _MAX_DOCUMENTS = 100, 3000
# Every fifth training document is held out of the table, to show what is usual.
_HELD_OUT_STEP = 5
# A short text is weak evidence, so each text counts as having this many more runs of usual ones.
_PRIOR_RUNS = 10
# A text is unfamiliar if it is under this quantile of the usual values, under this share of their
# mean, and this many standard deviations below it. The quantile alone is noisy for a small corpus.
_UNFAMILIAR_QUANTILE, _UNFAMILIAR_SHARE, _UNFAMILIAR_DEVIATIONS = 0.005, 0.75, 3
# A batch is unlike the training documents as a whole if it has shifted this far.
MAX_SHIFT = 0.5
_SIGNIFICANCE = np.log(1 / 0.001) / 2
_PLAIN = bytes.maketrans(
    (string.ascii_uppercase + string.digits + string.whitespace).encode(),
    (string.ascii_lowercase + "0" * 10 + " " * len(string.whitespace)).encode(),
)


@dataclass(frozen=True, eq=False)
class Familiarity(Part, kind="familiarity"):
    # A bit for each hash bucket: whether two different documents have a run in it. There are no
    # more buckets than runs, so false matches are common and the runs cannot be listed.
    bits: NDArray[np.uint8]
    mean: float
    # The familiarity of held-out training documents, sorted.
    usual: Floats

    def __post_init__(self) -> None:
        require(len(self.bits) and len(self.usual), "the table of familiar text is empty")

    @classmethod
    def fit(cls, documents: Sequence[Document], groups: Ints) -> "Familiarity | None":
        """Return None for too few texts. The documents of a group (M,) count as one."""
        if len(np.unique(groups)) < _MIN_DOCUMENTS or documents[0].text is None:
            return None
        rng = np.random.default_rng(0)
        rows = rng.permutation(len(documents))[:_MAX_DOCUMENTS]
        is_held_out = rng.permutation(groups.max() + 1)[groups[rows]] % _HELD_OUT_STEP == 0
        fitted, held_out = rows[~is_held_out], rows[is_held_out]
        hashes, is_run = _runs([documents[row] for row in fitted])
        n_buckets = 8 * (1 + is_run.sum() // 8)
        buckets, owners = hashes[is_run] % n_buckets, groups[fitted].repeat(is_run.sum(axis=1))
        some_owner, is_shared = np.zeros(n_buckets, int), np.zeros(n_buckets, bool)
        some_owner[buckets] = owners
        is_shared[buckets[owners != some_owner[buckets]]] = True
        bits = np.packbits(is_shared, bitorder="little")
        known, runs = _count_known(bits, [documents[row] for row in held_out])
        mean = float(known.sum() / max(1, runs.sum()))
        return cls(bits, mean, np.sort(_smoothed(known, runs, mean)))

    def of(self, documents: Sequence[Document]) -> Floats:
        """Return (M,), from 0 to 1."""
        batches = (documents[rows] for rows in chunks(len(documents), _TEXT_BYTES))
        counts = [_count_known(self.bits, batch) for batch in batches]
        known, runs = np.hstack(counts)
        return _smoothed(known, runs, self.mean)

    @cached_property
    def lowest_usual(self) -> float:
        """The familiarity under which a document is unfamiliar."""
        return min(
            float(self.usual[int(_UNFAMILIAR_QUANTILE * len(self.usual))]),
            _UNFAMILIAR_SHARE * self.mean,
            self.mean - _UNFAMILIAR_DEVIATIONS * float(self.usual.std()),
        )

    def warning(self, documents: Sequence[Document], values: Floats) -> str | None:
        """Return a warning if more of a batch is unfamiliar than chance explains."""
        by_chance = _UNFAMILIAR_QUANTILE * len(values)
        has_many = (values < self.lowest_usual).sum() > 5 * by_chance + 4 * by_chance**0.5
        if not has_many and downward_shift(values, self.usual) < MAX_SHIFT:
            return None
        return (
            "some documents are unlike any training document, so their labels are unreliable; "
            "check whether they are on another subject or in another language, starting with "
            f"the id {documents[int(values.argmin())].id!r}"
        )


def downward_shift(values: Floats, usual: Floats, floor: float = 0) -> float:
    """Return the share of `values` that is lower than the sorted `usual` ones explain.

    This is the one-sided Kolmogorov-Smirnov statistic D, or 0 if it is not significant at 0.001.
    By chance P(D > d) ≈ exp(−2 d² / (1/m + 1/n)), for sample sizes m and n. Repeats of a document
    have equal values, and count as one. Differences under `floor` do not count.
    """
    usual_below = usual.searchsorted(np.sort(values).clip(min=floor), "right") / len(usual)
    shift = float((np.arange(1, len(values) + 1) / len(values) - usual_below).max())
    if shift**2 < _SIGNIFICANCE / len(values):  # This spares a small batch the sorting of `usual`.
        return 0
    variance = 1 / effective_size(values) + 1 / effective_size(usual)
    return shift if shift**2 > _SIGNIFICANCE * variance else 0


def _runs(documents: Sequence[Document]) -> tuple[Ints, Bools]:
    """Return the hash of the run at each position (M, P), and whether the text has one there."""
    texts = [(d.text or "")[:_TEXT_BYTES].encode(errors="replace")[:_TEXT_BYTES] for d in documents]
    lengths = np.fromiter(map(len, texts), int, len(texts))
    width = lengths.max(initial=0)
    padded = b"".join(text.ljust(width) for text in texts).translate(_PLAIN) + bytes(8)
    # Eight bytes from every position, of which the shift leaves the first five.
    windows = np.ndarray((len(texts), width), "<u8", padded, strides=(width, 1))
    hashes = (windows << 64 - 8 * _RUN_BYTES) * np.uint64(0x9E3779B97F4A7C15) >> 32
    return hashes.astype(np.uint32), np.arange(width) <= lengths[:, None] - _RUN_BYTES


def _count_known(bits: NDArray[np.uint8], documents: Sequence[Document]) -> Ints:
    """Return (2, M): each document's runs that are in the table, and all its runs."""
    hashes, is_run = _runs(documents)
    buckets = hashes % np.uint32(8 * len(bits))
    is_known = bits[buckets >> 3] >> (buckets & 7) & is_run
    return np.array([is_known.sum(axis=1, dtype=int), is_run.sum(axis=1)])


def _smoothed(known: Ints, runs: Ints, mean: float) -> Floats:
    return ((known + _PRIOR_RUNS * mean) / (runs + _PRIOR_RUNS)).astype(np.float32)
