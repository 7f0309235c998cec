"""Queries on sources and the paths that held them."""

from kenning.model.entities import Job, Revision, Root, Source
from kenning.model.log import LIVE
from kenning.store.view import View

_HOLDING = """
    e WHERE e.source_id = ?
    ORDER BY (SELECT v.operation FROM versions v WHERE v.id = e.version) DESC, e.path
"""

_OF_OTHERS = "r.checkout <> ? AND r.bookmark IS NULL AND substr(r.path, 1, 1) <> '/'"

_CLAIMED = "e.status IN ('analyzing', 'generating')"


def head(view: View, path: str) -> Revision | None:
    """Return a path's latest revision: in the caller's checkout, or else in any."""
    order = "e.checkout = ? DESC, e.number DESC, e.checkout DESC"
    sql = f"FROM revisions e WHERE e.path = ? ORDER BY {order} LIMIT 1"
    return next(iter(view.select(Revision, sql, path, view.checkout)), None)


def latest_within(view: View, path: str) -> Revision | None:
    """The head of a path or, if it holds several conversations, the latest of theirs."""
    # LIKE would need its patterns escaped, and could use no index.
    sql = "FROM revisions e WHERE e.path > ? AND e.path < ? ORDER BY e.version DESC LIMIT 1"
    return head(view, path) or next(iter(view.select(Revision, sql, path + "#", path + "$")), None)


def heads_within(view: View, path: str) -> list[tuple[Revision, str]]:
    """List the latest revisions, with content hashes, of a file, its conversations or a folder."""
    within = "e.path = ? OR (e.path > ? AND e.path < ?) OR (e.path > ? AND e.path < ?)"
    bounds = [path, path + "#", path + "$", path + "/", path + "0"]
    if path == ".":
        within, bounds = "e.path NOT LIKE '/%'", []
    order = "e.checkout = ?, e.number, e.checkout"
    sql = f"FROM revisions e WHERE {within} ORDER BY {order}"
    heads = {head.path: head for head in view.select(Revision, sql, *bounds, view.checkout)}
    held = ((head, view.get(Source, head.source_id)) for head in heads.values())
    return [(head, source.content_hash) for head, source in held if source]


def last_number(view: View, path: str) -> int:
    return int(view.column("SELECT max(number) FROM revisions WHERE path = ?", path)[0] or 0)


def tracked_paths(view: View) -> list[str]:
    return view.column("SELECT DISTINCT path FROM revisions ORDER BY path")


def root_paths(view: View) -> list[str]:
    return list(dict.fromkeys(root.path for root in view.find(Root)))


def has_others_files(view: View) -> bool:
    """Whether another worktree has added any of the project's files."""
    return bool(view.rows(f"SELECT 1 FROM revisions r WHERE {_OF_OTHERS} LIMIT 1", view.checkout))


def others_files(view: View) -> dict[str, tuple[int, str]]:
    """Map each path at which the caller sees another worktree's file to its size and hash.

    A file that isn't in the ingest queue is left out, since adding it would put it there.
    """
    sql = f"""
        SELECT r.path, s.bytes, s.content_hash FROM current_revisions r
        JOIN sources s ON s.id = r.source_id JOIN jobs j ON j.entity = s.entity
        WHERE {_OF_OTHERS} AND NOT EXISTS (SELECT 1 FROM collected c WHERE c.hash = s.content_hash)
    """
    return {path: (size, digest) for path, size, digest in view.rows(sql, view.checkout)}


def current_at(view: View, path: str) -> list[Source]:
    """The source that a path holds, or the series of them that a conversation is."""
    sql = "FROM current_revisions r JOIN sources e ON e.id = r.source_id WHERE r.path = ?"
    return view.select(Source, sql + " ORDER BY r.number", path)


def superseded_at(view: View, path: str) -> list[Source]:
    """The sources that a path held before it was last rewritten or read anew."""
    sql = """
        FROM revisions r JOIN sources e ON e.id = r.source_id
        WHERE r.path = ? AND r.base < (SELECT max(base) FROM revisions WHERE path = ?)
        ORDER BY r.number
    """
    return view.select(Source, sql, path, path)


def revisions_holding(view: View, source_id: int) -> list[Revision]:
    """List the current revisions that hold a source or, if it is superseded, the past ones."""
    current = view.select(Revision, f"FROM current_revisions {_HOLDING}", source_id)
    return current or view.select(Revision, f"FROM revisions {_HOLDING}", source_id)


def paths_holding(view: View, source_id: int) -> list[str]:
    """The paths of `revisions_holding`."""
    current = view.column(f"SELECT path FROM current_revisions {_HOLDING}", source_id)
    return current or view.column(f"SELECT path FROM revisions {_HOLDING}", source_id)


def displaced_by(view: View, revision: Revision) -> list[int]:
    """List the sources that `revision` superseded, which would be current without it."""
    if revision.base != revision.number:
        return []
    return view.column(
        "SELECT source_id FROM revisions WHERE path = ? AND base = (SELECT max(base) FROM revisions"
        " WHERE path = ? AND checkout = ? AND base < ?)",
        *(revision.path, revision.path, revision.checkout, revision.base),
    )


def paths_that_held(view: View, source_id: int) -> list[str]:
    return view.column(
        "SELECT DISTINCT path FROM revisions WHERE source_id = ? ORDER BY path", source_id
    )


def untracked(view: View) -> list[int]:
    """The sources that no path is known to have held."""
    return view.column(
        "SELECT id FROM sources s WHERE NOT EXISTS"
        " (SELECT 1 FROM revisions r WHERE r.source_id = s.id) ORDER BY id"
    )


def current(view: View) -> list[Source]:
    return view.select(Source, "FROM current_sources e ORDER BY e.id")


def open_jobs(view: View, time: str, limit: int, offset: int = 0) -> list[Job]:
    """The jobs that are pending, or whose claim has run out, by number."""
    first = "ORDER BY e.source_id LIMIT ?"
    pending = view.select(Job, f"FROM jobs e WHERE e.status = 'pending' {first}", offset + limit)
    sql = f"FROM jobs e WHERE {_CLAIMED} AND e.claim_expires_at <= ? {first}"
    lapsed = view.select(Job, sql, time, offset + limit)
    return sorted(pending + lapsed)[offset : offset + limit]


def jobs_taken(view: View, time: str) -> list[int]:
    """The jobs that the view's own layer has a claim on or, if it is a draft, has completed."""
    taken = f"{_CLAIMED} AND e.claim_expires_at > ?"
    if view.layer != LIVE:
        taken += " OR e.status = 'completed'"
    sql = f"SELECT e.source_id FROM jobs e WHERE e.layer = ? AND ({taken})"
    return view.column(sql, view.layer, time)


def of_conversation(view: View, session: str, path: str) -> set[int]:
    """The sources of the conversation that has this id, or whose transcript is at this path."""
    return {
        *view.column("SELECT id FROM sources WHERE session = ?", session),
        *view.column("SELECT source_id FROM revisions WHERE path = ?", path),
    }
