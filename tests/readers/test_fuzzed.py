"""What scripts/fuzz.py found. Where that was a slow path, its test would run for minutes."""

import pytest

from mlf.data.label_space import LabelSpace
from mlf.errors import DataError
from mlf.readers import ReadOptions
from mlf.readers.scores import read_scores


@pytest.mark.parametrize(
    "line", ["}" * 300_000, "a:" + "1" * 300_000 + "x"], ids=["marks", "digits"]
)
def test_a_long_line_that_is_no_pair_of_label_and_score(save, line):
    with pytest.raises(DataError, match="a:2: is not a line of label:score pairs"):
        read_scores(save("a", f"oil:0.9\n{line}\n"), None, ReadOptions(), LabelSpace(("oil",)))


def test_a_very_wide_header_of_scores(save):
    path = save("a.csv", "id," + "oil," * 100_000 + "gas\n")
    with pytest.raises(DataError, match="has the column 'oil' twice"):
        read_scores(path, None, ReadOptions(), LabelSpace(("oil",)))
