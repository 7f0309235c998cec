"""Follow a citation to where its lines stand today, and keep the answer.

This module is on the path of `recall`. Parsing and Git are imported only for a new answer.
"""

import os
import re
import time
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from kenning.model.citation import Freshness, TextKind, Trail
from kenning.model.records import NamedTuple
from kenning.sources.tracking.cache import digest
from kenning.sources.tracking.work_tree import WorkTree
from kenning.workspace.location import Location

if TYPE_CHECKING:
    from kenning.sources.tracking.matching import CitedText
    from kenning.sources.tracking.moves import MoveFinder

Lines = tuple[int, int]

#: Text that wasn't found is looked for in the files written since, once one of so many files and
#: folders has changed, or after so long.
_MOST_WATCHED = 2000
_WATCH_SECONDS = 600
#: After a day it is looked for in all files again, since Git may have learnt more.
_SEARCH_SECONDS = 86_400
#: The coarsest clock that a file system in common use has.
_CLOCK_SECONDS = 2


class _Answer(NamedTuple):
    """A trail, and what it depends on besides the cited file."""

    trail: Trail
    #: A digest of the file that it leads to.
    target: str | None = None
    #: If the text wasn't found: a digest of the work tree's stamps, and when it was looked for.
    stamps: str | None = None
    searched_at: float = 0


class Tracker:
    def __init__(self, location: Location, read: Callable[[str], bytes | None]) -> None:
        """`read` gives a file's content today, or None if there is no such file."""
        self.tree = WorkTree(location)
        self._read = read
        self._digests: dict[str, str] = {}
        self._stamps: dict[tuple[str, bool], str] = {}

    def follow(
        self,
        path: str,
        lines: Lines,
        content_hash: str,
        stored: Callable[[], bytes],
        kind: TextKind = "citation",
    ) -> Trail:
        """Follow lines of a stored file, which `stored` reads only if it is needed.

        Each search meets new passages, so one is compared by its lines, and only follows its file.
        """
        question = kind, path, lines, content_hash
        inputs = self.digest_of(path)
        kept = self.tree.cache.get(question, inputs)
        known = _Answer(_trail_from(*kept[0]), *kept[1:]) if kept else None
        if known and known.target != self._target_of(known.trail):
            known = None
        if known and (known.stamps is None or known.stamps == self._stamps_for(path)):
            return known.trail
        cited, content = self.cited(path, lines, stored(), kind)
        if cited.kind == "citation":
            answer = self._work_out(cited, content, known)
        else:
            answer = self._with_file(cited, content)
        # If Git was too slow, the lines are flagged, and asking again would be no quicker.
        self.tree.cache.put(question, inputs, answer)
        return answer.trail

    def digest_of(self, path: str) -> str:
        if path not in self._digests:
            self._digests[path] = digest(self._read(path))
        return self._digests[path]

    def cited(
        self, path: str, lines: Lines, stored: bytes, kind: TextKind
    ) -> tuple["CitedText", bytes]:
        """Prepare the text. A quote gets its file back, if Git has a version that holds it."""
        from kenning.sources.tracking.matching import CitedText

        cited = CitedText(self.finder.version(path, stored), lines, kind)
        old = cited.old.lines
        if lines[0] > 1 and len(old) == lines[1] and not any(old[: lines[0] - 1]):
            cited.kind = "quote"  # a server doesn't tell its client so
        if cited.kind == "quote" and (whole := self.finder.file_holding(cited)):
            return CitedText(self.finder.version(path, whole), lines), whole
        return cited, stored

    def _with_file(self, cited: "CitedText", stored: bytes) -> _Answer:
        path = cited.old.path
        is_in_place = self._read(path) is not None
        present = path if is_in_place else self.tree.present_name(path)
        trail = self._within(cited, stored, present)[0] if present else Trail("missing")
        stamps = None if present else self._stamps_for(path, is_listed_anew=True)
        return _Answer(trail, self._target_of(trail), stamps)

    def _work_out(self, cited: "CitedText", stored: bytes, known: _Answer | None) -> _Answer:
        path, started = cited.old.path, time.time()
        if known and 0 <= started - known.searched_at < _SEARCH_SECONDS:
            stamps = self._stamps_for(path, is_listed_anew=True)
            written = self.tree.written_since(known.searched_at - _CLOCK_SECONDS)
            if not self.finder.candidates(cited, written):
                return known._replace(stamps=stamps)

        here = None
        if self._read(path) is not None:
            here, is_settled = self._within(cited, stored, path)
            if is_settled:
                return _Answer(here, self._target_of(here))
        stamps = self._stamps_for(path, is_listed_anew=True)
        trail = here or Trail("missing")
        if self.tree.has_git and not os.path.isabs(path):
            renamed = path if here else self.tree.present_name(path)
            if found := self.finder.find(cited, stored, renamed):
                trail = Trail("moved" if found[1].is_same else "changed", found[0], found[1].lines)
            elif renamed and not here and self._read(renamed) is not None:
                trail = self._within(cited, stored, renamed)[0]
        if trail.freshness == "moved":
            return _Answer(trail, self._target_of(trail))
        return _Answer(trail, self._target_of(trail), stamps, started)

    def _within(self, cited: "CitedText", stored: bytes, path: str) -> tuple[Trail, bool]:
        """Look in one file. Also say whether that settles it, whatever other files hold."""
        from kenning.sources.line_tracking import usurpers

        new = self.finder.version(path, self._read(path) or b"", stored)
        match = cited.find_in(new, is_same_file=True)
        if match is None:
            others = usurpers(cited.old.lines, cited.lines, new.lines)
            return Trail("changed", path, None, others), False
        if not match.is_same:
            return Trail("changed", path, match.lines), match.is_namesake or not cited.subject
        is_in_place = (path, match.lines) == (cited.old.path, cited.lines)
        return Trail("current" if is_in_place else "moved", path, match.lines), True

    @cached_property
    def finder(self) -> "MoveFinder":
        from kenning.sources.tracking.moves import MoveFinder

        return MoveFinder(self.tree, self._read)

    def _target_of(self, trail: Trail) -> str | None:
        return self.digest_of(trail.path) if trail.path else None

    def _stamps_for(self, path: str, *, is_listed_anew: bool = False) -> str:
        """A digest that changes whenever text from `path` may have appeared in another file."""
        from kenning.sources.tracking.languages import family_of

        if not self.tree.has_git:
            return ""
        family = family_of(path)
        if (family, is_listed_anew) not in self._stamps:
            if is_listed_anew:
                watched = _watched(self.tree.files, family)
                self.tree.keep(("watched", family), "", watched)
            else:
                watched = self.tree.cache.get(("watched", family), "") or []
            period = time.time() // _WATCH_SECONDS
            stamps = digest(self.tree.state, period, self.tree.stamps(watched))
            self._stamps[family, is_listed_anew] = self._stamps[family, False] = stamps
        return self._stamps[family, is_listed_anew]


def _watched(files: list[str], family: str) -> list[str]:
    """Every folder, since a new file changes its stamp, and the files of one family."""
    from kenning.sources.tracking.languages import family_of

    related = [path for path in files if family_of(path) == family]
    watched = dict.fromkeys([""])
    for paths in (related, files):
        folders = {path.rpartition("/")[0] + "/" for path in paths}
        steps = {folder[: at.start()] for folder in folders for at in re.finditer("/", folder)}
        watched |= dict.fromkeys([*sorted(steps), *related])
    return list(watched)[:_MOST_WATCHED]


def _trail_from(freshness: Freshness, path: str | None, *ranges: list[int] | None) -> Trail:
    lines, usurpers = ((found[0], found[1]) if found else None for found in ranges)
    return Trail(freshness, path, lines, usurpers)
