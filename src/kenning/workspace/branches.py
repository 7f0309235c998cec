"""Say whether a fact, turn or commit comes from work that hasn't reached the caller's branch.

Verdicts are kept until a ref moves, so most reads run no Git. `branch_verdicts` makes them.
"""

import os
import re
from binascii import crc32
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

from kenning.model.commits import COMMIT, TRUNKS, Unmerged
from kenning.model.conversation import Turn, read_turns
from kenning.model.entities import Fact, Proposal, Source
from kenning.model.identity import now
from kenning.store import facts
from kenning.store.view import View
from kenning.workspace.checkout import Checkout, find_checkout
from kenning.workspace.git_cache import GitCache
from kenning.workspace.location import Location

if TYPE_CHECKING:
    from kenning.mirrors.index.index_schema import Excerpt
    from kenning.workspace.branch_verdicts import BranchJudge

#: The seconds that Git may take in all, in a hook and in anything else.
_HOOK_SECONDS, _SECONDS = 1.0, 15.0
#: Codex names a conversation's first branch in all its turns, even once that has been left.
_SECONDS_AFTER_LEAVING = 600
#: The cache of the verdicts that a personal sync has brought.
_FOREIGN = "branches-elsewhere"
_PERSONAL = (
    r"(?i)\b(?:I|the user|user)(?:['’]d| would| really)? (?:prefer|like|hate|dislike)|\bcall me\b"
)
_INSTRUCTION = r"(?i)\W*(?:always|never|don['’]?t|do not|please|from now on|I want you)\b"
_OF_THE_PRESENT = r"(?i)\b(?:(?<!from )now|no longer|any ?more|this branch)\b"


class Branches:
    """Work on other branches, as one worktree sees it. Without Git, everything has been merged."""

    def __init__(
        self, location: Location, view: Callable[[], View], *, is_hook: bool, base: str = "HEAD"
    ) -> None:
        self._base = base
        self._location = location
        self._view = view
        self._is_hook = is_hook
        self._cache = GitCache(location)
        self._earlier: dict[str, Any] = {}
        self._rows: dict[str, list[bytes]] = {}
        self._tried: set[str] = set()
        self._held_over: frozenset[str] | None = None

    @cached_property
    def checkout(self) -> Checkout | None:
        """None on a server, which doesn't have its caller's repository."""
        root = None if self._location.remote_caller else self._location.root
        return find_checkout(root) if root else None

    def of_turn(self, turn: Turn) -> Unmerged | None:
        if turn.role == COMMIT:
            return self.of_commit(turn.id, turn.ts)
        return self._at(turn.branch, turn.ts, is_turn=True)

    def of_stored_turn(self, source: Source, number: int) -> Unmerged | None:
        """Judge a conversation's turn, counting from 1, without parsing the others."""
        if source.content_hash not in self._rows:
            self._rows[source.content_hash] = self._view().content(source.content_hash).split(b"\n")
        row = b"".join(self._rows[source.content_hash][number - 1 : number])
        return next(map(self.of_turn, read_turns(row)), None)

    def of_excerpt(self, source: Source, excerpt: "Excerpt") -> Unmerged | None:
        """Judge the turn or commit that an indexed passage is from."""
        if not (excerpt.turn_id and excerpt.said_at and self.checkout):
            return None
        if excerpt.role == COMMIT:
            return self.of_commit(excerpt.turn_id, excerpt.said_at)
        return self.of_stored_turn(source, excerpt.turn_number)

    def of_commit(self, commit_id: str, time: str | None) -> Unmerged | None:
        return self._at(self.commits_outside().get(commit_id), time, is_turn=False)

    def commits_outside(self) -> dict[str, str]:
        """Map the commits that HEAD lacks to their local branches, deleted ones included."""
        return (self.checkout and self._recalled("outside", lambda judge: judge.outside)) or {}

    def of_fact(self, fact: Fact | Proposal) -> Unmerged | None:
        """Judge a fact or a proposal. What a person wants of an agent belongs to no branch."""
        is_global = isinstance(fact, Proposal) and fact.scope == "global"
        if fact.branch is None or fact.kind == "preference" or is_global:
            return None
        is_said = bool(fact.valid_from) and any(cited.turn_id for cited in fact.citations)
        is_restated = fact.created_at < (fact.valid_from or "") <= now()
        time = fact.valid_from if is_said or is_restated else fact.created_at
        unmerged = self._at(fact.branch, time, is_turn=is_said)
        return unmerged if unmerged and self._is_about_code(fact, fact.branch) else None

    def of_facts(self, listed: Iterable[Fact | Proposal]) -> dict[str, Unmerged] | None:
        """Judge several, and give the unmerged ones by their ids, if there are any."""
        return {fact.id: unmerged for fact in listed if (unmerged := self.of_fact(fact))} or None

    def is_held_back(self, fact: Fact | Proposal) -> bool:
        """Whether a fact is too unsettled to overrule another. What the trunk says is settled."""
        return fact.branch not in TRUNKS and self.of_fact(fact) is not None

    def awaits_trunk(self, fact: Fact) -> bool:
        """Whether a fact's work has reached no trunk, whichever branch is checked out."""
        if fact.branch in (None, *TRUNKS) or not self._from_trunks:
            return False
        return all(seen.is_held_back(fact) for seen in self._from_trunks)

    def verdicts_from_trunk(self, branches: Iterable[str]) -> dict[str, Any]:
        """Judge, for another machine, those of this repository's branches that no trunk has."""
        found = {}
        for branch in set(branches).difference(TRUNKS):
            verdicts = [seen._own_verdict(branch) for seen in self._from_trunks]
            if verdicts and all(verdict.get("steps") for verdict in verdicts):
                steps = list(map(list, verdicts[0]["steps"]))
                found[branch] = {"steps": steps, "left_at": verdicts[0]["left_at"]}
        return found

    def keep_foreign_verdicts(self, verdicts: dict[str, Any]) -> None:
        """Keep what other machines say of their branches, for those that are unknown here."""
        if verdicts != self._foreign:
            self._cache.write(_FOREIGN, verdicts)
            self._foreign, self._held_over = verdicts, None

    @cached_property
    def _foreign(self) -> dict[str, Any]:
        return self._cache.read(_FOREIGN)

    @cached_property
    def _from_trunks(self) -> list["Branches"]:
        trunks = self._judge.trunks if self.checkout and self._judge else []
        return [Branches(self._location, self._view, is_hook=False, base=ref) for ref in trunks]

    def is_abandoned(self, fact: Fact | Proposal) -> bool:
        unmerged = self.of_fact(fact)
        return unmerged is not None and unmerged.is_abandoned

    def held_over(self) -> frozenset[str]:
        """The ids of facts that only unmerged ones have replaced, and so still hold here."""
        if self._held_over is None:
            view = self._view()
            replaced = facts.replaced_off_trunk(view) if self.checkout else []
            found = (
                view.get(Fact, id) for id, branch in replaced if self._verdict(branch).get("steps")
            )
            self._held_over = frozenset(
                fact.id for fact in found if fact and self._holds(view, fact)
            )
        return self._held_over

    def _holds(self, view: View, fact: Fact) -> bool:
        passed, successor = {fact.id}, view.get(Fact, fact.replaced_by or "")
        while successor and successor.id not in passed:
            if not self.is_held_back(successor):
                return False
            passed.add(successor.id)
            successor = view.get(Fact, successor.replaced_by or "")
        return not self.is_held_back(fact)

    def as_seen(self, fact: Fact) -> Fact:
        """Give a fact its status here, where unmerged work neither replaces nor disputes it."""
        if fact.status == "superseded" and fact.id in self.held_over():
            return fact._replace(status="active", replaced_by=None, valid_to=None)
        if fact.status == "disputed" and self.checkout:
            pending = facts.proposals(self._view(), "pending")
            against = [proposal for proposal in pending if fact.id in proposal.conflicts_with]
            if against and all(map(self.is_held_back, against)):
                return fact._replace(status="active", disputed_by=None)
        return fact

    def restated_on(self, fact: Fact, branch: str | None, time: str) -> Fact:
        """Move a fact from unmerged work to the branch on which it has been said again."""
        if branch in TRUNKS and self.is_held_back(fact):
            return fact._replace(branch=branch, updated_at=now())
        if branch and time > fact.created_at and self.is_abandoned(fact):
            return fact._replace(branch=branch, valid_from=time, updated_at=now())
        return fact

    def facts_changed(self) -> None:
        self._held_over = None

    def note_tips(self) -> None:
        """Note where branches point now, since a worktree takes its reflog with it when it goes."""
        if self.checkout:
            _ = self._state

    def catch_up(self) -> None:
        """Renew the answers that were in use when refs last moved, so that no prompt waits."""
        self.note_tips()
        for key in list(self._earlier):
            if key.startswith("branch "):
                self._verdict(key.removeprefix("branch "))
            elif key == "outside":
                self.commits_outside()

    def _is_about_code(self, fact: Fact | Proposal, branch: str) -> bool:
        statement = fact.statement
        if any(cited.turn_id is None for cited in fact.citations):
            return True
        if re.search(_PERSONAL, statement):
            return False
        is_rule = fact.kind in facts.STANDING_KINDS or re.match(_INSTRUCTION, statement)
        if not is_rule or re.search(_OF_THE_PRESENT, statement):
            return True
        if branch in TRUNKS:
            return False
        # It is kept beyond the branch's commits, which Git collects in the end.
        key = " ".join([fact.id, *self._verdict(branch).get("tips", ())])
        rules = self._cache.read("branch-rules")
        if key not in rules and self._judge:
            with suppress(OSError):
                rules[key] = self._judge.brings_in(branch, statement)
                self._cache.write("branch-rules", rules)
        return bool(rules.get(key))

    def _at(self, branch: str | None, time: str | None, *, is_turn: bool) -> Unmerged | None:
        if not (branch and time and self.checkout) or (branch in TRUNKS and branch == self._own):
            return None
        verdict, seconds = self._verdict(branch), datetime.fromisoformat(time).timestamp()
        if is_turn and seconds > (verdict.get("left_at") or seconds) + _SECONDS_AFTER_LEAVING:
            return None
        statuses = [status for since, status in verdict.get("steps", ()) if since <= seconds]
        if not (statuses and statuses[-1]):
            return None
        from kenning.text.secrets import mask_label

        return Unmerged(mask_label(branch), statuses[-1])

    @cached_property
    def _own(self) -> str | None:
        return self.checkout.branch if self.checkout else None

    def _verdict(self, branch: str) -> dict[str, Any]:
        own = self._own_verdict(branch)
        return own if own.get("tips") else self._foreign.get(branch, own)

    def _own_verdict(self, branch: str) -> dict[str, Any]:
        def judged(judge: "BranchJudge") -> dict[str, Any]:
            steps = judge.steps(branch)
            return {"tips": judge.tips(branch), "steps": steps, "left_at": judge.left_at(branch)}

        return self._recalled(f"branch {branch}", judged) or {}

    def _recalled(self, key: str, work_out: Callable[["BranchJudge"], Any]) -> Any:
        """Get an answer that holds until a ref moves. If Git can't give one, there is none."""
        state = self._state
        # A hook doesn't try again what took too long, which the next command finishes.
        if key not in state or (
            state[key] is None and not self._is_hook and key not in self._tried
        ):
            self._tried.add(key)
            state[key] = None
            with suppress(OSError):
                state[key] = work_out(self._judge) if self._judge else None
            self._cache.write(self._name, state)
        return state[key]

    @property
    def _name(self) -> str:
        if self._base == "HEAD":
            return f"branches-{self._location.checkout}"
        return f"branches-at-{crc32(self._base.encode()):08x}"

    @cached_property
    def stamp(self) -> str:
        """A text that changes whenever a ref or any worktree's HEAD does."""
        return _stamp_of_refs(self.checkout) if self.checkout else ""

    @cached_property
    def _state(self) -> dict[str, Any]:
        saved = self._cache.read(self._name)
        if saved.get("stamp") == self.stamp:
            return saved
        self._earlier = saved
        state = {"stamp": self.stamp, "head": self._judge.head if self._judge else ""}
        # What has been merged stays so while HEAD only moves forward.
        for key, verdict in saved.items():
            if self._judge and key.startswith("branch ") and verdict and not verdict["steps"]:
                tips = self._judge.tips(key.removeprefix("branch "))
                if verdict["tips"] == tips and self._has_advanced:
                    state[key] = verdict
        self._cache.write(self._name, state)
        return state

    @cached_property
    def _has_advanced(self) -> bool:
        with suppress(OSError):
            head = self._earlier.get("head")
            return bool(head and self._judge and self._judge.has_merged(head))
        return False

    @cached_property
    def _judge(self) -> "BranchJudge | None":
        from kenning.workspace.branch_verdicts import BranchJudge

        assert self.checkout
        with suppress(OSError):
            seconds = _HOOK_SECONDS if self._is_hook else _SECONDS
            return BranchJudge(self.checkout, self._cache, seconds, self._base)
        return None


def _stamp_of_refs(checkout: Checkout) -> str:
    """Git replaces a ref's file to move it, which changes the time of the folder that holds it."""
    common = checkout.common
    paths = [os.path.join(common, name) for name in ("packed-refs", "reftable", "shallow")]
    paths += [os.path.join(common, "worktrees"), os.path.join(checkout.own, "reftable")]
    paths += [os.path.join(checkout.own, "HEAD"), os.path.join(checkout.own, "logs", "HEAD")]
    for kind in ("heads", "remotes", "tags"):
        paths += [folder for folder, _, _ in os.walk(os.path.join(common, "refs", kind))]
    stamps = []
    for path in paths:
        with suppress(OSError):
            status = os.stat(path)
            stamps.append((status.st_ino, status.st_size, status.st_mtime_ns))
    return f"{crc32(repr(stamps).encode()):08x}"
