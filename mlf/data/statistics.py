"""The figures that describe a corpus, and the counts of what will hurt."""

from collections import Counter
from dataclasses import dataclass
from itertools import chain

import numpy as np

from mlf.data.corpus import Corpus
from mlf.data.document import Document


@dataclass(frozen=True, kw_only=True)
class Statistics:
    """Over the training and test documents together, unless the name says otherwise."""

    documents: int
    train_documents: int
    test_documents: int
    labels: int
    mean_labels: float
    max_labels: int
    label_sets: int
    documents_per_label_set: float
    documents_without_labels: int
    empty_documents: int
    # Documents with the content or id of an earlier one on their own side.
    repeated_documents: int
    # Test documents with the content of a training document.
    documents_in_both_splits: int
    labels_only_in_test: tuple[str, ...]
    # The commonest label first.
    label_counts: dict[str, int]


def corpus_statistics(train: Corpus, test: Corpus | None = None) -> Statistics:
    """Describe a corpus of at least one document."""
    test = test or Corpus([])
    documents = [*train.documents, *test.documents]
    label_sets = [frozenset(document.labels or ()) for document in documents]
    counts = Counter(chain.from_iterable(label_sets))
    distinct = len(set(label_sets))
    return Statistics(
        documents=len(documents),
        train_documents=len(train),
        test_documents=len(test),
        labels=len(counts),
        mean_labels=counts.total() / len(documents),
        max_labels=max(map(len, label_sets)),
        label_sets=distinct,
        documents_per_label_set=len(documents) / distinct,
        documents_without_labels=label_sets.count(frozenset()),
        empty_documents=sum(map(_is_empty, documents)),
        repeated_documents=sum(len(side) - len(np.unique(side.groups())) for side in (train, test)),
        documents_in_both_splits=test.count_among(train.fingerprints()),
        labels_only_in_test=tuple(sorted(set(test.label_names) - set(train.label_names))),
        label_counts=dict(sorted(counts.items(), key=lambda item: (-item[1], item[0]))),
    )


def _is_empty(document: Document) -> bool:
    if document.features is not None:
        return len(document.features.columns) == 0
    return not (document.counts or (document.text or "").strip())
