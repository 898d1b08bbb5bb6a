"""Files to documents. One format a file in `formats`; `files` unpacks, and `tables` reads cells."""

from mlf.readers.loader import read_corpus, read_documents
from mlf.readers.options import ReadOptions
from mlf.readers.splits import Splits, read_splits

__all__ = ["ReadOptions", "Splits", "read_corpus", "read_documents", "read_splits"]
