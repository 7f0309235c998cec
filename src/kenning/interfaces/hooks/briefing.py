"""What one run of a hook tells the model: fenced, within the hosts' limit, and on record."""

import json
from collections.abc import Iterator
from functools import cached_property

from kenning.interfaces.hooks.host_events import HookEvent, Moment
from kenning.model.entities import Fact
from kenning.model.identity import now
from kenning.recall.injections import InjectedItem, Injection, Injections, still_held
from kenning.text import fences
from kenning.text.dates import local_day
from kenning.text.printable import one_line, printable
from kenning.text.tokens import count_tokens
from kenning.workspace.workspace import Workspace

#: Hosts cut what is over 10,000 bytes. The rest is for the fences and the reply's own JSON.
ROOM = 9400


def size_of(text: str) -> int:
    """The bytes that a text takes in the hook's JSON reply."""
    return len(json.dumps(text, ensure_ascii=False).encode())


class Briefing:
    """Collects rules and data for one reply, until there is no room for more."""

    def __init__(self, workspace: Workspace, event: HookEvent) -> None:
        self.workspace = workspace
        self.event = event
        self.given: list[InjectedItem] = []
        self.room = ROOM
        #: What went wrong with one part, where the others could go on.
        self.fault: Exception | None = None
        self._injections = Injections(workspace.location)
        self._introduction: list[str] = []
        self._rules: list[str] = []
        self._data: list[str] = []
        #: For each rule, what stands in place of its changed evidence.
        self._present: dict[str, list[str]] = {}

    def stores(self) -> Iterator[Workspace]:
        yield self.workspace
        personal = self.workspace.personal()
        if personal is not self.workspace and personal.location.exists:
            yield personal

    @cached_property
    def earlier(self) -> list[Injection]:
        found = self._injections.of(self.event.conversation) if self.event.conversation else []
        return still_held(found, self.event.agent)

    def introduce(self, text: str) -> None:
        """Add kenning's own words, which come first and hold nothing that was stored."""
        self._introduction.append(f"{fences.OPEN_INTRODUCTION} {text} {fences.CLOSE_INTRODUCTION}")
        self.room -= size_of(self._introduction[-1])

    def add(self, text: str, given: InjectedItem | None = None) -> bool:
        """Add lines of data, if they fit."""
        return self._add(self._data, _masked(text), given)

    def add_masked(self, text: str, given: InjectedItem | None = None) -> bool:
        """Add data whose secrets are masked already, as those in the index are."""
        return self._add(self._data, text, given)

    def add_rule(self, store: Workspace, fact: Fact, given: InjectedItem) -> bool:
        assert fact.verified
        line, self._present[fact.id] = _rule_line(store, fact)
        return self._add(self._rules, line, given)

    def add_rules(self, rules: list[tuple[Workspace, Fact]]) -> None:
        """Add each rule whole or not at all, and tell the model how many were left out."""
        notice = "{} more didn't fit here. Read them with `kenning fact list --status active`{}."
        for_global = ", and again with `--scope global`"
        reserved = size_of(notice + for_global) + 10
        self.room -= reserved
        left_out = []
        for store, fact in rules:
            if store.branches.is_abandoned(fact):
                continue
            given = InjectedItem("fact", fact.id, store.location.scope, "rule")
            if not self.add_rule(store, fact, given):
                left_out.append(given)
        self.room += reserved
        if left_out:
            self.given += [given._replace(reason="no-room") for given in left_out]
            is_global = any(given.scope == "global" for given in left_out)
            line = notice.format(len(left_out), for_global if is_global else "")
            self._add(self._rules, line, None)
        given_ids = {given.id for given in self.given if given.reason == "rule"}
        for _, fact in rules:
            if fact.id in given_ids and self.room > ROOM // 2:  # the rest of a start needs room
                self.add_rationale(fact)

    def add_rationale(self, rule: Fact) -> None:
        """Add a rule's reason, and its evidence today, as data: the person vouches for neither."""
        if present := self._present.pop(rule.id, None):
            text = fences.fenced(printable("\n".join(present)))
            self.add_masked(f"[evidence of {rule.id}]\n{text}")
        if lines := rule.rationale.lines if rule.rationale else None:
            text = fences.fenced(printable("\n".join(lines)))
            self.add(f"[recorded with {rule.id}]\n{text}")

    def take_back(self, given: InjectedItem) -> None:
        """Tell the model that a fact no longer stands, by its id alone: its words may be secret."""
        line = f"- {given.id} no longer stands. Disregard what you were given under that id."
        self._add(self._rules, line, InjectedItem("fact", given.id, given.scope, "withdrawn"))

    def _add(self, lines: list[str], text: str, given: InjectedItem | None) -> bool:
        text = fences.defuse(text.removesuffix("\n"))
        if (size := size_of(text)) > self.room:
            return False
        self.room -= size
        lines.append(text)
        if given:
            self.given.append(given)
        return True

    @property
    def text(self) -> str:
        rules = [fences.OPEN_RULES, *self._rules, fences.CLOSE_RULES] if self._rules else []
        data = [fences.OPEN, *self._data, fences.CLOSE] if self._data else []
        return "\n".join(self._introduction + rules + data)

    def injection(self, moment: Moment) -> Injection | None:
        """The record of this reply. An empty start has one too, since later hooks count from it."""
        event = self.event
        if not event.conversation or not (self.given or moment == "start"):
            return None
        is_compacted = moment == "start" and event.drops_context
        given, tokens = tuple(self.given), count_tokens(self.text)
        return Injection(now(), event.host, moment, event.agent, is_compacted, given, tokens)

    def record(self, moment: Moment) -> None:
        if injection := self.injection(moment):
            self._injections.append(self.event.conversation, injection)


def _masked(text: str) -> str:
    """Mask secrets. The rules are imported here, since most prompts never need them."""
    from kenning.text.secrets import mask_live_secrets

    return mask_live_secrets(text)


def _rule_line(store: Workspace, fact: Fact) -> tuple[str, list[str]]:
    """Render a rule, and apart from it what stands in place of its changed evidence."""
    present = []
    notes = [fact.id, local_day(fact.valid_from or fact.created_at)]
    if store.location.scope == "global":
        notes.append("global")
    if any(citation.turn_id is None for citation in fact.citations):
        from kenning.recall.labels import FLAGS, render_present
        from kenning.sources.freshness import FreshnessChecker, worst

        checker = FreshnessChecker(store.view, store.location)
        checks = [checker.check(citation) for citation in fact.citations]
        if (freshness := worst(checks)) in ("changed", "missing"):
            notes.append(FLAGS[freshness])
            present = [render_present(now) for now in checker.present_texts(checks) or ()]
    if unmerged := store.branches.of_fact(fact):
        notes.append(one_line(unmerged.mark, ROOM))
    if store.branches.as_seen(fact).status == "disputed":
        notes.append("disputed, see `kenning inbox list`")
    from kenning.text.secrets import mask_statement

    return f"- {one_line(mask_statement(fact.statement), 2 * ROOM)} [{' | '.join(notes)}]", present
