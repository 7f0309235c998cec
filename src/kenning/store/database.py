"""The interface that SQLite and PostgreSQL implement. Callers keep to SQL that both run."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from kenning.model.errors import StoreError

Row = tuple[Any, ...]

IF_DAMAGED = "`kenning doctor` says what is damaged, and how to go back to a backup."


class Database(ABC):
    """One connection, for one thread. Any number may read while one writes."""

    #: What the engine itself may keep of a text that has been deleted and compacted away.
    remnants: tuple[str, ...] = ()

    def __init__(self, path: str, writable: bool, lock_timeout: float) -> None:
        #: A file's path, or a URL without its password.
        self.path = path
        self.writable = writable
        self._lock_timeout = lock_timeout

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def rows(self, sql: str, *parameters: object) -> list[Row]:
        """Run `sql`. A list or tuple among the parameters fills an `IN ?`."""

    def value(self, sql: str, *parameters: object) -> Any:
        """The first column of the first row, or None without one."""
        rows = self.rows(sql, *parameters)
        return rows[0][0] if rows else None

    def reread(self, sql: str, *parameters: str | int) -> list[Row]:
        """Run a small, often repeated query.

        An engine across a network may cache the answer for as long as nothing can have changed.
        """
        return self.rows(sql, *parameters)

    @abstractmethod
    def run_many(self, sql: str, rows: Iterable[Row]) -> None: ...

    def insert(self, table: str, rows: Sequence[Row]) -> None:
        """Insert rows that have a value for every column, in the table's order."""
        if rows:
            self.run_many(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)

    @contextmanager
    def batching(self) -> Iterator[None]:
        """Let an engine across a network send a block's inserts together. Reads still see them."""
        yield

    @abstractmethod
    def run_script(self, script: str) -> None:
        """Run a migration script, which is written with SQLite's types."""

    @abstractmethod
    def stream(self, sql: str) -> Iterator[Row]:
        """Iterate over a result that is too large to hold. It needs a transaction."""

    @abstractmethod
    def tables(self) -> dict[str, str]:
        """Map each table's name to its definition, oldest table first."""

    @abstractmethod
    def columns(self, table: str) -> list[str]: ...

    def count(self, table: str) -> int:
        return int(self.value(f"SELECT count(*) FROM {table}"))

    @abstractmethod
    def damage(self) -> list[str]:
        """Run the engine's own integrity check, and list the problems."""

    @property
    @abstractmethod
    def size(self) -> int:
        """The database's size in bytes."""

    @property
    @abstractmethod
    def format(self) -> int:
        """How many migrations have been run."""

    @format.setter
    @abstractmethod
    def format(self, number: int) -> None: ...

    @abstractmethod
    def zero_what_is_deleted(self) -> None: ...

    @abstractmethod
    def compact(self) -> bool:
        """Rewrite the database without its free space. False if a reader holds the old data."""

    @abstractmethod
    def fold_wal(self, *, truncate: bool = False) -> bool:
        """Copy the write-ahead log into the database. False if a reader kept that from ending."""

    @contextmanager
    def loading(self) -> Iterator[None]:
        """Let the engine take more memory while very many rows are written."""
        yield

    def check_writable(self) -> None:
        if not self.writable:
            raise self._read_only()

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Open a read transaction, in which every query sees the same snapshot."""
        with self._transaction(writes=False):
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Open an atomic write transaction, which holds the write lock."""
        self.check_writable()
        with self._transaction(writes=True):
            yield

    @contextmanager
    def rehearsing(self) -> Iterator[None]:
        """Open a write transaction that is always rolled back, for a dry run."""
        with self.writing():
            self.rows("SAVEPOINT rehearsal")
            try:
                yield
            finally:
                if self._in_transaction:
                    self.rows("ROLLBACK TO rehearsal")

    @contextmanager
    def attempting(self) -> Iterator[None]:
        """Open a savepoint within `writing`, so that a failure rolls back only this block."""
        self.rows("SAVEPOINT attempt")
        try:
            yield
        except BaseException:
            if self._in_transaction:
                self.rows("ROLLBACK TO attempt")
            raise
        finally:
            if self._in_transaction:
                self.rows("RELEASE attempt")

    @property
    @abstractmethod
    def is_writing(self) -> bool: ...

    @property
    @abstractmethod
    def _in_transaction(self) -> bool: ...

    @abstractmethod
    def _begin(self, *, writes: bool) -> None:
        """Start a transaction, or join the one that is under way."""

    def _commit(self) -> None:
        self.rows("COMMIT")

    @contextmanager
    def _transaction(self, *, writes: bool) -> Iterator[None]:
        is_outermost = not self._in_transaction
        try:
            self._begin(writes=writes)
            yield
            if is_outermost:
                self._commit()
        finally:
            if is_outermost and self._in_transaction:
                self.rows("ROLLBACK")

    def _busy(self) -> StoreError:
        return StoreError(
            "database_busy",
            f"another process has held {self.path} for {self._lock_timeout:g} seconds",
            hint="Try again.",
            details={"retryable": True, "retry_after_ms": 250},
        )

    def _read_only(self) -> StoreError:
        return StoreError(
            "store_read_only",
            f"{self.path} can be read from here, but not written",
            hint="Run the command outside the sandbox, or correct the permissions.",
        )
