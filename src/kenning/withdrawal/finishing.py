"""The second half of an erasure: clear every place, then look for what is left."""

import os
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from typing import NamedTuple

from kenning.commit.erasing import complete_erasure
from kenning.encoders import shelf
from kenning.mirrors.files import read_file
from kenning.model.erasure import Copy, Erasure
from kenning.model.errors import StoreError
from kenning.store.erasures import censor_of
from kenning.text.censor import Censor
from kenning.withdrawal.places import PEOPLES_FILES, PLACES, place_of
from kenning.withdrawal.scan import backup_holds_text, holds_text, is_in, tables_holding_text
from kenning.workspace.backups import schedule
from kenning.workspace.location import SHARED_NAMES, Location, is_inside
from kenning.workspace.registry import PROJECTS
from kenning.workspace.workspace import Workspace


class Leftover(NamedTuple):
    place: str
    #: The file or table that holds the text, or why the place couldn't be cleared.
    problem: str


class Finished(NamedTuple):
    left: list[Leftover]
    copies: list[Copy]


def finish(store: Workspace, erasures: Sequence[Erasure]) -> Finished:
    censor = censor_of(store.database, [each.id for each in erasures])
    assert censor
    progress = store.caller.progress
    finished = Finished([], [copy for each in erasures for copy in each.copies])
    for done, place in enumerate(PLACES):
        progress(done, len(PLACES), f"clearing the {place.name}")
        try:
            place.clear(store, censor)
        except (OSError, StoreError) as error:
            finished.left.append(Leftover(place.name, censor.text(str(error))))
    progress(0, 1, "scanning")
    tables = sorted(tables_holding_text(store.database, censor))
    finished.left.extend(Leftover("database", f"table {table}") for table in tables)
    for place_name, path in files_holding_text(store, censor):
        if place_name is None:
            finished.copies.append(Copy(censor.text(path), "a file of your own"))
        else:
            finished.left.append(Leftover(place_name, censor.text(path)))
    if not finished.left:
        progress(1, 1, "completing")
        for erasure in erasures:
            complete_erasure(store.live, erasure)
        store.database.fold_wal(truncate=True)
    return finished


def drop_reminder(store: Workspace) -> None:
    """Absorbing asks for an incomplete erasure to be finished, which is about to be done."""
    store.warnings[:] = [each for each in store.warnings if each != store.erasure_reminder]


def files_holding_text(store: Workspace, censor: Censor) -> Iterator[tuple[str | None, str]]:
    """Each with its place's name, or with None if it is a person's own."""
    found: dict[str, tuple[str | None, str]] = {}
    for path, name in _own_files(store.location):
        is_attachment = name.startswith("wiki/") and not name.endswith((".md", ".tmp"))
        is_peoples = is_attachment or any(fnmatch(name, pattern) for pattern in PEOPLES_FILES)
        if not is_inside(path, store.location.folder):  # in the tree, kenning writes few names
            is_peoples |= name.partition("/")[0] not in SHARED_NAMES and not name.endswith(".tmp")
        place = place_of(name)
        found[path] = (None if is_peoples else place.name if place else "unknown file", name)
    for place in PLACES:
        for path in place.outside(store):
            is_own = True
            if place.own_part and os.path.isfile(path):
                is_own = is_in(place.own_part(read_file(path, path)), censor)
            found.setdefault(path, (place.name if is_own else None, os.path.basename(path)))
    for path, (place_name, name) in sorted(found.items()):
        holds = backup_holds_text if place_name == "backups" else holds_text
        if censor.holds_string(name) or holds(path, censor):
            yield place_name, path


def _own_files(location: Location) -> Iterator[tuple[str, str]]:
    """The path and name of each file in the private folder and in `.kenning/`."""
    for top in dict.fromkeys((location.folder, location.shared)):
        for folder, inner, files in os.walk(top):
            if folder == top and location.scope == "global":
                # A model's vocabulary has most words, and none of them came from the store. Its
                # own backups are a place's, and the rest belongs to other stores.
                inner[:] = sorted(set(inner) - {shelf.FOLDER_NAME, schedule.FOLDER_NAME, PROJECTS})
            for path in (os.path.join(folder, file) for file in files):
                yield path, os.path.relpath(path, top).replace(os.sep, "/")
