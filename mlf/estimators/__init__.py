"""The stack, the combination and the density-ratio method as scikit-learn estimators."""

from mlf.estimators.classifiers import (
    CombinationClassifier,
    DensityRatioClassifier,
    StackClassifier,
)

__all__ = ["CombinationClassifier", "DensityRatioClassifier", "StackClassifier"]
