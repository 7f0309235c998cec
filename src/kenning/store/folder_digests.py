"""Digests of the folder listings that were found to match the local state's page files.

Only a large folder of pages has any. Triggers drop a folder's digest when its rows change.
"""

import json
from collections.abc import Collection, Mapping

from kenning.store.local_state import LocalState

#: A key up to its last slash.
_FOLDER_OF = "rtrim({0}, replace({0}, '/', ''))"
_SCHEMA = f"""
    CREATE TABLE IF NOT EXISTS folder_digests (prefix TEXT PRIMARY KEY, digest TEXT);
    CREATE TRIGGER IF NOT EXISTS page_file_set AFTER INSERT ON page_files BEGIN
        DELETE FROM folder_digests WHERE prefix = {_FOLDER_OF.format("new.key")};
    END;
    CREATE TRIGGER IF NOT EXISTS page_file_forgotten AFTER DELETE ON page_files BEGIN
        DELETE FROM folder_digests WHERE prefix = {_FOLDER_OF.format("old.key")};
    END;
"""


def saved_digests(local: LocalState) -> dict[str, str]:
    """The digests by folder, each named with a slash at its end. The top one's name is empty."""
    if "folder_digests" not in local.database.tables():
        return {}
    return dict(local.database.rows("SELECT prefix, digest FROM folder_digests"))


def save_digests(local: LocalState, digests: Mapping[str, str]) -> None:
    local.database.run_script(_SCHEMA)
    local.database.run_many("INSERT OR REPLACE INTO folder_digests VALUES (?, ?)", digests.items())


def count_page_files(local: LocalState) -> int:
    return local.database.count("page_files")


def stamps_outside(local: LocalState, folders: Collection[str]) -> dict[str, str]:
    """The recorded stamps by key, less those of the files directly in these folders."""
    sql = f"""
        SELECT key, stamp FROM page_files
        WHERE {_FOLDER_OF.format("key")} NOT IN (SELECT value FROM json_each(?))
    """
    return dict(local.database.rows(sql, json.dumps(list(folders))))
