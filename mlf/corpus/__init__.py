"""Files to documents: an id, a label set, and text, word counts or numeric features."""

from mlf.corpus.corpus import Corpus
from mlf.corpus.document import Document, FeatureRow
from mlf.corpus.folds import assign_folds
from mlf.corpus.options import ReadOptions
from mlf.corpus.read import read_corpus, read_documents
from mlf.corpus.splits import Splits, read_splits
from mlf.corpus.statistics import corpus_statistics

__all__ = [
    "Corpus",
    "Document",
    "FeatureRow",
    "ReadOptions",
    "Splits",
    "assign_folds",
    "corpus_statistics",
    "read_corpus",
    "read_documents",
    "read_splits",
]
