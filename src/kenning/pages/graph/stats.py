"""`stats` and `stats similarity`: report figures about the pages, and list near-duplicates."""

import csv
import io
from collections.abc import Iterable
from typing import Annotated, Literal, NamedTuple

from kenning.model.codec import plain
from kenning.model.errors import InvalidError
from kenning.operation import CliOption, operation
from kenning.pages.graph.counting import (
    DocumentFigures,
    Figures,
    Similar,
    all_figures,
    document_figures,
)
from kenning.pages.page_set import PageSet, reading
from kenning.pages.query.output_formats import as_data
from kenning.pages.refactor.linking import escaped
from kenning.pages.similarity import THRESHOLD, similar_pairs
from kenning.workspace.workspace import Workspace

Format = Annotated[Literal["markdown", "csv", "json", "yaml"], CliOption(also=("-f",))]

_LABELS = {
    "sections": "Sections",
    "paragraphs": "Paragraphs",
    "lines": "Lines",
    "words": "Words",
    "includedByCount": "Included by",
    "referencedByCount": "Referenced by",
    "incomingEdgesCount": "Incoming edges",
    "includesCount": "Includes",
    "referencesCount": "References",
    "totalEdgesCount": "Total edges",
    "bulletLists": "Bullet lists",
    "orderedLists": "Ordered lists",
    "codeBlocks": "Code blocks",
    "tables": "Tables",
    "quotes": "Quotes",
}


def report(result: Figures | DocumentFigures, *, format: Format = "markdown") -> str:
    """A report, a row for each document, or data.

    Args:
        format: The form of the output. `csv` has a row for each document.
    """
    if format == "csv":
        return _csv(result.documents or [] if isinstance(result, Figures) else [result])
    if format == "markdown":
        parts = _store_report(result) if isinstance(result, Figures) else _page_report(result)
        return "\n\n".join(filter(None, parts))
    data = plain(result._replace(documents=None) if isinstance(result, Figures) else result)
    return as_data(data, format)


def _csv(documents: list[DocumentFigures]) -> str:
    output = io.StringIO()
    writer = csv.DictWriter(output, ["key", "title", *_LABELS], extrasaction="ignore")
    writer.writeheader()
    writer.writerows(document._asdict() for document in documents)
    return output.getvalue()


def _page_report(figures: DocumentFigures) -> list[str]:
    rows: list[tuple[str, object]] = [("Key", escaped(figures.key))]
    rows += [(label, getattr(figures, field)) for field, label in _LABELS.items()]
    rows += [
        ("Similar page", f"{escaped(key)} ({score:.2f})")
        for key, score in figures.similarPages or ()
    ]
    return [_bullets(f"# {escaped(figures.title)}", *rows)]


def _store_report(figures: Figures) -> list[str]:
    return [
        "# Graph Statistics",
        _bullets(
            "## Overview",
            ("Total documents", figures.totalDocuments),
            ("Total nodes", figures.totalNodes),
            ("Total paths", figures.totalPaths),
        ),
        _bullets(
            "## Document Statistics",
            ("Total sections", figures.totalSections),
            ("Average sections/doc", figures.avgSectionsPerDoc),
        ),
        _ranking("Top Documents by Sections", figures.topDocsBySections, "sections", "sections"),
        _bullets(
            "## Reference Statistics",
            ("Block references", figures.inclusionEdges),
            ("Inline references", figures.referenceEdges),
            ("Total references", figures.totalReferences),
            (
                "Orphaned documents",
                f"{figures.orphanedDocuments} ({figures.orphanedPercentage:.1f}%)",
            ),
            ("Leaf documents", f"{figures.leafDocuments} ({figures.leafPercentage:.1f}%)"),
        ),
        _ranking("Top Referenced Documents", figures.topReferenced, "incomingEdgesCount", "links"),
        _bullets(
            "## Lines Statistics",
            ("Total lines", figures.totalLines),
            ("Average lines/doc", figures.avgLinesPerDoc),
        ),
        _ranking("Top Documents by Lines", figures.topDocsByLines, "lines", "lines"),
        _bullets(
            "## Words Statistics",
            ("Total words", figures.totalWords),
            ("Average words/doc", figures.avgWordsPerDoc),
        ),
        _ranking("Top Documents by Words", figures.topDocsByWords, "words", "words"),
        _bullets(
            "## Structure Statistics",
            ("Root sections", figures.rootSections),
            ("Maximum path depth", figures.maxPathDepth),
            ("Average path depth", figures.avgPathDepth),
            *(
                (_LABELS[field], getattr(figures, field))
                for field in ("bulletLists", "orderedLists", "codeBlocks", "tables", "quotes")
            ),
        ),
        _section(
            "## Broken Links",
            (f"- {escaped(source)} -> {escaped(target)}" for source, target in figures.brokenLinks),
        ),
        _section("## Orphans", (f"- {escaped(key)}" for key in figures.orphans)),
        _bullets("## Network Analysis", ("Average references/doc", figures.avgRefsPerDoc)),
        _ranking(
            "Most Connected Documents", figures.mostConnected, "totalEdgesCount", "connections"
        ),
    ]


def _section(heading: str, lines: Iterable[str]) -> str:
    body = "\n".join(lines)
    return f"{heading}\n\n{body}" if body else ""


def _bullets(heading: str, *rows: tuple[str, object]) -> str:
    lines = (
        f"- **{label}:** {round(value, 2) if isinstance(value, float) else value}"
        for label, value in rows
    )
    return _section(heading, lines)


def _ranking(title: str, documents: list[DocumentFigures], field: str, unit: str) -> str:
    lines = (
        f"{rank}. **{escaped(page.title)}** ({getattr(page, field)} {unit})"
        for rank, page in enumerate(documents, 1)
    )
    return _section(f"### {title}", lines)


class Pair(NamedTuple):
    first: str
    second: str
    score: float


class StatsSimilarityResult(NamedTuple):
    pairs: list[Pair]


@operation(
    "stats", "batched", text=report, bare_output=True, adopts=True, effect="reads", served="read"
)
def stats(
    workspace: Workspace, *, key: Annotated[str | None, CliOption(also=("-k",))] = None
) -> Figures | DocumentFigures:
    """Count the documents' sections, words and links, and list orphans and broken links.

    `stats similarity` lists near-duplicates.

    Args:
        key: Only this document, with the documents that are like it.
    """
    if key is None:
        return reading(workspace, all_figures, searches=False)
    return reading(workspace, lambda pages: _page_figures(pages, pages.require(key)), searches=True)


def _page_figures(pages: PageSet, key: str) -> DocumentFigures:
    similar = [
        Similar(second if first == key else first, score)
        for first, second, score in similar_pairs(pages, [key], THRESHOLD)
    ]
    similar.sort(key=lambda page: -page.score)
    return document_figures(pages, key)._replace(similarPages=similar)


def _pairs_text(result: StatsSimilarityResult) -> str:
    return "\n".join(f"{pair.first}\t{pair.second}" for pair in result.pairs)


@operation(
    "stats similarity",
    "batched",
    text=_pairs_text,
    bare_output=True,
    adopts=True,
    effect="reads",
    served="read",
)
def stats_similarity(
    workspace: Workspace, *, threshold: Annotated[float, CliOption(also=("-t",))] = THRESHOLD
) -> StatsSimilarityResult:
    """List the pairs of documents that say nearly the same.

    Both must have at least 50 words, and neither may be over twice as long as the other.

    Args:
        threshold: How much of each document the other must match, above 0 and up to 1.
    """
    if not 0 < threshold <= 1:
        raise InvalidError(
            "invalid_input", f"threshold must be above 0 and at most 1, not {threshold}"
        )
    found = reading(
        workspace,
        lambda pages: similar_pairs(pages, sorted(pages.keys), threshold),
        searches=True,
    )
    return StatsSimilarityResult([Pair(*pair) for pair in found])
