"""Read from Git's reflogs where each branch has pointed, which outlasts the branch itself."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from glob import glob

from kenning.mirrors.git_process import run_git
from kenning.model.records import NamedTuple
from kenning.workspace.checkout import Checkout

_MOST_LOG_BYTES = 1_000_000
_MOST_LIVES = 5
_ENTRY = r"(?m)^[0-9a-f]+ (?P<hash>[0-9a-f]+) [^\t\n]*> (?P<time>\d+) \S+\t?(?P<message>.*)"
_LISTED_ENTRY = r"(?m)^(?P<hash>[0-9a-f]+) HEAD@\{(?P<time>\d+)\} (?P<message>.*)"
#: What is checked out by one of these names is no branch.
_DETACHED = r"^(?:[0-9a-f]{7,}|HEAD)$|[~^]"
_SWITCH = (
    r"checkout: moving from (\S+) to (\S+)$|Branch: renamed refs/heads/(\S+) to refs/heads/(\S+)"
)


class Life(NamedTuple):
    """One use of a branch's name, which may be deleted and used again. Times are Unix seconds."""

    began_at: int
    base: str
    seen_at: int
    tip: str
    #: When a commit was first made on it here, if one was.
    committed_at: int | None = None
    #: Whether its worktree went to another branch at `seen_at`.
    was_left: bool = False
    #: Whether its tip is work that was done here, if only on the branch that it started from.
    is_made_here: bool = False
    #: The tip that a reset took it away from, and when, unless a commit has followed.
    dropped: str = ""
    dropped_at: int = 0

    def cut_at_reset(self) -> list["Life"]:
        """Tell apart what it was before a reset and after. Until it ends, a commit may follow."""
        if not self.dropped:
            return [self]
        before = self._replace(seen_at=self.dropped_at, tip=self.dropped)
        return [before, self._replace(began_at=self.dropped_at, base=self.tip)]


class _Sighting(NamedTuple):
    time: int
    branch: str
    hash: str
    #: `arrive`, `leave`, `commit`, `reset` or `move`.
    how: str


def lives_of_branches(checkout: Checkout, known: dict[str, list[Life]]) -> dict[str, list[Life]]:
    """Add what the reflogs say to the `known` lives, since reflogs expire or go with a worktree."""
    linked = glob("*", root_dir=os.path.join(checkout.common, "worktrees"))
    sightings = [
        sighting
        for name in (None, *linked)
        for sighting in _sightings(checkout._replace(name=name), is_own=name == checkout.name)
    ]
    found: dict[str, list[Life]] = {}
    made_here = set()
    for time, branch, commit, how in sorted(sightings, key=lambda sighting: sighting.time):
        if re.search(_DETACHED, branch):
            continue
        lives = found.setdefault(branch, [])
        if not lives or (how == "arrive" and commit != lives[-1].tip):
            lives.append(Life(time, commit, time, commit))
        life = lives[-1]
        if how == "commit":
            life = life._replace(committed_at=life.committed_at or time, dropped="")
        elif how == "reset" and life.committed_at and commit != life.tip and not life.dropped:
            life = life._replace(dropped=life.tip, dropped_at=time)
        if life.committed_at:
            made_here.add(commit)
        lives[-1] = life._replace(
            seen_at=time, tip=commit, was_left=how == "leave", is_made_here=commit in made_here
        )
    return known | {name: _joined(known.get(name, []), lives) for name, lives in found.items()}


def _joined(known: list[Life], found: list[Life]) -> list[Life]:
    lives = {life[:2]: life for life in known}
    for life in found:
        if life.seen_at >= lives.get(life[:2], life).seen_at:
            lives[life[:2]] = life
    return sorted(lives.values(), key=lambda life: life.began_at)[-_MOST_LIVES:]


def _sightings(worktree: Checkout, *, is_own: bool) -> Iterator[_Sighting]:
    entries = _entries(worktree, is_own=is_own)
    switches = [re.match(_SWITCH, entry["message"]) for entry in entries]
    first = next(filter(None, switches), None)
    branch = (first[1] or first[3]) if first else worktree.branch
    tip = None
    for entry, switch in zip(entries, switches, strict=True):
        time, commit, message = int(entry["time"]), entry["hash"], entry["message"]
        how = "commit" if message.startswith(("commit", "cherry-pick", "am:")) else "move"
        if switch:
            if branch and tip:
                yield _Sighting(time, branch, tip, "leave")
            branch, how = switch[2] or switch[4], "arrive"
        elif message.startswith("reset: "):
            how = "reset"
        elif "returning to refs/heads/" in message:
            branch = message.partition("returning to refs/heads/")[2]
        elif re.match(r"(?:rebase|pull)\b.* \(\w+\): ", message):
            continue  # HEAD is detached until a rebase ends
        if branch and commit.strip("0"):
            yield _Sighting(time, branch, commit, how if tip or how == "commit" else "arrive")
            tip = commit


def _entries(worktree: Checkout, *, is_own: bool) -> list[re.Match[str]]:
    """Read a worktree's log of HEAD, oldest first."""
    with suppress(OSError):
        if is_own and os.path.isdir(os.path.join(worktree.common, "reftable")):
            command = ("reflog", "show", "--no-show-signature", "--date=unix")
            listed = run_git(worktree.top, *command, "--format=%H %gd %gs", "HEAD", "--").stdout
            return list(re.finditer(_LISTED_ENTRY, listed.decode(errors="replace")))[::-1]
        with open(os.path.join(worktree.own, "logs", "HEAD"), "rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - _MOST_LOG_BYTES))
            return list(re.finditer(_ENTRY, file.read().decode(errors="replace")))
    return []
