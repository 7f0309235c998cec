"""A store in one schema of a PostgreSQL database.

Writers take turns under an advisory lock, as they do under SQLite's, so the log has one order.
"""

import atexit
import os
import re
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import count
from typing import Any

import psycopg
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus

from kenning.model.errors import InvalidError, KenningError, StoreError
from kenning.model.identity import sha256
from kenning.store.database import Database, Row
from kenning.store.postgres.address import PostgresAddress, read_address
from kenning.store.postgres.session import PostgresSession, PreparingSession

_PLACEHOLDER = re.compile(r"'[^']*'|(?P<list>(?P<negated>NOT )?IN )?\?")
_INSTR = re.compile(r"instr\(([\w.]+), \?\)")
#: Text compares by its bytes, as in SQLite, whatever the database's locale.
_DEFINITIONS = {
    r"ON (\w+) \((\w+).*; -- any length": r"ON \1 USING hash (\2);",
    r"\bINTEGER\b": "BIGINT",
    r"\bBLOB\b": "BYTEA",
    r"\bTEXT\b": 'TEXT COLLATE "C"',
    r" WITHOUT ROWID": "",
}
_FORMAT_TABLE = "store_format"
_OWN_TABLES = "pg_class c WHERE c.relnamespace = current_schema()::regnamespace AND c.relkind = 'r'"
#: As many as a server has threads, or a busy one would keep connecting.
_MOST_IDLE = 16
_MOST_BATCHED = 6
_POLL_SECONDS = 0.01
#: A server opens the store for each request, and connecting costs more than most of them.
#: They are kept by address, lock timeout and kind.
_idle: dict[tuple[PostgresAddress, float, type[PostgresSession]], list[PostgresSession]] = (
    defaultdict(list)
)


def definitions(script: str) -> str:
    """Translate a migration's SQLite types and indexes to PostgreSQL's."""
    for pattern, replacement in _DEFINITIONS.items():
        script = re.sub(pattern, replacement, script)
    return script


@lru_cache(maxsize=1024)
def statement(sql: str) -> str:
    """Translate a query's placeholders, `IN ?` and `instr` to PostgreSQL's syntax."""
    numbers = count(1)

    def placeholder(match: re.Match[str]) -> str:
        if match[0].startswith("'"):
            return match[0]
        name = f"${next(numbers)}"
        if not match["list"]:
            return name
        return f"<> ALL({name})" if match["negated"] else f"= ANY({name})"

    return _PLACEHOLDER.sub(placeholder, _INSTR.sub(r"position(? IN \1)", sql))


def sent(value: object) -> object:
    """Encode a parameter for PostgreSQL.

    Numbers go as untyped text, so that each takes its column's type, as in SQLite. Text can't hold
    a NUL, so that is escaped, in a way that keeps the order of texts and their prefixes.
    """
    if isinstance(value, str):
        return value.replace("\1", "\1\2").replace("\0", "\1\1")
    if isinstance(value, list | tuple):
        return [sent(element) for element in value]
    if isinstance(value, int | float):
        return repr(int(value) if isinstance(value, bool) else value)
    return value


def received(row: Row) -> Row:
    return tuple(
        cell.replace("\1\1", "\0").replace("\1\2", "\1")
        if type(cell) is str and "\1" in cell
        else cell
        for cell in row
    )


@atexit.register
def close_idle() -> None:
    while _idle:
        for session in _idle.popitem()[1]:
            session.connection.close()


class Postgres(Database):
    remnants = (
        "PostgreSQL's write-ahead log, replicas, backups, statistics and free disk blocks",
        "the mirrors of other servers on this database, until each next opens the store",
    )

    def __init__(self, url: str, lock_timeout: float) -> None:
        self._address = read_address(url)
        super().__init__(self._address.shown, True, lock_timeout)
        self._lock_key = int(sha256(self._address.schema.encode())[:15], 16)
        self._holds_lock = False
        #: What `reread` has found in this transaction, and no write has changed since.
        self._known: dict[tuple[str | int, ...], list[Row]] = {}
        #: Inside `batching`, the rows that have yet to be sent, with their tables.
        self._batch: list[tuple[str, Row]] | None = None
        is_main = threading.current_thread() is threading.main_thread()
        kind = PostgresSession if is_main else PreparingSession
        self._pool = self._address, lock_timeout, kind
        reused = self._reuse()
        with self._translating():
            self._session = reused[0] if reused else kind(self._connect())
        #: The format that a reused connection reported, until that has been asked for once.
        self._format_at_opening: int | None = reused[1] if reused else None
        self._connection = self._session.connection

    def _reuse(self) -> tuple[PostgresSession, int] | None:
        """Take an idle connection. Reading the format, as every opening must, shows it alive."""
        with suppress(IndexError):
            while True:
                session = _idle[self._pool].pop()
                with suppress(psycopg.Error):  # the server has restarted, say
                    return session, self._read_format(session)
                session.connection.close()
        return None

    def _connect(self) -> psycopg.Connection[Row]:
        url = self._address.for_libpq
        try:
            conninfo_to_dict(url)
        except psycopg.Error:  # its message quotes the URL, password and all
            raise InvalidError("invalid_config", f"the URL of {self.path} is malformed") from None
        options: dict[str, Any] = {
            "client_encoding": "UTF8",
            "fallback_application_name": "kenning",
        }
        if "connect_timeout" not in url and "PGCONNECT_TIMEOUT" not in os.environ:
            options["connect_timeout"] = 10
        connection = psycopg.connect(
            url, autocommit=True, cursor_factory=psycopg.RawCursor, **options
        )
        # To PostgreSQL, a timeout of 0 is none at all.
        settings = f"SET lock_timeout = {max(1, round(self._lock_timeout * 1000))}"
        connection.execute(f'{settings}; SET jit = off; SET search_path = "{self._address.schema}"')
        return connection

    def close(self) -> None:
        idle = _idle[self._pool]
        is_sound = self._connection.pgconn.transaction_status == TransactionStatus.IDLE
        if is_sound and len(idle) < _MOST_IDLE:
            idle.append(self._session)
        else:
            self._connection.close()
        del self._connection, self._session  # so that it can't be used by two

    def rows(self, sql: str, *parameters: object) -> list[Row]:
        is_query = sql.lstrip().startswith(("SELECT", "WITH"))
        if self._batch and (not is_query or any(table in sql for table, _ in self._batch)):
            self._send_batch()
        if sql.startswith("INSERT INTO "):
            self._forget(sql.split()[2])
        elif not is_query:
            self._known.clear()
        return self._rows(sql, parameters)

    def _rows(self, sql: str, parameters: Sequence[object]) -> list[Row]:
        try:
            found = self._session.rows(statement(sql), [*map(sent, parameters)])
        except psycopg.Error as error:
            raise self._translate(error) from error
        return [*map(received, found)]

    def reread(self, sql: str, *parameters: str | int) -> list[Row]:
        """Cache rows for the transaction, whose snapshot or lock keeps out others' changes."""
        if not self._in_transaction:
            return self.rows(sql, *parameters)
        if (question := (sql, *parameters)) not in self._known:
            self._known[question] = self.rows(sql, *parameters)
        return self._known[question]

    def _forget(self, table: str) -> None:
        """Drop the cached answers that a write to this table may change."""
        for question in [question for question in self._known if table in str(question[0])]:
            del self._known[question]

    def run_many(self, sql: str, rows: Iterable[Row]) -> None:
        self._send_batch()
        self._known.clear()
        with self._translating():
            self._connection.cursor().executemany(
                statement(sql), ([*map(sent, row)] for row in rows)
            )

    def insert(self, table: str, rows: Sequence[Row]) -> None:
        if len(rows) != 1:
            super().insert(table, rows)
            return
        self._forget(table)
        with self.batching():
            assert self._batch is not None
            self._batch.append((table, rows[0]))
            if len(self._batch) >= _MOST_BATCHED:
                self._send_batch()

    @contextmanager
    def batching(self) -> Iterator[None]:
        if self._batch is not None:
            yield
            return
        self._batch = []
        try:
            yield
            self._send_batch()
        finally:
            self._batch = None

    def _send_batch(self) -> None:
        """Insert the waiting rows with one statement."""
        if not self._batch:
            return
        batch, self._batch = self._batch, []
        *first, last = (
            f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})" for table, row in batch
        )
        steps = ", ".join(f"step_{number} AS ({sql})" for number, sql in enumerate(first))
        values = [value for _, row in batch for value in row]
        self._rows(f"WITH {steps} {last}" if steps else last, values)

    def run_script(self, script: str) -> None:
        self._known.clear()
        if not self.value("SELECT current_schema()"):
            self.rows(f'CREATE SCHEMA "{self._address.schema}"')
        with self._translating():
            self._session.run_script(definitions(script))

    def stream(self, sql: str) -> Iterator[Row]:
        name = f"stream_{os.urandom(4).hex()}"
        with self._translating(), self._connection.cursor(name) as cursor:
            yield from map(received, cursor.execute(sql))

    def tables(self) -> dict[str, str]:
        columns = "SELECT string_agg(attname, ' ') FROM pg_attribute WHERE attrelid = c.oid"
        sql = f"SELECT relname, relname || ' ' || ({columns}) FROM {_OWN_TABLES} AND relname <> ?"
        return dict(self.rows(f"{sql} ORDER BY c.oid", _FORMAT_TABLE))

    def columns(self, table: str) -> list[str]:
        sql = "SELECT attname FROM pg_attribute WHERE attrelid = ?::regclass AND attnum > 0"
        return [row[0] for row in self.rows(f"{sql} AND NOT attisdropped ORDER BY attnum", table)]

    def damage(self) -> list[str]:
        return []  # only its administrator can ask that

    @property
    def size(self) -> int:
        return int(self.value(f"SELECT sum(pg_total_relation_size(c.oid)) FROM {_OWN_TABLES}"))

    @property
    def format(self) -> int:
        found, self._format_at_opening = self._format_at_opening, None
        if found is not None and not self._in_transaction:
            return found
        # A missing table would spoil a transaction. A catalog's own rows are current once the
        # write lock is held, but its caches may not be.
        sql = "SELECT 1 FROM pg_tables WHERE schemaname = ? AND tablename = ?"
        if self._in_transaction and not self.rows(sql, self._address.schema, _FORMAT_TABLE):
            return 0
        with self._translating():
            return self._read_format(self._session)

    @format.setter
    def format(self, number: int) -> None:
        self.rows(f"CREATE TABLE IF NOT EXISTS {_FORMAT_TABLE} (number INTEGER NOT NULL)")
        self.rows(f"DELETE FROM {_FORMAT_TABLE}")
        self.rows(f"INSERT INTO {_FORMAT_TABLE} VALUES (?)", number)

    def _read_format(self, session: PostgresSession) -> int:
        with suppress(errors.UndefinedTable):
            sql = f'SELECT number FROM "{self._address.schema}".{_FORMAT_TABLE}'
            return int(session.rows(sql)[0][0])
        return 0

    def zero_what_is_deleted(self) -> None:
        """Do nothing: PostgreSQL has no such setting, and deleted rows stay until `compact`."""

    def compact(self) -> bool:
        """Vacuum every table, once no older transaction could keep deleted rows alive."""
        now = self.value("SELECT pg_current_xact_id()::xid")
        older = (
            "SELECT 1 FROM pg_stat_activity WHERE datname = current_database()"
            " AND pid <> pg_backend_pid() AND age(backend_xmin) > age(?::xid)"
        )
        deadline = time.monotonic() + self._lock_timeout
        while self.rows(older, now):
            if time.monotonic() > deadline:
                return False
            time.sleep(_POLL_SECONDS)
        for table in self.tables():
            self.rows(f"VACUUM (FULL, ANALYZE) {table}")
        return True

    def fold_wal(self, *, truncate: bool = False) -> bool:
        return True  # the server sees to its own

    @property
    def is_writing(self) -> bool:
        return self._holds_lock and self._in_transaction

    @property
    def _in_transaction(self) -> bool:
        status = self._connection.pgconn.transaction_status
        return status in (TransactionStatus.INTRANS, TransactionStatus.INERROR)

    def _begin(self, *, writes: bool) -> None:
        steps = []
        if not self._in_transaction:
            self._holds_lock = False
            # A writer must see what was committed while it waited. After that, nothing changes.
            steps += [f"BEGIN ISOLATION LEVEL {'READ COMMITTED' if writes else 'REPEATABLE READ'}"]
        if writes and not self._holds_lock:
            steps += [f"SELECT pg_advisory_xact_lock({self._lock_key})"]
        if steps:
            self.rows("; ".join(steps))
        self._holds_lock |= writes

    def _commit(self) -> None:
        # After a failed statement, PostgreSQL answers a COMMIT by quietly rolling back.
        if self._connection.pgconn.transaction_status == TransactionStatus.INERROR:
            raise StoreError("io_error", f"{self.path} gave up the transaction", hint="Try again.")
        super()._commit()

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            raise self._translate(error) from error

    def _translate(self, error: psycopg.Error) -> KenningError[Any]:
        cause = error.diag.message_primary or " ".join(str(error).split())
        message = f"{self.path}: {cause}"
        if isinstance(
            error, errors.LockNotAvailable | errors.SerializationFailure | errors.DeadlockDetected
        ):
            return self._busy()
        if isinstance(error, errors.ReadOnlySqlTransaction | errors.InsufficientPrivilege):
            return StoreError("store_read_only", message, hint="Grant the role what it lacks.")
        if isinstance(error, errors.ProgramLimitExceeded | errors.NumericValueOutOfRange):
            return InvalidError("input_too_large", f"a name or a number is too large: {cause}")
        if isinstance(error, errors.DiskFull | errors.IoError):
            return StoreError("io_error", message)
        if isinstance(error, psycopg.OperationalError):
            return StoreError(
                "database_unavailable",
                message,
                hint="Try again. A write may have been made: its request id makes a retry safe.",
                details={"retryable": True, "retry_after_ms": 1000},
            )
        return StoreError("internal_error", message)
