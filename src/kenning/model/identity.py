"""Hashes, ids and times, in the formats that the whole store uses."""

import os
from datetime import UTC, datetime


def sha256(content: bytes) -> str:
    import hashlib  # which loads OpenSSL, and most hooks hash nothing

    return hashlib.sha256(content).hexdigest()


def new_id(prefix: str) -> str:
    """A random id, so that stores on different machines can be merged."""
    return f"{prefix}_{os.urandom(6).hex()}"


def timestamp(moment: datetime) -> str:
    """ISO 8601 in UTC with milliseconds, which sorts as text."""
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def now() -> str:
    return timestamp(datetime.now(UTC))
