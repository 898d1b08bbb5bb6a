"""These download all-MiniLM-L6-v2 from Hugging Face: with an ONNX file, and without."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import mlf
from mlf.errors import MlfError
from mlf.features import encoder
from mlf.features.bert import Bert
from mlf.features.encoder import Encoder, embed
from mlf.features.encoder_files import folder_of
from tests.support import call, news, unavailable, write_jsonl

ONNX = "Xenova/all-MiniLM-L6-v2"
TEXTS = [
    "The wheat harvest was poor.",
    "Farmers reaped little grain.",
    "The bank cut its rate.",
    "",
]


@pytest.fixture(scope="module")
def minilm():
    try:
        return Encoder.named(ONNX, 128)
    except MlfError as error:
        unavailable(str(error))


def test_like_sentences_are_near_and_a_row_ignores_its_neighbours(minilm):
    vectors = embed(minilm, TEXTS)["embeddings"]
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, rtol=1e-5)
    assert vectors[0] @ vectors[1] > 0.5 > 0.3 > vectors[0] @ vectors[2]
    np.testing.assert_allclose(embed(minilm, TEXTS[2:3])["embeddings"][0], vectors[2], atol=1e-6)


def test_numpys_bert_agrees_with_onnx_runtime(minilm):
    from huggingface_hub import snapshot_download

    name, files = "sentence-transformers/all-MiniLM-L6-v2", ["config.json", "model.safetensors"]
    bert = Bert(Path(snapshot_download(name, allow_patterns=files), files[1]))
    ids = np.array([[101, 1996, 10500, 11203, 102], [101, 2924, 3013, 6165, 102]])
    onnx = encoder._load(minilm.source, minilm.revision, 128)
    np.testing.assert_allclose(bert(ids), onnx.states(ids), atol=0.02)


def test_the_stack_generalises_with_it_caches_it_and_records_it(minilm, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_jsonl("train.jsonl", news(100))
    call("train", "train.jsonl", "--encoder", ONNX, "--out", "run")
    record = json.loads(next(Path("run").glob("*/record.json")).read_text())
    assert record["encoder"]["revision"] == minilm.revision
    found = mlf.load("run").predict(["gasoline, diesel and kerosene", "oats, rye and maize"])
    assert [prediction.labels[0] for prediction in found] == ["crude oil", "grain"]
    again = call("train", "train.jsonl", "--encoder", ONNX, "--out", "run", "--seed", 1)
    assert "Encoding: 0/" not in again.stderr
    assert "Encoding: " in again.stderr


def test_a_folder_is_known_by_its_content(minilm, tmp_path):
    folder = shutil.copytree(folder_of(minilm.source, minilm.revision), tmp_path / "minilm")
    local = Encoder.named(str(folder), 128)
    np.testing.assert_array_equal(*(embed(e, TEXTS)["embeddings"] for e in (local, minilm)))
    with (folder / "tokenizer.json").open("a") as file:
        file.write("\n")
    with pytest.raises(MlfError, match="has changed since the model was trained"):
        folder_of(local.source, local.revision)


@pytest.mark.parametrize(
    ("name", "cause"), [(".", "is no encoder"), ("./absent", "neither a folder")]
)
def test_a_wrong_name_is_explained(name, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(MlfError, match=cause):
        Encoder.named(name, 128)


def test_more_documents_leave_the_earlier_units_as_they_were():
    texts = [f"text {n}" for n in range(3000)]
    before, after = list(encoder._units(texts[:2500])), list(encoder._units(texts))
    assert len(before) > 3
    assert before[:-1] == after[: len(before) - 1]
    assert [text for unit in after for text in unit] == texts
