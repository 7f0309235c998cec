"""Queries on what has been shared."""

from kenning.model.entities import Entity, Page, Share
from kenning.model.log import LIVE
from kenning.store import log
from kenning.store.database import Database
from kenning.store.view import View


def teammate_of(view: View, page: Page) -> str | None:
    """The last teammate to have changed a page."""
    share = view.get(Share, f"pages/{page.key}.md")
    return share.shared_by if share else None


def last_changes(database: Database) -> dict[str, int]:
    """Map each entity's `KIND:ID` to the last log entry that changed it."""
    sql = "SELECT kind, entity, max(operation) FROM versions WHERE layer = ? GROUP BY kind, entity"
    return {f"{kind}:{entity}": last for kind, entity, last in database.rows(sql, LIVE)}


def is_erased(database: Database, reference: str) -> bool:
    """Whether no state is left of an entity that once had one."""
    sql = "SELECT 1 FROM versions WHERE kind = ? AND entity = ? AND state IS NOT NULL LIMIT 1"
    return not database.rows(sql, *reference.split(":", 1))


def exchanged_version(database: Database, share: Share) -> tuple[int, Entity | None]:
    """Return the number and state of the version that matches a share's latest revision.

    A version that waited for review was written in a draft, by the entry that the share names.
    """
    kind, _, entity = share.target.partition(":")
    rows = database.rows(
        "SELECT id, state FROM versions WHERE kind = ? AND entity = ? AND operation <= ?"
        " AND (layer = ? OR operation = ?) ORDER BY id DESC LIMIT 1",
        *(kind, entity, share.as_of, LIVE, share.as_of),
    )
    id, state = rows[0] if rows else (0, None)
    return id, log.read_state(kind, state)
