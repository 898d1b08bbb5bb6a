"""The three ways to split off test documents. Each returns a mask (M,) of the test rows."""

import logging

import numpy as np

from mlf.arrays import Bools
from mlf.data.corpus import Corpus
from mlf.data.folds import stratify
from mlf.data.timestamps import timestamps
from mlf.errors import DataError

logger = logging.getLogger(__name__)

_LATEST_SHARE = 0.2
_DEV = ("dev", "development", "val", "valid", "validation")
_TRAINING = ("train", "training", *_DEV)
_IS_TEST = dict.fromkeys(_TRAINING, False) | dict.fromkeys(("test", "testing"), True)


def stratified(corpus: Corpus, share: float, seed: int) -> Bools:
    labels = corpus.label_matrix(corpus.label_names)
    return stratify(labels, corpus.groups(), [1 - share, share], seed) == 1


def by_column(corpus: Corpus, column: str) -> Bools:
    """Follow a column of "train" and "test". Validation rows are marked, and not held out."""
    in_test = np.zeros(len(corpus), dtype=bool)
    for row, (cell, origin) in enumerate(_cells(corpus, column)):
        if cell.casefold() not in _IS_TEST:
            raise DataError(
                f"{origin}: {column!r} is {cell!r}, not train, validation or test; correct the "
                "cell, or give another --split-column"
            )
        in_test[row] = _IS_TEST[cell.casefold()]
        if cell.casefold() in _DEV:
            corpus.documents[row].side = "dev"
    if in_test.all() or not in_test.any():
        raise DataError(
            f"--split-column: no row's {column!r} is {'train' if in_test.all() else 'test'}; the "
            "column needs both train and test rows"
        )
    # The user's split may be a published one, so it is not changed.
    groups = corpus.repeats()
    if repeats := int(np.isin(groups[in_test], groups[~in_test]).sum()):
        logger.warning(
            "%d test documents repeat the text or id of a training document, so the test metrics "
            "may be too high",
            repeats,
        )
    return in_test


def latest(corpus: Corpus, column: str, share: float | None) -> Bools:
    """Hold out the latest rows.

    Rows with the same time stay together, and a repeat goes with its first appearance, so that
    every test document is new.
    """
    times = np.array(timestamps(_cells(corpus, column), column))
    groups = corpus.groups()
    first_seen = np.full(groups.max() + 1, np.inf)
    np.minimum.at(first_seen, groups, times)
    times = first_seen[groups]
    cuts, earlier = np.unique(np.sort(times), return_index=True)
    if len(cuts) < 2:
        raise DataError(
            f"--split-by: every document has the same {column!r}; choose a column whose dates or "
            "numbers differ, or give --test-size alone"
        )
    wanted = (1 - (share or _LATEST_SHARE)) * len(corpus)
    return times >= cuts[1:][np.argmin(np.abs(earlier[1:] - wanted))]


def _cells(corpus: Corpus, column: str) -> list[tuple[str, str]]:
    """Return each document's cell and origin."""
    values = (((d.kept or {}).get(column), d.origin) for d in corpus.documents)
    return [("" if value is None else str(value).strip(), origin) for value, origin in values]
