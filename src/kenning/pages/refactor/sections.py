"""`extract` and `inline`: move a section out to its own page, or an included page back in."""

import posixpath
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Annotated, NamedTuple

from kenning.markdown.anchors import Anchor
from kenning.markdown.blocks import Block
from kenning.markdown.editing import Editor, Splice, add_to_section, spliced
from kenning.markdown.fragments import quoted, relevelled, source_of
from kenning.markdown.frontmatter import read_front_matter, set_fields
from kenning.markdown.keys import slug_of
from kenning.markdown.landmarks import Landmarks, slugs_of, text_at
from kenning.markdown.links import stem_of
from kenning.markdown.parsed_page import is_comment
from kenning.markdown.restructuring import fitted_among, with_definitions
from kenning.markdown.unparsed_links import page_anchors
from kenning.model.errors import InvalidError, NotFoundError
from kenning.model.settings_schema import Action
from kenning.operation import CliOption, operation
from kenning.pages.page_set import PageSet, blocks_of
from kenning.pages.query.update_command import Guards
from kenning.pages.query.updates import edited_text, listing
from kenning.pages.refactor.delete import deletion
from kenning.pages.refactor.linking import Linker, markdown_link
from kenning.pages.refactor.mentions import (
    Edits,
    following_elsewhere,
    warn_of_paths_left,
    words_for,
)
from kenning.pages.refactor.templates import TemplateContext, actions_of, find_action, unused_key
from kenning.pages.rewrites import (
    IfVersion,
    PageRewrite,
    RefactorResult,
    ReportFormat,
    Rewrite,
    apply,
    report,
)
from kenning.text.encoding import newline_of
from kenning.workspace.workspace import Workspace

ActionName = Annotated[str | None, CliOption(metavar="NAME")]

#: The front matter fields that are copied along with moved text.
EVIDENCE_FIELDS = ("sources", "provenance")


class SectionChoice(NamedTuple):
    number: int
    title: str
    #: The document that an inclusion names.
    key: str | None = None

    def __str__(self) -> str:
        return f"{self.number}: {markdown_link(self.title, self.key) if self.key else self.title}"


class SectionListResult(NamedTuple):
    choices: list[SectionChoice]


class SectionMoveResult(NamedTuple):
    creates: list[str]
    updates: list[str]
    removes: list[str]
    dry_run: bool
    summary: str


def moved_text(
    result: SectionMoveResult | SectionListResult,
    *,
    format: ReportFormat = "markdown",
    quiet: bool = False,
) -> str:
    """What was done, or what there is to choose from.

    Args:
        format: `keys` lists the documents that are touched.
        quiet: Print nothing but warnings.
    """
    if isinstance(result, SectionListResult):
        return "\n".join(map(str, result.choices))
    text = report(result.summary, RefactorResult(*result[:4]), format, quiet)
    return text if result.dry_run or quiet or format == "keys" else f"{text}\nDone"


def _following(
    linker: Linker, former: str, home_of: Callable[[str], str | None], slugs: Mapping[str, str]
) -> Edits:
    """Redirect links to moved parts of `former`, and keep others from leading to a new page."""

    def edits(text: str, anchors: list[Anchor], origin: str) -> set[Splice]:
        redirected = linker.redirecting(text, anchors, origin, former, home_of, slugs)
        starts = {splice.start for splice in redirected}
        kept = set() if origin in linker.added else linker.carrying(text, anchors, origin, origin)
        return redirected | {splice for splice in kept if splice.start not in starts}

    return edits


def _with_edits(
    pages: PageSet, edited: dict[str, str], linking: set[str], edits: Edits
) -> dict[str, str]:
    """Edit the links in these texts, and in the `linking` pages."""
    others = pages.texts(linking - edited.keys())
    texts = {}
    for key, text in (*edited.items(), *others):
        splices = edits(text, page_anchors(blocks_of(key, text)), key)
        if splices or key in edited:
            texts[key] = spliced(text, splices)
    return texts


def with_evidence(text: str, origin: str, key: str) -> str:
    """Merge the sources and provenance of the text `origin` into a text's front matter."""
    own, theirs = read_front_matter(text), read_front_matter(origin)
    merged = {
        name: [*dict.fromkeys(own.texts(name) + theirs.texts(name))]
        for name in EVIDENCE_FIELDS
        if theirs.texts(name)
    }
    return set_fields(text, merged, f"{key}.md")


def chosen(
    choices: Sequence[SectionChoice], noun: str, words: str | None, number: int | None
) -> SectionChoice:
    if (words is None) == (number is None):
        raise InvalidError("invalid_input", f"give one of --{noun}, --block and --list")
    wanted = (words or "").lower()
    names = {choice: (choice.title.lower(), (choice.key or "").lower()) for choice in choices}
    if wanted:
        partly = [choice for choice in choices if any(wanted in name for name in names[choice])]
        found = [choice for choice in partly if wanted in names[choice]] or partly
    else:
        found = [choice for choice in choices if choice.number == number]
    if len(found) > 1:
        raise InvalidError(
            "invalid_input",
            listing(f"{words!r} could be any of these", [*map(str, found)]),
            hint="Choose one with --block.",
        )
    if not found:
        raise NotFoundError(
            "block_not_found", f"there is no {noun} {words or number!r}", hint="See --list."
        )
    return found[0]


@operation("extract", "write", text=moved_text, bare_output=True, adopts=True, served="write")
def extract(
    workspace: Workspace,
    key: str,
    *,
    section: Annotated[str | None, CliOption(metavar="TITLE")] = None,
    block: int | None = None,
    list: bool = False,
    action: ActionName = None,
    if_version: IfVersion = None,
    dry_run: bool = False,
) -> SectionMoveResult | SectionListResult:
    """Move a section into a document of its own, and include that in its place.

    Args:
        key: The document that has the section.
        section: A part of its title, in any letter case.
        block: Its number in --list.
        list: Only list the sections.
        action: The extract action that says how to name and link it. By default, the first.
        if_version: Write only if the document still has this version, from `retrieve`.
        dry_run: Check and warn, but write nothing.
    """
    pages = PageSet(workspace)
    key = pages.require(key)
    document = pages.blocks(key)
    headers = [node for node in document if node.type == "header"]
    choices = [
        SectionChoice(number, header.plain) for number, header in enumerate(headers, start=1)
    ]
    if list:
        return SectionListResult(choices)
    Guards(None, if_version, is_strict=False).check(pages, [key])
    header = headers[chosen(choices, "section", section, block).number - 1]
    first = next(iter(actions_of(pages, "extract").values()), Action("extract"))
    options = find_action(pages, "extract", action) if action else first
    rewrites = extraction(pages, key, document, [header], options)
    changed = apply(workspace, "extract", key, rewrites, dry_run=dry_run)
    return SectionMoveResult(
        *changed, f"extract section {header.plain!r} to {changed.creates[0]!r}"
    )


def extraction(
    pages: PageSet, key: str, document: Block, headers: Sequence[Block], action: Action
) -> list[Rewrite]:
    editor, links = Editor(document), []
    texts: dict[str, str] = {}
    new_keys: dict[Block, str] = {}
    for header in headers:
        if is_title(header, document):
            raise InvalidError(
                "invalid_input",
                f"{header.plain!r} is the title of {key}, not a section of it",
                hint="Use `kenning rename`.",
            )
        new_key = posixpath.join(posixpath.dirname(key), _extract_key(pages, key, header, action))
        extension = key.removeprefix(stem_of(key)) if pages.view.conventions.tool.reads_mdx else ""
        new_key = unused_key(pages, new_key, list(map(stem_of, texts))) + extension
        new_keys[header] = new_key
        linker = Linker(pages, added=(new_key,))
        text = relevelled(with_definitions(source_of(header, end=header.extent), document), 1)
        text = with_evidence(linker.carried(f"{text}\n", key, new_key), document.source, new_key)
        if extension:
            text = _with_imports(text, document.source)
        if pages.view.conventions.tool.ending == "/":  # Starlight builds no page without one
            text = set_fields(text, {"title": header.plain}, new_key)
        texts[new_key] = text.replace("\n", newline_of(document.source))
        links.append(linker.link(key, new_key, header.plain, action.link_type))
        editor.replace(header, None, with_section=True)
    remainder = edited_text(key, editor)
    add_to_section(editor, headers[0].parent or document, "\n\n".join(links), near=headers[0])
    texts[key] = edited_text(key, editor)
    landmarks = Landmarks(document)

    def home(block: Block) -> str:
        return next(
            (new_keys[outer] for outer in (block, *block.ancestors()) if outer in new_keys), key
        )

    def home_of(fragment: str) -> str | None:
        block = landmarks.get(fragment)
        return home(block) if block else None

    # Headings that repeat an earlier one are numbered anew in each page.
    is_ascii = pages.view.conventions.tool.has_ascii_slugs
    old_slugs = slugs_of(document, is_ascii=is_ascii)
    slugs: dict[str, str] = {}
    documents = {name: blocks_of(name, text) for name, text in texts.items()}
    for name, part in documents.items():
        own = (slug for header, slug in old_slugs.items() if home(header) == name)
        slugs |= dict(zip(own, slugs_of(part, is_ascii=is_ascii).values(), strict=False))
    if _references_in(documents.values()) < _references_in([document]):
        pages.workspace.warn(
            f"mention left: a link in {' or '.join(texts)} has lost its definition"
        )
    linker = Linker(pages, added=tuple(new_keys.values()))
    edits = _following(linker, key, home_of, slugs)
    texts = _with_edits(pages, texts, linker.affected([key]), edits)
    # The inserted links are meant to lead to the new pages, so only the page's others count.
    linker.captures -= {(key, new_key) for new_key in linker.added}
    linker.carried(remainder, key, key)
    words = words_for(linker.after, [key, *linker.added])
    companions = following_elsewhere(pages, linker, words, edits, {}, texts)
    return [*(PageRewrite(*pair) for pair in texts.items()), *companions]


def _references_in(documents: Iterable[Block]) -> int:
    return sum(bool(anchor.name) for document in documents for anchor in page_anchors(document))


def _with_imports(text: str, origin: str) -> str:
    """Give a part of an MDX page those of its imports that it uses."""
    statements = re.finditer(r"""(?m)^import\s([^;'"]+)\sfrom\s*['"].*""", origin)
    words = set(re.findall(r"[<{]\s*(\w+)", text))
    used = [
        match[0].rstrip()
        for match in statements
        if match[0].rstrip() not in text and words.intersection(re.findall(r"\w+", match[1]))
    ]
    start = read_front_matter(text).body_start
    return text[:start] + "\n".join([*used, "", text[start:]]) if used else text


def is_title(header: Block, document: Block) -> bool:
    """Whether a heading opens the page, and isn't merely the first of several lesser ones."""
    blocks = [child for child in document.children if not is_comment(child)]
    return header is blocks[0] and (header.level == 1 or len(blocks) == 1)


def _extract_key(pages: PageSet, key: str, header: Block, action: Action) -> str:
    parent = header.parent.plain if header.parent else ""
    title = pages.title(key)
    folder, file = posixpath.split(key)
    source = {"key": key, "title": title, "slug": slug_of(title), "path": folder, "file": file}
    variables = {
        "title": header.plain,
        "parent": {"title": parent, "slug": slug_of(parent), "key": key},
        "source": source,
    }
    return TemplateContext(pages, variables).key(action.key_template)


@operation("inline", "write", text=moved_text, bare_output=True, adopts=True, served="write")
def inline(
    workspace: Workspace,
    key: str,
    *,
    reference: Annotated[str | None, CliOption(metavar="TEXT")] = None,
    block: int | None = None,
    list: bool = False,
    action: ActionName = None,
    as_quote: bool = False,
    keep_target: bool = False,
    if_version: IfVersion = None,
    dry_run: bool = False,
) -> SectionMoveResult | SectionListResult:
    """Put an included document's text in place of the link, and delete that document.

    Args:
        key: The document that has the link.
        reference: A part of the link's text or of its target's key, in any letter case.
        block: Its number in --list.
        list: Only list the inclusions.
        action: The inline action that sets the next two options.
        as_quote: Make a quote of it, and not a section.
        keep_target: Don't delete the included document.
        if_version: Write only if the document still has this version, from `retrieve`.
        dry_run: Check and warn, but write nothing.
    """
    pages = PageSet(workspace)
    key = pages.require(key)
    document = pages.blocks(key)
    links = [node for node in document if node.type == "ref"]
    choices = [
        SectionChoice(number, link.plain, included_key(pages, key, link))
        for number, link in enumerate(links, start=1)
    ]
    if list:
        return SectionListResult(choices)
    Guards(None, if_version, is_strict=False).check(pages, [key])
    choice = chosen(choices, "reference", reference, block)
    options = find_action(pages, "inline", action) if action else Action("inline")
    options = options._replace(
        inline_type="quote" if as_quote else options.inline_type,
        keep_target=keep_target or options.keep_target,
    )
    rewrites = inlining(pages, key, document, links[choice.number - 1], options)
    changed = apply(workspace, "inline", key, rewrites, dry_run=dry_run)
    return SectionMoveResult(
        *changed, f"inline {markdown_link(choice.title, choice.key or '')} into {key!r}"
    )


def included_key(pages: PageSet, key: str, inclusion: Block) -> str:
    link = inclusion.anchors[0].link
    assert link
    return pages.target(key, link)


def included_text(pages: PageSet, inclusion: Block, target: str) -> str | None:
    """Return the target's body, or the part that `![[page#part]]` names (None if missing)."""
    if not _embeds_a_part(inclusion):
        return pages.body(target)
    document = pages.blocks(target)
    part = Landmarks(document).get(inclusion.anchors[0].fragment)
    return None if part is None else with_definitions(text_at(part), document)


def _embeds_a_part(inclusion: Block) -> bool:
    anchor = inclusion.anchors[0]
    return anchor.is_image and bool(anchor.fragment)


def inlining(
    pages: PageSet, key: str, document: Block, inclusion: Block, action: Action
) -> list[Rewrite]:
    target = pages.require(included_key(pages, key, inclusion))
    if target == key:
        raise InvalidError("invalid_input", f"{key} can't be inlined into itself")
    body = included_text(pages, inclusion, target)
    if body is None:
        raise NotFoundError(
            "block_not_found", f"{target} has no part named {inclusion.anchors[0].fragment!r}"
        )
    carried = Linker(pages).carried("\n" + body, target, key)
    warn_of_paths_left(pages, body, carried, target, key)
    body = fitted_among(carried.strip("\n"), document)
    editor = Editor(document)
    if action.inline_type == "quote":
        editor.replace(inclusion, quoted(body))
    else:
        editor.replace(inclusion, None)
        section = relevelled(body, inclusion.level + 1)
        add_to_section(editor, inclusion.parent or document, section, near=inclusion)
    text = with_evidence(edited_text(key, editor), pages.text(target), key)
    if action.keep_target or _embeds_a_part(inclusion):
        return [PageRewrite(key, text)]
    _warn_of_lost_fields(pages, target)
    arriving, present = Landmarks(pages.blocks(target)), Landmarks(document)

    def home_of(fragment: str) -> str | None:
        return key if arriving.get(fragment) and not present.get(fragment) else None

    linker = Linker(pages)
    edits = _following(linker, target, home_of, {})
    texts = _with_edits(pages, {key: text}, linker.affected([target]), edits)
    texts.pop(target, None)
    return deletion(pages, [target], texts, edits)


def _warn_of_lost_fields(pages: PageSet, key: str) -> None:
    front = read_front_matter(pages.text(key))
    names = ", ".join(name for name in front.fields if name not in EVIDENCE_FIELDS)
    if lost := "which won't parse" if front.problem else names:
        pages.workspace.warnings.append(
            f"the fields of {key} ({lost}) go with it; `kenning undo` brings them back"
        )
