"""`add`, for a store on a server: files are read and checked here, and only news is sent."""

import os
from collections.abc import Iterator, Sequence

from kenning.interfaces.client.freshness_answers import own_file
from kenning.interfaces.client.remote import Remote, sent
from kenning.interfaces.http.messages import Holding, Upload
from kenning.mirrors.walk import WalkedFile
from kenning.model.errors import InvalidError
from kenning.model.identity import sha256
from kenning.sources.add import (
    check_any_exists,
    files_at,
    is_empty,
    is_under,
    name_of,
    warn_of_unknown_format,
)
from kenning.sources.batches import AddResult, Batch, Batches
from kenning.sources.reading import snapshots
from kenning.sources.skipping import skipping
from kenning.sources.snapshot import Snapshot
from kenning.sources.transcripts.file import File
from kenning.text.encoding import storable
from kenning.workspace.registry import FOLDER_NAME


def add(remote: Remote, paths: Sequence[str]) -> AddResult:
    check_any_exists(remote, paths)
    location = remote.location
    named = [location.tracked(remote.path(path)) for path in paths]
    holdings = remote.holdings([storable(each) for each in named] or ["."])
    if not paths:
        # Others' roots are there too. None may make this machine send what is outside the project.
        places = {root: own_file(location, root) for root in holdings.roots}
        named = [root for root, on_disk in places.items() if on_disk and os.path.lexists(on_disk)]
    folders = [path for path in named if os.path.isdir(location.on_disk(path))]
    gone = [
        each.path
        for each in holdings.files
        if each.content_hash and not each.bookmark and is_under(each.path, folders)
        if is_empty(location.on_disk(each.path))
    ]
    files = dict.fromkeys(found for path in named for found in files_at(location.on_disk(path)))
    run = _Run(remote, " ".join(paths) or "everything added before", holdings.files, named)
    return run.add(list(files), gone, [each for each in named if each not in holdings.roots])


class _Run:
    def __init__(
        self, remote: Remote, target: str, held: Sequence[Holding], named: Sequence[str]
    ) -> None:
        self._remote = remote
        self._target = target
        self._hashes = {each.path: each.content_hash for each in held}
        self._batches = Batches(remote, self._send, list(map(remote.location.on_disk, named)))

    def add(
        self, files: Sequence[WalkedFile], gone: Sequence[str], roots: Sequence[str]
    ) -> AddResult:
        location = self._remote.location
        self._batches.run(files, self._add_file)
        read = self._batches.read - self._batches.refused
        roots = [
            each
            for each in roots
            if each in read or (os.path.isdir(location.on_disk(each)) and not _is_stores(each))
        ]
        last = Upload("add", self._target, [], tuple(gone), tuple(map(storable, roots)))
        return self._batches.added(self._remote.upload(last).removed if gone or roots else 0)

    def _add_file(self, found: WalkedFile) -> None:
        location = self._remote.location
        path = name_of(found, location.root, location.tracked)
        if problem := "it is part of the store" if _is_stores(path) else found.problem:
            self._batches.skip(path, problem)
            return
        for snapshot in self._snapshots(found.path, path):
            if snapshot.bookmark or self._hashes.get(path) != sha256(snapshot.content):
                self._batches.put(path, snapshot)

    def _snapshots(self, on_disk: str, path: str) -> Iterator[Snapshot]:
        with skipping(path, self._batches.skipped) as report:
            file = File(on_disk, path, report, [self._remote.location.root or ""])
            for snapshot in snapshots(self._remote, file, self._batches.reader):
                warn_of_unknown_format(self._remote, snapshot)
                yield snapshot
            self._batches.read.add(path)

    def _send(self, batch: Batch) -> None:
        if not batch:
            return
        upload = Upload("add", self._target, [sent(snapshot) for _, snapshot in batch])
        try:
            receipts = self._remote.upload(upload).receipts
        except InvalidError as error:
            if error.code != "input_too_large":
                raise
            self._send_in_halves(batch, error.message)
            return
        for (path, snapshot), receipt in zip(batch, receipts, strict=True):
            if snapshot.path in self._batches.refused:
                continue
            if receipt.state == "created":
                self._batches.created.add(path)
            elif receipt.state == "overtaken":
                self._batches.overtaken.add(path)
            elif receipt.reason:
                self._batches.refuse(snapshot, receipt.reason)

    def _send_in_halves(self, batch: Batch, reason: str) -> None:
        """A server may take less than a batch. What is too large alone stops no other file."""
        if middle := len(batch) // 2:
            self._send(batch[:middle])
            self._send(batch[middle:])
        else:
            [(_, snapshot)] = batch
            self._batches.refuse(snapshot, f"{snapshot.path} can't be sent: {reason}")


def _is_stores(path: str) -> bool:
    return path.partition("/")[0] == FOLDER_NAME
