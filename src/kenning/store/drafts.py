"""Find a draft by its name."""

from kenning.model.errors import InvalidError, NotFoundError
from kenning.model.log import LogEntry
from kenning.store import log
from kenning.store.view import View


def draft_named(live: View, name: str) -> LogEntry | None:
    """Return the log entry that began the open draft of this name."""
    from kenning.markdown.keys import name_problem

    if problem := name_problem(name):
        raise InvalidError(
            "changeset_name_invalid",
            f"{name!r} can't name a changeset: {problem}",
            hint="Use letters, digits and hyphens.",
        )
    drafts = log.open_drafts(live.database)
    return next((draft for draft in drafts if draft.intent.target == name), None)


def find_draft(live: View, name: str) -> LogEntry:
    draft = draft_named(live, name)
    if draft is None:
        raise NotFoundError(
            "changeset_not_found",
            f"there is no open changeset {name} in this store",
            hint="See `kenning changeset list`.",
        )
    return draft
