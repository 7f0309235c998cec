"""The blocks of facts in instruction files, such as AGENTS.md."""

import json
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Protocol

from kenning.mirrors.cursor import can_follow
from kenning.mirrors.files import read_file, replace_file, stamp_of
from kenning.model.entities import Fact, Writeback
from kenning.model.errors import InvalidError, StoreError
from kenning.model.identity import now
from kenning.model.log import LIVE
from kenning.store import facts, log
from kenning.store.local_state import LocalState
from kenning.store.view import View

if TYPE_CHECKING:
    from kenning.mirrors.instruction_block import InstructionBlock


class BranchView(Protocol):
    """What a block needs to know of the worktree's Git branch."""

    @property
    def stamp(self) -> str: ...

    def is_held_back(self, fact: Fact) -> bool: ...

    def as_seen(self, fact: Fact) -> Fact: ...


class InstructionBlocks:
    """Keeps blocks current. A deleted one stays deleted; one that a branch restores is renewed."""

    def __init__(
        self, live: View, local: LocalState, on_disk: Callable[[str], str], branches: BranchView
    ) -> None:
        self._branches = branches
        self._live = live
        self._local = local
        self._on_disk = on_disk
        self._name = f"instructions {live.checkout}"

    def block(self, writeback: Writeback) -> "InstructionBlock":
        """Render the eligible facts: rules first, and then the newest."""
        from kenning.mirrors.instruction_block import block_of

        current = map(self._branches.as_seen, reversed(facts.current(self._live)))
        eligible = [
            fact
            for fact in current
            if _stands(fact, writeback) and not self._branches.is_held_back(fact)
        ]
        eligible.sort(key=lambda fact: fact.kind not in facts.STANDING_KINDS)
        return block_of(eligible, writeback.budget)

    def catch_up(self) -> None:
        writebacks = self._live.find(Writeback)
        if not writebacks or self._is_current(writebacks):
            return
        with self._local.database.writing(), self._live.database.reading():
            problems = []
            for writeback in writebacks:
                try:
                    self.write(writeback.id, self.block(writeback).text, may_add=False)
                except InvalidError as error:
                    problems.append(error.message)
            if problems:
                raise StoreError("artifact_write_failed", "; ".join(problems))
            stored = self._live.find(Fact)
            known = [time for fact in stored for time in (fact.valid_from, fact.expires_at) if time]
            present = now()
            since = max((moment for moment in known if moment <= present), default="")
            due = min((moment for moment in known if moment > present), default="9")
            note = [log.head(self._live.database), self._stamps(writebacks), due, since]
            self._local.set_note(self._name, json.dumps(note))

    def outdated(self) -> list[str]:
        """List the files whose block differs from what the store would write."""
        from kenning.mirrors.instruction_block import block_span, with_block

        names = []
        for writeback in self._live.find(Writeback):
            name, path = writeback.id, self._on_disk(writeback.id)
            content = read_file(path, name) if os.path.exists(path) else b""
            has_block = b"<!-- kenning:" in content and block_span(content, name)
            if has_block and with_block(content, self.block(writeback).text, name) != content:
                names.append(name)
        return names

    def write(self, name: str, block: str | None, *, may_add: bool, opening: bytes = b"") -> None:
        """Put a block in a file, or remove it. `opening` starts a file that doesn't exist yet."""
        from kenning.mirrors.instruction_block import block_span, with_block

        path = self._on_disk(name)
        if os.path.realpath(path) != path:
            raise InvalidError("invalid_input", f"{name} has become a symbolic link")
        content = read_file(path, name) if os.path.exists(path) else None
        if may_add or (content and b"<!-- kenning:" in content and block_span(content, name)):
            edited = with_block(opening if content is None else content, block, name)
            if edited == content:
                return
            if edited:
                replace_file(path, edited)
            else:
                os.remove(path)

    def _is_current(self, writebacks: list[Writeback]) -> bool:
        if (note := self._local.note(self._name)) is None:
            return False
        (operation, hash), stamps, due, *since = json.loads(note)
        database = self._live.database
        if (
            stamps != self._stamps(writebacks)
            or not since
            or not since[0] <= now() < due  # a clock may be set back, too
            or not can_follow(database, (operation, hash))
        ):
            return False
        versions = log.versions_after(database, operation, ["fact", "writeback"])
        return all(version.layer != LIVE for version in versions)

    def _stamps(self, writebacks: list[Writeback]) -> list[str | None]:
        paths = (self._on_disk(writeback.id) for writeback in writebacks)
        stamps = [stamp_of(os.stat(path)) if os.path.exists(path) else None for path in paths]
        return [*stamps, self._branches.stamp]


def _stands(fact: Fact, writeback: Writeback) -> bool:
    """Whether a fact belongs in the block. Cited files may change while the block doesn't."""
    cites_files = any(citation.turn_id is None for citation in fact.citations)
    return (
        fact.verified and fact.status == "active" and (writeback.has_file_facts or not cites_files)
    )
