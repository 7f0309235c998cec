"""`inbox`: decide what becomes a fact, and which waiting changes take effect."""

import difflib
from collections.abc import Iterator, Sequence
from typing import Annotated, Literal, NamedTuple

from kenning.commit import drafts
from kenning.commit.change import Change, Edit, change
from kenning.commit.drafts import diff_of
from kenning.commit.path import conflicts
from kenning.facts.authorship import is_typed_proposal
from kenning.facts.deduplication import Deduplicator, Standing
from kenning.facts.fact_lookup import checked_statement
from kenning.model.codec import digest
from kenning.model.commits import Unmerged
from kenning.model.entities import Fact, Page, Plan, Proposal, ProposalStatus
from kenning.model.errors import (
    ConflictError,
    GuardError,
    InvalidError,
    NotFoundError,
    RefusedError,
)
from kenning.model.identity import sha256
from kenning.model.limits import check_limit
from kenning.operation import CliOption, operation
from kenning.operation.review_queue import new_decision, warn_of_unverified
from kenning.pages.page_set import PageSet
from kenning.review.grounding import is_ungrounded, why_ungrounded, with_grounding
from kenning.review.inbox_items import by_worth, companions_of, grouped
from kenning.review.plans import WORDED, carry_out, replacement, rewrites_of
from kenning.review.share_offer import offer_to_share, shareable
from kenning.sources.citing import citation_lines
from kenning.store import facts, log, pages
from kenning.store.view import View
from kenning.text.dates import read_moment
from kenning.text.encoding import decode
from kenning.workspace.workspace import Workspace

Ids = Annotated[Sequence[str], CliOption(metavar="ID")]


class InboxListResult(NamedTuple):
    #: Of those that wait, one for each statement.
    proposals: list[Proposal]
    #: By a listed proposal's id, the others from the same words, which are decided with it.
    companions: dict[str, list[Proposal]] | None = None
    #: By id, how often the person said it, if that was more than once.
    times_said: dict[str, int] | None = None
    #: By id, the waiting proposal or the fact in which the person later said otherwise.
    overtaken_by: dict[str, str] | None = None
    #: By id, those that come from work that hasn't reached the caller's branch.
    unmerged: dict[str, Unmerged] | None = None

    def notes_on(self, id: str) -> list[str]:
        """Say why a proposal stands where it does."""
        times, later = (self.times_said or {}).get(id), (self.overtaken_by or {}).get(id)
        notes = [f"said {times} times"] if times else []
        notes += [self.unmerged[id].mark] if self.unmerged and id in self.unmerged else []
        return [*notes, f"later said otherwise in {later}"] if later else notes


class InboxShowResult(NamedTuple):
    proposal: Proposal
    #: The current facts that say otherwise. Once it is decided, those that it was set against.
    conflicts: list[Fact]
    #: For a change, what it would do.
    diff: str | None = None
    #: The words that `inbox accept` would let a person change, if there are any.
    wording: str | None = None
    #: The other proposals from the same words, which are decided with it.
    companions: list[Proposal] | None = None
    unmerged: Unmerged | None = None
    #: The ids of the conflicts that were said later, and so would stay. It replaces the others.
    newer: list[str] | None = None
    #: The fact that says the same already, which it would join.
    joins: Fact | None = None
    #: While it waits, a digest of all that deciding it would do, for `--if-revision`.
    revision: str | None = None


class InboxDecisionResult(NamedTuple):
    proposals: list[Proposal]
    facts: list[Fact]
    #: In a store that syncs with a team: those of the facts that stay private until `share`.
    unshared: list[str] | None = None


def _line(proposal: Proposal, more: Sequence[str] = ()) -> str:
    notes = [proposal.kind, *more, *(["global"] if proposal.scope == "global" else [])]
    notes += [proposal.plan.key] if proposal.plan and proposal.session else []
    notes += [f"replaces {id}" for id in proposal.conflicts_with]
    notes += ["may not be your own words"] if proposal.is_from_doubtful_prompt else []
    notes += ["doesn't follow from its quote"] if is_ungrounded(proposal) else []
    notes += [proposal.status] if proposal.status != "pending" else []
    return f"{proposal.id}  {proposal.statement}  ({', '.join(notes)})"


def _inbox_text(inbox: InboxListResult) -> str:
    lines = []
    for proposal in inbox.proposals:
        lines.append(_line(proposal, inbox.notes_on(proposal.id)))
        lines += [
            f"  with {_line(other)}" for other in (inbox.companions or {}).get(proposal.id, ())
        ]
    return "\n".join(lines) or "The inbox is empty. `kenning consolidate` fills it."


def detail_text(detail: InboxShowResult, notes: Sequence[str] = ()) -> str:
    proposal = detail.proposal
    if detail.unmerged and detail.unmerged.mark not in notes:
        notes = [*notes, detail.unmerged.mark]
    lines = [_line(proposal, notes)]
    lines += [f"  {line}" for line in proposal.rationale.lines] if proposal.rationale else []
    for citation in proposal.citations[:3]:
        lines += citation_lines(citation)
    for fact in detail.conflicts:
        stays = fact.id in (detail.newer or ())
        lines.append(f"  {'said later, and stays' if stays else 'in place of'}: {fact.statement}")
    lines += [f"  joins: {detail.joins.statement}"] if detail.joins else []
    lines += [f"  with {_line(other)}" for other in detail.companions or ()]
    if proposal.kind == "conflict" and detail.diff:
        lines.append("  Lines with - are theirs, and stand now. Lines with + are yours.")
    return "\n".join([*lines, *filter(None, [detail.diff])])


def _decided_text(decided: InboxDecisionResult) -> str:
    lines = [
        f"{proposal.status} {proposal.fact_id or proposal.id}  {proposal.statement}"
        for proposal in decided.proposals
    ]
    if decided.unshared:
        lines.append(f"To share it with your team: `kenning share {' '.join(decided.unshared)}`")
    return "\n".join(lines)


@operation("inbox list", "read", text=_inbox_text, is_located=False, served="read")
def inbox_list(
    workspace: Workspace, *, status: ProposalStatus = "pending", limit: int = 0
) -> InboxListResult:
    """List what waits, one item for each statement, with those most worth deciding first.

    Proposals that have been decided are listed oldest first.

    Args:
        status: Those that wait, or those that were decided this way.
        limit: At most this many. 0 has no limit.
    """
    check_limit(limit)
    proposals = facts.proposals(workspace.view, status)
    if status != "pending":
        return InboxListResult(proposals[: limit or None])
    deduplicator, outdated = Deduplicator(workspace), {}
    for position, proposal in enumerate(proposals):
        if proposal.is_fact and deduplicator.may_be_opposed(proposal):
            standing = _standing(workspace, deduplicator, proposal)
            proposals[position] = _set_against(proposal, standing)
            if standing.newer:
                outdated[proposal.id] = standing.newer[0].id
    items = {item.proposal.id: item for item in by_worth(proposals, outdated)[: limit or None]}
    return InboxListResult(
        [item.proposal for item in items.values()],
        {id: item.companions for id, item in items.items() if item.companions} or None,
        {id: item.times_said for id, item in items.items() if item.times_said > 1} or None,
        {id: item.overtaken_by for id, item in items.items() if item.overtaken_by} or None,
        workspace.branches.of_facts(item.proposal for item in items.values()),
    )


@operation("inbox show", "read", text=detail_text, is_located=False, served="read")
def inbox_show(workspace: Workspace, id: str) -> InboxShowResult:
    """Show a proposal with its evidence, and what it would replace or change.

    Args:
        id: The proposal's id.
    """
    proposal = find_proposal(workspace.view, id)
    members = _with_companions(workspace.view, [proposal])
    diff = "\n".join(
        line for edit in staged(workspace, proposal) for line in diff_of(workspace.view, edit)
    )
    if planned := [member for member in members if member.plan and member.status == "pending"]:
        diff = "\n".join(line for member in planned for line in _planned_diff(workspace, member))
    detail = InboxShowResult(
        proposal,
        [],
        diff or None,
        _wording(workspace, proposal),
        members[1:] or None,
        workspace.branches.of_fact(proposal),
    )
    if proposal.status != "pending":
        found = (_fact_anywhere(workspace, fact_id) for fact_id in proposal.conflicts_with)
        return detail._replace(conflicts=list(filter(None, found)))
    if claim := next((member for member in members if member.is_fact), None):
        standing = _standing(workspace, Deduplicator(workspace), claim)
        members[members.index(claim)] = _set_against(claim, standing)
        detail = detail._replace(
            proposal=members[0],
            conflicts=[*standing.replaced, *standing.newer],
            companions=members[1:] or None,
            newer=[fact.id for fact in standing.newer] or None,
            joins=standing.joined,
        )
    # More evidence for the same words changes nothing that a person decides on.
    terms = [(one.id, one.statement, one.kind, one.scope, one.expires_at) for one in members]
    met = [(fact.id, fact.statement) for fact in (*detail.conflicts, detail.joins) if fact]
    return detail._replace(revision=digest(terms, met, detail.newer, detail.diff))


def _standing(workspace: Workspace, deduplicator: Deduplicator, proposal: Proposal) -> Standing:
    return deduplicator.standing(proposal, is_verified=workspace.caller.actor == "person")


def _set_against(proposal: Proposal, standing: Standing) -> Proposal:
    return proposal._replace(conflicts_with=tuple(fact.id for fact in standing.replaced))


def _check_revision(
    workspace: Workspace, ids: Sequence[str], revision: str | None, words: str | None = None
) -> None:
    """Refuse a decision that would do more than `inbox show` said when it gave `revision`.

    Other words may replace other facts. The refusal then names those, and gives the revision that
    covers them too.
    """
    if revision is None:
        return
    if len(ids) != 1:
        raise InvalidError("invalid_input", "a revision is that of one proposal")
    warned = len(workspace.warnings)
    detail = inbox_show.function(workspace, ids[0])
    del workspace.warnings[warned:]
    unseen = []
    if words is not None and detail.proposal.is_fact and detail.revision:
        edited = find_proposal(workspace.view, ids[0])._replace(statement=checked_statement(words))
        replaced = _standing(workspace, Deduplicator(workspace), edited).replaced
        unseen = [fact for fact in replaced if fact.id not in detail.proposal.conflicts_with]
    wanted = digest(detail.revision, [fact.id for fact in unseen]) if unseen else detail.revision
    if revision == wanted:
        return
    if revision == detail.revision:
        raise ConflictError(
            "entity_conflict",
            "in these words it would also replace "
            + " and ".join(f"“{fact.statement}”" for fact in unseen),
            hint=f"Accept it again if you mean that. Give --if-revision {wanted} this time.",
            details={"if_revision": wanted},
        )
    raise ConflictError(
        "entity_conflict",
        "this proposal, or what it would change, has changed since it was shown",
        hint="Nothing was decided. Look at it again.",
    )


def _wording(workspace: Workspace, proposal: Proposal) -> str | None:
    if proposal.plan and proposal.plan.action == "replace" and proposal.status == "pending":
        return replacement(PageSet(workspace), proposal.plan)
    if proposal.plan:
        return proposal.plan.text if proposal.plan.action in WORDED else None
    if proposal.is_fact:
        return proposal.statement
    written = [after for _, after in staged(workspace, proposal) if isinstance(after, Page)]
    if len(written) != 1:
        return None
    return decode(workspace.view.content(written[0].content_hash)).text


@operation(
    "inbox accept",
    "write",
    text=_decided_text,
    is_located=False,
    takes_draft=False,
    served="admin",
    bypasses_review=True,
)
def inbox_accept(
    workspace: Workspace,
    ids: Ids,
    *,
    statement: Annotated[
        str | None, CliOption(metavar="TEXT", also=("--edit", "--text"), takes_dash=True)
    ] = None,
    kind: str | None = None,
    expires: Annotated[str | None, CliOption(metavar="WHEN")] = None,
    to: Literal["project", "global"] | None = None,
    alone: bool = False,
    if_revision: str | None = None,
) -> InboxDecisionResult:
    """Let proposals in. A fact that is accepted replaces those that it reverses.

    It is verified if a person accepts it, or if it is what a person typed, unchanged. The fact and
    the pages that were drawn from the same words are accepted together.

    Args:
        ids: The proposals.
        statement: Other words for one fact, or another text for one page. The quote stays.
        kind: Another kind, such as rule or decision.
        expires: A date, or a while such as 30d, after which the facts aren't recalled.
        to: The store for the facts, in place of the one proposed.
        alone: Leave the other proposals from the same words waiting.
        if_revision: Only if the proposal still has this `revision`, from `inbox show`.
    """
    is_plain = (statement, kind, expires, to) == (None,) * 4
    named, settled = _pending(workspace.view, ids, "accepted" if is_plain else None)
    _check_revision(workspace, ids, if_revision, statement)
    if statement is not None and len(named) > 1:
        raise InvalidError("invalid_input", "--statement rewords one proposal at a time")
    if to == "project" and workspace.location.scope == "global":
        raise InvalidError(
            "scope_not_supported", "the global store's inbox has no project to give to"
        )
    deduplicator = Deduplicator(workspace)
    admitted: list[str] = []
    published: list[Change] = []
    planned: list[Proposal] = []
    proposals = named if alone else _with_companions(workspace.view, named)
    for proposal in deduplicator.in_order(proposals):
        words = statement if proposal in named else None
        if (
            statement
            and not words
            and why_ungrounded(workspace.view, "", statement, proposal.citations)
        ):
            reason = f"{named[0].id} was accepted in words that say something else"
            deduplicator.put(proposal._replace(status="dropped", reason=reason))
            continue
        if proposal.draft is not None:
            published += _publishing(workspace, proposal, words, published)
            deduplicator.put(proposal._replace(status="accepted", decided=new_decision(workspace)))
            continue
        if proposal.plan:
            planned.append(_reworded(workspace, proposal, proposal.plan, words))
            deduplicator.put(
                planned[-1]._replace(status="accepted", decided=new_decision(workspace))
            )
            continue
        edited = proposal._replace(
            statement=proposal.statement if words is None else checked_statement(words),
            kind=kind or proposal.kind,
            expires_at=read_moment(expires, "--expires") if expires else proposal.expires_at,
            scope=to or proposal.scope,
        )
        admitted.append(_admit(workspace, deduplicator, proposal, edited).id)
    is_staged = bool(published) and statement is None
    deduplicator.commit("inbox_accept", _target(proposals), published, is_staged=is_staged)
    for proposal in planned:
        carry_out(workspace, proposal, "inbox_accept")
    decided = [find_proposal(workspace.view, proposal.id) for proposal in proposals] + settled
    admitted_facts = (_fact_anywhere(workspace, id) for id in admitted)
    unshared = shareable(workspace, admitted) or None
    return InboxDecisionResult(decided, [fact for fact in admitted_facts if fact], unshared)


def decide_fact_of(workspace: Workspace, page: Proposal) -> None:
    """Give the fact that waited in one item with a page the decision that the page has had."""
    for fact in companions_of(page, [page, *facts.proposals(workspace.view, "pending")]):
        if fact.is_fact:
            deduplicator = Deduplicator(workspace)
            if page.status == "accepted":
                _admit(workspace, deduplicator, fact, fact)
            else:
                deduplicator.put(
                    fact._replace(status=page.status, decided=page.decided, reason=page.reason)
                )
            deduplicator.commit("session_complete", fact.id)


def _admit(
    workspace: Workspace, deduplicator: Deduplicator, proposal: Proposal, edited: Proposal
) -> Fact:
    """Admit a fact. An agent's acceptance verifies only a person's own words, left unchanged."""
    if workspace.caller.actor == "person":
        return deduplicator.admit(edited, new_decision(workspace), is_verified=True)
    is_reworded = edited.statement != proposal.statement
    standing = facts.STANDING_KINDS
    is_promoted = edited.kind.strip() in standing and proposal.kind not in standing
    is_widened = edited.scope == "global" and proposal.scope != "global"
    is_changed = is_reworded or is_promoted or is_widened
    is_verified = not is_changed and is_typed_proposal(workspace.view, proposal)
    if is_reworded:
        edited = edited._replace(author="agent", provenance="agent-observed")
    fact = deduplicator.admit(edited, new_decision(workspace), is_verified=is_verified)
    if not fact.verified:
        warn_of_unverified(workspace, fact)
    return fact


def _fact_anywhere(workspace: Workspace, id: str) -> Fact | None:
    """Find a fact in the caller's store, or else in the global one."""
    if fact := workspace.view.get(Fact, id):
        return fact
    personal = workspace.personal()
    return personal.view.get(Fact, id) if personal.location.exists else None


@operation(
    "inbox reject", "write", text=_decided_text, is_located=False, takes_draft=False, served="write"
)
def inbox_reject(
    workspace: Workspace,
    ids: Ids,
    *,
    reason: str | None = None,
    alone: bool = False,
    if_revision: str | None = None,
) -> InboxDecisionResult:
    """Turn proposals down. They aren't proposed again, in these words or others.

    The fact and the pages that were drawn from the same words are rejected together.

    Args:
        ids: The proposals.
        reason: Why. `kenning reflect` looks for patterns in these.
        alone: Leave the other proposals from the same words waiting.
        if_revision: Only if the proposal still has this `revision`, from `inbox show`.
    """
    named, settled = _pending(workspace.view, ids, "rejected")
    _check_revision(workspace, ids, if_revision)
    deduplicator, decision = Deduplicator(workspace), new_decision(workspace)
    rejected = [
        proposal._replace(status="rejected", decided=decision, reason=reason)
        for proposal in (named if alone else _with_companions(workspace.view, named))
    ]
    for proposal in rejected:
        deduplicator.put(proposal)
    deduplicator.commit("inbox_reject", _target(rejected))
    return InboxDecisionResult(rejected + settled, [])


@operation(
    "inbox review",
    "batched",
    text=_decided_text,
    is_located=False,
    takes_draft=False,
    effect="adds",
)
def inbox_review(workspace: Workspace) -> InboxDecisionResult:
    """Go through the inbox with a person, who accepts, edits, rejects or skips each proposal."""
    ask = workspace.caller.ask
    if ask is None:
        raise InvalidError(
            "invalid_input",
            "there is no person here to ask",
            hint="Run it at a terminal, or use `kenning inbox accept` and `reject`.",
        )
    decided = InboxDecisionResult([], [])
    listed = inbox_list(workspace)
    waiting = listed.proposals
    for number, proposal in enumerate(waiting, start=1):
        # Each answer is a command of its own for `undo`, and it is the person's.
        workspace.act_as(workspace.caller._replace(actor="person", request_id=None))
        detail = inbox_show(workspace, proposal.id)
        if detail.proposal.status != "pending":
            continue
        has_words = proposal.is_fact or (proposal.plan and proposal.plan.action in WORDED)
        choices = ["accept", *(["edit"] if has_words else []), "reject", "skip", "quit"]
        text = detail_text(detail, listed.notes_on(proposal.id))
        answer = ask(f"\n{number} of {len(waiting)}: {text}\n", choices)
        if answer == "quit":
            break
        try:
            if answer == "reject":
                reason = ask("Why?", ()) or None
                result = inbox_reject(
                    workspace, [proposal.id], reason=reason, if_revision=detail.revision
                )
            elif answer in ("accept", "edit"):
                words = ask("In what words?", ()) if answer == "edit" else None
                result = inbox_accept(
                    workspace, [proposal.id], statement=words, if_revision=detail.revision
                )
            else:
                continue
        except (ConflictError, GuardError, InvalidError, RefusedError) as error:
            workspace.warnings.append(f"{proposal.id} was left as it is: {error}")
            continue
        offer_to_share(workspace, result.unshared or ())
        decided.proposals.extend(result.proposals)
        decided.facts.extend(result.facts)
    return decided


def find_proposal(view: View, id: str) -> Proposal:
    proposal = view.get(Proposal, id)
    if proposal is None:
        raise NotFoundError(
            "proposal_not_found", f"there is no proposal {id}", hint="See `kenning inbox list`."
        )
    return proposal


def _with_companions(view: View, named: Sequence[Proposal]) -> list[Proposal]:
    """These proposals, and then the others that wait in one item with any of them."""
    proposals = {proposal.id: proposal for proposal in named}
    for item in grouped(facts.proposals(view, "pending")):
        members = {member.id: member for member in (item.proposal, *item.companions)}
        if not members.keys().isdisjoint(proposals):
            proposals |= members
    return list(proposals.values())


def _pending(
    view: View, ids: Sequence[str], wanted: ProposalStatus | None
) -> tuple[list[Proposal], list[Proposal]]:
    """Find the proposals that wait, and those that a companion's decision has left as `wanted`."""
    waiting, settled = [], []
    for proposal in (find_proposal(view, id) for id in dict.fromkeys(ids)):
        if proposal.status == "pending":
            waiting.append(proposal)
        elif proposal.status == wanted and companions_of(proposal, facts.proposals(view, wanted)):
            settled.append(proposal)
        else:
            raise RefusedError(
                "proposal_decided",
                f"{proposal.id} has been {proposal.status} already",
                hint="`kenning undo` takes a decision back.",
            )
    return waiting, settled


def _target(proposals: Sequence[Proposal]) -> str:
    return proposals[0].id if len(proposals) == 1 else f"{len(proposals)} proposals"


def staged(workspace: Workspace, proposal: Proposal) -> list[Edit]:
    """The edits in the draft that a proposal holds, if it has one."""
    draft = log.entry(workspace.database, proposal.draft) if proposal.draft else None
    return drafts.staged_edits(workspace.live, draft) if draft else []


def _publishing(
    workspace: Workspace, proposal: Proposal, text: str | None, earlier: Sequence[Change]
) -> list[Change]:
    edits = staged(workspace, proposal)
    changes = [change(*edit) for edit in edits]
    if not all(workspace.live.holds(edit.before or edit.after) for edit in edits):
        raise RefusedError(
            "proposal_decided",
            f"{proposal.id} changes another worktree's pages",
            hint="Accept it there.",
        )
    taken = {(other.kind, other.id) for other in earlier}
    if conflicts(workspace.live, changes) or any(
        (other.kind, other.id) in taken for other in changes
    ):
        raise ConflictError(
            "entity_conflict",
            f"what {proposal.id} would change has changed since it was proposed",
            hint="Reject it, and have it proposed again.",
        )
    if text is None:
        return changes
    written = [edit for edit in edits if isinstance(edit.after, Page)]
    if len(written) != 1 or not isinstance(page := written[0].after, Page):
        raise InvalidError(
            "invalid_input", f"{proposal.id} doesn't write exactly one page, so it takes no text"
        )
    content = text.encode()
    edited = change(written[0].before, page._replace(content_hash=sha256(content)), content)
    return [edited if other.id == page.id else other for other in changes]


def _reworded(workspace: Workspace, proposal: Proposal, plan: Plan, text: str | None) -> Proposal:
    if text is None:
        return proposal
    if plan.action not in WORDED:
        raise InvalidError("invalid_input", f"{proposal.id} adds no words, so it takes no text")
    if plan.action != "replace":  # a whole page may be longer than a statement
        text = checked_statement(text)
    reworded = proposal._replace(plan=plan._replace(text=text))
    return with_grounding(workspace, reworded) if proposal.session else reworded


def _planned_diff(workspace: Workspace, proposal: Proposal) -> Iterator[str]:
    try:
        rewrites = rewrites_of(workspace, proposal)
    except (ConflictError, GuardError, InvalidError) as error:
        workspace.warnings.append(f"it can't be accepted as things stand: {error}")
        return
    old = dict(pages.contents(workspace.view, [rewrite.key for rewrite in rewrites]))
    for key, text, _ in rewrites:
        before = decode(old.get(key, b"")).text.splitlines()
        was, becomes = (f"{key}.md" if exists else "/dev/null" for exists in (key in old, text))
        after = (text or "").splitlines()
        yield from difflib.unified_diff(before, after, was, becomes, lineterm="")
