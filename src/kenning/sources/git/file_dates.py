"""Date files by their last commit, since a checkout makes every file look new."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cache

from kenning.model.entities import Revision, Source
from kenning.model.errors import InvalidError
from kenning.model.identity import now
from kenning.model.source_store import Snapshot
from kenning.sources.git.repository import LOG, Repository
from kenning.store import sources
from kenning.store.view import View
from kenning.text.dates import parse_time
from kenning.workspace.checkout import find_checkout
from kenning.workspace.location import Location

#: Git compares each path that it is given with each file, so for more it is quicker to give none.
_MOST_PATHS_NAMED = 50


class FileDates:
    """Asks Git about the files of one command, and keeps what it learns of a whole repository."""

    def __init__(self, location: Location) -> None:
        self._location = location
        self._checkout_of = cache(find_checkout)
        self._whole: dict[str, dict[str, str]] = {}

    def dated(self, snapshots: Sequence[Snapshot]) -> list[Snapshot]:
        """Set `written_at` on each document that Git tracks, and that has no uncommitted edit."""
        dates = self._of(snapshot.path for snapshot in snapshots if not snapshot.bookmark)
        return [snapshot._replace(written_at=dates.get(snapshot.path)) for snapshot in snapshots]

    def corrections(self, view: View, paths: Iterable[str]) -> dict[int, str]:
        """Find dates for sources that were stored without Git's, as by an earlier version.

        The paths must have just been read, so that each holds what the store says it does.
        """
        undated = {}
        for path in paths:
            head = sources.head(view, path)
            source = view.get(Source, head.source_id) if head and not head.bookmark else None
            if head and source and _is_dated_by_reading(source, head):
                undated[path] = source
        dates = self._of(undated).items()
        return {undated[path].id: date for path, date in dates if date < undated[path].created_at}

    def _of(self, paths: Iterable[str]) -> dict[str, str]:
        wanted: dict[str, dict[str, str]] = defaultdict(dict)
        for path in paths:
            on_disk = self._location.on_disk(path)
            if checkout := self._checkout_of(os.path.dirname(on_disk)):
                name = os.path.relpath(on_disk, checkout.top).replace(os.sep, "/")
                wanted[checkout.top][name] = path
        found = {}
        for top, named in wanted.items():
            dates = self._dates(top, list(named))
            for name, path in named.items():
                if date := parse_time(dates.get(name)):
                    found[path] = min(date, now())
        return found

    def _dates(self, top: str, names: list[str]) -> dict[str, str]:
        if top not in self._whole and len(names) > _MOST_PATHS_NAMED:
            self._whole[top] = _last_commit_dates(top, [])
        return self._whole[top] if top in self._whole else _last_commit_dates(top, names)


def _is_dated_by_reading(source: Source, head: Revision) -> bool:
    gap = datetime.fromisoformat(head.observed_at) - datetime.fromisoformat(source.created_at)
    return gap < timedelta(seconds=1)


def _last_commit_dates(top: str, names: list[str]) -> dict[str, str]:
    """Map clean tracked files to their dates. It is empty if Git can't read the repository."""
    repository = Repository(top, top)
    with suppress(OSError, InvalidError):
        clean = _names(repository.run("ls-files", "-z", "--", *names))
        if clean:
            changed = ("diff", "--name-only", "-z", "--no-renames", "--ignore-submodules", "HEAD")
            clean -= _names(repository.run(*changed, "--", *names))
        if not clean:
            return {}
        log = repository.run(*LOG, "--format=%x00%x00%aI", "HEAD", "--", *(names and clean))
        dates: dict[str, str] = {}
        for record in reversed(os.fsdecode(log).split("\0\0")):
            date, *paths = record.strip("\0").split("\0")
            dates |= {name: date for path in paths if (name := path.lstrip("\n")) in clean}
        return dates
    return {}


def _names(output: bytes) -> set[str]:
    return set(os.fsdecode(output).split("\0")) - {""}
