"""`normalize`: reformat pages and their links in the configured Markdown style."""

from collections.abc import Iterator
from typing import NamedTuple

from kenning.markdown.anchors import Anchor
from kenning.markdown.blocks import Block
from kenning.markdown.editing import Splice, spliced
from kenning.markdown.links import file_name, name_of
from kenning.markdown.normal_form import normalized
from kenning.markdown.parsed_page import body_blocks
from kenning.markdown.unparsed_links import page_anchors
from kenning.model.errors import InvalidError, RefusedError
from kenning.operation import operation
from kenning.pages.page_set import PageSet
from kenning.pages.query.selection import KeyList
from kenning.pages.refactor.linking import Linker, escaped, written_path
from kenning.pages.rewrites import PageRewrite, apply
from kenning.store import pages
from kenning.text.encoding import decode
from kenning.workspace.location import global_location
from kenning.workspace.settings import read_table
from kenning.workspace.workspace import Workspace


class SkippedPage(NamedTuple):
    key: str
    reason: str


class NormalizeResult(NamedTuple):
    updates: list[str]
    skipped: list[SkippedPage]
    dry_run: bool


class Normalizer:
    """Formats a page's text, links included, as the settings ask."""

    def __init__(self, page_set: PageSet) -> None:
        self._page_set = page_set
        self._linker = Linker(page_set)
        self._options = page_set.settings.markdown
        # A link that loses its `.md` breaks elsewhere, so a mere default doesn't restyle paths.
        folders = [*page_set.workspace.config_folders, global_location().folder]
        self._stated = {
            name for folder in folders for name in read_table(folder).get("markdown", {})
        }

    def normalized(self, key: str, text: str) -> str:
        if key.endswith(".mdx"):
            raise RefusedError("not_normalizable", "MDX isn't formatted as Markdown is")
        if self._page_set.view.conventions.is_template(key):
            raise RefusedError("not_normalizable", "it is a template")
        document = body_blocks(text)
        splices = {
            splice
            for block in document
            for anchor in block.anchors
            for splice in self._restyled(key, block, anchor)
        }
        result = normalized(spliced(text, splices), self._options.formatting)
        if result != text and self._targets(key, body_blocks(result)) != self._targets(
            key, document
        ):
            raise RefusedError("not_normalizable", "its links wouldn't lead where they do")
        return result

    def _targets(self, origin: str, document: Block) -> list[str]:
        links = filter(None, (anchor.link for anchor in page_anchors(document)))
        return sorted(self._page_set.target(origin, link) for link in links)

    def _restyled(self, origin: str, block: Block, anchor: Anchor) -> Iterator[Splice]:
        """Yield the edits that restyle a link, unless it is broken, ambiguous or an alias."""
        link, options, text = anchor.link, self._options, block.source
        found = self._page_set.link_candidates(origin, link) if link else []
        span = anchor.path_range(text) if len(found) == 1 else None
        if not link or not span or name_of(found[0]) != link.name or link.is_url:
            return
        key, written = found[0], text[span[0] : span[1]]
        if anchor.is_wiki:
            if options.wiki_link_path != "preserve":
                yield Splice(*span, self._linker.wiki_path(origin, key, is_short=False))
            return
        # A site's links have the one style that its tool follows.
        is_site = self._page_set.view.conventions.tool.route is not None
        if self._stated & {"refs_path", "refs_extension"} and not is_site:
            is_absolute = written.startswith("/")
            extension = ".md" if written.lower().endswith(".md") else ""
            if "refs_path" in self._stated:
                is_absolute = options.refs_path == "absolute"
            if "refs_extension" in self._stated:
                extension = options.refs_extension
            yield Splice(*span, written_path(origin, key, extension, is_absolute=is_absolute))
        if options.refs_text == "normalize" and _has_free_label(block, anchor):
            title = self._page_set.title(key)
            if title != key:
                label = escaped(title)
                yield Splice(
                    *anchor.label, label.replace("|", "\\|") if block.type == "table" else label
                )


def _has_free_label(block: Block, anchor: Anchor) -> bool:
    """Whether a link's text may change: it is no definition's name, image or part of a title."""
    has_image = any(anchor.start < other.start < anchor.end for other in block.anchors)
    return anchor.form in ("Inline", "Reference") and block.type != "header" and not has_image


def _text(result: NormalizeResult) -> str:
    verb = "Would normalize" if result.dry_run else "Normalized"
    return "\n  ".join([f"{verb} {len(result.updates)} document(s)", *result.updates])


@operation("normalize", "write", text=_text, bare_output=True, adopts=True, served="write")
def normalize(
    workspace: Workspace, *, keys: KeyList = (), dry_run: bool = False
) -> NormalizeResult:
    """Lay documents out in one style, as the `[markdown]` settings ask.

    Front matter, encodings and line ends stay as they are. A document that would read differently
    afterwards, or that has conflict markers, is named and left alone.

    Args:
        keys: Only this document.
        dry_run: List what would change, but write nothing.
    """
    page_set = PageSet(workspace)
    chosen = {page_set.require(name) for name in keys} or page_set.keys
    normalizer = Normalizer(page_set)
    rewrites, skipped = [], []
    for done, (key, content) in enumerate(pages.contents(page_set.view, chosen)):
        workspace.caller.progress(done, len(chosen), "normalizing")
        file = decode(content)
        try:
            text = normalizer.normalized(key, file.text)
        except (InvalidError, RefusedError) as error:
            skipped.append(SkippedPage(key, error.message))
            continue
        if text != file.text and file.encode(file.text) != content:
            skipped.append(SkippedPage(key, "it mixes encodings"))
        elif text != file.text:
            rewrites.append(PageRewrite(key, text))
    workspace.warnings += [
        f"{file_name(key)} is left as it is: {reason}" for key, reason in skipped
    ]
    target = ", ".join(sorted(chosen)) if keys else "pages"
    changed = apply(workspace, "normalize", target, rewrites, dry_run=dry_run)
    return NormalizeResult(changed.updates, skipped, dry_run)
