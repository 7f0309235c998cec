"""The models on this machine. Each has a folder, and a card that says what must be in it."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Literal, NamedTuple, get_args

from kenning.embeddings.blas import one_blas_thread
from kenning.model.errors import ModelError
from kenning.model.identity import sha256

Role = Literal["embedding", "reranking"]
Pooling = Literal["mean", "cls", "last", "max", "weighted-mean"]

FOLDER_NAME = "models"
CARD = "kenning.json"
NETWORK = "model.onnx"
TOKENIZER = "tokenizer.json"
#: A BERT may have these in place of an ONNX file.
WEIGHTS = "model.safetensors"
CONFIG = "config.json"


class Recipe(NamedTuple):
    """The settings that, with a model's files, decide what vector a text gets."""

    max_tokens: int
    pooling: Pooling = "mean"
    query_prefix: str = ""
    passage_prefix: str = ""


class Card(NamedTuple):
    """A cached model's manifest: its origin, files and settings."""

    name: str
    role: Role
    #: The hub's commit, or the folder that it was copied from.
    origin: str
    pulled_at: str
    #: Each file's size and SHA-256.
    files: Mapping[str, tuple[int, str]]
    recipe: Recipe
    #: It is one of kenning's defaults, and its download was checked against known digests.
    is_pinned: bool = False
    dimensions: int = 0
    #: The cosines that it gives a question with a passage on another subject, and with its answer.
    unrelated: float = 0.0
    related: float = 1.0
    #: The arguments with which `models pull` gets this very model again.
    pulled_with: tuple[str, ...] = ()

    @property
    def fingerprint(self) -> str:
        """A hash of the files and recipe. Vectors can be compared only if it is the same."""
        return sha256(json.dumps([sorted(self.files.items()), self.recipe]).encode())[:16]


class Pin(NamedTuple):
    """A default model, fixed by its revision and digests."""

    name: str
    revision: str
    #: The file to run, and the SHA-256 of that and of the tokenizer.
    file: str
    digests: tuple[str, str]
    #: The size of the download.
    megabytes: int


DEFAULTS: dict[Role, Pin] = {
    "embedding": Pin(
        "Xenova/all-MiniLM-L6-v2",
        "751bff37182d3f1213fa05d7196b954e230abad9",
        "onnx/model_quantized.onnx",
        (
            "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
            "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
        ),
        24,
    ),
    "reranking": Pin(
        "cross-encoder/ms-marco-MiniLM-L6-v2",
        "233902d25c440f23af6f7d6e94d2946bac0bee0a",
        WEIGHTS,
        (
            "821d1aa69520101d6e0737f78a042ae25b19e5cb9160701909d10434f4aeb0ae",
            "d241a60d5e8f04cc1b2b3e9ef7a4921b27bf526d9f6050ab90f9267a1f9e5c66",
        ),
        92,
    ),
}


def check_may_download(name: str) -> None:
    if os.environ.get("HF_HUB_OFFLINE", "").upper() in ("1", "ON", "YES", "TRUE"):
        message = f"the model {name} couldn't be downloaded: HF_HUB_OFFLINE is set"
        raise ModelError("model_unavailable", message)


def pull_hint(arguments: Sequence[str]) -> str:
    import shlex

    return f"Run `{shlex.join(['kenning', 'models', 'pull', *arguments])}`."


class ModelCache:
    def __init__(self, home: str) -> None:
        self.folder = os.path.join(home, FOLDER_NAME)

    def folder_of(self, name: str) -> str:
        from urllib.parse import quote

        return os.path.join(self.folder, "model--" + quote(name.replace("/", "--"), safe=""))

    def folders(self) -> list[str]:
        names = sorted(os.listdir(self.folder)) if os.path.isdir(self.folder) else []
        paths = (os.path.join(self.folder, name) for name in names if not name.startswith("."))
        return list(filter(os.path.isdir, paths))

    def cards(self, role: Role | None = None) -> list[Card]:
        """List the cached models, the last one pulled first."""
        cards = []
        for folder in self.folders():
            with suppress(OSError, ValueError):
                cards.append(_read_card(folder))
        wanted = (card for card in cards if role in (None, card.role))
        return sorted(wanted, key=lambda card: card.pulled_at, reverse=True)

    def card(self, name: str | None, role: Role, pulled_with: Sequence[str] = ()) -> Card:
        """Find a model by name or, without one, the model that was pulled last."""
        guessed = [name] if name else []
        if role == "reranking":
            guessed.append("--rerank")
        hint = pull_hint(pulled_with or guessed)
        if name is None:
            for card in self.cards(role):
                return card
            raise ModelError("model_missing", f"there is no {role} model", hint=hint)
        folder = self.folder_of(name)
        try:
            card = _read_card(folder)
        except FileNotFoundError:
            message = f"the model {name} is missing from {self.folder}"
            if not pulled_with and (others := [card.name for card in self.cards(role)]):
                hint += f" Or choose one that is there: {', '.join(others)}."
            raise ModelError("model_missing", message, hint=hint) from None
        except (OSError, ValueError):
            message = f"the model {name} is damaged: {os.path.join(folder, CARD)} can't be read"
            raise ModelError("model_damaged", message, hint=hint) from None
        if card.role != role:
            raise ModelError("model_unusable", f"the model {name} is for {card.role}, not {role}")
        return card

    def check(self, card: Card) -> None:
        """Raise unless every file is as it was pulled."""
        for name, (size, digest) in card.files.items():
            path = os.path.join(self.folder_of(card.name), name)
            if not os.path.isfile(path):
                problem = "is missing"
            elif (actual := os.path.getsize(path)) < size:
                problem = f"is truncated, to {actual:,} of {size:,} bytes"
            elif not os.access(path, os.R_OK):
                problem = "can't be read"
            elif measure(path) != (size, digest):
                problem = "has changed since it was pulled"
            else:
                continue
            raise ModelError(
                "model_damaged",
                f"the model {card.name} is damaged: {path} {problem}",
                hint=pull_hint(card.pulled_with or [card.name]),
            )


def measure(path: str) -> tuple[int, str]:
    """A file's size and SHA-256."""
    import hashlib

    with open(path, "rb") as file:
        return os.path.getsize(path), hashlib.file_digest(file, "sha256").hexdigest()


def write_card(folder: str, card: Card) -> None:
    """Replace a model's card atomically, since a server may be reading the old one."""
    path = os.path.join(folder, CARD)
    with open(path + ".new", "w", encoding="utf-8") as file:
        json.dump(card._asdict() | {"recipe": card.recipe._asdict()}, file, indent=2)
    os.replace(path + ".new", path)


def _read_card(folder: str) -> Card:
    with open(os.path.join(folder, CARD), "rb") as file:
        fields = json.load(file)
    try:
        files = {name: (int(size), digest) for name, (size, digest) in fields["files"].items()}
        recipe, pulled_with = Recipe(**fields["recipe"]), tuple(fields.get("pulled_with", ()))
        card = Card(**fields | {"files": files, "recipe": recipe, "pulled_with": pulled_with})
        is_typed = all(isinstance(text, str) for text in (card.name, card.pulled_at, *pulled_with))
        if (
            not is_typed
            or recipe.pooling not in get_args(Pooling)
            or not card.related - card.unrelated > 0
        ):
            raise ValueError(folder)
    except (LookupError, TypeError, AttributeError) as error:
        raise ValueError(folder) from error
    return card


@contextmanager
def importing_libraries(extra: str | None = None) -> Iterator[None]:
    """Explain a failed import of what runs models, which may be missing, old or broken."""
    try:
        with one_blas_thread():
            yield
    except ImportError as error:
        from kenning.installation import command_to_add

        reason = str(error).strip().partition("\n")[0]
        need = f"the `{extra}` extra, which this model needs," if extra else "a library"
        raise ModelError(
            "semantic_unavailable",
            f"{need} can't be loaded: {reason}",
            hint=f"Run `{command_to_add(extra)}`.",
        ) from error
