"""The SQLite engine, and a cross-process lock built on it."""

import os
import time
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING

import apsw

from kenning.model.errors import StoreError
from kenning.model.limits import LOCK_TIMEOUT_SECONDS
from kenning.model.records import NamedTuple
from kenning.store.database import IF_DAMAGED, Database, Row

if TYPE_CHECKING:
    from threading import Lock

_POLL_SECONDS = 0.002
_SLOWEST_POLL_SECONDS = 0.02
_LONGEST_QUEUE_SECONDS = 120.0
_LIST_STEP = 32
_LOADING_CACHE_KIBIBYTES = 64 * 1024
_LARGEST_IDLE_WAL = 16 * 1024 * 1024

_turns: dict[str, "Lock"] = {}


class _Overlay(NamedTuple):
    format: int
    tables: dict[str, str]
    migrate: Callable[[Database], None]


class Sqlite(Database):
    def __init__(
        self,
        path: str,
        *,
        writable: bool = True,
        lock_timeout: float = LOCK_TIMEOUT_SECONDS,
        obstacle: StoreError | None = None,
    ) -> None:
        """`obstacle` is why it can't be written, where permissions aren't the reason."""
        super().__init__(path, writable, lock_timeout)
        self._obstacle = obstacle
        self._waiting_since = 0.0
        #: Set while an older store is read as one of a newer format.
        self._overlay: _Overlay | None = None
        with self._translating():
            self._connection = self._connect() if writable else self._connect_to_read()
            self._connection.set_busy_handler(self._keep_waiting)
            # Or else a statement is planned again for each new value of a parameter such as LIMIT.
            self._connection.config(apsw.SQLITE_DBCONFIG_ENABLE_QPSG, 1)

    def _connect(self) -> apsw.Connection:
        connection = apsw.Connection(self.path)
        if connection.readonly("main"):  # on Windows, `os.access` doesn't see access lists
            connection.close()
            self.writable = False
            return self._connect_to_read()
        # Leave the WAL's side files in place: a reader that may not create them still needs them.
        enabled = array("i", [1])
        connection.file_control("main", apsw.SQLITE_FCNTL_PERSIST_WAL, enabled.buffer_info()[0])
        connection.execute(f"PRAGMA journal_size_limit = {_LARGEST_IDLE_WAL}").fetchall()
        return connection

    def _connect_to_read(self) -> apsw.Connection:
        flags = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
        has_wal = os.path.exists(self.path + "-wal")
        if has_wal and not self._obstacle:
            return apsw.Connection(self.path, flags=apsw.SQLITE_OPEN_READONLY)
        from pathlib import Path

        option = "readonly_shm" if has_wal else "immutable"
        return apsw.Connection(f"{Path(self.path).absolute().as_uri()}?{option}=1", flags=flags)

    def _read_only(self) -> StoreError:
        return self._obstacle or super()._read_only()

    def _keep_waiting(self, attempts: int) -> bool:
        # SQLite's own handler backs off to 100 ms, and would miss the gaps between batches.
        if attempts == 0:
            self._waiting_since = time.monotonic()
        waited = time.monotonic() - self._waiting_since
        if waited >= self._lock_timeout and not (
            waited < _LONGEST_QUEUE_SECONDS and self._is_queuing
        ):
            return False
        # A crowd that kept up the first pace would take the processor from the lock's holder.
        time.sleep(min(_POLL_SECONDS + waited / 10, _SLOWEST_POLL_SECONDS))
        return True

    @property
    def _is_queuing(self) -> bool:
        """Whether to wait on because other writers are making progress. A hook never does."""
        with suppress(OSError):
            quiet = time.time() - os.path.getmtime(self.path + "-wal")
            return self._lock_timeout >= LOCK_TIMEOUT_SECONDS and quiet < self._lock_timeout
        return False

    def close(self) -> None:
        self._connection.close()

    def rows(self, sql: str, *parameters: object) -> list[Row]:
        for parameter in parameters:
            if isinstance(parameter, (list, tuple)):
                sql, parameters = _expand(sql, parameters)
                break
        try:
            return self._connection.execute(sql, parameters).fetchall()
        except apsw.Error as error:
            raise self._translate(error) from error

    def run_many(self, sql: str, rows: Iterable[Row]) -> None:
        try:
            self._connection.executemany(sql, rows)
        except apsw.Error as error:
            raise self._translate(error) from error

    def stream(self, sql: str) -> Iterator[Row]:
        with self._translating():
            yield from self._connection.execute(sql)

    def read_as(self, newer: "Sqlite", migrate: Callable[[Database], None]) -> None:
        """Read this store as if it had the tables and columns of an empty one of a newer format.

        Temporary views supply what it lacks, so nothing is written. `migrate` replaces them before
        the first write.
        """
        self.rows("PRAGMA temp_store = MEMORY")
        tables = newer.tables()
        for table in tables:
            own = self.columns(table)
            wanted = newer.rows("SELECT name, dflt_value FROM pragma_table_info(?)", table)
            if len(own) < len(wanted):
                columns = ", ".join(
                    name if name in own else f"{default or 'NULL'} AS {name}"
                    for name, default in wanted
                )
                rows = f"FROM main.{table}" if own else "WHERE 0"
                self.rows(f"CREATE TEMP VIEW {table} AS SELECT {columns} {rows}")
        self._overlay = _Overlay(newer.format, tables, migrate)

    def _migrate_at_last(self, overlay: _Overlay) -> None:
        self._overlay = None
        try:
            with self.writing():  # a failure brings the views back
                for (view,) in self.rows("SELECT name FROM temp.sqlite_schema"):
                    self.rows(f"DROP VIEW temp.{view}")
                overlay.migrate(self)
        except BaseException:
            self._overlay = overlay
            raise

    def tables(self) -> dict[str, str]:
        if self._overlay:
            return self._overlay.tables
        return dict(
            self.rows("SELECT name, sql FROM sqlite_schema WHERE type = 'table' ORDER BY rowid")
        )

    def columns(self, table: str) -> list[str]:
        return [row[0] for row in self.rows("SELECT name FROM pragma_table_info(?)", table)]

    def damage(self) -> list[str]:
        found = [row[0].splitlines()[-1] for row in self.rows("PRAGMA integrity_check")]
        return [] if found == ["ok"] else found

    def read_bytes(self, offset: int, size: int) -> bytes:
        """Read raw bytes of the file. Closing a plain `open` would drop this process's locks."""
        with self._translating():
            return self._connection.read("main", 0, offset, size)[1]

    @property
    def size(self) -> int:
        return os.path.getsize(self.path)

    def run_script(self, script: str) -> None:
        self.rows(script)

    @contextmanager
    def loading(self) -> Iterator[None]:
        # Rows that are keyed by a hash land all over their indexes, which outgrow the usual 2 MB.
        usual = self.value("PRAGMA cache_size")
        self.rows(f"PRAGMA cache_size = -{_LOADING_CACHE_KIBIBYTES}")
        try:
            yield
        finally:
            self.rows(f"PRAGMA cache_size = {usual:d}")

    def zero_what_is_deleted(self) -> None:
        self.rows("PRAGMA secure_delete = ON")

    def compact(self) -> bool:
        self.rows("VACUUM")
        return self.fold_wal(truncate=True)

    @property
    def format(self) -> int:
        return self._overlay.format if self._overlay else int(self.value("PRAGMA user_version"))

    @format.setter
    def format(self, number: int) -> None:
        self.rows(f"PRAGMA user_version = {number:d}")

    def share(self) -> None:
        """Switch to WAL mode, so that readers and one writer can work side by side."""
        self.rows("PRAGMA journal_mode = WAL")

    def fold_wal(self, *, truncate: bool = False) -> bool:
        [(busy, frames, copied)] = self.rows(
            f"PRAGMA wal_checkpoint({'TRUNCATE' if truncate else 'PASSIVE'})"
        )
        return not busy and bool(frames == copied)

    @property
    def is_writing(self) -> bool:
        return self._connection.txn_state() == apsw.SQLITE_TXN_WRITE

    @property
    def _in_transaction(self) -> bool:
        return self._connection.in_transaction

    def _begin(self, *, writes: bool) -> None:
        if not self._in_transaction:
            if writes and self._overlay:
                self._migrate_at_last(self._overlay)
            self.rows("BEGIN IMMEDIATE" if writes else "BEGIN")

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except apsw.Error as error:
            raise self._translate(error) from error

    def _translate(self, error: apsw.Error) -> StoreError:
        if isinstance(error, apsw.BusyError | apsw.LockedError):
            return self._busy()
        if isinstance(error, apsw.ReadOnlyError):
            return self._read_only()
        if isinstance(error, apsw.CorruptError | apsw.NotADBError):
            return StoreError("corrupt_store", f"{self.path} is damaged: {error}", hint=IF_DAMAGED)
        if isinstance(error, apsw.FullError | apsw.IOError | apsw.CantOpenError):
            return StoreError("io_error", f"{self.path}: {error}")
        return StoreError("internal_error", f"{self.path}: {error}")


def _expand(sql: str, parameters: Sequence[object]) -> tuple[str, tuple[object, ...]]:
    first, *pieces = sql.split("?")
    expanded = [first]
    flat: list[object] = []
    for parameter, piece in zip(parameters, pieces, strict=True):
        if isinstance(parameter, list | tuple):
            # Lists of about one length make one statement, which is then planned only once.
            padding = -len(parameter) % _LIST_STEP if len(parameter) > 1 else 0
            values = [*parameter, *parameter[-1:] * padding]
            expanded += ["(", ", ".join("?" * len(values)) or "NULL", ")", piece]
            flat += values
        else:
            expanded += ["?", piece]
            flat.append(parameter)
    return "".join(expanded), tuple(flat)


@contextmanager
def locked(path: str, lock_timeout: float) -> Iterator[None]:
    """Exclude other processes and threads.

    The lock is an empty database's, so it works on every system and dies with its holder.
    """
    with suppress(OSError):
        if os.path.getsize(path):  # nothing of ours is ever in it
            os.truncate(path, 0)
    with (
        _turn_at(path, lock_timeout) as time_left,
        closing(Sqlite(path, lock_timeout=time_left)) as database,
    ):
        database.rows("PRAGMA journal_mode = OFF")
        database.rows("BEGIN IMMEDIATE")
        yield


@contextmanager
def _turn_at(path: str, lock_timeout: float) -> Iterator[float]:
    """Queue this process's threads, so that only one polls for SQLite's lock."""
    from threading import Lock

    turn, deadline = _turns.setdefault(path, Lock()), time.monotonic() + lock_timeout
    has_turn = turn.acquire(timeout=lock_timeout)
    try:
        yield round(max(0.0, deadline - time.monotonic()), 1)
    finally:
        if has_turn:
            turn.release()
