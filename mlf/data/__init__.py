"""Documents, their labels and their folds, as values. Nothing here reads a file or learns.

`truth` and `label_space` load SciPy, so they are imported from their own modules.
"""

from mlf.data.corpus import Corpus
from mlf.data.document import Document, FeatureRow
from mlf.data.folds import assign_folds
from mlf.data.statistics import corpus_statistics

__all__ = ["Corpus", "Document", "FeatureRow", "assign_folds", "corpus_statistics"]
