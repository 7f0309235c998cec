"""Restore the quotes that an older version's `forget` took from files and teammates' evidence.

A redaction that lists lines of a file was committed together with the loss of every quote of those
lines, and of any title that they gave. The log still has both.
"""

from collections.abc import Iterator

from kenning.commit.change import Change, change
from kenning.commit.path import commit
from kenning.model.citation import UNPLACED
from kenning.model.entities import KINDS, Entity, Fact, Proposal, Redaction, Source
from kenning.model.log import LIVE, Intent, Version
from kenning.store import log
from kenning.store.redactor import is_said
from kenning.store.view import View


def restore_quotes(live: View) -> None:
    """Commit each repair as part of the command that it mends, so that `undo` still works."""
    database = live.database
    if all(all(map(is_said, redaction.passages)) for redaction in live.find(Redaction)):
        return
    with database.writing():
        for redaction in live.find(Redaction):
            if all(map(is_said, redaction.passages)):
                continue
            made = log.versions_of_entity(database, LIVE, "veil", redaction.id)[-1]
            entry = log.entry(database, made.operation)
            assert entry is not None
            turns = tuple(filter(is_said, redaction.passages))
            changes = [change(redaction, redaction._replace(passages=turns))]
            for version in log.versions_of_command(database, entry.command):
                if version.operation == entry.id:
                    changes += _restoring(live, version)
            intent = Intent("restore_quotes", redaction.id, {}, entry.intent.actor, "absorbed")
            commit(live, intent._replace(continues=entry.command), changes)


def _restoring(live: View, version: Version) -> Iterator[Change]:
    before, current = version.before, live.get(KINDS[version.kind], version.entity)
    restored: Entity | None = current
    if isinstance(before, Source) and isinstance(current, Source):
        if current.title == current.origin and current.format != "conversation":
            restored = current._replace(title=before.title)
    elif isinstance(before, Fact | Proposal) and isinstance(current, Fact | Proposal):
        is_teammates = isinstance(current, Fact) and current.shared_by is not None
        quoted = {
            citation._replace(quote=None): citation
            for citation in before.citations
            if is_teammates or citation.turn_id in (None, UNPLACED)
        }
        citations = (quoted.get(citation, citation) for citation in current.citations)
        restored = current._replace(citations=tuple(dict.fromkeys(citations)))
    if restored != current:
        yield change(current, restored)
