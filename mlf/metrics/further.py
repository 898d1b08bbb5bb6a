"""The metrics beyond the nine, by the names that `--metric` takes."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from mlf.arrays import Bools, Floats, Ints, Sparse
from mlf.errors import ConfigError, suggestion
from mlf.metrics.calibration import reliability
from mlf.metrics.hierarchy import HIERARCHICAL, hierarchical_metrics
from mlf.metrics.labels import frequency_bands
from mlf.metrics.nine import NINE, Tally
from mlf.metrics.ranking import Ranking

MOST_RANKS = 1000

_RANKED = {"precision": "P", "recall": "R", "ndcg": "nDCG"}
_PLAIN = {
    "hamming_loss": "Hamming loss",
    "subset_accuracy": "Subset accuracy",
    "jaccard": "Jaccard",
    "calibration_error": "Calibration error",
    "hierarchical_f1": "Hierarchical F1",
}
_COMPANIONS = {key: key.replace("_", " ").capitalize() for key in HIERARCHICAL[1:]}
_ALIASES = {
    "p": "precision",
    "r": "recall",
    "hamming": "hamming_loss",
    "ece": "calibration_error",
    "exact_match": "subset_accuracy",
    **dict.fromkeys(_COMPANIONS, "hierarchical_f1"),
}
_BAND = "macro_f1_band_"
NAMES = ("precision@K", "recall@K", "ndcg@K", *_PLAIN, "f@ALPHA", "bands")


class Metric(NamedTuple):
    """A kind of metric, with its k or α if it takes one."""

    kind: str
    at: float | None = None

    @property
    def key(self) -> str:
        return self.kind if self.at is None else f"{self.kind}@{self.at:g}"

    @property
    def ranks(self) -> int:
        """How many of a document's best labels it reads."""
        return int(self.at or 0) if self.kind in _RANKED else 0


def parse_metrics(texts: Iterable[str]) -> tuple[Metric, ...]:
    """Each text is a name, or names with commas between. The nine are always there."""
    names = (name.strip() for text in texts for name in text.split(","))
    metrics = (_parsed(name) for name in names if name)
    return tuple(dict.fromkeys(metric for metric in metrics if metric.key not in NINE))


def further_metrics(
    metrics: Sequence[Metric],
    truth: Sparse,
    predicted: Sparse,
    *,
    ranking: Ranking | None = None,
    probabilities: Floats | None = None,
    counts: Ints | None = None,
    zero_division: float = 0,
    unknown_pairs: int = 0,
    averaged: Bools | None = None,
    ancestors: Sparse | None = None,
) -> dict[str, float]:
    """Leave out what cannot be worked out from the arguments. Bands give a figure each.

    `probabilities` (M, C) go with `ranking`, and `counts` (K,) are the labels' training documents.
    Means over labels, and `unknown_pairs`, are of those in `averaged` (K,), or else of all.
    """
    by_label, by_document = (Tally.of(truth, predicted, axis=axis) for axis in (0, 1))
    averaged = np.ones(truth.shape[1], bool) if averaged is None else averaged
    errors = by_document.true + by_document.predicted - 2 * by_document.hits
    figures: dict[str, float] = {}
    for metric in metrics:
        match metric:
            case ("hamming_loss", _):
                n_known = truth.shape[0] * averaged.sum() - unknown_pairs
                n_known += by_label.predicted[~averaged].sum()
                figures[metric.key] = float(errors.sum() / max(1, n_known))
            case ("subset_accuracy", _):
                figures[metric.key] = float(np.mean(errors == 0))
            case ("jaccard", _):
                figures[metric.key] = float(by_document.jaccard(zero_division).mean())
            case ("f", float(alpha)):
                values = by_label.among(averaged).f_alpha(alpha, zero_division)
                figures[metric.key] = float(values.mean() if values.size else zero_division)
            case ("bands", _) if counts is not None:
                bands = frequency_bands(
                    truth[:, averaged], predicted[:, averaged], counts[averaged], zero_division
                )
                figures |= {_BAND + band.name: band.macro_f1 for band in bands}
            case ("hierarchical_f1", _) if ancestors is not None:
                figures |= hierarchical_metrics(truth, predicted, ancestors, zero_division)
            case ("precision", _) if ranking is not None:
                figures[metric.key] = ranking.precision(metric.ranks)
            case ("recall", _) if ranking is not None:
                figures[metric.key] = ranking.recall(metric.ranks, zero_division)
            case ("ndcg", _) if ranking is not None:
                figures[metric.key] = ranking.ndcg(metric.ranks, zero_division)
            case ("calibration_error", _) if ranking is not None and probabilities is not None:
                if (bins := reliability(probabilities, ranking.hits)).sizes.size:
                    figures[metric.key] = bins.error
    return figures


def heading(key: str) -> str:
    """Return the name of a key of `further_metrics` as papers print it."""
    kind, _, at = key.partition("@")
    if kind in _RANKED:
        return f"{_RANKED[kind]}@{at}"
    if kind == "f":
        return f"Macro F({at})"
    return (_PLAIN | _COMPANIONS).get(key) or f"Macro F1 ({key.removeprefix(_BAND)} documents)"


def _parsed(name: str) -> Metric:
    spelt = re.sub(r"[\s_-]+", "_", name.casefold())
    kind, has_number, number = spelt.partition("@")
    kind = _ALIASES.get(kind, kind)
    if kind in _RANKED:
        if not re.fullmatch("[0-9]{1,4}", number) or not 1 <= int(number) <= MOST_RANKS:
            raise ConfigError(f"{name!r} needs a rank from 1 to {MOST_RANKS}, as in {kind}@5")
        return Metric(kind, int(number))
    if kind == "f":
        if not re.fullmatch(r"[0-9]*\.?[0-9]+", number) or float(number) > 1:
            raise ConfigError(f"{name!r} needs an alpha from 0 to 1, as in f@0.3")
        return Metric(kind, float(number))
    if has_number or kind not in (*_PLAIN, "bands", *NINE):
        hint = suggestion(name, NAMES) or f"; the further metrics are {', '.join(NAMES)}"
        raise ConfigError(f"there is no metric {name!r}{hint}")
    return Metric(kind)
