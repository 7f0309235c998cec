"""Queries on context windows and their ledgers."""

from collections.abc import Mapping, Sequence

from kenning.model.gate import GateTie
from kenning.model.identity import sha256
from kenning.model.records import NamedTuple
from kenning.model.windows import WINDOW_KINDS, Handle, Role, Window, WindowEntity
from kenning.store.log import read_detail
from kenning.store.view import View


class LedgerEvent(NamedTuple):
    seq: int
    at: str
    type: str
    #: Empty for the host, and None for a caller who wasn't known.
    role: str | None
    region: str
    error: str | None
    detail: Mapping[str, object]
    #: Its place in the store's log, whose chain covers it.
    operation: int
    hash: str


def handle_hash(handle: str) -> str:
    """Hash a handle. It is long and random, so a salt or a slow hash would gain nothing."""
    return sha256(handle.encode(errors="replace"))


def holder(view: View, handle: str) -> Handle | None:
    return view.get(Handle, handle_hash(handle))


def named(view: View, name: str) -> Window | None:
    return view.first(Window, name=name)


def role_of_agent(view: View, agent: str) -> Role | None:
    """Find an agent's role, which it keeps even after another agent has taken that over."""
    if tie := view.first(GateTie, "version DESC", agent=agent):
        return view.get(Role, f"{tie.window}/{tie.role}")
    return view.first(Role, "version DESC", agent=agent)


def parts_of(view: View, window: str) -> list[WindowEntity]:
    """Everything that is in a window now, apart from the window itself and its ledger."""
    kinds = (kind for name, kind in WINDOW_KINDS.items() if name != "window_event")
    return [part for kind in kinds if kind is not Window for part in view.find(kind, window=window)]


def last_seq(view: View, window: str) -> int:
    sql = "SELECT e.seq FROM window_events e WHERE e.window = ? ORDER BY e.seq DESC LIMIT 1"
    return next(iter(view.column(sql, window)), 0)


def events(
    view: View,
    window: str,
    *,
    role: str | None = None,
    region: str | None = None,
    types: Sequence[str] = (),
    refused: bool | None = None,
    since: int = 0,
    limit: int = 100,
    newest: bool = False,
) -> list[LedgerEvent]:
    """List events: the first `limit` after `since`, or the `newest`. `types` are prefixes."""
    equal = {"window": window, "role": role, "region": region}
    equal = {name: value for name, value in equal.items() if value is not None}
    conditions = [*(f"e.{name} = ?" for name in equal), "e.seq > ?"]
    if types:
        starts = (f"substr(e.type, 1, {len(type)}) = ?" for type in types)
        conditions.append(f"({' OR '.join(starts)})")
    if refused is not None:
        conditions.append("e.error IS NOT NULL" if refused else "e.error IS NULL")
    rows = view.rows(
        "SELECT e.seq, o.created_at, e.type, e.role, e.region, e.error, o.detail, o.id, o.hash"
        " FROM window_events e JOIN versions v ON v.id = e.version"
        f" JOIN operations o ON o.id = v.operation WHERE {' AND '.join(conditions)}"
        f" ORDER BY e.seq {'DESC' if newest else 'ASC'} LIMIT ?",
        *(*equal.values(), since, *types, limit),
    )
    found = (LedgerEvent._make((*row[:6], read_detail(row[6]), *row[7:])) for row in rows)
    return sorted(found, key=lambda event: event.seq)
