"""Queries on how far conversations have been distilled."""

from kenning.store.view import View


def perhaps_unread(view: View, limit: int) -> list[str]:
    """List the ids of conversations that have grown since they were distilled, latest first.

    It reads no turns, so a hook can afford it.
    """
    return view.column(
        "SELECT coalesce(s.session, r.path) FROM current_revisions r"
        " JOIN sources s ON s.id = r.source_id"
        " LEFT JOIN sessions d ON d.entity = coalesce(s.session, r.path)"
        " WHERE s.format = 'conversation' AND s.id > coalesce(d.finished_source, 0)"
        " GROUP BY coalesce(s.session, r.path) ORDER BY max(s.id) DESC LIMIT ?",
        limit,
    )
