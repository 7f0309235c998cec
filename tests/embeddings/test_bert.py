"""Running BERTs in NumPy, which a plain installation can, and reading their settings."""

import json
import math
import os
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from safetensors.numpy import save_file

from kenning.embeddings import model_cache as cache_module
from kenning.embeddings import pulling
from kenning.embeddings.inference import fits, load
from kenning.workspace.vector_access import load_embedder, model_cache
from tests.support.tiny_berts import WORDS, bert_weights, embedding_bert, meanings_of_words


@pytest.fixture(autouse=True)
def without_onnx_runtime(monkeypatch):
    monkeypatch.delitem(sys.modules, "kenning.embeddings.onnx_graph", raising=False)
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    monkeypatch.setattr(pulling, "find_spec", lambda name: None)


def test_a_bert_computes_what_its_weights_say(bare, tmp_path):
    weights = bert_weights(tmp_path / "bert")
    bare("models", "pull", tmp_path / "bert", "--rerank")
    network = load(model_cache(), model_cache().card("bert", "reranking"))

    def dense(x, name):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(-1, keepdims=True)) / x.std(-1, keepdims=True)
        return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    def expected(query, passage):
        encoding = network.tokenizer.encode([query, passage])
        ids = {"word": encoding.ids, "token_type": encoding.type_ids}
        ids["position"] = list(range(len(encoding.ids)))
        x = sum(weights[f"bert.embeddings.{k}_embeddings.weight"][v] for k, v in ids.items())
        x, layer = norm(x, "bert.embeddings"), "bert.encoder.layer.0"
        parts = (dense(x, f"{layer}.attention.self.{each}") for each in ("query", "key", "value"))
        heads = []
        for q, k, v in zip(*(np.split(part, 2, axis=1) for part in parts), strict=True):
            odds = np.exp(q @ k.T / 2)
            heads.append(odds / odds.sum(1, keepdims=True) @ v)
        name = f"{layer}.attention.output"
        x = norm(x + dense(np.hstack(heads), f"{name}.dense"), name)
        wide = dense(x, f"{layer}.intermediate.dense")
        wide *= (1 + np.vectorize(math.erf)(wide / math.sqrt(2))) / 2
        x = norm(x + dense(wide, f"{layer}.output.dense"), f"{layer}.output")
        return dense(np.tanh(dense(x[0], "bert.pooler.dense")), "classifier").item()

    wanted = [expected(word, "heron port") for word in WORDS[1:]]
    got = [fits(network, word, ["heron port"])[0] for word in WORDS[1:]]
    assert np.abs(np.subtract(got, wanted)).max() < np.ptp(wanted) / 200


def quantize_like_the_default(weights, path):
    """Write the tensors as the default model's file has them. Its matrices' numbers pass 999."""
    tensors, number = [], 996
    for name, values in weights.items():
        name = name.removeprefix("bert.")
        if values.ndim == 1:
            tensors.append(numpy_helper.from_array(values, name))
            continue
        if name.startswith("embeddings"):
            scale, zero = np.abs(values).max() / 127, np.array(128, "u1")
        else:
            name, values = f"onnx::MatMul_{(number := number + 1)}", values.T
            scale, zero = np.abs(values).max(0) / 127, np.zeros(values.shape[1], "i1")
        tensors.append(
            numpy_helper.from_array(
                (np.round(values / scale) + zero).astype(zero.dtype), f"{name}_quantized"
            )
        )
        for part, array in {"scale": np.asarray(scale), "zero_point": zero}.items():
            kind = helper.np_dtype_to_tensor_dtype(array.dtype)
            tensors.append(helper.make_tensor(f"{name}_{part}", kind, array.shape, array.ravel()))
    onnx.save(helper.make_model(helper.make_graph([], "bert", [], [], tensors[::-1])), path)


@pytest.mark.parametrize("words", [3, 50])
def test_the_default_models_file_is_run_without_onnx_runtime(bare, tmp_path, monkeypatch, words):
    folder = tmp_path / "bert"
    weights = bert_weights(folder)
    weights = {name: weights[name] for name in weights if "pooler" not in name and "bert" in name}
    save_file(weights, folder / "model.safetensors")
    quantize_like_the_default(weights, folder / "model.onnx")
    assert "kenning[semantic]" in bare.error("models", "pull", folder, "--file=model.onnx")["hint"]

    digests = cache_module.measure(folder / "model.onnx")[1], ""
    pin = cache_module.DEFAULTS["embedding"]._replace(digests=digests)
    monkeypatch.setitem(cache_module.DEFAULTS, "embedding", pin)
    config = {"num_hidden_layers": 1, "num_attention_heads": 2}
    monkeypatch.setattr("kenning.embeddings.inference._DEFAULT_CONFIG", config)
    states = []
    for options in (["--file=model.onnx"], []):
        bare("models", "pull", folder, *options)
        network = load(model_cache(), model_cache().card("bert", "embedding"))
        states += network.run(" ".join((WORDS[1:] * 4)[:words])).outputs.values()
    assert 0 < np.abs(states[0] - states[1]).max() < 0.05


def test_only_a_bert_can_be_run_from_its_weights(bare, tmp_path):
    folder = embedding_bert(tmp_path / "tiny")
    (folder / "model.safetensors").write_bytes(b"not weights")
    assert "can't be loaded" in bare.error("models", "pull", folder)["message"]
    (folder / "config.json").write_text('{"model_type": "mpnet"}')
    assert "optimum-cli" in bare.error("models", "pull", folder)["hint"]


def with_pooling(folder, config):
    (embedding_bert(folder) / "1_Pooling").mkdir()
    (folder / "1_Pooling/config.json").write_text(json.dumps(config))
    return folder


@pytest.mark.parametrize(
    ("config", "pool"),
    [
        ({}, lambda car, heron: car + heron),
        ({"pooling_mode": "mean"}, lambda car, heron: car + heron),
        ({"pooling_mode": "mean_sqrt_len_tokens"}, lambda car, heron: car + heron),
        ({"pooling_mode": "cls", "include_prompt": True}, lambda car, heron: car),
        ({"pooling_mode": ["lasttoken"]}, lambda car, heron: heron),
        ({"pooling_mode": "max"}, np.maximum),
        ({"pooling_mode": "weightedmean"}, lambda car, heron: car + 2 * heron),
        ({"pooling_mode": "cls", "pooling_mode_mean_tokens": True}, lambda car, heron: car),
        ({"pooling_mode_cls_token": True, "pooling_mode_max_tokens": False}, lambda car, _: car),
        ({"pooling_mode_max_tokens": True}, np.maximum),
    ],
)
def test_a_model_is_pooled_as_its_files_say(bare, tmp_path, config, pool):
    bare("models", "pull", with_pooling(tmp_path / "tiny", config))
    vector = load_embedder(model_cache().card("tiny", "embedding")).passage("car heron").vector
    car, heron = meanings_of_words()[[WORDS.index("car"), WORDS.index("heron")]]
    wanted = pool(car - car.mean(), heron - heron.mean())
    assert vector @ wanted / np.linalg.norm(wanted) > 0.9999


@pytest.mark.parametrize("mode", ["attention", ["cls", "mean"], 7])
def test_a_pooling_that_kenning_lacks_is_refused(bare, tmp_path, mode):
    folder = with_pooling(tmp_path / "tiny", {"pooling_mode": mode})
    assert "--pooling" in bare.error("models", "pull", folder)["hint"]
    assert bare("models", "pull", folder, "--pooling", "cls")["fetched"]


@pytest.mark.parametrize(("imported", "threads"), [("os", "1"), ("kenning.memory", "None")])
def test_blas_is_kept_to_one_thread_but_not_in_anothers_program(imported, threads):
    program = f"""
import os, {imported}
from kenning.embeddings.model_cache import importing_libraries
with importing_libraries():
    print(os.environ.get("OPENBLAS_NUM_THREADS"))
print(os.environ.get("OPENBLAS_NUM_THREADS"))
"""
    own = {name: value for name, value in os.environ.items() if "THREADS" not in name}
    said = subprocess.check_output([sys.executable, "-c", program], env=own, text=True)
    assert said.split() == [threads, "None"]
