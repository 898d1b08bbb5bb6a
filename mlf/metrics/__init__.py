"""Truth and predictions, as boolean (M, K) sparse matrices, to figures."""

from mlf.metrics.nine import AVERAGES, NINE, Tally, nine_metrics, target_score

__all__ = ["AVERAGES", "NINE", "Tally", "nine_metrics", "target_score"]
