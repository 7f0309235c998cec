"""`tree` and `squash`: show the hierarchy of inclusions, or flatten it into one text."""

from collections.abc import Iterator
from typing import Annotated, NamedTuple, Unpack

from kenning.markdown.editing import Editor
from kenning.markdown.fragments import relevelled
from kenning.mirrors.files import check_size
from kenning.model.limits import MAX_NESTING
from kenning.operation import CliOption, operation
from kenning.pages.page_set import PageSet, blocks_of
from kenning.pages.query.filters import is_root
from kenning.pages.query.find import Fields
from kenning.pages.query.output_formats import Format, as_data
from kenning.pages.query.projection import BRIEF, Document, projection, read_fields
from kenning.pages.query.selection import Selection, is_given, not_negative, require_named, selected
from kenning.pages.query.updates import edited_text
from kenning.pages.refactor.linking import Linker, markdown_link
from kenning.pages.refactor.sections import included_text
from kenning.workspace.workspace import Workspace

Depth = Annotated[int, CliOption(also=("-d",))]


class TreeResult(NamedTuple):
    #: Each has `key`, `title`, any projected fields, and `children`.
    trees: list[Document]


class SquashResult(NamedTuple):
    key: str
    content: str


def _trees_text(result: TreeResult, *, format: Format = "markdown") -> str:
    """Nested links, keys, or data.

    Args:
        format: The form of the output.
    """

    def lines(nodes: list[Document], depth: int) -> Iterator[str]:
        for node in nodes:
            key = node["key"]
            if format == "keys":
                yield "\t" * depth + key
            else:
                yield f"{'  ' * depth}- {markdown_link(node['title'], key)}"
            yield from lines(node["children"], depth + 1)

    if format in ("json", "yaml"):
        return as_data(result.trees, format)
    return "\n".join(lines(result.trees, 0))


@operation("tree", "read", text=_trees_text, bare_output=True, adopts=True, served="read")
def tree(
    workspace: Workspace,
    *,
    depth: Depth = 4,
    project: Fields = None,
    add_fields: Fields = None,
    **selection: Unpack[Selection],
) -> TreeResult:
    """Show what includes what, from the documents that nothing includes or from those selected.

    Args:
        depth: How many levels to show, the first included.
        project: Add these fields: status,$titleSlug, or a YAML mapping.
        add_fields: Add these, the edges and the front matter.
    """
    pages = PageSet(workspace)
    shape = BRIEF
    if project is not None or add_fields is not None:
        shape = projection(
            read_fields(project, "--project"), read_fields(add_fields, "--add-fields")
        )
    roots = selected(pages, selection) if is_given(selection) else sorted(is_root()(pages))
    require_named(pages, selection)
    depth = min(not_negative("--depth", depth) or MAX_NESTING, MAX_NESTING)
    below = list(pages.levels(roots, "includes", depth))
    shape.load(pages, set(roots).union(*below))

    def node(key: str, level: int, seen: set[str]) -> Document:
        edges = pages.edges([key], "includes")[key] if level < depth and key not in seen else []
        seen.add(key)
        children = [node(edge.key, level + 1, seen) for edge in edges if edge.exists]
        named = BRIEF.of(pages, key)
        return named | shape.of(pages, key) | named | {"children": children}

    return TreeResult([node(key, 1, set()) for key in roots])


def _squashed_text(result: SquashResult) -> str:
    return result.content


@operation("squash", "read", text=_squashed_text, bare_output=True, adopts=True, served="read")
def squash(workspace: Workspace, key: str, *, depth: Depth = 2) -> SquashResult:
    """Print a document with the documents that it includes spliced in.

    Args:
        key: The document.
        depth: How many levels of inclusions to follow.
    """
    pages = PageSet(workspace)
    key = pages.require(key)
    depth = min(not_negative("--depth", depth), MAX_NESTING)
    size = 0

    def text_of(chain: tuple[str, ...], body: str) -> str:
        nonlocal size
        body = Linker(pages).carried("\n" + body, chain[-1], key)
        size += len(body) + 1000  # so that countless small inclusions end as soon as large ones
        check_size(f"{key} with its inclusions", size)
        document = blocks_of(chain[-1], body)
        if len(chain) > depth:
            return body
        editor = Editor(document)
        for block in document:
            link = block.inclusion
            target = pages.follower.follow(key, link).target if link else None
            if not target or target in chain:
                continue
            if (included := included_text(pages, block, target)) is not None:
                text = text_of((*chain, target), included)
                editor.replace(block, relevelled(text, block.level + 1))
        return edited_text(chain[-1], editor)

    return SquashResult(key, text_of((key,), pages.body(key)).lstrip("\n"))
