"""scikit-learn estimators: the default method on texts, and three methods on a matrix."""

from mlf.estimators.classifiers import (
    CombinationClassifier,
    DensityRatioClassifier,
    StackClassifier,
)
from mlf.estimators.text import TextClassifier

__all__ = ["CombinationClassifier", "DensityRatioClassifier", "StackClassifier", "TextClassifier"]
