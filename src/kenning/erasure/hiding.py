"""Hide turns that a person has picked out, and rank documents lower, in one undoable commit.

A redaction also reaches copies of a turn and replies that restate it. So the effect is worked out
first, to be shown, and the commit is refused if it would do anything else.
"""

import hashlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kenning.commit.change import Change, change
from kenning.commit.validators import ENTRY_VALIDATORS
from kenning.erasure.forget import Hidden, forgetting, pages_saying
from kenning.model.citation import parse_source_handle
from kenning.model.conversation import Turn, read_turns
from kenning.model.entities import (
    Fact,
    Judge,
    Page,
    Proposal,
    Redacted,
    Redaction,
    Source,
    Weight,
    reference,
)
from kenning.model.errors import ConflictError, InvalidError, NotFoundError
from kenning.model.identity import new_id, now
from kenning.model.log import LIVE
from kenning.operation import Operation
from kenning.sources.source_lookup import find_by_handle
from kenning.store import log
from kenning.store.redactions import last_asked, redactor_of, unmasked_turns_of
from kenning.store.view import View
from kenning.text.wording import sentences_in
from kenning.workspace.workspace import Workspace

_PREFIX = "hidden"
_LOWEST_WEIGHT = -2


class TurnLoss(NamedTuple):
    source: Source
    #: As it is shown now, but with its secrets not yet masked.
    turn: Turn
    #: The sentences that go, or None if the whole turn does.
    sentences: list[str] | None
    #: Otherwise it only repeats a turn that was picked.
    is_picked: bool


class HidingPlan(NamedTuple):
    losses: list[TurnLoss]
    lowered: list[Page | Source]
    #: Waiting proposals that rest on these turns alone, and leave the inbox.
    dropped: list[Proposal]
    #: Facts and proposals that stand, but lose their quote of these turns.
    unquoted: list[Fact | Proposal]
    #: The keys of pages that hold the same words, and are left as they are.
    pages_to_review: list[str]
    changes: list[Change]

    @property
    def digest(self) -> str:
        """Identify the effect, so that it can be compared with the one that was shown."""
        losses = [(loss.source.id, loss.turn.line, loss.sentences) for loss in self.losses]
        others = [entity.id for entity in (*self.lowered, *self.dropped, *self.unquoted)]
        return hashlib.sha256(ascii([losses, others]).encode()).hexdigest()[:16]


class Hider(NamedTuple):
    """What hides a turn: a forgotten fact, or else an entry in the log that can be undone."""

    fact_id: str | None
    operation: int
    #: How many turns were picked together.
    turns: int


class HideResult(NamedTuple):
    turns: int
    documents: int


def plan_hiding(workspace: Workspace, turns: Sequence[str], documents: Sequence[str]) -> HidingPlan:
    """Work out all that `hide` would do with these arguments."""
    view = workspace.live
    picked = [pair for handle in turns for pair in _turns_named(workspace, handle)]
    plan = HidingPlan([], [], [], [], [], [])
    if picked:
        passages = (
            Redacted(source.origin, turn.text, turn.text, turn.id, turn.ts)
            for source, turn in picked
        )
        redaction = Redaction(new_id(_PREFIX), "", tuple(dict.fromkeys(passages)))
        reached = Hidden([], [], [], [])
        plan.changes.extend(forgetting(view, redaction, reached))
        places = {(source.id, turn.line) for source, turn in picked}
        for source in filter(None, (view.get(Source, id) for id in reached.sources)):
            plan.losses.extend(_losses(view, source, redaction, places))
        plan.dropped.extend(filter(None, (view.get(Proposal, id) for id in reached.proposals)))
        claims = (view.get(Fact, id) or view.get(Proposal, id) for id in reached.quotes)
        plan.unquoted.extend(filter(None, claims))
        plan.pages_to_review.extend(pages_saying(view, redaction))
    judge: Judge = "user-provided" if workspace.caller.actor == "person" else "agent-observed"
    for name in dict.fromkeys(documents):
        document = _document(view, name)
        weight = Weight(reference(document), judge, "", _LOWEST_WEIGHT, "wrong in a brief", now())
        old = view.get(Weight, weight.id)
        if old is None or old.value != weight.value:
            plan.lowered.append(document)
            plan.changes.append(change(old, weight))
    return plan


def _hide(
    workspace: Workspace, *, turns: Sequence[str] = (), documents: Sequence[str] = (), if_plan: str
) -> HideResult:
    """Hide turns, and give pages and files the lowest weight. `undo` takes both back.

    Args:
        turns: Their handles, such as t12.345.
        documents: Each as page:ID or source:ID.
        if_plan: The digest of the plan that was shown.
    """
    with workspace.writing():
        plan = plan_hiding(workspace, turns, documents)
        if plan.digest != if_plan:
            message = "what this would hide has changed since it was shown, so nothing was hidden"
            raise ConflictError("entity_conflict", message, hint="Reload, and look again.")
        if not plan.changes:
            raise InvalidError("invalid_input", "there is nothing left to hide")
        target = " ".join([*turns, *documents])
        workspace.commit("hide", target, plan.changes, waived=ENTRY_VALIDATORS)
    return HideResult(len(plan.losses), len(plan.lowered))


#: It is no command, since it needs the digest of a plan that a person has been shown.
hide = Operation(_hide, "hide", "batched", {"is_located": False, "takes_draft": False})


def hiders_in(view: View, source: Source) -> dict[tuple[int, str], Hider]:
    """Find the turns that are hidden whole, by their line and id, and what hides each."""
    found: dict[tuple[int, str], Hider] = {}
    for redaction in view.find(Redaction):
        turns = list(read_turns(view.content(source.content_hash)))
        shown = _redacted(view, source, turns, [redaction])
        pairs = zip(turns, shown, strict=True)
        hidden = [(turn.line, turn.id) for turn, left in pairs if turn.text and not left.text]
        if hidden:
            made = log.versions_of_entity(view.database, LIVE, "veil", redaction.id)[-1]
            fact_id = None if redaction.id.startswith(_PREFIX) else redaction.id
            found |= dict.fromkeys(hidden, Hider(fact_id, made.operation, len(redaction.passages)))
    return found


def _turns_named(workspace: Workspace, name: str) -> list[tuple[Source, Turn]]:
    """Find the stored turns on a handle's line, less those that are hidden already."""
    view, handle = workspace.live, parse_source_handle(name)
    if handle is None:
        raise InvalidError("invalid_input", f"{name!r} is no turn's handle")
    source = find_by_handle(view, workspace.location.scope, handle)
    pairs = []
    if source.format == "conversation":
        stored = read_turns(view.content(source.content_hash))
        both = zip(stored, unmasked_turns_of(view, source), strict=True)
        pairs = [(turn, shown) for turn, shown in both if turn.line == handle.lines[0]]
    if not pairs:
        raise NotFoundError("source_not_found", f"there is no turn {name}")
    return [(source, turn) for turn, shown in pairs if shown.text]


def _document(view: View, name: str) -> Page | Source:
    kind, _, id = name.partition(":")
    found = view.get(Page, id) if kind == "page" else None
    if document := view.get(Source, id) if kind == "source" else found:
        return document
    raise NotFoundError("source_not_found", f"there is no {name}")


def _losses(
    view: View, source: Source, redaction: Redaction, picked: set[tuple[int, int]]
) -> Iterator[TurnLoss]:
    stored = list(read_turns(view.content(source.content_hash)))
    afterwards = _redacted(view, source, stored, [*view.find(Redaction), redaction])
    for turn, left in zip(unmasked_turns_of(view, source), afterwards, strict=True):
        if turn.text != left.text:
            gone = [sentence for sentence in sentences_in(turn.text) if sentence not in left.text]
            yield TurnLoss(
                source, turn, gone if left.text else None, (source.id, turn.line) in picked
            )


def _redacted(
    view: View, source: Source, turns: list[Turn], redactions: Sequence[Redaction]
) -> list[Turn]:
    redactor = redactor_of(tuple(redactions))
    if source.shared_by:
        return redactor.over_teammates_turns(turns)
    return redactor.over_turns(turns, last_asked(view, source))
