"""Check citations of files that the store has no snapshot of, such as those in a teammate's page.

The cited version is recovered from the work tree or from Git, and then followed like any other.
"""

from collections.abc import Callable, Iterator
from functools import cache, cached_property
from typing import TYPE_CHECKING

from kenning.markdown.source_entries import SourceEntry, lines_digest
from kenning.model.entities import Citation, Source
from kenning.model.errors import InvalidError, RefusedError
from kenning.model.records import NamedTuple
from kenning.sources.documents.conversion import converted
from kenning.sources.freshness import CheckedCitation, FreshnessChecker
from kenning.store.erasures import as_admitted
from kenning.store.view import View
from kenning.text.parts import is_document
from kenning.workspace.location import Location

if TYPE_CHECKING:
    from kenning.sources.tracking.matching import CitedText, FileVersion

_MOST_VERSIONS = 200
#: Only this many of the newest versions are searched line by line, or tried with masks.
_MOST_SEARCHED = 4
_MOST_HASHED_BYTES = 20_000_000


class _Found(NamedTuple):
    """A version of a file that has the cited lines."""

    #: Git's id for it, or None if it is today's file.
    blob: str | None
    content_hash: str
    size: int
    first: int
    last: int


class RecoveringChecker(FreshnessChecker):
    """A checker that also follows lines of borrowed sources, whose numbers are negative."""

    def __init__(self, view: View, location: Location) -> None:
        super().__init__(view, location)
        self._borrowed: dict[int, Callable[[], bytes]] = {}
        self._earlier_paths: dict[str, str] = {}
        #: Whether the files are on this machine, and the caller may know of them.
        self.has_files = bool(location.root) and not location.remote_caller and view.role is None

    def content(self, source: Source) -> bytes:
        return self._borrowed[source.id]() if source.id < 0 else super().content(source)

    def borrow(self, source: Source, read: Callable[[], bytes]) -> int:
        """Number a source that isn't stored, so that it can be cited to this checker."""
        id = -1 - len(self._borrowed)
        self._borrowed[id] = cache(read)
        self._sources[id] = source._replace(id=id)
        return id

    def recover(self, entry: SourceEntry, path: str) -> Citation | None:
        """Cite the version of a file that an entry means, if there is one on this machine."""
        tree, today = self._tracker.tree, self.present_name(path)
        question = "version", path, tuple(entry)
        inputs = self._tracker.digest_of(today or path) + (tree.state if tree.has_git else "")
        if (kept := tree.cache.get(question, inputs)) is None:
            kept = self._search(entry, path, today) or []
            tree.keep(question, inputs, kept)
        if not kept:
            return None
        found = _Found(*kept)

        def read() -> bytes:
            if found.blob is None:
                return self._live(today or path) or b""
            return self.as_stored(path, tree.contents([found.blob])[0] or b"")

        source = Source(0, found.content_hash, path, path, "prose", found.size, "")
        return Citation(self.borrow(source, read), path, (found.first, found.last))

    def as_stored(self, path: str, content: bytes) -> bytes:
        """Prepare a committed file for comparing: a document as its text, less what was erased."""
        try:
            content = converted(content, path) if is_document(path) else content
        except (InvalidError, RefusedError):
            return b""
        return as_admitted(self._view.database, content, path)

    def present_name(self, path: str) -> str | None:
        return self._tracker.tree.present_name(path)

    def former_names(self, path: str) -> list[str]:
        return self._tracker.tree.former_names(path)

    def path_that_held(self, content_hash: str) -> str | None:
        """Find the project's file that has this hash, or had it when it was last looked for."""
        tree = self._tracker.tree
        path: str | None = tree.cache.get(("holder", content_hash), "")
        path = path or self._earlier_paths.get(content_hash)
        if path or not tree.has_git or tree.cache.get(("no holder", content_hash), tree.state):
            return path
        if path := self._paths_by_hash.get(content_hash):
            tree.keep(("holder", content_hash), "", path)
        else:
            tree.keep(("no holder", content_hash), tree.state, True)
        return path

    def note_holder(self, path: str, content: bytes) -> None:
        """Tell `path_that_held` of an earlier version of a file."""
        from kenning.model.identity import sha256

        self._earlier_paths[sha256(content)] = path

    def check_whole(self, check: CheckedCitation, source: Source) -> CheckedCitation:
        """Tighten the check of a whole file's lines: lines added at either end are a change."""
        today, freshness = check
        if freshness not in ("current", "moved") or self.compare(source, today.path) != "changed":
            return check
        lines = self._lines_of(self._live(today.path) or b"")
        return (
            check
            if lines and is_all_of(lines, today.lines)
            else check._replace(freshness="changed")
        )

    def whole_today(self, path: str) -> list[str] | None:
        """All of a file's lines, masked, unless they may not be shown."""
        return self._excerpter.lines(path, (1, len(self._lines_of(self._live(path) or b""))))

    def cited_text(self, citation: Citation) -> "CitedText | None":
        """Prepare the cited lines to be looked for in other versions."""
        source = self.source(citation.source_id)
        if source is None:
            return None
        is_quote = source.is_teammates_quote
        content = self.content(source)
        return self._tracker.cited(*citation[1:3], content, "quote" if is_quote else "citation")[0]

    def version(self, path: str, content: bytes, citation: Citation) -> "FileVersion":
        """Read a version of a file, with masks where the cited source has them."""
        source = self.source(citation.source_id)
        stored = self.content(source) if source else b""
        return self._tracker.finder.version(path, self.as_stored(path, content), stored)

    @cached_property
    def _paths_by_hash(self) -> dict[str, str]:
        from kenning.model.identity import sha256

        tree, paths, size = self._tracker.tree, {}, 0
        for path in tree.files:
            content = tree.peek(path)
            paths[sha256(content)] = path
            if (size := size + len(content) + 4096) > _MOST_HASHED_BYTES:
                break
        return paths

    def _search(self, entry: SourceEntry, path: str, today: str | None) -> _Found | None:
        """Prefer the very file that was cited to one that only has the same lines."""
        from kenning.model.identity import sha256

        versions: list[tuple[str | None, bytes]] = []

        def found(blob: str | None, content: bytes, lines: tuple[int, int] | None) -> _Found:
            count = len(self._lines_of(content))
            first, last = lines if lines and lines[1] <= count else (1, count)
            return _Found(blob, sha256(content), len(content), first, last)

        for blob, content in self._versions(path, today):
            forms = _forms(content, path, may_mask=len(versions) < _MOST_SEARCHED)
            if entry.content_hash in map(sha256, forms):
                return found(blob, content, entry.lines)
            versions.append((blob, content))
        if not (entry.lines and entry.digest):
            return None
        first, last = entry.lines
        # The oldest comes first: in a later one, the cited definition may have grown.
        for blob, content in reversed(versions):
            if lines_digest(self._lines_of(content)[first - 1 : last]) == entry.digest:
                return found(blob, content, entry.lines)
        for blob, content in reversed(versions[:_MOST_SEARCHED]):
            lines, length = self._lines_of(content), last - first + 1
            starts = [
                start
                for start in range(len(lines) - length + 1)
                if lines_digest(lines[start : start + length]) == entry.digest
            ]
            if len(starts) == 1:
                return found(blob, content, (starts[0] + 1, starts[0] + length))
        return None

    def _versions(self, path: str, today: str | None) -> Iterator[tuple[str | None, bytes]]:
        """Today's file, and then its committed versions, newest first."""
        if today and (live := self._live(today)):
            yield None, live
        written = self._tracker.finder.versions_of(path, "--branches", "--remotes", "HEAD")
        most = _MOST_SEARCHED if is_document(path) else _MOST_VERSIONS
        blobs = list(dict.fromkeys(blob for _, _, blob in written))[:most]
        for blob, content in zip(blobs, self._tracker.tree.contents(blobs), strict=True):
            if content:
                yield blob, self.as_stored(path, content)


def is_all_of(file: list[str], lines: tuple[int, int]) -> bool:
    """Whether a file has only blank lines outside a range."""
    return not any(line.strip() for line in file[: lines[0] - 1] + file[lines[1] :])


def _forms(content: bytes, path: str, *, may_mask: bool) -> Iterator[bytes]:
    """The bytes that someone else's store may hold for a file."""
    from kenning.text.secrets.files import mask_file

    yield content
    plain = content.replace(b"\r\n", b"\n")
    yield plain.replace(b"\n", b"\r\n") if plain == content else plain
    if may_mask:
        try:
            yield mask_file(content, path)
        except InvalidError:  # it isn't text
            return
