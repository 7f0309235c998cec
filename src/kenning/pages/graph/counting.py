"""Compute the figures that `stats` reports on pages and links, under IWE's field names."""

from collections import Counter
from collections.abc import Iterator
from heapq import nlargest
from operator import attrgetter
from typing import NamedTuple

from kenning.markdown.blocks import Block, parse_blocks
from kenning.model.errors import InvalidError
from kenning.pages.page_set import PageSet, blocks_of
from kenning.store.links import ResolvedLink
from kenning.text.encoding import split_lines

# ruff: noqa: N815

_TOP = 10


class Similar(NamedTuple):
    key: str
    score: float


class DocumentFigures(NamedTuple):
    key: str
    title: str
    sections: int
    paragraphs: int
    lines: int
    words: int
    includedByCount: int
    referencedByCount: int
    incomingEdgesCount: int
    includesCount: int
    referencesCount: int
    totalEdgesCount: int
    bulletLists: int
    orderedLists: int
    codeBlocks: int
    tables: int
    quotes: int
    #: Only for a document that is asked about alone.
    similarPages: list[Similar] | None = None


class BrokenLink(NamedTuple):
    sourceKey: str
    targetKey: str


class Figures(NamedTuple):
    totalDocuments: int
    #: Documents and blocks.
    totalNodes: int
    #: The ways from a document that nothing includes down to a heading, through any inclusions.
    totalPaths: int
    totalSections: int
    avgSectionsPerDoc: float
    topDocsBySections: list[DocumentFigures]
    totalParagraphs: int
    avgParagraphsPerDoc: float
    inclusionEdges: int
    referenceEdges: int
    totalReferences: int
    orphanedDocuments: int
    orphanedPercentage: float
    orphans: list[str]
    leafDocuments: int
    leafPercentage: float
    topReferenced: list[DocumentFigures]
    totalLines: int
    avgLinesPerDoc: float
    topDocsByLines: list[DocumentFigures]
    totalWords: int
    avgWordsPerDoc: float
    topDocsByWords: list[DocumentFigures]
    rootSections: int
    maxPathDepth: int
    avgPathDepth: float
    bulletLists: int
    orderedLists: int
    codeBlocks: int
    tables: int
    quotes: int
    avgRefsPerDoc: float
    mostConnected: list[DocumentFigures]
    brokenLinkCount: int
    brokenLinks: list[BrokenLink]
    documents: list[DocumentFigures] | None = None


class _Outline(NamedTuple):
    #: How deep each of its headings is.
    depths: list[int]
    #: Each document that it includes, with the depth of the heading above the link.
    inclusions: list[tuple[str, int]]


class _Paths(NamedTuple):
    number: int
    total_depth: int
    max_depth: int


class _Degrees:
    """Links out of and into each page. Outgoing links count singly, incoming ones once a line."""

    def __init__(
        self, pages: PageSet, leaving: list[ResolvedLink], entering: list[ResolvedLink]
    ) -> None:
        self.out = Counter((followed.origin, pages.is_inclusion(followed)) for followed in leaving)
        lines = {
            (followed.target, pages.is_inclusion(followed), followed.origin, followed.link.line)
            for followed in entering
        }
        self.into = Counter(line[:2] for line in lines)


def document_figures(pages: PageSet, key: str) -> DocumentFigures:
    degrees = _Degrees(pages, pages.follower.leaving([key]), pages.follower.entering([key]))
    return _figures(pages, key, _document(pages, key, pages.text(key)), degrees)


def all_figures(pages: PageSet) -> Figures:
    links = pages.follower.everything()
    degrees = _Degrees(pages, links, links)
    pages.load(pages.keys)
    documents: list[DocumentFigures] = []
    outlines = {}
    nodes = 0
    for key, text in pages.texts(pages.keys):
        pages.workspace.caller.progress(len(documents), len(pages.keys), "counting")
        document = _document(pages, key, text)
        documents.append(_figures(pages, key, document, degrees))
        outlines[key] = _outline(pages, key, document)
        nodes += 1 + sum(1 for _ in document)

    def total(field: str) -> int:
        return sum(map(attrgetter(field), documents))

    def mean(count: int) -> float:
        return count / max(1, len(documents))

    def top(field: str, least: int = 0) -> list[DocumentFigures]:
        figure = attrgetter(field)
        return [
            figures for figures in nlargest(_TOP, documents, figure) if figure(figures) >= least
        ]

    roots = [document.key for document in documents if not document.includedByCount]
    paths = _paths(_Outline([], [(key, 0) for key in roots]), outlines)
    unlinked = (document.key for document in documents if not document.incomingEdgesCount)
    orphans = [key for key in unlinked if key.rpartition("/")[2] != "index"]
    leaves = sum(not document.includesCount for document in documents)
    broken = {
        BrokenLink(origin, pages.target(origin, link)) for origin, link, found in links if not found
    }
    return Figures(
        totalDocuments=len(documents),
        totalNodes=nodes,
        totalPaths=paths.number,
        totalSections=total("sections"),
        avgSectionsPerDoc=mean(total("sections")),
        topDocsBySections=top("sections"),
        totalParagraphs=total("paragraphs"),
        avgParagraphsPerDoc=mean(total("paragraphs")),
        inclusionEdges=total("includedByCount"),
        referenceEdges=total("referencedByCount"),
        totalReferences=total("incomingEdgesCount"),
        orphanedDocuments=len(orphans),
        orphanedPercentage=mean(100 * len(orphans)),
        orphans=orphans,
        leafDocuments=leaves,
        leafPercentage=mean(100 * leaves),
        topReferenced=top("incomingEdgesCount", least=1),
        totalLines=total("lines"),
        avgLinesPerDoc=mean(total("lines")),
        topDocsByLines=top("lines"),
        totalWords=total("words"),
        avgWordsPerDoc=mean(total("words")),
        topDocsByWords=top("words"),
        rootSections=sum(outlines[key].depths.count(1) for key in roots),
        maxPathDepth=paths.max_depth,
        avgPathDepth=paths.total_depth / max(1, paths.number),
        bulletLists=total("bulletLists"),
        orderedLists=total("orderedLists"),
        codeBlocks=total("codeBlocks"),
        tables=total("tables"),
        quotes=total("quotes"),
        avgRefsPerDoc=mean(total("incomingEdgesCount")),
        mostConnected=top("totalEdgesCount", least=1),
        brokenLinkCount=len(broken),
        brokenLinks=sorted(broken),
        documents=documents,
    )


def _document(pages: PageSet, key: str, text: str) -> Block:
    try:
        return blocks_of(key, text)
    except InvalidError as error:
        pages.workspace.warnings.append(f"{error.message}, so its blocks aren't counted")
        return parse_blocks(text, len(text))


def _figures(pages: PageSet, key: str, document: Block, degrees: _Degrees) -> DocumentFigures:
    types = Counter(block.type for block in document)
    bulleted = sum(block.type == "list" and block.detail is None for block in document)
    incoming = degrees.into[key, True] + degrees.into[key, False]
    return DocumentFigures(
        key=key,
        title=pages.title(key),
        sections=types["header"],
        paragraphs=types["paragraph"],
        lines=len(split_lines(document.source)) if document.source else 0,
        words=len(document.source.split()),
        includedByCount=degrees.into[key, True],
        referencedByCount=degrees.into[key, False],
        incomingEdgesCount=incoming,
        includesCount=degrees.out[key, True],
        referencesCount=degrees.out[key, False],
        totalEdgesCount=incoming + degrees.out[key, True] + degrees.out[key, False],
        bulletLists=bulleted,
        orderedLists=types["list"] - bulleted,
        codeBlocks=types["code"],
        tables=types["table"],
        quotes=types["quote"],
    )


def _outline(pages: PageSet, key: str, document: Block) -> _Outline:
    outline = _Outline([], [])
    for block in document:
        if block.type in ("header", "ref"):
            depth = sum(outer.type == "header" for outer in (block, *block.ancestors()))
            if block.type == "header":
                outline.depths.append(depth)
            elif link := block.inclusion:
                outline.inclusions.append((pages.target(key, link), depth))
    return outline


def _paths(top: _Outline, outlines: dict[str, _Outline]) -> _Paths:
    """Count the paths from `top` to each heading, ignoring cycles.

    They are never listed, since their number can double at each level.
    """
    known: dict[str, _Paths] = {}

    def of(outline: _Outline) -> _Paths:
        found = [_Paths(1, depth, depth) for depth in outline.depths]
        for key, depth in outline.inclusions:
            if (below := known.get(key)) and below.number:
                total_depth = below.total_depth + depth * below.number
                found.append(_Paths(below.number, total_depth, below.max_depth + depth))
        numbers, totals, maxima = zip(_Paths(0, 0, 0), *found, strict=True)
        return _Paths(sum(numbers), sum(totals), max(maxima))

    for key in _children_first(top, outlines):
        known[key] = of(outlines[key])
    return of(top)


def _children_first(top: _Outline, outlines: dict[str, _Outline]) -> Iterator[str]:
    seen = set()
    stack = [(key, False) for key, _ in top.inclusions]
    while stack:
        key, is_done = stack.pop()
        if is_done:
            yield key
        elif key in outlines and key not in seen:
            seen.add(key)
            stack += [(key, True), *((child, False) for child, _ in outlines[key].inclusions)]
