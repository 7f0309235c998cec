"""One store with its mirrors: absorb outside edits, act, then let the mirrors follow."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING, Self

from kenning.mirrors.index.index_mirror import IndexMirror
from kenning.model.entities import MAIN_CHECKOUT, OWN_WIKI, Adoption, Fact, Page, Redaction
from kenning.model.errors import AccessError, NotFoundError, RefusedError, StoreError
from kenning.model.identity import now
from kenning.model.log import LIVE, Intent, LogEntry, Nature
from kenning.store import log
from kenning.store.database import Database
from kenning.store.erasures import unfinished
from kenning.store.pages import outdated_texts
from kenning.store.schema import open_store
from kenning.store.view import View
from kenning.workspace.branches import Branches
from kenning.workspace.caller import Caller
from kenning.workspace.checkout import find_checkout
from kenning.workspace.discovery import project_location
from kenning.workspace.location import (
    LINEAGE_NAME,
    PRIVATE_CONFIG,
    Location,
    global_location,
    make_private,
)
from kenning.workspace.location_refresh import refresh_location
from kenning.workspace.shared_folder import (
    marker_of,
    save_attachment_copies,
    save_config_copies,
    shared_config_folder,
)

# What only writers need is imported where it is used, since a hook reads at every prompt.
if TYPE_CHECKING:
    from kenning.commit.change import Change, Edit
    from kenning.commit.validators import Validator
    from kenning.markdown.conventions import Conventions
    from kenning.mirrors.branch.branch import Branch
    from kenning.mirrors.folder import Folder
    from kenning.mirrors.generated import GeneratedFiles
    from kenning.mirrors.instructions import InstructionBlocks
    from kenning.model.settings_schema import Settings
    from kenning.model.source_store import Server
    from kenning.store.local_state import LocalState

UNCONFIRMED = (
    "this store was copied here with the project's files, so its rules and private settings"
    " don't count, and hooks leave it alone. If you made it, run `kenning import store --mine`"
    " at a terminal; if not, `kenning store remove` deletes it"
)


class _ScanNeededError(Exception):
    """A write that skipped the scan for outside edits turned out to depend on other pages."""


class Workspace:
    """What an operation works on. The store is opened when it is first used."""

    def __init__(self, caller: Caller, server: "Server | None" = None) -> None:
        self.caller = caller
        #: Set if only the project's files are on this machine, and its store is on that server.
        self.server = server
        #: What the caller should know although the operation succeeded.
        self.warnings: list[str] = []
        #: Why a mirror couldn't follow the last commit, if one couldn't.
        self.lag: str | None = None
        #: The id of the proposal that the caller's write became, if it has to wait.
        self.held: str | None = None
        #: While set, commits call this instead of waiting for the index.
        self.index_later: Callable[[], None] | None = None
        #: What the running operation's `reads_ahead` found, if that has been run.
        self.ahead: object = None
        self._has_skipped_scan = False
        self._command: int | None = None
        self._others: list[Workspace] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close everything that was opened. Later use opens the store afresh."""
        for other in self._others:
            other.close()
        if self.server:
            self.server.close()
        opened = vars(self)
        if "location" in opened:
            save_config_copies(self.location)
        if "index" in opened:
            self.index.close()
            del opened["index"]
        self.reopen()
        if "database" in opened:
            opened.pop("database").close()

    def opened_stores(self) -> list["Workspace"]:
        return [store for store in (self, *self._others) if "database" in vars(store)]

    @cached_property
    def location(self) -> Location:
        remote_caller = self.caller.remote_caller
        if self.caller.scope != "global":
            found = project_location(self.caller.folder)
            location = refresh_location(found, self.caller.lock_timeout, self.warnings)
            return location._replace(remote_caller=remote_caller)
        if remote_caller:  # the global store is its owner's alone, so this caller sees none
            return Location("global", os.devnull, None, remote_caller=remote_caller)
        return global_location()

    @property
    def address(self) -> str:
        """Where the store is, for people to read."""
        return self.server.name if self.server else self.location.address

    @cached_property
    def database(self) -> Database:
        if not self.location.exists:
            raise self._no_store_error()
        if not self.location.is_confirmed:
            self.warn(UNCONFIRMED)
        is_file = not self.location.url and os.path.isfile(self.location.database)
        if self.location.is_unmoved and is_file:
            return self._open_unmoved()
        if self.location.scope == "global":
            make_private(self.location.folder)
        if self.is_linked:
            from kenning.workspace.postgres_link import open_linked

            return open_linked(self.location, self.caller.lock_timeout, self.warnings)
        return open_store(self.location.database, self.caller.lock_timeout)

    def _no_store_error(self) -> AccessError | NotFoundError:
        from kenning.workspace.orphaned_stores import missing_store_hint

        if self.server:
            message = f"this needs the store itself, which is at {self.address}"
            hint = "Run it in the server's folder, without KENNING_URL."
            return AccessError("not_served", message, hint=hint)
        is_global = self.location.scope == "global"
        place = f"in {self.location.folder}" if is_global else f"at or above {self.caller.folder}"
        hint = missing_store_hint(self.location)
        return NotFoundError("store_not_found", f"there is no store {place}", hint=hint)

    def check_confirmed(self) -> None:
        """Refuse to act on the authority of a store that may be a stranger's."""
        if not self.location.is_confirmed:
            raise RefusedError("confirmation_required", UNCONFIRMED)

    def _open_unmoved(self) -> Database:
        """Open a store in the work tree read-only, as another process may move it at any time."""
        obstacle = StoreError(
            "store_read_only",
            f"the store must move out of {self.location.shared} before it is written",
            hint=f"Run a command outside any sandbox, where {global_location().folder} can be"
            " written and no older kenning has the store open.",
        )
        return open_store(self.location.database, self.caller.lock_timeout, obstacle)

    @property
    def is_linked(self) -> bool:
        """Whether its store is, or has been, one in PostgreSQL."""
        return bool(self.location.url) or os.path.exists(self.location.inside(LINEAGE_NAME))

    @cached_property
    def live(self) -> View:
        """The store's committed state, without the caller's draft or role."""
        tree = OWN_WIKI
        if self.adopted is not None:
            tree = 1 + (MAIN_CHECKOUT if os.path.isabs(self.adopted) else self.location.checkout)
        held_over = self.branches.held_over
        return View(
            self.database,
            LIVE,
            self.location.checkout,
            tree,
            now,
            held_over=held_over,
            conventions=lambda: self.conventions,
        )

    @cached_property
    def branches(self) -> Branches:
        """Says what comes from Git branches that the caller's hasn't merged."""
        return Branches(self.location, lambda: self.live, is_hook=self.caller.interface == "hook")

    @cached_property
    def conventions(self) -> "Conventions":
        """What links mean in the folder of pages, by the tool that it belongs to."""
        from kenning.workspace.link_conventions import conventions_of, own_conventions

        if self.adopted is None:
            return own_conventions(self.location.path_of("wiki"))
        return conventions_of(self.location.on_disk(self.adopted))

    @cached_property
    def adopted(self) -> str | None:
        """The folder that holds the pages, as the store names it, unless that is its own wiki."""
        adoption = View(self.database).first(Adoption)
        return adoption.path if adoption else None

    @property
    def _adopted_path(self) -> str | None:
        """The adopted folder's path. The global settings apply even where there is no store."""
        return self.folder.path if self.location.exists and self.adopted else None

    @cached_property
    def settings(self) -> "Settings":
        from kenning.workspace.settings import ignored_settings, load_settings

        folder = shared_config_folder(self.location)
        if names := ignored_settings(self.location, folder, self._adopted_path):
            self.warn(
                f"{', '.join(names)} in {folder}/config.toml is ignored, since a clone can bring"
                " that file. To have it so, use `kenning config set`"
            )
        return load_settings(self.location, self._adopted_path)

    def may_set(self, table: str) -> bool:
        """False if no settings file names this table, which is far quicker than parsing them."""
        folders = (
            self.config_folders if self._adopted_path else [shared_config_folder(self.location)]
        )
        paths = [os.path.join(top, "config.toml") for top in (global_location().folder, *folders)]
        for path in (*paths, self.location.inside(PRIVATE_CONFIG)):
            with suppress(FileNotFoundError, NotADirectoryError), open(path, "rb") as file:
                text = file.read().replace(b"\0", b"")  # it may be UTF-16
                if table.encode() in text or b"\\" in text:  # a key can be spelt with escapes
                    return True
        return False

    @property
    def config_folders(self) -> list[str]:
        from kenning.workspace.settings import config_folders

        return config_folders(self.location, self._adopted_path)

    @cached_property
    def view(self) -> View:
        """The store as the caller sees it."""
        if self.caller.role is not None:
            return self.live.of_role(self.caller.role)
        if self.caller.changeset is None:
            return self.live
        from kenning.store.drafts import find_draft

        return self.live.of_layer(find_draft(self.live, self.caller.changeset).id)

    @cached_property
    def local(self) -> "LocalState":
        from kenning.store.local_state import LocalState

        return LocalState(self.location.inside(f"local-{self.live.tree}.db"))

    @cached_property
    def index(self) -> IndexMirror:
        return IndexMirror(self.location.inside("index"), self.database)

    @cached_property
    def folder(self) -> "Folder":
        from kenning.mirrors.folder import Folder

        if self.adopted is not None:
            return Folder(
                self.location.on_disk(self.adopted), self.live, lambda: self.local, self.warn
            )
        marker = marker_of(self.location) if self.location.record else None
        return Folder(
            self.location.path_of("wiki"), self.live, lambda: self.local, self.warn, marker
        )

    @cached_property
    def generated(self) -> "GeneratedFiles":
        from kenning.mirrors.generated import GeneratedFiles

        return GeneratedFiles(self._generated_path, self.live, self.local)

    def _generated_path(self, name: str) -> str:
        path = self.location.path_of(name)
        if self.location.record and not path.startswith(self.location.folder + os.sep):
            from kenning.mirrors.folder import check_marker

            check_marker(marker_of(self.location))
        return path

    @property
    def instructions(self) -> "InstructionBlocks":
        from kenning.mirrors.instructions import InstructionBlocks

        return InstructionBlocks(self.live, self.local, self.location.on_disk, self.branches)

    @cached_property
    def branch(self) -> "Branch | None":
        """The memory branch, whether it has been made or not. None outside a repository."""
        from kenning.mirrors.branch.branch import Branch
        from kenning.model.settings_schema import SharingSettings

        checkout = find_checkout(self.location.root) if self.location.root else None
        sharing = self.settings.sharing if self.may_set("sharing") else SharingSettings()
        if checkout is None:
            return None
        is_shallow = os.path.exists(os.path.join(checkout.common, "shallow"))
        return Branch(checkout.top, sharing.branch, is_shallow=is_shallow)

    @property
    def command(self) -> int | None:
        """The number under which `undo` takes back what this workspace has committed."""
        return self._command

    def act_as(self, caller: Caller) -> None:
        """Switch to another caller. Later commits form a new command for `undo`."""
        self.caller, self._command = caller, None
        vars(self).pop("view", None)
        for other in self._others:
            other.act_as(other.caller._replace(actor=caller.actor, role=caller.role))

    def reopen(self) -> None:
        """Forget which folder holds the pages, and all that follows from that."""
        if "local" in vars(self):
            self.local.database.close()
        for name in (
            "adopted",
            "branches",
            "conventions",
            "live",
            "view",
            "local",
            "folder",
            "generated",
            "settings",
        ):
            vars(self).pop(name, None)

    def path(self, typed: str | os.PathLike[str]) -> str:
        """The absolute form of a path that the caller gave."""
        if self.caller.remote_caller:
            return self.location.on_disk(self.caller.remote_caller.name_of(os.fspath(typed)))
        return os.path.normpath(os.path.join(self.caller.folder, os.path.expanduser(typed)))

    @property
    def erasure_reminder(self) -> str:
        return f"an erasure is not complete. Run `{self.location.program} erasure finish`"

    def absorb(self, touched: Collection[str] | None = None) -> None:
        """Take in edits to the folder, and finish whatever a crash kept from reaching it.

        A caller that watches the folder gives the only paths that have been touched.
        """
        if not self.database.writable:
            return
        if unfinished(self.database):
            self.warnings.append(self.erasure_reminder)
        if self.caller.scans and outdated_texts(self.database):
            from kenning.commit.path import describe_again

            describe_again(self.live)
        if self.caller.scans and self.live.count(Redaction):
            from kenning.commit.requoting import restore_quotes

            restore_quotes(self.live)
        if self.caller.scans and (keys := self.folder.changed_keys(touched)):
            from kenning.commit.absorb import absorb, absorb_in_batches

            progress = self.caller.progress
            if self.index_later and not self.live.count(Page):
                absorbed = absorb_in_batches(
                    self.live, self.folder, keys, progress, self.index_later
                )
            else:
                absorbed = absorb(self.live, self.folder, keys, progress)
            self.warnings += absorbed.warnings(self.location.program)
        elif self._leaves_mirrors:
            return
        if self.caller.scans and self.folder.attachments is not None:
            save_attachment_copies(self.location, self.folder.attachments)
        self._follow(self.folder.catch_up, self.generated.catch_up, self.instructions.catch_up)

    @contextmanager
    def skipping_scan(self) -> Iterator[None]:
        """Try a write without a scan for outside edits. `require_scan` abandons the block."""
        warned, command = len(self.warnings), self._command
        self.absorb(touched=())
        self._has_skipped_scan = True
        try:
            yield
        except _ScanNeededError:
            del self.warnings[warned:]
            self._command = command
        finally:
            self._has_skipped_scan = False

    def require_scan(self) -> None:
        """Call this before relying on other pages. If they weren't checked, the write is rerun."""
        if self._has_skipped_scan:
            raise _ScanNeededError

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the write lock. On the way out, the mirrors catch up with what was committed."""
        if self.database.is_writing:
            yield
            return
        with self.database.writing():
            # The draft may have ended since it was last looked up.
            vars(self).pop("view", None)
            yield
        if not self._leaves_mirrors:
            self.follow()

    @property
    def _leaves_mirrors(self) -> bool:
        """Whether mirrors catch up later, as for every write to a server on PostgreSQL.

        A search brings the index up to date first, and the files follow in the background.
        """
        return self.caller.remote_caller is not None and self.location.url is not None

    def follow(self) -> None:
        self._follow(
            self.folder.catch_up,
            self.generated.catch_up,
            self.instructions.catch_up,
            self.index_later or self.index.catch_up,
        )

    def follow_index(self) -> None:
        self._follow(lambda: self.index.catch_up(goal=self.index_goal))

    @property
    def index_goal(self) -> int | None:
        """The log entry up to which a search must see, if not the newest.

        A server owes a request what was committed before it arrived, its own writes, and edits to
        page files, whoever absorbs them. So requests that have queued need no batch of their own.
        """
        arrival = self.caller.remote_caller.arrived_after if self.caller.remote_caller else None
        if arrival is None or self._command is not None:
            return None
        return log.last_absorbed_after(self.database, arrival) or arrival

    def absorb_to_read(self, touched: Collection[str] | None = None) -> bool:
        """Like `absorb`, but warn and return False if the disk is full or read-only."""
        _ = self.database
        try:
            self.absorb(touched)
        except StoreError as error:
            if not error.is_unwritable:
                raise
            self.warn(f"edits to page files can't be taken in: {error}")
            return False
        return True

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)

    def _follow(self, *catch_ups: Callable[[], None]) -> None:
        """Update mirrors. A failure only warns: the commit stands, and the next command retries."""
        self.lag = None
        for catch_up in catch_ups:
            try:
                catch_up()
            except (OSError, StoreError) as error:
                self.lag = str(error)
                self.warn(f"the store is up to date, but a mirror of it is not: {error}")

    def commit(
        self,
        action: str,
        target: str,
        changes: Sequence["Change"],
        *,
        detail: dict[str, object] | None = None,
        waived: Collection["Validator"] = (),
        reverses: int | None = None,
        closes: int | None = None,
        nature: Nature = "deliberate",
    ) -> LogEntry:
        """Commit as the caller. All of a workspace's commits make up one command for `undo`."""
        from kenning.commit.path import commit

        if self.caller.remote_caller:
            self.caller.remote_caller.require("write", action.replace("_", " "))
        if "admission" not in waived and self.must_wait(changes):
            raise RefusedError(
                "review_required",
                "an agent's writes to pages and facts must wait for review in this store",
                hint="Stage it in a changeset, and commit that.",
            )
        if not changes:
            nature = "note"
        elif self.caller.interface == "hook":
            nature = "captured"
        if nature == "deliberate":
            from kenning.workspace.writer import signature

            detail = (detail or {}) | signature(self.caller, self.location)
        continues = self._command if changes else None
        intent = Intent(
            action, target, detail or {}, self.caller.actor, nature, continues, reverses, closes
        )
        with self.writing():
            for change in changes:
                if "keys" not in waived and isinstance(change.state, Page):
                    self.folder.check_place(change.state.key)
            schemas = None if "schemas" in waived else self._check_schemas
            entry = commit(self.view, intent, changes, waived, schemas=schemas)
            self.branches.facts_changed()
        if changes:
            self._command = entry.command
        return entry

    def must_wait(self, changes: Sequence["Change"]) -> bool:
        """Whether changes need review first. Forgetting, and staging in a draft, never do."""
        is_knowledge = any(
            change.kind == "page"
            or (isinstance(change.state, Fact) and change.state.status != "forgotten")
            for change in changes
        )
        is_agents = self.caller.actor == "agent" and self.caller.changeset is None
        return is_knowledge and is_agents and self.settings.admission.mode == "review"

    def _check_schemas(self, view: View, edit: "Edit") -> None:
        if isinstance(edit.after, Page) and self.settings.schemas:
            from kenning.workspace.schema_bindings import check_edit

            self.warnings += check_edit(self.settings, self.config_folders, view, edit)

    def personal(self) -> "Workspace":
        """The global store, whether it exists or not, for as long as this workspace is open."""
        if self.location.scope == "global":
            return self
        if not self._others:
            self._others.append(Workspace(self.caller._replace(scope="global", changeset=None)))
            self._others[0].warnings = self.warnings
        return self._others[0]

    def stores(self, *, both_by_default: bool = False) -> list["Workspace"]:
        """The stores that a read covers, the project's first, each with its edits absorbed."""
        scope = self.caller.scope
        stores = [self]
        if scope == "all" or (scope is None and both_by_default):
            personal = self.personal()
            if personal.location.exists and personal.location != self.location:
                is_needed = self.location.exists or self.caller.changeset is not None
                stores = [self, personal] if is_needed else [personal]
        for store in stores:
            store.absorb_to_read()
        return stores
