"""Name what each log entry was about by its words, where the log has only an id."""

from collections.abc import Iterable
from typing import NamedTuple

from kenning.model.entities import Fact, Proposal, Redaction, Source
from kenning.model.log import LIVE, Logged
from kenning.store import log
from kenning.store.view import View
from kenning.text.private import without_private
from kenning.text.secrets import mask_statement
from kenning.text.wording import Phrase
from kenning.workspace.workspace import Workspace

_MOST_CLAIMS = 3
#: These write facts or proposals, and their target only counts them.
_COUNTING = ("consolidate", "inbox_accept", "inbox_reject")


class LogRow(NamedTuple):
    entry: Logged
    #: The first few facts or proposals that it is about, as they stand today or last stood.
    claims: list[Fact | Proposal]
    #: The ids of those whose making has been undone.
    undone: list[str]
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
    stored = {id: view.get(Fact, id) or view.get(Proposal, id) for id in ids[:_MOST_CLAIMS]}
    claims = list(
        filter(None, (claim or _as_last_stored(view, id) for id, claim in stored.items()))
    )
    undone = [id for id, claim in stored.items() if claim is None]
    source = view.get(Source, entry.target) if entry.action.startswith("ingest_") else None
    return LogRow(entry, claims, undone, len(ids) - len(claims) if claims else 0, source)


def _as_last_stored(view: View, id: str) -> Fact | Proposal | None:
    """Find a claim that an undo removed, unless its words are erased, forgotten or hidden."""
    kind = "fact" if id.startswith("fact_") else "proposal"
    versions = log.versions_of_entity(view.database, LIVE, kind, id)
    claim = versions[-1].before if versions else None
    if not isinstance(claim, Fact | Proposal) or not statement_of(claim):
        return None
    # Forgetting reaches only the claims that are stored, so this one's status doesn't tell.
    said = list(filter(None, [claim.statement, *(cited.quote for cited in claim.citations)]))
    phrases = list(map(Phrase, said))
    for redaction in view.find(Redaction):
        hidden = [redaction.statement, *(passage.text for passage in redaction.passages)]
        if any(phrase.is_in(text) for phrase in phrases for text in hidden) or (
            redaction.statement and Phrase(redaction.statement).is_in(claim.statement)
        ):
            return None
    return claim
