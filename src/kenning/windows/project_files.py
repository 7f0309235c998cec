"""Take and compare snapshots of a project's files, each a digest for every file's name.

A large project's snapshot is megabytes long, so the store holds only its hash. The snapshot itself
is a file in the store's private folder, which goes when its window is closed.
"""

import json
import os
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

from kenning.mirrors.files import read_file, replace_file, settled_stamp, stamp_of
from kenning.model.errors import InvalidError
from kenning.model.gate import GateGrant
from kenning.model.identity import sha256
from kenning.model.limits import MEBIBYTE
from kenning.store.view import View
from kenning.workspace.location import Location, global_location, is_inside, path_checksum

#: A digest for each file, by the name that `Location.tracked` gives it.
Digests = Mapping[str, str]

FOLDER_NAME = "window-files"
#: The digest of a file that isn't there.
ABSENT = ""

_START, _START_LINES = "start", "start-lines"
_DIGEST_LENGTH = 32
#: A larger file isn't read. Its size and times stand for its content.
_LARGEST_HASHED = 64 * MEBIBYTE
#: How much text has its lines noted at the start, so that changed lines can be told without Git.
_MOST_LINE_BYTES = 32 * MEBIBYTE
#: What tools write as a side effect. It is left out even where no `.gitignore` says so.
_BYPRODUCTS = (
    *(".git", ".hg", ".svn", ".jj", ".kenning", ".kenning-*.tmp", ".idea", ".DS_Store", "*.swp"),
    *("**/.claude/settings.local.json", "**/.claude/worktrees", "**/.claude/*.lock"),
    *("__pycache__", "*.pyc", "*.egg-info", ".pytest_cache", ".mypy_cache", ".ruff_cache"),
    *(".hypothesis", ".tox", ".nox", ".coverage", ".coverage.*", "htmlcov", ".cache", ".gradle"),
    *("node_modules", ".nyc_output", ".eslintcache", "*.tsbuildinfo", ".phpunit.result.cache"),
)
#: A folder that holds one of these is a virtual environment or a cache, whatever its name.
_MARKERS = ("pyvenv.cfg", "CACHEDIR.TAG")


def digest_of(path: str) -> str:
    """Hash a file's content, and where it leads if it is a symbolic link."""
    import hashlib

    try:
        target = os.readlink(path) if os.path.islink(path) else ""
        status = os.stat(path) if os.path.exists(path) else os.lstat(path)
    except (OSError, ValueError):
        return ABSENT
    hashed = hashlib.sha256(os.fsencode(target))
    if stat.S_ISREG(status.st_mode):
        try:
            if status.st_size > _LARGEST_HASHED:
                raise OSError
            with open(path, "rb", buffering=0) as file:
                while block := file.read(min(status.st_size + 1, MEBIBYTE)):
                    hashed.update(block)
        except OSError:
            hashed.update(stamp_of(status).encode())
    elif not target:
        return ABSENT
    return hashed.hexdigest()[:_DIGEST_LENGTH]


def line_checksums(content: bytes) -> list[int]:
    from binascii import crc32

    return list(map(crc32, content.splitlines()))


def differing(before: Digests, after: Digests) -> list[str]:
    """Name the files that were edited, added or deleted between two snapshots."""
    return sorted({name for name, _ in before.items() ^ after.items()})


class ProjectFiles:
    """The project's files at one moment, which is when they are first asked for."""

    def __init__(self, view: View, location: Location, window: str) -> None:
        assert location.root
        self.location, self.root, self.window = location, location.root, window
        self._view = view
        self._folder = location.inside(FOLDER_NAME, window)
        self._loaded: dict[str, Digests | None] = {}

    @cached_property
    def now(self) -> Digests:
        """Digest every file. Only those whose size or times have changed are read again."""
        path = self.location.inside(FOLDER_NAME, f"stamps-{path_checksum(self.root)}")
        known, stamps, digests = _load(path) or {}, {}, {}
        for name in self._names():
            on_disk = os.path.join(self.root, name)
            try:
                status = os.lstat(on_disk)
            except OSError:
                continue
            stamp = settled_stamp(status) if stat.S_ISREG(status.st_mode) else ""
            old_stamp, _, digest = known.get(name, "").partition(" ")
            if not stamp or stamp != old_stamp:
                digest = digest_of(on_disk)
            if digest != ABSENT:
                digests[name], stamps[name] = digest, f"{stamp} {digest}"
        if stamps != known:
            with suppress(OSError):
                replace_file(path, _encoded(stamps), durable=False)
        return digests

    def digest(self, name: str) -> str:
        """Digest any file, even one that snapshots leave out."""
        return self.now.get(name) or digest_of(self.location.on_disk(name))

    def keep(self, digests: Digests | None = None) -> str:
        """Save a snapshot, by default the present one, and return the hash that names it."""
        content = _encoded(self.now if digests is None else digests)
        snapshot = sha256(content)
        if not os.path.exists(path := os.path.join(self._folder, snapshot)):
            replace_file(path, content)
        return snapshot

    def kept(self, snapshot: str) -> Digests | None:
        """Load a saved snapshot. None if it is lost or damaged."""
        if snapshot not in self._loaded:
            self._loaded[snapshot] = _load(os.path.join(self._folder, snapshot), snapshot)
        return self._loaded[snapshot]

    def keep_start(self) -> None:
        """Note how the files stand before any role works, unless that has been done."""
        from array import array
        from base64 import b64encode

        if os.path.exists(path := os.path.join(self._folder, _START)):
            return
        bases = tuple(base + os.sep for base in self._writable_bases())
        paths = {name: self.location.on_disk(name) for name in self.now}
        lines, room = {}, _MOST_LINE_BYTES
        for name in sorted(paths, key=lambda name: not (paths[name] + os.sep).startswith(bases)):
            with suppress(OSError, InvalidError):
                if os.path.getsize(paths[name]) <= MEBIBYTE:
                    content = read_file(paths[name], name)
                    room -= max(len(content), 4096)
                    if b"\0" not in content:
                        lines[name] = b64encode(array("I", line_checksums(content))).decode()
            if room < 0:
                break
        replace_file(os.path.join(self._folder, _START_LINES), _encoded(lines), durable=False)
        replace_file(path, _encoded(self.now), durable=False)

    @cached_property
    def start(self) -> Digests | None:
        return _load(os.path.join(self._folder, _START))

    def lines_at_start(self, name: str) -> list[int] | None:
        """Give the checksums of the lines that a file had at the start, if they can be told."""
        from array import array
        from base64 import b64decode

        from kenning.mirrors.git_process import run_git

        if self.start is not None and name not in self.start:
            return []
        if name in self._start_lines:
            return list(array("I", b64decode(self._start_lines[name])))
        with suppress(OSError):
            shown = run_git(self.root, "cat-file", "blob", f"HEAD:./{name}")
            if self.start and sha256(shown.stdout).startswith(self.start[name]):
                return line_checksums(shown.stdout)
        return None

    @cached_property
    def _start_lines(self) -> Mapping[str, str]:
        return _load(os.path.join(self._folder, _START_LINES)) or {}

    def discard(self) -> None:
        import shutil

        shutil.rmtree(self._folder, ignore_errors=True)

    def _names(self) -> set[str]:
        """List what Git tracks or wouldn't ignore, and what a role's policy names besides."""
        import tempfile

        from kenning.mirrors.git_process import run_git
        from kenning.workspace.checkout import find_checkout

        is_in_git = find_checkout(self.root) is not None
        names = set(self._walk(self.root, ignoring=True, is_in_git=is_in_git))
        if is_in_git:
            # A repository above the project, such as one of dotfiles, may ignore all of it.
            names = names or set(self._walk(self.root, ignoring=True, is_in_git=False))
            with suppress(OSError):
                tracked = os.fsdecode(run_git(self.root, "ls-files", "-z").stdout).split("\0")
                names.update(name for name in tracked if name and not name.startswith(".kenning/"))
        scratch = os.path.realpath(tempfile.gettempdir())
        for base in self._writable_bases():
            if is_inside(self.root, base) or is_inside(scratch, base) or self.location.owns(base):
                continue
            name = self.location.tracked(base)
            if not os.path.isdir(base):
                names.add(name)
            elif not any(known.startswith(f"{name}/") for known in names):
                names.update(self._walk(base, ignoring=os.path.isabs(name), is_in_git=False))
        return names

    def _writable_bases(self) -> set[str]:
        from kenning.windows.gate.path_rules import absolute, rule_of

        return {
            rule_of(pattern, absolute(policy.workdir, self.root)).base
            for policy in self._view.find(GateGrant, window=self.window)
            for pattern in policy.write_paths
            if not pattern.startswith("!")
        }

    def _walk(self, folder: str, *, ignoring: bool, is_in_git: bool) -> Iterator[str]:
        from fnmatch import fnmatch

        import rignore

        if not ignoring and any(fnmatch(os.path.basename(folder), glob) for glob in _BYPRODUCTS):
            return
        walker = rignore.walk(
            folder,  # type: ignore[arg-type]
            ignore_hidden=False,
            read_ignore_files=False,
            read_parents_ignores=is_in_git,
            read_git_ignore=ignoring,
            read_git_exclude=ignoring,
            read_global_git_ignore=is_in_git,
            require_git=is_in_git,
            overrides=[f"!{pattern}" for pattern in _BYPRODUCTS],
        )
        paths = list(_entries(walker))
        caches = [os.path.dirname(path) for path in paths if os.path.basename(path) in _MARKERS]
        stores = (self.location.folder, global_location().folder)
        apart = [place for place in (*caches, *stores) if not is_inside(self.root, place)]
        left_out, inside = tuple(place + os.sep for place in apart), os.path.join(self.root, "")
        folders = set(map(os.path.dirname, paths))
        for path in paths:
            if path not in folders and not path.startswith(left_out):
                yield path.removeprefix(inside).replace(os.sep, "/")


def _entries(walker: Iterable[Any]) -> Iterator[str]:
    """Go on past a folder that can't be listed, and a name that isn't UTF-8."""
    entries = iter(walker)
    while True:
        try:
            yield str(next(entries))
        except StopIteration:
            return
        except (OSError, ValueError):
            continue


def _encoded(table: Mapping[str, str]) -> bytes:
    return json.dumps(table, ensure_ascii=False, sort_keys=True).encode(errors="surrogatepass")


def _load(path: str, expected_hash: str | None = None) -> dict[str, str] | None:
    with suppress(OSError, ValueError), open(path, "rb") as file:
        content = file.read()
        if expected_hash in (None, sha256(content)):
            table = json.loads(content)
            return table if isinstance(table, dict) else None
    return None
