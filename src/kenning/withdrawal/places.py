"""Every place where kenning writes text, and how each is cleared once history is rewritten.

Whatever comes to write somewhere new adds a `Place` to `PLACES`. Clearing must be safe to repeat,
and may use only the store and the censor: after a crash, the text itself is no longer known.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatch
from glob import glob
from typing import NamedTuple

from kenning.mirrors.engines.mirror import discard_engine
from kenning.mirrors.renditions import raw_path
from kenning.model.entities import Page, Source, Writeback
from kenning.model.errors import KenningError, StoreError
from kenning.store.local import drop_rows
from kenning.text.censor import Censor
from kenning.withdrawal.backups import backup_files, clear_backups
from kenning.withdrawal.branch import clear_branch
from kenning.withdrawal.scan import holds_text
from kenning.workspace.location import DAMAGED_NAME
from kenning.workspace.vectors import discard_vectors, sift_vectors
from kenning.workspace.workspace import Workspace

_TEMPORARY = ".kenning-*.tmp"


class Place(NamedTuple):
    name: str
    #: Patterns for its files and folders, from the top of the store's folder.
    inside: tuple[str, ...]
    clear: Callable[[Workspace, Censor], None]
    #: Its files that are somewhere else. The final scan reads these, and the store's whole folder.
    outside: Callable[[Workspace], Iterable[str]] = lambda _: ()
    #: If those files are people's: the part of one that kenning wrote.
    own_part: Callable[[bytes], bytes] | None = None


def _clear_pages(store: Workspace, _: Censor) -> None:
    store.folder.rewrite()
    store.folder.catch_up()


def _page_files(store: Workspace) -> list[str]:
    return [store.folder.path_of(page.key) for page in store.live.find(Page)]


def _clear_generated(store: Workspace, _: Censor) -> None:
    store.generated.rewrite(store.caller.progress)
    # A command in another worktree may have written copies that this one has no record of.
    kept = {store.location.inside(*raw_path(each).split("/")) for each in store.live.find(Source)}
    _remove(set(_matching(store, "raw/sources/[0-9]*--*")) - kept)


def _clear_blocks(store: Workspace, _: Censor) -> None:
    store.instructions.catch_up()


def _blocks(store: Workspace) -> list[str]:
    return [store.location.on_disk(each.id) for each in store.live.find(Writeback)]


def _block_in(content: bytes) -> bytes:
    _, begin, rest = content.partition(b"<!-- kenning:begin")
    return begin + rest.partition(b"<!-- kenning:end")[0]


def _clear_index(store: Workspace, _: Censor) -> None:
    """Deleted entries and their terms stay in a segment, so every segment goes."""
    store.index.rebuild(store.caller.progress)


def _clear_vectors(store: Workspace, censor: Censor) -> None:
    """A text can be guessed from its vector. Those of the texts that are unchanged may stay."""
    try:
        sift_vectors(store)
    except KenningError:  # without the libraries, or with damaged files, none can be told apart
        discard_vectors(store)
    if any(holds_text(path, censor) for path in _matching(store, "vectors/**")):
        discard_vectors(store)  # by chance, or in the model's name


def _clear_engines(store: Workspace, _: Censor) -> None:
    for folder in filter(os.path.isdir, _matching(store, "graph-*")):
        discard_engine(folder)


def _clear_checkpoints(store: Workspace, censor: Censor) -> None:
    """A checkpoint only points into the log, so only its name can hold text."""
    for path in _matching(store, "checkpoints/*.json"):
        folder, name = os.path.split(path.removesuffix(".json"))
        if (new := censor.text(name)) != name:
            while os.path.exists(os.path.join(folder, f"{new}.json")):
                new += "-again"
            os.rename(path, os.path.join(folder, f"{new}.json"))


def _clear_work(store: Workspace, _: Censor) -> None:
    """A result may list any page or source. Work that is going on writes its record again."""
    _remove(_matching(store, "work/*.json"))


def _clear_hook_records(store: Workspace, censor: Censor) -> None:
    """They are meant to hold only ids, but the message of a fault may quote anything."""
    for path in filter(os.path.isfile, _matching(store, "hooks/**")):
        name = os.path.relpath(path, store.location.inside("hooks"))
        if censor.holds_string(name) or holds_text(path, censor):
            _remove([path])


def _clear_temporary(store: Workspace, censor: Censor) -> None:
    _remove(path for path in _temporary_files(store) if holds_text(path, censor))


def _temporary_files(store: Workspace) -> Iterator[str]:
    """What a process that was killed while writing has left."""
    yield from _matching(store, f"**/{_TEMPORARY}")
    beside = map(os.path.dirname, _page_files(store) + _blocks(store))
    yield from _matching(store, f"**/{_TEMPORARY}", store.location.shared)
    for folder in {store.folder.path, *beside}:
        yield from (os.path.join(folder, name) for name in glob(_TEMPORARY, root_dir=folder))


def _clear_local(store: Workspace, censor: Censor) -> None:
    for path in _matching(store, "local-*.db"):
        drop_rows(path, censor.holds_string)


def _clear_damaged(store: Workspace, _: Censor) -> None:
    """What `restore` has set aside can't be rewritten."""
    _remove(_matching(store, f"{DAMAGED_NAME}/*/*"))


def _clear_database(store: Workspace, _: Censor) -> None:
    if not store.database.compact():
        raise StoreError("database_busy", "another process is still reading the store as it was")


#: In the order in which they are cleared.
PLACES = (
    # It comes first since it waits for a backup in progress, which reads the store as it was.
    Place("backups", (), clear_backups, backup_files),
    Place("damaged copies", (DAMAGED_NAME,), _clear_damaged),
    Place("database", ("kenning.db*", "lineage"), _clear_database),
    Place("page files", ("wiki",), _clear_pages, _page_files),
    Place("generated files", ("raw", "schema.md", "purpose.md"), _clear_generated),
    Place("instruction blocks", (), _clear_blocks, _blocks, _block_in),
    Place("index", ("index", "index.lock"), _clear_index),
    Place("vectors", ("vectors", "vectors*.lock"), _clear_vectors),
    Place("graph engines", ("graph-*",), _clear_engines),
    Place("checkpoints", ("checkpoints",), _clear_checkpoints),
    Place("work records", ("work",), _clear_work),
    Place("hook records", ("hooks", "reminded"), _clear_hook_records),
    Place("temporary files", (_TEMPORARY,), _clear_temporary, _temporary_files),
    Place("local databases", ("local-*.db*",), _clear_local),
    Place("memory branch", (), clear_branch),
)

#: People's own files in the store's folder. One that holds the text is listed and left alone.
PEOPLES_FILES = (
    "config.toml",
    "private.toml",
    "project.json",
    "capture.json",
    ".gitignore",
    "kept/*",
    "formations/*",
    "setup/*",
    "schemas/*",
    "raw/assets/*",
)


def place_of(name: str) -> Place | None:
    """The place that a path within the store's folder belongs to."""
    top = name.partition("/")[0]
    return next((each for each in PLACES if any(fnmatch(top, one) for one in each.inside)), None)


def _matching(store: Workspace, pattern: str, top: str | None = None) -> list[str]:
    top = top or store.location.folder
    names = glob(pattern, root_dir=top, recursive=True)
    return [os.path.normpath(os.path.join(top, name)) for name in names]


def _remove(paths: Iterable[str]) -> None:
    for path in list(paths):
        with suppress(FileNotFoundError):
            os.remove(path)
