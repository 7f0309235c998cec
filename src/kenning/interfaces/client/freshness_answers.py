"""Answer a server's questions about cited files. The files themselves stay here."""

import os
from collections.abc import Callable

from kenning.mirrors.files import read_file
from kenning.model.errors import InvalidError, KenningError
from kenning.model.identity import sha256
from kenning.model.remote_caller import Freshness, FreshnessAnswer, FreshnessQuestion
from kenning.text.encoding import decode, split_lines
from kenning.workspace.location import Location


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
        self._sources: dict[str, list[str] | None] = {}

    def answer(self, question: FreshnessQuestion) -> FreshnessAnswer:
        if question.path not in self._files:
            self._files[question.path] = self._read(question.path)
        file = self._files[question.path]
        if not isinstance(file, tuple):
            return FreshnessAnswer(question, file)
        content_hash, content = file
        if content_hash == question.content_hash:
            return FreshnessAnswer(question, "current")
        if question.lines is None:
            is_same = question.content_hash == self._hash_when_masked(question.path, content)
            return FreshnessAnswer(question, "current" if is_same else "changed")
        if (old := self._lines_of(question.content_hash)) is None:
            return FreshnessAnswer(question, None)
        from kenning.sources.line_tracking import find_unchanged
        from kenning.text.secrets.unmasking import masked_like

        try:
            today = masked_like(old, split_lines(decode(content).text))
            lines = find_unchanged(old, question.lines, today)
        except InvalidError:
            lines = None
        if lines is None:
            return FreshnessAnswer(question, "changed")
        return FreshnessAnswer(question, "current" if lines == question.lines else "moved", lines)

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
            content = read_file(on_disk, path)
        except OSError:
            return "missing"
        except InvalidError:  # it is there, but is no longer a file that could be cited
            return "changed"
        return sha256(content), content

    def _lines_of(self, content_hash: str) -> list[str] | None:
        if content_hash not in self._sources:
            try:
                self._sources[content_hash] = split_lines(self._text_of(content_hash))
            except KenningError:  # it has been collected, say, or a role may not read it
                self._sources[content_hash] = None
        return self._sources[content_hash]
