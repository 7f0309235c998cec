"""Link a local folder, which holds only settings and mirrors, to its store in PostgreSQL.

Its page files are absorbed into whichever store it opens, so it must never open another's. A store
is known by the hash of its first log entry, which a copy of it shares.
"""

import os
from contextlib import closing, suppress

from kenning.mirrors.files import replace_file
from kenning.model.errors import ConflictError, NotFoundError
from kenning.store import log
from kenning.store.database import Database
from kenning.store.schema import open_shared, open_store
from kenning.workspace.location import LINEAGE_NAME, URL_VARIABLE, Location


def open_linked(location: Location, lock_timeout: float, warnings: list[str]) -> Database:
    """Open the store in PostgreSQL or, if no URL is set, any SQLite copy that was left."""
    if location.url is None:
        problem = f"{location.folder} has been used with PostgreSQL, and {URL_VARIABLE} isn't set"
        if not os.path.isfile(location.database):
            raise NotFoundError("store_not_found", problem, hint="Set it.")
        warnings.append(f"{problem}, so this is the copy that was left in {location.database}")
        return open_store(location.database, lock_timeout)
    database = open_shared(location.url, lock_timeout)
    try:
        check_lineage(location, database)
    except BaseException:
        database.close()
        raise
    database.writable = os.access(location.folder, os.W_OK)
    return database


def recorded_lineage(location: Location) -> str | None:
    with suppress(FileNotFoundError), open(location.inside(LINEAGE_NAME), "rb") as file:
        return file.read().decode(errors="replace")
    return None


def check_lineage(location: Location, database: Database) -> None:
    """Raise if the folder belongs to another store than `database`, and else record the link."""
    path, theirs = location.inside(LINEAGE_NAME), log.lineage(database)
    own = recorded = recorded_lineage(location)
    if own is None and os.path.isfile(location.database):
        with closing(open_store(location.database)) as local:
            own = log.lineage(local)
    if own not in (None, theirs):
        raise ConflictError(
            "store_conflict",
            f"{location.folder} belongs to another store than the one in {database.path}",
            hint=f"Correct or unset {URL_VARIABLE}. `kenning store copy` moves a store.",
        )
    if recorded is None:
        replace_file(path, theirs.encode())
