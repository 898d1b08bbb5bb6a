"""A promise is checked on each batch, and `drift` raises no false alarm."""

import json

import numpy as np
import pytest

import mlf
from mlf.model.familiarity import downward_shift
from tests.support import call, call_json, tickets, write_jsonl

TRAIN, FRESH = tickets(1500), tickets(600, seed=1)


def foreign(pairs):
    """One typical word stays, so that the model is sure of a label. The label is wrong."""
    letters = str.maketrans("aeioubdgk", "yäöwxzfhj")
    return [(f"{text[:13]} {text.translate(letters) * 2}", ["other"]) for text, _ in pairs]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checks") / "run"
    mlf.save(mlf.train(TRAIN, jobs=1), folder)
    return folder


def accepted(run, pairs):
    predictions = mlf.load(run).predict([text for text, _ in pairs], precision=0.7)
    return [prediction.labels for prediction in predictions]


def test_usual_documents_pass_in_silence(run, caplog):
    assert sum(map(len, accepted(run, FRESH))) > 400
    assert not [record for record in caplog.records if record.levelname == "WARNING"]


@pytest.mark.parametrize("size", [1, 200])
def test_another_language_gets_a_warning_and_nothing_accepted(run, size, tmp_path, caplog):
    pairs = foreign(FRESH[:size])
    assert mlf.load(run).predict([text for text, _ in pairs])[0].labels
    assert caplog.text.count("another language") == 1
    assert not any(accepted(run, pairs))
    result = call("predict", run, write_jsonl(tmp_path / "new.jsonl", pairs))
    assert result.stderr.count("another language, starting with the id") == 1


def test_a_batch_that_has_drifted_is_held_to_more_alike_everywhere(run, tmp_path):
    pairs = FRESH[:200] + foreign(FRESH[200:300])
    labels = accepted(run, pairs)
    assert sum(map(len, labels)) < 0.9 * sum(map(len, accepted(run, FRESH[:200])))

    file = write_jsonl(tmp_path / "new.jsonl", pairs)
    result = call("predict", run, file, "--precision", 0.7)
    assert [json.loads(line)["labels"] for line in result.stdout.splitlines()] == labels
    assert "differs from those" in result.stderr
    promise = call_json("eval", run, "--data", file, "--precision", 0.7)["promise"]
    assert promise["accepted"] == sum(map(len, labels))

    from starlette.testclient import TestClient

    from mlf.serve.app import make_app
    from mlf.serve.current import Current

    request = {"documents": [{"text": text} for text, _ in pairs], "precision": 0.7}
    answer = TestClient(make_app(Current(run))).post("/predict", json=request).json()
    assert [prediction["labels"] for prediction in answer["predictions"]] == labels
    assert "differs from those" in answer["warning"]


def test_a_shift_is_the_share_that_has_fallen_and_seldom_comes_by_chance():
    rng = np.random.default_rng(0)
    usual = np.sort(rng.normal(20, size=2000))
    assert sum(downward_shift(rng.normal(20, size=100), usual) > 0 for _ in range(500)) <= 2
    mixed = rng.normal(20, size=2000) - 9 * (np.arange(2000) < 600)
    assert downward_shift(mixed, usual) == pytest.approx(0.3, abs=0.03)
    assert downward_shift(usual - (usual < 20), usual, floor=20) == 0
    assert downward_shift(40 - mixed, usual) == downward_shift(np.full(500, 19.0), usual) == 0


def test_drift_raises_no_alarm_on_repeats():
    repeated = TRAIN[:300] + TRAIN[:30] * 15
    run = mlf.train(repeated, jobs=1)
    for pairs in (repeated, FRESH, FRESH[:300] + FRESH[:12] * 15):
        assert not mlf.drift(run, pairs).details["drifted"]


def test_drift_raises_no_alarm_after_suggest_but_still_sees_a_change(tmp_path):
    """The batch is as one-sided as `suggest --label` makes it."""
    rows = [
        {"id": n, "text": text, "labels": labels, "guess": []}
        for n, (text, labels) in enumerate(TRAIN)
        if labels == ["queue0"]
    ]
    (batch := tmp_path / "batch.jsonl").write_text("\n".join(map(json.dumps, rows)))
    run = mlf.train([write_jsonl(tmp_path / "first.jsonl", tickets(300, seed=2)), batch], jobs=1)
    assert not mlf.drift(run, FRESH).details["signs"]["familiarity"]["alarm"]
    assert "labels" not in mlf.drift(run, FRESH).details["signs"]
    assert mlf.drift(run, FRESH[:300] + foreign(FRESH[300:])).details["drifted"]
