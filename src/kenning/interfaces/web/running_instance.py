"""Ask a running site to open itself in the person's browser.

Whoever has the site's token acts as a person, so an agent must be able to do this without it.
"""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from kenning.mirrors.files import replace_file
from kenning.model.errors import KenningError
from kenning.store.sqlite import locked
from kenning.workspace.location import Location

#: A caller holds the lock for a moment, to see whether it is free.
_LOCK_TIMEOUT_SECONDS = 0.2


class RunningInstance:
    def __init__(self, location: Location) -> None:
        self._lock, self._address, self._ring = (
            location.inside(f"ui.{name}") for name in ("lock", "address", "ring")
        )
        self._is_ours = False

    @contextmanager
    def answering(self, origin: str) -> Iterator[None]:
        """One site a store answers. Another, or one on a read-only store, runs all the same."""
        with ExitStack() as stack:
            with suppress(KenningError, OSError):
                stack.enter_context(locked(self._lock, _LOCK_TIMEOUT_SECONDS))
                replace_file(self._address, origin.encode())
                self._is_ours = True
            yield

    def has_rung(self) -> bool:
        with suppress(OSError):
            if self._is_ours:
                os.remove(self._ring)
                return True
        return False

    def address(self) -> str | None:
        """Where the site that answers is, if one is running."""
        try:
            with locked(self._lock, 0), suppress(FileNotFoundError):
                os.remove(self._address)  # the next site mustn't be taken to be at the last one's
        except KenningError:
            with suppress(FileNotFoundError), open(self._address, encoding="utf-8") as file:
                return file.read()
        return None

    def ring(self) -> None:
        replace_file(self._ring, b"")
