"""Show what a file says today, if it may be shown, with its secrets masked."""

import os
from collections.abc import Callable

from kenning.model.citation import PresentText, Trail
from kenning.model.errors import InvalidError
from kenning.sources.tracking.cache import digest
from kenning.sources.tracking.tracker import Lines, Tracker
from kenning.text.encoding import decode, split_lines
from kenning.workspace.location import Location

_BRIEF_LINES = 6
_BRIEF_LINE_LENGTH = 160


class Excerpter:
    """Reads only the project's own files: none that is outside it, ignored, or for credentials."""

    def __init__(
        self, location: Location, tracker: Tracker, read: Callable[[str], bytes | None]
    ) -> None:
        self._location = location
        self._tracker = tracker
        self._read = read
        self._files: dict[str, tuple[list[str], list[int]] | None] = {}

    def lines(self, path: str, lines: Lines) -> list[str] | None:
        if path not in self._files:
            self._files[path] = self._screened(path)
        if (file := self._files[path]) is None:
            return None
        text, secret_lines = file
        if any(lines[0] <= number <= lines[1] for number in secret_lines):
            text = self._masked(path)
            self._files[path] = text, []
        return text[lines[0] - 1 : lines[1]]

    def brief(self, trail: Trail, cited: Callable[[], list[str]]) -> PresentText | None:
        """Show the most telling of the lines that a trail leads to."""
        place = trail.lines or trail.usurpers
        today = self.lines(trail.path, place) if trail.path and place else None
        if not (trail.path and place and today):
            return PresentText(trail.path, trail.lines) if trail.path else None
        shown = [(number, line) for number, line in enumerate(today, place[0]) if line.strip()]
        if len(shown) > _BRIEF_LINES:
            shown = _differing(shown, [line.strip() for line in cited() if line.strip()])
        margin = min((len(line) - len(line.lstrip()) for _, line in shown), default=0)
        rows = [f"{number}: {_cut(line[margin:].rstrip())}" for number, line in shown]
        if len(rows) > _BRIEF_LINES:
            rows[_BRIEF_LINES - 1 :] = [f"… and {len(rows) - _BRIEF_LINES + 1} more changed lines"]
        return PresentText(trail.path, place, "\n".join(rows), trail.lines is None or None)

    def _screened(self, path: str) -> tuple[list[str], list[int]] | None:
        """A file's lines, and the numbers of those that hold a secret, which are remembered."""
        on_disk, content = self._location.on_disk(path), self._read(path)
        steps = path.split("/")
        if not content or os.path.isabs(path) or ".git" in map(str.lower, steps):
            return None
        if self._location.remote_caller is None and self._location.tracked(on_disk) != path:
            return None  # it leads through a link, or out of the project
        try:
            text = split_lines(decode(content).text)
        except InvalidError:
            return None
        tree = self._tracker.tree
        rules = ["/".join([*steps[:depth], ".gitignore"]) for depth in range(len(steps))]
        inputs = digest(self._tracker.digest_of(path), tree.stamps(rules), tree.excludes)
        if (kept := tree.cache.get(("secrets", path), inputs)) is None:
            kept = False
            if not self._is_private(path):
                pairs = enumerate(zip(text, self._masked(path), strict=True), 1)
                kept = [number for number, (line, masked) in pairs if line != masked]
            tree.cache.put(("secrets", path), inputs, kept)
        return None if kept is False else (text, kept)

    def _is_private(self, path: str) -> bool:
        from kenning.mirrors.walk import is_ignored
        from kenning.text.secrets.files import describe_secret_file

        if describe_secret_file(os.path.basename(path)):
            return True
        return not self._location.remote_caller and is_ignored(self._location.on_disk(path))

    def _masked(self, path: str) -> list[str]:
        from kenning.text.secrets.files import mask_file

        return split_lines(decode(mask_file(self._read(path) or b"", path)).text)


def _differing(today: list[tuple[int, str]], cited: list[str]) -> list[tuple[int, str]]:
    """The lines that are new or, if there are none, those around the first difference."""
    known = set(cited)
    if fresh := [(number, line) for number, line in today if line.strip() not in known]:
        return fresh
    pairs = enumerate(zip(today, cited, strict=False))
    first = next((at for at, ((_, line), old) in pairs if line.strip() != old), len(today) - 1)
    return today[max(first - 2, 0) : first + 2]


def _cut(line: str) -> str:
    return line if len(line) <= _BRIEF_LINE_LENGTH else f"{line[:_BRIEF_LINE_LENGTH]}…"
