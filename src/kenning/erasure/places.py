"""Every place where kenning writes text, how each is cleared after an erasure, and the final scan.

Code that writes somewhere new adds a `TextPlace` to `PLACES`. Clearing must be safe to repeat, and
may use only the store and the erasure filter: after a crash, the text itself is no longer known.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatch
from glob import glob
from typing import NamedTuple

from kenning.commit.erasing import complete_erasure
from kenning.embeddings import model_cache
from kenning.erasure.backup_clearing import backup_files, clear_backups
from kenning.erasure.scan import backup_holds_text, holds_text, is_in, tables_holding_text
from kenning.erasure.tombstones import clear_branch
from kenning.mirrors.branch import sealed
from kenning.mirrors.engines.engine_mirror import discard_engine
from kenning.mirrors.files import read_file
from kenning.mirrors.renditions import raw_path
from kenning.model.entities import Page, Source, Writeback
from kenning.model.erasure import Copy, Erasure
from kenning.model.errors import KenningError, StoreError
from kenning.sources.tracking import cache as tracking_cache
from kenning.store.erasure_filter import ErasureFilter
from kenning.store.erasures import erasure_filter_of
from kenning.store.local_state import drop_rows
from kenning.workspace import git_cache, worker_address
from kenning.workspace.location import BACKUPS_NAME, DAMAGED_NAME, SHARED_NAMES, Location, is_inside
from kenning.workspace.registry import PROJECTS
from kenning.workspace.vector_access import compact_vectors, discard_vectors
from kenning.workspace.workspace import Workspace

_TEMPORARY = ".kenning-*.tmp"


class TextPlace(NamedTuple):
    name: str
    #: Patterns for its files and folders, from the top of the store's folder.
    inside: tuple[str, ...]
    clear: Callable[[Workspace, ErasureFilter], None]
    #: Its files that are somewhere else. The final scan reads these, and the store's whole folder.
    outside: Callable[[Workspace], Iterable[str]] = lambda _: ()
    #: If those files are people's: the part of one that kenning wrote.
    own_part: Callable[[bytes], bytes] | None = None


def _clear_pages(store: Workspace, _: ErasureFilter) -> None:
    store.folder.rewrite()
    store.folder.catch_up()


def _page_files(store: Workspace) -> list[str]:
    return [store.folder.path_of(page.key) for page in store.live.find(Page)]


def _clear_generated(store: Workspace, _: ErasureFilter) -> None:
    store.generated.rewrite(store.caller.progress)
    # A command in another worktree may have written copies that this one has no record of.
    kept = {
        store.location.inside(*raw_path(source).split("/")) for source in store.live.find(Source)
    }
    _remove(set(_matching(store, "raw/sources/[0-9]*--*")) - kept)


def _clear_blocks(store: Workspace, _: ErasureFilter) -> None:
    store.instructions.catch_up()


def _blocks(store: Workspace) -> list[str]:
    return [store.location.on_disk(writeback.id) for writeback in store.live.find(Writeback)]


def _block_in(content: bytes) -> bytes:
    _, begin, rest = content.partition(b"<!-- kenning:begin")
    return begin + rest.partition(b"<!-- kenning:end")[0]


def _clear_index(store: Workspace, _: ErasureFilter) -> None:
    """Rebuild the index, since deleted entries and their terms stay in its segments."""
    store.index.rebuild(store.caller.progress)


def _clear_vectors(store: Workspace, erasure_filter: ErasureFilter) -> None:
    """Drop the vectors of changed texts, since a text can be guessed from its vector."""
    try:
        compact_vectors(store)
    except KenningError:  # without the libraries, or with damaged files, none can be told apart
        discard_vectors(store)
    if any(holds_text(path, erasure_filter) for path in _matching(store, "vectors/**")):
        discard_vectors(store)  # by chance, or in the model's name


def _clear_engines(store: Workspace, _: ErasureFilter) -> None:
    for folder in filter(os.path.isdir, _matching(store, "graph-*")):
        discard_engine(folder)


def _clear_checkpoints(store: Workspace, erasure_filter: ErasureFilter) -> None:
    """Rename checkpoints. One only points into the log, so only its name can hold text."""
    for path in _matching(store, "checkpoints/*.json"):
        folder, name = os.path.split(path.removesuffix(".json"))
        if (new := erasure_filter.text(name)) != name:
            while os.path.exists(os.path.join(folder, f"{new}.json")):
                new += "-again"
            os.rename(path, os.path.join(folder, f"{new}.json"))


def _clear_work(store: Workspace, _: ErasureFilter) -> None:
    """Delete job records, whose results may list any document. A running job rewrites its own."""
    _remove(_matching(store, "work/*.json"))


def _clear_tracking(store: Workspace, _: ErasureFilter) -> None:
    """Delete where citations lead, which names files, and the text of changed documents."""
    _remove(_matching(store, f"{tracking_cache.FOLDER_NAME}/*"))


def _clear_hook_records(store: Workspace, erasure_filter: ErasureFilter) -> None:
    """Delete the hook records that hold the text, as a fault's message may."""
    for path in filter(os.path.isfile, _matching(store, "hooks/**")):
        name = os.path.relpath(path, store.location.inside("hooks"))
        if erasure_filter.holds_string(name) or holds_text(path, erasure_filter):
            _remove([path])


def _clear_git_cache(store: Workspace, erasure_filter: ErasureFilter) -> None:
    """Delete the files that hold the text, as a branch's name may."""
    paths = _matching(store, f"{git_cache.FOLDER_NAME}/*")
    _remove(path for path in paths if holds_text(path, erasure_filter))


def _clear_window_files(store: Workspace, erasure_filter: ErasureFilter) -> None:
    """Delete the checksums of lines, and each snapshot in which a file's name has the text."""
    _remove(_matching(store, "window-files/*/start-lines"))
    paths = filter(os.path.isfile, _matching(store, "window-files/**"))
    _remove(path for path in paths if holds_text(path, erasure_filter))


def _clear_temporary(store: Workspace, erasure_filter: ErasureFilter) -> None:
    _remove(path for path in _temporary_files(store) if holds_text(path, erasure_filter))


def _temporary_files(store: Workspace) -> Iterator[str]:
    """Yield the temporary files that killed processes have left."""
    yield from _matching(store, f"**/{_TEMPORARY}")
    beside = map(os.path.dirname, _page_files(store) + _blocks(store))
    yield from _matching(store, f"**/{_TEMPORARY}", store.location.shared)
    for folder in {store.folder.path, *beside}:
        yield from (os.path.join(folder, name) for name in glob(_TEMPORARY, root_dir=folder))


def _clear_local(store: Workspace, erasure_filter: ErasureFilter) -> None:
    for path in _matching(store, "local-*.db"):
        drop_rows(path, erasure_filter.holds_string)


def _end_workers(store: Workspace, _: ErasureFilter) -> None:
    """End the hook workers, whose caches may hold the text, by removing their sockets.

    Servers start new ones. All go, since any may have read the global store.
    """
    _remove(_matching(store, f"*{worker_address.SOCKET_SUFFIX}", worker_address.workers_folder()))


def _clear_damaged(store: Workspace, _: ErasureFilter) -> None:
    """Delete the damaged databases that `restore` set aside, which can't be rewritten."""
    _remove(_matching(store, f"{DAMAGED_NAME}/*/*"))


def _clear_personal_branch(store: Workspace, _: ErasureFilter) -> None:
    sealed.empty_cache(store.location.inside(sealed.FOLDER_NAME))


def _clear_database(store: Workspace, _: ErasureFilter) -> None:
    if not store.database.compact():
        raise StoreError("database_busy", "another process is still reading the store as it was")


#: In the order in which they are cleared.
PLACES = (
    # It comes first since it waits for a backup in progress, which reads the store as it was.
    TextPlace("backups", (), clear_backups, backup_files),
    TextPlace("damaged copies", (DAMAGED_NAME,), _clear_damaged),
    TextPlace("database", ("kenning.db*", "lineage"), _clear_database),
    TextPlace("page files", ("wiki",), _clear_pages, _page_files),
    TextPlace("generated files", ("raw", "schema.md", "purpose.md"), _clear_generated),
    TextPlace("instruction blocks", (), _clear_blocks, _blocks, _block_in),
    TextPlace("index", ("index", "index.lock"), _clear_index),
    TextPlace("vectors", ("vectors", "vectors*.lock"), _clear_vectors),
    TextPlace("graph engines", ("graph-*",), _clear_engines),
    TextPlace("checkpoints", ("checkpoints",), _clear_checkpoints),
    TextPlace("work records", ("work",), _clear_work),
    TextPlace("citation trails", (tracking_cache.FOLDER_NAME,), _clear_tracking),
    TextPlace("windows' snapshots", ("window-files",), _clear_window_files),
    TextPlace("hook records", ("hooks", "reminded"), _clear_hook_records),
    TextPlace("Git cache", (git_cache.FOLDER_NAME,), _clear_git_cache),
    TextPlace("temporary files", (_TEMPORARY,), _clear_temporary, _temporary_files),
    TextPlace("local databases", ("local-*.db*",), _clear_local),
    TextPlace("memory branch", (), clear_branch),
    TextPlace("personal branch", (sealed.FOLDER_NAME, "sync*.lock"), _clear_personal_branch),
    TextPlace("hook workers", (), _end_workers),
)

#: People's own files in the store's folder. One that holds the text is listed and left alone.
PEOPLES_FILES = (
    "config.toml",
    "private.toml",
    "project.json",
    "capture.json",
    "sync.json",
    "personal.key",
    ".gitignore",
    "kept/*",
    "formations/*",
    "setup/*",
    "schemas/*",
    "raw/assets/*",
)


def place_of(name: str) -> TextPlace | None:
    """The place that a path within the store's folder belongs to."""
    top = name.partition("/")[0]
    return next(
        (place for place in PLACES if any(fnmatch(top, pattern) for pattern in place.inside)), None
    )


def _matching(store: Workspace, pattern: str, top: str | None = None) -> list[str]:
    top = top or store.location.folder
    names = glob(pattern, root_dir=top, recursive=True)
    return [os.path.normpath(os.path.join(top, name)) for name in names]


def _remove(paths: Iterable[str]) -> None:
    for path in list(paths):
        with suppress(FileNotFoundError):
            os.remove(path)


class Leftover(NamedTuple):
    place: str
    #: The file or table that holds the text, or why the place couldn't be cleared.
    problem: str


class ClearingOutcome(NamedTuple):
    left: list[Leftover]
    copies: list[Copy]


def finish(store: Workspace, erasures: Sequence[Erasure]) -> ClearingOutcome:
    """Clear every place, scan for what is left, and mark the erasures complete if nothing is."""
    erasure_filter = erasure_filter_of(store.database, [erasure.id for erasure in erasures])
    assert erasure_filter
    progress = store.caller.progress
    finished = ClearingOutcome([], [copy for erasure in erasures for copy in erasure.copies])
    for done, place in enumerate(PLACES):
        progress(done, len(PLACES), f"clearing the {place.name}")
        try:
            place.clear(store, erasure_filter)
        except (OSError, StoreError) as error:
            finished.left.append(Leftover(place.name, erasure_filter.text(str(error))))
    progress(0, 1, "scanning")
    tables = sorted(tables_holding_text(store.database, erasure_filter))
    finished.left.extend(Leftover("database", f"table {table}") for table in tables)
    for place_name, path in files_holding_text(store, erasure_filter):
        if place_name is None:
            finished.copies.append(Copy(erasure_filter.text(path), "a file of your own"))
        else:
            finished.left.append(Leftover(place_name, erasure_filter.text(path)))
    if not finished.left:
        progress(1, 1, "completing")
        for erasure in erasures:
            complete_erasure(store.live, erasure)
        store.database.fold_wal(truncate=True)
    return finished


def drop_reminder(store: Workspace) -> None:
    """Drop the warning to finish an erasure, in a command that is about to do so."""
    store.warnings[:] = [warning for warning in store.warnings if warning != store.erasure_reminder]


def files_holding_text(
    store: Workspace, erasure_filter: ErasureFilter
) -> Iterator[tuple[str | None, str]]:
    """Yield the place and path of each file that holds erased text. A person's has no place."""
    found: dict[str, tuple[str | None, str]] = {}
    for path, name in _own_files(store.location):
        is_attachment = name.startswith("wiki/") and not name.endswith((".md", ".tmp"))
        is_peoples = is_attachment or any(fnmatch(name, pattern) for pattern in PEOPLES_FILES)
        if not is_inside(path, store.location.folder):  # in the tree, kenning writes few names
            is_peoples |= name.partition("/")[0] not in SHARED_NAMES and not name.endswith(".tmp")
        place = place_of(name)
        found[path] = (None if is_peoples else place.name if place else "unknown file", name)
    for place in PLACES:
        for path in place.outside(store):
            is_own = True
            if place.own_part and os.path.isfile(path):
                is_own = is_in(place.own_part(read_file(path, path)), erasure_filter)
            found.setdefault(path, (place.name if is_own else None, os.path.basename(path)))
    for path, (place_name, name) in sorted(found.items()):
        holds = backup_holds_text if place_name == "backups" else holds_text
        if erasure_filter.holds_string(name) or holds(path, erasure_filter):
            yield place_name, path


def _own_files(location: Location) -> Iterator[tuple[str, str]]:
    """The path and name of each file in the private folder and in `.kenning/`."""
    for top in dict.fromkeys((location.folder, location.shared)):
        for folder, inner, files in os.walk(top):
            if folder == top and location.scope == "global":
                # A model's vocabulary has most words, and none of them came from the store. Its
                # own backups are a place's, and the rest belongs to other stores.
                # Workers have only sockets and empty locks.
                apart = {
                    model_cache.FOLDER_NAME,
                    BACKUPS_NAME,
                    PROJECTS,
                    worker_address.FOLDER_NAME,
                }
                inner[:] = sorted(set(inner) - apart)
            for path in (os.path.join(folder, file) for file in files):
                yield path, os.path.relpath(path, top).replace(os.sep, "/")
