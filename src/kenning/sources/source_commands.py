"""`source list`, `source show` and `source remove`: browse and delete stored sources."""

from typing import NamedTuple

from kenning.commit.change import change
from kenning.model.entities import Entity, Job, Revision, Source
from kenning.model.limits import check_paging
from kenning.operation import operation
from kenning.sources.source_lookup import (
    ShownSource,
    SourceId,
    TextRange,
    find_source,
    shown,
    with_text_range,
)
from kenning.store.attachments import attached_to
from kenning.store.commits import marks_in
from kenning.workspace.workspace import Workspace


class SourceListResult(NamedTuple):
    sources: list[ShownSource]
    limit: int
    offset: int
    has_more: bool


class SourceShowResult(NamedTuple):
    source: ShownSource
    window: TextRange


class SourceRemoveResult(NamedTuple):
    source_id: int
    removed: bool
    removed_path_revisions: int
    untracked_paths: list[str]


def _text(reply: SourceShowResult) -> str:
    more = reply.window.next_offset_chars
    return f"{reply.source.content}" + (f"\n[more: --offset-chars {more}]" if more else "")


@operation("source list", "read", served="read")
def source_list(workspace: Workspace, *, limit: int = 100, offset: int = 0) -> SourceListResult:
    """List sources by number, superseded ones too.

    Args:
        limit: At most this many.
        offset: Skip this many first.
    """
    check_paging(limit, offset)
    found = workspace.view.find(Source, "id", limit + 1, offset)
    return SourceListResult(list(map(shown, found[:limit])), limit, offset, len(found) > limit)


@operation("source show", "read", text=_text, served="read")
def source_show(
    workspace: Workspace, id: SourceId, *, offset_chars: int = 0, max_chars: int | None = None
) -> SourceShowResult:
    """Show a source's text, or a part of it.

    Args:
        id: Its number or hash.
        offset_chars: Start this many characters in.
        max_chars: Give at most this many characters.
    """
    view = workspace.view
    source = find_source(view, id)
    reply = SourceShowResult(*with_text_range(view, source, offset_chars, max_chars))
    for commit, mark in marks_in(view, source).items():
        if commit in (reply.source.content or ""):
            workspace.warnings.append(f"commit {commit} is {mark}")
    return reply


@operation("source remove", "write", served="write")
def source_remove(workspace: Workspace, id: SourceId) -> SourceRemoveResult:
    """Remove a source that nothing cites.

    A path that holds it loses all of its revisions, and the older sources stay superseded.

    Args:
        id: Its number or hash.
    """
    view = workspace.view
    source = find_source(view, id)
    revisions: list[Revision] = []
    untracked = set()
    own_revisions = view.find(Revision, source_id=source.id)
    for path, checkout in sorted(
        {(revision.path, revision.checkout) for revision in own_revisions}
    ):
        series = view.find(Revision, "number", path=path, checkout=checkout)
        head = series[-1]
        if head.source_id == source.id and head.base == head.number:
            untracked.add(path)
            revisions += series
        else:
            revisions += [revision for revision in series if revision.source_id == source.id]
    removed: list[Entity] = [source, *revisions, *attached_to(view, source)]
    removed += view.find(Job, entity=str(source.id))
    older = [
        find_source(view, id) for id in {revision.source_id for revision in revisions} - {source.id}
    ]
    changes = [change(entity, None) for entity in removed]
    changes += [change(old, old._replace(is_retired=True)) for old in older if not old.is_retired]
    workspace.commit("source_remove", str(source.id), changes)
    return SourceRemoveResult(source.id, True, len(revisions), sorted(untracked))
