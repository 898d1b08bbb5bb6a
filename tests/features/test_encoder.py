"""The encoder gives sentence-transformers' vectors. Some tests download all-MiniLM-L6-v2."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import mlf
from mlf.data.parts import pack, unpack
from mlf.errors import MlfError
from mlf.features.encoder import defaults, sources, vectorizer
from mlf.features.encoder.spans import unit
from mlf.features.encoder.vectorizer import Encoder
from tests.features.tiny_encoders import change, save_tiny
from tests.support import call, call_json, news, unavailable, write_jsonl

TEXTS = [text for text, _ in news(5)] + ["", "Wheat and BARLEY", "silo " * 25]
SENTENCES = [
    "The wheat harvest was poor.",
    "Farmers reaped little grain.",
    "The bank cut its rate.",
]


def reference(source, texts, **options):
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(str(source), device="cpu")
    return model.encode(texts, normalize_embeddings=True, **options)


def downloaded(name, **options):
    try:
        return Encoder.named(name, 2048, **options)
    except MlfError as error:
        unavailable(str(error))


@pytest.fixture(scope="module")
def minilm():
    return downloaded(defaults.MINI_LM)


@pytest.fixture
def tiny(tmp_path):
    return save_tiny(tmp_path / "tiny")


@pytest.mark.parametrize(
    "settings",
    [
        *({"family": name} for name in ("bert", "roberta", "xlm-roberta", "mpnet", "distilbert")),
        *({"pooling": name} for name in ("cls", "max", "lasttoken", "weightedmean")),
        {"pooling": ("cls", "mean_sqrt_len_tokens")},
        {"after": [("Dense", 32, 16)]},
        {"truncate_dim": 12},
        {"prompts": {"query": "query: "}, "default_prompt_name": "query"},
    ],
    ids=str,
)
def test_vectors_are_those_of_sentence_transformers(settings, tmp_path):
    folder = save_tiny(tmp_path / "tiny", **settings)
    found = Encoder.named(str(folder), 2048).vectors(TEXTS)
    np.testing.assert_allclose(found, reference(folder, TEXTS), atol=2e-5)


def test_lower_case_and_the_stated_length_are_followed(tiny):
    change(tiny / "sentence_bert_config.json", do_lower_case=True, max_seq_length=12)
    encoder = Encoder.named(str(tiny), 12)
    np.testing.assert_allclose(encoder.vectors(TEXTS), reference(tiny, TEXTS), atol=2e-5)
    assert encoder.loaded.tokenizer.length == 12


def test_e5_gets_its_prefix(tmp_path):
    folder = save_tiny(tmp_path / "e5-tiny")
    found = Encoder.named(str(folder), 2048).vectors(TEXTS)
    np.testing.assert_allclose(found, reference(folder, TEXTS, prompt="query: "), atol=2e-5)


def test_a_long_text_is_the_mean_of_its_pieces(tiny):
    halves = ["wheat silo " * 15, "tanker petrol " * 15]
    mean = reference(tiny, halves).mean(axis=0)
    (found,) = Encoder.named(str(tiny), 2048).vectors(["".join(halves)])
    np.testing.assert_allclose(found, mean / np.linalg.norm(mean), atol=2e-5)


def test_the_default_matches_and_int8_is_near_it_whatever_the_batch(minilm):
    exact = minilm.vectors(SENTENCES)
    folder = sources.folder_of(minilm.source, minilm.revision, minilm.file_names)
    np.testing.assert_allclose(exact, reference(folder, SENTENCES), atol=2e-5)
    rounded = replace(minilm, int8=True)
    assert (rounded.vectors(SENTENCES) * exact).sum(axis=1).min() > 0.99
    together = rounded.vectors([SENTENCES[2], "The boy ate his lunch."])
    np.testing.assert_allclose(rounded.vectors(SENTENCES[2:])[0], together[0], atol=1e-6)


def test_an_encoder_of_the_first_release_reads_one_piece_from_its_onnx_file(minilm):
    onnx = sources.locate("Xenova/all-MiniLM-L6-v2")
    fields = {"source": onnx.name, "revision": onnx.commit, "max_tokens": 128}
    old = unpack({"kind": "encoder", "version": 1, "fields": fields}, {})
    texts = [*SENTENCES, " ".join(SENTENCES * 40)]
    expected = replace(minilm, max_tokens=128).vectors(texts)
    np.testing.assert_allclose(old.vectors(texts), expected, atol=2e-3)


def test_an_unknown_pooling_mode_is_refused_by_name(tiny):
    change(tiny / "1_Pooling/config.json", pooling_mode="median")
    with pytest.raises(MlfError, match="pools by median"):
        Encoder.named(str(tiny), 128)


def test_a_run_from_before_truncate_dim_was_read_keeps_whole_vectors(tmp_path):
    encoder = Encoder.named(str(save_tiny(tmp_path / "tiny", truncate_dim=12)), 128)
    saved = pack(encoder, {})
    del saved["fields"]["dimensions"]
    assert unpack(saved | {"version": 3}, {}).vectors(TEXTS).shape[1] == 32


@pytest.mark.parametrize("settings", [{"truncate_dim": 12}, {"pooling": ("cls", "mean")}], ids=str)
def test_vectors_of_another_size_than_the_token_states_can_be_trained_on(tmp_path, settings):
    encoder = str(save_tiny(tmp_path / "tiny", **settings))
    run = mlf.train(news(100), test=news(40, seed=1), encoder=encoder, jobs=1)
    assert run.metrics["micro_f1"] > 0.7


@pytest.mark.parametrize("file", ["config.json", "1_Pooling/config.json", "tokenizer.json"])
def test_a_folder_is_known_by_all_its_files(tiny, file):
    encoder = Encoder.named(str(tiny), 128)
    (tiny / file).write_text((tiny / file).read_text() + "\n")
    with pytest.raises(MlfError, match="has changed since the model was trained"):
        replace(encoder).vectors(TEXTS)


def test_half_a_snapshot_is_downloaded_again(tiny, tmp_path, monkeypatch):
    names, half = Encoder.named(str(tiny), 128).file_names, tmp_path / "half"
    shutil.copytree(tiny, half, ignore=shutil.ignore_patterns("1_Pooling"))
    monkeypatch.setattr(sources, "_cached_snapshot", lambda *_: half)
    monkeypatch.setattr(sources, "_download", lambda *_: tiny)
    assert sources.folder_of("some/model", "abc", names) == tiny
    monkeypatch.setattr(sources, "_download", lambda *_: half)
    with pytest.raises(MlfError, match="unfinished: it lacks 1_Pooling"):
        sources.folder_of("some/model", "abc", names)


def test_high_generalises_is_cached_recorded_and_explained(minilm, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(defaults, "_BUDGETS", {})  # This saves downloading a larger model.
    write_jsonl("train.jsonl", news(100))
    call("train", "train.jsonl", "--effort", "high", "--out", "run")
    record = json.loads(next(Path("run").glob("*/record.json")).read_text())
    assert record["encoder"]["revision"] == minilm.revision
    found = mlf.load("run").predict(["gasoline, diesel and kerosene", "oats, rye and maize"])
    assert [prediction.labels[0] for prediction in found] == ["crude oil", "grain"]
    reasons = call_json("explain", "run", "--text", "oats, rye and maize", "--label", "grain")
    assert reasons["labels"][0]["from_encoder"] > 0
    assert reasons["labels"][0]["share_from_encoder"] > 0.5
    again = call("train", "train.jsonl", "--effort", "high", "--out", "run", "--seed", 1)
    assert "Encoding: started" not in again.stderr
    assert "Encoding: " in again.stderr


@pytest.mark.parametrize(
    ("name", "cause"), [(".", "is no encoder"), ("./absent", "neither a folder")]
)
def test_a_wrong_name_is_explained(name, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(MlfError, match=cause):
        Encoder.named(name, 128)


def test_more_documents_leave_the_earlier_chunks_as_they_were():
    texts = [f"text {n} " * 10 for n in range(3000)]
    before, after = list(vectorizer._chunks(texts[:2500])), list(vectorizer._chunks(texts))
    assert len(before) > 3
    assert before[:-1] == after[: len(before) - 1]
    assert [text for chunk in after for text in chunk] == texts


@pytest.mark.parametrize("source", ["bert-old", "sentence-transformers/bert-old"])
def test_a_name_without_an_owner_is_found(tiny, monkeypatch, source):
    def download(name, *_):
        if name != source:
            raise MlfError("there is no such model")
        return tiny

    monkeypatch.setattr(sources, "_download", download)
    assert sources.locate("bert-old")[0] == source


def test_spans_are_a_texts_own_tokens_or_runs_of_them(tiny):
    from sentence_transformers import SentenceTransformer

    text, encoder = "wheat silo tanker petrol wheat silo", Encoder.named(str(tiny), 128)
    model = SentenceTransformer(str(tiny), device="cpu")
    states = model.encode(text, output_value="token_embeddings").numpy()[1:-1]
    for n_spans, expected in ((32, states), (3, states[::2] + states[1::2])):
        empty, found = encoder.altered(n_spans=n_spans).encode(["", text]).spans
        np.testing.assert_allclose(unit(found), unit(expected), atol=0.01)
        assert len(empty)


def test_texts_that_are_not_all_english_get_the_multilingual_encoder():
    english, german = " ".join(SENTENCES * 3), "Die Ernte war in diesem Jahr schlecht. " * 5
    texts = [english, *SENTENCES, "Java, SQL"] * 9
    assert defaults.default_encoder("en", [], texts, 2048) == defaults.MINI_LM
    assert defaults.default_encoder("de", [], texts, 2048) == defaults.MULTILINGUAL
    for texts in ([german], [english, german], ["小麦の収穫は不作だった。"]):
        assert defaults.default_encoder("en", texts * 20, [], 2048) == defaults.MULTILINGUAL


@pytest.mark.parametrize(
    ("n_texts", "max_tokens", "expected"),
    [
        (9, 2048, defaults.MINI_LM),
        (10, 2048, defaults.E5_BASE),
        (3000, 2048, defaults.E5_SMALL),
        (3000, 128, defaults.E5_BASE),
        (12_000, 2048, defaults.MINI_LM),
    ],
)
def test_a_smaller_corpus_gets_a_larger_encoder(n_texts, max_tokens, expected):
    text = " ".join(SENTENCES * 11)  # About 200 tokens.
    assert defaults.default_encoder("en", [text] * n_texts, [], max_tokens) == expected


@pytest.mark.parametrize(
    ("revision", "name"), [("../..", "config.json"), ("main", "../a"), ("sha256:0", "/a")]
)
def test_a_run_cannot_name_a_file_outside_its_encoder(revision, name, tmp_path):
    with pytest.raises(MlfError, match="outside its encoder"):
        sources.folder_of(str(tmp_path), revision, [name])
