"""Copy all rows of a store: to another store of either engine, or to and from a backup."""

from collections.abc import Iterable, Iterator
from itertools import islice

from kenning.model.progress import Progress
from kenning.store.database import Database, Row

_BATCH = 200
#: A version names the one before it, which must be there first.
_ORDERS = {"versions": " ORDER BY id", "operations": " ORDER BY id"}


def rows_in(database: Database, table: str) -> Iterator[Row]:
    return database.stream(f"SELECT * FROM {table}{_ORDERS.get(table, '')}")


def insert_rows(database: Database, table: str, rows: Iterable[Row]) -> None:
    """Insert a stream of rows in batches, so that it needn't fit in memory."""
    rows = iter(rows)
    while batch := list(islice(rows, _BATCH)):
        database.insert(table, batch)


def replace_rows(source: Database, target: Database, progress: Progress) -> dict[str, int]:
    """Replace the target's rows by the source's, and count them. Both must be in transactions."""
    tables = list(source.tables())
    for table in reversed(tables):
        target.rows(f"DELETE FROM {table}")
    for done, table in enumerate(tables):
        progress(done, len(tables), "copying")
        insert_rows(target, table, rows_in(source, table))
    return {table: target.count(table) for table in tables}
