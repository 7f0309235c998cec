"""`stats` and `stats similarity`."""

import csv
import io
import json
from collections.abc import Iterable
from typing import Annotated, Literal, NamedTuple

from kenning.markdown.yaml_values import to_yaml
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
from kenning.pages.refactor.linking import escaped
from kenning.pages.similarity import THRESHOLD, similar_pairs
from kenning.workspace.workspace import Workspace

# MERGED: The figures as text.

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
        parts = _whole(result) if isinstance(result, Figures) else _single(result)
        return "\n\n".join(filter(None, parts))
    data = plain(result._replace(documents=None) if isinstance(result, Figures) else result)
    return to_yaml(data) if format == "yaml" else json.dumps(data, indent=2, ensure_ascii=False)


def _csv(documents: list[DocumentFigures]) -> str:
    output = io.StringIO()
    writer = csv.DictWriter(output, ["key", "title", *_LABELS], extrasaction="ignore")
    writer.writeheader()
    writer.writerows(each._asdict() for each in documents)
    return output.getvalue()


def _single(figures: DocumentFigures) -> list[str]:
    facts: list[tuple[str, object]] = [("Key", escaped(figures.key))]
    facts += [(label, getattr(figures, field)) for field, label in _LABELS.items()]
    facts += [
        ("Similar page", f"{escaped(key)} ({score:.2f})")
        for key, score in figures.similarPages or ()
    ]
    return [_facts(f"# {escaped(figures.title)}", *facts)]


def _whole(figures: Figures) -> list[str]:
    return [
        "# Graph Statistics",
        _facts(
            "## Overview",
            ("Total documents", figures.totalDocuments),
            ("Total nodes", figures.totalNodes),
            ("Total paths", figures.totalPaths),
        ),
        _facts(
            "## Document Statistics",
            ("Total sections", figures.totalSections),
            ("Average sections/doc", figures.avgSectionsPerDoc),
        ),
        _ranking("Top Documents by Sections", figures.topDocsBySections, "sections", "sections"),
        _facts(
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
        _facts(
            "## Lines Statistics",
            ("Total lines", figures.totalLines),
            ("Average lines/doc", figures.avgLinesPerDoc),
        ),
        _ranking("Top Documents by Lines", figures.topDocsByLines, "lines", "lines"),
        _facts(
            "## Words Statistics",
            ("Total words", figures.totalWords),
            ("Average words/doc", figures.avgWordsPerDoc),
        ),
        _ranking("Top Documents by Words", figures.topDocsByWords, "words", "words"),
        _facts(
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
        _facts("## Network Analysis", ("Average references/doc", figures.avgRefsPerDoc)),
        _ranking(
            "Most Connected Documents", figures.mostConnected, "totalEdgesCount", "connections"
        ),
    ]


def _section(heading: str, lines: Iterable[str]) -> str:
    body = "\n".join(lines)
    return body and f"{heading}\n\n{body}"


def _facts(heading: str, *facts: tuple[str, object]) -> str:
    lines = (
        f"- **{label}:** {round(value, 2) if isinstance(value, float) else value}"
        for label, value in facts
    )
    return _section(heading, lines)


def _ranking(title: str, documents: list[DocumentFigures], field: str, unit: str) -> str:
    lines = (
        f"{rank}. **{escaped(each.title)}** ({getattr(each, field)} {unit})"
        for rank, each in enumerate(documents, 1)
    )
    return _section(f"### {title}", lines)


# MERGED: `stats` and `stats similarity`.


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
    return reading(
        workspace, lambda library: _operations_single(library, library.require(key)), searches=True
    )


def _operations_single(library: PageSet, key: str) -> DocumentFigures:
    similar = [
        Similar(second if first == key else first, score)
        for first, second, score in similar_pairs(library, [key], THRESHOLD)
    ]
    similar.sort(key=lambda each: -each.score)
    return document_figures(library, key)._replace(similarPages=similar)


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
        lambda library: similar_pairs(library, sorted(library.keys), threshold),
        searches=True,
    )
    return StatsSimilarityResult([Pair(*each) for each in found])
