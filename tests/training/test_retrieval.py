"""The road with an index, forced onto a small corpus."""

import gc
import logging
import weakref

import numpy as np
import pytest
from scipy.sparse import csr_matrix

import mlf
from mlf.features.subwords import Subwords
from mlf.signals.inverted_index import InvertedIndex
from mlf.training import fitting, retrieval

INDEX = {"options": {"retriever": "index"}, "jobs": 1}


def catalogue(size, seed=0, n_labels=300):
    """Each label has three cue words, of which its documents hold two."""
    rng, pairs = np.random.default_rng(seed), []
    shares = 1 / np.arange(20, 20 + n_labels)
    for _ in range(size):
        labels = rng.choice(n_labels, 2, replace=False, p=shares / shares.sum())
        cues = [f"{k}{cue}cue" for k in labels for cue in rng.choice(list("abc"), 2, False)]
        noise = [f"{k}{rng.choice(list('abc'))}cue" for k in rng.integers(n_labels, size=4)]
        pairs.append((" ".join(rng.permutation(cues + noise)), [f"L{k}" for k in labels]))
    return pairs


TRAIN, TEST = catalogue(2000), catalogue(300, seed=1)
TEXTS = [text for text, _ in TEST]


@pytest.fixture(scope="module")
def run():
    return mlf.train(TRAIN, test=TEST, **INDEX)


def test_it_scores_as_well_as_the_exact_road(run):
    exact = mlf.train(TRAIN, test=TEST, jobs=1)
    assert isinstance(run.pipeline.classifier.retriever, InvertedIndex)
    assert not isinstance(exact.pipeline.classifier.retriever, InvertedIndex)
    assert run.metrics["micro_f1"] > exact.metrics["micro_f1"] - 0.02 > 0.7


def test_the_switch_is_automatic_and_says_so(monkeypatch, caplog):
    monkeypatch.setattr(retrieval, "_MANY_LABELS", 100)
    with caplog.at_level(logging.INFO, "mlf"):
        model = mlf.train(TRAIN[:400], test=TEST, jobs=1).pipeline
    assert isinstance(model.classifier.retriever, InvertedIndex)
    assert "candidate labels are scored" in caplog.text


def test_jobs_batches_and_saving_change_nothing(run, tmp_path):
    expected = run.model.predict(TEXTS, top_k=5)
    mlf.save(mlf.train(TRAIN, test=TEST, **INDEX | {"jobs": 2}), tmp_path / "run")
    model = mlf.load(tmp_path / "run")
    assert model.predict(TEXTS, top_k=5) == expected
    assert model.predict(TEXTS[7:8], top_k=5)[0].scores == expected[7].scores


def test_any_number_of_labels_can_be_ranked_without_moving_the_others(run):
    every = len(run.model.labels)
    (usual,), (longer,) = (run.model.predict(TEXTS[:1], top_k=k) for k in (10, every))
    assert len(longer.labels) == every
    assert usual.scores.items() <= longer.scores.items()


def test_any_learner_can_follow_an_index():
    learners = [{"method": "lrm-l", "view": "subwords", "C": 100}]
    assert (
        mlf.train(TRAIN, test=TEST, learners=learners, folds=2, **INDEX).metrics["micro_f1"] > 0.6
    )


def test_unknown_pairs_are_no_negatives():
    rng, documents = np.random.default_rng(0), []
    for n, (text, labels) in enumerate(catalogue(3000, n_labels=100)):
        hidden = tuple(f"L{k}" for k in np.flatnonzero(rng.random(100) < 0.6))
        known = tuple(label for label in labels if label not in hidden)
        documents.append(mlf.Document(n, known, text, unknown=hidden))
    model = mlf.train(documents, test=TEST[:5], **INDEX).model
    found = model.predict([text for text, _ in catalogue(200, 1, n_labels=100)])
    assert np.mean([max(each.scores.values(), default=0) for each in found]) > 0.8


def test_nominees_join_the_candidates_once_and_keep_their_scores():
    n_labels = 40
    postings = csr_matrix(np.arange(n_labels, 0, -1, dtype=np.float32)[None])
    index = InvertedIndex("words", postings, np.arange(n_labels), 3)
    found = index.candidates({"words": csr_matrix([[1.0]])}, [np.array([[1, 39, 5, -1, -1]])])
    assert found.labels[0].tolist() == [0, 1, 2, 39, 5, 3, 4, 6]
    shares = found.columns["retrieval_share"][0, :5]
    assert shares == pytest.approx([1, 39 / 40, 38 / 40, 0, 35 / 40], abs=1e-5)


def test_no_matrix_or_token_is_held_while_the_combiner_is_fitted(monkeypatch):
    held, fit_view, combine = [], Subwords.fit, fitting._fit_combiner

    def watched(batch):
        view, matrix = fit_view(batch)
        held.extend([weakref.ref(batch.tokens), weakref.ref(matrix.data)])
        return view, matrix

    def checked(*arguments, **options):
        assert [each() for each in held] == [None, None]
        return combine(*arguments, **options)

    monkeypatch.setattr(Subwords, "fit", watched)
    monkeypatch.setattr(fitting, "_fit_combiner", checked)
    gc.disable()
    try:
        mlf.train(TEST, **INDEX)
    finally:
        gc.enable()
