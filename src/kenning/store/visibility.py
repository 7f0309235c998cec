"""The one visibility rule.

Queries are written against the views named here, which are put in front of each query as common
table expressions. So a draft is read by the same SQL as live data, and what may be recalled is
decided in one place, before any limit.
"""

import re
from functools import lru_cache

from kenning.model.entities import KINDS
from kenning.model.log import LIVE

#: The tables of rows that are derived from an entity, by the entity's kind.
DETAILS = {
    "fact": ("fact_wording", "fact_source"),
    "relation": ("relation_source",),
    "role": ("role_grant",),
}

_OWNERS = {kind: kind for kind in KINDS} | {
    detail: kind for kind, details in DETAILS.items() for detail in details
}

#: A view may use those above it.
_RULES = {
    # A checkout sees its own latest revision of a path or, if it has none, anyone's. Drafts in
    # two checkouts may have taken the same number.
    "current_revisions": """
        SELECT * FROM revisions r WHERE r.is_gone = 0 AND NOT EXISTS (
            SELECT 1 FROM revisions later WHERE later.path = r.path AND later.base >= r.number
                AND (later.base > r.number OR later.checkout > r.checkout)
                AND (later.checkout = r.checkout OR r.checkout <> {checkout})
        ) AND (r.checkout = {checkout} OR NOT EXISTS (
            SELECT 1 FROM revisions own WHERE own.path = r.path AND own.checkout = {checkout}
        ))
    """,
    # A source that no path has held has no lineage, so nothing can supersede it.
    "current_sources": """
        SELECT * FROM sources s
        WHERE (EXISTS (SELECT 1 FROM current_revisions r WHERE r.source_id = s.id)
            OR (
                s.is_retired = 0 AND NOT EXISTS (SELECT 1 FROM revisions r WHERE r.source_id = s.id)
            )
        ) AND NOT EXISTS (SELECT 1 FROM collected c WHERE c.hash = s.content_hash)
    """,
    # A fact that has been replaced, or has expired, still shows at a moment before that. Without a
    # moment, as for the index, it is whatever might show at some time.
    #
    # What the log records has happened, whatever the clock said then. So timestamps count only up
    # to :recorded, which for the present is endless, and only a fact that was dated ahead on
    # purpose waits for its moment, and keeps the one that it replaces in force. So does one from a
    # branch that hasn't been merged: the caller lists what those replace as :held_over.
    "current_facts": """
        SELECT * FROM facts f WHERE status <> 'forgotten' AND (:moment IS NULL OR (
            coalesce(valid_from, created_at)
                <= CASE WHEN valid_from > created_at THEN :moment ELSE :recorded END
            AND coalesce(expires_at, '9') > :moment
            AND (f.entity IN :held_over
                OR status <> 'superseded' OR (valid_to > :moment AND coalesce((
                SELECT CASE
                    WHEN successor.valid_to <= :moment THEN 0
                    WHEN successor.valid_from > successor.created_at
                        AND successor.valid_from > :moment THEN 1
                END FROM facts successor WHERE successor.entity = f.replaced_by
            ), CASE WHEN valid_to > :recorded THEN 1 END) = 1))
        ))
    """,
    "documents": """
        SELECT version, 'source' AS kind, entity FROM current_sources
        UNION ALL SELECT version, 'page' AS kind, entity FROM pages
        UNION ALL SELECT version, 'fact' AS kind, entity FROM current_facts
    """,
}

_GRANTED = "EXISTS (SELECT 1 FROM role_grant_rows g WHERE g.entity = {{role}} AND ({}))"
_UNDER = "(g.under IN ('', {0}) OR substr({0}, 1, length(g.under) + 1) = g.under || '/')"
#: A conversation that was stored since the window opened may repeat what any of its roles wrote.
_IS_OLDER = """
    (SELECT min(id) FROM versions WHERE kind = '{kind}' AND entity = own.entity)
    < (SELECT min(id) FROM versions WHERE kind = 'context_window' AND entity = {{window}})
"""
#: What a window's role sees of each kind of document.
_ROLE_RULES = {
    "sources": _GRANTED.format(f"""
        (g.kind = 'conversation' AND own.format = 'conversation'
            AND {_IS_OLDER.format(kind="source")})
        OR (g.kind = 'source' AND own.format <> 'conversation' AND (
            {_UNDER.format("own.origin")} OR EXISTS (
                SELECT 1 FROM revision_rows held
                WHERE held.source_id = own.id AND {_UNDER.format("held.path")}
            )
        ))
    """),
    "pages": _GRANTED.format(f"g.kind = 'page' AND {_UNDER.format('own.key')}"),
    "facts": _GRANTED.format(f"""
        g.kind = 'fact' AND g.under IN ('', own.kind)
        AND ({_IS_OLDER.format(kind="fact")} OR NOT EXISTS (
            SELECT 1 FROM fact_source_rows link JOIN source_rows cited ON cited.id = link.source_id
            WHERE link.entity = own.entity AND cited.format = 'conversation'
        ))
    """),
}

#: For ORDER BY: when the entity `e` of this kind was first stored, by the log and not the clock.
FIRST_STORED = "(SELECT min(v.id) FROM versions v WHERE v.kind = '{}' AND v.entity = e.entity)"

_NAME = re.compile(r"(?:FROM|JOIN) (\w+)")


@lru_cache(maxsize=512)
def with_views(
    sql: str, layer: int, checkout: int | None, tree: int | None, role: str | None
) -> str:
    """Prefix `sql` with the views that it uses. A None argument means no restriction."""
    used = set(_NAME.findall(sql))
    definitions = {}
    for name, rule in reversed(_RULES.items()):
        if name in used:
            definitions[name] = rule.format(checkout="r.checkout" if checkout is None else checkout)
            used.update(_NAME.findall(rule))
    for table, kind in _OWNERS.items():
        if table + "s" in used:
            definitions[table + "s"] = _layered(table, kind, layer)
    if "pages" in definitions and tree is not None:
        definitions["pages"] += f" AND tree = {tree:d}"
    if role is not None:
        ids = {"role": _quoted(role), "window": _quoted(role.partition("/")[0])}
        for name in definitions.keys() & _ROLE_RULES.keys():
            definitions[name] += f" AND {_ROLE_RULES[name].format(**ids)}"
    views = [f"{name} AS NOT MATERIALIZED ({rule})" for name, rule in reversed(definitions.items())]
    return f"WITH {', '.join(views)} {sql}" if views else sql


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _layered(table: str, kind: str, layer: int) -> str:
    """Define a table's view: a draft's own rows, and the live rows that it hasn't touched."""
    if layer == LIVE:
        return f"SELECT * FROM {table}_rows own WHERE layer = {LIVE}"
    return f"""
        SELECT * FROM {table}_rows own WHERE (layer = {layer:d} OR (layer = {LIVE} AND NOT EXISTS (
            SELECT 1 FROM versions v
            WHERE v.kind = '{kind}' AND v.entity = own.entity AND v.layer = {layer:d}
        )))
    """
