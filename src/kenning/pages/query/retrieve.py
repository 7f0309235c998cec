"""`retrieve`: read pages together with their linked neighbours, within a token budget."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Annotated, Any, NamedTuple, Unpack

from kenning.model.errors import InvalidError
from kenning.operation import CliOption, TokenLimit, operation
from kenning.pages.lost_updates import note_shown
from kenning.pages.page_set import REVERSE, LinkRelation, PageSet, reading
from kenning.pages.query.budget import pack, truncation_warning
from kenning.pages.query.filters import compile_filter
from kenning.pages.query.find import DocumentSearch, FindResult, Query, found_text, read_budget
from kenning.pages.query.output_formats import Format
from kenning.pages.query.projection import Document, edge_list
from kenning.pages.query.selection import Selection, filter_of, is_given, not_negative
from kenning.pages.query.syntax import read_mapping
from kenning.store import pages
from kenning.workspace.workspace import Workspace

Steps = Annotated[int | None, CliOption(bare=1)]

_SOURCES = {name: f"${name}" for name in ("key", "title", "content", *REVERSE, "version")}
_CHOOSERS = {"lexical", "fuzzy", *Selection.__annotations__}


def _chooses_nothing(arguments: Mapping[str, Any]) -> bool:
    return not any(arguments.get(name) for name in _CHOOSERS)


class _Expansion(NamedTuple):
    #: How far to follow each relation that is followed at all. 0 has no limit.
    depths: dict[LinkRelation, int]
    #: Filters keys down to those that may be returned and expanded through.
    allowed: Callable[[set[str]], set[str]]

    def around(self, page_set: PageSet, seed: str) -> Iterator[str]:
        def walk(starts: list[str], relation: LinkRelation, depth: int | None) -> Iterator[str]:
            if depth is not None:
                for level in page_set.levels(starts, relation, depth, self.allowed):
                    yield from sorted(level)

        depths = self.depths
        yield from walk([seed], "includes", depths.get("includes"))
        yield from walk([seed], "includedBy", depths.get("includedBy"))
        if "includes" in depths and "includedBy" in depths:
            yield from walk(list(walk([seed], "includes", 1)), "includedBy", depths["includedBy"])
        yield from walk([seed], "references", depths.get("references"))
        yield from walk([seed], "referencedBy", depths.get("referencedBy"))


@operation(
    "retrieve",
    "batched",
    text=found_text,
    bare_output=True,
    adopts=True,
    effect="reads",
    served="read",
)
def retrieve(
    workspace: Workspace,
    seeds: Annotated[Sequence[str], CliOption(metavar="KEY", piped_if=_chooses_nothing)] = (),
    *,
    lexical: Query = None,
    fuzzy: Query = None,
    limit: int = 0,
    expand_includes: Steps = None,
    expand_included_by: Steps = None,
    expand_references: Steps = None,
    expand_referenced_by: Steps = None,
    filter_expansions: bool = False,
    exclude: Annotated[Sequence[str], CliOption(metavar="KEY", also=("-e",))] = (),
    backlinks: Annotated[bool, CliOption(metavar="true|false", also=("-b",), bare=True)] = True,
    children: bool = False,
    frontmatter: bool = False,
    max_documents: int = 0,
    max_tokens: TokenLimit = 0,
    max_document_tokens: int = 0,
    format: Format = "markdown",
    **selection: Unpack[Selection],
) -> FindResult:
    """Read documents, with the documents around them.

    Those that are selected are the seeds. Every seed has its place in the budget before any
    neighbour has one.

    Args:
        seeds: The same as -k. If nothing is selected, keys are read from standard input.
        lexical: Words in the title or the body.
        fuzzy: Letters of the title or the key, in order.
        limit: At most this many seeds. 0 has no limit, here and below.
        expand_includes: Add what the seeds include, to N levels.
        expand_included_by: Add what includes them, to N levels.
        expand_references: Add what they refer to, to N steps.
        expand_referenced_by: Add what refers to them, to N steps.
        filter_expansions: Hold neighbours and edge lists to --filter too.
        exclude: Leave this document out, of edge lists too, and don't expand through it.
        backlinks: List what refers to each document.
        children: List what each document includes.
        frontmatter: Add each document's front matter.
        max_documents: At most this many documents in all.
        max_tokens: The most that the whole output may take.
        max_document_tokens: The most that one document's content may take.
        format: The form of the output.
    """
    selection["keys"] = [*seeds, *selection.get("keys", ())]
    search = DocumentSearch(filter_of(selection) if is_given(selection) else None, lexical, fuzzy)
    if search.filter is None and not search.is_ranked:
        raise InvalidError(
            "invalid_input",
            "no document is selected",
            hint="Use -k, --filter or --lexical, or pipe keys in.",
        )
    asked: dict[LinkRelation, int | None] = {
        "includes": expand_includes,
        "includedBy": expand_included_by,
        "references": expand_references,
        "referencedBy": expand_referenced_by,
    }
    depths = {
        name: not_negative("a depth", depth) for name, depth in asked.items() if depth is not None
    }
    listed = {
        "references": "references" in depths,
        "includes": children,
        "referencedBy": backlinks,
        "includedBy": True,
    }
    source = selection.get("filter") if filter_expansions else None
    expansion_filter = None if source is None else compile_filter(read_mapping(source, "--filter"))
    budget = read_budget(max_tokens, max_document_tokens)
    sources = _SOURCES | ({"frontmatter": "$frontmatter"} if frontmatter else {})

    def work(page_set: PageSet) -> FindResult:
        excluded = set(map(page_set.key_of, exclude))
        passing = expansion_filter(page_set) if expansion_filter else None

        def allowed(keys: set[str]) -> set[str]:
            return (keys if passing is None else keys & passing) - excluded

        def document(key: str) -> Document:
            shown = _document(page_set, key, listed, allowed)
            return shown | ({"frontmatter": page_set.fields(key)} if frontmatter else {})

        chosen = [key for key in _seeds(page_set, search, selection["keys"]) if key not in excluded]
        chosen = chosen[: not_negative("--limit", limit) or None]
        expansion = _Expansion(depths, allowed)
        order = dict.fromkeys(
            key for seed in chosen for key in (seed, *expansion.around(page_set, seed))
        )
        most = not_negative("--max-documents", max_documents) or None
        by_need = list(dict.fromkeys([*chosen, *order]))[:most]
        packed = pack(((key, document(key)) for key in by_need), sources, format, budget)
        workspace.warnings += truncation_warning(packed, len(order))
        keys = [key for key in order if key in packed.documents]
        whole = [key for key in keys if key not in packed.clipped]
        note_shown(workspace, *pages.at_keys(page_set.view, whole))
        return FindResult(
            [packed.documents[key] for key in keys], keys, sources, len(order) - len(keys)
        )

    return reading(workspace, work, searches=lexical is not None)


def _document(
    page_set: PageSet, key: str, listed: Mapping[str, bool], allowed: Callable[[set[str]], set[str]]
) -> Document:
    shown: Document = {"key": key, "title": page_set.title(key), "content": page_set.body(key)}
    for relation in REVERSE:
        edges = page_set.edges([key], relation)[key] if listed[relation] else []
        ends = {edge.key for edge in edges}
        page_set.load(ends)
        shown[relation] = edge_list(page_set, key, relation, ends - allowed(ends)) if ends else []
    return shown | {"version": page_set.version(key)}


def _seeds(page_set: PageSet, search: DocumentSearch, names: Sequence[str]) -> list[str]:
    """Return the selected keys in ranked order, or in the order given, or else by key."""
    given = [page_set.require(name) for name in names]
    keys = search.keys(page_set)
    if search.is_ranked or not given:
        return keys
    matched = set(keys)
    return [key for key in dict.fromkeys(given) if key in matched]
