import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_matrix

import mlf
from mlf.data.parts import RunFile
from mlf.data.truth import Truth
from mlf.features.encoder import defaults, vectorizer
from mlf.features.encoder.vectorizer import Encoder
from mlf.features.options import FeatureOptions
from mlf.signals.tuned.plan import plan_steps
from tests.features.tiny_encoders import save_tiny
from tests.support import news, tickets

TEXTS = [text for text, _ in news(20, seed=2)]


@pytest.fixture
def tiny(tmp_path):
    return save_tiny(tmp_path / "tiny")


def train(encoder, documents=None, **settings):
    options = {"effort": "max", "encoder": str(encoder), "tuning_tokens": 3000, "jobs": 1}
    return mlf.train(documents or news(200), test=news(60, seed=1), **options | settings)


@pytest.mark.parametrize("settings", [{}, {"effort": "high", "encoder_in_run": True}], ids=str)
def test_the_run_predicts_without_its_source_and_without_torch(tiny, tmp_path, settings):
    run = train(tiny, **settings)
    assert run.metrics["micro_f1"] > 0.7
    mlf.save(run, tmp_path / "run")
    shutil.rmtree(tiny)
    program = (
        "import json, sys, mlf; sys.modules['torch'] = None; "
        f"print(json.dumps([p.scores for p in mlf.load(sys.argv[1]).predict({TEXTS!r})]))"
    )
    printed = subprocess.check_output([sys.executable, "-c", program, tmp_path / "run"])
    assert json.loads(printed) == [prediction.scores for prediction in run.model.predict(TEXTS)]
    assert bool(list(tmp_path.glob("run/*/encoder/tuned.safetensors"))) == (not settings)


def test_by_default_another_encoder_is_tuned_and_the_run_holds_both(tiny, tmp_path, monkeypatch):
    other = save_tiny(tmp_path / "other", "roberta", pooling="cls")
    monkeypatch.setattr(vectorizer, "default_encoder", lambda *_: str(tiny))
    monkeypatch.setattr(defaults, "ROBERTA", str(other))
    run = mlf.train(news(200), effort="max", tuning_tokens=3000, jobs=1)
    assert run.record["encoder"]["source"] == str(tiny)
    assert run.record["encoder"]["tuning"]["source"] == str(other)
    mlf.save(run, tmp_path / "run")
    expected = [prediction.scores for prediction in run.model.predict(TEXTS)]
    for folder in (tiny, other):
        shutil.rmtree(folder)
    assert [x.scores for x in mlf.load(tmp_path / "run").predict(TEXTS)] == expected


def test_multilingual_texts_get_a_multilingual_model_to_tune():
    frozen = defaults.MULTILINGUAL.partition("@")[0]
    assert defaults.encoder_to_tune(frozen, FeatureOptions()) == defaults.XLM_ROBERTA
    assert defaults.encoder_to_tune(frozen, FeatureOptions(encoder=frozen)) is None


@pytest.mark.parametrize("last_step", [30, -3], ids=["in a round", "in the last stage"])
def test_a_killed_tuning_resumes_to_the_same_model(tiny, monkeypatch, caplog, last_step):
    from mlf.signals.tuned import training_loop
    from mlf.signals.tuned.torch_encoder import Tuner

    monkeypatch.setenv("MLF_CACHE_DIR", str(tiny.with_name("cache")))
    whole, take_step = train(tiny), Tuner.take_step
    last_step %= whole.record["encoder"]["tuning"]["steps"]

    def dying(self, *arguments):
        if self.step == last_step:
            raise KeyboardInterrupt
        take_step(self, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(training_loop, "_SECONDS_BETWEEN_CHECKPOINTS", 0)
        patch.setattr(Tuner, "take_step", dying)
        with pytest.raises(KeyboardInterrupt):
            train(tiny, cache=True)
    with caplog.at_level("INFO", "mlf"):
        resumed = train(tiny, cache=True)
    assert f"Resuming the fine-tuning after step {last_step} " in caplog.text
    assert [x.scores for x in resumed.model.predict(TEXTS)] == [
        x.scores for x in whole.model.predict(TEXTS)
    ]


def spoil(monkeypatch, steps):
    """Give these steps a ruinous learning rate."""
    from mlf.signals.tuned.torch_encoder import Tuner

    take_step = Tuner.take_step

    def spoilt(self, texts, truth, rate):
        take_step(self, texts, truth, 50 if self.step in steps else rate)

    monkeypatch.setattr(Tuner, "take_step", spoilt)


def steps_and_head(run):
    return run.record["encoder"]["tuning"]["steps"], run.pipeline.classifier.columns[-1].weights


def test_a_round_that_lowers_the_held_out_precision_is_undone(tiny, monkeypatch):
    from mlf.signals.tuned import training_loop

    def tuned_with(*precisions):
        remaining = iter(precisions)
        monkeypatch.setattr(training_loop, "pooled_average_precision", lambda *_: next(remaining))
        return steps_and_head(train(tiny))

    monkeypatch.setattr(training_loop, "_MIN_MONITORED_PAIRS", 1)
    all_steps, _ = tuned_with(0.5, 0.6, 0.595, 0.7)
    steps, head = tuned_with(0.5, 0.6, 0.5)
    assert steps / all_steps == pytest.approx(0.6, abs=0.05)  # Two rounds and the last stage.
    spoil(monkeypatch, range(all_steps * 9 // 20, all_steps * 11 // 20))  # In the third round.
    np.testing.assert_array_equal(tuned_with(0.5, 0.6, 0.5)[1], head)


def test_the_last_stage_changes_the_model_but_not_the_held_out_scores(tiny, monkeypatch):
    first = train(tiny)
    steps, head = steps_and_head(first)
    spoil(monkeypatch, range(steps - 3, steps))
    second = train(tiny)
    assert not np.allclose(steps_and_head(second)[1], head)
    np.testing.assert_array_equal(*(run.held_out.table.columns["tuned"] for run in (first, second)))


def test_the_held_out_part_is_not_tuned_on(tiny):
    """Labels that the texts cannot tell leave the tuned signal at chance, though it can learn."""
    from sklearn.metrics import roc_auc_score

    def separation(documents):
        held_out = train(tiny, documents, tuning_tokens=30_000).held_out
        column, truth = held_out.table.columns["tuned"], held_out.truth
        scored = held_out.table.covered["tuned"][:, None] & (held_out.table.labels == 3)
        assert scored.any(axis=1).tolist() == (held_out.folds == 0).tolist()
        return roc_auc_score(truth.are_true(held_out.table.labels)[scored], column[scored])

    texts, labels = zip(*news(600), strict=True)
    assert separation(list(zip(texts, labels, strict=True))) > 0.75
    assert separation(list(zip(texts, labels[::-1], strict=True))) < 0.62


def test_the_forward_estimate_does_not_tune_again(tiny, caplog):
    with caplog.at_level("INFO", "mlf"):
        train(tiny, tickets(1200, months=8))
    before, after = caplog.text.split("training a second model")
    assert "Average precision on" in before
    assert "Average precision on" not in after


def plan_for(lengths, budget):
    yes = np.zeros((1000, 2), bool)
    yes[:990, 0], yes[990:, 1] = True, True
    truth, is_held_out = Truth.complete(csr_matrix(yes)), np.arange(1000) % 5 == 0
    return plan_steps(lengths, truth, is_held_out, budget, np.random.default_rng(0))


def test_the_plan_keeps_to_its_budget_and_favours_rare_labels():
    plan = plan_for(np.full(1000, 300), 200_000)
    drawn = np.bincount(np.concatenate(plan.steps), minlength=1000)
    assert plan.length == 96
    assert 199_000 < drawn.sum() * plan.length <= 200_000
    assert drawn[990:].mean() > 2.5 * drawn[:990].mean()


def test_the_plan_learns_held_out_documents_only_in_the_last_stage():
    plan = plan_for(np.full(1000, 30), 10**6)
    assert (np.concatenate(plan.steps[: plan.round_ends[-1]]) % 5).all()
    assert set(np.concatenate(plan.steps[plan.round_ends[-1] :])) >= set(range(0, 1000, 5))


def test_batches_have_little_padding_and_the_rate_warms_up_and_decays():
    lengths = np.random.default_rng(0).integers(5, 100, 1000)
    plan = plan_for(lengths, 10**6)
    padded = sum(len(rows) * lengths[rows].max() for rows in plan.steps)
    assert padded < 1.1 * lengths[np.concatenate(plan.steps)].sum()
    rates = np.array([plan.rate(step) for step in range(len(plan.steps))])
    assert 0 < rates[0] < 0.1
    assert 0 < rates[-1] < 0.01
    assert 0.95 < rates.max() <= 1


@pytest.mark.parametrize(
    ("family", "precision", "tolerance"),
    [
        ("bert", "bfloat16", 0.05),
        *((family, "float32", 1e-3) for family in ("bert", "roberta", "mpnet", "distilbert")),
    ],
)
def test_what_is_tuned_is_what_predicts(tmp_path, monkeypatch, family, precision, tolerance):
    from mlf.signals.tuned import torch_encoder

    monkeypatch.setattr(torch_encoder, "best_hardware", lambda: ("cpu", precision))
    folder = save_tiny(tmp_path / "tiny", family, "cls", after=[("Dense", 32, 8)])
    encoder = Encoder.named(str(folder), 40).mean_pooled()
    ids = [encoder.start_of(text, 40) for text in TEXTS]
    tuner = torch_encoder.Tuner(encoder.loaded.transformer, np.full(3, 0.5), ids, seed=0)
    truth = Truth.complete(csr_matrix(np.random.default_rng(0).random((len(TEXTS), 3)) < 0.5))
    before = tuner.vectors(ids)
    for _ in range(10):
        tuner.take_step(ids, truth, 1)
    result, after = tuner.result(), tuner.vectors(ids)
    assert np.abs(after - before).max() > 3 * tolerance
    log_odds = after @ result["weights"].T + result["biases"]
    losses = np.logaddexp(0, np.where(truth.yes.toarray(), -log_odds, log_odds))
    assert losses.mean() < np.log(2) - 0.02  # The head starts at a loss of log 2.

    tuned = replace(encoder, tuned=RunFile("tuned", result["updates"]))
    np.testing.assert_allclose(tuned.vectors(TEXTS), after, atol=tolerance)
