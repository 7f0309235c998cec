"""Weigh new statements against what is known, and collect the changes that follow."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack
from functools import cached_property
from itertools import islice
from typing import Generic, Literal, TypeVar

from kenning.commit.change import Change, change
from kenning.commit.validators import STAGED_VALIDATORS, Validator
from kenning.facts.authorship import is_typed_proposal
from kenning.facts.chronology import Chronology, is_dated_ahead
from kenning.facts.comparison import compare, keywords, subject_of
from kenning.model.conversation import Turn, write_turns
from kenning.model.entities import Citation, Decision, Fact, Proposal
from kenning.model.identity import new_id, now, sha256
from kenning.model.limits import check_not_blank
from kenning.model.source_store import Snapshot
from kenning.operation.linked_operations import link_detail
from kenning.operation.review_queue import new_decision
from kenning.sources.intake import Intake
from kenning.store import facts
from kenning.workspace.workspace import Workspace

# MERGED: A fact in the global store can't cite a project's sources, so its quote goes with it.


def copied_evidence(
    project: Workspace, intake: Intake, citation: Citation, proposal: Proposal
) -> Citation:
    """Only the quoted words leave the project."""
    origin = project.location.on_disk(citation.path)
    turn = Turn(
        citation.turn_id or citation.place,
        citation.role or "note",
        citation.quote or "",
        citation.lines[0],
        proposal.valid_from,
    )
    content = write_turns([turn])
    # Each quote has a path of its own, so that none supersedes another.
    snapshot = Snapshot(f"{origin}#{sha256(content)[:8]}", origin, origin, "conversation", content)
    return citation._replace(
        source_id=intake.take(snapshot).source.id, path=origin, turn_id=turn.id
    )


# MERGED: Weigh new statements against what is known, and collect the changes that follow.

Stated = TypeVar("Stated", Fact, Proposal)

#: What became of a statement: one of the first three, or else why it was dropped.
Outcome = Literal[
    "proposed", "admitted", "repeat", "rejected before", "forgotten before", "older than the fact"
]

_MOST_COMPARED = 200


class _Book(Generic[Stated]):
    """Statements by their keywords, with the edits that have been made to them."""

    def __init__(self, entities: Iterable[Stated]) -> None:
        self._before: dict[str, Stated] = {entity.id: entity for entity in entities}
        self.now: dict[str, Stated] = {}
        self._by_keyword: dict[str, dict[str, None]] = defaultdict(dict)
        for entity in self._before.values():
            self.put(entity)

    def put(self, entity: Stated) -> None:
        if entity.id not in self.now or self.now[entity.id].statement != entity.statement:
            for word in _keywords(entity.statement):
                self._by_keyword[word][entity.id] = None
        self.now[entity.id] = entity

    def related(self, statement: str, relation: str, *statuses: str) -> list[Stated]:
        shared = Counter(
            id for word in _keywords(statement) for id in self._by_keyword.get(word, ())
        )
        nearest = (
            self.now[id] for id, _ in shared.most_common() if self.now[id].status in statuses
        )
        candidates = islice(nearest, _MOST_COMPARED)
        return [known for known in candidates if compare(known.statement, statement) == relation]

    def changes(self) -> list[Change]:
        return [
            change(self._before.get(id), entity)
            for id, entity in self.now.items()
            if entity != self._before.get(id)
        ]


def _keywords(statement: str) -> frozenset[str]:
    return keywords(statement) or frozenset([statement])


class Deduplicator:
    """Use it under the write lock, for one commit. Proposals stay in the caller's own store."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._books: dict[str, _Book[Fact]] = {}
        self._chronologies: dict[Workspace, Chronology] = {}
        self._copies: Intake | None = None

    @cached_property
    def _proposals(self) -> _Book[Proposal]:
        return _Book(self._workspace.view.find(Proposal))

    def _store(self, scope: str) -> Workspace:
        return self._workspace.personal() if scope == "global" else self._workspace

    def _chronology(self, store: Workspace) -> Chronology:
        if store not in self._chronologies:
            self._chronologies[store] = Chronology(store.view)
        return self._chronologies[store]

    def in_order(self, proposals: Iterable[Proposal]) -> list[Proposal]:
        """The order in which to weigh or admit them: the earliest said first."""
        return self._chronology(self._workspace).in_order(proposals)

    def _is_newer(self, scope: str, fact: Fact, proposal: Proposal) -> bool:
        """Whether a fact was said after a proposal, which then can't unsettle it."""
        if not (fact.valid_from and proposal.valid_from):
            return False
        own, store = self._chronology(self._workspace), self._store(scope)
        if store.location.exists and (store is self._workspace or store.view.get(Fact, fact.id)):
            return self._chronology(store).is_later(fact, proposal, own)
        # It is on its way to the global store, so the proposal that it came from stands for it.
        origin = next(known for known in self._proposals.now.values() if known.fact_id == fact.id)
        return own.is_later(origin, proposal, own)

    def _is_said_after(
        self, proposal: Proposal, store: Workspace, refused: Fact | Proposal
    ) -> bool:
        """Whether it was said after a fact was forgotten, or a proposal rejected."""
        if isinstance(refused, Fact):
            moment = refused.updated_at
        elif refused.decided:
            moment = refused.decided.at
        else:
            return False
        said = self._chronology(self._workspace).said(proposal)
        return self._chronology(store).last_changed(refused, moment) < said

    def _facts(self, scope: str) -> _Book[Fact]:
        if scope not in self._books:
            store = self._store(scope)
            known = store.view.find(Fact) if store.location.exists else []
            self._books[scope] = _Book(fact for fact in known if facts.as_it_stands(fact) == fact)
        return self._books[scope]

    def _current(self, proposal: Proposal, relation: str) -> Iterator[tuple[str, Fact]]:
        """In the caller's store and, for a personal preference, in the global one too."""
        scopes = {proposal.scope, self._workspace.location.scope}
        for scope in sorted(scopes, reverse=True):
            related = self._facts(scope).related(proposal.statement, relation, "active", "disputed")
            # What is said here must not vouch for a teammate's wording, nor be lost in it.
            own = (fact for fact in related if fact.verified or not fact.shared_by)
            yield from ((scope, fact) for fact in (own if relation == "same" else related))

    def weigh(self, proposal: Proposal, *, is_explicit: bool, admits: bool) -> Outcome:
        """Take in a statement that was heard. With `admits`, it needn't wait."""
        statement, said_at = proposal.statement, proposal.valid_from or proposal.created_at
        is_persons = proposal.author == "person"
        for scope, fact in self._current(proposal, "same"):
            if is_explicit and not fact.verified:
                break  # the person now stands behind it
            self._add_evidence(scope, fact, proposal)
            return "repeat"
        # Only the person's own later "remember that" overrules their earlier refusal.
        for refused in self._proposals.related(statement, "same", "rejected"):
            if not (is_explicit and self._is_said_after(proposal, self._workspace, refused)):
                return "rejected before"
        for scope in {proposal.scope, self._workspace.location.scope}:
            for fact in self._facts(scope).related(statement, "same", "forgotten"):
                if not (is_explicit and self._is_said_after(proposal, self._store(scope), fact)):
                    return "forgotten before"
        differing = list(self._current(proposal, "changed"))
        if not is_persons and any(fact.verified for _, fact in differing):
            admits = False  # no policy lets other words overturn a person's
        if any(
            self._is_newer(scope, fact, proposal) for scope, fact in differing
        ) or self._was_heard(proposal):
            return "older than the fact"
        for waiting in self._proposals.related(statement, "same", "pending"):
            if waiting.is_fact:
                citations = _merged(waiting.citations, proposal.citations)
                if is_persons and (is_explicit or waiting.author != "person"):
                    # Their words take the place of others that are merely alike.
                    proposal = proposal._replace(id=waiting.id, created_at=waiting.created_at)
                else:
                    proposal = waiting
                proposal = proposal._replace(
                    citations=citations, valid_from=max(said_at, waiting.valid_from or "")
                )
                if not (admits or is_explicit):
                    self._proposals.put(proposal)
                    return "repeat"
        if admits or (is_explicit and not differing):
            by = "person" if is_explicit else "policy"
            is_typed = is_typed_proposal(self._workspace.view, proposal)
            self.admit(proposal, new_decision(self._workspace, by), is_verified=is_typed)
            return "admitted"
        self._proposals.put(proposal)
        return "proposed"

    def _was_heard(self, proposal: Proposal) -> bool:
        """A copy of a transcript brings back words that were accepted once, and replaced since."""
        said = {_said(citation) for citation in proposal.citations}
        earlier = self._proposals.related(proposal.statement, "same", "accepted")
        return any(
            _said(citation) in said for accepted in earlier for citation in accepted.citations
        )

    def admit(self, proposal: Proposal, decision: Decision, *, is_verified: bool) -> Fact:
        """It replaces the facts that it differs from, unless they were said later."""
        check_not_blank("kind", proposal.kind)
        scope, fact = next(self._current(proposal, "same"), (proposal.scope, None))
        would_widen = is_verified and scope == "global" and proposal.scope != "global"
        if (
            fact is None
            or fact.id in proposal.conflicts_with
            or (would_widen and not fact.verified)
        ):
            scope, fact = proposal.scope, self._new_fact(proposal, decision)
        if is_verified and not fact.verified:
            # The person stands behind these words and this kind, and not an agent's that are alike.
            fact = fact._replace(
                verified=True,
                statement=proposal.statement,
                kind=proposal.kind.strip(),
                provenance=proposal.provenance,
                author=proposal.author,
                admitted=decision,
            )
        fact = self._add_evidence(scope, fact, proposal)
        book = self._facts(scope)
        named = [
            (book_scope, old)
            for book_scope, known in self._books.items()
            for id in proposal.conflicts_with
            if (old := known.now.get(id))
        ]
        for old_scope, old in dict.fromkeys([*named, *self._current(proposal, "changed")]):
            if old.status not in ("active", "disputed") or old.id == fact.id:
                continue
            if self._is_newer(old_scope, old, proposal):
                fact = _superseded(fact, old)
                self._workspace.warnings.append(
                    f"{fact.id} was said before {old.id}, which replaces it"
                )
            else:
                self._facts(old_scope).put(_superseded(old, fact))
                fact = fact._replace(replaces=old.id)
        book.put(fact)
        self._proposals.put(proposal._replace(status="accepted", decided=decision, fact_id=fact.id))
        return fact

    def _new_fact(self, proposal: Proposal, decision: Decision) -> Fact:
        valid_from = proposal.valid_from
        if valid_from and not is_dated_ahead(proposal):
            # It has been said already, so a clock that was fast then mustn't date it ahead.
            valid_from = min(valid_from, decision.at)
        return Fact(
            id=new_id("fact"),
            statement=proposal.statement,
            kind=proposal.kind.strip(),
            status="active",
            provenance=proposal.provenance,
            verified=False,
            author=proposal.author,
            citations=(),
            created_at=decision.at,
            updated_at=decision.at,
            subject=proposal.subject or subject_of(proposal.statement),
            valid_from=valid_from,
            expires_at=proposal.expires_at,
            branch=proposal.branch,
            model=proposal.model,
            admitted=decision,
        )

    def _add_evidence(self, scope: str, fact: Fact, proposal: Proposal) -> Fact:
        new = list(proposal.citations)
        store = self._store(scope)
        if new and store is not self._workspace:
            if self._copies is None:
                from kenning.workspace.creation import ensure_store

                ensure_store(store)
                self._copies = Intake(store.view, queues=False)
            new = [
                copied_evidence(self._workspace, self._copies, citation, proposal)
                for citation in new
            ]
        if not set(new) <= set(fact.citations):
            fact = fact._replace(citations=_merged(fact.citations, new), updated_at=now())
        self._facts(scope).put(fact)
        return fact

    def put(self, proposal: Proposal) -> None:
        self._proposals.put(proposal)

    def commit(
        self, action: str, target: str, more: Iterable[Change] = (), *, is_staged: bool = False
    ) -> None:
        """The global store goes first: after a crash, doing it again finds its fact there."""
        if "_proposals" in vars(self):
            self._mark_disputes()
        ours = list(more)
        theirs = list(self._copies.changes if self._copies else ())
        for scope, book in self._books.items():
            (ours if self._store(scope) is self._workspace else theirs).extend(book.changes())
        ours += self._proposals.changes() if "_proposals" in vars(self) else []
        detail = None
        with ExitStack() as stack:
            if theirs:
                personal = self._workspace.personal()
                from kenning.workspace.creation import ensure_store

                ensure_store(personal)
                stack.enter_context(personal.writing())  # a refusal below takes this back too
                detail = link_detail(personal.commit(action, target, theirs, waived=["admission"]))
            if ours:
                waived: Collection[Validator] = STAGED_VALIDATORS if is_staged else ["admission"]
                self._workspace.commit(action, target, ours, detail=detail, waived=waived)

    def _mark_disputes(self) -> None:
        """A fact is disputed for as long as a person's later words against it wait."""
        words: dict[str, str] = {}
        ours: set[str] = set()
        proposals = list(self._proposals.now.values())
        for proposal in proposals:
            ours.update(proposal.conflicts_with)
        for proposal in self.in_order(known for known in proposals if known.status == "pending"):
            is_persons = proposal.author == "person" and proposal.origin != "sync"
            is_heard = is_persons or proposal.is_from_doubtful_prompt
            if proposal.status == "pending" and proposal.is_fact and is_heard:
                ids = [
                    fact.id
                    for scope, fact in self._current(proposal, "changed")
                    if not self._is_newer(scope, fact, proposal)
                ]
                self._proposals.put(proposal._replace(conflicts_with=tuple(ids)))
                if is_persons:
                    words |= dict.fromkeys(ids, proposal.statement)
        for scope in {proposal.scope for proposal in proposals if proposal.conflicts_with}:
            self._facts(scope)
        for book in self._books.values():
            for fact in [book.now[id] for id in ours | words.keys() if id in book.now]:
                if fact.status in ("active", "disputed"):
                    book.put(
                        fact._replace(
                            status="disputed" if fact.id in words else "active",
                            disputed_by=words.get(fact.id),
                        )
                    )


def _said(citation: Citation) -> tuple[object, ...]:
    """What a citation shares with one of the same words in a copy of the transcript."""
    return citation.turn_id, citation.quote


def _merged(old: Iterable[Citation], new: Iterable[Citation]) -> tuple[Citation, ...]:
    return tuple(dict.fromkeys([*old, *new]))


def _superseded(old: Fact, new: Fact) -> Fact:
    since = max(new.valid_from or new.created_at, old.valid_from or "")
    return old._replace(
        status="superseded",
        replaced_by=new.id,
        valid_to=min(since, now()),
        disputed_by=None,
        updated_at=now(),
    )
