"""Answer a server's questions about cited files. The files themselves stay here."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING

from kenning.model.citation import Freshness, PresentText, Trail
from kenning.model.errors import InvalidError, KenningError, RefusedError
from kenning.model.identity import sha256
from kenning.model.remote_caller import FreshnessAnswer, FreshnessQuestion
from kenning.sources.documents.conversion import notebook_as_text, read_as_text
from kenning.text.encoding import split_lines
from kenning.text.parts import NOTEBOOK
from kenning.workspace.location import Location

if TYPE_CHECKING:
    from kenning.sources.tracking.tracker import Tracker


def own_file(location: Location, path: str) -> str | None:
    """Resolve a path from the server, where any token can name one. None outside the project."""
    if os.path.isabs(path) or "\0" in path:
        return None
    on_disk = location.on_disk(path)
    return None if os.path.isabs(location.tracked(on_disk)) else on_disk


class FreshnessResponder:
    """Compares cited sources with this machine's files, reading each only once."""

    def __init__(self, location: Location, text_of: Callable[[str], str]) -> None:
        """`text_of` fetches a source by its hash, which is needed only if its file differs."""
        self._location = location
        self._text_of = text_of
        self._files: dict[str, tuple[str, bytes] | Freshness | None] = {}
        self._sources: dict[str, bytes] = {}
        self._changed: list[tuple[FreshnessQuestion, Trail]] = []

    def answer(self, question: FreshnessQuestion) -> FreshnessAnswer:
        path, content_hash, lines = question
        if (file := self._file(path)) is None:
            return FreshnessAnswer(question, None)
        if path.lower().endswith(NOTEBOOK) and isinstance(file, tuple) and file[0] != content_hash:
            with suppress(KenningError):  # an earlier version stored it as JSON
                text, in_text = notebook_as_text(self._stored(content_hash), lines or (1, 1))
                content_hash, lines = sha256(text), lines and in_text
                self._sources[content_hash] = text
        if isinstance(file, tuple) and file[0] == content_hash:
            return FreshnessAnswer(question, "current", None if lines == question.lines else lines)
        if lines is None:
            if not isinstance(file, tuple):
                return FreshnessAnswer(question, file)
            is_same = content_hash == self._hash_when_masked(path, file[1])
            return FreshnessAnswer(question, "current" if is_same else "changed")
        try:
            trail = self._tracker.follow(
                path, lines, content_hash, lambda: self._stored(content_hash)
            )
        except KenningError:  # the source has been collected, say, or a role may not read it
            return FreshnessAnswer(question, None if isinstance(file, tuple) else file)
        if trail.freshness == "changed":
            self._changed.append((question, trail))
        elsewhere = None if trail.path == path else trail.path
        return FreshnessAnswer(question, trail.freshness, trail.lines, elsewhere)

    def present_texts(self) -> list[PresentText]:
        """What stands in place of the lines that were found to have changed."""
        if not self._changed:
            return []
        from kenning.sources.tracking.excerpts import Excerpter

        excerpter = Excerpter(self._location, self._tracker, self._content)
        found = (
            excerpter.brief(trail, partial(self._cited, asked)) for asked, trail in self._changed
        )
        return list(filter(None, found))

    def _cited(self, question: FreshnessQuestion) -> list[str]:
        first, last = question.lines or (1, 0)
        with suppress(KenningError):
            return split_lines(self._stored(question.content_hash).decode())[first - 1 : last]
        return []

    @cached_property
    def _tracker(self) -> "Tracker":
        from kenning.sources.tracking.tracker import Tracker

        return Tracker(self._location, self._content)

    def _file(self, path: str) -> tuple[str, bytes] | Freshness | None:
        if path not in self._files:
            self._files[path] = self._read(path)
        return self._files[path]

    def _content(self, path: str) -> bytes | None:
        file = self._file(path)
        if isinstance(file, tuple):
            return file[1]
        return b"" if file == "changed" else None

    def _hash_when_masked(self, path: str, content: bytes) -> str | None:
        from kenning.mirrors.walk import is_ignored
        from kenning.text.secrets.files import mask_file

        try:
            on_disk = self._location.on_disk(path)
            return sha256(mask_file(content, path, lambda: is_ignored(on_disk)))
        except InvalidError:
            return None

    def _read(self, path: str) -> tuple[str, bytes] | Freshness | None:
        if (on_disk := own_file(self._location, path)) is None:
            return None
        try:
            content = read_as_text(on_disk, path)
        except OSError:
            return "missing"
        except InvalidError:  # it is there, but is no longer a file that could be cited
            return "changed"
        except RefusedError:  # a document, whose reader isn't installed
            return None
        return sha256(content), content

    def _stored(self, content_hash: str) -> bytes:
        if content_hash not in self._sources:
            self._sources[content_hash] = self._text_of(content_hash).encode(errors="replace")
        return self._sources[content_hash]
