"""The time and memory that the stack is about to take, from the size of its work.

The costs are fitted to the benchmark's runs on a slow server's cores. A machine or a corpus may
differ from them by a factor of three.
"""

import logging
from typing import NamedTuple

from mlf.arrays import Matrix
from mlf.data.truth import Truth

log = logging.getLogger(__name__)

_MIN_SECONDS_ANNOUNCED = 20
_BYTES_AT_START, _BYTES_AN_ENTRY, _BYTES_A_DOCUMENT = 150e6, 24, 2400


class Cost(NamedTuple):
    seconds: float
    bytes: float


def expected_cost(n_entries: int, truth: Truth, is_indexed: bool, jobs: int) -> Cost:
    """`n_entries` is the number of non-zeros in the first feature matrix."""
    n_documents, n_labels = truth.shape
    if is_indexed:
        shared = 3.5e-6 * n_entries + 3e-4 * n_documents
    else:
        # The scans for negatives, and the descent on each label's own documents.
        shared = n_entries * (1.3e-8 * n_labels + 2e-6 * truth.yes.nnz / n_documents)
    size = _BYTES_AT_START + _BYTES_AN_ENTRY * n_entries + _BYTES_A_DOCUMENT * n_documents
    return Cost(shared / jobs + 1.5e-4 * n_documents, size)


def announce_cost(features: Matrix, truth: Truth, is_indexed: bool, jobs: int) -> None:
    seconds, size = expected_cost(features.size, truth, is_indexed, jobs)
    if seconds >= _MIN_SECONDS_ANNOUNCED:
        time = f"{seconds / 60:.0f} minutes" if seconds >= 90 else f"{round(seconds, -1):.0f} s"
        log.info(
            "Training should take about %s on %d core(s), or less with cached results, and use "
            "%.1f GB of memory",
            *(time, jobs, size / 1e9),
        )
