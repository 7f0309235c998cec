"""Check cited lines against the files as they are now, in the caller's own checkout."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from kenning.mirrors.files import read_file
from kenning.model.citation import Freshness, PresentText, TextKind, Trail
from kenning.model.entities import Citation, Source
from kenning.model.errors import InvalidError, RefusedError
from kenning.model.records import NamedTuple
from kenning.model.remote_caller import FreshnessQuestion
from kenning.sources.documents.conversion import is_unconverted, notebook_as_text
from kenning.sources.private_notes import public_content
from kenning.store import sources
from kenning.store.erasures import as_admitted
from kenning.store.view import View
from kenning.text.encoding import as_source, decode, split_lines
from kenning.text.parts import DocumentPart, describe_lines, is_document, parts_of
from kenning.workspace.location import Location

if TYPE_CHECKING:
    from kenning.sources.tracking.excerpts import Excerpter
    from kenning.sources.tracking.tracker import Tracker

__all__ = [
    "CheckedCitation",
    "FollowedCitation",
    "Freshness",
    "FreshnessChecker",
    "PresentText",
    "worst",
]

_BEST_FIRST: tuple[Freshness, ...] = ("current", "moved", "changed", "missing")
_MOST_PATHS = 8
_MOST_SHOWN = 3


class CheckedCitation(NamedTuple):
    #: With today's path and lines, if they moved unchanged.
    citation: Citation
    #: None for a turn: what was said stays said, whatever becomes of the transcript. None too
    #: if the file is on a remote caller's machine, which hasn't answered.
    freshness: Freshness | None


class FollowedCitation(NamedTuple):
    """A citation's state, and the place and text that it has today."""

    freshness: Freshness | None
    #: The file that holds the lines, or else the cited file's present name. None if it is gone.
    path: str | None
    #: For changed lines, the ones that they have become. None if none clearly are.
    lines: tuple[int, int] | None
    #: Those lines, with secrets masked. None if they may not be shown to the caller.
    text: str | None


def worst(checks: Iterable[CheckedCitation]) -> Freshness | None:
    """The least fresh state among the checks, or None if none has a state."""
    states = [check.freshness for check in checks if check.freshness]
    return max(states, key=_BEST_FIRST.index, default=None)


class FreshnessChecker:
    """Compares citations with their files, reading each file and source only once."""

    def __init__(self, view: View, location: Location, *, of_passages: bool = False) -> None:
        """Passages that a search finds are many, so they are compared without being parsed."""
        self._kind: TextKind = "passage" if of_passages else "citation"
        self._view = view
        self._location = location
        self._files: dict[str, bytes | None] = {}
        self._trails: dict[tuple[int, str, tuple[int, int]], Trail | None] = {}
        self._paths: dict[int, list[str]] = {}
        self._sources: dict[int, Source | None] = {}
        self._lines: dict[Source | bytes, list[str]] = {}
        self._masked: dict[tuple[Source, bytes], list[str]] = {}
        self._parts: dict[bytes, list[DocumentPart]] = {}
        #: Documents that can't be checked here, since their reader isn't installed.
        self._unchecked: set[str] = set()

    def source(self, id: int) -> Source | None:
        if id not in self._sources:
            self._sources[id] = self._view.get(Source, id)
        return self._sources[id]

    def content(self, source: Source) -> bytes:
        return self._view.content(source.content_hash)

    def lines_of(self, source_id: int) -> list[str]:
        source = self.source(source_id)
        return self._lines_of(source) if source else []

    def is_tracked(self, path: str) -> bool:
        """Whether Git tracks a file, so that whoever has the repository has it too."""
        listed = self._tracker.tree.git("ls-files", "-z", "--", path)
        return listed == path.encode(errors="replace") + b"\0"

    def check(self, citation: Citation) -> CheckedCitation:
        """Check a citation, following its lines through renames, moves and changes of layout."""
        if citation.turn_id is not None:
            return CheckedCitation(citation, None)
        return self._checked(citation, self._trail(citation))

    def follow(self, citation: Citation) -> FollowedCitation:
        """Say where a citation's lines stand today, edited or not, and what they say."""
        trail = self._trail(citation) if citation.turn_id is None else None
        if trail is None:
            return FollowedCitation(None, None, None, None)
        lines = None
        if trail.path and trail.lines and self._view.role is None:
            lines = self._excerpter.lines(trail.path, trail.lines)
        text = None if lines is None else "\n".join(lines)
        return FollowedCitation(trail.freshness, trail.path, trail.lines, text)

    def present_texts(self, checks: Iterable[CheckedCitation]) -> list[PresentText] | None:
        """Show briefly what stands in place of the first few citations that have changed."""
        changed = [check.citation for check in checks if check.freshness == "changed"]
        return list(filter(None, map(self.present_text, changed[:_MOST_SHOWN]))) or None

    def present_text(self, citation: Citation) -> PresentText | None:
        """Show briefly what stands in place of changed lines. A window's role is shown nothing."""
        trail = self._trail(citation) if citation.turn_id is None else None
        source = self.source(citation.source_id)
        if not (trail and source) or trail.freshness != "changed" or self._view.role is not None:
            return None
        first, last = citation.lines
        return self._excerpter.brief(trail, lambda: self._lines_of(source)[first - 1 : last])

    def check_where_held(self, citation: Citation) -> CheckedCitation:
        """Check at whichever of the source's paths does best, whatever path the citation has."""
        if citation.source_id not in self._paths:
            self._paths[citation.source_id] = sources.paths_holding(self._view, citation.source_id)
        paths = self._paths[citation.source_id][:_MOST_PATHS]
        placed = [citation._replace(path=path) for path in paths]
        if citation.turn_id is not None or not placed:
            return CheckedCitation(next(iter(placed), citation), None)
        checks = [self._checked(there, self._trail_from(there)) for there in placed]
        # A path that still holds the file comes before one from which it was followed.
        return min(
            checks,
            key=lambda check: (
                _BEST_FIRST.index(check.freshness or "current"),
                check.citation.path not in paths,
            ),
        )

    def part_in(self, file: Source | bytes, path: str, lines: tuple[int, int]) -> str | None:
        """Name the page, slide, sheet, section or cell of a document that some lines are in."""
        if not is_document(path):
            return None
        content = self.content(file) if isinstance(file, Source) else file
        if content not in self._parts:
            self._parts[content] = parts_of(content.decode(errors="replace"))
        return describe_lines(self._parts[content], lines)

    def _checked(self, citation: Citation, trail: Trail | None) -> CheckedCitation:
        if is_document(citation.path):
            citation = citation._replace(part=self._part_of(citation, trail))
        if trail and trail.freshness == "moved" and trail.path and trail.lines:
            citation = citation._replace(path=trail.path, lines=trail.lines)
        return CheckedCitation(citation, trail.freshness if trail else None)

    def _part_of(self, citation: Citation, trail: Trail | None) -> str | None:
        """The part that unchanged lines are in today, or else the one that they were in."""
        if trail and trail.freshness in ("current", "moved") and trail.path and trail.lines:
            live = self._live(trail.path) if self._view.role is None else None
            if live or trail.freshness == "moved":
                return self.part_in(live or b"", trail.path, trail.lines)
        source = self.source(citation.source_id)
        return self.part_in(source or b"", citation.path, citation.lines) or citation.part

    def _trail(self, citation: Citation) -> Trail | None:
        """Follow a citation. If its file is gone but was added elsewhere, it has moved."""
        trail = self._trail_from(citation)
        if trail and trail.freshness == "missing":
            elsewhere, freshness = self.check_where_held(citation)
            if freshness in ("current", "moved"):
                return Trail("moved", elsewhere.path, elsewhere.lines)
        return trail

    def _trail_from(self, citation: Citation) -> Trail | None:
        key = citation[:3]
        if key not in self._trails:
            self._trails[key] = self._find_trail(*key)
        return self._trails[key]

    def _find_trail(self, source_id: int, path: str, lines: tuple[int, int]) -> Trail | None:
        live = self._live(path)
        # Only in a draft can a cited source be gone: live data may move on beneath it.
        if (source := self.source(source_id)) is None:
            return Trail("missing")
        if live is not None and self._is_same(live, source):
            return Trail("current", path, lines)
        if path in self._unchecked:
            return None
        stored = source.content_hash
        remote_caller = self._location.remote_caller
        question = FreshnessQuestion(path, stored, lines)
        if remote_caller and (live is None or remote_caller.has_answered(question)):
            _, freshness, today, elsewhere = remote_caller.ask(question)
            if freshness in ("current", "moved"):
                return Trail(freshness, elsewhere or path, today or lines)
            if freshness == "changed":
                return Trail(freshness, elsewhere or path, today)
            return Trail(freshness) if freshness else None
        if is_unconverted(source, path):
            return self._follow_notebook(source, path, lines)
        kind = "quote" if source.is_teammates_quote else self._kind
        return self._tracker.follow(path, lines, stored, lambda: self.content(source), kind)

    def _follow_notebook(self, source: Source, path: str, lines: tuple[int, int]) -> Trail:
        """Follow lines of a notebook's JSON into its text, where they have other numbers."""
        text, lines = notebook_as_text(self._view.content(source.content_hash), lines)
        trail = Trail("current", path, lines)
        if text != self._live(path):
            name = f"{source.content_hash} as text"
            trail = self._tracker.follow(path, lines, name, lambda: text, self._kind)
        if trail.freshness == "current" and source not in sources.current_at(self._view, path):
            return trail._replace(freshness="moved")
        return trail

    @cached_property
    def _tracker(self) -> "Tracker":
        from kenning.sources.tracking.tracker import Tracker

        return Tracker(self._location, self._live)

    @cached_property
    def _excerpter(self) -> "Excerpter":
        from kenning.sources.tracking.excerpts import Excerpter

        return Excerpter(self._location, self._tracker, self._live)

    def compare(self, source: Source, path: str) -> Freshness | None:
        """Whether the file at `path` still has exactly the source's content."""
        live = self._live(path)
        if live is None:
            remote_caller = self._location.remote_caller
            question = FreshnessQuestion(path, source.content_hash)
            return remote_caller.ask(question).freshness if remote_caller else "missing"
        if self._is_same(live, source):
            return "current"
        if path in self._unchecked:
            return None
        if is_unconverted(source, path):
            text, _ = notebook_as_text(self._view.content(source.content_hash), (1, 1))
            return "current" if text == live else "changed"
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
        return len(live) == source.bytes and live == self.content(source)

    def _live(self, path: str) -> bytes | None:
        remote_caller = self._location.remote_caller
        if remote_caller and path not in remote_caller.files:
            return None
        if path not in self._files:
            try:
                on_disk = self._location.on_disk(path)
                content = remote_caller.files[path] if remote_caller else self._read(on_disk, path)
                content = public_content(content, on_disk)
                self._files[path] = as_admitted(self._view.database, content, path)
            except OSError:
                self._files[path] = None
            except InvalidError:  # it is there, but is no longer a file that could be cited
                self._files[path] = b""
            except RefusedError:
                self._files[path] = b""
                self._unchecked.add(path)
        return self._files[path]

    def _read(self, on_disk: str, path: str) -> bytes:
        if not is_document(path):
            return read_file(on_disk, path)
        from kenning.sources.documents.text_cache import text_today

        return text_today(self._view, self._location, path)

    def _lines_of(self, file: Source | bytes) -> list[str]:
        if file not in self._lines:
            content = self.content(file) if isinstance(file, Source) else file
            try:
                self._lines[file] = split_lines(decode(content).text)
            except InvalidError:
                self._lines[file] = []
        return self._lines[file]
