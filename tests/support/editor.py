"""An editor for the tests: pygls's client over stdio, with buffers that take the server's edits."""

import asyncio
import os
import re
import sys
from pathlib import Path
from unittest.mock import patch

from lsprotocol import converters, types
from pygls.lsp.client import LanguageClient
from pygls.uris import to_fs_path

CAPABLE = {
    "workspace": {
        "applyEdit": True,
        "workspaceEdit": {
            "documentChanges": True,
            "resourceOperations": ["create", "rename", "delete"],
        },
    },
    "textDocument": {
        "documentSymbol": {"hierarchicalDocumentSymbolSupport": True},
        "codeAction": {"resolveSupport": {"properties": ["edit"]}},
    },
}
CONVERTER = converters.get_converter()
# Its own hook takes an action that has a command for a bare command.
CONVERTER.register_structure_hook(
    types.Command | types.CodeAction, lambda data, _: CONVERTER.structure(data, types.CodeAction)
)


def position_at(text, offset, encoding="utf-16-le"):
    lines = re.split(r"\r\n|\r|\n", text[:offset])
    width = len(" ".encode(encoding))
    return {"line": len(lines) - 1, "character": len(lines[-1].encode(encoding)) // width}


def offset_at(text, position):
    start = [0, *(end.end() for end in re.finditer(r"\r\n|\r|\n", text))][position.line]
    before = text[start:].encode("utf-16-le", "replace")[: 2 * position.character]
    return start + len(before.decode("utf-16-le"))


def edited(text, edits):
    for edit in sorted(edits, key=lambda edit: edit.range.start, reverse=True):
        start, end = offset_at(text, edit.range.start), offset_at(text, edit.range.end)
        text = text[:start] + edit.new_text + text[end:]
    return text


def path_of(uri):
    return Path(to_fs_path(uri))


class Editor:
    def __init__(self, home, capabilities=CAPABLE, root=None):
        self.buffers, self.versions, self.diagnostics = {}, {}, {}
        self.messages = []
        self.runner = asyncio.Runner()
        self.client = client = LanguageClient("test", "1", converter_factory=lambda: CONVERTER)

        @client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        def keep(params):
            self.diagnostics[path_of(params.uri)] = params.diagnostics

        @client.feature(types.WINDOW_SHOW_MESSAGE)
        def show(params):
            self.messages.append(params.message)

        @client.feature(types.WORKSPACE_APPLY_EDIT)
        def apply(params):
            self.apply(params.edit)
            return types.ApplyWorkspaceEditResult(True)

        environment = {"PATH": os.environ["PATH"], "HOME": str(home), "USERPROFILE": str(home)}
        self.runner.run(client.start_io(sys.executable, "-m", "kenning", "lsp", env=environment))
        uri = root and root.as_uri()
        self.server = self.ask("initialize", capabilities=capabilities, rootUri=uri).capabilities
        self.tell("initialized")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.runner.run(self._stop())
        self.runner.close()

    async def _stop(self):
        await self.client.shutdown_async(None)
        self.client.exit(None)
        await self.client.stop()

    def _typed(self, method, params):
        return CONVERTER.structure(params, types.METHOD_TO_TYPES[method][2])

    def send(self, method, params):
        async def answer():
            return await asyncio.wait_for(
                self.client.protocol.send_request_async(method, params), 60
            )

        return self.runner.run(answer())

    def send_as_is(self, method, params):
        """Without the client's own check that the parameters fit."""
        with patch.object(self.client.protocol, "get_message_type", lambda _: None):
            return self.send(method, params)

    def ask(self, method, **params):
        return self.send(method, self._typed(method, params))

    def tell(self, method, **params):
        self.client.protocol.notify(method, self._typed(method, params))

    def open(self, path, text=None):
        """Give it that text, opening it if need be."""
        text = path.read_bytes().decode() if text is None else text
        self.versions[path] = version = self.versions.get(path, 0) + 1
        document = {"uri": path.as_uri(), "version": version}
        if path in self.buffers:
            changes = [{"text": text}]
            self.tell("textDocument/didChange", textDocument=document, contentChanges=changes)
        else:
            document |= {"languageId": "markdown", "text": text}
            self.tell("textDocument/didOpen", textDocument=document)
        self.buffers[path] = text
        return path

    def close(self, path):
        del self.buffers[path]
        self.tell("textDocument/didClose", textDocument={"uri": path.as_uri()})

    def about(self, method, path, **params):
        if path not in self.buffers:
            self.open(path)
        return self.ask(f"textDocument/{method}", textDocument={"uri": path.as_uri()}, **params)

    def text(self, path):
        return self.buffers[path] if path in self.buffers else path.read_bytes().decode()

    def at(self, method, path, words, **params):
        """Ask with the cursor just after the first place that has these words."""
        text = self.text(path)
        position = position_at(text, text.index(words) + len(words))
        return self.about(method, path, position=position, **params)

    def covered(self, path, range):
        text = self.text(path)
        return text[offset_at(text, range.start) : offset_at(text, range.end)]

    def actions(self, path, words, selects=False, **context):
        text = self.text(path)
        start = text.index(words)
        ends = [position_at(text, each) for each in (start, start + len(words) * selects)]
        place = dict(zip(("start", "end"), ends, strict=True))
        found = self.about("codeAction", path, range=place, context={"diagnostics": [], **context})
        return {action.title: action for action in found}

    def do(self, title, path, words, **options):
        action = self.actions(path, words, **options)[title]
        if command := action.command:
            self.ask(
                "workspace/executeCommand", command=command.command, arguments=command.arguments
            )
        else:
            self.apply(action.edit or self.send("codeAction/resolve", action).edit)

    def apply(self, edit):
        """Files that aren't open are written at once."""
        for uri, edits in (edit.changes or {}).items():
            self._edit(path_of(uri), edits)
        for step in edit.document_changes or ():
            if isinstance(step, types.TextDocumentEdit):
                path = path_of(step.text_document.uri)
                assert step.text_document.version == (
                    self.versions[path] if path in self.buffers else None
                )
                self._edit(path, step.edits)
            elif isinstance(step, types.CreateFile):
                path_of(step.uri).parent.mkdir(parents=True, exist_ok=True)
                path_of(step.uri).touch(exist_ok=False)
            elif isinstance(step, types.RenameFile):
                self.save()
                os.renames(path_of(step.old_uri), path_of(step.new_uri))
            else:
                path_of(step.uri).unlink()

    def _edit(self, path, edits):
        text = edited(self.text(path), edits)
        self.open(path, text) if path in self.buffers else path.write_bytes(text.encode())

    def save(self):
        """Write every buffer, and close it."""
        for path, text in list(self.buffers.items()):
            path.write_bytes(text.encode())
            self.close(path)

    def problems(self, path, *codes):
        """Wait until the page has just these problems. Gives the text that each one covers."""

        def shown():
            return sorted(
                (each for each in self.diagnostics[path] if each.severity < 4),
                key=lambda each: each.code,
            )

        async def wait():
            while path not in self.diagnostics or [each.code for each in shown()] != sorted(codes):
                await asyncio.sleep(0.02)

        try:
            self.runner.run(asyncio.wait_for(wait(), 30))
        except TimeoutError:
            raise AssertionError(f"{self.diagnostics.get(path)} instead of {codes}") from None
        return {each.code: self.covered(path, each.range) for each in shown()}
