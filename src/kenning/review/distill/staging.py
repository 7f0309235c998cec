"""`session stage` and `session inbox`: pages that an agent proposes from a conversation."""

import json
import re
import textwrap
from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated, Literal, NamedTuple

from kenning.commit.change import change
from kenning.facts.deduplication import Deduplicator
from kenning.facts.fact_lookup import checked_statement, distinct
from kenning.facts.plans import plan_of
from kenning.model.conversation import WORK, Turn
from kenning.model.entities import Citation, Fact, Plan, Proposal
from kenning.model.errors import ConflictError, GuardError, InvalidError
from kenning.model.identity import now
from kenning.operation import CliOption, operation
from kenning.operation.review_queue import new_decision, new_proposal
from kenning.pages.page_set import PageSet
from kenning.pages.query.syntax import Yaml, read
from kenning.pages.refactor.templates import is_taken
from kenning.pages.rewrites import page_changes
from kenning.pages.write_warnings import similar_pages
from kenning.review.distill.backlog import DistillProgress, progress_of
from kenning.review.distill.conversation_lookup import (
    SessionId,
    Transcripts,
    find_conversation,
)
from kenning.review.grounding import is_ungrounded, with_grounding
from kenning.review.page_additions import body_text
from kenning.review.plans import carry_out, rehearse, rewrites_of
from kenning.sources.capture.conversation_ids import whole_id
from kenning.store import facts
from kenning.store.view import View
from kenning.text.encoding import unix_lines
from kenning.text.printable import one_line
from kenning.text.wording import Phrase, words_of
from kenning.workspace.workspace import Workspace

_QUOTED = re.compile(r'"([^"]+)"|“([^”]+)”')
_PLACE = re.compile(r"\W*lines? (\d{1,9})(?:\s*[-–]\s*(\d{1,9}))?\W*", re.IGNORECASE)
_ELLIPSIS = re.compile(r"\.{3}|…")
_STAGING = re.compile(r"\bsession stage\b")
#: A field runs to the next unindented line that starts as one does.
_PROSE_FIELD = re.compile(
    r"^(?P<name>title|body|evidence):(?P<first>.*)(?P<rest>(?:\n(?![a-z_]+:(?:\s|\Z)).*)*)", re.M
)
#: A value that is quoted as a whole, or is a folded block or one with a stated indent.
_YAML_STRING = (
    r"""(?s)(?:"(?:[^"\\]|\\.)*"|'(?:[^']|'')*')(?:\s+#[^\n]*)?"""
    r"|(?:>[-+\d]{0,2}|\|[-+]?\d[-+]?) *\n.*"
)
#: In UTF-8, so that three Han characters will do.
_FEWEST_BYTES = 8
_LONGEST_QUOTE = 2000
ORIGIN = "session stage"
Outcome = Literal["staged", "admitted", "repeat", "rejected before", "forgotten before"]
_NEEDED = ("title", "key", "body", "evidence")


def cite(progress: DistillProgress, evidence: str) -> list[tuple[Citation, Turn]]:
    """Cite the turns that evidence quotes. It is one quote, or a note with quotes in marks."""
    place = _PLACE.match(evidence)
    lines = range(int(place[1]), int(place[2] or place[1]) + 1) if place else range(0)
    if whole := _cited(progress, evidence[place.end() if place else 0 :], lines):
        return [whole]
    quotes = [one or other for one, other in _QUOTED.findall(evidence)] or [evidence]
    found = []
    for quote in quotes:
        cited = _cited(progress, quote, lines)
        if cited is None:
            problem = f"isn't in {progress.conversation.id}"
            raise InvalidError(
                "invalid_citation",
                f"the evidence {one_line(quote, 80)!r} "
                + (problem if _is_long_enough(quote) else "is too short to show anything"),
                hint="Quote a few words of one turn, as `kenning session read` gives them.",
            )
        found.append(cited)
    return found


def _is_long_enough(quote: str) -> bool:
    return len("".join(words_of(quote)).encode()) >= _FEWEST_BYTES


def _cited(progress: DistillProgress, quote: str, lines: range) -> tuple[Citation, Turn] | None:
    """Find a quote, preferring the lines that were named, and then user turns to an agent's."""
    if not _is_long_enough(quote):
        return None
    pieces = [Phrase(piece) for piece in _ELLIPSIS.split(quote) if words_of(piece)]
    turns = sorted(
        progress.turns, key=lambda entry: (entry[1].line not in lines, entry[1].role != "user")
    )
    for source, turn in turns:
        # The command that stages a candidate holds its evidence too, and shows nothing.
        is_staging = turn.role == WORK and _STAGING.search(turn.text)
        if not is_staging and (words := _quoted_span(turn.text, pieces)):
            place = (source.id, progress.conversation.path, (turn.line, turn.line))
            return Citation(*place, words[:_LONGEST_QUOTE], turn.id, turn.role), turn
    return None


def _quoted_span(text: str, pieces: Sequence[Phrase]) -> str | None:
    """Match a quote from its sentence's start, ellipses filled in, so that no "never" is lost."""
    starts, end = [], 0
    for piece in pieces:
        place = next((span for span in piece.places(text) if span[0] >= end), None)
        if place is None:
            return None
        starts.append(place[0])
        end = place[1]
    lead = re.split(r"[.!?]\s|\n", text[: starts[0]])[-1][-200:]
    return (lead + text[starts[0] : end]).strip()


class StagedCandidate(NamedTuple):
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


class SessionStageResult(NamedTuple):
    outcome: Outcome
    #: The proposal that stands for it, which may be an earlier one.
    candidate: StagedCandidate | None
    #: How many of the conversation's candidates wait.
    pending: int


class CandidateGroup(NamedTuple):
    key: str
    candidates: list[StagedCandidate]


class SessionInboxResult(NamedTuple):
    groups: list[CandidateGroup]


def candidates_of(view: View, session: str) -> list[Proposal]:
    return view.find(Proposal, "created_at, version", origin=ORIGIN, session=session)


def candidate(proposal: Proposal) -> StagedCandidate:
    plan = plan_of(proposal)
    return StagedCandidate(
        *(proposal.id, proposal.session, proposal.status, plan.title, plan.key, plan.text),
        evidence=[citation.quote for citation in proposal.citations if citation.quote],
        classification=plan.type,
        updates=plan.key if plan.action == "extend" else None,
        reason=proposal.reason,
    )


def _staged_text(staged: SessionStageResult) -> str:
    shown = staged.candidate
    about = f": {shown.id}  {one_line(shown.title, 100)}" if shown else ""
    reason = f" ({shown.reason})" if shown and shown.reason else ""
    return f"{staged.outcome}{about}{reason}\n{staged.pending} pending"


def _groups_text(reply: SessionInboxResult) -> str:
    lines = []
    for key, candidates in reply.groups:
        lines.append(f"{key} ({len(candidates)})" + (" updates" if candidates[0].updates else ""))
        for staged in candidates:
            lines.append(
                f"  {staged.id}  {one_line(staged.title, 200)}  (session {staged.session})"
            )
            lines += [f"    {line}" for line in staged.body.splitlines()]
            lines += [f"    | {one_line(quote, 400)}" for quote in staged.evidence]
    return "\n".join(lines) or "No candidates wait."


@operation(
    "session stage",
    "batched",
    text=_staged_text,
    bare_output=True,
    adopts=True,
    takes_draft=False,
    effect="adds",
)
def session_stage(
    workspace: Workspace,
    id: SessionId = None,
    *,
    content: Annotated[
        Yaml | None, CliOption(also=("-c",), takes_dash=True, piped_if=lambda _: True)
    ] = None,
    transcripts: Transcripts = None,
) -> SessionStageResult:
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
        proposed = _proposal(workspace, progress_of(view, conversation), fields)
        outcome, proposal = _stage(workspace, proposed)
        pending = [old.status for old in candidates_of(view, conversation.id)].count("pending")
    return SessionStageResult(outcome, candidate(proposal) if proposal else None, pending)


@operation("session inbox", "read", text=_groups_text, bare_output=True, adopts=True)
def session_inbox(workspace: Workspace, id: SessionId = None) -> SessionInboxResult:
    """List the candidates that wait, by the page that they are for, the largest group first.

    Args:
        id: Only those of this conversation.
    """
    id = id and whole_id(workspace, id)
    grouped = defaultdict(list)
    for proposal in facts.proposals(workspace.view, "pending"):
        names = (None, proposal.session, *(citation.path for citation in proposal.citations))
        if proposal.origin == ORIGIN and id in names:
            grouped[plan_of(proposal).key].append(candidate(proposal))
    groups = map(CandidateGroup._make, sorted(grouped.items()))
    return SessionInboxResult(sorted(groups, key=lambda group: -len(group.candidates)))


def _as_written(field: re.Match[str]) -> str:
    """Quote a field of prose, so that YAML finds no mapping, list, number or comment in it."""
    name, first, rest = field["name"], field["first"].strip(), field["rest"]
    if re.fullmatch(_YAML_STRING, f"{first}{rest}".strip()):
        return field[0]
    first = "" if first in ("|", "|-", "|+") else first
    return f"{name}: {json.dumps((first + textwrap.dedent(rest)).strip(), ensure_ascii=False)}"


def _fields(content: Yaml | None) -> dict[str, str]:
    if isinstance(content, str) and not content.lstrip().startswith("{"):
        content = _PROSE_FIELD.sub(_as_written, textwrap.dedent(unix_lines(content)))
    try:
        node = read(content or "", "the candidate")
        entries = node.entries((*_NEEDED, "classification", "updates"))
        fields = {name: value.text().strip() for name, value in entries.items() if value.value}
    except GuardError as error:
        hint = "Write `body: |`, and indent each of the body's lines below it."
        raise InvalidError("invalid_input", error.message, hint=hint) from None
    fields = {name: text for name, text in fields.items() if text}
    if "updates" in fields:
        fields["key"] = fields["updates"]
    if lacking := [name for name in _NEEDED if name not in fields]:
        raise InvalidError("invalid_input", f"the candidate has no {' or '.join(lacking)}")
    return fields


def _proposal(workspace: Workspace, progress: DistillProgress, fields: dict[str, str]) -> Proposal:
    page_set = PageSet(workspace)
    is_update = "updates" in fields
    plan = Plan(
        "extend" if is_update else "write",
        page_set.require(fields["key"]) if is_update else fields["key"].removesuffix(".md"),
        " ".join(checked_statement(fields["title"]).split()),
        checked_statement(fields["body"]),
        type=fields.get("classification"),
    )
    if not body_text(plan.text):
        raise InvalidError("invalid_input", "the candidate's body has nothing below its title")
    cited = cite(progress, fields["evidence"])
    turn = cited[0][1]
    return new_proposal(workspace, plan.title, "page", ORIGIN)._replace(
        citations=distinct(citation for citation, _ in cited),
        valid_from=min(turn.ts or progress.conversation.sources[0].created_at, now()),
        branch=turn.branch,
        session=progress.conversation.id,
        plan=plan,
    )


def _stage(workspace: Workspace, proposal: Proposal) -> tuple[Outcome, Proposal | None]:
    view, plan = workspace.view, plan_of(proposal)
    own = candidates_of(view, proposal.session or "")
    for earlier in own:
        if earlier.status == "accepted" and _has_same_text(plan_of(earlier), plan):
            return "repeat", earlier
    if refused := Deduplicator(workspace).earlier_refusal(proposal):
        if isinstance(refused, Fact):
            return "forgotten before", None
        return "rejected before", refused
    if plan.action == "write" and is_taken(PageSet(workspace), plan.key):
        raise ConflictError(
            "page_exists",
            f"document {plan.key!r} already exists",
            hint=f"To add to it, stage this with `updates: {plan.key}`.",
        )
    waiting = (staged for staged in own if staged.status == "pending")
    old = next((staged for staged in waiting if _is_restaged(plan_of(staged), plan)), None)
    if old:
        citations = distinct(old.citations, proposal.citations)
        proposal = old._replace(statement=proposal.statement, plan=plan, citations=citations)
    proposal = with_grounding(workspace, proposal)
    return ("repeat", old) if proposal == old else _commit(workspace, old, proposal)


def _commit(
    workspace: Workspace, old: Proposal | None, proposal: Proposal
) -> tuple[Outcome, Proposal]:
    plan = plan_of(proposal)
    if plan.action == "write":
        page = page_changes(workspace, rewrites_of(workspace, proposal)[:1])
        workspace.warnings += [
            f"similar page: {similar}" for similar in similar_pages(workspace, page, {})
        ]
    rehearse(workspace, proposal)
    is_admitted = workspace.settings.admission.mode == "auto" and not is_ungrounded(proposal)
    if is_admitted:
        decision = new_decision(workspace, "policy")
        proposal = proposal._replace(status="accepted", decided=decision)
    workspace.commit("session_stage", proposal.id, [change(old, proposal)])
    if is_admitted:
        carry_out(workspace, proposal, "session_stage")
    return "admitted" if is_admitted else "staged", proposal


def _has_same_text(old: Plan, new: Plan) -> bool:
    return old.key == new.key and words_of(old.text) == words_of(new.text)


def _is_restaged(old: Plan, new: Plan) -> bool:
    return _has_same_text(old, new) or (old.key, words_of(old.title)) == (
        new.key,
        words_of(new.title),
    )
