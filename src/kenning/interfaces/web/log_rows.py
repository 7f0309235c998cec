"""Name what each log entry was about by its words, where the log has only an id."""

from collections.abc import Iterable
from typing import NamedTuple

from kenning.model.entities import Fact, Proposal, Source
from kenning.model.log import Logged
from kenning.store import log
from kenning.text.private import without_private
from kenning.text.secrets import mask_statement
from kenning.workspace.workspace import Workspace

_MOST_CLAIMS = 3
#: These write facts or proposals, and their target only counts them.
_COUNTING = ("consolidate", "inbox_accept", "inbox_reject")


class LogRow(NamedTuple):
    entry: Logged
    #: The first few facts or proposals that it is about, as they stand today.
    claims: list[Fact | Proposal]
    more: int
    source: Source | None


def described(workspace: Workspace, entries: Iterable[Logged]) -> list[LogRow]:
    return [_row(workspace, entry) for entry in entries]


def statement_of(claim: Fact | Proposal) -> str | None:
    """Give a claim's words, unless they have been forgotten."""
    if claim.status in ("forgotten", "dropped"):
        return None
    return mask_statement(without_private(claim.statement))


def _row(workspace: Workspace, entry: Logged) -> LogRow:
    view = workspace.view
    ids = entry.target.replace(",", " ").split()
    if entry.action in _COUNTING or entry.action == "undo":
        versions = log.versions_of_command(view.database, entry.id)
        facts = [version.entity for version in versions if version.kind == "fact"]
        ids = facts or [version.entity for version in versions if version.kind == "proposal"]
    ids = [id for id in dict.fromkeys(ids) if "_" in id]
    found = (view.get(Fact, id) or view.get(Proposal, id) for id in ids[:_MOST_CLAIMS])
    claims = list(filter(None, found))
    source = view.get(Source, entry.target) if entry.action.startswith("ingest_") else None
    return LogRow(entry, claims, len(ids) - len(claims) if claims else 0, source)
