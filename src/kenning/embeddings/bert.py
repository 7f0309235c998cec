"""Run a BERT in NumPy, which has wheels for every system and Python, as ONNX Runtime hasn't."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from kenning.embeddings.weights import Floats, StoredTensor

#: An exponential is cut off here. Beyond lie overflow, and denormal numbers, which are very slow.
_LARGEST_EXPONENT = 30


def is_bert(config: Mapping[str, Any]) -> bool:
    """Whether a model's `config.json` describes the architecture that `Bert` runs."""
    return (
        config.get("model_type") == "bert"
        and config.get("hidden_act") == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
    )


class Bert:
    """An encoder, perhaps with a classifier on top. Threads may share one."""

    def __init__(self, weights: Mapping[str, StoredTensor], config: Mapping[str, Any]) -> None:
        self._weights = weights
        self._heads: int = config["num_attention_heads"]
        self._epsilon: float = config.get("layer_norm_eps", 1e-12)
        self._layers: int = config["num_hidden_layers"]

    def run(self, ids: Sequence[int], types: Sequence[int]) -> dict[str, Floats]:
        """Compute a row for each of a text's tokens or, if there is a classifier, its logits."""
        tables = {"word": ids, "token_type": types, "position": range(len(ids))}
        words, kinds, positions = (
            self._weights[f"embeddings.{name}_embeddings.weight"].rows(numbers)
            for name, numbers in tables.items()
        )
        states = self._add_and_norm(words + kinds, positions, "embeddings")
        for number in range(self._layers):
            states = self._layer(states, f"encoder.layer.{number}")
        if "classifier.weight" in self._weights:
            pooled = np.tanh(self._dense(states[:1], "pooler.dense"))
            return {"logits": self._dense(pooled, "classifier")[0]}
        return {"last_hidden_state": states}

    def _layer(self, states: Floats, name: str) -> Floats:
        attended = self._attention(states, f"{name}.attention.self")
        mixed = self._dense(attended, f"{name}.attention.output.dense")
        states = self._add_and_norm(mixed, states, f"{name}.attention.output")
        wide = _gelu(self._dense(states, f"{name}.intermediate.dense"))
        narrow = self._dense(wide, f"{name}.output.dense")
        return self._add_and_norm(narrow, states, f"{name}.output")

    def _attention(self, states: Floats, name: str) -> Floats:
        queries, keys, values = (
            self._dense(states, f"{name}.{part}").reshape(len(states), self._heads, -1)
            for part in ("query", "key", "value")
        )
        queries *= queries.shape[-1] ** -0.5
        # With a column for each query, the maxima and sums go over whole rows, which is quick.
        scores = keys.transpose(1, 0, 2) @ queries.transpose(1, 2, 0)
        scores -= scores.max(1, keepdims=True)
        np.exp(np.maximum(scores, -_LARGEST_EXPONENT, out=scores), out=scores)
        attended: Floats = scores.swapaxes(1, 2) @ values.swapaxes(0, 1)
        attended /= scores.sum(1)[..., None]
        return attended.swapaxes(0, 1).reshape(states.shape)

    def _dense(self, states: Floats, name: str) -> Floats:
        product = self._weights[f"{name}.weight"].apply(states)
        product += self._weights[f"{name}.bias"].values
        return product

    def _add_and_norm(self, states: Floats, other: Floats, name: str) -> Floats:
        """Add `other` to `states`, and normalize them, in place."""
        states += other
        states -= states.mean(1, keepdims=True)
        variances = np.einsum("td,td->t", states, states)[:, None] / states.shape[1]
        states *= 1 / np.sqrt(variances + self._epsilon)
        states *= self._weights[f"{name}.LayerNorm.weight"].values
        states += self._weights[f"{name}.LayerNorm.bias"].values
        return states


def _gelu(states: Floats) -> Floats:
    """Apply GELU in place, by its usual approximation, since NumPy has no error function."""
    gate = states * states
    gate *= -0.0713548163
    gate -= 1.5957691216
    gate *= states
    np.exp(np.minimum(gate, _LARGEST_EXPONENT, out=gate), out=gate)
    gate += 1
    states /= gate
    return states
