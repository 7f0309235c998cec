"""`add` for a store on a server: read and check files here, and send only what is new."""

import os
from collections.abc import Iterator, Sequence

from kenning.interfaces.client.freshness_answers import own_file
from kenning.interfaces.client.remote import RemoteStore, sent
from kenning.interfaces.http.messages import StoredPath, Upload
from kenning.model.errors import InvalidError
from kenning.model.identity import sha256
from kenning.model.source_store import Snapshot
from kenning.sources.add import check_any_exists, is_empty
from kenning.sources.batches import AddResult, Batch, BatchedAdd
from kenning.sources.shared_files import is_under
from kenning.sources.transcripts.file import File
from kenning.text.encoding import storable
from kenning.workspace.registry import FOLDER_NAME


def add(remote: RemoteStore, paths: Sequence[str]) -> AddResult:
    check_any_exists(remote.workspace, paths)
    location = remote.workspace.location
    named = [location.tracked(remote.workspace.path(path)) for path in paths]
    holdings = remote.holdings([storable(path) for path in named] or ["."])
    if not paths:
        # Others' roots are there too. None may make this machine send what is outside the project.
        places = {root: own_file(location, root) for root in holdings.roots}
        named = [root for root, on_disk in places.items() if on_disk and os.path.lexists(on_disk)]
    folders = [path for path in named if os.path.isdir(location.on_disk(path))]
    gone = [
        file.path
        for file in holdings.files
        if file.content_hash and not file.bookmark and is_under(file.path, folders)
        if is_empty(location.on_disk(file.path))
    ]
    run = _RemoteAdd(remote, paths, named, holdings.files)
    run.run()
    added = (path for path in named if run.was_added(path) and not _is_in_store(path))
    roots = [storable(path) for path in added if path not in holdings.roots]
    last = Upload("add", run.target, [], tuple(gone), tuple(roots))
    return run.result(remote.upload(last).removed if gone or roots else 0)


class _RemoteAdd(BatchedAdd):
    def __init__(
        self,
        remote: RemoteStore,
        paths: Sequence[str],
        named: Sequence[str],
        stored: Sequence[StoredPath],
    ) -> None:
        super().__init__(remote.workspace, paths, named)
        self._remote = remote
        self._hashes = {file.path: file.content_hash for file in stored}

    def is_store_file(self, on_disk: str, path: str) -> bool:
        return _is_in_store(path)

    def new_snapshots(self, file: File) -> Iterator[Snapshot]:
        for snapshot in self.snapshots(file):
            if snapshot.bookmark or self._hashes.get(file.name) != sha256(snapshot.content):
                yield snapshot

    def store(self, batch: Batch) -> None:
        if not batch:
            return
        upload = Upload("add", self.target, [sent(snapshot) for _, snapshot in batch])
        try:
            receipts = self._remote.upload(upload).receipts
        except InvalidError as error:
            if error.code != "input_too_large":
                raise
            self._split_and_retry(batch, error.message)
            return
        for (path, snapshot), receipt in zip(batch, receipts, strict=True):
            if snapshot.path in self.refused:
                continue
            if receipt.state == "created":
                self.created.add(path)
            elif receipt.state == "overtaken":
                self.overtaken.add(path)
            elif receipt.reason:
                self.refuse(snapshot, receipt.reason)

    def _split_and_retry(self, batch: Batch, reason: str) -> None:
        """Halve a batch that is too large for the server. One oversized file stops no other."""
        if middle := len(batch) // 2:
            self.store(batch[:middle])
            self.store(batch[middle:])
        else:
            [(_, snapshot)] = batch
            self.refuse(snapshot, f"{snapshot.path} can't be sent: {reason}")


def _is_in_store(path: str) -> bool:
    return path.partition("/")[0] == FOLDER_NAME
