"""Runs that an earlier mlf saved still open, and predict what they did then."""

import json
import re

import pytest

from mlf.parts import Part
from tests.saved_runs.make import HERE, RUNS, documents_of
from tests.support import call


@pytest.mark.parametrize("name", RUNS)
def test_it_predicts_as_it_did_and_can_be_reported(name, tmp_path):
    expected = (HERE / name / "expected.jsonl").read_text(encoding="utf-8").splitlines()
    printed = call("predict", HERE / name, documents_of(name)).stdout.splitlines()
    assert any(json.loads(line)["labels"] for line in expected)
    for old, new in zip(map(json.loads, expected), map(json.loads, printed), strict=True):
        assert new["scores"] == pytest.approx(old["scores"], abs=1e-4)
    call("report", HERE / name, "--out", tmp_path / "report.html")


def test_every_kind_of_part_is_in_one_of_them():
    manifests = "".join(path.read_text() for path in HERE.glob("*/*/model.json"))
    ours = {kind for kind, part in Part._kinds.items() if part.__module__.startswith("mlf.")}
    # An encoder needs its download, and an evaluation is in a file of its own.
    assert ours - set(re.findall(r'"kind": "(.*?)"', manifests)) <= {"encoder", "evaluation"}
