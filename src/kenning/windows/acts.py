"""Acts, the transactions of a window: identify the caller, stage changes, commit one event."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cached_property

from kenning.commit.change import canonical, change
from kenning.model.entities import kind_name
from kenning.model.errors import KenningError, RefusedError, StoreError, WindowError
from kenning.model.log import LogEntry
from kenning.model.windows import (
    HOST,
    NO_WINDOW,
    Bridge,
    Handle,
    Region,
    Role,
    Window,
    WindowEntity,
    WindowEvent,
)
from kenning.operation import window_events
from kenning.operation.roles import event_for_call, identify
from kenning.store import windows
from kenning.text.secrets import describe_secret
from kenning.windows.partition import Partition
from kenning.windows.project_files import ProjectFiles
from kenning.workspace.workspace import Workspace

_LONGEST_NAME = 64
_NAME = re.compile(rf"\w[\w.-]{{0,{_LONGEST_NAME - 1}}}")
#: The files as the outermost act saw them. The acts inside it hold the write lock, and reuse them.
_OUTER_FILES: ContextVar[ProjectFiles | None] = ContextVar("outer_files", default=None)


def files_of(workspace: Workspace, window: str) -> ProjectFiles | None:
    """Give the project's files. None if there is no project, or it is on another machine."""
    if (outer := _OUTER_FILES.get()) and outer.window == window:
        return outer
    location = workspace.location
    is_here = location.root and not location.remote_caller
    return ProjectFiles(workspace.live, location, window) if is_here else None


class Act:
    """One transaction on a window. Its `partition` includes the changes staged so far."""

    def __init__(self, workspace: Workspace, event: WindowEvent) -> None:
        self.workspace = workspace
        self.view = workspace.live
        self.event = event
        #: What the ledger says of the act. A region's text never goes here.
        self.detail: dict[str, object] = {}
        #: Set this to record a denial without raising one.
        self.error: str | None = None
        self._staged: dict[tuple[type[WindowEntity], str], WindowEntity | None] = {}

    @cached_property
    def partition(self) -> Partition:
        window = self.view.get(Window, self.event.window)
        if window is None:
            raise WindowError(
                "unknown_window", "there is no such window", hint="See `window list`."
            )
        return Partition(self.view, window, files_of(self.workspace, window.id))

    @property
    def window(self) -> Window:
        return self.partition.window

    @property
    def actor(self) -> str:
        return self.event.role or HOST

    @property
    def role(self) -> Role | None:
        """The acting role, or None for the host."""
        return self.partition.role(self.actor) if self.actor else None

    @cached_property
    def seq(self) -> int:
        """The number that this act's event will have."""
        return windows.last_seq(self.view, self.event.window) + 1

    def put(self, entity: WindowEntity) -> None:
        self._staged[type(entity), entity.id] = entity
        if isinstance(entity, Window):
            self.partition = vars(self).get("partition") or Partition(self.view, entity)
            self.partition.window = entity
        elif isinstance(entity, Region):
            self.partition.regions[entity.name] = entity
        elif isinstance(entity, Role):
            self.partition.roles[entity.name] = entity
        elif isinstance(entity, Bridge):
            self.partition.bridges[entity.name] = entity

    def drop(self, entity: WindowEntity) -> None:
        self._staged[type(entity), entity.id] = None
        if isinstance(entity, Bridge):
            self.partition.bridges.pop(entity.name, None)

    def issue_handle(self, role: str, expires_at: str | None = None) -> str:
        """Create a role's secret handle. It is returned once, and only its hash is stored."""
        handle = f"kwh_{self.window.id.removeprefix('win_')}_{os.urandom(16).hex()}"
        self.put(Handle(self.window.id, windows.handle_hash(handle), role, expires_at))
        return handle

    def revoke_handles(self, role: str) -> None:
        for handle in self.view.find(Handle, window=self.window.id, role=role, is_revoked=0):
            self.put(handle._replace(is_revoked=True))

    def as_role(self, claimed: str | None = None) -> Role:
        """Return the acting role, and refuse the host."""
        self.check_claim(claimed)
        if self.role is None:
            raise WindowError(
                "foreign_handle",
                "only a role can do that, and this is the host's handle",
                hint="The role must make the call itself, with the handle that binding it gave.",
            )
        return self.role

    def check_claim(self, claimed: str | None) -> None:
        """Refuse a caller who claims to be a role other than that of their handle."""
        if claimed is not None and claimed != self.actor:
            whose = f"role {self.actor}" if self.actor else "the host"
            raise WindowError(
                "foreign_handle",
                f"this handle belongs to {whose}, who can't act as {claimed!r}",
                hint="Leave out `role` to act as yourself. Another role acts with its own handle.",
            )

    def subject(self, name: str | None) -> Role | None:
        """The role that a call is about: the caller's own, or any that the host names."""
        if self.actor:
            self.check_claim(name)
        return self.role if name is None else self.partition.role(name)

    def check_unsealed(self, doing: str) -> None:
        if self.window.status != "open":
            raise WindowError(
                "policy_violation",
                f"window {self.window.name} is sealed, so nobody can {doing}",
                hint="Do that before the seal, in a new window.",
            )

    def commit(self) -> LogEntry:
        changes = []
        for (kind, id), state in self._staged.items():
            before = self.view.get(kind, id)
            if state != before:
                _check_no_secret(state)
                changes.append(change(before, state))
        event = self.event._replace(error=self.error)
        return window_events.append(self.workspace, event, self.detail, changes)


def _check_no_secret(state: WindowEntity | None) -> None:
    """Refuse a secret anywhere in an entity. The commit's validator skips list fields."""
    if state and (secret := describe_secret(canonical(state), only_certain=True)):
        raise RefusedError(
            "possible_secret_detected",
            f"the {kind_name(type(state)).replace('_', ' ')} seems to hold"
            f" {secret.partition(' on line')[0]}",
            hint="Take the secret out, or say where it is kept instead.",
        )


@contextmanager
def recording(
    workspace: Workspace, window: str, type: str, *, role: str | None = HOST, region: str = ""
) -> Iterator[Act]:
    """Open an act without a handle, for callers that have established who is asking by other means.

    Acts nest. Each has its own event, and all stand or fall with the outermost.
    """
    database = workspace.database
    act = Act(workspace, WindowEvent(window, 0, type, role, region))
    with _refusals_recorded(act), database.writing(), database.attempting():
        if type != "window.close":  # a damaged window can still be closed
            window_events.check_not_truncated(workspace, window)
        yield act
        entry = act.commit()
    window_events.write_anchor(workspace, entry)


@contextmanager
def acting(
    workspace: Workspace,
    type: str,
    *,
    region: str = "",
    host_only: bool = False,
    needs_files: Callable[[Act], object] | None = None,
) -> Iterator[Act]:
    """Open an act for whomever the caller's handle stands for, under the write lock.

    If `needs_files` holds, the project's files are scanned before the lock is taken.
    """
    event = event_for_call(workspace.live, workspace.caller.handle, type)
    with (
        _files_scanned(Act(workspace, event), needs_files),
        recording(workspace, event.window, type, role=event.role, region=region) as act,
    ):
        _authorise(act, host_only=host_only)
        if act.window.status == "closed":
            message = f"window {act.window.name} is closed"
            raise WindowError("policy_violation", message, hint="Create a new window.")
        yield act


@contextmanager
def _files_scanned(preview: Act, is_needed: Callable[[Act], object] | None) -> Iterator[None]:
    files = None
    with suppress(WindowError):  # the act itself refuses that
        if is_needed and preview.event.role is not None and is_needed(preview):
            files = preview.partition.files
    if files:
        _ = files.now
    with reusing_files(files):
        yield


@contextmanager
def reusing_files(files: ProjectFiles | None) -> Iterator[None]:
    """Have the acts within take the files as they were already scanned, which is slow to repeat."""
    token = _OUTER_FILES.set(files or _OUTER_FILES.get())
    try:
        yield
    finally:
        _OUTER_FILES.reset(token)


def note_start(workspace: Workspace, window: str) -> None:
    """Note how the files stand before the roles work. Within a larger act, that is left to it."""
    if not workspace.database.is_writing and (files := files_of(workspace, window)):
        with suppress(OSError):  # facts then cite by their words alone
            files.keep_start()


@contextmanager
def observing(
    workspace: Workspace, type: str, *, name: str | None = None, host_only: bool = True
) -> Iterator[Act]:
    """Open a read-only act, of which only a refusal is recorded.

    A person at a terminal needs no handle for that, and may give the window's `name` instead.
    """
    caller = workspace.caller
    event = event_for_call(workspace.live, caller.handle, type)
    window = None if name is None else windows.named(workspace.live, name)
    is_person = name is not None and caller.handle is None and caller.actor == "person"
    if is_person and window:
        event = event._replace(window=window.id, role=HOST)
    act = Act(workspace, event)
    with _refusals_recorded(act), workspace.database.reading():
        if not is_person:
            _authorise(act, host_only=host_only)
        if name is not None and act.window.name != name:
            raise WindowError(
                "foreign_handle",
                f"this handle belongs to window {act.window.name}, and not to {name!r}",
                hint="Use that window's own handle.",
            )
        yield act


@contextmanager
def using_handle(workspace: Workspace, handle: str | None) -> Iterator[None]:
    """Run operations with another handle, as part of the caller's own request."""
    caller = workspace.caller
    workspace.act_as(caller._replace(handle=handle, request_id=None))
    try:
        yield
    finally:
        workspace.act_as(caller)


@contextmanager
def _refusals_recorded(act: Act) -> Iterator[None]:
    try:
        yield
    except KenningError as error:
        if not isinstance(error, StoreError):
            exists = act.view.get(Window, act.event.window) is not None
            event = act.event if exists else act.event._replace(window=NO_WINDOW)
            window_events.refuse(act.workspace, event, error)
        raise


def _authorise(act: Act, *, host_only: bool) -> None:
    handle = identify(act.view, act.workspace.caller.handle)
    if host_only and handle.role != HOST:
        raise WindowError(
            "foreign_handle",
            f"only the host can do that, and this handle belongs to role {handle.role}",
            hint="Say what you need in your output, and leave it to the host.",
        )


def checked_name(noun: str, name: str) -> str:
    if not _NAME.fullmatch(name):
        raise WindowError(
            "bad_argument",
            f"{name[:80]!r} can't name a {noun}",
            hint=f"Use up to {_LONGEST_NAME} letters, digits, dots, hyphens and underscores.",
        )
    return name


def name_from(label: str) -> str:
    return "-".join(re.findall(r"\w[\w.]*", label.lower()))[:_LONGEST_NAME]


def check_new(noun: str, name: str, is_taken: bool) -> None:
    if is_taken:
        raise WindowError(
            "duplicate_id", f"there is already a {noun} {name}", hint="Use another name."
        )
    checked_name(noun, name)


def check_positive(**numbers: int | None) -> None:
    for name, number in numbers.items():
        if number is not None and number < 1:
            message = f"{name} must be at least 1, not {number}"
            raise WindowError("bad_argument", message, hint="Raise it, or leave it out.")
