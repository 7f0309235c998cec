"""Read, write and rewrite the memory branch, and carry it to and from remotes."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from kenning.mirrors.branch.branch_files import (
    BranchRecord,
    read_file,
    tombstone_file,
    tombstone_name,
)
from kenning.mirrors.branch.git import PLAIN_FILE, Git, TreeEntry, failure
from kenning.model.entities import Tombstone
from kenning.model.errors import ConflictError, InvalidError, StoreError
from kenning.model.identity import sha256
from kenning.model.limits import MAX_FILE_BYTES, MEBIBYTE
from kenning.text.printable import one_line

_FORMAT = b"kenning memory 1\n"
_README = b"""# Shared memory

`kenning sync` keeps this branch. Read it as you like, but change it only through kenning, which
refuses a file that was edited by hand.

| Folder | Holds |
|---|---|
| `facts/` | A statement in each file, with its quotes |
| `pages/` | The wiki |
| `sources/` | Files and conversations that were shared whole |
| `erased/` | The ids of revisions that were erased |
"""
_FIXED = {"FORMAT": _FORMAT, "README.md": _README}
_PROBLEMS_NAMED = 5
#: One more would mean `--unshallow`, which fetches the whole history of the code as well.
_WHOLE_HISTORY = f"--depth={2**31 - 2}"

#: Whether the bytes of a file, or of a folder's listing, hold erased text.
Taint = Callable[[bytes], bool]


class Tree(NamedTuple):
    """What the branch holds at one commit."""

    records: dict[str, BranchRecord]
    tombstones: dict[str, Tombstone]

    @property
    def erased(self) -> set[str]:
        return {id for tombstone in self.tombstones.values() for id in tombstone.revisions}

    def unerased(self, taint: Taint | None = None) -> "Tree":
        """Drop erased revisions, and their successors, which may hold the same text."""
        erased = self.erased
        records = {
            name: record
            for name, record in self.records.items()
            if erased.isdisjoint(record.revisions)
            and not (taint and taint(name.encode() + b"\n" + record.file))
        }
        return Tree(records, self.tombstones)

    def dangling(self) -> list[BranchRecord]:
        needing = (record for record in self.records.values() if record.needs)
        return [record for record in needing if record.needs not in self.records]

    def closed(self) -> "Tree":
        """Drop records that refer to missing ones. A store that has them writes them again."""
        tree = Tree(dict(self.records), self.tombstones)
        while dangling := tree.dangling():
            for record in dangling:
                del tree.records[record.name]
        return tree


class Branch:
    """The memory branch of one repository, read and written without a checkout."""

    def __init__(self, top: str, name: str, *options: str, is_shallow: bool = False) -> None:
        self.git = Git(top, *options)
        self._is_shallow = is_shallow
        self.name = name
        self.ref = f"refs/heads/{name}"
        #: What each file that has been read came to, by its name and object.
        self._read: dict[tuple[str, str], BranchRecord | Tombstone] = {}
        self._trees: dict[str | None, Tree] = {None: Tree({}, {})}
        #: The commits that a sync is working with, and whose objects must stay until it ends.
        self.in_use: set[str] = set()

    def tip(self) -> str | None:
        return self._refs(self.ref).get(self.ref)

    def is_memory(self, commit: str) -> bool:
        return any(format.startswith(b"kenning") for format in self._formats(commit))

    def check_movable(self) -> None:
        if not self.name.isalnum() and self.git.attempt("check-ref-format", self.ref).returncode:
            raise InvalidError("invalid_config", f"{self.name!r} can't be the name of a branch")
        if f"branch {self.ref}" in self.git.lines("worktree", "list", "--porcelain"):
            raise StoreError(
                "git_failed",
                f"the branch {self.name} is checked out, so moving it would upset a work tree",
                hint=f"Switch away. To read it, use `git worktree add --detach DIR {self.name}`.",
            )

    # Reading

    def read(self, commit: str | None, remote: str | None = None) -> Tree:
        """Read the tree at a commit. If any file is damaged, the whole is refused."""
        if commit is not None and commit not in self._trees:
            self._trees[commit] = self._checked(commit, remote)
        return self._trees[commit]

    def _checked(self, commit: str, remote: str | None) -> Tree:
        label = f"the branch {self.name}" + (f" of {remote}" if remote else "")
        hint = "Undo the damage with `git revert`, and push that."
        if remote is None:
            hint = f"Remove it with `git branch -D {self.name}`: it is written anew from the store."
        if self._formats(commit) != [_FORMAT]:
            raise InvalidError(
                "invalid_branch",
                f"{label} has no file FORMAT that says {_FORMAT.decode().strip()!r}",
                hint="If a newer kenning wrote it, upgrade. If it is no memory branch, name another"
                f" with `kenning config set sharing.branch NAME`. If it is damaged: {hint}",
            )
        tree, problems = self.salvage(commit)
        problems |= {record.name: f"{record.needs} is missing" for record in tree.dangling()}
        if problems:
            named = [one_line(f"{name}: {why}", 400) for name, why in sorted(problems.items())]
            unnamed = len(named) - _PROBLEMS_NAMED
            more = f", and {unnamed} more" if unnamed > 0 else ""
            raise InvalidError(
                "invalid_branch",
                f"{label} is damaged at {commit[:12]}. {'; '.join(named[:_PROBLEMS_NAMED])}{more}",
                hint=f"Nothing was applied. {hint}",
                details={"commit": commit, "problems": named},
            )
        return tree

    def salvage(self, commit: str) -> tuple[Tree, dict[str, str]]:
        """Read the files that are sound, and say what is wrong with each of the others."""
        files = {name: file for name, file in self.git.files(commit).items() if name not in _FIXED}
        problems = {name: why for name, file in files.items() if (why := _problem_of(file))}
        keys = [(name, file.object) for name, file in files.items() if name not in problems]
        contents = self.git.contents(key[1] for key in keys if key not in self._read)
        tree = Tree({}, {})
        for name, object in keys:
            try:
                read = self._read.get((name, object)) or read_file(name, contents.get(object, b""))
            except ValueError as error:
                problems[name] = str(error)
                continue
            self._read[name, object] = read
            if isinstance(read, BranchRecord):
                tree.records[name] = read
            else:
                tree.tombstones[read.id] = read
        return tree, problems

    def _formats(self, commit: str) -> list[bytes]:
        return list(self.git.contents([f"{commit}:FORMAT"]).values())

    def remembers_erased(
        self, commit: str, tree: Tree, taint: Taint | None, clean: str | None = None
    ) -> bool:
        """Whether the history of `commit`, beyond that of `clean`, may hold what was erased.

        A history that began with every tombstone in place has never held what they name.
        """
        if tree.tombstones:
            roots = self.git.lines("rev-list", "--max-parents=0", commit)
            names = [tombstone_name(tombstone) for tombstone in tree.tombstones.values()]
            wanted = [f"{root}:{name}" for root in roots for name in names]
            if len(self.git.contents(wanted)) < len(wanted):
                return True
        if taint is None:
            return False
        objects = self.git.objects([commit], *([f"^{clean}"] if clean else []))
        contents = self.git.contents(objects).values()
        return any(taint(content) for content in contents if content not in _FIXED.values())

    # Writing

    def commit(self, tree: Tree, parent: str | None, message: str) -> str:
        assert not tree.dangling()
        known = {read: object for (_, object), read in self._read.items()}
        files: dict[str, str | bytes] = dict(_FIXED)
        files |= {name: known.get(record, record.file) for name, record in tree.records.items()}
        files |= {
            tombstone_name(tombstone): tombstone_file(tombstone)
            for tombstone in tree.tombstones.values()
        }
        return self.git.commit(files, parent, message)

    def move(self, old: str | None, new: str) -> None:
        """Compare and swap the ref, with a reflog, by which an erasure finds every commit."""
        done = self.git.attempt("update-ref", "--create-reflog", self.ref, new, old or "")
        if done.returncode and self.tip() != old:
            raise self.moved()
        if done.returncode:
            raise failure("update-ref", done)

    def moved(self) -> ConflictError:
        message = f"the branch {self.name} keeps being moved by someone else"
        return ConflictError("branch_moved", message, hint="Nothing is lost. Try again.")

    def shed_past(self, tree: Tree, taint: Taint | None, more: Iterable[str] = ()) -> None:
        """Delete abandoned commits, and fetched ones that hold erased text.

        Only objects that nothing else leads to are removed, so the rest of the repository keeps
        whatever it could recover before.
        """
        refs = self._refs(self.ref, f"refs/remotes/*/{self.name}", "refs/kenning")
        refs = {ref: commit for ref, commit in refs.items() if self.is_memory(commit)}
        if not refs:
            return
        past = [*more, *refs.values(), *self.git.lines("rev-list", "--walk-reflogs", *refs, "--")]
        if logged := list(filter(self._has_reflog, refs)):
            self.git.run("reflog", "expire", "--expire=all", *logged)
        for ref, commit in refs.items():
            if ref != self.ref and self.remembers_erased(commit, tree, taint):
                self.git.run("update-ref", "-d", ref, commit)
        # Git excludes a commit's files only if it is an ancestor, so each side is listed in full.
        needed = self.git.objects(self.in_use, "--all", "--reflog", "--indexed-objects")
        self.git.remove_loose(set(self.git.objects(past)) - set(needed))
        self._read.clear()

    def _has_reflog(self, ref: str) -> bool:
        return not self.git.attempt("reflog", "exists", ref).returncode

    def _refs(self, *patterns: str) -> dict[str, str]:
        return _pairs(
            self.git.lines("for-each-ref", "--format=%(objectname) %(refname)", *patterns)
        )

    # Remotes

    @cached_property
    def remotes(self) -> list[str]:
        return self.git.lines("remote")

    def addresses(self, remote: str) -> list[str]:
        """Where a remote is fetched from, and then anywhere else that it is pushed to."""
        found = self.git.lines("ls-remote", "--get-url", "--", remote)
        if remote in self.remotes:
            found += self.git.lines("remote", "get-url", "--push", "--all", "--", remote)
        return list(dict.fromkeys(found))

    def tracking(self, remote: str) -> str:
        """The ref that holds what was last fetched from a remote."""
        if remote in self.remotes:
            return f"refs/remotes/{remote}/{self.name}"
        return f"refs/kenning/{sha256(remote.encode())[:12]}/{self.name}"

    def fetched(self, remote: str) -> str | None:
        return self._refs(tracking := self.tracking(remote)).get(tracking)

    def remote_refs(self, remote: str, *patterns: str) -> dict[str, str]:
        return _pairs(self.git.lines("ls-remote", "--", remote, *patterns))

    def fetch(self, remote: str) -> str | None:
        """Fetch the branch, and return the remote's tip if it has one."""
        tip, tracking = self._remote_tip(remote), self.tracking(remote)
        if tip is not None and self._refs(tracking).get(tracking) != tip:
            tip = self._fetch_into(tracking, remote)
        # Only the whole history can say whether it holds something that was erased.
        if tip is not None and self._is_cut_short(tip):
            tip = self._fetch_into(tracking, remote, _WHOLE_HISTORY)
        return tip

    def _fetch_into(self, tracking: str, remote: str, *options: str) -> str:
        done = self.git.attempt(
            *("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-auto-gc", *options),
            *("--no-write-fetch-head", "--no-filter", "--", remote, f"+{self.ref}:{tracking}"),
        )
        # From a remote that is shallow itself, Git declines with a mere warning.
        if done.returncode or not (tip := self._refs(tracking).get(tracking)):
            raise failure("fetch", done)
        return tip

    def _is_cut_short(self, commit: str) -> bool:
        """Whether a shallow clone has cut this history: its first commit names a parent."""
        roots = self.git.lines("rev-list", "--max-parents=0", commit) if self._is_shallow else []
        return any(b"\nparent " in root for root in self.git.contents(roots).values())

    def push(self, remote: str, old: str | None, new: str) -> bool:
        """Push by compare and swap. False if someone else has pushed since `old` was fetched."""
        done = self.git.attempt(
            *("push", "--quiet", "--no-follow-tags", "--recurse-submodules=no"),
            *(f"--force-with-lease={self.ref}:{old or ''}", "--", remote, f"{new}:{self.ref}"),
        )
        if done.returncode:
            with suppress(StoreError):
                if self._remote_tip(remote) != old:
                    return False
            error = failure("push", done)
            error.hint = "What came in is applied, and your changes wait for the next sync."
            raise error
        return True

    def _remote_tip(self, remote: str) -> str | None:
        return self.remote_refs(remote, self.ref).get(self.ref)


def _pairs(lines: Iterable[str]) -> dict[str, str]:
    return {ref: commit for commit, ref in map(str.split, lines)}


def _problem_of(file: TreeEntry) -> str | None:
    if file.mode != PLAIN_FILE:
        return "it is not a plain file"
    is_large = file.size > MAX_FILE_BYTES + MEBIBYTE
    return f"it has {file.size:,} bytes, more than any document may" if is_large else None
