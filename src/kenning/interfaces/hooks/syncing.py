"""Start automatic sync from a hook, which never waits for it, and report its troubles once."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress

from kenning.model.errors import StoreError
from kenning.model.identity import sha256
from kenning.store.sqlite import locked
from kenning.workspace.location import SYNC_LINKS, Location, global_location

#: A host that is killed sends no end, so the end of a turn syncs too, but no more often than this.
_INTERVAL_SECONDS = 600


def _linked(location: Location) -> list[Location]:
    stores = {store.folder: store for store in (location, global_location())}
    return [store for store in stores.values() if os.path.exists(store.inside(SYNC_LINKS))]


def is_syncing(location: Location) -> bool:
    """Whether the store's background sync is at work."""
    if os.path.exists(lock := location.inside("sync.lock")):
        try:
            with locked(lock, 0):
                pass
        except StoreError:
            return True
    return False


def start_syncs(location: Location, *, only_if_due: bool) -> None:
    for store in _linked(location):
        from kenning.workspace.sync_links import links_of

        stamp = store.inside("hooks", "sync-started")
        with suppress(OSError):
            if only_if_due and -1 < time.time() - os.path.getmtime(stamp) < _INTERVAL_SECONDS:
                continue
        if any(link.is_automatic for link in links_of(store).values()):
            from kenning.operation.processes import start_on_store

            with suppress(OSError):
                os.makedirs(os.path.dirname(stamp), exist_ok=True)
                with open(stamp, "wb"):
                    os.utime(stamp)
                start_on_store("kenning.sharing.automatic", store)


def sync_notices(location: Location) -> Iterator[str]:
    """Yield what nobody has been told yet. A remote's own words stay out of the model's context."""
    for store in _linked(location):
        from kenning.workspace.sync_links import AUDIENCES, claim_report, links_of, outcome_of

        for audience in (name for name in AUDIENCES if name in links_of(store)):
            outcome = outcome_of(store, audience)
            advice = f"Tell the user: `{store.program} doctor` says more"
            if outcome.failing_since and claim_report(store, audience, outcome.failing_since):
                yield f"[sync | {audience} sync is failing, and nothing is lost. {advice}]"
            notes = sha256("\n".join(outcome.notes).encode())[:8]
            if outcome.notes and claim_report(store, audience, notes):
                yield f"[sync | {audience} sync has {len(outcome.notes)} warning(s). {advice}]"
