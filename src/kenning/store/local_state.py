"""This machine's cache of file stamps and mirror cursors. All of it can be recomputed."""

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing, suppress

from kenning.model.errors import StoreError
from kenning.model.records import NamedTuple
from kenning.store.database import Database
from kenning.store.sqlite import Sqlite

_FORMAT = 1
_SCHEMA = """
    CREATE TABLE IF NOT EXISTS cursors (mirror TEXT PRIMARY KEY, operation INTEGER, hash TEXT);
    CREATE TABLE IF NOT EXISTS page_files (
        key TEXT PRIMARY KEY, stamp TEXT, page_id TEXT, content_hash TEXT, problem TEXT
    ) WITHOUT ROWID;
    CREATE INDEX IF NOT EXISTS page_files_by_page ON page_files (page_id);
    CREATE TABLE IF NOT EXISTS generated_files (path TEXT PRIMARY KEY, content_hash TEXT);
    CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, text TEXT);
    CREATE TABLE IF NOT EXISTS added_files (path TEXT PRIMARY KEY, stamp TEXT, outcome TEXT);
"""
#: Absorbing a large folder holds this database's lock for far longer than any commit.
_LOCK_TIMEOUT_SECONDS = 300.0


class PageFile(NamedTuple):
    """A page's file as it was last written or absorbed."""

    key: str
    stamp: str
    page_id: str | None
    content_hash: str | None
    #: Why the file can't be absorbed.
    problem: str | None = None


class LocalState:
    """A small database beside the store. Its write lock is also the folder's lock."""

    def __init__(self, path: str) -> None:
        try:
            self.database = _open(path)
        except StoreError as error:
            if error.code != "corrupt_store":
                raise
            with suppress(FileNotFoundError):
                os.remove(path)
            self.database = _open(path)

    def cursor(self, mirror: str) -> tuple[int, str] | None:
        rows = self.database.rows("SELECT operation, hash FROM cursors WHERE mirror = ?", mirror)
        return (rows[0][0], rows[0][1]) if rows else None

    def set_cursor(self, mirror: str, cursor: tuple[int, str]) -> None:
        self.database.rows("INSERT OR REPLACE INTO cursors VALUES (?, ?, ?)", mirror, *cursor)

    def note(self, name: str) -> str | None:
        text: str | None = self.database.value("SELECT text FROM notes WHERE name = ?", name)
        return text

    def set_notes(self, notes: Mapping[str, str]) -> None:
        if changed := [(name, text) for name, text in notes.items() if self.note(name) != text]:
            with self.database.writing():
                self.database.run_many("INSERT OR REPLACE INTO notes VALUES (?, ?)", changed)

    def set_note(self, name: str, text: str) -> None:
        self.set_notes({name: text})

    def page_stamps(self) -> dict[str, str]:
        return dict(self.database.rows("SELECT key, stamp FROM page_files"))

    def page_ids(self) -> list[str]:
        sql = "SELECT page_id FROM page_files WHERE page_id IS NOT NULL"
        return [row[0] for row in self.database.rows(sql)]

    def page_file(self, key: str) -> PageFile | None:
        rows = self.database.rows("SELECT * FROM page_files WHERE key = ?", key)
        return PageFile._make(rows[0]) if rows else None

    def has_page_files_under(self, folder: str) -> bool:
        sql = "SELECT 1 FROM page_files WHERE key > ? AND key < ? LIMIT 1"
        return bool(self.database.rows(sql, f"{folder}/", f"{folder}0"))  # 0 follows the slash

    def files_of_page(self, page_id: str) -> list[PageFile]:
        rows = self.database.rows("SELECT * FROM page_files WHERE page_id = ?", page_id)
        return [PageFile._make(row) for row in rows]

    def page_problems(self) -> list[PageFile]:
        rows = self.database.rows("SELECT * FROM page_files WHERE problem IS NOT NULL ORDER BY key")
        return [PageFile._make(row) for row in rows]

    def set_page_file(self, file: PageFile) -> None:
        self.database.rows("INSERT OR REPLACE INTO page_files VALUES (?, ?, ?, ?, ?)", *file)

    def forget_page_file(self, key: str) -> None:
        self.database.rows("DELETE FROM page_files WHERE key = ?", key)

    def generated_paths(self) -> list[str]:
        return [row[0] for row in self.database.rows("SELECT path FROM generated_files")]

    def generated_hash(self, path: str) -> str | None:
        sql = "SELECT content_hash FROM generated_files WHERE path = ?"
        content_hash: str | None = self.database.value(sql, path)
        return content_hash

    def set_generated(self, path: str, content_hash: str | None) -> None:
        self.database.rows("DELETE FROM generated_files WHERE path = ?", path)
        if content_hash:
            self.database.rows("INSERT INTO generated_files VALUES (?, ?)", path, content_hash)

    def outcome_of_adding(self, path: str, stamp: str) -> str | None:
        """Return the recorded result of adding a file, unless the file has changed since."""
        sql = "SELECT outcome FROM added_files WHERE path = ? AND stamp = ?"
        outcome: str | None = self.database.value(sql, path, stamp)
        return outcome

    def set_outcomes(self, outcomes: Iterable[tuple[str, str, str]]) -> None:
        with self.database.writing():
            self.database.run_many("INSERT OR REPLACE INTO added_files VALUES (?, ?, ?)", outcomes)

    def forget_outcomes(self, is_unwanted: Callable[[str], bool]) -> None:
        paths = self.database.rows("SELECT path FROM added_files")
        if unwanted := [row for row in paths if is_unwanted(row[0])]:
            with self.database.writing():
                self.database.run_many("DELETE FROM added_files WHERE path = ?", unwanted)
            self.database.compact()


def drop_rows(path: str, is_unwanted: Callable[[str], bool]) -> None:
    """Remove the rows in which any text is unwanted, and leave no trace of any removed row."""
    with closing(LocalState(path).database) as database:
        with database.writing():
            for table in database.tables():
                key = database.value(f"SELECT name FROM pragma_table_info('{table}') WHERE pk")
                for row in database.rows(f"SELECT {key}, * FROM {table}"):
                    if any(is_unwanted(value) for value in row if isinstance(value, str)):
                        database.rows(f"DELETE FROM {table} WHERE {key} = ?", row[0])
            # It names files that have been erased, and it only saves reading the others again.
            database.rows("DELETE FROM added_files")
        database.compact()


def _open(path: str) -> Database:
    database = Sqlite(path, lock_timeout=_LOCK_TIMEOUT_SECONDS)
    try:
        if database.format != _FORMAT:
            with database.writing():
                database.rows(_SCHEMA)
                database.format = _FORMAT
    except BaseException:
        database.close()
        raise
    return database
