"""Convert documents to the form that is shared, and detect changes since the last exchange."""

from kenning.markdown.keys import portable
from kenning.markdown.links import fold_key
from kenning.mirrors.branch.branch_files import (
    Content,
    Quote,
    SharedFact,
    SharedPage,
    SharedSource,
    split_name,
)
from kenning.model.citation import UNPLACED, is_relative
from kenning.model.conversation import Turn, read_turns, write_turns
from kenning.model.entities import OWN_WIKI, Citation, Document, Entity, Fact, Page, Share, Source
from kenning.review import policy
from kenning.store.redactions import shown_content
from kenning.store.shares import exchanged_version
from kenning.store.view import View
from kenning.text.private import without_private
from kenning.text.secrets import all_secrets, mask, mask_live_secrets


def why_not_shared(view: View, key: str) -> str | None:
    """Why a page with this key neither leaves nor enters this store."""
    if view.tree != OWN_WIKI:
        return "this store's pages are an adopted folder, which the memory branch leaves alone"
    if fold_key(key) == fold_key(policy.KEY):
        return "the policy page instructs agents, so each store keeps its own"
    return None


def document_of(view: View, share: Share) -> Document | None:
    """The local document of a share. A page is matched by its key, whatever its id is here."""
    kind, name = split_name(share.id)
    if kind == "page":
        return view.first(Page, key=name)
    if kind == "fact":
        return view.get(Fact, name)
    return view.get(Source, share.target.partition(":")[2])


def has_changed(view: View, share: Share) -> bool:
    if not share.as_of:
        return True
    before, now = exchanged_version(view.database, share)[1], document_of(view, share)
    if split_name(share.id)[0] == "page":
        return _text_at(share, before) != _text_at(share, now)
    if before == now or isinstance(before, Source):
        return False
    return content_of(view, share, before) != content_of(view, share, now)


def _text_at(share: Share, page: Entity | None) -> str | None:
    is_there = isinstance(page, Page) and page.key == split_name(share.id)[1]
    return page.content_hash if isinstance(page, Page) and is_there else None


def content_of(view: View, share: Share, document: Entity | None) -> Content | None:
    if isinstance(document, Page):
        return SharedPage(view.content(document.content_hash))
    if isinstance(document, Source):
        return _shared_source(view, document)
    if not isinstance(document, Fact) or document.status == "forgotten":
        return None
    is_replaced = document.status == "superseded"
    quotes = (
        quote_of(view, citation) for citation in document.citations if share.lets_out(citation)
    )
    return SharedFact(
        kind=document.kind,
        provenance=document.provenance,
        actor=document.author,
        created_at=document.created_at,
        said_by=document.shared_by,
        subject=document.subject,
        valid_from=document.valid_from,
        valid_to=document.valid_to or document.updated_at if is_replaced else None,
        replaced_by=document.replaced_by if is_replaced else None,
        expires_at=document.expires_at,
        model=document.model,
        quotes=tuple(quotes),
        body=f"{without_private(document.statement)}\n".encode(),
    )


def quote_of(view: View, citation: Citation) -> Quote:
    """A citation as it is shared. Even weak secrets are masked: teammates may not have the file."""
    source, quote = view.get(Source, citation.source_id), citation.quote or ""
    return Quote(
        _public(citation.path),
        citation.lines,
        mask(quote, all_secrets(quote), keeps_lines=True),
        f"sha256:{source.content_hash}" if source and not source.shared_by else None,
        citation.turn_id or (None if is_relative(citation.path) else UNPLACED),
        citation.role,
    )


def _shared_source(view: View, source: Source) -> SharedSource:
    """A source as it is shared: without what was forgotten, or its turns' folders and files."""
    content = shown_content(view, source)
    if source.format == "conversation":
        content = write_turns(Turn(*turn[:6]) for turn in read_turns(content))
    path = _public(source.origin)
    title = path if source.title == source.origin else mask_live_secrets(source.title)
    return SharedSource(path, title, source.format, content)


def _public(path: str) -> str:
    """A path that is safe to share: only the file's name, if it is outside the project."""
    return path if is_relative(path) else portable(path.rpartition("/")[2])
