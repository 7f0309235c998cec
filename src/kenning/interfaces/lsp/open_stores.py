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
from kenning.pages.unsaved import Titles, UnsavedPageSet
from kenning.text.encoding import storable
from kenning.workspace.caller import Caller
from kenning.workspace.creation import adopt_iwe_workspace, iwe_workspace
from kenning.workspace.workspace import Workspace

#: A person is typing, so a request does without outside edits sooner than wait for a writer.
_LOCK_TIMEOUT_SECONDS = 0.25


class OpenStores:
    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._watchers: dict[str, Watcher] = defaultdict(Watcher)
        self._titles: dict[str, Titles] = defaultdict(Titles)

    def buffers(self) -> list[Buffer]:
        opened = self._editor.text_documents.values()
        return [Buffer(each.uri, each.version, storable(each.source)) for each in opened]

    def buffer(self, uri: str) -> Buffer | None:
        path = path_of(uri)
        return next((each for each in self.buffers() if path_of(each.uri) == path), None)

    @contextmanager
    def focus(self, uri: str, *, scans: bool = False) -> Iterator[OpenPage | None]:
        """None if the file is no page. With `scans`, no outside edit is missed, however new."""
        path = path_of(uri)
        for workspace in self._stores_near(os.path.dirname(path)) if os.path.isabs(path) else ():
            with workspace:
                if key := key_at(workspace, path):
                    with self.shelf(workspace, scans=scans) as shelf:
                        yield OpenPage(shelf, key) if shelf.library.existing([key]) else None
                    return
        yield None

    def stores(self) -> Iterator[Workspace]:
        """Those of the editor's folders and of its open files. The caller closes each."""
        seen = set()
        paths = (path_of(each.uri) for each in self.buffers())
        for folder in dict.fromkeys([*self._roots(), *map(os.path.dirname, paths)]):
            workspace = _store_at(folder) if os.path.isabs(folder) else None
            if workspace and workspace.location not in seen:
                seen.add(workspace.location)
                yield workspace

    @contextmanager
    def shelf(self, workspace: Workspace, *, scans: bool = False) -> Iterator[OpenStore]:
        self.absorb(workspace, scans=scans)
        opened = ((key_at(workspace, path_of(each.uri)), each) for each in self.buffers())
        buffers = {
            key: buffer for key, buffer in opened if key and not workspace.folder.passes_over(key)
        }
        folder = workspace.folder.path
        with workspace.database.reading():
            library = UnsavedPageSet(workspace, {key: each.text for key, each in buffers.items()})
            spelled = self._as_spelled(folder)
            yield OpenStore(
                library, self._titles[folder], buffers, spelled, self._editor.position_codec
            )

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
        uris = [each.uri for each in self._editor.folders.values()] or [self._editor.root_uri]
        return [path_of(uri) for uri in uris if uri]

    def _stores_near(self, folder: str) -> Iterator[Workspace]:
        """A store may adopt a folder that lies outside its project."""
        yield from filter(None, map(_store_at, dict.fromkeys([folder, *self._roots()])))
        personal = Workspace(_caller(folder)._replace(scope="global"))
        yield from [personal] if personal.location.exists else []

    def _as_spelled(self, folder: str) -> str:
        for root in self._roots():
            with suppress(ValueError):  # they are on two drives
                spelled = os.path.join(root, os.path.relpath(folder, os.path.realpath(root)))
                if os.path.realpath(os.path.normpath(spelled)) == folder:
                    return os.path.normpath(spelled)
        return folder


def path_of(uri: str) -> str:
    """What is no file, such as an untitled buffer, keeps its URI."""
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
