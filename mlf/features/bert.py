"""BERT's forward pass in NumPy, for encoders that come without an ONNX file.

Most small sentence encoders are BERTs, and this spares them a dependency on PyTorch.
"""

import json
from pathlib import Path

import numpy as np

from mlf.arrays import Floats, Ints
from mlf.errors import ConfigError


class Bert:
    def __init__(self, weights: Path) -> None:
        from safetensors.numpy import load_file

        self._config = json.loads(weights.with_name("config.json").read_bytes())
        usual = {"model_type": "bert", "hidden_act": "gelu", "position_embedding_type": "absolute"}
        if any(self._config.get(key, value) != value for key, value in usual.items()):
            raise ConfigError(
                f"the encoder is a {self._config.get('model_type')} with no ONNX file, and only a "
                "plain BERT runs without one; export it with `optimum-cli export onnx`, and give "
                "that folder"
            )
        self._weights = {
            name.removeprefix("bert.")
            .replace(".gamma", ".weight")
            .replace(".beta", ".bias"): array.astype(np.float32)
            for name, array in load_file(weights).items()
        }

    def __call__(self, ids: Ints) -> Floats:
        """Token ids (N, T), with no padding, to states (N, T, H)."""
        embeddings = (
            self._weights["embeddings.word_embeddings.weight"][ids]
            + self._weights["embeddings.position_embeddings.weight"][: ids.shape[1]]
            + self._weights["embeddings.token_type_embeddings.weight"][0]
        )
        states = self._normalised("embeddings", embeddings.reshape(ids.size, -1))
        for n in range(self._config["num_hidden_layers"]):
            layer = f"encoder.layer.{n}"
            attended = self._attention(f"{layer}.attention.self", states, ids.shape)
            states += self._dense(f"{layer}.attention.output.dense", attended)
            states = self._normalised(f"{layer}.attention.output", states)
            inner = _gelu(self._dense(f"{layer}.intermediate.dense", states))
            states += self._dense(f"{layer}.output.dense", inner)
            states = self._normalised(f"{layer}.output", states)
        return states.reshape(*ids.shape, -1)

    def _attention(self, name: str, states: Floats, shape: tuple[int, ...]) -> Floats:
        """softmax(QKᵀ / √d)·V for each head; (N·T, H) to (N·T, H)."""
        heads = self._config["num_attention_heads"]
        query, key, value = (
            self._dense(f"{name}.{part}", states).reshape(*shape, heads, -1).swapaxes(1, 2)
            for part in ("query", "key", "value")
        )
        scores = query / query.shape[-1] ** 0.5 @ key.swapaxes(2, 3)
        scores = np.exp(scores - scores.max(axis=-1, keepdims=True))
        mixed = scores @ value / scores.sum(axis=-1, keepdims=True)
        return mixed.swapaxes(1, 2).reshape(states.shape)

    def _dense(self, name: str, x: Floats) -> Floats:
        return x @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]

    def _normalised(self, name: str, x: Floats) -> Floats:
        x = x - x.mean(axis=-1, keepdims=True)
        x /= np.sqrt(
            (x * x).mean(axis=-1, keepdims=True) + self._config.get("layer_norm_eps", 1e-12)
        )
        return (
            x * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"]
        )


def _gelu(x: Floats) -> Floats:
    """The tanh form, which is within 0.001 of x·Φ(x) and many times as fast."""
    return 0.5 * x * (1 + np.tanh(x * (0.7978846 + 0.0356774 * x * x)))
