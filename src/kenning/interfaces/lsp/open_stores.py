"""Find the store that a file belongs to, and open it with the editor's buffers laid over it."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pygls.uris import to_fs_path
from pygls.workspace import Workspace as Editor

from kenning.interfaces.folder_watcher import Watcher
from kenning.interfaces.lsp.open_page import Buffer, OpenPage, OpenStore
from kenning.model.errors import StoreError
from kenning.pages.unsaved import TitleIndex, UnsavedPageSet
from kenning.text.encoding import storable
from kenning.workspace.caller import Caller
from kenning.workspace.creation import adopt_iwe_workspace, iwe_workspace
from kenning.workspace.workspace import Workspace

#: A user is typing, so a request skips outside edits rather than wait long for a writer.
_LOCK_TIMEOUT_SECONDS = 0.25


class OpenStores:
    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._watchers: dict[str, Watcher] = defaultdict(Watcher)
        self._titles: dict[str, TitleIndex] = defaultdict(TitleIndex)

    def buffers(self) -> list[Buffer]:
        opened = self._editor.text_documents.values()
        return [Buffer(file.uri, file.version, storable(file.source)) for file in opened]

    def buffer(self, uri: str) -> Buffer | None:
        path = path_of(uri)
        return next((buffer for buffer in self.buffers() if path_of(buffer.uri) == path), None)

    @contextmanager
    def open_page(self, uri: str, *, scans: bool = False) -> Iterator[OpenPage | None]:
        """Open a file as a page, or yield None if it is none.

        With `scans`, the folder is scanned first, so that even the newest outside edit is seen.
        """
        path = path_of(uri)
        for workspace in self._stores_near(os.path.dirname(path)):
            with workspace:
                if key := key_at(workspace, path):
                    with self.open_store(workspace, scans=scans) as store:
                        yield OpenPage(store, key) if store.page_set.existing([key]) else None
                    return
        yield None

    def stores(self) -> Iterator[Workspace]:
        """Yield the stores of the editor's folders and open files. The caller closes each."""
        seen = set()
        paths = (path_of(buffer.uri) for buffer in self.buffers())
        for folder in dict.fromkeys([*self._roots(), *map(os.path.dirname, paths)]):
            workspace = _store_at(folder) if os.path.isabs(folder) else None
            if workspace and workspace.location not in seen:
                seen.add(workspace.location)
                yield workspace

    @contextmanager
    def open_store(self, workspace: Workspace, *, scans: bool = False) -> Iterator[OpenStore]:
        self.absorb(workspace, scans=scans)
        opened = ((key_at(workspace, path_of(buffer.uri)), buffer) for buffer in self.buffers())
        buffers = {
            key: buffer for key, buffer in opened if key and not workspace.folder.passes_over(key)
        }
        folder = workspace.folder.path
        with workspace.database.reading():
            page_set = UnsavedPageSet(
                workspace, {key: buffer.text for key, buffer in buffers.items()}
            )
            titles, codec = self._titles[folder], self._editor.position_codec
            yield OpenStore(page_set, titles, buffers, self._editor_path(folder), codec)

    def absorb(self, workspace: Workspace, *, scans: bool = False) -> None:
        if scans:
            workspace.act_as(workspace.caller._replace(scans=True))
            workspace.absorb()
            return
        try:
            self._watchers[workspace.folder.path].absorb_if_needed(workspace)
        except StoreError as error:
            if error.code != "database_busy":
                raise

    def _roots(self) -> list[str]:
        uris = [folder.uri for folder in self._editor.folders.values()] or [self._editor.root_uri]
        return [path_of(uri) for uri in uris if uri]

    def _stores_near(self, folder: str) -> Iterator[Workspace]:
        """Yield every store that may own a folder, which can lie outside the store's project."""
        if not os.path.isabs(folder):
            return
        yield from filter(None, map(_store_at, dict.fromkeys([folder, *self._roots()])))
        personal = Workspace(_caller(folder)._replace(scope="global"))
        if personal.location.exists:
            yield personal

    def _editor_path(self, folder: str) -> str:
        for root in self._roots():
            with suppress(ValueError):  # they are on two drives
                path = os.path.join(root, os.path.relpath(folder, os.path.realpath(root)))
                if os.path.realpath(os.path.normpath(path)) == folder:
                    return os.path.normpath(path)
        return folder


def path_of(uri: str) -> str:
    """Convert a URI to a path. One that names no file, such as an untitled buffer, is kept."""
    return to_fs_path(uri) or uri


def key_at(workspace: Workspace, path: str) -> str | None:
    key = workspace.folder.key_at(os.path.realpath(path)) if os.path.isabs(path) else None
    return None if key is None or "/." in f"/{key}" else key


def _caller(folder: str) -> Caller:
    return Caller(folder, interface="lsp", scans=False, lock_timeout=_LOCK_TIMEOUT_SECONDS)


def _store_at(folder: str) -> Workspace | None:
    workspace = Workspace(_caller(folder))
    if not workspace.location.exists and iwe_workspace(folder):
        with Workspace(Caller(folder, interface="lsp")) as adopting:
            adopt_iwe_workspace(adopting)
        workspace = Workspace(_caller(folder))
    return workspace if workspace.location.exists else None
