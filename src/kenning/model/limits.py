"""Size limits, and the checks for arguments that many operations share."""

from kenning.model.errors import InvalidError

#: How long a command waits for another process that holds the store.
LOCK_TIMEOUT_SECONDS = 10.0

MEBIBYTE = 1024 * 1024

MAX_FILE_BYTES = 64 * MEBIBYTE
MAX_TRANSCRIPT_BYTES = 2048 * MEBIBYTE
MAX_TRANSCRIPT_LINE_BYTES = 16 * MEBIBYTE
MAX_STATEMENT_CHARACTERS = 10_000
MAX_NESTING = 100
MAX_LIMIT = 1000


def check_paging(limit: int, offset: int = 0) -> None:
    if not 1 <= limit <= MAX_LIMIT:
        raise InvalidError("invalid_limit", f"limit must be from 1 to {MAX_LIMIT}, not {limit}")
    if offset < 0:
        raise InvalidError("invalid_offset", f"offset can't be negative, and is {offset}")


def check_limit(limit: int | None) -> None:
    """Refuse a negative limit. Here 0 means no limit."""
    if limit is not None and limit < 0:
        raise InvalidError("invalid_limit", f"limit can't be negative, and is {limit}")


def check_not_blank(name: str, text: str) -> None:
    if not text.strip():
        raise InvalidError("invalid_input", f"{name} is blank")
