"""Recall of candidate labels against time, for the inverted index and for nearest neighbours.

    python scripts/retrievers.py DATA_FOLDER

It uses splits of the training data alone, and one core.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import corpora
import numpy as np
from ablation import Case, split
from scipy.sparse import csr_matrix

from mlf.arrays import Ints, Sparse, look_up_pairs
from mlf.features.batch import Batch
from mlf.features.languages import Tokenizer
from mlf.features.subwords import Subwords
from mlf.io.writers.tables import Cell, Number, Percent, Table, render
from mlf.native.index import POSTINGS, build_index, search
from mlf.native.scoring import best_columns
from mlf.training.config.config import Config

CASES = Case("tib-sid", 30_000), Case("finna", 60_000), Case("makupalat")
WIDTHS = 20, 50
_QUERIES, _NEIGHBOURS, _ROWS_AT_ONCE = 1000, 50, 100

# Features (M, D) to candidates (M, C), best first.
Search = Callable[[Sparse], Ints]


def index(features: Sparse, truth: Sparse, postings: int) -> Search:
    built = build_index(features, truth, postings=postings)
    commonest = np.argsort(-truth.getnnz(axis=0))
    return lambda queries: search(queries, built, WIDTHS[-1], commonest)[0]


def neighbours(features: Sparse, truth: Sparse) -> Search:
    """The nearest documents vote for their labels, weighted by the squared cosine similarity."""
    by_feature = features.T.tocsr()

    def found(queries: Sparse) -> Ints:
        cosines = (queries @ by_feature).toarray()
        nearest = best_columns(cosines, _NEIGHBOURS)
        weights = np.take_along_axis(cosines, nearest, 1).ravel() ** 2
        starts = np.arange(len(nearest) + 1) * _NEIGHBOURS
        votes = csr_matrix((weights, nearest.ravel(), starts), cosines.shape) @ truth
        return best_columns(votes.toarray(), WIDTHS[-1])

    return found


RETRIEVERS: dict[str, Callable[[Sparse, Sparse], Search]] = {
    **{
        f"index, {n} labels per feature{' (default)' if n == POSTINGS else ''}": partial(
            index, postings=n
        )
        for n in (POSTINGS // 4, POSTINGS, 4 * POSTINGS)
    },
    f"{_NEIGHBOURS} nearest documents": neighbours,
}


def rows_of(case: Case, data: Path) -> Iterator[list[Cell]]:
    settings = corpora.settings(case.corpus, data) | {"test": []}
    train, test = split(case, Config.from_settings(settings).read_splits().train, 0)
    test, tokenizer = test.subset(range(_QUERIES)), Tokenizer.for_language(settings["language"])
    vectorizer, features = Subwords.fit(Batch(train.documents, tokenizer))
    queries = vectorizer.transform(Batch(test.documents, tokenizer))
    truth, wanted = (part.label_matrix(train.label_names) for part in (train, test))
    for name, build in RETRIEVERS.items():
        started = time.process_time()
        find = build(features, truth)
        built = time.process_time()
        starts = range(0, _QUERIES, _ROWS_AT_ONCE)
        found = np.vstack([find(queries[start : start + _ROWS_AT_ONCE]) for start in starts])
        each = (time.process_time() - built) / _QUERIES
        hits = look_up_pairs(wanted, found)
        recalls = (Percent(hits[:, :width].sum() / wanted.nnz) for width in WIDTHS)
        costs = Number(built - started, digits=1), Number(1000 * each, digits=2)
        yield [f"{case.corpus}, {len(train):,}", name, *recalls, *costs]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a folder with a subfolder for each corpus")
    parser.add_argument("--out", type=Path, default=Path("results"))
    arguments = parser.parse_args()
    rows = [row for case in CASES for row in rows_of(case, arguments.data)]
    recalls = (f"Recall at {width}" for width in WIDTHS)
    header = ["Documents", "Retriever", *recalls, "Seconds to build", "Milliseconds per document"]
    report = (
        f"# Retrievers\n\nBy `scripts/retrievers.py`, on {_QUERIES:,} held-out training "
        "documents. Recall at n is the percentage of their true labels that are among the first n "
        "candidates, counting only labels that occur in training. Times are CPU times on one "
        "core. The nearest documents are found with SciPy.\n\n"
    ) + render(Table(header, rows), "markdown")
    (arguments.out / "retrievers.md").write_text(report, encoding="utf-8")
    print(report)


if __name__ == "__main__":
    main()
