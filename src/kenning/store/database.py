"""The seam between kenning and its SQL engines. The SQL above it keeps to what both run."""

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
        """`rows`, for a small query that many layers ask.

        An engine across a network may give the same answer again, while nothing can have changed.
        """
        return self.rows(sql, *parameters)

    @abstractmethod
    def run_many(self, sql: str, rows: Iterable[Row]) -> None: ...

    def insert(self, table: str, rows: Sequence[Row]) -> None:
        """Each row has a value for every column, in the table's order."""
        if rows:
            self.run_many(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)

    @abstractmethod
    def run_script(self, script: str) -> None:
        """A migration, which is written in SQLite's types."""

    @abstractmethod
    def stream(self, sql: str) -> Iterator[Row]:
        """Within a transaction: for results that are too large to hold."""

    @abstractmethod
    def tables(self) -> dict[str, str]:
        """Each table's name, with the words that define it, oldest first."""

    @abstractmethod
    def columns(self, table: str) -> list[str]: ...

    def count(self, table: str) -> int:
        return int(self.value(f"SELECT count(*) FROM {table}"))

    @abstractmethod
    def damage(self) -> list[str]:
        """What the engine finds wrong with its own files."""

    @property
    @abstractmethod
    def size(self) -> int:
        """In bytes."""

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
        """Write it anew, without its free space. False if a reader still holds the old."""

    @abstractmethod
    def fold_wal(self, *, truncate: bool = False) -> bool:
        """Copy the write-ahead log into the database. False if a reader kept that from ending."""

    def check_writable(self) -> None:
        if not self.writable:
            raise self._read_only()

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Every query inside sees the same moment."""
        with self._transaction(writes=False):
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the write lock. All that is written inside takes effect, or none of it."""
        self.check_writable()
        with self._transaction(writes=True):
            yield

    @contextmanager
    def rehearsing(self) -> Iterator[None]:
        """Hold the write lock, and take back whatever is written inside."""
        with self.writing():
            self.rows("SAVEPOINT rehearsal")
            try:
                yield
            finally:
                if self._in_transaction:
                    self.rows("ROLLBACK TO rehearsal")

    @contextmanager
    def attempting(self) -> Iterator[None]:
        """Within `writing`: if this fails, take back only what it has written."""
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
