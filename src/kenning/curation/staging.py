"""`session stage` and `session inbox`: pages that an agent proposes from a conversation."""

from collections import defaultdict
from typing import Annotated, Literal, NamedTuple

from kenning.commit.change import change
from kenning.curation.evidence import cite
from kenning.curation.locating import SessionId, Transcripts, find_conversation
from kenning.curation.plans import carry_out, rehearse, rewrites_of
from kenning.curation.progress import Progress, progress_of
from kenning.curation.prose import own_words
from kenning.documents.language.syntax import Yaml, read
from kenning.documents.library import Library
from kenning.documents.templates import is_taken
from kenning.documents.writing import page_changes
from kenning.facts.wording import checked_statement
from kenning.model.entities import Fact, Plan, Proposal
from kenning.model.errors import ConflictError, GuardError, InvalidError
from kenning.model.identity import now
from kenning.operation import Spelling, operation
from kenning.pages.advice import similar_pages
from kenning.store import facts
from kenning.store.view import View
from kenning.text.printable import one_line
from kenning.text.statements import compare
from kenning.text.wording import words_of
from kenning.workspace.holding import new_decision, new_proposal
from kenning.workspace.workspace import Workspace

ORIGIN = "session stage"

Outcome = Literal["staged", "admitted", "repeat", "rejected before", "forgotten before"]

_NEEDED = ("title", "key", "body", "evidence")


class Candidate(NamedTuple):
    id: str
    session: str | None
    status: str
    title: str
    key: str
    body: str
    evidence: list[str]
    classification: str | None = None
    updates: str | None = None
    reason: str | None = None


class Staged(NamedTuple):
    outcome: Outcome
    #: The proposal that stands for it, which may be an earlier one.
    candidate: Candidate | None
    #: How many of the conversation's candidates wait.
    pending: int


class Group(NamedTuple):
    key: str
    candidates: list[Candidate]


class Groups(NamedTuple):
    groups: list[Group]


def candidates_of(view: View, session: str) -> list[Proposal]:
    return view.find(Proposal, "created_at, version", origin=ORIGIN, session=session)


def plan_of(proposal: Proposal) -> Plan:
    """That of a proposal which has none is to say its statement, on no page."""
    return proposal.plan or Plan("write", "", proposal.statement, proposal.statement)


def candidate(proposal: Proposal) -> Candidate:
    plan = plan_of(proposal)
    return Candidate(
        *(proposal.id, proposal.session, proposal.status, plan.title, plan.key, plan.text),
        evidence=[each.quote for each in proposal.citations if each.quote],
        classification=plan.type,
        updates=plan.key if plan.action == "extend" else None,
        reason=proposal.reason,
    )


def _staged_text(staged: Staged) -> str:
    each = staged.candidate
    about = f": {each.id}  {one_line(each.title, 100)}" if each else ""
    reason = f" ({each.reason})" if each and each.reason else ""
    return f"{staged.outcome}{about}{reason}\n{staged.pending} pending"


def _groups_text(reply: Groups) -> str:
    lines = []
    for key, candidates in reply.groups:
        lines.append(f"{key} ({len(candidates)})" + " updates" * bool(candidates[0].updates))
        for each in candidates:
            lines.append(f"  {each.id}  {one_line(each.title, 200)}  (session {each.session})")
            lines += [f"    {line}" for line in each.body.splitlines()]
            lines += [f"    | {one_line(quote, 400)}" for quote in each.evidence]
    return "\n".join(lines) or "No candidates wait."


@operation(
    "session stage", "steps", text=_staged_text, is_iwe=True, takes_draft=False, effect="adds"
)
def session_stage(
    workspace: Workspace,
    id: SessionId = None,
    *,
    content: Annotated[
        Yaml | None, Spelling(also=("-c",), takes_dash=True, piped_if=lambda _: True)
    ] = None,
    transcripts: Transcripts = None,
) -> Staged:
    """Propose a page from a conversation. It waits in the inbox, with a citation of its evidence.

    Args:
        id: The conversation's id, or its transcript's path. By default, the caller's own.
        content: YAML with a title, a key, a body, and evidence that quotes the transcript. It may
            have a classification, and with `updates: KEY` the body is added to that page.
        transcripts: Where to look for ID.jsonl, in place of Claude Code's folder.
    """
    fields = _fields(content)
    conversation = find_conversation(workspace, id, transcripts)
    with workspace.writing():
        view = workspace.view
        outcome, proposal = _weigh(
            workspace, _proposal(workspace, progress_of(view, conversation), fields)
        )
        pending = sum(each.status == "pending" for each in candidates_of(view, conversation.id))
    return Staged(outcome, proposal and candidate(proposal), pending)


@operation("session inbox", "read", text=_groups_text, is_iwe=True)
def session_inbox(workspace: Workspace, id: SessionId = None) -> Groups:
    """List the candidates that wait, by the page that they are for, the largest group first.

    Args:
        id: Only those of this conversation.
    """
    grouped = defaultdict(list)
    for proposal in facts.proposals(workspace.view, "pending"):
        names = (None, proposal.session, *(each.path for each in proposal.citations))
        if proposal.origin == ORIGIN and id in names:
            grouped[plan_of(proposal).key].append(candidate(proposal))
    groups = map(Group._make, sorted(grouped.items()))
    return Groups(sorted(groups, key=lambda group: -len(group.candidates)))


def _fields(content: Yaml | None) -> dict[str, str]:
    try:
        node = read(content or "", "the candidate")
        entries = node.entries((*_NEEDED, "classification", "updates"))
        fields = {name: each.text().strip() for name, each in entries.items() if each.value}
    except GuardError as error:
        raise InvalidError("invalid_input", error.message) from None
    fields = {name: text for name, text in fields.items() if text}
    if "updates" in fields:
        fields["key"] = fields["updates"]
    if lacking := [name for name in _NEEDED if name not in fields]:
        raise InvalidError("invalid_input", f"the candidate has no {' or '.join(lacking)}")
    return fields


def _proposal(workspace: Workspace, progress: Progress, fields: dict[str, str]) -> Proposal:
    library = Library(workspace)
    is_update = "updates" in fields
    plan = Plan(
        "extend" if is_update else "write",
        library.require(fields["key"]) if is_update else fields["key"].removesuffix(".md"),
        " ".join(checked_statement(fields["title"]).split()),
        checked_statement(fields["body"]),
        type=fields.get("classification"),
    )
    if not own_words(plan.text):
        raise InvalidError("invalid_input", "the candidate's body has nothing below its title")
    cited = cite(progress, fields["evidence"])
    turn = cited[0][1]
    return new_proposal(workspace, plan.title, "page", ORIGIN)._replace(
        citations=tuple(dict.fromkeys(citation for citation, _ in cited)),
        provenance="source-grounded",
        valid_from=min(turn.ts or progress.conversation.sources[0].created_at, now()),
        branch=turn.branch,
        session=progress.conversation.id,
        plan=plan,
    )


def _weigh(workspace: Workspace, proposal: Proposal) -> tuple[Outcome, Proposal | None]:
    view, plan = workspace.view, plan_of(proposal)
    own = candidates_of(view, proposal.session or "")
    for earlier in own:
        if earlier.status == "accepted" and _is_again(plan_of(earlier), plan):
            return "repeat", earlier
    for refused in facts.proposals(view, "rejected"):
        if (refused.is_fact or refused.origin == ORIGIN) and _is_like(plan_of(refused), plan):
            return "rejected before", refused
    for fact in view.find(Fact, status="forgotten"):
        if "same" in (compare(fact.statement, each) for each in (plan.title, plan.text)):
            return "forgotten before", None
    if plan.action == "write" and is_taken(Library(workspace), plan.key):
        raise ConflictError(
            "page_exists",
            f"document {plan.key!r} already exists",
            hint=f"To add to it, stage this with `updates: {plan.key}`.",
        )
    waiting = (each for each in own if each.status == "pending")
    old = next((each for each in waiting if _is_restaged(plan_of(each), plan)), None)
    if old:
        citations = tuple(dict.fromkeys([*old.citations, *proposal.citations]))
        proposal = old._replace(statement=proposal.statement, plan=plan, citations=citations)
    return ("repeat", old) if proposal == old else _commit(workspace, old, proposal)


def _commit(
    workspace: Workspace, old: Proposal | None, proposal: Proposal
) -> tuple[Outcome, Proposal]:
    plan = plan_of(proposal)
    if plan.action == "write":
        page = page_changes(workspace, rewrites_of(workspace, proposal)[:1])
        workspace.warnings += [
            f"similar page: {each}" for each in similar_pages(workspace, page, {})
        ]
    rehearse(workspace, proposal)
    quotes = (each.quote or "" for each in proposal.citations)
    is_contrary = any(compare(quote, plan.text) == "changed" for quote in quotes)
    if is_contrary:
        workspace.warnings.append("the body seems to say otherwise than its evidence")
    is_admitted = workspace.settings.admission.mode == "auto" and not is_contrary
    if is_admitted:
        decision = new_decision(workspace, "policy")
        proposal = proposal._replace(status="accepted", decided=decision)
    workspace.commit("session_stage", proposal.id, [change(old, proposal)])
    if is_admitted:
        carry_out(workspace, proposal, "session_stage")
    return "admitted" if is_admitted else "staged", proposal


def _is_again(old: Plan, new: Plan) -> bool:
    return old.key == new.key and words_of(old.text) == words_of(new.text)


def _is_restaged(old: Plan, new: Plan) -> bool:
    return _is_again(old, new) or (old.key, words_of(old.title)) == (new.key, words_of(new.title))


def _is_like(old: Plan, new: Plan) -> bool:
    """A new key or title doesn't make it new, but a reversal or a corrected value does."""
    relation = compare(old.text, new.text) if old.text else "unrelated"
    if relation != "unrelated":
        return relation == "same"
    is_same_page = old.key == new.key and old.action == new.action == "write"
    return is_same_page or compare(old.title, new.title) == "same"
