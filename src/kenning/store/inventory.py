"""Count what a store holds, without reading any text."""

from kenning.model.records import NamedTuple
from kenning.store.view import View

_KEPT = "NOT EXISTS (SELECT 1 FROM collected c WHERE c.hash = s.content_hash)"
#: Each is counted by its first source. A subagent's is part of its parent.
_CONVERSATIONS = f"""
    SELECT count(DISTINCT coalesce(s.session, s.origin)) FROM sources s
    WHERE s.format = 'conversation' AND coalesce(s.thread, s.id) = s.id AND s.is_retired = 0
        AND coalesce(s.host, '') <> 'git' AND coalesce(s.session, s.origin) <> ?
        AND coalesce(s.session, '') NOT LIKE '%/%' AND {_KEPT}
"""


class Inventory(NamedTuple):
    conversations: int
    facts: int
    pages: int
    files: int
    has_commits: bool


def inventory(view: View, but: str) -> Inventory:
    """Count what may be recalled, less the conversation with the id `but`."""
    return Inventory(
        view.column(_CONVERSATIONS, but)[0],
        view.column("SELECT count(*) FROM current_facts")[0],
        view.column("SELECT count(*) FROM pages")[0],
        view.column("SELECT count(*) FROM current_sources WHERE format <> 'conversation'")[0],
        bool(view.column("SELECT 1 FROM current_sources WHERE host = 'git' LIMIT 1")),
    )
