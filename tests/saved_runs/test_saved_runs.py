"""Runs that an earlier mlf saved still open, and predict what they did then."""

import json
import re

import pytest

from mlf.data.parts import Part
from tests.saved_runs.make import HERE, RUNS, documents_of, flags_of
from tests.support import call, call_json


@pytest.mark.parametrize("name", RUNS)
def test_it_predicts_as_it_did_and_can_be_reported(name, tmp_path):
    has_encoder = "effort" in RUNS[name]
    if has_encoder:
        pytest.importorskip("onnx")
    flags = flags_of(name)
    expected = (HERE / name / "expected.jsonl").read_text(encoding="utf-8").splitlines()
    printed = call("predict", HERE / name, documents_of(name), *flags).stdout.splitlines()
    assert any(json.loads(line)["labels"] for line in expected)
    for old, new in zip(map(json.loads, expected), map(json.loads, printed), strict=True):
        assert new["scores"] == pytest.approx(old["scores"], abs=1e-2 if has_encoder else 1e-4)
    call("report", HERE / name, "--out", tmp_path / "report.html")
    assert call_json("eval", HERE / name)["micro_f1"] > 0
    assert call_json("explain", HERE / name)["labels"]
    explained = call_json("explain", HERE / name, "--data", documents_of(name), "--id", 1, *flags)
    given = [each["label"] for each in explained["labels"] if each["decision"] == "predicted"]
    assert given == json.loads(expected[0])["labels"]


@pytest.mark.parametrize("name", ["stack-index", "stack-outside", "stack-high", "stack-max"])
def test_its_held_out_table_still_serves_an_audit_and_a_promise(name):
    if "effort" in RUNS[name]:
        pytest.importorskip("onnx")
    assert len(call("audit", HERE / name, "--count", 3).stdout.splitlines()) == 3
    flags = *flags_of(name), "--precision", 0.5
    printed = call("predict", HERE / name, documents_of(name), *flags).stdout.splitlines()
    assert all("review" in json.loads(line) for line in printed)


def test_it_promises_and_audits_as_it_did(tmp_path):
    def records(path, *keys):
        lines = path.read_text(encoding="utf-8").splitlines()
        return [[json.loads(line)[key] for key in keys] for line in lines]

    run, promised, audited = HERE / "stack-promise", tmp_path / "p.jsonl", tmp_path / "a.jsonl"
    call("predict", run, documents_of(run.name), "--precision", 0.9, "--out", promised)
    call("audit", run, "--count", 5, "--out", audited)
    assert records(promised, "labels") == records(run / "promised.jsonl", "labels")
    keys = "id", "label", "problem", "score"
    assert records(audited, *keys) == records(run / "audited.jsonl", *keys)


def test_a_command_that_needs_the_held_out_table_says_so_of_an_older_run():
    assert "older release" in call("eval", HERE / "stack", "--target", "macro", status=2).stderr


def test_every_kind_of_part_is_in_one_of_them():
    manifests = "".join(path.read_text() for path in HERE.glob("*/*/model.json"))
    ours = {kind for kind, part in Part._kinds.items() if part.__module__.startswith("mlf.")}
    # These are in files of their own.
    assert ours - set(re.findall(r'"kind": "(.*?)"', manifests)) <= {
        "evaluation",
        "held-out",
        "score-table",
        "truth",
    }
