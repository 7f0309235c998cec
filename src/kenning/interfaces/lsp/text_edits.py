"""Turn page rewrites into minimal LSP edits, and answer rename and formatting requests."""

import os
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import pairwise, takewhile

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from kenning.interfaces.lsp.open_page import LineIndex, OpenPage, OpenStore
from kenning.markdown.editing import spliced
from kenning.markdown.keys import key_problem
from kenning.model.errors import InvalidError, NotFoundError
from kenning.pages.refactor.normalize import Normalizer
from kenning.pages.refactor.rename import moving, renaming
from kenning.pages.rewrites import FileRewrite, PageRewrite, Rewrite
from kenning.pages.unsaved import UnsavedPageSet
from kenning.text.encoding import decode
from kenning.workspace.location import is_inside

Step = types.TextDocumentEdit | types.CreateFile | types.RenameFile | types.DeleteFile


def text_edits(old: LineIndex, new: LineIndex) -> list[types.TextEdit]:
    """Diff two texts into minimal edits, so that the cursor, marks and folds stay in place."""
    before, after = ([*lines.line_starts, len(lines.text)] for lines in (old, new))
    matcher = SequenceMatcher(
        a=[old.text[start:end] for start, end in pairwise(before)],
        b=[new.text[start:end] for start, end in pairwise(after)],
    )
    return [
        _narrowed(old, before[first], before[last], new.text[after[new_first] : after[new_last]])
        for tag, first, last, new_first, new_last in matcher.get_opcodes()
        if tag != "equal"
    ]


def _narrowed(lines: LineIndex, start: int, end: int, text: str) -> types.TextEdit:
    # No position can name the middle of a CRLF.
    old = lines.text[start:end]
    head = len(_shared_start(old, text).removesuffix("\r"))
    tail = len(_shared_start(old[head:][::-1], text[head:][::-1]).removesuffix("\n"))
    return types.TextEdit(lines.range(start + head, end - tail), text[head : len(text) - tail])


def _shared_start(one: str, other: str) -> str:
    pairs = takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))
    return one[: sum(1 for _ in pairs)]


def workspace_edit(
    store: OpenStore, rewrites: Sequence[Rewrite], server: LanguageServer
) -> types.WorkspaceEdit:
    """Build a workspace edit. Moves and deletions go last, so that a failure loses no text.

    The user is shown the warnings that came of planning it, such as a mention that it leaves.
    """
    client, warnings = server.client_capabilities, store.page_set.workspace.warnings
    opened = {
        document.path: document.source for document in server.workspace.text_documents.values()
    }
    for file in [rewrite for rewrite in rewrites if isinstance(rewrite, FileRewrite)]:
        saved = decode(file.content).text
        if opened.get(os.path.normpath(os.path.join(store.folder, file.path)), saved) != saved:
            warnings.append(f"mention left: {file.path} has unsaved changes, so its links stay")
            rewrites = [rewrite for rewrite in rewrites if rewrite is not file]
    if warnings:
        message = types.ShowMessageParams(types.MessageType.Warning, "\n".join(warnings))
        server.window_show_message(message)
        warnings.clear()
    steps = [step for rewrite in rewrites for step in _steps(store, rewrite)]
    steps.sort(key=lambda step: isinstance(step, types.RenameFile | types.DeleteFile))
    declared = client.workspace.workspace_edit if client.workspace else None
    supported = declared or types.WorkspaceEditClientCapabilities()
    kinds = {step.kind for step in steps if not isinstance(step, types.TextDocumentEdit)}
    if lacking := kinds.difference(supported.resource_operations or ()):
        raise InvalidError(
            "invalid_input",
            f"this editor doesn't let a server {' or '.join(sorted(lacking))} files",
            hint="Use the command line.",
        )
    if supported.document_changes or kinds:
        return types.WorkspaceEdit(document_changes=steps)
    changes = {
        step.text_document.uri: [edit for edit in step.edits if isinstance(edit, types.TextEdit)]
        for step in steps
        if isinstance(step, types.TextDocumentEdit)
    }
    return types.WorkspaceEdit(changes)


def _steps(store: OpenStore, rewrite: Rewrite) -> Iterator[Step]:
    if isinstance(rewrite, FileRewrite):
        old = store.lines_of(decode(rewrite.content).text)
        document = types.OptionalVersionedTextDocumentIdentifier(store.file_uri(rewrite.path), None)
        new = store.lines_of(spliced(old.text, rewrite.splices))
        yield types.TextDocumentEdit(document, text_edits(old, new))
        return
    key, text, old_key = rewrite.key, rewrite.text, rewrite.old_key or rewrite.key
    uri, is_new = store.uri(old_key), not store.page_set.existing([old_key])
    if text is None:
        yield types.DeleteFile(uri)
        return
    if is_new or key != old_key:
        _check_key(store, key)
    if is_new:
        yield types.CreateFile(uri)
    old = store.lines_of("" if is_new else store.page_set.text(old_key))
    if text != old.text:
        version = store.buffers[old_key].version if old_key in store.buffers else None
        document = types.OptionalVersionedTextDocumentIdentifier(uri, version)
        yield types.TextDocumentEdit(document, text_edits(old, store.lines_of(text)))
    if key != old_key:
        yield types.RenameFile(uri, store.uri(key))


def _check_key(store: OpenStore, key: str) -> None:
    if problem := key_problem(key):
        raise InvalidError("invalid_slug", f"{key!r} can't name a page: {problem}")
    store.page_set.workspace.folder.check_place(key)


def formatting(page: OpenPage, _: types.DocumentFormattingParams) -> list[types.TextEdit]:
    text = Normalizer(page.page_set).normalized(page.key, page.text)
    return text_edits(page.lines, page.store.lines_of(text))


def prepare_rename(
    page: OpenPage, params: types.PrepareRenameParams
) -> types.PrepareRenamePlaceholder:
    """Offer the page's current name, as a path relative to this page's folder."""
    offset = page.lines.offset(params.position)
    anchor = page.anchor_at(offset)
    place = (anchor.start, anchor.end) if anchor else page.lines.line_around(offset)
    name = posixpath.relpath(f"/{_renamed_at(page, offset)}", posixpath.dirname(f"/{page.key}"))
    return types.PrepareRenamePlaceholder(page.lines.range(*place), name)


def rename(page: OpenPage, params: types.RenameParams) -> list[Rewrite]:
    old = _renamed_at(page, page.lines.offset(params.position))
    name = params.new_name.strip().removesuffix(".md")
    new = posixpath.normpath(posixpath.join(posixpath.dirname(page.key), name)).lstrip("/")
    return [] if new == old else renaming(page.page_set, old, new if name else "")


def _renamed_at(page: OpenPage, offset: int) -> str:
    """Return the page that the link at an offset leads to, or else this page."""
    anchor = page.anchor_at(offset)
    key = page.target_of(anchor) if anchor else page.key
    if key is None:
        raise NotFoundError("page_not_found", "this link leads to no page")
    return key


def following(page_set: UnsavedPageSet, paths: Mapping[str, str]) -> list[Rewrite]:
    """Rewrite the links in and to the files and folders that the editor is about to move."""
    folder, moves = page_set.workspace.folder, {}
    for old, new in (map(os.path.realpath, move) for move in paths.items()):
        for key in page_set.keys:
            path = folder.path_of(key)
            if is_inside(path, old) and (moved := folder.key_at(new + path[len(old) :])):
                moves[key] = moved
    return [
        PageRewrite(move.old_key or move.key, move.text) if isinstance(move, PageRewrite) else move
        for move in moving(page_set, moves)
    ]
