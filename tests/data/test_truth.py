import numpy as np
from scipy.sparse import csr_matrix

from mlf.data import Corpus, Document

CORPUS = Corpus(
    [
        Document(1, ("a",)),
        Document(2, ("a",), unknown=("c", "elsewhere")),
        Document(3, ("b",), rejected=("c",)),
        Document(4, None),
        Document(5, (), rejected=()),
        Document(6, ()),
    ]
)
KNOWN = np.array([[1, 1, 1], [1, 1, 0], [0, 1, 1], [0, 0, 0], [0, 0, 0], [1, 1, 1]], bool)


def test_each_way_to_be_unknown():
    truth, labels = CORPUS.truth("abc"), np.tile([2, 0, 1], (6, 1))
    assert (truth.are_known(labels) == KNOWN[:, [2, 0, 1]]).all()
    assert truth.are_true(labels).sum(axis=0).tolist() == [0, 2, 1]
    assert truth.unknown_by_label.tolist() == [3, 2, 3]
    assert truth.n_unknown == 8
    assert [document.id for document in CORPUS.tagged().documents] == [1, 2, 3, 6]


def test_unknown_pairs_are_dropped_and_the_others_keep_their_values():
    values = np.arange(238, 256, dtype=np.uint8).reshape(6, 3)
    assert (CORPUS.truth("abc").known_of(csr_matrix(values)).toarray() == values * KNOWN).all()
