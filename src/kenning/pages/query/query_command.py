"""`query`: run a whole operation that is written in the query language."""

from typing import Annotated, Literal

from kenning.operation import CliOption, TokenLimit, operation
from kenning.pages.page_set import PageSet, reading
from kenning.pages.query.budget import Budget
from kenning.pages.query.filters import compile_filter, sorts
from kenning.pages.query.find import CountResult, DocumentSearch, FindResult, found_text, run_find
from kenning.pages.query.projection import projection
from kenning.pages.query.selection import not_negative
from kenning.pages.query.syntax import QueryNode, Yaml, read_mapping
from kenning.pages.query.update_command import Guards, UpdateResult, run_update, updated_text
from kenning.pages.query.updates import compile_update, expectation
from kenning.pages.refactor.delete import deleted_text, run_delete
from kenning.pages.rewrites import RefactorResult
from kenning.workspace.workspace import Workspace

_CLAUSES = {
    "find": ("search", "project", "addFields"),
    "count": (),
    "update": ("update", "expect"),
    "delete": ("expect",),
}


def _text(result: FindResult | CountResult | UpdateResult | RefactorResult) -> str:
    if isinstance(result, FindResult):
        return found_text(result, format="json")
    if isinstance(result, CountResult):
        return str(result.matched)
    return updated_text(result) if isinstance(result, UpdateResult) else deleted_text(result)


@operation("query", "batched", text=_text, bare_output=True, adopts=True, served="write")
def query(
    workspace: Workspace,
    operation: Literal["find", "count", "update", "delete"],
    document: Annotated[Yaml, CliOption(metavar="YAML", once=True, takes_dash=True)],
    *,
    max_tokens: TokenLimit = 0,
    dry_run: bool = False,
) -> FindResult | CountResult | UpdateResult | RefactorResult:
    """Run an operation that is written as one YAML document. A write needs its expect guards.

    Args:
        operation: What to do.
        document: A mapping with filter, sort and limit. find adds search and project or
            addFields; update adds update and expect; delete adds expect.
        max_tokens: The most that the output of find may take.
        dry_run: Check and warn, but write nothing. It needs no guards.
    """
    root = read_mapping(document, operation)
    clauses = root.entries(["filter", "sort", "limit", *_CLAUSES[operation]])
    search = _search(clauses)
    limit = clauses["limit"].whole_number() if "limit" in clauses else 0
    if operation == "find":
        shape = projection(clauses.get("project"), clauses.get("addFields"))
        budget = Budget(not_negative("--max-tokens", max_tokens))
        return run_find(workspace, search, limit, shape, "json", budget)
    if operation == "count":
        return CountResult(len(reading(workspace, search.keys, searches=False)[: limit or None]))
    if "filter" not in clauses:
        raise root.error("it needs filter; {} is every document")
    if operation == "update" and "update" not in clauses:
        raise root.error("it needs update")
    guards = Guards(expectation(clauses.get("expect")), None, is_strict=not dry_run)
    with workspace.writing():
        pages = PageSet(workspace)
        keys = search.keys(pages)[: limit or None]
        if operation == "delete":
            return run_delete(pages, keys, guards, dry_run=dry_run)
        return run_update(pages, keys, compile_update(clauses["update"]), guards, dry_run=dry_run)


def _search(clauses: dict[str, QueryNode]) -> DocumentSearch:
    words = {}
    if node := clauses.get("search"):
        words = {name: text.text() for name, text in node.entries(["lexical", "fuzzy"]).items()}
        if not words:
            raise node.expected("lexical, fuzzy or both")
    filter = compile_filter(clauses["filter"]) if "filter" in clauses else None
    order = sorts(clauses["sort"]) if "sort" in clauses else None
    return DocumentSearch(filter, words.get("lexical"), words.get("fuzzy"), order)
