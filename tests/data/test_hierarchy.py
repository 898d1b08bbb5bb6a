import numpy as np
import pytest
from scipy.sparse import csr_matrix

from mlf.data.codes import decimal_scheme, is_path, lineage
from mlf.data.hierarchy import Hierarchy
from mlf.data.label_space import boolean_rows


@pytest.mark.parametrize("seed", range(5))
def test_a_random_hierarchy_agrees_with_a_walk_through_it(seed):
    rng = np.random.default_rng(seed)
    order = rng.permutation(40)
    parents = (np.tril(rng.random((40, 40)), -1) > 0.92)[order][:, order]
    hierarchy = Hierarchy(csr_matrix(parents))

    def above(label):
        return {each for p in np.flatnonzero(parents[label]) for each in (p, *above(p))}

    def depth(label):
        return 1 + max(map(depth, np.flatnonzero(parents[label])), default=0)

    assert hierarchy.cycle() == []
    assert hierarchy.depths.tolist() == list(map(depth, range(40)))
    labels = csr_matrix(rng.random((20, 40)) > 0.85)
    for given, closed, specific in zip(
        labels, hierarchy.closed(labels), hierarchy.most_specific(labels), strict=True
    ):
        implied = set().union(*map(above, given.indices))
        assert closed.indices.tolist() == sorted(set(given.indices) | implied)
        assert specific.indices.tolist() == sorted(set(given.indices) - implied)


def test_a_cycle_is_given_without_the_labels_below_it():
    assert Hierarchy(boolean_rows([[1], [2, 4], [3], [1], []], 5)).cycle() == [1, 2, 3]


@pytest.mark.parametrize(
    ("scheme", "classes"),
    [
        ("path", ["Sport", "Sport > Ball games", "Sport > Ball games > Golf"]),
        ("path", ["a", "a>b"]),
        ("ipc", ["A", "A01", "A01B", "A01B 1/00", "A01B 1/02"]),
        ("ipc", ["H", "H04", "H04L", "H04L12/00"]),
        ("ipc", ["A", "A01", "A01B", "A01B001"]),
        ("ipc", ["A", "A01", "A01B", "A01B00100", "A01B00102"]),
        ("ipc", ["A", "A01", "A01B", "A01B0001000000", "A01B0001020000"]),
        ("fi", ["G", "G06", "G06F", "G06F17/00", "G06F17/30", "G06F17/30,310", "G06F17/30,310@A"]),
        ("fi", ["G", "G06", "G06F", "G06F 17/00", "G06F 17/30", "G06F 17/30 Z"]),
        ("f-term", ["5J104", "5J104AA00", "5J104AA01"]),
        ("f-term", ["5J104", "5J104 AA00"]),
        ("f-term", ["AA00", "AA01", "AA01.W"]),
        ("decimal", ["0", "00", "00.1", "00.10", "00.109"]),
        ("dewey", ["500", "530", "531", "531.1"]),
        ("dewey", ["000", "004"]),
    ],
)
def test_a_code_spells_its_ancestors_in_its_own_manner(scheme, classes):
    assert [step.typed for step in lineage(classes[-1], scheme)] == classes


def test_every_way_to_type_a_patent_class_has_one_standard_form():
    typed = ["A01B 1/02", "a01b1/02", "A01B00102", "A01B0001020000", "Ａ０１Ｂ 1/02 (2006.01)"]
    assert {lineage(code, "ipc")[-1].standard for code in typed} == {"A01B 1/02"}


def test_other_labels_have_no_ancestors():
    assert not any(map(is_path, ["a -> b", "x >= 2", "> 100", "<b>bold</b>", "oil"]))
    assert not any(lineage("wheat", scheme) for scheme in ("ipc", "fi", "f-term", "decimal"))
    assert decimal_scheme(["531.1", "500"]) == "dewey"
    assert decimal_scheme(["531.1", "53"]) == "decimal"


def test_a_tangled_hierarchy_is_walked_and_never_listed_whole():
    rng, width = np.random.default_rng(0), 40
    rows = [
        rng.integers(width, size=5 * (n >= width)) + (n // width - 1) * width for n in range(400)
    ]
    tangled, listed = (Hierarchy(boolean_rows(rows, 400)) for _ in range(2))
    labels = boolean_rows([[399, 5], [], [200]], 400)
    assert (tangled.above(labels) != labels @ listed.ancestors).nnz == 0
    assert (tangled.ancestors_of(np.array([7, 390]))[390] != listed.ancestors[390]).nnz == 0
    tree = tangled.untangled()
    assert "ancestors" not in vars(tangled)
    assert (tree.is_tangled, tree.depths.tolist()) == (False, tangled.depths.tolist())
    assert (tree.parents > tangled.parents).nnz == 0
