"""Code actions: list what can be done at the cursor, and compute an edit once it is wanted."""

import asyncio
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from kenning.interfaces.lsp.open_page import OpenPage
from kenning.interfaces.lsp.open_stores import OpenStores
from kenning.interfaces.lsp.responses import capability
from kenning.interfaces.lsp.text_edits import workspace_edit
from kenning.markdown import restructuring
from kenning.markdown.blocks import Block
from kenning.markdown.editing import Editor, Splice, spliced
from kenning.model.errors import ConflictError, InvalidError, KenningError
from kenning.model.identity import sha256
from kenning.model.settings_schema import Action
from kenning.pages.query.updates import edited_text
from kenning.pages.refactor.attach import attachment
from kenning.pages.refactor.delete import deletion
from kenning.pages.refactor.linking import Linker, escaped
from kenning.pages.refactor.sections import extraction, inlining, is_title
from kenning.pages.refactor.templates import ATTACH_TO_TODAY, TemplateContext, unused_key
from kenning.pages.refactor.transform import command_of, input_for, output_of
from kenning.pages.rewrites import PageRewrite, Rewrite
from kenning.text.encoding import newline_of

#: The default actions. Configuring an action of some type hides the defaults of that type.
_DEFAULTS = {
    "extract": Action("extract", "Extract section"),
    "extract_all": Action("extract_all", "Extract subsections"),
    "inline_section": Action("inline", "Inline as a section"),
    "inline_quote": Action("inline", "Inline as a quote", inline_type="quote", keep_target=True),
    "link": Action("link", "Link to a new page"),
    "sort": Action("sort", "Sort A-Z"),
    "sort_desc": Action("sort", "Sort Z-A", reverse=True),
    "today": ATTACH_TO_TODAY._replace(title="Attach to today"),
}
_WORD = re.compile(r"\w[\w-]*")
Work = Callable[[], Sequence[Rewrite]]
TRANSFORM = "kenning.transform"


class Transform(NamedTuple):
    """An action that runs a program, and so may start only when the user chooses it."""

    action: Action
    block: Block


class OfferedAction(NamedTuple):
    kind: str
    title: str
    work: Work | Transform


class ActionFinder:
    """Finds the actions that apply at a cursor or selection."""

    def __init__(self, page: OpenPage, selection: types.Range) -> None:
        self._page = page
        self._page_set, self._key = page.page_set, page.key
        self._start, self._end = map(page.lines.offset, (selection.start, selection.end))
        self._blocks = page.blocks_at(self._start)
        self._anchor = page.anchor_at(self._start)
        self._target = page.target_of(self._anchor) if self._anchor and self._anchor.link else None

    def offers(self) -> Iterator[OfferedAction]:
        yield from self._for_links()
        configured = self._page_set.settings.actions
        types_set = {action.type for action in configured.values()}
        defaults = {
            name: action for name, action in _DEFAULTS.items() if action.type not in types_set
        }
        for name, action in (defaults | dict(configured)).items():
            if work := getattr(self, f"_{action.type}")(action):
                yield OfferedAction(f"custom.{name}", action.title or name, work)
        yield from self._for_lists()

    def _innermost(self, type: str) -> Block | None:
        return next((block for block in self._blocks if block.type == type), None)

    def _for_links(self) -> Iterator[OfferedAction]:
        link = self._anchor.link if self._anchor else None
        if self._target:
            work = partial(deletion, self._page_set, [self._target], {})
            yield OfferedAction("refactor.delete", f"Delete the page {self._target}", work)
        elif link and self._page_set.is_dangling(self._key, link):
            key = self._page_set.target(self._key, link)
            key = key if "/" in link.target or link.style != "wiki" else self._beside(key)
            label = self._page.text[slice(*self._anchor.label)] if self._anchor else ""
            title = label if link.style == "markdown" else posixpath.basename(key)
            new_page = self._new_page(key, title)
            yield OfferedAction("quickfix", f"Create the page {key}", lambda: [new_page])

    def _for_lists(self) -> Iterator[OfferedAction]:
        marks = self._page_set.settings.markdown.formatting
        if listing := self._innermost("list"):
            is_numbered = restructuring.is_numbered(listing)
            mark = marks.list_token if is_numbered else f"1{marks.ordered_list_token}"
            title = f"Change to {'bullet' if is_numbered else 'ordered'} list"
            work = self._replacing(listing, partial(restructuring.remarked, listing, mark))
            yield OfferedAction("refactor.rewrite.list.type", title, work)
        if self._blocks and (outermost := self._blocks[-1]).type == "list":
            work = self._replacing(outermost, partial(restructuring.as_sections, outermost))
            yield OfferedAction("refactor.rewrite.list.section", "List to sections", work)
        if header := self._innermost("header"):
            work = self._replacing(header, partial(restructuring.as_list, header, marks.list_token))
            yield OfferedAction("refactor.rewrite.section.list", "Section to list", work)

    def _replacing(self, block: Block, text: Callable[[], str]) -> Work:
        return lambda: replacement(self._page, block, text(), with_section=True)

    def _beside(self, name: str) -> str:
        return posixpath.join(posixpath.dirname(self._key), name)

    def _new_page(self, key: str, title: str) -> PageRewrite:
        return PageRewrite(key, f"# {title or key}{newline_of(self._page.text)}")

    # One method for each type of action. None means that it doesn't apply here.

    def _extract(self, action: Action) -> Work | None:
        header = self._innermost("header")
        is_section = header and not is_title(header, self._page.document)
        return self._extracting([header], action) if header and is_section else None

    def _extract_all(self, action: Action) -> Work | None:
        header = self._innermost("header")
        inner = [child for child in header.children if child.type == "header"] if header else []
        return self._extracting(inner, action) if inner else None

    def _extracting(self, headers: list[Block], action: Action) -> Work:
        return partial(extraction, self._page_set, self._key, self._page.document, headers, action)

    def _inline(self, action: Action) -> Work | None:
        inclusion = self._innermost("ref")
        if not inclusion or self._page.target_of(inclusion.anchors[0]) in (None, self._key):
            return None
        return partial(inlining, self._page_set, self._key, self._page.document, inclusion, action)

    def _attach(self, action: Action) -> Work | None:
        header = self._innermost("header")
        is_on_title = header and is_title(header, self._page.document)
        key = self._target or (self._key if is_on_title else None)
        return (lambda: [*filter(None, [attachment(self._page_set, key, action)])]) if key else None

    def _sort(self, action: Action) -> Work | None:
        listing = self._innermost("list")
        if not listing or len(listing.children) < 2:
            return None
        return self._replacing(
            listing, partial(restructuring.sorted_list, listing, reverse=action.reverse)
        )

    def _link(self, action: Action) -> Work | None:
        text, (start, end) = self._page.text, self._selected_words()
        block = self._blocks[0] if self._blocks else None
        if not block or block.type in ("code", "html", "definition") or start == end:
            return None
        if any(anchor.start < end and start < anchor.end for anchor in block.anchors):
            return None

        def work() -> list[PageRewrite]:
            title = text[start:end]
            name = TemplateContext(self._page_set, {"title": title}).key(action.key_template)
            key = unused_key(self._page_set, self._beside(name))
            link = Linker(self._page_set, added=(key,)).link(
                self._key, key, title, action.link_type
            )
            linked = PageRewrite(self._key, spliced(text, [Splice(start, end, link)]))
            return [self._new_page(key, escaped(title)), linked]

        return work

    def _selected_words(self) -> tuple[int, int]:
        """Return the selection's span if it is within one line, or else the word at the cursor."""
        text, start, end = self._page.text, self._start, self._end
        line = self._page.lines.line_around(start)
        if end - start > 1:  # some editors always select the character under the cursor
            selected = re.compile(r"\S(?:.*\S)?").search(text, start, end)
            return selected.span() if selected and end <= line[1] else (start, start)
        words = (word.span() for word in _WORD.finditer(text, *line))
        return next((word for word in words if word[0] <= start <= word[1]), (start, start))

    def _transform(self, action: Action) -> Transform | None:
        return Transform(action, self._blocks[-1]) if self._blocks else None


def replacement(
    page: OpenPage, block: Block, text: str, *, with_section: bool
) -> list[PageRewrite]:
    editor = Editor(page.document)
    editor.replace(block, text, with_section=with_section)
    return [PageRewrite(page.key, edited_text(page.key, editor))]


class CodeActionProvider:
    """Answers code action requests.

    A choice goes to the editor and back as JSON: the page's URI, its hash, a range and a kind.
    """

    def __init__(self, stores: OpenStores, server: LanguageServer) -> None:
        self._stores = stores
        self._server = server
        self._client = server.client_capabilities
        resolved = "text_document.code_action.resolve_support.properties"
        self._can_resolve = "edit" in (capability(self._client, resolved) or ())

    def actions(self, params: types.CodeActionParams) -> list[types.CodeAction]:
        actions: list[types.CodeAction] = []
        start, end = params.range.start, params.range.end
        with self._stores.open_page(params.text_document.uri, scans=not self._can_resolve) as page:
            if page is None:
                return actions
            for offer in ActionFinder(page, params.range).offers():
                if _is_wanted(offer.kind, params.context.only):
                    choice = {
                        "uri": params.text_document.uri,
                        "hash": _hash(page),
                        "range": [start.line, start.character, end.line, end.character],
                        "kind": offer.kind,
                    }
                    with suppress(KenningError):  # it can't be done, and so isn't offered
                        actions.append(self._action(page, offer, choice))
        return actions

    def _action(
        self, page: OpenPage, offer: OfferedAction, choice: dict[str, Any]
    ) -> types.CodeAction:
        action = types.CodeAction(offer.title, offer.kind)
        if isinstance(offer.work, Transform):
            action.command = types.Command(offer.title, TRANSFORM, arguments=[choice])
        elif self._can_resolve:
            action.data = choice
        else:
            action.edit = workspace_edit(page.store, offer.work(), self._server)
        return action

    def resolve(self, action: types.CodeAction) -> types.CodeAction:
        if action.data:
            with self._chosen(action.data) as (page, work):
                if not isinstance(work, Transform):
                    action.edit = workspace_edit(page.store, work(), self._server)
        return action

    async def transform(self, choice: dict[str, Any]) -> None:
        """Run a transform's command and apply its output, answering other requests meanwhile."""
        with self._chosen(choice) as (page, work):
            if not isinstance(work, Transform):
                raise InvalidError("invalid_input", f"{choice['kind']} runs no command")
            command = command_of(page.page_set, work.action)
            given = input_for(page.page_set, work.block, work.action)
            folder = page.page_set.workspace.location.root or page.store.folder
        output = await asyncio.to_thread(output_of, command, given, folder)
        with self._stores.open_page(choice["uri"]) as now:
            block = _same_block(now, work.block) if now else None
            if now is None or block is None:
                raise _outdated()
            edit = workspace_edit(
                now.store, replacement(now, block, output, with_section=False), self._server
            )
        await self._server.workspace_apply_edit_async(types.ApplyWorkspaceEditParams(edit))

    @contextmanager
    def _chosen(self, choice: Any) -> Iterator[tuple[OpenPage, Work | Transform]]:
        try:
            uri, digest, kind = (str(choice[name]) for name in ("uri", "hash", "kind"))
            place = types.Range(
                types.Position(*choice["range"][:2]), types.Position(*choice["range"][2:])
            )
        except (KeyError, TypeError, ValueError):
            raise InvalidError("invalid_input", "this is no action that was offered") from None
        with self._stores.open_page(uri, scans=True) as page:
            offers = ActionFinder(page, place).offers() if page and _hash(page) == digest else ()
            offer = next((offer for offer in offers if offer.kind == kind), None)
            if page is None or offer is None:
                raise _outdated()
            yield page, offer.work


def _hash(page: OpenPage) -> str:
    return sha256(page.text.encode())


def _is_wanted(kind: str, only: Sequence[str] | None) -> bool:
    return not only or any(f"{kind}.".startswith(f"{prefix}.") for prefix in only)


def _same_block(page: OpenPage, old: Block) -> Block | None:
    """Find the block again by its text, since the user may have typed elsewhere meanwhile."""
    text = old.source[old.start : old.end]
    alike = [
        block
        for block in page.document
        if block.type == old.type and page.text[block.start : block.end] == text
    ]
    return min(alike, key=lambda block: abs(block.start - old.start), default=None)


def _outdated() -> ConflictError:
    return ConflictError("entity_conflict", "the text has changed since this action was chosen")
