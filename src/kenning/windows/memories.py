"""Connect windows to memory: fill a region from recall, and propose verified output as a fact."""

from contextlib import suppress
from typing import NamedTuple

from kenning.commit.change import change
from kenning.facts.deduplication import Deduplicator, Outcome
from kenning.facts.fact_lookup import checked_statement
from kenning.model.conversation import Turn, write_turns
from kenning.model.entities import Citation, Proposal, Source, reference
from kenning.model.errors import InvalidError, RefusedError, WindowError
from kenning.model.identity import now, sha256
from kenning.model.windows import RegionEntry, Role, Verdict
from kenning.operation import Words, operation
from kenning.operation.review_queue import new_proposal
from kenning.pages.page_lookup import find_page
from kenning.recall.items import STALE, Item
from kenning.recall.recall import recall
from kenning.sources.citing import Citer
from kenning.windows import region_entries as entries
from kenning.windows.access import way_to_write
from kenning.windows.acts import Act, acting, check_positive, observing
from kenning.windows.judged_lines import lines_behind
from kenning.windows.regions import EntryShown, shown
from kenning.windows.verdicts import VerdictSubmitResult, earned, verdict_shown
from kenning.workspace.workspace import Workspace


class RegionFillResult(NamedTuple):
    region: str
    entries: list[EntryShown]
    tokens: int
    #: Matches that didn't fit.
    omitted: int
    #: Matches that were left out because they are disputed, or their evidence has changed.
    doubtful: list[str]


class WindowProposeResult(NamedTuple):
    #: A `repeat` adds its evidence to the fact or the proposal that says the same.
    outcome: Outcome
    proposal: Proposal | None
    verdict: VerdictSubmitResult


@operation("window region fill", "window", served="write")
def region_fill(
    workspace: Workspace, region: str, query: Words, *, budget: int = 1500, limit: int | None = None
) -> RegionFillResult:
    """Fill a reference region with what the project's memory recalls for a query, with citations.

    What is later forgotten, superseded or erased in memory leaves the region too.

    Args:
        region: The reference region. What it holds already stays.
        query: A question, or some words.
        budget: The most tokens to add. The region's own budget holds too.
        limit: The most items to add.
    """
    with observing(workspace, "region.fill") as act:
        room = _fillable(act, region)
        check_positive(budget=budget, limit=limit)
        if not query.strip():
            raise WindowError("bad_argument", "the query is blank", hint="Give some words.")
    caller = workspace.caller
    # An erasure in the global store couldn't reach a copy here.
    workspace.act_as(caller._replace(scope=workspace.location.scope, request_id=None))
    try:
        recalled = recall(workspace, query, budget=min(budget, room or budget), limit=limit)
    finally:
        workspace.act_as(caller)
    doubtful = [item for item in recalled.items if item.status or item.freshness in STALE]
    with acting(workspace, "region.fill", region=region, host_only=True) as act:
        _fillable(act, region)
        existing = {(entry.origin, entry.text) for entry in act.partition.stored(region)}
        drafts = [_entry(act, item) for item in recalled.items if item not in doubtful]
        drafts = [entry for entry in drafts if (entry.origin, entry.text) not in existing]
        placed = entries.place(act, region, drafts).entries
        entries.check_total(act)
        read = shown(region, placed, "host")
        act.detail |= {"entries": len(placed), "tokens": read.tokens}
        left_out = [item.place or item.id for item in doubtful]
        return RegionFillResult(region, read.entries, read.tokens, recalled.omitted, left_out)


def _fillable(act: Act, name: str) -> int | None:
    """Check that a region can be filled, and return the tokens left if it has a budget."""
    act.check_unsealed("fill a region")
    way_to_write(act.partition, None, name)
    region = act.partition.regions[name]
    if region.policy.mutability != "readonly":
        message = f"region {name} is not read-only, so a role could alter what it cites"
        raise WindowError("policy_violation", message, hint="Fill a reference region.")
    budget = region.policy.token_budget
    return max(1, budget - region.tokens) if budget else None


def _entry(act: Act, item: Item) -> RegionEntry:
    origin = f"{item.type}:{item.id}"
    # A quote may say more than the item does, and would be left behind when that is forgotten.
    citations = tuple(citation._replace(quote=None) for citation in item.citations)
    if item.type == "page":
        origin = reference(find_page(act.view, item.id))
        path, _, lines = (item.place or "").rpartition(":")
        first, _, last = lines.partition("-")
        citations = (Citation(0, path, (int(first), int(last or first))), *citations)
    entry = entries.draft(act, item.text, None)
    return entry._replace(arrival="recalled", origin=origin, citations=citations)


@operation("window propose", "window", effect="adds", served="write")
def window_propose(
    workspace: Workspace, role: str | None = None, *, quote: str | None = None, kind: str = "note"
) -> WindowProposeResult:
    """Put a role's verified output in the inbox, as a fact that cites it, its verdict and lines.

    Args:
        role: The host must name it. A role proposes only its own.
        quote: The part of the output to propose, word for word. By default, all of it.
        kind: The kind of fact, such as decision or rule.
    """
    with acting(workspace, "memory.propose", needs_files=lambda _: True) as act:
        maker = act.subject(role)
        if maker is None:
            raise WindowError("bad_argument", "no role is named", hint="Name the maker.")
        if not kind.strip():
            raise WindowError("bad_argument", "the kind is blank", hint="Give one, such as note.")
        verdict = earned(act.partition, maker)
        output = act.partition.output(maker)
        if quote is not None and quote not in output:
            message = "the quote is not in the output, so the verdict doesn't cover it"
            raise WindowError("verdict_violation", message, hint="Copy it exactly.")
        statement = checked_statement(output if quote is None else quote)
        outcome, proposal = _propose(act, maker, verdict, output, statement, kind)
        act.detail |= {"role": maker.name, "outcome": outcome}
        if proposal and act.actor:  # the judge may have read files that are kept from the role
            citations = (
                citation if citation.turn_id else citation._replace(quote=None)
                for citation in proposal.citations
            )
            proposal = proposal._replace(citations=tuple(citations))
        return WindowProposeResult(outcome, proposal, verdict_shown(act.partition, verdict))


def _propose(
    act: Act, maker: Role, verdict: Verdict, output: str, statement: str, kind: str
) -> tuple[Outcome, Proposal | None]:
    """Propose a fact, citing a source that is stored as retired: citable, but never recalled."""
    view, workspace = act.view, act.workspace
    path = f"window:{act.window.name}/{maker.name}"
    turns = [
        Turn("output", "assistant", output, 1, verdict.created_at, maker.name),
        Turn("verdict", "assistant", _said(act, verdict), 2, verdict.created_at, verdict.judge),
    ]
    content = write_turns(turns)
    source = view.first(Source, content_hash=sha256(content))
    citer, lines_cited = Citer(workspace), []
    for _, name, lines in lines_behind(act.partition, maker, verdict, statement):
        with suppress(InvalidError, RefusedError):  # the lines are blank, or the file is secret
            lines_cited += citer.cite_lines(name, lines)
    changes = list(citer.intake.changes)
    if source is None:
        taken = (cited.state.id for cited in changes if isinstance(cited.state, Source))
        number = max([view.next_number(Source), *(id + 1 for id in taken)])
        about = (sha256(content), f"The verified output of {maker.name}", path)
        source = Source(number, *about, "conversation", len(content), now())
        source = source._replace(is_retired=True)
        changes.append(change(None, source, content))
    citations = tuple(
        Citation(source.id, path, (turn.line, turn.line), text, turn.id, turn.role)
        for turn, text in zip(turns, (statement, turns[1].text), strict=True)
    )
    proposal = new_proposal(workspace, statement, kind, "window")
    proposal = proposal._replace(citations=(*citations, *lines_cited))
    deduplicator = Deduplicator(workspace)
    outcome = deduplicator.weigh(proposal, is_explicit=False, admits=False)
    if outcome in ("proposed", "repeat"):
        deduplicator.commit("propose", proposal.id, changes)
    return outcome, view.get(Proposal, proposal.id)


def _said(act: Act, verdict: Verdict) -> str:
    lines = [
        f"{verdict.judge} passed the output of {verdict.maker} in window {act.window.name}"
        f" (event {verdict.seq}), under all five rules of disjointness.",
        verdict.reason and f"Reason: {verdict.reason}",
        verdict_shown(act.partition, verdict).caveat
        or f"The gate saw subagent {verdict.agent} submit it.",
    ]
    return "\n".join(filter(None, lines))
