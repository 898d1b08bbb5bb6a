"""Predictions without their ids cannot be joined to the documents."""

import csv

import pytest

from tests.support import call, news


def write(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ids")
    rows = [(f"T-{n}", "north", text, ";".join(x)) for n, (text, x) in enumerate(news(60))]
    file = write(folder / "train.csv", ["CaseNo", "site", "text", "labels"], rows)
    call("train", file, "--id-column", "CaseNo", "--out", folder / "run", "--jobs", 1)
    return folder / "run"


@pytest.mark.parametrize(("column", "warns"), [("Case", True), ("CaseNo", False), ("site", False)])
def test_a_new_column_in_place_of_the_id_column_is_reported(run, tmp_path, column, warns):
    rows = [(f"N-{n}", text) for n, (text, _) in enumerate(news(3))]
    errors = call("predict", run, write(tmp_path / "new.csv", [column, "text"], rows)).stderr
    assert ("lacks the id column 'CaseNo'" in errors) == warns
