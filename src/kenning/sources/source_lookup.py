"""Look up a source by number, hash or path, and present it as operations return it."""

import re

from kenning.model.citation import SourceHandle, parse_source_handle
from kenning.model.conversation import read_turns
from kenning.model.entities import Source
from kenning.model.errors import InvalidError, NotFoundError
from kenning.model.records import NamedTuple
from kenning.store import sources
from kenning.store.redactions import shown_content
from kenning.store.view import View
from kenning.text.encoding import decode

#: A source's local number, or its content hash with or without `sha256:`.
SourceId = str | int


class ShownSource(NamedTuple):
    id: int
    title: str | None
    origin: str
    bytes: int
    created_at: str
    content_hash: str
    content: str | None = None


class TextRange(NamedTuple):
    """Which part of a source's text is given, in Unicode characters."""

    offset_chars: int
    returned_chars: int
    total_chars: int
    next_offset_chars: int | None
    has_more: bool


def shown(source: Source) -> ShownSource:
    title = source.title or None
    return ShownSource(
        source.id, title, source.origin, source.bytes, source.created_at, source.content_hash
    )


def text_of(view: View, source: Source) -> str:
    """A source's text with redactions applied. Raises if its content has been collected."""
    _check_kept(view, source)
    return decode(shown_content(view, source)).text


def with_text_range(
    view: View, source: Source, offset: int, size: int | None
) -> tuple[ShownSource, TextRange]:
    """Return a source with at most `size` characters from `offset`, and their range."""
    if size is not None and size < 1:
        raise InvalidError("invalid_limit", f"the most characters must be at least 1, not {size}")
    text = text_of(view, source)
    if not 0 <= offset <= len(text):
        raise InvalidError(
            "invalid_offset", f"offset {offset} is outside the source's {len(text)} characters"
        )
    part = text[offset:] if size is None else text[offset : offset + size]
    end = offset + len(part)
    has_more = end < len(text)
    text_range = TextRange(offset, len(part), len(text), end if has_more else None, has_more)
    return shown(source)._replace(content=part), text_range


def source_named(view: View, id: SourceId) -> Source | None:
    name = str(id)
    return view.get(Source, name) or view.first(Source, content_hash=name.removeprefix("sha256:"))


def find_source(view: View, id: SourceId) -> Source:
    source = source_named(view, id)
    if source is None:
        raise NotFoundError(
            "source_not_found",
            f"there is no source {id}",
            hint="See `kenning source list`. Knowledge without a source takes --provenance.",
        )
    return source


def find_by_handle(view: View, scope: str, handle: SourceHandle) -> Source:
    """Find the source that a handle names, in the store of this scope."""
    if handle.scope != scope:
        raise NotFoundError(
            "source_not_found",
            f"that handle names something in the {handle.scope} store, and this is the {scope} one",
            hint=f"Use --scope {handle.scope}.",
        )
    source = view.get(Source, handle.source_id)
    if source is None:
        raise NotFoundError(
            "source_not_found",
            f"there is no source {handle.source_id}",
            hint="Give a handle as it stands at the start of one of recall's labels.",
        )
    _check_kept(view, source)
    return source


def _check_kept(view: View, source: Source) -> None:
    from kenning.commit.validators import check_kept  # which a hook doesn't need

    check_kept(view, source)


def current_series(view: View, source: Source) -> tuple[str, list[Source]]:
    """Give a source's path, and what that holds now: its latest snapshot, or a conversation."""
    path = next(iter(sources.paths_holding(view, source.id)), source.origin)
    if view.recallable_version("source", str(source.id)) is None:
        return path, sources.current_at(view, path)
    held = sources.current_at(view, path)
    return path, held if source in held else [source]


def sources_cited_as(view: View, scope: str, name: SourceId) -> list[Source]:
    """Find sources by id, by `PATH`, or by the handle or `PATH:LINES` in a recalled item's label.

    A conversation is a series of sources, so there the lines say which are meant.
    """
    if source := source_named(view, name):
        return [source]
    if handle := parse_source_handle(str(name)):
        return [find_by_handle(view, scope, handle)]
    held = sources.current_at(view, str(name))
    if not held and (place := re.fullmatch(r"(.+):(\d{1,9})(?:-(\d{1,9}))?", str(name))):
        lines = range(int(place[2]), int(place[3] or place[2]) + 1)
        held = [
            source
            for source in sources.current_at(view, place[1])
            if source.format != "conversation"
            or any(turn.line in lines for turn in read_turns(view.content(source.content_hash)))
        ]
    return held or [find_source(view, name)]
