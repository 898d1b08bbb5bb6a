"""A made-up corpus of any size, as JSON Lines, for measuring how cost grows.

    python scripts/synthetic.py DOCUMENTS LABELS WORDS LABELS_A_DOCUMENT > corpus.jsonl

Document n has label n mod LABELS, and further distinct ones with weight 1 / √(label + 10). A third
of its words are its labels' cues, three to a label, and the rest follow Zipf's law.
"""

import argparse
import sys
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

COMMON_WORDS, CUES, LETTERS = 30_000, 3, 7
_WORDS_AT_ONCE = 2_000_000


def lines(documents: int, labels: int, words: int, labels_each: int) -> Iterator[str]:
    if not 1 <= labels_each <= labels or words < 1:
        raise ValueError(f"a document needs a word, and from 1 to {labels} labels")
    rng = np.random.default_rng(0)
    spelling = _spell(COMMON_WORDS + CUES * labels)
    step = max(1, _WORDS_AT_ONCE // words)
    for start in range(0, documents, step):
        numbers = np.arange(start, min(start + step, documents))
        chosen = _choose_labels(rng, numbers, labels, labels_each)
        letters = spelling[_choose_words(rng, chosen, words)]  # (N, words, LETTERS + 1)
        for number, text, own in zip(numbers.tolist(), letters, chosen.tolist(), strict=True):
            names = ", ".join(f'"L{label}"' for label in own)
            spelt = text.tobytes()[:-1].decode()
            yield f'{{"id": "d{number}", "text": "{spelt}", "labels": [{names}]}}\n'


def _spell(count: int) -> NDArray[np.uint8]:
    """(count, LETTERS + 1): distinct words, each with a space after it."""
    # The factor is coprime to 26, so it scatters the numbers and repeats none.
    numbers = np.arange(1, count + 1) * 2654435761 % 26**LETTERS
    letters = ord("a") + numbers[:, None] // 26 ** np.arange(LETTERS) % 26
    return np.column_stack([letters, np.full(count, ord(" "))]).astype(np.uint8)


def _choose_labels(
    rng: np.random.Generator, numbers: NDArray[np.int64], labels: int, each: int
) -> NDArray[np.int64]:
    """(N, each), sorted in each row. A label that a document already has is drawn again."""
    weights = (np.arange(labels) + 10) ** -0.5
    chosen = np.tile(numbers[:, None] % labels, each)
    for column in range(1, each):
        rows = np.arange(len(numbers))
        while len(rows):
            chosen[rows, column] = rng.choice(labels, len(rows), p=weights / weights.sum())
            rows = rows[(chosen[rows, :column] == chosen[rows, column, None]).any(axis=1)]
    return np.sort(chosen, axis=1)


def _choose_words(
    rng: np.random.Generator, chosen: NDArray[np.int64], words: int
) -> NDArray[np.int64]:
    """(N, words). The common words are numbered first, and then each label's cues."""
    documents, each = chosen.shape
    shape = documents, words // 3
    cued = np.take_along_axis(chosen, rng.integers(each, size=shape), axis=1)
    cues = COMMON_WORDS + CUES * cued + rng.integers(CUES, size=shape)
    weights = 1 / np.arange(1, COMMON_WORDS + 1)
    common = rng.choice(COMMON_WORDS, (documents, words - words // 3), p=weights / weights.sum())
    return rng.permuted(np.hstack([cues, common]), axis=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("documents", "labels", "words", "labels_each"):
        parser.add_argument(name, type=int)
    try:
        sys.stdout.writelines(lines(**vars(parser.parse_args())))
    except ValueError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
