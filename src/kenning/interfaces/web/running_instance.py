"""Find a store's running site, and ask it to open itself in the person's browser.

Whoever has the site's token acts as a person, so an agent must be able to do this without it. The
two processes therefore communicate through files in the store. A person's site and an agent's are
registered apart, since they show different things.
"""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from kenning.mirrors.files import replace_file
from kenning.model.entities import Actor
from kenning.model.errors import KenningError
from kenning.store.sqlite import locked
from kenning.workspace.location import Location

#: A caller holds the lock for a moment, to see whether it is free.
_LOCK_TIMEOUT_SECONDS = 0.2


class RunningInstance:
    def __init__(self, location: Location, starter: Actor) -> None:
        self._lock, self._address, self._open_request = (
            location.inside(f"ui.{starter}.{name}") for name in ("lock", "address", "ring")
        )
        self._is_ours = False

    @contextmanager
    def registered(self, origin: str) -> Iterator[None]:
        """Register this site, unless another is or the store is read-only. It runs anyway."""
        with ExitStack() as stack:
            with suppress(KenningError, OSError):
                stack.enter_context(locked(self._lock, _LOCK_TIMEOUT_SECONDS))
                replace_file(self._address, origin.encode())
                self._is_ours = True
            yield

    def take_open_request(self) -> bool:
        """Consume a pending request to open the browser, and say whether there was one."""
        with suppress(OSError):
            if self._is_ours:
                os.remove(self._open_request)
                return True
        return False

    def address(self) -> str | None:
        """Return the origin of the registered site, if one is running."""
        try:
            with locked(self._lock, 0), suppress(FileNotFoundError):
                os.remove(self._address)  # the next site mustn't be taken to be at the last one's
        except KenningError:
            with suppress(FileNotFoundError), open(self._address, encoding="utf-8") as file:
                return file.read()
        return None

    def request_open(self) -> None:
        replace_file(self._open_request, b"")
