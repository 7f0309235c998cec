"""Rebuild a window from the log alone, as of any event, and name whatever damage is met.

What fails its digest is left out, so nothing that was altered is shown as if it had happened.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from operator import attrgetter
from typing import Any, NamedTuple

from kenning.commit import chain
from kenning.model.entities import EntityT, kind_name
from kenning.model.errors import StoreError
from kenning.model.log import LIVE
from kenning.model.windows import NO_WINDOW, WINDOW_KINDS, Window, WindowEntity, WindowEvent
from kenning.store import log
from kenning.store.database import Database, Row
from kenning.store.erasures import erased_after
from kenning.store.log import DigestedEntry
from kenning.store.rows import rows_of
from kenning.store.view import View
from kenning.store.visibility import DETAILS
from kenning.store.windows import LedgerEvent

#: The type of an event whose record can't be trusted.
DAMAGED = "(damaged)"

#: What reading a damaged table or value raises.
_UNREADABLE = (StoreError, ValueError, TypeError, LookupError)


class Written(NamedTuple):
    """One version of a part of a window."""

    kind: str
    entity: str
    version: int
    #: None for a removal.
    state: WindowEntity | None


class ReplayStep(NamedTuple):
    event: LedgerEvent
    written: list[Written]


class PastView(View):
    """A view whose window parts come from replayed versions. The rest is the store as it is."""

    def __init__(self, live: View) -> None:
        super().__init__(live.database, live.layer, live.checkout, live.tree, live.clock)
        #: By kind and id, in the order in which they were last written.
        self.parts: dict[str, dict[str, Written]] = {kind: {} for kind in WINDOW_KINDS}

    def apply(self, versions: Iterable[Written]) -> None:
        for written in versions:
            self.parts[written.kind].pop(written.entity, None)
            if written.state is not None:
                self.parts[written.kind][written.entity] = written

    def find(
        self,
        kind: type[EntityT],
        order: str = "",
        limit: int | None = None,
        offset: int = 0,
        **equal: object,
    ) -> list[EntityT]:
        if (parts := self.parts.get(kind_name(kind))) is None:
            return super().find(kind, order, limit, offset, **equal)
        if "entity" in equal:
            entity = str(equal.pop("entity"))
            parts = {entity: parts[entity]} if entity in parts else {}
        found: list[Any] = [
            written.state
            for written in parts.values()
            if all(getattr(written.state, field) == value for field, value in equal.items())
        ]
        if order == "version DESC":
            found.reverse()
        elif order:
            found.sort(key=attrgetter(*order.split(", ")))
        return found[offset:][:limit]


class Replay:
    """A window's ledger as the log has it, with each link and digest checked on the way."""

    def __init__(self, view: View, window: str) -> None:
        self.window = window
        self.steps: list[ReplayStep] = []
        #: Calls by subagents that played no role, which the gate judged with this window in mind.
        self.strays: list[ReplayStep] = []
        self.problems: list[str] = []
        self._view = view
        try:
            self._read_log()
        except _UNREADABLE as error:
            self.problems.append(f"the log can't be read: {_cause(error)}")
        if not self.steps:
            self.problems.append("the ledger has no event")

    @property
    def last(self) -> int:
        return self.steps[-1].event.seq if self.steps else 0

    def until(self, seq: int | None = None) -> list[ReplayStep]:
        return [step for step in self.steps if seq is None or step.event.seq <= seq]

    def run_at(self, seq: int | None = None) -> list[ReplayStep]:
        """List the steps of the run that an event belongs to, up to that event."""
        steps = self.until(seq)
        resets = (
            place
            for place, (event, _) in enumerate(steps)
            if event.type == "window.reset" and not event.error
        )
        return steps[max(resets, default=0) :]

    def view_at(self, seq: int | None = None) -> PastView:
        """Give the window as it was after an event, or after the last."""
        view = PastView(self._view)
        for step in self.until(seq):
            view.apply(step.written)
        return view

    def table_problems(self) -> Iterator[str]:
        """Compare every column of the window's rows, in every table, with what the log gives."""
        view = self.view_at()
        for step in self.strays:
            view.apply(written for written in step.written if written.kind == "window_event")
        for kind, parts in view.parts.items():
            wanted: dict[str, dict[str, list[Row]]] = defaultdict(dict)
            for _, entity, version, state in parts.values():
                assert state
                for table, rows in rows_of(LIVE, version, kind, state):
                    wanted[table][entity] = rows
            for table in (f"{name}_rows" for name in (kind, *DETAILS.get(kind, ()))):
                try:
                    yield from self._differences(kind, table, wanted[table])
                except _UNREADABLE as error:
                    yield f"the table {table} can't be read: {_cause(error)}"

    def _differences(self, kind: str, table: str, wanted: Mapping[str, list[Row]]) -> Iterator[str]:
        columns = self._view.database.columns(table)
        condition, values = f"substr(e.entity, 1, {len(self.window)}) = ?", [self.window]
        if "window" in columns:
            condition, values = f"{condition} OR e.window = ?", values * 2
        stored: dict[str, list[Row]] = defaultdict(list)
        for row in self._view.rows(f"SELECT * FROM {table} e WHERE {condition}", *values):
            stored[row[0]].append(row)
        others = [entity for entity in wanted if entity not in stored]
        for row in self._view.rows_among(f"SELECT * FROM {table} WHERE entity IN ?", others):
            stored[row[0]].append(row)
        for entity in {**wanted, **stored}:
            if how := _how_rows_differ(columns, wanted.get(entity, []), stored[entity]):
                name = str(entity).partition("/")[2] or str(entity)[:16]
                part = f"{kind.replace('_', ' ')} {name}"
                yield f"{part} is not what replaying the ledger gives ({table}: {how})"

    def _read_log(self) -> None:
        database = self._view.database
        before = max(_first_operation(database, self.window) - 1, 0)
        previous = log.hash_of(database, before) or ""
        for digested in log.digested_entries(database, after=before):
            entry = digested.entry
            if not _is_linked(previous, digested):
                self.problems.append(f"the chain breaks at operation {entry.id}")
            previous = entry.hash
            owner = entry.intent.target if entry.intent.nature == "window" else None
            if owner == self.window:
                self._add_step(digested)
                continue
            if owner == NO_WINDOW:
                self._add_stray(digested)
            own = [row for row in digested.versions if str(row.entity).startswith(self.window)]
            # The gate takes back an announced verdict in the event of whoever else shows a handle.
            if own and owner is not None and all(row.kind == "gate_tie" for row in own):
                step, is_whole = self._step(digested._replace(versions=own), 0)
                if is_whole and self.steps:
                    self.steps[-1].written.extend(step.written)
                    continue
            if own:
                self.problems.append(f"operation {entry.id} changed the window outside its ledger")

    def _add_step(self, digested: DigestedEntry) -> None:
        expected = self.last + 1
        step, is_whole = self._step(digested, expected)
        seq = step.event.seq
        if seq != expected:
            self.problems.append(f"event {expected} is missing")
        if not is_whole or step.event.type == DAMAGED:
            self.problems.append(f"event {seq} (operation {digested.entry.id}) has been changed")
        self.steps.append(step)

    def _add_stray(self, digested: DigestedEntry) -> None:
        step, is_whole = self._step(digested, 0)
        if step.event.type not in ("gate.call", DAMAGED):
            return
        if not is_whole:
            operation = digested.entry.id
            self.problems.append(f"a call of no role (operation {operation}) has been changed")
        elif self.window in str(step.event.detail.get("windows")):
            self.strays.append(step)

    def _step(self, digested: DigestedEntry, seq: int) -> tuple[ReplayStep, bool]:
        """Decode a log entry, and say whether it is whole. `seq` stands in for a lost number."""
        entry, detail = digested.entry, digested.entry.intent.detail
        written = []
        for row in digested.versions:
            if row.kind in WINDOW_KINDS and self._holds(entry.id, row.salt, row.digest, *row[:3]):
                with suppress(*_UNREADABLE):
                    state: Any = log.read_state(row.kind, row.state)
                    written.append(Written(row.kind, row.entity, row.id, state))
        is_whole = len(written) == len(digested.versions)
        if not self._holds(entry.id, digested.salt, digested.digest, entry.intent.target, detail):
            is_whole, detail = False, {}
        events = (part.state for part in written if isinstance(part.state, WindowEvent))
        event = next(events, WindowEvent(self.window, seq, DAMAGED, None, ""))
        about = (event.type, event.role, event.region, event.error, detail)
        line = LedgerEvent(event.seq, str(entry.created_at), *about, entry.id, str(entry.hash))
        return ReplayStep(line, written), is_whole

    def _holds(self, operation: int, salt: str | None, digest: str, *parts: object) -> bool:
        """Check a digest. Its salt may be missing only if a later log entry is an erasure."""
        if salt is None:
            return erased_after(self._view.database, operation)
        with suppress(TypeError):  # a column holds bytes
            return chain.digest(salt, *parts) == digest
        return False


def window_names(view: View) -> dict[str, str]:
    """Map each window's name to its id, oldest first, while the log or its table has a trace of it.

    A window whose name is lost goes by its id.
    """
    database, kind = view.database, kind_name(Window)
    names: dict[str, str] = {}
    with suppress(*_UNREADABLE):
        latest = (
            "SELECT min(id) AS began, max(id) AS id FROM versions WHERE kind = ? GROUP BY entity"
        )
        sql = f"SELECT entity, state FROM versions JOIN ({latest}) l USING (id) ORDER BY l.began"
        for id, state in database.rows(sql, kind):
            names[str(id)] = ""
            with suppress(*_UNREADABLE):
                names[str(id)] = str(json.loads(state)["name"])
    with suppress(*_UNREADABLE):
        for id, name in database.rows(f"SELECT entity, name FROM {kind}_rows ORDER BY created_at"):
            if str(id).startswith("win_") and not names.get(id):
                names[id] = str(name)
    found: dict[str, str] = {}
    for id, name in names.items():
        found[name if name and name not in found else id] = id
    return found


def _first_operation(database: Database, window: str) -> int:
    """Find a window's first log entry, or give 0 if the record of its creation is damaged."""
    sql = "SELECT operation FROM versions WHERE kind = ? AND entity = ?"
    first = database.value(sql, kind_name(WindowEvent), f"{window}/1")
    entry = log.entry(database, first) if isinstance(first, int) else None
    is_creation = entry and entry.intent.target == window and "name" in entry.intent.detail
    return int(first) if is_creation else 0


def _is_linked(previous: str, digested: DigestedEntry) -> bool:
    digests = [digested.digest, *(version.digest for version in digested.versions)]
    with suppress(TypeError):  # a column holds bytes
        return chain.link(previous, digested.entry, digests) == digested.entry.hash
    return False


def _how_rows_differ(columns: list[str], wanted: list[Row], stored: list[Row]) -> str:
    missing = [row for row in wanted if row not in stored]
    added = [row for row in stored if row not in wanted]
    if len(missing) == len(added) == 1:
        cells = zip(columns, missing[0], added[0], strict=False)
        return ", ".join(column for column, one, other in cells if one != other) or "its columns"
    return "a row is missing" if missing else "a row was added" if added else ""


def _cause(error: Exception) -> str:
    return error.message if isinstance(error, StoreError) else str(error)
