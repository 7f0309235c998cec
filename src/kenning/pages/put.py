"""`page put`: write a whole page."""

from collections.abc import Sequence
from typing import Annotated, get_args

from kenning.commit.change import change
from kenning.commit.validators import Validator
from kenning.markdown.frontmatter import Setting, read_front_matter, set_fields
from kenning.markdown.parsed_page import HASH_PREFIX, parse_page
from kenning.model.entities import OWN_WIKI, Declared, Page
from kenning.model.errors import InvalidError
from kenning.model.identity import new_id, now, sha256
from kenning.model.limits import check_not_blank
from kenning.model.records import NamedTuple
from kenning.operation import CliOption, operation
from kenning.pages.lost_updates import check_version, guard_unseen_changes
from kenning.pages.page_lookup import FullPage, full_page, page_named
from kenning.pages.write_warnings import advising
from kenning.sources.source_lookup import SourceId, sources_cited_as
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


class PageHeader(NamedTuple):
    """What a caller says about a page. None leaves the matter to the page's own text."""

    title: str | None = None
    kind: str | None = None
    summary: str | None = None
    source_hashes: Sequence[str] = ()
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
    body: Annotated[str, CliOption("--file", from_file=True)],
    title: str | None = None,
    kind: str | None = None,
    summary: str | None = None,
    sources: Annotated[Sequence[SourceId], CliOption("--source", "ID")] = (),
    provenance: Sequence[Declared] = (),
    if_version: Annotated[str | None, CliOption(metavar="VERSION")] = None,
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
        sources: A source that it rests on, by number, by hash, or by the path that recall gave.
        provenance: Where knowledge without a source comes from.
        if_version: Write only if the page still has this version, from `page show` or `retrieve`.
        acknowledge_sensitive_source: Write although the text looks as if it holds a secret.
    """
    view = workspace.view
    for name, text in (("the body", body), ("title", title), ("kind", kind)):
        if text is not None:
            check_not_blank(name, text)
    old = page_named(view, slug)
    check_version(slug, old, if_version)
    hashes = [each.content_hash for name in sources for each in sources_cited_as(view, name)]
    heading = PageHeader(
        title, kind, summary, hashes, [each for each in get_args(Declared) if each in provenance]
    )
    content, kind = _compose(view, old, body, heading)
    time = now()
    key = _key(view, slug, old, kind)
    page = (old or Page(new_id("page"), key, "", time, time, view.tree or OWN_WIKI))._replace(
        key=key, content_hash=sha256(content)
    )
    cited = pages.cited_sources(view, old.id) if old else []
    if page != old:
        if old and if_version is None:
            guard_unseen_changes(workspace, old, content)
        changes = [change(old, page._replace(updated_at=time), content)]
        waived: list[Validator] = ["secrets"] if acknowledge_sensitive_source else []
        with advising(workspace, changes):
            workspace.commit(
                "page_put", slug, changes, detail={"created": old is None}, waived=waived
            )
    if old is None and not _is_linkable(slug):
        workspace.warnings.append(
            f"the link [[{slug}]] won't lead to this page, so a name of letters, digits and hyphens"
            " would serve better"
        )
    written = full_page(view, page.id)._replace(body=None)
    if cited and not written.source_ids and not provenance:
        numbers = ", ".join(str(each.id) for each in cited)
        workspace.warnings.append(
            f"the page now cites nothing. To keep its sources, put it again with them: {numbers}"
        )
    return PagePutResult(written, old is None, graph_state(workspace), workspace.caller.changeset)


def _is_linkable(slug: str) -> bool:
    return [link.target for link in parse_page(f"[[{slug}]]").links] == [slug]


def _compose(view: View, old: Page | None, body: str, heading: PageHeader) -> tuple[bytes, str]:
    """The page's file, and its kind."""
    file = decode(view.content(old.content_hash)) if old else Decoded("", "utf-8")
    body = with_secrets_restored(body, file.text)
    name = f"{old.key}.md" if old else "the page"
    kept = read_front_matter(body if read_front_matter(body).fields else file.text)
    if view.tree == OWN_WIKI and not (heading.kind or kept.text("kind")):
        heading = heading._replace(kind=_DEFAULT_KIND)
    if read_front_matter(body).fields:
        text = with_heading(body, heading, name)
    else:
        front = file.text[: read_front_matter(file.text).body_start]
        front = with_heading(_without_evidence(front, heading, name), heading, name)
        text = front + ("\n" if front and not front.endswith("\n") else "") + body
    return file.encode(text), read_front_matter(text).text("kind") or _DEFAULT_KIND


def with_heading(text: str, heading: PageHeader, name: str) -> str:
    """Splice in what `heading` says, and leave the other fields."""
    settings: dict[str, Setting] = {}
    if heading.title is not None:
        settings["title"] = heading.title
    if heading.kind is not None:
        settings["kind"] = heading.kind
    if heading.summary is not None:
        settings["summary"] = heading.summary or None
    if heading.provenance:
        settings["provenance"] = heading.provenance
    if heading.source_hashes:
        cited = [HASH_PREFIX + each for each in sorted(set(heading.source_hashes))]
        settings["sources"] = [*_peoples_sources(text), *cited]
    return set_fields(text, settings, name)


def _without_evidence(text: str, heading: PageHeader, name: str) -> str:
    """Citations and provenance were claims about the old body, so they don't outlive it."""
    settings: dict[str, Setting] = {} if heading.provenance else {"provenance": None}
    kept = _peoples_sources(text)
    if not heading.source_hashes and kept != read_front_matter(text).texts("sources"):
        settings["sources"] = kept or None
    return set_fields(text, settings, name)


def _peoples_sources(text: str) -> list[str]:
    """People may list sources of their own under the name that kenning's citations have."""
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
