"""The hooks' records as the site shows them: each brief with today's text of what it gave."""

from typing import NamedTuple

from kenning.model.conversation import Turn
from kenning.model.entities import Source
from kenning.recall.handles import turn_handle
from kenning.recall.injections import InjectedItem, Injection, Reason
from kenning.recall.why import ExplainedItem, explained
from kenning.store.redactions import masked_turn, unmasked_turns_of
from kenning.workspace.workspace import Workspace

#: What is given for these reasons was ranked, so a lower weight tells on it.
_RANKED: tuple[Reason, ...] = ("prompt", "command", "file", "error")


class BriefItem(NamedTuple):
    about: ExplainedItem
    #: The turn that it is, without text if that has been hidden since.
    turn: Turn | None = None
    #: How it can be taken out of later briefs: as a `turn`, `lesson` or `document`, and its name.
    remedy: tuple[str, str] | None = None


class Brief(NamedTuple):
    conversation: str
    #: Its place among the conversation's records.
    number: int
    record: Injection
    items: list[BriefItem]
    #: The address's parameters that hide all that can be hidden of it in this store.
    remedies: dict[str, str]


class BriefReader:
    """Describes briefs, reading each conversation that they quote only once."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._turns: dict[tuple[str, int], dict[int, Turn]] = {}

    def brief(self, conversation: str, number: int, record: Injection) -> Brief:
        # A long turn is given in pieces, each with a record of its own.
        distinct: dict[object, InjectedItem] = {}
        for given in record.given:
            distinct.setdefault(given.key, given)
        items = list(map(self._item, distinct.values()))
        names: dict[str, list[str]] = {}
        for item in items:
            if item.remedy and item.about.scope == self._workspace.location.scope:
                names.setdefault(item.remedy[0], []).append(item.remedy[1])
        remedies = {kind: " ".join(dict.fromkeys(found)) for kind, found in names.items()}
        if remedies and sum(map(len, names.values())) < len(items):
            remedies["partly"] = "1"
        return Brief(conversation, number, record, items, remedies)

    def _item(self, given: InjectedItem) -> BriefItem:
        about = explained(self._workspace, given)
        if about.label is None or given.type not in ("source", "page"):
            return BriefItem(about)
        if turn := self._turn(given):
            # A command that works is counted from all its runs, so hiding one changes nothing.
            if not turn.text or given.reason == "works":
                return BriefItem(about, turn)
            kind = "lesson" if given.reason == "lesson" else "turn"
            return BriefItem(
                about, turn, (kind, turn_handle(given.scope, int(given.id), turn.line))
            )
        remedy = ("document", f"{given.type}:{given.id}") if given.reason in _RANKED else None
        return BriefItem(about, None, remedy)

    def _turn(self, given: InjectedItem) -> Turn | None:
        view = (self._workspace.personal() if given.scope == "global" else self._workspace).view
        source = view.get(Source, given.id) if given.type == "source" else None
        if not source or source.format != "conversation" or view.is_collected(source.content_hash):
            return None
        if (key := (given.scope, source.id)) not in self._turns:
            self._turns[key] = {turn.line: turn for turn in unmasked_turns_of(view, source)[::-1]}
        turn = self._turns[key].get(given.line or 0)
        return masked_turn(turn) if turn else None
