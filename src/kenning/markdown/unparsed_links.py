"""Every link in a page, including those that a CommonMark parser doesn't report.

Those are in properties, tags, imports, snippets, queries and unused definitions, and in what it
takes for code or HTML: admonitions, tabs and the children of components.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate

from kenning.markdown.anchors import Anchor, anchor_at
from kenning.markdown.blocks import Block, parse_blocks
from kenning.markdown.links import Standing
from kenning.model.errors import InvalidError

WIKI_LINK = re.compile(
    r"!?\[\[(?P<destination>[^\[\]|\n]+?)(?:\\{0,2}\|(?P<label>[^\[\]\n]*))?\]\]"
)
INLINE_LINK = re.compile(r"\[[^\[\]\n]*\]\((?:<([^<>\n]+)>|([^\s()<\\]+))\)")
#: How a base, or a Dataview query, names a note.
QUERY_LINK = re.compile(r"""\b(?:link|hasLink|file)\(\s*\\?(?:"([^"\\\n]+)|''?([^'\\\n]+))""")

_ATTRIBUTE = re.compile(
    r"""\s(?:(?P<media>(?:data-)?src(?:set)?|poster|data)|href|to|link)\s*=\s*(?:\{\s*)?"""
    r"""(?P<quote>["'`])(?P<value>(?:(?!(?P=quote))[^"'<>])+)(?P=quote)""",
    re.IGNORECASE,
)
#: An image in a `srcset`, and its size.
_CANDIDATE = re.compile(r"(?P<value>[^\s,]\S*?)(?:,(?!\S)|(?!\S)[^,]*)")
_STYLE_URL = re.compile(r"""\burl\(["']?(?P<value>[^\s"'()]+)""")
_CODE_TAG = re.compile(r"(?i)<(code|kbd|samp|tt)\b[^<>]*>(?:(?!</?\1\b|\n\s*\n)(?s:.))*+</\1>")
_TAG = re.compile(r"""</?[A-Za-z](?:[^<>"'{]|"[^"]*"|'[^']*'|\{[^{}]*\}+|\{)*+>""")
_DEFINITION = re.compile(
    r"^[ \t>]*\[(?!\^)(?P<name>(?:[^\[\]\\\n]|\\.)+)\]:\s*(?:<([^>\n]+)>|([^\s<]\S*))", re.M
)
_IMPORT = re.compile(
    r"""(?:^(?:import|export|\})[^\n'"]*|^(?:import|export|\})[^\n'"]*\bfrom\s+"""
    r"""|^[ \t]*from\s+|\b(?:require|import)\(\s*)"""
    r"""["'](?:[^"'\n]*!)?((?:\.\.?|@site)/[^"'\n]+)["']""",  # after any of webpack's loaders
    re.M,
)
#: MkDocs's snippets, and the tags of template engines. They work inside code blocks too.
_INCLUDE = re.compile(
    r"""(?<!;)-8<-+[ \t]+["']([^"'\n:]+)|\{%-?\s*(?:include[\w-]*|link)\s+["']?([^\s"'%]+)"""
)
_SNIPPET_BLOCK = re.compile(r"(?m)^[ \t]*-+8<-+\r?\n((?:.+\n)*?)[ \t]*-+8<-+\r?$")
_FIELD_VALUE = re.compile(
    r"""(?m)^[ \t]*(?:-[ \t]+)?(?:(?P<field>[^\s:#][^:\n]*):[ \t]+)?"""
    r"""["']?(?P<value>[\w./@][^\s"':]*)["']?[ \t]*\r?$"""
)
_FENCE = re.compile(r"[ \t>]*+(?:(?:[-+*]|\d+[.)])[ \t]+)?(`{3,}(?=[^`]*$)|~{3,})[ \t]*(\S*)")
#: A line below which indented text isn't code.
_CONTAINER = re.compile(r"(?:!!!|\?\?\?|===|:|///|<|>|\{|[-+*]\s|\d+[.)]\s|\[\^)|.*>\s*$")
_LITERAL = re.compile(
    r"(?<![`\\])(`++)(?:[^\n]|\n(?!\s*\n))*?(?<!`)\1(?!`)"
    r"|<!--(?s:.*?)(?:-->|\Z)|\{/\*(?s:.*?)(?:\*/\}|\Z)"
    r"|<(pre|script|style)\b(?s:.*?)(?:</\2>|\Z)"
)
_MATHS = re.compile(
    r"(?<!\\)\$\$(?:[^\n$]|\$(?!\$)|\n(?!\s*\n))++\$\$"
    r"|(?m:^[ \t>]*\$\$[ \t\r]*\n[^$]*+\$\$)"
    r"|(?<![\\$\w])\$(?![\s$]|[\d,.]+\s+[a-z]{2})[^$\n]++(?<![\s\\])\$(?!\w)"
    r"|\\\([^\n]{1,500}?\\\)|(?m:^[ \t]*\\\[\s*\n(?:.+\n)*?[ \t]*\\\])"
)
_CITATION = re.compile(r"\((?P<path>\w+://[^\s()]+|[^\s()]+\.mdx?(?:#[^\s()]*)?)\)")
#: The fenced blocks whose links Obsidian or a plugin shows: queries, and admonitions.
_LINKING_LANGUAGE = re.compile(r"base|dataview|tasks|query|ad-\w+")
#: Without any of these, the parser's links are all that the body has.
_CLUES = ("<", "]:", "$", "\\(", "\\[", "```", "~~~", "    ", "\t", "import", "require(", "{%")


def page_anchors(document: Block) -> list[Anchor]:
    """Return all of a page's links and images, in order, each with its standing."""
    text = document.source
    anchors = [_as_meant(anchor, text) for block in document for anchor in block.anchors]
    if any(text.find(clue, document.start) >= 0 for clue in _CLUES):
        anchors = _with_unparsed(anchors, document)
    anchors += _field_anchors(document)
    return sorted(anchors, key=lambda anchor: anchor.start)


def _as_meant(anchor: Anchor, text: str) -> Anchor:
    if anchor.is_wiki and (citation := _CITATION.match(text, anchor.end)):  # [[1]](notes.md)
        return anchor_at("Url", citation, "path", "extended")
    if anchor.is_image and not anchor.is_wiki and re.search(r"\.md(?:#|\Z)", anchor.destination):
        return anchor._replace(is_image=False, standing="extended")  # an embedded note
    return anchor


def _with_unparsed(anchors: list[Anchor], document: Block) -> list[Anchor]:
    text = document.source
    prose, queries = _without_code(text, document.start)
    literal = _LITERAL.sub(_blank, prose)
    definitions = list(_DEFINITION.finditer(literal))
    hiding = (block for block in document if block.type == "html" or block.detail == "Indented")
    if definitions or any("[" in literal[block.start : block.end] for block in hiding):
        starts = {anchor.start for anchor in anchors}
        anchors += [anchor for anchor in _nested(literal, text) if anchor.start not in starts]
    maths = [match.span() for match in _MATHS.finditer(literal)] if anchors else []
    code = [match.span() for match in _CODE_TAG.finditer(literal)] if "[[" in literal else []
    defined = {match["name"].lower(): match[2] or match[3] for match in definitions}
    for position, anchor in enumerate(anchors):
        if _is_inside(anchor, maths) or (anchor.is_wiki and _is_inside(anchor, code)):
            anchors[position] = anchor._replace(standing="maths")
        elif anchor.is_wiki and defined:
            path = defined.get(anchor.inner(text).lower(), defined.get(anchor.destination.lower()))
            anchors[position] = anchor._replace(defined=path or "")
    used = {anchor.path_range(text) for anchor in anchors if anchor.name}
    unused = (anchor_at("Url", match) for match in definitions)
    anchors += [anchor for anchor in unused if anchor.path_range(text) not in used]
    for tag in _TAG.finditer(prose):
        if literal[tag.start()] == "<":
            anchors += _attributes(text, *tag.span())
    anchors += [anchor_at("Path", match) for match in _IMPORT.finditer(literal)]
    anchors += [anchor_at("Path", match) for match in _INCLUDE.finditer(text, document.start)]
    for block in _SNIPPET_BLOCK.finditer(text) if "8<" in text else ():
        lines = re.compile(r"([^\s:;][^\r\n:]*).*").finditer(text, *block.span(1))
        anchors += [anchor_at("Path", line) for line in lines]
    for span in queries:
        anchors += [wiki_anchor(match) for match in WIKI_LINK.finditer(text, *span)]
        anchors += [anchor_at("WikiLink", match) for match in QUERY_LINK.finditer(text, *span)]
    return anchors


def _is_inside(anchor: Anchor, spans: list[tuple[int, int]]) -> bool:
    before = bisect_right(spans, (anchor.start, anchor.start))
    return before > 0 and anchor.end <= spans[before - 1][1]


def _attributes(text: str, start: int, end: int) -> Iterator[Anchor]:
    """The addresses in a tag."""
    for match in _ATTRIBUTE.finditer(text, start, end):
        media = (match["media"] or "").lower()
        if media.endswith("srcset"):
            for image in _CANDIDATE.finditer(text, *match.span("value")):
                yield anchor_at("Attribute", image, "value")
        elif "\n" not in match["value"] and (media != "data" or text.startswith("<object", start)):
            yield anchor_at("Attribute", match, "value", "tentative" if media else "extended")
    for match in _STYLE_URL.finditer(text, start, end):
        yield anchor_at("Attribute", match, "value")


def _blank(match: re.Match[str]) -> str:
    return re.sub(r"[^\n]", " ", match[0])


def _without_code(text: str, start: int) -> tuple[str, list[tuple[int, int]]]:
    """Blank out the front matter and the code blocks, and find the lines of embedded queries."""
    lines, queries = [re.sub(r"[^\n]", " ", text[:start])], []
    fence, language, follows_gap = "", "", True
    # The indentation of each line that the current one is below, and whether that is a container.
    parents = [(0, False)]
    for line in re.findall(r"[^\n]*\n|[^\n]+", text[start:]):
        content, marks = line.lstrip(" \t"), _FENCE.match(line)
        is_code = bool(fence or marks)
        if fence and marks and marks[1].startswith(fence) and not marks[2]:
            fence = ""
        elif fence and _LINKING_LANGUAGE.fullmatch(language):
            queries.append((start, start + len(line)))
        elif not fence and content.strip():
            indent = len(line[: -len(content)].expandtabs(4))
            while len(parents) > 1 and parents[-1][0] >= indent:
                parents.pop()
            if follows_gap and indent >= parents[-1][0] + 4 and not parents[-1][1]:
                is_code = True
            else:
                if marks and marks[2] != "mdx-code-block":
                    fence, language = marks[1], marks[2]
                parents.append((indent, bool(_CONTAINER.match(content))))
                follows_gap = False
        elif not fence:
            follows_gap = True
        lines.append(" " * (len(line) - 1) + "\n" if is_code else line)
        start += len(line)
    return "".join(lines), queries


def _nested(prose: str, text: str) -> Iterator[Anchor]:
    """Parse a text that has no code again, without its indentation and tags."""
    lines = _TAG.sub(lambda tag: _tag_blanked(tag, prose), prose).split("\n")
    flat = [line.lstrip(" \t") for line in lines]
    starts = [0, *accumulate(len(line) + 1 for line in flat)]
    shifts = list(accumulate(len(old) - len(new) for old, new in zip(lines, flat, strict=True)))
    # Python-Markdown takes a definition anywhere, so each is repeated where CommonMark takes one.
    repeated = "".join(f"\n\n{match[0].lstrip()}" for match in _DEFINITION.finditer(prose))

    def moved(offset: int) -> int:
        return offset + shifts[min(bisect_right(starts, offset), len(shifts)) - 1]

    with suppress(InvalidError):
        for block in parse_blocks("\n".join(flat) + repeated):
            for anchor in block.anchors:
                end = moved(anchor.end - 1) + 1
                if anchor.end < starts[-1] and not (anchor.name and text.startswith(":", end)):
                    opening = moved(anchor.start)
                    # A label that starts or ends with code has lost that part.
                    label = (text.index("[", opening) + 1, moved(anchor.label[1]))
                    if anchor.is_wiki:
                        label = (moved(anchor.label[0]), label[1])
                    found = anchor._replace(start=opening, end=end, label=label)
                    yield _as_meant(found._replace(standing="extended"), text)


def _tag_blanked(tag: re.Match[str], text: str) -> str:
    is_destination = text.endswith(("](", "]: "), 0, tag.start())
    return tag[0] if is_destination else _blank(tag)


def wiki_anchor(match: re.Match[str], standing: Standing = "tentative") -> Anchor:
    """The anchor for a match of `WIKI_LINK`."""
    label = match.span("label" if match["label"] else "destination")
    anchor = anchor_at("WikiLink", match, "destination", standing)
    return anchor._replace(start=match.start(), end=match.end(), label=label)


def _field_anchors(document: Block) -> Iterator[Anchor]:
    """The links in front matter. Obsidian's are each a whole value, in quotes."""
    text, end = document.source, document.start
    for match in WIKI_LINK.finditer(text, 0, end):
        quote = text[match.start() - 1]
        is_whole = quote in "\"'" and text.startswith(quote, match.end())
        anchor = wiki_anchor(match, "extended" if is_whole else "tentative")
        is_doubled = quote == "'"
        yield anchor._replace(destination=anchor.destination.replace("''", "'" * (2 - is_doubled)))
    if text.find("](", 0, end) >= 0:
        yield from (anchor_at("Url", match) for match in INLINE_LINK.finditer(text, 0, end))
    if not re.compile(r"/|\.md|pagination_").search(text, 0, end):
        return
    yield from (anchor._replace(standing="tentative") for anchor in _attributes(text, 0, end))
    for match in _FIELD_VALUE.finditer(text, 0, end):
        field, value = match["field"] or "", match["value"]
        if field in ("link", "href", "to", "url", "next", "prev") and "/" in value:
            yield anchor_at("Url", match, "value")
        elif field.startswith("pagination_"):
            yield anchor_at("Id", match, "value")
        elif field not in ("slug", "title") and re.search(r"\A\.\.?/|\.mdx?(?:#|\Z)", value):
            yield anchor_at("Path", match, "value")
