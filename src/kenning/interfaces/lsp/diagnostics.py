"""Publish lint issues for open buffers, as they are edited and as others commit."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import get_args

from lsprotocol import types

from kenning.interfaces.lsp.open_page import FILE_START, OpenPage
from kenning.interfaces.lsp.open_stores import OpenStores
from kenning.interfaces.lsp.responses import explained
from kenning.mirrors.cursor import Cursor
from kenning.pages.lint.buffers import issues_of
from kenning.pages.lint.issue import ErrorCode
from kenning.pages.lint.located import LocatedIssue
from kenning.store import log

_PAUSE_SECONDS = 0.15
_POLL_SECONDS = 2
#: These are about what a page lacks, which is normal while it is being written.
_HINTS = ("missing_summary", "orphan_page", "uncited_page")


class Diagnostics:
    def __init__(
        self, stores: OpenStores, publish: Callable[[types.PublishDiagnosticsParams], None]
    ) -> None:
        self._stores = stores
        self._publish = publish
        self._published: dict[str, list[types.Diagnostic]] = {}
        self._task: asyncio.Task[None] | None = None

    def changed(self, uri: str) -> None:
        """Recheck this buffer once typing pauses, then the others, which may link to it."""
        if self._task:
            self._task.cancel()
        self._task = asyncio.create_task(self._follow(uri))

    async def _follow(self, first: str) -> None:
        await asyncio.sleep(_PAUSE_SECONDS)
        seen = None
        while True:
            if seen != (seen := self._cursors()):
                uris = {*self._published, *(buffer.uri for buffer in self._stores.buffers())}
                for uri in sorted(uris, key=lambda uri: uri != first):
                    self._check(uri)
                    await asyncio.sleep(0.001)  # let a waiting request go first
            await asyncio.sleep(_POLL_SECONDS)

    def _cursors(self) -> list[Cursor]:
        cursors = []
        with suppress(Exception):  # `_check` meets the same fault, and shows it
            for workspace in self._stores.stores():
                with workspace, self._stores.open_store(workspace) as store:
                    cursors.append(log.head(workspace.database))
                    store.titles.catch_up(store.page_set)  # so that no completion waits for it
        return cursors

    def _check(self, uri: str) -> None:
        buffer = self._stores.buffer(uri)
        found = self._found(uri) if buffer else []
        if found != self._published.pop(uri, None):
            self._publish(
                types.PublishDiagnosticsParams(uri, found, buffer.version if buffer else None)
            )
        if buffer:
            self._published[uri] = found

    def _found(self, uri: str) -> list[types.Diagnostic]:
        try:
            with self._stores.open_page(uri) as page:
                if page is None:
                    return []
                return [_diagnostic(page, issue) for issue in issues_of(page.page_set, page.key)]
        except Exception as fault:
            code, message = explained(fault)
            return [
                types.Diagnostic(
                    FILE_START, message, types.DiagnosticSeverity.Error, code, source="kenning"
                )
            ]


def _diagnostic(page: OpenPage, issue: LocatedIssue) -> types.Diagnostic:
    severity = types.DiagnosticSeverity.Warning
    if issue.code in get_args(ErrorCode):
        severity = types.DiagnosticSeverity.Error
    elif issue.code in _HINTS:
        severity = types.DiagnosticSeverity.Hint
    place = page.lines.range(issue.start, issue.end or page.lines.line_around(issue.start)[1])
    return types.Diagnostic(place, issue.message, severity, issue.code, source="kenning")
