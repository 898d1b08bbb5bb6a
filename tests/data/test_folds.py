import numpy as np
import pytest
from scipy.sparse import csr_matrix

from mlf.data import assign_folds
from mlf.errors import DataError


def test_each_label_is_spread_more_evenly_than_by_chance():
    rng = np.random.default_rng(0)
    labels = rng.random((2000, 40)) < np.geomspace(0.003, 0.3, 40)
    folds = assign_folds(csr_matrix(labels), np.arange(2000), 5, seed=0)

    def spread(folds):
        return np.ptp([labels[folds == fold].sum(axis=0) for fold in range(5)], axis=0)

    assert np.bincount(folds).tolist() == [400] * 5
    assert spread(folds).mean() < spread(rng.permutation(folds)).mean() / 4
    assert spread(folds)[:10].max() <= 2


def test_the_seed_alone_decides():
    labels, groups = csr_matrix(np.eye(3, dtype=bool)[np.arange(60) % 3]), np.arange(60)
    first, again, other = (assign_folds(labels, groups, 3, seed).tolist() for seed in (1, 1, 2))
    assert first == again != other


def test_groups_stay_whole_and_no_fold_is_empty():
    rng = np.random.default_rng(0)
    for seed in range(200):
        n_folds = rng.integers(2, 6)
        sizes = rng.choice([1, 1, 2, 30], rng.integers(n_folds, 9))
        groups = rng.permutation(np.repeat(7 * np.arange(len(sizes)), sizes))
        labels = csr_matrix(rng.random((len(groups), rng.integers(0, 4))) < rng.random())
        folds = assign_folds(labels, groups, n_folds, seed)
        assert set(folds) == set(range(n_folds))
        assert len(set(zip(groups, folds, strict=True))) == len(sizes)


def test_fewer_groups_than_folds_is_an_error():
    with pytest.raises(DataError, match="2 distinct document"):
        assign_folds(csr_matrix(np.ones((4, 1))), np.array([0, 0, 1, 1]), 3, seed=0)
