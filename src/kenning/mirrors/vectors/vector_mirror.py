"""Keep the vectors in step with the log.

Embedding is too slow for a writer to wait for, so the vectors may lag. That is safe, because a row
names a document's version, and only ever leads to the index's own entry. Forgetting and erasing
change a text without a new version: after those, the rows are compacted before they are read again.
"""

import os
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kenning.embeddings.inference import Embedder
from kenning.embeddings.model_cache import Card
from kenning.mirrors.cursor import Cursor, can_follow
from kenning.mirrors.index import index_schema
from kenning.mirrors.index.searcher import Searcher, Within
from kenning.mirrors.vectors.compaction import compacted, touched_by
from kenning.mirrors.vectors.passage_texts import EMBEDDED_SHAPES, PassageText, texts_of
from kenning.mirrors.vectors.state import FORMAT, STATE, State, read_state, write_state
from kenning.mirrors.vectors.table import Quantised, VectorRow, VectorTable
from kenning.model.entities import Redaction
from kenning.model.errors import ConflictError, KenningError, StoreError
from kenning.model.progress import Progress
from kenning.store import log
from kenning.store.database import Database
from kenning.store.sqlite import locked
from kenning.store.view import View

#: A stop loses at most one batch, and a thread takes about half a second over its part of one.
_BATCH_A_THREAD = 32
#: The files are rewritten once this share of their rows is of versions that are gone.
_MOST_DEAD = 0.25
_LOCK_TIMEOUT_SECONDS = 900.0
#: While the store is written to, what is newest is worked out again this often.
_SECONDS_A_PLAN = 10.0
#: Pages have no date, and are embedded after so many days of conversations.
_DAYS_AHEAD_OF_PAGES = 30
#: The background process holds the right to fill only while it writes one batch.
_TURN_SECONDS = 10.0


class VectorCounts(NamedTuple):
    embedded: int = 0
    #: Passages whose very text had a vector already, as most of an edited file's have.
    reused: int = 0
    #: How many passages have one now.
    vectors: int = 0


class VectorMirror:
    def __init__(self, path: str, database: Database) -> None:
        self._path = path
        self._database = database
        self._view = View(database)

    def open(self, searcher: Searcher) -> VectorTable | None:
        """Open the vectors, if there are any, first dropping those of withdrawn text."""
        table = self._table()
        if table and not self._is_current(table.state):
            self._database.check_writable()
            with self._lock():
                table = self._table()
                if table and not self._is_current(table.state):
                    table = self._compact(table, searcher)
        if table:
            with self._watching_for_damage():
                table.verify_rows()
        return table

    def verify(self) -> None:
        """Raise unless every byte is as it was written."""
        if table := self._table():
            with self._watching_for_damage():
                table.verify()

    def compact(self, searcher: Searcher) -> None:
        """Keep nothing on disk but the vectors of texts that the index holds now."""
        with self._lock():
            if table := self._table():
                self._compact(table, searcher, doubts_all=True)
            else:
                shutil.rmtree(self._path, ignore_errors=True)

    def fill(
        self, opener: Callable[[], Searcher], embedder: Embedder, progress: Progress, threads: int
    ) -> VectorCounts:
        """Embed what has no vector. Damaged vectors, or another model's, are dropped first."""
        self._database.check_writable()
        with self._filling_lock(_TURN_SECONDS):
            self._start(opener(), embedder.card, may_replace=True)
            return self._fill(opener, embedder, progress, threads, nullcontext)

    def top_up(
        self, opener: Callable[[], Searcher], embedder: Embedder, progress: Progress
    ) -> VectorCounts:
        """Fill in the background: unlike `fill`, replace no model, and give way to `fill`."""
        self._database.check_writable()
        with self._filling_lock(0):
            self._start(opener(), embedder.card, may_replace=False)
        return self._fill(opener, embedder, progress, 1, lambda: self._filling_lock(0))

    def _fill(
        self,
        opener: Callable[[], Searcher],
        embedder: Embedder,
        progress: Progress,
        threads: int,
        batch_lock: Callable[[], AbstractContextManager[None]],
    ) -> VectorCounts:
        """Embed missing passages in batches, blocking no reader or erasure while the model runs.

        If the store or the vectors change meanwhile in a way that matters, the batch is dropped,
        and what is missing is worked out again.
        """
        embedded = reused = 0
        with ThreadPoolExecutor(threads) as pool:
            while True:
                searcher = opener()
                self._drop_what_cannot_be_finished(searcher)
                table = self.open(searcher)
                if table is None or table.state.fingerprint != embedder.card.fingerprint:
                    raise ConflictError("work_busy", "another process has replaced the vectors")
                total, texts = self._missing(table, searcher)
                total, planned_at = total + embedded + reused, time.monotonic()
                for batch, unfinished in _batches(texts, _BATCH_A_THREAD * threads):
                    progress(embedded + reused, total, "embedding")
                    rows, new = _rows(batch, table, embedder, pool)
                    with batch_lock():
                        table = self._append(table, rows, unfinished, searcher)
                    if table is None:
                        break
                    embedded, reused = embedded + new, reused + len(rows) - new
                    is_old_plan = time.monotonic() - planned_at >= _SECONDS_A_PLAN
                    if is_old_plan and log.head(self._database)[0] > searcher.operation:
                        break
                else:
                    return VectorCounts(embedded, reused, self._tidy(opener()))

    def count(self, searcher: Searcher) -> tuple[int, int]:
        """How many passages have a vector, and how many should."""
        versions = self._view.recallable_versions()
        table = self._table()
        held = int(np.isin(_versions_held(table), versions).sum()) if table else 0
        return held, searcher.count_of(versions, EMBEDDED_SHAPES)

    def _table(self) -> VectorTable | None:
        def read() -> VectorTable | None:
            state = read_state(self._path)
            return VectorTable(self._path, state) if state else None

        with suppress(ValueError):  # another process may be rewriting the files
            return read()
        with self._watching_for_damage():
            return read()

    @contextmanager
    def _watching_for_damage(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            raise StoreError(
                "vectors_damaged",
                f"the vectors in {self._path} are damaged: {error}",
                hint="Run `kenning embed`.",
            ) from error

    def _lock(self) -> AbstractContextManager[None]:
        return locked(self._path + ".lock", _LOCK_TIMEOUT_SECONDS)

    @contextmanager
    def _filling_lock(self, seconds: float) -> Iterator[None]:
        """Admit one filler: two would embed the same passages, and spoil each other's batches."""
        with ExitStack() as stack:
            try:
                stack.enter_context(locked(self._path + "-filling.lock", seconds))
            except KenningError as error:
                if error.code != "database_busy":
                    raise
                raise ConflictError(
                    "work_busy", "another `kenning embed` is at work on this store"
                ) from error
            yield

    def _cursor(self, searcher: Searcher) -> Cursor:
        hash = log.hash_of(self._database, searcher.operation)
        return (searcher.operation, hash) if hash else (0, "")

    def _is_current(self, state: State) -> bool:
        cursor = state.operation, state.hash
        return state.index_format == index_schema.FORMAT and self._has_kept_texts(cursor)

    def _has_kept_texts(self, cursor: Cursor) -> bool:
        return can_follow(self._database, cursor) and not log.versions_after(
            self._database, cursor[0], ["veil"]
        )

    def _start(self, searcher: Searcher, card: Card, *, may_replace: bool) -> None:
        with self._lock():
            try:
                if may_replace:
                    self.verify()
                if table := self._table():
                    table.verify_rows()
            except (StoreError, ValueError):
                table = None
            if table and table.state.fingerprint == card.fingerprint:
                named = table.state._replace(model=card.name, pulled_with=card.pulled_with)
                if may_replace and named != table.state:
                    write_state(self._path, named)
            elif table is None or may_replace:
                self._publish(self._empty(card, searcher))

    def _drop_what_cannot_be_finished(self, searcher: Searcher) -> None:
        """Drop a half-embedded document that is gone: if it returned, it would pass for whole."""
        with self._lock():
            table = self._table()
            unfinished = table.state.unfinished if table else None
            if table and unfinished and not self._view.recallable([unfinished]):
                self._compact(table, searcher)

    def _missing(self, table: VectorTable, searcher: Searcher) -> tuple[int, Iterator[PassageText]]:
        """Count and yield unembedded texts, the latest first, as the likeliest to be wanted."""
        held = _versions_held(table)
        lacking = np.setdiff1d(self._view.recallable_versions(), held).tolist()
        versions = self._by_recency(lacking, searcher)
        unfinished = table.state.unfinished
        begun = int((held == unfinished).sum()) if unfinished else 0

        def texts() -> Iterator[PassageText]:
            if unfinished:
                yield from islice(texts_of(self._view, searcher, unfinished), begun, None)
            for version in versions:
                yield from texts_of(self._view, searcher, version)

        return searcher.count_of([*versions, unfinished or 0], EMBEDDED_SHAPES) - begun, texts()

    def _by_recency(self, versions: list[int], searcher: Searcher) -> list[int]:
        """Order conversations and facts by their day, with pages among them, and files last."""
        if not versions:
            return []
        days: dict[int, int] = {}
        for day, of_day in searcher.versions_by_day(Within(EMBEDDED_SHAPES, versions)):
            days |= dict.fromkeys(of_day, day)
        day_of_pages = max(max(days.values(), default=0) - _DAYS_AHEAD_OF_PAGES, 1)
        undated = self._view.recallable([version for version in days if not days[version]])
        days |= {version: day_of_pages for version in undated if undated[version][0] == "page"}
        return sorted(days, key=lambda version: (days[version], version), reverse=True)

    def _append(
        self,
        table: VectorTable,
        rows: Sequence[VectorRow],
        unfinished: int | None,
        searcher: Searcher,
    ) -> VectorTable | None:
        with self._lock():
            present = self._table()
            is_as_planned = present is not None and present.state == table.state
            if not (is_as_planned and self._has_kept_texts(self._cursor(searcher))):
                return None
            state = table.append(rows)._replace(unfinished=unfinished)
            write_state(self._path, state)
            return VectorTable(self._path, state)

    def _tidy(self, searcher: Searcher) -> int:
        with self._lock():
            table = self._table()
            if table and table.state.rows:
                # Another worktree's versions are in the index, and would only be embedded again.
                versions = _versions_held(table)
                indexed = searcher.count_of(np.unique(versions).tolist(), EMBEDDED_SHAPES)
                if indexed < (1 - _MOST_DEAD) * len(versions):
                    self._compact(table, searcher)
            return self.count(searcher)[0]

    def _compact(
        self, table: VectorTable, searcher: Searcher, *, doubts_all: bool = False
    ) -> VectorTable:
        """Write the files anew, with only the rows that are still true."""
        old = table.state
        with self._watching_for_damage():
            table.verify()  # or the copy's checksums would vouch for the damage
        is_followed = can_follow(self._database, (old.operation, old.hash))
        if doubts_all or not is_followed or old.index_format != index_schema.FORMAT:
            doubted = np.unique(table.rows["version"]).tolist()
        else:
            changes = log.versions_after(self._database, old.operation, ["veil"])
            states = (state for change in changes for state in (change.before, change.after))
            redactions = [state for state in states if isinstance(state, Redaction)]
            doubted = touched_by(redactions, self._view, table)
        empty = self._empty(old, searcher)
        state = compacted(table, doubted, self._path, empty, self._view, searcher)
        self._publish(state)
        return VectorTable(self._path, state)

    def _empty(self, like: Card | State, searcher: Searcher) -> State:
        name = like.name if isinstance(like, Card) else like.model
        operation, hash = self._cursor(searcher)
        return State(
            FORMAT,
            name,
            like.fingerprint,
            like.dimensions,
            os.urandom(6).hex(),
            index_schema.FORMAT,
            operation,
            hash,
            pulled_with=like.pulled_with,
        )

    def _publish(self, state: State) -> None:
        write_state(self._path, state)
        for name in set(os.listdir(self._path)) - {state.folder, STATE}:
            shutil.rmtree(os.path.join(self._path, name), ignore_errors=True)


def _versions_held(table: VectorTable) -> NDArray[np.int64]:
    """List each row's version, but for rows of shapes that are no longer embedded."""
    return table.rows["version"][np.isin(table.rows["shape"], EMBEDDED_SHAPES)]


def _batches(
    texts: Iterator[PassageText], size: int
) -> Iterator[tuple[list[PassageText], int | None]]:
    """Yield batches, each with the version of the document that it leaves unfinished, if any."""
    batch = list(islice(texts, size))
    while batch:
        following = list(islice(texts, size))
        last = batch[-1].hit.version
        yield batch, last if following and following[0].hit.version == last else None
        batch = following


def _rows(
    batch: Sequence[PassageText], table: VectorTable, embedder: Embedder, pool: ThreadPoolExecutor
) -> tuple[list[VectorRow], int]:
    """The batch's rows, and for how many the model had to run."""

    def embed(text: PassageText) -> Quantised:
        # Only turns keep their words' vectors. Other passages say a thing in several ways.
        is_turn = text.hit.shape == index_schema.Shape.TURN
        return Quantised.of(embedder.passage(text.text), keeps_words=is_turn)

    digests = [text.digest for text in batch]
    stored = {digest: table.stored(at) for digest, at in table.with_digests(digests).items()}
    new = {
        digest: text for digest, text in zip(digests, batch, strict=True) if digest not in stored
    }
    stored |= zip(new, pool.map(embed, new.values()), strict=True)
    rows = [
        VectorRow(text.hit, digest, stored[digest])
        for digest, text in zip(digests, batch, strict=True)
    ]
    return rows, len(new)
