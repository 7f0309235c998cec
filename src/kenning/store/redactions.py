"""The visibility rule within a document: its text without secrets or forgotten passages."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from kenning.model.conversation import Turn, read_turns, write_turns
from kenning.model.entities import Document, Page, Redaction, Source
from kenning.store.erasures import erased_after
from kenning.store.view import View
from kenning.text.encoding import decode
from kenning.text.secrets import mask_said

if TYPE_CHECKING:
    from typing import TypeGuard

    from kenning.store.redactor import Redactor


def shown_content(view: View, document: Source | Page) -> bytes:
    """Return a document's content with forgotten passages removed and secrets masked.

    Every reader starts from this; only checks on the bytes use `View.content`. Secrets are masked
    again here, because the text may be older than the rules that find them.
    """
    from kenning.text.secrets import files, mask_live_secrets

    content = remembered_content(view, document)
    if isinstance(document, Page):
        file = decode(content)
        text = mask_live_secrets(file.text)
        return content if text == file.text else file.encode(text)
    if document.format == "conversation":
        return files.mask_conversation(content)
    return files.mask_file(content, document.origin)


def remembered_content(view: View, document: Source | Page) -> bytes:
    """Return content without forgotten passages, unmasked: the caller masks what it shows."""
    content = view.content(document.content_hash)
    if _is_conversation(document) and (redactions := view.find(Redaction)):
        return _redacted(view, document, content, redactor_of(tuple(redactions)))
    return content


def _is_conversation(document: Document) -> "TypeGuard[Source]":
    return isinstance(document, Source) and document.format == "conversation"


def redacted_among(
    view: View, found: Iterable[Document], redactions: Sequence[Redaction]
) -> list[Source]:
    """Select the conversations in which these redactions hide anything."""
    if not redactions:
        return []
    redactor = redactor_of(tuple(redactions))
    stored = (
        (source, view.content(source.content_hash)) for source in found if _is_conversation(source)
    )
    return [
        source
        for source, content in stored
        if _redacted(view, source, content, redactor) != content
    ]


def recallable_hits(
    view: View, versions: Sequence[int], followed: int
) -> dict[int, tuple[str, str]]:
    """Like `View.recallable`, for hits from an index that is current only up to `followed`.

    A source that has had anything hidden since is left out whole, until the index catches up. After
    an erasure, everything is.
    """
    if erased_after(view.database, followed):
        return {}
    owners = view.recallable(versions)
    sql = "FROM veils e JOIN versions v ON v.id = e.version WHERE v.operation > ?"
    if unseen := view.select(Redaction, sql, followed):
        documents = (view.document(*owner) for owner in owners.values())
        stale = {("source", str(source.id)) for source in redacted_among(view, documents, unseen)}
        return {version: owner for version, owner in owners.items() if owner not in stale}
    return owners


@lru_cache(maxsize=4)
def redactor_of(redactions: tuple[Redaction, ...]) -> "Redactor":
    from kenning.store.redactor import Redactor

    return Redactor(redactions)


def last_asked(view: View, source: Source) -> Turn | None:
    """Find the user's last turn before this part of a conversation, which it may answer."""
    if source.thread is None:
        return None
    sql = "FROM sources e WHERE (e.thread = ? OR e.id = ?) AND e.id < ? ORDER BY e.id DESC LIMIT 3"
    for earlier in view.select(Source, sql, source.thread, source.thread, source.id):
        turns = read_turns(view.content(earlier.content_hash))
        if asked := [turn for turn in turns if turn.role == "user"]:
            return asked[-1]
    return None


def _redacted(view: View, source: Source, content: bytes, redactor: "Redactor") -> bytes:
    asked = last_asked(view, source)
    if not redactor.may_hide(decode(content).text + (asked.text if asked else "")):
        return content
    turns = list(read_turns(content))
    if source.shared_by:
        shown = redactor.over_teammates_turns(turns)
    else:
        shown = redactor.over_turns(turns, asked)
    return content if shown == turns else write_turns(shown)


def still_shows(view: View, kind: str, entity: str, excerpt: str) -> bool:
    """Whether words that were once recalled from a document could be recalled from it today."""
    if view.recallable_version(kind, entity) is None:
        return False
    source = view.document(kind, entity)
    if not isinstance(source, Source) or not redacted_among(view, [source], view.find(Redaction)):
        return True
    return has_excerpt(source, shown_content(view, source), excerpt)


def has_excerpt(source: Source, content: bytes, excerpt: str) -> bool:
    if source.format == "conversation":
        return any(excerpt in turn.text for turn in read_turns(content))
    return " ".join(excerpt.split()) in " ".join(decode(content).text.split())


def turns_of(view: View, source: Source) -> list[Turn]:
    """Return a source's turns as they may be shown. A withdrawn turn stays, without text."""
    return list(map(masked_turn, unmasked_turns_of(view, source)))


def unmasked_turns_of(view: View, source: Source) -> list[Turn]:
    """Return turns unmasked, which saves a hook time. Call `masked_turn` on those shown."""
    return list(read_turns(remembered_content(view, source)))


def masked_turn(turn: Turn) -> Turn:
    text = mask_said(turn.text, turn.role)
    return turn if text == turn.text else turn._replace(text=text)
