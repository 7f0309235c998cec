"""`history`: every version of a fact, a page or a path."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from kenning.markdown.links import fold_key
from kenning.model.entities import Fact, Page, Revision, Source
from kenning.model.errors import NotFoundError
from kenning.model.log import Version
from kenning.operation import operation
from kenning.pages.page_lookup import page_named
from kenning.sources.source_lookup import source_named
from kenning.store import log, sources
from kenning.store.view import View
from kenning.text.dates import local_clock
from kenning.text.encoding import decode
from kenning.text.printable import one_line
from kenning.text.private import without_private
from kenning.workspace.workspace import Workspace


class PastVersion(NamedTuple):
    operation: int
    action: str
    actor: str
    created_at: str
    change: Literal["created", "updated", "removed", "erased"]
    #: One of these is set, unless the version is a removal.
    fact: Fact | None = None
    page: Page | None = None
    revision: Revision | None = None
    #: A fact's statement, or a page's whole file.
    text: str | None = None
    #: True if `gc` has let the text of the page or the source go.
    is_collected: bool | None = None


class HistoryResult(NamedTuple):
    #: Oldest first.
    versions: list[PastVersion]


def _text(history: HistoryResult) -> str:
    def describe(version: PastVersion) -> str:
        if version.fact:
            return f"{version.fact.id} ({version.fact.status}) {one_line(version.text or '', 100)}"
        if version.page:
            lines = f", {len(version.text.splitlines())} lines" if version.text else ""
            return version.page.key + lines
        return f"source {version.revision.source_id}" if version.revision else ""

    lines = []
    for version in history.versions:
        time = local_clock(version.created_at)
        line = f"{version.operation:>5}  {time}  {version.actor:<6}  {version.change:<7}"
        note = " (collected)" if version.is_collected else ""
        lines.append(f"{line}  {describe(version)}{note}")
    return "\n".join(lines)


@operation("history", "read", text=_text, is_located=False, served="read")
def history(workspace: Workspace, id: str) -> HistoryResult:
    """List every version of a fact, a page or an added file, oldest first.

    A fact's history includes the facts that it replaced and those that replaced it.

    Args:
        id: A fact's id, a page's name, a path, or a source's number.
    """
    view = workspace.view
    path = workspace.location.tracked(workspace.path(id))
    versions = _of_fact(view, id) or _of_page(view, id) or _of_path(view, id, path)
    versions = versions or [
        version for version in _versions(view, "source", id) if version.is_erased
    ]
    if not versions:
        raise NotFoundError("not_found", f"no fact, page or added file has been called {id}")
    return HistoryResult(
        [_past(view, version) for version in sorted(versions, key=lambda version: version.id)]
    )


def _versions(view: View, kind: str, entity: str) -> list[Version]:
    return log.versions_of_entity(view.database, view.layer, kind, entity)


def _of_fact(view: View, id: str) -> list[Version]:
    found: dict[str, list[Version]] = {}
    waiting = [id]
    while waiting:
        if (id := waiting.pop()) not in found:
            found[id] = _versions(view, "fact", id)
            waiting += _relatives(found[id])
    return [version for versions in found.values() for version in versions]


def _relatives(versions: list[Version]) -> Iterator[str]:
    for version in versions:
        if isinstance(version.after, Fact):
            yield from filter(None, (version.after.replaces, version.after.replaced_by))


def _of_page(view: View, slug: str) -> list[Version]:
    if page := page_named(view, slug):
        return _versions(view, "page", page.id)
    named = log.versions_named(view.database, view.layer, fold_key(slug.rpartition("/")[2]))
    for version in reversed(named):
        if (
            isinstance(version.after, Page)
            and view.holds(version.after)
            and slug in (version.after.key, version.after.name)
        ):
            return _versions(view, "page", version.entity)
    return []


def _of_path(view: View, id: str, path: str) -> list[Version]:
    source: Source | None = source_named(view, id)
    if source and (paths := sources.paths_holding(view, source.id)):
        path = paths[0]
    revisions = view.find(Revision, path=path)
    return [
        version for revision in revisions for version in _versions(view, "revision", revision.id)
    ]


def _past(view: View, version: Version) -> PastVersion:
    entry = log.entry(view.database, version.operation)
    assert entry is not None
    past = PastVersion(
        entry.id, entry.intent.action, entry.intent.actor, entry.created_at, "removed"
    )
    state = version.after
    if state is not None:
        past = past._replace(change="updated" if version.before else "created")
    if version.is_erased:
        return past._replace(change="erased")
    document = view.get(Source, state.source_id) if isinstance(state, Revision) else state
    if isinstance(document, Source | Page) and view.is_collected(document.content_hash):
        past = past._replace(is_collected=True)
    if isinstance(state, Fact):
        return past._replace(fact=state, text=without_private(state.statement))
    if isinstance(state, Page):
        text = None if past.is_collected else decode(view.content(state.content_hash)).text
        return past._replace(page=state, text=text)
    return past._replace(revision=state) if isinstance(state, Revision) else past
