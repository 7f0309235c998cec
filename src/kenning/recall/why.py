"""`why`: what the hooks put into a conversation, and the reason for each item."""

from itertools import groupby
from typing import NamedTuple

from kenning.model.commits import SHORT_LENGTH
from kenning.model.entities import Fact, Page, Source
from kenning.model.errors import NotFoundError
from kenning.operation import operation
from kenning.recall.handles import passage_handle, turn_handle
from kenning.recall.injections import KEPT_DAYS, InjectedItem, Injections, Reason
from kenning.store import pages
from kenning.store.redactions import unmasked_turns_of
from kenning.text.dates import local_clock
from kenning.text.printable import one_line
from kenning.text.private import without_private
from kenning.workspace.workspace import Workspace

_REASONS: dict[Reason, str] = {
    "rule": "a verified rule always stands",
    "no-room": "left out: this rule didn't fit, and the agent was told so",
    "withdrawn": "taken back: it was given earlier, and no longer stands",
    "purpose": "it says what the wiki is for",
    "autoload": "it is in a tag that is loaded at the start",
    "policy": "a slice of the memory policy lists it",
    "left-off": "the last conversation on this branch ended here",
    "prompt": "it matches the prompt",
    "episode": "it is part of an episode that matches the prompt",
    "later": "it came later, on the subject of an episode that matches the prompt",
    "period": "it was done in the days that the prompt asks about",
    "command": "it is about the command",
    "file": "it is about the file being edited",
    "error": "it is about the error that a command gave",
    "lesson": "this command keeps failing, and there is a way round",
    "works": "this command has reliably built, tested, checked or released the project",
    "problem": "an edit left it with a schema or link problem",
}
_MOST_OTHERS = 20
_LONGEST_LABEL = 100


class ExplainedItem(NamedTuple):
    type: str
    id: str
    scope: str
    reason: Reason
    explanation: str
    #: A fact's statement, a page's name or a source's path, as they are now. None if it is gone.
    label: str | None
    line: int | None = None
    score: float | None = None
    #: For a turn, a commit or a file's passage, what `read` takes to open it.
    handle: str | None = None


class ExplainedInjection(NamedTuple):
    at: str
    host: str
    moment: str
    #: The subagent that got it.
    agent: str | None
    items: list[ExplainedItem]


class WhyResult(NamedTuple):
    conversation: str | None
    injections: list[ExplainedInjection]
    #: The other conversations on record, the latest first.
    others: list[str]


def _text(reply: WhyResult) -> str:
    if reply.conversation is None:
        return f"No hook has injected anything in the last {KEPT_DAYS} days."
    lines = [f"Conversation {reply.conversation}"]
    for injection in reply.injections:
        agent = f", to subagent {injection.agent}" if injection.agent else ""
        lines.append(f"\n{local_clock(injection.at)} {injection.host}, {injection.moment}{agent}")
        alike = groupby(injection.items, key=_line_key)
        lines += [_line(list(items)) for _, items in alike] or ["  nothing stored"]
    if reply.others:
        lines.append(f"\nOthers: {', '.join(reply.others)}")
    return "\n".join(lines)


def _line_key(item: ExplainedItem) -> object:
    """A conversation's turns share a line if they were given for one reason."""
    return item.type, item.scope, item.label if item.handle else item.id, item.reason, item.score


def _line(items: list[ExplainedItem]) -> str:
    item = items[0]
    label = one_line(item.label, _LONGEST_LABEL) if item.label else "(no longer held)"
    name = item.id if item.id.startswith(item.type) else f"{item.type} {item.id}"
    score = "" if item.score is None else f" (score {item.score:.2f})"
    if item.handle:
        handles = " ".join(dict.fromkeys(part.handle or "" for part in items))
        return f"  {handles}  {label.rpartition('/')[2]}\n    {item.explanation}{score}"
    numbers = [str(part.line) for part in items if part.line]
    line = f":{','.join(numbers)}" if numbers else ""
    return f"  {name}  {label}{line}\n    {item.explanation}{score}"


@operation("why", "read", text=_text, is_located=False, takes_draft=False)
def why(workspace: Workspace, conversation: str | None = None) -> WhyResult:
    """Show what the hooks injected into a conversation, and the reason for each item.

    The record holds ids and scores, never a prompt. It expires 14 days after its last entry.

    Args:
        conversation: The host's id for it, or the start of that. By default, the latest.
    """
    record = Injections(workspace.location)
    record.expire()
    known = record.conversations()
    matching = [id for id in known if id.startswith(conversation or "")]
    if conversation and not matching:
        raise NotFoundError(
            "session_not_found",
            f"no injection into {conversation} is on record",
            hint=f"Records last {KEPT_DAYS} days. `kenning why` lists those that there are.",
        )
    chosen = conversation if conversation in known else next(iter(matching), None)
    injections = []
    if chosen:
        for injection in record.of(chosen):
            items = [explained(workspace, given) for given in injection.given]
            injections.append(ExplainedInjection(*injection[:3], injection.agent or None, items))
    return WhyResult(chosen, injections, [id for id in known if id != chosen][:_MOST_OTHERS])


def explained(workspace: Workspace, given: InjectedItem) -> ExplainedItem:
    """Say what an injected item is today, and why it was given."""
    store = workspace.personal() if given.scope == "global" else workspace
    label = _label(store, given) if store.location.exists else None
    handle = _handle(store, given) if label else None
    return ExplainedItem(*given[:4], _REASONS[given.reason], label, given.line, given.score, handle)


def _handle(store: Workspace, given: InjectedItem) -> str | None:
    """Name a source's passage as the hook's label did."""
    source = store.view.get(Source, given.id) if given.type == "source" else None
    if source is None or given.line is None:
        return None
    if source.format != "conversation":
        return passage_handle(given.scope, source.id, given.line)
    if source.host == "git" and not store.view.is_collected(source.content_hash):
        for turn in unmasked_turns_of(store.view, source):
            if turn.line == given.line:
                return turn.id[:SHORT_LENGTH]
    return turn_handle(given.scope, source.id, given.line)


def _label(store: Workspace, given: InjectedItem) -> str | None:
    view = store.view
    if given.type == "fact":
        fact = view.get(Fact, given.id)
        return without_private(fact.statement) if fact and fact.status != "forgotten" else None
    if given.type == "page":
        return pages.describe(view, given.id).slug if view.get(Page, given.id) else None
    if given.type == "source":
        source = view.get(Source, given.id)
        return source.origin if source else None
    return given.id
