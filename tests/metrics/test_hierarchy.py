import pytest

from mlf.data.hierarchy import Hierarchy
from mlf.data.label_space import boolean_rows
from mlf.metrics.hierarchy import by_depth, hierarchical_metrics

# 0 and 1 are at the top; 2 and 3 lie under 0; 4 lies under both 2 and 1.
TREE = Hierarchy(boolean_rows([[], [], [0], [0], [2, 1]], 5))
TRUTH = boolean_rows([[4], [3], []], 5)  # closed: 0 1 2 4, and 0 3
PREDICTED = boolean_rows([[2], [2], [1]], 5)  # closed: 0 2, 0 2, and 1


def test_a_near_miss_earns_the_shared_ancestors():
    assert hierarchical_metrics(TRUTH, PREDICTED, TREE.ancestors) == pytest.approx(
        {"hierarchical_f1": 6 / 11, "hierarchical_precision": 3 / 5, "hierarchical_recall": 3 / 6}
    )


def test_figures_by_depth():
    rows = by_depth(TRUTH, PREDICTED, TREE.ancestors, TREE.depths)
    expected = [(1, 2, 2 / 3, 2 / 3, 2 / 3, 3), (2, 2, 0.5, 0.5, 0.5, 2), (3, 1, 0, 0, 0, 1)]
    assert rows == [pytest.approx(row) for row in expected]


def test_empty_sets_give_the_chosen_value():
    nothing = boolean_rows([[]], 5)
    assert set(hierarchical_metrics(nothing, nothing, TREE.ancestors, 1).values()) == {1}
