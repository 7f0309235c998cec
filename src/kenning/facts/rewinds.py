"""Find the turns that a rewind took back, and withdraw what was drawn from them.

A rewound turn is still recalled, since it was said. It just can't be the ground for a fact.
"""

from collections.abc import Iterator
from contextlib import ExitStack

from kenning.commit.change import Change, change
from kenning.model.conversation import Turn, read_turns
from kenning.model.entities import Citation, Fact, Proposal, Source
from kenning.model.identity import now
from kenning.operation.linked_operations import link_detail
from kenning.store import log, sources
from kenning.store.view import View
from kenning.workspace.workspace import Workspace

#: A rewind removes turns from these hosts' conversations, which are then stored anew.
HOSTS_THAT_DELETE = ("gemini", "opencode", "copilot", "cline")


class Rewinds:
    def __init__(self, view: View) -> None:
        self._view = view
        self._periods: dict[int, list[tuple[str, str]]] = {}

    def periods_in(self, source: Source) -> list[tuple[str, str]]:
        """List the start and end times of what the rewinds in this source took back."""
        if source.id not in self._periods:
            content = self._content(source)
            turns = read_turns(content) if b'"rewinds_to": ' in content else ()
            periods = [(turn.rewinds_to, turn.ts) for turn in turns if turn.rewinds_to and turn.ts]
            self._periods[source.id] = periods
        return self._periods[source.id]

    def took_back(self, source: Source, turn: Turn) -> bool:
        if source.session is None or turn.ts is None:
            return False
        if source.host in HOSTS_THAT_DELETE:
            paths = sources.paths_holding(self._view, source.id)
            current = [run for path in paths for run in sources.current_at(self._view, path)]
            ids = (kept.id for run in current for kept in read_turns(self._content(run)))
            return bool(current) and source not in current and turn.id not in ids
        sql = "FROM sources e WHERE e.id >= ? AND e.session = ?"
        later = self._view.select(Source, sql, source.id, source.session)
        return any(start <= turn.ts < end for run in later for start, end in self.periods_in(run))

    def withdraw(self, workspace: Workspace) -> None:
        """Remove the proposals that rest only on rewound turns, and expire unreviewed facts."""
        stores = [workspace]
        if not workspace.caller.remote_caller and workspace.personal().location.exists:
            stores = list(dict.fromkeys([workspace, workspace.personal()]))
        with ExitStack() as stack:
            stack.enter_context(workspace.writing())
            changes: dict[Workspace, list[Change]] = {store: [] for store in stores}
            for store, withdrawal in self._withdrawals(stores):
                changes[store].append(withdrawal)
            detail = None
            for store in reversed(stores):  # the project's entry names the global one, for `undo`
                if changes[store]:
                    stack.enter_context(store.writing())
                    entry = store.commit(
                        "consolidate", "rewound turns", changes[store], detail=detail
                    )
                    detail = link_detail(entry)

    def _withdrawals(self, stores: list[Workspace]) -> Iterator[tuple[Workspace, Change]]:
        view, own, expired = self._view, stores[0], set()
        for recorded, old in self._recorded_from_rewound():
            expired.add(recorded.id)
            yield own, change(recorded, _ended(recorded))
            if old and old.status == "superseded":
                yield own, change(old, _restored(old))
        for proposal in view.find(Proposal):
            if proposal.origin not in ("rules", "llm") and not proposal.rationale:
                continue
            if proposal.status == "pending" and self._are_rewound(proposal.citations):
                yield own, change(proposal, None)
            store, fact = _fact_among(stores, proposal.fact_id)
            if fact is None or fact.status != "active" or fact.expires_at or fact.id in expired:
                continue
            was_reviewed = len(log.entries_on(view.database, "proposal", proposal.id)) > 1
            citations = fact.citations
            if store is not own:
                citations = tuple(self._original(own, copy) for copy in citations)
            if not was_reviewed and self._are_rewound(citations):
                expired.add(fact.id)
                yield store, change(fact, _ended(fact))
                store, old = _fact_among(stores, fact.replaces)
                if old and old.status == "superseded":
                    yield store, change(old, _restored(old))

    def _recorded_from_rewound(self) -> Iterator[tuple[Fact, Fact | None]]:
        """Yield an agent's decisions that quote only rewound prompts, with what each replaced."""
        for fact in self._view.find(Fact, status="active", author="agent"):
            prompts = tuple(cited for cited in fact.citations if cited.role == "user")
            is_unreviewed = fact.admitted is not None and fact.admitted.by == "agent"
            if (
                fact.rationale
                and is_unreviewed
                and not fact.expires_at
                and self._are_rewound(prompts)
            ):
                yield fact, self._view.get(Fact, fact.replaces) if fact.replaces else None

    def _original(self, project: Workspace, copy: Citation) -> Citation:
        """Find the project's turn that a global fact quotes. Another project's gets no source."""
        path = project.location.tracked(copy.path)
        held = [*sources.current_at(self._view, path), *sources.superseded_at(self._view, path)]
        for source in held:
            if any(turn.id == copy.turn_id for turn in read_turns(self._content(source))):
                return copy._replace(source_id=source.id)
        return copy._replace(source_id=0)

    def _are_rewound(self, citations: tuple[Citation, ...]) -> bool:
        return bool(citations) and all(map(self._is_rewound, citations))

    def _is_rewound(self, citation: Citation) -> bool:
        source = self._view.get(Source, citation.source_id)
        turns = read_turns(self._content(source)) if source else ()
        cited = next((turn for turn in turns if turn.id == citation.turn_id), None)
        return bool(source and cited and self.took_back(source, cited))

    def _content(self, source: Source) -> bytes:
        is_held = source.format == "conversation" and not self._view.is_collected(
            source.content_hash
        )
        return self._view.content(source.content_hash) if is_held else b""


def _ended(fact: Fact) -> Fact:
    return fact._replace(expires_at=now(), updated_at=now(), replaces=None)


def _restored(fact: Fact) -> Fact:
    return fact._replace(status="active", replaced_by=None, valid_to=None)


def _fact_among(stores: list[Workspace], fact_id: str | None) -> tuple[Workspace, Fact | None]:
    for store in stores:
        if fact_id and (fact := store.view.get(Fact, fact_id)):
            return store, fact
    return stores[0], None
