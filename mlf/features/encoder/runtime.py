"""Running an encoder on token ids (N, T), with no padding, by ONNX Runtime on one thread."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mlf.arrays import Arrays, Floats, Ints
from mlf.features.encoder.sources import UnsupportedEncoderError
from mlf.features.encoder.transformer import Transformer

# Returns the token states (N, T, H).
States = Callable[[Ints], Floats]
# Returns those, and the N texts' vectors.
Forward = Callable[[Ints], tuple[Floats, Sequence[Floats]]]

_MICROSOFT = "com.microsoft"
# Without VNNI, x86 adds two products in 16 bits. With weights of 7 bits that never overflows, so
# every processor gives the same integers.
_MAX_WEIGHT, _MAX_INPUT, _INPUT_ZERO = 63, 127, 128


def exported_forward(model: bytes) -> Forward:
    """Run the graph that `export` has made."""
    session = _session(model)
    return lambda ids: session.run(None, {"input_ids": ids})


def onnx_states(model: Path | bytes, first_position: int) -> States:
    """Run a model's own ONNX file."""
    session = _session(model)
    wanted = [given.name for given in session.get_inputs()]

    def states(ids: Ints) -> Floats:
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.indices(ids.shape)[1] + first_position,
        }
        if unknown := [name for name in wanted if name not in inputs]:
            raise UnsupportedEncoderError(f"its ONNX file needs the input {unknown[0]}")
        return session.run(None, {name: inputs[name] for name in wanted})[0]

    return states


def transformer_states(transformer: Transformer, *, int8: bool) -> States:
    """Run a BERT architecture, through a graph that is built from its weights."""
    graph = _Graph(transformer, int8)
    session = _session(graph.serialised(), graph.matrices)

    def states(ids: Ints) -> Floats:
        inputs = {"embedded": transformer.embedded(ids)}
        if transformer.has_attention_bias:
            inputs["attention_bias"] = transformer.attention_bias(ids.shape[1])
        return session.run(None, inputs)[0]

    return states


def _session(model: Path | bytes, matrices: Arrays | None = None) -> Any:
    """`matrices` are the constants that the model names but does not contain."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    if matrices:  # The session copies them as it starts.
        values = list(map(onnxruntime.OrtValue.ortvalue_from_numpy, matrices.values()))
        options.add_external_initializers(list(matrices), values)
    return onnxruntime.InferenceSession(
        model,
        options,
        providers=["CPUExecutionProvider"],
        disabled_optimizers=["SkipLayerNormFusion"],  # The fused kernel is the slower one.
    )


class _Graph:
    """`Operations` that write an ONNX graph. A tensor is represented by its name."""

    def __init__(self, transformer: Transformer, int8: bool) -> None:
        self._transformer, self._int8 = transformer, int8
        self._inputs = (
            ["embedded", "attention_bias"] if transformer.has_attention_bias else ["embedded"]
        )
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        # They are kept out of the graph, since building and serialising it makes four copies.
        self.matrices: dict[str, np.ndarray] = {}
        self._quantised: dict[str, tuple[str, str]] = {}

    def serialised(self) -> bytes:
        from onnx import TensorProto, helper

        output = self._transformer.forward(self, "embedded")
        inputs, outputs = (
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names]
            for names in (self._inputs, [output])
        )
        graph = helper.make_graph(self._nodes, "encoder", inputs, outputs, self._constants)
        versions = [helper.make_opsetid("", 17), helper.make_opsetid(_MICROSOFT, 1)]
        return helper.make_model(graph, opset_imports=versions, ir_version=8).SerializeToString()

    def dense(self, name: str, x: str) -> str:
        weights, bias = self._weights(name)
        if not self._int8:
            return self._node("Add", self._node("MatMul", x, weights.T), bias)
        scales = np.abs(weights).max(axis=1).clip(min=1e-12) / np.float32(_MAX_WEIGHT)
        integers = np.round(weights.T / scales).astype(np.int8)
        rounded, peaks = self._quantise(x)
        step, zero = np.float32(1 / _MAX_INPUT), np.uint8(_INPUT_ZERO)
        product = self._node(
            "MatMulIntegerToFloat", rounded, integers, step, scales, zero, domain=_MICROSOFT
        )
        return self._node("Add", self._node("Mul", product, peaks), bias)

    def gelu(self, x: str) -> str:
        return self._node("Gelu", x, domain=_MICROSOFT)

    def attend(self, query: str, key: str, value: str) -> str:
        bias = ("", "", self._inputs[1]) if self._inputs[1:] else ()
        heads = self._transformer.n_heads
        return self._node(
            "MultiHeadAttention", query, key, value, *bias, domain=_MICROSOFT, num_heads=heads
        )

    def normalised(self, name: str, x: str, residual: str | None = None) -> str:
        weights, epsilon = self._weights(name), self._transformer.epsilon
        x = x if residual is None else self._node("Add", x, residual)
        return self._node("LayerNormalization", x, *weights, epsilon=epsilon)

    def _quantise(self, x: str) -> tuple[str, str]:
        """Round to int8 with a scale for each token, so that no text depends on its batch."""
        if x not in self._quantised:
            peaks = self._node("ReduceMax", self._node("Abs", x), axes=[-1])
            peaks = self._node("Add", peaks, np.float32(1e-12))
            step, zero = np.float32(1 / _MAX_INPUT), np.uint8(_INPUT_ZERO)
            scaled = self._node("Mul", x, self._node("Reciprocal", peaks))
            self._quantised[x] = self._node("QuantizeLinear", scaled, step, zero), peaks
        return self._quantised[x]

    def _weights(self, name: str) -> tuple[Floats, Floats]:
        weights = self._transformer.weights
        return weights[f"{name}.weight"], weights[f"{name}.bias"]

    def _node(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        from onnx import helper

        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"value_{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def _constant(self, values: Any) -> str:
        from onnx import TensorProto, helper, numpy_helper

        name, values = f"constant_{len(self._constants)}", np.asarray(values)
        if values.ndim == 2:
            self.matrices[name] = np.ascontiguousarray(values)
            tensor = TensorProto(
                name=name,
                dims=values.shape,
                data_type=helper.np_dtype_to_tensor_dtype(values.dtype),
                data_location=TensorProto.EXTERNAL,
            )
            tensor.external_data.add(key="location", value=name)
        else:
            tensor = numpy_helper.from_array(values, name)
        self._constants.append(tensor)
        return name
