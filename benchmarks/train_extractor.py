"""Train the fact classifier, and write its weights into the package.

    uv run --with scikit-learn benchmarks/train_extractor.py --sets DIR

It takes a few minutes, and needs the default embedding model (`kenning models pull`), whose word
vectors it shrinks. The weights name only words of that model's vocabulary and of the model-written
turns, so no name from a real conversation can get into them.
"""

import argparse
import os
import random
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from convolution import train_convolution
from labelled_turns import (
    IMITATED,
    WRITTEN,
    LabelledTurn,
    conversations_in,
    plain_turns,
    real_turns,
    typed,
    written_turns,
)
from measuring import MissingInputError
from tokenizers import Tokenizer

from kenning.embeddings.model_cache import DEFAULTS, NETWORK, TOKENIZER
from kenning.embeddings.weights import read_quantized_onnx
from kenning.facts.extraction.candidates import candidates_in
from kenning.facts.extraction.classifier import KINDS, STEPS, WEIGHTS
from kenning.facts.extraction.features import Features, features_of
from kenning.model.conversation import Turn
from kenning.workspace.vector_access import model_cache

#: The probability that each grade stands for.
TARGETS = {0: 0, 0.5: 0, 1: 0.1, 1.5: 0.7, 2: 1, 3: 1}
#: What a model-written sentence counts for beside a real one, and the factor if it clearly lasts.
WRITTEN_WEIGHT, LASTING_WEIGHT = 0.4, 2
#: People paste reviews that models wrote. Agents' own prose shows what those sound like.
PROSE, PROSE_SENTENCES = "prose", 400
MADE_UP = {WRITTEN, IMITATED, PROSE}
DIMENSIONS = 80
#: The model's vocabulary is in order of frequency, and this many of its words are kept.
COMMON_WORDS = 5000


class Example(NamedTuple):
    origin: str
    features: Features
    grade: float
    kind: str


def examples_of(turns: Iterable[LabelledTurn]) -> Iterator[Example]:
    for labelled in turns:
        for candidate in candidates_in(labelled.turn, labelled.previous):
            label = labelled.label_of(candidate.start, candidate.end)
            yield Example(labelled.origin, features_of(candidate), label.grade, label.kind)


def project_examples(project: str, conversations: dict[str, list[Turn]]) -> list[Example]:
    examples = list(examples_of(real_turns(project, conversations)))
    prose = [
        sentence.replace("`", "").replace("**", "")
        for turns in conversations.values()
        for turn in turns
        if turn.role == "assistant" and len(turn.text) > 300
        for sentence in re.split(r"(?<=[.!?])\s+|\n", turn.text)
        if re.fullmatch(r"\w\S*(?: \S+){11,}\.", sentence)
        and not re.search(r"(?i)\b(?:i|we|you|me|let)\b", sentence)
    ]
    chance = random.Random(0)
    chosen = chance.sample(prose, min(len(prose), max(PROSE_SENTENCES, len(examples) // 3)))
    pasted = examples_of(LabelledTurn(PROSE, typed(text), None, []) for text in chosen)
    return examples + list(pasted)


def written_examples(unseen: str | None = None) -> list[Example]:
    """Describe the model-written sentences, and repeat those that are worded more plainly.

    Real turns seldom lay down a rule outright, so they would teach the classifier to pass one over.
    """
    examples = []
    for example in examples_of(written_turns(unseen)):
        if example.origin == IMITATED:
            # Far more of these last than of real turns. A circumstance of their own takes that up.
            example.features.circumstances.append(f"origin={IMITATED}")
        examples += [example] * (1 if example.origin == IMITATED else 2)
    return examples + 4 * list(examples_of(plain_turns(held_out=False)))


def word_vectors(written: list[Example]) -> tuple[list[str], np.ndarray]:
    """Reduce the embedding model's vectors for common words, and for those of the written turns."""
    folder = model_cache().folder_of(DEFAULTS["embedding"].name)
    if not os.path.isdir(folder):
        raise MissingInputError("the word vectors need `kenning models pull`")
    vocabulary = Tokenizer.from_file(os.path.join(folder, TOKENIZER))
    vocabulary.padding = None
    tokenizer = vocabulary.compile()
    table = read_quantized_onnx(os.path.join(folder, NETWORK))["embeddings.word_embeddings.weight"]
    counts = Counter(word for example in written for word in example.features.words)
    tokens = (tokenizer.decode([number]) for number in range(2 * COMMON_WORDS))
    common = [token for token in tokens if re.fullmatch("[a-z]{2,}", token)][:COMMON_WORDS]
    words = sorted({*counts, *common})
    pieces = (tokenizer.encode(word, add_special_tokens=False).ids or [0] for word in words)
    vectors = np.array([table.rows(ids).mean(0) for ids in pieces])
    vectors -= vectors.mean(0)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    weighted = vectors * np.log1p([counts[word] for word in words])[:, None]
    reduced = vectors @ np.linalg.svd(weighted, full_matrices=False)[2][:DIMENSIONS].T
    stepped = np.clip(np.round(STEPS * reduced / reduced.std()), -127, 127)
    return ["", *words], np.vstack([np.zeros(DIMENSIONS), stepped]).astype(np.int8)


def train(real: list[Example], written: list[Example], seeds: int = 3) -> dict[str, np.ndarray]:
    """Train both models. Each gives half of the score, and the convolution is a mean over seeds."""
    examples = real + written
    grades = np.array([example.grade for example in examples])
    targets = np.interp(grades, list(TARGETS), list(TARGETS.values()))
    is_real = np.array([example.origin not in MADE_UP for example in examples])
    weights = np.where(is_real, 1, WRITTEN_WEIGHT * np.where(grades > 2, LASTING_WEIGHT, 1))
    circumstances = sorted(
        {name for example in examples for name in example.features.circumstances}
    )
    terms = [*circumstances, *_publishable_terms(examples, written)]
    term_weights, intercepts = _train_linear(examples, terms, targets, weights)

    words, vectors = word_vectors(written)
    numbers = {word: number for number, word in enumerate(words)}
    sentences = [[numbers.get(word, 0) for word in example.features.words] for example in examples]
    flags = [
        [name in example.features.circumstances for name in circumstances] for example in examples
    ]
    extras = np.column_stack([flags, np.ones(len(examples))])
    networks = [
        train_convolution(vectors / STEPS, sentences, extras, targets, weights, seed)
        for seed in range(seeds)
    ]
    *by_circumstance, bias = np.mean([network.extras for network in networks], 0)
    term_weights[: len(circumstances), 0] += by_circumstance
    intercepts[0] += bias
    term_weights[:, 0] /= 2
    intercepts[0] /= 2
    pooled = np.hstack([network.pooled.reshape(2, -1) for network in networks]) / (2 * seeds)
    return {
        "words": _lines(words),
        "vectors": vectors,
        "filters": np.hstack([network.filters for network in networks]).astype(np.float16),
        "biases": np.hstack([network.biases for network in networks]),
        "pooled_weights": pooled.ravel(),
        "terms": _lines(terms),
        "term_weights": (np.round(term_weights * 64) / 64).astype(np.float16),
        "intercepts": intercepts,
    }


def _publishable_terms(examples: list[Example], written: list[Example]) -> list[str]:
    allowed = {"^", "$", *(word for example in written for word in example.features.words)}
    counts = Counter(term for example in examples for term in example.features.terms)
    return sorted(
        term for term, count in counts.items() if count > 2 and allowed.issuperset(term.split())
    )


def _train_linear(
    examples: list[Example], terms: list[str], targets: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fit a weight for lasting, and one for each kind.

    Each project also gets weights of its own, which are thrown away. They take up its subjects,
    so that what is left holds for any project.
    """
    try:
        from scipy import sparse
        from sklearn.linear_model import LogisticRegression
    except ImportError:
        raise MissingInputError("training needs scikit-learn") from None

    columns = {term: number for number, term in enumerate(terms)}
    cells = [
        (value, row, columns[term])
        for row, (_, features, _, _) in enumerate(examples)
        for term, value in (features.terms | dict.fromkeys(features.circumstances, 1.0)).items()
        if term in columns
    ]
    values, rows, places = zip(*cells, strict=True)
    shared = sparse.csr_matrix((values, (rows, places)), shape=(len(examples), len(terms)))
    origins = np.array([example.origin for example in examples])
    projects = sorted(set(origins) - MADE_UP)
    own = [sparse.diags(0.7 * (origins == name)) @ shared for name in projects]
    matrix = sparse.hstack([shared, *own]).tocsr()
    lasting = LogisticRegression(C=1, max_iter=300).fit(
        sparse.vstack([matrix, matrix]),
        np.repeat([1, 0], len(examples)),
        sample_weight=np.concatenate([weights * targets, weights * (1 - targets)]),
    )
    letters = [kind[0] for kind in KINDS]
    named = [
        row
        for row, example in enumerate(examples)
        if example.grade >= 2 and example.kind in letters and example.origin != IMITATED
    ]
    kinds = LogisticRegression(C=3, max_iter=300).fit(
        shared[named], [letters.index(examples[row].kind) for row in named]
    )
    term_weights = np.vstack([lasting.coef_[:, : len(terms)], kinds.coef_]).T
    return term_weights, np.concatenate([lasting.intercept_, kinds.intercept_])


def _lines(texts: list[str]) -> np.ndarray:
    return np.frombuffer("\n".join(texts).encode(), np.uint8)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--sets", type=Path, required=True, help="holds histories/*/all")
    projects = conversations_in(parser.parse_args().sets)
    real = [example for pair in projects.items() for example in project_examples(*pair)]
    np.savez_compressed(WEIGHTS, **train(real, written_examples()))


if __name__ == "__main__":
    main()
