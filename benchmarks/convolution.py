"""Train the fact classifier's convolution over fixed word vectors, with Adam, in NumPy."""

from typing import NamedTuple

import numpy as np

from kenning.facts.extraction.classifier import WIDTH

FILTERS, EPOCHS, BATCH = 96, 8, 32
RATE, DECAY = 2e-3, 0.1
#: The shares of words, and of pooled responses, that are left out at each step.
WORD_DROPOUT, DROPOUT = 0.12, 0.3


class Network(NamedTuple):
    filters: np.ndarray
    biases: np.ndarray
    #: The weights of each filter's strongest response, then of the sum of its responses.
    pooled: np.ndarray
    extras: np.ndarray


def train_convolution(
    vectors: np.ndarray,
    sentences: list[list[int]],
    extras: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    seed: int,
) -> Network:
    """Fit a logistic model of `targets` to sentences of word numbers and their `extras`."""
    chance = np.random.default_rng(seed)
    vectors, size = vectors.astype(np.float32), WIDTH * vectors.shape[1]
    starts = [
        chance.normal(0, 0.3 / size**0.5, (size, FILTERS)),
        np.zeros(FILTERS),
        chance.normal(0, 0.03, 2 * FILTERS),
        np.append(np.zeros(extras.shape[1] - 1), -1.5),
    ]
    network = Network(*(start.astype(np.float32) for start in starts))
    means, squares = ([np.zeros_like(part) for part in network] for _ in range(2))
    batches = []
    for _ in range(EPOCHS):  # sentences of like length go together, so that little is padding
        order = np.argsort([len(words) + 12 * chance.random() for words in sentences])
        epoch = np.array_split(order, len(order) // BATCH)
        batches += [epoch[number] for number in chance.permutation(len(epoch))]
    for step, batch in enumerate(batches, start=1):
        chosen = [sentences[row] for row in batch]
        gradients = _gradients(
            network, vectors, chosen, extras[batch], targets[batch], weights[batch], chance
        )
        rate = RATE * (1 - step / len(batches))
        for part, gradient, mean, square in zip(network, gradients, means, squares, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            part -= rate * (mean / (np.sqrt(square / (1 - 0.99**step)) + 1e-8) + DECAY * part)
    return network


def _gradients(
    network: Network,
    vectors: np.ndarray,
    sentences: list[list[int]],
    extras: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    chance: np.random.Generator,
) -> Network:
    counts = np.array([len(words) + 1 for words in sentences])
    longest = counts.max()
    padded = np.array([[0, *words, *[0] * (longest + 1 - len(words))] for words in sentences])
    words = vectors[padded * (chance.random(padded.shape) > WORD_DROPOUT)]
    phrases = np.concatenate([words[:, at : at + longest] for at in range(WIDTH)], 2)
    phrases = phrases.reshape(-1, phrases.shape[2])
    responses = np.maximum(phrases @ network.filters + network.biases, 0)
    responses = responses.reshape(len(sentences), longest, FILTERS)
    responses *= (np.arange(longest) < counts[:, None])[..., None]
    strongest, scale = responses.max(1), 2 * np.sqrt(counts, dtype=np.float32)[:, None]
    kept = (chance.random((len(sentences), 2 * FILTERS)) > DROPOUT) / np.float32(1 - DROPOUT)
    pooled = np.hstack([strongest, responses.sum(1) / scale]) * kept
    scores = pooled @ network.pooled + extras @ network.extras

    errors = (((1 + np.tanh(scores / 2)) / 2 - targets) * weights / BATCH).astype(np.float32)
    of_strongest, of_sum = np.hsplit(errors[:, None] * network.pooled * kept, 2)
    of_responses = (responses == strongest[:, None]) * of_strongest[:, None]
    of_responses += (of_sum / scale)[:, None]
    of_responses = (of_responses * (responses > 0)).reshape(-1, FILTERS)
    return Network(phrases.T @ of_responses, of_responses.sum(0), errors @ pooled, errors @ extras)
