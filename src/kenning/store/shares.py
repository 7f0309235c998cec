"""Queries on what has been shared."""

from collections.abc import Collection

from kenning.model.entities import Entity, Page, Replica, Share, kind_name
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


def last_common_page(view: View, known: Share | Replica, theirs: Collection[str]) -> Page | None:
    """Find a page as it was at the latest revision that both this store and another have had.

    There is none if they have none in common, or if its text has been collected or erased.
    """
    database, common = view.database, set(known.revisions).intersection(theirs)
    past = log.versions_of_entity(database, LIVE, kind_name(type(known)), known.id)
    for version in reversed(past):
        state = version.after
        if not isinstance(state, Share | Replica) or common.isdisjoint(state.revisions[-1:]):
            continue
        as_of = state.as_of
        if not as_of and _took_page(database, version.operation, state.revisions[-1]):
            as_of = version.operation
        if as_of:
            target = state.target if isinstance(state, Share) else state.local
            _, page = exchanged_version(database, Share(state.id, target, as_of=as_of))
            is_kept = isinstance(page, Page) and not view.is_collected(page.content_hash)
            return page if isinstance(page, Page) and is_kept else None
    return None


def _took_page(database: Database, operation: int, revision: str) -> bool:
    """Whether a log entry wrote a page just as this revision has it."""
    entry = log.entry(database, operation)
    sql = "SELECT 1 FROM versions WHERE operation = ? AND kind = 'page' AND state IS NOT NULL"
    is_taking = entry is not None and entry.intent.detail.get("revision") == revision
    return is_taking and bool(database.rows(sql, operation))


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
