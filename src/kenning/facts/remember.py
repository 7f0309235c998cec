"""`remember` and the `fact` commands: store, list, show and confirm single facts."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, NamedTuple

from kenning.commit.change import Change, change
from kenning.facts.authorship import is_typed_statement, sentence_stating
from kenning.facts.comparison import compare, subject_of
from kenning.facts.corrections import confirmed_citations, inherited_citations
from kenning.facts.disputes import settle_dispute
from kenning.facts.fact_lookup import (
    checked_statement,
    current_fact,
    distinct,
    find_fact,
    superseded,
)
from kenning.facts.quoting import (
    LATEST_SOURCES,
    displaced_proposals,
    is_at_odds,
    is_same_decision,
    with_quote_cited,
)
from kenning.mirrors.index.index_schema import Shape
from kenning.mirrors.index.searcher import Clause, Within
from kenning.model.citation import UNPLACED
from kenning.model.commits import Unmerged
from kenning.model.entities import (
    Citation,
    Decision,
    Declared,
    Fact,
    FactStatus,
    Provenance,
    Rationale,
    Source,
)
from kenning.model.identity import new_id, now
from kenning.model.limits import check_limit, check_not_blank
from kenning.operation import CliOption, Words, operation
from kenning.operation.review_queue import new_proposal, warn_of_unverified, warn_of_waiting
from kenning.sources.citing import Citer, citation_lines
from kenning.sources.freshness import Freshness, FreshnessChecker, worst
from kenning.store import facts
from kenning.store.redactions import recallable_hits
from kenning.store.view import View
from kenning.text.dates import local_day, read_moment
from kenning.text.private import without_private
from kenning.text.terms import query_terms
from kenning.workspace.location import current_branch
from kenning.workspace.searching import Opened, searching
from kenning.workspace.workspace import Workspace

_CANDIDATES = 10
_MOST_TERMS = 32
References = Annotated[Sequence[str], CliOption(metavar="PATH:FIRST-LAST", cites=True)]
_DEFAULT_KIND = "note"


class _Related(NamedTuple):
    #: The current facts that it reverses or changes.
    differing: list[Fact]
    #: The prompts that say it.
    prompts: list[Citation]


def _find_related(workspace: Workspace, statement: str, *, has_caught_up: bool = False) -> _Related:
    """Search for stored facts that contradict a new statement, and for prompts that say it."""
    view = workspace.view
    clauses = [Clause("words", term) for term in query_terms(statement)[:_MOST_TERMS]]

    def look(opened: list[Opened]) -> _Related:
        searcher = opened[0].searcher
        hits = [
            hit
            for shape in (Shape.FACT, Shape.TURN)
            for hit in searcher.best(clauses, Within([shape]), _CANDIDATES)
        ]
        owners = recallable_hits(view, [hit.version for hit in hits], searcher.operation)
        documents = view.documents(owners)
        differing, prompts = [], []
        for hit in hits:
            if hit.version not in owners:
                continue
            document = documents[hit.version]
            if isinstance(document, Fact) and compare(document.statement, statement) == "changed":
                differing.append(document)
            elif (
                isinstance(document, Source)
                and (excerpt := searcher.excerpt(hit)).role == "user"
                and (quote := sentence_stating(statement, excerpt.text))
            ):
                place = (document.id, document.origin, excerpt[1:3])
                prompts.append(Citation(*place, quote, excerpt.turn_id, "user"))
        return _Related(differing, prompts)

    if not clauses:
        return _Related([], [])
    return searching([workspace], look, has_caught_up=has_caught_up)


def _related_ahead(workspace: Workspace, arguments: Mapping[str, Any]) -> _Related | None:
    """Search before the lock is held, unless what is found may be cited, and not just warned of."""
    if arguments["provenance"] == "user-provided" or workspace.caller.changeset is not None:
        return None
    if workspace.caller.actor == "agent":
        _ = workspace.settings  # or else `must_wait` would read them under the lock
    related = _find_related(workspace, checked_statement(arguments["text"]), has_caught_up=True)
    workspace.branches.facts_changed()  # as they may, until the lock is held
    return related


def _where_quoted(workspace: Workspace, quote: str) -> list[Source]:
    """Find the captured conversations that are likeliest to hold a quote."""
    view = workspace.view
    clauses = [Clause("words", term) for term in query_terms(quote)[:_MOST_TERMS]]

    def look(opened: list[Opened]) -> list[Source]:
        searcher = opened[0].searcher
        hits = searcher.best(clauses, Within([Shape.TURN]), 2 * _CANDIDATES)
        owners = recallable_hits(view, [hit.version for hit in hits], searcher.operation)
        return [found for found in view.documents(owners).values() if isinstance(found, Source)]

    sql = "FROM current_sources e WHERE e.format = 'conversation' ORDER BY e.id DESC LIMIT ?"
    latest = view.select(Source, sql, LATEST_SOURCES)  # the index leaves out words like "yes"
    return list({*latest, *(searching([workspace], look) if clauses else ())})


def _rationale(workspace: Workspace, *texts: str | None) -> Rationale | None:
    """Check the reason, the rejected alternative and the quote. A blank one is left out."""
    given = [(text or "").strip() for text in texts]
    public = [without_private(text).strip() for text in given]
    if public != given:
        workspace.warn("text between <private> tags was left out")
    parts = [" ".join(checked_statement(text).split()) if text else None for text in public]
    return Rationale(*parts) if any(parts) else None


def _warn_of_quote(workspace: Workspace, fact: Fact) -> None:
    quote = fact.rationale.unchecked_quote if fact.rationale else None
    if quote and is_at_odds(fact, quote):
        workspace.warnings.append(
            f"the quote seems to say otherwise, so it is no evidence. Correct {fact.id} if need be"
        )
    elif quote:
        workspace.warnings.append(
            "the quote will be cited once its turn is captured, if that bears the statement out"
        )


class FactResult(NamedTuple):
    fact: Fact
    #: How its evidence stands today.
    freshness: Freshness | None


class FactListResult(NamedTuple):
    facts: list[Fact]
    #: By id, those that were learnt in work that hasn't reached the caller's branch.
    unmerged: dict[str, Unmerged] | None = None


def _fact_line(fact: Fact, unmerged: Unmerged | None = None) -> str:
    status = "" if fact.status == "active" else f" ({fact.status})"
    status += f" ({unmerged.mark})" if unmerged else ""
    return f"{fact.id}{status}  {fact.statement}"


def _reply_text(reply: FactResult) -> str:
    fact = reply.fact
    about = [fact.kind, fact.provenance, f"by {fact.author}", local_day(fact.created_at)]
    about += [f"shared by {fact.shared_by}"] if fact.shared_by else []
    about += [f"evidence {reply.freshness}"] if reply.freshness else []
    about += [f"on branch {fact.branch}"] if fact.branch else []
    about += [f"drawn by {fact.model}"] if fact.model else []
    about += [f"until {local_day(fact.expires_at)}"] if fact.expires_at else []
    about += [f"replaces {fact.replaces}"] if fact.replaces else []
    about += [f"replaced by {fact.replaced_by}"] if fact.replaced_by else []
    lines = [_fact_line(fact), "  " + ", ".join(about)]
    if rationale := fact.rationale:
        lines += [f"  {line}" for line in rationale.lines]
        if rationale.unchecked_quote:
            lines.append(f"  Quote, borne out by no turn yet: {rationale.unchecked_quote}")
    lines += [f"  said since: {fact.disputed_by}"] if fact.disputed_by else []
    for citation in fact.citations:
        lines += citation_lines(citation)
    return "\n".join(lines)


def _list_text(reply: FactListResult) -> str:
    lines = (_fact_line(fact, (reply.unmerged or {}).get(fact.id)) for fact in reply.facts)
    return "\n".join(lines) or "No facts. `kenning remember` makes one."


@operation(
    "remember",
    "write",
    text=_reply_text,
    is_located=False,
    effect="adds",
    served="write",
    reads_ahead=_related_ahead,
)
def remember(
    workspace: Workspace,
    text: Words,
    *,
    reason: Annotated[str | None, CliOption(metavar="TEXT")] = None,
    rejected: Annotated[str | None, CliOption(metavar="TEXT")] = None,
    quote: Annotated[str | None, CliOption(metavar="TEXT")] = None,
    cite: References = (),
    replaces: Annotated[str | None, CliOption(metavar="ID")] = None,
    kind: str = _DEFAULT_KIND,
    provenance: Declared | None = None,
    subject: str | None = None,
    valid_from: Annotated[str | None, CliOption(metavar="DATE")] = None,
    expires: Annotated[str | None, CliOption(metavar="WHEN")] = None,
) -> FactResult:
    """Keep one statement as a fact. Do so whenever the user settles a decision.

    A statement that is already a fact isn't stored twice: new citations join the old ones.

    Args:
        text: The statement, to make sense alone. For a decision, keep to the user's words.
        reason: Why it was decided.
        rejected: The alternative that was turned down.
        quote: The user's exact words, even "yes, do that". They are checked, and cited.
        cite: Lines that show it, PATH::NAME, PATH#page=N or a turn's handle. Recall checks them.
        replaces: A fact to correct or, if the words are the same, confirm. Its lines are renewed.
        kind: A word for what it is, such as rule, decision or preference.
        provenance: Where it comes from. By default that is source-grounded if it cites anything,
            user-provided from a person, and otherwise agent-observed.
        subject: What it is about. By default, a few of its own words.
        valid_from: When it became true, or will.
        expires: A date, or a while such as 30d, after which it isn't recalled.
    """
    statement = checked_statement(text)
    public_subject = subject and without_private(subject)
    if statement != text.strip() or public_subject != subject:
        workspace.warn("text between <private> tags was left out")
    check_not_blank("kind", kind)
    rationale = _rationale(workspace, reason, rejected, quote)
    view = workspace.view
    replaced = current_fact(view, replaces) if replaces is not None else None
    is_repeat = (
        replaced and replaced.statement == statement and kind in (_DEFAULT_KIND, replaced.kind)
    )
    if replaced and is_repeat and not (rationale or provenance or subject or valid_from or expires):
        return _confirm(workspace, replaced, cite)
    citer = Citer(workspace)
    citations = [citation for reference in cite for citation in citer.cite(reference)]
    is_person = workspace.caller.actor == "person"
    unsourced: Provenance = "user-provided" if is_person else "agent-observed"
    time = now()
    ahead, workspace.ahead = workspace.ahead, None
    related = ahead if isinstance(ahead, _Related) else _find_related(workspace, statement)
    kind = kind.strip()
    is_typed = is_typed_statement(view, statement, kind, citations)
    unchecked = rationale.unchecked_quote if rationale else None
    if provenance == "user-provided" and not (is_typed or unchecked):
        for prompt in related.prompts:
            if is_typed_statement(view, statement, kind, [prompt]):
                citations, is_typed = [*citations, prompt], True
                break
    fact = Fact(
        id=new_id("fact"),
        statement=statement,
        kind=kind,
        status="active",
        provenance=provenance or ("source-grounded" if citations else unsourced),
        verified=(is_person or is_typed) and provenance in (None, "user-provided"),
        author=workspace.caller.actor,
        citations=distinct(citations),
        created_at=time,
        updated_at=time,
        replaces=replaced.id if replaced else None,
        subject=public_subject or subject_of(statement),
        valid_from=read_moment(valid_from, "--valid-from") if valid_from else None,
        expires_at=read_moment(expires, "--expires") if expires else None,
        branch=current_branch(workspace.location),
        admitted=Decision(workspace.caller.actor, workspace.caller.interface, time),
        rationale=rationale,
    )
    workspace.branches.note_tips()
    known = facts.worded_like(view, statement)
    if rationale and kind == _DEFAULT_KIND:
        fact = fact._replace(kind=known.kind if known else "decision")
    if unchecked:
        fact = with_quote_cited(view, fact, _where_quoted(workspace, unchecked))
        known = known or _drawn_from_same_words(view, fact)
    if replaced:
        inherited = inherited_citations(workspace, replaced, fact, citer)
        fact = fact._replace(citations=distinct(fact.citations, inherited))
        if replaced.expires_at and not expires:
            # It isn't inherited: what takes the place of a passing state may well be for good.
            workspace.warn(
                f"{replaced.id} was to expire on {local_day(replaced.expires_at)}, and its"
                " correction doesn't take that over. If it should, correct it with --expires"
            )
    if known == replaced:
        known = None
    adds_nothing = known and not (citations or replaced or rationale)
    if workspace.must_wait([change(None, fact)]) and not adds_nothing:
        return _propose(workspace, fact, citer)
    workspace.warnings += [
        f"{old.id} says otherwise: {without_private(old.statement)!r}."
        f" To correct it, add --replaces {old.id}"
        for old in related.differing
        if old != replaced
    ]
    if not known:
        workspace.warnings += [
            f"{old.id} said the same, and was forgotten. Unless it is wanted back, forget {fact.id}"
            for old in view.find(Fact, status="forgotten")
            if compare(old.statement, statement) == "same"
        ]
    if known:
        fact = _with_repeat(known, fact, FreshnessChecker(view, workspace.location))
        fact = workspace.branches.restated_on(fact, current_branch(workspace.location), time)
        cited = {citation.quote for citation in fact.citations}
        workspace.warnings += [
            f"{old.place} has changed since {fact.id} cited it, and your citation takes its place."
            f" If the lines no longer support the fact, correct it with --replaces {fact.id}"
            for old in known.citations
            if old.quote not in cited
        ]
        if provenance not in (None, fact.provenance):
            workspace.warnings.append(f"{fact.id} already says this, and stays {fact.provenance}")
        if kind not in (_DEFAULT_KIND, fact.kind):
            workspace.warnings.append(
                f"{fact.id} is verified, so only a person can change its kind"
            )
    if unchecked:
        _warn_of_quote(workspace, fact)
    is_waiting = unchecked and fact.rationale and fact.rationale.unchecked_quote
    if fact.kind in facts.STANDING_KINDS and not (fact.verified or is_person or is_waiting):
        warn_of_unverified(workspace, fact)
    changes = [change(known, fact)] if fact != known else []
    if unchecked:
        changes += displaced_proposals(view, [fact])
    if replaced:
        since = fact.valid_from if valid_from else time
        changes.append(change(replaced, superseded(replaced, fact.id, since, time)))
    return _commit(workspace, "remember", fact, citer, changes)


def _drawn_from_same_words(view: View, fact: Fact) -> Fact | None:
    """Find the current fact that an extractor made of the words which a new fact quotes."""
    citing = (old for cited in fact.citations for old in facts.citing(view, cited.source_id))
    current = (old for old in citing if facts.as_it_stands(old).status in ("active", "disputed"))
    # Its words differ, so it mustn't inherit the new fact's verification.
    drawn = (old for old in current if not old.rationale and old.verified >= fact.verified)
    return next((old for old in drawn if is_same_decision(fact, old)), None)


def _propose(workspace: Workspace, fact: Fact, citer: Citer) -> FactResult:
    """Queue a fact for review. Its evidence is stored at once."""
    pending = facts.proposals(workspace.view, "pending")
    same = (other for other in pending if other.is_fact and other.statement == fact.statement)
    old = next(same, None)
    proposal = (old or new_proposal(workspace, fact.statement, fact.kind, "remember"))._replace(
        citations=distinct(old.citations if old else (), fact.citations),
        conflicts_with=(fact.replaces,) if fact.replaces else (),
        provenance=fact.provenance,
        subject=fact.subject,
        valid_from=fact.valid_from,
        expires_at=fact.expires_at,
        branch=fact.branch,
        rationale=_joined(old.rationale if old else None, fact.rationale),
    )
    changes = [*citer.intake.changes, change(old, proposal)]
    if proposal.rationale:
        others = displaced_proposals(workspace.view, [proposal])
        changes += [dropped for dropped in others if dropped.id != proposal.id]
    workspace.commit("propose", proposal.id, changes)
    workspace.held = proposal.id
    warn_of_waiting(workspace)
    return _reply(workspace, fact._replace(id=proposal.id, status="pending", admitted=None))


@operation("fact list", "read", text=_list_text, is_located=False, served="read")
def fact_list(
    workspace: Workspace, *, status: FactStatus | None = None, limit: int | None = None
) -> FactListResult:
    """List facts, newest first.

    Args:
        status: Only facts with this status.
        limit: At most this many.
    """
    check_limit(limit)
    branches = workspace.branches
    found = map(facts.as_it_stands, map(branches.as_seen, facts.newest_first(workspace.view)))
    matching = [fact for fact in found if status in (None, fact.status)]
    listed = matching[: limit or None]
    return FactListResult(listed, branches.of_facts(listed))


@operation("fact show", "read", text=_reply_text, is_located=False, served="read")
def fact_show(workspace: Workspace, id: str) -> FactResult:
    """Show a fact with its evidence, and whether that evidence still stands.

    Args:
        id: The fact's id.
    """
    return _reply(workspace, find_fact(workspace.view, id))


@operation(
    "fact confirm", "write", text=_reply_text, is_located=False, effect="adds", served="write"
)
def fact_confirm(workspace: Workspace, id: str, *, cite: References = ()) -> FactResult:
    """Say that a fact still holds, and cite its lines as they are today.

    A person who confirms a disputed fact thereby rejects the proposals that dispute it.

    Args:
        id: The fact's id.
        cite: New evidence in place of the old, for when the old lines are gone.
    """
    return _confirm(workspace, current_fact(workspace.view, id), cite)


def _confirm(workspace: Workspace, fact: Fact, cite: Sequence[str]) -> FactResult:
    citer = Citer(workspace)
    citations = [citation for reference in cite for citation in citer.cite(reference)]
    if not cite:
        citations = list(confirmed_citations(workspace, fact, citer))
    elif all(citation.turn_id is None for citation in citations):
        # Forgetting the fact must still reach the turns that it was drawn from.
        citations += [old for old in fact.citations if old.turn_id not in (None, UNPLACED)]
    confirmed = fact._replace(
        citations=distinct(citations),
        verified=fact.verified or workspace.caller.actor == "person",
        updated_at=now(),
    )
    confirmed = workspace.branches.restated_on(confirmed, current_branch(workspace.location), now())
    if confirmed.kind in facts.STANDING_KINDS and not confirmed.verified:
        warn_of_unverified(workspace, confirmed)
    workspace.commit("fact_confirm", fact.id, [*citer.intake.changes, change(fact, confirmed)])
    settle_dispute(workspace, confirmed)
    return _reply(workspace, find_fact(workspace.view, fact.id))


def _with_repeat(known: Fact, repeat: Fact, checker: FreshnessChecker) -> Fact:
    """Merge a repeated statement into the known fact. New citations displace stale ones."""
    places = {(citation.path, citation.lines) for citation in repeat.citations}
    paths = {path for path, _ in places}

    def is_displaced(citation: Citation) -> bool:
        today, freshness = checker.check(citation)
        return (today.path, today.lines) in places or freshness == "changed"

    kept = (old for old in known.citations if old.path not in paths or not is_displaced(old))
    citations = distinct(kept, repeat.citations)
    kind = known.kind if repeat.kind == _DEFAULT_KIND else repeat.kind
    expires_at = repeat.expires_at or known.expires_at
    if known.verified != repeat.verified:
        # What a person stood behind keeps the kind that they gave it, and lasts no longer.
        vouched = known if known.verified else repeat
        kind = vouched.kind
        expires_at = min(filter(None, [expires_at, vouched.expires_at]), default=None)
    joined = known._replace(
        citations=known.citations if set(citations) == set(known.citations) else citations,
        kind=kind,
        verified=known.verified or repeat.verified,
        provenance=known.provenance if known.verified or not places else repeat.provenance,
        replaces=repeat.replaces or known.replaces,
        expires_at=expires_at,
        rationale=_joined(known.rationale, repeat.rationale),
    )
    return known if joined == known else joined._replace(updated_at=repeat.updated_at)


def _joined(old: Rationale | None, new: Rationale | None) -> Rationale | None:
    if not (old and new):
        return old or new
    return Rationale(*(later or earlier for earlier, later in zip(old, new, strict=True)))


def _commit(
    workspace: Workspace, action: str, fact: Fact, citer: Citer, changes: list[Change]
) -> FactResult:
    if changes:
        workspace.commit(action, fact.id, citer.intake.changes + changes)
    return _reply(workspace, fact)


def _reply(workspace: Workspace, fact: Fact) -> FactResult:
    checker = FreshnessChecker(workspace.view, workspace.location)
    if unmerged := workspace.branches.of_fact(fact):
        workspace.warn(f"{fact.id} is {unmerged.mark}")
    seen = workspace.branches.as_seen(fact)
    return FactResult(facts.as_it_stands(seen), worst(map(checker.check, fact.citations)))
