"""Open, fill and check a store's vectors. The libraries are loaded only when needed."""

import os
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from kenning.embeddings.model_cache import DEFAULTS, Card, ModelCache, importing_libraries
from kenning.mirrors.index.searcher import Searcher
from kenning.mirrors.vectors.state import FOLDER_NAME, STATE, State, read_state
from kenning.model.errors import ModelError
from kenning.model.progress import Progress
from kenning.store import log
from kenning.workspace.location import global_location
from kenning.workspace.searching import Opened, searching
from kenning.workspace.workspace import Workspace

if TYPE_CHECKING:
    from kenning.embeddings.inference import Embedder
    from kenning.mirrors.vectors.table import VectorTable
    from kenning.mirrors.vectors.vector_mirror import VectorCounts, VectorMirror

_SECONDS_FOR_WRITERS = 2.0


def model_cache() -> ModelCache:
    return ModelCache(global_location().folder)


def is_enabled(store: Workspace) -> bool:
    return not store.may_set("semantic") or store.settings.semantic.enabled


def is_embedded_in_background(store: Workspace) -> bool:
    """Whether there is a model, and the settings let it be run unasked."""
    if os.environ.get("KENNING_EMBED", "").lower() in ("off", "0", "false", "no"):
        return False
    if store.may_set("semantic"):
        settings = store.settings.semantic
        if not (settings.enabled and settings.embed_when_idle):
            return False
    return bool(model_cache().cards("embedding"))


def how_to_turn_on(store: Workspace) -> str:
    if not is_enabled(store):
        return "To search by meaning too, run `kenning config set semantic.enabled true`."
    if not model_cache().cards("embedding"):
        size = DEFAULTS["embedding"].megabytes
        return (
            f"There is no model to search by meaning. `kenning models pull` gets one, of {size} MB."
        )
    if not is_embedded_in_background(store):
        return "To search by meaning too, run `kenning embed`."
    return "The vectors for search by meaning are being made in the background."


def has_vectors(store: Workspace) -> bool:
    return os.path.exists(os.path.join(store.location.inside(FOLDER_NAME), STATE))


def state_of(store: Workspace) -> State | None:
    with suppress(ValueError):
        return read_state(store.location.inside(FOLDER_NAME))
    return None


def card_for(store: Workspace, name: str | None = None) -> Card:
    """Choose the embedding model: `name`, else the store's own, else the one pulled last."""
    state = state_of(store)
    if state and name in (None, state.model):
        return model_cache().card(state.model, "embedding", state.pulled_with)
    return model_cache().card(name, "embedding")


def load_embedder(card: Card) -> "Embedder":
    with importing_libraries():
        from kenning.embeddings.inference import Embedder, load

    return Embedder(load(model_cache(), card))


def mirror_of(store: Workspace) -> "VectorMirror":
    with importing_libraries():
        from kenning.mirrors.vectors.vector_mirror import VectorMirror

    return VectorMirror(store.location.inside(FOLDER_NAME), store.database)


def open_vectors(opened: Opened) -> "tuple[VectorTable, Embedder] | None":
    """Open the vectors and their model. None if absent or turned off; raises if unusable."""
    store, searcher = opened
    table = mirror_of(store).open(searcher) if has_vectors(store) and is_enabled(store) else None
    if table is None:
        return None
    card = model_cache().card(table.state.model, "embedding", table.state.pulled_with)
    check_same_model(table.state, card)
    return table, load_embedder(card)


def check_same_model(state: State, card: Card) -> None:
    if card.fingerprint != state.fingerprint:
        raise ModelError(
            "model_changed",
            f"the model {card.name} has changed since this store's vectors were made",
            hint="Run `kenning embed` to make them again.",
        )


def fill_vectors(store: Workspace, card: Card, progress: Progress, threads: int) -> "VectorCounts":
    embedder, mirror = load_embedder(card), mirror_of(store)
    return mirror.fill(lambda: _searcher(store), embedder, progress, threads)


def top_up_vectors(store: Workspace, progress: Progress) -> None:
    """Embed what is missing, with the store's own model, in the background."""
    card = card_for(store)
    if state := state_of(store):
        check_same_model(state, card)
    mirror_of(store).top_up(lambda: _searcher_after_writers(store), load_embedder(card), progress)


def verify_vectors(store: Workspace) -> None:
    """Raise if there are vectors in use, and a byte of them isn't as it was written."""
    if has_vectors(store) and is_enabled(store):
        mirror_of(store).verify()


def count_vectors(store: Workspace) -> tuple[int, int]:
    """How many passages have a vector, and how many there are."""
    return searching([store], lambda opened: mirror_of(store).count(opened[0].searcher))


def compact_vectors(store: Workspace) -> None:
    """Leave on disk only the vectors of texts that may still be recalled."""
    if os.path.isdir(store.location.inside(FOLDER_NAME)):
        mirror_of(store).compact(_searcher(store))


def discard_vectors(store: Workspace) -> None:
    with suppress(FileNotFoundError):
        from shutil import rmtree

        rmtree(store.location.inside(FOLDER_NAME))


def _searcher(store: Workspace) -> Searcher:
    """Open a searcher that stays usable without an open transaction."""
    return searching([store], lambda opened: opened[0].searcher)


def _searcher_after_writers(store: Workspace) -> Searcher:
    """Give writers time to index what they wrote. At a low priority, it would hold up hooks."""
    head, deadline = log.head(store.database)[0], time.monotonic() + _SECONDS_FOR_WRITERS
    while (store.index.cursor or 0) < head and time.monotonic() < deadline:
        time.sleep(0.05)
    return _searcher(store)
