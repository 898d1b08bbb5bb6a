"""The encoder's signals, with and without labels. Some tests download all-MiniLM-L6-v2."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_matrix
from sklearn.metrics import roc_auc_score

import mlf
from mlf.data import Document
from mlf.data.candidates import Candidates
from mlf.data.label_space import LabelSpace
from mlf.data.truth import Truth
from mlf.features.batch import Batch
from mlf.features.encoder.defaults import MINI_LM
from mlf.features.encoder.vectorizer import Encoder
from mlf.features.languages import Tokenizer
from mlf.features.options import FeatureOptions
from mlf.signals.base import Training
from mlf.signals.similarity import Similarity
from mlf.signals.token_similarity import TokenSimilarity
from mlf.signals.tokens import TokenHead
from tests.features.test_encoder import downloaded
from tests.features.tiny_encoders import save_tiny
from tests.support import TOPICS, call, news

LABELS = LabelSpace(tuple(TOPICS), names=tuple(" ".join(own[:2]) for own in TOPICS.values()))
PAIRS = news(300)
YES = np.array([[label in own for label in TOPICS] for _, own in PAIRS])


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return Encoder.named(str(save_tiny(tmp_path_factory.mktemp("models") / "tiny")), 128)


def training(encoder, truth=None):
    documents = [Document(n, text=text) for n, (text, _) in enumerate(PAIRS)]
    batch, truth = Batch(documents, Tokenizer("words")), truth or Truth.complete(csr_matrix(YES))
    return Training(
        batch, LABELS, truth, np.arange(300) % 3, FeatureOptions(), 0, None, view=encoder
    )


def scores(scorer, rows, labels=None):
    return scorer.values(rows, LABELS, Candidates(labels))[0]


def test_a_head_learns_and_owes_nothing_to_the_fold_that_it_scores(tiny):
    data = training(tiny)
    fitted, held_out = TokenHead.fit(data), data.folds == 0
    assert roc_auc_score(YES[held_out], scores(fitted.by_fold[0], fitted.rows[held_out])) > 0.75
    flipped = TokenHead.fit(training(tiny, Truth.complete(csr_matrix(YES ^ held_out[:, None]))))
    np.testing.assert_allclose(flipped.by_fold[0].weights, fitted.by_fold[0].weights, atol=1e-4)
    np.testing.assert_allclose(flipped.by_fold[0].biases, fitted.by_fold[0].biases, atol=1e-4)
    assert np.abs(flipped.by_fold[1].weights - fitted.by_fold[1].weights).max() > 0.1


def test_a_head_learns_nothing_from_unknown_pairs(tiny):
    unknown = np.zeros_like(YES)
    unknown[:, 0] = True
    truth = Truth(csr_matrix(YES & ~unknown), csr_matrix(unknown), np.zeros(300, bool))
    weights = TokenHead.fit(replace(training(tiny, truth), reads_names=False)).scorer.weights
    assert weights.any(axis=1).tolist() == [False, True, True, True, True]


@pytest.mark.parametrize("kind", [TokenHead, TokenSimilarity])
def test_a_pair_has_one_value_whatever_is_scored_beside_it(tiny, kind):
    scorer, rows, *_ = kind.fit(training(tiny))
    listed = np.array([[4, 1], [0, 4], [2, 3]])
    expected = np.take_along_axis(scores(scorer, rows)[7:10], listed, 1)
    np.testing.assert_allclose(scores(scorer, rows[7:10], listed), expected, atol=1e-4)


@pytest.mark.parametrize("kind", [Similarity, TokenSimilarity])
def test_similarity_is_standardised_over_the_sample_of_texts(tiny, kind):
    data = training(tiny)
    scorer, rows, *_ = kind.fit(data)
    found = scores(scorer, tiny.transform(data.batch) if rows is None else rows)
    np.testing.assert_allclose(found.mean(axis=0), 0, atol=0.25)  # Uncentred, some are over 10.
    assert 0.7 < found.var(axis=0).mean() < 1.01


@pytest.mark.parametrize(
    "unlabelled", [[], ["--unlabelled", "unlabelled.txt"]], ids=["no unlabelled", "unlabelled"]
)
def test_names_alone_find_texts_that_share_no_word_with_them(tmp_path, monkeypatch, unlabelled):
    downloaded(MINI_LM)
    monkeypatch.chdir(tmp_path)
    words = {
        "cereal crops": ("wheat", "barley", "oats", "maize"),
        "petroleum": ("crude", "diesel", "gasoline", "kerosene"),
        "illness": ("fever", "influenza", "infection", "cancer"),
        "music": ("guitar", "song", "jazz", "piano"),
        "weather": ("rain", "storm", "snow", "wind"),
    }
    forms = ("They spoke of the {} today.", "What is the news on {}?", "A report on {} is out.")
    texts = [form.format(word) for own in words.values() for word in own for form in forms]
    (tmp_path / "unlabelled.txt").write_text("\n".join(texts))
    (tmp_path / "names.csv").write_text("\n".join(["id,name", *(f"{x},{x}" for x in words)]))
    call("train", "--vocabulary", "names.csv", *unlabelled, "--effort", "high", "--out", "run")
    found = mlf.load("run").predict(["The farmer sowed rye.", "She plays the violin.", ""])
    assert [prediction.labels for prediction in found] == [["cereal crops"], ["music"], []]


def test_the_encoder_retrieves_a_label_that_no_word_leads_to(tmp_path):
    downloaded(MINI_LM)
    names = [*TOPICS, *(f"code {n}" for n in range(300)), "stringed instruments"]
    (tmp_path / "names.csv").write_text("\n".join(["id,name", *(f"{x},{x}" for x in names)]))
    settings = {"vocabulary": tmp_path / "names.csv", "options": {"retriever": "index"}}
    model = mlf.train(news(100), test=news(10), encoder=MINI_LM, jobs=1, **settings).pipeline
    features = model.read([Document(1, text="She plays the violin and the cello.")])
    assert model.labels.index(names[-1]) in model.classifier.table(features).labels[0]
