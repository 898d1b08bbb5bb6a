"""One scoring code for every tool. It shares nothing with mlf's."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import chain
from math import log2
from statistics import fmean, harmonic_mean

TOP_K = 20

# For each document its labels, and in a ranking the best first.
Labels = Sequence[Sequence[str]]


def f1_figures(truth: Labels, predicted: Labels, trained: Collection[str]) -> dict[str, float]:
    """Macro F1 is over the labels of training, of the truth and of the predictions."""
    pairs = [(set(true), set(given)) for true, given in zip(truth, predicted, strict=True)]
    hits = Counter(label for true, given in pairs for label in true & given)
    sizes = Counter(label for true, given in pairs for label in (*true, *given))
    return {
        "micro": _f1(hits.total(), sizes.total()),
        "macro": fmean(_f1(hits[label], sizes[label]) for label in {*trained, *sizes}),
        "labeling": fmean(_f1(len(true & given), len(true) + len(given)) for true, given in pairs),
    }


def task_figures(truth: Labels, predicted: Labels, trained: Collection[str]) -> dict[str, float]:
    """Add the F1s of two shared tasks, which count differently.

    LexGLUE gives a document without labels the label "none". ValueEval takes the harmonic mean of
    macro precision and macro recall, over the labels that the test split has.
    """
    with_none = ([labels or [""] for labels in split] for split in (truth, predicted))
    lexglue = f1_figures(*with_none, trained)
    pairs = zip(truth, predicted, strict=True)
    hits = Counter(label for true, given in pairs for label in set(true) & set(given))
    n_true, n_given = (Counter(chain.from_iterable(split)) for split in (truth, predicted))
    precision = fmean(hits[label] / max(1, n_given[label]) for label in n_true)
    recall = fmean(hits[label] / n_true[label] for label in n_true)
    return f1_figures(truth, predicted, trained) | {
        "lexglue_micro": lexglue["micro"],
        "lexglue_macro": lexglue["macro"],
        "valueeval": harmonic_mean((precision, recall)),
    }


def ranking_figures(truth: Labels, ranked: Labels) -> dict[str, float]:
    """Means over documents, as Annif's. A true label that no tool could know counts as missed."""
    return {
        "f1@5": f1_figures(truth, [labels[:5] for labels in ranked], ())["labeling"],
        "ndcg@5": ndcg(truth, ranked, 5),
        "ndcg@20": ndcg(truth, ranked, TOP_K),
    }


def ndcg(truth: Labels, ranked: Labels, k: int) -> float:
    """The mean of Σ hit(rank) / log₂(rank + 1) over the first k, divided by its best value."""
    gains = [1 / log2(rank + 1) for rank in range(1, k + 1)]
    return fmean(
        sum(gain for gain, label in zip(gains, given, strict=False) if label in true)
        / sum(gains[: len(true)])
        if true
        else 1
        for true, given in zip(truth, ranked, strict=True)
    )


def recall_of(wanted: Collection[str], truth: Labels, ranked: Labels) -> float:
    """The share of the true occurrences of `wanted` that are in their document's ranking."""
    pairs = zip(truth, ranked, strict=True)
    return fmean(label in given for true, given in pairs for label in true if label in wanted)


def _f1(hits: int, true_and_predicted: int) -> float:
    return 2 * hits / true_and_predicted if hits else 0.0
