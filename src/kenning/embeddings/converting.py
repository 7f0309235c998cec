"""Make an 8-bit ONNX model of a BERT that is published only as safetensors."""

import logging
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.quantization import quantize_dynamic
from safetensors.numpy import load_file

_OPSET = 20
_IR_VERSION = 9


def can_convert(config: Mapping[str, Any]) -> bool:
    return (
        config.get("model_type") == "bert"
        and config.get("hidden_act") == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
    )


def convert(weights_path: str, config: Mapping[str, Any], path: str) -> None:
    """Write a quantized ONNX model. It takes one text at a time, so needs no attention mask."""
    weights = {
        name.removeprefix("bert."): tensor for name, tensor in load_file(weights_path).items()
    }
    bert = _Bert(weights, config)
    states = bert.embeddings()
    for number in range(config["num_hidden_layers"]):
        states = bert.layer(states, f"encoder.layer.{number}")
    if "classifier.weight" in weights:
        first = bert.node("Gather", states, bert.constant(0), axis=1)
        output = bert.dense(bert.node("Tanh", bert.dense(first, "pooler.dense")), "classifier")
        shape: list[int | None] = [1, None]
    else:
        output, shape = states, [1, None, None]
    inputs = [
        helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"])
        for name in ("input_ids", "token_type_ids", "position_ids")
    ]
    outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, shape)]
    graph = helper.make_graph(bert.nodes, "bert", inputs, outputs, bert.constants)
    model = helper.make_model(
        graph, opset_imports=[helper.make_opsetid("", _OPSET)], ir_version=_IR_VERSION
    )
    logging.disable(logging.WARNING)  # it gives advice through the root logger
    try:
        quantize_dynamic(model, path, per_channel=True, reduce_range=True)
    finally:
        logging.disable(logging.NOTSET)


class _Bert:
    """Builds BERT's graph. Each method adds nodes, and returns the name of their result."""

    def __init__(self, weights: Mapping[str, Any], config: Mapping[str, Any]) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self._weights = weights
        self._heads: int = config["num_attention_heads"]
        self._width: int = config["hidden_size"]
        self._epsilon: float = config.get("layer_norm_eps", 1e-12)

    def node(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = f"{kind}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], name, **attributes))
        return name

    def constant(self, value: object) -> str:
        array = np.asarray(value)
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        self.constants.append(numpy_helper.from_array(array, f"constant_{len(self.constants)}"))
        return self.constants[-1].name

    def dense(self, states: str, name: str) -> str:
        product = self.node("MatMul", states, self.constant(self._weights[f"{name}.weight"].T))
        return self.node("Add", product, self.constant(self._weights[f"{name}.bias"]))

    def embeddings(self) -> str:
        tables = {"word": "input_ids", "token_type": "token_type_ids", "position": "position_ids"}
        words, types, positions = (
            self.node(
                "Gather", self.constant(self._weights[f"embeddings.{kind}_embeddings.weight"]), ids
            )
            for kind, ids in tables.items()
        )
        return self._add_and_norm(self.node("Add", words, types), positions, "embeddings")

    def layer(self, states: str, name: str) -> str:
        attended = self._attention(states, f"{name}.attention.self")
        mixed = self.dense(attended, f"{name}.attention.output.dense")
        states = self._add_and_norm(states, mixed, f"{name}.attention.output")
        wide = self.node("Gelu", self.dense(states, f"{name}.intermediate.dense"))
        return self._add_and_norm(
            states, self.dense(wide, f"{name}.output.dense"), f"{name}.output"
        )

    def _attention(self, states: str, name: str) -> str:
        def by_head(part: str, order: list[int]) -> str:
            shape = self.constant([0, 0, self._heads, -1])
            split = self.node("Reshape", self.dense(states, f"{name}.{part}"), shape)
            return self.node("Transpose", split, perm=order)

        scores = self.node("MatMul", by_head("query", [0, 2, 1, 3]), by_head("key", [0, 2, 3, 1]))
        scaled = self.node("Div", scores, self.constant(math.sqrt(self._width / self._heads)))
        values = self.node("MatMul", self.node("Softmax", scaled), by_head("value", [0, 2, 1, 3]))
        joined = self.node("Transpose", values, perm=[0, 2, 1, 3])
        return self.node("Reshape", joined, self.constant([0, 0, -1]))

    def _add_and_norm(self, one: str, other: str, name: str) -> str:
        scale, bias = (self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        inputs = self.node("Add", one, other), self.constant(scale), self.constant(bias)
        return self.node("LayerNormalization", *inputs, epsilon=self._epsilon)
