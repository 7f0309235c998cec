"""Read another program's SQLite database without modifying it."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext, suppress
from tempfile import TemporaryDirectory
from typing import Any

from kenning.model.errors import InvalidError, StoreError
from kenning.store.database import Database, Row
from kenning.store.sqlite import Sqlite


class ForeignDatabase:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._columns: dict[str, list[str]] = {}
        listed = database.rows(
            "SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'table'"
        )
        #: Its ordinary tables. Search indexes, and the tables behind them, aren't among them.
        self.tables: list[str] = sorted(
            row[0] for row in listed if not row[0].startswith("sqlite_")
        )

    def has(self, table: str, *columns: str) -> bool:
        return table in self.tables and set(columns) <= set(self._columns_of(table))

    def rows(self, table: str, **equal: object) -> list[dict[str, Any]]:
        """Return a table's rows as dicts, or none if an older format lacks the table."""
        if not self.has(table, *equal):
            return []
        names = self._columns_of(table)
        where = "".join(f" AND {_quoted(column)} = ?" for column in equal)
        rows = self._select(names, f"FROM {_quoted(table)} WHERE TRUE{where}", *equal.values())
        return [dict(zip(names, row, strict=True)) for row in rows]

    def values_starting(self, table: str, column: str, prefix: str) -> list[str]:
        name = _quoted(column)
        clauses = f"FROM {_quoted(table)} WHERE {name} >= ? AND {name} < ? ORDER BY {name}"
        return [row[0] for row in self._select([column], clauses, prefix, prefix + "\U0010ffff")]

    def count(self, table: str) -> int:
        return int(self._database.value(f"SELECT count(*) FROM {_quoted(table)}"))

    def _columns_of(self, table: str) -> list[str]:
        if table not in self._columns:
            self._columns[table] = self._database.columns(table)
        return self._columns[table]

    def _select(self, columns: Sequence[str], clauses: str, *parameters: object) -> list[Row]:
        """Select columns, replacing undecodable bytes, which SQLite allows in text."""
        names = list(map(_quoted, columns))
        with suppress(UnicodeDecodeError):
            return self._database.rows(f"SELECT {', '.join(names)} {clauses}", *parameters)
        encoding = self._database.value("PRAGMA encoding")
        cells = (f"iif(typeof({name}) = 'text', CAST({name} AS BLOB), {name})" for name in names)
        return [
            tuple(
                cell.decode(encoding, "replace") if isinstance(cell, bytes) else cell
                for cell in row
            )
            for row in self._database.rows(f"SELECT {', '.join(cells)} {clauses}", *parameters)
        ]


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@contextmanager
def foreign_database(path: str) -> Iterator[ForeignDatabase]:
    """Open a copy of a database, since even a read-only connection writes beside a WAL one."""
    with copy_of(path) as copy, closing(Sqlite(copy)) as database:
        yield ForeignDatabase(database)


@contextmanager
def live_database(path: str, name: str) -> Iterator[ForeignDatabase]:
    """Open read-only, in place, a database that is too large to copy and may be in use.

    `name` is what messages call it.
    """
    with copy_of(path) if _needs_recovery(path) else nullcontext(path) as place:
        try:
            with closing(Sqlite(place, writable=place != path)) as database, database.reading():
                yield ForeignDatabase(database)
        except StoreError as error:
            raise InvalidError("invalid_input", error.message.replace(place, name)) from error


def _needs_recovery(path: str) -> bool:
    """Whether its last commit can be read only by writing to it, or beside it."""
    if os.path.exists(path + "-wal"):
        return not os.path.exists(path + "-shm")
    # A journal's header is blank unless part of a transaction may have reached the file.
    with suppress(FileNotFoundError), open(path + "-journal", "rb") as journal:
        return any(journal.read(8))
    return False


@contextmanager
def copy_of(path: str) -> Iterator[str]:
    with TemporaryDirectory(prefix="kenning-") as scratch:
        copy = os.path.join(scratch, os.path.basename(path))
        shutil.copyfile(path, copy)
        for suffix in ("-wal", "-journal"):
            with suppress(FileNotFoundError):
                shutil.copyfile(path + suffix, copy + suffix)
        yield copy
