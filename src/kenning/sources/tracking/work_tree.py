"""What Git knows of a project's files: which there are, and what they used to be called."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

from kenning.mirrors.files import stamp_of
from kenning.sources.tracking.cache import TrackingCache, digest
from kenning.workspace.checkout import find_checkout
from kenning.workspace.location import Location

#: How many commits back renames are looked for.
_MOST_COMMITS = 3000
_MOST_UNTRACKED = 200
_LARGEST_SEARCHED = 1_000_000
_GIT_SECONDS = 3
#: Git's own threshold: the share of its lines that a renamed file keeps.
_LEAST_SIMILARITY = 0.5
#: A repository's own settings must not start programs, or change the form of the output.
_RENAMES = ("--name-status", "-z", "-M", "--relative", "--no-ext-diff", "--no-textconv")
LOG = ("log", "--no-show-signature")

#: A file's old path and its new one.
Rename = tuple[str, str]


class WorkTree:
    """The caller's checkout, at one moment. Without Git, or on a server, it knows of no files.

    Paths are the store's: from the top of the project, with `/`.
    """

    def __init__(self, location: Location) -> None:
        self._location = location
        self._root = location.root or ""
        is_here = location.root and not location.remote_caller
        self._checkout = find_checkout(self._root) if is_here else None
        self.cache = TrackingCache(location)
        #: Set once Git has run out of time, after which it is asked no more.
        self.is_incomplete = False

    @property
    def has_git(self) -> bool:
        return self._checkout is not None

    def present_name(self, path: str) -> str | None:
        """The path that a file has now, committed or not, or None if it is gone."""
        if self._exists(path):
            return path
        if not self.has_git or os.path.isabs(path):
            return None
        for old, new in self._committed_renames:
            path = new if path == old else path
        if not self._exists(path):
            path = dict(self._uncommitted_renames).get(path, path)
        return path if self._exists(path) else None

    def former_names(self, path: str) -> list[str]:
        """The paths that a file has had, latest first, less those that other files have taken."""
        if not self.has_git or os.path.isabs(path):
            return []
        # A file that arrives changes its folder's stamp, so Git needn't be asked at every edit.
        inputs = digest(self._head, self._index, self.stamps([os.path.dirname(path)]))
        names: list[str] | None = self.cache.get(("former names", path), inputs)
        if names is None:
            names = [path]
            for old, new in reversed([*self._committed_renames, *self._uncommitted_renames]):
                if new == names[-1]:
                    names.append(old)
            self.keep(("former names", path), inputs, names)
        return [name for name in dict.fromkeys(names) if name != path and not self._exists(name)]

    @cached_property
    def files(self) -> list[str]:
        """Tracked files and untracked ones, but none that is ignored. Some may be deleted."""
        listed = self.git("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        return [path for path in dict.fromkeys(_names(listed)) if not path.startswith(".kenning/")]

    def written_since(self, moment: float) -> list[str]:
        """The files that have been made, changed or renamed since a time."""
        return [path for path, written in self._times.items() if written >= moment]

    @cached_property
    def _times(self) -> dict[str, float]:
        times = {}
        for path in self.files:
            with suppress(OSError):
                status = os.lstat(f"{self._root}/{path}")
                times[path] = max(status.st_mtime, status.st_ctime)
        return times

    def peek(self, path: str) -> bytes:
        """Read a file in order to search it. A link, or a very large file, counts as empty."""
        on_disk = self._location.on_disk(path)
        with suppress(OSError):
            status = os.lstat(on_disk)
            if stat.S_ISREG(status.st_mode) and status.st_size <= _LARGEST_SEARCHED:
                with open(on_disk, "rb") as file:
                    return file.read()
        return b""

    @cached_property
    def state(self) -> str:
        """A digest that changes with HEAD, and when anything is staged."""
        return digest(self._head, self._index)

    @cached_property
    def excludes(self) -> str:
        """The stamp of the repository's own list of files to ignore."""
        return _stamp(f"{self._checkout.common}/info/exclude") if self._checkout else ""

    def stamps(self, paths: Iterable[str]) -> list[str]:
        return [_stamp(f"{self._root}/{path}") for path in paths]

    def keep(self, question: object, inputs: str, answer: object) -> None:
        if not self.is_incomplete:
            self.cache.put(question, inputs, answer)

    def git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        """Return what Git prints, even if it fails."""
        from kenning.mirrors.git_process import read_git

        if not self.has_git or self.is_incomplete:
            return b""
        try:
            return read_git(self._root, *arguments, stdin=stdin, timeout=_GIT_SECONDS).stdout
        except (OSError, ValueError) as error:
            self.is_incomplete = isinstance(error, TimeoutError)
            return b""

    def contents(self, names: list[str]) -> list[bytes | None]:
        """Read blobs, named by id or as `COMMIT:./PATH`. One that is absent is None."""
        asked = b"".join(os.fsencode(name.replace("\n", " ")) + b"\n" for name in names)
        output = self.git("cat-file", "--batch=%(objectsize)", stdin=asked) if names else b""
        found: list[bytes | None] = []
        position = 0
        for _ in names:
            start = output.find(b"\n", position) + 1
            header = output[position:start].strip()
            size = int(header) if header.isdigit() else None
            found.append(None if size is None else output[start : start + size])
            position = max(position, start) if size is None else start + size + 1
        return found

    def _exists(self, path: str) -> bool:
        return os.path.isfile(self._location.on_disk(path))

    @cached_property
    def _head(self) -> list[str]:
        """The stamps of the files that say which commit is checked out."""
        assert self._checkout
        own, common = self._checkout.own, self._checkout.common
        names = [f"{own}/HEAD", f"{own}/logs/HEAD", f"{own}/reftable/tables.list"]
        names += [f"{common}/{name}" for name in ("packed-refs", "shallow", "reftable/tables.list")]
        with suppress(OSError), open(names[0], "rb") as file:
            names.append(f"{common}/{os.fsdecode(file.readline()).removeprefix('ref: ').strip()}")
        return [names[-1], *map(_stamp, names)]

    @cached_property
    def _index(self) -> str:
        assert self._checkout
        return _stamp(f"{self._checkout.own}/index")

    @cached_property
    def _committed_renames(self) -> list[Rename]:
        """The renames in HEAD's history, oldest first. Only new commits are read."""
        assert self._checkout
        inputs = _stamp(f"{self._checkout.common}/shallow")
        stamps, known, renames = self.cache.get("renames", inputs) or (None, "", [])
        if stamps == self._head:
            return [(old, new) for old, new in renames]
        head = self.git("rev-parse", "--quiet", "--verify", "HEAD").decode().strip()
        if not known or self.git("merge-base", known, head).decode().strip() != known:
            known, renames = "", []
        if head and head != known:
            renames = [*renames, *self._renames_in(f"{known}..{head}" if known else head)]
        self.keep("renames", inputs, (self._head, head, renames))
        return [(old, new) for old, new in renames]

    def _renames_in(self, revisions: str) -> list[Rename]:
        newest = ("--no-merges", "--topo-order", f"--max-count={_MOST_COMMITS}")
        commits = self.git("rev-list", *newest, revisions, "--").splitlines(keepends=True)
        diff = ("diff-tree", "--stdin", "--no-commit-id", "-r", "--diff-filter=R", *_RENAMES)
        # A history that is too slow to read would be so every time, so settle for less of it.
        for count in (_MOST_COMMITS, _MOST_COMMITS // 30) if commits else ():
            names = _names(self.git(*diff, stdin=b"".join(reversed(commits[:count]))))
            if not self.is_incomplete:
                return list(zip(names[1::3], names[2::3], strict=False))
            self.is_incomplete = False
        return []

    @cached_property
    def _uncommitted_renames(self) -> list[Rename]:
        """Pair each file of HEAD that is gone with the new file that is most like it."""
        listing = ("diff-index", "-z", "--name-only", "--relative")
        gone = _names(self.git(*listing, "--diff-filter=D", "HEAD", "--"))
        if not gone:
            return []
        staged = set(_names(self.git(*listing, "--diff-filter=A", "HEAD", "--")))
        added = sorted(staged) + _names(
            self.git("ls-files", "-z", "--others", "--exclude-standard")
        )
        names = {os.path.basename(path) for path in gone}
        added.sort(key=lambda path: os.path.basename(path) not in names)
        new_lines = {
            path: line_set(self.peek(path)) for path in added[: len(gone) + _MOST_UNTRACKED]
        }
        pairs = []
        for old, content in zip(gone, self.contents([f"HEAD:./{p}" for p in gone]), strict=True):
            old_lines, name = line_set(content or b""), os.path.basename(old)
            namesakes = [new for new in new_lines if os.path.basename(new) == name]
            for new in namesakes if namesakes and len(gone) > _MOST_UNTRACKED else new_lines:
                if (share := similarity(old_lines, new_lines[new])) >= _LEAST_SIMILARITY:
                    is_beside = os.path.dirname(old) == os.path.dirname(new)
                    pairs.append((share, new in staged, new in namesakes, is_beside, old, new))
        renames: dict[str, str] = {}
        for *_, old, new in sorted(pairs, reverse=True):
            if old not in renames and new not in renames.values():
                renames[old] = new
        return list(renames.items())


def line_set(content: bytes) -> set[bytes]:
    return {line.strip() for line in content.splitlines()} - {b""}


def similarity(one: set[bytes], other: set[bytes]) -> float:
    return len(one & other) / max(len(one), len(other), 1)


def _names(output: bytes) -> list[str]:
    return [os.fsdecode(name) for name in output.split(b"\0") if name]


def _stamp(path: str) -> str:
    try:
        return stamp_of(os.stat(path))
    except (OSError, ValueError):
        return ""
