"""Fetch a model into the cache. It is tried out first, and appears whole or not at all."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any, NamedTuple, Protocol

from kenning.embeddings.bert import is_bert
from kenning.embeddings.inference import Embedder, Network, fits
from kenning.embeddings.model_cache import (
    CONFIG,
    DEFAULTS,
    NETWORK,
    TOKENIZER,
    WEIGHTS,
    Card,
    ModelCache,
    Pin,
    Pooling,
    Recipe,
    Role,
    measure,
    write_card,
)
from kenning.model.errors import InvalidError, ModelError
from kenning.model.identity import now
from kenning.model.progress import Progress
from kenning.store.sqlite import locked

#: Smallest first.
_NETWORKS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
#: A passage seldom has more, and time grows faster than length.
_MOST_TOKENS = 256
_LOCK_TIMEOUT_SECONDS = 3600.0
#: A firewall may drop packets without a word, and `setup` then waits this long.
_SECONDS_TO_ANSWER = 8.0
#: By the names in sentence-transformers' `pooling_mode`, and in the flags that came before it.
_POOLINGS: dict[str, Pooling] = {
    "mean": "mean",
    "mean_tokens": "mean",
    "mean_sqrt_len_tokens": "mean",  # which differs only in the vector's length
    "weightedmean": "weighted-mean",
    "weightedmean_tokens": "weighted-mean",
    "cls": "cls",
    "cls_token": "cls",
    "max": "max",
    "max_tokens": "max",
    "lasttoken": "last",
}


class Origin(Protocol):
    """Where a model's files come from: a folder, or a repository on the Hugging Face hub."""

    name: str
    #: The folder's path, or the repository's commit.
    address: str
    #: With `/` between folders.
    files: list[str]

    def path_of(self, file: str) -> str:
        """Where the file can be read, once it has been fetched."""


class ModelFolder:
    def __init__(self, path: str) -> None:
        self.address = os.path.realpath(path)
        self.name = os.path.basename(self.address)
        self.files = sorted(
            os.path.relpath(os.path.join(folder, name), self.address).replace(os.sep, "/")
            for folder, _, names in os.walk(self.address)
            for name in names
        )

    def path_of(self, file: str) -> str:
        return os.path.join(self.address, file)


class ModelRepository:
    """A model on the hub. Every file comes from the commit that was current on opening."""

    def __init__(self, name: str, revision: str | None, scratch: str) -> None:
        from huggingface_hub import HfApi

        self.name = name
        self._scratch = scratch
        with self._translating():
            info = HfApi().model_info(name, revision=revision, timeout=_SECONDS_TO_ANSWER)
        self.address = info.sha or revision or "main"
        self.files = sorted(sibling.rfilename for sibling in info.siblings or ())

    def path_of(self, file: str) -> str:
        from huggingface_hub import hf_hub_download

        with self._translating():
            return hf_hub_download(self.name, file, revision=self.address, local_dir=self._scratch)

    @contextmanager
    def _translating(self) -> Iterator[None]:
        from huggingface_hub import errors

        try:
            yield
        except (
            errors.HFValidationError,
            errors.RepositoryNotFoundError,
            errors.RevisionNotFoundError,
        ) as error:
            raise ModelError(
                "model_not_found",
                f"{self.name} is not a folder, and the hub has no such model or revision",
                hint="Name a model like OWNER/NAME. A private one needs HF_TOKEN.",
            ) from error
        except Exception as error:  # the hub's client passes on those of whatever it runs on
            reason = str(error).strip().partition("\n")[0] or type(error).__name__
            raise ModelError(
                "model_unavailable",
                f"the model {self.name} couldn't be downloaded: {reason}",
                hint="Try again online, or copy its files and run `kenning models pull FOLDER`."
                " Until then, recall searches by words.",
            ) from error


def read_table(origin: Origin, file: str) -> dict[str, Any]:
    """Read one of a model's JSON files. A missing file is an empty object."""
    if file not in origin.files:
        return {}
    with open(origin.path_of(file), "rb") as opened:
        try:
            table = json.load(opened)
        except ValueError:
            table = None
    if not isinstance(table, dict):
        raise ModelError("model_unusable", f"{file} of the model {origin.name} isn't a JSON object")
    return table


class PullRequest(NamedTuple):
    """The model to fetch. A field that is None is read from the model's own files."""

    role: Role
    #: A folder's absolute path, or a name on the hub.
    source: str | None = None
    revision: str | None = None
    file: str | None = None
    pooling: Pooling | None = None
    query_prefix: str | None = None
    passage_prefix: str | None = None


def pull(cache: ModelCache, request: PullRequest, progress: Progress) -> tuple[Card, bool]:
    """Fetch a model. Return its card, and whether anything had to be fetched."""
    default = DEFAULTS[request.role]
    request = request._replace(source=request.source or default.name)
    pin = default if request == PullRequest(request.role, default.name) else None
    os.makedirs(cache.folder, exist_ok=True)
    scratch = os.path.join(cache.folder, ".pulling")
    with locked(scratch + ".lock", _LOCK_TIMEOUT_SECONDS):
        if pin and (card := _intact(cache, pin, request.role)):
            card = card._replace(pulled_at=now())
            write_card(cache.folder_of(card.name), card)
            return card, False
        shutil.rmtree(scratch, ignore_errors=True)
        new = os.path.join(scratch, "new")
        os.makedirs(new)
        try:
            if pin:
                request = request._replace(revision=pin.revision, file=pin.file)
            origin = _open(request, scratch)
            card = _assemble(origin, request, pin, new, progress)
            if os.path.exists(folder := cache.folder_of(card.name)):
                os.rename(folder, os.path.join(scratch, "old"))
            os.rename(new, folder)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
    return card, True


def _intact(cache: ModelCache, pin: Pin, role: Role) -> Card | None:
    try:
        card = cache.card(pin.name, role)
        cache.check(card)
    except ModelError:
        return None
    return card if card.origin == pin.revision and card.is_pinned else None


def _open(request: PullRequest, scratch: str) -> Origin:
    assert request.source
    if os.path.isabs(request.source):
        if request.revision:
            message = f"{request.source} is a folder, and --revision is for a model on the hub"
            raise InvalidError("invalid_input", message)
        return ModelFolder(request.source)
    return ModelRepository(request.source, request.revision, os.path.join(scratch, "download"))


def _assemble(
    origin: Origin, request: PullRequest, pin: Pin | None, folder: str, progress: Progress
) -> Card:
    file = request.file or _network_among(origin)
    for needed in (file, TOKENIZER):
        if needed not in origin.files:
            raise ModelError("model_unusable", f"the model {origin.name} has no {needed}")
    if has_only_weights := file.endswith(".safetensors"):
        _check_is_bert(origin)
        request = request._replace(file=file)  # with the extra, another might be chosen
    recipe = _recipe(origin, request)
    progress(0, 2, f"fetching {origin.name}")
    paths = origin.path_of(file), origin.path_of(TOKENIZER)
    if pin and tuple(measure(path)[1] for path in paths) != pin.digests:
        raise ModelError(
            "model_damaged",
            f"what was downloaded as {pin.name} is not the model that kenning expects",
            hint="Try again. A proxy may have changed it, or cut it short.",
        )
    progress(1, 2, "trying it out")
    shutil.copyfile(paths[1], os.path.join(folder, TOKENIZER))
    if has_only_weights:
        shutil.copyfile(paths[0], os.path.join(folder, WEIGHTS))
        shutil.copyfile(origin.path_of(CONFIG), os.path.join(folder, CONFIG))
    else:
        shutil.copyfile(paths[0], os.path.join(folder, NETWORK))
        # A large model keeps its weights beside it, under names that it holds.
        for data in (name for name in origin.files if name.startswith((f"{file}_", f"{file}."))):
            shutil.copyfile(origin.path_of(data), os.path.join(folder, os.path.basename(data)))
    files = {name: measure(os.path.join(folder, name)) for name in sorted(os.listdir(folder))}
    card = Card(origin.name, request.role, origin.address, now(), files, recipe, bool(pin))
    card = _tried_out(Network(folder, card))._replace(pulled_with=_arguments(origin, request, pin))
    write_card(folder, card)
    return card


def _arguments(origin: Origin, request: PullRequest, pin: Pin | None) -> tuple[str, ...]:
    """The arguments that pull this very model again, so that its vectors stay valid."""
    is_folder = isinstance(origin, ModelFolder)
    options = {
        "revision": None if is_folder else origin.address,
        "file": request.file,
        "pooling": request.pooling,
        "query-prefix": request.query_prefix,
        "passage-prefix": request.passage_prefix,
    }
    given = [f"--{name}={value}" for name, value in options.items() if value is not None]
    role = ["--rerank"] if request.role == "reranking" else []
    return (origin.address if is_folder else origin.name, *role, *([] if pin else given))


def _network_among(origin: Origin) -> str:
    """Choose an ONNX file, which is smaller and quicker, unless only the weights can be run."""
    if (
        WEIGHTS in origin.files
        and not find_spec("onnxruntime")
        and is_bert(read_table(origin, CONFIG))
    ):
        return WEIGHTS
    others = [name for name in origin.files if name.endswith(".onnx")]
    for file in (*_NETWORKS, *others[:1], WEIGHTS):
        if file in origin.files:
            return file
    raise ModelError("model_unusable", f"the model {origin.name} has no .onnx file")


def _check_is_bert(origin: Origin) -> None:
    if not is_bert(read_table(origin, CONFIG)):
        raise ModelError(
            "model_unusable",
            f"the model {origin.name} is not a BERT, so kenning needs it as an .onnx file",
            hint="Export it with `optimum-cli export onnx`, and pull that folder.",
        )


def _recipe(origin: Origin, request: PullRequest) -> Recipe:
    """Read a model's settings from the files in which sentence-transformers keeps them."""
    limits = (
        read_table(origin, "sentence_bert_config.json").get("max_seq_length"),
        read_table(origin, CONFIG).get("max_position_embeddings"),
        _MOST_TOKENS,
    )
    prompts = read_table(origin, "config_sentence_transformers.json").get("prompts") or {}
    query_prompt = prompts.get("query") or ""
    passage_prompt = prompts.get("document") or prompts.get("passage") or ""
    return Recipe(
        min(limit for limit in limits if isinstance(limit, int) and limit > 0),
        request.pooling or _pooling(origin),
        query_prompt if request.query_prefix is None else request.query_prefix,
        passage_prompt if request.passage_prefix is None else request.passage_prefix,
    )


def _pooling(origin: Origin) -> Pooling:
    """Read `pooling_mode`, a name or a list of names, or else the older flag for each mode."""
    config = read_table(origin, "1_Pooling/config.json")
    flags = [name for name, is_set in config.items() if is_set is True]
    flagged = [
        name.removeprefix("pooling_mode_") for name in flags if name.startswith("pooling_mode_")
    ]
    named = config.get("pooling_mode") or flagged or "mean"
    modes = [str(mode).lower() for mode in (named if isinstance(named, list) else [named])]
    if len(modes) > 1 or modes[0] not in _POOLINGS:
        raise ModelError(
            "model_unusable",
            f"the model {origin.name} pools by {' and '.join(modes)}, which kenning can't do",
            hint="Choose another way with --pooling.",
        )
    return _POOLINGS[modes[0]]


def _tried_out(network: Network) -> Card:
    longest = "word " * network.card.recipe.max_tokens
    if network.card.role == "reranking":
        fits(network, "a question", [longest])
        return network.card
    embedder = Embedder(network)
    unrelated, related = embedder.cosine_range()
    dimensions = len(embedder.passage(longest).vector)
    return network.card._replace(dimensions=dimensions, unrelated=unrelated, related=related)
