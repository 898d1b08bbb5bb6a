"""The BERT architectures, written once for ONNX Runtime to run and for PyTorch to tune."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from mlf.arrays import Floats, Ints

Tensor = TypeVar("Tensor")


class _Names(NamedTuple):
    """What a checkpoint calls a layer, and its parts."""

    layer: str = "encoder.layer"
    query: str = "attention.self.query"
    key: str = "attention.self.key"
    value: str = "attention.self.value"
    attended: str = "attention.output.dense"
    first_norm: str = "attention.output.LayerNorm"
    inner: str = "intermediate.dense"
    outer: str = "output.dense"
    second_norm: str = "output.LayerNorm"


_ROBERTAS = ("roberta", "xlm-roberta", "camembert")
_FAMILIES = {
    **dict.fromkeys(("bert", *_ROBERTAS), _Names()),
    "mpnet": _Names(
        query="attention.attn.q",
        key="attention.attn.k",
        value="attention.attn.v",
        attended="attention.attn.o",
        first_norm="attention.LayerNorm",
    ),
    "distilbert": _Names(
        layer="transformer.layer",
        query="attention.q_lin",
        key="attention.k_lin",
        value="attention.v_lin",
        attended="attention.out_lin",
        first_norm="sa_layer_norm",
        inner="ffn.lin1",
        outer="ffn.lin2",
        second_norm="output_layer_norm",
    ),
}
_SUPPORTED_SETTINGS = {
    "hidden_act": "gelu",
    "activation": "gelu",
    "position_embedding_type": "absolute",
}
_WORDS = "embeddings.word_embeddings.weight"
_RELATIVE_POSITIONS = "encoder.relative_attention_bias.weight"


class Operations(Protocol[Tensor]):
    """What a back end implements. States have a last axis of H, and `name` selects weights."""

    def dense(self, name: str, x: Tensor) -> Tensor: ...
    def gelu(self, x: Tensor) -> Tensor: ...
    def attend(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor: ...
    def normalised(self, name: str, x: Tensor, residual: Tensor | None = None) -> Tensor: ...


def why_unsupported(config_file: Path) -> str | None:
    """Return why these architectures cannot run a model, or None if they can."""
    try:
        config = dict(json.loads(config_file.read_bytes()))
    except (OSError, ValueError, TypeError):
        return "has no readable config.json"
    if config.get("model_type", "bert") not in _FAMILIES:
        return f"is a {config['model_type']}, not one of {', '.join(_FAMILIES)}"
    unsupported = [
        f"{key} {config[key]}"
        for key, supported in _SUPPORTED_SETTINGS.items()
        if config.get(key, supported) != supported
    ]
    return f"has the {unsupported[0]}" if unsupported else None


def first_position(config: Mapping[str, Any]) -> int:
    counts_from_padding = config.get("model_type") in (*_ROBERTAS, "mpnet")
    return config.get("pad_token_id", 1) + 1 if counts_from_padding else 0


def read_weights(content: bytes) -> dict[str, Floats]:
    """Return a safetensors file's floats in float32, without the prefix of a model with a head."""
    from safetensors import deserialize

    weights = {}
    for name, tensor in deserialize(content):  # type: ignore[no-untyped-call]
        if tensor["dtype"] == "BF16":  # NumPy lacks it: it is the upper half of a float32.
            values = (np.frombuffer(tensor["data"], "<u2").astype("<u4") << 16).view("<f4")
        elif tensor["dtype"] in ("F16", "F32", "F64"):
            values = np.frombuffer(tensor["data"], f"<f{int(tensor['dtype'][1:]) // 8}")
        else:
            continue
        name = name.replace(".gamma", ".weight").replace(".beta", ".bias")
        weights[name] = values.astype(np.float32, copy=False).reshape(tensor["shape"])
    prefix = next((name.removesuffix(_WORDS) for name in weights if name.endswith(_WORDS)), "")
    # Sorted, since safetensors gives another order each time.
    return {name.removeprefix(prefix): weights[name] for name in sorted(weights)}


def with_tuning(weights: Mapping[str, Floats], tuned: Mapping[str, Floats]) -> dict[str, Floats]:
    """Apply tuned weights: each replaces a weight W, or is a factor of the update W + up @ down."""
    updated = {
        name: values + tuned[f"{name}.up"] @ tuned[f"{name}.down"]
        for name, values in weights.items()
        if f"{name}.up" in tuned
    }
    return {name: tuned.get(name, values) for name, values in weights.items()} | updated


@dataclass(frozen=True, eq=False)
class Transformer:
    config: Mapping[str, Any]
    weights: Mapping[str, Floats]

    @property
    def n_heads(self) -> int:
        return self.config.get("num_attention_heads") or self.config["n_heads"]

    @property
    def n_layers(self) -> int:
        return self.config.get("num_hidden_layers") or self.config["n_layers"]

    @property
    def epsilon(self) -> float:
        return self.config.get("layer_norm_eps", 1e-12)

    @property
    def has_attention_bias(self) -> bool:
        return _RELATIVE_POSITIONS in self.weights

    def embedded(self, ids: Ints) -> Floats:
        """Token ids (…, T) to the first layer's input (…, T, H)."""
        first = first_position(self.config)
        positions = self.weights["embeddings.position_embeddings.weight"]
        embeddings = self.weights[_WORDS][ids] + positions[first : first + ids.shape[-1]]
        return embeddings + self.weights.get("embeddings.token_type_embeddings.weight", [0])[0]

    def attention_bias(self, length: int) -> Floats:
        """Return MPNet's bias (1, heads, T, T). Of 16 buckets of distance, 8 are logarithmic."""
        offsets = np.arange(length) - np.arange(length)[:, None]
        distances = np.abs(offsets)
        far = 8 + (2 * np.log2(distances.clip(min=8) / 8)).astype(int)
        buckets = np.where(distances < 8, distances, far.clip(max=15)) + 16 * (offsets > 0)
        return self.weights[_RELATIVE_POSITIONS][buckets].transpose(2, 0, 1)[None].copy()

    def forward(self, ops: Operations[Tensor], embedded: Tensor) -> Tensor:
        names = _FAMILIES[self.config.get("model_type", "bert")]
        x = ops.normalised("embeddings.LayerNorm", embedded)
        for n in range(self.n_layers):
            layer = _Names(*(f"{names.layer}.{n}.{part}" for part in names))
            attended = ops.attend(
                *(ops.dense(name, x) for name in (layer.query, layer.key, layer.value))
            )
            x = ops.normalised(layer.first_norm, ops.dense(layer.attended, attended), x)
            inner = ops.gelu(ops.dense(layer.inner, x))
            x = ops.normalised(layer.second_norm, ops.dense(layer.outer, inner), x)
        return x
