"""The report of an exchange with the memory branch: what was sent, received or skipped."""

from typing import Literal, NamedTuple

from kenning.mirrors.branch.branch import Tree
from kenning.mirrors.branch.branch_files import split_name
from kenning.text.printable import one_line

Event = Literal["added", "changed", "withdrawn", "erased"]


class Transfer(NamedTuple):
    """A document that went out or came in."""

    type: str
    #: A fact's id, a page's key, or the name that a source has on the branch.
    id: str
    event: Event
    author: str | None = None


class SkippedTransfer(NamedTuple):
    """A document that was kept back or refused. It is tried again at each sync."""

    type: str
    id: str
    reason: str


class ExchangeReport(NamedTuple):
    sent: list[Transfer]
    received: list[Transfer]
    #: The proposals that hold your side of a conflict.
    conflicts: list[str]
    #: The proposals that hold a teammate's change, in a store that reviews every write.
    waiting: list[str]
    #: Teammates' rules. They are recalled as data, and stand only after `fact confirm`.
    rules: list[str]
    kept_back: list[SkippedTransfer]
    refused: list[SkippedTransfer]


def new_report() -> ExchangeReport:
    return ExchangeReport([], [], [], [], [], [], [])


def transfer(name: str, event: Event, author: str | None = None) -> Transfer:
    return Transfer(*split_name(name), event, author)


def differences(old: Tree, new: Tree) -> list[Transfer]:
    found = []
    for name, record in sorted(new.records.items()):
        if (before := old.records.get(name)) != record:
            event: Event = "changed" if before and before.content else "added"
            found.append(transfer(name, event if record.content else "withdrawn"))
    erased = sorted(new.tombstones.keys() - old.tombstones.keys())
    return found + [Transfer("tombstone", id, "added") for id in erased]


def skipped(name: str, reason: str) -> SkippedTransfer:
    return SkippedTransfer(*split_name(name), reason)


def report_lines(report: ExchangeReport) -> list[str]:
    lines = [f"sent {sent.type} {sent.id} ({sent.event})" for sent in report.sent]
    for type, id, event, author in report.received:
        lines.append(f"received {type} {id} ({f'{event} by {author}' if author else event})")
    lines += [f"kept back {held.type} {held.id}: {held.reason}" for held in report.kept_back]
    lines += [
        f"refused {refused.type} {refused.id}: {refused.reason}" for refused in report.refused
    ]
    lines += [f"conflict: your side waits in `kenning inbox show {id}`" for id in report.conflicts]
    lines += [f"waits for review: `kenning inbox show {id}`" for id in report.waiting]
    lines += [f"a rule, which stands after `kenning fact confirm {id}`" for id in report.rules]
    return [f"  {one_line(line, 600)}" for line in lines]
