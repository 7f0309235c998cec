"""A project's files here, with its store on a server."""

import os
from base64 import b64encode
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING
from urllib.parse import quote

from kenning.interfaces.client.client_location import client_location
from kenning.interfaces.client.connection import Connection
from kenning.interfaces.http import messages
from kenning.interfaces.http.messages import (
    Client,
    Holdings,
    OperationReply,
    Sent,
    Upload,
    Uploaded,
)
from kenning.model.codec import plain, typed
from kenning.model.entities import Bookmark
from kenning.model.errors import AccessError
from kenning.model.remote_caller import FreshnessAnswer, RemoteCheckout
from kenning.sources.remote_workspace import Action, RemoteWorkspace
from kenning.store.database import Database
from kenning.workspace.caller import Caller
from kenning.workspace.location import current_branch

if TYPE_CHECKING:
    from kenning.sources.intake import Taken
    from kenning.sources.snapshot import Snapshot

#: Stale evidence lowers an item, and that may bring in others, with questions of their own.
_MOST_ROUNDS = 4


class Remote(RemoteWorkspace):
    def __init__(self, caller: Caller) -> None:
        super().__init__(caller)
        self.location = client_location(caller.folder)
        self.connection = Connection.from_environment(caller.lock_timeout)
        #: How many facts the server has proposed from the turns that were sent.
        self.proposed = 0

    def __exit__(self, *_: object) -> None:
        self.connection.close()
        super().__exit__()

    @cached_property
    def database(self) -> Database:
        raise AccessError(
            "not_served",
            f"this needs the store itself, which is at {self.address}",
            hint="Run it in the server's folder, without KENNING_URL.",
        )

    @property
    def address(self) -> str:
        return self.connection.url

    def read(self, path: str, body: Mapping[str, object]) -> OperationReply:
        """Ask until the answer rests on no evidence that is wrongly taken to be current."""
        verdicts: list[FreshnessAnswer] = []
        for rounds_left in reversed(range(_MOST_ROUNDS)):
            client = self._client._replace(judges=rounds_left > 0, verdicts=tuple(verdicts))
            reply = self._post(path, body, client)
            judged = self._judged(reply)
            if all(verdict.freshness == "current" for verdict in judged):
                break
            verdicts += judged
        return self._noted(reply)

    def write(
        self,
        path: str,
        body: Mapping[str, object],
        files: Mapping[str, bytes] | None = None,
        *,
        is_repeatable: bool = True,
    ) -> OperationReply:
        encoded = {name: b64encode(content).decode() for name, content in (files or {}).items()}
        client = self._client._replace(files=encoded or None)
        request_id = self.caller.request_id or (os.urandom(16).hex() if is_repeatable else None)
        return self._noted(self._post(path, body, client, request_id, is_repeatable=is_repeatable))

    def holdings(self, paths: Sequence[str]) -> Holdings:
        holdings: Holdings = typed(Holdings, self.read(messages.HOLDINGS, {"paths": paths}).result)
        return holdings

    def upload(self, upload: Upload) -> Uploaded:
        uploaded: Uploaded = typed(Uploaded, self.write(messages.UPLOAD, plain(upload)).result)
        self.proposed += uploaded.proposed
        return uploaded

    def describe(self) -> str:
        identity = typed(messages.Identity, self.read(messages.IDENTITY, {}).result)
        return f"{self.address}, kenning {identity.version}, with {identity.access} access"

    def bookmarks(self, file: str) -> Mapping[str, Bookmark | None]:
        return {each.path: each.bookmark for each in self.holdings([file]).files}

    def send(
        self,
        action: Action,
        target: str,
        snapshots: Sequence["Snapshot"],
        *,
        allows_secrets: bool = False,
    ) -> list["Taken | None"]:
        from kenning.sources.intake import Taken

        files = [sent(each) for each in snapshots]
        uploaded = self.upload(Upload(action, target, files, allows_secrets=allows_secrets))
        return [
            Taken(each.source, each.state == "created", snapshot.content) if each.source else None
            for each, snapshot in zip(uploaded.receipts, snapshots, strict=True)
        ]

    @cached_property
    def _client(self) -> Client:
        root, folder = (
            os.fsencode(each).decode(errors="replace").replace(os.sep, "/")
            for each in (self.location.root or "", os.path.realpath(self.caller.folder))
        )
        checkout = RemoteCheckout(root, folder, current_branch(self.location))
        return Client(checkout, at_terminal=self.caller.actor == "person")

    def _post(
        self,
        path: str,
        body: Mapping[str, object],
        client: Client,
        request_id: str | None = None,
        *,
        is_repeatable: bool = True,
    ) -> OperationReply:
        named = {messages.REQUEST_ID_HEADER: request_id, messages.HANDLE_HEADER: self.caller.handle}
        if self.caller.interface != "hook" and (request_id or not is_repeatable):
            from kenning.workspace.writer import local_session

            named[messages.SESSION_HEADER] = local_session(self.caller)
        headers = {name: _quoted(value) for name, value in named.items() if value}
        if self.caller.changeset is not None:
            path += f"?changeset={_quoted(self.caller.changeset)}"
        body = {**body, "client": plain(client)}
        return self.connection.post(path, body, headers, is_repeatable=is_repeatable)

    def _judged(self, reply: OperationReply) -> list[FreshnessAnswer]:
        if not reply.questions:
            return []
        from kenning.interfaces.client.freshness_answers import Judge

        def text_of(content_hash: str) -> str:
            shown = self._post(messages.route_of("source show"), {"id": content_hash}, Client())
            return str(shown.result["source"]["content"])

        return list(map(Judge(self.location, text_of).judge, reply.questions))

    def _noted(self, reply: OperationReply) -> OperationReply:
        self.warnings += [each for each in reply.warnings if each not in self.warnings]
        self.held = reply.proposal or self.held
        return reply


def sent(snapshot: "Snapshot") -> Sent:
    content = b64encode(snapshot.content).decode()
    marks = snapshot.follows, snapshot.bookmark, snapshot.host, snapshot.session
    return Sent(snapshot.path, content, snapshot.origin, snapshot.title, *marks)


def _quoted(text: str) -> str:
    return quote(text, safe="", errors="replace")
