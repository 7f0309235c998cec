"""Real ONNX models that are small enough to make for each test, and whose knowledge is known."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from tests.support.tiny_berts import WORDS, meanings_of_words, write_tokenizer

pytest.importorskip("onnxruntime", reason="needs the semantic extra")


def embedding_model(folder, seed=0, *, pooled=False):
    nodes = [helper.make_node("Gather", ["table", "input_ids"], ["states"])]
    if pooled:
        nodes.append(helper.make_node("ReduceMean", ["states"], ["pooled"], axes=[1], keepdims=0))
    return _write(folder, nodes, meanings_of_words(seed))


def cross_encoder(folder, liked):
    """It scores a pair by how often it has one word."""
    nodes = [
        helper.make_node("Gather", ["table", "input_ids"], ["points"]),
        helper.make_node("ReduceL1", ["points"], ["logits"], axes=[1], keepdims=0),
    ]
    return _write(folder, nodes, [[word == liked] for word in WORDS])


def _write(folder, nodes, table):
    write_tokenizer(folder)
    graph = helper.make_graph(
        nodes,
        "tiny",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, [None, None])],
        [helper.make_tensor_value_info(nodes[-1].output[0], TensorProto.FLOAT, None)],
        [numpy_helper.from_array(np.array(table, np.float32), "table")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    onnx.save(model, folder / "model.onnx")
    return folder
