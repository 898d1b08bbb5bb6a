"""Change over time: whether the latest training documents are harder than the rest.

Out-of-fold scores mix all times, so they are too high if the documents keep changing. If a cheap
test suggests that, a second model is trained on the earlier documents and scored on the latest.
"""

import logging
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mlf.arrays import Bools, Floats, Ints, Sparse, look_up_pairs
from mlf.data import Corpus
from mlf.data.duplicates import COMMON_IDF, shared_words
from mlf.data.held_out import HeldOut
from mlf.data.timestamps import timestamps
from mlf.ensemble.closure import conformed
from mlf.errors import DataError
from mlf.metrics.nine import Tally, f1_with_error
from mlf.parallel import Executor
from mlf.training.config.config import Config
from mlf.training.cross_validation import CrossValidation
from mlf.training.dev import score_held_out
from mlf.training.evaluation.evaluation import Evaluation
from mlf.training.fitting import fit
from mlf.training.partition import Partition
from mlf.training.recipe import Recipe
from mlf.training.training_set import prepare

log = logging.getLogger(__name__)

FILE_ORDER, DATE_COLUMN = "file order", "date"

_MIN_DOCUMENTS = 500
# The latest documents are a twentieth of all, within these limits, and at most a fifth.
_MIN_LATEST, _MAX_LATEST = 300, 2000
# The fall in micro F1 that matters, and the standard errors by which it must exceed chance.
_MIN_FALL, _STANDARD_ERRORS = 0.02, 3
# The fall in the accuracy of a nearest-neighbour vote that justifies a second fit.
_MIN_VOTE_FALL = 0.04
_SAMPLE = 5000


class Forward(NamedTuple):
    """The latest training documents, scored by a model that was trained on the earlier ones."""

    latest: Corpus
    # What they are the latest by: `FILE_ORDER` or `DATE_COLUMN`.
    order: str
    evaluation: Evaluation
    scores: HeldOut

    def describe(self, out_of_fold: Evaluation) -> dict[str, Any]:
        return {
            "order": self.order,
            "documents": len(self.latest),
            "micro_f1": self.evaluation.metrics["micro_f1"],
            "out_of_fold_micro_f1": out_of_fold.metrics["micro_f1"],
        }


def estimate_forward(
    splits: Partition, out_of_fold: Evaluation, recipe: Recipe, config: Config, executor: Executor
) -> Forward | None:
    """Return the forward estimate, or None if the out-of-fold one is as good."""
    corpus, seed = splits.train, config.run.seed
    if not (harder := _harder_latest(corpus, out_of_fold)):
        return None
    is_latest, order = harder
    earlier, latest = (corpus.subset(np.flatnonzero(mask)) for mask in (~is_latest, is_latest))
    if not (earlier.label_names and latest.label_names):
        return None
    log.info(
        "The latest %d documents differ from the rest; training a second model without them, to "
        "measure the effect",
        len(latest),
    )
    splits, features = splits._replace(train=earlier), config.features
    if features.effort == "max":
        # Fine-tuning again would double the time, and most out-of-fold scores lack its benefit too.
        features = replace(features, effort="high")
    data = prepare(splits, [recipe], features, executor, n_folds=config.run.folds, seed=seed)
    pipeline = fit(recipe, CrossValidation(data, executor, seed), free_matrices=True).pipeline
    decisions, scores = score_held_out(pipeline, latest, executor)
    decisions = conformed(decisions.trimmed(), splits.labels)
    evaluation = Evaluation.of(decisions, splits.labels, latest, "forward")
    fall = out_of_fold.metrics["micro_f1"] - evaluation.metrics["micro_f1"]
    return Forward(latest, order, evaluation, scores) if fall > _MIN_FALL else None


def _harder_latest(corpus: Corpus, out_of_fold: Evaluation) -> tuple[Bools, str] | None:
    """Return a mask (M,) of the latest documents, and their order, if they seem harder."""
    size, groups = len(corpus), corpus.groups()
    if size < _MIN_DOCUMENTS or corpus.documents[0].text is None:
        return None
    order, name = _time_order(corpus)
    if name == FILE_ORDER and _is_sorted_by_label(out_of_fold.truth):
        return None
    # Near-duplicates go with their first appearance.
    _, first_seen = np.unique(groups[order], return_index=True)
    times = first_seen[groups]
    n_latest = min(np.clip(size // 20, _MIN_LATEST, _MAX_LATEST), size // 5)
    latest, last_fifth = (times > np.sort(times)[-n - 1] for n in (n_latest, size // 5))
    if latest.sum() < n_latest / 2:
        return None
    is_harder = _scores_lower(out_of_fold, latest) or _scores_lower(out_of_fold, last_fifth)
    if is_harder or _need_recent_examples(corpus, out_of_fold.truth, last_fifth):
        return latest, name
    return None


def _time_order(corpus: Corpus) -> tuple[Ints, str]:
    """Return the rows from the earliest to the latest. Those without a date come first."""
    dated = [row for row, document in enumerate(corpus.documents) if document.date]
    if len(dated) > len(corpus) / 2:
        with suppress(DataError):  # The user did not ask for this column, so it need not be valid.
            times = np.full(len(corpus), -np.inf)
            times[dated] = timestamps([(corpus.documents[row].date, "") for row in dated], "")
            if len(np.unique(times)) > 1:
                return np.argsort(times, kind="stable"), DATE_COLUMN
    return np.arange(len(corpus)), FILE_ORDER


def _is_sorted_by_label(truth: Sparse) -> bool:
    """Whether neighbours' labels are nearer to those of a sorted file than of a shuffled one."""
    sample = truth[:: 1 + truth.shape[0] // _SAMPLE]
    label_sets = sample.tolil().rows.tolist()
    rows = np.arange(len(label_sets))

    def similarity(order: Ints) -> float:
        return float(Tally.of(sample[order[:-1]], sample[order[1:]], axis=1).jaccard(1).mean())

    if_sorted = similarity(np.array(sorted(rows, key=label_sets.__getitem__)))
    if_shuffled = similarity(np.random.default_rng(0).permutation(rows))
    return similarity(rows) > if_shuffled + (if_sorted - if_shuffled) / 3


def _scores_lower(evaluation: Evaluation, rows: Bools) -> bool:
    """Whether the documents at `rows` have a lower micro F1 than the others."""
    tally = Tally.of(evaluation.truth, evaluation.predicted, axis=1)
    hits, sizes = 2 * tally.hits, tally.true + tally.predicted
    latest, latest_error = f1_with_error(hits[rows], sizes[rows])
    earlier, earlier_error = f1_with_error(hits[~rows], sizes[~rows])
    return earlier - latest > max(
        _MIN_FALL, _STANDARD_ERRORS * np.hypot(latest_error, earlier_error)
    )


def _need_recent_examples(corpus: Corpus, truth: Sparse, is_late: Bools) -> bool:
    """Whether late documents are labelled worse from earlier ones than from as many of any time.

    The classifier needs no fit: each other document votes for its labels, with its similarity to
    the fourth power. Its best label is right or wrong.
    """
    rng = np.random.default_rng(0)
    rows = rng.permutation(np.unique(corpus.groups(), return_index=True)[1])[:_SAMPLE]
    words, idf, _ = shared_words([corpus.documents[row].text or "" for row in rows])
    # Common words are left out, which keeps the product sparse.
    vectors = words.multiply(idf.astype(np.float32)).tocsc()[:, idf > COMMON_IDF].tocsr()
    truth, is_late = truth[rows], is_late[rows]
    late = np.flatnonzero(is_late)
    if not (truth.nnz and len(late)):
        return False
    lengths = np.sqrt(words @ idf**2, dtype=np.float32).clip(min=1)
    weights = np.square(np.square((vectors @ vectors[late].T).toarray() / lengths[:, None]))
    weights[late, np.arange(len(late))] = 0
    labels = np.unique(truth.indices)

    def hits(is_excluded: Bools) -> Floats:
        votes = truth[:, labels].multiply(~is_excluded[:, None]).T.tocsr() @ weights
        return look_up_pairs(truth[late], labels[votes.argmax(axis=0)][:, None]).astype(float)

    falls = hits(rng.permutation(is_late)) - hits(is_late)
    return falls.mean() > max(_MIN_VOTE_FALL, _STANDARD_ERRORS * falls.std() / len(late) ** 0.5)
