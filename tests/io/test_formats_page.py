"""The examples in docs/reference/file-formats.md are read as the page says."""

import re
from pathlib import Path

import pytest

from tests.io.writers import known
from tests.support import call

PAGE = (Path(__file__).parents[2] / "docs/reference/file-formats.md").read_text("utf-8")
FILES = dict(re.findall(r"```(?:csv|json) (\S+)\n(.*?)```", PAGE, re.S))


@pytest.mark.parametrize(
    "name", ["tickets.csv", "wide.csv", "series.csv", "long.csv", "tickets.jsonl"]
)
def test_every_layout_gives_the_same_labels(read, name):
    labels = {str(d.id): set(d.labels) for d in read(name, FILES[name])}
    assert labels == {"1": {"billing"}, "2": {"login", "billing"}, "3": {"bug"}}


def test_the_partly_labelled_table(read):
    assert known(read("partial.csv", FILES["partial.csv"])) == [
        (("billing",), (), None),
        (("billing",), ("login",), None),
        (None, (), None),
    ]


def test_stats_prints_what_the_page_shows(save):
    shown = re.findall(r"```text\n(.*?)```", PAGE, re.S)[0]
    assert call("stats", save("tickets.csv", FILES["tickets.csv"])).stdout.startswith(shown)
