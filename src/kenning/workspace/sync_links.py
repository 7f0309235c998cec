"""Which remotes a person has linked a store to, and how each sync last went.

A link is a person's consent, so it is no setting: no `config set`, clone or backup brings one.
"""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from kenning.model.codec import checked, plain
from kenning.model.records import Literal, NamedTuple
from kenning.workspace.location import SYNC_LINKS, Location, registry

if TYPE_CHECKING:
    from kenning.model.settings_schema import SharingSettings

Audience = Literal["team", "personal"]
AUDIENCES: tuple[Audience, ...] = ("personal", "team")
#: The `sharing` settings that are `all` or `marked`.
KINDS = ("pages", "facts", "conversations")
#: In the global store's folder.
KEY_NAME = "personal.key"


class SyncLink(NamedTuple):
    #: As Git is given it.
    remote: str
    branch: str
    #: Where the remote led when the person agreed, without any password.
    addresses: tuple[str, ...]
    is_automatic: bool = False
    #: The `KINDS` of which the person has agreed that all go to the team, marked or not.
    unmarked: tuple[str, ...] = ()


class SyncOutcome(NamedTuple):
    remote: str = ""
    worked_at: str | None = None
    #: While it fails: since when, and why it last did.
    failing_since: str | None = None
    problem: str | None = None
    #: The warnings of automatic syncs, which wait for a sync by hand to show them.
    notes: tuple[str, ...] = ()


class SyncStatus(NamedTuple):
    audience: Audience
    remote: str
    is_automatic: bool
    worked_at: str | None
    problem: str | None = None
    notes: tuple[str, ...] | None = None


def links_of(location: Location) -> dict[str, SyncLink]:
    if location.is_unmoved:  # its folder is in the work tree
        return {}
    links: dict[str, SyncLink] = _read(location.inside(SYNC_LINKS), dict[str, SyncLink]) or {}
    return links


def set_link(location: Location, audience: Audience, link: SyncLink | None) -> None:
    links = {name: new for name, new in (links_of(location) | {audience: link}).items() if new}
    _write(location.inside(SYNC_LINKS), links)


def unmarked_in(settings: "SharingSettings") -> tuple[str, ...]:
    return tuple(kind for kind in KINDS if getattr(settings, kind) == "all")


def sent_unmarked(location: Location, settings: "SharingSettings") -> tuple[str, ...]:
    """The kinds of which all go to the team: under automatic sync, no more than were agreed.

    The settings alone may widen with nobody's consent, as when a checkout removes their file.
    """
    link = links_of(location).get("team")
    agreed = link.unmarked if link and link.is_automatic else KINDS
    return tuple(kind for kind in unmarked_in(settings) if kind in agreed)


def agree_to_unmarked(location: Location, kinds: Iterable[str]) -> None:
    link, kinds = links_of(location).get("team"), tuple(kinds)
    if link and link.unmarked != kinds:
        set_link(location, "team", link._replace(unmarked=kinds))


def shares_automatically(location: Location) -> bool:
    """Whether a store's settings decide what some automatic sync sends to a team."""
    stores = [location]
    if location.scope == "global":
        known = registry()
        stores = [Location("project", known.folder_of(name), None) for name in known.names()]
    links = (links_of(store).get("team") for store in stores)
    return any(link and link.is_automatic for link in links)


def outcome_of(location: Location, audience: Audience) -> SyncOutcome:
    outcome: SyncOutcome = _read(_path(location, audience), SyncOutcome) or SyncOutcome()
    return outcome


def set_outcome(location: Location, audience: Audience, outcome: SyncOutcome) -> None:
    with suppress(OSError):
        _write(_path(location, audience), outcome)


def sync_statuses(location: Location) -> list[SyncStatus]:
    links, statuses = links_of(location), []
    for audience in AUDIENCES:
        link, outcome = links.get(audience), outcome_of(location, audience)
        if remote := link.addresses[0] if link else outcome.remote:
            about = bool(link and link.is_automatic), outcome.worked_at, outcome.problem
            statuses.append(SyncStatus(audience, remote, *about, outcome.notes or None))
    return statuses


def claim_report(location: Location, audience: Audience, event: str) -> bool:
    """Say whether an event is still to be reported, and note that it now has been."""
    path = _path(location, f"{audience}-reported")
    reported = _read(path, list[str]) or []
    if event in reported:
        return False
    with suppress(OSError):
        _write(path, [*reported[-20:], event])
    return True


def _path(location: Location, name: str) -> str:
    return location.inside("hooks", f"sync-{name}.json")


def _read(path: str, annotation: Any) -> Any:
    """A damaged file counts as a missing one, which consents to nothing."""
    with suppress(OSError, ValueError), open(path, "rb") as file:
        return checked(annotation, json.load(file))
    return None


def _write(path: str, value: object) -> None:
    from kenning.mirrors.files import replace_file

    os.makedirs(os.path.dirname(path), exist_ok=True)
    replace_file(path, json.dumps(plain(value), indent=1).encode(), durable=False)
