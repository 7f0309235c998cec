"""Files made for people to browse: the wiki's index, log and overview, and raw copies of sources.

Unlike pages they are never read back. Only files that kenning wrote are ever removed.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress

from kenning.mirrors.cursor import can_follow
from kenning.mirrors.files import replace_file
from kenning.model.entities import OWN_WIKI, Page, Source
from kenning.model.identity import sha256
from kenning.model.log import LIVE, Version
from kenning.model.progress import Progress, unwatched
from kenning.store import log
from kenning.store.local_state import LocalState
from kenning.store.redactions import shown_content
from kenning.store.view import View

#: The name of the cursor. Change it when the files' contents change, and all are written again.
_NAME = "generated 2"
_INDEX = "wiki/index.md"


class GeneratedFiles:
    def __init__(self, path_of: Callable[[str], str], live: View, local: LocalState) -> None:
        self._path = path_of
        self._live = live
        self._local = local

    def catch_up(self) -> None:
        database = self._live.database
        has_wiki = self._live.tree == OWN_WIKI
        is_there = os.path.exists(self._path(_INDEX if has_wiki else "purpose.md"))
        if self._local.cursor(_NAME) == log.head(database) and is_there:
            return
        with self._local.database.writing(), database.reading():
            cursor = self._local.cursor(_NAME)
            is_cleaned_out = not os.path.exists(self._path("purpose.md"))
            if cursor is None or is_cleaned_out or not can_follow(database, cursor):
                self.rewrite(unwatched)
                return
            versions = log.versions_after(database, cursor[0], ["page", "source", "guide"])
            versions = [version for version in versions if version.layer == LIVE]
            for name, content in self._changed(versions):
                self._put(name, content)
            self._local.set_cursor(_NAME, log.head(database))

    def rewrite(self, progress: Progress) -> list[str]:
        """Bring every file up to date, and return their paths within the store."""
        with self._local.database.writing(), self._live.database.reading():
            os.makedirs(self._path("raw/assets"), exist_ok=True)
            written = []
            for name, content in self._every_file(progress):
                self._put(name, content)
                if content is not None:
                    written.append(name)
            self._local.set_cursor(_NAME, log.head(self._live.database))
        return written

    def problems(self, progress: Progress) -> list[str]:
        """Catch up, which mends only what the store changed, and list the files still wrong."""
        with self._local.database.writing(), self._live.database.reading():
            self.catch_up()
            files = (
                (name, self._read(name), wanted) for name, wanted in self._every_file(progress)
            )
            return [
                f"{name} {'is missing' if found is None else 'is not what the store says'}"
                for name, found, wanted in files
                if found != wanted
            ]

    def _every_file(self, progress: Progress) -> Iterator[tuple[str, bytes | None]]:
        """Yield each file's name and content, which is None if the file should be removed."""
        from kenning.mirrors import renditions

        texts = renditions.guides(self._live)
        if self._live.tree == OWN_WIKI:
            texts |= renditions.summaries(self._live) | {_INDEX: renditions.index(self._live)}
        yield from ((name, text.encode()) for name, text in texts.items())
        copies = {renditions.raw_path(source): source for source in self._kept_sources()}
        copies.pop("", None)
        for done, (name, source) in enumerate(copies.items()):
            progress(done, len(copies), "writing")
            yield name, shown_content(self._live, source)
        for name in set(self._local.generated_paths()) - texts.keys() - copies.keys():
            yield name, None

    def _kept_sources(self) -> list[Source]:
        found = self._live.find(Source)
        return [source for source in found if not self._live.is_collected(source.content_hash)]

    def _changed(self, versions: list[Version]) -> Iterator[tuple[str, bytes | None]]:
        from kenning.mirrors import renditions

        has_wiki = self._live.tree == OWN_WIKI
        texts = renditions.summaries(self._live) if has_wiki else {}
        if any(version.kind == "guide" for version in versions):
            texts |= renditions.guides(self._live)
        states = [state for version in versions for state in (version.before, version.after)]
        keys = {state.key for state in states if isinstance(state, Page)}
        if has_wiki and (keys or not os.path.exists(self._path(_INDEX))):
            old = self._read(_INDEX)
            is_ours = old is not None and sha256(old) == self._local.generated_hash(_INDEX)
            texts[_INDEX] = renditions.index(
                self._live, old.decode() if old and is_ours else None, keys
            )
        yield from ((name, text.encode()) for name, text in texts.items())
        touched = {state for state in states if isinstance(state, Source)}
        for source in touched:
            if name := renditions.raw_path(source):
                is_kept = self._live.get(Source, source.id) is not None
                is_kept = is_kept and not self._live.is_collected(source.content_hash)
                yield name, shown_content(self._live, source) if is_kept else None

    def _read(self, name: str) -> bytes | None:
        with suppress(FileNotFoundError), open(self._path(name), "rb") as file:
            return file.read()
        return None

    def _put(self, name: str, content: bytes | None) -> None:
        if content is None:
            with suppress(FileNotFoundError):
                os.remove(self._path(name))
        elif self._read(name) != content:
            lock = self._local.database.path
            replace_file(self._path(name), content, durable=False, writer=lock)
        self._local.set_generated(name, None if content is None else sha256(content))
