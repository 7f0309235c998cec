"""Make a store, and bring an older one up to date through the numbered migrations."""

import os
from contextlib import closing

from kenning.model.errors import NotFoundError, RefusedError, StoreError
from kenning.model.limits import LOCK_TIMEOUT_SECONDS
from kenning.model.records import Literal
from kenning.store.database import IF_DAMAGED, Database
from kenning.store.sqlite import Sqlite, locked

MIGRATIONS = os.path.join(os.path.dirname(__file__), "migrations")

_IfEmpty = Literal["damaged", "missing", "create"]


def create_store(path: str) -> bool:
    """Create the database atomically, unless it exists. Return whether it was created."""
    with locked(path + ".lock", LOCK_TIMEOUT_SECONDS):
        if os.path.exists(path):
            return False
        unfinished = path + ".new"
        database = Sqlite(unfinished)
        try:
            migrate(database)
            database.share()  # later, a reader could refuse that, and a crash could skip it
        finally:
            database.close()
        for leftover in (file + side for file in (path, unfinished) for side in ("-wal", "-shm")):
            if os.path.exists(leftover):
                os.remove(leftover)
        os.chmod(unfinished, 0o600)
        os.replace(unfinished, path)
        return True


def open_store(
    path: str, lock_timeout: float = LOCK_TIMEOUT_SECONDS, obstacle: StoreError | None = None
) -> Database:
    """Open and migrate a SQLite store. With an `obstacle` it is read-only: writes raise that."""
    if obstacle:
        return _opened(Sqlite(path, writable=False, lock_timeout=lock_timeout, obstacle=obstacle))
    writable = all(os.access(place, os.W_OK) for place in (path, os.path.dirname(path)))
    try:
        return _opened(Sqlite(path, writable=writable, lock_timeout=lock_timeout))
    except StoreError as error:
        if error.code != "io_error" or not writable:
            raise
        # Even a reader writes a side file, for which a full disk may have no room.
        return _opened(Sqlite(path, writable=False, lock_timeout=lock_timeout, obstacle=error))


def open_shared(
    url: str, lock_timeout: float = LOCK_TIMEOUT_SECONDS, *, create: bool = False
) -> Database:
    """Open and migrate a store in PostgreSQL."""
    try:
        from kenning.store.postgres.engine import Postgres
    except ImportError:
        from kenning.installation import command_to_add

        raise RefusedError(
            "extra_missing",
            "the postgres extra is not installed",
            hint=f"Run `{command_to_add('postgres')}`.",
        ) from None
    return _opened(Postgres(url, lock_timeout), if_empty="create" if create else "missing")


def _opened(database: Database, if_empty: _IfEmpty = "damaged") -> Database:
    try:
        _bring_up_to_date(database, if_empty)
    except BaseException:
        database.close()
        raise
    return database


def _bring_up_to_date(database: Database, if_empty: _IfEmpty) -> None:
    found = database.format
    if found == 0 and if_empty == "missing":
        raise NotFoundError(
            "store_not_found",
            f"there is no store in {database.path}",
            hint="`kenning init` makes one in a new folder, and `kenning store copy` moves one.",
        )
    if found == 0 and if_empty == "damaged":
        problem = f"{database.path} is empty, or is not a kenning store"
        raise StoreError("corrupt_store", problem, hint=IF_DAMAGED)
    check_format(database.path, found)
    if found == len(_migrations()):
        return
    if not isinstance(database, Sqlite):
        migrate(database)
    elif not (database.writable and _migrate_unless_busy(database.path)):
        with closing(Sqlite(":memory:")) as newest:
            migrate(newest)
            database.read_as(newest, migrate)


def _migrate_unless_busy(path: str) -> bool:
    """Migrate without waiting for the write lock, since the caller may only want to read."""
    try:
        with closing(Sqlite(path, lock_timeout=0)) as database:
            migrate(database)
    except StoreError as error:
        if error.code != "database_busy":
            raise
        return False
    return True


def check_format(path: str, found: int) -> None:
    if found > (newest := len(_migrations())):
        raise StoreError(
            "unsupported_store_version",
            f"{path} has format {found}, and this kenning reads up to {newest}",
            hint="Upgrade kenning.",
        )


def _migrations() -> list[str]:
    return sorted(name for name in os.listdir(MIGRATIONS) if name.endswith(".sql"))


def migrate(database: Database, up_to: int | None = None) -> None:
    migrations = _migrations()[:up_to]
    with database.writing():
        check_format(database.path, database.format)  # a newer kenning may have got there first
        for name in migrations[database.format :]:
            with open(os.path.join(MIGRATIONS, name), encoding="utf-8") as script:
                database.run_script(script.read())
        database.format = len(migrations)
