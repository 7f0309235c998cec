"""Look for erased strings in raw bytes, in whatever encoding they were written."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import chain

from kenning.backups.archive import stored_files, stored_rows
from kenning.model.errors import KenningError
from kenning.store import contents
from kenning.store.database import Database
from kenning.store.erasure_filter import ErasureFilter
from kenning.store.sqlite import Sqlite

_CHUNK_BYTES = 8 * 1024 * 1024
#: The most that one byte of a string can grow by being escaped or encoded.
_GROWTH = 16
#: These hold no text, and opening one would drop this process's lock on it.
_LOCKS = (".lock", "-shm")


def holds_text(path: str, erasure_filter: ErasureFilter) -> bool:
    """Whether a file's raw bytes hold an erased string."""
    if not erasure_filter.strings or path.endswith(_LOCKS) or not os.path.isfile(path):
        return False
    try:
        size = os.path.getsize(path)
        if path.endswith(".db") and os.path.basename(path).startswith(("kenning", "local-")):
            with closing(Sqlite(path)) as database:
                return _holds_text(database.read_bytes, size, erasure_filter)
        with open(path, "rb") as file:

            def read(offset: int, length: int) -> bytes:
                file.seek(offset)
                return file.read(length)

            return _holds_text(read, size, erasure_filter)
    except FileNotFoundError:
        return False


def tables_holding_text(database: Database, erasure_filter: ErasureFilter) -> set[str]:
    """Name the tables that hold an erased string.

    A long value is split across pages of the file, so scanning the file alone could miss it.
    """
    with database.reading():
        return _holding_text(contents.every_value(database), erasure_filter)


def backup_holds_text(path: str, erasure_filter: ErasureFilter) -> bool:
    """Whether a backup holds an erased string. One that can't be read is assumed to."""
    values = (
        (table, value)
        for table, row in stored_rows(path)
        for value in row
        if isinstance(value, str | bytes) and table not in contents.WORDLESS_TABLES
    )
    files = ((name, part) for name, content in stored_files(path) for part in (name, content))
    try:
        return bool(_holding_text(chain(values, files), erasure_filter))
    except FileNotFoundError:
        return False
    except KenningError:
        return True


def _holding_text(
    values: Iterable[tuple[str, str | bytes]], erasure_filter: ErasureFilter
) -> set[str]:
    found: set[str] = set()
    batches: dict[str, bytearray] = {}
    for table, value in values if erasure_filter.strings else ():
        batch = batches.setdefault(table, bytearray())
        batch += (value.encode() if isinstance(value, str) else value) + b"\1"
        if len(batch) > _CHUNK_BYTES and is_in(bytes(batches.pop(table)), erasure_filter):
            found.add(table)
    return found | {
        table for table, batch in batches.items() if is_in(bytes(batch), erasure_filter)
    }


def _holds_text(
    read: Callable[[int, int], bytes], size: int, erasure_filter: ErasureFilter
) -> bool:
    length = _CHUNK_BYTES + _GROWTH * max(ban.length for ban in erasure_filter.strings)
    starts = range(0, size, _CHUNK_BYTES)
    return any(is_in(read(start, min(length, size - start)), erasure_filter) for start in starts)


def is_in(content: bytes, erasure_filter: ErasureFilter) -> bool:
    return any(map(erasure_filter.holds_string, _decodings(content, erasure_filter)))


def _decodings(content: bytes, erasure_filter: ErasureFilter) -> Iterator[str]:
    # Without its zeros, Western text in UTF-16 or UTF-32 is the same as in Windows-1252.
    narrow = content.replace(b"\0", b"")
    yield narrow.decode("utf-8", "replace")
    # A string that is all ASCII has been found by now, but a ban doesn't tell whether it is.
    if not narrow.isascii():
        yield narrow.decode("cp1252", "replace")
    if any(ban.is_wide for ban in erasure_filter.strings):
        for encoding in ("utf-16-le", "utf-16-be"):
            yield from (content[start:].decode(encoding, "replace") for start in (0, 1))
