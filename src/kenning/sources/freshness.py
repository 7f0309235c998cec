"""Check cited lines against the files as they are now, in the caller's own checkout."""

from collections.abc import Iterable

from kenning.mirrors.files import read_file
from kenning.model.entities import Citation, Source
from kenning.model.errors import InvalidError
from kenning.model.records import NamedTuple
from kenning.model.remote_caller import Freshness, FreshnessQuestion
from kenning.sources.private_notes import public_content
from kenning.store import sources
from kenning.store.erasures import as_admitted
from kenning.store.view import View
from kenning.text.encoding import as_source, decode, split_lines
from kenning.workspace.location import Location

__all__ = ["CheckedCitation", "Freshness", "FreshnessChecker", "worst"]

_BEST_FIRST: tuple[Freshness, ...] = ("current", "moved", "changed", "missing")
_MOST_PATHS = 8


class CheckedCitation(NamedTuple):
    #: With today's lines, if they moved.
    citation: Citation
    #: None for a turn: what was said stays said, whatever becomes of the transcript. None too
    #: if the file is on a remote caller's machine, which hasn't answered.
    freshness: Freshness | None


def worst(checks: Iterable[CheckedCitation]) -> Freshness | None:
    """The least fresh state among the checks, or None if none has a state."""
    states = [check.freshness for check in checks if check.freshness]
    return max(states, key=_BEST_FIRST.index, default=None)


class FreshnessChecker:
    """Compares citations with their files, reading each file and source only once."""

    def __init__(self, view: View, location: Location) -> None:
        self._view = view
        self._location = location
        self._files: dict[str, bytes | None] = {}
        self._paths: dict[int, list[str]] = {}
        self._sources: dict[int, Source | None] = {}
        self._lines: dict[Source | bytes, list[str]] = {}
        self._masked: dict[tuple[Source, bytes], list[str]] = {}

    def source(self, id: int) -> Source | None:
        if id not in self._sources:
            self._sources[id] = self._view.get(Source, id)
        return self._sources[id]

    def check(self, citation: Citation) -> CheckedCitation:
        """Check a citation. If its file is gone but was added elsewhere, it has moved."""
        if citation.turn_id is not None:
            return CheckedCitation(citation, None)
        checked = self._check_in_place(citation)
        if checked.freshness == "missing":
            elsewhere = self.check_where_held(citation)
            if elsewhere.freshness in ("current", "moved"):
                return elsewhere._replace(freshness="moved")
        return checked

    def check_where_held(self, citation: Citation) -> CheckedCitation:
        """Check at whichever of the source's paths does best, whatever path the citation has."""
        if citation.source_id not in self._paths:
            self._paths[citation.source_id] = sources.paths_holding(self._view, citation.source_id)
        paths = self._paths[citation.source_id][:_MOST_PATHS]
        placed = [citation._replace(path=path) for path in paths]
        if citation.turn_id is not None or not placed:
            return CheckedCitation(next(iter(placed), citation), None)
        checks = map(self._check_in_place, placed)
        return min(checks, key=lambda check: _BEST_FIRST.index(check.freshness or "current"))

    def _check_in_place(self, citation: Citation) -> CheckedCitation:
        live = self._live(citation.path)
        # Only in a draft can a cited source be gone: live data may move on beneath it.
        source = self.source(citation.source_id)
        if source and live is None and (remote_caller := self._location.remote_caller):
            question = FreshnessQuestion(citation.path, source.content_hash, citation.lines)
            verdict = remote_caller.ask(question)
            moved = citation._replace(lines=verdict.lines or citation.lines)
            return CheckedCitation(moved, verdict.freshness)
        if live is None or source is None:
            return CheckedCitation(citation, "missing")
        if self._is_same(live, source):
            return CheckedCitation(citation, "current")
        from kenning.sources.line_tracking import find_unchanged

        lines = find_unchanged(self._lines_of(source), citation.lines, self._today(source, live))
        if lines is None:
            return CheckedCitation(citation, "changed")
        freshness: Freshness = "current" if lines == citation.lines else "moved"
        return CheckedCitation(citation._replace(lines=lines), freshness)

    def place_today(self, citation: Citation) -> tuple[str, tuple[int, int]] | None:
        """The path and lines that the cited ones have become, edited or not."""
        checked, freshness = self.check(citation)
        live = self._live(citation.path)
        source = self.source(citation.source_id)
        if freshness != "changed" or live is None or source is None:
            return None if freshness in ("missing", None) else (checked.path, checked.lines)
        from kenning.sources.line_tracking import find_edited

        lines = find_edited(self._lines_of(source), citation.lines, self._today(source, live))
        return (citation.path, lines) if lines else None

    def compare(self, source: Source, path: str) -> Freshness | None:
        """Whether the file at `path` still has exactly the source's content."""
        live = self._live(path)
        if live is None:
            remote_caller = self._location.remote_caller
            question = FreshnessQuestion(path, source.content_hash)
            return remote_caller.ask(question).freshness if remote_caller else "missing"
        if self._is_same(live, source):
            return "current"
        stored, today = self._lines_of(source), self._today(source, live)
        if today != stored or not today:
            return "changed"
        is_masked = today != self._lines_of(live)
        return "current" if is_masked or self._is_same(as_source(live), source) else "changed"

    def _today(self, source: Source, live: bytes) -> list[str]:
        """The file's lines, with masks where the source has them."""
        from kenning.text.secrets.unmasking import masked_like

        if (source, live) not in self._masked:
            self._masked[source, live] = masked_like(self._lines_of(source), self._lines_of(live))
        return self._masked[source, live]

    def _is_same(self, live: bytes, source: Source) -> bool:
        """Compare bytes, which is quicker than hashing and avoids importing `hashlib`."""
        return len(live) == source.bytes and live == self._view.content(source.content_hash)

    def _live(self, path: str) -> bytes | None:
        remote_caller = self._location.remote_caller
        if remote_caller and path not in remote_caller.files:
            return None
        if path not in self._files:
            try:
                on_disk = self._location.on_disk(path)
                content = remote_caller.files[path] if remote_caller else read_file(on_disk, path)
                content = public_content(content, on_disk)
                self._files[path] = as_admitted(self._view.database, content, path)
            except OSError:
                self._files[path] = None
            except InvalidError:  # it is there, but is no longer a file that could be cited
                self._files[path] = b""
        return self._files[path]

    def _lines_of(self, file: Source | bytes) -> list[str]:
        if file not in self._lines:
            content = self._view.content(file.content_hash) if isinstance(file, Source) else file
            try:
                self._lines[file] = split_lines(decode(content).text)
            except InvalidError:
                self._lines[file] = []
        return self._lines[file]
