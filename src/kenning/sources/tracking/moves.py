"""Find cited text that has left its file, and tell a move from a copy that was there before."""

import hashlib
import os
import re
import string
from collections.abc import Callable, Iterable, Iterator

from kenning.model.errors import InvalidError
from kenning.sources.tracking.languages import family_of
from kenning.sources.tracking.matching import CitedText, FileVersion, LineMatch
from kenning.sources.tracking.work_tree import LOG, WorkTree, line_set, similarity
from kenning.text.encoding import decode, split_lines
from kenning.text.secrets import MASK
from kenning.text.secrets.files import describe_secret_file
from kenning.text.secrets.unmasking import masked_like

_MOST_SEARCHED = 5000
_MOST_CLUES = 8
_SHORTEST_HEAD = 8
_MOST_CANDIDATES = 8
_MOST_VERSIONS = 40
_LAYOUT = (string.punctuation + string.whitespace).encode()
#: Where copies of a project's code are kept.
_ASIDE = re.compile(
    r"(?:^|/)[._]*(vendor|third_?party|external|node_modules|test|spec|fixture|mock|example|sample"
    r"|dist|build|generated|backup|archive|legacy|old|tmp)(?:e?d|s|data)?_*(?=/)"
    r"|(?:^|/)(test)_|[._](test|spec|old|backup|orig|copy)s?\.",
    re.I,
)


class MoveFinder:
    """Looks through a work tree for cited text. It parses each version of a file only once."""

    def __init__(self, tree: WorkTree, read: Callable[[str], bytes | None]) -> None:
        self._tree = tree
        self._read = read
        self._versions: dict[tuple[str, bytes, bytes], FileVersion] = {}
        self._searched: dict[str, bytes] = {}
        self._origins: dict[tuple[str, bytes], tuple[str, str, bytes] | None] = {}
        self._past: dict[tuple[str, str], bytes | None] = {}

    def version(self, path: str, content: bytes, stored: bytes = b"") -> FileVersion:
        """Read a file, with masks where the stored file that it is compared with has them."""
        key = (path, content, stored if MASK.encode() in stored else b"")
        if key not in self._versions:
            try:
                lines = split_lines(decode(content).text)
            except InvalidError:
                lines = []
            if key[2]:
                lines = masked_like(self.version(path, stored).lines, lines)
            self._versions[key] = FileVersion(path, lines)
        return self._versions[key]

    def file_holding(self, cited: CitedText) -> bytes | None:
        """Find the latest version of a file that has the cited text at the cited lines."""
        path, (first, last) = cited.old.path, cited.lines

        def versions() -> Iterator[bytes | None]:
            yield self._read(path)
            blobs = [blob_id for _, _, blob_id in self.versions_of(path, "HEAD")]
            yield from self._tree.contents(blobs[:_MOST_VERSIONS])

        for content in filter(None, versions()):
            if self.version(path, content).lines[first - 1 : last] == cited.text:
                return content
        return None

    def candidates(self, cited: CitedText, files: Iterable[str]) -> list[str]:
        """Select the few files that have much of the cited text, without parsing any."""
        origin, family = cited.old.path, family_of(cited.old.path)
        squashed = (_squashed(line.encode(errors="replace")) for line in cited.text)
        lines = list(dict.fromkeys(filter(None, squashed)))
        clues = sorted(lines, key=len, reverse=True)[:_MOST_CLUES]
        # A definition that was edited as well as moved has mostly kept its first line.
        head = lines[0] if lines and len(lines[0]) >= _SHORTEST_HEAD else None
        related = [path for path in files if path != origin and family_of(path) == family]
        ranked: list[tuple[bool, int, int, str]] = []
        for path in sorted(related, key=lambda path: (distance(origin, path), path))[
            :_MOST_SEARCHED
        ]:
            if path not in self._searched:
                self._searched[path] = _squashed(self._tree.peek(path))
            content = self._searched[path]
            found = sum(len(clue) for clue in clues if clue in content)
            is_likely = found * 3 > sum(map(len, clues)) or (head and head in content)
            if is_likely and not describe_secret_file(os.path.basename(path)):
                ranked.append((not _areas(path) <= _areas(origin), -found, len(ranked), path))
        return [path for *_, path in sorted(ranked)[:_MOST_CANDIDATES]]

    def find(
        self, cited: CitedText, stored: bytes, renamed: str | None
    ) -> tuple[str, LineMatch] | None:
        """Choose the file that the text went to. `renamed` is its own file's present name."""
        origin = cited.old.path

        def likely_files() -> Iterator[str]:
            if renamed and renamed != origin:
                yield renamed
            yield from self.candidates(cited, set(self._tree.files) - {renamed or ""})

        found = []
        for path in likely_files():
            if (content := self._read(path)) is None:
                continue
            is_like = similarity(line_set(stored), line_set(content)) >= 0.5
            is_heir = path == renamed or (renamed is None and is_like)
            is_aside = not _areas(path) <= _areas(origin)
            if is_aside and path != renamed:
                continue
            new = self.version(path, content, stored)
            match = cited.find_in(new, is_same_file=is_heir)
            if match is None or not (match.is_same or is_heir or cited.resembles(new, match.lines)):
                continue
            if path == renamed or self._is_arrival(cited, stored, path, match, is_heir):
                is_named = match.is_namesake or (match.is_same and not cited.subject)
                rank = is_aside, not is_named, path != renamed, distance(origin, path)
                found.append((rank, match.is_same, path, match))
                if path == renamed and is_named and not is_aside:
                    break  # nothing has a better claim
        # Of two with an equal claim, the edited one is taken: the other may be a copy.
        return min(found)[2:] if found else None

    def _is_arrival(
        self, cited: CitedText, stored: bytes, path: str, match: LineMatch, is_heir: bool
    ) -> bool:
        """Whether a file has gained the text since it was cited."""
        base = self._base(cited, stored)
        if base is None:  # there is no history to ask, so only the whole file is proof
            return is_heir
        names = [path, *self._tree.former_names(path)]
        names = [name for name in names if name != cited.old.path]
        unread = [name for name in names if (base, name) not in self._past]
        contents = self._tree.contents([f"{base}:./{name}" for name in unread])
        self._past |= {(base, name): past for name, past in zip(unread, contents, strict=True)}
        for past in filter(None, (self._past[base, name] for name in names)):
            before = cited.find_in(self.version(path, past, stored), is_same_file=is_heir)
            if before and (before.is_same or not match.is_same):
                return False
        return not self._tree.is_incomplete

    def _base(self, cited: CitedText, stored: bytes) -> str | None:
        """The commit that the stored file was taken from or, if it was edited first, based on."""
        key = cited.old.path, stored
        if key not in self._origins:
            self._origins[key] = self._origin(*key)
        if (origin := self._origins[key]) is None:
            return None
        commit, parent, content = origin
        # A version that lacks the text may come from the very commit that moved it out.
        held = cited.find_in(self.version(cited.old.path, content, stored), is_same_file=True)
        return commit if held or not parent else parent

    def _origin(self, path: str, stored: bytes) -> tuple[str, str, bytes] | None:
        """Find the committed version that is most like a stored file, with commit and parent."""
        blob = b"blob %d\0%b" % (len(stored), stored)
        ids = {hashlib.new(name, blob).hexdigest() for name in ("sha1", "sha256")}
        versions = self.versions_of(path, "HEAD")
        exact = [version for version in versions if version[2] in ids]
        if not exact:  # it may be on another branch, or have been rebased or squashed away
            others = self.versions_of(path, "--reflog", "--branches", "--remotes", "--not", "HEAD")
            exact = [version for version in others if version[2] in ids]
        if exact:
            return exact[0][0], exact[0][1], stored
        versions = versions[:_MOST_VERSIONS]
        contents = self._tree.contents([blob_id for _, _, blob_id in versions])
        own = line_set(stored)
        scored = [
            (similarity(own, line_set(content)), age, content)
            for age, content in enumerate(contents)
            if content
        ]
        if not scored:
            return None
        _, age, content = max(scored)
        return versions[age][0], versions[age][1], content

    def versions_of(self, path: str, *revisions: str) -> list[tuple[str, str, str]]:
        """List the commits that wrote a file, newest first, each with its parent and the blob."""
        log = self._tree.git(
            *(*LOG, "--format=%H %P", "--raw", "--no-abbrev", "--no-renames", "--no-color"),
            *("--full-history", *revisions, "--", path),
        )
        entry = r"(?m)^(\w{40,}) ?(\w*).*\n+:\d+ \d+ \w+ (\w+) [AMT]"
        return re.findall(entry, log.decode(errors="replace"))


def distance(one: str, other: str) -> tuple[bool, int]:
    """How far apart two paths are: whether their names differ, and how many folders between."""
    (*here, name), (*there, other_name) = one.split("/"), other.split("/")
    shared = 0
    while shared < min(len(here), len(there)) and here[shared] == there[shared]:
        shared += 1
    return name != other_name, len(here) + len(there) - 2 * shared


def _squashed(content: bytes) -> bytes:
    """Keep only letters and digits, which no change of layout alters."""
    return content.translate(None, _LAYOUT)


def _areas(path: str) -> set[str]:
    return {"".join(groups).lower().replace("spec", "test") for groups in _ASIDE.findall(path)}
