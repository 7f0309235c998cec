"""Find the project that a folder belongs to, by stores and repositories and never by names."""

import os
from functools import cache, cached_property

from kenning.model.errors import KenningError
from kenning.model.limits import LOCK_TIMEOUT_SECONDS
from kenning.model.records import NamedTuple
from kenning.workspace.checkout import Checkout, find_checkout
from kenning.workspace.discovery import project_location
from kenning.workspace.location import is_inside, registry
from kenning.workspace.location_refresh import refresh_location
from kenning.workspace.registry import ProjectRecord


class Project(NamedTuple):
    #: Its top in the main checkout, which all worktrees of a repository share.
    home: str
    #: Its top, in the checkout that was asked about.
    root: str
    has_store: bool


def project_of(folder: str) -> Project | None:
    """The project of a folder, which may be deleted. None without a store or repository."""
    if not os.path.isabs(folder):
        return None
    checkout = find_checkout(os.path.realpath(folder))
    try:
        location = project_location(folder)
        if not location.exists and checkout:
            location = project_location(checkout.top)
    except KenningError:  # it is beyond the bound that a host has set
        return Project(checkout.top, checkout.top, has_store=False) if checkout else None
    if location.root is None or location.home is None:
        return None
    if not (location.exists or location.record or checkout):
        return None
    if location.record and location.record.home != location.home:
        refresh_location(location, LOCK_TIMEOUT_SECONDS, [])  # capture controls follow the record
    return Project(location.home, location.root, location.exists)


def worktrees_of(folder: str) -> list[str]:
    """The linked worktrees that Git has on record, deleted ones too until they are pruned."""
    checkout = find_checkout(folder)
    return list(filter(None, linked_worktrees(checkout).values())) if checkout else []


def linked_worktrees(checkout: Checkout) -> dict[str, str | None]:
    """Map Git's name for each linked worktree to its top, or to None if that can't be read."""
    if not os.path.isdir(records := os.path.join(checkout.common, "worktrees")):
        return {}
    tops: dict[str, str | None] = {}
    for name in sorted(os.listdir(records)):
        try:
            with open(os.path.join(records, name, "gitdir"), "rb") as file:
                marker = os.path.join(records, name, os.fsdecode(file.readline()).strip())
        except OSError:
            tops[name] = None
        else:
            tops[name] = os.path.dirname(os.path.realpath(marker))
    return tops


def home_of(folder: str) -> str:
    """The path by which capture controls know a folder's project, or else the folder itself."""
    project = project_of(folder)
    return project.home if project else os.path.realpath(folder)


class Projects:
    """A cache of `project_of`, which also knows deleted worktrees of the project at `near`."""

    def __init__(self, near: str | None = None) -> None:
        self._known: dict[str, Project | None] = {}
        self._near = near
        self.real = cache(os.path.realpath)
        self._is_folder = cache(os.path.isdir)
        self._claimed: list[str] = []

    def claim(self, folder: str) -> None:
        """Count a folder that is gone, and all below it, as the project at `near`."""
        self._claimed.append(folder)
        self._known = {path: project for path, project in self._known.items() if project}

    def is_claimed(self, folder: str) -> bool:
        return any(is_inside(folder, top) for top in self._claimed)

    @property
    def former_homes(self) -> list[str]:
        """The folders, now gone, that the project at `near` is known to have been in."""
        records = (record for record in self.records if record.home == self._near)
        moved_from = [old for record in records for old, _ in record.former]
        return [folder for folder in moved_from + self._claimed if not os.path.exists(folder)]

    @cached_property
    def records(self) -> list[ProjectRecord]:
        return registry().records()

    def today(self, folder: str, time: str) -> str:
        """Where a folder is now, if it was in a project that has moved since `time`."""
        real: str = self.real(folder)
        moves = [
            (noticed, old, record.home)
            for record in self.records
            for old, noticed in record.former
            if time <= noticed and is_inside(real, old) and not self._had_moved_in(real, time)
        ]
        if not moves:
            return folder
        _, old, home = min(moves, key=lambda move: (-len(move[1]), move[0]))
        return home + real[len(old) :]

    def _had_moved_in(self, folder: str, time: str) -> bool:
        """Whether another project had taken a moved one's place by `time`, before we noticed."""
        return any(
            is_inside(folder, record.home)
            and record.arrived_at <= time
            and any(record.home in other.homes[:-1] for other in self.records if other != record)
            for record in self.records
        )

    def of(self, folder: str) -> Project | None:
        if folder not in self._known:
            self._known[folder] = project_of(folder) or self._of_deleted_worktree(folder)
        return self._known[folder]

    def of_present_or_former(self, folder: str) -> Project | None:
        """The project that a folder is in, or else was in before that project moved."""
        return self.of(folder) or self.of(self.today(folder, ""))

    def _of_deleted_worktree(self, folder: str) -> Project | None:
        if self._near and not os.path.exists(folder):
            for top in (*worktrees_of(self._near), *self._claimed):
                if is_inside(folder, top) and (project := project_of(self._near)):
                    return project._replace(root=top)
        return None

    def name_of(self, file: str, cwd: str | None) -> str:
        """A file's path from the top of the project that `cwd` is in, if the file is in it too."""
        file, cwd = file.replace("\\", "/"), (cwd or "").replace("\\", "/")
        path = os.path.normpath(file if file[1:3] == ":/" else os.path.join(cwd, file))
        folder = cwd or os.path.dirname(path)
        if self._is_folder(folder) and (project := self.of(folder)):
            path, cwd = self.real(path), project.root
        path, top = path.replace(os.sep, "/"), cwd.replace(os.sep, "/").rstrip("/")
        return path.removeprefix(top + "/") if top else path
