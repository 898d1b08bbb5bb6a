"""The `encoder` view: a frozen sentence encoder's embeddings, of length 1."""

import json
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mlf.arrays import Arrays, Floats, Ints
from mlf.errors import MlfError
from mlf.features.batch import Batch, View
from mlf.features.bert import Bert
from mlf.features.encoder_files import folder_of, locate, weights_file
from mlf.features.options import FeatureOptions

_MEAN_TEXTS_PER_UNIT = 256
_TOKENS_PER_CALL = 512
_MOST_CHARACTERS_PER_TOKEN = 30  # The rest of a long text need not be tokenized.


@dataclass(frozen=True, eq=False)
class Encoder(View, kind="encoder"):
    """The weights stay where they are. A run records which they were, and refuses others."""

    # A Hugging Face id and a commit, or a folder and the hash of its files.
    source: str
    revision: str
    max_tokens: int

    @classmethod
    def named(cls, name: str, max_tokens: int) -> "Encoder":
        encoder = cls(*locate(name), max_tokens)
        embed(encoder, ["A text, to fail now if the encoder cannot run."])
        return encoder

    @classmethod
    def fit(cls, batch: Batch, options: FeatureOptions) -> tuple["Encoder", Floats]:
        encoder = cls.named(str(options.encoder), options.encoder_tokens)
        return encoder, encoder.transform(batch)

    def transform(self, batch: Batch) -> Floats:
        texts = [text[: self.max_tokens * _MOST_CHARACTERS_PER_TOKEN] for text in batch.texts]
        units = batch.workers.run(embed, self, list(_units(texts)), "Encoding")
        return np.concatenate([unit["embeddings"] for unit in units])

    def column_names(self) -> Sequence[str]:
        return [f"embedding {n}" for n in range(embed(self, [""])["embeddings"].shape[1])]


def embed(encoder: Encoder, texts: Sequence[str]) -> Arrays:
    """Texts of one length go together, so that no padding makes a row depend on its neighbours."""
    loaded = _load(encoder.source, encoder.revision, encoder.max_tokens)
    ids = [loaded.tokenizer.encode(text.encode(errors="replace").decode()).ids for text in texts]
    by_length = defaultdict(list)
    for row, tokens in enumerate(ids):
        by_length[len(tokens)].append(row)
    vectors: dict[int, Floats] = {}
    for length, rows in by_length.items():
        step = max(1, _TOKENS_PER_CALL // length)
        for some in (rows[start : start + step] for start in range(0, len(rows), step)):
            states = loaded.states(np.array([ids[row] for row in some], np.int64))
            pooled = states[:, 0] if loaded.pools_first_token else states.mean(axis=1)
            vectors.update(zip(some, pooled, strict=True))
    embeddings = np.array([vectors[row] for row in range(len(texts))], np.float32)
    return {
        "embeddings": embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True).clip(1e-12)
    }


def _units(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    """Cut after texts whose hash says so: new documents then leave most cached units valid."""
    start = 0
    for end, text in enumerate(texts, start=1):
        is_cut = zlib.crc32(text.encode(errors="replace")) % _MEAN_TEXTS_PER_UNIT == 1
        if is_cut or end == len(texts) or end - start == 4 * _MEAN_TEXTS_PER_UNIT:
            yield texts[start:end]
            start = end


class _Loaded(NamedTuple):
    tokenizer: Any
    # Token ids (N, T) to states (N, T, H).
    states: Callable[[Ints], Floats]
    pools_first_token: bool


@lru_cache(maxsize=2)
def _load(source: str, revision: str, max_tokens: int) -> _Loaded:
    folder = folder_of(source, revision)
    weights = weights_file(folder)
    try:
        from tokenizers import Tokenizer, Truncation

        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        tokenizer.padding = None
        # RoBERTa's family counts positions from 2.
        positions = _json(folder / "config.json").get("max_position_embeddings", 512) - 2
        tokenizer.truncation = Truncation(min(max_tokens, positions))
        compiled = tokenizer.compile()
        states = _onnx(weights) if weights.suffix == ".onnx" else Bert(weights)
        states(np.zeros((1, 2), np.int64))
        pooling = _json(folder / "1_Pooling/config.json")
    except MlfError:
        raise
    except Exception as error:  # These libraries raise bare Exceptions.
        cause = str(error).partition("\n")[0]
        raise MlfError(f"cannot load the encoder in {folder}: {cause}") from error
    return _Loaded(compiled, states, bool(pooling.get("pooling_mode_cls_token")))


def _onnx(weights: Path) -> Callable[[Ints], Floats]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
    wanted = [given.name for given in session.get_inputs()]

    def states(ids: Ints) -> Floats:
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        return session.run(None, {name: inputs[name] for name in wanted})[0]

    return states


def _json(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.is_file() else {}
