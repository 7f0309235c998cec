"""`tag` and `load tag`: sets of pages that are read whole, without a search."""

from typing import Literal, NamedTuple

from kenning.commit.change import change
from kenning.model.entities import Entity, Page, Tag, Tagging, reference
from kenning.model.errors import InvalidError, NotFoundError, RefusedError
from kenning.model.identity import now
from kenning.model.limits import check_paging
from kenning.operation import operation
from kenning.pages.page_lookup import FullPage, find_page, full_page, page_named, removed_reference
from kenning.store.view import View
from kenning.workspace.workspace import Workspace

_LONGEST_TAG = 128
_LONGEST_REASON = 512
_MOST_AUTOLOADED_PAGES = 100
_MOST_AUTOLOADED_CHARACTERS = 100_000


class AutoloadPolicy(NamedTuple):
    autoload: bool
    priority: int
    limit: int
    max_chars: int
    reason: str


class TagChangeResult(NamedTuple):
    tag: str
    action: Literal["created", "updated", "unchanged", "removed", "deleted"]
    page: str | None = None
    priority: int | None = None
    reason: str | None = None
    policy: AutoloadPolicy | None = None


class ShownTag(NamedTuple):
    name: str
    pages: int
    reason: str
    updated_at: str
    autoload: bool
    autoload_priority: int
    autoload_limit: int
    autoload_max_chars: int


class TagListResult(NamedTuple):
    tags: list[ShownTag]


class TaggedPage(NamedTuple):
    scope: str
    tag: str
    priority: int
    reason: str
    #: Its place in the reply, from 1.
    ordinal: int
    page: FullPage


class LoadTagResult(NamedTuple):
    scope: str
    tag: str
    pages: list[TaggedPage]
    limit: int
    returned: int
    has_more: bool
    body_chars: int
    body_bytes: int


@operation("tag set", "write", served="write")
def tag_set(
    workspace: Workspace, tag: str, page: str, *, reason: str, priority: int = 0
) -> TagChangeResult:
    """Put a page in a tag, making the tag if it is new.

    Args:
        tag: The tag's name.
        page: The page's name.
        reason: Why it belongs there.
        priority: Pages of higher priority are loaded first.
    """
    view = workspace.view
    tag, reason = _name(tag), _reason(reason)
    new = Tagging(tag, reference(find_page(view, page)), priority, reason)
    old = view.get(Tagging, new.id)
    if new != old:
        changes = [] if view.get(Tag, tag) else [change(None, Tag(tag, reason, now()))]
        workspace.commit("tag_set", f"{tag}/{page}", [*changes, change(old, new)])
    action: Literal["created", "updated"] = "updated" if old else "created"
    return TagChangeResult(tag, "unchanged" if new == old else action, page, priority, reason)


@operation("tag remove", "write", served="write")
def tag_remove(workspace: Workspace, tag: str, page: str) -> TagChangeResult:
    """Take a page out of a tag.

    Args:
        tag: The tag's name.
        page: The page's name.
    """
    view = workspace.view
    tag = _name(tag)
    found = page_named(view, page)
    target = reference(found) if found else removed_reference(view, "page", page)
    old = view.first(Tagging, tag=tag, target=target) if target else None
    if old:
        workspace.commit("tag_remove", f"{tag}/{page}", [change(old, None)])
    return TagChangeResult(tag, "removed" if old else "unchanged", page)


@operation("tag delete", "write", served="write")
def tag_delete(workspace: Workspace, tag: str) -> TagChangeResult:
    """Delete a tag. Its pages stay.

    Args:
        tag: The tag's name.
    """
    view = workspace.view
    tag = _name(tag)
    removed: list[Entity] = [*view.find(Tag, entity=tag), *view.find(Tagging, tag=tag)]
    if removed:
        workspace.commit("tag_delete", tag, [change(entity, None) for entity in removed])
    return TagChangeResult(tag, "deleted" if removed else "unchanged")


@operation("tag autoload", "write", served="write")
def tag_autoload(
    workspace: Workspace,
    tag: str,
    *,
    reason: str,
    enable: bool = False,
    disable: bool = False,
    priority: int = 0,
    limit: int = 10,
    max_chars: int = 50_000,
) -> TagChangeResult:
    """Say whether a tag's pages should come first at the start of a conversation.

    Args:
        tag: The tag's name.
        reason: Why.
        enable: They should.
        disable: They shouldn't.
        priority: Tags of higher priority come first.
        limit: The most pages to load, up to 100.
        max_chars: The most characters to load, up to 100,000.
    """
    if enable == disable:
        raise InvalidError("invalid_input", "give either --enable or --disable")
    if not (1 <= limit <= _MOST_AUTOLOADED_PAGES and 1 <= max_chars <= _MOST_AUTOLOADED_CHARACTERS):
        raise InvalidError(
            "invalid_tag_policy",
            f"limit must be from 1 to {_MOST_AUTOLOADED_PAGES},"
            f" and max-chars from 1 to {_MOST_AUTOLOADED_CHARACTERS}",
        )
    view = workspace.view
    tag, reason = _name(tag), _reason(reason)
    old = view.get(Tag, tag)
    if old is None:
        raise _not_found(tag)
    if enable and not members_of(view, tag):
        raise RefusedError("tag_empty", f"tag {tag} has no pages to load")
    new = Tag(tag, reason, old.updated_at, enable, priority, limit, max_chars)
    if new != old:
        workspace.commit("tag_autoload", tag, [change(old, new._replace(updated_at=now()))])
    policy = AutoloadPolicy(enable, priority, limit, max_chars, reason)
    return TagChangeResult(tag, "unchanged" if new == old else "updated", policy=policy)


@operation("tag list", "read", served="read")
def tag_list(workspace: Workspace) -> TagListResult:
    """List tags, with how many pages each has."""
    view = workspace.view
    return TagListResult(
        [ShownTag(tag.id, len(members_of(view, tag.id)), *tag[1:]) for tag in view.find(Tag, "id")]
    )


def _loaded_text(loaded: LoadTagResult) -> str:
    return "\n\n".join(f"# {page.page.title}\n\n{page.page.body}" for page in loaded.pages)


@operation("load tag", "multi-store", text=_loaded_text, is_located=False, served="read")
def load_tag(workspace: Workspace, tag: str, *, limit: int = 10) -> LoadTagResult:
    """Give a tag's pages whole, highest priority first.

    Args:
        tag: The tag's name.
        limit: At most this many.
    """
    check_paging(limit)
    tag = _name(tag)
    found: list[TaggedPage] = []
    total = 0
    stores = [store for store in workspace.stores() if store.view.get(Tag, tag)]
    if not stores:
        raise _not_found(tag)
    for store in stores:
        with store.database.reading():
            members = members_of(store.view, tag)
            total += len(members)
            found += [
                TaggedPage(
                    store.location.scope, tag, *tagging[2:], 0, full_page(store.view, page.id)
                )
                for tagging, page in members[:limit]
            ]
    first = sorted(found, key=lambda tagged: -tagged.priority)[:limit]
    loaded = [tagged._replace(ordinal=ordinal) for ordinal, tagged in enumerate(first, start=1)]
    bodies = "".join(tagged.page.body or "" for tagged in loaded)
    scope = workspace.caller.scope or workspace.location.scope
    return LoadTagResult(
        scope, tag, loaded, limit, len(loaded), total > limit, len(bodies), len(bodies.encode())
    )


def members_of(view: View, tag: str) -> list[tuple[Tagging, Page]]:
    tagged = ((tagging, view.referred(tagging.target)) for tagging in view.find(Tagging, tag=tag))
    members = [(tagging, page) for tagging, page in tagged if isinstance(page, Page)]
    return sorted(members, key=lambda member: (-member[0].priority, member[1].name))


def _not_found(tag: str) -> NotFoundError:
    return NotFoundError("tag_not_found", f"there is no tag {tag}", hint="See `kenning tag list`.")


def _name(tag: str) -> str:
    if not _is_label(tag, _LONGEST_TAG):
        raise InvalidError("invalid_tag", f"a tag is one line of 1 to {_LONGEST_TAG} characters")
    return tag.strip()


def _reason(reason: str) -> str:
    if not _is_label(reason, _LONGEST_REASON):
        message = f"a reason is one line of 1 to {_LONGEST_REASON} characters"
        raise InvalidError("invalid_tag_reason", message)
    return reason.strip()


def _is_label(text: str, longest: int) -> bool:
    return 0 < len(text.strip()) <= longest and all(char >= " " for char in text.strip())
