"""Keep the index in step with the log."""

import json
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from typing import TYPE_CHECKING

from tantivy import Index

from kenning.mirrors.cursor import Cursor, can_follow
from kenning.mirrors.files import replace_file
from kenning.mirrors.index.index_schema import FORMAT, open_index
from kenning.mirrors.index.searcher import watching_for_damage
from kenning.model.entities import Redaction, Revision, Source
from kenning.model.errors import StoreError
from kenning.model.log import LIVE, Version
from kenning.model.progress import Progress, unwatched
from kenning.model.records import NamedTuple
from kenning.store import log, sources
from kenning.store.database import Database
from kenning.store.redactions import redacted_among
from kenning.store.sqlite import locked
from kenning.store.view import View

if TYPE_CHECKING:
    from tempfile import TemporaryDirectory

_STATE = "state.json"
_FOLLOWED = ("source", "revision", "page", "fact", "veil")
_WRITER_HEAP_BYTES = 64_000_000
_SECONDS_BETWEEN_BATCHES = 0.12
#: Long enough to outlast another process's rebuild of a large index.
_LOCK_TIMEOUT_SECONDS = 900.0


class _State(NamedTuple):
    """Which folder holds the index. A rebuild fills a new one, and names it only when done."""

    format: int
    folder: str
    operation: int
    hash: str

    @property
    def cursor(self) -> Cursor:
        return self.operation, self.hash


class _Owner(NamedTuple):
    """A document in a layer. Its entries are replaced together."""

    layer: int
    kind: str
    entity: str


class IndexMirror:
    def __init__(self, path: str, database: Database) -> None:
        self._path = self._home = path
        self._has_moved = False
        self._database = database
        self._scratch: TemporaryDirectory[str] | None = None
        self._opened: _State | None = None
        self._index: Index | None = None

    def close(self) -> None:
        self._index = None
        if self._scratch:
            self._scratch.cleanup()
        self._scratch, self._path = None, self._home

    @property
    def cursor(self) -> int | None:
        state = self._usable_state()
        return state.operation if state else None

    @property
    def is_on_its_way(self) -> bool:
        """Whether a missing index is only waiting for its first build, or for one under way."""
        if not os.path.exists(lock := self._home + ".lock"):
            return True
        try:
            with locked(lock, lock_timeout=0):
                return self._usable_state() != self._opened  # a build has just ended
        except StoreError as error:
            return error.code == "database_busy"

    def open(self) -> tuple[Index, Cursor]:
        """Open the index without catching up, and return it with its cursor."""
        self._ensure_writable()
        state = self._usable_state()
        if state != self._opened:
            self._opened, self._index = state, None
        if state is None:
            raise StoreError("index_damaged", "the search index is missing")
        if self._index is None:
            with watching_for_damage():
                index = open_index(os.path.join(self._path, state.folder))
                # By default a thread of tantivy's reads the mapped files again at any moment. If
                # one has been cut short by then, even an idle server dies of a bus error.
                index.config_reader(reload_policy="manual")
            self._index = index
        return self._index, state.cursor

    def open_elsewhere(self, progress: Progress) -> tuple[Index, Cursor]:
        """Open an unwritable index: a temporary copy that has caught up, or else itself as is."""
        with suppress(OSError, StoreError):
            if not self._has_moved:
                self._index = None
                self._move_aside()
                self.catch_up(progress)
                return self.open()
        self.close()
        return self.open()

    def catch_up(self, progress: Progress = unwatched, goal: int | None = None) -> None:
        """Index the log at least up to entry `goal`, which by default is the newest.

        One batch serves all who waited. If the log has moved past `goal`, more are likely to come.
        """
        state = self._usable_state()
        wanted = goal or log.head(self._database)[0]
        if state and state.operation >= wanted:
            return
        is_busy = goal and goal < log.head(self._database)[0]
        with self._lock():
            if is_busy:
                self._let_writes_gather(wanted)
            with self._database.reading():
                self._reach(wanted, progress)

    def _let_writes_gather(self, goal: int) -> None:
        """Space out a busy store's batches, since most of what one costs is its commit."""
        with suppress(OSError):
            if (state := self._saved_state()) and state.operation < goal:
                since = time.time() - os.path.getmtime(os.path.join(self._path, _STATE))
                time.sleep(max(_SECONDS_BETWEEN_BATCHES - abs(since), 0))

    def _reach(self, goal: int, progress: Progress) -> None:
        state = self._usable_state()
        if state is None:
            self._rebuild(progress)
        elif state.operation < goal:
            try:
                self._advance(state, progress)
            except StoreError as error:
                if error.code != "index_damaged":
                    raise
                self._rebuild()

    def lacks_only_additions(self, cursor: Cursor) -> bool:
        """Whether every entry that could be shown at `cursor` still can."""
        if cursor == log.head(self._database):
            return True
        return can_follow(self._database, cursor) and all(
            version.kind in ("page", "fact") and version.before is None
            for version in log.versions_after(self._database, cursor[0], _FOLLOWED)
        )

    def repair(self) -> None:
        """Rebuild the index that was last opened, unless another process already has."""
        with self._lock(), self._database.reading():
            state = self._usable_state()
            if state is None or (self._opened and state.folder == self._opened.folder):
                self._rebuild()

    def rebuild(self, progress: Progress) -> None:
        with self._lock(), self._database.reading():
            self._rebuild(progress)

    def problems(self) -> list[str]:
        """Catch up and check the index. Unlike a search, this doesn't rebuild a damaged one."""
        from kenning.mirrors.index.index_checks import damaged_files, differences

        with self._lock(), self._database.reading():
            if (saved := self._saved_state()) and saved.format != FORMAT:
                self._rebuild()  # another version wrote it, which is no fault
            state = self._usable_state()
            if state is None:
                is_blank = log.is_blank(self._database)
                return [] if is_blank else ["it is missing, or is of another log"]
            folder = os.path.join(self._path, state.folder)
            if damaged := list(damaged_files(folder)):
                return damaged
            if state.operation < log.head(self._database)[0]:
                self._advance(state, unwatched)
            with watching_for_damage():
                return list(differences(open_index(folder), View(self._database)))

    def _lock(self) -> AbstractContextManager[None]:
        self._ensure_writable()
        return locked(self._path + ".lock", _LOCK_TIMEOUT_SECONDS)

    def _saved_state(self) -> _State | None:
        try:
            with open(os.path.join(self._path, _STATE), "rb") as file:
                return _State(**json.load(file))
        except (OSError, ValueError, TypeError):
            return None

    def _usable_state(self) -> _State | None:
        state = self._saved_state()
        is_usable = state and state.format == FORMAT and can_follow(self._database, state.cursor)
        return state if is_usable else None

    def _advance(self, state: _State, progress: Progress) -> None:
        versions = log.versions_after(self._database, state.operation, _FOLLOWED)
        closed = log.layers_closed_after(self._database, state.operation)
        if versions or closed:
            with watching_for_damage():
                index = open_index(os.path.join(self._path, state.folder))
            self._write(index, self._owners(versions), closed, progress)
        self._save_state(state.folder)

    def _rebuild(self, progress: Progress = unwatched) -> None:
        import shutil

        self._index = None  # Windows removes no file that is open
        folder = os.urandom(6).hex()
        os.makedirs(os.path.join(self._path, folder))
        owners = [_Owner(LIVE, *name) for name in View(self._database).recallable_ids()]
        for layer in log.open_layers(self._database):
            owners += self._owners(log.versions_of_layer(self._database, layer))
        try:
            with watching_for_damage():
                index = open_index(os.path.join(self._path, folder), create=True)
            self._write(index, owners, [], progress)
        except BaseException:
            shutil.rmtree(os.path.join(self._path, folder), ignore_errors=True)
            raise
        self._save_state(folder)
        for name in set(os.listdir(self._path)) - {folder, _STATE}:
            shutil.rmtree(os.path.join(self._path, name), ignore_errors=True)

    def _owners(self, versions: Iterable[Version]) -> Iterator[_Owner]:
        redactions: list[Redaction] = []
        for version in versions:
            revision = version.after or version.before
            if isinstance(revision, Revision):
                displaced = sources.displaced_by(View(self._database, version.layer), revision)
                for source_id in (revision.source_id, *displaced):
                    yield _Owner(version.layer, "source", str(source_id))
            elif version.kind == "veil":
                states = (version.before, version.after)
                redactions += [state for state in states if isinstance(state, Redaction)]
            elif version.kind in _FOLLOWED:
                yield _Owner(version.layer, version.kind, version.entity)
        if not redactions:
            return
        for layer in (LIVE, *log.open_layers(self._database)):
            view = View(self._database, layer)
            for source in redacted_among(view, view.find(Source, layer=layer), redactions):
                yield _Owner(layer, "source", str(source.id))

    def _write(
        self,
        index: Index,
        owners: Iterable[_Owner],
        closed_layers: list[int],
        progress: Progress = unwatched,
    ) -> None:
        """Replace each owner's entries by what the store holds now, so a repeat does no harm."""
        from kenning.mirrors.index.entries import entries

        with watching_for_damage():
            writer = index.writer(_WRITER_HEAP_BYTES, num_threads=1)
            try:
                for layer in closed_layers:
                    writer.delete_documents_by_term("layer", layer)
                distinct = dict.fromkeys(owners)
                for done, owner in enumerate(distinct):
                    progress(done, len(distinct), "indexing")
                    name = ":".join(map(str, owner))
                    writer.delete_documents_by_term("owner", name)
                    view = View(self._database, owner.layer)
                    version = view.recallable_version(owner.kind, owner.entity)
                    if version is not None and owner.layer not in closed_layers:
                        document = view.document(owner.kind, owner.entity)
                        # Handed over one by one, each would have to wake tantivy's thread.
                        for entry in list(entries(view, document, version, name)):
                            writer.add_document(entry)
                writer.commit()
            finally:
                writer.wait_merging_threads()  # which also gives up tantivy's own lock

    def _save_state(self, folder: str) -> None:
        state = _State(FORMAT, folder, *log.head(self._database))
        replace_file(os.path.join(self._path, _STATE), json.dumps(state._asdict()).encode())

    def _ensure_writable(self) -> None:
        if not self._database.writable and not self._has_moved:
            self._move_aside()

    def _move_aside(self) -> None:
        """Continue in a temporary folder of links, since tantivy won't open a read-only one."""
        self._has_moved = True
        import shutil
        from tempfile import TemporaryDirectory

        def link(original: str, copy: str) -> None:
            # tantivy opens its own lock and list files to write; segments never change.
            if original.endswith((".json", ".lock")):
                shutil.copyfile(original, copy)
                return
            try:
                os.symlink(original, copy)
            except OSError:  # Windows allows links only to some users
                shutil.copyfile(original, copy)

        self._scratch = TemporaryDirectory(prefix="kenning-", ignore_cleanup_errors=True)
        original, self._path = self._path, os.path.join(self._scratch.name, "index")
        for folder, _, names in os.walk(original):
            copy = os.path.join(self._path, os.path.relpath(folder, original))
            os.makedirs(copy, exist_ok=True)
            for name in names:
                with suppress(FileNotFoundError, PermissionError):  # the index is then rebuilt
                    link(os.path.join(folder, name), os.path.join(copy, name))
