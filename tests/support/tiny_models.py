"""Real ONNX models that are small enough to make for each test, and whose knowledge is known."""

import json

import pytest

try:
    import numpy as np
    import onnx
    from onnx import TensorProto, helper, numpy_helper
    from safetensors.numpy import save_file
except ImportError:
    pytest.skip("needs the semantic extra", allow_module_level=True)

#: The words of one group mean the same to the models. Every other word means nothing.
GROUPS = [
    "car automobile sedan",
    "doctor physician",
    "heron bird",
    "otter mammal",
    "password credential",
    "harbour port",
]
WORDS = ["[UNK]", *" ".join(GROUPS).split()]
WIDTH = 72


def embedding_model(folder, seed=0, *, pooled=False):
    dice = np.random.default_rng(seed)
    meanings = np.linalg.qr(dice.normal(size=(WIDTH, WIDTH)))[0]
    rows = [meanings[number] for number, group in enumerate(GROUPS) for _ in group.split()]
    nodes = [helper.make_node("Gather", ["table", "input_ids"], ["states"])]
    if pooled:
        nodes.append(helper.make_node("ReduceMean", ["states"], ["pooled"], axes=[1], keepdims=0))
    return _write(folder, nodes, [meanings[-1] / 100, *rows])


def cross_encoder(folder, liked):
    """It scores a pair by how often it has one word."""
    nodes = [
        helper.make_node("Gather", ["table", "input_ids"], ["points"]),
        helper.make_node("ReduceL1", ["points"], ["logits"], axes=[1], keepdims=0),
    ]
    return _write(folder, nodes, [[word == liked] for word in WORDS])


def bert_weights(folder, width=8):
    """A BERT of one layer and two heads with a classifier, as safetensors. It gives the weights."""
    dice = np.random.default_rng(0)
    layer = "bert.encoder.layer.0"
    tables = {"word": len(WORDS), "position": 64, "token_type": 2}
    shapes = {f"bert.embeddings.{name}_embeddings.weight": (n, width) for name, n in tables.items()}
    dense = [f"{layer}.attention.self.{part}" for part in ("query", "key", "value")]
    dense += [f"{layer}.{part}.dense" for part in ("attention.output", "intermediate", "output")]
    for name, size in [
        *((name, width) for name in [*dense, "bert.pooler.dense"]),
        ("classifier", 1),
    ]:
        shapes |= {f"{name}.weight": (size, width), f"{name}.bias": (size,)}
    for name in ("bert.embeddings", f"{layer}.attention.output", f"{layer}.output"):
        shapes |= {f"{name}.LayerNorm.{part}": (width,) for part in ("weight", "bias")}
    weights = {name: dice.normal(0, 0.5, shape).astype("f4") for name, shape in shapes.items()}
    _write_tokenizer(folder)
    save_file(weights, folder / "model.safetensors")
    config = {"model_type": "bert", "hidden_act": "gelu", "hidden_size": width}
    config |= {"num_hidden_layers": 1, "num_attention_heads": 2, "max_position_embeddings": 64}
    (folder / "config.json").write_text(json.dumps(config))
    return weights


def _write(folder, nodes, table):
    _write_tokenizer(folder)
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


def _write_tokenizer(folder):
    folder.mkdir(parents=True, exist_ok=True)
    vocabulary = {word: number for number, word in enumerate(WORDS)}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "[UNK]"},
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
