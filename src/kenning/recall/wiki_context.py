"""`context`: what an agent should know of a wiki before it starts."""

import json
from bisect import bisect_right
from collections.abc import Sequence
from textwrap import indent
from typing import NamedTuple

from kenning.model.codec import plain
from kenning.model.entities import Page
from kenning.model.errors import InvalidError
from kenning.model.limits import check_paging
from kenning.model.log import Logged, logged
from kenning.operation import operation
from kenning.pages.page_lookup import PageSummary, brief
from kenning.store import log, pages
from kenning.store.guides import guide_text
from kenning.text.printable import one_line
from kenning.text.tokens import count_tokens
from kenning.workspace.workspace import Workspace

_MOST_OPERATIONS = 10


class StoreContext(NamedTuple):
    scope: str
    database: str
    purpose: str
    schema: str
    #: The most useful first.
    pages: Sequence[PageSummary]
    recent_operations: Sequence[Logged]
    #: How many of the store's pages aren't listed.
    omitted_pages: int


class ContextResult(NamedTuple):
    stores: list[StoreContext]
    budget: int


def _text(reply: ContextResult) -> str:
    return "\n\n".join(map(_store_text, reply.stores))


def _store_text(store: StoreContext) -> str:
    listed = [
        f"{page.slug}  {one_line(page.summary or page.title, 100)}".removesuffix(f"  {page.slug}")
        for page in store.pages
    ]
    if store.omitted_pages:
        listed.append(f"and {store.omitted_pages} more")
    recent = [f"{op.id}  {op.action} {one_line(op.target, 60)}" for op in store.recent_operations]
    sections = {
        "Purpose": store.purpose.strip(),
        "Schema": store.schema.strip(),
        "Pages": "\n".join(listed),
        "Latest operations": "\n".join(recent),
    }
    parts = [f"{name}\n{indent(text, '  ')}" for name, text in sections.items() if text]
    return "\n\n".join([f"The {store.scope} store", *parts])


@operation("context", "multi-store", text=_text, is_located=False, served="read")
def context(workspace: Workspace, *, limit: int = 50, budget: int = 10_000) -> ContextResult:
    """Give the wiki's purpose and schema, its most useful pages, and what happened last.

    Args:
        limit: The most pages from each store.
        budget: The most tokens that the JSON may take, or 0 for no bound.
    """
    check_paging(limit)
    wholes = [_whole(store, limit) for store in workspace.stores()]
    if not budget:
        return ContextResult(wholes, budget)
    fitted = [_cut(whole, [0, 0, 0, 0]) for whole in wholes]
    if (least := _tokens(ContextResult(fitted, budget))) > budget:
        raise InvalidError(
            "invalid_input", f"a budget of {budget} is too small: the least is about {least}"
        )
    for position, whole in enumerate(wholes):
        # Each store gets an equal share of what is left, and passes on what it doesn't use.
        share = (budget - _tokens(ContextResult(fitted, budget))) // (len(wholes) - position)
        fitted[position] = _fit(whole, _tokens(fitted[position]) + share - 1)
    return ContextResult(fitted, budget)


def _fit(whole: StoreContext, room: int) -> StoreContext:
    """Give each part in turn as much as fits. The guides may take a quarter each at first."""
    sizes = [0, 0, 0, 0]
    lengths = [len(part) for part in whole[2:6]]
    least = _tokens(_cut(whole, sizes))
    quarter = (room - least) // 4
    guides_first = [(0, least + quarter), (1, least + 2 * quarter)]
    for part, ceiling in [*guides_first, (2, room), (0, room), (1, room), (3, room)]:

        def tokens_with(size: int, part: int = part) -> int:
            return _tokens(_cut(whole, [*sizes[:part], size, *sizes[part + 1 :]]))

        options = range(sizes[part] + 1, lengths[part] + 1)
        sizes[part] += bisect_right(options, ceiling, key=tokens_with)
    return _cut(whole, sizes)


def _cut(whole: StoreContext, sizes: Sequence[int]) -> StoreContext:
    purpose, schema, listed, operations = sizes
    return whole._replace(
        purpose=whole.purpose[:purpose] + ("…" if purpose < len(whole.purpose) else ""),
        schema=whole.schema[:schema] + ("…" if schema < len(whole.schema) else ""),
        pages=whole.pages[:listed],
        recent_operations=whole.recent_operations[:operations],
        omitted_pages=whole.omitted_pages + len(whole.pages) - listed,
    )


def _tokens(value: ContextResult | StoreContext) -> int:
    """As the command line prints it, a store at the depth that it has in the reply."""
    data = plain(value) if isinstance(value, ContextResult) else [[plain(value)]]
    return count_tokens(json.dumps(data, indent=2, ensure_ascii=False) + "\n")


def _whole(store: Workspace, limit: int) -> StoreContext:
    view = store.view
    with store.database.reading():
        listed = [brief(page) for page in pages.most_useful(view, limit)]
        recent = log.recent(store.database, view.layer, min(limit, _MOST_OPERATIONS))
        return StoreContext(
            scope=store.location.scope,
            database=store.location.address,
            purpose=guide_text(view, "purpose"),
            schema=guide_text(view, "schema"),
            pages=listed,
            recent_operations=[logged(entry) for entry in recent],
            omitted_pages=view.count(Page) - len(listed),
        )
