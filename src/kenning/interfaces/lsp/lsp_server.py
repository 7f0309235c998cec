"""The language server's class, which routes each LSP request to its handler."""

import logging
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib.metadata import version
from typing import Any

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from kenning.interfaces.lsp import completion, navigation, text_edits
from kenning.interfaces.lsp.code_actions import TRANSFORM, CodeActionProvider
from kenning.interfaces.lsp.diagnostics import Diagnostics
from kenning.interfaces.lsp.open_page import LineIndex, OpenPage
from kenning.interfaces.lsp.open_stores import OpenStores, path_of
from kenning.interfaces.lsp.responses import AnsweringProtocol, answering, capability
from kenning.interfaces.lsp.text_edits import workspace_edit
from kenning.model.settings_schema import CompletionSettings
from kenning.pages.page_set import reading
from kenning.pages.query.selection import ranked

_PAGE_HANDLERS: dict[str, Callable[[OpenPage, Any], object]] = {
    types.TEXT_DOCUMENT_DEFINITION: navigation.definition,
    types.TEXT_DOCUMENT_REFERENCES: navigation.references,
    types.TEXT_DOCUMENT_INLAY_HINT: navigation.inlay_hints,
    types.TEXT_DOCUMENT_HOVER: navigation.hover,
    types.TEXT_DOCUMENT_FORMATTING: text_edits.formatting,
    types.TEXT_DOCUMENT_PREPARE_RENAME: text_edits.prepare_rename,
}
_CHANGES = (
    types.TEXT_DOCUMENT_DID_OPEN,
    types.TEXT_DOCUMENT_DID_CHANGE,
    types.TEXT_DOCUMENT_DID_SAVE,
    types.TEXT_DOCUMENT_DID_CLOSE,
)
_MOVABLE = types.FileOperationRegistrationOptions(
    [
        types.FileOperationFilter(types.FileOperationPattern(glob, kind), "file")
        for glob, kind in (
            ("**/*.{md,mdx}", types.FileOperationPatternKind.File),
            ("**", types.FileOperationPatternKind.Folder),
        )
    ]
)


class KenningLanguageServer(LanguageServer):
    def __init__(self) -> None:
        # Whole texts, so that nothing depends on how two programs count columns.
        sync = types.TextDocumentSyncKind.Full
        super().__init__("kenning", version("kenning"), sync, protocol_cls=AnsweringProtocol)
        # pygls would log a traceback for each refusal, which the editor shows anyway.
        logging.getLogger("pygls").setLevel(logging.CRITICAL)
        self._on(types.INITIALIZE, self._initialize)

    def _initialize(self, _: types.InitializeParams) -> None:
        self._stores = OpenStores(self.workspace)
        diagnostics = Diagnostics(self._stores, self.text_document_publish_diagnostics)
        for method in _CHANGES:
            self._on(method, lambda params: diagnostics.changed(params.text_document.uri))
        for method, answer in _PAGE_HANDLERS.items():
            self._on(method, self._with_page(answer))
        triggers = types.CompletionOptions(self._trigger_characters())
        self._on(types.TEXT_DOCUMENT_COMPLETION, self._with_page(completion.complete), triggers)
        self._on(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL, self._symbols)
        self._on(types.TEXT_DOCUMENT_FOLDING_RANGE, self._folds)
        self._on(types.WORKSPACE_SYMBOL, lambda params: list(self._workspace_symbols(params.query)))
        self._on(types.TEXT_DOCUMENT_RENAME, self._rename)
        self._on(types.WORKSPACE_WILL_RENAME_FILES, self._follow_files, _MOVABLE)
        provider = CodeActionProvider(self._stores, self)
        self._on(types.TEXT_DOCUMENT_CODE_ACTION, provider.actions)
        self._on(types.CODE_ACTION_RESOLVE, provider.resolve)

        @self.command(TRANSFORM)
        async def transform(choice: Any) -> None:  # pygls needs the annotation to be a class
            with answering():
                await provider.transform(choice)

    def _on(self, method: str, answer: Callable[[Any], object], options: object = None) -> None:
        @self.feature(method, options)
        def handle(params: Any) -> object:
            with answering():
                return answer(params)

    def _with_page(self, answer: Callable[[OpenPage, Any], object]) -> Callable[[Any], object]:
        def handle(params: Any) -> object:
            with self._stores.open_page(params.text_document.uri) as page:
                return answer(page, params) if page else None

        return handle

    def _trigger_characters(self) -> list[str]:
        characters: list[str] = []
        with suppress(Exception):  # the first page's diagnostics will show what is wrong
            for workspace in self._stores.stores():
                with workspace:
                    characters += workspace.settings.completion.trigger_characters
        return list(dict.fromkeys(characters or CompletionSettings().trigger_characters))

    def _lines(self, params: Any) -> LineIndex:
        buffer = self._stores.buffer(params.text_document.uri)
        return LineIndex(buffer.text if buffer else "", self.workspace.position_codec)

    def _folds(self, params: types.FoldingRangeParams) -> list[types.FoldingRange]:
        return navigation.folds(self._lines(params))

    def _symbols(self, params: types.DocumentSymbolParams) -> object:
        found = navigation.symbols(self._lines(params))
        name = "text_document.document_symbol.hierarchical_document_symbol_support"
        if capability(self.client_capabilities, name):
            return found
        return list(navigation.flattened(params.text_document.uri, found))

    def _workspace_symbols(self, query: str) -> Iterator[types.SymbolInformation]:
        for workspace in self._stores.stores():
            with workspace:
                self._stores.absorb(workspace)
                by_words = reading(
                    workspace, lambda pages: ranked(pages, query, None), searches=True
                )
                with self._stores.open_store(workspace) as store:
                    yield from navigation.page_symbols(store, query, by_words)

    def _rename(self, params: types.RenameParams) -> types.WorkspaceEdit | None:
        with self._stores.open_page(params.text_document.uri, scans=True) as page:
            if page is None:
                return None
            rewrites = text_edits.rename(page, params)
            return workspace_edit(page.store, rewrites, self)

    def _follow_files(self, params: types.RenameFilesParams) -> types.WorkspaceEdit | None:
        paths = {path_of(file.old_uri): path_of(file.new_uri) for file in params.files}
        for workspace in self._stores.stores():
            with workspace, self._stores.open_store(workspace, scans=True) as store:
                if rewrites := text_edits.following(store.page_set, paths):
                    return workspace_edit(store, rewrites, self)
        return None
