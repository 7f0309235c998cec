"""Read commits with the lines that they change, and tell whether one carries another's work."""

import re
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property

from kenning.mirrors.git_process import read_git

_OPTIONS = ("-c", "core.bigFileThreshold=256k")
#: A repository's own settings must not start programs, or change the form of the output.
_PATCHES = (
    *("log", "--no-show-signature", "--no-color", "--no-notes", "--encoding=UTF-8", "--root"),
    *("--no-ext-diff", "--no-textconv", "--no-renames", "--no-relative", "--no-prefix", "-U0"),
    *("--full-index", "--no-merges", "--format=%x00%H%x00%P%x00%aN%x00%at%x00%ct%x00%B%x00"),
)
_RECORD = r"\0([0-9a-f]{40,64})\0([0-9a-f ]*)\0([^\0]*)\0(\d*)\0(\d*)\0([^\0]*)\0"
#: A shorter line, such as `return err`, only matches within the same file.
_TELLING_LINE = 20
#: A shorter subject, such as "fix tests", is quoted by chance.
_TELLING_SUBJECT = 16
#: The shares of one commit's lines, of a whole branch's, and of its words, that show a copy.
_OF_A_COMMIT, _OF_A_BRANCH, _OF_ITS_WORDS = 0.6, 0.4, 0.6
#: For a pull request by the same author to mostly the same files, this share of words is enough.
_OF_A_PULL_REQUEST = 0.3

Lines = Mapping[str, Collection[str]]


class GitReader:
    """Runs Git's read-only commands in a work tree, until a deadline."""

    def __init__(self, top: str, seconds: float) -> None:
        self._top = top
        self._seconds = seconds

    def run(self, *arguments: str, stdin: Iterable[str] = ()) -> str:
        """Return a command's output. Raises `OSError` if Git fails or the time is used up."""
        if self._seconds <= 0:
            raise TimeoutError
        started = time.monotonic()
        try:
            done = read_git(
                self._top,
                *_OPTIONS,
                *arguments,
                stdin="".join(f"{line}\n" for line in stdin).encode(errors="replace"),
                timeout=self._seconds,
            )
        finally:
            self._seconds -= time.monotonic() - started
        if done.returncode not in (0, 1):  # 1 is an answer: no match, or not an ancestor
            raise OSError(done.stderr.decode(errors="replace"))
        return done.stdout.decode(errors="replace")

    def commits(self, *options: str, revisions: Iterable[str]) -> list[str]:
        """List commits as `git rev-list` does. A revision that Git lacks is passed over."""
        return self.run(
            "rev-list", "--ignore-missing", "--stdin", *options, stdin=revisions
        ).split()

    def patches(self, commits: Sequence[str], paths: Sequence[str] = ()) -> list["Patch"]:
        """Read these commits in order, less merges. With `paths`, only their changes to those."""
        if not commits:
            return []
        asked = [*commits, "--", *paths] if paths else commits
        output = self.run(*_PATCHES, "--no-walk=unsorted", "--stdin", stdin=asked)
        parts = re.split(_RECORD, output)
        return [Patch(*parts[start : start + 7]) for start in range(1, len(parts), 7)]


class Patch:
    """A commit, with the lines that it adds to each file and removes from it."""

    def __init__(self, *fields: str) -> None:
        self.hash, parents, self.author, authored_at, committed_at, self.message, diff = fields
        self.parent = parents.partition(" ")[0]
        self.authored_at, self.committed_at = int(authored_at or 0), int(committed_at or 0)
        self.subject = self.message.partition("\n")[0].strip()
        self.added: dict[str, set[str]] = {}
        self.removed: dict[str, set[str]] = {}
        for part in diff.split("\ndiff --git ")[1:]:
            header, _, hunks = part.partition("\n@@")
            twice = header.partition("\n")[0]
            path = twice[: len(twice) // 2]
            added, removed = (
                set(filter(None, map(plain_line, re.findall(rf"\n{sign}(.*)", hunks))))
                for sign in (r"\+", "-")
            )
            # A binary, large or empty file has its content's hash for its one line.
            if not hunks and (blobs := re.search(r"\nindex (\w+)\.\.(\w+)", header)):
                removed, added = (
                    {blob[:12]} if blob.strip("0") else set() for blob in blobs.groups()
                )
            self.added[path], self.removed[path] = added - removed, removed - added

    @property
    def is_pull_request(self) -> bool:
        """Whether its subject ends in a number, as hosting services give a squash."""
        return bool(re.search(r"\([#!]\d+\)$", self.subject))

    @cached_property
    def _telling_lines(self) -> set[str]:
        return {line for own in self.added.values() for line in own if len(line) >= _TELLING_LINE}

    def share_of(self, changes: Lines) -> float:
        """The share of `net_changes` that this commit makes too. Each file counts alike."""
        shares = [
            sum(self._makes(path, line) for line in lines) / len(lines)
            for path, lines in changes.items()
        ]
        return sum(shares) / max(1, len(shares))

    def _makes(self, path: str, line: str) -> bool:
        if line.startswith("-"):
            return line[1:] in self.removed.get(path, ())
        return line in self.added.get(path, ()) or line in self._telling_lines

    def quotes(self, other: "Patch") -> bool:
        """Whether a line of the message is the other's subject, as in a squash or a rebase."""
        line = rf"(?m)^[ \t*-]*{re.escape(other.subject)}(?: \([#!]\d+\))?\s*$"
        is_telling = len(other.subject) >= _TELLING_SUBJECT or other.hash in self.message
        return is_telling and other.subject in self.message and bool(re.search(line, self.message))

    def is_akin_to(self, other: "Patch") -> bool:
        """Whether it has the other's hash or date, a file of the same name, or its new words."""
        if other.hash in self.message or self.authored_at == other.authored_at:
            return True
        own, wanted = ({path.rpartition("/")[2] for path in one.added} for one in (self, other))
        if not (wanted and own.isdisjoint(wanted)):
            return True
        words = new_words([other], other.added)
        return len(words & new_words([self], self.added)) > _OF_A_PULL_REQUEST * len(words)


def plain_line(line: str) -> str:
    """Reduce a line to its words, so that a formatter's work changes nothing."""
    return " ".join(re.findall(r"\w+", line[:500]))


def net_changes(patches: Sequence[Patch]) -> list[dict[str, set[str]]]:
    """For each of a series of commits, the lines that it adds and no later one removes, by file.

    Where a commit only removes from a file, they are those lines, each after a minus sign.
    """
    changes: list[dict[str, set[str]]] = []
    undone: dict[str, set[str]] = {}
    for patch in reversed(patches):
        own = {}
        for path, added in patch.added.items():
            removed = patch.removed[path]
            if lines := (added or {f"-{line}" for line in removed}) - undone.setdefault(
                path, set()
            ):
                own[path] = lines
            undone[path] |= removed | {f"-{line}" for line in added}
        changes.append(own)
    return changes[::-1]


def new_words(patches: Sequence[Patch], paths: Collection[str]) -> set[str]:
    """The words in the lines that commits add to these files, less those in lines they remove."""
    added, removed = set[str](), set[str]()
    for patch in patches:
        for path in patch.added.keys() & paths:
            added.update(" ".join(patch.added[path]).split())
            removed.update(" ".join(patch.removed[path]).split())
    return {word for word in added - removed if len(word) > 2}


class BranchWork:
    """A branch's own commits, oldest first."""

    def __init__(self, patches: list[Patch]) -> None:
        self.patches = patches
        self.changes = net_changes(patches)
        self._wholes: dict[int, tuple[Lines, set[str]]] = {}

    def carried_by(self, other: Patch) -> list[str]:
        """List the commits whose work another holds, as a squash, rebase or cherry-pick does."""
        earlier = [patch for patch in self.patches if patch.authored_at <= other.committed_at]
        quoted = [patch for patch in earlier if other.quotes(patch)]
        if len(quoted) == 1 and not other.is_akin_to(quoted[0]):
            quoted = []  # unrelated commits are called "Update dependencies" too
        carried = [
            patch
            for patch, changes in zip(self.patches, self.changes, strict=True)
            if other.share_of(changes) >= _OF_A_COMMIT or patch in quoted
        ]
        is_one_copy = len(carried) == 1 and (
            (carried[0].authored_at, carried[0].subject) == (other.authored_at, other.subject)
        )
        if earlier and not is_one_copy and self._is_squashed(earlier, other, carried):
            carried = [*earlier, *carried]
        return list(dict.fromkeys(patch.hash for patch in carried))

    def _is_squashed(self, patches: list[Patch], other: Patch, carried: list[Patch]) -> bool:
        """Whether a commit holds these as a whole, perhaps with a reviewer's changes on top."""
        if len(patches) not in self._wholes:
            whole: dict[str, set[str]] = {}
            for changes in net_changes(patches):
                for path, own in changes.items():
                    whole.setdefault(path, set()).update(own)
            self._wholes[len(patches)] = whole, new_words(patches, whole)
        lines, words = self._wholes[len(patches)]
        if 2 * len(carried) > len(patches) or other.share_of(lines) >= _OF_A_BRANCH:
            return True
        shared = lines.keys() & other.added.keys()
        if not words or 2 * len(shared) < len(lines):
            return False
        is_own = other.author == patches[-1].author and other.is_pull_request
        least = _OF_A_PULL_REQUEST if is_own else _OF_ITS_WORDS
        return len(words & new_words([other], shared)) >= least * len(words)
