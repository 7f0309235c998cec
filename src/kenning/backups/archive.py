"""Write and read backups: ZIP files of JSON Lines, for either engine.

docs/reference/backup.md describes the format.
"""

import json
import os
import shutil
import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from kenning.commit.chain import first_damage
from kenning.mirrors.cursor import Cursor
from kenning.mirrors.files import move_over
from kenning.model.codec import checked, plain
from kenning.model.errors import InvalidError, StoreError
from kenning.model.identity import now
from kenning.model.progress import Progress, unwatched
from kenning.store import log
from kenning.store.copying import insert_rows, rows_in
from kenning.store.database import Database, Row
from kenning.store.schema import check_format, migrate
from kenning.store.sqlite import Sqlite
from kenning.workspace.own_files import is_own

#: The version of the archive's layout. Its tables have the store's format.
_LAYOUT = 1
_MANIFEST = "manifest.json"
_FILES = "files/"
#: The prefix of files that are still being written or unpacked.
UNFINISHED = ".kenning-"
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))


class ArchivedTable(NamedTuple):
    columns: list[str]
    rows: int


class Manifest(NamedTuple):
    kenning_backup: int
    store_format: int
    created_at: str
    #: The hash of the first log entry, which all copies of a store share.
    lineage: str
    operations: int
    #: The hash of the last.
    head: str
    tables: dict[str, ArchivedTable]

    @property
    def cursor(self) -> Cursor:
        return self.operations, self.head


def write_archive(
    path: str,
    database: Database,
    files: Mapping[str, str],
    progress: Progress = unwatched,
    created_at: str | None = None,
) -> Manifest:
    """Write a consistent snapshot of the store and `files` to `path`, atomically."""
    unfinished = os.path.join(os.path.dirname(path), f"{UNFINISHED}{os.urandom(6).hex()}.tmp")
    try:
        with open(unfinished, "xb", opener=_privately) as file, database.reading():
            with ZipFile(
                file, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
            ) as archive:
                names, tables = database.tables(), {}
                for done, name in enumerate(names):
                    progress(done, len(names), "backing up")
                    tables[name] = _write_table(archive, database, name)
                for name, on_disk in files.items():
                    archive.write(on_disk, _FILES + name)
                about = (database.format, created_at or now(), log.lineage(database))
                manifest = Manifest(_LAYOUT, *about, *log.head(database), tables)
                archive.writestr(_MANIFEST, json.dumps(plain(manifest)))
            file.flush()
            os.fsync(file.fileno())
        move_over(unfinished, path)
    finally:
        with suppress(FileNotFoundError):
            os.remove(unfinished)
    return manifest


def _privately(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _write_table(archive: ZipFile, database: Database, name: str) -> ArchivedTable:
    count = 0
    with archive.open(f"tables/{name}.jsonl", "w", force_zip64=True) as member:
        for row in rows_in(database, name):
            member.write(_ENCODER.encode([*map(_written, row)]).encode() + b"\n")
            count += 1
    return ArchivedTable(database.columns(name), count)


def _written(value: object) -> object:
    if not isinstance(value, bytes):
        return value
    try:
        return {"utf8": value.decode()}
    except UnicodeDecodeError:
        return {"base64": b64encode(value).decode()}


def _read(value: Any) -> object:
    if not isinstance(value, dict):
        return value
    return value["utf8"].encode() if "utf8" in value else b64decode(value["base64"])


class Unpacked(NamedTuple):
    manifest: Manifest
    #: A scratch store, in today's format.
    database: Database
    #: Scratch files, by their names within a store's folder.
    files: dict[str, str]


def read_manifest(path: str) -> Manifest:
    with _opened(path) as archive:
        return _manifest(archive, path)


def stored_rows(path: str) -> Iterator[tuple[str, Row]]:
    """Yield every row in a backup, with its table's name."""
    with _opened(path) as archive:
        for table in _manifest(archive, path).tables:
            yield from ((table, row) for row in _rows(archive, table))


def stored_files(path: str) -> Iterator[tuple[str, bytes]]:
    with _opened(path) as archive:
        yield from ((name, archive.read(_FILES + name)) for name in _file_names(archive))


@contextmanager
def unpacked(path: str, folder: str, progress: Progress = unwatched) -> Iterator[Unpacked]:
    """Load a backup into a scratch store under `folder`, and verify it before it is used."""
    with (
        TemporaryDirectory(".tmp", UNFINISHED, folder) as scratch,
        closing(Sqlite(os.path.join(scratch, "store"))) as database,
    ):
        with _opened(path) as archive:
            manifest = _manifest(archive, path)
            check_format(path, manifest.store_format)
            _load(archive, manifest, database, progress)
            files = {}
            for number, name in enumerate(_file_names(archive)):
                files[name] = os.path.join(scratch, str(number))
                with archive.open(_FILES + name) as member, open(files[name], "wb") as file:
                    shutil.copyfileobj(member, file)
        yield Unpacked(manifest, database, files)


def _load(archive: ZipFile, manifest: Manifest, database: Database, progress: Progress) -> None:
    migrate(database, up_to=manifest.store_format)
    with database.writing():
        if manifest.tables.keys() != database.tables().keys():
            raise ValueError(f"its tables are not those of format {manifest.store_format}")
        for done, name in enumerate(database.tables()):
            progress(done, len(manifest.tables), "unpacking")
            if manifest.tables[name].columns != database.columns(name):
                raise ValueError(f"its table {name} has other columns than its format's")
            try:
                insert_rows(database, name, _rows(archive, name))
            except StoreError as error:
                if error.code != "internal_error":
                    raise
                raise ValueError(f"its table {name} has a row that doesn't fit") from error
            if database.count(name) != manifest.tables[name].rows:
                raise ValueError(f"its table {name} hasn't as many rows as it should")
        migrate(database)
        if problem := first_damage(database):
            raise ValueError(problem)
        if log.head(database) != manifest.cursor or not manifest.operations:
            raise ValueError("its log doesn't end where it should")


def _rows(archive: ZipFile, table: str) -> Iterator[Row]:
    with archive.open(f"tables/{table}.jsonl") as member:
        yield from (tuple(map(_read, json.loads(line))) for line in member)


def _file_names(archive: ZipFile) -> list[str]:
    members = (name for name in archive.namelist() if not name.endswith("/"))
    names = [name.removeprefix(_FILES) for name in members if name.startswith(_FILES)]
    if strange := [name for name in names if not is_own(name)]:
        raise ValueError(f"it holds {strange[0]!r}, which is no file of a store's")
    return names


def _manifest(archive: ZipFile, path: str) -> Manifest:
    fields = json.loads(archive.read(_MANIFEST))
    if fields["kenning_backup"] > _LAYOUT:
        raise StoreError(
            "unsupported_store_version",
            f"{path} was written by a newer kenning",
            hint="Upgrade kenning.",
        )
    try:
        manifest: Manifest = checked(Manifest, fields)
    except ValueError as error:
        raise ValueError(f"its manifest has the wrong type or fields: {error}") from error
    return manifest


@contextmanager
def _opened(path: str) -> Iterator[ZipFile]:
    malformed = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RuntimeError)
    try:
        with ZipFile(path) as archive:
            yield archive
    except (BadZipFile, zlib.error, EOFError, *malformed) as error:
        cause = error.args[0] if isinstance(error, KeyError) else error
        raise InvalidError(
            "backup_invalid",
            f"{path} is damaged, or is not a backup of kenning's: {cause}",
            hint="`kenning backup list` shows the automatic ones.",
        ) from error
