"""Score a task against each formation by its similarity to examples, in words and in meaning.

A text's vector says mostly what it is about, and routing needs what kind of help it asks for. So
the nearest example is a poor guide, and a kernel ridge regression is fitted to them all instead.
It compares words, families of words and, if there is an embedding model, vectors.
"""

import io
import os
import tomllib
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from kenning.mirrors.files import replace_file
from kenning.model.errors import ModelError
from kenning.model.identity import sha256
from kenning.text.terms import analyzer, searchable
from kenning.windows.formations.definitions import Entries
from kenning.windows.formations.formation_library import shipped_entries
from kenning.windows.formations.wording import normalised
from kenning.workspace.vector_access import card_for, is_enabled, load_embedder, model_cache
from kenning.workspace.workspace import Workspace

if TYPE_CHECKING:
    from kenning.embeddings.inference import Embedder, Floats

#: The examples that suit no formation. No formation's name has a space.
_NONE = "no formation"
_EXAMPLES = os.path.join(os.path.dirname(__file__), "examples.toml")
_MANY_WORDS = 8
_RIDGE = 1.5
#: How much shared words and shared families count, beside the vectors.
_WORDS_WEIGHT, _FAMILIES_WEIGHT = 0.6, 0.6


class ExampleSimilarity(NamedTuple):
    #: About 1 for work that wants some formation, and about 0 for anything else.
    is_work: float
    #: By formation, best first. They sum to about `is_work`.
    scores: dict[str, float]
    by_meaning: bool


def similarity_of(task: str, library: Entries, workspace: Workspace) -> ExampleSimilarity:
    """Score a task. A model that is there but can't be used adds a warning."""
    if model_cache().cards("embedding") and is_enabled(workspace):
        try:
            return _scored(task, library, load_embedder(card_for(workspace)))
        except ModelError as error:
            workspace.warnings.append(f"routed by words alone: {error.message}")
    return _scored(task, library, None)


def _scored(task: str, library: Entries, embedder: "Embedder | None") -> ExampleSimilarity:
    import numpy as np

    shipped = _examples()["examples"]
    # A formation of the user's has no examples, so its summary stands for it.
    own = {
        name: formation.summary
        for name, formation in library.formations.items()
        if name not in shipped_entries().formations
    }
    labels = [*(name for name, texts in shipped.items() for _ in texts), *own]
    known, fresh = [text for texts in shipped.values() for text in texts], [*own.values(), task]
    terms, families = zip(*map(_features, [*known, *fresh]), strict=True)
    kernel = _WORDS_WEIGHT * _cosines(terms) + _FAMILIES_WEIGHT * _cosines(families)
    if embedder:
        embedded = (embedder.query(text, {}).vector for text in fresh)
        vectors = np.vstack([_kept_vectors(embedder, known), *embedded])
        # Models differ in the cosine that they give texts with nothing in common.
        kernel += np.exp((vectors @ vectors.T - 1) / max(1 - embedder.card.unrelated, 0.01))
    # The last row is the task's.
    weights = np.linalg.solve(kernel[:-1, :-1] + _RIDGE * np.eye(len(labels)), kernel[-1, :-1])
    names = list(dict.fromkeys(labels))
    targets = np.array([[label == name for name in names] for label in labels], float)
    # Without a prior, a text that is like no example at all scores as no work.
    scores = dict(zip(names, map(float, weights @ targets), strict=True))
    del scores[_NONE]
    ranked = sorted(scores.keys() & library.formations, key=lambda name: (-scores[name], name))
    return ExampleSimilarity(
        sum(scores.values()), {name: scores[name] for name in ranked}, bool(embedder)
    )


def _cosines(features: Sequence[Collection[str]]) -> "Floats":
    """Give the cosine of every pair of sets of features."""
    import numpy as np

    holders = defaultdict(list)
    for row, its_features in enumerate(features):
        for feature in its_features:
            holders[feature].append(row)
    common = [rows for rows in holders.values() if len(rows) > 1]
    matrix = np.zeros((len(features), len(common)), np.float32)
    for column, rows in enumerate(common):
        matrix[rows, column] = 1
    matrix /= np.sqrt([[max(len(its_features), 1)] for its_features in features])
    cosines = matrix @ matrix.T
    np.fill_diagonal(cosines, 1)
    return cosines


@lru_cache(maxsize=2048)
def _features(text: str) -> tuple[set[str], set[str]]:
    """Give a text's stems with their pairs, and its words' families. Both mark the first word."""
    stems = _stems(normalised(text))
    families = {family for stem in stems for family in _families().get(stem, ())}
    if stems:
        families.update(f"^{family}" for family in _families().get(stems[0], ()))
    if len(stems) > _MANY_WORDS:
        families.add("long")
    return {*stems, *map(" ".join, pairwise(["^", *stems]))}, families


def _stems(text: str) -> list[str]:
    return analyzer().analyze(searchable(text, single_characters=False))


@cache
def _families() -> dict[str, list[str]]:
    by_stem = defaultdict(list)
    for family, words in _examples()["families"].items():
        for stem in _stems(" ".join(words)):
            by_stem[stem].append(family)
    return by_stem


@cache
def _examples() -> dict[str, dict[str, list[str]]]:
    with open(_EXAMPLES, "rb") as file:
        return tomllib.load(file)


def _kept_vectors(embedder: "Embedder", texts: Sequence[str]) -> "Floats":
    """Embed the shipped examples, once for each model: the result is kept beside its files."""
    import numpy as np

    key = sha256("\n".join([embedder.card.fingerprint, *texts]).encode())[:16]
    path = os.path.join(model_cache().folder_of(embedder.card.name), f".routing-{key}.npy")
    with suppress(OSError, ValueError, EOFError):
        kept: Floats = np.load(path)
        if kept.shape[:1] == (len(texts),) and np.allclose(np.linalg.norm(kept, axis=1), 1):
            return kept
    vectors = np.array([embedder.query(text, {}).vector for text in texts])
    content = io.BytesIO()
    np.save(content, vectors)
    with suppress(OSError):
        replace_file(path, content.getvalue(), durable=False)
    return vectors
