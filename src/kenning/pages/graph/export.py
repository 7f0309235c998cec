"""`export`: draw pages and their links as a Graphviz or Mermaid graph."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Annotated, Literal, NamedTuple, Unpack

from kenning.markdown.blocks import Block
from kenning.markdown.parsed_page import is_listed_link
from kenning.model.errors import InvalidError
from kenning.operation import CliOption, operation
from kenning.pages.page_set import PageSet, blocks_of
from kenning.pages.query.filters import is_root
from kenning.pages.query.selection import Selection, is_given, not_negative, require_named, selected
from kenning.workspace.workspace import Workspace

ArrowKind = Literal["inclusion", "reference", "section"]

_DOT_STYLES = {"inclusion": "", "reference": " [style=dashed]", "section": " [arrowhead=none]"}
_MERMAID_ARROWS = {"inclusion": "-->", "reference": "-.->", "section": "---"}


class DrawnNode(NamedTuple):
    id: str
    key: str
    title: str
    kind: Literal["document", "section"]


class Arrow(NamedTuple):
    from_: str
    to: str
    kind: ArrowKind


class ExportResult(NamedTuple):
    #: Each document is followed by its sections.
    nodes: list[DrawnNode]
    edges: list[Arrow]


def _text(
    result: ExportResult,
    *,
    format: Annotated[Literal["dot", "mermaid"], CliOption(also=("-f",))] = "dot",
) -> str:
    """The drawing's source.

    Args:
        format: Graphviz's language, or a Mermaid flowchart.
    """
    groups = [list(nodes) for _, nodes in groupby(result.nodes, lambda node: node.key)]
    return "\n".join((_dot if format == "dot" else _mermaid)(groups, result.edges))


def _dot(groups: list[list[DrawnNode]], arrows: list[Arrow]) -> Iterator[str]:
    yield from ("digraph G {", "  rankdir=LR", "  node [shape=note]")
    for document, *sections in groups:
        line = f"{document.id} [label={_dot_text(document.title)}]"
        if sections:
            yield from (f"  subgraph cluster_{document.id} {{", f"    {line}")
            yield from (
                f"    {section.id} [label={_dot_text(section.title)} shape=plain]"
                for section in sections
            )
        yield "  }" if sections else f"  {line}"
    yield from (f"  {origin} -> {target}{_DOT_STYLES[kind]}" for origin, target, kind in arrows)
    yield "}"


def _dot_text(title: str) -> str:
    """Quote a label for Graphviz, which would interpret backslashes and HTML entities."""
    text = re.sub(r'["\\]', r"\\\g<0>", " ".join(title.split()))
    return '"' + re.sub(r"&(?=#?\w+;)", "&amp;", text) + '"'


def _mermaid(groups: list[list[DrawnNode]], arrows: list[Arrow]) -> Iterator[str]:
    yield "flowchart LR"
    for document, *sections in groups:
        line = f"{document.id}[{_mermaid_text(document.title)}]"
        if sections:
            yield from (f'  subgraph group_{document.id} [" "]', f"    {line}")
            yield from (f"    {section.id}({_mermaid_text(section.title)})" for section in sections)
        yield "  end" if sections else f"  {line}"
    yield from (f"  {origin} {_MERMAID_ARROWS[kind]} {target}" for origin, target, kind in arrows)


def _mermaid_text(title: str) -> str:
    """Quote a label for Mermaid, which reads HTML, Markdown, math and directives in quotes."""
    marks = r"""["#$%&*:;<>\[\\\]_`~]|\A[-+]|(?<=\d)[.)](?= )"""
    text = re.sub(marks, lambda match: f"#{ord(match[0])};", " ".join(title.split()))
    return f'"{text or " "}"'


@operation("export", "read", text=_text, bare_output=True, adopts=True, served="read")
def export(
    workspace: Workspace,
    *,
    depth: Annotated[int, CliOption(also=("-d",))] = 0,
    include_headers: bool = False,
    **selection: Unpack[Selection],
) -> ExportResult:
    """Draw documents and what they include, for Graphviz or Mermaid. References are dashed.

    Args:
        depth: How many levels of inclusions to follow from the selected documents, or else from
            those that nothing includes. 0 has no limit.
        include_headers: Draw each document's sections too.
    """
    pages = PageSet(workspace)
    require_named(pages, selection)
    is_from_roots = not_negative("--depth", depth) and not is_given(selection)
    starts = is_root()(pages) if is_from_roots else selected(pages, selection)
    keys = set(starts).union(*pages.levels(starts, "includes", depth))
    pages.load(keys)
    ids = {key: f"n{number}" for number, key in enumerate(sorted(keys))}
    nodes = {key: [DrawnNode(id, key, pages.title(key), "document")] for key, id in ids.items()}
    if include_headers:
        arrows = [
            arrow
            for key, text in pages.texts(keys)
            for arrow in _outlined(pages, ids, nodes[key], text)
        ]
    else:
        arrows = [
            Arrow(ids[link.origin], ids[link.target], _kind(pages.is_inclusion(link)))
            for link in pages.follower.leaving(keys)
            if link.target in ids
        ]
    return ExportResult(
        [node for group in nodes.values() for node in group], list(dict.fromkeys(arrows))
    )


def _kind(is_inclusion: bool) -> ArrowKind:
    return "inclusion" if is_inclusion else "reference"


def _outlined(
    pages: PageSet, ids: dict[str, str], nodes: list[DrawnNode], text: str
) -> Iterator[Arrow]:
    """Add a page's sections to `nodes`, and yield its links as arrows from their sections."""
    own, key, title, _ = nodes[0]
    try:
        document = blocks_of(key, text)
    except InvalidError as error:
        pages.workspace.warnings.append(f"{error.message}, so its sections aren't drawn")
        return
    node_ids: dict[Block | None, str] = {document: own}
    for block in document:
        node_ids[block] = node_ids[block.parent]
        if block.type == "header" and not (block.parent is document and block.plain == title):
            node_ids[block] = f"{own}_{len(nodes)}"
            nodes.append(DrawnNode(node_ids[block], key, block.plain, "section"))
            yield Arrow(node_ids[block.parent], node_ids[block], "section")
        for link in filter(None, (anchor.link for anchor in block.anchors)):
            if (target := pages.follower.follow(key, link).target) in ids:
                is_listed = pages.settings.markdown.list_inclusions and is_listed_link(block)
                yield Arrow(node_ids[block], ids[target], _kind(block.type == "ref" or is_listed))
