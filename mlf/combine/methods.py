"""Every method that is built on base learners, by the name that `--method` uses."""

from mlf.combine.base import Combination
from mlf.combine.mc import Mc
from mlf.combine.stack import Stack
from mlf.combine.tfidf_svm import TfidfSvm
from mlf.combine.thresholded import Thresholded

COMBINATIONS: dict[str, type[Combination]] = {
    combination.name: combination for combination in (Stack, Mc, Thresholded, TfidfSvm)
}
