"""The encoder in PyTorch, with a low-rank update for each matrix and a linear head.

A layer's matrix W (out, in) stays frozen, and W + up @ down is learnt (LoRA; Hu et al. 2021). That
needs no gradient or optimizer state for W, which are much of a step's time on a CPU.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import safetensors.numpy
import torch
from torch import Tensor
from torch.nn import functional

from mlf.arrays import Arrays, Floats
from mlf.data.truth import Truth
from mlf.features.encoder.transformer import Transformer
from mlf.signals.embeddings import Standardizer

_RANK = 16
# The updates' rate is for an encoder of this width. A narrower one takes larger steps.
_RATE, _WIDTH, _HEAD_RATE = 7e-4, 768, 0.01
_DROPOUT = 0.1
_TEXTS_AT_ONCE, _ROW_MULTIPLE = 16, 32

TokenIds = Sequence[list[int]]


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def best_hardware() -> tuple[str, str]:
    """Return PyTorch's names of the device and the data type. Emulated bfloat16 would be slow."""
    if torch.cuda.is_available():
        return "cuda", "bfloat16" if torch.cuda.get_device_capability()[0] >= 8 else "float32"
    if torch.backends.mps.is_available():
        return "mps", "float32"
    has_bfloat16 = getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()  # Not in older PyTorch.
    return "cpu", "bfloat16" if has_bfloat16 else "float32"


class Tuner:
    """Tunes all layers of an encoder, and a head on its mean token state, one step at a time.

    The head starts at zero. Fitting it to the frozen encoder first is quicker at the start, but
    ended 4 points of average precision lower on held-out documents of GoEmotions.
    """

    def __init__(self, transformer: Transformer, shares: Floats, sample: TokenIds, seed: int):
        """`shares` (K,) are the labels' base rates, and `sample` holds some typical texts."""
        self._transformer, self._seed, self.step = transformer, seed, 0
        self._device, dense_dtype = best_hardware()
        self._frozen: dict[str, Tensor] = {}
        self._updates: dict[str, Tensor] = {}
        rng = np.random.default_rng(seed)
        for name, values in transformer.weights.items():
            if ".layer." in name or "embeddings.LayerNorm" in name:
                dtype = torch.float32 if "norm" in name.lower() else getattr(torch, dense_dtype)
                self._frozen[name] = self._tensor(values).to(dtype)
            if ".layer." in name and values.ndim == 2:
                n_out, n_in = values.shape
                down, up = rng.normal(0, n_in**-0.5, (_RANK, n_in)), np.zeros((n_out, _RANK))
                self._updates[f"{name}.down"] = self._tensor(down).requires_grad_()
                self._updates[f"{name}.up"] = self._tensor(up).requires_grad_()

        self._scaler = Standardizer.fit(self.vectors(sample))
        width = len(self._scaler.centre)
        head = np.zeros((len(shares), width)), np.log(shares / (1 - shares))
        self._weights, self._biases = (self._tensor(x).requires_grad_() for x in head)
        groups = list(self._updates.values()), [self._weights, self._biases]
        self._parameters = [tensor for group in groups for tensor in group]
        self._rates = _RATE * (_WIDTH / width) ** 0.5, _HEAD_RATE
        self._optimizer = torch.optim.Adam([{"params": x} for x in groups], fused=True)

    def take_step(self, texts: TokenIds, truth: Truth, relative_rate: float) -> None:
        """Lower the mean over documents of the log loss, summed over the labels that are known."""
        for group, rate in zip(self._optimizer.param_groups, self._rates, strict=True):
            group["lr"] = relative_rate * rate
        rng = np.random.default_rng([self._seed, self.step])  # A resumed run drops the same units.
        centred = self._vectors(texts, rng) - self._tensor(self._scaler.centre)
        logits = self._scaler.scale * centred @ self._weights.T + self._biases
        known = self._tensor(truth.exceptions.toarray() == truth.open_rows[:, None])
        loss = functional.binary_cross_entropy_with_logits(
            logits, self._tensor(truth.yes.toarray()), known, reduction="sum"
        )
        self._optimizer.zero_grad()
        (loss / len(texts)).backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(self._parameters, 1.0)
        self._optimizer.step()
        self.step += 1

    def vectors(self, texts: TokenIds) -> Floats:
        """Return the texts' vectors (N, H) of length 1, without dropout."""
        order = np.argsort(list(map(len, texts)), kind="stable")
        batches = np.split(order, range(_TEXTS_AT_ONCE, len(texts), _TEXTS_AT_ONCE))
        with torch.no_grad():
            vectors = torch.cat([self._vectors([texts[n] for n in x], None) for x in batches])
        return _array(vectors)[order.argsort()]

    def head(self) -> tuple[Floats, Floats]:
        """Return the weights (K, H) and biases (K,) that turn `vectors` into log-odds."""
        return self._scaler.folded_into(_array(self._weights), _array(self._biases))

    def result(self) -> Arrays:
        """Return the updates as a safetensors file, and the head."""
        updates = safetensors.numpy.save({name: _array(x) for name, x in self._updates.items()})
        weights, biases = self.head()
        return {"updates": np.frombuffer(updates, np.uint8), "weights": weights, "biases": biases}

    def checkpoint(self) -> Arrays:
        arrays = {"step": np.array(self.step)}
        for n, parameter in enumerate(self._parameters):
            state = {"value": parameter, **self._optimizer.state[parameter]}
            arrays |= {f"{n} {name}": _array(tensor) for name, tensor in state.items()}
        return arrays

    def restore(self, arrays: Arrays) -> None:
        self.step = int(arrays["step"])
        for n, parameter in enumerate(self._parameters):
            state = {
                k.split()[1]: self._tensor(v) for k, v in arrays.items() if k.startswith(f"{n} ")
            }
            with torch.no_grad():
                parameter.copy_(state.pop("value"))
            self._optimizer.state[parameter] = state

    def _vectors(self, texts: TokenIds, rng: np.random.Generator | None) -> Tensor:
        lengths = np.array(list(map(len, texts)))
        is_token = np.arange(lengths.max()) < lengths[:, None]
        ids = np.zeros(is_token.shape, int)
        ids[is_token] = np.concatenate(texts)
        bias = np.where(is_token, 0, -np.inf)[:, None, None, :]
        if self._transformer.has_attention_bias:
            bias = bias + self._transformer.attention_bias(int(lengths.max()))
        weights = self._frozen | self._updates
        operations = _Operations(self._transformer, weights, self._tensor(bias), rng)
        embedded = _with_spare_rows(self._tensor(self._transformer.embedded(ids)).flatten(0, 1))
        states = self._transformer.forward(operations, embedded)[: ids.size].view(*ids.shape, -1)
        return functional.normalize((states * self._tensor(is_token)[:, :, None]).sum(1))

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self._device)


@dataclass(frozen=True)
class _Operations:
    """`Operations` on N texts that are padded to T tokens. States are (N·T + spare rows, H).

    The dense layers have the precision of their weights, and all else is in float32.
    """

    transformer: Transformer
    weights: dict[str, Tensor]
    # (N, 1 or heads, 1 or T, T): added to the attention scores.
    bias: Tensor
    # None turns dropout off.
    rng: np.random.Generator | None

    def dense(self, name: str, x: Tensor) -> Tensor:
        weight, bias = self._weight_and_bias(name)
        x = x.to(weight.dtype)
        down, up = (self.weights[f"{name}.weight.{part}"].to(x.dtype) for part in ("down", "up"))
        return functional.linear(x, weight, bias).addmm_(x @ down.T, up.T)

    def gelu(self, x: Tensor) -> Tensor:
        return functional.gelu(x)

    def attend(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        n_texts, length = len(self.bias), self.bias.shape[-1]
        shape = n_texts, length, self.transformer.n_heads, -1
        # On a CPU and for short texts, this is much faster than the fused kernel or bfloat16.
        query, key, value = (
            x[: n_texts * length].view(shape).transpose(1, 2).float() for x in (query, key, value)
        )
        mixed = (query @ key.mT / query.shape[-1] ** 0.5 + self.bias).softmax(-1) @ value
        return _with_spare_rows(mixed.transpose(1, 2).reshape(n_texts * length, -1))

    def normalised(self, name: str, x: Tensor, residual: Tensor | None = None) -> Tensor:
        if residual is not None:
            x = residual + self._with_dropout(x)
        return functional.layer_norm(
            x, x.shape[1:], *self._weight_and_bias(name), self.transformer.epsilon
        )

    def _with_dropout(self, x: Tensor) -> Tensor:
        if self.rng is None:
            return x
        # Drawing bytes in NumPy is several times faster than PyTorch's dropout on a CPU.
        is_kept = self.rng.integers(256, size=tuple(x.shape), dtype=np.uint8) >= 256 * _DROPOUT
        return x * torch.from_numpy(is_kept).to(x.device, x.dtype).div_(1 - _DROPOUT)

    def _weight_and_bias(self, name: str) -> tuple[Tensor, Tensor]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]


def _with_spare_rows(states: Tensor) -> Tensor:
    """Add rows of zeros, so that few shapes occur. PyTorch compiles and keeps a kernel for each."""
    return functional.pad(states, (0, 0, 0, -len(states) % _ROW_MULTIPLE))


def _array(tensor: Tensor) -> Floats:
    """Return a copy, which later steps do not change."""
    return tensor.detach().cpu().numpy().copy()
