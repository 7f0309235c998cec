"""Check new statements for duplicates, contradictions and earlier refusals, and admit them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack
from functools import cached_property
from itertools import product
from typing import Literal, NamedTuple

from kenning.commit.change import Change
from kenning.commit.validators import STAGED_VALIDATORS, Validator
from kenning.facts.authorship import is_typed_proposal, is_unrecorded_rule
from kenning.facts.chronology import Chronology, is_dated_ahead
from kenning.facts.comparison import compare, rough_keywords, subject_of
from kenning.facts.corrections import inherited_citations
from kenning.facts.fact_lookup import distinct, superseded
from kenning.facts.plans import is_same_page, plan_of
from kenning.facts.rewinds import Rewinds
from kenning.facts.statement_index import ProposalIndex, StatementIndex
from kenning.model.conversation import Turn, write_turns
from kenning.model.entities import Citation, Decision, Fact, FactStatus, Proposal, Source
from kenning.model.extraction import DOUBTFUL
from kenning.model.identity import new_id, now, sha256
from kenning.model.limits import check_not_blank
from kenning.model.source_store import Snapshot
from kenning.operation.linked_operations import link_detail
from kenning.operation.review_queue import new_decision
from kenning.sources.citing import Citer
from kenning.sources.intake import Intake
from kenning.store import facts
from kenning.store.redactions import unmasked_turns_of
from kenning.workspace.workspace import Workspace

#: What became of a statement: one of the first three, or else why it was dropped.
Outcome = Literal[
    "proposed", "admitted", "repeat", "rejected before", "forgotten before", "older than the fact"
]


class Standing(NamedTuple):
    """The current facts that accepting a proposal would bear on."""

    #: Those that say otherwise, and that it would replace.
    replaced: list[Fact]
    #: Those that say otherwise and were said later. They stay, and it would be only history.
    newer: list[Fact]
    #: The one that says the same, which it would join.
    joined: Fact | None


def _copy_quote(
    project: Workspace, intake: Intake, citation: Citation, proposal: Proposal
) -> Citation:
    """Copy just the quoted words to the global store, which can't cite a project's sources."""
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
    source = intake.take(snapshot).source
    return citation._replace(source_id=source.id, path=origin, turn_id=turn.id)


class Deduplicator:
    """Matches proposals against what is stored, and collects the changes for one commit.

    Use it under the write lock. Proposals stay in the caller's own store, even for global facts.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._indexes: dict[str, StatementIndex[Fact]] = {}
        self._chronologies: dict[Workspace, Chronology] = {}
        self._copies: Intake | None = None
        self._citer: Citer | None = None
        #: By a fact's id, the proposals that have just repeated it.
        self._repeats: dict[str, list[Proposal]] = defaultdict(list)
        self._ends_dispute = False

    @cached_property
    def _proposals(self) -> ProposalIndex:
        return ProposalIndex(self._workspace.view.find(Proposal))

    @cached_property
    def staged_pages(self) -> list[Proposal]:
        return [known for known in self._proposals.now.values() if known.plan and known.session]

    def _global_store(self) -> Workspace:
        from kenning.workspace.creation import ensure_store

        store = self._workspace.personal()
        ensure_store(store)
        return store

    def _store(self, scope: str) -> Workspace:
        return self._workspace.personal() if scope == "global" else self._workspace

    def _chronology(self, store: Workspace) -> Chronology:
        if store not in self._chronologies:
            self._chronologies[store] = Chronology(store.view)
        return self._chronologies[store]

    def in_order(self, proposals: Iterable[Proposal]) -> list[Proposal]:
        """Sort proposals for weighing or admitting: the earliest said comes first."""
        return self._chronology(self._workspace).in_order(proposals)

    def _is_newer(self, scope: str, fact: Fact, proposal: Proposal) -> bool:
        """Whether a fact was said after a proposal, which then can't replace or dispute it."""
        if proposal.origin == "sync":
            return False  # it is one side of a conflict, and whoever accepts it has chosen it
        if proposal.valid_from and self._was_said_again(scope, fact, proposal):
            return True
        if not (fact.valid_from and proposal.valid_from):
            return False
        own, store = self._chronology(self._workspace), self._store(scope)
        if store.location.exists and (store is self._workspace or store.view.get(Fact, fact.id)):
            return self._chronology(store).is_later(fact, proposal, own)
        # It is on its way to the global store, so the proposal that it came from stands for it.
        origin = next(known for known in self._proposals.now.values() if known.fact_id == fact.id)
        return own.is_later(origin, proposal, own)

    def _was_said_again(self, scope: str, fact: Fact, proposal: Proposal) -> bool:
        """Whether the person went back to a fact after they had said otherwise."""
        own, store = self._chronology(self._workspace), self._store(scope)
        must_be_typed = proposal.author == "person"
        for repeat in self._repeats[fact.id]:
            is_heard = repeat.author == "person" or not must_be_typed
            if is_heard and own.is_later(repeat, proposal, own):
                return True
        if not store.location.exists or proposal.origin == "remember":
            return False
        for citation in fact.citations:
            source = store.view.get(Source, citation.source_id) if citation.role == "user" else None
            if not source or compare(fact.statement, citation.quote or "") != "same":
                continue
            for turn in unmasked_turns_of(store.view, source):
                # The global store's copy of a quote doesn't say whether it was typed.
                is_heard = turn.is_typed or not must_be_typed or store is not self._workspace
                if turn.id != citation.turn_id or not (is_heard and turn.ts):
                    continue
                repeat = proposal._replace(citations=(citation,), valid_from=turn.ts)
                if self._chronology(store).is_later(repeat, proposal, own):
                    return not Rewinds(store.view).took_back(source, turn)
        return False

    def earlier_refusal(
        self, proposal: Proposal, *, is_explicit: bool = False
    ) -> Fact | Proposal | None:
        """Find a rejected proposal or forgotten fact that says the same as a proposed fact or page.

        Only the person's own later "remember that" (`is_explicit`) overrules their refusal.
        """
        for store, refused in self._refusals(proposal):
            if not (is_explicit and self._is_said_after(proposal, store, refused)):
                return refused
        return None

    def _refusals(self, proposal: Proposal) -> Iterator[tuple[Workspace, Fact | Proposal]]:
        if plan := proposal.plan:
            texts = [plan.title, plan.text]
            rejected = [
                earlier
                for earlier in facts.proposals(self._workspace.view, "rejected")
                if earlier.is_fact or earlier.origin == proposal.origin
                if is_same_page(plan_of(earlier), plan)
            ]
        else:
            texts = [proposal.statement]
            rejected = self._proposals.related(proposal.statement, "same", "rejected")
        yield from ((self._workspace, earlier) for earlier in rejected)
        for scope, text in product({proposal.scope, self._workspace.location.scope}, texts):
            for fact in self._facts(scope).related(text, "same", "forgotten"):
                yield self._store(scope), fact

    def _is_said_after(
        self, proposal: Proposal, store: Workspace, refused: Fact | Proposal
    ) -> bool:
        """Whether a proposal was said after a fact was forgotten, or another proposal rejected."""
        if isinstance(refused, Fact):
            moment = refused.updated_at
        elif refused.decided:
            moment = refused.decided.at
        else:
            return False
        said = self._chronology(self._workspace).said(proposal)
        return self._chronology(store).last_changed(refused, moment) < said

    def _facts(self, scope: str) -> StatementIndex[Fact]:
        if scope not in self._indexes:
            store = self._store(scope)
            known = store.view.find(Fact) if store.location.exists else []
            self._indexes[scope] = StatementIndex(
                fact for fact in known if facts.as_it_stands(fact) == fact
            )
        return self._indexes[scope]

    def _current(self, proposal: Proposal, relation: str) -> Iterator[tuple[str, Fact]]:
        """Find related current facts in the caller's store and in the proposal's, with scopes."""
        scopes = {proposal.scope, self._workspace.location.scope}
        for scope in sorted(scopes, reverse=True):
            index = self._facts(scope)
            if relation == "same":
                related = index.repeated_by(proposal, "active", "disputed")
            else:
                related = index.related(proposal.statement, relation, "active", "disputed")
            # What is said here must not vouch for a teammate's wording, nor be lost in it.
            own = (fact for fact in related if fact.verified or not fact.shared_by)
            yield from ((scope, fact) for fact in (own if relation == "same" else related))

    def has_heard_of(self, proposal: Proposal) -> bool:
        """Whether a proposal repeats or reverses a fact, or repeats a proposal that waits."""
        current = (self._current(proposal, relation) for relation in ("same", "changed"))
        return any(map(any, current)) or any(self._proposals.repeated_by(proposal, "pending"))

    def weigh(self, proposal: Proposal, *, is_explicit: bool, admits: bool) -> Outcome:
        """Merge, drop, queue or admit a proposed fact. With `admits`, it needs no review."""
        said_at = proposal.valid_from or proposal.created_at
        is_persons = proposal.author == "person"
        for scope, fact in self._current(proposal, "same"):
            if is_explicit and (not fact.verified or is_unrecorded_rule(proposal, fact)):
                break  # the person now stands behind it
            if is_unrecorded_rule(proposal, fact):
                break  # accepting it is how the record comes to stand
            if fact.rationale and any(self._current(proposal, "changed")):
                break  # the agent that recorded it left the opposite standing
            self._add_evidence(scope, fact, proposal)
            self._repeats[fact.id].append(proposal)
            self._ends_dispute |= fact.status == "disputed"
            return "repeat"
        differing = list(self._current(proposal, "changed"))
        if refused := self.earlier_refusal(proposal, is_explicit=is_explicit):
            # Going back to what they once turned down is a reversal, which the person must see.
            is_reversal = is_persons and differing and isinstance(refused, Proposal)
            if not is_reversal or self.earlier_refusal(proposal, is_explicit=True):
                return "forgotten before" if isinstance(refused, Fact) else "rejected before"
            admits = False
        if not is_persons and any(fact.verified for _, fact in differing):
            admits = False  # no policy lets other words overturn a person's
        is_outdated = any(self._is_newer(scope, fact, proposal) for scope, fact in differing)
        if is_outdated or self._was_accepted_before(proposal):
            return "older than the fact"
        for waiting in self._proposals.repeated_by(proposal, "pending"):
            if waiting.is_fact:
                citations = distinct(waiting.citations, proposal.citations)
                # A confidence holds only for its author's words.
                scored = (
                    known.confidence
                    for known in (waiting, proposal)
                    if known.confidence is not None
                    if known.author == "person" or "person" not in (waiting.author, proposal.author)
                )
                confidence = max(scored, default=None)
                if is_persons and (is_explicit or waiting.author != "person"):
                    # Their words take the place of others that are merely alike.
                    proposal = proposal._replace(id=waiting.id, created_at=waiting.created_at)
                else:
                    proposal = waiting
                proposal = proposal._replace(
                    citations=citations,
                    valid_from=max(said_at, waiting.valid_from or ""),
                    confidence=confidence,
                    rationale=waiting.rationale,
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

    def _was_accepted_before(self, proposal: Proposal) -> bool:
        """Whether the same quote was accepted once, and so has been replaced since."""
        # A copy of a transcript has another path, but the same turn ids and words.
        said = {(citation.turn_id, citation.quote) for citation in proposal.citations}
        return any(
            (old.turn_id, old.quote) in said
            for known in self._proposals.related(proposal.statement, "same", "accepted")
            # Plain chats number their turns, so another one may have the same id.
            if (proposal.valid_from or "") <= (known.valid_from or "")
            or not self._is_dated(proposal)
            for old in known.citations
        )

    def _is_dated(self, proposal: Proposal) -> bool:
        """Whether its time is a turn's own, and not just when its source was stored."""
        cited = (self._workspace.view.get(Source, old.source_id) for old in proposal.citations)
        return all(source.created_at != proposal.valid_from for source in cited if source)

    def may_be_opposed(self, proposal: Proposal) -> bool:
        """Whether any fact may say otherwise. It is far quicker than `standing`."""
        keys = rough_keywords(proposal.statement)
        indexes = map(self._facts, {proposal.scope, self._workspace.location.scope})
        counts = (count for index in indexes for count in index.sharing(keys).values())
        return bool(proposal.conflicts_with) or any(
            count >= min(2, len(keys) / 3) for count in counts
        )

    def standing(self, proposal: Proposal, *, is_verified: bool) -> Standing:
        """Work out what `admit` would do to the facts as they are now."""
        joined = self._joined(proposal, is_verified)[1]
        standing = Standing([], [], joined)
        for scope, fact in self._opposed(proposal):
            if fact != joined:
                is_newer = self._is_newer(scope, fact, proposal)
                (standing.newer if is_newer else standing.replaced).append(fact)
        return standing

    def _joined(self, proposal: Proposal, is_verified: bool) -> tuple[str, Fact | None]:
        """Find the store that a proposal goes to, and the fact there that it repeats, if any."""
        scope, fact = next(self._current(proposal, "same"), (proposal.scope, None))
        would_widen = is_verified and scope == "global" and proposal.scope != "global"
        if not fact or fact.id in proposal.conflicts_with or (would_widen and not fact.verified):
            return proposal.scope, None
        return scope, fact

    def _opposed(self, proposal: Proposal) -> list[tuple[str, Fact]]:
        """Find the current facts that a proposal contradicts or names, with their scopes."""
        differing = list(self._current(proposal, "changed"))
        # A correction that was asked for by id is meant for whatever has since taken that place.
        follows = proposal.origin in ("remember", "sync")
        named = []
        for (scope, index), id in product(self._indexes.items(), proposal.conflicts_with):
            fact, seen = index.now.get(id), {id}
            while follows and fact and fact.replaced_by and fact.replaced_by not in seen:
                seen.add(fact.replaced_by)
                fact = index.now.get(fact.replaced_by)
            if fact and fact.status in ("active", "disputed"):
                named.append((scope, fact))
        return list(dict.fromkeys([*named, *differing]))

    def admit(self, proposal: Proposal, decision: Decision, *, is_verified: bool) -> Fact:
        """Make a proposal a fact, replacing those it contradicts unless they were said later."""
        check_not_blank("kind", proposal.kind)
        scope, joined = self._joined(proposal, is_verified)
        fact = joined or self._new_fact(proposal, decision)
        if is_verified and (not fact.verified or is_unrecorded_rule(proposal, fact)):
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
        index = self._facts(scope)
        for old_scope, old in self._opposed(proposal):
            if old.id == fact.id:
                continue
            if self._is_newer(old_scope, old, proposal):
                fact = _superseded(fact, old)
                self._workspace.warnings.append(
                    f"{fact.id} was said before {old.id}, which replaces it"
                )
            else:
                self._facts(old_scope).put(_superseded(old, fact))
                fact = fact._replace(replaces=old.id)
                if self._store(scope) is self._store(old_scope) is self._workspace:
                    fact = self._with_lines_of(old, fact)
        index.put(fact)
        self._proposals.put(proposal._replace(status="accepted", decided=decision, fact_id=fact.id))
        return fact

    def _with_lines_of(self, replaced: Fact, correction: Fact) -> Fact:
        self._citer = self._citer or Citer(self._workspace)
        inherited = inherited_citations(self._workspace, replaced, correction, self._citer)
        return correction._replace(citations=distinct(correction.citations, inherited))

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
            rationale=proposal.rationale,
        )

    def _add_evidence(self, scope: str, fact: Fact, proposal: Proposal) -> Fact:
        new = list(proposal.citations)
        if new and self._store(scope) is not self._workspace:
            if self._copies is None:
                self._copies = Intake(self._global_store().view, queues=False)
            new = [_copy_quote(self._workspace, self._copies, old, proposal) for old in new]
        said_at = proposal.valid_from or proposal.created_at
        fact = self._store(scope).branches.restated_on(fact, proposal.branch, said_at)
        if not set(new) <= set(fact.citations):
            fact = fact._replace(citations=distinct(fact.citations, new), updated_at=now())
        self._facts(scope).put(fact)
        return fact

    def put(self, proposal: Proposal) -> None:
        self._proposals.put(proposal)

    def commit(
        self, action: str, target: str, more: Iterable[Change] = (), *, is_staged: bool = False
    ) -> None:
        """Commit the changes, global store first, so a retry after a crash finds its fact there."""
        has_proposals = self._ends_dispute or "_proposals" in vars(self)  # loaded on first use
        if has_proposals:
            self._mark_disputes()
        ours = [*(self._citer.intake.changes if self._citer else ()), *more]
        theirs = list(self._copies.changes if self._copies else ())
        for scope, index in self._indexes.items():
            (ours if self._store(scope) is self._workspace else theirs).extend(index.changes())
        if has_proposals:
            ours += self._proposals.changes()
        detail = None
        with ExitStack() as stack:
            if theirs:
                personal = self._global_store()
                stack.enter_context(personal.writing())  # a refusal below takes this back too
                detail = link_detail(personal.commit(action, target, theirs, waived=["admission"]))
            if ours:
                waived: Collection[Validator] = STAGED_VALIDATORS if is_staged else ["admission"]
                self._workspace.commit(action, target, ours, detail=detail, waived=waived)

    def _mark_disputes(self) -> None:
        """Mark facts as disputed while a person's later words against them wait for review."""
        words: dict[str, str] = {}
        ours: set[str] = set()
        proposals = list(self._proposals.now.values())
        for proposal in proposals:
            ours.update(proposal.conflicts_with)
        # A new dispute needs a proposal or a fact that is new too.
        touched = {str(edit.id) for edit in self._proposals.changes()}
        for index in self._indexes.values():
            for edit in index.changes():
                statement = index.now[str(edit.id)].statement
                touched.update(self._proposals.sharing(rough_keywords(statement)))
        opposed = (
            known
            for known in proposals
            if known.status == "pending" and (known.conflicts_with or known.id in touched)
            if known.conflicts_with or any(self._current(known, "changed"))
        )
        for proposal in self.in_order(opposed):
            is_persons = proposal.author == "person" and proposal.origin != "sync"
            is_heard = is_persons or proposal.is_from_doubtful_prompt
            if proposal.is_fact and is_heard:
                ids = [
                    fact.id
                    for scope, fact in self._current(proposal, "changed")
                    if not self._is_newer(scope, fact, proposal)
                ]
                self._proposals.put(proposal._replace(conflicts_with=tuple(ids)))
                if is_persons and (proposal.confidence or 1) > DOUBTFUL:
                    words |= dict.fromkeys(ids, proposal.statement)
        for scope in {proposal.scope for proposal in proposals if proposal.conflicts_with}:
            self._facts(scope)
        for index in self._indexes.values():
            for fact in [index.now[id] for id in ours | words.keys() if id in index.now]:
                if fact.status in ("active", "disputed"):
                    status: FactStatus = "disputed" if fact.id in words else "active"
                    index.put(fact._replace(status=status, disputed_by=words.get(fact.id)))


def _superseded(old: Fact, new: Fact) -> Fact:
    since = max(new.valid_from or new.created_at, old.valid_from or "")
    return superseded(old, new.id, min(since, now()), now())
