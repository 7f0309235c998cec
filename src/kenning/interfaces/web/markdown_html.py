"""Render Markdown as safe HTML. Every tag is written here; a page's own HTML is shown as text."""

import re
from collections.abc import Callable, Iterator

from markupsafe import Markup

from kenning.markdown.anchors import Anchor
from kenning.markdown.parser import MarkdownEvent, events, variant

#: Gives the address of the page that a link's target names, if there is one.
Resolver = Callable[[str], str | None]

_TAGS = {
    "Paragraph": "p",
    "BlockQuote": "blockquote",
    "CodeBlock": "pre",
    "HtmlBlock": "pre",
    "Item": "li",
    "Emphasis": "em",
    "Strong": "strong",
    "Strikethrough": "s",
    "Table": "table",
    "TableHead": "tr",
    "TableRow": "tr",
    "TableCell": "td",
}
_LEAVES = {
    "Code": Markup("<code>{}</code>"),
    "FootnoteReference": Markup("<sup>{}</sup>"),
    "SoftBreak": Markup("\n"),
    "HardBreak": Markup("<br>"),
    "Rule": Markup("<hr>"),
}
_BLOCKS = ("Heading", "Paragraph", "CodeBlock", "HtmlBlock", "Item", "TableHead", "TableRow")
_WANTED = Markup('<div id="wanted">')
_FOLLOWED = re.compile(r"https?://|mailto:", re.IGNORECASE)


def as_html(markdown: str, resolve: Resolver, line: int = 0) -> Markup:
    """Render a text. The block at `line`, counted from 1, gets the id `wanted`."""
    steps = list(events(markdown))
    return Markup().join(_pieces(steps, resolve, _block_at(steps, markdown, line)))


def _block_at(steps: list[MarkdownEvent], markdown: str, line: int) -> MarkdownEvent | None:
    """Find the innermost block that holds a line, or else the first one after it."""
    if line < 1:
        return None
    *before, own = markdown.encode().split(b"\n")[:line]
    start = sum(len(text) + 1 for text in before)
    later = [
        event
        for event in steps
        if event.step == "Start" and event.name in _BLOCKS and event.end > start
    ]
    holding = [event for event in later if event.start <= start + len(own)]
    return holding[-1] if holding else next(iter(later), None)


def _pieces(
    steps: list[MarkdownEvent], resolve: Resolver, wanted: MarkdownEvent | None
) -> Iterator[str]:
    closings: list[Markup] = []
    for position, event in enumerate(steps):
        if event.step == "End":
            yield closings.pop()
        elif event.step == "Start":
            if event.name == "Heading":
                opening, closing = _heading(steps, position)
                if event is wanted:  # it has an id of its own
                    opening, closing = _WANTED + opening, closing + Markup("</div>")
            elif event is wanted:
                opening, closing = _tag(_TAGS[event.name], id="wanted")
            else:
                opening, closing = _element(event, resolve)
            closings.append(closing)
            yield opening
        elif event.step == "TaskListMarker":
            yield "☑ " if event.name else "☐ "
        else:
            yield _LEAVES.get(event.step, Markup("{}")).format(event.name)


def _tag(name: str, **attributes: object) -> tuple[Markup, Markup]:
    pairs = (Markup(' {}="{}"').format(key.rstrip("_"), value) for key, value in attributes.items())
    return Markup("<{}{}>").format(name, Markup().join(pairs)), Markup("</{}>").format(name)


def _element(event: MarkdownEvent, resolve: Resolver) -> tuple[Markup, Markup]:
    if event.name in ("Link", "Image"):
        return _link(event, resolve)
    if event.name == "List":
        return _tag("ul") if event.detail is None else _tag("ol", start=event.detail)
    if event.name == "FootnoteDefinition":
        return _tag("div", class_="footnote", title=event.detail)
    return _tag(_TAGS.get(event.name, "span"))


def _heading(steps: list[MarkdownEvent], position: int) -> tuple[Markup, Markup]:
    """Make a heading's tags, at level 2 or below: the view's title is the only `h1`."""
    level = max(2, int(steps[position].detail["level"][1]))
    title = ""
    while steps[position := position + 1][:2] != ("End", "Heading"):
        title += steps[position].name if steps[position].step in ("Text", "Code") else ""
    return _tag(f"h{level}", id=_section(title))


def _section(title: str) -> str:
    """Make a heading's id, prefixed so that it can't take one that the site's scripts use."""
    return "section-" + "-".join(re.findall(r"\w+", title.lower()))


def _link(event: MarkdownEvent, resolve: Resolver) -> tuple[Markup, Markup]:
    """Make a link's tags. Images become links: loading one tells its host what is being read."""
    form, destination = variant(event.detail["link_type"])[0], event.detail["dest_url"]
    anchor = Anchor(form, event.name == "Image", destination, 0, 0, (0, 0), "")
    fragment = f"#{_section(anchor.fragment)}" if anchor.fragment else ""
    if link := anchor.link:
        if page := resolve(link.target):
            return _tag("a", href=page + fragment)
        if not link.is_url:
            return _tag("span", class_="dangling", title=f"There is no page {link.target}")
    if destination.startswith("#"):
        return _tag("a", href=fragment)
    if form == "Email":
        destination = f"mailto:{destination}"
    kind = "image" if anchor.is_image else "outside"
    if _FOLLOWED.match(destination):
        return _tag("a", class_=kind, href=destination, rel="noopener noreferrer", target="_blank")
    return _tag("span", class_=f"inert {kind}", title=destination)
