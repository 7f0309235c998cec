"""`models` and `embed`: manage local models, and compute the vectors for semantic search."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, NamedTuple

from kenning.embeddings.model_cache import (
    DEFAULTS,
    Card,
    Pooling,
    Role,
    check_may_download,
    importing_libraries,
)
from kenning.model.check import Check
from kenning.model.errors import InvalidError, KenningError, ModelError, RefusedError
from kenning.model.limits import check_not_blank
from kenning.operation import CliOption, Path, operation
from kenning.operation.background_embedding import due_stamp, record_attempt
from kenning.workspace import vector_access as vectors
from kenning.workspace.searching import searching
from kenning.workspace.workspace import Workspace


class Model(NamedTuple):
    name: str
    role: Role
    #: The hub's commit, or the folder that it was copied from.
    revision: str
    path: str
    bytes: int
    #: What is wrong with its files.
    problem: str | None = None


class ModelsPullResult(NamedTuple):
    model: Model
    #: False if it was already there, and whole.
    fetched: bool


class ModelsResult(NamedTuple):
    models: list[Model]


class EmbedResult(NamedTuple):
    model: str
    embedded: int
    #: Passages whose very text had a vector already.
    reused: int
    #: How many passages have a vector now.
    vectors: int


def _pulled_text(pulled: ModelsPullResult) -> str:
    model = pulled.model
    use = "kenning recall QUERY" if model.role == "embedding" else "kenning recall QUERY --rerank"
    return f"{model.name} ({model.bytes / 1e6:,.0f} MB) is in {model.path}.\nNext: {use}"


@operation(
    "models pull", "setup", text=_pulled_text, is_located=False, takes_draft=False, effect="adds"
)
def models_pull(
    workspace: Workspace,
    model: Path | None = None,
    *,
    rerank: bool = False,
    revision: str | None = None,
    file: str | None = None,
    pooling: Pooling | None = None,
    query_prefix: Annotated[str | None, CliOption(metavar="TEXT")] = None,
    passage_prefix: Annotated[str | None, CliOption(metavar="TEXT")] = None,
) -> ModelsPullResult:
    """Get a model for search by meaning, which every project without one then uses.

    Args:
        model: A name on Hugging Face, or a folder, with a tokenizer.json, and a BERT's
            weights or an ONNX file. By default, a small English model at a pinned revision.
        rerank: It is a cross-encoder, for `recall --rerank`.
        revision: Its branch, tag or commit on the hub.
        file: Which of its ONNX or safetensors files to use.
        pooling: How its tokens' vectors become one, if its own files don't say.
        query_prefix: What it wants before a question, such as "query: ".
        passage_prefix: What it wants before a passage.
    """
    source = None if model is None else _source(workspace, os.fspath(model))
    with importing_libraries():
        from kenning.embeddings.pulling import PullRequest, pull

    role: Role = "reranking" if rerank else "embedding"
    order = PullRequest(role, source, revision, file, pooling, query_prefix, passage_prefix)
    card, fetched = pull(vectors.model_cache(), order, workspace.caller.progress)
    state = None if rerank else vectors.state_of(workspace)
    if state and state.fingerprint != card.fingerprint:
        maker = f"another {state.model}" if state.model == card.name else state.model
        workspace.warnings.append(
            f"this store's vectors were made by {maker}."
            f" To replace them, run `kenning embed --model {card.name}`"
        )
    if not rerank and workspace.location.exists:
        with suppress(KenningError):
            _ = workspace.database  # the command line has each opened store embedded
    return ModelsPullResult(_described(card), fetched)


def planned_download(workspace: Workspace) -> list[str]:
    """Say what `setup` would offer to download."""
    if not vectors.is_enabled(workspace) or vectors.model_cache().cards("embedding"):
        return []
    pin = DEFAULTS["embedding"]
    return [f"It would offer to download {pin.name} ({pin.megabytes} MB), to search by meaning."]


def offer_default_model(workspace: Workspace, *, yes: bool) -> tuple[str | None, str | None]:
    """Download the default model for `setup`, if it is wanted and there is no other.

    Return the name of the model that will be used, and what to tell the user. It never fails.
    """
    if not vectors.is_enabled(workspace):
        return None, None
    if vectors.model_cache().cards("embedding"):
        with suppress(ModelError):
            return vectors.card_for(workspace).name, None
        return None, "Recall can't use its model. `kenning doctor` says why."
    pin, ask = DEFAULTS["embedding"], workspace.caller.ask
    question = (
        f"Download a model ({pin.megabytes} MB, from Hugging Face), so that recall finds things"
        " by meaning too? It runs on this machine."
    )
    if not (yes or (ask and ask(question, ("yes", "no")) == "yes")):
        return None, vectors.how_to_turn_on(workspace)
    try:
        check_may_download(pin.name)  # which spares the imports
        with importing_libraries():
            from kenning.embeddings.pulling import PullRequest, pull

        pull(vectors.model_cache(), PullRequest("embedding"), workspace.caller.progress)
    except (KenningError, OSError) as error:
        reason = error.message if isinstance(error, KenningError) else str(error)
        return None, (
            f"Recall searches by words alone, since {reason.rstrip('.')}."
            f" `kenning models pull` tries again ({pin.megabytes} MB)."
        )
    return (
        pin.name,
        f"Downloaded {pin.name} ({pin.megabytes} MB), so recall searches by meaning too.",
    )


def _source(workspace: Workspace, model: str) -> str:
    check_not_blank("the model's name", model)
    path = workspace.path(model)
    if os.path.isdir(path):
        return path
    if os.path.exists(path) or os.path.isabs(model) or model.startswith((".", "~")):
        hint = "Give the folder that holds the model, and choose among its files with --file."
        raise InvalidError("invalid_input", f"{model} is not a folder", hint=hint)
    return model


@operation("models list", "setup", is_located=False, takes_draft=False, effect="reads")
def models_list(workspace: Workspace) -> ModelsResult:
    """List the models on this machine, the latest first, and check their files."""
    cache = vectors.model_cache()
    models = []
    for card in cache.cards():
        try:
            cache.check(card)
            models.append(_described(card))
        except ModelError as error:
            models.append(_described(card)._replace(problem=error.message))
    listed = {cache.folder_of(model.name) for model in models}
    workspace.warnings += [
        f"{folder} has no card that can be read: pull that model again, or delete the folder"
        for folder in cache.folders()
        if folder not in listed
    ]
    return ModelsResult(models)


@operation("models remove", "setup", is_located=False, takes_draft=False)
def models_remove(workspace: Workspace, name: str) -> ModelsResult:
    """Delete a model from this machine, and list those that are left.

    Args:
        name: As `models list` gives it.
    """
    folder = vectors.model_cache().folder_of(name)
    if not os.path.isdir(folder):
        raise ModelError(
            "model_missing", f"there is no model {name}", hint="See `kenning models list`."
        )
    shutil.rmtree(folder)
    return models_list(workspace)


def _described(card: Card) -> Model:
    size = sum(size for size, _ in card.files.values())
    return Model(
        card.name, card.role, card.origin, vectors.model_cache().folder_of(card.name), size
    )


@operation("embed", "multi-store", is_located=False, takes_draft=False, effect="adds")
def embed(
    workspace: Workspace, *, model: str | None = None, threads: int | None = None
) -> EmbedResult:
    """Make the vectors for search by meaning now, and don't leave them to the background.

    It may be stopped at any time, and goes on from there. Unless --scope says otherwise, the
    global store is embedded too.

    Args:
        model: Change to this model, and make all of the store's vectors again.
        threads: How many processor cores to use. By default, all.
    """
    if threads is not None and threads < 1:
        raise InvalidError("invalid_input", f"threads must be at least 1, not {threads}")
    first, *others = workspace.stores(both_by_default=True)
    if not vectors.is_enabled(first):
        raise RefusedError(
            "semantic_disabled",
            "search by meaning is turned off",
            hint=vectors.how_to_turn_on(first),
        )
    results = [_embed(first, model, threads or os.cpu_count() or 1)]
    for store in others:
        try:
            if store.database.writable and vectors.is_enabled(store):
                results.append(_embed(store, None, threads or os.cpu_count() or 1))
        except ModelError as error:
            workspace.warnings.append(f"the global store was left out, since {error.message}")
    counts = zip(*(result[1:] for result in results), strict=True)
    return EmbedResult(results[0].model, *map(sum, counts))


def _embed(store: Workspace, model: str | None, threads: int) -> EmbedResult:
    card, before = vectors.card_for(store, model), vectors.state_of(store)
    stamp = due_stamp(store)
    filled = vectors.fill_vectors(store, card, store.caller.progress, threads)
    if stamp:
        record_attempt(store, stamp)
    if before and before.fingerprint != card.fingerprint:
        store.warnings.append(f"the vectors that were made by {before.model} have been replaced")
    return EmbedResult(card.name, *filled)


def check_meaning(workspace: Workspace) -> Iterator[Check]:
    """Check semantic search. Having it off is no fault, but unusable vectors are."""
    if not workspace.location.exists:
        return
    vectors.verify_vectors(workspace)
    if loaded := searching([workspace], lambda opened: vectors.open_vectors(opened[0])):
        held, total = vectors.count_vectors(workspace)
        if held >= total:
            rest = ""
        elif vectors.is_embedded_in_background(workspace):
            rest = "; the rest are being embedded in the background"
        else:
            rest = "; `kenning embed` does the rest"
        detail = f"{loaded[0].state.model}, for {held:,} of {total:,} passages{rest}"
        yield Check("meaning", True, detail)
    else:
        if vectors.is_enabled(workspace) and vectors.model_cache().cards("embedding"):
            vectors.load_embedder(vectors.card_for(workspace))  # or the background fails unseen
        yield Check("meaning", True, f"by words alone. {vectors.how_to_turn_on(workspace)}")
