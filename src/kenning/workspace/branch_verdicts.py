"""Ask Git whether a branch's work has reached HEAD, is still elsewhere, or was abandoned.

To call merged work abandoned is the costly mistake. So that takes commits that were made here, can
still be read, are on no ref, and have nothing like them on any. Any doubt gives no label.
"""

import os
import re
from collections.abc import Iterator
from functools import cached_property, partial

from kenning.model.commits import ID_LENGTH, TRUNKS, MergeStatus
from kenning.text.terms import STOP_WORDS
from kenning.workspace.branch_lives import Life, lives_of_branches
from kenning.workspace.checkout import Checkout
from kenning.workspace.git_cache import GitCache
from kenning.workspace.patches import BranchWork, GitReader, Patch, new_words

#: From this time on, in Unix seconds, work on the branch has this status. None is for merged work.
Step = tuple[int, MergeStatus | None]

_MOST_COMMITS = 300
_MOST_PATHS = 100
_MOST_OUTSIDE = 5000
_MOST_FINDINGS = 300
_LARGEST_BATCH = 60
#: Of the later commits to a branch's files, so many of the first and of the last are compared.
_FIRST_COMPARED, _LAST_COMPARED = 250, 30
#: A reviewer may have had the files renamed, so the author's next commits are compared whole.
_NEXT_BY_AUTHOR = 12
#: What is said this long before a branch's first commit belongs to it. The second figure holds
#: where it isn't known when the branch began.
_LEAD, _BLIND_LEAD = 24 * 3600, 3600
#: Entire's branches hold snapshots of the work tree, and nobody's work.
_BRANCHES = ("--exclude=entire/*", "--branches", "--exclude=*/entire/*", "--remotes")
_KEEPERS = (*_BRANCHES, "--tags", "--exclude=refs/*", "--all")
_TRUNK_REF = rf"refs/(?:heads|remotes/[^/]+)/(?:HEAD|{'|'.join(TRUNKS)})"
_INSTRUCTING = """
    add always ask asking avoid branch change changes check code commit commits don file files first
    fix keep make never new please push remove run test tests update use write
"""


class BranchJudge:
    """Judges branches against a worktree's HEAD, or the ref `base` in its place.

    Its methods raise `OSError` if Git fails.
    """

    def __init__(
        self, checkout: Checkout, cache: GitCache, seconds: float, base: str = "HEAD"
    ) -> None:
        self._base = base
        self._git = GitReader(checkout.top, seconds)
        self._cache = cache
        self._is_shallow = os.path.exists(os.path.join(checkout.common, "shallow"))
        self._works: dict[str, BranchWork] = {}
        self._local: dict[str, str] = {}
        self._remote: dict[str, str] = {}
        self.head = ""
        #: The full names of the local and remote trunks, and of each remote's default branch.
        self.trunks: list[str] = []
        for line in self._git.run("show-ref", "--head").splitlines():
            commit, _, ref = line.partition(" ")
            if ref == base:
                self.head = commit
            if re.fullmatch(_TRUNK_REF, ref):
                self.trunks.append(ref)
            if ref.startswith("refs/heads/"):
                self._local[ref.removeprefix("refs/heads/")] = commit
            elif ref.startswith("refs/remotes/") and not ref.endswith("/HEAD"):
                self._remote[ref.split("/", 3)[-1]] = commit
        saved = cache.read("branch-lives")
        known = {name: [Life(*life) for life in lives] for name, lives in saved.items()}
        self._lives = lives_of_branches(checkout, known)
        for name in self._lives.keys() & self._local.keys():
            *earlier, last = self._lives[name]
            self._lives[name] = [*earlier, last._replace(tip=self._local[name])]
        if self._lives != known:
            cache.write("branch-lives", self._lives)
        for name in self._lives.keys() - {*self._local, *self._remote, *TRUNKS}:
            self._lives[name] = [part for life in self._lives[name] for part in life.cut_at_reset()]

    def has_merged(self, commit: str) -> bool:
        """Whether HEAD is this commit, or descends from it."""
        return commit == self.head or not self._git.commits(
            "-1", revisions=[commit, f"^{self._base}"]
        )

    def tips(self, name: str) -> list[str]:
        """List where the branch ended in each of its lives."""
        live = self._local.get(name) or self._remote.get(name)
        if name in TRUNKS or name not in self._lives:
            return [live] if live else []
        return [life.tip for life in self._lives[name]]

    def left_at(self, name: str) -> int | None:
        """When a branch that is gone was last checked out, if that is known."""
        last = self._lives[name][-1] if name in self._lives and name not in self._local else None
        return last.seen_at if last and last.was_left else None

    def steps(self, name: str) -> list[Step]:
        """Give the status of a branch's work over time. It is empty if all has reached HEAD."""
        tips = self.tips(name) if self.head and not name.startswith("entire/") else []
        lives: list[Life | None] = [None] * len(tips)
        if name not in TRUNKS and name in self._lives:
            lives = [*self._lives[name]]
        steps: list[Step] = []
        start = 0
        for number, (tip, life) in enumerate(zip(tips, lives, strict=False), 1):
            is_live = number == len(tips) and (name in self._local or name in self._remote)
            own = self._steps_of_life(name, tip, life, is_live=is_live)
            steps += [(max(start, since), status) for since, status in [(start, None), *own]]
            start = max(steps[-1][0], life.seen_at if life else 0) + 1
        return steps if any(status for _, status in steps) else []

    def _steps_of_life(
        self, name: str, tip: str, life: Life | None, *, is_live: bool
    ) -> list[Step]:
        own = self._own_commits(tip)
        if name in TRUNKS or len(own) > _MOST_COMMITS:
            if not (own and is_live) or self._is_shallow:
                return []
            return [(int(self._git.commits("--timestamp", "-1", revisions=own[:1])[0]), "unmerged")]
        findings = self._cache.read("branch-findings")
        found = findings.pop(tip, {})
        if not own:  # it is merged, or Git has collected its commits since they were judged
            is_collected = "steps" in found and not self._git.run(
                "rev-parse", "--quiet", "--verify", f"{tip}^{{commit}}"
            )
            return found["steps"] if is_collected and not is_live else []
        work = self._work(tip, own)
        if not work.patches or not work.patches[0].parent:
            return []  # its history is cut short, or has nothing in common with HEAD's
        if found.get("first") != own[0]:
            found = {"first": own[0], "compared": [], "copies": {}}
        is_made_here = life is not None and bool(life.committed_at or life.is_made_here)
        may_be_abandoned = is_made_here and not (is_live or self._is_shallow)
        judged = partial(self._statuses, work, found["copies"], may_be_abandoned=may_be_abandoned)
        try:
            statuses, batches = judged(), self._rivals(tip, work, set(found["compared"]))
            while (
                any(status for _, status in statuses) and (batch := next(batches, None)) is not None
            ):
                found["compared"] += [other.hash[:ID_LENGTH] for other in batch]
                copies = {other.hash: own for other in batch if (own := work.carried_by(other))}
                if copies:
                    found["copies"].update(copies)
                    statuses = judged()
            steps = [(patch.authored_at, status) for patch, status in statuses]
            steps.sort(key=lambda step: step[0])
            steps[0] = (_start_of(work.patches[0], life), steps[0][1])
            found["steps"] = [step if step[1] == "abandoned" else (step[0], None) for step in steps]
            return steps
        finally:  # if time ran out, the next try goes on from here
            kept = list(findings.items())[-_MOST_FINDINGS:]
            self._cache.write("branch-findings", dict([*kept, (tip, found)]))

    def _own_commits(self, tip: str) -> list[str]:
        """List the commits of a branch that HEAD lacks, oldest first."""
        options = ("--first-parent", "--reverse")
        return (
            []
            if tip == self.head
            else self._git.commits(*options, revisions=[tip, f"^{self._base}"])
        )

    def _work(self, tip: str, own: list[str]) -> BranchWork:
        if tip not in self._works:
            self._works[tip] = BranchWork(self._git.patches(own))
        return self._works[tip]

    def _rivals(self, tip: str, work: BranchWork, compared: set[str]) -> Iterator[list[Patch]]:
        """Read the commits on any branch that could hold this work, and haven't been compared."""
        first, last = work.patches[0], work.patches[-1]
        later = ("--no-merges", "--reverse", f"--max-age={first.authored_at}", self._base)
        changed = dict.fromkeys(path for patch in work.patches for path in patch.added)
        paths = [path for path in changed if not path.startswith('"')][:_MOST_PATHS]
        by_author = (
            "--fixed-strings",
            f"--author={last.author} <",
            f"--max-age={last.authored_at}",
        )
        whole = self._git.commits(*later, *by_author, revisions=[f"^{tip}"])[:_NEXT_BY_AUTHOR]
        touching = []
        if paths:
            revisions = [f"^{tip}", "--", *paths]
            touching = self._git.commits(*later, "--full-history", *_BRANCHES, revisions=revisions)
            del touching[_FIRST_COMPARED:-_LAST_COMPARED]
        for commits, within in ((whole, []), (touching, paths)):
            unread = [commit for commit in commits if commit[:ID_LENGTH] not in compared]
            compared.update(commit[:ID_LENGTH] for commit in unread)
            size = 2  # the first are the likeliest
            while unread:
                yield self._git.patches(unread[:size], within)
                unread, size = unread[size:], min(4 * size, _LARGEST_BATCH)

    def _statuses(
        self, work: BranchWork, copies: dict[str, list[str]], *, may_be_abandoned: bool
    ) -> list[tuple[Patch, MergeStatus | None]]:
        # A commit that later ones undid has nothing to look for, and goes with its neighbours.
        lasting = [patch for patch, own in zip(work.patches, work.changes, strict=True) if own]
        lasting = lasting or work.patches
        merged, kept = set[str](), set[str]()
        if copies:
            elsewhere = self._git.commits(revisions=[*copies, f"^{self._base}"])
            for copy in copies.keys() - elsewhere:
                merged.update(copies[copy])
        unmerged = [patch.hash for patch in lasting if patch.hash not in merged]
        if may_be_abandoned and 2 * len(unmerged) < len(lasting):
            return [(lasting[0], None)]  # a rebase dropped or folded the rest
        lost = set()
        if may_be_abandoned and unmerged:
            lost = set(self._git.commits("--not", *_KEEPERS, revisions=[*unmerged, *copies]))
            for copy in copies.keys() - lost:
                kept.update(copies[copy])

        def status_of(commit: str) -> MergeStatus | None:
            if commit in merged:
                return None
            return "abandoned" if commit in lost and commit not in kept else "unmerged"

        return [(patch, status_of(patch.hash)) for patch in lasting]

    @cached_property
    def outside(self) -> dict[str, str]:
        """Map the commits that HEAD lacks to their local branches, deleted ones included."""
        names = {
            life.tip: name
            for name, lives in self._lives.items()
            for life in lives
            if life.committed_at
        }
        names |= {tip: name for name, tip in self._local.items() if not name.startswith("entire/")}
        if not (self.head and names):
            return {}
        options = ("--no-show-signature", "--ignore-missing", f"-{_MOST_OUTSIDE}", "--stdin")
        listed = self._git.run("log", *options, "--format=%H %S", stdin=[*names, f"^{self._base}"])
        pairs = (line.split() for line in listed.splitlines())
        return {commit[:ID_LENGTH]: names[tip] for commit, tip in pairs if tip in names}

    def brings_in(self, name: str, statement: str) -> bool:
        """Whether a statement has a word that the branch brought into the project."""
        said = set(re.findall(r"\w{3,}", statement.lower()))
        said -= set(f"{STOP_WORDS} {_INSTRUCTING}".split())
        for tip in self.tips(name):
            own = self._own_commits(tip)
            patches = self._work(tip, own).patches if len(own) <= _MOST_COMMITS else []
            if not (patches and patches[0].parent):
                continue
            paths = {path for patch in patches for path in patch.added}
            texts = [
                name,
                *paths,
                *new_words(patches, paths),
                *(patch.subject for patch in patches),
            ]
            for word in sorted(said.intersection(re.findall(r"\w+", " ".join(texts).lower()))):
                search = ("grep", "--no-textconv", "-I", "-l", "-i", "-F", "-e", word)
                if not self._git.run(*search, patches[0].parent, "--"):
                    return True
        return False


def _start_of(first: Patch, life: Life | None) -> int:
    """Say from when a branch's work counts as the first of its commits that HEAD lacks."""
    if life is None or life.committed_at is None:
        return first.authored_at - _BLIND_LEAD
    if life.committed_at < first.authored_at:
        return first.authored_at  # what was said earlier may be of commits that were merged
    return min(first.authored_at, max(life.began_at, first.authored_at - _LEAD))
