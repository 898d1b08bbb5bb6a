from dataclasses import replace

import numpy as np

from mlf.data import Corpus, Document, FeatureRow, corpus_statistics

DOCUMENTS = [
    Document("a", ("oil", "gas"), "Oil is up"),
    Document("b", (), "Calm"),
    Document("c", ("oil",), "oil  is up\n"),
    Document("b", ("tin",), "OIL IS UP!"),
    Document(5, ("gas", "oil"), " "),
]


def test_the_label_matrix_follows_the_names_given():
    corpus = Corpus(DOCUMENTS)
    assert corpus.label_names == ("gas", "oil", "tin")
    matrix = corpus.subset([1, 0, 3]).label_matrix(["oil", "rye", "gas"])
    assert matrix.dtype == bool
    assert matrix.toarray().tolist() == [[0, 0, 0], [1, 0, 1], [0, 0, 0]]


def test_groups_join_texts_and_ids_transitively():
    assert Corpus(DOCUMENTS).groups().tolist() == [0, 0, 0, 0, 1]
    assert Corpus(DOCUMENTS[:3]).groups().tolist() == [0, 1, 0]
    positions = [Document(1, (), "a", numbered=True), Document(1, (), "b")]
    assert Corpus(positions).groups().tolist() == [0, 1]


def test_counts_and_features_are_grouped_by_value():
    counts = [{"a": 1, "b": 2}, {"b": 2, "a": 1}, {"a": 2, "b": 1}]
    rows = [FeatureRow([1], [2.0]), FeatureRow(np.array([1]), [2]), FeatureRow([2], [2.0])]
    for field, values in ("counts", counts), ("features", rows):
        corpus = Corpus(Document(n, **{field: value}) for n, value in enumerate(values))
        assert corpus.groups().tolist() == [0, 0, 1]


def test_fingerprints_stay_the_same_between_releases():
    # Saved runs hold them. This is BLAKE2b-64 of "oilisup".
    assert Corpus(DOCUMENTS).fingerprints()[0].tobytes().hex() == "391253ac1f5dc992"


def test_the_digest_sees_ids_content_labels_and_order():
    first, *rest = DOCUMENTS
    changes = [{}, {"id": "z"}, {"text": "Oil is UP"}, {"labels": ("oil",)}]
    digests = [Corpus([replace(first, **change), *rest]).digest for change in changes]
    assert len({*digests, Corpus([*rest, first]).digest}) == 5
    assert Corpus([replace(first, origin="elsewhere"), *rest]).digest == digests[0]


def test_statistics():
    found = corpus_statistics(Corpus(DOCUMENTS[:3]), Corpus(DOCUMENTS[3:]))
    assert vars(found) == {
        "partly_known_documents": 0,
        "unknown_counts": {},
        "unknown_documents": 0,
        "unknown_pairs": 0,
        "documents": 5,
        "train_documents": 3,
        "test_documents": 2,
        "labels": 3,
        "mean_labels": 1.2,
        "max_labels": 2,
        "label_sets": 4,
        "documents_per_label_set": 1.25,
        "documents_without_labels": 1,
        "empty_documents": 1,
        "repeated_documents": 1,
        "documents_in_both_splits": 1,
        "labels_only_in_test": ("tin",),
        "label_counts": {"oil": 3, "gas": 2, "tin": 1},
    }
