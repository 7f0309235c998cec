"""Run models to embed texts, and to score passages with a cross-encoder.

Texts are run one at a time: ONNX Runtime scales each batch of a quantized model as a whole, so a
result would depend on the rest of its batch. On a CPU, threads make up for batches.
"""

import json
import math
import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from statistics import fmean
from typing import NamedTuple, Protocol

import numpy as np
from tokenizers import Tokenizer, Truncation

from kenning.embeddings.bert import Bert
from kenning.embeddings.model_cache import (
    CONFIG,
    DEFAULTS,
    NETWORK,
    TOKENIZER,
    WEIGHTS,
    Card,
    ModelCache,
    Pooling,
    importing_libraries,
)
from kenning.embeddings.weights import Floats as Floats
from kenning.embeddings.weights import read_quantized_onnx, read_safetensors
from kenning.model.errors import KenningError, ModelError
from kenning.text.terms import is_stop_word

_DEFAULT_CONFIG = {"num_hidden_layers": 6, "num_attention_heads": 12}
#: No token is this long, so the rest of a text would only be cut off after it had been split.
_CHARACTERS_A_TOKEN = 20
_loading = threading.Lock()
#: Questions and their answers, by which a new model's range of cosines is found.
_SAMPLES = {
    "how do I roll back a release": "To undo a deployment, run the revert job on the last tag.",
    "why is the build slow": "Compiling takes ten minutes because the cache is never reused.",
    "what pet does she have": "I adopted a kitten last spring, and he sleeps all day.",
    "where are passwords kept": "Credentials live in the vault, and never in the repository.",
    "when does the ferry leave": "The boat departs from the harbour at half past seven.",
    "what should we cook tonight": "There is rice and fish, so dinner could be a risotto.",
}
#: For a model that can't tell those apart, as one for another language may not.
_USUAL_RANGE = (0.05, 0.5)
_NARROWEST_RANGE = 0.03
#: The result is scaled to length 1, so a weighted sum serves as a weighted mean.
_POOLINGS: dict[Pooling, Callable[[Floats], Floats]] = {
    "mean": lambda states: states.mean(0),
    "cls": lambda states: states[0],
    "last": lambda states: states[-1],
    "max": lambda states: states.max(0),
    "weighted-mean": lambda states: np.arange(1, len(states) + 1, dtype=np.float32) @ states,
}


class InferenceOutput(NamedTuple):
    ids: list[int]
    #: By name, in the model's order.
    outputs: dict[str, Floats]


class Runner(Protocol):
    def run(self, ids: Sequence[int], types: Sequence[int]) -> dict[str, Floats]: ...


def _runner(folder: str, card: Card) -> Runner:
    """Load the default model, and any BERT's weights, into NumPy. The rest need ONNX Runtime."""
    if WEIGHTS in card.files:
        with open(os.path.join(folder, CONFIG), "rb") as config:
            return Bert(read_safetensors(os.path.join(folder, WEIGHTS)), json.load(config))
    path = os.path.join(folder, NETWORK)
    if card.files[NETWORK][1] == DEFAULTS["embedding"].digests[0]:
        return Bert(read_quantized_onnx(path), _DEFAULT_CONFIG)
    with importing_libraries("semantic"):
        from kenning.embeddings.onnx_graph import OnnxGraph

    return OnnxGraph(path)


class Network:
    """A loaded model and its tokenizer. Threads may share one."""

    def __init__(self, folder: str, card: Card) -> None:
        self.card = card
        self._last_query: tuple[str, InferenceOutput] | None = None
        with self._failing("can't be loaded"):
            self._runner = _runner(folder, card)
            tokenizer = Tokenizer.from_file(os.path.join(folder, TOKENIZER))
            tokenizer.padding, tokenizer.truncation = None, Truncation(card.recipe.max_tokens)
            self.tokenizer = tokenizer.compile()

    def run_query(self, text: str) -> InferenceOutput:
        """Like `run`, but keep the last output: the global store asks for the same one next."""
        last = self._last_query
        if last is None or last[0] != text:
            last = self._last_query = text, self.run(text)
        return last[1]

    def run(self, *texts: str) -> InferenceOutput:
        """Run the model on one text, or on a pair."""
        cut = [text[: _CHARACTERS_A_TOKEN * self.card.recipe.max_tokens] for text in texts]
        with self._failing("can't be run"):
            encoding = self.tokenizer.encode(cut if len(cut) > 1 else cut[0])
            ids = encoding.ids or [0]
            outputs = self._runner.run(ids, encoding.type_ids or [0])
            if not all(np.isfinite(output).all() for output in outputs.values()):
                raise ValueError("it gives values that aren't numbers")
        return InferenceOutput(ids, outputs)

    @contextmanager
    def _failing(self, how: str) -> Iterator[None]:
        try:
            yield
        except KenningError:
            raise
        except Exception as error:  # the libraries' errors have no common class
            reason = str(error).strip().partition("\n")[0]
            raise ModelError(
                "model_unusable", f"the model {self.card.name} {how}: {reason}"
            ) from error


_warm: dict[str, tuple[object, Network]] = {}


def load(cache: ModelCache, card: Card) -> Network:
    """Verify and load a model, once a process, and again only if one of its files is touched."""
    folder = cache.folder_of(card.name)
    stamps: list[object] = [card]
    for name in card.files:
        with suppress(OSError):
            status = os.stat(os.path.join(folder, name))
            stamps += [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    with _loading:
        if folder not in _warm or _warm[folder][0] != stamps:
            _warm.pop(folder, None)
            cache.check(card)
            _warm[folder] = stamps, Network(folder, card)
        return _warm[folder][1]


def fits(network: Network, query: str, passages: Sequence[str]) -> list[float]:
    """Score each passage for the query with a cross-encoder. Higher is better, on its own scale."""

    def fit(passage: str) -> float:
        logits = next(iter(network.run(query, passage).outputs.values()))
        if logits.ndim > 1 or logits.size not in (1, 2):
            raise ModelError(
                "model_unusable",
                f"the model {network.card.name} gives no score for a pair of texts",
                hint="If it is an embedding model, pull it without --rerank.",
            )
        return float(logits[1] - logits[0] if logits.size == 2 else logits.item())

    with ThreadPoolExecutor(os.cpu_count()) as threads:
        return list(threads.map(fit, passages))


class Embedding(NamedTuple):
    #: It has length 1, as each row of `words` has.
    vector: Floats
    #: A row for each token that carries meaning. Some models give none.
    words: Floats
    #: How much each of those counts.
    weights: Floats


class Embedder:
    """Turns a text into one vector for the whole, and one for each word in its context."""

    def __init__(self, network: Network) -> None:
        self.card = network.card
        self._network = network
        self._token_weights: dict[int, float] = {}

    def passage(self, text: str) -> Embedding:
        """Embed a passage. A word's later uses add little to its first, so they get no vector."""
        run = self._network.run(self.card.recipe.passage_prefix + text)
        firsts = {id: at for at, id in reversed(list(enumerate(run.ids)))}
        weights = [self._weight(id) if firsts[id] == at else 0.0 for at, id in enumerate(run.ids)]
        return self._embedding(run, weights)

    def query(self, text: str, weights: Mapping[str, float]) -> Embedding:
        """Embed a query. `weights` has the words that count, spelt as in the text."""
        by_token: dict[int, float] = {}
        for word, weight in weights.items():
            for form in (word, f" {word}"):  # some tokenizers keep the space
                ids = self._network.tokenizer.encode(form, add_special_tokens=False).ids
                by_token |= dict.fromkeys(ids, weight / math.sqrt(len(ids) or 1))
        run = self._network.run_query(self.card.recipe.query_prefix + text)
        return self._embedding(run, [by_token.get(id, 0) * self._weight(id) for id in run.ids])

    def cosine_range(self) -> tuple[float, float]:
        """The usual cosine of a question with a passage on another subject, and with its answer."""
        questions = np.array([self.query(question, {}).vector for question in _SAMPLES])
        answers = np.array([self.passage(answer).vector for answer in _SAMPLES.values()])
        cosines = questions @ answers.T
        is_answer = np.eye(len(_SAMPLES), dtype=bool)
        unrelated, related = fmean(cosines[~is_answer]), fmean(cosines[is_answer])
        return (unrelated, related) if related - unrelated > _NARROWEST_RANGE else _USUAL_RANGE

    def _embedding(self, run: InferenceOutput, weights: list[float]) -> Embedding:
        """Pool the output, which is a vector a token, one for the whole text, or both."""
        outputs = run.outputs.values()
        states = next((output for output in outputs if output.shape[:-1] == (len(run.ids),)), None)
        vector = run.outputs.get("sentence_embedding")
        if vector is None and states is not None:
            vector = _POOLINGS[self.card.recipe.pooling](states)
        if vector is None:
            vector = next((output for output in outputs if output.ndim == 1), None)
        if vector is None or len(vector) < 2:
            raise ModelError(
                "model_unusable",
                f"the model {self.card.name} gives no vector for a text",
                hint="If it is a cross-encoder, pull it with --rerank.",
            )
        if states is None or states.shape[1] != len(vector):
            states, weights = np.zeros((0, len(vector)), np.float32), []
        counts = np.array(weights, np.float32)
        return Embedding(_unit(vector), _unit(states[counts > 0]), counts[counts > 0])

    def _weight(self, id: int) -> float:
        if id not in self._token_weights:
            token = self._network.tokenizer.decode([id]).strip()
            self._token_weights[id] = any(map(str.isalnum, token)) and not is_stop_word(token)
        return self._token_weights[id]


def _unit(vectors: Floats) -> Floats:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-9), np.float32)
