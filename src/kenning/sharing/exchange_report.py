"""What an exchange with the memory branch came to."""

from typing import Literal, NamedTuple

from kenning.mirrors.branch.branch import Tree
from kenning.mirrors.branch.branch_files import split_name
from kenning.text.printable import one_line

Event = Literal["added", "changed", "withdrawn", "erased"]


class Passed(NamedTuple):
    """A document that went out or came in."""

    type: str
    #: A fact's id, a page's key, or the name that a source has on the branch.
    id: str
    event: Event
    author: str | None = None


class Kept(NamedTuple):
    """A document that didn't pass. It is tried again at each sync."""

    type: str
    id: str
    reason: str


class ExchangeReport(NamedTuple):
    sent: list[Passed]
    received: list[Passed]
    #: The proposals that hold your side of a conflict.
    conflicts: list[str]
    #: The proposals that hold a teammate's change, in a store that reviews every write.
    waiting: list[str]
    #: Teammates' rules. They are recalled as data, and stand only after `fact confirm`.
    rules: list[str]
    kept_back: list[Kept]
    refused: list[Kept]


def new_report() -> ExchangeReport:
    return ExchangeReport([], [], [], [], [], [], [])


def passed(name: str, event: Event, author: str | None = None) -> Passed:
    return Passed(*split_name(name), event, author)


def differences(old: Tree, new: Tree) -> list[Passed]:
    found = []
    for name, record in sorted(new.records.items()):
        if (before := old.records.get(name)) != record:
            event: Event = "changed" if before and before.content else "added"
            found.append(passed(name, event if record.content else "withdrawn"))
    erased = sorted(new.tombstones.keys() - old.tombstones.keys())
    return found + [Passed("tombstone", id, "added") for id in erased]


def kept(name: str, reason: str) -> Kept:
    return Kept(*split_name(name), reason)


def report_lines(report: ExchangeReport) -> list[str]:
    lines = [f"sent {sent.type} {sent.id} ({sent.event})" for sent in report.sent]
    lines += [
        f"received {received.type} {received.id} ({' by '.join(filter(None, [received.event, received.author]))})"
        for received in report.received
    ]
    lines += [f"kept back {held.type} {held.id}: {held.reason}" for held in report.kept_back]
    lines += [
        f"refused {refused.type} {refused.id}: {refused.reason}" for refused in report.refused
    ]
    lines += [f"conflict: your side waits in `kenning inbox show {id}`" for id in report.conflicts]
    lines += [f"waits for review: `kenning inbox show {id}`" for id in report.waiting]
    lines += [f"a rule, which stands after `kenning fact confirm {id}`" for id in report.rules]
    return [f"  {one_line(line, 600)}" for line in lines]
