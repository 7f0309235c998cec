"""Detect lost updates: a write of a whole page that reverts a change its writer hasn't seen."""

from itertools import takewhile

from kenning.model.entities import Entity, Page
from kenning.model.errors import ConflictError
from kenning.model.log import LIVE, LogEntry
from kenning.model.records import NamedTuple
from kenning.store import log
from kenning.store.view import View
from kenning.text.encoding import decode, split_lines
from kenning.workspace.workspace import Workspace


class _Step(NamedTuple):
    """A log entry that changed the page, and the page as it was before."""

    entry: LogEntry
    before: Entity | None


def check_version(name: str, page: Page | None, version: str | None) -> None:
    """Refuse the write unless the page's hash starts with `version` (8 characters or more)."""
    if version is None or (page and len(version) >= 8 and page.content_hash.startswith(version)):
        return
    raise ConflictError(
        "entity_conflict",
        f"page {name} has changed since version {version}",
        hint=f"Read it again with `kenning page show {name}`.",
        details={"entity_type": "page", "identifier": name},
    )


def note_shown(workspace: Workspace, *shown: Page) -> None:
    """Record which versions the caller has read. The browser doesn't count: no agent saw that."""
    if workspace.database.writable and workspace.caller.interface != "ui":
        workspace.local.set_notes(
            {_note(workspace.view, page): page.content_hash for page in shown}
        )


def guard_unseen_changes(workspace: Workspace, page: Page, content: bytes) -> None:
    """Refuse a write that reverts others' edits since the page was shown. If unsure, warn."""
    view = workspace.view
    shown = workspace.local.note(_note(view, page))
    if shown == page.content_hash:
        return
    steps = _since_last_put(view, page)
    hashes = [step.before.content_hash if isinstance(step.before, Page) else "" for step in steps]
    if shown in hashes:
        unseen = steps[: hashes.index(shown) + 1]
    else:
        unseen = list(takewhile(lambda step: _is_foreign(view, step.entry), steps))
    if not unseen or not _reverses(view, unseen[-1].before, page, content):
        return
    draft = workspace.caller.changeset
    program = "kenning" if draft is None else f"kenning --changeset {draft}"
    if shown in hashes and any(_is_foreign(view, step.entry) for step in unseen):
        raise ConflictError(
            "entity_conflict",
            f"{page.key}.md has been edited since it was shown, and this would drop that edit",
            hint=f"Read it again with `{program} page show {page.name}`.",
            details={"entity_type": "page", "identifier": page.name},
        )
    workspace.warnings.append(
        f"this replaced an edit made to {page.key}.md. It is in `kenning history {page.name}`,"
        f" and `{program} undo` brings it back."
    )


def _note(view: View, page: Page) -> str:
    """Name the note of a page's last shown version: one a draft, so others' reads don't count."""
    return f"shown {view.layer} {page.id}"


def _since_last_put(view: View, page: Page) -> list[_Step]:
    """List the changes since the page was last written whole, newest first.

    Once a draft has touched the page, live changes are left out, since they conflict at its commit.
    """
    versions = log.versions_of_entity(view.database, view.layer, "page", page.id)
    steps = []
    for version in reversed(
        [version for version in versions if version.layer == view.layer] or versions
    ):
        entry = log.entry(view.database, version.operation)
        assert entry is not None
        if entry.layer == view.layer and entry.intent.action in ("page_put", "overwrite"):
            break
        steps.append(_Step(entry, version.before))
    return steps


def _is_foreign(view: View, entry: LogEntry) -> bool:
    """Whether a change was made in an editor, or made live while the caller's draft was open."""
    return entry.intent.nature == "absorbed" or entry.layer == LIVE < view.layer < entry.id


def _reverses(view: View, seen: Entity | None, page: Page, content: bytes) -> bool:
    """Whether `content` loses any of what turned `seen` into `page`."""
    old = _lines(view.content(seen.content_hash)) if isinstance(seen, Page) else []
    current, new = _lines(view.content(page.content_hash)), _lines(content)
    added, removed = set(current) - set(old), set(old) - set(current)
    if not added and not removed:
        return old != current != new  # lines were only moved or repeated
    return bool(added - set(new) or removed & set(new))


def _lines(content: bytes) -> list[str]:
    return list(filter(str.strip, split_lines(decode(content).text)))
