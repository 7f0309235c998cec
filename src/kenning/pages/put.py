"""`page put`: create or replace a whole page, with its citations and provenance."""

from collections.abc import Sequence
from typing import Annotated, get_args

from kenning.commit.change import change
from kenning.commit.validators import Validator
from kenning.markdown.frontmatter import Setting, read_front_matter, set_fields
from kenning.markdown.parsed_page import parse_page
from kenning.markdown.source_entries import HASH_PREFIX, SourceEntry, entry_texts
from kenning.model.entities import OWN_WIKI, Citation, Declared, Page
from kenning.model.errors import InvalidError
from kenning.model.limits import check_not_blank
from kenning.model.records import NamedTuple
from kenning.operation import CliOption, operation
from kenning.pages.lost_updates import check_version, guard_unseen_changes
from kenning.pages.page_citing import PageCiter, Sources, page_confirm, warn_of_dropped
from kenning.pages.page_lookup import FullPage, full_page, page_named
from kenning.pages.rewrites import IfVersion, page_with
from kenning.pages.write_warnings import warning_about
from kenning.store import pages
from kenning.store.view import View
from kenning.text.encoding import Decoded, decode
from kenning.text.secrets.unmasking import with_secrets_restored
from kenning.workspace.graph_engine import GraphState, graph_state
from kenning.workspace.workspace import Workspace

_FOLDERS = {
    "entity": "entities",
    "concept": "concepts",
    "source": "sources",
    "query": "queries",
    "comparison": "comparisons",
    "synthesis": "synthesis",
}
_DEFAULT_KIND = "concept"
KIND_FOLDERS = (*_FOLDERS.values(), "other")


class PagePutResult(NamedTuple):
    page: FullPage
    created: bool
    graph: GraphState
    #: The draft that it is staged in.
    changeset: str | None = None
    #: What it now cites, if it was confirmed.
    citations: list[Citation] | None = None


class PageHeader(NamedTuple):
    """The front matter that a caller gives. None keeps what the page's own text says."""

    title: str | None = None
    kind: str | None = None
    summary: str | None = None
    sources: Sequence[SourceEntry] = ()
    provenance: Sequence[str] = ()


def _written_text(written: PagePutResult) -> str:
    if written.changeset is not None:
        return f"Staged {written.page.key} in changeset {written.changeset}"
    return f"{'Created' if written.created else 'Wrote'} {written.page.key}"


@operation("page put", "write", text=_written_text, served="write")
def page_put(
    workspace: Workspace,
    slug: str,
    *,
    body: Annotated[str | None, CliOption("--file", from_file=True)] = None,
    title: str | None = None,
    kind: str | None = None,
    summary: str | None = None,
    sources: Sources = (),
    provenance: Sequence[Declared] = (),
    if_version: IfVersion = None,
    confirm: bool = False,
    acknowledge_sensitive_source: bool = False,
) -> PagePutResult:
    """Create a page, or replace its body, citations and provenance.

    Front matter in the file becomes the page's, and flags win over it. Otherwise the page keeps
    its title, kind, summary and other fields, unless they are given.

    Args:
        slug: The page's name.
        body: Its Markdown.
        title: Its title. By default, the heading that it opens with.
        kind: What it is, which decides its folder: concept (the default), entity, source, query,
            comparison, synthesis, or a word of your own.
        summary: One sentence for indexes.
        sources: What it rests on: PATH:FIRST-LAST, PATH::NAME, or a handle, number or hash.
        provenance: Where knowledge without a source comes from.
        if_version: Write only if the page still has this version, from `page show` or `retrieve`.
        confirm: Give no body: the page still holds, so cite its lines as they are today.
        acknowledge_sensitive_source: Write although the text looks as if it holds a secret.
    """
    view = workspace.view
    if confirm:
        if provenance or (body, title, kind, summary) != (None,) * 4:
            raise InvalidError(
                "invalid_input", "a page that is confirmed keeps its text and fields"
            )
        page_now = page_confirm.function(workspace, slug, sources=sources, if_version=if_version)
        state = graph_state(workspace)
        return PagePutResult(
            page_now.page, False, state, workspace.caller.changeset, page_now.citations
        )
    if body is None:
        raise InvalidError("invalid_input", "the page needs a body", hint="Give it with --file.")
    for name, text in (("the body", body), ("title", title), ("kind", kind)):
        if text is not None:
            check_not_blank(name, text)
    old = page_named(view, slug)
    check_version(slug, old, if_version)
    citing = PageCiter(workspace)
    declared = [name for name in get_args(Declared) if name in provenance]
    header = PageHeader(title, kind, summary, citing.entries(sources), declared)
    content, kind = _compose(view, old, body, header)
    page = page_with(view, old, _key(view, slug, old, kind), content)
    cited = citing.checked(old) if old else []
    snapshots = citing.citer.intake.changes
    if page != old:
        if old and if_version is None:
            guard_unseen_changes(workspace, old, content)
        changes = [change(old, page, content)]
        waived: list[Validator] = ["secrets"] if acknowledge_sensitive_source else []
        with warning_about(workspace, changes):
            workspace.commit(
                "page_put",
                slug,
                snapshots + changes,
                detail={"created": old is None},
                waived=waived,
            )
    if old is None and not _is_linkable(slug):
        workspace.warnings.append(
            f"the link [[{slug}]] won't lead to this page, so a name of letters, digits and hyphens"
            " would serve better"
        )
    written = full_page(view, page.id)._replace(body=None)
    if cited:
        warn_of_dropped(workspace, citing.checker, cited, citing.checked(page))
    return PagePutResult(written, old is None, graph_state(workspace), workspace.caller.changeset)


def _is_linkable(slug: str) -> bool:
    return [link.target for link in parse_page(f"[[{slug}]]").links] == [slug]


def _compose(view: View, old: Page | None, body: str, header: PageHeader) -> tuple[bytes, str]:
    """Build the page's file from the new body and the old front matter. Also return its kind."""
    file = decode(view.content(old.content_hash)) if old else Decoded("", "utf-8")
    body = with_secrets_restored(body, file.text)
    name = f"{old.key}.md" if old else "the page"
    kept = read_front_matter(body if read_front_matter(body).fields else file.text)
    if view.tree == OWN_WIKI and not (header.kind or kept.text("kind")):
        header = header._replace(kind=_DEFAULT_KIND)
    if read_front_matter(body).fields:
        text = with_header(body, header, name)
    else:
        front = file.text[: read_front_matter(file.text).body_start]
        front = with_header(_without_evidence(front, header, name), header, name)
        text = front + ("\n" if front and not front.endswith("\n") else "") + body
    return file.encode(text), read_front_matter(text).text("kind") or _DEFAULT_KIND


def with_header(text: str, header: PageHeader, name: str) -> str:
    """Set the given fields in a text's front matter, and keep the others."""
    settings: dict[str, Setting] = {}
    if header.title is not None:
        settings["title"] = header.title
    if header.kind is not None:
        settings["kind"] = header.kind
    if header.summary is not None:
        settings["summary"] = header.summary or None
    if header.provenance:
        settings["provenance"] = header.provenance
    if header.sources:
        settings["sources"] = [*_user_sources(text), *entry_texts(header.sources)]
    return set_fields(text, settings, name)


def _without_evidence(text: str, header: PageHeader, name: str) -> str:
    """Drop the citations and provenance, which were claims about the old body."""
    settings: dict[str, Setting] = {} if header.provenance else {"provenance": None}
    kept = _user_sources(text)
    if not header.sources and kept != read_front_matter(text).texts("sources"):
        settings["sources"] = kept or None
    return set_fields(text, settings, name)


def _user_sources(text: str) -> list[str]:
    """Return the entries of `sources` that people wrote, as opposed to kenning's hashes."""
    entries = read_front_matter(text).texts("sources")
    return [entry for entry in entries if not entry.startswith(HASH_PREFIX)]


def key_for(slug: str, kind: str | None) -> str:
    return f"{_FOLDERS.get((kind or '').lower(), 'other')}/{slug}"


def _key(view: View, slug: str, old: Page | None, kind: str) -> str:
    if view.tree != OWN_WIKI:
        return old.key if old else slug
    if old:
        # A page follows its kind to another folder, unless someone has filed it elsewhere.
        is_filed_by_kind = old.key == key_for(old.name, pages.describe(view, old.id).kind)
        return key_for(old.name, kind) if is_filed_by_kind else old.key
    if "/" in slug:
        raise InvalidError(
            "invalid_slug", f"{slug!r} holds a slash", hint="--kind decides a page's folder."
        )
    if twins := pages.namesakes(view, slug):
        raise InvalidError(
            "invalid_slug",
            f"{slug!r} and page {twins[0].name!r} would be one file on macOS and Windows",
            hint="Use that page's spelling, or another name.",
        )
    return key_for(slug, kind)
