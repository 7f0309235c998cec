"""Queries on pages."""

from collections.abc import Collection, Iterator, Sequence

from kenning.markdown.links import fold_key
from kenning.model.entities import Page, Provenance, Source
from kenning.model.records import NamedTuple
from kenning.store.database import Database, Row
from kenning.store.view import View
from kenning.text.encoding import decode


class PageInfo(NamedTuple):
    """A page with the metadata parsed from its text."""

    page: Page
    #: The key's last segment where that is unique, and otherwise the key.
    slug: str
    title: str
    kind: str | None
    summary: str
    provenance: tuple[Provenance, ...]
    body_start: int
    #: The line on which its front matter fails to parse, and why.
    problem: tuple[int, str] | None
    #: None if `title` is only the page's name.
    own_title: str | None
    #: Its front matter as JSON.
    fields: str


#: Raise it when a text's links or fields come to be read differently, so each is parsed again.
PARSER_EDITION = 2

_BATCH = 500
_PAGE = "p.id, p.key, p.content_hash, p.created_at, p.updated_at, p.tree"
_DESCRIBED = f"""
    SELECT {_PAGE},
        EXISTS (SELECT 1 FROM pages other WHERE other.name = p.name AND other.key <> p.key),
        f.title, f.kind, f.summary, f.provenance, f.body_start, f.problem_line, f.problem, f.fields,
        EXISTS (SELECT 1 FROM text_citations c WHERE c.content_hash = p.content_hash)
    FROM pages p JOIN text_facets f ON f.content_hash = p.content_hash
"""
_CITATIONS = "pages p JOIN text_citations c ON c.content_hash = p.content_hash"


def _described(row: Row) -> PageInfo:
    page = Page._make(row[:6])
    has_namesake, *facets, is_cited = row[6:]
    title, kind, summary, declared, body_start, line, problem, fields = facets
    return PageInfo(
        page,
        page.key if has_namesake else page.name,
        title or page.name,
        kind,
        summary,
        ("source-grounded", *declared.split()) if is_cited else tuple(declared.split()),
        body_start,
        (line, problem) if problem else None,
        title,
        fields,
    )


def describe(view: View, page_id: str) -> PageInfo:
    return describe_many(view, [page_id])[page_id]


def describe_many(view: View, page_ids: Sequence[str]) -> dict[str, PageInfo]:
    rows = view.rows_among(f"{_DESCRIBED} WHERE p.entity IN ?", page_ids)
    return {row[0]: _described(row) for row in rows}


def describe_keys(view: View, keys: Collection[str]) -> dict[str, PageInfo]:
    rows = view.rows_among(f"{_DESCRIBED} WHERE p.key IN ?", list(keys))
    return {row[1]: _described(row) for row in rows}


def describe_all(view: View) -> list[PageInfo]:
    return [_described(row) for row in view.rows(_DESCRIBED)]


def in_slug_order(view: View, limit: int, offset: int = 0) -> list[PageInfo]:
    rows = view.rows(f"{_DESCRIBED} ORDER BY p.name, p.key LIMIT ? OFFSET ?", limit, offset)
    return [_described(row) for row in rows]


def most_useful(view: View, limit: int) -> list[PageInfo]:
    """List pages: autoloaded ones first, then by weight, inbound links and recency."""
    rows = view.rows(
        f"""{_DESCRIBED} ORDER BY
            EXISTS (
                SELECT 1 FROM taggings g JOIN tags t ON t.entity = g.tag
                WHERE g.target = 'page:' || p.id AND t.autoload = 1
            ) DESC,
            coalesce((
                SELECT value FROM weights WHERE target = 'page:' || p.id AND query = ''
                ORDER BY provenance DESC LIMIT 1
            ), 0) DESC,
            (
                SELECT count(DISTINCT origin.key)
                FROM text_links l JOIN pages origin ON origin.content_hash = l.content_hash
                WHERE l.name = p.name AND origin.key <> p.key
            ) DESC,
            p.version DESC
        LIMIT ?""",
        limit,
    )
    return [_described(row) for row in rows]


def all_keys(view: View) -> list[str]:
    return view.column("SELECT key FROM pages")


def by_field_descending(view: View, path: str) -> list[str]:
    """List the keys of the pages that have a field, in descending order of its text."""
    return view.column(
        "SELECT p.key FROM text_fields f JOIN pages p ON p.content_hash = f.content_hash"
        " WHERE f.path = ? AND f.is_element = 0 AND f.type <> 'null' ORDER BY f.text DESC, p.key",
        path,
    )


def at_keys(view: View, keys: Sequence[str]) -> list[Page]:
    """Fetch the pages at these keys, in the order given, skipping missing ones."""
    rows = view.rows_among(f"SELECT {_PAGE} FROM pages p WHERE p.key IN ?", keys)
    found = {row[1]: Page._make(row) for row in rows}
    return [found[key] for key in keys if key in found]


def keys_of_versions(view: View, versions: Sequence[int]) -> dict[int, str]:
    return dict(view.rows_among("SELECT version, key FROM pages WHERE version IN ?", versions))


def facets(view: View, keys: Collection[str]) -> list[Row]:
    """Each page's key, opening heading, title, front matter as JSON, and version."""
    return view.rows_among(
        "SELECT p.key, f.heading, f.title, f.fields, p.content_hash"
        " FROM pages p JOIN text_facets f ON f.content_hash = p.content_hash WHERE p.key IN ?",
        list(keys),
    )


def outdated_texts(database: Database) -> list[str]:
    sql = "SELECT content_hash FROM text_facets WHERE edition < ?"
    return [row[0] for row in database.rows(sql, PARSER_EDITION)]


def keys_holding_any(view: View, marks: Sequence[bytes]) -> list[str]:
    """Find the pages that contain any of these byte strings. This scans every page."""
    sql = "SELECT p.key FROM pages p JOIN blobs b ON b.hash = p.content_hash WHERE "
    return view.column(sql + " OR ".join("instr(b.content, ?) > 0" for _ in marks), *marks)


def contents(view: View, keys: Collection[str]) -> Iterator[tuple[str, bytes]]:
    sql = "SELECT p.key, b.content FROM pages p JOIN blobs b ON b.hash = p.content_hash"
    ordered = sorted(keys)
    for start in range(0, len(ordered), _BATCH):
        yield from view.rows(
            f"{sql} WHERE p.key IN ? ORDER BY p.key", ordered[start : start + _BATCH]
        )


def versions_of_kinds(view: View, kinds: Sequence[str]) -> list[int]:
    """List the versions of pages of these kinds, in any case. SQL's `lower` knows only ASCII."""
    wanted = {fold_key(kind.strip()) for kind in kinds}
    rows = view.rows(
        "SELECT p.version, f.kind FROM pages p"
        " JOIN text_facets f ON f.content_hash = p.content_hash WHERE f.kind IS NOT NULL"
    )
    return [version for version, kind in rows if fold_key(kind) in wanted]


def namesakes(view: View, name: str) -> list[Page]:
    """The pages whose key ends in this segment, in any letter case."""
    return view.select(Page, "FROM pages e WHERE e.name = ? ORDER BY e.key", fold_key(name))


def all_citations(view: View) -> list[tuple[str, int]]:
    """Each page's id with the id of each source that it cites."""
    sql = f"SELECT p.id, s.id FROM {_CITATIONS} JOIN sources s ON s.content_hash = c.source_hash"
    return [(page_id, source_id) for page_id, source_id in view.rows(sql)]


def cited_sources(view: View, page_id: str) -> list[Source]:
    sql = f"FROM {_CITATIONS} JOIN sources e ON e.content_hash = c.source_hash WHERE p.entity = ?"
    return view.select(Source, sql + " ORDER BY e.id", page_id)


def unknown_citations(view: View, page_id: str) -> list[str]:
    """The hashes that a page cites and no source has."""
    return view.column(
        f"SELECT c.source_hash FROM {_CITATIONS} WHERE p.entity = ? AND NOT EXISTS"
        " (SELECT 1 FROM sources s WHERE s.content_hash = c.source_hash)",
        page_id,
    )


def citing(view: View, content_hash: str) -> list[Page]:
    sql = f"SELECT {_PAGE} FROM {_CITATIONS} WHERE c.source_hash = ? ORDER BY p.key"
    return [Page._make(row) for row in view.rows(sql, content_hash)]


def body(view: View, described: PageInfo) -> str:
    return decode(view.content(described.page.content_hash)).text[described.body_start :]
