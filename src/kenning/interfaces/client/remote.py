"""The client of a server's store, for a project whose files are on this machine."""

import os
import time
from base64 import b64encode
from collections.abc import Mapping, Sequence
from functools import cached_property
from urllib.parse import quote

from kenning.interfaces.client.client_location import client_location
from kenning.interfaces.client.connection import Connection
from kenning.interfaces.http import messages
from kenning.interfaces.http.messages import (
    Client,
    OperationReply,
    StoredPaths,
    Upload,
    UploadedFile,
    UploadResult,
)
from kenning.model.citation import PresentText
from kenning.model.codec import plain, typed
from kenning.model.conversation import Turn, read_turns, write_turns
from kenning.model.entities import Bookmark
from kenning.model.remote_caller import FreshnessAnswer, RemoteCheckout
from kenning.model.source_store import Action, Snapshot, Taken
from kenning.workspace.caller import Caller
from kenning.workspace.location import current_branch
from kenning.workspace.workspace import Workspace

#: Stale evidence lowers an item, and that may bring in others, with questions of their own.
_MOST_ROUNDS = 4


class RemoteStore:
    """A server's store, as the `SourceStore` of a workspace that has the project's files."""

    def __init__(self, caller: Caller) -> None:
        self.workspace = Workspace(caller, server=self)
        self.workspace.location = self.location = client_location(caller.folder)
        self._connection = Connection.from_environment(caller.lock_timeout)
        #: How many facts the server has proposed from the turns that were sent.
        self.proposed = 0
        #: What was answered about cited files in the last read. A write that follows repeats it.
        self.verdicts: list[FreshnessAnswer] = []
        #: What stands in place of the changed evidence in the last reply.
        self.present_texts: list[PresentText] = []

    def close(self) -> None:
        self._connection.close()

    @property
    def name(self) -> str:
        return self._connection.url

    def read(self, path: str, body: Mapping[str, object]) -> OperationReply:
        """Send a read, and repeat it with our answers while it cites files that have changed."""
        self.verdicts, self.present_texts = [], []
        for rounds_left in reversed(range(_MOST_ROUNDS)):
            client = self._client._replace(judges=rounds_left > 0, verdicts=tuple(self.verdicts))
            reply = self._post(path, body, client)
            judged = self._freshness_answers(reply)
            if all(verdict.freshness == "current" for verdict in judged):
                break
            self.verdicts += judged
        return self._with_warnings_kept(reply)

    def write(
        self,
        path: str,
        body: Mapping[str, object],
        files: Mapping[str, bytes] | None = None,
        *,
        is_repeatable: bool = True,
    ) -> OperationReply:
        encoded = {name: b64encode(content).decode() for name, content in (files or {}).items()}
        client = self._client._replace(files=encoded or None, verdicts=tuple(self.verdicts))
        request_id = self.workspace.caller.request_id or (
            os.urandom(16).hex() if is_repeatable else None
        )
        return self._with_warnings_kept(
            self._post(path, body, client, request_id, is_repeatable=is_repeatable)
        )

    def holdings(self, paths: Sequence[str]) -> StoredPaths:
        holdings: StoredPaths = typed(
            StoredPaths, self.read(messages.HOLDINGS, {"paths": paths}).result
        )
        return holdings

    def upload(self, upload: Upload) -> UploadResult:
        uploaded: UploadResult = typed(
            UploadResult, self.write(messages.UPLOAD, plain(upload)).result
        )
        self.proposed += uploaded.proposed
        return uploaded

    def describe(self) -> str:
        identity = typed(messages.Identity, self.read(messages.IDENTITY, {}).result)
        return f"{self.name}, kenning {identity.version}, with {identity.access} access"

    def has_file(self, file: str) -> bool:
        return bool(self.holdings([file]).files)

    def bookmark(self, path: str) -> Bookmark | None:
        files = self.holdings([path]).files
        return next((file.bookmark for file in files if file.path == path), None)

    def commits(self) -> list[Turn]:
        stored = typed(messages.StoredCommits, self.read(messages.COMMITS, {}).result)
        return list(read_turns(stored.turns.encode()))

    def outdated_transcripts(self) -> dict[str, Bookmark]:
        outdated = typed(messages.OutdatedTranscripts, self.read(messages.OUTDATED, {}).result)
        return {file.path: file.bookmark for file in outdated.files}

    def merge_reading(self, path: str, known: Bookmark, fresh: Sequence[Turn]) -> None:
        reading = messages.Rereading(path, known, write_turns(fresh).decode())
        self.write(messages.REREAD, plain(reading))

    def put(
        self,
        action: Action,
        target: str,
        snapshots: Sequence[Snapshot],
        *,
        allows_secrets: bool = False,
    ) -> list[Taken | None]:
        files = [sent(snapshot) for snapshot in snapshots]
        uploaded = self.upload(Upload(action, target, files, allows_secrets=allows_secrets))
        return [
            Taken(receipt.source, receipt.state == "created", snapshot.content)
            if receipt.source
            else None
            for receipt, snapshot in zip(uploaded.receipts, snapshots, strict=True)
        ]

    @cached_property
    def _client(self) -> Client:
        root, folder = (
            os.fsencode(part).decode(errors="replace").replace(os.sep, "/")
            for part in (self.location.root or "", os.path.realpath(self.workspace.caller.folder))
        )
        checkout = RemoteCheckout(root, folder, current_branch(self.location))
        is_person = self.workspace.caller.actor == "person"
        offset = time.localtime().tm_gmtoff // 60
        return Client(checkout, at_terminal=is_person, utc_offset_minutes=offset)

    def _post(
        self,
        path: str,
        body: Mapping[str, object],
        client: Client,
        request_id: str | None = None,
        *,
        is_repeatable: bool = True,
    ) -> OperationReply:
        caller = self.workspace.caller
        named = {messages.REQUEST_ID_HEADER: request_id, messages.HANDLE_HEADER: caller.handle}
        if caller.interface != "hook" and (request_id or not is_repeatable):
            from kenning.workspace.writer import local_session

            named[messages.SESSION_HEADER] = local_session(caller)
        headers = {name: _quoted(value) for name, value in named.items() if value}
        if caller.changeset is not None:
            path += f"?changeset={_quoted(caller.changeset)}"
        body = {**body, "client": plain(client)}
        return self._connection.post(path, body, headers, is_repeatable=is_repeatable)

    def _freshness_answers(self, reply: OperationReply) -> list[FreshnessAnswer]:
        if not reply.questions:
            return []
        from kenning.interfaces.client.freshness_answers import FreshnessResponder

        def text_of(content_hash: str) -> str:
            shown = self._post(messages.route_of("source show"), {"id": content_hash}, Client())
            return str(shown.result["source"]["content"])

        responder = FreshnessResponder(self.location, text_of)
        answers = list(map(responder.answer, reply.questions))
        self.present_texts += responder.present_texts()
        return answers

    def _with_warnings_kept(self, reply: OperationReply) -> OperationReply:
        for warning in reply.warnings:
            self.workspace.warn(warning)
        self.workspace.held = reply.proposal or self.workspace.held
        return reply


def sent(snapshot: Snapshot) -> UploadedFile:
    content = b64encode(snapshot.content).decode()
    marks = snapshot.follows, snapshot.bookmark, snapshot.host, snapshot.session
    return UploadedFile(snapshot.path, content, snapshot.origin, snapshot.title, *marks)


def _quoted(text: str) -> str:
    return quote(text, safe="", errors="replace")
