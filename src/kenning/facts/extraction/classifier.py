"""Score how likely a sentence is to be worth keeping, and name its kind.

The score is the sum of two small models. A linear one knows particular wordings. A convolution over
word vectors carries that over to words that it wasn't trained on. `benchmarks/train_extractor.py`
makes the weights.
"""

import os
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

from kenning.embeddings.blas import one_blas_thread
from kenning.facts.extraction.features import Features
from kenning.model.extraction import FindingKind

with one_blas_thread():
    import numpy as np
    from numpy.typing import NDArray

WEIGHTS = os.path.join(os.path.dirname(__file__), "classifier.npz")
KINDS: tuple[FindingKind, ...] = ("rule", "preference", "decision", "correction", "note")
#: How many words each filter sees.
WIDTH = 3
#: The word vectors are stored as small whole numbers, this many to the unit.
STEPS = 8
#: A sentence with fewer known words is in another language, of which the weights know nothing.
_LEAST_KNOWN = 0.6


class Prediction(NamedTuple):
    probability: float
    kind: FindingKind


class Classifier:
    def __init__(self, weights: Mapping[str, NDArray[Any]]) -> None:
        #: Row 0 of the vectors is for padding and for unknown words.
        self._words = _numbered(weights["words"])
        self._vectors = weights["vectors"]
        self._filters = weights["filters"].astype(np.float32)
        self._biases = weights["biases"]
        self._pooled_weights = weights["pooled_weights"]
        self._terms = _numbered(weights["terms"])
        #: For each term or circumstance, its weight for lasting, and then for each kind.
        self._term_weights = weights["term_weights"]
        self._intercepts = weights["intercepts"]

    def score(self, features: Features) -> Prediction:
        numbers = [self._words.get(word, 0) for word in features.words]
        if not numbers or np.count_nonzero(numbers) < _LEAST_KNOWN * len(numbers):
            return Prediction(0.0, "note")
        values = features.terms | dict.fromkeys(features.circumstances, 1.0)
        known = [term for term in values if term in self._terms]
        rows = self._term_weights[[self._terms[term] for term in known]]
        lasting, *kinds = np.array([values[term] for term in known]) @ rows + self._intercepts
        lasting += self._pooled(numbers) @ self._pooled_weights
        return Prediction(float(1 + np.tanh(lasting / 2)) / 2, KINDS[int(np.argmax(kinds))])

    def _pooled(self, numbers: list[int]) -> NDArray[np.float32]:
        """Each filter's strongest response, and then the sum of its responses."""
        vectors = self._vectors[[0, *numbers, 0, 0]].astype(np.float32) / STEPS
        count = len(numbers) + 1
        phrases = np.hstack([vectors[offset : offset + count] for offset in range(WIDTH)])
        # Not `@`: in another's program BLAS has threads, which wait on each other if it is busy.
        responses = np.maximum(np.einsum("pv,vf->pf", phrases, self._filters) + self._biases, 0)
        return np.concatenate([responses.max(0), responses.sum(0) / (2 * count**0.5)])


def _numbered(lines: NDArray[np.uint8]) -> dict[str, int]:
    return {line: number for number, line in enumerate(lines.tobytes().decode().split("\n"))}


@cache
def shipped_classifier() -> Classifier:
    with np.load(WEIGHTS) as weights:
        return Classifier(weights)
