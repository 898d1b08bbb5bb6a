"""Metrics. They take the truth and the predictions as boolean sparse matrices (M, K)."""

from mlf.metrics.by_name import Metric, further_metrics, parse_metrics
from mlf.metrics.calibration import Reliability, reliability
from mlf.metrics.labels import LabelMetrics, per_label
from mlf.metrics.nine import AVERAGES, F1_KEYS, NINE, Tally, nine_metrics, target_score
from mlf.metrics.ranking import Ranking, pooled_average_precision, ranked_hits
from mlf.metrics.resampling import Interval, bootstrap_intervals, holm, paired_test

__all__ = [
    "AVERAGES",
    "F1_KEYS",
    "NINE",
    "Interval",
    "LabelMetrics",
    "Metric",
    "Ranking",
    "Reliability",
    "Tally",
    "bootstrap_intervals",
    "further_metrics",
    "holm",
    "nine_metrics",
    "paired_test",
    "parse_metrics",
    "per_label",
    "pooled_average_precision",
    "ranked_hits",
    "reliability",
    "target_score",
]
