"""List the code actions at a place, and carry out the one that the person chooses."""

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
from kenning.markdown.links import leads_out
from kenning.model.errors import ConflictError, InvalidError, KenningError
from kenning.model.identity import sha256
from kenning.model.settings_schema import Action
from kenning.pages.query.updates import edited_text
from kenning.pages.refactor.attach import attachment
from kenning.pages.refactor.delete import deletion
from kenning.pages.refactor.linking import Linker, escaped
from kenning.pages.refactor.sections import extraction, inlining, is_title
from kenning.pages.refactor.templates import ATTACH_TO_TODAY, Filling, vacant
from kenning.pages.refactor.transform import command_of, input_for, output_of
from kenning.pages.rewrites import PageRewrite
from kenning.text.encoding import newline_of

# MERGED: Code actions: what can be done at the cursor. Each is only worked out once it is wanted.

#: Those of a type stand in until the settings have an action of that type.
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


class Transform(NamedTuple):
    """It runs a program, so only the person's choosing it may start it."""

    action: Action
    block: Block


Work = Callable[[], list[PageRewrite]]


class OfferedAction(NamedTuple):
    kind: str
    title: str
    work: Work | Transform


class Spot:
    def __init__(self, focus: OpenPage, selection: types.Range) -> None:
        self._focus = focus
        self._library, self._key = focus.library, focus.key
        self._start, self._end = map(focus.ruler.offset, (selection.start, selection.end))
        self._blocks = focus.blocks_at(self._start)
        self._anchor = focus.anchor_at(self._start)
        self._target = focus.target_of(self._anchor) if self._anchor and self._anchor.link else None

    def offers(self) -> Iterator[OfferedAction]:
        yield from self._for_links()
        configured = self._library.settings.actions
        types_set = {action.type for action in configured.values()}
        defaults = {name: each for name, each in _DEFAULTS.items() if each.type not in types_set}
        for name, action in (defaults | dict(configured)).items():
            if work := getattr(self, f"_{action.type}")(action):
                yield OfferedAction(f"custom.{name}", action.title or name, work)
        yield from self._for_lists()

    def _innermost(self, type: str) -> Block | None:
        return next((block for block in self._blocks if block.type == type), None)

    def _for_links(self) -> Iterator[OfferedAction]:
        link = self._anchor.link if self._anchor else None
        if self._target:
            work = partial(deletion, self._library, [self._target], {})
            yield OfferedAction("refactor.delete", f"Delete the page {self._target}", work)
        elif link and not (
            leads_out(link, self._key) or self._library.names_a_file(self._key, link)
        ):
            key = self._library.target(self._key, link)
            key = key if "/" in link.target or link.style != "wiki" else self._beside(key)
            label = self._focus.text[slice(*self._anchor.label)] if self._anchor else ""
            page = self._new_page(
                key, label if link.style == "markdown" else posixpath.basename(key)
            )
            yield OfferedAction("quickfix", f"Create the page {key}", lambda: [page])

    def _for_lists(self) -> Iterator[OfferedAction]:
        marks = self._library.settings.markdown.formatting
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
        return lambda: replacement(self._focus, block, text(), with_section=True)

    def _beside(self, name: str) -> str:
        return posixpath.join(posixpath.dirname(self._key), name)

    def _new_page(self, key: str, title: str) -> PageRewrite:
        return PageRewrite(key, f"# {title or key}{newline_of(self._focus.text)}")

    # One method for each type of action. None means that it doesn't apply here.

    def _extract(self, action: Action) -> Work | None:
        header = self._innermost("header")
        is_section = header and not is_title(header, self._focus.document)
        return self._extracting([header], action) if header and is_section else None

    def _extract_all(self, action: Action) -> Work | None:
        header = self._innermost("header")
        inner = [each for each in header.children if each.type == "header"] if header else []
        return self._extracting(inner, action) if inner else None

    def _extracting(self, headers: list[Block], action: Action) -> Work:
        return partial(extraction, self._library, self._key, self._focus.document, headers, action)

    def _inline(self, action: Action) -> Work | None:
        inclusion = self._innermost("ref")
        if not inclusion or self._focus.target_of(inclusion.anchors[0]) in (None, self._key):
            return None
        return partial(inlining, self._library, self._key, self._focus.document, inclusion, action)

    def _attach(self, action: Action) -> Work | None:
        header = self._innermost("header")
        is_on_title = header and is_title(header, self._focus.document)
        key = self._target or (self._key if is_on_title else None)
        return (lambda: [*filter(None, [attachment(self._library, key, action)])]) if key else None

    def _sort(self, action: Action) -> Work | None:
        listing = self._innermost("list")
        if not listing or len(listing.children) < 2:
            return None
        return self._replacing(
            listing, partial(restructuring.sorted_list, listing, reverse=action.reverse)
        )

    def _link(self, action: Action) -> Work | None:
        text, (start, end) = self._focus.text, self._selected_words()
        holder = self._blocks[0] if self._blocks else None
        if not holder or holder.type in ("code", "html", "definition") or start == end:
            return None
        if any(anchor.start < end and start < anchor.end for anchor in holder.anchors):
            return None

        def work() -> list[PageRewrite]:
            title = text[start:end]
            name = Filling(self._library, {"title": title}).key(action.key_template)
            key = vacant(self._library, self._beside(name))
            link = Linker(self._library, added=(key,)).link(self._key, key, title, action.link_type)
            linked = PageRewrite(self._key, spliced(text, [Splice(start, end, link)]))
            return [self._new_page(key, escaped(title)), linked]

        return work

    def _selected_words(self) -> tuple[int, int]:
        """The selection, if it is within a line, or else the word at the cursor."""
        text, start, end = self._focus.text, self._start, self._end
        line = self._focus.ruler.line_around(start)
        if end - start > 1:  # some editors always select the character under the cursor
            selected = re.compile(r"\S(?:.*\S)?").search(text, start, end)
            return selected.span() if selected and end <= line[1] else (start, start)
        words = (word.span() for word in _WORD.finditer(text, *line))
        return next((word for word in words if word[0] <= start <= word[1]), (start, start))

    def _transform(self, action: Action) -> Transform | None:
        return Transform(action, self._blocks[-1]) if self._blocks else None


def replacement(
    focus: OpenPage, block: Block, text: str, *, with_section: bool
) -> list[PageRewrite]:
    editor = Editor(focus.document)
    editor.replace(block, text, with_section=with_section)
    return [PageRewrite(focus.key, edited_text(focus.key, editor))]


# MERGED: List the code actions at a place, and carry out the one that the person chooses.

TRANSFORM = "kenning.transform"


class Chooser:
    """A choice goes to the editor and back as JSON: the page, its hash, a range and a kind."""

    def __init__(self, shelves: OpenStores, server: LanguageServer) -> None:
        self._stores = shelves
        self._server = server
        self._client = server.client_capabilities
        resolved = "text_document.code_action.resolve_support.properties"
        self._can_wait = "edit" in (capability(self._client, resolved) or ())

    def actions(self, params: types.CodeActionParams) -> list[types.CodeAction]:
        actions = []
        start, end = params.range.start, params.range.end
        with self._stores.focus(params.text_document.uri, scans=not self._can_wait) as focus:
            for offer in Spot(focus, params.range).offers() if focus else ():
                if focus and _is_wanted(offer.kind, params.context.only):
                    choice = {
                        "uri": params.text_document.uri,
                        "hash": _hash(focus),
                        "range": [start.line, start.character, end.line, end.character],
                        "kind": offer.kind,
                    }
                    with suppress(KenningError):  # it can't be done, and so isn't offered
                        actions.append(self._action(focus, offer, choice))
        return actions

    def _action(
        self, focus: OpenPage, offer: OfferedAction, choice: dict[str, Any]
    ) -> types.CodeAction:
        action = types.CodeAction(offer.title, offer.kind)
        if isinstance(offer.work, Transform):
            action.command = types.Command(offer.title, TRANSFORM, arguments=[choice])
        elif self._can_wait:
            action.data = choice
        else:
            action.edit = workspace_edit(focus.shelf, offer.work(), self._client)
        return action

    def resolve(self, action: types.CodeAction) -> types.CodeAction:
        if action.data:
            with self._chosen(action.data) as (focus, work):
                if not isinstance(work, Transform):
                    action.edit = workspace_edit(focus.shelf, work(), self._client)
        return action

    async def transform(self, choice: dict[str, Any]) -> None:
        """Other requests are answered while the command runs."""
        with self._chosen(choice) as (focus, work):
            if not isinstance(work, Transform):
                raise InvalidError("invalid_input", f"{choice['kind']} runs no command")
            command = command_of(focus.library, work.action)
            given = input_for(focus.library, work.block, work.action)
            folder = focus.library.workspace.location.root or focus.shelf.folder
        output = await asyncio.to_thread(output_of, command, given, folder)
        with self._stores.focus(choice["uri"]) as now:
            block = _same_block(now, work.block) if now else None
            if now is None or block is None:
                raise _outdated()
            edit = workspace_edit(
                now.shelf, replacement(now, block, output, with_section=False), self._client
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
        with self._stores.focus(uri, scans=True) as focus:
            offers = Spot(focus, place).offers() if focus and _hash(focus) == digest else ()
            offer = next((each for each in offers if each.kind == kind), None)
            if focus is None or offer is None:
                raise _outdated()
            yield focus, offer.work


def _hash(focus: OpenPage) -> str:
    return sha256(focus.text.encode())


def _is_wanted(kind: str, only: Sequence[str] | None) -> bool:
    return not only or any(f"{kind}.".startswith(f"{each}.") for each in only)


def _same_block(focus: OpenPage, old: Block) -> Block | None:
    """The person may have gone on typing elsewhere."""
    text = old.source[old.start : old.end]
    alike = [
        each
        for each in focus.document
        if each.type == old.type and focus.text[each.start : each.end] == text
    ]
    return min(alike, key=lambda each: abs(each.start - old.start), default=None)


def _outdated() -> ConflictError:
    return ConflictError("entity_conflict", "the text has changed since this action was chosen")
