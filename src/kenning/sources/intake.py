"""Turn snapshots into changes: a source for new content, a revision for a path that moved on."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property

from kenning.commit.change import Change, change
from kenning.commit.validators import erased_refusal
from kenning.model.entities import MAIN_CHECKOUT, Job, Revision, Source
from kenning.model.erasure import Mark
from kenning.model.errors import RefusedError
from kenning.model.identity import now, sha256
from kenning.model.limits import MEBIBYTE
from kenning.model.source_store import Snapshot, Taken
from kenning.sources.shared_files import Sharers, copies_for_sharers
from kenning.store import sources
from kenning.store.erasures import erasure_filter_of
from kenning.store.view import View

#: Long work commits this much at a time, which holds each lock for well under a second.
BATCH_BYTES = 2 * MEBIBYTE
BATCH_SNAPSHOTS = 500


def in_batches(snapshots: Iterable[Snapshot]) -> Iterator[list[Snapshot]]:
    batch: list[Snapshot] = []
    size = 0
    for snapshot in snapshots:
        batch.append(snapshot)
        size += len(snapshot.content)
        if size >= BATCH_BYTES or len(batch) >= BATCH_SNAPSHOTS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


class Intake:
    """Collects the changes for one commit. Use it under the write lock."""

    def __init__(self, view: View, *, queues: bool = True) -> None:
        #: Whether each document joins the ingest queue.
        self._queues = queues
        self._queued: set[int] = set()
        self.changes: list[Change] = []
        self._view = view
        self._erasure_filter = erasure_filter_of(view.database)
        self._next_id = view.next_number(Source)
        self._sources: dict[str, Source] = {}
        self._heads: dict[str, tuple[Revision, Source | None]] = {}
        #: The paths whose shared revision has been copied for the worktrees that rely on it.
        self._copied: set[str] = set()

    def fits(self, snapshot: Snapshot) -> bool:
        """Whether a run follows on from the stored bookmark, which another process may move."""
        head = self._head(snapshot.path)
        return not snapshot.follows or bool(head and head[0].bookmark == snapshot.follows)

    def take(self, snapshot: Snapshot) -> Taken:
        """Add the changes that store a snapshot. Raises `erased_text` if it was erased whole."""
        snapshot = self._without_erased(snapshot)
        head, head_source = self._head(snapshot.path) or (None, None)
        content_hash = sha256(snapshot.content)
        known = self._with_hash(content_hash) or self._with_hash(snapshot.twin_hash)
        if (
            known
            and known.format != "conversation"
            and content_hash not in self._sources
            and self._view.is_collected(content_hash)
        ):
            # A file has gone back to an old version.
            self._sources[content_hash] = known
            self.changes.append(change(known, known, snapshot.content))
        source = known or self._new_source(snapshot, content_hash, head_source)
        checkout = MAIN_CHECKOUT if snapshot.bookmark else self._checkout_of(snapshot.path)
        seen = Revision(snapshot.path, 0, 0, source.id, "", snapshot.bookmark, checkout)
        if head is None or head._replace(number=0, base=0, observed_at="") != seen:
            self._observe(seen, source, head.base if head and snapshot.follows else None)
        if self._queues and source.format != "conversation" and source.id not in self._queued:
            self._queued.add(source.id)
            if self._view.get(Job, source.id) is None:
                self.changes.append(change(None, Job(source.id, "pending", 0, now())))
        return Taken(source, known is None, snapshot.content)

    def try_take(self, snapshot: Snapshot) -> Taken | None:
        """Like `take`, but None for a snapshot that doesn't fit or was erased."""
        with suppress(RefusedError):
            return self.take(snapshot) if self.fits(snapshot) else None
        return None

    def _with_hash(self, content_hash: str | None) -> Source | None:
        if content_hash is None:
            return None
        return self._sources.get(content_hash) or self._view.first(
            Source, content_hash=content_hash
        )

    def _without_erased(self, snapshot: Snapshot) -> Snapshot:
        erasure_filter, path = self._erasure_filter, snapshot.path
        if erasure_filter is None:
            return snapshot
        content = snapshot.content
        if not (snapshot.format == "conversation" and self._view.is_collected(sha256(content))):
            content = erasure_filter.content(content, snapshot.format, [path])
        is_erased = erasure_filter.has(Mark("origin", path)) or erasure_filter.is_banned(
            snapshot.content, content
        )
        if is_erased or erasure_filter.holds_string(path):
            raise erased_refusal(f"{path} was erased, and isn't added again")
        return erasure_filter.value(snapshot)._replace(content=content)

    def retire(self, path: str) -> bool:
        """Record that a file is gone or empty. False if that is known, or it is a transcript."""
        head, source = self._head(path) or (None, None)
        if head is None or head.is_gone or head.bookmark:
            return False
        self._observe(head._replace(checkout=self._checkout_of(path), is_gone=True), source, None)
        return True

    def _observe(self, seen: Revision, source: Source | None, base: int | None) -> None:
        head = self._heads.get(seen.path)
        number = max(sources.last_number(self._view, seen.path), head[0].number) + 1 if head else 1
        revision = seen._replace(number=number, base=base or number, observed_at=now())
        self._heads[seen.path] = (revision, source)
        if head and not head[0].bookmark and seen.path not in self._copied:
            for copy in copies_for_sharers(self._view, self._sharers, revision):
                self.changes.append(change(None, copy))
                self._copied.add(seen.path)
        self.changes.append(change(None, revision))

    @cached_property
    def _sharers(self) -> Sharers:
        return Sharers(self._view)

    def _checkout_of(self, path: str) -> int:
        """A path outside the project is the same file for every worktree."""
        return MAIN_CHECKOUT if os.path.isabs(path) else self._view.checkout or MAIN_CHECKOUT

    def _head(self, path: str) -> tuple[Revision, Source | None] | None:
        if path not in self._heads and (revision := sources.head(self._view, path)):
            self._heads[path] = (revision, self._view.get(Source, revision.source_id))
        return self._heads.get(path)

    def _new_source(self, snapshot: Snapshot, content_hash: str, previous: Source | None) -> Source:
        source = Source(
            id=self._next_id,
            content_hash=content_hash,
            title=snapshot.title or snapshot.origin,
            origin=snapshot.origin,
            format=snapshot.format,
            bytes=len(snapshot.content),
            created_at=snapshot.written_at or now(),
            host=snapshot.host,
            session=snapshot.session,
        )
        if snapshot.follows and previous:
            thread = previous.thread or previous.id
            source = source._replace(thread=thread, first_turn=snapshot.follows.turns)
        self._next_id += 1
        self._sources[content_hash] = source
        self.changes.append(change(None, source, snapshot.content))
        return source
