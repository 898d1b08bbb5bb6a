"""The encoder and a linear head in PyTorch. The embeddings stay frozen, and there is no dropout.

A label's log-odds are `_SCALE` · (vector − centre) @ weights + bias.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import safetensors.numpy
import torch
from torch import Tensor
from torch.nn import functional

from mlf.arrays import Arrays, Floats, Ints
from mlf.data.truth import Truth
from mlf.features.encoder.transformer import Transformer
from mlf.features.encoder.view import Loaded

_SCALE = 20.0
# A label's weights start from this much of its name's vector, and are drawn back toward that.
_NAME_SHARE, _PRIOR_DEVIATION = 0.5, 0.15
_HEAD_STEPS, _HEAD_BATCH, _HEAD_RATE_ALONE = 300, 256, 0.01
# For an encoder of this width. A wider one takes smaller steps.
_RATE, _WIDTH, _HEAD_RATE = 1.5e-4, 384, 1e-3
_WARM_UP_SHARE = 0.06


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


class Tuner:
    def __init__(self, encoder: Loaded, label_vectors: Floats) -> None:
        assert encoder.transformer
        self._transformer, self._pooling = encoder.transformer, encoder.pooling
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.device_name = "CPU" if self._device.type == "cpu" else "GPU"
        self.step = 0

        weights = self._transformer.weights
        tuned = [name for name in weights if ".layer." in name or "embeddings.LayerNorm" in name]
        self._layers = {name: self._tensor(weights[name]).requires_grad_() for name in tuned}
        self._weights = self._tensor(_NAME_SHARE * label_vectors).requires_grad_()
        self._biases = self._tensor(np.zeros(len(label_vectors))).requires_grad_()
        self._centre = self._tensor(np.zeros(label_vectors.shape[1]))
        width = len(weights["embeddings.LayerNorm.weight"])
        self._rates = _RATE * min(1, _WIDTH / width) ** 1.5, _HEAD_RATE
        groups = list(self._layers.values()), [self._weights, self._biases]
        self._optimizer = torch.optim.Adam([{"params": own} for own in groups], fused=True)

    def fit_head(self, vectors: Floats, truth: Truth, rows: Ints) -> None:
        """Fit the head to the frozen vectors, so that its first errors do not upset the encoder."""
        start, n_distinct = self._weights.detach().clone(), len(np.unique(rows))
        shares = (truth.yes[rows].getnnz(axis=0) + 0.5) / (len(rows) + 1)
        with torch.no_grad():
            self._centre.copy_(self._tensor(vectors[np.unique(rows)].mean(axis=0)))
            self._biases.copy_(self._tensor(np.log(shares / (1 - shares))))
        optimizer = torch.optim.Adam([{"params": [self._weights]}, {"params": [self._biases]}])
        for step in range(_HEAD_STEPS):
            some = rows.take(np.arange(_HEAD_BATCH) + step * _HEAD_BATCH, mode="wrap")
            prior = ((self._weights - start) ** 2).sum() / (2 * _PRIOR_DEVIATION**2 * n_distinct)
            loss = self._loss(self._tensor(vectors[some]), truth.take(some)) + prior
            rate = _HEAD_RATE_ALONE * (1 - step / _HEAD_STEPS)
            _descend(optimizer, loss, (rate, 5 * rate))

    def take_step(self, texts: Sequence[list[int]], truth: Truth, n_steps: int) -> None:
        lengths = list(map(len, texts))
        embedded = np.concatenate([self._transformer.embedded(np.array(ids)) for ids in texts])
        operations = _Packed(self._transformer, self._layers, lengths, self._device)
        states = self._transformer.forward(operations, self._tensor(embedded))
        by_text = torch.split(states, lengths)
        vectors = torch.stack([self._pooling.vector(torch, own) for own in by_text])
        share = min((self.step + 1) / (_WARM_UP_SHARE * n_steps), 1 - self.step / n_steps)
        _descend(self._optimizer, self._loss(vectors, truth), [share * x for x in self._rates])
        self.step += 1

    def checkpoint(self) -> Arrays:
        arrays = {"step": np.array(self.step), "centre": _array(self._centre)}
        for n, parameter in enumerate(_parameters(self._optimizer)):
            own = {"value": parameter, **self._optimizer.state[parameter]}
            arrays |= {f"{n} {name}": _array(tensor) for name, tensor in own.items()}
        return arrays

    def restore(self, arrays: Arrays) -> None:
        self.step, self._centre = int(arrays["step"]), self._tensor(arrays["centre"])
        for n, parameter in enumerate(_parameters(self._optimizer)):
            own = {
                k.split()[1]: self._tensor(v) for k, v in arrays.items() if k.startswith(f"{n} ")
            }
            with torch.no_grad():
                parameter.copy_(own.pop("value"))
            self._optimizer.state[parameter] = own

    def result(self) -> Arrays:
        layers = safetensors.numpy.save({name: _array(own) for name, own in self._layers.items()})
        weights = _SCALE * _array(self._weights)
        return {
            "encoder": np.frombuffer(layers, np.uint8),
            "weights": weights,
            "biases": _array(self._biases) - weights @ _array(self._centre),
            "device": np.array(self.device_name),
        }

    def _loss(self, vectors: Tensor, truth: Truth) -> Tensor:
        """The mean over documents of the log loss, summed over the labels that are known."""
        logits = _SCALE * (vectors - self._centre) @ self._weights.T + self._biases
        known = self._tensor(truth.exceptions.toarray() == truth.open_rows[:, None])
        losses = functional.binary_cross_entropy_with_logits(
            logits, self._tensor(truth.yes.toarray()), known, reduction="sum"
        )
        return losses / len(vectors)

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self._device)


class _Packed:
    """`Operations` on N texts' tokens end to end, (ΣT, H). Only attention pads them."""

    def __init__(
        self,
        transformer: Transformer,
        layers: dict[str, Tensor],
        lengths: Sequence[int],
        device: torch.device,
    ) -> None:
        self._transformer, self._layers = transformer, layers
        is_token = np.arange(max(lengths)) < np.array(lengths)[:, None]
        self._shape = (*is_token.shape, transformer.n_heads, -1)
        self._places = torch.tensor(np.flatnonzero(is_token), device=device)
        bias = np.where(is_token, 0, -np.inf)[:, None, None, :]
        if transformer.has_attention_bias:
            bias = bias + transformer.attention_bias(max(lengths))
        self._bias = torch.tensor(bias, dtype=torch.float32, device=device)

    def dense(self, name: str, x: Tensor) -> Tensor:
        return functional.linear(x, *self._weights(name))

    def gelu(self, x: Tensor) -> Tensor:
        return functional.gelu(x)

    def attend(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        def padded(x: Tensor) -> Tensor:
            """To (N, heads, T, H / heads)."""
            rows = x.new_zeros(self._shape[0] * self._shape[1], x.shape[1])
            return rows.index_copy(0, self._places, x).view(self._shape).transpose(1, 2)

        mixed = functional.scaled_dot_product_attention(
            padded(query), padded(key), padded(value), self._bias
        )
        return mixed.transpose(1, 2).reshape(-1, query.shape[1]).index_select(0, self._places)

    def normalised(self, name: str, x: Tensor, residual: Tensor | None = None) -> Tensor:
        x = x if residual is None else x + residual
        return functional.layer_norm(
            x, x.shape[1:], *self._weights(name), self._transformer.epsilon
        )

    def _weights(self, name: str) -> tuple[Tensor, Tensor]:
        return self._layers[f"{name}.weight"], self._layers[f"{name}.bias"]


def _descend(optimizer: torch.optim.Optimizer, loss: Tensor, rates: Sequence[float]) -> None:
    for group, rate in zip(optimizer.param_groups, rates, strict=True):
        group["lr"] = rate
    optimizer.zero_grad()
    loss.backward()  # type: ignore[no-untyped-call]
    torch.nn.utils.clip_grad_norm_(_parameters(optimizer), 1.0, foreach=True)
    optimizer.step()


def _parameters(optimizer: torch.optim.Optimizer) -> list[Tensor]:
    return [parameter for group in optimizer.param_groups for parameter in group["params"]]


def _array(tensor: Tensor) -> Floats:
    return tensor.detach().cpu().numpy()
