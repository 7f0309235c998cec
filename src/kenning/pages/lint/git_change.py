"""What has changed in a checkout since a commit, and the versions of the files that it touched."""

import os
import re

from kenning.mirrors.git_process import run_git
from kenning.model.errors import InvalidError, NotFoundError, StoreError
from kenning.workspace.checkout import find_checkout

_DIFF = ("diff", "--raw", "-z", "--no-abbrev", "--no-renames", "--relative", "--no-ext-diff")
#: Two modes, two blobs, a status and a path.
_RAW = re.compile(rb":(\d+) (\d+) (\w+) (\w+) \w+\0([^\0]*)\0")
_DEEPEN = "Run `git fetch --unshallow`. With actions/checkout, set `fetch-depth: 0`."

#: A blob's id by path. None stands for a file that isn't there.
Files = dict[str, str | None]


class GitChange:
    """The commits, staged edits and unstaged edits since HEAD's history left a commit's.

    Git has no time limit here, and its failures are errors: a check mustn't pass by default.
    """

    def __init__(self, root: str | None, ref: str) -> None:
        if root is None or find_checkout(root) is None:
            raise NotFoundError(
                "repository_not_found",
                f"--since needs Git, and {root or 'the global store'} is not in a repository",
                hint="Without --since, lint lists all that is stale.",
            )
        self._root = root
        self._contents: dict[str, bytes] = {}
        #: None before the first commit.
        self.base = self._base_of(ref)
        #: The files that have changed since, as they were then.
        self.before: Files = {}
        #: Those that the next commit would change, or has changed, as they are staged.
        self.staged: Files = {}
        #: The paths at which the work tree differs from the index.
        self.unstaged: set[str] = set()
        #: Each version that a commit since has written.
        self.committed: list[tuple[str, str]] = []
        if self.base:
            self._read(self.base)

    def _read(self, base: str) -> None:
        staged = self._raw(*_DIFF, "--cached", base, "--")
        unstaged = self._raw(*_DIFF, "--")
        logged = self._raw(
            *("-c", "log.follow=false", "log", "--no-show-signature", "--format=", *_DIFF[1:]),
            *(f"{base}..HEAD", "--"),
        )
        self.before = {path: old for path, old, _ in (*unstaged, *staged)}
        self.staged = {path: new for path, _, new in staged}
        self.unstaged = {path for path, _, _ in unstaged}
        self.committed = list(dict.fromkeys((path, new) for path, _, new in logged if new))

    def content(self, blob: str) -> bytes:
        if blob not in self._contents:
            self.load([blob])
        return self._contents[blob]

    def load(self, blobs: list[str]) -> None:
        """Read many blobs with one process."""
        wanted = [blob for blob in dict.fromkeys(blobs) if blob not in self._contents]
        asked = "".join(f"{blob}\n" for blob in wanted).encode()
        output = self._git("cat-file", "--batch=%(objectsize)", stdin=asked) if wanted else b""
        position = 0
        for blob in wanted:
            start = output.index(b"\n", position) + 1
            if not (size := output[position:start].strip()).isdigit():
                raise StoreError("git_failed", f"this clone lacks the object {blob}", hint=_DEEPEN)
            self._contents[blob] = output[start : start + int(size)]
            position = start + int(size) + 1

    def commit_named(self, name: str) -> str | None:
        if not name.strip() or name.startswith(("-", "^")) or not name.isprintable():
            return None
        return self._answer("rev-parse", "--quiet", "--verify", f"{name}^{{commit}}")

    def _base_of(self, ref: str) -> str | None:
        is_shallow = self._git("rev-parse", "--is-shallow-repository").strip() == b"true"
        commit, head = self.commit_named(ref), self.commit_named("HEAD")
        if head is None and ref == "HEAD":
            return None
        base = self._answer("merge-base", commit, head) if commit and head else None
        if base:
            return base
        if is_shallow:
            lacks = f"the commit at which HEAD left {ref}" if commit else f"a commit {ref!r}"
            message = f"this clone is shallow, and doesn't have {lacks}"
            raise InvalidError("invalid_input", message, hint=_DEEPEN)
        if commit:
            raise InvalidError("invalid_input", f"{ref} and HEAD have no history in common")
        hint = "Give a branch, tag or commit, such as HEAD or origin/main. It may need fetching."
        raise InvalidError("invalid_input", f"Git knows no commit {ref!r}", hint=hint)

    def _raw(self, *arguments: str) -> list[tuple[str, str | None, str | None]]:
        """List each changed path with its old and new blob. Only regular files have one."""

        def blob(mode: bytes, id: bytes) -> str | None:
            return id.decode() if mode.startswith(b"100") and id.strip(b"0") else None

        return [
            (os.fsdecode(path), blob(old_mode, old), blob(new_mode, new))
            for old_mode, new_mode, old, new, path in _RAW.findall(self._git(*arguments))
        ]

    def _answer(self, *arguments: str) -> str | None:
        done = run_git(self._root, *arguments)
        return done.stdout.decode().strip() if done.returncode == 0 else None

    def _git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        try:
            done = run_git(self._root, "--no-optional-locks", *arguments, stdin=stdin)
        except OSError as error:
            message = f"--since needs Git, which won't start: {error}"
            raise StoreError("git_failed", message, hint="Install Git.") from error
        if done.returncode:
            raise StoreError(
                "git_failed", f"Git failed: {done.stderr.decode(errors='replace').strip()}"
            )
        return done.stdout
