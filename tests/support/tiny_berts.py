"""Real BERTs that are small enough to make for each test. They need no extra."""

import json

import numpy as np
from safetensors.numpy import save_file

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


def meanings_of_words(seed=0):
    """A vector for each of WORDS. Those of different groups are at right angles."""
    dice = np.random.default_rng(seed)
    meanings = np.linalg.qr(dice.normal(size=(WIDTH, WIDTH)))[0]
    rows = [meanings[number] for number, group in enumerate(GROUPS) for _ in group.split()]
    return np.array([meanings[-1] / 100, *rows], np.float32)


def embedding_bert(folder):
    """A BERT without layers, which knows only what each word means."""
    weights = {
        "word_embeddings.weight": meanings_of_words(),
        "position_embeddings.weight": np.zeros((64, WIDTH), "f4"),
        "token_type_embeddings.weight": np.zeros((2, WIDTH), "f4"),
        "LayerNorm.weight": np.ones(WIDTH, "f4"),
        "LayerNorm.bias": np.zeros(WIDTH, "f4"),
    }
    weights = {f"embeddings.{name}": tensor for name, tensor in weights.items()}
    # So large an epsilon leaves an unknown word's vector short.
    _write(folder, weights, num_hidden_layers=0, layer_norm_eps=1.0)
    return folder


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
    _write(folder, weights, num_hidden_layers=1)
    return weights


def _write(folder, weights, **config):
    write_tokenizer(folder)
    save_file(weights, folder / "model.safetensors")
    config |= {"model_type": "bert", "hidden_act": "gelu"}
    config |= {"num_attention_heads": 2, "max_position_embeddings": 64}
    (folder / "config.json").write_text(json.dumps(config))


def write_tokenizer(folder):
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
