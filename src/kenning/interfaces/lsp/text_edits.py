"""Renaming and formatting."""

import os
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import pairwise, takewhile

from lsprotocol import types

from kenning.interfaces.lsp.open_page import OpenPage, OpenStore, Ruler
from kenning.markdown.keys import key_problem
from kenning.model.errors import InvalidError, NotFoundError
from kenning.pages.refactor.normalize import Normalizer
from kenning.pages.refactor.rename import moving, renaming
from kenning.pages.rewrites import PageRewrite
from kenning.pages.unsaved import UnsavedPageSet
from kenning.workspace.location import is_inside

# MERGED: New texts for pages, as the smallest edits that an editor can make to its files.

Step = types.TextDocumentEdit | types.CreateFile | types.RenameFile | types.DeleteFile


def text_edits(old: Ruler, new: Ruler) -> list[types.TextEdit]:
    """Only what differs is replaced, so the cursor, marks and folds stay where they are."""
    before, after = ([*each.line_starts, len(each.text)] for each in (old, new))
    matcher = SequenceMatcher(
        a=[old.text[start:end] for start, end in pairwise(before)],
        b=[new.text[start:end] for start, end in pairwise(after)],
    )
    return [
        _narrowed(old, before[first], before[last], new.text[after[new_first] : after[new_last]])
        for tag, first, last, new_first, new_last in matcher.get_opcodes()
        if tag != "equal"
    ]


def _narrowed(ruler: Ruler, start: int, end: int, text: str) -> types.TextEdit:
    # No position can name the middle of a CRLF.
    old = ruler.text[start:end]
    head = len(_shared_start(old, text).removesuffix("\r"))
    tail = len(_shared_start(old[head:][::-1], text[head:][::-1]).removesuffix("\n"))
    return types.TextEdit(ruler.range(start + head, end - tail), text[head : len(text) - tail])


def _shared_start(one: str, other: str) -> str:
    pairs = takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))
    return one[: sum(1 for _ in pairs)]


def workspace_edit(
    shelf: OpenStore, rewrites: Sequence[PageRewrite], client: types.ClientCapabilities
) -> types.WorkspaceEdit:
    """Texts are written first, and files moved or removed last, so a failure loses nothing."""
    steps = [step for each in rewrites for step in _steps(shelf, each)]
    steps.sort(key=lambda step: isinstance(step, types.RenameFile | types.DeleteFile))
    can = (
        client.workspace and client.workspace.workspace_edit
    ) or types.WorkspaceEditClientCapabilities()
    kinds = {step.kind for step in steps if not isinstance(step, types.TextDocumentEdit)}
    if lacking := kinds.difference(can.resource_operations or ()):
        raise InvalidError(
            "invalid_input",
            f"this editor doesn't let a server {' or '.join(sorted(lacking))} files",
            hint="Use the command line.",
        )
    if can.document_changes or kinds:
        return types.WorkspaceEdit(document_changes=steps)
    edits = (step for step in steps if isinstance(step, types.TextDocumentEdit))
    return types.WorkspaceEdit(
        {
            step.text_document.uri: [
                each for each in step.edits if isinstance(each, types.TextEdit)
            ]
            for step in edits
        }
    )


def _steps(shelf: OpenStore, rewrite: PageRewrite) -> Iterator[Step]:
    key, text, old_key = rewrite.key, rewrite.text, rewrite.old_key or rewrite.key
    uri, is_new = shelf.uri(old_key), not shelf.library.existing([old_key])
    if text is None:
        yield types.DeleteFile(uri)
        return
    if is_new or key != old_key:
        _check_key(shelf, key)
    if is_new:
        yield types.CreateFile(uri)
    old = shelf.ruler_of("" if is_new else shelf.library.text(old_key))
    if text != old.text:
        version = shelf.buffers[old_key].version if old_key in shelf.buffers else None
        document = types.OptionalVersionedTextDocumentIdentifier(uri, version)
        yield types.TextDocumentEdit(document, text_edits(old, shelf.ruler_of(text)))
    if key != old_key:
        yield types.RenameFile(uri, shelf.uri(key))


def _check_key(shelf: OpenStore, key: str) -> None:
    if problem := key_problem(key):
        raise InvalidError("invalid_slug", f"{key!r} can't name a page: {problem}")
    shelf.library.workspace.folder.check_place(key)


# MERGED: Renaming and formatting.


def formatting(focus: OpenPage, _: types.DocumentFormattingParams) -> list[types.TextEdit]:
    text = Normalizer(focus.library).normalized(focus.key, focus.text)
    return text_edits(focus.ruler, focus.shelf.ruler_of(text))


def prepare_rename(
    focus: OpenPage, params: types.PrepareRenameParams
) -> types.PrepareRenamePlaceholder:
    """The name is a path from this page's folder, as in a Markdown link."""
    offset = focus.ruler.offset(params.position)
    anchor = focus.anchor_at(offset)
    place = (anchor.start, anchor.end) if anchor else focus.ruler.line_around(offset)
    name = posixpath.relpath(f"/{_renamed_at(focus, offset)}", posixpath.dirname(f"/{focus.key}"))
    return types.PrepareRenamePlaceholder(focus.ruler.range(*place), name)


def rename(focus: OpenPage, params: types.RenameParams) -> list[PageRewrite]:
    old = _renamed_at(focus, focus.ruler.offset(params.position))
    name = params.new_name.strip().removesuffix(".md")
    new = posixpath.normpath(posixpath.join(posixpath.dirname(focus.key), name)).lstrip("/")
    return [] if new == old else renaming(focus.library, old, new if name else "")


def _renamed_at(focus: OpenPage, offset: int) -> str:
    """The page under the cursor or, anywhere else, this one."""
    anchor = focus.anchor_at(offset)
    key = focus.target_of(anchor) if anchor else focus.key
    if key is None:
        raise NotFoundError("page_not_found", "this link leads to no page")
    return key


def following(library: UnsavedPageSet, paths: Mapping[str, str]) -> list[PageRewrite]:
    """For files and folders that the editor is about to move: their links, and those to them."""
    folder, moves = library.workspace.folder, {}
    for old, new in (map(os.path.realpath, move) for move in paths.items()):
        for key in library.keys:
            path = folder.path_of(key)
            if is_inside(path, old) and (moved := folder.key_at(new + path[len(old) :])):
                moves[key] = moved
    return [PageRewrite(each.old_key or each.key, each.text) for each in moving(library, moves)]
