"""`find` and `count`: list or count the pages that match a filter or a search."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple, Unpack

from kenning.operation import CliOption, TokenLimit, operation
from kenning.pages.page_set import PageSet, reading
from kenning.pages.query.budget import Budget, pack, truncation_warning
from kenning.pages.query.filters import Filter, Sort, all_of, compile_filter, in_order, read_sorts
from kenning.pages.query.output_formats import Format, FormatName, rendered
from kenning.pages.query.predicates import predicate
from kenning.pages.query.projection import (
    Document,
    Projection,
    blocks_field,
    matches_field,
    projection,
    read_fields,
)
from kenning.pages.query.selection import Selection, filter_of, is_given, not_negative, ranked
from kenning.pages.query.syntax import QueryNode, Yaml, read_mapping
from kenning.workspace.workspace import Workspace

Fields = Annotated[Yaml | None, CliOption(metavar="FIELDS")]
Query = Annotated[str | None, CliOption(metavar="QUERY")]
Limit = Annotated[int, CliOption(also=("-l",))]


class DocumentSearch(NamedTuple):
    """A filter, search terms and sort order, which together give a list of keys."""

    #: None is every document.
    filter: Filter | None
    lexical: str | None = None
    fuzzy: str | None = None
    sorts: list[Sort] | None = None

    @property
    def is_ranked(self) -> bool:
        return self.lexical is not None or self.fuzzy is not None

    def keys(self, pages: PageSet) -> list[str]:
        if self.is_ranked:
            keys = ranked(pages, self.lexical, self.fuzzy)
            kept = self.filter(pages, set(keys)) if self.filter else None
            keys = keys if kept is None else [key for key in keys if key in kept]
        else:
            keys = sorted(self.filter(pages) if self.filter else pages.keys)
        return in_order(pages, keys, self.sorts) if self.sorts else keys


class FindResult(NamedTuple):
    documents: list[Document]
    #: Each document's key, whether or not it was projected.
    keys: list[str]
    #: The selector behind each projected field.
    sources: dict[str, str]
    #: How many matches the limits left out.
    omitted: int


class CountResult(NamedTuple):
    matched: int


def found_text(found: FindResult, *, format: Format = "markdown") -> str:
    return rendered(found.keys, found.documents, found.sources, format)


@operation(
    "find", "batched", text=found_text, bare_output=True, adopts=True, effect="reads", served="read"
)
def find(
    workspace: Workspace,
    query: str | None = None,
    *,
    lexical: Query = None,
    fuzzy: Query = None,
    sort: Annotated[Sequence[str], CliOption(metavar="FIELD:1|-1")] = (),
    limit: Limit = 0,
    project: Fields = None,
    add_fields: Fields = None,
    blocks: Annotated[Yaml | None, CliOption(metavar="PREDICATE")] = None,
    matches: Annotated[str | None, CliOption(metavar="REGEX")] = None,
    max_tokens: TokenLimit = 0,
    max_document_tokens: int = 0,
    format: Format = "markdown",
    **selection: Unpack[Selection],
) -> FindResult:
    """List documents by their fields, links, words or blocks.

    The best matches come first or, without a search, the documents with the most links to them.

    Args:
        query: The same as --fuzzy.
        lexical: Words in the title or the body.
        fuzzy: Letters of the title or the key, in order.
        sort: Order by a field. Add :binary to compare text by code point.
        limit: At most this many. 0 has no limit.
        project: Give only these fields: status,$key,body=$content, or a YAML mapping.
        add_fields: Give these besides the usual ones.
        blocks: Add the blocks that match this predicate.
        matches: Keep documents with a line that matches, and add those lines.
        max_tokens: The most that the whole output may take.
        max_document_tokens: The most that one document's content may take.
        format: The form of the output.
    """
    shape = projection(read_fields(project, "--project"), read_fields(add_fields, "--add-fields"))
    filters = [filter_of(selection)] if is_given(selection) else []
    if blocks is not None:
        shape = shape.adding({"blocks": blocks_field(predicate(read_mapping(blocks, "--blocks")))})
    if matches is not None:
        shape = shape.adding({"matches": matches_field(QueryNode(matches, "--matches"))})
        filters.append(compile_filter(QueryNode({"$content": {"$matches": matches}}, "--matches")))
    search = DocumentSearch(
        all_of(filters) if filters else None,
        lexical,
        query if fuzzy is None else fuzzy,
        read_sorts(sort),
    )
    budget = read_budget(max_tokens, max_document_tokens)
    return run_find(workspace, search, not_negative("--limit", limit), shape, format, budget)


def read_budget(max_tokens: int, max_document_tokens: int) -> Budget:
    return Budget(
        not_negative("--max-tokens", max_tokens),
        not_negative("--max-document-tokens", max_document_tokens),
    )


def run_find(
    workspace: Workspace,
    search: DocumentSearch,
    limit: int,
    shape: Projection,
    format: FormatName,
    budget: Budget,
) -> FindResult:
    if format == "keys" and "$content" not in shape.sources.values():
        shape = Projection({})

    def work(pages: PageSet) -> FindResult:
        keys = search.keys(pages)
        if not search.is_ranked and not search.sorts:
            inbound = pages.inbound_counts(keys)
            keys.sort(key=inbound.__getitem__, reverse=True)
        # A document costs at least a token.
        wanted = keys[: limit or None][: budget.total or None]
        if shape.fields:
            shape.load(pages, wanted)
        packed = pack(
            ((key, shape.of(pages, key)) for key in wanted), shape.sources, format, budget
        )
        workspace.warnings += truncation_warning(packed, len(keys[: limit or None]))
        documents = packed.documents
        return FindResult(
            list(documents.values()), list(documents), shape.sources, len(keys) - len(documents)
        )

    return reading(workspace, work, searches=search.lexical is not None)


def _counted_text(counted: CountResult) -> str:
    return str(counted.matched)


@operation("count", "read", text=_counted_text, bare_output=True, adopts=True, served="read")
def count(workspace: Workspace, *, limit: Limit = 0, **selection: Unpack[Selection]) -> CountResult:
    """Count the documents that match.

    Args:
        limit: Stop at this many. 0 has no limit.
    """
    matched = len(filter_of(selection)(PageSet(workspace)))
    return CountResult(min(matched, not_negative("--limit", limit) or matched))
