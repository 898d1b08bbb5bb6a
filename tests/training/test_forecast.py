import logging

from scipy.sparse import eye

from mlf.data.truth import Truth
from mlf.training.forecast import announce_cost, expected_cost


def truth(size, n_labels):
    return Truth.complete(eye(size, n_labels, dtype=bool, format="csr"))


def test_only_long_work_is_announced(caplog):
    with caplog.at_level(logging.INFO, "mlf"):
        announce_cost(eye(1000, format="csr"), truth(1000, 10), False, 2)
        assert not caplog.text
        announce_cost(eye(10**6, format="csr"), truth(10**6, 10), True, 2)
    assert "minutes on 2 core(s)" in caplog.text
    assert "GB of memory" in caplog.text


def test_labels_cost_time_only_without_the_index():
    few, many = truth(1000, 1000), truth(1000, 100_000)
    assert expected_cost(10**6, few, True, 1) == expected_cost(10**6, many, True, 1)
    assert expected_cost(10**6, many, False, 1)[0] > 50 * expected_cost(10**6, few, False, 1)[0]
